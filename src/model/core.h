// One SM, cycle by cycle. Every warp follows the same route; warp w runs on sub-core w mod 4.
#pragma once

#include "model/operation.h"
#include "model/route.h"

enum { MOST_WARPS = 64 };

// What a warp does in a cycle, under Nsight Compute's names. As there, a stall counts at the instruction that waits.
// clang-format off
#define STALL_REASONS(X) \
    X(SELECTED, "selected") X(WAIT, "wait") X(SHORT_SCOREBOARD, "short scoreboard") X(LONG_SCOREBOARD, "long scoreboard") \
    X(MATH_THROTTLE, "math pipe throttle") X(MIO_THROTTLE, "MIO throttle") X(DISPATCH, "dispatch stall") \
    X(BARRIER, "barrier") X(GMMA, "gmma") X(NO_INSTRUCTION, "no instruction") X(IMC_MISS, "IMC miss") \
    X(NOT_SELECTED, "not selected")
// clang-format on
#define STALL_ID(id, name) STALL_##id,
enum stall_reason { STALL_REASONS(STALL_ID) STALL_COUNT };

const char *stall_name(enum stall_reason reason);

// In cycles of one warp each. STALL_SELECTED is also how often the step issued.
struct step_tally {
    uint64_t cycles[STALL_COUNT];
};

struct issue_event {
    uint32_t warp;
    uint32_t step;
    uint64_t cycle;
    uint64_t done;
    // The cycles since the warp's last issue, and each counter just after this one.
    uint32_t waited[STALL_COUNT];
    uint8_t counters[COUNTER_COUNT];
};

struct run_request {
    const struct kernel *kernel;
    const struct operation *operations;
    const struct route *route;
    const uint32_t *parameters;
    unsigned warps;
    unsigned block_warps;
    uint32_t endless_loop;   // NO_LOOP runs the whole route; otherwise this loop alone, for ever
    const bool *free_steps;  // those that take no time, or NULL
    bool records_events;
};

struct core_state;

// A zeroed one is ready, and keeps its memory from run to run.
struct core {
    uint64_t now;
    uint64_t finish;  // with the skipped iterations of loops
    uint64_t issued;
    uint64_t port_reads;
    uint32_t first_step;
    ARRAY(struct step_tally) tallies;  // from `first_step` on
    ARRAY(struct issue_event) events;
    ARRAY(struct issue_event) clock_reads;
    struct core_state *state;
};

// The request must outlive the run.
void core_start(struct core *core, const struct run_request *request);
// Runs until that many instructions have issued in all, or every warp has ended.
void core_run(struct core *core, uint64_t issued);
void core_free(struct core *core);
