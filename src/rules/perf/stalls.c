// excess-stall. A stall can lose the cycles that every dependence across it has to spare. Each finding's edit is taken
// as made when the next stall is looked at, so any set of them is safe together.
#include <stdlib.h>
#include <string.h>

#include "model/instruction_memory.h"
#include "rules/perf/perf.h"

// Most stalls are needed by a pair within NEAR instructions of them, and those are tried first.
enum { MOST_NEIGHBOURS = 48, NEAR = 3 };

// Enough of an instruction to tell of most pairs that they need nothing.
struct sketch {
    uint64_t touched;  // registers, modulo 64
    uint64_t written;
    uint16_t pace;
    uint8_t pipe;
    uint8_t stall;
    bool is_opaque;
};

struct neighbour {
    uint32_t instruction;
    unsigned distance;
    unsigned horizon;
};

struct neighbours {
    struct neighbour list[MOST_NEIGHBOURS];
    unsigned count;
};

struct trimmer {
    const struct survey *survey;
    struct sketch *sketches;
    unsigned reach;  // the longest that anything in the kernel needs
    // Of the stall in hand.
    unsigned spare;
    uint32_t later;
    const char *cause;
};

// Barriers, fences and the like have needs that are not about registers, and that nobody has published.
static bool is_opaque(const struct survey *survey, uint32_t index) {
    const struct operation *operation = &survey->operations.items[index];
    const struct instruction *instruction = &survey->kernel->instructions.items[index];
    if (operation->pipe == UNIT_CONTROL)
        return behaviour_of(instruction)->flow != FLOW_BRANCH && behaviour_of(instruction)->flow != FLOW_EXIT;
    if (operation->pipe == UNIT_NONE)
        return instruction->guard != GUARD_NEVER && (instruction->access_count == 0 || operation->counted) &&
               !has_trait(instruction, TRAIT_IDLE);
    return operation->traits & (TRAIT_ASYNC | TRAIT_EXTERNAL) || operation->space == SPACE_COPY;
}

// Four sub-cores take turns at a pipe that they share. On sm_120 ptxas spaces FP64 operations accordingly.
static unsigned pace_of(const struct survey *survey, const struct operation *operation) {
    const bool is_shared = operation->pipe == UNIT_FP64 && survey->parameters.values[PARAMETER_FP64_SHARED];
    return operation->interval * (is_shared ? SUB_CORE_COUNT : 1);
}

static void draw_sketch(struct sketch *sketch, const struct survey *survey, uint32_t index) {
    const struct accessor at = accessor_at(survey->kernel, index);
    uint64_t read = 0, written = 0;
    unsigned i = 0;
    for (; i < at.instruction->read_count; i++) read |= folded_registers(at.accesses[i]);
    for (; i < at.instruction->access_count; i++) written |= folded_registers(at.accesses[i]);
    sketch->touched = read | written;
    sketch->written = written;
    sketch->pace = (uint16_t)MIN(pace_of(survey, &survey->operations.items[index]), UINT16_MAX);
    sketch->pipe = survey->operations.items[index].pipe;
    sketch->stall = (uint8_t)stall_cycles(at.instruction->control);
    sketch->is_opaque = is_opaque(survey, index);
}

static bool may_share_register(const struct sketch *a, const struct sketch *b) {
    return (a->written & b->touched) | (a->touched & b->written);
}

// Nothing needs to be farther behind it.
static unsigned horizon_at(const struct trimmer *trimmer, uint32_t index) {
    const struct kernel *kernel = trimmer->survey->kernel;
    const unsigned own = horizon_of(latencies_of(kernel), accessor_at(kernel, index));
    return MIN(MAX(MAX(own, trimmer->sketches[index].pace), isa_cycles.increment), trimmer->reach);
}

static void weigh_need(struct trimmer *trimmer, uint32_t later, unsigned distance, unsigned need, const char *cause) {
    if (distance >= need + trimmer->spare) return;
    trimmer->spare = distance - MIN(distance, need);
    trimmer->later = later;
    trimmer->cause = cause;
}

