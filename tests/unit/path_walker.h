// A second opinion: it follows every path through a small kernel, and applies the hardware's rules to the whole history
// of each. It shares the tables with the abstract interpreter, and nothing else.
#pragma once

#include "sass/kernel.h"

// Sets of instructions, one bit each, at which a register is touched too soon.
struct verdict {
    uint64_t stalls;
    uint64_t waits;
};

// For at most 64 instructions, with direct branches, calls and returns.
struct verdict walk_paths(const struct kernel *kernel);
