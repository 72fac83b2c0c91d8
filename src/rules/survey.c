#include "rules/survey.h"
#include "model/levels.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_WALK = 600 };

static enum block_result run_counters(void *context, uint32_t index) {
    struct survey *survey = context;
    const struct block *block = &survey->cfg->blocks.items[index];
    unsigned busy = survey->busy_at_entry.items[index];
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &survey->kernel->instructions.items[i];
        const struct wait wait = wait_of(instruction);
        survey->places.items[i].busy |= (uint8_t)busy;
        if (has_trait(instruction, TRAIT_DEPBAR))
            survey->counted_down |= (uint8_t)(1U << counter_named(instruction) & ALL_COUNTERS);
        if (has_trait(instruction, TRAIT_COMMITS_COPIES))
            survey->counted_down |= 1U << behaviour_of(instruction)->usual_counter;
        if (wait.counter < COUNTER_COUNT && wait.limit == 0) busy &= ~(1U << wait.counter);
        // A wait right after an increment may not see it.
        const struct control before = instruction[-(i > 0)].control;
        const unsigned unseen = i > 0 && !increment_shows(before) ? counters_incremented(before) : 0;
        busy = (busy & ~(unsigned)wait.drained) | unseen | counters_incremented(instruction->control);
    }
    survey->busy_at_exit = (uint8_t)(block->leaves ? ALL_COUNTERS : busy);
    return BLOCK_CHANGED;
}

static bool join_counters(void *context, uint32_t from, uint32_t edge, uint32_t to) {
    struct survey *survey = context;
    const unsigned added = survey->busy_at_exit & ~survey->busy_at_entry.items[to];
    (void)from, (void)edge;
    survey->busy_at_entry.items[to] |= (uint8_t)added;
    return added != 0;
}

// Code outside the section may leave any counter running, so a wait for it is never called needless.
static void find_busy_counters(struct survey *survey) {
    const struct cfg *cfg = survey->cfg;
    bool is_called = survey->is_excerpt;
    FOR_EACH (const struct block, block, cfg->blocks) is_called |= block->leaves && block->successor_count == 0;
    RESIZE(survey->busy_at_entry, cfg->blocks.count);
    for (uint32_t i = 0; i < cfg->blocks.count; i++)
        survey->busy_at_entry.items[i] =
            cfg->blocks.items[i].is_entry && (is_called || cfg->blocks.items[i].first > 0) ? ALL_COUNTERS : 0;
    solve_dataflow(&survey->solver, cfg, &(struct dataflow){FORWARD, survey, run_counters, join_counters});
}

void survey_flow(struct survey *survey, const struct kernel *kernel, const struct cfg *cfg,
                 const struct settings *settings) {
    static const struct settings none;
    survey->kernel = kernel;
    survey->cfg = cfg;
    survey->settings = settings ? settings : &none;
    survey->parameters = parameters_for(kernel, survey->settings);
    describe_launch(&survey->launch, kernel, survey->settings);
    survey->counted_down = 0;

    survey->is_excerpt = false;
    FOR_EACH (const struct block, block, cfg->blocks)
        survey->is_excerpt |= kernel->may_be_excerpt && block->first == kernel->instructions.count;
    loops_find(&survey->loops, cfg);
    walk_prepare(&survey->walk, cfg, true);
    RESIZE(survey->places, kernel->instructions.count);
    FOR_EACH (struct place, place, survey->places) *place = (struct place){.block = NO_BLOCK};
    for (uint32_t index = 0; index < cfg->blocks.count; index++) {
        for (uint32_t i = cfg->blocks.items[index].first; i < cfg->blocks.items[index].end; i++) {
            struct place *place = &survey->places.items[i];
            place->is_copied = place->block != NO_BLOCK;
            place->block = MIN(place->block, index);
        }
    }
    find_busy_counters(survey);
}

