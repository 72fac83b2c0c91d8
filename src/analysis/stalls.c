// Inside a block, each register has a summary of its recent accesses, from which one look-up tells that a new access is
// far enough from all of them. Where it cannot, the instructions before are searched for those that are too close. An
// unguarded write hides all earlier accesses; a guarded one hides a write only from what has the same guard.
//
// Across an edge go the few accesses that are younger than their operand class's longest latency, and a join keeps the
// youngest.
#include "analysis/stalls.h"

#include <stddef.h>
#include <stdlib.h>

// Longer than any latency. The clock skips that much between blocks, which saves clearing the summaries.
enum { LONG_AGO = 512 };

struct event {
    struct fact fact;
    uint16_t reg;
    uint8_t operand_class;
    bool is_write;
    uint16_t age;   // in cycles
    uint8_t guard;  // of the threads that it still matters to
};

// An access is clear of all earlier writes once the latency from `operand_class` has passed since `since`.
struct summary {
    int64_t since;
    size_t operand_class;
    int64_t writes_settled;
    int64_t reads_settled;
    int64_t written;
    int64_t hidden_before;
};

struct stall_analysis {
    const struct kernel *kernel;
    const struct cfg *cfg;
    const struct isa_latencies *latencies;
    struct hazards *hazards;
    struct fact_sets sets;
    uint32_t block;
    const struct event *entry;
    size_t entry_count;
    ARRAY(struct event) recent;
    int64_t started;  // when the block did
    int64_t now;
    unsigned reach;  // the longest horizon in this kernel
    struct summary summaries[REGISTER_COUNT];
};

// Three instructions never issue together, which also keeps a long run of zero stalls from being one moment.
static inline unsigned cycles_after(const struct stall_analysis *analysis, uint32_t index) {
    const unsigned cycles = cycles_to_next(analysis->kernel, index);
    if (cycles > 0 || index % 2) return cycles;
    const struct block *block = &analysis->cfg->blocks.items[analysis->block];
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    return index > block->first && index + 1 < block->end && is_paired(instruction - 1) && is_paired(instruction + 1);
}

// What waits add to the stalls on the way to `end`. Only an operation from `first` on counts: the warp may have been
// held up since an earlier one, which may then be done.
static unsigned cycles_in_waits(const struct stall_analysis *analysis, uint32_t first, uint32_t end) {
    enum { FARTHEST = 32 };
    const struct block *block = &analysis->cfg->blocks.items[analysis->block];
    const struct instruction *instructions = analysis->kernel->instructions.items + first;
    unsigned issues[FARTHEST] = {0}, added = 0;
    for (uint32_t i = 1; i < FARTHEST && first + i <= MIN(end, block->end - 1); i++) {
        const unsigned stalled = issues[i] = issues[i - 1] + cycles_after(analysis, first + i - 1);
        for (uint32_t j = 0; instructions[i].control.wait_mask && j < i; j++) {
            const unsigned counter = instructions[j].control.write_counter;
            if (counter < COUNTER_COUNT && instructions[i].control.wait_mask >> counter & 1 &&
                stalled >= issues[j] + isa_cycles.increment)
                issues[i] = MAX(issues[i], issues[j] + least_wait(&instructions[j]));
        }
        added += issues[i] - stalled;
    }
    return added;
}

// Once a write under some guard has followed it, a write matters only under the opposite one.
static uint8_t guard_after(const struct kernel *kernel, struct event write, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) {
        const uint8_t guard = kernel->instructions.items[i].guard;
        if (write.guard == GUARD_ALWAYS && guard != GUARD_ALWAYS && overwrites(kernel, i, write.reg, 1))
            write.guard = guard ^ GUARD_NEGATED;
        if (overwrites(kernel, i, guard_register(write.guard), 1)) write.guard = GUARD_ALWAYS;
    }
    return write.guard;
}

