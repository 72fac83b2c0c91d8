// What the warps of some blocks do, found by running them on plain numbers: each one's own path, its memory accesses,
// and where it meets the others. A trace has no times; the core model gives it those.
#pragma once

#include "analysis/values/backward_slice.h"
#include "model/trace/guide.h"

#define NO_MEETING UINT32_MAX

enum passage_flag {
    PASSAGE_JUMPS = 1,   // some lanes take the jump, call or exit at its end
    PASSAGE_STAYS = 2,   // some do not
    PASSAGE_GUIDED = 4,  // the values did not decide that
    PASSAGE_ENTERS_LOOP = 8,
    PASSAGE_FIRST_TRIP = 16,
};

// One run of a warp through a basic block.
struct passage {
    uint32_t block;
    uint32_t flags;
    double weight;  // how many such runs it stands for, since a long loop is sampled
};

// The sectors that an access touches in one cache line.
struct touched_line {
    uint32_t tag;
    uint8_t sectors;  // bits
};

enum { WIDEST_MMA = 256 };  // in columns

// What one execution did, for each instruction that is_recorded.
struct trace_record {
    uint32_t first_line;
    uint32_t arrives;  // a meeting, as is the next
    uint32_t awaits;
    uint32_t amount;  // the bytes of a bulk copy, or the columns of a tcgen05 MMA
    uint8_t lanes;
    uint8_t passes;  // 0, like the next, if the address is not known
    uint8_t sectors;
    uint8_t line_count;
    uint8_t repeats;  // the most lanes of an atomic operation that have one address
    uint8_t buffer;
    bool is_on_chip;  // a generic access that went to shared memory
};

struct warp_trace {
    ARRAY(struct passage) passages;
    ARRAY(struct trace_record) records;
};

// Arrivals that something waits for together: one use of a barrier, or one phase of an mbarrier.
struct planned_meeting {
    uint32_t arrivals;  // those that are in the trace
    bool is_over;
};

struct byte_extent {
    int64_t lowest;
    int64_t end;
};

enum { BUFFER_UNKNOWN, BUFFER_LOCAL, BUFFER_BULK, FIRST_BUFFER, MOST_BUFFERS = 32 };
enum access_way { WAY_IN, WAY_OUT, WAY_COUNT };

// The global memory behind one pointer argument.
struct traced_buffer {
    uint16_t origin;
    struct byte_extent launch[WAY_COUNT];  // the bytes that were seen to be touched
    struct byte_extent wave[WAY_COUNT];    // and those of them that the first wave touches
    struct byte_extent block;              // what the last block read
    bool is_shared_by_row;                 // the blocks of one row of the grid all read that
};

struct tracer;

// A zeroed one is ready, and keeps its memory from kernel to kernel.
struct trace {
    unsigned block_warps;
    unsigned blocks;
    ARRAY(struct warp_trace) warps;  // block after block; any further ones are spare
    ARRAY(struct touched_line) lines;
    ARRAY(struct planned_meeting) meetings;
    struct traced_buffer buffers[MOST_BUFFERS];
    unsigned buffer_count;
    double longest_warp;       // in instructions, of the last block
    bool is_cut_short;         // a block went on for longer than can be followed
    bool has_late_work;        // much of a block is in code that it got to only after its budget was spent
    bool has_unmatched_waits;  // a warp waited for something that no warp did
    bool guesses_trips;        // a loop was left on a guess, in what was kept or after it
    bool guesses_shapes;       // a tcgen05 MMA's descriptor was not known
    bool guesses_copies;       // nor were the bytes that an mbarrier expects
    struct tracer *tracer;
};

struct trace_request {
    const struct kernel *kernel;
    const struct cfg *cfg;
    const struct loops *loops;
    const struct launch *launch;
    const struct guide *guide;
    const struct launch_counts *counts;  // or NULL
    const uint32_t *parameters;
    uint32_t shape[3];
    uint32_t grid[3];
    unsigned block_warps;   // the first so many are run
    bool knows_block;       // whether blockIdx may decide anything
    bool knows_arguments;   // some were given, or there is a launch
    bool is_sketch;         // nothing will be timed by it, so few trips of a loop are run
    bool skips_footprints;  // only the paths are wanted
};

// The request must outlive the calls that follow.
void trace_start(struct trace *trace, const struct trace_request *request);
// Adds a block, by its number in the grid. About `budget` instructions of it are kept, which stand for all of them.
// Returns how many it executes.
double trace_block(struct trace *trace, uint64_t number, uint64_t budget, bool in_first_wave);
// Adds the arguments that the grid implies to the constants. The trace must be started again after it.
void infer_bounds(struct trace *trace, struct launch *launch);
// Forgets the blocks so far, but not how far they showed the buffers to reach.
void trace_forget_blocks(struct trace *trace);
void trace_free(struct trace *trace);

static inline bool is_recorded(const struct instruction *instruction) {
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    return instruction->guard != GUARD_NEVER && (behaviour->effect != EFFECT_NONE || behaviour->space != SPACE_NONE);
}
