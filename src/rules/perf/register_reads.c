// wasted-reuse, missed-reuse and bank-conflict. An edit is judged by running the instructions around it through the
// model's register file, without the edit and with it.
#include <string.h>

#include "rules/edits.h"
#include "rules/perf/perf.h"

enum { LEAD_IN = 10, LEAD_OUT = 4, FARTHEST_HIT = 8, LAST_REGISTER = 252 };

// A change to try: other reuse flags on one instruction, or a register under another name.
struct trial {
    uint32_t instruction;
    uint8_t kept;
    uint8_t from;
    uint8_t to;
};

#define NO_TRIAL ((struct trial){.instruction = NO_INSTRUCTION})

static struct operand_reads reads_under(const struct survey *survey, uint32_t index, struct trial trial) {
    struct operand_reads reads = survey->operations.items[index].reads;
    if (index == trial.instruction) reads.kept = trial.kept;
    for (unsigned slot = 0; trial.from != trial.to && slot < SLOTS; slot++) {
        if (reads.first[slot] != trial.from || slot_width(&reads, slot) != 1) continue;
        reads.first[slot] = trial.to;
        reads.in_bank[slot] = (bank_row)(EVERY_BANK == (uint16_t)(trial.to % reads.banks)) & 1;
    }
    return reads;
}

struct replay {
    struct banks banks;
    uint64_t allocate;  // when the next instruction can get there
    uint64_t pipe_free[PIPE_COUNT];
    bank_row missed;
};

// Returns the bubbles that it causes: the cycles in Allocate that its own stall or its pipe would not take anyway.
static unsigned replay_one(struct replay *replay, const struct survey *survey, uint32_t index,
                           const struct operand_reads *reads) {
    const struct operation *operation = &survey->operations.items[index];
    const uint32_t *parameters = survey->parameters.values;
    const bool queues = operation->traits & TRAIT_COUNTED;
    const uint64_t cycle =
        MAX(replay->allocate + survey->places.items[index].waited, queues ? 0 : replay->pipe_free[operation->pipe]);
    replay->missed = read_through_cache(&replay->banks, reads, 0);
    const unsigned held = reserve_ports(&replay->banks, replay->missed, cycle, parameters[PARAMETER_READ_PORTS],
                                        parameters[PARAMETER_READ_WINDOW]);
    const bool same_pipe = index + 1 < survey->operations.count && operation[1].pipe == operation->pipe;
    replay->pipe_free[operation->pipe] = cycle + operation->interval;
    replay->allocate = cycle + MAX(operation->gap, held + (operation->gap > 0));
    return held + 1 - MIN(held + 1, MAX(MAX(operation->gap, 1U), same_pipe ? operation->interval : 0));
}

struct bubbles {
    unsigned around;
    unsigned here;
};

static struct bubbles bubbles_near(const struct survey *survey, uint32_t first, uint32_t here, struct trial trial) {
    const struct block *block = &survey->cfg->blocks.items[survey->places.items[first].block];
    struct replay replay = {0};
    struct bubbles bubbles = {0};
    for (uint32_t i = first - MIN(first - block->first, LEAD_IN); i < MIN(block->end, here + LEAD_OUT); i++) {
        const struct operand_reads reads = reads_under(survey, i, trial);
        const unsigned caused = replay_one(&replay, survey, i, &reads);
        bubbles.around += caused;
        if (i == here) bubbles.here = caused;
    }
    return bubbles;
}

struct reuse_search {
    const struct survey *survey;
    const struct operand_reads *reads;
    unsigned slot;
    uint32_t evictor;
};

static enum walk_verdict look_for_hit(void *context, uint32_t index) {
    struct reuse_search *search = context;
    const enum meeting meeting =
        meet_in_cache(search->reads, &search->survey->operations.items[index].reads, search->slot);
    if (meeting == CACHE_EVICTS && search->evictor == NO_INSTRUCTION) search->evictor = index;
    return meeting == CACHE_PASSES ? WALK_ON : meeting == CACHE_HITS ? WALK_GIVE_UP : WALK_STOP;
}

static void check_wasted(struct survey *survey, uint32_t index, unsigned slot, struct findings *findings) {
    const struct kernel *kernel = survey->kernel;
    const struct operand_reads *reads = &survey->operations.items[index].reads;
    struct reuse_search search = {survey, reads, slot, NO_INSTRUCTION};
    if (!walk_forward(survey, index, look_for_hit, &search)) return;
    struct finding *finding = add_finding(findings, &rule_wasted_reuse, index);
    const char name[] = {(char)('A' + slot), '\0'};
    describe(&finding->message, kernel, "%R is kept for reuse in slot %s, but ", reads->first[slot], name);
    if (search.evictor == NO_INSTRUCTION)
        text_add(&finding->message, "nothing reads it there again");
    else
        describe(&finding->message, kernel, "%R in the %O %A evicts it first",
                 survey->operations.items[search.evictor].reads.first[slot], search.evictor, search.evictor);
    finding->label = "kept here";
    drop_reuse(finding, kernel, index, reads, slot);
}

