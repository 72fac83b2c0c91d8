// Changes control bits in a listing, in its own dialect and encoding, and leaves every other byte as it is.
#pragma once

#include "base/file.h"
#include "input/text/dialect.h"
#include "transform/line_moves.h"

// Replaces an occurrence of some ASCII text, counted from the start of a line. With no old text, it adds a line
// before that one or after it.
struct splice {
    uint32_t line;
    uint32_t column;  // from 0, or UINT32_MAX if the text may be on a later line
    uint32_t occurrence;
    uint32_t order;
    struct text old;
    struct text new;
};

// The lines of one instruction take the place of another's, with whatever splices have made of them.
struct line_move {
    struct line_range to;
    struct line_range from;
    uint32_t new_lines;  // how many they are in the end
};

struct splices {
    ARRAY(struct splice) list;
    ARRAY(struct line_move) moves;  // in the order of their places
};

// What turns an instruction's control field from `old` into `new`.
void splice_control(struct splices *splices, const struct kernel *kernel, uint32_t index, struct control old,
                    struct control new);
// The hex words that hold the control fields of whole groups. They stay where they are when instructions move.
void splice_control_words(struct splices *splices, const struct kernel *edited);
// The line for an instruction that an edit has added.
void splice_addition(struct splices *splices, const struct kernel *kernel, uint32_t index);
// Puts the instruction `from` of a kernel that is as it was read in the place of the instruction `to`.
void splice_move(struct splices *splices, const struct kernel *kernel, uint32_t to, uint32_t from);
// False if some old text is not there, as when a no-break space or a colour code is inside it.
bool apply_splices(struct splices *splices, struct bytes original, struct text *result);
void splices_free(struct splices *splices);

// Whether it has a counter or a mask of two digits, in a text that does not say how those are written.
static inline bool needs_dialect(const struct kernel *kernel, struct control control) {
    return kernel->source->dialect_is_open &&
           ((control.read_counter & control.write_counter) != NO_COUNTER || control.wait_mask > 9);
}
