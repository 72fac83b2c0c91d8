// Whatever only saves time must change no finding, and an estimate but little.
#include <elf.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "input/cubin.h"
#include "model/estimate.h"
#include "tests/unit/support.h"

enum { SCRAMBLES = 12, MUTATIONS = 4000 };
#define MIRROR_TOLERANCE 0.03

// A zeroed one is ready, apart from what makes the second the slow one.
struct race {
    struct checker checkers[2];
    uint64_t seed;
    rule_set fired;
};

static void expect_same_findings(struct race *race) {
    struct text said[2] = {0};
    for (size_t i = 0; i < COUNT_OF(said); i++) {
        FOR_EACH (const struct finding, finding, race->checkers[i].verdict.findings.list) {
            text_format(&said[i], "%u %s %s; %s %g\n", finding->instruction, finding->rule->name,
                        text_string(&finding->message), text_string(&finding->fix), finding->share);
            race->fired |= finding->rule->bit;
        }
        text_add(&said[i], text_string(&race->checkers[i].verdict.unchecked));
    }
    size_t same = 0;
    while (same < MIN(said[0].length, said[1].length) && said[0].chars[same] == said[1].chars[same]) same++;
    EXPECT(said[0].length == same && said[1].length == same, "%s: the short cut says \"%.200s\" for \"%.200s\"",
           race->checkers[0].kernel->name, text_string(&said[0]) + same, text_string(&said[1]) + same);
    text_free(&said[0]);
    text_free(&said[1]);
}

// Fewer counters, other stalls and more reuse flags give the advice much to say.
static void scramble(struct kernel *kernel, uint64_t *seed) {
    const unsigned counters = 1 + (unsigned)random_below(seed, COUNTER_COUNT);
    FOR_EACH (struct instruction, instruction, kernel->instructions) {
        struct control *control = &instruction->control;
        unsigned mask = 0;
        for (unsigned i = 0; i < COUNTER_COUNT; i++) mask |= (control->wait_mask >> i & 1U) << i % counters;
        control->wait_mask = (uint8_t)mask;
        if (control->write_counter != NO_COUNTER) control->write_counter %= counters;
        if (control->read_counter != NO_COUNTER) control->read_counter %= counters;
        if (random_below(seed, 8) == 0) control->stall = (uint8_t)(1 + random_below(seed, LONGEST_STALL_WITHOUT_YIELD));
        if (random_below(seed, 8) == 0) control->reuse = isa_forms[instruction->form].reuse_flags;
    }
}

static void race_on_scrambled(void *context, const struct kernel *original) {
    struct race *race = context;
    struct kernel kernel = {0};
    for (unsigned round = 0; round < SCRAMBLES; round++) {
        kernel_copy(&kernel, original);
        if (round > 0) scramble(&kernel, &race->seed);
        for (size_t i = 0; i < COUNT_OF(race->checkers); i++) check_kernel(&race->checkers[i], &kernel, ALL_RULES);
        expect_same_findings(race);
    }
    kernel_free(&kernel);
}

static void screens_change_no_finding(void) {
    static const char *const screened[] = {"excess-stall",  "shared-counter",   "stale-reuse",    "register-spill",
                                           "narrow-access", "serialized-loads", "slow-arithmetic"};
    struct race race = {.checkers[1].skips_screens = true, .seed = 5};
    struct outcome compiled = run_shell("$W dump $K/tile.sm_*.cubin $K/streams.cubin testdata/codegen/mistakes.fatbin");
    read_kernels(compiled.output.chars, race_on_scrambled, &race);
    for (size_t i = 0; i < COUNT_OF(screened); i++)
        EXPECT(race.fired & rules_named(screened[i]), "%s never fired", screened[i]);
    outcome_free(&compiled);
    checker_free(&race.checkers[0]);
    checker_free(&race.checkers[1]);
}

// Every other one is among the attributes, which are a small part of the file and hold much of a kernel's key.
static char *choose_byte(const struct text *file, uint64_t *seed) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->chars;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file->chars + header->e_shoff), *section = sections;
    if (random_below(seed, 2)) return file->chars + random_below(seed, file->length);
    while (section->sh_type != SHT_LOPROC) section = sections + random_below(seed, header->e_shnum);
    return file->chars + section->sh_offset + random_below(seed, section->sh_size);
}

// A change anywhere in a cubin gives either a twin of an earlier kernel, or one that the memo must tell from it.
static void twins_get_their_own_findings(void) {
    struct race race = {.seed = 9};
    struct memo memo = EMPTY_MEMO;
    struct loader loader = {0};
    struct text file = read_whole_file("testdata/kernels/tile.sm_86.cubin"), error = {0};
    unsigned recalled = 0;
    for (unsigned round = 0; round < MUTATIONS; round++) {
        char *byte = choose_byte(&file, &race.seed);
        const char old = *byte;
        *byte = (char)(old ^ 1 << random_below(&race.seed, 8));
        struct cubin cubin = {0};
        const bool opened = cubin_open(bytes_of_text(&file), &cubin, &error);
        for (size_t i = 0; opened && i < cubin.kernels.count; i++) {
            if (!cubin_load(&cubin, &cubin.kernels.items[i], &loader, &error)) break;
            check_filtered(&race.checkers[0], &loader.kernel, &(struct filters){.rules = ALL_RULES, .memo = &memo});
            check_kernel(&race.checkers[1], &loader.kernel, ALL_RULES);
            recalled += race.checkers[0].met != race.checkers[1].met;
            expect_same_findings(&race);
        }
        if (opened) cubin_close(&cubin);
        *byte = old;
    }
    EXPECT(recalled > MUTATIONS / 2, "only %u kernels were recalled", recalled);
    memo_free(&memo);
    loader_free(&loader);
    text_free(&file);
    text_free(&error);
    checker_free(&race.checkers[0]);
    checker_free(&race.checkers[1]);
}

