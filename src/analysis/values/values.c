// Blocks are run in reverse postorder, and a loop again until its header's registers stop changing.
//
// Where the whole warp came one way or the other, a join keeps what the two values share. Where its lanes may have come
// different ways, they hold a mixture, and only the very same value survives. So it is on leaving a loop that lanes
// leave at different times.
#include "analysis/values/values.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/values/sightings.h"
#include "analysis/values/trips.h"

enum {
    STEPS_PER_INSTRUCTION = 64,
    SPARE_STEPS = 200000,
    MOST_BLOCKS = 1 << 15,
    MOST_VALUES = 1 << 19,
    STEPS_PER_JOIN = 8
};

struct block_facts {
    // The lanes that go to its first successor, and to the others.
    uint32_t jumping;
    uint32_t staying;
    uint32_t first_sighting;  // plus one
    uint32_t sighting_count;
    bool splits;
    bool lanes_meet;
    uint32_t side;  // while a split is followed: the block where this way began, plus one
};

struct loop_facts {
    struct registers entry;
    struct registers header;
    bool splits;
};

struct value_solver {
    struct values *values;
    const struct cfg *cfg;
    const struct loops *loops;
    struct backward_slice slice;
    struct steps program;
    struct machine machine;
    ARRAY(struct sighting) sightings;
    ARRAY(struct block_facts) blocks;
    ARRAY(struct registers) exits;
    ARRAY(struct loop_facts) loop_facts;
    size_t steps;
    bool lanes_in_doubt;  // some branch so far may have taken lanes away, and nothing says which
    uint32_t just_run;    // the block at whose exit the machine is
    uint32_t rerun;       // a loop that has just turned out to split the warp, which its exits must learn
};

static void spend(struct value_solver *solver, size_t steps) {
    solver->steps -= MIN(solver->steps, steps);
}

static bool is_per_lane(unsigned reg) {
    return file_of(reg) == FILE_R || file_of(reg) == FILE_P;
}

static uint32_t lanes_on_edge(const struct value_solver *solver, uint32_t from, uint32_t to) {
    const struct block *block = &solver->cfg->blocks.items[from];
    const struct block_facts *facts = &solver->blocks.items[from];
    const uint32_t *next = successors_of(solver->cfg, block);
    if (block->successor_count != 2) return facts->staying;
    return (next[0] == to ? facts->jumping : 0) | (next[1] == to ? facts->staying : 0);
}

// They are the ones at the exit of `from`, or else a changed copy in `room`.
static const struct registers *registers_on_edge(const struct value_solver *solver, uint32_t from, uint32_t to,
                                                 struct registers *room) {
    const struct registers *registers = &solver->exits.items[from];
    const struct loops *loops = solver->loops;
    if (solver->cfg->blocks.items[from].leaves) return memset(room, 0, sizeof *room);
    for (uint32_t loop = loops->innermost.items[from]; !loop_holds(loops, loop, to);
         loop = loops->list.items[loop].parent) {
        if (!solver->loop_facts.items[loop].splits) continue;
        if (registers != room) registers = memcpy(room, registers, sizeof *room);
        EACH_REGISTER (reg, &solver->slice.needs.at_entry.items[to]) {
            const uint32_t value = room->values[reg];
            if (value > ONE_VALUE && is_per_lane(reg) && !outline_at(&solver->machine, value)->exact &&
                loop_holds(loops, loop, solver->machine.values.items[value].block))
                room->values[reg] = UNKNOWN_VALUE;
        }
    }
    return registers;
}

// A counter's base gains one bit each time round its loop, until it has all. A mask or a choice could stop that.
static uint32_t widened(struct value_solver *solver, unsigned reg, uint32_t old, uint32_t joined) {
    struct lane_table *table = &solver->machine.table;
    const uint32_t before = table->lanes.items[old].base_bits, bits = table->lanes.items[joined].base_bits;
    if (table->never_recalls || !before || (bits & ~before) <= before ||
        !is_only_added_to(&solver->program, solver->cfg, solver->loops, loop_at(solver->loops, solver->machine.block),
                          reg))
        return joined;
    struct lanes wide = table->lanes.items[joined];
    wide.base_bits |= ~(UINT32_MAX >> __builtin_clz(bits));
    return number_lanes(table, &wide);
}

