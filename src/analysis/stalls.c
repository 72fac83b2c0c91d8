// Inside a block every register has a chain of its recent writes and one of its recent reads, newest first, each with
// the cycle it issued in. An unguarded write ends both chains; a guarded one may not happen, and only adds to them.
// Across an edge go the few accesses that are younger than their port's longest latency, and a join keeps the youngest.
#include "analysis/stalls.h"

#include <stddef.h>
#include <stdlib.h>

enum { PREDICATES = REGISTER_COUNT - FIRST_P };

// Cycles count from the start of the block, so an access that is carried in has a negative one.
struct event {
    struct fact fact;
    uint16_t reg;
    uint8_t port;
    bool is_write;
    int32_t cycle;
    // From this cycle on, neither it nor an older one in its chain constrains anything.
    int32_t chain_settled;
    uint32_t previous;
    uint8_t guard;
    bool overwritten;
};

struct chain {
    uint32_t newest;
    uint32_t visit;
    int32_t settled;
};

struct stall_analysis {
    const struct kernel *kernel;
    const struct cfg *cfg;
    const struct isa_latencies *latencies;
    struct hazards *hazards;
    struct fixpoint fixpoint;
    ARRAY(struct event) events;
    ARRAY(struct event) carried;
    uint32_t block;
    int32_t now;
    // Chains of another visit to a block are empty, which saves clearing them.
    uint32_t visit;
    struct chain chains[2][REGISTER_COUNT];
    // Guards of events before this one speak of the predicate's old value.
    uint32_t predicate_changed[PREDICATES];
};

static int32_t horizon(const struct stall_analysis *analysis, const struct event *event) {
    return (event->is_write ? analysis->latencies->after_write : analysis->latencies->after_read)[event->port];
}

static bool is_live(const struct stall_analysis *analysis, const struct chain *chain) {
    return chain->visit == analysis->visit && chain->settled > analysis->now;
}

static void add_event(struct stall_analysis *analysis, struct event event, int32_t settled) {
    struct chain *chain = &analysis->chains[event.is_write][event.reg];
    bool live = is_live(analysis, chain);
    event.previous = live ? chain->newest : UINT32_MAX;
    event.chain_settled = live ? MAX(settled, chain->settled) : settled;
    *chain = (struct chain){(uint32_t)analysis->events.count, analysis->visit, event.chain_settled};
    PUSH(analysis->events, event);
}

static struct event *next_in_chain(const struct stall_analysis *analysis, uint32_t index) {
    bool live = index != UINT32_MAX && analysis->events.items[index].chain_settled > analysis->now;
    return live ? &analysis->events.items[index] : NULL;
}

static unsigned current_guard(const struct stall_analysis *analysis, const struct event *event) {
    size_t index = (size_t)(event - analysis->events.items);
    return index < analysis->predicate_changed[event->guard % GUARD_NEGATED] ? GUARD_ALWAYS : event->guard;
}

static void report(struct stall_analysis *analysis, const struct event *event, enum dependence dependence,
                   uint32_t later, uint8_t port) {
    const uint8_t *guard_ports =
        isa_ports[behaviour_of(&analysis->kernel->instructions.items[later])->latency_class][port / PORTS_PER_FILE];
    PUSH(analysis->hazards->list,
         (struct hazard){.kind = HAZARD_STALL,
                         .dependence = dependence,
                         .earlier = event->fact.instruction,
                         .later = later,
                         .block = analysis->block,
                         .trail = event->fact.trail,
                         .reg = event->reg,
                         .leaves = port == isa_ports[CLASS_EXTERNAL][port / PORTS_PER_FILE][ROLE_DATA],
                         .later_is_guard = event->reg >= FIRST_P && port == guard_ports[ROLE_GUARD],
                         .distance = (uint8_t)(analysis->now - event->cycle),
                         .needed = analysis->latencies->cycles[dependence][event->port][port % PORTS_PER_FILE],
                         .earlier_port = event->port,
                         .later_port = port});
}

static void walk_chain(struct stall_analysis *analysis, enum dependence dependence, unsigned reg, uint8_t port,
                       uint32_t index) {
    struct chain *chain = &analysis->chains[dependence != DEPENDENCE_WAR][reg];
    const unsigned guard = analysis->kernel->instructions.items[index].guard;
    const bool overwrites = dependence != DEPENDENCE_RAW && guard == GUARD_ALWAYS;
    for (struct event *event = next_in_chain(analysis, chain->newest); event;
         event = next_in_chain(analysis, event->previous)) {
        int32_t needed = analysis->latencies->cycles[dependence][event->port][port % PORTS_PER_FILE];
        if (analysis->now - event->cycle < needed && !guards_separate(current_guard(analysis, event), guard, reg))
            report(analysis, event, dependence, index, port);
        event->overwritten = overwrites;
    }
    if (overwrites) chain->settled = 0;
}

static inline void check_chain(struct stall_analysis *analysis, enum dependence dependence, unsigned reg, uint8_t port,
                               uint32_t index) {
    if (is_live(analysis, &analysis->chains[dependence != DEPENDENCE_WAR][reg]))
        walk_chain(analysis, dependence, reg, port, index);
}

static void check_instruction(struct stall_analysis *analysis, uint32_t index) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct access *accesses = accesses_of(analysis->kernel, instruction);
    for (unsigned i = 0; i < instruction->read_count; i++)
        for (unsigned reg = accesses[i].first; reg < accesses[i].first + accesses[i].count; reg++)
            check_chain(analysis, DEPENDENCE_RAW, reg, accesses[i].port, index);
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++) {
        for (unsigned reg = accesses[i].first; reg < accesses[i].first + accesses[i].count; reg++) {
            check_chain(analysis, DEPENDENCE_WAW, reg, accesses[i].port, index);
            check_chain(analysis, DEPENDENCE_WAR, reg, accesses[i].port, index);
        }
    }
}

