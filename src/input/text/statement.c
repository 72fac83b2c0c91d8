#include "input/text/statement.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "input/text/notation.h"
#include "ir/print.h"

#define TARGETS "(?:BRANCH_TARGETS|(?:^|; )targets)\\h++([^\";\\n]*+)"
#define HIDDEN "(?:^|; )(?:descriptor UR(\\d{1,2})|reuse 0x([\\da-f])|immediate 0x([\\da-f]{8}))\\b"

struct statement_reader statement_reader_for(struct builder *builder) {
    return (struct statement_reader){.builder = builder,
                                     .control = control_pattern(builder->dialect->notation),
                                     .annotations = control_pattern(NOTATION_ANNOTATIONS),
                                     .overlay = control_pattern(NOTATION_OVERLAY),
                                     .drained.source = "\\A(?:@\\S+\\h+)?(?:NOP|ERRBAR|MEMBAR|BRA)\\b",
                                     .targets.source = TARGETS,
                                     .hidden.source = HIDDEN,
                                     .fields_taken = UINT8_MAX};
}

void statement_reader_free(struct statement_reader *reader) {
    pattern_free(&reader->control);
    pattern_free(&reader->annotations);
    pattern_free(&reader->overlay);
    pattern_free(&reader->drained);
    text_free(&reader->respelt);
    pattern_free(&reader->targets);
    pattern_free(&reader->hidden);
    text_free(&reader->waiting.code);
    text_free(&reader->waiting.remarks);
}

bool starts_with_control(struct statement_reader *reader, struct slice code) {
    const enum notation notation = reader->builder->dialect->notation;
    if (notation != NOTATION_BRACKETS && notation != NOTATION_COLONS) return false;
    // A line is asked about, and then read.
    if (reader->control_line == reader->builder->line.number && reader->control.subject == code.start) return true;
    const bool found = pattern_find(&reader->control, code);
    reader->control_line = found ? reader->builder->line.number : 0;
    return found;
}

static struct slice remarks_of(const struct builder *builder) {
    return (struct slice){text_string(&builder->line.remarks), builder->line.remarks.length};
}

static void read_targets(struct statement_reader *reader, const char *at) {
    if (!pattern_find(&reader->targets, remarks_of(reader->builder))) return;
    const struct slice list = pattern_group(&reader->targets, 1);
    for (const char *name = list.start; name < slice_end(list); name += strspn(name, ", \t")) {
        const struct slice target = {name, MIN(strcspn(name, ", \t"), (size_t)(slice_end(list) - name))};
        if (isdigit((unsigned char)*name) || starts_with(name, "unknown"))
            add_reference(reader->builder, true, (struct slice){0},
                          isdigit((unsigned char)*name) ? strtoll(name, NULL, 0) : -1, at);
        else
            add_reference(reader->builder, true, target, 0, at);
        name += target.length;
    }
}

static void set_descriptor(const struct builder *builder, struct match *match, int number) {
    struct instruction decoded;
    decode_instruction(builder->assembler.architecture, match->word, &decoded);
    const struct isa_piece *descriptor = find_piece(&decoded, PIECE_HIDDEN);
    if (descriptor) word_scatter(&match->word, &descriptor->bits, (uint64_t)number);
}

// Takes back what `dump` put in a comment because the text cannot hold it.
static void read_hidden_bits(struct statement_reader *reader, struct match *match) {
    struct builder *builder = reader->builder;
    struct instruction decoded;
    decode_instruction(builder->assembler.architecture, match->word, &decoded);
    for (struct slice rest = remarks_of(builder); rest.length > 0 && pattern_find(&reader->hidden, rest);) {
        const struct slice parts[] = {pattern_group(&reader->hidden, 1), pattern_group(&reader->hidden, 2),
                                      pattern_group(&reader->hidden, 3)};
        if (parts[0].length) set_descriptor(builder, match, slice_number(parts[0], 10));
        decoded.control.reuse = (uint8_t)slice_number(parts[1], 16);
        if (parts[1].length && printed_reuse(&decoded) == match->reuse) match->reuse = decoded.control.reuse;
        const struct isa_bits floats = float_bits(&decoded);
        if (parts[2].length) word_scatter(&match->word, &floats, strtoull(parts[2].start, NULL, 16));
        rest = slice_from(rest, slice_end(pattern_group(&reader->hidden, 0)));
    }
}

