#include "driver/option_table.h"

#include <stdlib.h>
#include <string.h>

#include "input/text/dialect.h"

enum {
    CHECK = 1 << WARPLINT_CHECK,
    DUMP = 1 << WARPLINT_DUMP,
    CYCLES = 1 << WARPLINT_CYCLES,
    FIX = 1 << WARPLINT_FIX,
    REPORT = 1 << WARPLINT_REPORT,
    DIFF = 1 << WARPLINT_DIFF,
    EXPLAIN = 1 << WARPLINT_EXPLAIN,
    SCHEDULE = 1 << WARPLINT_SCHEDULE,
    LSP = 1 << WARPLINT_LSP,
    REWRITING = FIX | SCHEDULE,
    ALL = ((1 << COMMAND_COUNT) - 1) & ~LSP,
    LINTING = CHECK | REPORT | DIFF,
    MODELLING = LINTING | CYCLES | REWRITING | LSP,
};
enum { MOST_THREADS = 1024 };

const warplint_command_info command_table[COMMAND_COUNT] = {
    {"check", "[OPTION...] FILE...", "text|json|sarif|markdown",
     "Lint the control bits of cubins, libraries and SASS text.",
     "  warplint libkernels.so\n"
     "  warplint check --arch sm_86 --kernel gemm --format json build/\n"
     "  warplint check --select hazard --arch sm_86 loop.cuasm\n",
     "0 clean, 1 findings, 2 bad usage or input, 3 something was not checked"},
    {"dump", "[OPTION...] FILE...", "text", "List instructions with their control bits.",
     "  warplint dump --kernel sgemm model.cubin\n"
     "  warplint dump --dialect turingas gemm.cuasm\n",
     "0 listed, 2 bad usage or input, 3 something could not be decoded"},
    {"cycles", "[OPTION...] FILE...", "text|json", "Estimate cycles, and say where they go.",
     "  warplint cycles --kernel gemm --trips 128 --memory l2 model.cubin\n"
     "  warplint cycles --gpu a6000 --grid 32,32 --block 256 --kernel gemm model.cubin\n"
     "  warplint cycles --warps 16 --timeline --set register-cache=off gemm.cuasm\n",
     "0 estimated, 2 bad usage or input, 3 something could not be estimated"},
    {"fix", "[OPTION...] FILE -o OUT", "text", "Repair unsafe control bits.",
     "  warplint fix gemm.cuasm --diff\n"
     "  warplint fix --advice model.cubin -o tuned.cubin\n",
     "0 clean or repaired, 1 beyond repair, 2 bad usage or input, 3 something was not checked"},
    {"report", "[OPTION...] FILE... -o OUT", "html|text", "Write a page of each kernel's hazards and stalls.",
     "  warplint report libkernels.so -o report.html\n"
     "  warplint report --format text --kernel gemm model.cubin\n",
     "as for check; the report is written in any case"},
    {"diff", "[OPTION...] OLD NEW", "text|json|markdown", "Compare two builds.",
     "  warplint diff --threshold 2 old.cubin model.cubin\n"
     "  warplint diff --equivalent --kernel sgemm gemm.cuasm model.cubin\n",
     "0 no worse, 1 a new error, too slow or not equivalent, 2 bad usage or input, 3 something was not checked"},
    {"explain", "[RULE]", "text", "Describe one rule, or list them all.", "  warplint explain unsafe-stall\n", NULL},
    {"schedule", "[OPTION...] FILE -o OUT", "text", "Choose every control bit, and reorder.",
     "  warplint schedule gemm.cuasm --diff\n"
     "  warplint schedule --reorder model.cubin -o tuned.cubin\n",
     "0 scheduled, 1 no control bits make it safe, 2 bad usage or input, 3 something was not checked"},
    {"lsp", "[OPTION...]", "text", "Serve an editor, on standard input and output.", "  warplint lsp --select hazard\n",
     "0 the editor shut it down, 1 the editor left without that, 2 bad usage or a broken message"},
};

