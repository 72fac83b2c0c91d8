#include "transform/splices.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "input/text/encoding.h"
#include "input/text/notation.h"
#include "ir/print.h"

#define REUSE ".reuse"

static struct text *add_splice(struct splices *splices, const struct source_line *line, struct slice old) {
    struct splice splice = {
        .line = line->number, .order = (uint32_t)splices->list.count, .column = (uint32_t)(old.start - line->text)};
    for (const char *at = line->text; old.length > 0 && at < old.start; at++)
        splice.occurrence += strncasecmp(at, old.start, old.length) == 0;
    text_add_bytes(&splice.old, old.start, old.length);
    PUSH(splices->list, splice);
    return &LAST(splices->list).new;
}

// Only the parts that change are written anew, so the author's spacing and letter case stay.
static void splice_field(struct splices *splices, const struct source_line *line, const struct dialect *dialect,
                         struct control old, struct control new) {
    const struct slice field = {line->text + line->field[0], line->field[1] - line->field[0]};
    struct pattern pattern = control_pattern(dialect->notation);
    struct text fresh = {0};
    struct control_text parts[2];
    dialect->write_control(&fresh, new);
    bool in_parts = dialect->notation == NOTATION_BRACKETS || dialect->notation == NOTATION_COLONS;
    for (int i = 0; in_parts && i < 2; i++) {
        in_parts = pattern_find(&pattern, i ? (struct slice){fresh.chars, fresh.length} : field);
        if (in_parts) parts[i] = control_parts(dialect->notation, &pattern);
    }
    struct text *text = add_splice(splices, line, field);
    const char *copied = field.start;
    if (in_parts) {
        const struct slice pairs[][2] = {{parts[0].wait, parts[1].wait},
                                         {parts[0].read, parts[1].read},
                                         {parts[0].write, parts[1].write},
                                         {parts[0].yield, parts[1].yield},
                                         {parts[0].stall, parts[1].stall}};
        const bool changed[] = {old.wait_mask != new.wait_mask, old.read_counter != new.read_counter,
                                old.write_counter != new.write_counter, old.yield != new.yield, old.stall != new.stall};
        for (size_t i = 0; i < parts[0].reuse.length; i++) {
            text_add_bytes(text, copied, (size_t)(parts[0].reuse.start + i - copied));
            copied = parts[0].reuse.start + i + 1;
            text_add_char(
                text, (char)(new.reuse >> i & 1 ? copied[-1] == '-' && !(old.reuse >> i & 1) ? 'R' : copied[-1] : '-'));
        }
        for (size_t i = 0; i < COUNT_OF(changed); i++) {
            if (!changed[i]) continue;
            text_add_bytes(text, copied, (size_t)(pairs[i][0].start - copied));
            text_add_bytes(text, pairs[i][1].start, pairs[i][1].length);
            copied = slice_end(pairs[i][0]);
        }
        text_add_bytes(text, copied, (size_t)(slice_end(field) - copied));
    } else {
        text_add(text, fresh.chars);
    }
    pattern_free(&pattern);
    text_free(&fresh);
}

// The field takes the place of the line's indentation if that has room for it.
static void splice_first_field(struct splices *splices, const struct source_line *line, const struct dialect *dialect,
                               struct control control) {
    const char *statement = line->text + line->statement[0], *end = line->text + line->statement[1];
    struct text field = {0};
    dialect->write_control(&field, control);
    if (dialect->notation == NOTATION_ANNOTATIONS) {
        const size_t blanks = strspn(end, " \t");
        const bool is_closed = end[blanks] == ';';
        struct text *text = add_splice(splices, line, (struct slice){is_closed ? end + blanks : end, is_closed});
        text_format(text, "%s%s%s", is_closed && blanks ? "" : " ", field.chars, is_closed ? " ;" : "");
    } else if (dialect->notation == NOTATION_OVERLAY) {
        const size_t blanks = strspn(end, " \t");
        const bool is_closed = end[blanks] == ';';
        text_format(add_splice(splices, line, (struct slice){is_closed ? end + blanks : end, is_closed}), "; // %s",
                    field.chars);
    } else {
        const char *start = line->text + strspn(line->text, " \t");
        if (!starts_with(start, "/*") || memchr(start, ';', (size_t)(statement - start))) start = statement;
        size_t room = 0;
        while (room <= field.length && start - room > line->text && (start - room)[-1] == ' ') room++;
        if (room <= field.length) room = 0;
        text_format(add_splice(splices, line, (struct slice){start - room, room + 1}), "%s%c%c", field.chars,
                    dialect == &dialect_triton ? '\t' : ' ', *start);
    }
    text_free(&field);
}

