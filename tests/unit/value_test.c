// The value domain against running random address code lane by lane, with semantics that are written out again here.
#include <stdlib.h>

#include "analysis/values/values.h"
#include "tests/unit/support.h"

#define LINE "[B------:R-:W-:-:S05] "

enum { PROGRAMS = 2500, LENGTH = 9, REGISTERS = 6, RUNS = 6, BLOCK = 1 };
enum kind {
    ADD,
    SUBTRACT,
    MULTIPLY,
    SCALE,
    LEFT,
    RIGHT,
    SIGNED_RIGHT,
    LOGIC,
    MASK,
    PERMUTE,
    SELECT,
    WIDE,
    CARRY,
    UNIFORM,
    COMPARE,
    KIND_COUNT
};

struct statement {
    enum kind kind;
    unsigned to, a, b, c;
    uint32_t number;
    int guard;  // -1 for !P0
};

// A stretch of it is skipped by the lanes with P0, or repeated a number of times that the block or the lane decides.
struct program {
    struct statement statements[LENGTH];
    unsigned first, end;
    enum { STRAIGHT, SKIPS, REPEATS_TOGETHER, REPEATS_APART } shape;
    uint64_t seed;
    struct text listing;
    size_t known, with_base, with_swizzle;
};

static struct statement random_statement(uint64_t *seed) {
    static const uint32_t numbers[] = {1, 3, 4, 7, 12, 31, 32, 33, 0x60, 0x80, 0xfc, 0x400, 0xffffffe0};
    struct statement statement = {.kind = (enum kind)random_below(seed, KIND_COUNT),
                                  .to = 2 + (unsigned)random_below(seed, REGISTERS - 2)};
    statement.a = (unsigned)random_below(seed, REGISTERS);
    statement.b = (unsigned)random_below(seed, REGISTERS);
    statement.c = (unsigned)random_below(seed, REGISTERS);
    statement.number = numbers[random_below(seed, COUNT_OF(numbers))];
    if (statement.kind >= SCALE && statement.kind <= SIGNED_RIGHT) statement.number = (uint32_t)random_below(seed, 8);
    if (statement.kind == LOGIC) statement.number = random_below(seed, 2) ? 0x3c : (uint32_t)random_below(seed, 256);
    if (statement.kind == PERMUTE) statement.number = (uint32_t)random_below(seed, 1 << 16) & 0x7777;
    statement.guard = statement.kind < WIDE && random_below(seed, 6) == 0 ? 2 * (int)random_below(seed, 2) - 1 : 0;
    return statement;
}

static void add_statement(struct text *text, struct statement statement) {
    static const char *const templates[KIND_COUNT] = {
        "IADD3 t, a, n, b",
        "IADD3 t, a, -b, RZ",
        "IMAD t, a, n, c",
        "LEA t, a, b, n",
        "SHF.L.U32 t, a, n, RZ",
        "SHF.R.U32.HI t, RZ, n, a",
        "SHF.R.S32.HI t, RZ, n, a",
        "LOP3.LUT t, a, b, c, n, !PT",
        "LOP3.LUT t, a, n, RZ, 0xC0, !PT",
        "PRMT t, a, n, b",
        "SEL t, a, b, P0",
        ("IMAD.WIDE.U32 R10, a, n, RZ ;\n" LINE "MOV t, R11"),
        ("IADD3 RZ, P1, a, -b, RZ ;\n" LINE "IADD3.X t, c, RZ, RZ, P1, !PT"),
        "S2UR UR4, SR_CTAID.X ;\n" LINE "UIMAD UR4, UR4, n, URZ ;\n" LINE "IADD3 t, a, UR4, RZ",
        "ISETP.LT.AND P0, PT, a, b, PT"};
    text_format(text, LINE "%s", statement.guard ? statement.guard > 0 ? "@P0 " : "@!P0 " : "");
    for (const char *at = templates[statement.kind]; *at; at++) {
        const unsigned reg = *at == 't'   ? statement.to
                             : *at == 'a' ? statement.a
                             : *at == 'b' ? statement.b
                                          : statement.c;
        text_format(text,
                    strchr("tabc", *at) ? "R%u"
                    : *at == 'n'        ? "0x%x"
                                        : "%c",
                    strchr("tabc", *at) ? reg
                    : *at == 'n'        ? statement.number
                                        : (unsigned)*at);
    }
    text_add(text, " ;\n");
}

