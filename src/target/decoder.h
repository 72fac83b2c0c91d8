// Turns words into instructions with their accesses. What does not depend on an instruction's register numbers and
// constants is worked out once, and kept for every word that differs only in those.
#pragma once

#include "base/memory.h"
#include "target/access.h"

enum { SHAPE_PLACES = 1 << 13 };

// A zeroed one is ready.
struct decoder {
    ARRAY(struct word) decisive_bits;  // by an opcode's place in isa_decodings; zero until it is needed
    ARRAY(struct shape) shapes;
    uint16_t *places;  // by hash: a shape, plus one
};

enum decoding_result { DECODED, UNKNOWN_WORD, NO_SUCH_REGISTER };

// Fills in what the instruction's word says, and lists the reads, then the writes. Zero registers and PT are left out,
// and an instruction that never runs has none.
enum decoding_result decode_in_place(struct decoder *decoder, const struct isa_architecture *architecture,
                                     struct instruction *instruction, struct access accesses[MOST_ACCESSES]);

static inline enum decoding_result decode_word(struct decoder *decoder, const struct isa_architecture *architecture,
                                               struct word word, struct instruction *instruction,
                                               struct access accesses[MOST_ACCESSES]) {
    instruction->word = word;
    return decode_in_place(decoder, architecture, instruction, accesses);
}

void decoder_free(struct decoder *decoder);
