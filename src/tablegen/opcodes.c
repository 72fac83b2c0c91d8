// opcodes.isa: its rules are applied to every form on every architecture, for each value of the modifier bits that
// they mention. The result is the decoder's table.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tablegen/tables.h"

enum { MOST_NAMES = 16 };

struct resolver {
    struct tables *tables;
    struct reader where;
    const struct form *form;
    const char *mnemonic;
    uint32_t architecture;  // as a bit
    uint8_t *class_uses;    // its own
};

static unsigned name_index(struct names *names, const char *name) {
    for (unsigned i = 0; i < names->list.count; i++)
        if (strcmp(names->list.items[i], name) == 0) return i;
    PUSH(names->list, copy_text(name, strlen(name)));
    return (unsigned)names->list.count - 1;
}

// Takes a list of queues or of sets off the line.
static uint16_t read_names(struct reader *line, struct names *known) {
    uint16_t set = 0;
    char *names = reader_expect_word(line);
    for (char *name = strsep(&names, ","); name; name = strsep(&names, ",")) {
        if (strcmp(name, "none") == 0) continue;
        const unsigned index = name_index(known, name);
        if (index >= MOST_NAMES) reader_fail(line, "too many queues or sets");
        set |= (uint16_t)(1U << index);
    }
    return set;
}

// Takes a list of memory operations off the line.
static uint32_t read_operations(struct reader *line) {
    uint32_t set = 0;
    struct reader list = *line;
    char *names = reader_expect_word(line);
    while ((list.at = strsep(&names, ","))) set |= UINT32_C(1) << POSITION(&list, ISA_OPERATIONS(QUOTED));
    return set & ~(UINT32_C(1) << DOES_NOTHING);
}

// The properties that name classes, queues and sets. False if the next one is none of them.
static bool apply_ordering(struct reader *line, struct tables *tables, struct isa_behaviour *result) {
    if (reader_accept(line, "class="))
        result->latency_class = (uint8_t)name_index(&tables->classes, reader_expect_word(line));
    else if (reader_accept(line, "reads="))
        result->follows_reads = result->read_queue = read_names(line, &tables->queues);
    else if (reader_accept(line, "writes="))
        result->follows_writes = result->write_queue = read_names(line, &tables->queues);
    else if (reader_accept(line, "follows-reads="))
        result->follows_reads |= read_names(line, &tables->queues);
    else if (reader_accept(line, "outlasts="))
        result->outlasts = read_names(line, &tables->queues);
    else if (reader_accept(line, "in="))
        result->sets |= read_names(line, &tables->sets);
    else if (reader_accept(line, "not-in="))
        result->sets &= (uint16_t)~read_names(line, &tables->sets);
    else if (reader_accept(line, "by="))
        result->awaited_by = read_names(line, &tables->sets);
    else if (reader_accept(line, "after="))
        result->awaited_after = read_names(line, &tables->sets);
    else if (reader_accept(line, "until="))
        result->awaited_until = read_names(line, &tables->sets);
    else if (reader_accept(line, "before="))
        result->spaced_from = read_names(line, &tables->sets);
    else if (reader_accept(line, "spacing="))
        result->spacing = (uint8_t)reader_number(line, 0, 15);
    else
        return false;
    return true;
}