static void put_number(uint8_t *at, uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; i++) at[i] = (uint8_t)(value >> 8 * i);
}

// Writes a fatbin with one compressed image, which zeros after the cubin make large enough to be sliced.
static void write_large_image(FILE *out, const char *path, unsigned sm) {
    enum { PLAIN = 3 << 20, PACKED = 1 << 16, HEADER = 16, ENTRY = 64 };
    struct text cubin = read_whole_file(path);
    uint8_t *plain = memcpy(allocate_zeroed(PLAIN, 1), cubin.chars, cubin.length);
    uint8_t *fatbin = allocate_zeroed(HEADER + ENTRY + PACKED, 1), *entry = fatbin + HEADER;
    const size_t packed = ZSTD_compress(entry + ENTRY, PACKED, plain, PLAIN, 1);
    const uint64_t fields[][3] = {{0, 0x00100001ba55ed50, 8}, {8, ENTRY + PACKED, 8},   {HEADER, 0x01010002, 4},
                                  {HEADER + 4, ENTRY, 4},     {HEADER + 8, PACKED, 8},  {HEADER + 16, packed, 4},
                                  {HEADER + 28, sm, 4},       {HEADER + 40, 0x8000, 8}, {HEADER + 56, PLAIN, 8}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_number(fatbin + fields[i][0], fields[i][1], (unsigned)fields[i][2]);
    CU_ASSERT_EQUAL(fwrite(fatbin, HEADER + ENTRY + PACKED, 1, out), 1);
    free(plain);
    free(fatbin);
    text_free(&cubin);
}

static void slices_of_compressed_images_miss_no_kernel(void) {
    char path[] = "/tmp/warplint-slices-XXXXXX";
    FILE *out = fdopen(mkstemp(path), "w");
    CU_ASSERT_PTR_NOT_NULL_FATAL(out);
    write_large_image(out, "testdata/kernels/tile.sm_86.cubin", 86);
    write_large_image(out, "testdata/kernels/wgmma-loop.bad.cubin", 90);
    CU_ASSERT_EQUAL(fclose(out), 0);
    for (unsigned threads = 1; threads <= 3; threads++) {
        struct outcome outcome = run_shell("$W --select hazard -j%u %s", threads, path);
        EXPECT_WITHIN(outcome.output.chars, "1 error, 0 warnings, 0 unchecked in 3 kernels");
        outcome_free(&outcome);
    }
    struct outcome refused =
        run_shell("$W --arch sm_86 --kernel '^(.*.*.*)*(.*)*[!?]{3}' %s 2>&1 | grep -c backtracks", path);
    EXPECT_TEXT(text_string(&refused.output), "1\n");
    outcome_free(&refused);
    CU_ASSERT_EQUAL(remove(path), 0);
}

static void time_crowd_both_ways(void *compared, const struct kernel *kernel) {
    struct cfg cfg = {0};
    struct text error = {0};
    struct estimate mirrored = {0}, whole = {0};
    struct settings alone = {0}, crowded = {0};
    CU_ASSERT_FATAL(cfg_build(&cfg, kernel, &error) &&
                    estimate_cycles(&mirrored, kernel, &cfg, &alone, DETAIL_ALL, &error));
    crowded.warps = mirrored.warps[RUN_CROWDED];
    CU_ASSERT_FATAL(estimate_cycles(&whole, kernel, &cfg, &crowded, DETAIL_ALL, &error));
    for (size_t i = 0; !whole.follows_trace && i < MIN(mirrored.loops.count, whole.loops.count); i++) {
        const double brief = mirrored.loops.items[i].timings[RUN_CROWDED].cycles;
        const double exact = whole.loops.items[i].timings[RUN_CROWDED].cycles;
        EXPECT(fabs(brief - exact) <= MIRROR_TOLERANCE * exact, "%s: %.0f cycles for %.0f", kernel->name, brief, exact);
        ++*(unsigned *)compared;
    }
    estimate_free(&mirrored);
    estimate_free(&whole);
    cfg_free(&cfg);
}

static void one_sub_core_stands_for_four(void) {
    unsigned compared = 0;
    struct outcome compiled = run_shell("$W dump testdata/codegen/mistakes.fatbin $K/wgmma-loop.good.cubin");
    read_kernels(compiled.output.chars, time_crowd_both_ways, &compared);
    EXPECT(compared >= 10, "only %u loops were compared", compared);
    outcome_free(&compiled);
}

const CU_TestInfo short_cut_tests[] = {TEST(one_sub_core_stands_for_four), TEST(screens_change_no_finding),
                                       TEST(twins_get_their_own_findings),
                                       TEST(slices_of_compressed_images_miss_no_kernel), CU_TEST_INFO_NULL};