// The instructions from `first` to `end` have run in this block since the event.
static inline void add_recent(struct stall_analysis *analysis, struct event event, uint32_t first, uint32_t end) {
    const int64_t cycle = analysis->now - event.age;
    const struct summary *summary = &analysis->summaries[event.reg];
    if (cycle < summary->hidden_before) return;
    if (event.is_write && summary->written >= MAX(analysis->started, cycle + 1)) {
        if (cycle >= analysis->started && overwrites(analysis->kernel, first - 1, guard_register(event.guard), 1))
            event.guard = GUARD_ALWAYS;
        event.guard = guard_after(analysis->kernel, event, first, end);
    } else if (analysis->summaries[guard_register(event.guard)].written >= MAX(analysis->started, cycle)) {
        // A guard speaks of its predicate's value at the time.
        event.guard = GUARD_ALWAYS;
    }
    if (analysis->kernel->traits & TRAIT_TAKES_TIME && first < end) {
        event.age +=
            cycles_in_waits(analysis, MAX(first, analysis->cfg->blocks.items[analysis->block].first + 1) - 1, end);
        if (event.age >= latency_horizon(analysis->latencies, event.is_write, event.operand_class)) return;
    }
    PUSH(analysis->recent, event);
}

// Lists the accesses before `end` that can still constrain something, youngest first.
static void gather_recent(struct stall_analysis *analysis, uint32_t end) {
    const uint32_t first = analysis->cfg->blocks.items[analysis->block].first;
    unsigned age = 0;
    analysis->recent.count = 0;
    for (uint32_t index = end; index-- > first;) {
        const struct instruction *instruction = &analysis->kernel->instructions.items[index];
        const struct access *accesses = accesses_of(analysis->kernel, instruction);
        if ((age += cycles_after(analysis, index)) >= analysis->reach) return;
        for (unsigned i = instruction->access_count; i-- > 0;) {
            const bool is_write = i >= instruction->read_count;
            if (age >= latency_horizon(analysis->latencies, is_write, accesses[i].operand_class) ||
                (has_trait(instruction, TRAIT_COUNTED) && is_late(instruction, accesses[i], is_write)))
                continue;
            for (uint16_t reg = accesses[i].first; reg < accesses[i].first + accesses[i].count; reg++)
                add_recent(analysis,
                           (struct event){{index, NO_WITNESS},
                                          reg,
                                          accesses[i].operand_class,
                                          is_write,
                                          (uint16_t)age,
                                          guard_of_access(instruction, is_write)},
                           index + 1, end);
        }
    }
    for (size_t i = 0; i < analysis->entry_count; i++) {
        struct event event = analysis->entry[i];
        event.age += age;
        if (event.age < latency_horizon(analysis->latencies, event.is_write, event.operand_class))
            add_recent(analysis, event, first, end);
    }
}

static void weigh(struct stall_analysis *analysis, const struct event *event, bool is_write, uint32_t later,
                  uint8_t operand_class) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[later];
    if (!is_write && !event->is_write) return;
    const enum dependence dependence = dependence_of(event->is_write, is_write);
    // A latency of 1 asks only for order, which two instructions that issue together keep.
    if (MAX(event->age, 1U) >= safe_latency(analysis->latencies, dependence, event->operand_class, operand_class) ||
        guard_shields(event->guard, instruction, event->reg, is_write) ||
        (!is_write && clears_false_guard(&analysis->kernel->instructions.items[event->fact.instruction], event->reg)))
        return;
    const bool guarded = instruction->guard != GUARD_ALWAYS ||
                         analysis->kernel->instructions.items[event->fact.instruction].guard != GUARD_ALWAYS;
    const uint8_t guard_class = isa_operand_classes[behaviour_of(instruction)->latency_class]
                                                   [operand_class / OPERAND_CLASSES_PER_FILE][ROLE_GUARD];
    struct isa_bounds bounds =
        latency_bounds(analysis->latencies, dependence, event->operand_class, operand_class, guarded);
    if (!is_write)
        bounds =
            bounds_in_chain(analysis->latencies, bounds, &analysis->kernel->instructions.items[event->fact.instruction],
                            accessor_at(analysis->kernel, later), event->reg);
    PUSH(analysis->hazards->list,
         (struct hazard){
             .kind = HAZARD_STALL,
             .dependence = dependence,
             .earlier = event->fact.instruction,
             .later = later,
             .block = analysis->block,
             .witness = event->fact.witness,
             .reg = event->reg,
             .leaves = operand_class ==
                       isa_operand_classes[CLASS_EXTERNAL][operand_class / OPERAND_CLASSES_PER_FILE][ROLE_DATA],
             .later_is_guard = event->reg >= FIRST_P && operand_class == guard_class,
             .distance = (uint8_t)event->age,
             .bounds = bounds});
}

