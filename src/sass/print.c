#include "sass/print.h"

#include <inttypes.h>
#include <string.h>

#include "sass/floats.h"

struct printer {
    struct text *text;
    const struct instruction *instruction;
    const struct isa_form *form;
    const struct kernel *kernel;
    const uint32_t *labels;
    uint32_t index;
};

unsigned printed_reuse(const struct instruction *instruction) {
    const struct isa_form *form = &isa_forms[instruction->form];
    unsigned flags = 0;
    for (unsigned i = 0; instruction->control.reuse && i < form->piece_count; i++) {
        const struct isa_piece *piece = form_piece(form, i);
        if (piece->kind == PIECE_REUSE && instruction->control.reuse & piece->index)
            flags |= 1U << __builtin_ctz(piece->index);
    }
    return flags;
}

static void print_number(struct text *text, int64_t value) {
    text_format(text, "%s0x%" PRIx64, value < 0 ? "-" : "", value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void print_register(struct text *text, const struct isa_piece *piece, struct word word) {
    static const char prefixes[FILE_COUNT][3] = {"R", "UR", "P", "UP"};
    int64_t number = piece_value(piece, word);
    text_add(text, prefixes[piece->index]);
    if (number - piece->bias == (1 << piece->bits.total) - 1)
        text_add_char(text, piece->index >= FILE_P ? 'T' : 'Z');
    else
        text_format(text, "%" PRId64, number);
}

static void print_relocation(struct text *text, const struct relocation *relocation) {
    static const char openings[][7] = {[SYMBOL_WHOLE] = "`(", [SYMBOL_LOW] = "32@lo(", [SYMBOL_HIGH] = "32@hi("};
    text_add(text, openings[relocation->part]);
    if (relocation->addend) text_add_char(text, '(');
    text_add_printable(text, relocation->symbol);
    if (relocation->addend) {
        text_add(text, "+");
        print_number(text, relocation->addend);
        text_add_char(text, ')');
    }
    text_add_char(text, ')');
}

// A relocation fills in an instruction's widest number.
static const struct relocation *relocation_of(const struct printer *printer, const struct isa_piece *piece) {
    const struct relocation *relocation = kernel_relocation(printer->kernel, printer->index);
    for (unsigned i = 0; relocation && i < printer->form->piece_count; i++) {
        const struct isa_piece *other = form_piece(printer->form, i);
        if (other->kind >= PIECE_UNSIGNED && other->bits.total > piece->bits.total) return NULL;
    }
    return piece->kind >= PIECE_UNSIGNED ? relocation : NULL;
}

static void print_target(const struct printer *printer, const struct isa_piece *piece) {
    const struct instruction *instruction = printer->instruction;
    uint32_t target = kernel_target(printer->kernel, printer->index);
    if (printer->labels && target != NO_INSTRUCTION)
        text_format(printer->text, "`(.L_x_%u)", printer->labels[target] - 1);
    else
        print_number(printer->text, (int64_t)((uint64_t)piece_value(piece, instruction->word) +
                                              (printer->index + UINT64_C(1)) * INSTRUCTION_BYTES));
}

static void print_piece(const struct printer *printer, const struct isa_piece *piece) {
    struct text *text = printer->text;
    const struct word word = printer->instruction->word;
    const struct relocation *relocation = relocation_of(printer, piece);
    if (relocation) {
        print_relocation(text, relocation);
        return;
    }
    switch ((enum piece_kind)piece->kind) {
    case PIECE_TEXT: text_add(text, isa_strings + piece->index); break;
    case PIECE_CHOICE: text_add(text, isa_strings + look_up(piece->index, word)); break;
    case PIECE_REUSE:
        if (printer->instruction->control.reuse & piece->index) text_add(text, ".reuse");
        break;
    case PIECE_REGISTER: print_register(text, piece, word); break;
    case PIECE_BARRIER: text_format(text, "B%" PRId64, piece_value(piece, word)); break;
    case PIECE_COUNTER: text_format(text, "SB%" PRId64, piece_value(piece, word)); break;
    case PIECE_UNSIGNED: text_format(text, "0x%" PRIx64, (uint64_t)piece_value(piece, word)); break;
    case PIECE_SIGNED: print_number(text, piece_value(piece, word)); break;
    case PIECE_TARGET: print_target(printer, piece); break;
    case PIECE_FLOAT: add_float(text, piece->index, word_gather(word, &piece->bits)); break;
    case PIECE_SEPARATOR:
    case PIECE_OPTIONAL:
    case PIECE_HIDDEN: break;
    }
}

static bool has_default(const struct printer *printer, unsigned at) {
    const struct isa_piece *optional = form_piece(printer->form, at);
    return word_gather(printer->instruction->word, &optional->bits) == optional->value &&
           !relocation_of(printer, form_piece(printer->form, at + optional->index));
}

static bool is_left_out(const struct printer *printer, unsigned at, bool opens_bracket) {
    if (!has_default(printer, at)) return false;
    const struct isa_form *form = printer->form;
    const struct isa_piece *first = form_piece(form, at + 1);
    unsigned next = at + 1 + form_piece(form, at)->index;
    bool follows = next + 1 < form->piece_count && form_piece(form, next)->kind == PIECE_SEPARATOR;
    bool optional_follows = follows && form_piece(form, next + 1)->kind == PIECE_OPTIONAL;
    // Brackets are never empty: [RZ].
    if (opens_bracket) return follows && !(optional_follows && is_left_out(printer, next + 1, false));
    // Of two optional registers the first stays if the second does, or they could not be told apart.
    if (optional_follows && first->kind == PIECE_REGISTER && form_piece(form, next)->index == ',') {
        const struct isa_piece *second = form_piece(form, next + 2);
        if (second->kind == PIECE_REGISTER && second->index == first->index) return has_default(printer, next + 1);
    }
    return true;
}

// nvdisasm names a multiply-add after the simpler operation that it stands for.
static const char *multiply_add_alias(const struct instruction *instruction) {
    enum { A = 24, B = 32, C = 64, RZ = 255, SIGNED_BIT = 73, SOURCE_KIND = 9 };
    enum { REGISTERS = 1, C_NUMBER = 2, C_CONSTANT = 3, B_NUMBER = 4, B_CONSTANT = 5 };
    const struct word word = instruction->word;
    uint64_t kind = word_field(word, SOURCE_KIND, 3);
    uint64_t number = word_field(word, B, 32);
    bool zero_a = word_field(word, A, 8) == RZ;
    bool zero_third_field = word_field(word, C, 8) == RZ;
    if (word_opcode(word) >> 12) return "";
    if (kind == REGISTERS) return zero_a || word_field(word, B, 8) == RZ ? ".MOV" : "";
    if (kind == C_NUMBER || kind == C_CONSTANT) return zero_a || zero_third_field ? ".MOV" : "";
    if (kind == B_CONSTANT) return zero_a ? ".MOV" : "";
    if (zero_a || number == 0 || (number == 1 && zero_third_field)) return ".MOV";
    if (number == 1) return word_field(word, SIGNED_BIT, 1) ? ".IADD" : "";
    bool shifts = zero_third_field && (number & (number - 1)) == 0 && number != 0x10000 && number != 0x80000000;
    return shifts ? ".SHL" : "";
}

// Returns the index of the first piece after the modifiers.
static unsigned print_head(const struct printer *printer) {
    text_add(printer->text, mnemonic_of(printer->instruction));
    if (has_trait(printer->instruction, TRAIT_ALIASED))
        text_add(printer->text, multiply_add_alias(printer->instruction));
    unsigned at = 0;
    for (; at < printer->form->piece_count && form_piece(printer->form, at)->kind != PIECE_SEPARATOR; at++)
        print_piece(printer, form_piece(printer->form, at));
    return at;
}

void print_opcode(struct text *text, const struct instruction *instruction) {
    const struct kernel none = {0};
    print_head(&(struct printer){text, instruction, &isa_forms[instruction->form], &none, NULL, 0});
}

static void print_operands(const struct printer *printer, unsigned at) {
    struct text *text = printer->text;
    const size_t start = text->length;
    char separator = '\0';
    for (; at < printer->form->piece_count; at++) {
        const struct isa_piece *piece = form_piece(printer->form, at);
        bool opens_bracket = text->chars[text->length - 1] == '[';
        if (piece->kind == PIECE_SEPARATOR) {
            separator = (char)piece->index;
        } else if (piece->kind == PIECE_OPTIONAL) {
            if (!is_left_out(printer, at, opens_bracket && !separator)) continue;
            at += piece->index;
            separator = '\0';
        } else if (piece->kind != PIECE_HIDDEN) {
            if (text->length == start)
                text_add_char(text, ' ');
            else if (separator && !opens_bracket)
                text_add(text, separator == ',' ? ", " : "+");
            separator = '\0';
            print_piece(printer, piece);
        }
    }
}

void print_instruction(struct text *text, const struct kernel *kernel, uint32_t index, const uint32_t *labels) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct printer printer = {text, instruction, &isa_forms[instruction->form], kernel, labels, index};
    if (instruction->form == 0) {
        text_format(text, ".word 0x%016" PRIx64 ", 0x%016" PRIx64, instruction->word.half[0],
                    instruction->word.half[1]);
        return;
    }
    if (instruction->guard != GUARD_ALWAYS) {
        text_add(text, instruction->guard & GUARD_NEGATED ? "@!" : "@");
        if (instruction->guard == GUARD_NEVER)
            text_add(text, printer.form->uniform_guard ? "UPT" : "PT");
        else
            add_register_name(text, guard_register(instruction->guard));
        text_add_char(text, ' ');
    }
    print_operands(&printer, print_head(&printer));
}

static char counter_digit(unsigned counter) {
    return (char)(counter == NO_COUNTER ? '-' : '0' + counter % 10);
}

void print_control(struct text *text, struct control control) {
    text_add(text, "[B");
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        text_add_char(text, counter_digit(control.wait_mask >> i & 1 ? i : NO_COUNTER));
    text_format(text, ":R%c:W%c:%c:S%02u]", counter_digit(control.read_counter), counter_digit(control.write_counter),
                control.yield ? 'Y' : '-', control.stall);
}
