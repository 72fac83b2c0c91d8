#include "target/decoder.h"

#include <endian.h>
#include <stdlib.h>

enum { GENERAL_REGISTERS = 255, GUARD_FIELDS = 16 };

// One access, but for the register number in the word. With a mask of 0 it takes none from there.
struct slot {
    struct access access;
    uint8_t position;
    uint8_t mask;  // which is also the number of the zero register
    uint8_t inverted;
    uint8_t inside;  // so many numbers keep the operand inside its register file
};

struct shape {
    struct word bits;
    const struct isa_architecture *architecture;
    uint16_t form;
    uint16_t behaviour;
    uint8_t guards[GUARD_FIELDS];  // by the word's field
    uint8_t guard_class;
    uint8_t read_count;
    uint8_t slot_count;
    bool is_outside;  // whatever the numbers in the word
    struct slot slots[MOST_ACCESSES - 1];
};

static void add_bits(struct word *word, const struct isa_bits *bits) {
    word_scatter(word, bits, UINT64_MAX);
}

// All that choose among an opcode's forms and behaviours, and that an operand's width or odd encoding depends on.
static __attribute__((noinline)) struct word find_decisive_bits(const struct isa_family *family,
                                                                const struct isa_decoding *decoding) {
    struct word bits = {{0}};
    add_bits(&bits, &family->opcode);
    for (; decoding->form; decoding++) {
        const struct isa_form *form = &isa_forms[decoding->form];
        for (unsigned half = 0; half < 2; half++) bits.half[half] |= form->mask.half[half];
        add_bits(&bits, &isa_lookups[decoding->behaviour_lookup].bits);
        for (unsigned i = 0; i < form->check_count; i++)
            add_bits(&bits, &isa_lookups[isa_lists[form->first_check + i]].bits);
        for (unsigned i = 0; i < form->operand_count; i++) {
            const struct isa_operand *operand = &isa_operands[form->first_operand + i];
            add_bits(&bits, &isa_lookups[operand->width_lookup].bits);
            if (operand->is_predicate_set ? operand->piece != ISA_UNDEFINED : operand->position == ISA_SCATTERED)
                add_bits(&bits, &isa_pieces[operand->piece].bits);
        }
    }
    return bits;
}

static void add_predicate_set(struct shape *shape, const struct isa_operand *operand, uint8_t operand_class) {
    const bool any = operand->piece == ISA_UNDEFINED;
    const uint64_t selected = any ? UINT64_MAX : (uint64_t)piece_value(&isa_pieces[operand->piece], shape->bits);
    for (unsigned i = 0; i < PREDICATE_COUNT; i++)
        if (selected >> i & 1)
            shape->slots[shape->slot_count++] =
                (struct slot){{(uint16_t)(first_of_file(operand->file) + i), 1, operand_class}, .inside = 1};
}

static void add_operand(struct shape *shape, const struct isa_operand *operand) {
    const struct isa_behaviour *behaviour = &isa_behaviours[shape->behaviour];
    const uint8_t *operand_classes = isa_operand_classes[behaviour->latency_class][operand->file];
    const unsigned file_size[] = {GENERAL_REGISTERS, shape->architecture->uniform_registers, PREDICATE_COUNT,
                                  PREDICATE_COUNT};
    if (operand->is_predicate_set) {
        add_predicate_set(shape, operand, operand_classes[ROLE_DATA]);
        return;
    }
    const struct register_range range = operand_registers(operand, shape->bits);
    const bool is_fixed = operand->position == ISA_SCATTERED;
    const unsigned first = is_fixed ? range.first : operand->bias;
    if ((is_fixed ? range.count : range.width) == 0) return;
    const unsigned inside = (unsigned)MAX((int)file_size[operand->file] + 1 - (int)(first + range.width), 0);
    struct slot slot = {
        {(uint16_t)(first_of_file(operand->file) + first), (uint8_t)range.width, operand_classes[operand->role]},
        .inside = inside > 0};
    if (is_fixed)
        shape->is_outside |= inside == 0;
    else
        slot = (struct slot){slot.access, operand->position, operand->mask, operand->inverted,
                             (uint8_t)MIN(inside, operand->mask)};
    if (range.width == 2 && behaviour->traits & TRAIT_SPLIT_PAIRS && operand->role != ROLE_ADDRESS) {
        slot.access = (struct access){slot.access.first, 1, operand_classes[ROLE_LOW]};
        shape->slots[shape->slot_count++] = slot;
        slot.access = (struct access){slot.access.first + 1, 1, operand_classes[ROLE_HIGH]};
    }
    shape->slots[shape->slot_count++] = slot;
}

static void add_condition_code(struct shape *shape, unsigned use) {
    const struct isa_behaviour *behaviour = &isa_behaviours[shape->behaviour];
    if (behaviour->cc & use)
        shape->slots[shape->slot_count++] = (struct slot){
            {CONDITION_CODE, 1, isa_operand_classes[behaviour->latency_class][FILE_P][ROLE_CC]}, .inside = 1};
}

