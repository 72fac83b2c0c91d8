// The state that the files of this folder share while a block is traced.
#pragma once

#include "model/trace/interpreter.h"
#include "model/trace/trace.h"

enum { MOST_TRACED_WARPS = MOST_BLOCK_THREADS / WARP_LANES };
// In bytes from a buffer's start.
#define FARTHEST_PLACE (INT64_C(1) << 56)

struct loop_state {
    uint32_t loop;
    uint64_t trip;     // from 1
    uint64_t target;   // the trips that the guide gives this run of it
    bool is_decided;   // the values decided its usual exit last time
    int64_t gap;       // of that decision
    bool has_guessed;  // some branch, in this trip
    bool had_guessed;  // and in the one before
    uint32_t stuck;    // trips with a guess that brought its exit no nearer
    // What skip.c keeps.
    uint64_t since_skip;
    size_t first_sampled;  // a passage
    int64_t earlier_gap;
    uint64_t last_trip;   // as the last skip foresaw it, or 0
    bool has_lost_carry;  // into a counter's high word, so only that can end the loop
};

// Lanes that wait to run a block. The lowest turn goes first, so that lanes meet again as early as they can.
struct pending_lanes {
    uint64_t turn;
    uint32_t block;
    uint32_t lanes;
};

struct warp_snapshot {
    struct warp_values values;
    int64_t places[MOST_BUFFERS];
};

struct traced_warp {
    struct warp_context context;
    struct warp_trace *trace;
    uint32_t block;            // or NO_BLOCK between two
    uint32_t next;             // in the tracer's steps
    uint32_t awaited;          // a meeting
    uint32_t cluster_meeting;  // the one that it last arrived at
    uint32_t registers;        // of each thread, as setmaxnreg left them
    uint32_t loaded_bytes;     // by tensor loads, since it last told an mbarrier to expect some
    bool is_recording;
    bool has_ended;
    double executed;
    double kept;  // what its passages stand for
    unsigned pending_count;
    struct pending_lanes pending[WARP_LANES];
    struct loop_state loops[DEEPEST_NEST];          // by depth
    struct warp_snapshot *snapshots[DEEPEST_NEST];  // two each, once they are needed
    int64_t places[MOST_BUFFERS];                   // its last access to each buffer
    uint32_t skipped_buffers;  // those whose pointers were moved ahead, which spoils their high words
    struct warp_values values;
};

// An instruction that the trace needs: for its result, or for what it does.
struct traced_step {
    uint32_t instruction;
    bool is_interpreted;
    bool is_recorded;
    bool is_prepared;  // on its first run, since much of a kernel has none
    struct prepared_instruction prepared;
};

struct barrier_state {
    uint32_t meeting;
    uint32_t arrived;
    uint32_t expected;  // warps, or 0 for all that are alive
};

struct mbarrier_state {
    uint32_t address;
    uint32_t expected;
    uint32_t arrived;
    uint32_t phase;
    uint32_t meeting;  // of this phase, and of the last
    uint32_t last_meeting;
    bool is_shared;  // other blocks of the cluster arrive at it too
};

// How a branch has gone so far, for the lanes that take it and for those that do not. A report's counts are of all
// warps, so what the values decide must be taken out of them to get the chances for the rest.
struct branch_history {
    double runs;
    double sure[2];  // the values sent some lanes that way
    double open[2];  // they did not, but left some undecided
    struct branch_guide chances;
};

// A place in shared memory that a tensor load fills.
struct tile {
    uint32_t instruction;
    uint32_t address;
};

// Of a known number with a word of constant bank 0 that nobody gave.
struct comparison {
    uint32_t warps;  // that have made it
    uint32_t offset;
    int32_t most;
    bool is_in_loop;
};

struct tracer {
    struct trace *trace;
    const struct trace_request *request;
    struct backward_slice slice;
    ARRAY(struct traced_step) steps;
    ARRAY(uint32_t) first_steps;            // by instruction, and one more
    ARRAY(bool) is_endless;                 // by loop: the values keep it going only because of a guess inside
    ARRAY(uint64_t) most_trips;             // by loop: as many as the other roles keep up with
    ARRAY(struct branch_history) branches;  // by block
    ARRAY(bool) is_kept;                    // by block: some passage of it is
    ARRAY(struct tile) tiles;
    struct comparison *comparisons;  // by instruction, while bounds are inferred
    bool must_restart;
    bool has_barriers;
    bool has_mbarriers;
    bool has_hand_overs;                      // at mbarriers, or at barriers that some warps only arrive at
    bool has_pairs;                           // two SMs share each MMA
    uint64_t sampled_trips;                   // how many of a long loop's are run
    uint64_t spent;                           // the work of all blocks so far
    double last_executed[MOST_TRACED_WARPS];  // by each warp of the last block that was run as far as it could be

    // The rest is of one block.
    struct block_values block;
    uint64_t kept;    // instructions
    uint64_t unseen;  // instructions of the blocks that have no passage
    uint64_t work;    // steps and passages, kept or not
    bool in_first_wave;
    double rounding;  // spreads the fractions of a report's averages
    unsigned alive;   // warps
    struct traced_warp *warps[MOST_TRACED_WARPS];
    struct barrier_state barriers[NAMED_BARRIERS + 1];  // the last is the cluster's
    ARRAY(struct mbarrier_state) mbarriers;
    struct mbarrier_state register_pool;
    int64_t free_registers;
    uint32_t stray_arrivals;  // at mbarriers whose addresses were not known
    uint32_t staged_bytes;    // stored to shared memory since the last bulk store
};

// The first step from an instruction on. A block without instructions may name one past the end.
static inline uint32_t step_from(const struct tracer *tracer, uint32_t instruction) {
    return tracer->first_steps.items[MIN(instruction, tracer->first_steps.count - 1)];
}

// paths.c. Starts the warp's next basic block; false if it has ended.
bool start_passage(struct tracer *tracer, struct traced_warp *warp);
// Between blocks, so that the warps of one all go by the same chances.
void settle_chances(struct tracer *tracer);
void end_passage(struct tracer *tracer, struct traced_warp *warp);

// bounds.c
void note_comparison(struct tracer *tracer, const struct traced_warp *warp, const struct traced_step *step);

// skip.c. At the start of each trip.
void skip_trips(const struct tracer *tracer, struct traced_warp *warp, struct loop_state *state);

// accesses.c. `context` has the lanes that pass the guard, as in the next.
void record_access(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                   const struct traced_step *step, struct trace_record *record);

// meetings.c
void start_meetings(struct tracer *tracer);
void record_effect(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                   const struct traced_step *step, struct trace_record *record);
void leave_meetings(struct tracer *tracer);
// Every warp that is alive waits. Lets one of them go on.
void break_deadlock(struct tracer *tracer);

static inline const struct operand *operand_of_kind(const struct prepared_instruction *prepared, enum operand_kind kind,
                                                    unsigned skipped) {
    for (const struct operand *operand = prepared->operands; operand < prepared->operands + prepared->count; operand++)
        if (operand->kind == kind && skipped-- == 0) return operand;
    return NULL;
}
