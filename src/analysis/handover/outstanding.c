// Where addresses are known, an operation clashes with an access to the same bytes, and with an arrival on the mbarrier
// that the buffer's next user waits for. Where they are not, a later access or arrival is only a candidate. That is
// reported if the path goes on to the end, or round the loop, past nothing that could have been meant to make it safe.
#include "analysis/handover/outstanding.h"

#include <stdlib.h>

#include "analysis/handover/second_look.h"

// If the first copies of an instruction's block show nothing, the others are followed only while that is cheap.
enum { MOST_VISITS = 256 };
// A stage of `i % N` is known only for as many trips as a block has copies. This many of them show every stage.
enum { ENOUGH_TRIPS = 12 };
enum { FOLLOWED = SHARED_READERS | SHARED_WRITERS | TENSOR_ACCESSES };

// The operations that must not follow one that is outstanding.
struct conflict {
    enum handover_kind kind;
    uint32_t earlier;
    uint32_t later;
};

static const struct conflict CONFLICTS[] = {
    {HANDOVER_USED, DOES(COPY), SHARED_READERS | DOES(SHARED_STORE)},
    {HANDOVER_USED, DOES(BULK_LOAD), SHARED_READERS},
    {HANDOVER_USED, DOES(BULK_STORE), SHARED_WRITERS},
    {HANDOVER_USED, DOES(TENSOR_MMA), TENSOR_ACCESSES},
    {HANDOVER_UNFENCED, DOES(SHARED_STORE) | DOES(COPY), ASYNC_READERS},
    // A barrier or an arrival is enough to order an ordinary load before an ordinary store.
    {HANDOVER_REFILLED, DOES(SHARED_LOAD), DOES(BULK_LOAD)},
    {HANDOVER_REFILLED, MATRIX_OPERATIONS, SHARED_WRITERS},
    {HANDOVER_REFILLED, TENSOR_ACCESSES, DOES(TENSOR_MMA)},
};

// Of one instruction, with a bit for each conflict.
struct verdict {
    uint8_t reported;
    // A pipeline that uses a stage too soon does so with every stage. What it seems to do with only some comes from a
    // path that cannot happen, such as one with the wrong number of trips in a prologue.
    bool is_cleared;
    bool is_unclear;  // some stage could not be followed, which leaves only a hazard with no wait at all
    bool has_waited;
    uint32_t staged;  // such a hazard in the list, plus one
    uint32_t finds;   // the copies of its block that have it
    bool is_in_every_trip;
    uint32_t visits;  // of all its searches
    bool is_abandoned;
    bool can_end_complete;  // on another path than a doubtful one, which then holds for every stage
};

// In one search, another path has waited before this instruction, and so before the rest of its block.
struct excuse {
    uint32_t search;
    uint32_t instruction;
};

struct follower {
    const struct warps *warps;
    struct hazards *hazards;
    const struct usage *usage;
    struct paths paths;
    struct paths other_paths;
    struct verdict *verdicts;  // by instruction
    struct excuse *excuses;    // by block
    uint64_t matrix_waits;     // the mbarriers that the warps with a tcgen05.mma wait for

    bool is_group_safe;  // a long search found nothing for an earlier copy of this group, in this block

    // The search that is under way.
    const struct conflict *conflict;
    const struct event *source;
    bool is_located;
    bool has_found;
    bool is_unclear;  // it has met an access whose address is known only in other copies of its block
    // The arrivals that hand its memory on: those on these mbarriers, or with `any_release` any that may.
    uint64_t releases;
    bool any_release;
    uint64_t refillers;  // the mbarriers that a warp which could overwrite it waits for
    bool has_ended;
    uint32_t excused;  // the last instruction that another path was found to wait before
};

_Static_assert(COUNT_OF(CONFLICTS) <= 8, "a byte holds them");

static bool is_one_of(const struct event *event, uint32_t operations) {
    return DOES_SET(event->operation) & operations;
}

static bool waits_on_another_path(struct follower *follower, uint32_t visit, uint32_t later) {
    const struct paths *paths = &follower->paths;
    struct excuse *excuse = &follower->excuses[block_of_visit(paths, visit)];
    if (excuse->search == paths->searches && excuse->instruction <= later) return true;
    if (!another_path_waits(follower->warps, paths, visit, later, &follower->other_paths)) return false;
    *excuse = (struct excuse){paths->searches, later};
    return true;
}

