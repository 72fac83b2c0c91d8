// The dependence graph, liveness, and edits to a kernel's instructions.
#include "flow/dependences.h"
#include "ir/edit.h"
#include "ir/operands.h"
#include "output/dump.h"
#include "tests/unit/support.h"

#define BITS "[B------:R-:W-:-:S05] "
#define STATE(analysis, code) \
    "printf '.target sm_86\n" code "' | sed '2,$s/^/" BITS "/' | $W dump --state " analysis " -"

enum { PROGRAMS = 300, LINES = 16, REGISTERS = 6, WORDS = 4 };

static void states_can_be_printed(void) {
    expect_run(STATE("liveness", "MOV R1, R2 ;\n@P0 MOV R3, R1 ;\nSTS [R4], R3 ;\nEXIT ;\n"), 0,
               "MOV R1, R2 ; // live R2-R4 P0\n", "");
    expect_run(STATE("values", "S2R R1, SR_TID.X ;\nIMAD.SHL.U32 R2, R1, 0x4, RZ ;\nSTS [R2], R1 ;\n"), 0,
               "// R2 = 0 + 4 * lane\n", "");
    expect_run(STATE("stalls", "ISETP.GT.AND P0, PT, R1, RZ, PT ;\nNOP ;\n"), 0, "NOP ; // P0 written 5 cycles ago",
               "");
    expect_run(STATE("dependences", "STS [R1], R2 ;\nLDS R2, [R3] ;\n"), 0,
               "// memory after line 2, WAR on R2 after line 2\n", "");
    expect_run(STATE("dependences", "STS [R1], R2 ;\nLDL R4, [R3] ;\n"), 0, "LDL R4, [R3] ;\n", "");
    expect_run(STATE("dependences", "STL [R1], R2 ;\nLDL R4, [R1+0x4] ;\n"), 0, "LDL R4, [R1+0x4] ;\n", "");
    expect_run(STATE("dependences", "STL.64 [R1], R2 ;\nLDL R4, [R1+0x4] ;\n"), 0, "// memory after line 2\n", "");
    expect_run("$W dump --state counters testdata/filter/raw-and-war.cuasm", 0,
               "// R2 being read by line 3 SB0, R4 being written by line 3 SB0\n", "");
    expect_run("$W dump --state ports testdata/filter/raw-and-war.cuasm", 2, "", "unknown analysis 'ports'");
}

// Every result is a hash of what went into it. A barrier sees everything.
static uint64_t execute(const struct kernel *kernel) {
    uint64_t registers[REGISTER_COUNT + 1], memory[2][WORDS] = {{0}}, seen = 0;
    for (unsigned i = 0; i < COUNT_OF(registers); i++) registers[i] = i;
    for (uint32_t i = 0; i <= kernel->instructions.count; i++) {
        if (i == kernel->instructions.count || has_trait(&kernel->instructions.items[i], TRAIT_ORDERS)) {
            seen = hash_bytes(hash_bytes(seen, (const char *)registers, sizeof registers), (const char *)memory,
                              sizeof memory);
            continue;
        }
        const struct accessor at = accessor_at(kernel, i);
        struct operand operands[ISA_MOST_OPERANDS];
        list_operands(kernel, i, operands);
        const struct operand *address = &operands[has_trait(at.instruction, TRAIT_LOADS)];
        uint64_t *word = &memory[behaviour_of(at.instruction)->space == SPACE_LOCAL]
                                [(registers[address->reg] + (uint64_t)address->number / 4) % WORDS];
        uint64_t value = at.instruction->origin + (has_trait(at.instruction, TRAIT_LOADS) ? *word : 0);
        for (unsigned j = 0; j < at.instruction->read_count; j++)
            value = hash_bytes(value, (const char *)&registers[at.accesses[j].first], sizeof value);
        for (unsigned j = at.instruction->read_count; j < at.instruction->access_count; j++)
            registers[at.accesses[j].first] = value;
        if (has_trait(at.instruction, TRAIT_STORES)) *word = value;
    }
    return seen;
}

struct shuffling {
    uint64_t seed;
    size_t moved;
    const char *listing;
};

