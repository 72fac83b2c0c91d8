// A fact is a read or write that may be outstanding. For each counter it holds how many increments cannot be undone
// before it completes: its own, and those of later operations that cannot overtake it. While it is outstanding the
// counter is at least that high, so a wait for the counter to be at most k retires it if the number exceeds k. That
// one rule covers wait masks, in-order queues, DEPBAR, LDGSTS groups and wgmma groups.
//
// A join keeps a fact unless another about the same registers is at least as hard to retire, so no precision is lost.
// Marks on the pending registers make the common case one AND for each operand.
#include "analysis/counters.h"
#include "analysis/counter_state.h"

enum { SEARCH_STEPS = 20000000, SEARCH_STEPS_WITH_CAUSES = 2000000 };
static inline void summarise(struct counter_analysis *analysis, const struct pending *pending) {
    add_marks(&analysis->marks, pending->first, pending->count, BARS_WRITES | (pending->flags & IS_WRITE) * BARS_READS);
    analysis->marks.of[guard_register(pending->guard)] |= BARS_WRITES;
    analysis->any_behind |= pending->behind;
    analysis->any_unseen |= pending->unseen != 0;
}

static void clear_summary(struct counter_analysis *analysis) {
    clear_marks(&analysis->marks);
    analysis->any_behind = 0;
    analysis->any_unseen = false;
}

static void note_race(struct pending *pending, uint64_t lanes, uint32_t index) {
    if (!lanes || pending->raced_at != NO_INSTRUCTION) return;
    pending->raced_at = index;
    pending->raced_counter = (uint8_t)(__builtin_ctzll(lanes) / 8);
}

// Where two instructions issue together, an increment can be late for more than the very next one.
static bool stays_unseen(const struct counter_analysis *analysis, const struct pending *pending, uint32_t index) {
    const struct kernel *kernel = analysis->kernel;
    if (has_trait(&kernel->instructions.items[index], TRAIT_DEPBAR) || pending->raced_at != NO_INSTRUCTION ||
        pending->incrementer > index)
        return false;
    unsigned cycles = 0;
    for (uint32_t i = pending->incrementer; i <= index && cycles < isa_cycles.increment; i++)
        cycles +=
            increment_shows(kernel->instructions.items[i].control) ? isa_cycles.increment : cycles_to_next(kernel, i);
    return cycles < isa_cycles.increment;
}

static void apply_wait(struct counter_analysis *analysis, uint64_t thresholds, uint32_t index) {
    if (!analysis->any_unseen && !at_least(analysis->any_behind, thresholds)) return;
    clear_summary(analysis);
    struct pending *kept = analysis->list.items;
    FOR_EACH (struct pending, pending, analysis->list) {
        if (at_least(pending->behind, thresholds)) continue;
        if (pending->unseen) {
            const uint64_t landed = add_capped(pending->behind, pending->unseen, analysis->ceilings);
            note_race(pending, at_least(landed, thresholds), index);
            if (!stays_unseen(analysis, pending, index)) {
                pending->behind = landed;
                pending->unseen = 0;
            }
        }
        summarise(analysis, pending);
        *kept++ = *pending;
    }
    analysis->list.count = (size_t)(kept - analysis->list.items);
}

static bool is_observed(const struct counter_analysis *analysis, uint32_t index) {
    const uint8_t *wanted = analysis->observer->wanted;
    return wanted ? wanted[index] : analysis->kernel->instructions.items[index].control.wait_mask;
}

static void show_outstanding(struct counter_analysis *analysis, uint32_t index) {
    const uint64_t thresholds = thresholds_of(mask_wait(&analysis->kernel->instructions.items[index]));
    analysis->shown.count = 0;
    FOR_EACH (const struct pending, pending, analysis->list)
        if (pending->causes == NO_CAUSES && at_least(pending->behind, thresholds))
            PUSH(analysis->shown, (struct outstanding){pending->fact.instruction,
                                                       {pending->first, pending->count, 0},
                                                       pending->queue,
                                                       pending->flags & IS_WRITE,
                                                       counters_in(pending->behind)});
    analysis->observer->before_wait(analysis->observer->context, index, analysis->shown.items, analysis->shown.count);
}

