// forms.isa: each form's template becomes pieces for the printer and the assembler, and operands for
// the access list.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tablegen/inheritance.h"

enum { MOST_PIECES = 255, FIRST_REUSE_BIT = 122, SHORTEST_IMMEDIATE = 20 };

struct form_reader {
    struct tables *tables;
    struct reader reader;
    struct form form;
    ARRAY(struct isa_piece) pieces;
    ARRAY(uint16_t) checks;
    ARRAY(struct isa_operand) reads;
    ARRAY(struct isa_operand) writes;
    struct text literal;
    bool in_brackets;
};

static void add_run(const struct reader *reader, struct isa_bits *bits, int64_t low, int64_t high) {
    if (bits->run_count == ISA_MOST_RUNS || bits->total + high - low >= 64) reader_fail(reader, "too many bits");
    bits->runs[bits->run_count].low = (uint8_t)low;
    bits->runs[bits->run_count++].count = (uint8_t)(high - low + 1);
    bits->total += (uint8_t)(high - low + 1);
}

struct isa_bits read_bits(struct reader *reader) {
    struct isa_bits bits = {0};
    for (bool more = isdigit((unsigned char)*reader->at); more; more = reader_accept(reader, ",")) {
        int64_t low = reader_number(reader, 0, 127);
        int64_t high = reader_accept(reader, "-") ? reader_number(reader, low, 127) : low;
        if (low < 64 && high >= 64) {
            add_run(reader, &bits, low, 63);
            low = 64;
        }
        add_run(reader, &bits, low, high);
    }
    struct word mask = mask_of_bits(&bits);
    if (__builtin_popcountll(mask.half[0]) + __builtin_popcountll(mask.half[1]) != bits.total)
        reader_fail(reader, "a bit is listed twice");
    return bits;
}

static void push_piece(struct form_reader *state, enum piece_kind kind, unsigned index) {
    RESIZE(state->pieces, state->pieces.count + 1);
    memset(&LAST(state->pieces), 0, sizeof(struct isa_piece));
    LAST(state->pieces).kind = (uint8_t)kind;
    LAST(state->pieces).index = (uint16_t)index;
}

static void flush_literal(struct form_reader *state) {
    if (state->literal.length > 0) push_piece(state, PIECE_TEXT, intern_string(state->tables, state->literal.chars));
    text_truncate(&state->literal, 0);
}

static struct isa_piece *add_piece(struct form_reader *state, enum piece_kind kind, unsigned index) {
    flush_literal(state);
    push_piece(state, kind, index);
    return &LAST(state->pieces);
}

static char *read_choice_list(struct form_reader *state) {
    struct reader *reader = &state->reader;
    size_t length = strcspn(reader->at, " }");
    char *list = copy_text(reader->at, length);
    reader->at += length;
    return list;
}

static uint16_t choice_entry(struct form_reader *state, char *choice, bool numeric) {
    if (numeric) return (uint16_t)reader_number(&(struct reader){.path = state->reader.path, .at = choice}, 0, 128);
    for (char *at = strpbrk(choice, "<>"); at; at = strpbrk(at, "<>")) *at = *at == '<' ? '{' : '}';
    return intern_string(state->tables, choice);
}

// A lookup with holes is also a condition on the form.
static uint16_t read_lookup(struct form_reader *state, struct isa_bits bits, bool numeric) {
    if (bits.total > LARGEST_LOOKUP_BITS) reader_fail(&state->reader, "too many bits for a list of choices");
    size_t size = (size_t)1 << bits.total;
    uint16_t *entries = allocate_zeroed(size, sizeof *entries);
    char *list = read_choice_list(state);
    char *rest = list;
    bool holes = false;
    for (size_t i = 0; i < size; i++) {
        char *choice = strsep(&rest, "/");
        entries[i] = choice && strcmp(choice, "?") != 0 ? choice_entry(state, choice, numeric) : ISA_UNDEFINED;
        holes |= entries[i] == ISA_UNDEFINED;
    }
    if (rest) reader_fail(&state->reader, "more choices than %u bits can make", bits.total);
    uint16_t lookup = intern_lookup(state->tables, bits, entries);
    if (holes) PUSH(state->checks, lookup);
    free(list);
    free(entries);
    return lookup;
}

