// The value domain on compiled kernels whose answers are known.
#include <stdlib.h>

#include "tests/unit/support.h"

static int compare_costs(const void *a, const void *b) {
    return ORDER(*(const json_int_t *)a, *(const json_int_t *)b);
}

static void add_costs(struct text *text, const json_t *kernel, const char *member) {
    ARRAY(json_int_t) costs = {0};
    const json_t *instructions = json_object_get(kernel, "instructions");
    for (size_t i = 0; i < json_array_size(instructions); i++) {
        const json_int_t cost = json_integer_value(json_object_get(json_array_get(instructions, i), member));
        if (cost) PUSH(costs, cost);
    }
    SORT(costs, compare_costs);
    FOR_EACH (const json_int_t, cost, costs) text_format(text, "%lld ", *cost);
    free(costs.items);
}

// A float for each lane fills 4 sectors and each bank once. A stride of s floats uses every s-th bank s times.
static void passes_and_sectors(void) {
    static const struct {
        const char *kernel, *options, *costs;
        unsigned findings;
    } answers[] = {
        {"transpose_plain", "--block 32,32", "1 32 | 4 4 ", 1},
        {"transpose_padded", "--block 32,32", "1 1 | 4 4 ", 0},
        {"transpose_swizzled", "--block 32,32", "1 1 | 4 4 ", 0},
        {"stride_1", "", "1 1 | 4 4 ", 0},
        {"stride_2", "", "1 2 | 4 8 ", 2},
        {"stride_4", "", "1 4 | 4 16 ", 2},
        {"stride_32", "", "1 32 | 4 32 ", 2},
        {"broadcast", "", "1 1 | 1 4 ", 0},
        {"vector_2", "", "2 2 | 8 8 ", 0},
        {"vector_4", "", "4 4 | 16 16 ", 0},
        {"vector_4_stride_2", "", "4 8 | 16 32 ", 2},
        {"array_of_structures", "", "| 4 12 ", 1},
        {"structure_of_arrays", "", "| 4 4 ", 0},
        {"stride_by_argument", "", "| 4 ", 0},
        {"stride_by_argument", "--param 2=2", "| 4 8 ", 1},
        {"gather", "", "| 4 4 ", 0},
        {"one_lane", "", "| 1 1 ", 0},
        {"tiled_gemm", "--block 16,16 --param 3=1024", "1 1 1 1 | 4 4 4 ", 0},
        {"tiled_gemm", "--block 16,16", "1 1 1 1 | ", 0},
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        struct outcome cycles = run_shell("$W cycles --format json --warps 1 --kernel '^%s$' %s $K/patterns.fatbin",
                                          answers[i].kernel, answers[i].options);
        struct outcome check = run_shell(
            "$W --format json --select shared-bank-conflict,uncoalesced-access --kernel '^%s$' %s $K/patterns.fatbin",
            answers[i].kernel, answers[i].options);
        for (size_t architecture = 0; architecture < 4; architecture++) {
            const json_t *kernel = json_array_get(json_object_get(cycles.json, "kernels"), architecture);
            struct text costs = {0};
            add_costs(&costs, kernel, "passes");
            text_add(&costs, "| ");
            add_costs(&costs, kernel, "sectors");
            EXPECT(strcmp(costs.chars, answers[i].costs) == 0, "%s %s: %s", answers[i].kernel, answers[i].options,
                   costs.chars);
            text_free(&costs);
        }
        EXPECT(check.status == 0 &&
                   json_array_size(json_object_get(check.json, "findings")) == 4 * (size_t)answers[i].findings,
               "%s: %s", answers[i].kernel, check.output.chars);
        outcome_free(&cycles);
        outcome_free(&check);
    }
}

static void findings_say_what_to_do_and_what_they_assume(void) {
    expect_run("$W --kernel transpose_plain $K/patterns.fatbin", 0,
               "fix: pad each row of 128 bytes by 4, which leaves 1 pass", "");
    expect_run("$W --kernel transpose_plain $K/patterns.fatbin", 0, "assuming lanes consecutive in threadIdx.x", "");
    expect_run("$W --kernel stride_4 --block 64,2 $K/patterns.fatbin", 0,
               "assuming a block of 64,2,1, the best alignment of an unknown base", "");
    expect_run("$W cycles --kernel tiled --arch sm_90 --param 3=1024 $K/patterns.fatbin", 0, ": 64 trips, derived", "");
    expect_run("$W cycles --kernel gather --arch sm_90 $K/patterns.fatbin", 0, "0 of 0 shared and 2 of 3 global", "");
    expect_run("$W --block 64,32 $K/patterns.fatbin", 2, "", "1024 threads at most");
}

const CU_TestInfo pattern_tests[] = {TEST(passes_and_sectors), TEST(findings_say_what_to_do_and_what_they_assume),
                                     CU_TEST_INFO_NULL};
