// The command line.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "output/report.h"

enum exit_status { STATUS_CLEAN, STATUS_FINDINGS, STATUS_TROUBLE, STATUS_UNCHECKED };

enum command { COMMAND_CHECK, COMMAND_DUMP, COMMAND_EXPLAIN, COMMAND_COUNT };

struct dialect;

struct options {
    enum command command;
    bool named_command;
    bool help;
    bool version;
    ARRAY(const char *) operands;
    ARRAY(struct target) targets;
    pcre2_code *kernel_pattern;
    const struct dialect *dialect;
    const struct dialect *input_dialect;
    const struct report_format *format;
    uint64_t selected;
    uint64_t ignored;
    enum severity fail_on;
    bool allow_unchecked;
    bool scan;
    bool registers;
    bool blocks;
    size_t threads;
};

bool parse_options(int count, char **arguments, struct options *options, struct text *error);
void options_free(struct options *options);
void add_help(struct text *text, const struct options *options);