static void add_symbols(struct statement_reader *reader, const struct match *match, struct slice text) {
    struct builder *builder = reader->builder;
    const struct symbol_operand symbol = match->symbol;
    const char *at = text.start + (symbol.name ? builder->assembler.origins[symbol.name - builder->assembler.text] : 0);
    if (match->has_target)
        add_reference(builder, false, (struct slice){symbol.name, symbol.length}, match->target, at);
    else if (symbol.name)
        PUSH(builder->kernel->relocations,
             (struct relocation){(uint32_t)builder->kernel->instructions.count - 1, symbol.part,
                                 keep_string(builder, symbol.name, symbol.length), 0});
    const struct isa_behaviour *behaviour = behaviour_of(&LAST(builder->kernel->instructions));
    if (behaviour->flow == FLOW_INDIRECT && !behaviour->pops) read_targets(reader, text.start);
}

static void refuse_text(struct builder *builder, struct slice text) {
    const char *brace = memchr(text.start, '{', text.length);
    // A DEPBAR's list is the only place where SASS itself has braces.
    if (brace && !memmem(text.start, text.length, "DEPBAR", strlen("DEPBAR"))) {
        loader_give_up(builder->loader,
                       "line %u holds a template, which warplint never runs; expand it, and check the result",
                       builder->line.number);
        builder->map->lacks_lines = true;
    } else {
        report_syntax_error(builder, place_of(builder, text.start + MIN(builder->assembler.error_offset, text.length)),
                            "%s", text_string(&builder->assembler.error));
    }
}

static bool assemble_with_notes(struct statement_reader *reader, struct slice text, bool names_descriptor) {
    struct builder *builder = reader->builder;
    struct assembler *assembler = &builder->assembler;
    if (builder->dialect->respell) {
        text_set(&reader->respelt, "%.*s", (int)text.length, text.start);
        builder->dialect->respell(&reader->respelt, 0, false);
        text = (struct slice){reader->respelt.chars, reader->respelt.length};
    }
    assembler->wants_descriptor = names_descriptor || strstr(remarks_of(builder).start, "descriptor UR");
    const bool found = assembler->wants_descriptor && assemble(assembler, text.start, text.length);
    assembler->wants_descriptor = false;
    return found || assemble(assembler, text.start, text.length);
}

static void note_columns(struct builder *builder, struct slice field, struct slice text) {
    struct source_line *line = &LAST(builder->map->lines);
    const char *start = builder->line.code.chars;
    line->field[0] = (uint32_t)(field.start - start);
    line->field[1] = (uint32_t)(slice_end(field) - start);
    line->statement[0] = (uint32_t)(text.start - start);
    line->statement[1] = (uint32_t)(slice_end(text) - start);
}

// `parts` is NULL for a line without control bits.
static void add_assembled(struct statement_reader *reader, struct slice text, const struct control_text *parts,
                          struct slice field) {
    struct builder *builder = reader->builder;
    struct kernel *kernel = builder->kernel;
    struct control control = BLANK_CONTROL;
    if (parts && !builder->dialect->read_control(parts, &control)) {
        report_syntax_error(builder, place_of(builder, field.start),
                            "%s has no such wait mask; a control field looks like %s", builder->dialect->name,
                            control_example(builder->dialect->notation));
        return;
    }
    const int descriptor = parts && parts->descriptor.length > 0 ? slice_number(parts->descriptor, 16) : -1;
    if (!assemble_with_notes(reader, text, descriptor >= 0)) {
        refuse_text(builder, text);
        return;
    }
    struct match *match = &builder->assembler.match;
    if (descriptor >= 0) set_descriptor(builder, match, descriptor);
    if (builder->line.remarks.length > 0) read_hidden_bits(reader, match);
    // Some texture modifiers lie in the reuse flags.
    control.reuse |= match->reuse | control_of_word(match->word).reuse;
    struct instruction *instruction = add_instruction(builder, word_with_control(match->word, control));
    if (parts && builder->dialect->default_stall && parts->stall.start[0] == '-') {
        control.stall = builder->dialect->default_stall(instruction);
        instruction->word = word_with_control(instruction->word, control);
    }
    instruction->control = control;
    note_columns(builder, field, text);
    LAST(builder->map->lines).is_bare = !parts;
    builder->lacks_descriptor |= kernel->omits_descriptors |= lacks_descriptor(kernel->architecture, instruction);
    add_symbols(reader, match, text);
    if (!builder->map->other_dialect) return;
    struct control other = control;
    if (parts && !builder->dialect->sibling->read_control(parts, &other)) builder->map->other_dialect = NULL;
    other.reuse = control.reuse;
    PUSH(builder->map->other_controls, other);
}

