#include "analysis/values/backward_slice.h"

#include <stdlib.h>

static inline void needed_before(const struct backward_slice *slice, const struct kernel *kernel, uint32_t index,
                                 struct register_set *needed) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    const struct access *accesses = accesses_of(kernel, instruction);
    bool matters = false;
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++) {
        if (!set_overlaps(needed, accesses[i])) continue;
        matters = true;
        if (instruction->guard == GUARD_ALWAYS) set_remove(needed, accesses[i]);
    }
    slice->instructions.items[index] |= matters;
    const bool acts = slice->is_traced && behaviour->effect > EFFECT_FENCE;
    if (!matters && !acts && behaviour->flow == FLOW_NEXT && behaviour->space == SPACE_NONE) return;
    const enum computation computation = slice->is_traced ? traced_computation(instruction) : behaviour->computes;
    const bool stores_for_all =
        slice->is_traced && behaviour->space == SPACE_SHARED &&
        word_field(instruction->word, family_of_instruction(instruction)->address, 8) == UINT8_MAX;
    const bool needs_all =
        acts || stores_for_all || behaviour->flow != FLOW_NEXT || (matters && computation != COMPUTES_UNKNOWN);
    for (unsigned i = 0; i < instruction->read_count; i++)
        if (needs_all || is_addressing(instruction, accesses[i])) set_add(needed, accesses[i]);
}

static void needed_at_entry(void *context, const struct kernel *kernel, const struct block *block,
                            struct register_set *needed) {
    for (uint32_t i = block->end, first = block->first; i-- > first;) needed_before(context, kernel, i, needed);
}

void find_backward_slice(struct backward_slice *slice, const struct kernel *kernel, const struct cfg *cfg) {
    RESIZE_ZEROED(slice->instructions, kernel->instructions.count);
    if (!find_needs(&slice->needs, kernel, cfg, needed_at_entry, slice))
        memset(slice->instructions.items, true, kernel->instructions.count);
}

void find_traced_slice(struct backward_slice *slice, const struct kernel *kernel, const struct cfg *cfg) {
    slice->is_traced = true;
    find_backward_slice(slice, kernel, cfg);
}

void backward_slice_free(struct backward_slice *slice) {
    liveness_free(&slice->needs);
    free(slice->instructions.items);
}
