// Which registers hold a value that something later needs.
#pragma once

#include "flow/dataflow.h"
#include "target/register_set.h"

// A zeroed one is ready, and keeps its memory from kernel to kernel.
struct liveness {
    // By block.
    ARRAY(struct register_set) at_entry;
    ARRAY(struct register_set) at_exit;
    struct solver solver;
};

// Turns what is needed after a block into what is needed before it.
typedef void need_transfer(void *context, const struct kernel *kernel, const struct block *block,
                           struct register_set *needed);

// A register is live if some path reads it before an unguarded write. Code outside the section is not looked into.
void find_liveness(struct liveness *liveness, const struct kernel *kernel, const struct cfg *cfg);
void live_before(const struct kernel *kernel, uint32_t index, struct register_set *live);

// The same for a narrower idea of need. Past its limit on steps it takes everything to be needed, and returns false.
bool find_needs(struct liveness *liveness, const struct kernel *kernel, const struct cfg *cfg, need_transfer *transfer,
                void *context);
void liveness_free(struct liveness *liveness);
