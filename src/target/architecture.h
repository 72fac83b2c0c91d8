// The GPUs that files name, and the tables that each has.
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "target/isa.h"

enum { WORD_BYTES = 4, WARP_LANES = 32, MOST_BLOCK_THREADS = 1024, SUB_CORE_COUNT = 4, NAMED_BARRIERS = 16 };

// A GPU as a file names it, such as sm_90a. It need not be one that the tables know.
struct target {
    unsigned sm;
    char suffix;
};

// NULL for an architecture that is not in the tables.
const struct isa_architecture *find_architecture(unsigned sm);

// Accepts sm_90a, and the spellings SM90a, sm90 and 90. Returns the characters used, or 0.
size_t parse_target(const char *string, struct target *target);
// Whether nvcc has ever had it. From these on, a target may have the suffix a, or f.
bool is_real_target(struct target target);
enum { FIRST_SPECIFIC_SM = 90, FIRST_FAMILY_SM = 100 };
void add_target(struct text *text, struct target target);

static inline int compare_targets(struct target a, struct target b) {
    return a.sm != b.sm ? ORDER(a.sm, b.sm) : ORDER(a.suffix, b.suffix);
}

static inline const struct isa_family *family_of(const struct isa_architecture *architecture) {
    return &isa_families[architecture->family];
}
