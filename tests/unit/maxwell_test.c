// Maxwell and Pascal through each command. testdata/listings/maxwell.cuasm has their hazards.
#include "analysis/values/arithmetic.h"
#include "tests/unit/support.h"

#define CUBINS "$K/tile.sm_61.cubin $K/dispatch.sm_52.cubin"

static void compiled_code_is_clean_in_every_notation(void) {
    expect_run("$W --select hazard --fail-on note " CUBINS, 0, "0 unchecked in 3 kernels", "");
    expect_run("for k in " CUBINS
               "; do $W dump $k > $T/want; for d in cuasm maxas nvdisasm; do $W dump --dialect $d $k | "
               "$W dump - 2>/dev/null | cmp - $T/want || exit; done; done",
               0, "", "");
    expect_run(
        "$W dump $K/tile.sm_61.cubin | grep -F '*/' | cut -d'`' -f1 | sort > $T/want; $W dump $K/tile.sm_61.cuobjdump "
        "2>/dev/null | "
        "grep -F '*/' | cut -d'`' -f1 | sort | cmp - $T/want",
        0, "", "");
    expect_run(
        "$W dump $K/dispatch.sm_52.cubin | cut -d'*' -s -f1,2 > $T/want; $W dump $K/dispatch.sm_52.nvdisasm "
        "2>/dev/null | "
        "cut -d'*' -s -f1,2 | cmp - $T/want",
        0, "", "");
    expect_run("$W --select hazard $K/dispatch.sm_52.nvdisasm $K/tile.sm_61.cuobjdump", 0, "0 unchecked in 3 kernels",
               "");
}

static void a_maxas_heading_gives_the_shared_memory(void) {
    expect_run("printf '# Kernel: k\\n# Arch: sm_50\\n# SharedSize: 16384\\n--:-:-:-:5 EXIT;\\n' | $W cycles -", 0,
               "16384 bytes of shared memory", "");
}

static void a_missing_control_word_is_not_guessed(void) {
    expect_run("awk '/^ *\\/\\* 0x/ && ++n == 2 { next } 1' $K/tile.sm_61.cuobjdump | $W --select hazard -", 3,
               "lacks the control word", "");
    expect_run(
        "printf '# InsCnt: 1\\n<SCHEDULE_BLOCK>\\n--:-:-:-:1 MOV R0, R1;\\n</SCHEDULE_BLOCK>\\n' | $W --arch 52 -", 3,
        "maxas.pl -e", "");
    expect_run("printf '# InsCnt: 1\\n--:-:-:-:1 STS [R0 + 4x<64>], R1;\\n' | $W --arch 52 -", 3,
               "line 2 starts a template", "");
}

static void hex_listings_are_edited_in_their_control_words(void) {
    expect_run(
        "sed s/0x001f9402fc200ffd/0x001f9402fc2007fd/ $K/tile.sm_61.cuobjdump > $T/bad; $W $T/bad > $T/said; "
        "grep -q 'error:' $T/said && $W fix $T/bad -o - 2>/dev/null | cmp - $K/tile.sm_61.cuobjdump",
        0, "", "");
    expect_run(
        "$W schedule --reorder $K/tile.sm_61.cuobjdump -o $T/new && $W diff --equivalent $K/tile.sm_61.cubin $T/new > "
        "$T/said",
        0, "and moved", "");
    expect_run("$W schedule --reorder $K/dispatch.sm_52.nvdisasm -o $T/new && $W --select hazard $T/new", 0,
               "0 errors, 0 warnings, 0 unchecked", "");
}

static void a_texture_phase_follows_the_reuse_bits(void) {
    expect_run(
        "printf '.target sm_50\\n[B------:R-:W0:Y:S15] TLD.B.LZ.P R4, R5, R2, 0x0, 1D, 0xf ;\\n"
        "[B0-----:R-:W-:Y:S15] STG.E [R8], R4 ;\\n[B------:R-:W-:Y:S15] EXIT ;\\n' | $W schedule - -o - 2>/dev/null",
        0, "] TLD.B.LZ R4, R5", "");
}

// The byte is in the second control word of the code, and holds the stall of an ISCADD.
static void fix_changes_one_field_of_a_shared_word(void) {
    expect_run(
        "cp $K/dispatch.sm_52.cubin $T/bad; " PATCH(
            "$T/bad", "0x6e0 + 0x20",
            "\\363") "$W --select hazard $T/bad; $W fix $T/bad -o $T/good 2>&1; cmp $T/good $K/dispatch.sm_52.cubin",
        0, "CC is read 3 cycles after ISCADD writes it", "");
}

static void schedule_chooses_bits_around_the_stack(void) {
    expect_run(
        "printf 'SSY `(.L_join) ;\\nLDS R4, [R2] ;\\n@P0 SYNC ;\\nIADD R4.CC, R4, R5 ;\\nIADD.X R6, R6, R7 ;\\nSYNC "
        ";\\n"
        ".L_join:\\nSTS [R6], R4 ;\\nEXIT ;\\n' > $T/bare; $W schedule --arch 52 $T/bare -o $T/done > $T/log 2>&1; "
        "$W --arch 52 --select hazard --fail-on note $T/done && grep -F 'IADD R4' $T/done",
        0, ":S06] IADD R4.CC", "");
}

