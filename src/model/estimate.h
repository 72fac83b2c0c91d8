// How long a kernel takes, and why.
#pragma once

#include "model/critical_path.h"
#include "model/mix.h"
#include "model/occupancy.h"
#include "model/roles.h"

enum run_kind { RUN_ALONE, RUN_CROWDED, RUN_COUNT };

struct loop_estimate {
    struct timing timings[RUN_COUNT];
    uint32_t mix[PURPOSE_COUNT];
    struct critical_path critical_path;
    double cycles_without_overhead;
};

// The share of the main run's cycles that the warps spent at one instruction.
struct step_tally {
    uint64_t cycles[STALL_COUNT];
};

// The whole grid, on the SM that gets most of it.
struct launch_estimate {
    struct timing timing;
    double seconds;
    double blocks;
    double waves;
};

// Whether a trace knew an access's address each time.
enum traced_address { ADDRESS_UNSEEN, ADDRESS_KNOWN, ADDRESS_MISSED };

// Each adds to the one before: the main run's cycles and timing, their shares by instruction, its loops, and the rest.
enum detail { DETAIL_TOTAL, DETAIL_CYCLES, DETAIL_LOOPS, DETAIL_ALL };

// A zeroed one is ready, and keeps its memory from kernel to kernel.
struct estimate {
    const struct settings *settings;
    enum detail detail;
    struct isa_parameters parameters;
    struct launch launch;
    size_t inferred_arguments;  // the last so many of its constants
    struct occupancy occupancy;
    struct loops nest;
    const struct values *values;
    const struct values *lent_values;  // the caller may have found them already, with trips and the same settings
    struct values own_values;
    struct route route;  // one role after another; a lone warp has the first
    struct roles roles;
    ARRAY(struct operation) operations;

    // One warp, and full occupancy or the warps that were asked for. The main run is the second if they were, or if
    // there is a launch, or the warps work only together. With a launch, the second is an average wave.
    unsigned warps[RUN_COUNT];
    enum run_kind main;
    struct timing timings[RUN_COUNT];
    ARRAY(struct loop_estimate) loops;  // as in the route
    bool has_launch;
    bool has_long_block;  // one that was not timed outlasts all the waves
    bool is_misfit;       // it failed because the launch cannot run on the GPU
    struct launch_estimate whole;
    // The rest is of the main run. Whole cycles, which add up to `cycles` either way.
    uint64_t cycles;
    uint64_t ideal_cycles;
    uint64_t stalls[STALL_COUNT];
    ARRAY(struct step_tally) by_instruction;
    ARRAY(double) executions;  // by instruction, in an average warp
    struct timeline timeline;
    uint64_t simulated;  // warp instructions, in all runs

    // Whether the roles come from a trace, and whether the crowded run does too.
    bool has_trace;
    bool follows_trace;
    ARRAY(uint8_t) resolved;  // by instruction, an enum traced_address
    struct guesses guesses;
    struct guide guide;
    struct trace_request traced;
    struct trace trace;
    struct traffic traffic;
    struct core core;
    struct run_clock progress;
    struct dependence_graph graph;
    ARRAY(struct cycle_tally) rows;
    ARRAY(struct cycle_tally) totals;  // of the last run, by instruction
};

// On failure `error` says why.
bool estimate_cycles(struct estimate *estimate, const struct kernel *kernel, const struct cfg *cfg,
                     const struct settings *settings, enum detail detail, struct text *error);
// Before one instruction, for any reason but that another warp was chosen.
uint64_t cycles_waited_at(const struct estimate *estimate, size_t index);
// A trace keeps only the start of a long kernel. The route guesses its way from there, into loops that were not timed.
bool is_only_on_route(const struct estimate *estimate, const struct route_loop *loop);
// Whether it is neither such a loop nor a spin.
bool is_timed_loop(const struct estimate *estimate, const struct route_loop *loop);
// Whether a loop of the route is worth showing: it is timed, and no earlier role has it too.
bool is_work_loop(const struct estimate *estimate, size_t index);
// Whether it has no loops inside but spins.
bool is_innermost_loop(const struct estimate *estimate, size_t index);
// Whether a report's counts decide how much work there is, and no option does.
bool follows_counts(const struct estimate *estimate);
// Whether the kernel has matrix operations, and no role gets to one.
bool skips_matrix_work(const struct estimate *estimate);
void estimate_free(struct estimate *estimate);
