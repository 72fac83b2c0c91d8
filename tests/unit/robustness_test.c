// Hostile names, failing outputs, limits, and what the fuzzers once found.
#include <glob.h>

#include "tests/fuzz/targets.h"
#include "tests/unit/support.h"

static void names_stay_text_in_every_output(void) {
    static const char *const commands[] = {"check",
                                           "check --format json",
                                           "check --format sarif",
                                           "dump",
                                           "cycles",
                                           "cycles --format json",
                                           "fix --diff",
                                           "report --format text",
                                           "report -o -",
                                           "diff testdata/diff/descriptor.old.cuasm",
                                           "diff --format json testdata/diff/descriptor.old.cuasm",
                                           "check --write-baseline - --format json"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct outcome outcome = run_shell(
            "name=$(printf '<img src=x>\\\\\\047\\033[31m\\377<!--'); "
            "printf '// arch: sm_86\\nFunction:</script>\"\\033]0;\\377\\n--:-:0:-:2\\tLDS R4, "
            "[R2];\\n--:-:-:-:2\\tMOV R5, R4;\\n' > \"$T/$name\"; $W %s \"$T/$name\" 2>&1",
            commands[i]);
        const char *output = outcome.output.chars;
        EXPECT(outcome.status < 2 && strstr(output, "script>") && !strpbrk(output, "\033\377"), "%s: %.300s",
               commands[i], output);
        if (strstr(commands[i], "json") && !strstr(commands[i], "baseline"))
            EXPECT(outcome.json != NULL, "%s: %.300s", commands[i], output);
        if (strstr(commands[i], "-o -"))
            EXPECT(!strstr(output, "<img") && !strstr(output, "</script>\\\"") && !strstr(output, "<!--"),
                   "markup got into the page");
        outcome_free(&outcome);
    }
}

static void a_failing_output_leaves_no_file(void) {
#define THEN_LIST "; status=$?; echo \"[$(ls -A $T)]\"; exit $status"
    expect_run("$W $K/calls.cubin > /dev/full", 2, "", "cannot write to standard output");
    expect_run("$W report $K/calls.cubin -o /dev/full", 2, "", "No space left on device");
    expect_run("(ulimit -f 8; $W report $K/calls.cubin -o $T/page)" THEN_LIST, 2, "[]", "File too large");
    expect_run("echo kept > $T/page; (ulimit -f 8; $W report $K/calls.cubin -o $T/page); cat $T/page", 0, "kept",
               "File too large");
    expect_run("$W fix $K/calls.cubin -o $T/absent/out" THEN_LIST, 2, "[]", "cannot write: No such file");
    expect_run("ln -s loop $T/loop; $W fix $K/calls.cubin -o $T/loop" THEN_LIST, 2, "[loop]",
               "levels of symbolic links");
    expect_run("ln -s loop $T/loop; $W $T/loop", 2, "", "levels of symbolic links");
    expect_run("cp $K/calls.cubin $T; ln -s . $T/again; $W $T", 0, "0 errors", "");
    expect_run(
        "cp testdata/cases/raw-wide.cuasm $T/a; chmod 640 $T/a; ln -s a $T/b; $W fix --in-place $T/b && stat -c '%A' "
        "$T/a $T/b",
        0, "-rw-r-----\nl", "");
    expect_run("{ env --default-signal=PIPE $W cycles --timeline $K/patterns.fatbin; echo $? >&2; } | true", 0, "",
               "141");
    expect_run(
        "mkfifo $T/in; timeout --preserve-status -s INT 0.2 env --default-signal=INT $W report $T/in -o "
        "$T/page" THEN_LIST,
        130, "[in]", "");
}

static void output_is_the_same_on_any_number_of_threads(void) {
    expect_run(
        "for command in check 'check --format sarif' 'cycles --format json' 'report -o -' 'check --write-baseline -'; "
        "do\n"
        "for j in 1 5; do $W $command -j$j $K/patterns.fatbin $K/calls.cubin testdata/listings $K/tile.o > $T/$j 2>&1; "
        "done; cmp $T/1 $T/5 || exit 1; done; test -s $T/1",
        0, "", "");
}

static void refuses_past_its_limits(void) {
#define NEST(depth)                                                                                                    \
    "awk 'BEGIN { for (i = 0; i < " depth                                                                              \
    "; i++) print \"L\" i \": [B------:R-:W-:-:S01] NOP ;\"; while (i--) print \"[B------:R-:W-:-:S05] @P0 BRA `(L\" " \
    "i \") ;\" }' | "
    expect_run(NEST("65") "$W cycles --arch sm_86 -", 3, "its loops nest more than 64 deep", "");
    expect_run(NEST("3000") "$W --arch sm_86 -", 0, "0 errors", "");
    expect_run(NEST("4") "$W cycles --trips 4000000000 --arch sm_86 -", 3, "more than 1e+14 cycles", "");
    expect_run("{ cat testdata/cases/raw-wide.cuasm; head -c 2000000 /dev/zero | tr '\\0' x; } | $W -", 2,
               "1 unchecked", "1 MiB long at most");
    // The first entry's unpacked size is 56 bytes into its header.
    expect_run("cp $K/tile.zstd.fatbin $T/bomb; " PATCH("$T/bomb", "16 + 56 + 4", "\\377") "$W $T/bomb", 2, "", "MiB");
    expect_run("$W --kernel '^(.*.*.*)*(.*)*[!?]{3}' $K/tile.sm_86.cubin", 2, "", "backtracks too much");
}

// Each of 200 loads is in flight across 3,000 branches. The last instruction reads one, with or without its wait.
#define LOADS_IN_FLIGHT(wait)                                                                                     \
    "awk 'BEGIN { for (i = 0; i < 200; i++) printf \"[B------:R-:W%d:-:S02] LDS R%d, [R2] ;\\n\", i % 6, 8 + i; " \
    "for (i = 0; i < 3000; i++) printf \"[B------:R-:W-:-:S05] @P0 BRA `(L%d) ;\\n[B------:R-:W-:-:S05] NOP "     \
    ";\\nL%d:\\n\", i, i; "                                                                                       \
    "print \"[B" wait ":R-:W-:-:S05] MOV R4, R207 ;\" }' | $W --select hazard --arch sm_86 -"

static void many_loads_across_many_branches_are_checked(void) {
    expect_run(LOADS_IN_FLIGHT("-1----"), 0, "0 errors, 0 warnings, 0 unchecked in 1 kernel", "");
    expect_run(LOADS_IN_FLIGHT("------"), 1, "1 error, 0 warnings, 0 unchecked in 1 kernel", "");
}

// A file is named after its target, then a hyphen.
static void replays_what_the_fuzzers_found(void) {
    glob_t files;
    CU_ASSERT_EQUAL_FATAL(glob("testdata/fuzz/*-*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct text input = read_whole_file(files.gl_pathv[i]);
        char *target = strrchr(files.gl_pathv[i], '/') + 1;
        target[strcspn(target, "-")] = '\0';
        EXPECT(run_fuzz_target(target, bytes_of_text(&input)), "there is no target %s", target);
        text_free(&input);
    }
    globfree(&files);
}

const CU_TestInfo robustness_tests[] = {TEST(names_stay_text_in_every_output),
                                        TEST(a_failing_output_leaves_no_file),
                                        TEST(output_is_the_same_on_any_number_of_threads),
                                        TEST(refuses_past_its_limits),
                                        TEST(many_loads_across_many_branches_are_checked),
                                        TEST(replays_what_the_fuzzers_found),
                                        CU_TEST_INFO_NULL};