static void refuse_without_control(struct builder *builder, struct slice text) {
    const enum notation notation = builder->dialect->notation;
    if (starts_with_mnemonic(text.start, text.length)) {
        loader_give_up(builder->loader, "line %u has no %s", builder->line.number,
                       builder->dialect == &dialect_cubit
                           ? "control bits yet; assemble the file with cubit, and check the cubin"
                       : notation == NOTATION_WORDS ? "hex words, and so no control bits"
                                                    : "control bits; 'warplint schedule' fills them in");
        builder->map->lacks_lines = true;
        if (builder->request->on_bare_line)
            builder->request->on_bare_line(builder->request->context, builder->line.number);
    } else if (notation != NOTATION_BRACKETS && notation != NOTATION_COLONS) {
        report_syntax_error(builder, place_of(builder, text.start), "expected an instruction, a label or a directive");
    } else {
        report_syntax_error(builder, place_of(builder, text.start),
                            "expected a control field such as %s, a label or a directive", control_example(notation));
    }
}

// Splits off what follows the operands in an annotated listing.
static struct slice take_annotations(struct slice *text) {
    size_t length = MIN(strcspn(text->start, "&?"), text->length);
    const struct slice annotations = slice_from(*text, text->start + length);
    *text = slice_trimmed((struct slice){text->start, length});
    return annotations;
}

static struct slice take_instruction(struct slice *code) {
    const char *end = memchr(code->start, ';', code->length);
    const struct slice text = {code->start, end ? (size_t)(end - code->start) : code->length};
    *code = slice_trimmed(slice_from(*code, end ? end + 1 : slice_end(*code)));
    return slice_trimmed(text);
}

// Other versions of nvdisasm spell some modifiers differently, so there only the opcode and the registers can be
// compared.
static void add_registers(struct text *list, const char *at, const char *end) {
    for (bool first = true; at < end; at++) {
        size_t length = 0;
        while (at + length < end && (isalnum((unsigned char)at[length]) || at[length] == '_')) length++;
        const size_t prefix = toupper((unsigned char)*at) == 'U';
        const bool is_register =
            length > prefix + 1 && strchr("RPrp", at[prefix]) && isdigit((unsigned char)at[prefix + 1]);
        for (size_t i = 0; (is_register || first) && i < length; i++)
            text_add_char(list, (char)toupper((unsigned char)at[i]));
        first &= length == 0 || is_register;
        at += length;
    }
}

static bool spelling_differs_only(struct builder *builder, struct slice text) {
    if (assemble(&builder->assembler, text.start, text.length)) return false;
    struct text printed = {0};
    struct text lists[2] = {0};
    print_alone(&printed, &LAST(builder->kernel->instructions));
    add_registers(&lists[0], printed.chars, printed.chars + printed.length);
    add_registers(&lists[1], text.start, slice_end(text));
    bool same = strcmp(text_string(&lists[0]), text_string(&lists[1])) == 0;
    text_free(&printed);
    text_free(&lists[0]);
    text_free(&lists[1]);
    return same;
}

// SASSOverlay's field on the current line, as a stretch of its code, where the comment is blank. Empty if it has none.
static struct slice find_overlay(struct statement_reader *reader) {
    const struct split_line *line = &reader->builder->line;
    const char *comment = line->remarks.length > 0 ? memmem(line->source.start, line->source.length, "//", 2) : NULL;
    if (!comment || !pattern_find(&reader->overlay, slice_from(line->source, comment))) return (struct slice){0};
    const struct slice field = pattern_group(&reader->overlay, 0);
    if (strspn(comment + 2, " \t") != (size_t)(field.start - comment - 2)) return (struct slice){0};
    return (struct slice){line->code.chars + (field.start - line->source.start), field.length};
}