static void forget_guard(struct counter_analysis *analysis, unsigned predicate) {
    FOR_EACH (struct pending, pending, analysis->list)
        if (pending->guard % GUARD_NEGATED == predicate) pending->guard = GUARD_ALWAYS;
}

static bool subsumes(const void *left, const void *right) {
    const struct pending *a = left;
    const struct pending *b = right;
    return a->queue == b->queue && (a->causes == NO_CAUSES || b->causes != NO_CAUSES) &&
           (!(a->flags & IS_ASYNC) || a->shape == b->shape) && (a->guard == b->guard || a->guard == GUARD_ALWAYS) &&
           at_least(b->behind, a->behind) == LANE_TOPS &&
           at_least(b->behind + b->unseen, a->behind + a->unseen) == LANE_TOPS;
}

static bool is_mended(const void *fact) {
    return ((const struct pending *)fact)->causes != NO_CAUSES;
}

// An increment takes a cycle longer to land than the next instruction takes to look.
static inline void increment(struct counter_analysis *analysis, struct pending *pending, uint64_t counts,
                             bool lands_late, uint32_t index) {
    if (lands_late) {
        pending->unseen |= counts;
        pending->incrementer = pending->raced_at == NO_INSTRUCTION ? index : pending->incrementer;
        analysis->any_unseen |= counts != 0;
    } else {
        pending->behind = add_capped(pending->behind, counts, analysis->ceilings);
        analysis->any_behind |= pending->behind;
    }
}

// An access that is repeated before any wait replaces the earlier one, which keeps the list short.
static void drop_subsumed(struct counter_analysis *analysis) {
    const struct pending *added = &LAST(analysis->list);
    struct pending *kept = analysis->list.items;
    FOR_EACH (struct pending, pending, analysis->list) {
        bool same =
            (pending->first == added->first) & (pending->count == added->count) & (pending->flags == added->flags);
        if (same && pending != added && subsumes(added, pending)) continue;
        if (kept != pending) *kept = *pending;
        kept++;
    }
    analysis->list.count = (size_t)(kept - analysis->list.items);
}

// A fact has one age for all its unseen increments. Before a younger one joins them they land, if no wait could tell.
static void land_older(struct counter_analysis *analysis, uint32_t index) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    if (index == 0 || index + 1 == analysis->kernel->instructions.count || is_paired(instruction - 1) ||
        is_paired(instruction + 1))
        return;
    FOR_EACH (struct pending, pending, analysis->list) {
        if (counters_in(pending->unseen) & instruction[1].control.wait_mask) continue;
        pending->behind = add_capped(pending->behind, pending->unseen, analysis->ceilings);
        pending->unseen = 0;
        analysis->any_behind |= pending->behind;
    }
}

