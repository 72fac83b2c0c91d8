#include "ir/edit.h"

#include <stdlib.h>

// Both lists are by an instruction's old index, and have an entry for the end of the code too. One says where the
// instruction is now, and the other where a branch to it leads.
static void renumber(struct kernel *kernel, const uint32_t *moved, const uint32_t *labels) {
    size_t kept = 0;
    FOR_EACH (struct instruction, instruction, kernel->instructions)
        if (instruction->target != NO_INSTRUCTION) instruction->target = labels[instruction->target];
    FOR_EACH (uint32_t, entry, kernel->entries) *entry = labels[*entry];
    FOR_EACH (struct jump, jump, kernel->jumps)
        if (jump->from != NO_INSTRUCTION)
            kernel->jumps.items[kept++] =
                (struct jump){moved[jump->from], jump->to == NO_INSTRUCTION ? jump->to : labels[jump->to], jump->entry};
    kernel->jumps.count = kept;
    kept = 0;
    FOR_EACH (struct relocation, relocation, kernel->relocations) {
        if (relocation->instruction == NO_INSTRUCTION) continue;
        relocation->instruction = moved[relocation->instruction];
        kernel->relocations.items[kept++] = *relocation;
    }
    kernel->relocations.count = kept;
    kernel_sort(kernel);
}

static uint32_t *unmoved(size_t count) {
    uint32_t *indexes = allocate_zeroed(count + 1, sizeof *indexes);
    for (uint32_t i = 0; i <= count; i++) indexes[i] = i;
    return indexes;
}

static struct instruction decode_insertion(struct kernel *kernel, struct decoder *decoder,
                                           const struct insertion *insertion, const struct instruction *anchor) {
    struct instruction added = {
        .address = anchor->address,
        .origin = anchor->origin,
        .target = NO_INSTRUCTION,
        .first_access = (uint32_t)kernel->accesses.count,
        .placement = anchor->placement == PLACED_AS_READ ? insertion->placement : anchor->placement};
    RESERVE(kernel->accesses, kernel->accesses.count + MOST_ACCESSES);
    decode_word(decoder, kernel->architecture, insertion->word, &added, kernel->accesses.items + added.first_access);
    kernel->accesses.count += added.access_count;
    kernel->traits |= behaviour_of(&added)->traits;
    kernel->classes |= UINT64_C(1) << behaviour_of(&added)->latency_class;
    return added;
}

void kernel_insert(struct kernel *kernel, struct decoder *decoder, const struct insertion *list, size_t count) {
    const size_t old_count = kernel->instructions.count;
    struct instruction *old = kernel->instructions.items;
    uint32_t *moved = unmoved(old_count), *labels = unmoved(old_count);
    memset(&kernel->instructions, 0, sizeof kernel->instructions);
    RESERVE(kernel->instructions, old_count + count);
    for (size_t i = 0, first = 0, end = 0; i < old_count; i++, first = end) {
        while (end < count && list[end].anchor == i) end++;
        labels[i] = (uint32_t)kernel->instructions.count;
        for (size_t j = first; j < end; j++)
            if (list[j].placement == PLACED_BEFORE)
                PUSH(kernel->instructions, decode_insertion(kernel, decoder, &list[j], &old[i]));
        moved[i] = (uint32_t)kernel->instructions.count;
        PUSH(kernel->instructions, old[i]);
        for (size_t j = first; j < end; j++)
            if (list[j].placement != PLACED_BEFORE)
                PUSH(kernel->instructions, decode_insertion(kernel, decoder, &list[j], &old[i]));
    }
    labels[old_count] = (uint32_t)kernel->instructions.count;
    renumber(kernel, moved, labels);
    free(old);
    free(moved);
    free(labels);
}

static bool moves_references(const struct kernel *kernel, uint32_t first, const uint32_t *order, size_t count) {
    for (uint32_t i = 0; i < count; i++) {
        size_t jumps = 0;
        kernel_jumps(kernel, first + i, &jumps);
        if (order[i] != i && (jumps > 0 || kernel_relocation(kernel, first + i))) return true;
    }
    return false;
}

void kernel_reorder(struct kernel *kernel, uint32_t first, const uint32_t *order, size_t count) {
    struct instruction *old = allocate_zeroed(count, sizeof *old);
    memcpy(old, kernel->instructions.items + first, count * sizeof *old);
    for (size_t i = 0; i < count; i++) kernel->instructions.items[first + i] = old[order[i]];
    free(old);
    // No label moves, so mostly there is nothing else to do, and a block costs only its own length.
    if (!moves_references(kernel, first, order, count)) return;
    uint32_t *moved = unmoved(kernel->instructions.count), *labels = unmoved(kernel->instructions.count);
    for (uint32_t i = 0; i < count; i++) moved[first + order[i]] = first + i;
    renumber(kernel, moved, labels);
    free(moved);
    free(labels);
}