// The lanes of `active` arrive with `from`. Returns whether `into` changed.
static bool join(struct value_solver *solver, struct registers *into, const struct registers *from, uint32_t active,
                 bool mixes, bool is_back_edge) {
    struct machine *machine = &solver->machine;
    bool changed = active & ~into->active;
    spend(solver, STEPS_PER_JOIN);
    if (!into->active) *into = *from, into->active = active;
    EACH_REGISTER (reg, &solver->slice.needs.at_entry.items[machine->block]) {
        if ((into->values[reg] == from->values[reg]) | (into->values[reg] == UNKNOWN_VALUE)) continue;
        const struct value old = machine->values.items[into->values[reg]];
        const uint32_t other = lanes_number(machine, from->values[reg]);
        if (other == old.lanes && machine->table.outlines.items[other].exact) continue;
        uint32_t joined = UNKNOWN_LANES;
        if (!mixes || !is_per_lane(reg))
            joined = number_either(&machine->table, old.lanes, other);
        else if (!(into->active & active))
            joined = number_blend(&machine->table, old.lanes, other, into->active);
        if (old.is_join && old.block == machine->block && old.lanes == joined) continue;
        into->values[reg] = machine_keep(machine, is_back_edge ? widened(solver, reg, old.lanes, joined) : joined);
        machine->values.items[into->values[reg]].is_join = into->values[reg] > ONE_VALUE;
        changed = true;
    }
    into->active |= active;
    return changed;
}

// Follows the two ways from a branch that splits the warp, and marks where they meet.
static void follow_split(struct value_solver *solver, uint32_t branch) {
    struct block_facts *facts = solver->blocks.items;
    uint32_t reach = branch;
    facts[branch].splits = true;
    for (uint32_t index = branch; index == branch || index < reach; index++) {
        const struct block *block = &solver->cfg->blocks.items[index];
        spend(solver, 1);
        for (uint32_t i = 0; (index == branch || facts[index].side) && i < block->successor_count; i++) {
            const uint32_t next = successors_of(solver->cfg, block)[i];
            const uint32_t side = index == branch ? next + 1 : facts[index].side;
            if (next <= branch && !solver->loop_facts.items[loop_at(solver->loops, next)].splits) {
                solver->loop_facts.items[loop_at(solver->loops, next)].splits = true;
                if (solver->loops->list.items[loop_at(solver->loops, next)].last_block != next)
                    solver->rerun = MIN(solver->rerun, next);
            }
            if (next <= index) continue;
            const bool meet = facts[next].side && facts[next].side != side;
            facts[next].lanes_meet |= meet;
            facts[next].side = meet ? next + 1 : side;
            reach = MAX(reach, next);
        }
    }
    for (uint32_t index = branch; index <= reach; index++) facts[index].side = 0;
}

static void take_branch(struct value_solver *solver, uint32_t index) {
    const struct block *block = &solver->cfg->blocks.items[index];
    struct block_facts *facts = &solver->blocks.items[index];
    const uint32_t active = facts->staying = solver->machine.registers.active;
    if (block->first == block->end) return;
    const struct transfer transfer = block->transfer;
    const bool two_ways = transfer.conditional && (transfer.kind == TRANSFER_EXIT ||
                                                   (block->successor_count == 2 && transfer.kind != TRANSFER_TABLE));
    bool splits = block->successor_count > 1;
    facts->jumping = active;
    if (two_ways) {
        const struct outline taken = branch_condition(&solver->machine, block);
        solver->lanes_in_doubt |= !taken.uniform && !taken.exact;
        facts->jumping &= taken.may_hold;
        facts->staying &= taken.may_fail;
        splits &= !taken.uniform && facts->jumping && facts->staying;
        if (solver->machine.warp == 0)
            solver->values->outcomes.items[index] = !facts->jumping  ? OUTCOME_NOT_TAKEN
                                                    : facts->staying ? OUTCOME_UNKNOWN
                                                                     : OUTCOME_TAKEN;
    }
    if (splits && !facts->splits) follow_split(solver, index);
}

