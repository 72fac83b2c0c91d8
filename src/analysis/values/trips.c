// The first iterations are run one by one. Beyond them, registers that change by the same step each time are moved
// ahead to where a comparison's two sides meet, and a count is believed if the loop ends there and not one earlier.
#include "analysis/values/trips.h"

enum { DIRECT_TRIPS = 34, MOST_COMPARISONS = 16 };

enum progress { GOES_ON, ENDS, UNDECIDED };

// The difference between the sides of each comparison, in the first lane.
struct gaps {
    int64_t of[MOST_COMPARISONS];
    unsigned count;
};

struct trip_counter {
    struct machine *machine;
    const struct steps *program;
    const struct cfg *cfg;
    const struct loops *loops;
    uint32_t loop;
    size_t *steps;
    bool notes_gaps;
    struct gaps gaps;
};

struct outline branch_condition(const struct machine *machine, const struct block *block) {
    const struct instruction *last = &machine->kernel->instructions.items[block->end - 1];
    if (!has_other_condition(last)) return guard_outline(machine, last->guard);
    struct lanes taken = machine_guard(machine, last->guard);
    struct operand operands[ISA_MOST_OPERANDS];
    const size_t count = list_operands(machine->kernel, block->end - 1, operands);
    for (size_t i = 0; i <= count; i++) {
        if (i < count ? operands[i].kind != OPERAND_PREDICATE : !has_trait(last, TRAIT_CONDITIONAL)) continue;
        const struct lanes also =
            i < count ? machine_operand(machine, &operands[i], 0, GUARD_ALWAYS) : lanes_uniform(1);
        taken = lanes_decide((struct lanes[]){taken, also, also}, TABLE_A & TABLE_B);
    }
    return outline_of(&taken);
}

static bool is_among(const uint16_t *registers, unsigned count, unsigned reg) {
    while (count > 0 && registers[count - 1] != reg) count--;
    return count > 0;
}

bool is_only_added_to(const struct steps *program, const struct cfg *cfg, const struct loops *loops, uint32_t loop,
                      unsigned reg) {
    bool is_added_to = false;
    for (uint32_t index = loops->list.items[loop].header; index <= loops->list.items[loop].last_block; index++) {
        if (!loop_holds(loops, loop, index)) continue;
        EACH_STEP (step, program, &cfg->blocks.items[index]) {
            // One with too many results lists none.
            if (step->is_in_slice && step->write_count == 0) return false;
            if (!is_among(step->writes, step->write_count, reg)) continue;
            if (step->computation != COMPUTES_ADD || !is_among(step->reads, step->read_count, reg)) return false;
            is_added_to = true;
        }
    }
    return is_added_to;
}

static void note_gap(struct trip_counter *counter, uint32_t index) {
    struct operand operands[ISA_MOST_OPERANDS];
    if (counter->gaps.count == MOST_COMPARISONS || list_operands(counter->machine->kernel, index, operands) < 4) return;
    const struct lanes a = machine_operand(counter->machine, &operands[2], 0, GUARD_ALWAYS);
    const struct lanes b = machine_operand(counter->machine, &operands[3], 0, GUARD_ALWAYS);
    const unsigned lane = (unsigned)__builtin_ctz(counter->machine->registers.active);
    counter->gaps.of[counter->gaps.count++] =
        is_exact(&a) && is_exact(&b) ? (int32_t)(a.offsets[lane] - b.offsets[lane]) : 0;
}

static void run_block(struct trip_counter *counter, uint32_t index, bool always_runs) {
    struct machine *machine = counter->machine;
    const struct block *block = &counter->cfg->blocks.items[index];
    machine_enter(machine, index);
    *counter->steps -= MIN(*counter->steps, block->end - block->first);
    EACH_STEP (step, counter->program, block) {
        if (!step->is_in_slice) continue;
        const struct accessor at = accessor_at(machine->kernel, step->instruction);
        if (always_runs && counter->notes_gaps && step->computation == COMPUTES_COMPARE)
            note_gap(counter, step->instruction);
        if (always_runs) run_step(machine, step);
        for (unsigned i = at.instruction->read_count; !always_runs && i < at.instruction->access_count; i++)
            for (unsigned j = 0; j < at.accesses[i].count; j++)
                machine_write(machine, at.accesses[i].first + j, UNKNOWN_VALUE, GUARD_ALWAYS);
    }
}