static __attribute__((noinline)) void make_shape(struct decoder *decoder, uint16_t *place,
                                                 const struct isa_architecture *architecture, uint64_t low,
                                                 uint64_t high) {
    const struct word bits = {{low, high}};
    if (*place == 0) {
        RESIZE(decoder->shapes, decoder->shapes.count + 1);
        *place = (uint16_t)decoder->shapes.count;
    }
    struct instruction decoded;
    decode_instruction(architecture, bits, &decoded);
    const struct isa_form *form = &isa_forms[decoded.form];
    const uint8_t(*operand_classes)[ROLE_COUNT] = isa_operand_classes[behaviour_of(&decoded)->latency_class];
    struct shape *shape = &decoder->shapes.items[*place - 1];
    *shape = (struct shape){bits, architecture, decoded.form, decoded.behaviour,
                            .guard_class = operand_classes[form->uniform_guard ? FILE_UP : FILE_P][ROLE_GUARD]};
    for (uint64_t field = 0; field < GUARD_FIELDS; field++)
        shape->guards[field] =
            guard_of_word(family_of(architecture), (struct word){{field << family_of(architecture)->guard}},
                          form->uniform_guard, form->lacks_guard);
    for (unsigned i = 0; i < form->read_count; i++) add_operand(shape, &isa_operands[form->first_operand + i]);
    add_condition_code(shape, CC_READ);
    shape->read_count = shape->slot_count;
    for (unsigned i = form->read_count; i < form->operand_count; i++)
        add_operand(shape, &isa_operands[form->first_operand + i]);
    add_condition_code(shape, CC_WRITTEN);
}

static inline const struct shape *shape_of(struct decoder *decoder, const struct isa_architecture *architecture,
                                           const struct isa_family *family, struct word word) {
    const unsigned decoding = isa_decoders[architecture->decoder][word_opcode(family, word)];
    struct word *decisive = &decoder->decisive_bits.items[decoding];
    if (decisive->half[0] == 0) *decisive = find_decisive_bits(family_of(architecture), &isa_decodings[decoding]);
    const uint64_t low = word.half[0] & decisive->half[0], high = word.half[1] & decisive->half[1];
    const uint64_t hash = (low + architecture->sm) * UINT64_C(0x9e3779b97f4a7c15) + high * UINT64_C(0xc2b2ae3d27d4eb4f);
    uint16_t *place = &decoder->places[hash / (UINT64_MAX / SHAPE_PLACES + 1)];
    const struct shape *kept = *place ? &decoder->shapes.items[*place - 1] : NULL;
    if (kept && kept->bits.half[0] == low && kept->bits.half[1] == high && kept->architecture == architecture)
        return kept;
    make_shape(decoder, place, architecture, low, high);
    return &decoder->shapes.items[*place - 1];
}

static inline struct access *fill_slots(const struct slot *slot, const struct slot *end, const struct word *word,
                                        struct access *next, bool *is_outside) {
    for (; slot < end; slot++) {
        const unsigned number =
            ((unsigned)(word->half[slot->position / 64] >> slot->position % 64) & slot->mask) ^ slot->inverted;
        if (number >= slot->inside) {
            *is_outside |= number != slot->mask;
            continue;
        }
        *next = slot->access;
        next++->first += (uint16_t)number;
    }
    return next;
}

enum decoding_result decode_in_place(struct decoder *decoder, const struct isa_architecture *architecture,
                                     struct instruction *instruction, struct access accesses[MOST_ACCESSES]) {
    if (!decoder->places) {
        decoder->places = allocate_zeroed(SHAPE_PLACES, sizeof *decoder->places);
        RESIZE_ZEROED(decoder->decisive_bits, isa_decoding_count);
    }
    const struct isa_family *family = family_of(architecture);
    const struct shape *shape = shape_of(decoder, architecture, family, instruction->word);
    const uint8_t guard = shape->guards[(instruction->word.half[0] >> family->guard) % GUARD_FIELDS];
    struct access *writes = accesses, *end = accesses;
    bool is_outside = false;
    if (guard != GUARD_NEVER) {
        const struct slot *results = shape->slots + shape->read_count, *last = shape->slots + shape->slot_count;
        is_outside = shape->is_outside;
        if (guard != GUARD_ALWAYS) *writes++ = (struct access){(uint16_t)guard_register(guard), 1, shape->guard_class};
        writes = fill_slots(shape->slots, results, &instruction->word, writes, &is_outside);
        end = fill_slots(results, last, &instruction->word, writes, &is_outside);
    }
    instruction->control = control_of_word(instruction->word);
    word_set_field(&instruction->word, STALL_BIT, CONTROL_BITS, 0);
    instruction->form = shape->form;
    instruction->behaviour = shape->behaviour;
    instruction->guard = guard;
    instruction->read_count = (uint8_t)(writes - accesses);
    instruction->access_count = (uint8_t)(end - accesses);
    return shape->form == 0 ? UNKNOWN_WORD : is_outside ? NO_SUCH_REGISTER : DECODED;
}

void decoder_free(struct decoder *decoder) {
    free(decoder->decisive_bits.items);
    free(decoder->shapes.items);
    free(decoder->places);
    *decoder = (struct decoder){0};
}