static const struct access_site *site_of(const struct value_solver *solver, const struct step *step) {
    return &solver->program.sites.items[step->site - 1];
}

// A subroutine is seen once for each call, and the worst one counts.
static void note_access(struct value_solver *solver, const struct sighting *sighting) {
    struct machine *machine = &solver->machine;
    struct access_facts *facts = &solver->values->accesses.items[sighting->step->instruction];
    if (!sighting->active || (facts->bytes && facts->warp != machine->warp)) return;
    struct access_facts found = facts_of(&machine->table, sighting, site_of(solver, sighting->step));
    found.warp = (uint8_t)machine->warp;
    if (!facts->bytes || found.shared.passes + found.global.sectors > facts->shared.passes + facts->global.sectors)
        *facts = found;
}

static void enter_block(struct value_solver *solver, uint32_t index) {
    const struct block *block = &solver->cfg->blocks.items[index];
    struct machine *machine = &solver->machine;
    struct registers *registers = &machine->registers;
    machine_enter(machine, index);
    registers->active = 0;
    if (block->is_entry) {
        const uint32_t *shape = machine->launch->block;
        const uint32_t threads = shape[0] ? shape[0] * shape[1] * shape[2] - machine->warp * WARP_LANES : WARP_LANES;
        *registers = (struct registers){.active = threads < WARP_LANES ? (1U << threads) - 1 : ALL_LANES};
    }
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const uint32_t from = predecessors_of(solver->cfg, block)[i];
        const uint32_t active = from < index ? lanes_on_edge(solver, from, index) : 0;
        if (!active) continue;
        struct registers room;
        const struct registers *arriving = registers_on_edge(solver, from, index, &room);
        if (registers->active)
            join(solver, registers, arriving, active, solver->blocks.items[index].lanes_meet, false);
        else if (from != solver->just_run || arriving == &room)
            memcpy(registers, arriving, sizeof *registers);
        registers->active |= active;
    }
    const uint32_t loop = loop_at(solver->loops, index);
    if (loop == NO_LOOP) return;
    struct loop_facts *facts = &solver->loop_facts.items[loop];
    facts->entry = *registers;
    if (registers->active) join(solver, &facts->header, registers, registers->active, false, false);
    *registers = facts->header;
}

static void describe_results(const struct value_solver *solver, uint32_t index) {
    const struct accessor accessor = accessor_at(solver->machine.kernel, index);
    struct text *state = &solver->values->states[index];
    text_truncate(state, 0);
    for (unsigned i = accessor.instruction->read_count; i < accessor.instruction->access_count; i++) {
        for (unsigned reg = accessor.accesses[i].first; reg < accessor.accesses[i].first + accessor.accesses[i].count;
             reg++) {
            add_register_name(start_item(state), reg);
            text_add(state, " = ");
            describe_lanes(state, lanes_of(&solver->machine, solver->machine.registers.values[reg]));
        }
    }
}