// Takes away the lanes that leave at the end of a block. False if it is no exit, or an undecided one.
static bool apply_exit(struct trip_counter *counter, const struct block *block) {
    const struct transfer transfer = block->transfer;
    if (!transfer.conditional || (transfer.kind != TRANSFER_JUMP && transfer.kind != TRANSFER_EXIT)) return false;
    const uint32_t *next = successors_of(counter->cfg, block);
    const bool jump_stays = transfer.kind == TRANSFER_JUMP && loop_holds(counter->loops, counter->loop, next[0]);
    if (jump_stays == loop_holds(counter->loops, counter->loop, next[block->successor_count - 1])) return false;
    const struct outline taken = branch_condition(counter->machine, block);
    counter->machine->registers.active &= jump_stays ? taken.may_hold : taken.may_fail;
    return taken.exact;
}

static enum progress iterate(struct trip_counter *counter) {
    const struct loop *loop = &counter->loops->list.items[counter->loop];
    bool decided = false;
    uint32_t jumped_to = 0;
    counter->gaps.count = 0;
    for (uint32_t index = loop->header; index <= loop->last_block; index++) {
        const struct block *block = &counter->cfg->blocks.items[index];
        if (*counter->steps == 0) return UNDECIDED;
        --*counter->steps;
        if (!loop_holds(counter->loops, counter->loop, index)) continue;
        const bool always_runs = jumped_to <= index && counter->loops->innermost.items[index] == counter->loop;
        run_block(counter, index, always_runs);
        decided |= always_runs && apply_exit(counter, block);
        if (!counter->machine->registers.active) return ENDS;
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const uint32_t next = successors_of(counter->cfg, block)[i];
            if (loop_holds(counter->loops, counter->loop, next))
                jumped_to = MAX(jumped_to, next == loop->header ? UINT32_MAX : next);
        }
    }
    return decided ? GOES_ON : UNDECIDED;
}

// `history` is the registers after the last three iterations.
static enum progress iterate_ahead(struct trip_counter *counter, const struct registers history[3], uint64_t skipped) {
    struct machine *machine = counter->machine;
    machine->registers = history[2];
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++) {
        bool is_exact_throughout = true;
        for (unsigned i = 0; i < 3; i++) is_exact_throughout &= outline_at(machine, history[i].values[reg])->exact;
        machine->registers.values[reg] = UNKNOWN_VALUE;
        if (!is_exact_throughout) continue;
        const struct lanes *first = lanes_of(machine, history[0].values[reg]);
        const struct lanes *second = lanes_of(machine, history[1].values[reg]);
        struct lanes moved = *lanes_of(machine, history[2].values[reg]);
        for (unsigned lane = 0; moved.known && lane < WARP_LANES; lane++) {
            const uint32_t step = moved.offsets[lane] - second->offsets[lane];
            moved.known = step == second->offsets[lane] - first->offsets[lane];
            moved.offsets[lane] += (uint32_t)skipped * step;
        }
        if (moved.known) moved = lanes_exactly(moved.offsets);
        machine->registers.values[reg] = machine_keep(machine, number_lanes(&machine->table, &moved));
    }
    return iterate(counter);
}

static uint64_t extrapolate(struct trip_counter *counter, const struct registers history[3], struct gaps before) {
    const struct gaps last = counter->gaps;
    uint64_t best = 0;
    for (unsigned i = 0; i < MIN(before.count, last.count); i++) {
        const int64_t step = last.of[i] - before.of[i];
        if (step == 0 || -last.of[i] / step < 0) continue;
        const uint64_t meeting = (uint64_t)(-last.of[i] / step);
        for (uint64_t more = MAX(meeting, 1); more <= meeting + 1 && (!best || more < best); more++)
            if (iterate_ahead(counter, history, more - 1) == ENDS &&
                (more == 1 || iterate_ahead(counter, history, more - 2) == GOES_ON))
                best = more;
    }
    return best ? DIRECT_TRIPS + best : 0;
}

uint64_t count_trips(struct machine *machine, const struct steps *program, const struct cfg *cfg,
                     const struct loops *loops, uint32_t loop, size_t *steps) {
    struct trip_counter counter = {machine, program, cfg, loops, loop, .steps = steps};
    struct registers history[3];
    struct gaps before = {0};
    for (unsigned trip = 1; trip <= DIRECT_TRIPS; trip++) {
        before = counter.gaps;
        counter.notes_gaps = trip + 1 >= DIRECT_TRIPS;
        const enum progress progress = iterate(&counter);
        if (progress != GOES_ON) return progress == ENDS ? trip : 0;
        if (trip + 2 >= DIRECT_TRIPS) history[trip + 2 - DIRECT_TRIPS] = machine->registers;
    }
    return extrapolate(&counter, history, before);
}
