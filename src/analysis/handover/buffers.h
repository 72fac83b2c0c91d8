// What the traces of all warps say together: who fills and reads each buffer, and with which mbarriers.
#pragma once

#include "analysis/handover/rings.h"
#include "analysis/handover/trace.h"
#include "flow/loops.h"

enum { MOST_TRACES = MOST_BLOCK_THREADS / WARP_LANES + 1 };

struct buffer {
    struct region region;
    uint32_t instruction;
    uint8_t operation;
    uint8_t trace;
    uint64_t filled;    // the mbarrier that a bulk load signals
    uint64_t acquired;  // the one that was waited for before, or none if that is not known
};

enum { ROW_WORDS = 32 };

// What one trace does anywhere.
struct usage {
    uint32_t operations;
    uint32_t unlocated;  // those of them that have an instruction whose address is never known
    uint64_t awaited;    // mbarriers
    uint64_t arrivals;
    uint64_t signalled;
    uint8_t most_groups;  // that a wait leaves outstanding
    bool waits_for_groups;
    bool is_new;       // it runs an instruction that no earlier trace does
    bool fences_late;  // it has a proxy fence after a wait, which may be for the stores of other warps
    // By operation, a bit for each row of shared memory.
    uint64_t rows[DOES_TENSOR_COPY + 1][ROW_WORDS];
};

struct warps {
    const struct kernel *kernel;
    const struct cfg *cfg;
    struct loops loops;
    struct rings rings;
    uint32_t operations;  // of the whole kernel
    struct thread_trace traces[MOST_TRACES];
    struct usage usages[MOST_TRACES];
    unsigned count;
    uint64_t awaited;                  // by any
    uint64_t expected;                 // the mbarriers that some expectation is known to name
    uint64_t partners[MBARRIER_BITS];  // see turns.h
    // By instruction: the first trace that runs it, plus one; whether any knows its address in shared memory; and
    // whether its mbarrier is one of several, in a trace that has lost count of them.
    ARRAY(uint8_t) first_trace;
    ARRAY(bool) is_located;
    ARRAY(bool) has_stages;
    // The known regions that are written, and those that asynchronous units read.
    ARRAY(struct buffer) written;
    ARRAY(struct buffer) read;
    ARRAY(uint32_t) boundaries;
};

enum overlap { OVERLAP_NONE, OVERLAP_UNKNOWN, OVERLAP_CERTAIN };

static inline enum overlap overlap_of(struct region a, struct region b) {
    if (!a.size || !b.size) return OVERLAP_NONE;
    if (a.start.symbol != b.start.symbol) return OVERLAP_UNKNOWN;
    const bool meets = a.start.offset - b.start.offset < b.size || b.start.offset - a.start.offset < a.size;
    return meets ? OVERLAP_CERTAIN : OVERLAP_NONE;
}

static inline bool touches(const struct event *event, struct region region) {
    return overlap_of(event->shared[0], region) == OVERLAP_CERTAIN ||
           overlap_of(event->shared[1], region) == OVERLAP_CERTAIN;
}

// A bulk load's extent is a guess. Whoever reads its tile reads the start too, which is certain.
static inline struct region certain_part(struct region region, enum memory_operation operation) {
    return (struct region){region.start, operation == DOES_BULK_LOAD ? WIDEST_ACCESS : region.size};
}

// Fills in what follows from the traces, and gives each bulk load its extent.
void find_buffers(struct warps *warps);

// Whether one of those operations touches a row that the event does.
bool usage_meets(const struct usage *usage, uint32_t operations, const struct event *event);
// What the warps that wait for one of these mbarriers signal.
uint64_t answers_to(const struct warps *warps, uint64_t mbarriers);
// The mbarriers that the warps with one of these operations wait for.
uint64_t awaited_by(const struct warps *warps, uint32_t operations);
void warps_free(struct warps *warps);