static void run_block(struct value_solver *solver, uint32_t index) {
    const struct block *block = &solver->cfg->blocks.items[index];
    struct block_facts *facts = &solver->blocks.items[index];
    struct machine *machine = &solver->machine;
    enter_block(solver, index);
    solver->just_run = NO_BLOCK;
    facts->jumping = facts->staying = facts->sighting_count = 0;
    spend(solver, block->end - block->first + 1);
    if (machine->warp == 0) solver->values->is_reached.items[index] = machine->registers.active;
    if (!machine->registers.active) return;
    if (!facts->first_sighting) facts->first_sighting = (uint32_t)solver->sightings.count + 1;
    EACH_STEP (step, &solver->program, block) {
        if (step->site) {
            const size_t at = facts->first_sighting - 1 + facts->sighting_count++;
            RESIZE(solver->sightings, MAX(solver->sightings.count, at + 1));
            solver->sightings.items[at] = sight(machine, step, site_of(solver, step));
            solver->sightings.items[at].lanes_may_skip |= solver->lanes_in_doubt;
        }
        if (!step->is_in_slice) continue;
        run_step(machine, step);
        if (solver->values->states && machine->warp == 0) describe_results(solver, step->instruction);
        if (machine->values.count > MOST_VALUES) solver->steps = 0;
        if (solver->steps == 0) return;
    }
    solver->exits.items[index] = machine->registers;
    solver->just_run = index;
    take_branch(solver, index);
}

// The lanes that a guarded branch takes round its loop have made every write under that guard.
static void keep_guarded_writes(const struct value_solver *solver, const struct block *block, uint32_t header,
                                struct registers *arriving) {
    const struct machine *machine = &solver->machine;
    const struct register_set *needed = &solver->slice.needs.at_entry.items[header];
    const unsigned guard = machine->kernel->instructions.items[block->end - 1].guard;
    EACH_REGISTER (reg, needed)
        if (reg < FIRST_UR && arriving->values[reg] == UNKNOWN_VALUE)
            arriving->values[reg] = machine_read(machine, reg, guard);
}

// Returns the block to run next.
static uint32_t follow_back_edges(struct value_solver *solver, uint32_t index) {
    const struct block *block = &solver->cfg->blocks.items[index];
    uint32_t next = MIN(index + 1, solver->rerun);
    solver->rerun = NO_BLOCK;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const uint32_t header = successors_of(solver->cfg, block)[i];
        const uint32_t active = header <= index ? lanes_on_edge(solver, index, header) : 0;
        if (!active) continue;
        const uint32_t loop = loop_at(solver->loops, header);
        struct loop_facts *facts = &solver->loop_facts.items[loop];
        struct registers room;
        const struct registers *arriving = registers_on_edge(solver, index, header, &room);
        if (i == 0 && solver->loops->innermost.items[index] == loop && block->transfer.kind == TRANSFER_JUMP) {
            if (arriving != &room) arriving = memcpy(&room, arriving, sizeof room);
            keep_guarded_writes(solver, block, header, &room);
        }
        machine_enter(&solver->machine, header);
        // Lanes that come round by different back edges are out of step.
        const bool mixes = facts->splits && index != solver->loops->list.items[loop].last_block;
        if (join(solver, &facts->header, arriving, active, mixes, true)) next = MIN(next, header);
    }
    return next;
}

static bool solve(struct value_solver *solver) {
    const size_t count = solver->cfg->blocks.count;
    RESIZE_ZEROED(solver->blocks, count);
    RESIZE(solver->exits, count);
    RESIZE(solver->loop_facts, solver->loops->list.count);
    FOR_EACH (struct loop_facts, facts, solver->loop_facts) {
        facts->splits = false;
        facts->entry.active = facts->header.active = 0;
    }
    solver->sightings.count = 0;
    solver->lanes_in_doubt = false;
    solver->rerun = solver->just_run = NO_BLOCK;
    for (uint32_t index = 0; index < count && solver->steps > 0; index = follow_back_edges(solver, index))
        run_block(solver, index);
    if (solver->steps == 0) return false;
    FOR_EACH (const struct block_facts, facts, solver->blocks)
        for (uint32_t i = 0; i < facts->sighting_count; i++)
            note_access(solver, &solver->sightings.items[facts->first_sighting - 1 + i]);
    return true;
}

static bool has_access(const struct kernel *kernel) {
    FOR_EACH (const struct instruction, instruction, kernel->instructions)
        if (accesses_shared(instruction) || accesses_global(instruction)) return true;
    return false;
}

