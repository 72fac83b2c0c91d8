// Where a kernel's instructions came from, and what else the input said around them. No analysis reads this.
#pragma once

#include "target/instruction.h"

// What a comment forbids `schedule` and `fix` to change.
enum { PINS_BITS = 1, PINS_PLACE = 2 };

// Where an instruction stands in a text input.
struct source_line {
    uint32_t number;
    uint32_t length;
    const char *text;
    bool shows_control;  // not if the bits are only in hex words
    bool is_bare;        // it has no control bits yet
    uint8_t pins;
    // The control field, or the annotations, and the instruction's own text: where they start in the line, and end.
    uint32_t field[2];
    uint32_t statement[2];
    // Where a hex word holds the control fields of a group of instructions: its line, or 0, and its bits.
    uint32_t control_line;
    uint64_t control_word;
};

// One step of an inlining chain.
struct source_frame {
    const char *file;  // or NULL
    const struct source_frame *caller;
    uint32_t line;
    uint32_t file_size;  // as it was compiled, or 0
    bool is_library;
};

enum { DEEPEST_INLINING = 64 };

// The source that an instruction was compiled from. Of an inlining chain, it is the frame that its author would look
// at.
struct source_place {
    const char *file;  // or NULL
    uint32_t line;
    uint32_t file_size;
    const struct source_frame *innermost;  // or NULL
};

struct dialect;

// What the author of a text input calls a register.
struct register_name {
    uint16_t reg;
    const char *text;
};

struct suppression {
    const char *rule;
    uint32_t instruction;  // or NO_INSTRUCTION for the whole kernel
    struct source_line line;
};

// Its lists are by an instruction's origin. Strings belong to the input.
struct source_map {
    bool is_text;
    // Why the kernel cannot be checked, as far as the reader could tell; empty if it can.
    struct text unread;
    // Why it can be analysed, and yet not be called clean.
    struct text doubt;
    bool lacks_lines;                   // some of the text could not be read, so what is here is not the kernel
    size_t unread_slots;                // the instructions of code that was not decoded
    struct text *demangled;             // filled in when it is first asked for
    ARRAY(struct source_place) places;  // for each instruction, or for none

    // Of a binary.
    const uint8_t *code;
    ARRAY(uint32_t) named;  // the instructions whose addresses its attributes may hold
    bool has_line_table;
    bool has_second_form;    // its cubin holds the code once more, in a form that warplint does not read
    bool marks_spills;       // its compiler says which instructions are spills and reloads
    ARRAY(uint32_t) spills;  // those

    // Of a text.
    ARRAY(struct source_line) lines;
    ARRAY(struct register_name) register_names;
    ARRAY(struct suppression) suppressions;
    const struct dialect *dialect;
    bool dialect_is_open;  // it reads the same in two dialects, which would write a counter differently
    // How a sibling dialect would read each control field.
    const char *other_dialect;
    ARRAY(struct control) other_controls;
};
