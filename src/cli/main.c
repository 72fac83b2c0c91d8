#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/commands.h"

static enum exit_status run(const struct options *options) {
    if (options->help) {
        struct text help = {0};
        add_help(&help, options);
        fputs(help.chars, stdout);
        text_free(&help);
        return STATUS_CLEAN;
    }
    if (options->version) {
        puts("warplint " WARPLINT_VERSION);
        return STATUS_CLEAN;
    }
    enum exit_status (*const commands[COMMAND_COUNT])(const struct options *) = {
        run_check, run_dump, run_cycles, run_fix, run_report, run_diff, run_explain};
    return commands[options->command](options);
}

// Inputs are mapped, so one that a build cuts short meanwhile faults.
static void on_lost_input(int number) {
    static const char message[] = "warplint: error: an input was cut short while it was being read\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_TROUBLE);
}

void print_error(const char *message) {
    struct text line = {0};
    text_add_printable(&line, message);
    fprintf(stderr, "warplint: error: %s\n", text_string(&line));
    text_free(&line);
}

enum exit_status give_up(struct text *error) {
    print_error(text_string(error));
    text_free(error);
    return STATUS_TROUBLE;
}

int main(int count, char **arguments) {
    struct options options;
    struct text error = {0};
    signal(SIGBUS, on_lost_input);
    signal(SIGXFSZ, SIG_IGN);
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