// The instruction in this block whose read of that slot a .reuse would save, or NO_INSTRUCTION.
static uint32_t find_hit(const struct survey *survey, uint32_t index, unsigned slot) {
    const struct operation *operations = survey->operations.items;
    const struct instruction *instructions = survey->kernel->instructions.items;
    const struct operand_reads *reads = &operations[index].reads;
    const uint32_t end = MIN(survey->cfg->blocks.items[survey->places.items[index].block].end, index + FARTHEST_HIT);
    for (uint32_t i = index + 1; i < end; i++) {
        if (operations[i - 1].control.yield || operations[i].pipe == UNIT_CONTROL || operations[i].wait.drained) break;
        if (overwrites(survey->kernel, i - 1, reads->first[slot], slot_width(reads, slot))) break;
        const enum meeting meeting = meet_in_cache(reads, &operations[i].reads, slot);
        const bool alike = slot_width(reads, slot) == slot_width(&operations[i].reads, slot) &&
                           instructions[index].guard == GUARD_ALWAYS;
        if (meeting != CACHE_PASSES) return meeting == CACHE_HITS && alike ? i : NO_INSTRUCTION;
    }
    return NO_INSTRUCTION;
}

static void check_missed(const struct survey *survey, uint32_t index, unsigned slot, uint32_t next_bubble,
                         struct findings *findings) {
    const struct operand_reads *reads = &survey->operations.items[index].reads;
    const uint32_t hit = find_hit(survey, index, slot);
    if (hit == NO_INSTRUCTION || next_bubble >= hit + LEAD_OUT) return;
    const unsigned before = bubbles_near(survey, index, hit, NO_TRIAL).around;
    const unsigned after =
        bubbles_near(survey, index, hit, (struct trial){index, (uint8_t)(reads->kept | 1U << slot), 0, 0}).around;
    if (after >= before) return;
    struct finding *finding = add_finding(findings, &rule_missed_reuse, index);
    finding->cycles = before - after;
    finding->label = "could be kept here";
    describe(&finding->message, survey->kernel,
             "the %O %A reads %R again in the same slot, from a bank that has no port to spare", hit, hit,
             reads->first[slot]);
    describe(&finding->fix, survey->kernel, "add .reuse to %R %A", reads->first[slot], index);
    edit_control(finding, survey->kernel, index)->reuse |= (uint8_t)(1U << slot);
}

// A register can be renamed unless it is part of a wider operand somewhere, or other code may know it by its number.
struct renaming {
    bool surveyed;
    bool is_pinned[FIRST_UR];
    bool is_harmless[FIRST_UR];
    unsigned spare[MOST_BANKS];  // or FIRST_UR
};

static void survey_registers(const struct survey *survey, struct renaming *renaming) {
    bool used[FIRST_UR] = {[1] = true};
    bool leaves = false;
    FOR_EACH (const struct block, block, survey->cfg->blocks) leaves |= block->leaves;
    FOR_EACH (const struct instruction, instruction, survey->kernel->instructions) {
        const struct access *accesses = accesses_of(survey->kernel, instruction);
        for (unsigned i = 0; i < instruction->access_count; i++) {
            for (unsigned reg = accesses[i].first; reg < FIRST_UR && reg < accesses[i].first + accesses[i].count;
                 reg++) {
                used[reg] = true;
                renaming->is_pinned[reg] |=
                    leaves || accesses[i].count > 1 ||
                    (has_trait(instruction, TRAIT_SPLIT_PAIRS) &&
                     accesses[i].operand_class !=
                         isa_operand_classes[behaviour_of(instruction)->latency_class][FILE_R][ROLE_DATA]);
            }
        }
    }
    renaming->surveyed = true;
    for (unsigned bank = 0, banks = family_of(survey->kernel->architecture)->banks; bank < banks; bank++) {
        unsigned reg = bank;
        while (reg <= LAST_REGISTER && used[reg]) reg += banks;
        renaming->spare[bank] = reg <= LAST_REGISTER ? reg : FIRST_UR;
    }
}

// The new name holds in the whole kernel, so it must not add a bubble at any other read.
static bool may_move(const struct survey *survey, struct renaming *renaming, struct trial trial) {
    for (uint32_t i = 0; !renaming->is_harmless[trial.from] && i < survey->operations.count; i++) {
        const struct operand_reads *reads = &survey->operations.items[i].reads;
        if (!memchr(reads->first, trial.from, SLOTS) || survey->places.items[i].block == NO_BLOCK) continue;
        const struct bubbles before = bubbles_near(survey, i, i, NO_TRIAL), after = bubbles_near(survey, i, i, trial);
        renaming->is_pinned[trial.from] = after.here > before.here || after.around > before.around;
        if (renaming->is_pinned[trial.from]) return false;
    }
    return renaming->is_harmless[trial.from] = true;
}