// `end` is how far the path had to go to show the hazard.
static bool is_excused(struct follower *follower, const struct visit *visit, const struct hazard *hazard, uint32_t last,
                       uint32_t end) {
    const struct paths *paths = &follower->paths;
    if (follower->excused == hazard->later) return true;
    if (hazard->handover == HANDOVER_RELEASED && is_one_of(follower->source, COUNTED_LOADS) &&
        skips_use(follower->warps, block_of_visit(paths, 0), hazard->earlier, block_of_visit(paths, last),
                  hazard->later))
        return true;
    if (!visit->is_doubtful) return false;
    if (visit->pending.is_complete) return waits_on_another_path(follower, last, hazard->later);
    bool *can_end_complete = &follower->verdicts[hazard->earlier].can_end_complete;
    if (hazard->handover == HANDOVER_ABANDONED && *can_end_complete) return true;
    const bool waits = waits_on_another_path(follower, paths->current, end);
    *can_end_complete |= waits && hazard->handover == HANDOVER_ABANDONED;
    return waits;
}

// `end` is the instruction that the path has come to, or NO_INSTRUCTION at the thread's end.
static bool add_hazard(struct follower *follower, const struct visit *visit, struct candidate_event candidate,
                       uint32_t end) {
    struct hazards *hazards = follower->hazards;
    const uint32_t later =
        candidate.event ? candidate.event->instruction
                        : follower->warps->cfg->blocks.items[block_of_visit(&follower->paths, candidate.visit)].end - 1;
    struct hazard hazard = handover_hazard(candidate.kind, follower->source->instruction, later);
    hazard.groups = candidate.groups;
    hazard.is_located = candidate.is_located;
    hazard.waits_elsewhere = follower->usage->waits_for_groups;
    hazard.counters = candidate.counters;
    // A wait for groups covers only the thread's own, so the other threads must learn of it from the barrier.
    if (candidate.barrier.event && is_one_of(follower->source, GROUPED_COPIES | DOES(WARPGROUP_MMA))) {
        hazard.wait_before = candidate.barrier.event->instruction;
        hazard.groups = candidate.barrier.groups;
    }
    if (is_excused(follower, visit, &hazard, candidate.visit, end)) {
        follower->excused = later;
        return false;
    }
    hazard.block = block_of_visit(&follower->paths, candidate.visit);
    hazard.witness = add_witness(&hazards->witnesses, &follower->paths, candidate.visit);
    PUSH(hazards->list, hazard);
    return true;
}

static uint32_t source_loop(const struct follower *follower) {
    return follower->warps->loops.innermost.items[block_of_visit(&follower->paths, 0)];
}

static bool is_in_source_loop(const struct follower *follower, uint32_t visit) {
    const uint32_t loop = source_loop(follower);
    return loop != NO_LOOP && loop_holds(&follower->warps->loops, loop, block_of_visit(&follower->paths, visit));
}

static bool is_about_stage(const struct follower *follower, const struct visit *visit,
                           struct candidate_event candidate) {
    if (follower->conflict->kind != HANDOVER_USED || !candidate.is_located || follower->source->operation != DOES_COPY)
        return false;
    // Outside loops, a copy has several stages only after a prologue of unknown length.
    return is_in_source_loop(follower, candidate.visit) ||
           ((visit->pending.has_waited || source_loop(follower) == NO_LOOP) &&
            is_one_of(candidate.event, SHARED_READERS));
}

// Whether the source's loop starts with one set of addresses, so that its copies are the trips of one run. A prologue
// of unknown length gives several, and those that cannot happen may have used the copies up.
static bool is_entered_once(const struct follower *follower) {
    const struct thread_trace *trace = follower->paths.trace;
    const struct loops *loops = &follower->warps->loops;
    const uint32_t loop = source_loop(follower);
    uint32_t entered = NO_NODE;
    FOR_EACH (const struct node, node, trace->nodes) {
        if (loop_holds(loops, loop, node->block)) continue;
        FOR_EACH_WAY_OUT (edge, trace, follower->warps->cfg, node) {
            if (!loop_holds(loops, loop, trace->nodes.items[edge->to].block)) continue;
            if (entered != NO_NODE && entered != edge->to) return false;
            entered = edge->to;
        }
    }
    return entered != NO_NODE;
}

