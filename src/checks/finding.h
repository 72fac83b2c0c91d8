// What is said about one problem.
#pragma once

#include "checks/rules.h"
#include "sass/kernel.h"

// Instructions first to last, run in that order.
struct span {
    uint32_t first;
    uint32_t last;
};

struct path {
    ARRAY(struct span) spans;
};

struct finding {
    const struct rule *rule;
    uint32_t instruction;
    uint32_t related;                   // or NO_INSTRUCTION
    const struct source_line *comment;  // what it is about, if not the instruction
    // A few words to put beside each of the two, or NULL.
    const char *label;
    const char *related_label;
    struct text message;
    struct text fix;
    struct text hint;
    struct path path;  // from the related instruction, if that crosses blocks
    size_t order;
};

struct findings {
    ARRAY(struct finding) list;
    size_t suppressed;
};

// The result is valid until the next one is added.
struct finding *add_finding(struct findings *findings, const struct rule *rule, uint32_t instruction);
void finding_free(struct finding *finding);
// By position, and within one instruction in the order they were added.
void sort_findings(struct findings *findings);
void clear_findings(struct findings *findings);

// Like printf, for three more conversions that take an instruction's index or a register:
// %O an opcode with its modifiers, %A "on line 3" or "at 0x0030", %R a register under the author's name for it.
// Of the usual ones it has only %s and %u.
void describe(struct text *text, const struct kernel *kernel, const char *format, ...);