static void read_choice(struct form_reader *state) {
    struct isa_bits bits = read_bits(&state->reader);
    reader_expect(&state->reader, ":");
    if (bits.runs[0].low >= FIRST_REUSE_BIT && reader_accept(&state->reader, "/.reuse")) {
        // On Volta either of two flags marks the register beside a number or a constant. Its place gives its slot.
        if (bits.total == 2) reader_expect(&state->reader, "/.reuse");
        unsigned flags = (unsigned)word_field(mask_of_bits(&bits), FIRST_REUSE_BIT, 4);
        add_piece(state, PIECE_REUSE, flags);
        state->form.facts.reuse_flags |= (uint8_t)flags;
        if (state->reads.count == 0) return;
        LAST(state->reads).reuse_flags = (uint8_t)flags;
        LAST(state->reads).reuse_slot = (uint8_t)__builtin_ctz(flags);
        return;
    }
    add_piece(state, PIECE_CHOICE, read_lookup(state, bits, false))->bits = bits;
}

static uint16_t intern_piece(struct tables *tables, const struct isa_piece *piece) {
    return (uint16_t)intern(&tables->pieces, piece, sizeof *piece, sizeof *piece);
}

static void read_register(struct form_reader *state, struct isa_piece *piece, char mode) {
    struct reader *reader = &state->reader;
    if (piece->bits.total < 3 || piece->bits.total > 8 || piece->bias < 0)
        reader_fail(reader, "a register has 3 to 8 bits");
    struct isa_operand operand;
    memset(&operand, 0, sizeof operand);
    operand.position = piece->bits.run_count == 1 ? piece->bits.runs[0].low : ISA_SCATTERED;
    if (operand.position == ISA_SCATTERED) operand.piece = intern_piece(state->tables, piece);
    operand.mask = (uint8_t)((1U << piece->bits.total) - 1);
    operand.inverted = (uint8_t)piece->value;
    operand.bias = (uint8_t)piece->bias;
    operand.file = (uint8_t)piece->index;
    operand.width = 1;
    if (reader_accept(reader, " width ")) {
        if (reader->at[strcspn(reader->at, ": }")] == ':') {
            struct isa_bits bits = read_bits(reader);
            reader_expect(reader, ":");
            operand.width_lookup = read_lookup(state, bits, true);
        } else {
            operand.width = (uint8_t)reader_number(reader, 0, 128);
        }
    }
    if (reader_accept(reader, " hidden")) piece->kind = PIECE_HIDDEN;
    if (mode) PUSH(state->writes, operand);
    if (operand.file == FILE_UR && (state->in_brackets || piece->kind == PIECE_HIDDEN)) operand.role = ROLE_ADDRESS;
    if (operand.file == FILE_R && operand.position == family_of_form(state->tables, &state->form)->addend)
        operand.role = ROLE_ADDEND;
    if (mode != '=') PUSH(state->reads, operand);
}

static void read_value(struct form_reader *state) {
    static const struct {
        char name[6];
        enum piece_kind kind;
        unsigned index;
    } kinds[] = {
        {"R:", PIECE_REGISTER, FILE_R},        {"UR:", PIECE_REGISTER, FILE_UR},   {"P:", PIECE_REGISTER, FILE_P},
        {"UP:", PIECE_REGISTER, FILE_UP},      {"B:", PIECE_BARRIER, 0},           {"SB:", PIECE_COUNTER, 0},
        {"uint:", PIECE_UNSIGNED, 0},          {"int:", PIECE_SIGNED, 0},          {"rel:", PIECE_TARGET, 0},
        {"f16:", PIECE_FLOAT, FLOAT_F16},      {"bf16:", PIECE_FLOAT, FLOAT_BF16}, {"f32:", PIECE_FLOAT, FLOAT_F32},
        {"f64:", PIECE_FLOAT, FLOAT_F64_HIGH},
    };
    struct reader *reader = &state->reader;
    char mode = '\0';
    if (*reader->at == '=' || *reader->at == '+') mode = *reader->at++;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!reader_accept(reader, kinds[i].name)) continue;
        struct isa_piece *piece = add_piece(state, kinds[i].kind, kinds[i].index);
        piece->bits = read_bits(reader);
        if (reader_accept(reader, " xor ")) piece->value = (uint64_t)reader_number(reader, 0, INT64_MAX);
        if (reader_accept(reader, " shift ")) piece->shift = (uint8_t)reader_number(reader, 0, 63);
        if (reader_accept(reader, " plus ")) piece->bias = (int32_t)reader_number(reader, INT32_MIN, INT32_MAX);
        if (piece->kind == PIECE_REGISTER) read_register(state, piece, mode);
        return;
    }
    reader_fail(reader, "unknown kind of field at '%.20s'", reader->at);
}

