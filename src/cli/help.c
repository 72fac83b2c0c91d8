#include <string.h>

#include "cli/option_table.h"

enum { HELP_COLUMN = 26 };

static void add_options(struct text *text, enum command command) {
    text_add(text, "\nOptions:\n");
    for (const struct option *option = option_table; option->name; option++)
        if (option->commands >> command & 1)
            text_format(text, "  %s %-*s%s%s\n", option->name, HELP_COLUMN - 3 - (int)strlen(option->name),
                        option->value_name ? option->value_name : "", option->help,
                        strcmp(option->name, "--format") == 0 ? command_table[command].formats : "");
}

void add_help(struct text *text, const struct options *options) {
    const struct command_facts *command = &command_table[options->command];
    text_format(text, "usage: warplint %s %s\n\n%s\n", options->named_command ? command->name : "[COMMAND]",
                command->operands, command->purpose);
    if (options->command != COMMAND_EXPLAIN)
        text_add(text, "A FILE is recognised by its content, - is standard input, and a directory is searched.\n");
    for (unsigned i = 0; !options->named_command && i < COMMAND_COUNT; i++)
        text_format(text, "%s  %-*s%s\n", i == 0 ? "\nCommands (the default is check; each has its own --help):\n" : "",
                    HELP_COLUMN - 2, command_table[i].name, command_table[i].purpose);
    if (options->command != COMMAND_EXPLAIN) add_options(text, options->command);
    text_format(text, "\nExamples:\n%s", command->examples);
    if (command->statuses) text_format(text, "\nExit status: %s.\n", command->statuses);
}
