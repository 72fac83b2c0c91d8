// For each signal that a warp sends round a ring, it must wait once for an answer from the warps that it signals. A
// loop is reported only if no path round it has enough waits, so a path that cannot happen never makes a finding.
#include "analysis/handover/pacing.h"

#include <stdlib.h>

#include "analysis/handover/paths.h"
#include "analysis/handover/turns.h"

enum { DATA_OPERATIONS = SHARED_READERS | SHARED_WRITERS | TENSOR_ACCESSES };
// A visit's `laps` holds its waits less its signals, counted from EVEN; whether it has moved data since a signal; and
// whether it has been all round the ring.
enum { EVEN = 4, MOST_BALANCE = 7, HAS_WORKED = 8, HAS_LAPPED = 16 };

// A loop that goes round a ring by itself needs a wait of some kind for each signal. With the loops around it, it needs
// an answer.
enum scope { IN_ITS_LOOP, IN_ALL_LOOPS, SCOPES };

struct pace {
    bool is_paced;
    bool outruns;
    uint32_t witness;
    uint32_t block;
};

// Of one instruction.
struct record {
    uint64_t signalled;  // in a loop
    bool is_occasional;
    bool meets_block;  // its loop has a barrier for the whole block
    struct pace paces[SCOPES];
};

struct pacing {
    const struct warps *warps;
    struct hazards *hazards;
    struct record *records;
    struct paths paths;
    // The search that is under way.
    uint64_t ring;
    uint64_t answers;
    struct pace *pace;
    uint32_t loop;  // the one that paths keep to, or NO_LOOP
    bool stops_at_barriers;
};

// Its guard picks the trips on which it runs.
static bool is_occasional(const struct event *event) {
    return event->guard.symbol & SYMBOL_VARIES;
}

// Returns whether the path goes on. A loop that fills each stage once needs no answer, so only a second signal to the
// same mbarrier counts.
static bool come_round(struct pacing *pacing, const struct visit *visit, unsigned balance) {
    const struct event *source = visit->pending.source;
    struct pace *pace = pacing->pace;
    pace->is_paced = pacing->paths.is_over = balance >= EVEN;
    if (pace->is_paced || pace->outruns) return false;
    if (source->mbarrier.symbol ? pacing->warps->is_located.items[source->instruction] : !(visit->laps & HAS_LAPPED))
        return !source->mbarrier.symbol;
    pace->outruns = true;
    pace->block = block_of_visit(&pacing->paths, pacing->paths.current);
    pace->witness = add_witness(&pacing->hazards->witnesses, &pacing->paths, pacing->paths.current);
    return false;
}

static bool on_back_edge(void *context, struct visit *visit, uint32_t header) {
    const struct pacing *pacing = context;
    const uint32_t loop = loop_at(&pacing->warps->loops, header);
    (void)visit;
    return pacing->loop == NO_LOOP || loop == pacing->loop || loop == NO_LOOP ||
           !loop_holds(&pacing->warps->loops, loop, block_of_visit(&pacing->paths, 0));
}

static bool on_event(void *context, struct visit *visit, const struct event *event) {
    struct pacing *pacing = context;
    const struct event *source = visit->pending.source;
    unsigned balance = visit->laps % HAS_WORKED;
    bool has_worked = visit->laps & HAS_WORKED || DOES_SET(event->operation) & DATA_OPERATIONS;
    if (event->operation == DOES_PHASE_TEST && event->mbarriers & pacing->answers)
        balance = MIN(balance + 1, MOST_BALANCE);
    if (event->operation == DOES_BARRIER && pacing->stops_at_barriers) balance = MOST_BALANCE;
    // The whole block's barrier paces this path, but says nothing of a loop that lies between two of them.
    if (event->is_for_block && !pacing->stops_at_barriers) return false;
    // Signals with no data between them are for one phase, or make up the count of an idle warp.
    if (has_worked && !is_occasional(event) && event->operation == source->operation &&
        event->mbarriers & pacing->ring && !(event->mbarriers & ~pacing->ring) &&
        (event->instruction == source->instruction ||
         (event->operation != DOES_EXPECTATION && pacing->ring & (pacing->ring - 1)))) {
        balance -= balance > 0;
        if (scalars_equal(source->mbarrier, event->mbarrier)) visit->laps |= HAS_LAPPED;
        has_worked = false;
    }
    visit->laps = (uint8_t)(balance + has_worked * HAS_WORKED + (visit->laps & HAS_LAPPED));
    return event->instruction != source->instruction || come_round(pacing, visit, balance);
}

