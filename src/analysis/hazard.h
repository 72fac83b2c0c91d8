// What the analyses find: two instructions that are too close, before anything is said about them.
#pragma once

#include "flow/cfg.h"

#define NO_TRAIL UINT32_MAX

enum hazard_kind {
    HAZARD_STALL,         // too few cycles after a fixed-latency access
    HAZARD_WAIT,          // a counted access may be outstanding
    HAZARD_RACE,          // it was waited for, but too early
    HAZARD_ASYNC,         // an asynchronous matrix operation may own the register
    HAZARD_UNFENCED,      // such an operation uses a register with no WARPGROUP.ARRIVE since it was touched
    HAZARD_EARLY_RELEASE  // tensor memory may be given away under a load
};

struct hazard {
    enum hazard_kind kind;
    enum dependence dependence;
    uint32_t earlier;
    uint32_t later;
    uint32_t block;  // that holds `later`
    uint32_t trail;  // the blocks that were entered on the way from `earlier`
    uint16_t reg;
    // `later` is a call or return, and the code beyond it may use any register.
    bool leaves;
    bool later_is_guard;

    // For a stall.
    uint8_t distance;
    uint8_t needed;
    uint8_t earlier_port;
    uint8_t later_port;

    // For a wait: the counters of which any one would do. For a race: the counter, and who incremented it.
    uint8_t counters;
    uint32_t incrementer;
    // For an asynchronous operation: how many groups have been committed since, its own included.
    uint8_t groups;
};

// Paths are linked backwards, and share their beginnings.
struct trail_step {
    uint32_t block;
    uint32_t previous;
};

struct hazards {
    ARRAY(struct hazard) list;
    ARRAY(struct trail_step) trails;
    // Which of them the user will not see, or NULL. Nobody will mend such a one, so it must not stand for later ones.
    bool (*hides)(const void *context, const struct hazard *hazard);
    const void *context;
};

static inline bool is_hidden(const struct hazards *hazards, const struct hazard *hazard) {
    return hazards->hides && hazards->hides(hazards->context, hazard);
}

// The cycles that are certain to pass before the next instruction issues.
static inline unsigned stall_cycles(struct control control) {
    // A stall of 0 with a yield drains the pipelines; it takes 33 cycles on an H100, and longer on other chips.
    enum { DRAIN_CYCLES = 33 };
    if (control.stall == 0) return control.yield ? DRAIN_CYCLES : 1;
    return control.stall;
}

// The same, given that the next one may be waiting for this one's result.
static inline unsigned cycles_to_next(const struct kernel *kernel, uint32_t index) {
    enum { LINGERING_CYCLES = 9 };
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct control control = instruction->control;
    const bool awaited = control.write_counter < COUNTER_COUNT && index + 1 < kernel->instructions.count &&
                         instruction[1].control.wait_mask >> control.write_counter & 1 &&
                         (control.stall >= 2 || control.yield);
    if (awaited && has_trait(instruction, TRAIT_LINGERS) && instruction->guard == GUARD_ALWAYS)
        return MAX(stall_cycles(control), (unsigned)LINGERING_CYCLES);
    return stall_cycles(control);
}
