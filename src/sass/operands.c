#include "sass/operands.h"

#include <string.h>

static uint64_t modifier_named(const char *token, size_t length) {
#define MODIFIER_NAME(name) #name,
    static const char names[][5] = {MODIFIERS(MODIFIER_NAME)};
    char key[sizeof *names] = {0};
    if (length >= sizeof key) return MODIFIER(OTHER);
    for (size_t i = 0; i < length; i++) key[i] = token[i];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (memcmp(names[i], key, sizeof(uint32_t)) == 0) return UINT64_C(1) << i;
    return MODIFIER(OTHER);
}

static const char *piece_text(const struct isa_piece *piece, struct word word) {
    return isa_strings + (piece->kind == PIECE_CHOICE ? look_up(piece->index, word) : piece->index);
}

uint64_t modifiers_of(const struct instruction *instruction) {
    const struct isa_form *form = &isa_forms[instruction->form];
    uint64_t found = 0;
    for (unsigned i = 0; i < form->piece_count && form_piece(form, i)->kind <= PIECE_CHOICE; i++) {
        for (const char *at = piece_text(form_piece(form, i), instruction->word); *at == '.';) {
            const char *token = ++at;
            while (*at && *at != '.') at++;
            found |= modifier_named(token, (size_t)(at - token));
        }
    }
    return found;
}

static void take_register(struct operand *operand, const struct isa_piece *piece, struct word word) {
    const int64_t number = piece_value(piece, word);
    const bool is_zero = number - piece->bias == (1 << piece->bits.total) - 1;
    const uint16_t reg = is_zero ? ZERO_REGISTER : (uint16_t)(first_of_file(piece->index) + number);
    if (operand->kind >= OPERAND_CONSTANT) {
        *(piece->index == FILE_UR ? &operand->uniform : &operand->reg) = reg;
        return;
    }
    operand->kind = piece->index >= FILE_P ? OPERAND_PREDICATE : OPERAND_REGISTER;
    operand->reg = reg;
}

static void take_text(struct operand *operand, const char *text) {
    if (text[0] == '-') {
        operand->negated = true;
    } else if (text[0] == '~' || text[0] == '!') {
        operand->inverted = true;
    } else if (starts_with(text, "][")) {
        // What came first was a constant's bank, or an address's descriptor.
        operand->bank = (uint8_t)operand->number;
        operand->number = 0;
        operand->uniform = ZERO_REGISTER;
    } else if (strchr(text, '[')) {
        operand->kind = text[0] == 'c' ? OPERAND_CONSTANT : OPERAND_ADDRESS;
        operand->is_obscure |= starts_with(text, "cx");
    } else if (operand->kind >= OPERAND_CONSTANT && starts_with(text, ".X")) {
        operand->shift = text[2] == '4' ? 2 : text[2] == '8' ? 3 : 4;
    } else if (operand->kind == OPERAND_NAME && text[0] != '|') {
        operand->name = text;
        if (strcmp(text, "RZ") == 0 || strcmp(text, "URZ") == 0 || strcmp(text, "SRZ") == 0)
            operand->kind = OPERAND_REGISTER;
        if (strcmp(text, "PT") == 0 || strcmp(text, "UPT") == 0) operand->kind = OPERAND_PREDICATE;
    } else if (operand->kind != OPERAND_ADDRESS && strcmp(text, "]") != 0) {
        operand->is_obscure = true;
    }
}

static void take_number(struct operand *operand, const struct isa_piece *piece, struct word word) {
    operand->number = piece_value(piece, word);
    if (operand->kind == OPERAND_NAME) operand->kind = OPERAND_NUMBER;
}

size_t list_operands(const struct kernel *kernel, uint32_t index, struct operand operands[ISA_MOST_OPERANDS]) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct isa_form *form = &isa_forms[instruction->form];
    const bool relocated = kernel_relocation(kernel, index) != NULL;
    size_t count = 0;
    for (unsigned i = 0; i < form->piece_count; i++) {
        const struct isa_piece *piece = form_piece(form, i);
        if (piece->kind == PIECE_SEPARATOR && piece->index != '+') {
            if (count == ISA_MOST_OPERANDS) break;
            operands[count++] = (struct operand){.reg = ZERO_REGISTER, .uniform = ZERO_REGISTER, .name = ""};
        }
        if (count == 0) continue;
        struct operand *operand = &operands[count - 1];
        const char *text = piece->kind <= PIECE_CHOICE ? piece_text(piece, instruction->word) : "";
        if (*text) take_text(operand, text);
        if (piece->kind == PIECE_REGISTER) take_register(operand, piece, instruction->word);
        if (piece->kind < PIECE_UNSIGNED) continue;
        take_number(operand, piece, instruction->word);
        operand->is_obscure |= relocated;
    }
    return count;
}

unsigned operand_width(const struct kernel *kernel, const struct instruction *instruction, unsigned reg,
                       bool is_write) {
    const struct access *accesses = accesses_of(kernel, instruction);
    const unsigned end = is_write ? instruction->access_count : instruction->read_count;
    const uint8_t(*ports)[ROLE_COUNT] = isa_ports[behaviour_of(instruction)->latency_class];
    unsigned width = 0;
    for (unsigned i = is_write ? instruction->read_count : 0; i < end; i++) {
        if (accesses[i].first != reg) continue;
        const bool is_half =
            has_trait(instruction, TRAIT_SPLIT_PAIRS) && accesses[i].port == ports[file_of(reg)][ROLE_LOW];
        width = MAX(width, is_half ? 2U : accesses[i].count);
    }
    return width;
}

unsigned bytes_per_lane(uint64_t modifiers) {
    if (modifiers & (MODIFIER(U8) | MODIFIER(S8))) return 1;
    if (modifiers & (MODIFIER(U16) | MODIFIER(S16))) return 2;
    if (modifiers & (MODIFIER(64) | MODIFIER(U64) | MODIFIER(S64) | MODIFIER(F64))) return 8;
    if (modifiers & MODIFIER(128)) return 16;
    return modifiers & MODIFIER(256) ? 32 : 4;
}