static void issue_counted(struct counter_analysis *analysis, uint32_t index) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    const struct control control = instruction->control;
    const bool async = behaviour->traits & TRAIT_ASYNC;
    // Only the next instruction can tell that an increment is late, and only if it waits or is one of a pair.
    const bool next_may_wait = index + 1 == analysis->cfg->blocks.items[analysis->block].end ||
                               instruction[1].control.wait_mask || !control.stall || !instruction[1].control.stall;
    const bool lands_late = !increment_shows(control) & !async & next_may_wait;
    if (analysis->any_unseen) land_older(analysis, index);
    uint64_t counts[2];  // for a read, and for a write
    counts[true] = one_in(control.write_counter);
    counts[false] = one_in(control.read_counter) + counts[true];
    if (async) counts[0] = counts[1] = (uint64_t)has_trait(instruction, TRAIT_COMMITS) << 8 * GROUP_COUNTER;
    const uint16_t outlasted = analysis->trusts_time && instruction->guard == GUARD_ALWAYS ? behaviour->outlasts : 0;
    const uint16_t follows[2] = {counts[false] ? behaviour->follows_reads : 0,
                                 counts[true] ? behaviour->follows_writes | outlasted : 0};
    const bool covers = follows[0] | follows[1] && (!async || commits_group(instruction, false));
    for (size_t i = 0, count = covers ? analysis->list.count : 0; i < count; i++) {
        struct pending *pending = &analysis->list.items[i];
        const bool was_write = pending->flags & IS_WRITE;
        if (pending->queue & follows[was_write]) increment(analysis, pending, counts[was_write], lands_late, index);
    }
    const struct access *accesses = accesses_of(analysis->kernel, instruction);
    RESERVE(analysis->list, analysis->list.count + MOST_ACCESSES);
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct access access = accesses[i];
        const bool is_write = i >= instruction->read_count;
        if (!is_late(instruction, access, is_write)) continue;
        if (async && !is_write && updates_in_place(analysis->kernel, index, access)) continue;
        const bool early = access.first >= FIRST_P && behaviour->traits & TRAIT_EARLY_PREDICATE;
        const bool repeats = is_marked(&analysis->marks, access, is_write ? BARS_READS : BARS_WRITES);
        struct pending *added = &analysis->list.items[analysis->list.count++];
        *added = (struct pending){.fact = {index, NO_WITNESS},
                                  .first = access.first,
                                  .count = access.count,
                                  .flags = (uint8_t)(is_write * IS_WRITE | async * IS_ASYNC),
                                  .queue = is_write ? behaviour->write_queue : behaviour->read_queue,
                                  .guard = guard_of_access(instruction, is_write),
                                  .raced_at = NO_INSTRUCTION,
                                  .shape = async && is_write ? shape_of(instruction) : 0};
        increment(analysis, added, counts[is_write && !early], lands_late, index);
        summarise(analysis, added);
        if (repeats) drop_subsumed(analysis);
    }
}

// A blocking instruction cannot end before its queue has read the sources of all that came earlier.
static void await_reads(struct counter_analysis *analysis, uint32_t index) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    struct pending *kept = analysis->list.items;
    FOR_EACH (struct pending, pending, analysis->list) {
        bool runs = instruction->guard == GUARD_ALWAYS || instruction->guard == pending->guard;
        if (!runs || pending->flags & IS_WRITE || !(pending->queue & behaviour_of(instruction)->follows_reads))
            *kept++ = *pending;
    }
    analysis->list.count = (size_t)(kept - analysis->list.items);
}

static inline bool is_barred(const struct marks *marks, const struct instruction *instruction,
                             const struct access *access) {
    const struct access *writes = access + instruction->read_count, *end = access + instruction->access_count;
    uint64_t on_reads = 0, on_writes = 0;
    for (; access < writes; access++) on_reads |= marks_on(marks, *access);
    for (; access < end; access++) on_writes |= marks_on(marks, *access);
    return (on_reads & in_every_byte(BARS_READS)) | (on_writes & in_every_byte(BARS_WRITES));
}

static void run_waits(struct counter_analysis *analysis, const struct instruction *instruction, uint32_t index) {
    if (analysis->observer && is_observed(analysis, index)) show_outstanding(analysis, index);
    apply_wait(analysis, thresholds_of(mask_wait(instruction)), index);
    // A DEPBAR looks at the counters after it has issued, and by then it sees every increment.
    if (has_trait(instruction, TRAIT_DEPBAR | TRAIT_ASYNC_WAIT))
        apply_wait(
            analysis,
            thresholds_of(wait_in_block(analysis->kernel, analysis->cfg->blocks.items[analysis->block].first, index)),
            index);
}

static __attribute__((noinline)) void run_accesses(struct counter_analysis *analysis, uint32_t index, bool barred) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct access *accesses = accesses_of(analysis->kernel, instruction);
    const uint64_t traits = behaviour_of(instruction)->traits;
    for (unsigned i = 0; barred && i < instruction->access_count; i++)
        if (is_marked(&analysis->marks, accesses[i], i < instruction->read_count ? BARS_READS : BARS_WRITES))
            check_access(analysis, index, i);
    if (traits & TRAIT_FREES_REGISTERS) check_freed(analysis, index);
    if (traits & TRAIT_ARRIVE) check_fence(analysis, index);
    if (is_counted(instruction)) issue_counted(analysis, index);
    if (traits & TRAIT_AWAITS_READS) await_reads(analysis, index);
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++)
        if (accesses[i].first >= FIRST_P) forget_guard(analysis, accesses[i].first - FIRST_P);
}