void survey_timing(struct survey *survey) {
    uint64_t zero_at[NO_COUNTER + 1] = {0};
    uint64_t pipe_free[PIPE_COUNT] = {0};
    uint32_t last_to_end[NO_COUNTER + 1] = {0};
    uint64_t now = 0;
    RESIZE(survey->operations, survey->kernel->instructions.count);
    for (uint32_t i = 0; i < survey->operations.count; i++) {
        struct operation *operation = &survey->operations.items[i];
        struct place *place = &survey->places.items[i];
        find_operation(operation, survey->kernel, i, survey->parameters.values, NULL);
        if (operation->loads && operation->level != LEVEL_L1)
            operation->latency += miss_latency(operation, survey->parameters.values);
        const bool queues = operation->traits & TRAIT_COUNTED;
        const uint64_t start = now, ready = now = MAX(now, queues ? 0 : pipe_free[operation->pipe]);
        place->awaited = NO_INSTRUCTION;
        for (unsigned rest = operation->wait.drained & place->busy; rest; rest &= rest - 1) {
            if (zero_at[__builtin_ctz(rest)] > now) place->awaited = last_to_end[__builtin_ctz(rest)];
            now = MAX(now, zero_at[__builtin_ctz(rest)]);
        }
        place->own =
            (uint32_t)(ready - start) + MAX(operation->gap, operation->pipe == UNIT_MEMORY ? operation->interval : 0);
        place->waited = (uint32_t)(now - ready);
        place->issue = MAX(now, pipe_free[operation->pipe]);
        pipe_free[operation->pipe] = place->issue + operation->interval;
        const unsigned counters[] = {MIN(operation->control.read_counter, NO_COUNTER),
                                     MIN(operation->control.write_counter, NO_COUNTER)};
        const uint64_t ends[] = {place->issue + operation->release, place->issue + operation->latency};
        for (size_t j = 0; j < COUNT_OF(counters); j++) {
            if (ends[j] >= zero_at[counters[j]]) last_to_end[counters[j]] = i;
            zero_at[counters[j]] = MAX(zero_at[counters[j]], ends[j]);
        }
        now += operation->gap;
    }
}

void survey_values(struct survey *survey) {
    find_values(&survey->values, survey->kernel, survey->cfg, &survey->loops, &survey->launch,
                survey->loops.list.count > 0);
}

// A subroutine's blocks lead on only to one of its callers, so a walk that starts in one stays in its block.
bool walk_forward(struct survey *survey, uint32_t from, enum walk_verdict (*visit)(void *context, uint32_t index),
                  void *context) {
    unsigned steps = 0;
    walk_start(&survey->walk, FORWARD, survey->places.items[from].block, from, 0, 0);
    for (struct leg leg; walk_next(&survey->walk, &leg);) {
        const struct block *block = &survey->cfg->blocks.items[leg.block];
        enum walk_verdict verdict = WALK_ON;
        for (uint32_t index = leg.first; verdict == WALK_ON && index < leg.end; index++)
            verdict = ++steps > LONGEST_WALK ? WALK_GIVE_UP : visit(context, index);
        if (verdict == WALK_GIVE_UP || (verdict == WALK_ON && (block->leaves || survey->places.items[from].is_copied)))
            return false;
        // An excerpt goes on with code that is not here.
        if (block->first == survey->kernel->instructions.count) return false;
        if (verdict == WALK_ON) walk_on(&survey->walk, &leg);
    }
    return true;
}

uint32_t first_shared_access(const struct kernel *kernel) {
    for (uint32_t i = 0; i < kernel->instructions.count; i++)
        if (accesses_shared(&kernel->instructions.items[i])) return i;
    return NO_INSTRUCTION;
}

void survey_free(struct survey *survey) {
    void *arrays[] = {survey->places.items, survey->operations.items, survey->launch.constants.items,
                      survey->busy_at_entry.items, survey->weights.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    guesses_free(&survey->guesses);
    solver_free(&survey->solver);
    walk_free(&survey->walk);
    loops_free(&survey->loops);
    values_free(&survey->values);
}