static const char *bank_name(unsigned bank, unsigned banks) {
    static const char *const of_two[] = {"even", "odd"}, *const of_more[MOST_BANKS] = {"first", "second", "third",
                                                                                       "fourth"};
    return banks == 2 ? of_two[bank % 2] : of_more[bank];
}

static void propose_move(const struct survey *survey, struct finding *finding, unsigned bank,
                         struct renaming *renaming) {
    const uint32_t index = finding->instruction;
    const struct operand_reads *reads = &survey->operations.items[index].reads;
    const unsigned other_bank = (bank + 1) % reads->banks;
    const char *other = bank_name(other_bank, reads->banks);
    unsigned fewest = UINT32_MAX;
    unsigned example = FIRST_UR;
    if (!renaming->surveyed) survey_registers(survey, renaming);
    const unsigned spare = renaming->spare[other_bank];
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (!reads->in_bank[slot][bank] || slot_width(reads, slot) != 1) continue;
        example = reads->first[slot];
        if (renaming->is_pinned[example] || spare == FIRST_UR) continue;
        const struct trial trial = {NO_INSTRUCTION, 0, (uint8_t)example, (uint8_t)spare};
        const struct bubbles bubbles = bubbles_near(survey, index, index, trial);
        if (bubbles.here > 0 || bubbles.around >= fewest || !may_move(survey, renaming, trial)) continue;
        fewest = bubbles.around;
        finding->edits.moved_from = trial.from;
        finding->edits.moved_to = trial.to;
    }
    if (fewest != UINT32_MAX)
        describe(&finding->fix, survey->kernel, "move %R to the %s bank: %R is free", finding->edits.moved_from, other,
                 spare);
    else if (example != FIRST_UR)
        describe(&finding->fix, survey->kernel,
                 "allocate %R, or a source of the instructions just before, in the %s bank", example, other);
    else
        text_add(
            &finding->fix,
            "its operands span both banks; put an instruction with fewer reads before it, or keep one with .reuse");
}

static void report_conflict(const struct survey *survey, uint32_t index, unsigned bubbles, const struct replay *replay,
                            struct renaming *renaming, struct findings *findings) {
    const unsigned banks = survey->operations.items[index].reads.banks;
    unsigned bank = 0;
    for (unsigned i = 1; i < banks; i++)
        if (replay->missed[i] && (!replay->missed[bank] || replay->banks.next_read[i] > replay->banks.next_read[bank]))
            bank = i;
    struct finding *finding = add_finding(findings, &rule_bank_conflict, index);
    finding->cycles = bubbles;
    describe(&finding->message, survey->kernel,
             "%O makes %u read%s of the %s register bank, whose port is still busy with earlier ones", index,
             replay->missed[bank], plural(replay->missed[bank]), bank_name(bank, banks));
    propose_move(survey, finding, bank, renaming);
}

static void check_block(struct survey *survey, const struct block *block, rule_set rules, struct renaming *renaming,
                        struct findings *findings) {
    struct replay replay = {0};
    uint32_t considered = block->first;
    for (uint32_t i = block->first; i < block->end; i++) {
        const unsigned bubbles = replay_one(&replay, survey, i, &survey->operations.items[i].reads);
        for (unsigned rest = rules & rule_wasted_reuse.bit ? survey->operations.items[i].reads.kept : 0; rest;
             rest &= rest - 1)
            check_wasted(survey, i, (unsigned)__builtin_ctz(rest), findings);
        if (bubbles == 0) continue;
        if (rules & rule_bank_conflict.bit) report_conflict(survey, i, bubbles, &replay, renaming, findings);
        considered = MAX(considered, i - MIN(i, FARTHEST_HIT + LEAD_OUT));
        for (; rules & rule_missed_reuse.bit && considered < i; considered++) {
            const struct operand_reads *reads = &survey->operations.items[considered].reads;
            for (unsigned slot = 0; slot < SLOTS; slot++)
                if (slot_is_read(reads, slot) && !(reads->kept >> slot & 1))
                    check_missed(survey, considered, slot, i, findings);
        }
    }
}

void check_register_reads(struct checker *checker) {
    struct survey *survey = &checker->survey;
    struct findings *findings = &checker->verdict.findings;
    struct renaming renaming = {0};
    for (uint32_t index = 0; index < survey->cfg->blocks.count; index++) {
        const struct block *block = &survey->cfg->blocks.items[index];
        if (block->first < block->end && survey->places.items[block->first].block == index)
            check_block(survey, block, checker->rules, &renaming, findings);
    }
}
