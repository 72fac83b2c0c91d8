// What the test suites share. Tests run from the top of the tree.
#pragma once

#include <CUnit/CUnit.h>
#include <jansson.h>

#include "input/text/listing.h"
#include "ir/loader.h"
#include "policy/filter.h"

#define TEST(function) \
    { #function, function }

extern const CU_TestInfo base_tests[], codegen_tests[], command_tests[], container_tests[], dialect_tests[],
    diff_tests[], digest_tests[], equivalence_tests[], feasibility_tests[], filter_tests[], fix_tests[], graph_tests[],
    handover_tests[], input_tests[], jump_table_tests[], launch_tests[], library_tests[], listing_tests[],
    manual_tests[], maxwell_tests[], model_tests[], pair_tests[], paste_tests[], path_tests[], pattern_tests[],
    profile_tests[], random_schedule_tests[], robustness_tests[], schedule_tests[], server_tests[], short_cut_tests[],
    syntax_tests[], team_tests[], value_tests[];

// Like CU_ASSERT, and a failure shows the formatted values.
#define EXPECT(condition, ...) expect_that((condition), __FILE__, __LINE__, __VA_ARGS__)
bool expect_that(bool condition, const char *file, unsigned line, const char *format, ...) PRINTF_LIKE(4);
#define EXPECT_TEXT(actual, expected) \
    EXPECT(strcmp((actual), (expected)) == 0, "got \"%s\", not \"%s\"", (actual), (expected))
#define EXPECT_WITHIN(actual, part) \
    EXPECT(strstr((actual), (part)) != NULL, "no \"%s\" in \"%.600s\"", (part), (actual))

// A seeded generator: a number below `limit`.
uint64_t random_below(uint64_t *state, uint64_t limit);

struct text read_whole_file(const char *path);

// Reads and checks a listing in this process. The result has a line for each thing said:
//   LINE RULE MESSAGE; fix: FIX[; hint: HINT]      LINE:COLUMN syntax MESSAGE      unchecked REASON      refused
//   MESSAGE
struct text check_listing(struct bytes listing, unsigned sm);
// The same with the perf rules too.
struct text advise_on_listing(struct bytes listing);
// Adds a word after the loader's others.
void add_next_word(struct loader *loader, struct word word);
struct bytes bytes_of(const char *string);
// Calls `visit` for each kernel. Anything wrong with the listing fails the test.
void read_kernels(const char *listing, void (*visit)(void *context, const struct kernel *kernel), void *context);

struct outcome {
    int status;
    struct text output;
    struct text errors;
    json_t *json;  // if the output is JSON
};

// Runs a shell command, in which $W is warplint, $K the test kernels' folder and $T an empty folder.
struct outcome run_shell(const char *format, ...) PRINTF_LIKE(1);
void outcome_free(struct outcome *outcome);
// `output` must be part of what it prints. So must `errors` of standard error, which is otherwise empty.
void expect_run(const char *command, int status, const char *output, const char *errors);

// Overwrites bytes of a file, given as octal escapes. The bad cubin's code starts at 0x600.
#define PATCH(file, offset, bytes) \
    "printf '" bytes "' | dd of=" file " bs=1 seek=$((" offset ")) conv=notrunc 2>/dev/null; "
