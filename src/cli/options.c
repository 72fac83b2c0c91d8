#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "input/text/dialect.h"

enum { CHECK = 1 << COMMAND_CHECK, DUMP = 1 << COMMAND_DUMP, ALL = (1 << COMMAND_COUNT) - 1 };
enum { MOST_THREADS = 1024, HELP_COLUMN = 24 };

struct option {
    const char *name;
    const char *value_name;
    unsigned commands;
    // Either reads the value, or names the flag to set.
    bool (*read)(struct options *options, const char *value, struct text *error);
    size_t flag;
    const char *help;
};

static const struct {
    const char *name;
    const char *operands;
    const char *purpose;
    const char *examples;
} commands[COMMAND_COUNT] = {
    {"check", "[OPTION...] FILE...", "Lint the control bits of cubins, libraries and SASS text.",
     "  warplint libkernels.so\n"
     "  warplint check --arch sm_90 --kernel gemm --format json build/\n"
     "  warplint check --arch sm_86 loop.cuasm\n"},
    {"dump", "[OPTION...] FILE...", "List instructions with their control bits.",
     "  warplint dump --kernel softmax model.cubin\n"
     "  warplint dump --dialect turingas gemm.cuasm\n"},
    {"explain", "[RULE]", "Describe one rule, or list them all.", "  warplint explain unsafe-stall\n"},
};

static bool refuse(struct text *error, const char *what, const char *value, const char *nearest,
                   const char *otherwise) {
    if (nearest) return fail(error, "unknown %s '%s'; did you mean '%s'?", what, value, nearest);
    return fail(error, "unknown %s '%s'; %s", what, value, otherwise);
}

static bool read_list(struct options *options, const char *list, struct text *error,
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
    PUSH(options->targets, target);
    return true;
}

static bool add_rules(uint64_t *set, const char *name, struct text *error) {
    *set |= rules_named(name);
    return rules_named(name) || refuse_rule(error, name);
}

static bool select_rule(struct options *options, const char *name, struct text *error) {
    return add_rules(&options->selected, name, error);
}

static bool ignore_rule(struct options *options, const char *name, struct text *error) {
    return add_rules(&options->ignored, name, error);
}

static bool read_targets(struct options *options, const char *value, struct text *error) {
    return read_list(options, value, error, read_target);
}

static bool read_selected(struct options *options, const char *value, struct text *error) {
    return read_list(options, value, error, select_rule);
}

static bool read_ignored(struct options *options, const char *value, struct text *error) {
    return read_list(options, value, error, ignore_rule);
}