static void shuffle_and_compare(void *context, const struct kernel *kernel) {
    struct shuffling *shuffling = context;
    struct dependence_graph graph = {0};
    struct kernel copy = {0};
    uint32_t order[LINES], placed = 0;
    build_block_dependences(&graph, kernel, 0, LINES, ALL_EDGES);
    for (uint32_t count = 0; count < LINES;) {
        const uint32_t node = (uint32_t)random_below(&shuffling->seed, LINES);
        bool is_ready = !(placed >> node & 1);
        FOR_EACH_EDGE_INTO(edge, &graph, node) is_ready &= placed >> edge->from & 1;
        if (!is_ready) continue;
        shuffling->moved += node != count;
        order[count++] = node;
        placed |= 1U << node;
    }
    kernel_copy(&copy, kernel);
    kernel_reorder(&copy, 0, order, LINES);
    EXPECT(execute(&copy) == execute(kernel), "another order computes something else:\n%s", shuffling->listing);
    kernel_free(&copy);
    dependence_graph_free(&graph);
}

static void any_order_that_keeps_the_edges_computes_the_same(void) {
    struct shuffling shuffling = {.seed = 5};
    struct text listing = {0};
    for (unsigned round = 0; round < PROGRAMS; round++) {
        text_set(&listing, ".target sm_86\n");
        for (unsigned i = 0; i < LINES; i++) {
            const unsigned a = (unsigned)random_below(&shuffling.seed, REGISTERS),
                           b = (unsigned)random_below(&shuffling.seed, REGISTERS);
            const unsigned kind = (unsigned)random_below(&shuffling.seed, 21),
                           offset = 4 * (unsigned)random_below(&shuffling.seed, WORDS);
            if (kind < 6) text_format(&listing, BITS "LD%c R%u, [R%u+%u] ;\n", "SL"[kind % 2], a, b % 2, offset);
            if (kind >= 6 && kind < 12)
                text_format(&listing, BITS "ST%c [R%u+%u], R%u ;\n", "SL"[kind % 2], b % 2, offset, a);
            if (kind >= 12)
                text_format(&listing, kind < 20 ? BITS "IADD3 R%u, R%u, 0x1, RZ ;\n" : BITS "BAR.SYNC 0x0 ;\n", a, b);
        }
        shuffling.listing = listing.chars;
        read_kernels(listing.chars, shuffle_and_compare, &shuffling);
    }
    EXPECT(shuffling.moved > PROGRAMS * LINES / 3, "only %zu instructions moved", shuffling.moved);
    text_free(&listing);
}

static void expect_listing(const struct kernel *kernel, const char *expected) {
    struct text text = {0};
    dump_kernel(&text, kernel, &(struct dump_style){.dialect = &dialect_annotated}, false);
    EXPECT_WITHIN(text.chars, expected);
    text_free(&text);
}

static void edit_and_list(void *context, const struct kernel *kernel) {
    struct decoder decoder = {0};
    struct kernel copy = {0};
    const struct word nop = encode_instruction(kernel, 0);
    (void)context;
    kernel_copy(&copy, kernel);
    kernel_insert(&copy, &decoder,
                  (struct insertion[]){{0, PLACED_AFTER, nop}, {1, PLACED_BEFORE, nop}, {3, PLACED_AFTER, nop}}, 3);
    expect_listing(&copy, "/*0050*/ @P0 BRA 0x20 ");
    expect_listing(&copy, "/*0070*/ BRX R2 -0x80 ?trans5 ; // targets 0x20 0x80\n");
    kernel_reorder(&copy, 2, (uint32_t[]){2, 0, 1}, 3);
    expect_listing(&copy, "/*0020*/ MOV R2, 32@lo(table) ");
    expect_listing(&copy, "/*0050*/ @P0 BRA 0x20 ");
    EXPECT(line_of(&copy, 4)->number == 4, "the source map no longer fits");
    kernel_free(&copy);
    decoder_free(&decoder);
}

static void branches_keep_their_targets_through_edits(void) {
    read_kernels(".target sm_86\n" BITS "NOP ;\ntop:\n" BITS "MOV R1, R3 ;\n" BITS "MOV R2, 32@lo(table) ;\n" BITS
                 "@P0 BRA `(top) ;\n" BITS "BRX R2 -0x80 ; // targets top end\nend:\n" BITS "EXIT ;\n",
                 edit_and_list, NULL);
}

const CU_TestInfo graph_tests[] = {TEST(states_can_be_printed), TEST(any_order_that_keeps_the_edges_computes_the_same),
                                   TEST(branches_keep_their_targets_through_edits), CU_TEST_INFO_NULL};
