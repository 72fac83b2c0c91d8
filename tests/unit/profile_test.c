// Nsight Compute reports. These are written here, field by field, around the test data's cubins.
#include <stdlib.h>
#include <unistd.h>

#include "input/profile.h"
#include "tests/unit/support.h"

enum { VARINT = 0, DELIMITED = 2, LOAD_ADDRESS = 0x7f0000 };

struct made_launch {
    const char *cubin;
    const char *kernel;
    unsigned version;
    uint64_t cycles;
    uint64_t samples;  // at each instruction
    uint64_t dram_bytes;
    uint64_t trips;  // of the instructions from `loop` up to `after`
    unsigned loop, after, length;
    unsigned grid;
};

static void add_varint(struct text *message, uint64_t number) {
    for (; number >= 0x80; number >>= 7) text_add_char(message, (char)(number | 0x80));
    text_add_char(message, (char)number);
}

static void add_number(struct text *message, unsigned field, uint64_t number) {
    add_varint(message, field << 3 | VARINT);
    add_varint(message, number);
}

// Frees the part, as does the next.
static void add_part(struct text *message, unsigned field, struct text part) {
    add_varint(message, field << 3 | DELIMITED);
    add_varint(message, part.length);
    text_add_bytes(message, text_string(&part), part.length);
    text_free(&part);
}

static void add_framed(struct text *file, struct text message) {
    for (unsigned i = 0; i < 4; i++) text_add_char(file, (char)(message.length >> 8 * i));
    text_add_bytes(file, text_string(&message), message.length);
    text_free(&message);
}

static struct text text_of(const char *string) {
    struct text text = {0};
    text_add(&text, string);
    return text;
}

static struct text with_number(unsigned field, uint64_t number) {
    struct text message = {0};
    add_number(&message, field, number);
    return message;
}

static const char *const metric_names[] = {"device__attribute_display_name",
                                           "gpc__cycles_elapsed.max",
                                           "dram__bytes_read.sum",
                                           "inst_executed",
                                           "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
                                           "launch__grid_size"};

static struct text metric_of(const struct made_launch *made, unsigned name) {
    enum { WARPS = 1056 * 8 };
    struct text metric = with_number(1, name), value = {0};
    if (name == 0) add_part(&value, 1, text_of("NVIDIA H100 80GB HBM3"));
    if (name > 0) add_number(&value, 5, name == 1 ? made->cycles : name == 5 ? 1056 : made->dram_bytes);
    add_part(&metric, 2, value);
    for (unsigned address = 0; (name == 3 || name == 4) && address < made->length; address += 16) {
        const uint64_t runs = address >= made->loop && address < made->after ? made->trips : 1;
        struct text instance = {0};
        add_part(&instance, 1, with_number(5, LOAD_ADDRESS + address));
        add_part(&instance, 2, with_number(5, name == 3 ? runs * WARPS : made->samples));
        add_part(&metric, 3, instance);
    }
    return metric;
}

// The one launch is in it twice.
static struct text report_of(const struct made_launch *made) {
    struct text file = {0}, contents = {0}, names = {0}, module = with_number(1, 42), block = with_number(1, 1);
    add_part(&module, 4, read_whole_file(made->cubin));
    add_framed(&contents, module);
    for (unsigned copy = 0; copy < 2; copy++) {
        struct text launch = {0};
        add_part(&launch, 5, text_of(made->kernel));
        add_part(&launch, 10, with_number(1, made->grid));
        add_part(&launch, 11, with_number(1, 256));
        for (unsigned i = 0; i < COUNT_OF(metric_names); i++) add_part(&launch, 13, metric_of(made, i));
        add_part(&launch, 15, with_number(1, 42));
        add_framed(&contents, launch);
    }
    for (size_t i = 0; i < COUNT_OF(metric_names); i++) add_part(&names, 1, text_of(metric_names[i]));
    add_number(&block, 2, 2);
    add_part(&block, 4, names);
    add_number(&block, 5, contents.length);
    text_add_bytes(&file, "NVR", 4);
    add_framed(&file, with_number(1, made->version));
    add_framed(&file, block);
    text_add_bytes(&file, contents.chars, contents.length);
    text_free(&contents);
    return file;
}

static struct outcome run_on(const struct made_launch *made, const char *command) {
    char path[] = "/tmp/warplint-profile-XXXXXX";
    struct text report = report_of(made);
    const int descriptor = mkstemp(path);
    EXPECT(write(descriptor, report.chars, report.length) == (ssize_t)report.length, "cannot write %s", path);
    const struct outcome outcome = run_shell("$W %s %s", command, path);
    close(descriptor);
    unlink(path);
    text_free(&report);
    return outcome;
}

