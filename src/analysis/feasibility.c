// Hand-scheduled code tests one flag in several places, and waits only under some of them. So the search follows each
// path and remembers what its branches imply. A predicate is a conjunction of tests; a test is a comparison, known by
// its encoding for as long as its sources are unchanged, or a value that nothing more is known about.
#include "analysis/feasibility.h"

#include <stdlib.h>

#include "flow/transfer.h"

enum { MOST_TESTS = 64, PREDICATES = REGISTER_COUNT - FIRST_P, STEPS_PER_SEARCH = 50000, LEAD_IN = 400 };
enum { RESULT_BIT = 81, RESULT_BITS = 6, INPUT_BIT = 87, INPUT_BITS = 4 };

struct position {
    uint32_t block;
    uint32_t next;
    uint32_t producer;
    uint8_t covering;  // the counters whose wait would end the search
    // Sets of tests.
    uint64_t repeatable;
    uint64_t known_true;
    uint64_t known_false;
    uint64_t predicates[PREDICATES];  // empty where nothing is known
    uint32_t tests[MOST_TESTS];       // the instruction of each
};

struct search {
    const struct kernel *kernel;
    const struct cfg *cfg;
    struct suspicion suspicion;
    ARRAY(struct position) stack;
    bool *leads_there;  // by block
    size_t steps;
};

// Takes a test that nothing refers to any more, or returns none.
static uint64_t new_test(struct position *at, uint64_t reserved) {
    for (unsigned i = 0; i < PREDICATES; i++) reserved |= at->predicates[i];
    if (!~(reserved | at->repeatable)) at->repeatable &= reserved;
    const uint64_t unused = ~(reserved | at->repeatable);
    const uint64_t test = unused & -unused;
    at->known_true &= ~test;
    at->known_false &= ~test;
    return test;
}

static uint64_t tests_of(struct position *at, unsigned guard) {
    uint64_t *tests = &at->predicates[guard % GUARD_NEGATED];
    if (!*tests) *tests = new_test(at, 0);
    return *tests;
}

// Returns false if the guard cannot have that value.
static bool assume(struct position *at, unsigned guard, bool holds) {
    if (guard == GUARD_ALWAYS) return holds;
    const uint64_t tests = tests_of(at, guard);
    if (!tests) return true;
    if (holds != (guard >= GUARD_NEGATED)) {
        at->known_true |= tests;
        return !(tests & at->known_false);
    }
    const uint64_t open = tests & ~at->known_true;
    if ((open & (open - 1)) == 0) at->known_false |= open;
    return open != 0;
}

static struct word test_key(const struct instruction *instruction) {
    struct word word = word_with_control(instruction->word, (struct control){0});
    word_set_field(&word, RESULT_BIT, RESULT_BITS + (has_trait(instruction, TRAIT_CONJOINS) ? INPUT_BITS : 0), 0);
    return word;
}

// What the instruction's first predicate result is a conjunction of, or nothing.
static uint64_t evaluate(const struct search *search, struct position *at, uint32_t index) {
    const struct instruction *instruction = &search->kernel->instructions.items[index];
    if (!has_trait(instruction, TRAIT_TESTS) || instruction->guard != GUARD_ALWAYS) return 0;
    const unsigned input = has_trait(instruction, TRAIT_CONJOINS)
                               ? (unsigned)word_field(instruction->word, INPUT_BIT, INPUT_BITS)
                               : GUARD_ALWAYS;
    const uint64_t others = input < GUARD_ALWAYS ? at->predicates[input] : 0;
    if (input != GUARD_ALWAYS && !others) return 0;
    const struct word key = test_key(instruction);
    for (uint64_t rest = at->repeatable; rest; rest &= rest - 1) {
        const struct word old = test_key(&search->kernel->instructions.items[at->tests[__builtin_ctzll(rest)]]);
        if (old.half[0] == key.half[0] && old.half[1] == key.half[1]) return others | (rest & -rest);
    }
    const uint64_t test = new_test(at, 0);
    if (test) at->tests[__builtin_ctzll(test)] = index;
    at->repeatable |= test;
    return test ? others | test : 0;
}

