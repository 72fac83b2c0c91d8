// How often a loop runs, found by running it.
#pragma once

#include "analysis/values/steps.h"

// It holds in the lanes that take the jump, call or exit at the end of a block.
struct outline branch_condition(const struct machine *machine, const struct block *block);

// The machine holds the registers on the way in. Returns 0 if the count does not follow from them.
uint64_t count_trips(struct machine *machine, const struct steps *program, const struct cfg *cfg,
                     const struct loops *loops, uint32_t loop, size_t *steps);
// Whether the loop writes the register, and only with sums that it is a term of.
bool is_only_added_to(const struct steps *program, const struct cfg *cfg, const struct loops *loops, uint32_t loop,
                      unsigned reg);
