// A sub-core's register file: its banks with their read ports, and the cache in front of them. The core model and the
// rules about reuse and conflicts both run on this.
#pragma once

#include "target/reuse.h"

struct banks {
    // A warp and a register, or 0. Tensor operations have a cache of their own: ptxas keeps their operands across other
    // instructions that read the same slot, as it does with no others.
    bank_row cached[2][SLOTS];
    uint64_t next_read[MOST_BANKS];  // in cycles times ports
};

// Counts the reads that miss the cache. Any read evicts what its bank and slot held, unless it keeps its own value.
static inline bank_row read_through_cache(struct banks *banks, const struct operand_reads *reads, unsigned warp) {
    bank_row missed = reads->without_slot, *cached = banks->cached[reads->is_tensor];
#pragma GCC unroll 3
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        const bank_row tags = cache_tags(reads, slot, warp), unread = (bank_row)(reads->in_bank[slot] == 0);
        const uint16_t if_kept = (uint16_t) - (reads->kept >> slot & 1);
        const uint16_t unless_repeated = (uint16_t)((reads->repeated >> slot & 1) - 1);
        missed += reads->in_bank[slot] & (bank_row)(cached[slot] != tags) & unless_repeated;
        cached[slot] = (cached[slot] & unread) | (tags & if_kept & ~unread);
    }
    return missed;
}

// Allocate holds an instruction until its reads fit in the window that follows. Returns the cycles that it is held
// beyond `cycle`. An operation with more reads than a window has room for spreads them over twice their number.
static inline unsigned reserve_ports(struct banks *banks, bank_row missed, uint64_t cycle, unsigned ports,
                                     unsigned window) {
    const unsigned most = most_in_a_bank(missed);
    const uint64_t room = (uint64_t)(most > window ? 2 * most : window) * ports;
    uint64_t start = (cycle + 1) * ports, if_read[MOST_BANKS], last = 0;
    unsigned held = 0;
#pragma GCC unroll 4
    for (unsigned bank = 0; bank < MOST_BANKS; bank++) {
        if_read[bank] = -(uint64_t)(missed[bank] != 0);
        last = MAX(last, (banks->next_read[bank] + missed[bank]) & if_read[bank]);
    }
    for (; last > start + room; start += ports) held++;
#pragma GCC unroll 4
    for (unsigned bank = 0; bank < MOST_BANKS; bank++)
        banks->next_read[bank] = MAX(banks->next_read[bank], start & if_read[bank]) + missed[bank];
    return held;
}
