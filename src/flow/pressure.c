#include "flow/pressure.h"

#include <stdlib.h>

static uint16_t count_general(const struct register_set *live, const struct register_set *written) {
    unsigned count = 0;
    for (unsigned word = 0; word < FIRST_UR / 64; word++)
        count += (unsigned)__builtin_popcountll(live->words[word] & written->words[word]);
    return (uint16_t)count;
}

// A guarded write ends no life, so liveness alone would have its register in use from the kernel's start. Only those
// count that a block so far has written, or one of the same outermost loop.
static uint32_t last_block_with(const struct loops *loops, uint32_t block) {
    uint32_t loop = loops->innermost.items[block];
    while (loop != NO_LOOP && loops->list.items[loop].parent != NO_LOOP) loop = loops->list.items[loop].parent;
    return loop == NO_LOOP ? block : loops->list.items[loop].last_block;
}

static void add_writes(struct register_set *written, const struct kernel *kernel, const struct block *block) {
    for (const struct instruction *at = kernel->instructions.items + block->first;
         at < kernel->instructions.items + block->end; at++)
        for (unsigned i = at->read_count; i < at->access_count; i++) set_add(written, accesses_of(kernel, at)[i]);
}

void find_pressure(struct pressure *pressure, const struct kernel *kernel, const struct cfg *cfg,
                   const struct loops *loops) {
    struct register_set written = {0};
    if (kernel->may_be_excerpt) memset(&written, 0xff, sizeof written);
    find_liveness(&pressure->liveness, kernel, cfg);
    RESIZE_ZEROED(pressure->live, kernel->instructions.count);
    for (uint32_t index = 0, seen = 0; index < cfg->blocks.count; index++) {
        const struct block *block = &cfg->blocks.items[index];
        for (const uint32_t last = last_block_with(loops, index); seen <= last; seen++)
            add_writes(&written, kernel, &cfg->blocks.items[seen]);
        struct register_set live = pressure->liveness.at_exit.items[index];
        for (uint32_t i = block->end; i-- > block->first;) {
            const uint16_t after = count_general(&live, &written);
            live_before(kernel, i, &live);
            pressure->live.items[i] = MAX(pressure->live.items[i], MAX(after, count_general(&live, &written)));
        }
    }
    pressure->peak = 0;
    for (uint32_t i = 0; i < pressure->live.count; i++)
        if (pressure->live.items[i] > pressure->live.items[pressure->peak]) pressure->peak = i;
}

void pressure_free(struct pressure *pressure) {
    free(pressure->live.items);
    liveness_free(&pressure->liveness);
    *pressure = (struct pressure){0};
}