static bool read_pattern(struct options *options, const char *value, struct text *error) {
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code_free(options->kernel_pattern);
    options->kernel_pattern = pcre2_compile((PCRE2_SPTR)value, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    if (options->kernel_pattern) return true;
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(code, message, sizeof message);
    return fail(error, "--kernel '%s': %s, at offset %zu", value, (const char *)message, offset);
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

static bool read_format(struct options *options, const char *value, struct text *error) {
    options->format = strcmp(value, json_report.name) == 0 ? &json_report : &text_report;
    return strcmp(value, options->format->name) == 0 || refuse(error, "format", value, NULL, "choose text or json");
}

static bool read_fail_on(struct options *options, const char *value, struct text *error) {
    for (options->fail_on = 0; options->fail_on < SEVERITY_COUNT; options->fail_on++)
        if (strcmp(value, severity_name(options->fail_on)) == 0) return true;
    return refuse(error, "severity", value, NULL, "choose error, warning or note");
}

static bool read_threads(struct options *options, const char *value, struct text *error) {
    char *end = NULL;
    options->threads = strtoul(value, &end, 10);
    return (*end == '\0' && options->threads >= 1 && options->threads <= MOST_THREADS) ||
           fail(error, "-j takes a number of threads from 1 to %d, not '%s'", MOST_THREADS, value);
}

#define FLAG(member) NULL, offsetof(struct options, member)

static const struct option option_table[] = {
    {"--arch", "LIST", ALL, read_targets, 0, "pick images from a binary, or name the architecture of text"},
    {"--kernel", "REGEX", ALL, read_pattern, 0, "pick kernels by mangled or demangled name"},
    {"--dialect", "NAME", ALL, read_dialect, 0, "the text notation: read by check, written by dump"},
    {"--from", "NAME", DUMP, read_input_dialect, 0, "the text notation to read"},
    {"--scan", NULL, CHECK | DUMP, FLAG(scan), "search every byte of any file for GPU code"},
    {"--format", "text|json", CHECK, read_format, 0, "the form of the report"},
    {"--select", "LIST", CHECK, read_selected, 0, "run only these rules or groups"},
    {"--ignore", "LIST", CHECK, read_ignored, 0, "leave out these rules or groups"},
    {"--fail-on", "SEVERITY", CHECK, read_fail_on, 0, "exit 1 from error (the default), warning or note"},
    {"--allow-unchecked", NULL, CHECK, FLAG(allow_unchecked), "exit 0 even if something could not be checked"},
    {"--registers", NULL, DUMP, FLAG(registers), "show what each instruction reads and writes"},
    {"--blocks", NULL, DUMP, FLAG(blocks), "show where each basic block can go"},
    {"-j", "N", ALL, read_threads, 0, "threads; the default is one for each core"},
    {"--help", NULL, ALL, FLAG(help), "show this help"},
    {"--version", NULL, ALL, FLAG(version), "show the version"},
};

// Gives the value too, if it is attached as in --arch=sm_86 or -j4.
static const struct option *find_option(const char *argument, const char **value, struct text *error) {
    struct suggestion suggestion = {0};
    if (strcmp(argument, "-h") == 0) argument = "--help";
    for (const struct option *option = option_table; option < option_table + COUNT_OF(option_table); option++) {
        suggest(&suggestion, argument, option->name);
        if (!starts_with(argument, option->name)) continue;
        const char *rest = argument + strlen(option->name);
        *value = *rest ? rest + (*rest == '=') : NULL;
        if (!*rest || (option->value_name && (*rest == '=' || option->name[1] != '-'))) return option;
    }
    refuse(error, "option", argument, suggestion.best, "try 'warplint --help'");
    return NULL;
}

static bool read_option(struct options *options, char ***next, struct text *error) {
    const char *value = NULL;
    const struct option *option = find_option(**next, &value, error);
    if (!option) return false;
    if (!(option->commands >> options->command & 1))
        return fail(error, "%s does not apply to '%s'", option->name, commands[options->command].name);
    if (!option->read) {
        *((bool *)options + option->flag) = true;
        return true;
    }
    if (!value) value = *++*next;
    return value ? option->read(options, value, error)
                 : fail(error, "%s needs a value: %s", option->name, option->value_name);
}

bool parse_options(int count, char **arguments, struct options *options, struct text *error) {
    *options = (struct options){.format = &text_report, .threads = MIN(available_cores(), MOST_THREADS)};
    for (unsigned command = 0; count > 1 && command < COMMAND_COUNT; command++) {
        if (strcmp(arguments[1], commands[command].name) != 0) continue;
        options->command = command;
        options->named_command = true;
    }
    bool only_operands = false;
    for (char **next = arguments + MIN(count, 1 + options->named_command); *next; next++) {
        if (only_operands || (*next)[0] != '-' || (*next)[1] == '\0')
            PUSH(options->operands, *next);
        else if (strcmp(*next, "--") == 0)
            only_operands = true;
        else if (!read_option(options, &next, error))
            return false;
    }
    if (options->command == COMMAND_CHECK) options->input_dialect = options->dialect;
    if (options->help || options->version) return true;
    if (options->command == COMMAND_EXPLAIN)
        return options->operands.count <= 1 || fail(error, "'explain' takes one rule");
    return options->operands.count > 0 || fail(error, "no input file; try 'warplint --help'");
}

void options_free(struct options *options) {
    free(options->operands.items);
    free(options->targets.items);
    pcre2_code_free(options->kernel_pattern);
}

void add_help(struct text *text, const struct options *options) {
    const unsigned command = options->command;
    text_format(text, "usage: warplint %s %s\n\n%s\n", options->named_command ? commands[command].name : "[COMMAND]",
                commands[command].operands, commands[command].purpose);
    if (command != COMMAND_EXPLAIN) {
        text_add(text, "A FILE is recognised by its content, - is standard input, and a directory is searched.\n");
        for (unsigned i = 0; !options->named_command && i < COMMAND_COUNT; i++)
            text_format(text, "%s  %-*s%s\n", i == 0 ? "\nCommands (the default is check):\n" : "", HELP_COLUMN - 2,
                        commands[i].name, commands[i].purpose);
        text_add(text, "\nOptions:\n");
        for (const struct option *option = option_table; option < option_table + COUNT_OF(option_table); option++)
            if (option->commands >> command & 1)
                text_format(text, "  %s %-*s%s\n", option->name, HELP_COLUMN - 3 - (int)strlen(option->name),
                            option->value_name ? option->value_name : "", option->help);
    }
    text_format(text, "\nExamples:\n%s", commands[command].examples);
    if (command == COMMAND_CHECK)
        text_add(text, "\nExit status: 0 clean, 1 findings, 2 bad usage or input, 3 something was not checked.\n");
}
