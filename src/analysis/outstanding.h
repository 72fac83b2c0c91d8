// How other code watches the counter domain.
#pragma once

#include "ir/kernel.h"

// An access that may be in flight, and the counters whose wait would retire it.
struct outstanding {
    uint32_t producer;
    struct access access;
    uint16_t queue;
    bool is_write;
    uint8_t counters;
};

struct wait_observer {
    void *context;
    void (*before_wait)(void *context, uint32_t instruction, const struct outstanding *list, size_t count);
    const uint8_t *wanted;  // by instruction: not 0 for the waits to show. NULL is for all.
};
