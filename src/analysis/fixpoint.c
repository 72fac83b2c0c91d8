#include "analysis/fixpoint.h"

#include <stdlib.h>
#include <string.h>

// Real kernels use a small fraction of these.
enum { STEPS_PER_INSTRUCTION = 4000, SPARE_STEPS = 50000000, MOST_FACT_BYTES = 1 << 29, MOST_TRAIL_STEPS = 1 << 26 };

struct solver {
    struct fixpoint *fixpoint;
    const struct cfg *cfg;
    const struct domain *domain;
    struct hazards *trails;
    size_t first_dirty_word;
};

static void spend(struct fixpoint *fixpoint, size_t steps) {
    fixpoint->steps_left -= MIN(steps, fixpoint->steps_left);
}

static void mark_dirty(struct solver *solver, uint32_t block) {
    solver->fixpoint->dirty.items[block / 64] |= UINT64_C(1) << block % 64;
    solver->first_dirty_word = MIN(solver->first_dirty_word, block / 64);
}

static uint32_t take_dirty(struct solver *solver) {
    for (; solver->first_dirty_word < solver->fixpoint->dirty.count; solver->first_dirty_word++) {
        uint64_t *word = &solver->fixpoint->dirty.items[solver->first_dirty_word];
        if (*word == 0) continue;
        uint32_t block = (uint32_t)(solver->first_dirty_word * 64) + (uint32_t)__builtin_ctzll(*word);
        *word &= *word - 1;
        return block;
    }
    return NO_BLOCK;
}

static char *fact_at(const struct solver *solver, const struct block_state *state, size_t index) {
    return solver->fixpoint->facts.items + state->offset + index * solver->domain->fact_size;
}

static void make_room(const struct solver *solver, struct block_state *state, size_t count) {
    if (count <= state->capacity) return;
    struct fixpoint *fixpoint = solver->fixpoint;
    const size_t offset = fixpoint->facts.count;
    state->capacity = (uint32_t)MAX(count, 2 * (size_t)state->capacity);
    RESIZE(fixpoint->facts, offset + state->capacity * solver->domain->fact_size);
    memcpy(fixpoint->facts.items + offset, fact_at(solver, state, 0), state->count * solver->domain->fact_size);
    state->offset = offset;
}

static void extend_trail(const struct solver *solver, void *stored, uint32_t block) {
    struct fact *fact = stored;
    PUSH(solver->trails->trails, (struct trail_step){block, fact->trail});
    fact->trail = (uint32_t)solver->trails->trails.count - 1;
}

static void replace_state(struct solver *solver, uint32_t block, const char *facts, size_t count) {
    struct block_state *state = &solver->fixpoint->states.items[block];
    if (count == 0 && state->count == 0) return;
    state->count = 0;
    make_room(solver, state, count);
    state->count = (uint32_t)count;
    memcpy(fact_at(solver, state, 0), facts, count * solver->domain->fact_size);
    for (size_t i = 0; solver->trails && i < count; i++) extend_trail(solver, fact_at(solver, state, i), block);
    mark_dirty(solver, block);
}

static uint16_t register_of(const struct solver *solver, const char *fact) {
    uint16_t reg = 0;
    memcpy(&reg, fact + solver->domain->key_offset, sizeof reg);
    return reg;
}

static void index_fact(struct solver *solver, const char *fact) {
    uint32_t *newest = &solver->fixpoint->newest[register_of(solver, fact)];
    PUSH(solver->fixpoint->older, *newest);
    *newest = (uint32_t)solver->fixpoint->older.count;
}