static void report(struct follower *follower, const struct visit *visit, struct candidate_event candidate,
                   uint32_t end) {
    struct verdict *verdict = &follower->verdicts[follower->source->instruction];
    const uint8_t bit = (uint8_t)(1U << (follower->conflict - CONFLICTS));
    const bool is_staged = is_about_stage(follower, visit, candidate);
    // This stage is on a path that cannot happen, so nothing further along it counts either.
    if (is_staged && verdict->is_cleared) {
        follower->paths.is_over = true;
        return;
    }
    if (!(is_staged && verdict->staged)) {
        if (!add_hazard(follower, visit, candidate, end)) return;
        verdict->has_waited |= is_staged && visit->pending.has_waited;
        if (is_staged)
            verdict->staged = (uint32_t)follower->hazards->list.count;
        else
            verdict->reported |= bit;
    }
    if (is_staged && ++verdict->finds == ENOUGH_TRIPS) verdict->is_in_every_trip = is_entered_once(follower);
    follower->has_found = follower->paths.is_over = true;
}

static enum overlap clash_with(const struct follower *follower, const struct event *event) {
    const struct event *source = follower->source;
    const bool is_tensor = (follower->conflict->earlier | follower->conflict->later) & TENSOR_ACCESSES;
    const struct region first =
        source->has_length ? source->shared[0] : certain_part(source->shared[0], source->operation);
    const struct region own[] = {is_tensor ? source->tensor[0] : first,
                                 is_tensor ? source->tensor[1] : source->shared[1]};
    const struct region *other = is_tensor ? event->tensor : event->shared;
    enum overlap most = OVERLAP_NONE;
    // Each thread either copies an element or, past the edge of its matrix, stores a filler.
    if (source->operation == DOES_COPY && event->operation == DOES_SHARED_STORE && source->guard.symbol &&
        event->guard.symbol)
        return OVERLAP_NONE;
    // A matrix operation only reads its second region of tensor memory.
    for (unsigned i = 0; i < (event->operation == DOES_TENSOR_LOAD ? 1U : 2U); i++)
        for (unsigned j = 0; j < (source->operation == DOES_TENSOR_LOAD ? 1U : 2U); j++)
            most = MAX(most, overlap_of(own[i], other[j]));
    if (most != OVERLAP_UNKNOWN) return most;
    // An access whose address is known is seldom about the same buffer as one whose address is not.
    const unsigned located = follower->is_located + follower->warps->is_located.items[event->instruction];
    const uint32_t remedy =
        follower->conflict->kind == HANDOVER_UNFENCED ? DOES(PROXY_FENCE) : DOES(GROUP_WAIT) | DOES(PHASE_TEST);
    if (is_tensor || is_one_of(source, DOES(BULK_LOAD) | DOES(TENSOR_MMA) | DOES(TENSOR_COPY))) return OVERLAP_NONE;
    return located == 0 || (located == 1 && !(follower->warps->operations & remedy)) ? OVERLAP_UNKNOWN : OVERLAP_NONE;
}

// The warp that starts the matrix operations is at a barrier for the whole block, and may use the columns next.
static bool publishes_store(const struct follower *follower, const struct event *event) {
    return event->is_for_block && follower->source->operation == DOES_TENSOR_STORE &&
           follower->warps->operations & ~follower->usage->operations & DOES(TENSOR_MMA);
}

// A warp that hands tensor memory on by mbarriers meets at other barriers for other reasons.
static bool may_release(const struct follower *follower, const struct event *event, bool is_complete) {
    if (event->operation != DOES_BARRIER || !is_one_of(follower->source, TENSOR_ACCESSES))
        return event->operation == DOES_ARRIVAL;
    const bool blocks = behaviour_of(&follower->warps->kernel->instructions.items[event->instruction])->completes;
    return is_complete || !blocks || publishes_store(follower, event) || !(follower->usage->operations & DOES(ARRIVAL));
}

// An arrival is not for the stage before if its mbarrier is always the same, or moves with the one that was waited for.
// Where a trace knows only the first stage, that one shows neither.
static bool may_lag(const struct warps *warps, const struct event *source, const struct event *arrival) {
    return !is_one_of(source, TENSOR_ACCESSES) && warps->has_stages.items[arrival->instruction] &&
           (!arrival->mbarrier.symbol || arrival->mbarrier.symbol != source->acquired.symbol);
}

