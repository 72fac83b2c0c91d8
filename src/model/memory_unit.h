// The way of a memory instruction: a queue and an address unit in its sub-core, then the unit that all four share, and
// for a global load perhaps the levels below L1. Each one's times are settled when it issues.
#pragma once

#include "model/instruction_memory.h"
#include "model/operation.h"

enum { MOST_QUEUED = 16, MOST_BOOKINGS = SUB_CORE_COUNT * (MOST_QUEUED + 2) };

struct memory_unit {
    struct memory_queue {
        uint64_t freed[MOST_QUEUED];  // when each entry is, oldest at `next`
        unsigned next;
        uint64_t address_free;
        uint64_t last_accepted;
        uint64_t last_released;
        uint64_t last_returned[2];  // by whether it is slow
    } queues[SUB_CORE_COUNT];
    // When the shared unit is taken, in order.
    struct booking {
        uint64_t start;
        uint64_t end;
    } bookings[MOST_BOOKINGS];
    unsigned booking_count;
    uint64_t bytes_filled;  // the link below L1 is busy until this many would have crossed it since cycle 0
};

struct completion {
    uint64_t released;
    uint64_t done;
};

static inline uint64_t queue_has_room_at(const struct memory_unit *unit, unsigned sub_core) {
    return unit->queues[sub_core].freed[unit->queues[sub_core].next];
}

// `readable` is the first cycle in which fixed-latency instructions leave it a register port.
struct completion send_to_memory(struct memory_unit *unit, unsigned sub_core, const struct operation *operation,
                                 uint64_t now, uint64_t readable, const uint32_t *parameters);

// What the levels below L1 add to a load, when nothing else is in its way.
uint32_t miss_latency(const struct operation *operation, const uint32_t *parameters);