static void join_fact(struct solver *solver, uint32_t block, const char *fact) {
    const struct domain *domain = solver->domain;
    struct fixpoint *fixpoint = solver->fixpoint;
    struct block_state *state = &fixpoint->states.items[block];
    size_t slot = state->count;
    for (uint32_t i = fixpoint->newest[register_of(solver, fact)]; i-- > 0; i = fixpoint->older.items[i]) {
        const char *old = fact_at(solver, state, i);
        spend(fixpoint, 1);
        if (memcmp(old + domain->key_offset, fact + domain->key_offset, sizeof(uint32_t)) != 0) continue;
        if (domain->subsumes(old, fact)) return;
        if (domain->subsumes(fact, old)) slot = i;
    }
    if (slot == state->count) {
        make_room(solver, state, slot + 1);
        state->count++;
        index_fact(solver, fact);
    }
    memcpy(fact_at(solver, state, slot), fact, domain->fact_size);
    if (solver->trails) extend_trail(solver, fact_at(solver, state, slot), block);
    mark_dirty(solver, block);
}

static void propagate(struct solver *solver, uint32_t block, const char *facts, size_t count) {
    const struct block *to = &solver->cfg->blocks.items[block];
    spend(solver->fixpoint, count);
    // Every cycle has a block with two ways in, so only those have to accumulate for the iteration to end.
    if (to->predecessor_count + to->is_entry == 1 || solver->fixpoint->states.items[block].count == 0) {
        replace_state(solver, block, facts, count);
        return;
    }
    const struct block_state *state = &solver->fixpoint->states.items[block];
    spend(solver->fixpoint, state->count);
    solver->fixpoint->older.count = 0;
    for (size_t i = 0; i < state->count; i++) index_fact(solver, fact_at(solver, state, i));
    for (size_t i = 0; i < count; i++) join_fact(solver, block, facts + i * solver->domain->fact_size);
    for (size_t i = 0; i < state->count; i++)
        solver->fixpoint->newest[register_of(solver, fact_at(solver, state, i))] = 0;
}

static void start(struct solver *solver) {
    struct fixpoint *fixpoint = solver->fixpoint;
    const size_t count = solver->cfg->blocks.count;
    RESIZE(fixpoint->states, count);
    RESIZE(fixpoint->dirty, (count + 63) / 64);
    RESERVE(fixpoint->facts, 1);
    fixpoint->facts.count = 0;
    memset(fixpoint->states.items, 0, count * sizeof(struct block_state));
    memset(fixpoint->dirty.items, 0, fixpoint->dirty.count * sizeof(uint64_t));
    fixpoint->steps_left = SPARE_STEPS;
    for (uint32_t i = 0; i < count; i++) {
        const struct block *block = &solver->cfg->blocks.items[i];
        fixpoint->steps_left += (size_t)(block->end - block->first) * STEPS_PER_INSTRUCTION;
        mark_dirty(solver, i);
    }
}

bool fixpoint_solve(struct fixpoint *fixpoint, const struct cfg *cfg, const struct domain *domain, void *analysis,
                    struct hazards *trails) {
    struct solver solver = {fixpoint, cfg, domain, trails, 0};
    start(&solver);
    for (uint32_t index = take_dirty(&solver); index != NO_BLOCK; index = take_dirty(&solver)) {
        const struct block *block = &cfg->blocks.items[index];
        struct block_state *state = &fixpoint->states.items[index];
        size_t count = state->count;
        const void *facts = domain->run_block(analysis, index, state->visited, fact_at(&solver, state, 0), &count);
        if (state->visited) spend(fixpoint, (size_t)(block->end - block->first + 1) * 8);
        state->visited = true;
        // The jump is the first successor.
        for (uint32_t i = facts && !block->drains ? block->successor_count : 0; i-- > 0;) {
            if (i == 0 && block->successor_count == 2 && block->first < block->end && domain->take_jump)
                domain->take_jump(analysis, index);
            propagate(&solver, successors_of(cfg, block)[i], facts, count);
        }
        if (fixpoint->steps_left == 0 || fixpoint->facts.count > MOST_FACT_BYTES) return false;
        if (trails && trails->trails.count > MOST_TRAIL_STEPS) return false;
    }
    return true;
}

void fixpoint_free(struct fixpoint *fixpoint) {
    free(fixpoint->states.items);
    free(fixpoint->dirty.items);
    free(fixpoint->facts.items);
    free(fixpoint->older.items);
    *fixpoint = (struct fixpoint){0};
}