static void apply_properties(struct resolver *resolver, const struct opcode_rule *rule, struct isa_behaviour *result) {
    char *copy = copy_text(rule->properties, strlen(rule->properties));
    struct reader *line = &resolver->where;
    struct tables *tables = resolver->tables;
    line->number = rule->line;
    for (line->at = copy; *(line->at += strspn(line->at, " "));) {
        if (apply_ordering(line, tables, result)) continue;
        if (reader_accept(line, "flow="))
            result->flow = POSITION(line, "NEXT", "BRANCH", "INDIRECT", "CALL", "RETURN", "EXIT", );
        else if (reader_accept(line, "unit="))
            result->unit = POSITION(line, ISA_UNITS(QUOTED));
        else if (reader_accept(line, "idiom="))
            result->idiom = POSITION(line, ISA_IDIOMS(QUOTED));
        else if (reader_accept(line, "length="))
            result->idiom_length = (uint8_t)reader_number(line, 1, UINT8_MAX);
        else if (reader_accept(line, "space="))
            result->space = POSITION(line, ISA_SPACES(QUOTED));
        else if (reader_accept(line, "computes="))
            result->computes = POSITION(line, ISA_COMPUTATIONS(QUOTED));
        else if (reader_accept(line, "traced="))
            result->traced = POSITION(line, ISA_COMPUTATIONS(QUOTED));
        else if (reader_accept(line, "effect="))
            result->effect = POSITION(line, ISA_EFFECTS(QUOTED));
        else if (reader_accept(line, "does="))
            result->does = POSITION(line, ISA_OPERATIONS(QUOTED));
        else if (reader_accept(line, "completes="))
            result->completes = read_operations(line);
        else if (reader_accept(line, "closes="))
            result->closes = read_operations(line);
        else if (reader_accept(line, "least-wait="))
            result->least_wait = (uint8_t)reader_number(line, 0, 15);
        else if (reader_accept(line, "cc="))
            result->cc |= POSITION(line, "", "READ", "WRITTEN", );
        else if (reader_accept(line, "pushes="))
            result->pushes = POSITION(line, ISA_TOKENS(QUOTED));
        else if (reader_accept(line, "pops="))
            result->pops = POSITION(line, ISA_TOKENS(QUOTED));
        else if (reader_accept(line, "usual-counter="))
            result->usual_counter = (uint8_t)reader_number(line, 0, 5);
        else if (reader_accept(line, "passes="))
            result->passes = (uint8_t)reader_number(line, 1, 64);
        else if (reader_accept(line, "stall="))
            result->minimum_stall = (uint8_t)reader_number(line, 0, UINT8_MAX);
        else if (reader_accept(line, "written-stall="))
            result->written_stall = (uint8_t)reader_number(line, 0, UINT8_MAX);
        else if (reader_accept(line, "settles="))
            result->settles = POSITION(line, ISA_SETTLINGS(QUOTED));
        else if (reader_accept(line, "no-"))
            result->traits &= ~(UINT64_C(1) << POSITION(line, ISA_TRAITS(QUOTED)));
        else
            result->traits |= (UINT64_C(1) << POSITION(line, ISA_TRAITS(QUOTED)));
    }
    if (tables->classes.list.count > OPERAND_CLASSES_PER_FILE) reader_fail(line, "too many classes");
    free(copy);
}

static const struct isa_piece *piece_of(const struct resolver *resolver, unsigned index) {
    const struct tables *tables = resolver->tables;
    return &TABLE(tables, pieces,
                  struct isa_piece)[TABLE(tables, lists, uint16_t)[resolver->form->facts.first_piece + index]];
}

static const char *piece_text(const struct resolver *resolver, const struct isa_piece *piece, struct word word) {
    unsigned string = piece->kind == PIECE_CHOICE ? tables_look_up(resolver->tables, piece->index, word) : piece->index;
    bool has_text = (piece->kind == PIECE_CHOICE || piece->kind == PIECE_TEXT) && string != ISA_UNDEFINED;
    return has_text ? TABLE(resolver->tables, strings, char) + string : "";
}

// In a pattern, A>B stands for two modifiers in that order.
static bool has_token(const char *text, const char *token, size_t length) {
    if (*token == '=') return has_token(strchrnul(text, '.'), token + 1, length - 1);
    for (const char *at = text; *at; at += strcspn(at, ".")) {
        at += *at == '.';
        size_t same = 0;
        while (same < length && at[same] == (token[same] == '>' ? '.' : token[same])) same++;
        if (same == length && (at[same] == '.' || at[same] == '\0')) return true;
    }
    return false;
}

// Whether a rule may apply to the form, and in `tokens` the modifiers that it asks for, each after a dot.
static bool concerns_form(const struct resolver *resolver, const struct opcode_rule *rule, const char **tokens) {
    size_t length = strcspn(rule->pattern, ".");
    *tokens = rule->pattern + length;
    if (!(rule->architectures & resolver->architecture)) return false;
    return rule->pattern[0] == '@' || rule->pattern[0] == '*' ||
           (length == strlen(resolver->mnemonic) && strncmp(rule->pattern, resolver->mnemonic, length) == 0);
}