static void read_pieces(struct form_reader *state);

static void read_optional(struct form_reader *state) {
    add_piece(state, PIECE_OPTIONAL, 0);
    size_t start = state->pieces.count - 1;
    read_pieces(state);
    struct isa_piece *optional = &state->pieces.items[start];
    optional->index = (uint16_t)(state->pieces.count - start - 1);
    reader_expect(&state->reader, " unless ");
    optional->bits = read_bits(&state->reader);
    reader_expect(&state->reader, "=");
    optional->value = (uint64_t)reader_number(&state->reader, 0, INT64_MAX);
    reader_expect(&state->reader, ")");
}

static void read_pieces(struct form_reader *state) {
    struct reader *reader = &state->reader;
    while (*reader->at && !starts_with(reader->at, " unless ")) {
        if (reader_accept(reader, "{")) {
            (isdigit((unsigned char)*reader->at) ? read_choice : read_value)(state);
            reader_expect(reader, "}");
        } else if (reader_accept(reader, "(")) {
            read_optional(state);
        } else if (reader_accept(reader, ", ")) {
            add_piece(state, PIECE_SEPARATOR, ',');
        } else if (reader_accept(reader, "+")) {
            add_piece(state, PIECE_SEPARATOR, '+');
        } else {
            if (*reader->at == '[' || *reader->at == ']') state->in_brackets = *reader->at == '[';
            text_add_char(&state->literal, *reader->at++);
        }
    }
    flush_literal(state);
}

// PR stands for the predicates that the last operand selects. It is written where it comes first.
static void add_predicate_set(struct form_reader *state) {
    bool first = true;
    for (size_t i = 1; i < state->pieces.count; i++) {
        const struct isa_piece *piece = &state->pieces.items[i];
        const char *text = piece->kind == PIECE_TEXT ? TABLE(state->tables, strings, char) + piece->index : "";
        first &= piece->kind != PIECE_REGISTER;
        if (strcmp(text, "PR") != 0 && strcmp(text, "UPR") != 0) continue;
        struct isa_operand operand;
        memset(&operand, 0, sizeof operand);
        operand.is_predicate_set = true;
        operand.position = ISA_SCATTERED;
        operand.file = text[0] == 'U' ? FILE_UP : FILE_P;
        operand.piece = ISA_UNDEFINED;
        for (const struct isa_piece *later = piece; later <= &LAST(state->pieces); later++)
            if ((later->kind == PIECE_UNSIGNED || later->kind == PIECE_SIGNED) &&
                later->bits.total >= SHORTEST_IMMEDIATE)
                operand.piece = intern_piece(state->tables, later);
        if (first)
            PUSH(state->writes, operand);
        else
            PUSH(state->reads, operand);
    }
}

static void check_bits(const struct form_reader *state) {
    struct word values = {0};
    struct word choices = state->form.facts.mask;
    FOR_EACH (struct isa_piece, piece, state->pieces) {
        if (piece->kind == PIECE_OPTIONAL) continue;
        struct word mask = mask_of_bits(&piece->bits);
        struct word *owner = piece->kind == PIECE_CHOICE ? &choices : &values;
        for (int half = 0; half < 2; half++) owner->half[half] |= mask.half[half];
    }
    for (unsigned bit = 0; bit < 128; bit++)
        if (word_field(values, bit, 1) && word_field(choices, bit, 1))
            reader_fail(&state->reader, "bit %u is both part of a number and a choice", bit);
}

static void finish_form(struct form_reader *state) {
    struct tables *tables = state->tables;
    struct isa_form *facts = &state->form.facts;
    add_predicate_set(state);
    check_bits(state);
    facts->read_count = (uint8_t)state->reads.count;
    FOR_EACH (struct isa_operand, operand, state->writes) PUSH(state->reads, *operand);
    if (state->pieces.count > MOST_PIECES || state->reads.count > ISA_MOST_OPERANDS)
        reader_fail(&state->reader, "the form is too long");
    uint16_t list[MOST_PIECES];
    for (size_t i = 0; i < state->pieces.count; i++) list[i] = intern_piece(tables, &state->pieces.items[i]);
    facts->piece_count = (uint8_t)state->pieces.count;
    facts->first_piece = (uint32_t)intern(&tables->lists, list, facts->piece_count * sizeof *list, sizeof *list);
    facts->check_count = (uint8_t)state->checks.count;
    facts->first_check =
        (uint32_t)intern(&tables->lists, state->checks.items, facts->check_count * sizeof *list, sizeof *list);
    facts->operand_count = (uint8_t)state->reads.count;
    facts->first_operand =
        (uint32_t)intern(&tables->operands, state->reads.items, facts->operand_count * sizeof(struct isa_operand),
                         sizeof(struct isa_operand));
    PUSH(tables->forms, state->form);
}