// A warp that accesses tensor memory has little else to tell the one that starts the matrix operations.
static bool is_for_matrix_warp(const struct follower *follower, const struct event *arrival) {
    return is_one_of(follower->source, TENSOR_ACCESSES) && arrival->mbarriers != UINT64_MAX &&
           arrival->mbarriers & follower->matrix_waits && !(follower->usage->operations & DOES(TENSOR_MMA));
}

// A bulk store that is older than its warp's waits allow is meant even by a release whose stage is unknown.
static bool releases_buffer(const struct follower *follower, const struct pending *pending,
                            const struct event *arrival) {
    const bool is_overdue =
        follower->source->operation == DOES_BULK_STORE && pending->has_waited && arrival->mbarriers != UINT64_MAX;
    return (is_overdue || !arrival->mbarrier.symbol) && arrival->mbarriers & follower->releases;
}

static void check_event(struct follower *follower, struct visit *visit, const struct event *event) {
    enum handover_kind kind = follower->conflict->kind;
    enum overlap overlap = is_one_of(event, follower->conflict->later) ? clash_with(follower, event) : OVERLAP_NONE;
    follower->is_unclear |= is_one_of(event, follower->conflict->later) && event->shared[0].start.symbol &&
                            follower->warps->is_located.items[event->instruction];
    if (may_release(follower, event, false)) {
        kind = kind == HANDOVER_UNFENCED ? HANDOVER_UNPUBLISHED : HANDOVER_RELEASED;
        if (follower->any_release && !visit->pending.has_waited &&
            (!event->mbarriers || event->mbarriers & follower->refillers))
            overlap = OVERLAP_UNKNOWN;
        // Which stage a bulk store's release is for depends on a count of stores, which is not followed. So a store is
        // taken to be meant only if it is older than the warp's waits allow.
        const bool may_be_older = follower->source->operation == DOES_BULK_STORE && visit->pending.has_waited &&
                                  visit->pending.groups <= follower->usage->most_groups;
        // A matrix operation that has signalled another warp by a commit is handed on by that.
        const bool is_committed = (visit->pending.mbarriers & ~follower->usage->awaited) != 0;
        if (!may_be_older && !is_committed && releases_buffer(follower, &visit->pending, event))
            overlap = OVERLAP_CERTAIN;
    }
    if (overlap == OVERLAP_NONE) return;
    const struct candidate_event candidate = {
        event,
        follower->paths.current,
        kind,
        overlap == OVERLAP_CERTAIN,
        kind == HANDOVER_RELEASED && may_lag(follower->warps, follower->source, event),
        visit->pending.counters,
        visit->pending.groups,
        is_one_of(event, follower->conflict->later) ? visit->barrier : (struct passed_barrier){0}};
    if (candidate.is_located ||
        (kind == HANDOVER_RELEASED && (is_for_matrix_warp(follower, event) || publishes_store(follower, event))))
        report(follower, visit, candidate, event->instruction);
    else if (!visit->candidate.event)
        visit->candidate = candidate;
}

// A release under the operation may be of other memory. It is not if no other follows once the operation is complete.
static bool is_candidate_left(const struct visit *visit) {
    const struct candidate_event *candidate = &visit->candidate;
    if (!candidate->event) return false;
    return visit->pending.is_complete ? candidate->kind == HANDOVER_RELEASED && !candidate->may_lag
                                      : !visit->pending.has_waited;
}

// A commit may signal another warp, whose answer then stands for it.
static bool hears_of_commit(const struct follower *follower, const struct pending *pending, const struct event *event) {
    const uint64_t others = pending->mbarriers & ~follower->usage->awaited;
    return event->operation == DOES_PHASE_TEST && is_one_of(follower->source, DOES(TENSOR_MMA) | DOES(TENSOR_COPY)) &&
           event->mbarriers & answers_to(follower->warps, others);
}