static bool form_has_token(const struct resolver *resolver, const char *token, size_t length, struct word word) {
    if (length == 2 && strncmp(token, "UP", 2) == 0) return resolver->form->facts.uniform_guard;
    for (unsigned i = 0; i < resolver->form->facts.piece_count; i++)
        if (has_token(piece_text(resolver, piece_of(resolver, i), word), token, length)) return true;
    return false;
}

static void allocate_operand_class(struct tables *tables, unsigned class, unsigned file, unsigned role) {
    static const char *const roles[] = {"", ".low", ".high", ".addend", ".address", "", ".cc"};
    struct text name = {0};
    text_format(&name, "%s:%s%s", file_name(file), role == ROLE_GUARD ? "guard" : tables->classes.list.items[class],
                roles[role]);
    uint16_t string = intern_string(tables, name.chars);
    text_free(&name);
    unsigned operand_class = file * OPERAND_CLASSES_PER_FILE;
    const unsigned end = operand_class + tables->operand_class_count[file];
    while (operand_class < end && tables->operand_class_names[operand_class] != string) operand_class++;
    if (operand_class == end && tables->operand_class_count[file]++ == OPERAND_CLASSES_PER_FILE)
        reader_fail(&(struct reader){.path.chars = "opcodes.isa"}, "the %s registers have too many operand classes",
                    file_name(file));
    tables->operand_class_names[operand_class] = string;
    tables->operand_classes[class][file][role] = (uint8_t)operand_class;
}

// A counted access has no last cycle, so no stall can follow from it. This must agree with is_late.
static void note_use(const struct resolver *resolver, const struct isa_behaviour *behaviour, unsigned file,
                     unsigned role, bool is_write) {
    const bool is_late = behaviour->traits & TRAIT_COUNTED &&
                         (is_write || file == FILE_R || (file == FILE_UR && behaviour->traits & TRAIT_LATE_UNIFORM));
    const unsigned use =
        is_write ? USE_WRITES | !is_late * USE_WRITES_IN_TIME : USE_READS | !is_late * USE_READS_IN_TIME;
    resolver->class_uses[resolver->tables->operand_classes[behaviour->latency_class][file][role]] |= (uint8_t)use;
}

static void allocate_operand_classes(const struct resolver *resolver, const struct isa_behaviour *behaviour) {
    struct tables *tables = resolver->tables;
    const struct isa_form *form = &resolver->form->facts;
    const unsigned class = behaviour->latency_class;
    allocate_operand_class(tables, class, FILE_P, ROLE_GUARD);
    allocate_operand_class(tables, class, FILE_UP, ROLE_GUARD);
    note_use(resolver, behaviour, form->uniform_guard ? FILE_UP : FILE_P, ROLE_GUARD, false);
    if (behaviour->cc) allocate_operand_class(tables, class, FILE_P, ROLE_CC);
    if (behaviour->cc & CC_READ) note_use(resolver, behaviour, FILE_P, ROLE_CC, false);
    if (behaviour->cc & CC_WRITTEN) note_use(resolver, behaviour, FILE_P, ROLE_CC, true);
    for (unsigned i = 0; i < form->operand_count; i++) {
        const struct isa_operand *operand = &TABLE(tables, operands, struct isa_operand)[form->first_operand + i];
        const bool plain = operand->role == ROLE_ADDEND && !(behaviour->traits & TRAIT_ACCUMULATES);
        const unsigned role = plain ? ROLE_DATA : operand->role;
        allocate_operand_class(tables, class, operand->file, role);
        tables->operand_classes[class][operand->file][operand->role] =
            tables->operand_classes[class][operand->file][role];
        const bool splits = behaviour->traits & TRAIT_SPLIT_PAIRS && operand->file <= FILE_UR;
        if (!splits || operand->width != 2 || operand->width_lookup || role == ROLE_ADDRESS)
            note_use(resolver, behaviour, operand->file, role, i >= form->read_count);
        if (!splits) continue;
        for (unsigned half = ROLE_LOW; half <= ROLE_HIGH; half++) {
            allocate_operand_class(tables, class, operand->file, half);
            note_use(resolver, behaviour, operand->file, half, i >= form->read_count);
        }
    }
}

