// Compiled kernels that hand memory over too soon. testdata/listings/ has the cases that are written by hand.
#include <glob.h>

#include "tests/unit/support.h"

static void expect_rule(const char *source) {
    const int stem = (int)(strlen(source) - strlen(".cu"));
    struct text code = read_whole_file(source), command = {0}, rule = {0};
    const char *name = strstr(code.chars, "// expect: ") + strlen("// expect: ");
    text_format(&rule, "[%.*s]", (int)strcspn(name, "\n"), name);
    text_set(&command, "$W --select hazard --fail-on warning %.*s.bad.cubin", stem, source);
    expect_run(command.chars, 1, rule.chars, "");
    text_set(&command, "$W --select hazard --fail-on note %.*s.good.cubin", stem, source);
    expect_run(command.chars, 0, "0 errors, 0 warnings", "");
    text_free(&code);
    text_free(&command);
    text_free(&rule);
}

static void each_bug_is_named_and_its_fix_is_clean(void) {
    glob_t sources;
    CU_ASSERT_EQUAL_FATAL(glob("testdata/kernels/handover/*.cu", 0, NULL, &sources), 0);
    for (size_t i = 0; i < sources.gl_pathc; i++) expect_rule(sources.gl_pathv[i]);
    globfree(&sources);
}

static void a_finding_shows_both_instructions_and_the_path(void) {
    const char *command = "$W --select hazard $K/handover/store-then-bulk-copy.bad.cubin";
    expect_run(command, 0, "<- written here", "");
    expect_run(command, 0, "<- read here\n  path: 0x00c0..0x00e0 -> 0x00f0..0x0110\n  fix: put fence.proxy.async", "");
}

static void a_fix_names_its_source_line(void) {
    expect_run("$W --select hazard $K/handover/thread-pipeline.bad.cubin", 0, "(thread-pipeline.cu:19)", "");
}

static void a_read_after_the_release_is_not_only_told_to_wait(void) {
    expect_run("$W --select hazard $K/handover/arrive-before-read.bad.cubin", 0, "give the stage back only after", "");
}

static void freed_registers_are_not_said_to_be_overwritten(void) {
    expect_run("$W --select hazard --kernel ^registers_are_given_up testdata/listings/asynchronous.cuasm", 0,
               "<- given up here", "");
}

static void fix_waits_for_a_load_before_its_release(void) {
    expect_run("$W fix $K/handover/release-under-load.bad.cubin -o $T/k && $W --select hazard --fail-on note $T/k", 0,
               "changed 1 control field", "");
}

static void fix_refuses_an_unwritten_address(void) {
    expect_run("$W fix $K/handover/policy-miscompile.bad.cubin -o $T/k || test ! -e $T/k", 0, "",
               "control bits alone cannot mend");
}

static void the_stages_can_be_printed(void) {
    expect_run("$W dump --state buffers --kernel '^three_stages$' testdata/listings/copies.cuasm", 0,
               "thread 0: shared 0x2000, thread 0: shared 0x0, thread 0: shared 0x1000", "");
    expect_run("$W dump --state buffers --kernel '^a_prologue_of_unknown_length' testdata/listings/copies.cuasm", 0,
               "thread 0: shared 0x2000, thread 0: shared 0x200\n", "");
}

static void an_operand_past_the_last_register_is_illegal(void) {
    expect_run("echo '[B------:R-:W0:Y:S15] LDS.128 R252, [R0] ;' > $T/k.cuasm && $W --arch sm_86 $T/k.cuasm", 1,
               "R254 is the last there is [illegal-operand]", "");
    expect_run("echo '[B------:R-:W0:Y:S15] LDS.64 R252, [R0] ;' > $T/k.cuasm && $W --arch sm_86 $T/k.cuasm", 0,
               "0 errors", "");
}

static void an_unwritten_register_is_followed_through_a_counted_move(void) {
    expect_run(
        "printf '.section .text.k\\n.other k,@\"STO_CUDA_ENTRY\"\\n[B------:R-:W0:Y:S15] R2UR UR4, R7 ;\\n"
        "[B0-----:R-:W-:Y:S15] STS [UR4], RZ ;\\n' > $T/k.cuasm && $W --arch sm_86 $T/k.cuasm",
        1, "computed from R7", "");
}

const CU_TestInfo handover_tests[] = {TEST(the_stages_can_be_printed),
                                      TEST(each_bug_is_named_and_its_fix_is_clean),
                                      TEST(a_finding_shows_both_instructions_and_the_path),
                                      TEST(a_fix_names_its_source_line),
                                      TEST(a_read_after_the_release_is_not_only_told_to_wait),
                                      TEST(freed_registers_are_not_said_to_be_overwritten),
                                      TEST(fix_waits_for_a_load_before_its_release),
                                      TEST(fix_refuses_an_unwritten_address),
                                      TEST(an_operand_past_the_last_register_is_illegal),
                                      TEST(an_unwritten_register_is_followed_through_a_counted_move),
                                      CU_TEST_INFO_NULL};
