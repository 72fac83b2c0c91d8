// A second look at a missing wait: can the branches on the way really go as the path needs?
#pragma once

#include "flow/cfg.h"

// An access that may be outstanding, and the instruction that it would clash with.
struct suspicion {
    uint16_t first;
    uint8_t count;
    bool is_write;
    uint32_t later;
};

// False only if every path without a wait, from any instruction that makes such an access, takes branches that
// contradict each other or that instruction's guard. `steps` is what the search may spend; with none left it says true.
bool may_really_happen(const struct kernel *kernel, const struct cfg *cfg, struct suspicion suspicion, size_t *steps);
