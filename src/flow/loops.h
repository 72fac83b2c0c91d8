// The loops of a control-flow graph, and how they nest.
#pragma once

#include "flow/cfg.h"

#define NO_LOOP UINT32_MAX

// The blocks from the header on that lead to one of its back edges. An inner loop comes before the one around it.
struct loop {
    uint32_t header;
    uint32_t last_block;
    uint32_t parent;
    uint32_t depth;  // 1 for an outermost loop
    // The loops inside it, itself included, have the ranks from this one on.
    uint32_t rank;
    uint32_t ranks;
    uint32_t outermost;  // so far, while they are being found
};

struct loops {
    ARRAY(struct loop) list;
    ARRAY(uint32_t) innermost;  // by block
};

void loops_find(struct loops *loops, const struct cfg *cfg);
void loops_free(struct loops *loops);

// Everything is inside NO_LOOP.
static inline bool loop_holds(const struct loops *loops, uint32_t loop, uint32_t block) {
    const uint32_t inner = loops->innermost.items[block];
    if (loop == NO_LOOP || inner == NO_LOOP) return loop == NO_LOOP;
    return loops->list.items[inner].rank - loops->list.items[loop].rank < loops->list.items[loop].ranks;
}

// The loop that starts at a block, or NO_LOOP.
static inline uint32_t loop_at(const struct loops *loops, uint32_t block) {
    const uint32_t loop = loops->innermost.items[block];
    return loop != NO_LOOP && loops->list.items[loop].header == block ? loop : NO_LOOP;
}

static inline uint32_t loop_depth(const struct loops *loops, uint32_t block) {
    const uint32_t loop = loops->innermost.items[block];
    return loop == NO_LOOP ? 0 : loops->list.items[loop].depth;
}