static void weigh_pair(struct trimmer *trimmer, uint32_t earlier, uint32_t later, unsigned distance) {
    const struct survey *survey = trimmer->survey;
    const struct kernel *kernel = survey->kernel;
    const struct accessor from = accessor_at(kernel, earlier), to = accessor_at(kernel, later);
    const struct operation *first = &survey->operations.items[earlier], *second = &survey->operations.items[later];
    if (may_share_register(&trimmer->sketches[earlier], &trimmer->sketches[later]))
        weigh_need(trimmer, later, distance, safe_distance(latencies_of(kernel), from, to), "a register");
    if (kernel->omits_descriptors && lacks_descriptor(kernel->architecture, to.instruction))
        weigh_need(trimmer, later, distance, descriptor_distance(latencies_of(kernel), from, to),
                   "a descriptor that the text omits");
    weigh_need(trimmer, later, distance, opcode_spacing(from.instruction, to.instruction), "its opcode");
    weigh_need(trimmer, later, distance, first->pipe == second->pipe ? pace_of(survey, first) : 0, "the pipe");
    if (distance < isa_cycles.increment + trimmer->spare &&
        (counters_incremented(first->control) & second->wait.drained || second->wait.counter != NO_COUNTER))
        weigh_need(trimmer, later, distance, isa_cycles.increment, "a counter");
}

// Lists what is within reach on every path one way, from `index` in `block`. False if some of that cannot be seen.
static bool gather(const struct trimmer *trimmer, const struct block *block, uint32_t index, unsigned distance,
                   bool forward, struct neighbours *found) {
    const struct cfg *cfg = trimmer->survey->cfg;
    if (block->first == block->end) return false;
    for (; index - block->first < block->end - block->first; index += forward ? 1 : -1U) {
        if (!forward) distance += trimmer->sketches[index].stall;
        if (distance >= trimmer->reach + (forward ? 0 : trimmer->spare)) return true;
        if (found->count == MOST_NEIGHBOURS || (distance < LONGEST_STALL && trimmer->sketches[index].is_opaque))
            return false;
        found->list[found->count++] = (struct neighbour){index, distance, 0};
        if (forward) distance += trimmer->sketches[index].stall;
    }
    if (trimmer->survey->places.items[block->first].is_copied ||
        (forward ? block->leaves : block->is_entry && trimmer->survey->is_excerpt))
        return false;
    for (uint32_t i = 0; i < (forward ? block->successor_count : block->predecessor_count); i++) {
        const struct block *next = &cfg->blocks.items[(forward ? successors_of : predecessors_of)(cfg, block)[i]];
        if (!gather(trimmer, next, forward ? next->first : next->end - 1, distance, forward, found)) return false;
    }
    return true;
}

static unsigned least_stall(const struct operation *operation) {
    const struct operand_reads *reads = &operation->reads;
    unsigned least = operation->control.yield || counters_incremented(operation->control) ? isa_cycles.increment : 1;
    least = MAX(least, most_in_a_bank(reads->in_bank[0] + reads->in_bank[1] + reads->in_bank[2]));
    // ptxas paces a half-rate pipe and the address unit whatever comes next, which leaves those cycles to other warps.
    return MAX(least, MIN(operation->interval, operation->pipe == UNIT_MEMORY ? 4U : 2U));
}

static void weigh_neighbours(struct trimmer *trimmer, uint32_t index) {
    const struct survey *survey = trimmer->survey;
    const struct block *block = &survey->cfg->blocks.items[survey->places.items[index].block];
    struct neighbours before, after;
    before.count = after.count = 0;
    if (!gather(trimmer, block, index, 0, false, &before) || !gather(trimmer, block, index + 1, 0, true, &after))
        trimmer->spare = 0;
    unsigned kept = 0, farthest = 0;
    for (unsigned i = 0; trimmer->spare > 0 && i < before.count; i++) {
        struct neighbour earlier = before.list[i];
        earlier.horizon = horizon_at(trimmer, earlier.instruction);
        if (earlier.distance >= earlier.horizon + trimmer->spare) continue;
        farthest = MAX(farthest, earlier.horizon + trimmer->spare - earlier.distance);
        before.list[kept++] = earlier;
    }
    for (unsigned j = 0; trimmer->spare > 0 && j < after.count; j++) {
        for (unsigned i = 0; after.list[j].distance < farthest && trimmer->spare > 0 && i < kept; i++) {
            const unsigned distance = before.list[i].distance + after.list[j].distance;
            if (distance < before.list[i].horizon + trimmer->spare)
                weigh_pair(trimmer, before.list[i].instruction, after.list[j].instruction, distance);
        }
    }
}