static inline void run_instruction(struct counter_analysis *analysis, const struct instruction *instruction,
                                   const struct access *accesses, uint32_t index) {
    const uint64_t traits = behaviour_of(instruction)->traits;
    if (instruction->control.wait_mask | analysis->any_unseen | (traits & (TRAIT_DEPBAR | TRAIT_ASYNC_WAIT)))
        run_waits(analysis, instruction, index);
    const bool barred = analysis->list.count > 0 && is_barred(&analysis->marks, instruction, accesses);
    if (barred || traits & (TRAIT_COUNTED | TRAIT_REDIRECTED | TRAIT_ARRIVE)) run_accesses(analysis, index, barred);
}

static void describe_state(const struct counter_analysis *analysis, struct text *state) {
    FOR_EACH (const struct pending, pending, analysis->list) {
        add_register_range(start_item(state), (struct access){pending->first, pending->count, 0});
        text_add(state, pending->flags & IS_WRITE ? " being written by " : " being read by ");
        add_position(state, analysis->kernel, pending->fact.instruction);
        for (unsigned rest = counters_in(pending->behind + pending->unseen); rest; rest &= rest - 1)
            text_format(state, " SB%d", __builtin_ctz(rest));
    }
}

// Returns false if the rest of the block goes as it did the first time.
static bool run_until(struct counter_analysis *analysis, uint32_t index, uint32_t end, bool again, const void *entry,
                      size_t count) {
    const struct block *block = &analysis->cfg->blocks.items[index];
    struct text *const states = analysis->states;
    analysis->block = index;
    RESIZE(analysis->list, count);
    memcpy(analysis->list.items, entry, count * sizeof(struct pending));
    clear_summary(analysis);
    FOR_EACH (struct pending, pending, analysis->list) {
        pending->is_carried = true;
        summarise(analysis, pending);
    }
    const struct instruction *instructions = analysis->kernel->instructions.items;
    const struct access *accesses = analysis->kernel->accesses.items;
    for (uint32_t i = block->first; i < end; i++) {
        // Facts do not affect each other, so nothing is new once the entry state has run out.
        if (again && (analysis->list.count == 0 || !analysis->list.items[0].is_carried)) return false;
        if (__builtin_expect(states != NULL, false)) describe_state(analysis, &states[i]);
        run_instruction(analysis, &instructions[i], accesses + instructions[i].first_access, i);
    }
    return true;
}

static const void *run_block(void *context, uint32_t index, bool again, const void *entry, size_t *count) {
    struct counter_analysis *analysis = context;
    const struct block *block = &analysis->cfg->blocks.items[index];
    if (!run_until(analysis, index, block->end, again, entry, *count)) return NULL;
    if (block->leaves) check_leaving(analysis, block->end - 1);
    *count = analysis->list.count;
    return analysis->list.items;
}

static uint64_t find_ceilings(const struct kernel *kernel) {
    uint64_t ceilings = LANE_ONES;
    if (!(kernel->traits & (TRAIT_DEPBAR | TRAIT_ASYNC_WAIT))) return ceilings;
    FOR_EACH (const struct instruction, instruction, kernel->instructions) {
        if (!has_trait(instruction, TRAIT_DEPBAR | TRAIT_ASYNC_WAIT)) continue;
        const struct wait wait = wait_of(instruction);
        if (wait.counter != NO_COUNTER && wait.limit >= lane(ceilings, wait.counter))
            ceilings += (uint64_t)(wait.limit + 1U - lane(ceilings, wait.counter)) << 8 * wait.counter;
    }
    return ceilings;
}

struct counter_analysis *counter_analysis_new(void) {
    return allocate_zeroed(1, sizeof(struct counter_analysis));
}

