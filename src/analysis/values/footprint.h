// What a warp's addresses cost the memory system.
#pragma once

#include "analysis/values/lanes.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128, BANK_BYTES = 4, SHARED_BANKS = 32 };

// In a load or store of whole matrices, each lane gives the address of one row.
enum { MATRIX_ROWS = 8, MATRIX_ROW_BYTES = 16 };

static inline uint32_t lanes_with_rows(unsigned matrices) {
    return matrices > 0 && matrices * MATRIX_ROWS < WARP_LANES ? (1U << MATRIX_ROWS * matrices) - 1 : ALL_LANES;
}

// Passes are 0 where the address is not known.
struct shared_footprint {
    uint8_t passes;
    uint8_t fewest_passes;
    uint8_t degree;  // the most different words in one bank, among lanes that are served together
    uint8_t bank;
    uint8_t lanes[2];  // two that meet there
    // Adding `padding` bytes after every `row_bytes` would leave `padded_passes`. 0 if nothing helps.
    uint8_t padding;
    uint8_t padded_passes;
    uint32_t row_bytes;
};

// So are sectors.
struct global_footprint {
    uint8_t sectors;
    uint8_t fewest_sectors;
    uint8_t lines;
    uint32_t stride;  // from one lane to the next, if that is the same throughout
};

struct access_facts {
    struct shared_footprint shared;
    struct global_footprint global;
    uint8_t bytes;  // for each lane; 0 if it was not reached
    uint8_t warp;
    bool has_unknown_base;
    bool lanes_may_skip;  // nothing is known about its guard or a branch before it, and all lanes were counted
};

struct shared_footprint shared_footprint_of(const struct lanes *address, uint32_t active, unsigned bytes, bool gathers);
struct global_footprint global_footprint_of(const struct lanes *address, uint32_t active, unsigned bytes);
// The same for addresses that are known outright.
unsigned shared_passes(const uint32_t addresses[WARP_LANES], uint32_t active, unsigned bytes, bool gathers);
