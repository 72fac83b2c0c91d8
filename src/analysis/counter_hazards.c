// The hazards of the counter domain: an instruction touches what a fact says may still be in flight.
#include "analysis/counter_state.h"

// A hazard that has a cause itself becomes one for only so many later ones, which keeps their lists short.
enum { MOST_LATER_CAUSES = 4 };

static struct hazard *report(struct counter_analysis *analysis, const struct pending *pending,
                             enum dependence dependence, uint32_t later, unsigned reg) {
    struct hazard hazard = {.kind = pending->flags & IS_ASYNC ? HAZARD_ASYNC : HAZARD_WAIT,
                            .dependence = dependence,
                            .earlier = pending->fact.instruction,
                            .later = later,
                            .block = analysis->block,
                            .witness = pending->fact.witness,
                            .causes = pending->causes,
                            .reg = (uint16_t)reg,
                            .groups = (uint8_t)lane(pending->behind, GROUP_COUNTER)};
    hazard.counters = counters_in(pending->behind);
    if (pending->raced_at != NO_INSTRUCTION) {
        hazard.kind = HAZARD_RACE;
        hazard.later = pending->raced_at;
        hazard.incrementer = pending->incrementer;
        hazard.counters = (uint8_t)(1 << pending->raced_counter);
    }
    PUSH(analysis->hazards->list, hazard);
    return &LAST(analysis->hazards->list);
}

static bool conflicts(const struct pending *pending, const struct instruction *instruction, struct access access,
                      bool is_write) {
    const bool was_write = pending->flags & IS_WRITE;
    if (!(was_write || is_write) || !access_overlaps(access, pending->first, pending->count)) return false;
    if (guard_shields(pending->guard, instruction, access.first, is_write)) return false;
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    // Asynchronous operations of one shape may chain through one accumulator.
    if (pending->flags & IS_ASYNC && behaviour->traits & TRAIT_ASYNC)
        return !was_write || !(is_write || is_accumulator(instruction, access)) || access.first != pending->first ||
               access.count != pending->count || shape_of(instruction) != pending->shape;
    return !is_write || !stays_behind(behaviour, pending->queue, was_write);
}

static unsigned count_causes(const struct hazards *hazards, uint32_t list) {
    unsigned count = 0;
    for (; list != NO_CAUSES && count <= MOST_LATER_CAUSES; list = hazards->causes.items[list - 1].previous) count++;
    return count;
}

// The last hazard becomes a cause for every fact that its missing wait would have retired.
static void note_missing_wait(struct counter_analysis *analysis, const struct pending *missed) {
    struct hazards *hazards = analysis->hazards;
    const struct pending own = *missed;
    uint64_t thresholds = LANE_ONES * 0x7f;
    uint32_t alone = NO_CAUSES;
    if (own.behind) {
        const unsigned counter = (unsigned)__builtin_ctzll(own.behind) / 8;
        const unsigned count = counter == GROUP_COUNTER ? lane(own.behind, counter) : 1;
        thresholds -= (uint64_t)(0x7f - count) << 8 * counter;
    }
    FOR_EACH (struct pending, pending, analysis->list) {
        const bool is_own =
            pending->fact.instruction == own.fact.instruction && (own.flags & IS_WRITE || pending->flags == own.flags);
        if (!is_own && !at_least(pending->behind, thresholds)) continue;
        if (pending->causes != NO_CAUSES && count_causes(hazards, pending->causes) <= MOST_LATER_CAUSES)
            pending->causes = add_cause(hazards, &LAST(hazards->list), pending->causes);
        if (pending->causes != NO_CAUSES || own.causes != NO_CAUSES) continue;
        if (alone == NO_CAUSES) alone = add_cause(hazards, &LAST(hazards->list), NO_CAUSES);
        pending->causes = alone;
    }
}

static enum feasibility judge(struct counter_analysis *analysis, const struct pending *pending, uint32_t index) {
    const struct candidate candidate = {pending->first, pending->count, pending->flags & IS_WRITE, index};
    if (analysis->judged.count == 0) RESIZE_ZEROED(analysis->last_judged, analysis->kernel->instructions.count);
    for (uint32_t i = analysis->last_judged.items[index]; i > 0; i = analysis->judged.items[i - 1].previous) {
        const struct candidate *old = &analysis->judged.items[i - 1].candidate;
        if (old->first == candidate.first && old->count == candidate.count && old->is_write == candidate.is_write)
            return analysis->judged.items[i - 1].verdict;
    }
    size_t *steps = &analysis->search_steps[pending->causes != NO_CAUSES];
    if (*steps < analysis->kernel->instructions.count) return FEASIBLE;
    const enum feasibility verdict = judge_candidate(analysis->kernel, analysis->cfg, candidate, steps);
    PUSH(analysis->judged, (struct judged){candidate, verdict, analysis->last_judged.items[index]});
    analysis->last_judged.items[index] = (uint32_t)analysis->judged.count;
    return verdict;
}