static uint32_t result_of(struct statement statement, const uint32_t *registers, bool predicate) {
    const uint32_t a = registers[statement.a], b = registers[statement.b], c = registers[statement.c],
                   n = statement.number;
    uint32_t result = 0;
    for (unsigned bit = 0; statement.kind == LOGIC && bit < 32; bit++)
        result |= (n >> ((a >> bit & 1) * 4 + (b >> bit & 1) * 2 + (c >> bit & 1)) & 1) << bit;
    for (unsigned i = 0; statement.kind == PERMUTE && i < 4; i++)
        result |= ((n >> 4 * i & 4 ? b : a) >> 8 * (n >> 4 * i & 3) & 0xff) << 8 * i;
    const uint32_t results[KIND_COUNT] = {a + b + n,
                                          a - b,
                                          a * n + c,
                                          (a << n % 8) + b,
                                          a << n % 8,
                                          a >> n % 8,
                                          (uint32_t)((int32_t)a >> n % 8),
                                          result,
                                          a & n,
                                          result,
                                          predicate ? a : b,
                                          (uint32_t)((uint64_t)a * n >> 32),
                                          c + (a >= b),
                                          a + registers[BLOCK] * n,
                                          (int32_t)a < (int32_t)b};
    return results[statement.kind];
}

static void run_lane(const struct program *program, uint32_t lane, uint32_t block, uint32_t registers[REGISTERS]) {
    const uint32_t start[REGISTERS] = {lane, block, lane, block << 5, 0x40, lane << 2};
    uint32_t trips = ((program->shape == REPEATS_APART ? lane + block : block) & 3) + 1;
    bool predicate = lane < 12;
    memcpy(registers, start, sizeof start);
    for (unsigned i = 0; i < LENGTH; i++) {
        if (i == program->first && program->shape == SKIPS && predicate) i = program->end;
        const struct statement statement = program->statements[i];
        const uint32_t result = result_of(statement, registers, predicate);
        if (statement.kind == COMPARE) predicate = result;
        if (statement.kind != COMPARE && (!statement.guard || (statement.guard > 0) == predicate))
            registers[statement.to] = result;
        if (i + 1 == program->end && program->shape >= REPEATS_TOGETHER && --trips > 0) i = program->first - 1;
    }
}

static void generate(struct program *program) {
    struct text *text = &program->listing;
    program->shape = (unsigned)random_below(&program->seed, 4);
    program->first = 1 + (unsigned)random_below(&program->seed, 4);
    program->end = program->first + 1 + (unsigned)random_below(&program->seed, 3);
    text_set(text,
             ".target sm_86\n" LINE "S2R R0, SR_TID.X ;\n" LINE "S2R R1, SR_CTAID.X ;\n" LINE "MOV R2, R0 ;\n" LINE
             "SHF.L.U32 R3, R1, 0x5, RZ ;\n" LINE "MOV R4, 0x40 ;\n" LINE "IMAD.SHL.U32 R5, R0, 0x4, RZ ;\n" LINE
             "ISETP.LT.AND P0, PT, R0, 0xc, PT ;\n" LINE "IADD3 R8, R1, %s, RZ ;\n" LINE
             "LOP3.LUT R8, R8, 0x3, RZ, 0xc0, !PT ;\n",
             program->shape == REPEATS_APART ? "R0" : "RZ");
    for (unsigned i = 0; i < LENGTH; i++) {
        if (i == program->first) text_add(text, program->shape == SKIPS ? LINE "@P0 BRA `(end) ;\n" : "first:\n");
        if (i == program->end && program->shape >= REPEATS_TOGETHER)
            text_add(text, LINE "IADD3 R8, R8, -0x1, RZ ;\n" LINE "ISETP.GE.AND P2, PT, R8, RZ, PT ;\n" LINE
                                "@P2 BRA `(first) ;\n");
        if (i == program->end) text_add(text, "end:\n");
        program->statements[i] = random_statement(&program->seed);
        add_statement(text, program->statements[i]);
    }
    for (unsigned reg = 2; reg < REGISTERS; reg++) text_format(text, LINE "LDS.U8 R20, [R%u] ;\n", reg);
    text_add(text, LINE "EXIT ;\n");
}

