// Prints "SM WORD" for one instance of every form and choice of modifiers in some binaries, so that the comparison with
// nvdisasm can cover all of them. Control flow is left out, since the words are put side by side.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "flow/transfer.h"
#include "isa/tools/each_kernel.h"

// What cubin.py declares for the kernel that holds them, less what nvdisasm reserves.
enum { USABLE_REGISTERS = 244 };

struct survey {
    struct word choice_bits[ISA_UNDEFINED];  // by form
    uint8_t *seen;
};

static bool stands_alone(const struct kernel *kernel, const struct instruction *instruction) {
    for (unsigned i = 0; i < instruction->access_count; i++)
        if (access_overlaps(accesses_of(kernel, instruction)[i], USABLE_REGISTERS, FIRST_UR - USABLE_REGISTERS))
            return false;
    return behaviour_of(instruction)->flow == FLOW_NEXT && !may_transfer(instruction) &&
           instruction->guard != GUARD_NEVER;
}

static void survey_kernel(void *context, const struct kernel *kernel, const char *file, unsigned image) {
    (void)file, (void)image;
    struct survey *survey = context;
    FOR_EACH (const struct instruction, instruction, kernel->instructions) {
        const struct isa_form *form = &isa_forms[instruction->form];
        struct word *mask = &survey->choice_bits[instruction->form];
        for (unsigned i = 0; !(mask->half[0] & 1) && i < form->piece_count; i++)
            if (form_piece(form, i)->kind == PIECE_CHOICE) word_scatter(mask, &form_piece(form, i)->bits, UINT64_MAX);
        mask->half[0] |= 1;
        // nvdisasm refuses most pairs that its new neighbour would make.
        struct control control = instruction->control;
        control.stall += is_paired(instruction);
        const struct word word = word_with_control(instruction->word, control);
        const uint64_t *half = word.half;
        const uint64_t key[] = {kernel->target.sm, instruction->form, half[0] & mask->half[0], half[1] & mask->half[1]};
        if (stands_alone(kernel, instruction) && is_first_sight(&survey->seen, key, COUNT_OF(key)) &&
            !find_piece(instruction, PIECE_TARGET))
            printf("%u %016" PRIx64 "%016" PRIx64 "\n", kernel->target.sm, half[1], half[0]);
    }
}

int main(int count, char **arguments) {
    if (count < 2) {
        fputs("usage: variants BINARY...\n", stderr);
        return 2;
    }
    struct survey *survey = allocate_zeroed(1, sizeof *survey);
    const bool read = each_kernel(arguments + 1, survey_kernel, survey);
    free(survey->seen);
    free(survey);
    return read ? 0 : 2;
}