void counter_analysis_free(struct counter_analysis *analysis) {
    if (!analysis) return;
    fact_sets_free(&analysis->sets);
    free(analysis->list.items);
    free(analysis->shown.items);
    free(analysis->judged.items);
    free(analysis->last_judged.items);
    free(analysis);
}

static bool solve(struct counter_analysis *analysis, bool trusts_time, const struct detail_request *detail) {
    const struct domain domain = {sizeof(struct pending),          run_block, subsumes,
                                  offsetof(struct pending, first), is_mended, NULL};
    analysis->trusts_time = trusts_time;
    analysis->search_steps[false] = SEARCH_STEPS;
    return solve_fact_sets(&analysis->sets, analysis->cfg, &domain, analysis, detail);
}

// Compilers let a slow operation stand in for the wait for a quicker one. That is no proof, and no certain error
// either.
static bool excuse_outlasted(struct counter_analysis *analysis, size_t first, const struct detail_request *detail) {
    struct hazards *hazards = analysis->hazards;
    const struct instruction *instructions = analysis->kernel->instructions.items;
    const size_t end = hazards->list.count;
    uint16_t outlasted = 0, unawaited = 0;
    for (size_t i = first; i < end; i++)
        unawaited |= behaviour_of(&instructions[hazards->list.items[i].earlier])->write_queue;
    for (size_t i = 0; unawaited && i < analysis->kernel->instructions.count; i++)
        outlasted |= behaviour_of(&instructions[i])->outlasts;
    if (!(outlasted & unawaited)) return true;
    const bool finished = solve(analysis, true, detail);
    bool *remains = allocate_zeroed(analysis->kernel->instructions.count, sizeof *remains);
    for (size_t i = end; i < hazards->list.count; i++) remains[hazards->list.items[i].later] = true;
    for (struct hazard *hazard = hazards->list.items + first; hazard < hazards->list.items + end; hazard++)
        if (hazard->kind == HAZARD_WAIT && !remains[hazard->later] &&
            behaviour_of(&instructions[hazard->earlier])->write_queue & outlasted)
            hazard->kind = HAZARD_OUTLASTED;
    free(remains);
    return finished;
}

bool find_counter_hazards(struct counter_analysis *analysis, const struct kernel *kernel, const struct cfg *cfg,
                          const struct detail_request *detail, struct hazards *hazards) {
    const size_t first = hazards->list.count;
    analysis->kernel = kernel;
    analysis->cfg = cfg;
    analysis->hazards = hazards;
    analysis->uses_counted = false;
    if (!detail) {
        analysis->judged.count = 0;
        analysis->search_steps[true] = SEARCH_STEPS_WITH_CAUSES;
    }
    analysis->ceilings = find_ceilings(kernel);
    return solve(analysis, false, detail) && excuse_outlasted(analysis, first, detail);
}

// The end of what has to be run again for the observer to see all that it wants.
static uint32_t end_of_interest(const struct counter_analysis *analysis, const struct block *block) {
    uint32_t end = block->end;
    while (analysis->observer && end > block->first && !is_observed(analysis, end - 1)) end--;
    return end;
}

void observe_waits(struct counter_analysis *analysis, const struct wait_observer *observer) {
    struct hazards repeated = {0};
    if (analysis->sets.has_forgotten) return;
    // The facts name their causes by number.
    COPY(repeated.causes, analysis->hazards->causes);
    struct hazards *const found = analysis->hazards;
    analysis->hazards = &repeated;
    analysis->observer = observer;
    for (uint32_t block = 0; block < analysis->cfg->blocks.count; block++) {
        const struct block_state *state = &analysis->sets.states.items[block];
        const uint32_t end = end_of_interest(analysis, &analysis->cfg->blocks.items[block]);
        if (end > analysis->cfg->blocks.items[block].first)
            run_until(analysis, block, end, false, analysis->sets.facts.items + state->offset, state->count);
    }
    analysis->observer = NULL;
    analysis->hazards = found;
    hazards_free(&repeated);
}

void describe_counter_states(struct counter_analysis *analysis, struct text *states) {
    analysis->states = states;
    observe_waits(analysis, NULL);
    analysis->states = NULL;
}
