// One instruction of a line: its control field, its text, and what the comments beside it add.
#pragma once

#include "input/text/builder.h"

struct statement_reader {
    struct builder *builder;
    struct pattern control;
    unsigned control_line;  // where that last matched
    struct pattern annotations;
    struct pattern overlay;
    struct pattern drained;
    struct pattern targets;
    struct pattern hidden;
    struct text respelt;
    // An instruction of a hex listing waits here for the line with its second half.
    struct split_line waiting;
    bool is_waiting;
    // The last word on a line of its own, and how many of its fields have been taken, in a family that shares them.
    uint64_t control_word;
    uint32_t control_word_line;
    unsigned fields_taken;
};

struct statement_reader statement_reader_for(struct builder *builder);
void statement_reader_free(struct statement_reader *reader);

bool starts_with_control(struct statement_reader *reader, struct slice code);
// Reads from the start of `code`, and returns what follows the statement.
struct slice read_statement(struct statement_reader *reader, struct slice code);
// Takes the current line if it only completes the waiting instruction. Otherwise reports that one as incomplete.
bool complete_statement(struct statement_reader *reader);