// Any wait might stand for one that is missing, through a third warp. So a warp is expected to wait for an answer only
// if it does so elsewhere, if another warp does in its place, or if no warp does at all.
static void follow_signal(struct pacing *pacing, unsigned index, uint32_t node, const struct event *event) {
    static const struct path_listener listener = {.event = on_event, .back_edge = on_back_edge};
    const struct warps *warps = pacing->warps;
    struct record *record = &pacing->records[event->instruction];
    const uint64_t ring = rings_around(&warps->rings, event->mbarriers), own = warps->usages[index].awaited;
    const uint64_t answers = answers_to(warps, ring) | (own & ring);
    uint64_t in_its_place = 0;
    if (record->paces[IN_ALL_LOOPS].is_paced && (record->paces[IN_ITS_LOOP].is_paced || !(ring & (ring - 1)))) return;
    for (unsigned i = 0; i < warps->count; i++)
        if (warps->traces[i].thread != ANY_THREAD && warps->usages[i].signalled & ring)
            in_its_place |= warps->usages[i].awaited;
    if (!(answers & (in_its_place | ~warps->awaited))) return;
    const struct visit start = {node, .pending = {.source = event}, .laps = EVEN};
    pacing->ring = ring;
    pacing->stops_at_barriers = !(answers & (own | ~warps->awaited));
    pacing->paths.trace = &warps->traces[index];
    pacing->pace = &record->paces[IN_ITS_LOOP];
    pacing->loop = warps->loops.innermost.items[warps->traces[index].nodes.items[node].block];
    pacing->answers = UINT64_MAX;
    if (ring & (ring - 1) && !pacing->pace->is_paced) search_paths(&pacing->paths, start, false, &listener, pacing);
    pacing->pace = &record->paces[IN_ALL_LOOPS];
    pacing->loop = NO_LOOP;
    // Each run of neighbours that may hold the answers is tried by itself. A ring may be known only in pieces.
    const uint64_t partners = partners_of(warps, ring) & own;
    for (uint64_t rest = partners ? partners : answers & own; !pacing->pace->is_paced;) {
        pacing->answers = rings_around(&warps->rings, rest & ~(rest + (rest & -rest)));
        search_paths(&pacing->paths, start, false, &listener, pacing);
        if (!(rest &= ~pacing->answers)) break;
    }
}

// An instruction of the block that has no event here is left out by its guard.
static void note_left_out(struct pacing *pacing, const struct memory_slice *slice, const struct thread_trace *trace,
                          const struct node *node) {
    const struct slice_block *block = &slice->blocks.items[node->block];
    const struct event *event = trace->events.items + node->first_event, *end = event + node->event_count;
    for (uint32_t i = 0; i < block->step_count; i++) {
        const struct slice_step *step = &slice->steps.items[block->first_step + i];
        if (event < end && event->instruction == step->instruction)
            pacing->records[step->instruction].is_occasional |= is_occasional(event++);
        else
            pacing->records[step->instruction].is_occasional = true;
    }
}

// By loop, whether the whole block meets at a barrier in it, outside its inner loops.
static bool *find_meeting_loops(const struct warps *warps, const struct thread_trace *trace) {
    bool *meets = allocate_zeroed(warps->loops.list.count, sizeof *meets);
    FOR_EACH (const struct node, node, trace->nodes) {
        const uint32_t loop = warps->loops.innermost.items[node->block];
        FOR_EACH_EVENT (event, trace, node)
            if (event->is_for_block && loop != NO_LOOP) meets[loop] = true;
    }
    return meets;
}

