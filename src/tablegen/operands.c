// Works out once what each form's operands and modifiers mean, so that warplint never has to read its own printed text.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tablegen/tables.h"

struct special {
    char *pattern;
    uint8_t kind;
};

struct typist {
    struct tables *tables;
    ARRAY(struct special) specials;
    const struct form *form;
};

static uint16_t piece_number(const struct typist *typist, unsigned index) {
    return TABLE(typist->tables, lists, uint16_t)[typist->form->facts.first_piece + index];
}

static struct isa_piece piece_at(const struct typist *typist, unsigned index) {
    return TABLE(typist->tables, pieces, struct isa_piece)[piece_number(typist, index)];
}

static const char *text_of(const struct tables *tables, struct isa_piece piece, struct word word) {
    const unsigned string = piece.kind == PIECE_CHOICE ? tables_look_up(tables, piece.index, word) : piece.index;
    return piece.kind <= PIECE_CHOICE && string != ISA_UNDEFINED ? TABLE(tables, strings, char) + string : "";
}

static void take_name(const struct typist *typist, struct isa_operand_type *type, const char *name) {
    if (strcmp(name, "RZ") == 0 || strcmp(name, "URZ") == 0 || strcmp(name, "SRZ") == 0) type->kind = OPERAND_REGISTER;
    if (strcmp(name, "PT") == 0 || strcmp(name, "UPT") == 0) type->kind = OPERAND_PREDICATE;
    if (type->kind == OPERAND_NAME) type->name = (uint16_t)(name - TABLE(typist->tables, strings, char));
    FOR_EACH (const struct special, special, typist->specials)
        if (type->special == SPECIAL_NONE && fnmatch(special->pattern, name, 0) == 0) type->special = special->kind;
}

static void take_text(const struct typist *typist, struct isa_operand_type *type, const char *text) {
    type->is_high_half |= strcmp(text, ".H1") == 0;
    if (strcmp(text, ".CC") == 0) return;
    if (text[0] == '-' || strcmp(text, ".NEG") == 0) {
        type->negated = true;
    } else if (text[0] == '~' || text[0] == '!' || strcmp(text, ".INV") == 0) {
        type->inverted = true;
    } else if (starts_with(text, "][")) {
        // What came first was a constant's bank, or an address's descriptor.
        type->bank = type->number;
        type->descriptor = type->uniform;
        type->number = type->uniform = ISA_UNDEFINED;
    } else if (strchr(text, '[')) {
        type->kind = text[0] == 'c' ? OPERAND_CONSTANT : OPERAND_ADDRESS;
        type->is_obscure |= starts_with(text, "cx");
        type->is_matrix |= starts_with(text, "gdesc");
    } else if (type->kind >= OPERAND_CONSTANT && starts_with(text, ".X")) {
        type->shift = (uint8_t)__builtin_ctzl(strtoul(text + strlen(".X"), NULL, 10) | 16);
    } else if (type->kind == OPERAND_NAME && text[0] != '|') {
        take_name(typist, type, text);
    } else if (type->kind != OPERAND_ADDRESS && strcmp(text, "]") != 0) {
        type->is_obscure = true;
    }
}

// The operand of pieces `first` to `end`, as this word's choices make it.
static uint16_t type_for(const struct typist *typist, unsigned first, unsigned end, struct word word) {
    struct isa_operand_type type;
    memset(&type, 0, sizeof type);
    type.reg = type.uniform = type.descriptor = type.bank = type.number = ISA_UNDEFINED;
    for (unsigned i = first; i < end; i++) {
        const struct isa_piece piece = piece_at(typist, i);
        const char *text = text_of(typist->tables, piece, word);
        if (*text) take_text(typist, &type, text);
        if (piece.kind == PIECE_REGISTER) {
            const bool in_brackets = type.kind >= OPERAND_CONSTANT;
            *(in_brackets && piece.index == FILE_UR ? &type.uniform : &type.reg) = piece_number(typist, i);
            if (!in_brackets) type.kind = piece.index >= FILE_P ? OPERAND_PREDICATE : OPERAND_REGISTER;
        } else if (piece.kind >= PIECE_UNSIGNED) {
            type.number = piece_number(typist, i);
            if (type.kind == OPERAND_NAME) type.kind = OPERAND_NUMBER;
        } else if (piece.kind == PIECE_HIDDEN && type.kind == OPERAND_ADDRESS) {
            type.descriptor = piece_number(typist, i);
        }
    }
    return (uint16_t)intern(&typist->tables->operand_types, &type, sizeof type, sizeof type);
}

// An atomic operation on a vector, such as .F32x4 or .BF16x4, is as wide as a .128 or a .64.
static uint64_t width_of_vector(const char *modifier, size_t length) {
    char *rest = NULL;
    const size_t letters = strspn(modifier, "BF");
    const unsigned long bits = letters ? strtoul(modifier + letters, &rest, 10) : 0;
    const unsigned long total = bits && *rest == 'x' ? bits * strtoul(rest + 1, &rest, 10) : 0;
    return rest != modifier + length ? 0 : total == 128 ? MODIFIER(128) : total == 64 ? MODIFIER(64) : 0;
}

