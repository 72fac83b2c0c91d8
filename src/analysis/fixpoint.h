// The solver that the abstract domains share. A state is a set of facts, each about one access that may still be in
// flight. States are kept at block entries only; blocks are run in reverse postorder until none changes.
#pragma once

#include "analysis/hazard.h"

// Every domain's facts start with this.
struct fact {
    uint32_t instruction;
    uint32_t trail;
};

struct domain {
    size_t fact_size;
    // Runs a block from its entry state. Returns the state at its end, which stays valid until the next call; or NULL
    // when that is known not to have changed.
    const void *(*run_block)(void *analysis, uint32_t block, bool again, const void *entry, size_t *count);
    // Whether whatever `b` can cause, `a` causes too. Only facts with the same 32 bits of key are compared,
    // of which the first 16 are a register.
    bool (*subsumes)(const void *a, const void *b);
    size_t key_offset;
    // Changes the state that run_block returned, for the way that a two-way block jumps. May be NULL.
    void (*take_jump)(void *analysis, uint32_t block);
};

struct block_state {
    size_t offset;
    uint32_t count;
    uint32_t capacity;
    bool visited;
};

// Memory that is reused from kernel to kernel.
struct fixpoint {
    ARRAY(struct block_state) states;
    ARRAY(uint64_t) dirty;
    ARRAY(char) facts;
    size_t steps_left;
    // During a join, the facts of the state about each register, as a chain of places plus one.
    uint32_t newest[REGISTER_COUNT];
    ARRAY(uint32_t) older;
};

// With `trails`, each fact records the blocks that it came through. Returns false on running out of steps or room.
bool fixpoint_solve(struct fixpoint *fixpoint, const struct cfg *cfg, const struct domain *domain, void *analysis,
                    struct hazards *trails);
void fixpoint_free(struct fixpoint *fixpoint);
