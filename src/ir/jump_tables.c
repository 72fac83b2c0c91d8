// A register's possible values are worked out from every write that can reach it. A table's own jumps are paths too, so
// all tables are read again until none grows.
#include "ir/jump_tables.h"

#include <stdlib.h>

#include "ir/operands.h"
#include "ir/warp_stack.h"

enum { MOST_VALUES = 1 << 12, DEEPEST = 10, MOST_ROUNDS = 16, MOST_STEPS = 1 << 24, WORD_BITS = 32 };

// In the order of the table that they index or come from.
struct values {
    ARRAY(uint32_t) list;
};

struct writers {
    ARRAY(uint32_t) list;
};

struct reader {
    struct kernel *kernel;
    struct constant_bank bank;
    ARRAY(struct jump) edges;  // sorted by `to`; one from NO_INSTRUCTION is from code that cannot be seen
    bool is_final;             // no edge is still to be found
    size_t steps;
    uint32_t search;
    uint32_t *seen;  // by instruction: the last search that passed it
    ARRAY(uint32_t) pending;
};

static int compare_edges(const void *left, const void *right) {
    return ORDER(((const struct jump *)left)->to, ((const struct jump *)right)->to);
}

static void list_edges(struct reader *reader) {
    const struct kernel *kernel = reader->kernel;
    COPY(reader->edges, kernel->jumps);
    PUSH(reader->edges, (struct jump){.from = NO_INSTRUCTION, .to = 0});
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const struct instruction *instruction = &kernel->instructions.items[i];
        const struct isa_behaviour *behaviour = behaviour_of(instruction);
        // A subroutine may have written any register by the time it returns.
        if (behaviour->pushes == TOKEN_RETURN)
            PUSH(reader->edges, (struct jump){.from = NO_INSTRUCTION, .to = instruction->target});
        else if (behaviour->flow == FLOW_CALL)
            PUSH(reader->edges, (struct jump){.from = NO_INSTRUCTION, .to = i + 1});
        else if (behaviour->flow == FLOW_NEXT || instruction->guard != GUARD_ALWAYS || has_other_condition(instruction))
            PUSH(reader->edges, (struct jump){.from = i, .to = i + 1});
        if (behaviour->flow != FLOW_NEXT && (behaviour->flow != FLOW_RETURN || behaviour->pops))
            PUSH(reader->edges, (struct jump){.from = i, .to = instruction->target});
    }
    SORT(reader->edges, compare_edges);
}

static bool go_back_from(struct reader *reader, uint32_t index) {
    const struct jump key = {.to = index}, *first = reader->edges.items, *end = first + reader->edges.count;
    const struct jump *edge = bsearch(&key, first, reader->edges.count, sizeof key, compare_edges);
    if (!edge) return !reader->is_final;
    while (edge > first && edge[-1].to == index) edge--;
    for (; edge < end && edge->to == index; edge++) {
        if (edge->from == NO_INSTRUCTION || ++reader->steps > MOST_STEPS) return false;
        if (reader->seen[edge->from] != reader->search) PUSH(reader->pending, edge->from);
        reader->seen[edge->from] = reader->search;
    }
    return true;
}

// Fails if some path has no write of the register, or writes one of the two operands of `steady` after it.
static bool find_writers(struct reader *reader, uint32_t index, unsigned reg, const struct operand *steady,
                         struct writers *writers) {
    const struct kernel *kernel = reader->kernel;
    reader->search++;
    reader->pending.count = 0;
    if (!go_back_from(reader, index)) return false;
    while (reader->pending.count > 0) {
        index = reader->pending.items[--reader->pending.count];
        if (steady && (overwrites(kernel, index, steady[0].reg, 1) || overwrites(kernel, index, steady[1].reg, 1)))
            return false;
        const bool writes = overwrites(kernel, index, reg, 1);
        if (writes) PUSH(writers->list, index);
        if ((!writes || kernel->instructions.items[index].guard != GUARD_ALWAYS) && !go_back_from(reader, index))
            return false;
    }
    return writers->list.count > 0;
}

static bool add_results(struct reader *reader, uint32_t index, unsigned reg, unsigned depth, struct values *values);