// Most reads can constrain only the very next instruction, and need no event unless that overwrites them.
static bool read_is_harmless(const struct stall_analysis *analysis, const struct instruction *next, struct access read,
                             int32_t settled) {
    if (!next || settled > analysis->now + next->control.stall) return false;
    for (unsigned i = next->read_count; i < next->access_count; i++)
        if (access_overlaps(accesses_of(analysis->kernel, next)[i], read.first, read.count)) return false;
    return true;
}

static void issue_instruction(struct stall_analysis *analysis, uint32_t index, bool is_last) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct access *accesses = accesses_of(analysis->kernel, instruction);
    const int32_t issued = analysis->now;
    const bool counted = has_trait(instruction, TRAIT_COUNTED);
    analysis->now += (int32_t)cycles_to_next(analysis->kernel, index);
    for (unsigned i = 0; i < instruction->access_count; i++) {
        struct event event = {.fact = {index, NO_TRAIL},
                              .port = accesses[i].port,
                              .is_write = i >= instruction->read_count,
                              .cycle = issued,
                              .guard = instruction->guard};
        int32_t settled = issued + horizon(analysis, &event);
        if (settled <= analysis->now || (counted && is_late(instruction, accesses[i], event.is_write))) continue;
        if (!event.is_write && read_is_harmless(analysis, is_last ? NULL : instruction + 1, accesses[i], settled))
            continue;
        for (event.reg = accesses[i].first; event.reg < accesses[i].first + accesses[i].count; event.reg++)
            add_event(analysis, event, settled);
    }
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++)
        if (accesses[i].first >= FIRST_P)
            analysis->predicate_changed[accesses[i].first - FIRST_P] = (uint32_t)analysis->events.count;
}

static bool subsumes(const void *left, const void *right) {
    const struct event *a = left;
    const struct event *b = right;
    return a->cycle >= b->cycle && (a->guard == b->guard || a->guard == GUARD_ALWAYS);
}

static void carry_out(struct stall_analysis *analysis, size_t carried_in) {
    const struct event *events = analysis->events.items;
    size_t first = analysis->events.count;
    while (first > carried_in && events[first - 1].cycle + analysis->latencies->longest > analysis->now) first--;
    analysis->carried.count = 0;
    for (size_t i = first > carried_in ? first : 0; i < analysis->events.count; i++) {
        if (events[i].overwritten || events[i].cycle + horizon(analysis, &events[i]) <= analysis->now) continue;
        PUSH(analysis->carried, events[i]);
        LAST(analysis->carried).cycle -= analysis->now;
        LAST(analysis->carried).guard = (uint8_t)current_guard(analysis, &events[i]);
    }
}

static void check_leaving(struct stall_analysis *analysis, uint32_t last) {
    FOR_EACH (const struct event, event, analysis->carried) {
        uint8_t port = isa_ports[CLASS_EXTERNAL][file_of(event->reg)][ROLE_DATA];
        struct event placed = *event;
        placed.cycle += analysis->now;
        bool close = -event->cycle < analysis->latencies->cycles[DEPENDENCE_RAW][event->port][port % PORTS_PER_FILE];
        bool apart = guards_separate(event->guard, analysis->kernel->instructions.items[last].guard, event->reg);
        if (event->is_write && close && !apart) report(analysis, &placed, DEPENDENCE_RAW, last, port);
    }
}

static const void *run_block(void *context, uint32_t index, bool again, const void *entry, size_t *count) {
    struct stall_analysis *analysis = context;
    const struct block *block = &analysis->cfg->blocks.items[index];
    analysis->block = index;
    analysis->now = 0;
    analysis->visit++;
    analysis->events.count = 0;
    for (unsigned i = 0; i < PREDICATES; i++) analysis->predicate_changed[i] = 0;
    for (const struct event *event = entry; event < (const struct event *)entry + *count; event++)
        add_event(analysis, *event, event->cycle + horizon(analysis, event));
    for (uint32_t i = block->first; i < block->end; i++) {
        // By now the entry state has run out, and the rest goes as it did the first time.
        if (again && analysis->now >= analysis->latencies->longest) return NULL;
        check_instruction(analysis, i);
        issue_instruction(analysis, i, i + 1 == block->end);
    }
    carry_out(analysis, *count);
    if (block->leaves) check_leaving(analysis, block->end - 1);
    *count = analysis->carried.count;
    return analysis->carried.items;
}

struct stall_analysis *stall_analysis_new(void) {
    struct stall_analysis *analysis = allocate_zeroed(1, sizeof *analysis);
    RESERVE(analysis->carried, 1);
    return analysis;
}

void stall_analysis_free(struct stall_analysis *analysis) {
    if (!analysis) return;
    fixpoint_free(&analysis->fixpoint);
    free(analysis->events.items);
    free(analysis->carried.items);
    free(analysis);
}

bool find_stall_hazards(struct stall_analysis *analysis, const struct kernel *kernel, const struct cfg *cfg,
                        const struct isa_latencies *latencies, bool with_trails, struct hazards *hazards) {
    const struct domain domain = {sizeof(struct event), run_block, subsumes, offsetof(struct event, reg)};
    analysis->kernel = kernel;
    analysis->cfg = cfg;
    analysis->latencies = latencies;
    analysis->hazards = hazards;
    return fixpoint_solve(&analysis->fixpoint, cfg, &domain, analysis, with_trails ? hazards : NULL);
}
