// Which values can reach an address or a branch. The others, most of a numerical kernel, need not be followed.
#pragma once

#include "flow/cfg.h"
#include "sass/register_set.h"

struct relevance {
    ARRAY(struct register_set) at_entry;  // by block
    ARRAY(bool) instructions;
    ARRAY(bool) is_stale;  // by block
};

void find_relevance(struct relevance *relevance, const struct kernel *kernel, const struct cfg *cfg);
void relevance_free(struct relevance *relevance);

// Whether a register that a memory instruction reads is part of its address or its guard.
static inline bool is_addressing(const struct instruction *instruction, struct access read) {
    enum { ADDRESS_FIELD = 24 };
    return read.first >= FIRST_UR || behaviour_of(instruction)->space == SPACE_COPY ||
           read.first == word_field(instruction->word, ADDRESS_FIELD, 8);
}