static bool add_register(struct reader *reader, uint32_t index, unsigned reg, unsigned depth, struct values *values) {
    struct writers writers = {0};
    if (reg == ZERO_REGISTER) PUSH(values->list, 0);
    bool is_known = reg == ZERO_REGISTER || (depth < DEEPEST && find_writers(reader, index, reg, NULL, &writers));
    for (size_t i = 0; is_known && i < writers.list.count; i++)
        is_known = add_results(reader, writers.list.items[i], reg, depth + 1, values);
    free(writers.list.items);
    return is_known && values->list.count <= MOST_VALUES;
}

static bool add_constants(struct reader *reader, uint32_t index, const struct operand *operand, unsigned depth,
                          struct values *values) {
    struct values offsets = {0};
    bool is_known = operand->bank == reader->bank.number && operand->descriptor == ZERO_REGISTER &&
                    MAX(operand->reg, operand->uniform) == ZERO_REGISTER && operand->shift == 0 &&
                    add_register(reader, index, MIN(operand->reg, operand->uniform), depth, &offsets);
    for (size_t i = 0; is_known && i < offsets.list.count; i++) {
        const uint32_t at = offsets.list.items[i] + (uint32_t)operand->number;
        is_known = at % WORD_BYTES == 0 && bytes_hold(reader->bank.bytes, at, WORD_BYTES);
        if (is_known) PUSH(values->list, (uint32_t)read_little_endian(reader->bank.bytes.data + at, WORD_BYTES));
    }
    free(offsets.list.items);
    return is_known;
}

static bool is_plain(const struct operand *operand) {
    return !operand->is_obscure && !operand->negated && !operand->inverted;
}

// Adds what an operand of that instruction may be. False if that is not known, or is too many things.
static bool add_operand(struct reader *reader, uint32_t index, const struct operand *operand, unsigned depth,
                        struct values *values) {
    if (!is_plain(operand)) return false;
    if (operand->kind == OPERAND_CONSTANT) return add_constants(reader, index, operand, depth, values);
    if (operand->kind == OPERAND_REGISTER) return add_register(reader, index, operand->reg, depth, values);
    PUSH(values->list, (uint32_t)operand->number);
    return operand->kind == OPERAND_NUMBER;
}

// The unsigned minimum of two operands is anything up to the one that is known.
static bool add_minimum(struct reader *reader, uint32_t index, const struct operand pair[2], unsigned depth,
                        struct values *values) {
    uint32_t limit = MOST_VALUES;
    for (unsigned i = 2; i-- > 0 && limit >= MOST_VALUES;) {
        struct values limits = {0};
        if (add_operand(reader, index, &pair[i], depth, &limits)) {
            limit = 0;
            FOR_EACH (const uint32_t, value, limits.list) limit = MAX(limit, *value);
        }
        free(limits.list.items);
    }
    for (uint32_t value = 0; limit < MOST_VALUES && value <= limit; value++) PUSH(values->list, value);
    return limit < MOST_VALUES;
}

static bool is_same_operand(const struct operand *a, const struct operand *b) {
    const bool is_indexed = a->uniform != ZERO_REGISTER || a->descriptor != ZERO_REGISTER;
    return is_plain(a) && is_plain(b) && !is_indexed && b->uniform == a->uniform && b->descriptor == a->descriptor &&
           a->kind == b->kind && a->reg == b->reg && a->bank == b->bank && a->number == b->number;
}

static bool is_true(const struct operand *operand) {
    return operand->kind == OPERAND_PREDICATE && operand->reg == ZERO_REGISTER && is_plain(operand);
}

// Whether `SEL d, a, b, P` comes after `ISETP.LT.U32.AND P, PT, a, b, PT`, and so takes the minimum.
static bool selects_minimum(struct reader *reader, uint32_t index, const struct operand sources[3]) {
    struct writers writers = {0};
    bool holds = is_plain(&sources[2]) && find_writers(reader, index, sources[2].reg, sources, &writers);
    FOR_EACH (const uint32_t, writer, writers.list) {
        const struct instruction *test = &reader->kernel->instructions.items[*writer];
        struct operand compared[ISA_MOST_OPERANDS];
        holds = holds && behaviour_of(test)->computes == COMPUTES_COMPARE && test->guard == GUARD_ALWAYS &&
                modifiers_of(test) == (MODIFIER(LT) | MODIFIER(U32) | MODIFIER(AND)) &&
                list_operands(reader->kernel, *writer, compared) >= 5 && compared[1].reg != sources[2].reg &&
                is_same_operand(&compared[2], &sources[0]) && is_same_operand(&compared[3], &sources[1]) &&
                is_true(&compared[4]);
    }
    free(writers.list.items);
    return holds;
}

