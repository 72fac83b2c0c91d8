// What a loop is made of, and what its longest chain of dependences is.
#pragma once

#include "model/core.h"

enum purpose { PURPOSE_COMPUTE, PURPOSE_MEMORY, PURPOSE_ADDRESS, PURPOSE_CONTROL, PURPOSE_COUNT };

// Of one iteration, with each inner loop's instructions counted once.
struct anatomy {
    uint32_t mix[PURPOSE_COUNT];
    ARRAY(uint32_t) chain;    // instructions, each of which needs the one before
    uint64_t chain_cycles;    // from its first issue to its last result
    uint64_t carried_cycles;  // what an iteration would take if only the dependences between iterations counted
};

const char *purpose_name(enum purpose purpose);

// Sets `is_overhead`, by step, for the loop's address and control instructions.
void dissect_loop(struct anatomy *anatomy, const struct run_request *run, uint32_t loop, bool *is_overhead);