static bool on_event(void *context, struct visit *visit, const struct event *event) {
    struct follower *follower = context;
    const bool comes_round = event->instruction == follower->source->instruction;
    if (comes_round && is_candidate_left(visit)) {
        report(follower, visit, visit->candidate, event->instruction);
        return false;
    }
    if (visit->pending.is_complete) return is_candidate_left(visit) && !may_release(follower, event, true);
    if (hears_of_commit(follower, &visit->pending, event)) return false;
    pass_event(&visit->pending, follower->warps->kernel, event);
    if (!visit->pending.is_complete && visit->pending.has_landed == visit->pending.needs_fence)
        check_event(follower, visit, event);
    // A later load's counter happens to cover a store, but only a wait for the store shows which release is meant for
    // it.
    if (visit->candidate.event && follower->source->operation == DOES_TENSOR_STORE) visit->pending.counters = 0;
    if (event->operation == DOES_BARRIER) visit->barrier = (struct passed_barrier){event, visit->pending.groups};
    return true;
}

static bool must_end_complete(const struct follower *follower) {
    return follower->conflict->kind == HANDOVER_USED && is_one_of(follower->source, GROUPED_COPIES);
}

static void on_end(void *context, const struct visit *visit, bool exits) {
    struct follower *follower = context;
    struct verdict *verdict = &follower->verdicts[follower->source->instruction];
    // Whether a loop waits for its copies shows on the way round. A last trip that does not has only abandoned them.
    if (is_candidate_left(visit) && !visit->candidate.may_lag &&
        !(must_end_complete(follower) && is_in_source_loop(follower, visit->candidate.visit))) {
        report(follower, visit, visit->candidate, NO_INSTRUCTION);
    } else if (exits && must_end_complete(follower) && !visit->pending.is_complete && !verdict->is_abandoned &&
               !follower->has_ended) {
        const struct candidate_event exit = {NULL, follower->paths.current, HANDOVER_ABANDONED, .is_located = true,
                                             .groups = visit->pending.groups};
        verdict->is_abandoned = add_hazard(follower, visit, exit, NO_INSTRUCTION);
        follower->has_ended = true;
    }
}

static void add_release(struct follower *follower, const struct buffer *buffer) {
    if (buffer->acquired & follower->usage->arrivals && touches(follower->source, buffer->region))
        follower->releases |= buffer->acquired;
}

static void find_releases(struct follower *follower) {
    const struct warps *warps = follower->warps;
    const struct event *source = follower->source;
    const struct conflict *conflict = follower->conflict;
    follower->releases = 0;
    follower->refillers = UINT64_MAX;
    follower->any_release = is_one_of(source, TENSOR_ACCESSES);
    if (follower->any_release || !(follower->usage->operations & DOES(ARRIVAL))) return;
    // What a warp loads back itself is for no asynchronous unit, though one may use the same bytes at another time.
    if (conflict->kind == HANDOVER_UNFENCED && source->operation == DOES_SHARED_STORE &&
        !usage_meets(follower->usage, DOES(SHARED_LOAD), source))
        FOR_EACH (const struct buffer, buffer, warps->read)
            if (!warps->usages[buffer->trace].fences_late) add_release(follower, buffer);
    if (conflict->kind != HANDOVER_REFILLED && source->operation != DOES_BULK_STORE) return;
    FOR_EACH (const struct buffer, buffer, warps->written)
        if (DOES_SET(buffer->operation) & conflict->later) add_release(follower, buffer);
    const bool has_unknown_filler =
        !(warps->operations & SHARED_WRITERS) || (!follower->is_located && warps->operations & conflict->later);
    follower->any_release =
        source->has_acquired && has_unknown_filler && is_one_of(source, DOES(SHARED_LOAD) | DOES(WARPGROUP_MMA));
    if (follower->any_release && warps->operations & conflict->later)
        follower->refillers = awaited_by(warps, conflict->later);
}

// Most operations have nothing to clash with, and would be followed to the end of the kernel.
static bool may_clash(const struct follower *follower) {
    const struct usage *usage = follower->usage;
    const uint32_t later = follower->conflict->later & usage->operations;
    if (follower->releases || follower->any_release || must_end_complete(follower)) return true;
    // Another warp may wait for a bulk load, and then meet this one.
    if (follower->source->operation == DOES_BULK_LOAD &&
        !(follower->source->mbarriers & (usage->awaited | ~follower->warps->awaited)))
        return false;
    if (!later) return false;
    if (!follower->is_located || later & (usage->unlocated | TENSOR_ACCESSES)) return true;
    return usage_meets(usage, later, follower->source);
}

