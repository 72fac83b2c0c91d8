#include "analysis/values/relevance.h"

#include <stdlib.h>
#include <string.h>

// Each sweep carries a need over one more back edge. Past this many, everything is taken to matter.
enum { MOST_SWEEPS = 12 };

static bool pass_back(const struct kernel *kernel, const struct instruction *instruction, struct register_set *needed) {
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    const struct access *accesses = accesses_of(kernel, instruction);
    bool matters = false;
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++) {
        if (!set_overlaps(needed, accesses[i])) continue;
        matters = true;
        if (instruction->guard == GUARD_ALWAYS) set_remove(needed, accesses[i]);
    }
    if (!matters && behaviour->flow == FLOW_NEXT && behaviour->space == SPACE_NONE) return false;
    const bool needs_all = behaviour->flow != FLOW_NEXT || (matters && behaviour->computes != COMPUTES_UNKNOWN);
    for (unsigned i = 0; i < instruction->read_count; i++)
        if (needs_all || is_addressing(instruction, accesses[i])) set_add(needed, accesses[i]);
    return matters;
}

static bool sweep(struct relevance *relevance, const struct kernel *kernel, const struct cfg *cfg) {
    bool again = false;
    for (uint32_t index = (uint32_t)cfg->blocks.count; index-- > 0;) {
        const struct block *block = &cfg->blocks.items[index];
        struct register_set needed = {0};
        if (!relevance->is_stale.items[index]) continue;
        relevance->is_stale.items[index] = false;
        for (uint32_t i = 0; i < block->successor_count; i++)
            for (unsigned word = 0; word < SET_WORDS; word++)
                needed.words[word] |= relevance->at_entry.items[successors_of(cfg, block)[i]].words[word];
        for (uint32_t i = block->end; i-- > block->first;)
            relevance->instructions.items[i] |= pass_back(kernel, &kernel->instructions.items[i], &needed);
        if (memcmp(&needed, &relevance->at_entry.items[index], sizeof needed) == 0) continue;
        relevance->at_entry.items[index] = needed;
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            relevance->is_stale.items[predecessors_of(cfg, block)[i]] = true;
            again |= predecessors_of(cfg, block)[i] >= index;
        }
    }
    return again;
}

void find_relevance(struct relevance *relevance, const struct kernel *kernel, const struct cfg *cfg) {
    RESIZE_ZEROED(relevance->at_entry, cfg->blocks.count);
    RESIZE_ZEROED(relevance->instructions, kernel->instructions.count);
    RESIZE(relevance->is_stale, cfg->blocks.count);
    memset(relevance->is_stale.items, true, cfg->blocks.count);
    for (unsigned i = 0; i < MOST_SWEEPS; i++)
        if (!sweep(relevance, kernel, cfg)) return;
    memset(relevance->at_entry.items, 0xff, cfg->blocks.count * sizeof *relevance->at_entry.items);
    memset(relevance->instructions.items, true, kernel->instructions.count);
}

void relevance_free(struct relevance *relevance) {
    free(relevance->at_entry.items);
    free(relevance->instructions.items);
    free(relevance->is_stale.items);
}