// The few spellings of a sum, a product and a shift that compilers use on the way to a table. Gives -1 for any other.
static int64_t result_of(const struct instruction *instruction, uint32_t a, uint32_t b, uint32_t c) {
    const uint64_t modifiers = modifiers_of(instruction);
    switch (behaviour_of(instruction)->computes) {
    case COMPUTES_ADD: return modifiers == 0 ? (int64_t)(uint32_t)(a + b + c) : -1;
    case COMPUTES_MULTIPLY: return (modifiers & ~MODIFIER(U32)) == 0 ? (int64_t)(uint32_t)(a * b + c) : -1;
    case COMPUTES_LEFT: return modifiers == 0 && b < WORD_BITS ? (int64_t)(uint32_t)(a << b) : -1;
    case COMPUTES_SHIFT:
        if (b >= WORD_BITS) return -1;
        if (modifiers == (MODIFIER(L) | MODIFIER(U32))) return (uint32_t)(a << b);
        return modifiers == (MODIFIER(R) | MODIFIER(S32) | MODIFIER(HI)) ? (int64_t)(uint32_t)((int32_t)c >> b) : -1;
    default: return -1;
    }
}

static bool add_arithmetic(struct reader *reader, uint32_t index, const struct operand *sources, size_t count,
                           unsigned depth, struct values *values) {
    const struct instruction *instruction = &reader->kernel->instructions.items[index];
    struct values in[3] = {0};
    size_t combinations = 1;
    bool is_known = count <= COUNT_OF(in) && result_of(instruction, 0, 0, 0) >= 0;
    for (size_t i = 0; is_known && i < COUNT_OF(in); i++) {
        if (i < count)
            is_known = add_operand(reader, index, &sources[i], depth, &in[i]);
        else
            PUSH(in[i].list, 0);
        is_known &= (combinations *= in[i].list.count) <= MOST_VALUES;
    }
    for (size_t i = 0; is_known && i < combinations; i++) {
        const size_t first = in[0].list.count, second = in[1].list.count;
        const int64_t result = result_of(instruction, in[0].list.items[i % first], in[1].list.items[i / first % second],
                                         in[2].list.items[i / first / second]);
        is_known = result >= 0;
        PUSH(values->list, (uint32_t)result);
    }
    for (size_t i = 0; i < COUNT_OF(in); i++) free(in[i].list.items);
    return is_known;
}

static int compare_references(const void *a, const void *b) {
    return ORDER(((const struct constant_reference *)a)->instruction,
                 ((const struct constant_reference *)b)->instruction);
}

// As the linker will leave it.
static void link_constant(const struct reader *reader, uint32_t index, struct operand *operand) {
    const struct constant_reference key = {.instruction = index};
    if (operand->kind != OPERAND_CONSTANT || reader->bank.references.count == 0) return;
    const struct constant_reference *reference =
        bsearch(&key, reader->bank.references.items, reader->bank.references.count, sizeof key, compare_references);
    if (!reference) return;
    operand->bank = (uint8_t)reader->bank.number;
    operand->number = reference->offset;
    operand->is_obscure = false;
}

static bool add_results(struct reader *reader, uint32_t index, unsigned reg, unsigned depth, struct values *values) {
    const struct instruction *instruction = &reader->kernel->instructions.items[index];
    const uint64_t modifiers = modifiers_of(instruction);
    struct operand operands[ISA_MOST_OPERANDS];
    const struct operand *end = operands + list_operands(reader->kernel, index, operands), *sources = operands + 1;
    if (sources >= end || operands[0].reg != reg || values->list.count > MOST_VALUES) return false;
    while (sources < end && sources->kind == OPERAND_PREDICATE) sources++;
    const size_t count = (size_t)(end - sources);
    switch (behaviour_of(instruction)->computes) {
    case COMPUTES_MOVE:
        link_constant(reader, index, &operands[1]);
        // A second source is a mask of lanes.
        return (modifiers & ~MODIFIER(32)) == 0 && (count == 1 || (count == 2 && sources[1].number == 0xf)) &&
               add_operand(reader, index, sources, depth, values);
    case COMPUTES_EXTREME:
        return modifiers == MODIFIER(U32) && count == 3 && is_true(&sources[2]) &&
               add_minimum(reader, index, sources, depth, values);
    case COMPUTES_SELECT:
        return modifiers == 0 && count == 3 && selects_minimum(reader, index, sources) &&
               add_minimum(reader, index, sources, depth, values);
    default: return add_arithmetic(reader, index, sources, count, depth, values);
    }
}