// Where opcodes are of many lengths, a form's condition says which of the opcode's bits are its own.
static void fix_opcode(struct form_reader *state) {
    struct isa_form *facts = &state->form.facts;
    const struct isa_family *family = family_of_form(state->tables, &state->form);
    if (word_opcode(family, facts->mask) == 0) {
        word_scatter(&facts->mask, &family->opcode, UINT64_MAX);
        word_scatter(&facts->match, &family->opcode, state->form.opcode);
    } else if (word_opcode(family, facts->match) != state->form.opcode) {
        reader_fail(&state->reader, "the condition contradicts the opcode");
    }
}

static void read_form(struct form_reader *state, const struct plain_form *plain) {
    struct reader *reader = &state->reader;
    struct isa_form *facts = &state->form.facts;
    state->pieces.count = state->checks.count = state->reads.count = state->writes.count = 0;
    reader->at = plain->text;
    reader->number = plain->line;
    state->form = (struct form){.architectures = plain->architectures, .line = plain->line};
    state->form.opcode = (unsigned)strtoul(reader->at, &reader->at, 16);
    if (state->form.opcode >= ISA_OPCODES) reader_fail(reader, "an opcode has 13 bits");
    if (reader_accept(reader, " if ")) {
        struct isa_bits bits = read_bits(reader);
        reader_expect(reader, "=");
        facts->mask = mask_of_bits(&bits);
        word_scatter(&facts->match, &bits, (uint64_t)reader_number(reader, 0, INT64_MAX));
    }
    fix_opcode(state);
    reader_expect(reader, " | ");
    facts->lacks_guard = reader_accept(reader, "@none ");
    facts->uniform_guard = reader_accept(reader, "@UP ");
    facts->has_constant = strstr(reader->at, "c[{uint") != NULL;
    while (isalnum((unsigned char)*reader->at) || *reader->at == '_') text_add_char(&state->literal, *reader->at++);
    facts->mnemonic = intern_string(state->tables, text_string(&state->literal));
    text_truncate(&state->literal, 0);
    // The blank before the operands acts as the first separator.
    char *operands = strchr(reader->at, ' ');
    if (operands) *operands = '\0';
    read_pieces(state);
    if (operands) {
        *operands = ' ';
        reader->at = operands + 1;
        add_piece(state, PIECE_SEPARATOR, ',');
        read_pieces(state);
    }
    finish_form(state);
}

// On sm_70 either of two reuse flags keeps some operands. Their slot is the one that the same form has on the next
// chip.
static void settle_reuse_slots(struct tables *tables, struct form *form) {
    struct isa_operand operands[ISA_MOST_OPERANDS];
    const size_t size = form->facts.operand_count * sizeof *operands;
    memcpy(operands, TABLE(tables, operands, struct isa_operand) + form->facts.first_operand, size);
    for (const struct form *next = form + 1; next <= &LAST(tables->forms) && next->opcode == form->opcode; next++) {
        for (unsigned i = 0; i < form->facts.read_count && next->facts.read_count == form->facts.read_count; i++) {
            const struct isa_operand *later =
                TABLE(tables, operands, struct isa_operand) + next->facts.first_operand + i;
            if (__builtin_popcount(operands[i].reuse_flags) == 2 && __builtin_popcount(later->reuse_flags) == 1 &&
                later->position == operands[i].position && later->reuse_flags & operands[i].reuse_flags)
                operands[i].reuse_slot = later->reuse_slot;
        }
    }
    if (size > 0) form->facts.first_operand = (uint32_t)intern(&tables->operands, operands, size, sizeof *operands);
}

void read_forms(struct tables *tables) {
    struct form_reader state = {.tables = tables};
    const struct plain_forms plain = read_plain_forms(tables);
    text_format(&state.reader.path, "%s/forms.isa", tables->folder);
    PUSH(tables->forms, (struct form){.facts.mnemonic = intern_string(tables, "")});
    FOR_EACH (struct plain_form, form, plain.list) read_form(&state, form);
    FOR_EACH (struct form, form, tables->forms) settle_reuse_slots(tables, form);
}