// Returns the mbarriers that the trace waits for in loops.
static uint64_t follow_signals(struct pacing *pacing, const struct memory_slice *slice, unsigned index) {
    const struct warps *warps = pacing->warps;
    const struct thread_trace *trace = &warps->traces[index];
    const uint32_t *innermost = warps->loops.innermost.items;
    bool *meets_block = find_meeting_loops(warps, trace);
    uint64_t awaited = 0;
    FOR_EACH (const struct node, node, trace->nodes) {
        if (!node->is_reachable || !slice->blocks.items[node->block].repeats) continue;
        if (warps->usages[index].is_new && trace->thread != ANY_THREAD) note_left_out(pacing, slice, trace, node);
        FOR_EACH_EVENT (event, trace, node) {
            struct record *record = &pacing->records[event->instruction];
            if (event->operation == DOES_PHASE_TEST) awaited |= event->mbarriers & warps->usages[index].awaited;
            if (!(DOES_SET(event->operation) & (SIGNALS | DOES(EXPECTATION))) || event->mbarriers == UINT64_MAX)
                continue;
            record->signalled |= event->mbarriers;
            record->meets_block |= innermost[node->block] != NO_LOOP && meets_block[innermost[node->block]];
            if (event->operation != DOES_BULK_LOAD && trace->thread != ANY_THREAD)
                follow_signal(pacing, index, (uint32_t)(node - trace->nodes.items), event);
        }
    }
    free(meets_block);
    return awaited;
}

// Whether the commit before this one stands for the same matrix operations.
static bool repeats_commit(const struct kernel *kernel, uint32_t index) {
    uint32_t operation = 0;
    while (index-- > 0 && !(operation & (MATRIX_OPERATIONS | DOES(TENSOR_COMMIT))))
        operation = DOES_SET(memory_operation_of(&kernel->instructions.items[index]));
    return operation == DOES(TENSOR_COMMIT);
}

static bool is_unheard(const struct warps *warps, uint32_t index, const struct record *record,
                       uint64_t awaited_in_loops) {
    const enum memory_operation operation = memory_operation_of(&warps->kernel->instructions.items[index]);
    const uint64_t ring = rings_around(&warps->rings, record->signalled);
    if (!ring || operation == DOES_EXPECTATION) return false;
    // The block's barrier orders all that a thread's own arrival does, so the compiler may have dropped its wait.
    if (operation == DOES_ARRIVAL && record->meets_block) return false;
    if (ring & (ring - 1)) return !(ring & awaited_in_loops);
    // A single mbarrier may be signalled on only one of a loop's trips, or be left over from a wait that another
    // implies.
    return !(ring & warps->awaited) && !record->is_occasional &&
           !(operation == DOES_TENSOR_COMMIT && repeats_commit(warps->kernel, index));
}

void check_pacing(const struct warps *warps, const struct memory_slice *slice, struct hazards *hazards,
                  size_t *steps_left) {
    struct pacing pacing = {warps, hazards, .paths = {.cfg = warps->cfg, .steps_left = steps_left}};
    uint64_t awaited_in_loops = 0;
    pacing.records = allocate_zeroed(warps->kernel->instructions.count, sizeof *pacing.records);
    for (unsigned i = 0; i < warps->count; i++) awaited_in_loops |= follow_signals(&pacing, slice, i);
    for (uint32_t i = 0; *steps_left > 0 && i < warps->kernel->instructions.count; i++) {
        const struct record *record = &pacing.records[i];
        for (const struct pace *pace = record->paces; pace < record->paces + SCOPES; pace++) {
            if (!pace->outruns || pace->is_paced) continue;
            PUSH(hazards->list, handover_hazard(HANDOVER_OVERRUN, i, i));
            LAST(hazards->list).block = pace->block;
            LAST(hazards->list).witness = pace->witness;
        }
        if (is_unheard(warps, i, record, awaited_in_loops))
            PUSH(hazards->list, handover_hazard(HANDOVER_UNHEARD, NO_INSTRUCTION, i));
    }
    free(pacing.records);
    paths_free(&pacing.paths);
}