bool refuse(struct text *error, const char *what, const char *value, const char *nearest, const char *otherwise) {
    if (nearest) return fail(error, "unknown %s '%s'; did you mean '%s'?", what, value, nearest);
    return fail(error, "unknown %s '%s'; %s", what, value, otherwise);
}

bool read_list(struct options *options, const char *list, struct text *error,
               bool (*read_item)(struct options *options, const char *item, struct text *error)) {
    char *copy = copy_text(list, strlen(list));
    bool read = true;
    for (char *rest = copy; read && rest;) {
        const char *item = strsep(&rest, ",");
        read = read_item(options, item + strspn(item, " "), error);
    }
    free(copy);
    return read;
}

static bool read_target(struct options *options, const char *item, struct text *error) {
    struct target target;
    size_t length = parse_target(item, &target);
    if (length == 0 || item[length] != '\0')
        return refuse(error, "architecture", item, NULL, "write it like sm_86 or sm_90a");
    if (!is_real_target(target))
        return fail(error, "--arch %s names no GPU that warplint knows; warplint(1) lists them", item);
    PUSH(options->targets, target);
    return true;
}

static bool read_targets(struct options *options, const char *value, struct text *error) {
    return read_list(options, value, error, read_target);
}

static bool name_dialect(const struct dialect **dialect, const char *value, struct text *error) {
    struct text names = {0};
    struct suggestion suggestion = {0};
    text_add(&names, "choose from");
    for (const struct dialect *const *known = all_dialects; *known; known++) {
        text_format(&names, "%s %s", known == all_dialects ? "" : ",", (*known)->name);
        suggest(&suggestion, value, (*known)->name);
    }
    *dialect = find_dialect(value);
    if (!*dialect) refuse(error, "dialect", value, suggestion.best, names.chars);
    text_free(&names);
    return *dialect != NULL;
}

static bool read_dialect(struct options *options, const char *value, struct text *error) {
    return name_dialect(&options->dialect, value, error);
}

static bool read_input_dialect(struct options *options, const char *value, struct text *error) {
    return name_dialect(&options->input_dialect, value, error);
}

static bool read_threads(struct options *options, const char *value, struct text *error) {
    char *end = NULL;
    options->threads = strtoul(value, &end, 10);
    return (*end == '\0' && options->threads >= 1 && options->threads <= MOST_THREADS) ||
           fail(error, "-j takes a number of threads from 1 to %d, not '%s'", MOST_THREADS, value);
}

static bool read_selected(struct options *options, const char *value, struct text *error) {
    (void)error;
    PUSH(options->selections, value);
    return true;
}

static bool read_ignored(struct options *options, const char *value, struct text *error) {
    (void)error;
    PUSH(options->exclusions, value);
    return true;
}

// Each is tried alone first, so that an error's offset is in the user's own text.
static bool read_pattern(struct options *options, const char *value, struct text *error) {
    struct text problem = {0};
    struct text *all = &options->kernel_patterns;
    const bool is_first = !options->kernel_pattern;
    pcre2_code_free(options->kernel_pattern);
    options->kernel_pattern = compile_user_pattern(value, &problem);
    text_truncate(all, is_first ? 0 : all->length - 1);
    text_format(all, "%s(?:%s\\E))", is_first ? "(?|" : "|", value);
    if (options->kernel_pattern && !is_first) {
        pcre2_code_free(options->kernel_pattern);
        options->kernel_pattern = compile_user_pattern(all->chars, &problem);
    }
    if (!options->kernel_pattern) fail(error, "--kernel %s", problem.chars);
    text_free(&problem);
    return options->kernel_pattern != NULL;
}

static bool read_excluded(struct options *options, const char *value, struct text *error) {
    while (starts_with(value, "./")) value += 2;
    size_t length = strlen(value);
    while (length > 1 && value[length - 1] == '/') length--;
    char *glob = copy_text(value, length);
    PUSH(options->excluded.list, keep_option_string(options, glob));
    free(glob);
    return *value || fail(error, "--exclude takes a pattern, such as docs or '*.md'");
}

