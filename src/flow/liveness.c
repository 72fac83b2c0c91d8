#include "flow/liveness.h"

#include <stdlib.h>

enum { STEPS_PER_INSTRUCTION = 32, SPARE_STEPS = 1000000 };

struct problem {
    struct liveness *liveness;
    const struct kernel *kernel;
    const struct cfg *cfg;
    need_transfer *transfer;
    void *context;
    size_t steps_left;
};

static enum block_result run_block(void *context, uint32_t index) {
    struct problem *problem = context;
    const struct block *block = &problem->cfg->blocks.items[index];
    struct register_set needed = problem->liveness->at_exit.items[index];
    if (problem->steps_left <= block->end - block->first) return BLOCK_GAVE_UP;
    problem->steps_left -= block->end - block->first + 1;
    problem->transfer(problem->context, problem->kernel, block, &needed);
    return set_add_all(&problem->liveness->at_entry.items[index], &needed) ? BLOCK_CHANGED : BLOCK_UNCHANGED;
}

static bool join(void *context, uint32_t from, uint32_t edge, uint32_t to) {
    const struct liveness *liveness = ((const struct problem *)context)->liveness;
    (void)edge;
    return set_add_all(&liveness->at_exit.items[to], &liveness->at_entry.items[from]);
}

bool find_needs(struct liveness *liveness, const struct kernel *kernel, const struct cfg *cfg, need_transfer *transfer,
                void *context) {
    struct problem problem = {liveness, kernel, cfg, transfer, context, SPARE_STEPS};
    FOR_EACH (const struct block, block, cfg->blocks)
        problem.steps_left += (size_t)(block->end - block->first + 1) * STEPS_PER_INSTRUCTION;
    RESIZE_ZEROED(liveness->at_entry, cfg->blocks.count);
    RESIZE_ZEROED(liveness->at_exit, cfg->blocks.count);
    if (solve_dataflow(&liveness->solver, cfg, &(struct dataflow){BACKWARD, &problem, run_block, join})) return true;
    memset(liveness->at_entry.items, 0xff, cfg->blocks.count * sizeof(struct register_set));
    memset(liveness->at_exit.items, 0xff, cfg->blocks.count * sizeof(struct register_set));
    return false;
}

void live_before(const struct kernel *kernel, uint32_t index, struct register_set *live) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct access *accesses = accesses_of(kernel, instruction);
    for (unsigned i = instruction->read_count; instruction->guard == GUARD_ALWAYS && i < instruction->access_count; i++)
        set_remove(live, accesses[i]);
    for (unsigned i = 0; i < instruction->read_count; i++) set_add(live, accesses[i]);
}

static void live_at_entry(void *context, const struct kernel *kernel, const struct block *block,
                          struct register_set *live) {
    (void)context;
    for (uint32_t i = block->end; i-- > block->first;) live_before(kernel, i, live);
}

void find_liveness(struct liveness *liveness, const struct kernel *kernel, const struct cfg *cfg) {
    find_needs(liveness, kernel, cfg, live_at_entry, NULL);
}

void liveness_free(struct liveness *liveness) {
    free(liveness->at_entry.items);
    free(liveness->at_exit.items);
    solver_free(&liveness->solver);
    *liveness = (struct liveness){0};
}