// Some swizzle within the mask must leave every lane with the same base. The lanes settle it one bit at a time.
static bool describes(const struct lanes *lanes, const uint32_t *actual, uint32_t swizzle, unsigned bit) {
    const uint32_t low = bit == 32 ? UINT32_MAX : (1U << bit) - 1;
    const uint32_t base = actual[0] - (lanes->offsets[0] ^ swizzle);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (((actual[lane] - (lanes->offsets[lane] ^ swizzle) - base) | (base & ~lanes->base_bits)) & low) return false;
    return bit == 32 || describes(lanes, actual, swizzle, bit + 1) ||
           (lanes->swizzle_bits >> bit & 1 && describes(lanes, actual, swizzle | 1U << bit, bit + 1));
}

static void compare_with_runs(void *context, const struct kernel *kernel) {
    struct program *program = context;
    struct cfg cfg = {0};
    struct loops loops = {0};
    struct values values = {0};
    struct text problem = {0};
    CU_ASSERT_FATAL(cfg_build(&cfg, kernel, &problem));
    loops_find(&loops, &cfg);
    find_values(&values, kernel, &cfg, &loops, &(struct launch){.block = {WARP_LANES, 1, 1}}, false);
    for (unsigned run = 0; run < RUNS; run++) {
        const uint32_t block = (uint32_t)random_below(&program->seed, run % 2 ? 64 : INT32_MAX);
        uint32_t actual[REGISTERS][WARP_LANES];
        for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
            uint32_t registers[REGISTERS];
            run_lane(program, lane, block, registers);
            for (unsigned reg = 0; reg < REGISTERS; reg++) actual[reg][lane] = registers[reg];
        }
        for (unsigned reg = 2; reg < REGISTERS; reg++) {
            const struct lanes address =
                shared_address_at(&values, (uint32_t)kernel->instructions.count - 1 - REGISTERS + reg);
            if (!address.known) continue;
            EXPECT(describes(&address, actual[reg], 0, 0), "R%u is wrong for block %u in\n%s", reg, block,
                   program->listing.chars);
            program->known++;
            program->with_base += address.base_bits && !address.uniform;
            program->with_swizzle += address.swizzle_bits != 0;
        }
    }
    values_free(&values);
    loops_free(&loops);
    cfg_free(&cfg);
}

static void is_right_or_says_unknown(void) {
    struct program program = {.seed = 7};
    for (unsigned i = 0; i < PROGRAMS; i++) {
        generate(&program);
        read_kernels(program.listing.chars, compare_with_runs, &program);
    }
    const size_t asked = (size_t)PROGRAMS * RUNS * (REGISTERS - 2);
    EXPECT(program.known > asked / 2 && program.with_base > asked / 20 && program.with_swizzle > asked / 200,
           "too little is known: %zu of %zu, %zu with a base, %zu with a swizzle", program.known, asked,
           program.with_base, program.with_swizzle);
    text_free(&program.listing);
}

// Both outlive the kernels, as in a run.
struct twins {
    struct values cached;
    struct values anew;
    uint64_t seed;
    size_t known;
};

