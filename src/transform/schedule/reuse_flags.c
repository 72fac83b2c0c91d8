#include "transform/schedule/reuse_flags.h"

// Another warp is likely to have issued by then.
enum { FARTHEST_HIT = 8 };

unsigned shared_slots(const struct operand_reads *earlier, const struct operand_reads *later) {
    unsigned slots = 0;
    for (unsigned slot = 0; slot < SLOTS && earlier->is_tensor == later->is_tensor; slot++)
        if (slot_is_read(earlier, slot) && earlier->first[slot] == later->first[slot] &&
            bank_counts(earlier, slot) == bank_counts(later, slot))
            slots |= 1U << slot;
    return slots;
}

// Under a guard, only the threads that run the first instruction are sure to leave their value in the cache.
static bool is_hit(const struct draft *draft, uint32_t index, unsigned slot) {
    const struct kernel *kernel = draft->kernel;
    const struct operand_reads *reads = &draft->timings.operations.items[index].reads;
    const unsigned guard = kernel->instructions.items[index].guard;
    const uint32_t end = MIN(draft->cfg->blocks.items[draft->lines.items[index].block].end, index + 1 + FARTHEST_HIT);
    for (uint32_t i = index + 1; i < end; i++) {
        const struct instruction *instruction = &kernel->instructions.items[i];
        const struct operand_reads *later = &draft->timings.operations.items[i].reads;
        if (overwrites(kernel, i - 1, reads->first[slot], slot_width(reads, slot)) ||
            overwrites(kernel, i - 1, guard_register(guard), 1) || has_trait(instruction, TRAIT_ORDERS))
            return false;
        if (meet_in_cache(reads, later, slot) != CACHE_PASSES)
            return shared_slots(reads, later) >> slot & 1 && (guard == GUARD_ALWAYS || guard == instruction->guard);
    }
    return false;
}

void choose_reuse(struct draft *draft) {
    for (uint32_t i = 0; i < draft->lines.count; i++) {
        struct instruction *instruction = &draft->kernel->instructions.items[i];
        struct operand_reads *reads = &draft->timings.operations.items[i].reads;
        if (draft->lines.items[i].block == NO_BLOCK || has_pinned_bits(draft->kernel, i)) continue;
        unsigned kept = 0, barred = 0;
        for (unsigned slot = 0; slot < SLOTS; slot++)
            *(slot_is_read(reads, slot) && is_hit(draft, i, slot) ? &kept : &barred) |= reads->flags[slot];
        instruction->control.reuse = (uint8_t)(kept & ~barred);
        instruction->control.yield = false;
        find_operand_reads(reads, instruction);
    }
}