static __attribute__((noinline)) void look_back(struct stall_analysis *analysis, uint32_t index) {
    const struct instruction *instruction = &analysis->kernel->instructions.items[index];
    const struct access *accesses = accesses_of(analysis->kernel, instruction);
    gather_recent(analysis, index);
    for (unsigned i = 0; i < instruction->access_count; i++)
        FOR_EACH (const struct event, event, analysis->recent)
            if (access_overlaps(accesses[i], event->reg, 1))
                weigh(analysis, event, i >= instruction->read_count, index, accesses[i].operand_class);
}

// With two writes in flight, nothing is taken to be clear until both have settled.
static inline void note_write(struct stall_analysis *analysis, struct summary *summary, uint8_t operand_class,
                              int64_t cycle, bool hides) {
    const bool alone = hides | (summary->writes_settled <= cycle);
    const int64_t settled = cycle + latency_horizon(analysis->latencies, true, operand_class);
    summary->writes_settled = alone ? settled : MAX(summary->writes_settled, settled);
    summary->since = alone ? cycle : summary->writes_settled;
    summary->operand_class = operand_class;
    summary->hidden_before = hides ? cycle : summary->hidden_before;
    summary->written = cycle;
}

static inline __attribute__((always_inline)) void run_instruction(struct stall_analysis *analysis,
                                                                  const struct instruction *instruction,
                                                                  const struct access *reads, uint32_t index) {
    const struct isa_latencies *latencies = analysis->latencies;
    const struct access *writes = reads + instruction->read_count, *end = reads + instruction->access_count;
    const int64_t now = analysis->now;
    bool is_close = false;
    for (const struct access *write = writes; write < end; write++) {
        const struct summary *summary = &analysis->summaries[write->first], *last = summary + write->count;
        do {
            if (summary->reads_settled > now ||
                summary->since + safe_latency(latencies, DEPENDENCE_WAW, summary->operand_class, write->operand_class) >
                    now)
                is_close = true;
        } while (++summary < last);
    }
    for (const struct access *read = reads; read < writes; read++) {
        const int64_t settled = now + latency_horizon(analysis->latencies, false, read->operand_class);
        struct summary *summary = &analysis->summaries[read->first], *last = summary + read->count;
        do {
            if (summary->since + safe_latency(latencies, DEPENDENCE_RAW, summary->operand_class, read->operand_class) >
                now)
                is_close = true;
            summary->reads_settled = MAX(summary->reads_settled, settled);
        } while (++summary < last);
    }
    if (is_close) look_back(analysis, index);
    for (const struct access *write = writes; write < end; write++) {
        struct summary *summary = &analysis->summaries[write->first], *last = summary + write->count;
        do {
            note_write(analysis, summary, write->operand_class, now, instruction->guard == GUARD_ALWAYS);
        } while (++summary < last);
    }
    analysis->now += cycles_after(analysis, index);
}

static void carry_in(struct stall_analysis *analysis, const struct event *event) {
    struct summary *summary = &analysis->summaries[event->reg];
    const int64_t cycle = analysis->now - event->age;
    if (event->is_write)
        note_write(analysis, summary, event->operand_class, cycle, false);
    else
        summary->reads_settled =
            MAX(summary->reads_settled, cycle + latency_horizon(analysis->latencies, false, event->operand_class));
}

static void enter_block(struct stall_analysis *analysis, uint32_t index, const void *entry, size_t count) {
    analysis->block = index;
    analysis->entry = entry;
    analysis->entry_count = count;
    analysis->started = analysis->now += 2 * (int64_t)LONG_AGO;
    for (size_t i = 0; i < count; i++) carry_in(analysis, &analysis->entry[i]);
}