static bool overlay_agrees(const struct statement_reader *reader, struct control control) {
    const struct control_text parts = control_parts(NOTATION_OVERLAY, &reader->overlay);
    struct control written;
    dialect_sassoverlay.read_control(&parts, &written);
    written.reuse = control.reuse;
    return memcmp(&written, &control, sizeof control) == 0;
}

static bool annotations_agree(struct statement_reader *reader, struct slice annotations, struct control control) {
    struct control written;
    if (annotations.length == 0) return true;
    if (!pattern_find(&reader->annotations, annotations)) return false;
    const struct control_text parts = control_parts(NOTATION_ANNOTATIONS, &reader->annotations);
    dialect_annotated.read_control(&parts, &written);
    written.reuse = control.reuse;
    if (parts.stall.length + parts.yield.length == 0) written.yield = true;
    return memcmp(&written, &control, sizeof control) == 0;
}

// Gives the line its control field as a second half. An address says which of the word's fields that must be.
static bool take_shared_control(struct statement_reader *reader, const struct isa_family *family) {
    struct builder *builder = reader->builder;
    struct split_line *line = &builder->line;
    const bool in_step = line->address < 0 ||
                         instructions_before(family, (uint64_t)line->address) % family->group == reader->fields_taken;
    if (reader->fields_taken < family->group && in_step) {
        line->halves[1] = word_in_group(0, reader->control_word, reader->fields_taken++).half[1];
        return true;
    }
    reader->fields_taken = UINT8_MAX;
    builder->map->lacks_lines = true;
    return loader_give_up(
        builder->loader,
        "line %u lacks the control word that heads each group of %u, or a line after that word is missing",
        line->number, family->group);
}

static void add_decoded(struct statement_reader *reader, struct slice code) {
    struct builder *builder = reader->builder;
    const struct isa_family *family = family_of(builder->kernel->architecture);
    if (family->group && !take_shared_control(reader, family)) return;
    struct slice text = take_instruction(&code);
    const struct slice annotations = take_annotations(&text);
    const struct instruction *instruction =
        add_instruction(builder, (struct word){{builder->line.halves[0], builder->line.halves[1]}});
    LAST(builder->map->lines).length =
        (uint32_t)(slice_end(annotations.length ? annotations : text) - builder->line.code.chars);
    if (family->group) {
        LAST(builder->map->lines).control_line = reader->control_word_line;
        LAST(builder->map->lines).control_word = reader->control_word;
    }
    const struct slice overlay = find_overlay(reader);
    note_columns(builder, overlay.length > 0 ? overlay : annotations, text);
    if (instruction->form == 0) return;
    const struct match *match = &builder->assembler.match;
    bool agrees = text_matches_word(&builder->assembler, text.start, text.length, instruction);
    if (agrees) add_symbols(reader, match, text);
    if (agrees && !instruction->control.yield)
        agrees = match->reuse == printed_reuse(instruction);
    else if (!agrees)
        agrees = spelling_differs_only(builder, text);
    if (!agrees || (overlay.length > 0 && !overlay_agrees(reader, instruction->control)) ||
        !annotations_agree(reader, annotations, instruction->control))
        loader_doubt(builder->loader, "the text on line %u and its hex words disagree; only the words were checked",
                     builder->line.number);
}

static void swap_lines(struct split_line *a, struct split_line *b) {
    const struct split_line copy = *a;
    *a = *b;
    *b = copy;
}

static bool only_names_a_place(struct slice code) {
    static const char *const directives[] = {".weak", ".type", ".size", ".global", ".other"};
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (starts_with(code.start, directives[i])) return true;
    return code.start[code.length - 1] == ':' && strcspn(code.start, " \t") >= code.length;
}

