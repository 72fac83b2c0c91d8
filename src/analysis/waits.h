// What an instruction waits for before it issues.
#pragma once

#include "sass/instruction.h"

// Committed groups of asynchronous matrix operations are counted like a seventh counter.
enum { GROUP_COUNTER = COUNTER_COUNT, ALL_COUNTERS = (1 << COUNTER_COUNT) - 1 };

struct wait {
    uint8_t drained;  // the counters that must be zero
    uint8_t counter;  // and one that must be at most `limit`, or NO_COUNTER
    uint8_t limit;
};

struct wait depbar_wait(const struct instruction *instruction);

static inline struct wait mask_wait(const struct instruction *instruction) {
    return (struct wait){instruction->control.wait_mask & ALL_COUNTERS, NO_COUNTER, 0};
}

static inline struct wait wait_of(const struct instruction *instruction) {
    return has_trait(instruction, TRAIT_DEPBAR | TRAIT_ASYNC_WAIT) ? depbar_wait(instruction) : mask_wait(instruction);
}
