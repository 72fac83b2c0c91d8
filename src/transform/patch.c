#include "transform/patch.h"

static void patch_binary(struct patch *patch, struct bytes file, const struct kernel *edited, uint32_t index) {
    const size_t offset = (uintptr_t)edited->source->code - (uintptr_t)file.data;
    patch->is_packed |= offset >= file.size;
    patch->has_second_form |= edited->source->has_second_form;
    if (offset >= file.size) return;
    if (patch->copy.length == 0) text_add_bytes(&patch->copy, (const char *)file.data, file.size);
    codec_of(edited->architecture->family)
        ->store((uint8_t *)patch->copy.chars + offset, index, encode_instruction(edited, index));
}

size_t patch_kernel(struct patch *patch, struct bytes file, const struct kernel *kernel, const struct kernel *edited) {
    size_t fields = 0;
    for (uint32_t i = 0, place = 0; i < edited->instructions.count; i++) {
        const struct instruction *instruction = &edited->instructions.items[i];
        if (instruction->placement == PLACED_AS_READ && instruction->origin != place++) {
            patch->changed++;
            patch->moved++;
            if (kernel->source->is_text)
                splice_move(&patch->splices, kernel, place - 1, instruction->origin);
            else
                patch_binary(patch, file, edited, i);
        }
        if (!is_edited(kernel, instruction)) continue;
        patch->changed++;
        fields += instruction->placement == PLACED_AS_READ;
        patch->needs_dialect |= needs_dialect(kernel, instruction->control);
        if (!kernel->source->is_text)
            patch_binary(patch, file, edited, i);
        else if (instruction->placement != PLACED_AS_READ)
            splice_addition(&patch->splices, edited, i);
        else
            splice_control(&patch->splices, edited, i, kernel->instructions.items[instruction->origin].control,
                           instruction->control);
    }
    if (kernel->source->is_text) splice_control_words(&patch->splices, edited);
    return fields;
}

bool finish_patch(struct patch *patch, struct bytes file) {
    if (is_spliced(patch)) return apply_splices(&patch->splices, file, &patch->copy);
    if (patch->copy.length == 0) text_add_bytes(&patch->copy, (const char *)file.data, file.size);
    return true;
}

void patch_free(struct patch *patch) {
    text_free(&patch->copy);
    splices_free(&patch->splices);
    *patch = (struct patch){0};
}
