// Where instructions come from: an L0 cache and a stream buffer in each sub-core, over one L1 cache.
#pragma once

#include "model/cache.h"
#include "target/architecture.h"

enum { INSTRUCTIONS_PER_LINE = 8, MOST_PREFETCH = 64 };

struct instruction_memory {
    const uint32_t *parameters;
    bool always_hits;
    struct cache shared;
    struct stream {
        struct cache cache;
        uint32_t next_line;  // the buffer holds this one and those after it
        uint64_t arrivals[MOST_PREFETCH];
    } streams[SUB_CORE_COUNT];
};

void instruction_memory_reset(struct instruction_memory *memory, const uint32_t *parameters, bool is_cold,
                              size_t instructions);
// Puts a line in every cache, as an earlier run would have.
void instruction_memory_warm(struct instruction_memory *memory, uint32_t line);
// When a line that is asked for now is in that sub-core's L0 cache.
uint64_t fetch_line(struct instruction_memory *memory, unsigned sub_core, uint32_t line, uint64_t now);
void instruction_memory_free(struct instruction_memory *memory);
