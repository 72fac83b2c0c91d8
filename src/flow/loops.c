// Headers are taken from the last to the first, so that an inner loop is complete, and can be stepped over, by the time
// the search from an outer back edge meets it. A second way into a loop is simply not part of it.
#include "flow/loops.h"

#include <stdlib.h>
#include <string.h>

struct worklist {
    ARRAY(uint32_t) blocks;
};

static uint32_t outermost_of(struct loop *list, uint32_t loop) {
    while (list[loop].outermost != loop) loop = list[loop].outermost = list[list[loop].outermost].outermost;
    return loop;
}

static void add_predecessors(struct worklist *pending, const struct cfg *cfg, uint32_t index, uint32_t header) {
    const struct block *block = &cfg->blocks.items[index];
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        if (predecessors_of(cfg, block)[i] >= header) PUSH(pending->blocks, predecessors_of(cfg, block)[i]);
}

static void collect(struct loops *loops, const struct cfg *cfg, uint32_t header, struct worklist *pending) {
    const uint32_t loop = (uint32_t)loops->list.count;
    PUSH(loops->list, (struct loop){header, header, NO_LOOP, .ranks = 1, .outermost = loop});
    struct loop *list = loops->list.items;
    loops->innermost.items[header] = loop;
    while (pending->blocks.count > 0) {
        uint32_t block = pending->blocks.items[--pending->blocks.count];
        if (loops->innermost.items[block] == NO_LOOP) {
            loops->innermost.items[block] = loop;
            list[loop].last_block = MAX(list[loop].last_block, block);
        } else {
            const uint32_t inner = outermost_of(list, loops->innermost.items[block]);
            if (inner == loop) continue;
            list[inner].parent = list[inner].outermost = loop;
            list[inner].rank = list[loop].ranks;
            list[loop].ranks += list[inner].ranks;
            list[loop].last_block = MAX(list[loop].last_block, list[inner].last_block);
            block = list[inner].header;
        }
        add_predecessors(pending, cfg, block, header);
    }
}

void loops_find(struct loops *loops, const struct cfg *cfg) {
    struct worklist pending = {0};
    loops->list.count = 0;
    RESIZE(loops->innermost, cfg->blocks.count);
    memset(loops->innermost.items, 0xff, cfg->blocks.count * sizeof(uint32_t));
    for (uint32_t header = (uint32_t)cfg->blocks.count; header-- > 0;) {
        add_predecessors(&pending, cfg, header, header);
        if (pending.blocks.count > 0) collect(loops, cfg, header, &pending);
    }
    uint32_t next_rank = 0;
    for (size_t i = loops->list.count; i-- > 0;) {
        struct loop *loop = &loops->list.items[i];
        const struct loop *parent = loop->parent == NO_LOOP ? NULL : &loops->list.items[loop->parent];
        loop->depth = parent ? parent->depth + 1 : 1;
        loop->rank += parent ? parent->rank : next_rank;
        next_rank += parent ? 0 : loop->ranks;
    }
    free(pending.blocks.items);
}

void loops_free(struct loops *loops) {
    free(loops->list.items);
    free(loops->innermost.items);
    *loops = (struct loops){0};
}
