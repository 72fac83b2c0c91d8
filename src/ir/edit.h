// Inserting and moving instructions. Branches keep leading to the same places. Make a copy of a kernel first,
// with kernel_copy.
#pragma once

#include "ir/kernel.h"
#include "target/decoder.h"

// A branch to `anchor` leads to what is put before it.
struct insertion {
    uint32_t anchor;
    enum placement placement;
    struct word word;  // with its control field
};

// The list is sorted by anchor, and for one anchor in the order that is wanted. Each word is a known instruction that
// names no target.
void kernel_insert(struct kernel *kernel, struct decoder *decoder, const struct insertion *list, size_t count);

// Puts the instruction that is at `first + order[i]` at `first + i`. Nothing may branch to any of them but the first,
// and such a branch leads to whichever is first afterwards.
void kernel_reorder(struct kernel *kernel, uint32_t first, const uint32_t *order, size_t count);
