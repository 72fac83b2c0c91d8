// The names that TuringAs and maxas sources give to registers, parameters and constants.
#pragma once

#include "input/text/pattern.h"

enum name_block { NAMES_NONE, NAMES_REGISTERS, NAMES_PARAMETERS, NAMES_CONSTANTS, NAMES_SHARED };

struct name {
    char *name;
    char *meaning;
    int reg;  // or -1
};

// A zeroed one is empty.
struct names {
    ARRAY(struct name *) list;
    void *tree;
    enum name_block block;
    unsigned parameter_bytes;
    unsigned shared_bytes;
};

// Takes a line that opens, closes or lies inside a block of names, and returns false for any other. A line that cannot
// be read leaves a message in `error`.
bool read_name_line(struct names *names, struct slice line, struct text *error);
// A name_resolver.
const char *resolve_name(void *names, const char *name, size_t *length);
void names_free(struct names *names);