static void forget_tests_of(const struct search *search, struct position *at, struct access written) {
    for (uint64_t rest = at->repeatable; rest; rest &= rest - 1) {
        const struct instruction *test = &search->kernel->instructions.items[at->tests[__builtin_ctzll(rest)]];
        for (unsigned i = 0; i < test->read_count; i++)
            if (access_overlaps(accesses_of(search->kernel, test)[i], written.first, written.count))
                at->repeatable &= ~(rest & -rest);
    }
}

// A predicate implies P after `@!P` has cleared it, and still does after `@P` has set it to anything.
static uint64_t guarded_value(struct position *at, const struct instruction *instruction, uint64_t condition,
                              uint64_t old) {
    const bool clears = has_trait(instruction, TRAIT_UNPACKS) && instruction->read_count == 1;
    const bool implies = instruction->guard >= GUARD_NEGATED ? clears : (old & condition) == condition;
    const uint64_t rest = condition && implies ? new_test(at, condition) : 0;
    return rest ? condition | rest : 0;
}

static void run_instruction(const struct search *search, struct position *at, uint32_t index) {
    const struct instruction *instruction = &search->kernel->instructions.items[index];
    const unsigned result = FIRST_P + (unsigned)word_field(instruction->word, RESULT_BIT, 3);
    const uint64_t value = result < FIRST_P + PREDICATE_COUNT ? evaluate(search, at, index) : 0;
    const bool guarded = instruction->guard != GUARD_ALWAYS && instruction->access_count > instruction->read_count;
    const bool sets_predicate =
        guarded && accesses_of(search->kernel, instruction)[instruction->read_count].first >= FIRST_P;
    const uint64_t condition = sets_predicate ? tests_of(at, instruction->guard) : 0;
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++) {
        const struct access written = accesses_of(search->kernel, instruction)[i];
        forget_tests_of(search, at, written);
        if (written.first < FIRST_P) continue;
        uint64_t *tests = &at->predicates[written.first - FIRST_P];
        *tests = written.first == result && value ? value : guarded_value(at, instruction, condition, *tests);
    }
}

// Leaves out DEPBAR, and any increment that the next instruction might miss. That can only keep a suspicion alive.
static uint8_t counters_covering(const struct search *search, uint32_t producer, uint32_t index) {
    const struct instruction *instructions = search->kernel->instructions.items;
    const struct control control = instructions[index].control;
    const bool is_write = search->suspicion.is_write;
    const struct isa_behaviour *source = behaviour_of(&instructions[producer]);
    if (!is_counted(&instructions[index])) return 0;
    if (index != producer && !stays_behind(behaviour_of(&instructions[index]),
                                           is_write ? source->write_queue : source->read_queue, is_write))
        return 0;
    unsigned counters =
        1U << MIN(control.write_counter, NO_COUNTER) | (is_write ? 0 : 1U << MIN(control.read_counter, NO_COUNTER));
    if (control.stall < 2 && !control.yield)
        counters &= index + 1 < search->kernel->instructions.count && !may_transfer(&instructions[index])
                        ? ~(unsigned)instructions[index + 1].control.wait_mask
                        : 0U;
    return (uint8_t)(counters % (1U << COUNTER_COUNT));
}

// A block that ends in a guarded jump or exit lists the way that is not taken last.
static void branch(struct search *search, const struct position *at) {
    const struct block *block = &search->cfg->blocks.items[at->block];
    const struct instruction *last =
        block->first < block->end ? &search->kernel->instructions.items[block->end - 1] : NULL;
    const enum transfer_kind kind = last ? transfer_at(search->kernel, block->end - 1).kind : TRANSFER_NONE;
    const bool decided = (kind == TRANSFER_JUMP || kind == TRANSFER_EXIT) && last->guard != GUARD_ALWAYS;
    for (uint32_t i = 0; !block->drains && i < block->successor_count; i++) {
        struct position next = *at;
        const bool taken = i + 1 < block->successor_count;
        next.block = successors_of(search->cfg, block)[i];
        next.next = search->cfg->blocks.items[next.block].first;
        if (!search->leads_there[next.block]) continue;
        if (!decided || (!taken && has_other_condition(last)) || assume(&next, last->guard, taken))
            PUSH(search->stack, next);
    }
}