static uint16_t resolve_behaviour(struct resolver *resolver, struct word word) {
    struct tables *tables = resolver->tables;
    struct isa_behaviour behaviour;
    memset(&behaviour, 0, sizeof behaviour);
    behaviour.passes = 1;
    FOR_EACH (struct opcode_rule, rule, tables->rules) {
        const char *tokens = NULL;
        bool applies = concerns_form(resolver, rule, &tokens);
        if (applies && rule->pattern[0] == '@')
            applies = strcmp(rule->pattern + 1, tables->classes.list.items[behaviour.latency_class]) == 0;
        for (; applies && *tokens; tokens += 1 + strcspn(tokens + 1, "."))
            applies = form_has_token(resolver, tokens + 1, strcspn(tokens + 1, "."), word);
        if (applies) apply_properties(resolver, rule, &behaviour);
        rule->used |= applies;
    }
    if (behaviour.latency_class == CLASS_EXTERNAL)
        reader_fail(&resolver->where, "%s, on line %u of forms.isa, has no class", resolver->mnemonic,
                    resolver->form->line);
    allocate_operand_classes(resolver, &behaviour);
    if (behaviour.traits & TRAIT_PORTABLE) {
        behaviour.traits |= TRAIT_TRACKED;
        behaviour.when_tracked = (uint16_t)intern(&tables->behaviours, &behaviour, sizeof behaviour, sizeof behaviour);
        behaviour.traits &= ~TRAIT_TRACKED;
    }
    return (uint16_t)intern(&tables->behaviours, &behaviour, sizeof behaviour, sizeof behaviour);
}

static bool choice_is_mentioned(const struct resolver *resolver, const struct isa_piece *piece) {
    FOR_EACH (struct opcode_rule, rule, resolver->tables->rules) {
        const char *tokens = NULL;
        if (!concerns_form(resolver, rule, &tokens)) continue;
        for (; *tokens; tokens += 1 + strcspn(tokens + 1, ".")) {
            for (uint64_t key = 0; key >> piece->bits.total == 0; key++) {
                struct word word = {0};
                word_scatter(&word, &piece->bits, key);
                if (has_token(piece_text(resolver, piece, word), tokens + 1, strcspn(tokens + 1, "."))) return true;
            }
        }
    }
    return false;
}

static void resolve_form(struct resolver *resolver, struct isa_decoding *decoding) {
    struct word mentioned = {0};
    for (unsigned i = 0; i < resolver->form->facts.piece_count; i++) {
        const struct isa_piece *piece = piece_of(resolver, i);
        if (piece->kind == PIECE_CHOICE && choice_is_mentioned(resolver, piece))
            word_scatter(&mentioned, &piece->bits, UINT64_MAX);
    }
    const struct isa_bits bits = bits_of_mask(mentioned);
    if (bits.total > LARGEST_LOOKUP_BITS)
        reader_fail(&resolver->where, "%s depends on too many bits", resolver->mnemonic);
    uint16_t *entries = allocate_zeroed((size_t)1 << bits.total, sizeof *entries);
    bool varies = false;
    for (uint64_t key = 0; key >> bits.total == 0; key++) {
        struct word word = {0};
        word_scatter(&word, &bits, key);
        entries[key] = resolve_behaviour(resolver, word);
        varies |= entries[key] != entries[0];
    }
    decoding->behaviour = entries[0];
    decoding->behaviour_lookup = varies ? intern_lookup(resolver->tables, bits, entries) : 0;
    free(entries);
}

struct decodings {
    ARRAY(struct isa_decoding) list;
};

// Whether every word of the first form fits the second's condition too, so that the first has to be tried before it.
static bool is_special_case(const struct isa_form *special, const struct isa_form *general) {
    const uint64_t mask = general->mask.half[0];
    return special->mask.half[0] != mask && (special->mask.half[0] & mask) == mask &&
           (special->match.half[0] & mask) == general->match.half[0] && !special->mask.half[1] &&
           !general->mask.half[1];
}

