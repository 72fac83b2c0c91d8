// How an encoding family lays its instructions out in a file. Everything else works on 128-bit words, which have the
// control field in one place whatever the family.
#pragma once

#include "target/instruction.h"

struct codec {
    // Fills in each instruction's word, with its control field, and its address.
    void (*load)(const uint8_t *code, size_t count, struct instruction *instructions);
    void (*store)(uint8_t *code, size_t index, struct word word);
    // The modifier that nvdisasm adds to an aliased opcode for what its operands amount to, or "".
    const char *(*alias)(struct word word);
};

extern const struct codec maxwell_codec, volta_codec;

static inline const struct codec *codec_of(enum family family) {
    static const struct codec *const codecs[FAMILY_COUNT] = {
        [FAMILY_MAXWELL] = &maxwell_codec, [FAMILY_VOLTA] = &volta_codec};
    return codecs[family];
}

// In bytes from the start of the code.
static inline uint32_t address_of_index(const struct isa_family *family, size_t index) {
    return (uint32_t)((family->group ? index + index / family->group + 1 : index) * family->instruction_bytes);
}

// The address that compilers give a branch to it: that of its control word, if it is the first of its group.
static inline uint32_t label_of_index(const struct isa_family *family, size_t index) {
    const bool leads = family->group && index % family->group == 0;
    return address_of_index(family, index) - leads * family->instruction_bytes;
}

// How many instructions lie before that address. A control word stands for the instruction after it.
static inline uint64_t instructions_before(const struct isa_family *family, uint64_t address) {
    const uint64_t words = address / family->instruction_bytes;
    return family->group ? words - (words + family->group) / (family->group + 1U) : words;
}

// The instruction that starts at an address, or NO_INSTRUCTION if that is none of the first `limit`.
static inline uint32_t index_of_address(const struct isa_family *family, int64_t address, size_t limit) {
    if (address < 0 || address % family->instruction_bytes != 0) return NO_INSTRUCTION;
    const uint64_t index = instructions_before(family, (uint64_t)address);
    return index < limit ? (uint32_t)index : NO_INSTRUCTION;
}

// What the offset of a relative branch counts from.
static inline int64_t address_after(const struct isa_family *family, size_t index) {
    return (int64_t)address_of_index(family, index) + family->instruction_bytes;
}

// An instruction's control field as a group's control word holds it, and the reverse.
static inline uint64_t shared_control(struct word word, size_t place) {
    return word_field(word, STALL_BIT, CONTROL_BITS) << place * CONTROL_BITS;
}

static inline uint64_t with_shared_control(uint64_t control_word, struct word word, size_t place) {
    return (control_word & ~shared_control((struct word){{UINT64_MAX, UINT64_MAX}}, place)) |
           shared_control(word, place);
}

static inline struct word word_in_group(uint64_t bits, uint64_t control_word, size_t place) {
    struct word word = {{bits}};
    word_set_field(&word, STALL_BIT, CONTROL_BITS, control_word >> place * CONTROL_BITS);
    return word;
}