static bool reaches_clash(struct search *search) {
    while (search->stack.count > 0) {
        struct position at = search->stack.items[--search->stack.count];
        const uint32_t end = search->cfg->blocks.items[at.block].end;
        for (; at.next < end && !(search->kernel->instructions.items[at.next].control.wait_mask & at.covering);
             at.next++) {
            if (at.next == search->suspicion.later || search->steps == 0) return true;
            search->steps--;
            at.covering |= counters_covering(search, at.producer, at.next);
            run_instruction(search, &at, at.next);
        }
        if (search->steps == 0) return true;
        search->steps--;
        if (at.next == end) branch(search, &at);
    }
    return false;
}

static bool makes_access(const struct search *search, const struct instruction *instruction) {
    const struct suspicion *wanted = &search->suspicion;
    for (unsigned i = 0; is_counted(instruction) && i < instruction->access_count; i++) {
        const struct access access = accesses_of(search->kernel, instruction)[i];
        if (access.first == wanted->first && access.count == wanted->count &&
            (i >= instruction->read_count) == wanted->is_write)
            return true;
    }
    return false;
}

static bool *blocks_leading_to(const struct cfg *cfg, uint32_t instruction) {
    bool *leads = allocate_zeroed(cfg->blocks.count, sizeof *leads);
    ARRAY(uint32_t) pending = {0};
    for (uint32_t i = 0; i < cfg->blocks.count; i++)
        if (cfg->blocks.items[i].first <= instruction && instruction < cfg->blocks.items[i].end) PUSH(pending, i);
    while (pending.count > 0) {
        const uint32_t index = pending.items[--pending.count];
        const struct block *block = &cfg->blocks.items[index];
        for (uint32_t i = 0; !leads[index] && i < block->predecessor_count; i++)
            PUSH(pending, predecessors_of(cfg, block)[i]);
        leads[index] = true;
    }
    free(pending.items);
    return leads;
}

bool may_really_happen(const struct kernel *kernel, const struct cfg *cfg, struct suspicion suspicion, size_t *steps) {
    // Threads that branch apart still share their uniform registers.
    if (*steps < kernel->instructions.count || file_of(suspicion.first) == FILE_UR ||
        file_of(suspicion.first) == FILE_UP)
        return true;
    struct search search = {kernel, cfg, suspicion, .leads_there = blocks_leading_to(cfg, suspicion.later),
                            .steps = STEPS_PER_SEARCH};
    bool happens = false;
    size_t scanned = cfg->blocks.count;
    for (uint32_t block = 0; !happens && block < cfg->blocks.count; block++) {
        if (!search.leads_there[block]) continue;
        for (uint32_t i = cfg->blocks.items[block].first; !happens && i < cfg->blocks.items[block].end;
             i++, scanned++) {
            if (!makes_access(&search, &kernel->instructions.items[i])) continue;
            struct position start = {block, i + 1, i, .covering = counters_covering(&search, i, i)};
            for (uint32_t before = i - MIN(i - cfg->blocks.items[block].first, LEAD_IN); before < i;
                 before++, scanned++)
                run_instruction(&search, &start, before);
            assume(&start, kernel->instructions.items[i].guard, true);
            run_instruction(&search, &start, i);
            PUSH(search.stack, start);
            happens = reaches_clash(&search);
        }
    }
    free(search.stack.items);
    free(search.leads_there);
    *steps -= MIN(*steps, scanned + STEPS_PER_SEARCH - search.steps);
    return happens;
}