// Counted from the end, since a listing may leave out a result that the printer shows.
static struct slice operand_from_end(struct slice text, size_t position) {
    const char *end = slice_end(text);
    for (; position > 0 && memrchr(text.start, ',', (size_t)(end - text.start)); position--)
        end = memrchr(text.start, ',', (size_t)(end - text.start));
    const char *comma = memrchr(text.start, ',', (size_t)(end - text.start));
    return slice_trimmed(comma ? (struct slice){comma + 1, (size_t)(end - comma - 1)} : (struct slice){end, 0});
}

static const char *find_reuse(struct slice operand) {
    for (const char *at = operand.start; at + strlen(REUSE) <= slice_end(operand); at++)
        if (strncasecmp(at, REUSE, strlen(REUSE)) == 0) return at;
    return NULL;
}

static void print_with(struct text *text, const struct instruction *instruction, struct control control) {
    struct instruction copy = *instruction;
    copy.control = control;
    print_alone(text, &copy);
}

// On Maxwell and Pascal the reuse bits of a texture operation are its phase, which is written as a modifier.
static void splice_opcode(struct splices *splices, const struct source_line *line,
                          const struct instruction *instruction, struct control old, struct control new) {
    struct instruction copy = *instruction;
    struct text opcodes[2] = {0};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++) {
        copy.control = i ? new : old;
        print_opcode(&opcodes[i], &copy);
    }
    const char *at = memmem(line->text + line->statement[0], line->statement[1] - line->statement[0], opcodes[0].chars,
                            opcodes[0].length);
    if (at && strcmp(opcodes[0].chars, opcodes[1].chars) != 0)
        text_add(add_splice(splices, line, (struct slice){at, opcodes[0].length}), opcodes[1].chars);
    text_free(&opcodes[0]);
    text_free(&opcodes[1]);
}

static void splice_reuse(struct splices *splices, const struct source_line *line, const struct instruction *instruction,
                         struct control old, struct control new) {
    const struct slice statement = {line->text + line->statement[0], line->statement[1] - line->statement[0]};
    struct text printed[2] = {0};
    print_with(&printed[0], instruction, old);
    print_with(&printed[1], instruction, new);
    for (size_t position = ISA_MOST_OPERANDS; position-- > 0;) {
        const bool had = find_reuse(operand_from_end((struct slice){printed[0].chars, printed[0].length}, position));
        const bool wants = find_reuse(operand_from_end((struct slice){printed[1].chars, printed[1].length}, position));
        const struct slice operand = operand_from_end(statement, position);
        const char *at = find_reuse(operand);
        if (had == wants || operand.length == 0 || !at == !wants) continue;
        if (wants)
            for (at = operand.start; at < slice_end(operand) && *at != '.';) at++;
        struct text *text = add_splice(splices, line, operand);
        text_add_bytes(text, operand.start, (size_t)(at - operand.start));
        text_add(text, wants ? REUSE : "");
        at += wants ? 0 : strlen(REUSE);
        text_add_bytes(text, at, (size_t)(slice_end(operand) - at));
    }
    text_free(&printed[0]);
    text_free(&printed[1]);
}

void splice_addition(struct splices *splices, const struct kernel *kernel, uint32_t index) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct source_line *line = line_of(kernel, index);
    const struct dialect *dialect = kernel->source->dialect;
    const bool is_before = instruction->placement == PLACED_BEFORE,
               is_annotated = dialect->notation == NOTATION_ANNOTATIONS;
    struct text *text = add_splice(splices, line, (struct slice){line->text + (is_before ? 0 : line->length), 0});
    text_format(text, "%s%.*s", is_before ? "" : "\n", (int)strspn(line->text, " \t"), line->text);
    const bool is_overlaid = dialect->notation == NOTATION_OVERLAY;
    if (!is_annotated && !is_overlaid) dialect->write_control(text, instruction->control);
    if (!is_annotated && !is_overlaid) text_add_char(text, dialect == &dialect_triton ? '\t' : ' ');
    print_alone(text, instruction);
    if (is_annotated) text_add_char(text, ' ');
    if (is_annotated) dialect->write_control(text, instruction->control);
    text_add(text, dialect == &dialect_triton ? ";" : is_overlaid ? " ; // " : " ;");
    if (is_overlaid) dialect->write_control(text, instruction->control);
    if (is_before) text_add_char(text, '\n');
}

