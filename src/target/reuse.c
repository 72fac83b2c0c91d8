#include "target/reuse.h"

// How many registers of a range lie in each bank. The number of banks is a power of two.
static bank_row spread(struct register_range range, unsigned banks) {
    const bank_row skipped = (EVERY_BANK - (uint16_t)range.first) & (uint16_t)(banks - 1);
    return (((uint16_t)(range.count + banks - 1) - skipped) >> __builtin_ctz(banks)) &
           (bank_row)(EVERY_BANK < (uint16_t)banks);
}

void find_operand_reads(struct operand_reads *reads, const struct instruction *instruction) {
    const struct isa_form *form = &isa_forms[instruction->form];
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    const unsigned banks = isa_families[form->family].banks;
    *reads = (struct operand_reads){.banks = (uint8_t)banks};
    if (instruction->guard == GUARD_NEVER || (behaviour->traits & (TRAIT_COUNTED | TRAIT_CACHED)) == TRAIT_COUNTED)
        return;
    reads->is_tensor = behaviour->unit == UNIT_TENSOR || behaviour->unit >= PIPE_COUNT;
    const unsigned reuse = yield_hides_reuse(instruction) ? 0 : instruction->control.reuse;
    const struct word word = instruction->word;
    unsigned kept = 0, repeated = 0;
    const struct isa_operand *operand = &isa_operands[form->first_operand];
    for (const struct isa_operand *end = operand + form->read_count; operand < end; operand++) {
        if (operand->file != FILE_R) continue;
        const struct register_range range = operand_registers(operand, word);
        const unsigned slot = operand->reuse_flags ? operand->reuse_slot : SLOTS;
        if (slot >= SLOTS || slot_is_read(reads, slot) || range.count == 0) {
            reads->without_slot += spread(range, banks);
            continue;
        }
#pragma GCC unroll 3
        for (unsigned other = 0; other < SLOTS; other++)
            repeated |= (unsigned)((reads->first[other] == range.first) & (slot_width(reads, other) >= range.count))
                        << slot;
        kept |= (unsigned)((reuse & operand->reuse_flags) != 0) << slot;
        reads->in_bank[slot] = spread(range, banks);
        reads->first[slot] = (uint8_t)range.first;
        reads->flags[slot] = operand->reuse_flags;
    }
    reads->kept = (uint8_t)kept;
    reads->repeated = (uint8_t)repeated;
}

enum meeting meet_in_cache(const struct operand_reads *kept, const struct operand_reads *later, unsigned slot) {
    const bank_row both = (bank_row)((kept->in_bank[slot] != 0) & (later->in_bank[slot] != 0));
    if (!(uint64_t)both || kept->is_tensor != later->is_tensor) return CACHE_PASSES;
    const bank_row same = (bank_row)(cache_tags(kept, slot, 0) == cache_tags(later, slot, 0));
    return (uint64_t)(both & same) ? CACHE_HITS : CACHE_EVICTS;
}
