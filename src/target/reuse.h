// How an instruction's sources lie in the register banks, and in the slots of the reuse cache in front of them.
#pragma once

#include "base/memory.h"
#include "target/access.h"

enum { SLOTS = 3 };

// A number for each bank.
typedef uint16_t bank_row __attribute__((vector_size(MOST_BANKS * sizeof(uint16_t))));
#define EVERY_BANK ((bank_row){0, 1, 2, 3})

// The general registers that a fixed-latency instruction reads.
struct operand_reads {
    bank_row in_bank[SLOTS];
    bank_row without_slot;
    uint8_t first[SLOTS];
    uint8_t flags[SLOTS];  // the control bits that set each slot's reuse
    uint8_t banks;
    bool is_tensor;
    uint8_t kept;      // slots, as bits: those with .reuse
    uint8_t repeated;  // and those whose register an earlier slot reads too
};

void find_operand_reads(struct operand_reads *reads, const struct instruction *instruction);

// All four counts at once.
static inline uint64_t bank_counts(const struct operand_reads *reads, unsigned slot) {
    return (uint64_t)reads->in_bank[slot];
}

static inline bool slot_is_read(const struct operand_reads *reads, unsigned slot) {
    return bank_counts(reads, slot) != 0;
}

static inline unsigned sum_of_banks(bank_row row) {
    return (unsigned)((uint64_t)row * UINT64_C(0x0001000100010001) >> 48);
}

static inline unsigned most_in_a_bank(bank_row row) {
    return MAX(MAX(row[0], row[1]), MAX(row[2], row[3]));
}

static inline unsigned slot_width(const struct operand_reads *reads, unsigned slot) {
    return sum_of_banks(reads->in_bank[slot]);
}

// What a slot looks for in each bank. A wide operand is known by its first register there.
static inline bank_row cache_tags(const struct operand_reads *reads, unsigned slot, unsigned warp) {
    const uint16_t first = reads->first[slot];
    return ((EVERY_BANK - first) & (uint16_t)(reads->banks - 1)) + (uint16_t)((warp + 1) << 9 | first);
}

enum meeting { CACHE_PASSES, CACHE_HITS, CACHE_EVICTS };

// What a later instruction does to a cached operand. One that displaces half of a pair has spoilt it.
enum meeting meet_in_cache(const struct operand_reads *kept, const struct operand_reads *later, unsigned slot);