void splice_control(struct splices *splices, const struct kernel *kernel, uint32_t index, struct control old,
                    struct control new) {
    const struct source_line *line = line_of(kernel, index);
    const struct instruction *instruction = &kernel->instructions.items[index];
    const bool has_words = kernel->source->dialect->notation == NOTATION_WORDS;

    if (line->field[1] > line->field[0])
        splice_field(splices, line,
                     !has_words                          ? kernel->source->dialect
                     : line->text[line->field[0]] == '[' ? &dialect_sassoverlay
                                                         : &dialect_annotated,
                     old, new);
    else if (!has_words)
        splice_first_field(splices, line, kernel->source->dialect, new);
    if (old.reuse != new.reuse) splice_opcode(splices, line, instruction, old, new);
    if (old.reuse != new.reuse) splice_reuse(splices, line, instruction, old, new);

    if (!has_words || line->control_line) return;
    PUSH(splices->list, (struct splice){.line = line->number, .column = UINT32_MAX});
    // SASSOverlay's comment comes after the words.
    if (line->field[1] > line->field[0] && line->text[line->field[0]] == '[')
        LAST(splices->list).column = line->field[0] - 1;
    text_format(&LAST(splices->list).old, "%016" PRIx64, word_with_control(instruction->word, old).half[1]);
    text_format(&LAST(splices->list).new, "%016" PRIx64, word_with_control(instruction->word, new).half[1]);
}

void splice_control_words(struct splices *splices, const struct kernel *edited) {
    const struct source_line *lines = edited->source->lines.items;
    for (size_t first = 0, end = 0; first < edited->source->lines.count && lines[first].control_line; first = end) {
        uint64_t word = lines[first].control_word;
        for (; end < edited->source->lines.count && lines[end].control_line == lines[first].control_line; end++)
            word = with_shared_control(
                word, word_with_control((struct word){{0}}, edited->instructions.items[end].control), end - first);
        if (word == lines[first].control_word) continue;
        PUSH(splices->list, (struct splice){.line = lines[first].control_line});
        text_format(&LAST(splices->list).old, "%016" PRIx64, lines[first].control_word);
        text_format(&LAST(splices->list).new, "%016" PRIx64, word);
    }
}

void splice_move(struct splices *splices, const struct kernel *kernel, uint32_t to, uint32_t from) {
    const struct source_line *line = line_of(kernel, from);
    struct text old = {0};
    text_format(&old, "/*%04x*/", kernel->instructions.items[from].address);
    const char *comment = memmem(line->text, line->statement[0], old.chars, old.length);
    if (comment)
        text_format(add_splice(splices, line, (struct slice){comment + 2, old.length - 4}), "%04x",
                    kernel->instructions.items[to].address);
    PUSH(splices->moves, (struct line_move){lines_of(kernel, to), lines_of(kernel, from), 0});
    text_free(&old);
}

struct cursor {
    struct bytes bytes;
    struct code_unit unit;
    uint32_t line;
    size_t line_start;
};

static uint32_t code_or_end(const struct cursor *cursor, size_t at) {
    return at + cursor->unit.size <= cursor->bytes.size ? code_at(cursor->bytes, cursor->unit, at) : 0;
}

static size_t end_of_line(const struct cursor *cursor) {
    size_t at = cursor->line_start;
    while (code_or_end(cursor, at) && code_or_end(cursor, at) != '\n' && code_or_end(cursor, at) != '\r')
        at += cursor->unit.size;
    return at;
}

// As decode_text counts them: any carriage returns and a line feed, or a carriage return alone.
static size_t after_line_end(const struct cursor *cursor, size_t end) {
    size_t at = end;
    while (code_or_end(cursor, at) == '\r') at += cursor->unit.size;
    return MIN((code_or_end(cursor, at) == '\n' ? at : end) + cursor->unit.size, cursor->bytes.size);
}