bool complete_statement(struct statement_reader *reader) {
    struct builder *builder = reader->builder;
    struct split_line *line = &builder->line;
    if (!reader->is_waiting && line->half_count != 1) return false;
    const struct slice found = slice_trimmed((struct slice){line->code.chars, line->code.length});
    const bool bare = found.length == 0;
    if (!reader->is_waiting) {
        if (bare) {
            reader->control_word = line->halves[0];
            reader->control_word_line = line->number;
            reader->fields_taken = 0;
        }
        return false;
    }
    if (bare && line->half_count == 0 && line->source.start) return true;
    if (builder->word_is_late && !bare && line->half_count == 0 && only_names_a_place(found)) return false;
    const bool completes = bare && line->half_count == 1;
    reader->waiting.halves[!builder->word_is_late] = line->halves[0];
    builder->word_is_late = reader->is_waiting = false;
    swap_lines(line, &reader->waiting);
    const struct slice code = slice_trimmed((struct slice){line->code.chars, line->code.length});
    if (completes)
        add_decoded(reader, code);
    else
        report_syntax_error(builder, place_of(builder, slice_end(code)),
                            "the second hex word, which holds the control bits, is missing");
    swap_lines(line, &reader->waiting);
    return completes;
}

static void read_encoded(struct statement_reader *reader, struct slice code) {
    struct split_line *line = &reader->builder->line;
    const bool shares_control = family_of(reader->builder->kernel->architecture)->group;
    // nvdisasm puts the word of a pair's second instruction on a later line, after any labels.
    reader->builder->word_is_late = shares_control && line->half_count == 0 && line->ends_pair;
    if (line->half_count == 0 && !reader->builder->word_is_late) {
        refuse_without_control(reader->builder, code);
    } else if (line->half_count + shares_control >= 2) {
        add_decoded(reader, code);
    } else {
        struct split_line copy = *line;
        copy.code = reader->waiting.code;
        copy.remarks = reader->waiting.remarks;
        text_truncate(&copy.code, 0);
        text_truncate(&copy.remarks, 0);
        text_add_bytes(&copy.code, line->code.chars, line->code.length);
        // A label before the instruction has been taken already.
        memset(copy.code.chars, ' ', (size_t)(code.start - line->code.chars));
        text_add(&copy.remarks, text_string(&line->remarks));
        reader->waiting = copy;
        reader->is_waiting = true;
    }
}

// A misspelt opcode is in capitals, and has none of a control field's colons.
static bool looks_like_instruction(struct slice text) {
    return starts_with_mnemonic(text.start, text.length) ||
           (text.length > 0 && (*text.start == '@' || isupper((unsigned char)*text.start)) &&
            !memchr(text.start, ':', text.length));
}

struct slice read_statement(struct statement_reader *reader, struct slice code) {
    const enum notation notation = reader->builder->dialect->notation;
    if (notation == NOTATION_WORDS) {
        read_encoded(reader, code);
        return slice_from(code, slice_end(code));
    }
    bool found = starts_with_control(reader, code);
    if (found) code = slice_from(code, slice_end(pattern_group(&reader->control, 0)));
    struct slice text = take_instruction(&code);
    if (notation == NOTATION_ANNOTATIONS) {
        const struct slice annotations = take_annotations(&text);
        // nvdisasm prints nothing for a drain, which ptxas gives to these alone.
        static const char drain[] = "?DRAIN";
        if (annotations.length == 0 && pattern_find(&reader->drained, text)) {
            pattern_find(&reader->control, (struct slice){drain, strlen(drain)});
            const struct control_text parts = control_parts(notation, &reader->control);
            add_assembled(reader, text, &parts, annotations);
            return code;
        }
        found = annotations.length > 0 && pattern_find(&reader->control, annotations);
        if (annotations.length > 0 && !found) {
            report_syntax_error(reader->builder, place_of(reader->builder, annotations.start),
                                "expected annotations such as %s", control_example(notation));
            return code;
        }
    } else if (notation == NOTATION_OVERLAY && find_overlay(reader).length > 0 && code.length == 0) {
        const struct control_text parts = control_parts(notation, &reader->overlay);
        add_assembled(reader, text, &parts, find_overlay(reader));
        return code;
    } else if (!found && starts_with_control(reader, code) &&
               pattern_group(&reader->control, 0).length == code.length) {
        // cubit also takes the field after the semicolon.
        found = true;
        code.length = 0;
    }
    if (found) {
        const struct control_text parts = control_parts(notation, &reader->control);
        add_assembled(reader, text, &parts, pattern_group(&reader->control, 0));
    } else if (reader->builder->request->takes_bare_lines && looks_like_instruction(text)) {
        add_assembled(reader, text, NULL, (struct slice){text.start, 0});
    } else {
        refuse_without_control(reader->builder, text);
    }
    return code;
}