static void compare_twins(void *context, const struct kernel *kernel) {
    struct twins *twins = context;
    struct cfg cfg = {0};
    struct loops loops = {0};
    struct text problem = {0};
    struct constant_word argument = {0x160 + 0xb0 * (kernel->target.sm == 90),
                                     (uint32_t)random_below(&twins->seed, 99)};
    struct launch launch = {0};
    if (random_below(&twins->seed, 2))
        launch = (struct launch){{4U << random_below(&twins->seed, 4), 8, 1}, .constants = {&argument, 1, 1}};
    CU_ASSERT_FATAL(cfg_build(&cfg, kernel, &problem));
    loops_find(&loops, &cfg);
    struct text *states[2];
    for (unsigned i = 0; i < 2; i++) {
        struct values *values = i ? &twins->anew : &twins->cached;
        values->states = states[i] = allocate_zeroed(kernel->instructions.count, sizeof *states[i]);
        find_values(values, kernel, &cfg, &loops, &launch, true);
    }
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        const struct access_facts *a = &twins->cached.accesses.items[i], *b = &twins->anew.accesses.items[i];
        EXPECT_TEXT(text_string(&states[0][i]), text_string(&states[1][i]));
        EXPECT(a->shared.passes == b->shared.passes && a->shared.padding == b->shared.padding &&
                   a->global.sectors == b->global.sectors,
               "the footprints of instruction %zu in %s differ", i, kernel->name);
        twins->known += a->shared.passes || a->global.sectors;
        text_free(&states[0][i]);
        text_free(&states[1][i]);
    }
    for (size_t i = 0; i < loops.list.count; i++)
        CU_ASSERT_EQUAL(twins->cached.trips.items[i], twins->anew.trips.items[i]);
    free(states[0]);
    free(states[1]);
    loops_free(&loops);
    cfg_free(&cfg);
}

// A counter that is only added to is widened. One that goes round a ring must keep its few bits.
#define COUNTING_LOOP(after_the_sum)                                                                               \
    ".target sm_86\n[B------:R-:W0:Y:S15] S2R R0, SR_TID.X ;\n[B0-----:R-:W-:Y:S15] SHF.L.U32 R0, R0, 0x5, RZ ;\n" \
    "[B------:R-:W-:Y:S15] MOV R4, RZ ;\ntop:\n[B0-----:R-:W-:Y:S15] LOP3.LUT R6, R0, R4, RZ, 0xfc, !PT ;\n"       \
    "[B------:R-:W-:Y:S15] IADD3 R4, R4, 0x1, RZ ;\n[B------:R-:W-:Y:S15] " after_the_sum                          \
    " ;\n"                                                                                                         \
    "[B------:R-:W0:Y:S15] LDS R6, [R6.X4] ;\n[B------:R-:W-:Y:S15] ISETP.NE.AND P0, PT, R4, c[0x0][0x168], PT "   \
    ";\n[B------:R-:W-:Y:S15] @P0 BRA `(top) ;\n"

static void recalled_answers_change_nothing(void) {
    struct twins twins = {.anew.never_recalls = true, .seed = 3};
    struct program program = {.seed = 11};
    struct outcome compiled = run_shell("$W dump $K/tile.sm_*.cubin $K/streams.cubin testdata/codegen/mistakes.fatbin");
    for (unsigned i = 0; i < PROGRAMS / 4; i++) {
        generate(&program);
        read_kernels(program.listing.chars, compare_twins, &twins);
        if (i % 200 == 0) read_kernels(compiled.output.chars, compare_twins, &twins);
    }
    read_kernels(COUNTING_LOOP("NOP"), compare_twins, &twins);
    read_kernels(COUNTING_LOOP("LOP3.LUT R4, R4, 0x7, RZ, 0xc0, !PT"), compare_twins, &twins);
    EXPECT(twins.known > PROGRAMS, "only %zu footprints are known", twins.known);
    values_free(&twins.cached);
    values_free(&twins.anew);
    outcome_free(&compiled);
    text_free(&program.listing);
}

const CU_TestInfo value_tests[] = {TEST(is_right_or_says_unknown), TEST(recalled_answers_change_nothing),
                                   CU_TEST_INFO_NULL};