// The branch adds its register, which may be a pair, and its offset to the next address.
static bool read_table(struct reader *reader, uint32_t index) {
    struct kernel *kernel = reader->kernel;
    const struct instruction *branch = &kernel->instructions.items[index];
    const struct isa_family *family = family_of(kernel->architecture);
    const struct access *address = accesses_of(kernel, branch);
    const struct isa_piece *offset = find_piece(branch, PIECE_SIGNED);
    while (address < accesses_of(kernel, branch) + branch->read_count && address->first >= FIRST_P) address++;
    if (address == accesses_of(kernel, branch) + branch->read_count || !offset) return false;
    struct values low = {0}, high = {0};
    bool is_known = add_register(reader, index, address->first, 0, &low) &&
                    (address->count == 1 || add_register(reader, index, address->first + 1U, 0, &high));
    FOR_EACH (const uint32_t, value, high.list) is_known &= *value == 0;
    for (uint32_t i = 0; is_known && i < low.list.count; i++) {
        const int64_t target = address_after(family, index) + piece_value(offset, branch->word) + low.list.items[i];
        PUSH(kernel->jumps, (struct jump){index, index_of_address(family, target, kernel->instructions.count), i + 1});
        // No case starts the kernel again, so such an entry has yet to be filled in.
        is_known = LAST(kernel->jumps).to != NO_INSTRUCTION && LAST(kernel->jumps).to != 0;
    }
    free(low.list.items);
    free(high.list.items);
    return is_known;
}

static void drop_jumps(struct kernel *kernel, const bool *is_table) {
    size_t kept = 0;
    FOR_EACH (const struct jump, jump, kernel->jumps)
        if (jump->from == NO_INSTRUCTION || !is_table[jump->from]) kernel->jumps.items[kept++] = *jump;
    kernel->jumps.count = kept;
}

static bool lacks_targets(const struct kernel *kernel, uint32_t index) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    return behaviour_of(instruction)->flow == FLOW_INDIRECT && !behaviour_of(instruction)->pops &&
           !has_trait(instruction, TRAIT_ABSOLUTE) && !isa_forms[instruction->form].has_constant &&
           instruction->target == NO_INSTRUCTION && !kernel_relocation(kernel, index) &&
           !kernel_jumps(kernel, index, &(size_t){0}) && pushed_return(kernel, index) == NO_INSTRUCTION;
}

// One table that cannot be read hides paths to the others, so then none counts.
static bool read_all(struct reader *reader, const bool *is_table) {
    struct kernel *kernel = reader->kernel;
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        const size_t before = kernel->jumps.count;
        bool all_read = true;
        list_edges(reader);
        drop_jumps(kernel, is_table);
        for (uint32_t i = 0; i < kernel->instructions.count; i++) all_read &= !is_table[i] || read_table(reader, i);
        kernel_sort(kernel);
        if (!resolve_stack(kernel)) return false;
        if (reader->is_final) return all_read && kernel->jumps.count == before;
        reader->is_final = kernel->jumps.count == before;
    }
    return false;
}

void read_jump_tables(struct kernel *kernel, struct constant_bank bank) {
    struct reader reader = {.kernel = kernel, .bank = bank};
    bool *is_table = NULL;
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        if (!lacks_targets(kernel, i)) continue;
        if (!is_table) is_table = allocate_zeroed(kernel->instructions.count, sizeof *is_table);
        is_table[i] = true;
    }
    if (!is_table) return;
    SORT(reader.bank.references, compare_references);
    reader.seen = allocate_zeroed(kernel->instructions.count, sizeof *reader.seen);
    if (!read_all(&reader, is_table)) drop_jumps(kernel, is_table);
    free(is_table);
    free(reader.seen);
    free(reader.edges.items);
    free(reader.pending.items);
}
