// What the two halves of the counter domain share: counters.c moves the facts, and counter_hazards.c judges them.
#pragma once

#include "analysis/fact_sets.h"
#include "analysis/feasibility.h"
#include "analysis/marks.h"
#include "analysis/outstanding.h"
#include "flow/waits.h"

enum { IS_WRITE = 1, IS_ASYNC = 2 };

#define LANE_ONES UINT64_C(0x0101010101010101)
#define LANE_TOPS (LANE_ONES << 7)

// Counts are packed one counter to a byte, and stay below 128 so that all can be compared at once.
struct pending {
    struct fact fact;
    uint16_t first;
    uint8_t count;
    uint8_t flags;
    uint16_t queue;
    uint8_t guard;
    uint8_t raced_counter : 7;
    bool is_carried : 1;  // from the block's entry; such facts come first in the list
    uint64_t behind;
    // Increments by the previous instruction that the next one's wait does not see yet.
    uint64_t unseen;
    // The first wait that missed it for that reason, and the instruction before that wait.
    uint32_t raced_at;
    // The hazards whose edits would have retired it. It goes on, in case the user filters those out.
    uint32_t causes;
    union {
        uint32_t incrementer;
        uint32_t shape;  // of an asynchronous operation, whose increments are never late
    };
};

// A block runs several times, and a kernel is solved several times, and they meet the same candidates.
struct judged {
    struct candidate candidate;
    enum feasibility verdict;
    uint32_t previous;  // about the same later instruction, plus one
};

struct counter_analysis {
    const struct kernel *kernel;
    const struct cfg *cfg;
    struct hazards *hazards;
    struct fact_sets sets;
    ARRAY(struct pending) list;
    uint32_t block;
    struct text *states;
    const struct wait_observer *observer;
    ARRAY(struct outstanding) shown;
    // No wait in the kernel can tell a higher count from these, and stopping there makes loops converge quickly.
    uint64_t ceilings;
    size_t search_steps[2];  // for facts without causes, and for those with
    ARRAY(struct judged) judged;
    ARRAY(uint32_t) last_judged;  // by instruction, plus one
    bool trusts_time;
    bool uses_counted;
    uint32_t uses[REGISTER_COUNT];
    // Summaries of the list. They may hold more than it does.
    struct marks marks;  // a guard bars writes too
    uint64_t any_behind;
    bool any_unseen;
};

static inline unsigned lane(uint64_t counts, unsigned counter) {
    return counts >> 8 * counter & 0xff;
}

static inline uint64_t one_in(unsigned counter) {
    return counter < COUNTER_COUNT ? UINT64_C(1) << 8 * counter : 0;
}

// The top bit of each byte in which a >= b.
static inline uint64_t at_least(uint64_t a, uint64_t b) {
    return ((a | LANE_TOPS) - b) & LANE_TOPS;
}

static inline uint64_t add_capped(uint64_t counts, uint64_t more, uint64_t ceilings) {
    uint64_t capped = (at_least(counts + more, ceilings) >> 7) * 0xff;
    return ((counts + more) & ~capped) | (ceilings & capped);
}

// For each counter, the count from which the wait retires a fact.
static inline uint64_t thresholds_of(struct wait wait) {
    uint64_t drained = (wait.drained * UINT64_C(0x0002040810204081)) & LANE_ONES;
    uint64_t thresholds = LANE_ONES * 0x7f - drained * 0x7e;
    if (wait.counter != NO_COUNTER && !(wait.drained >> wait.counter & 1))
        thresholds -= (uint64_t)(0x7e - wait.limit) << 8 * wait.counter;
    return thresholds;
}

static inline uint8_t counters_in(uint64_t counts) {
    uint8_t counters = 0;
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
        if (lane(counts, counter)) counters |= (uint8_t)(1 << counter);
    return counters;
}

// A matrix operation's M, N and K.
static inline uint32_t shape_of(const struct instruction *instruction) {
    const struct isa_modifiers modifiers = all_modifiers(instruction);
    return (uint32_t)modifiers.shape[0] << 20 | (uint32_t)modifiers.shape[1] << 10 | modifiers.shape[2];
}

// Each adds the hazards between the facts and one instruction.
void check_access(struct counter_analysis *analysis, uint32_t index, unsigned position);
void check_freed(struct counter_analysis *analysis, uint32_t index);
void check_fence(struct counter_analysis *analysis, uint32_t fence);
void check_leaving(struct counter_analysis *analysis, uint32_t last);