static const void *run_block(void *context, uint32_t index, bool again, const void *entry, size_t *count) {
    struct stall_analysis *analysis = context;
    const struct block *block = &analysis->cfg->blocks.items[index];
    enter_block(analysis, index, entry, *count);
    const struct instruction *instructions = analysis->kernel->instructions.items;
    const struct access *accesses = analysis->kernel->accesses.items;
    const int64_t last_cycle = again ? analysis->started + analysis->reach : INT64_MAX;
    for (uint32_t i = block->first, end = block->end; i < end; i++) {
        // By now the entry state has run out, and the rest goes as it did the first time.
        if (analysis->now >= last_cycle) return NULL;
        run_instruction(analysis, &instructions[i], accesses + instructions[i].first_access, i);
    }
    gather_recent(analysis, block->end);
    for (size_t i = 0; block->leaves && i < analysis->recent.count; i++) {
        const struct event *event = &analysis->recent.items[i];
        weigh(analysis, event, false, block->end - 1,
              isa_operand_classes[CLASS_EXTERNAL][file_of(event->reg)][ROLE_DATA]);
    }
    *count = analysis->recent.count;
    return analysis->recent.items;
}

static void take_jump(void *context, uint32_t index) {
    struct stall_analysis *analysis = context;
    const unsigned cycles =
        cycles_of_jump(&analysis->kernel->instructions.items[analysis->cfg->blocks.items[index].end - 1]);
    for (size_t i = 0; cycles > 0 && i < analysis->recent.count; i++) analysis->recent.items[i].age += (uint16_t)cycles;
}

static bool subsumes(const void *left, const void *right) {
    const struct event *a = left;
    const struct event *b = right;
    return a->age <= b->age && (a->guard == b->guard || a->guard == GUARD_ALWAYS);
}

void describe_stall_states(struct stall_analysis *analysis, struct text *states) {
    struct hazards repeated = {0};
    if (analysis->sets.has_forgotten) return;
    analysis->hazards = &repeated;
    for (uint32_t index = 0; index < analysis->cfg->blocks.count; index++) {
        const struct block *block = &analysis->cfg->blocks.items[index];
        const struct block_state *state = &analysis->sets.states.items[index];
        enter_block(analysis, index, analysis->sets.facts.items + state->offset, state->count);
        for (uint32_t i = block->first; i < block->end; i++) {
            gather_recent(analysis, i);
            FOR_EACH (const struct event, event, analysis->recent) {
                add_register_name(start_item(&states[i]), event->reg);
                text_format(&states[i], " %s %u cycle%s ago", event->is_write ? "written" : "read", event->age,
                            plural(event->age));
            }
            run_instruction(analysis, &analysis->kernel->instructions.items[i],
                            accessor_at(analysis->kernel, i).accesses, i);
        }
    }
    analysis->hazards = NULL;
    hazards_free(&repeated);
}

struct stall_analysis *stall_analysis_new(void) {
    struct stall_analysis *analysis = allocate_zeroed(1, sizeof *analysis);
    RESERVE(analysis->recent, 1);
    return analysis;
}

void stall_analysis_free(struct stall_analysis *analysis) {
    if (!analysis) return;
    fact_sets_free(&analysis->sets);
    free(analysis->recent.items);
    free(analysis);
}

bool find_stall_hazards(struct stall_analysis *analysis, const struct kernel *kernel, const struct cfg *cfg,
                        const struct isa_latencies *latencies, const struct detail_request *detail,
                        struct hazards *hazards) {
    const struct domain domain = {sizeof(struct event),        run_block, subsumes,
                                  offsetof(struct event, reg), NULL,      take_jump};
    analysis->kernel = kernel;
    analysis->cfg = cfg;
    analysis->latencies = latencies;
    analysis->hazards = hazards;
    analysis->reach = longest_latency(latencies, kernel->classes);
    return solve_fact_sets(&analysis->sets, cfg, &domain, analysis, detail);
}
