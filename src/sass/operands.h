// An instruction's modifiers and operands as values, for the analyses that ask what it computes.
#pragma once

#include "sass/kernel.h"

// RZ, URZ, PT and UPT.
enum { ZERO_REGISTER = REGISTER_COUNT };

// clang-format off
#define MODIFIERS(M)                                                                                             \
    M(X) M(EX) M(HI) M(WIDE) M(SX32) M(L) M(R) M(W) M(U8) M(S8) M(U16) M(S16) M(U32) M(S32) M(U64) M(S64) M(32)  \
    M(64) M(128) M(256) M(F64) M(LT) M(EQ) M(LE) M(GT) M(NE) M(GE) M(T) M(F) M(AND) M(OR) M(XOR) M(LUT) M(PAND) \
    M(IDX) M(BFLY)
// clang-format on

#define MODIFIER_BIT(name) MODIFIER_##name,
enum modifier { MODIFIERS(MODIFIER_BIT) MODIFIER_OTHER };
#define MODIFIER(name) (UINT64_C(1) << MODIFIER_##name)

uint64_t modifiers_of(const struct instruction *instruction);

enum operand_kind {
    OPERAND_NAME,
    OPERAND_REGISTER,
    OPERAND_PREDICATE,
    OPERAND_NUMBER,
    OPERAND_CONSTANT,
    OPERAND_ADDRESS
};

// Optional operands are listed with their defaults. In brackets it is (reg << shift) + uniform + number.
struct operand {
    enum operand_kind kind;
    uint16_t reg;
    uint16_t uniform;
    uint8_t shift;
    uint8_t bank;
    bool negated;
    bool inverted;
    bool is_obscure;  // it has a selector, a relocation or something else that is not described here
    int64_t number;
    const char *name;  // of a special register, or ""
};

size_t list_operands(const struct kernel *kernel, uint32_t index, struct operand operands[ISA_MOST_OPERANDS]);

// How many registers an operand has, or 0 for one that is not accessed.
unsigned operand_width(const struct kernel *kernel, const struct instruction *instruction, unsigned reg, bool is_write);

// The bytes that each lane moves in a load, a store or an atomic operation.
unsigned bytes_per_lane(uint64_t modifiers);