static void follow(struct follower *follower, uint32_t node, const struct event *source) {
    static const struct path_listener listener = {on_event, on_end, NULL};
    struct verdict *verdict = &follower->verdicts[source->instruction];
    follower->source = source;
    follower->is_located = follower->warps->is_located.items[source->instruction];
    // The copies of its block that know the address stand for those that do not.
    if (follower->is_located && source->shared[0].start.symbol) {
        verdict->is_unclear = true;
        return;
    }
    if (verdict->visits > MOST_VISITS && (verdict->is_cleared || !verdict->staged)) return;
    if (source->operation == DOES_COPY && follower->is_group_safe) {
        verdict->is_cleared = verdict->is_unclear = true;
        verdict->visits += MOST_VISITS + 1;
        return;
    }
    for (unsigned i = 0; i < COUNT_OF(CONFLICTS); i++) {
        if (!is_one_of(source, CONFLICTS[i].earlier) || verdict->reported >> i & 1) continue;
        follower->conflict = &CONFLICTS[i];
        follower->excused = NO_INSTRUCTION;
        follower->has_found = follower->is_unclear = follower->has_ended = false;
        find_releases(follower);
        if (!may_clash(follower)) continue;
        const bool needs_fence = CONFLICTS[i].kind == HANDOVER_UNFENCED;
        follower->paths.ignored = ~CONFLICTS[i].later;
        follower->paths.ignored_rows = ~rows_of_both(source->shared);
        search_paths(&follower->paths,
                     (struct visit){node, .pending = start_pending(follower->warps->kernel, source, needs_fence)},
                     false, &listener, follower);
        verdict->visits += (uint32_t)follower->paths.visits.count;
        follower->is_group_safe = source->operation == DOES_COPY && follower->paths.visits.count > MOST_VISITS &&
                                  !needs_fence && !follower->has_found && !verdict->is_abandoned;
        verdict->is_unclear |= !follower->has_found && !needs_fence;
        verdict->is_cleared |= !follower->has_found && !follower->is_unclear && !needs_fence;
    }
}

static void follow_trace(struct follower *follower, unsigned index) {
    const struct warps *warps = follower->warps;
    const struct thread_trace *trace = follower->paths.trace = &warps->traces[index];
    follower->usage = &warps->usages[index];
    FOR_EACH (const struct node, node, trace->nodes) {
        follower->is_group_safe = false;
        FOR_EACH_EVENT (event, trace, node) {
            follower->is_group_safe &= event->rows != 0;
            if (is_one_of(event, FOLLOWED) &&
                (trace->thread != ANY_THREAD || warps->first_trace.items[event->instruction] == index + 1))
                follow(follower, (uint32_t)(node - trace->nodes.items), event);
        }
    }
}

static bool holds_for_every_stage(const struct verdict *verdict) {
    return !verdict->is_cleared && (!verdict->has_waited || !verdict->is_unclear || verdict->is_in_every_trip);
}

bool follow_operations(const struct warps *warps, struct hazards *hazards, size_t *steps_left) {
    const struct paths paths = {.cfg = warps->cfg, .steps_left = steps_left};
    const size_t first = hazards->list.count;
    struct follower follower = {warps, hazards, .paths = paths, .other_paths = paths};
    follower.matrix_waits = awaited_by(warps, DOES(TENSOR_MMA));
    follower.verdicts = allocate_zeroed(warps->kernel->instructions.count, sizeof *follower.verdicts);
    follower.excuses = allocate_zeroed(warps->cfg->blocks.count, sizeof *follower.excuses);
    for (unsigned i = 0; i < warps->count; i++)
        if (warps->usages[i].is_new) follow_trace(&follower, i);
    size_t kept = first;
    for (size_t i = first; i < hazards->list.count; i++) {
        const struct hazard *hazard = &hazards->list.items[i];
        const struct verdict *verdict = &follower.verdicts[hazard->earlier];
        if (verdict->staged != i + 1 || holds_for_every_stage(verdict)) hazards->list.items[kept++] = *hazard;
    }
    hazards->list.count = kept;
    free(follower.verdicts);
    free(follower.excuses);
    paths_free(&follower.paths);
    paths_free(&follower.other_paths);
    return *steps_left > 0;
}