static bool is_needed_nearby(const struct trimmer *trimmer, uint32_t index) {
    const struct kernel *kernel = trimmer->survey->kernel;
    const struct block *block = &trimmer->survey->cfg->blocks.items[trimmer->survey->places.items[index].block];
    const struct sketch *sketches = trimmer->sketches;
    const uint32_t first = index - MIN(index - block->first, NEAR - 1), end = MIN(index + 1 + NEAR, block->end);
    for (uint32_t later = index + 1, after = 0; later < end; after += sketches[later++].stall) {
        for (uint32_t earlier = index + 1, distance = after; earlier-- > first;) {
            if ((distance += sketches[earlier].stall) >= trimmer->reach) break;
            if (sketches[earlier].pipe == sketches[later].pipe && sketches[earlier].pace >= distance) return true;
            if (may_share_register(&sketches[earlier], &sketches[later]) &&
                safe_distance(latencies_of(kernel), accessor_at(kernel, earlier), accessor_at(kernel, later)) >=
                    distance)
                return true;
        }
    }
    return false;
}

static void find_spare(struct trimmer *trimmer, uint32_t index, unsigned least) {
    trimmer->cause = NULL;
    trimmer->spare = trimmer->sketches[index].stall - least;
    weigh_pair(trimmer, index, index + 1, trimmer->sketches[index].stall);
    if (trimmer->spare > 0) weigh_neighbours(trimmer, index);
}

static void report(const struct trimmer *trimmer, uint32_t index, struct findings *findings) {
    const struct kernel *kernel = trimmer->survey->kernel;
    const unsigned stall = trimmer->sketches[index].stall;
    struct finding *finding = add_finding(findings, &rule_excess_stall, index);
    finding->cycles = trimmer->spare;
    describe(&finding->message, kernel, "%O stalls for %u cycles, where %u would do", index, stall,
             stall - trimmer->spare);
    if (trimmer->cause)
        describe(&finding->message, kernel, "; the %O %A needs that for %s", trimmer->later, trimmer->later,
                 trimmer->cause);
    describe(&finding->fix, kernel, "lower the stall %A from %u to %u", index, stall, stall - trimmer->spare);
    edit_control(finding, kernel, index)->stall = (uint8_t)(stall - trimmer->spare);
}

void check_excess_stalls(struct checker *checker) {
    struct survey *survey = &checker->survey;
    struct findings *findings = &checker->verdict.findings;
    const struct kernel *kernel = survey->kernel;
    struct trimmer trimmer = {.survey = survey,
                              .sketches = allocate_zeroed(kernel->instructions.count, sizeof(struct sketch)),
                              .reach = LONGEST_STALL};
    size_t clock_reads = 0, clock_reads_passed = 0;
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        clock_reads += survey->operations.items[i].reads_clock;
        draw_sketch(&trimmer.sketches[i], survey, i);
        if (!(survey->operations.items[i].traits & TRAIT_ASYNC))
            trimmer.reach = MAX(trimmer.reach, MIN(trimmer.sketches[i].pace, UINT8_MAX));
    }
    trimmer.reach = MAX(trimmer.reach, longest_latency(latencies_of(kernel), kernel->classes));
    for (uint32_t i = 0; i + 1 < kernel->instructions.count; i++) {
        const struct operation *operation = &survey->operations.items[i];
        // What is being timed has the stalls that its author wants.
        clock_reads_passed += operation->reads_clock;
        if (clock_reads_passed > 0 && clock_reads_passed < clock_reads) continue;
        const unsigned stall = operation->control.stall;
        // A drain is deliberate, and a stall before a wait that lasts longer costs nothing.
        if (stall < 2 || stall != operation->gap || stall > LONGEST_STALL || operation->pipe == UNIT_CONTROL ||
            minimum_stall(&kernel->instructions.items[i]) > 1)
            continue;
        if (survey->places.items[i].block == NO_BLOCK || survey->places.items[i + 1].waited > 0 ||
            trimmer.sketches[i].is_opaque)
            continue;
        const unsigned least = least_stall(operation);
        if (stall <= least || (!checker->skips_screens && is_needed_nearby(&trimmer, i))) continue;
        find_spare(&trimmer, i, least);
        if (trimmer.spare == 0) continue;
        report(&trimmer, i, findings);
        trimmer.sketches[i].stall -= (uint8_t)trimmer.spare;
    }
    free(trimmer.sketches);
}
