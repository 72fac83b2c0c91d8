#include "cli/help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 26 };

static void print_option(const char *name, const char *value_name, const char *help, const char *choices) {
    printf("  %s %-*s%s%s\n", name, HELP_COLUMN - 3 - (int)strlen(name), value_name ? value_name : "", help, choices);
}

static void print_options(warplint_command command) {
    fputs("\nOptions:\n", stdout);
    for (size_t i = 0; warplint_option_at(i); i++) {
        const warplint_option_info *option = warplint_option_at(i);
        if (option->commands >> command & 1)
            print_option(option->name, option->value_name, option->help,
                         strcmp(option->name, "--format") == 0 ? warplint_command_at(command)->formats : "");
    }
    print_option("--help", NULL, "show this help", "");
    print_option("--version", NULL, "show the version", "");
}

void print_help(warplint_command command, bool is_named) {
    const warplint_command_info *info = warplint_command_at(command);
    printf("usage: warplint %s %s\n\n%s\n", is_named ? info->name : "[COMMAND]", info->operands, info->purpose);
    if (command == WARPLINT_FIX || command == WARPLINT_SCHEDULE)
        puts("FILE is recognised by its content, and - is standard input.");
    else if (command != WARPLINT_EXPLAIN && command != WARPLINT_LSP)
        puts("A FILE is recognised by its content, - is standard input, and a directory is searched.");
    if (!is_named) puts("\nCommands (the default is check; each has its own --help):");
    for (size_t i = 0; !is_named && warplint_command_at(i); i++)
        printf("  %-*s%s\n", HELP_COLUMN - 2, warplint_command_at(i)->name, warplint_command_at(i)->purpose);
    if (command != WARPLINT_EXPLAIN) print_options(command);
    printf("\nExamples:\n%s", info->examples);
    if (info->statuses) printf("\nExit status: %s.\n", info->statuses);
}