// Whether guards and branches rule the conflict out. A fact that no path can bring here is dropped.
static bool dismiss(struct counter_analysis *analysis, size_t position, uint32_t index) {
    struct pending *pending = &analysis->list.items[position];
    if (!pending->is_carried)
        return never_both_run(analysis->kernel, analysis->cfg, analysis->block, pending->fact.instruction, index,
                              pending->first);
    const enum feasibility verdict = judge(analysis, pending, index);
    if (verdict == INFEASIBLE) memmove(pending, pending + 1, (--analysis->list.count - position) * sizeof *pending);
    return verdict != FEASIBLE;
}

void check_access(struct counter_analysis *analysis, uint32_t index, unsigned position) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct access access = accesses_of(analysis->kernel, instruction)[position];
    const bool is_write = position >= instruction->read_count;
    // Newest first: a wait for the newest of a queue covers the older ones.
    for (size_t i = analysis->list.count; i-- > 0;) {
        const struct pending *pending = &analysis->list.items[i];
        if (!conflicts(pending, instruction, access, is_write) || dismiss(analysis, i, index)) continue;
        enum dependence dependence = pending->flags & IS_WRITE ? DEPENDENCE_WAW : DEPENDENCE_WAR;
        report(analysis, pending, is_write ? dependence : DEPENDENCE_RAW, index, MAX(access.first, pending->first))
            ->later_is_guard = position == 0 && instruction->guard != GUARD_ALWAYS;
        note_missing_wait(analysis, pending);
    }
}

// Whatever lands in a register that the warp has given up, or is still read from one, belongs to another warp.
void check_freed(struct counter_analysis *analysis, uint32_t index) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct isa_piece *limit = find_piece(instruction, PIECE_UNSIGNED);
    const int64_t kept = limit ? piece_value(limit, instruction->word) : 0;
    for (size_t i = analysis->list.count; i-- > 0;) {
        const struct pending *pending = &analysis->list.items[i];
        if (pending->first >= FIRST_UR || pending->first + pending->count <= kept) continue;
        report(analysis, pending, pending->flags & IS_WRITE ? DEPENDENCE_WAW : DEPENDENCE_WAR, index,
               (unsigned)MAX(pending->first, kept));
        note_missing_wait(analysis, pending);
    }
}

// An operand of an asynchronous operation has to be there at the fence, and a wait after that is too late.
void check_fence(struct counter_analysis *analysis, uint32_t fence) {
    const struct kernel *kernel = analysis->kernel;
    unsigned waited = 0;
    for (uint32_t i = fence + 1; i < analysis->cfg->blocks.items[analysis->block].end; i++) {
        const struct instruction *later = &kernel->instructions.items[i];
        if (has_trait(later, TRAIT_ARRIVE)) return;
        waited |= later->control.wait_mask;
        for (unsigned j = 0; waited && has_trait(later, TRAIT_ASYNC) && j < later->access_count; j++) {
            const struct access used = accesses_of(kernel, later)[j];
            FOR_EACH (const struct pending, pending, analysis->list)
                if (pending->flags == IS_WRITE && used.first < FIRST_UR && counters_in(pending->behind) & waited &&
                    access_overlaps(used, pending->first, pending->count))
                    report(analysis, pending, DEPENDENCE_RAW, fence, MAX(used.first, pending->first))->kind =
                        HAZARD_LATE_FOR_FENCE;
        }
    }
}

// A call by pointer that stays in the section cannot meet a result that nothing in the section uses.
static bool is_never_used(struct counter_analysis *analysis, const struct pending *pending, uint32_t call) {
    const struct kernel *kernel = analysis->kernel;
    const struct instruction *instruction = &kernel->instructions.items[call];
    if (behaviour_of(instruction)->flow != FLOW_CALL || has_trait(instruction, TRAIT_ABSOLUTE) ||
        kernel_relocation(kernel, call) || !(pending->flags & IS_WRITE))
        return false;
    if (!analysis->uses_counted) {
        memset(analysis->uses, 0, sizeof analysis->uses);
        FOR_EACH (const struct access, access, kernel->accesses)
            for (unsigned i = 0; i < access->count; i++) analysis->uses[access->first + i]++;
        analysis->uses_counted = true;
    }
    for (unsigned i = 0; i < pending->count; i++)
        if (analysis->uses[pending->first + i] > 1) return false;
    return true;
}

void check_leaving(struct counter_analysis *analysis, uint32_t last) {
    const unsigned guard = analysis->kernel->instructions.items[last].guard;
    for (size_t i = analysis->list.count; i-- > 0;) {
        const struct pending *pending = &analysis->list.items[i];
        if (guards_separate(pending->guard, guard, pending->first) || is_never_used(analysis, pending, last)) continue;
        report(analysis, pending, pending->flags & IS_WRITE ? DEPENDENCE_RAW : DEPENDENCE_WAR, last, pending->first)
            ->leaves = true;
        note_missing_wait(analysis, pending);
    }
}