static bool read_format(struct options *options, const char *value, struct text *error) {
    static const char names[FORMAT_COUNT][9] = {"text", "json", "sarif", "html", "markdown"};
    const char *formats = command_table[options->command].formats;
    for (options->format = 0; options->format < FORMAT_COUNT; options->format++)
        if (strcmp(value, names[options->format]) == 0 && strstr(formats, value)) return true;
    return fail(error, "unknown format '%s'; choose %s", value, formats);
}

static bool read_fail_on(struct options *options, const char *value, struct text *error) {
    options->has_fail_on = true;
    return parse_severity(value, &options->fail_on) ||
           refuse(error, "severity", value, NULL, "choose error, warning or note");
}

static bool read_threshold(struct options *options, const char *value, struct text *error) {
    char *end = NULL;
    options->threshold = strtod(value, &end);
    return (end != value && !end[*end == '%'] && options->threshold >= 0) ||
           fail(error, "--threshold takes a percentage, such as 2 or 0.5; not '%s'", value);
}

static bool read_state(struct options *options, const char *value, struct text *error) {
#define STATE_NAME(id, name) name,
    static const char *const names[] = {"", STATE_KINDS(STATE_NAME)};
    for (options->state = STATE_NONE + 1; options->state < COUNT_OF(names); options->state++)
        if (strcmp(value, names[options->state]) == 0) return true;
    return refuse(error, "analysis", value, NULL, "choose stalls, counters, values, liveness, dependences or buffers");
}

#define MEMBER(name) NULL, offsetof(struct options, name)

