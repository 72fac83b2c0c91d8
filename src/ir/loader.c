#include "ir/loader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ir/warp_stack.h"

static void refuse_architecture(struct loader *loader) {
    unsigned sm = loader->kernel.target.sm;
    if (sm < isa_architectures[0].sm)
        loader_give_up(loader, "sm_%u is Kepler or older, whose instructions warplint does not read", sm);
    else
        loader_give_up(loader, "sm_%u is not an architecture that this warplint knows", sm);
}

void loader_start(struct loader *loader, const char *name) {
    struct kernel *kernel = &loader->kernel;
    struct source_map *source = &loader->source;
    kernel->name = name;
    kernel->source = source;
    kernel->classes = kernel->traits = 0;
    kernel->may_be_excerpt = kernel->may_grow = kernel->omits_descriptors = kernel->is_for_one_chip = false;
    kernel->resources = (struct resources){0};
    kernel->counts = NULL;
    kernel->measured = NULL;
    kernel->instructions.count = kernel->accesses.count = kernel->jumps.count = 0;
    kernel->entries.count = kernel->relocations.count = kernel->arguments.count = loader->branches.count = 0;

    if (!source->demangled) source->demangled = allocate_zeroed(1, sizeof *source->demangled);
    text_truncate(source->demangled, 0);
    text_truncate(&source->unread, 0);
    text_truncate(&source->doubt, 0);
    source->is_text = source->lacks_lines = source->dialect_is_open = source->has_second_form = false;
    source->code = NULL;
    source->marks_spills = source->has_line_table = false;
    source->spills.count = source->named.count = 0;
    source->dialect = NULL;
    source->other_dialect = NULL;
    source->unread_slots = source->places.count = source->lines.count = 0;
    source->register_names.count = source->suppressions.count = source->other_controls.count = 0;
}

void loader_set_target(struct loader *loader, struct target target) {
    loader->kernel.target = target;
    loader->kernel.architecture = find_architecture(target.sm);
    if (!loader->kernel.architecture) refuse_architecture(loader);
}

static __attribute__((noinline)) void refuse_word(struct loader *loader, const struct instruction *instruction,
                                                  enum decoding_result result) {
    const struct word word = word_with_control(instruction->word, instruction->control);
    if (result == UNKNOWN_WORD)
        loader_give_up(loader, "unknown opcode or modifier at 0x%04x (0x%016" PRIx64 " 0x%016" PRIx64 ")",
                       instruction->address, word.half[0], word.half[1]);
    else
        loader_give_up(loader, "the %s at 0x%04x names a register that does not exist", mnemonic_of(instruction),
                       instruction->address);
}

// The instructions from `first` on hold only their words and addresses.
static __attribute__((flatten)) void decode_from(struct loader *loader, size_t first) {
    struct kernel *kernel = &loader->kernel;
    size_t accesses = kernel->accesses.count;
    uint64_t traits = 0;
    uint64_t classes = 0;
    for (size_t i = first, count = kernel->instructions.count; i < count; i++) {
        struct instruction *instruction = &kernel->instructions.items[i];
        RESERVE(kernel->accesses, accesses + MOST_ACCESSES);
        instruction->origin = (uint32_t)i;
        instruction->target = NO_INSTRUCTION;
        instruction->placement = PLACED_AS_READ;
        instruction->first_access = (uint32_t)accesses;
        const enum decoding_result result =
            decode_in_place(&loader->decoder, kernel->architecture, instruction, kernel->accesses.items + accesses);
        if (result != DECODED) refuse_word(loader, instruction, result);
        accesses += instruction->access_count;
        traits |= behaviour_of(instruction)->traits;
        classes |= UINT64_C(1) << behaviour_of(instruction)->latency_class;
        if (isa_forms[instruction->form].has_target | (behaviour_of(instruction)->flow == FLOW_INDIRECT))
            PUSH(loader->branches, (uint32_t)i);
    }
    kernel->accesses.count = accesses;
    kernel->traits |= traits;
    kernel->classes |= classes;
}

void loader_add(struct loader *loader, struct word word, uint32_t address) {
    PUSH(loader->kernel.instructions, (struct instruction){.word = word, .address = address});
    decode_from(loader, loader->kernel.instructions.count - 1);
}

void loader_add_all(struct loader *loader, const uint8_t *code, size_t count) {
    struct kernel *kernel = &loader->kernel;
    RESIZE(kernel->instructions, count);
    codec_of(kernel->architecture->family)->load(code, count, kernel->instructions.items);
    decode_from(loader, 0);
}

void loader_finish(struct loader *loader) {
    struct kernel *kernel = &loader->kernel;
    bool uses_stack = false;
    kernel_sort(kernel);
    FOR_EACH (const uint32_t, index, loader->branches) {
        struct instruction *instruction = &kernel->instructions.items[*index];
        const struct isa_family *family = family_of(kernel->architecture);
        const struct isa_piece *piece = target_piece(kernel, instruction);
        uses_stack |= behaviour_of(instruction)->pushes || behaviour_of(instruction)->pops;
        if (!piece || kernel_relocation(kernel, *index)) continue;
        // An excerpt may branch to a label after its last line.
        instruction->target =
            index_of_address(family, address_after(family, *index) + piece_value(piece, instruction->word),
                             kernel->instructions.count + kernel->may_be_excerpt);
    }
    if (uses_stack && !resolve_stack(kernel))
        loader_give_up(loader, "its SSY, PBK and PCNT instructions nest without end, or in too many ways");
}

void loader_free(struct loader *loader) {
    struct source_map *source = &loader->source;
    kernel_free(&loader->kernel);
    decoder_free(&loader->decoder);
    if (source->demangled) text_free(source->demangled);
    text_free(&source->unread);
    text_free(&source->doubt);
    void *blocks[] = {
        source->demangled,          source->places.items,         source->lines.items,    source->register_names.items,
        source->suppressions.items, source->other_controls.items, loader->branches.items, source->spills.items,
        source->named.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
    *loader = (struct loader){0};
}