static void list_by_opcode(struct tables *tables, const struct isa_family *family, const struct decodings *all) {
    struct decodings here = {0};
    for (unsigned opcode = 0; opcode < ISA_OPCODES; opcode++) {
        here.list.count = 0;
        FOR_EACH (const struct isa_decoding, decoding, all->list) {
            const struct form *form = &tables->forms.items[decoding->form];
            if ((opcode & form->opcode) != form->opcode ||
                (opcode & word_opcode(family, form->facts.mask)) != form->opcode)
                continue;
            size_t place = 0;
            while (place < here.list.count &&
                   !is_special_case(&form->facts, &tables->forms.items[here.list.items[place].form].facts))
                place++;
            PUSH(here.list, *decoding);
            for (size_t i = here.list.count - 1; i > place; i--) SWAP(here.list.items[i], here.list.items[i - 1]);
        }
        PUSH(here.list, (struct isa_decoding){0});
        const size_t size = sizeof *here.list.items;
        PUSH(tables->decoders, (uint16_t)intern(&tables->decodings, here.list.items, here.list.count * size, size));
    }
    free(here.list.items);
}

static void build_decoder(struct resolver *resolver, unsigned index) {
    struct tables *tables = resolver->tables;
    uint32_t encodings = 0;
    for (unsigned i = 0; i < tables->architectures.count; i++)
        if (strcmp(tables->architectures.items[i].name, tables->architectures.items[index].forms) == 0)
            encodings = 1U << i;
    resolver->architecture = 1U << index;
    resolver->class_uses = tables->architectures.items[index].class_uses;
    for (unsigned file = 0; file < FILE_COUNT; file++)
        resolver->class_uses[tables->operand_classes[CLASS_EXTERNAL][file][ROLE_DATA]] = USE_READS;
    tables->architectures.items[index].facts.decoder = (uint8_t)index;
    struct decodings all = {0};
    FOR_EACH (struct form, form, tables->forms) {
        if (!(form->architectures & encodings)) continue;
        const char *name = TABLE(tables, strings, char) + form->facts.mnemonic;
        char *mnemonic = copy_text(name, strlen(name));
        resolver->form = form;
        resolver->mnemonic = mnemonic;
        PUSH(all.list, (struct isa_decoding){.form = (uint16_t)(form - tables->forms.items)});
        resolve_form(resolver, &LAST(all.list));
        free(mnemonic);
    }
    list_by_opcode(tables, &tables->families[tables->architectures.items[index].facts.family], &all);
    free(all.list.items);
}

static void read_rules(struct tables *tables, struct reader *reader) {
    uint32_t architectures = read_architecture_prefix(tables, reader);
    char *properties = strchr(reader->at, ':');
    if (!properties) reader_fail(reader, "expected a colon between the opcodes and their properties");
    *properties++ = '\0';
    for (const char *pattern = reader_word(reader); pattern; pattern = reader_word(reader))
        PUSH(tables->rules, (struct opcode_rule){architectures, copy_text(pattern, strlen(pattern)),
                                                 copy_text(properties, strlen(properties)), reader->number, false});
}

void read_opcodes(struct tables *tables) {
    struct resolver resolver = {.tables = tables};
    for (reader_open(&resolver.where, tables->folder, "opcodes.isa"); reader_next_line(&resolver.where);)
        read_rules(tables, &resolver.where);
    struct isa_behaviour unknown;
    memset(&unknown, 0, sizeof unknown);
    intern(&tables->behaviours, &unknown, sizeof unknown, sizeof unknown);
    name_index(&tables->classes, "external");
    for (unsigned file = 0; file < FILE_COUNT; file++) allocate_operand_class(tables, CLASS_EXTERNAL, file, ROLE_DATA);
    allocate_operand_class(tables, CLASS_EXTERNAL, FILE_P, ROLE_GUARD);
    for (unsigned i = 0; i < tables->architectures.count; i++) build_decoder(&resolver, i);
    FOR_EACH (struct opcode_rule, rule, tables->rules) {
        resolver.where.number = rule->line;
        if (!rule->used) reader_fail(&resolver.where, "%s matches no instruction", rule->pattern);
    }
}