const struct option option_table[] = {
    {{"--arch", "LIST", ALL | LSP, "pick images from a binary, or name the architecture of text"}, read_targets, 0},
    {{"--kernel", "REGEX", ALL, "pick kernels by mangled or demangled name; may be repeated"}, read_pattern, 0},
    {{"--exclude", "GLOB", LINTING | CYCLES | DUMP, "skip the files and folders that match"}, read_excluded, 0},
    {{"--dialect", "NAME", ALL | LSP, "the notation of the text that is read, or that dump writes"}, read_dialect, 0},
    {{"--from", "NAME", DUMP, "the text notation to read"}, read_input_dialect, 0},
    {{"--scan", NULL, ALL & ~EXPLAIN, "search every byte of any file for GPU code"}, MEMBER(scan)},
    {{"--format", "FORM", LINTING | CYCLES, "the form of the output: "}, read_format, 0},
    {{"-o", "OUT", REWRITING | REPORT, "the file to write; - is standard output"}, MEMBER(output)},
    {{"--in-place", NULL, REWRITING, "replace the input"}, MEMBER(in_place)},
    {{"--diff", NULL, REWRITING, "show the changes"}, MEMBER(diff)},
    {{"--advice", NULL, FIX, "also apply the advice that needs only control bits"}, MEMBER(advice)},
    {{"--reorder", NULL, SCHEDULE, "also move instructions within their blocks"}, MEMBER(reorder)},
    {{"--threshold", "PERCENT", DIFF, "exit 1 if a kernel or loop is that much slower"}, read_threshold, 0},
    {{"--equivalent", NULL, DIFF, "exit 1 unless each kernel provably computes the same"}, MEMBER(equivalent)},
    {{"--select", "LIST", LINTING | LSP, "run only these rules or groups"}, read_selected, 0},
    {{"--ignore", "LIST", LINTING | LSP, "leave out these rules or groups"}, read_ignored, 0},
    {{"--all", NULL, LINTING | LSP, "show everything, not only the costliest"}, MEMBER(all)},
    {{"--ungrouped", NULL, CHECK, "list the hazards that another finding stands for, too"}, MEMBER(ungrouped)},
    {{"--fail-on", "SEVERITY", CHECK | REPORT, "exit 1 from error (the default), warning or note"}, read_fail_on, 0},
    {{"--allow-unchecked", NULL, LINTING | CYCLES, "exit 0 even if something could not be checked"},
     MEMBER(allow_unchecked)},
    {{"--baseline", "FILE", CHECK, "report only findings that are not in it"}, MEMBER(baseline)},
    {{"--write-baseline", "FILE", CHECK, "accept today's findings, and write them there"}, MEMBER(new_baseline)},
    {{"--config", "FILE", LINTING | LSP, "read this, and do not look for a .warplint"}, MEMBER(configuration)},
    {{"--no-config", NULL, LINTING | LSP, "read no configuration"}, MEMBER(no_configuration)},
    {{"--gpu", "NAME", MODELLING, "the chip, such as h100; 'cycles --gpu list' names them"}, read_gpu, 0},
    {{"--grid", "X,Y,Z", MODELLING & ~LSP, "with --gpu, estimate the whole launch"}, read_grid, 0},
    {{"--dynamic-shared", "BYTES", MODELLING, "the shared memory that the launch asks for"}, read_dynamic_shared, 0},
    {{"--block", "X,Y,Z", MODELLING, "the block's shape"}, read_block, 0},
    {{"--param", "INDEX=VALUE", MODELLING, "a kernel argument, counting from 0"}, read_arguments, 0},
    {{"--warps", "N", MODELLING & ~(CHECK | LSP), "warps on the SM"}, read_warps, 0},
    {{"--trips", "[ADDRESS=]N", MODELLING | DUMP, "how often every loop runs, or the one that starts there"},
     read_trips,
     0},
    {{"--branch", "ADDRESS=WAY", MODELLING | DUMP, "taken or not-taken"}, read_branches, 0},
    {{"--memory", "LEVEL", MODELLING | DUMP, "where loads hit: l1, l2, dram, or for a launch auto"}, read_memory, 0},
    {{"--set", "KEY=VALUE", MODELLING | DUMP, "change a parameter of the model"}, read_settings, 0},
    {{"--parameters", NULL, CYCLES, "list the parameters, for the --arch given"}, MEMBER(parameters)},
    {{"--timeline", NULL, CYCLES, "show each warp's issues, waits and counters"}, MEMBER(settings.timeline)},
    {{"--registers", NULL, DUMP, "show what each instruction reads and writes"}, MEMBER(registers)},
    {{"--blocks", NULL, DUMP, "show where each basic block can go"}, MEMBER(blocks)},
    {{"--schedule", NULL, DUMP, "show each line's issue cycle, slack, waits and room to move"}, MEMBER(shows_schedule)},
    {{"--state", "ANALYSIS", DUMP, "show what stalls, counters, values, liveness, dependences or buffers knows"},
     read_state,
     0},
    {{"--manual", NULL, EXPLAIN, "write all rules as a manual page"}, MEMBER(manual)},
    {{"--stdio", NULL, LSP, "change nothing; some editors pass this"}, MEMBER(stdio)},
    {{"-j", "N", ALL, "threads; the default is one for each core"}, read_threads, 0},
};

const size_t option_count = COUNT_OF(option_table);

static const struct option *find_option(const char *name, struct text *error) {
    struct suggestion suggestion = {0};
    for (const struct option *option = option_table; option < option_table + option_count; option++) {
        const char *known = option->info.name + (*name == '-' ? 0 : strspn(option->info.name, "-"));
        if (strcmp(name, known) == 0) return option;
        suggest(&suggestion, name, known);
    }
    suggest(&suggestion, name, "--help");
    suggest(&suggestion, name, "--version");
    refuse(error, "option", name, suggestion.best, "try 'warplint --help'");
    return NULL;
}

bool set_option(struct options *options, const char *name, const char *value, struct text *error) {
    const struct option *option = find_option(name, error);
    if (!option) return false;
    const warplint_option_info *info = &option->info;
    if (!(info->commands >> options->command & 1))
        return fail(error, "%s does not apply to '%s'", info->name, command_table[options->command].name);
    if (!value != !info->value_name)
        return value ? fail(error, "%s takes no value", info->name)
                     : fail(error, "%s needs a value: %s", info->name, info->value_name);
    void *member = (char *)options + option->member;
    if (value) value = keep_option_string(options, value);
    PUSH(options->given, (struct given_option){info, value});
    if (!value) return *(bool *)member = true;
    if (!option->read) *(const char **)member = value;
    return !option->read || option->read(options, value, error);
}