static bool locate(const struct cursor *cursor, const struct splice *splice, size_t *at) {
    const size_t end = splice->column == UINT32_MAX ? cursor->bytes.size : end_of_line(cursor);
    uint32_t passed = 0;
    *at = splice->old.length || splice->column == 0 ? cursor->line_start : end;
    for (; splice->old.length > 0 && *at < end; *at += cursor->unit.size) {
        size_t same = 0;
        while (same < splice->old.length &&
               tolower((int)MIN(code_or_end(cursor, *at + same * cursor->unit.size), 0x80)) ==
                   tolower((int)MIN((uint8_t)splice->old.chars[same], 0x80)))
            same++;
        if (same == splice->old.length && passed++ == splice->occurrence) return true;
    }
    return splice->old.length == 0;
}

static void add_encoded(struct text *result, const struct cursor *cursor, const char *string) {
    const size_t end = strchr(string, '\n') ? end_of_line(cursor) : 0;
    for (; *string; string++) {
        char unit[4] = {0};
        unit[cursor->unit.big_endian] = *string;
        if (*string == '\n' && code_or_end(cursor, end))
            text_add_bytes(result, (const char *)cursor->bytes.data + end, after_line_end(cursor, end) - end);
        else
            text_add_bytes(result, unit, cursor->unit.size);
    }
}

static int compare_splices(const void *left, const void *right) {
    const struct splice *a = left;
    const struct splice *b = right;
    if (a->line != b->line) return ORDER(a->line, b->line);
    return a->column != b->column ? ORDER(a->column, b->column) : ORDER(a->order, b->order);
}

// Where a line of the input lies once it is spliced, without its line end.
struct spliced_line {
    size_t start;
    size_t end;
    uint32_t number;
};

static void apply_moves(struct splices *splices, struct code_unit unit, struct text *result) {
    struct cursor cursor = {bytes_of_text(result), unit, 1, 0};
    ARRAY(struct spliced_line) lines = {0};
    RESERVE(lines, 1);
    struct text moved = {0};
    size_t next = 0, copied = 0;
    for (uint32_t line = 1; line <= LAST(splices->moves).to.last + 1; line++) {
        struct spliced_line spliced = {cursor.line_start, 0, cursor.line};
        uint32_t count = 1;
        for (; next < splices->list.count && splices->list.items[next].line == line; next++)
            for (size_t i = 0; i < splices->list.items[next].new.length; i++)
                count += splices->list.items[next].new.chars[i] == '\n';
        for (; count > 0; count--, cursor.line++) {
            spliced.end = end_of_line(&cursor);
            cursor.line_start = after_line_end(&cursor, spliced.end);
        }
        PUSH(lines, spliced);
    }
    FOR_EACH (struct line_move, move, splices->moves) {
        const struct spliced_line *first = &lines.items[move->from.first - 1],
                                  *last = &lines.items[move->from.last - 1];
        text_add_bytes(&moved, result->chars + copied, lines.items[move->to.first - 1].start - copied);
        text_add_bytes(&moved, result->chars + first->start, last->end - first->start);
        copied = lines.items[move->to.last - 1].end;
        move->new_lines = last[1].number - first->number;
    }
    text_add_bytes(&moved, result->chars + copied, result->length - copied);
    SWAP(*result, moved);
    text_free(&moved);
    free(lines.items);
}

bool apply_splices(struct splices *splices, struct bytes original, struct text *result) {
    struct cursor cursor = {original, unit_of(original), 1, 0};
    size_t copied = 0;
    SORT(splices->list, compare_splices);
    FOR_EACH (const struct splice, splice, splices->list) {
        size_t at = 0;
        for (; cursor.line < splice->line; cursor.line++)
            cursor.line_start = after_line_end(&cursor, end_of_line(&cursor));
        if (!locate(&cursor, splice, &at) || at < copied) return false;
        text_add_bytes(result, (const char *)original.data + copied, at - copied);
        add_encoded(result, &cursor, text_string(&splice->new));
        copied = at + splice->old.length * cursor.unit.size;
    }
    text_add_bytes(result, (const char *)original.data + copied, original.size - copied);
    if (splices->moves.count > 0) apply_moves(splices, cursor.unit, result);
    return true;
}

void splices_free(struct splices *splices) {
    FOR_EACH (struct splice, splice, splices->list) {
        text_free(&splice->old);
        text_free(&splice->new);
    }
    free(splices->list.items);
    free(splices->moves.items);
    *splices = (struct splices){0};
}