static bool all_reached(const struct value_solver *solver) {
    FOR_EACH (const struct step, step, solver->program.list)
        if (step->site && !solver->values->accesses.items[step->instruction].bytes) return false;
    return true;
}

static void find_trips(struct value_solver *solver) {
    const size_t numbered = solver->machine.table.lanes.count;
    for (uint32_t loop = 0; loop < solver->loops->list.count; loop++) {
        const size_t kept = solver->machine.values.count;
        solver->machine.registers = solver->loop_facts.items[loop].entry;
        size_t steps = MIN(solver->steps, MOST_VALUES / 4);
        const size_t allowed = steps;
        if (solver->machine.registers.active)
            solver->values->trips.items[loop] =
                count_trips(&solver->machine, &solver->program, solver->cfg, solver->loops, loop, &steps);
        spend(solver, allowed - steps);
        solver->machine.values.count = kept;
        lane_table_trim(&solver->machine.table, numbered);
    }
}

static void forget(struct values *values) {
    memset(values->accesses.items, 0, values->accesses.count * sizeof *values->accesses.items);
    memset(values->outcomes.items, 0, values->outcomes.count);
    memset(values->is_reached.items, true, values->is_reached.count);
    memset(values->trips.items, 0, values->trips.count * sizeof *values->trips.items);
}

void find_values(struct values *values, const struct kernel *kernel, const struct cfg *cfg, const struct loops *loops,
                 const struct launch *launch, bool with_trips) {
    // The first warp, one more of its warpgroup, and the first of the next.
    static const unsigned warps[] = {0, 1, 4};
    RESIZE(values->accesses, kernel->instructions.count);
    RESIZE(values->outcomes, cfg->blocks.count);
    RESIZE(values->is_reached, cfg->blocks.count);
    RESIZE(values->trips, loops->list.count);
    forget(values);
    if (cfg->blocks.count > MOST_BLOCKS) return;
    if (!values->solver) values->solver = allocate_zeroed(1, sizeof *values->solver);
    struct value_solver *solver = values->solver;
    solver->values = values;
    solver->cfg = cfg;
    solver->loops = loops;
    if (!with_trips && !has_access(kernel)) return;
    find_backward_slice(&solver->slice, kernel, cfg);
    list_steps(&solver->program, kernel, &solver->slice);
    solver->machine.table.never_recalls = values->never_recalls;
    machine_load(&solver->machine, kernel, launch);
    const uint32_t threads =
        launch->block[0] ? launch->block[0] * launch->block[1] * launch->block[2] : kernel->resources.most_threads;
    for (size_t i = 0; i < COUNT_OF(warps) && (!threads || warps[i] * WARP_LANES < threads); i++) {
        if (i > 0 && all_reached(solver)) return;
        solver->steps = kernel->instructions.count * STEPS_PER_INSTRUCTION + SPARE_STEPS;
        machine_start(&solver->machine, warps[i]);
        if (!solve(solver)) {
            if (i == 0) forget(values);
            return;
        }
        if (i == 0 && with_trips) find_trips(solver);
    }
}

struct lanes shared_address_at(const struct values *values, uint32_t instruction) {
    struct value_solver *solver = values->solver;
    struct lane_table *table = &solver->machine.table;
    uint32_t number = UNKNOWN_LANES;
    FOR_EACH (const struct sighting, sighting, solver->sightings)
        if (sighting->step->instruction == instruction)
            number = address_of(table, sighting, site_of(solver, sighting->step), SHARED_SIDE);
    return table->lanes.items[number];
}

void values_free(struct values *values) {
    if (values->solver) {
        machine_free(&values->solver->machine);
        steps_free(&values->solver->program);
        backward_slice_free(&values->solver->slice);
        free(values->solver->sightings.items);
        free(values->solver->blocks.items);
        free(values->solver->exits.items);
        free(values->solver->loop_facts.items);
    }
    free(values->solver);
    free(values->accesses.items);
    free(values->outcomes.items);
    free(values->trips.items);
    free(values->is_reached.items);
    *values = (struct values){0};
}