static double cycles_of_loop(const char *body) {
    struct outcome outcome = run_shell(
        "(echo TOP:; for i in $(seq 32); do printf -- '%s'; done; "
        "echo '--:-:-:-:5 @P0 BRA TOP;'; echo '--:-:-:-:5 EXIT;') | $W cycles --arch 52 --dialect maxas --format json "
        "-",
        body);
    const json_t *kernel = json_array_get(json_object_get(outcome.json, "kernels"), 0);
    const double cycles =
        json_number_value(json_object_get(json_array_get(json_object_get(kernel, "loops"), 0), "cycles_per_iteration"));
    outcome_free(&outcome);
    return cycles / 32;
}

static void the_model_has_pairs_and_four_banks(void) {
#define FMA "FFMA R8, R1, R2, R3;\\n"
#define THREE "--:-:-:-:1 " FMA "--:-:-:-:1 " FMA "--:-:-:-:1 " FMA
    static const struct {
        const char *body;
        double cycles;
    } cases[] = {{THREE "--:-:-:-:0 " FMA "--:-:-:-:1 LDS R9, [R0];\\n", 4},
                 {THREE "--:-:-:-:1 " FMA "--:-:-:-:1 LDS R9, [R0];\\n", 5},
                 {"--:-:-:-:0 " FMA "--:-:-:-:1 " FMA, 2},
                 {"--:-:-:-:1 FFMA R8, R0, R2, R3;\\n", 1},
                 {"--:-:-:-:1 FFMA R8, R0, R4, R3;\\n", 2},
                 {"--:-:-:-:1 FFMA R8, R0.reuse, R4, R3;\\n", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const double cycles = cycles_of_loop(cases[i].body);
        EXPECT(cycles >= cases[i].cycles && cycles < cases[i].cycles + 0.3, "%s takes %.2f cycles", cases[i].body,
               cycles);
    }
}

static uint32_t xmad(uint64_t modifiers, unsigned high_halves, uint32_t a, uint32_t b, uint32_t c) {
    const struct numbers numbers = {.sources = {a, b, c}, .source_count = 3, .high_halves = (uint8_t)high_halves};
    return (uint32_t)compute(COMPUTES_HALF_PRODUCT, modifiers, &numbers).value;
}

static void three_xmads_make_a_product(void) {
    uint64_t seed = 19;
    for (unsigned i = 0; i < 100; i++) {
        const uint32_t a = (uint32_t)random_below(&seed, UINT32_MAX), b = (uint32_t)random_below(&seed, UINT32_MAX);
        const uint32_t product =
            xmad(MODIFIER(PSL) | MODIFIER(CBCC), 3, a, xmad(MODIFIER(MRG), 2, a, b, 0), xmad(0, 0, a, b, i));
        EXPECT(product == a * b + i, "%#x times %#x gave %#x", a, b, product - i);
    }
}

static void addresses_are_followed(void) {
    expect_run(
        "printf -- '--:-:1:-:2 S2R R0, SR_TID.X;\\n01:-:-:-:6 BFE.U32 R1, R0, 0x401;\\n--:-:-:-:6 LOP.AND R1, R1, "
        "0x7;\\n"
        "--:-:-:-:6 XMAD R1, R1, 0x20, RZ;\\n--:-:-:-:6 SHL R1, R1, 0x2;\\n--:-:1:-:2 LDS R2, [R1];\\n01:-:-:-:5 "
        "EXIT;\\n' | "
        "$W --arch 52 --dialect maxas --block 32 -",
        0, "8 passes", "");
}

// Hand-written GEMMs swap their buffers under the guard of the loop's own branch, which differs from lane to lane.
static void an_address_survives_its_guarded_update(void) {
#define SWAPS_UNDER(guard)                                                                                       \
    "printf -- '--:-:1:-:2 S2R R0, SR_TID.X;\\n01:-:-:-:6 SHL R1, R0, 0x7;\\nTOP:\\n--:-:1:-:2 LDS R2, [R1];\\n" \
    "01:-:-:Y:d ISETP.LE.AND P0, P1, R2, R0, PT;\\n--:-:-:-:1 " guard                                            \
    " LOP.XOR R1, R1, 0x2000;\\n"                                                                                \
    "--:-:-:-:5 @P0 BRA TOP;\\n--:-:-:-:5 EXIT;\\n' | $W cycles --arch 52 --dialect maxas --block 32 -"
    expect_run(SWAPS_UNDER("@P0"), 0, "addresses resolved: 1 of 1 shared", "");
    expect_run(SWAPS_UNDER("@P1"), 0, "addresses resolved: 0 of 1 shared", "");
}

const CU_TestInfo maxwell_tests[] = {TEST(schedule_chooses_bits_around_the_stack),
                                     TEST(a_maxas_heading_gives_the_shared_memory),
                                     TEST(an_address_survives_its_guarded_update),
                                     TEST(compiled_code_is_clean_in_every_notation),
                                     TEST(a_missing_control_word_is_not_guessed),
                                     TEST(hex_listings_are_edited_in_their_control_words),
                                     TEST(a_texture_phase_follows_the_reuse_bits),
                                     TEST(fix_changes_one_field_of_a_shared_word),
                                     TEST(the_model_has_pairs_and_four_banks),
                                     TEST(three_xmads_make_a_product),
                                     TEST(addresses_are_followed),
                                     CU_TEST_INFO_NULL};