static uint16_t modifiers_for(const struct typist *typist, unsigned first, unsigned end, struct word word) {
    static const char *const names[] = {MODIFIERS(QUOTED) NULL};
    struct isa_modifiers modifiers;
    memset(&modifiers, 0, sizeof modifiers);
    for (; first < end; first++) {
        for (const char *at = text_of(typist->tables, piece_at(typist, first), word); *at++ == '.';
             at += strcspn(at, ".")) {
            const size_t length = strcspn(at, ".");
            unsigned known = 0;
            while (names[known] && (strlen(names[known]) != length || strncmp(names[known], at, length) != 0)) known++;
            modifiers.flags |= UINT64_C(1) << known | width_of_vector(at, length);
            if (fnmatch("[0-9]*x[0-9]*x[0-9]*", at, 0) != 0 || strspn(at, "0123456789x") != length) continue;
            char *rest = (char *)at - 1;
            for (size_t i = 0; i < COUNT_OF(modifiers.shape); i++)
                modifiers.shape[i] = (uint16_t)strtoul(rest + 1, &rest, 10);
        }
    }
    return (uint16_t)intern(&typist->tables->modifiers, &modifiers, sizeof modifiers, sizeof modifiers);
}

// A lookup that gives `meaning` for every value of the pieces' choices.
static uint16_t tabulate(const struct typist *typist, unsigned first, unsigned end,
                         uint16_t (*meaning)(const struct typist *, unsigned first, unsigned end, struct word)) {
    struct word chosen = {{0}};
    for (unsigned i = first; i < end; i++) {
        const struct isa_piece piece = piece_at(typist, i);
        if (piece.kind == PIECE_CHOICE) word_scatter(&chosen, &piece.bits, UINT64_MAX);
    }
    struct isa_bits bits = bits_of_mask(chosen);
    if (bits.total > LARGEST_LOOKUP_BITS)
        reader_fail(&(struct reader){.path.chars = "forms.isa", .number = typist->form->line},
                    "an operand has too many choices");
    uint16_t *entries = allocate_zeroed((size_t)1 << bits.total, sizeof *entries);
    bool varies = false;
    for (uint64_t key = 0; key >> bits.total == 0; key++) {
        struct word word = {{0}};
        word_scatter(&word, &bits, key);
        entries[key] = meaning(typist, first, end, word);
        varies |= entries[key] != entries[0];
    }
    if (!varies) memset(&bits, 0, sizeof bits);
    const uint16_t lookup = intern_lookup(typist->tables, bits, entries);
    free(entries);
    return lookup;
}

static bool starts_operand(struct isa_piece piece) {
    return piece.kind == PIECE_SEPARATOR && piece.index != '+';
}

static void type_form(struct typist *typist, struct form *form) {
    struct isa_form *facts = &form->facts;
    uint16_t list[UINT8_MAX];
    unsigned at = 0;
    typist->form = form;
    facts->family = typist->tables->architectures.items[__builtin_ctz(form->architectures)].facts.family;
    for (; at < facts->piece_count && piece_at(typist, at).kind <= PIECE_CHOICE; at++)
        list[facts->modifier_count++] = tabulate(typist, at, at + 1, modifiers_for);
    facts->first_modifier =
        (uint32_t)intern(&typist->tables->lists, list, facts->modifier_count * sizeof *list, sizeof *list);
    while (at < facts->piece_count && !starts_operand(piece_at(typist, at))) at++;
    while (at < facts->piece_count && facts->type_count < ISA_MOST_OPERANDS) {
        const unsigned first = ++at;
        for (; at < facts->piece_count && !starts_operand(piece_at(typist, at)); at++)
            facts->has_target |= piece_at(typist, at).kind == PIECE_TARGET;
        list[facts->type_count++] = tabulate(typist, first, at, type_for);
    }
    facts->first_type = (uint32_t)intern(&typist->tables->lists, list, facts->type_count * sizeof *list, sizeof *list);
}

void type_operands(struct tables *tables) {
    struct typist typist = {.tables = tables};
    struct reader reader;
    for (reader_open(&reader, tables->folder, "special-registers.isa"); reader_next_line(&reader);) {
        const uint8_t kind = POSITION(&reader, ISA_SPECIALS(QUOTED));
        for (const char *pattern = reader_expect_word(&reader); pattern; pattern = reader_word(&reader))
            PUSH(typist.specials, (struct special){copy_text(pattern, strlen(pattern)), kind});
    }
    for (size_t i = 1; i < tables->forms.count; i++) type_form(&typist, &tables->forms.items[i]);
    FOR_EACH (struct special, special, typist.specials) free(special->pattern);
    free(typist.specials.items);
}