static void expect_on(struct made_launch made, const char *command, int status, const char *said) {
    struct outcome outcome = run_on(&made, command);
    text_add(&outcome.output, text_string(&outcome.errors));
    EXPECT(outcome.status == status, "%s gave %d", command, outcome.status);
    EXPECT_WITHIN(text_string(&outcome.output), said);
    outcome_free(&outcome);
}

static double estimated_cycles(struct made_launch made) {
    struct outcome outcome = run_on(&made, "cycles --format json");
    double cycles = 0, measured = 0;
    int index = 0;
    EXPECT(json_unpack(outcome.json, "{s:[{}, {s:{s:F}, s:{s:i, s:F}}!]}", "kernels", "launch", "cycles", &cycles,
                       "measured", "index", &index, "cycles", &measured) == 0 &&
               index == 1 && measured == (double)made.cycles,
           "%.300s", text_string(&outcome.output));
    outcome_free(&outcome);
    return cycles;
}

static const struct made_launch summing = {
    "testdata/kernels/streams.cubin", "sum", 7, 50000, 3, 1 << 20, 100, 0xb0, 0x120, 0x160, 1056};

static void a_report_gives_the_launch_and_its_paths(void) {
    expect_on(summing, "cycles", 0, "us on NVIDIA H100 80GB HBM3\n");
    expect_on(summing, "cycles", 0, ": 100 trips, measured");
    expect_on(summing, "cycles", 0, "50,000  (");
    expect_on(summing, "cycles --block 32", 0, "change nothing, since the report has its own");
    struct outcome outcome = run_on(&summing, "cycles --block 32");
    const char *once = strstr(text_string(&outcome.output), "--block"), *end = once ? strstr(once, "\n\n") : NULL;
    EXPECT(end && !memmem(once + 1, (size_t)(end - once), "--block", strlen("--block")), "%s", once);
    outcome_free(&outcome);
    expect_on(summing, "cycles --format json", 0,
              "\"measured\": {\"executions\": 844800, \"samples\": {\"long scoreboard\": 3.00}}");
    expect_on(summing, "report --format text", 0, "us on NVIDIA H100 80GB HBM3");
}

static void older_and_poorer_reports(void) {
    struct made_launch older = summing, poorer = summing, failed = summing;
    older.grid *= 256;
    failed.grid = 0;
    poorer.length = 0;
    expect_on(failed, "cycles", 3, "so it did not run");
    expect_on(older, "cycles", 0, "It has 1,056 blocks");
    expect_on(poorer, "cycles", 0, "with assumed trip counts, from a report without counts");
    poorer.cubin = "testdata/kernels/tile.sm_90.cubin";
    poorer.kernel = "_Z5saxpyifPKfPf";
    expect_on(poorer, "cycles", 0, "bounds an index; it is taken to be 270336, which the grid just covers");
}

static void the_estimate_uses_counts_and_no_times(void) {
    struct made_launch timed = summing, longer = summing, heavier = summing;
    const double cycles = estimated_cycles(summing);
    timed.cycles = timed.samples = 987654;
    longer.trips *= 10;
    heavier.dram_bytes = 1 << 30;
    EXPECT(estimated_cycles(timed) == cycles, "the measurement changed the estimate");
    EXPECT(estimated_cycles(longer) > 4 * cycles, "the executions did not");
    // That many bytes take 0.32 ms at the nominal rate.
    EXPECT(estimated_cycles(heavier) > 0.32e-3 * 1980e6, "DRAM's bytes did not");
}

static void check_lints_each_kernel_once(void) {
    const struct made_launch faulty = {"testdata/kernels/wgmma-loop.bad.cubin", "k", .version = 7};
    expect_on(faulty, "check", 1, "[async-hazard]");
    expect_on(faulty, "check", 1, "in 1 kernel");
}

static void other_versions_and_damage_are_refused(void) {
    struct made_launch newer = summing, lost = summing;
    newer.version = 8;
    lost.kernel = "absent";
    expect_on(newer, "cycles", 2, "has file version 8; warplint reads version 7");
    expect_on(lost, "cycles", 2, "the report lacks the code of launch 0, absent");
    struct text report = report_of(&summing), error = {0};
    for (size_t size = 11; size < report.length; size += 1 + size / 100) {
        struct profile profile = {0};
        EXPECT(!profile_read((struct bytes){(uint8_t *)report.chars, size}, &profile, &error), "%zu bytes were read",
               size);
        EXPECT_WITHIN(text_string(&error), "cut short or corrupt at offset");
        profile_free(&profile);
    }
    text_free(&report);
    text_free(&error);
}

const CU_TestInfo profile_tests[] = {TEST(a_report_gives_the_launch_and_its_paths),
                                     TEST(the_estimate_uses_counts_and_no_times),
                                     TEST(older_and_poorer_reports),
                                     TEST(check_lints_each_kernel_once),
                                     TEST(other_versions_and_damage_are_refused),
                                     CU_TEST_INFO_NULL};
