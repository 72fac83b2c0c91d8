#include <stdio.h>

#include "cli/commands.h"

#define VERSION "0.1.0"

static enum exit_status run(const struct options *options) {
    if (options->help) {
        struct text help = {0};
        add_help(&help, options);
        fputs(help.chars, stdout);
        text_free(&help);
        return STATUS_CLEAN;
    }
    if (options->version) {
        puts("warplint " VERSION);
        return STATUS_CLEAN;
    }
    if (options->command == COMMAND_EXPLAIN) return run_explain(options);
    return options->command == COMMAND_DUMP ? run_dump(options) : run_check(options);
}

void print_error(const char *message) {
    struct text line = {0};
    text_add_printable(&line, message);
    fprintf(stderr, "warplint: error: %s\n", text_string(&line));
    text_free(&line);
}

int main(int count, char **arguments) {
    struct options options;
    struct text error = {0};
    enum exit_status status = parse_options(count, arguments, &options, &error) ? run(&options) : STATUS_TROUBLE;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail(&error, "cannot write to standard output");
        status = STATUS_TROUBLE;
    }
    if (error.length > 0) print_error(error.chars);
    text_free(&error);
    options_free(&options);
    return (int)status;
}
