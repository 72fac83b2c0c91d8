#include "model/trace/interpreter.h"
#include "analysis/values/backward_slice.h"

#define EACH_LANE for (unsigned lane = 0; lane < WARP_LANES; lane++)

enum { MOST_WORDS = 4 };
// Sums and differences of gaps must not overflow.
#define WIDEST_GAP (INT64_C(1) << 56)

struct evaluation {
    struct word_values words[MOST_WORDS];
    struct predicate_values flags[2];
};

void prepare_instruction(struct prepared_instruction *prepared, const struct kernel *kernel, uint32_t index) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const enum computation computation = traced_computation(instruction);
    const bool votes = computation == COMPUTES_VOTE || computation == COMPUTES_ELECT;
    *prepared = (struct prepared_instruction){
        .modifiers = modifiers_of(instruction), .flags = {ZERO_REGISTER, ZERO_REGISTER}, .destination = ZERO_REGISTER};
    prepared->count = (uint8_t)list_operands(kernel, index, prepared->operands);
    bool needs_destination = computation != COMPUTES_COMPARE && computation != COMPUTES_COMBINE;
    for (uint8_t i = 0; i < prepared->count; i++) {
        struct operand *operand = &prepared->operands[i];
        if (computation == COMPUTES_HALF_PRODUCT && operand->is_high_half) operand->is_obscure = false;
        const bool is_predicate = operand->kind == OPERAND_PREDICATE;
        if (is_predicate && prepared->source_count == 0 && prepared->flag_count < (votes ? 1 : 2))
            prepared->flags[prepared->flag_count++] = operand->reg;
        else if (is_predicate)
            prepared->conditions[prepared->condition_count++] = i;
        else if (needs_destination)
            prepared->destination = operand->reg;
        else
            prepared->sources[prepared->source_count++] = i;
        needs_destination &= is_predicate;
    }
    prepared->width = (uint8_t)MIN(operand_width(kernel, instruction, prepared->destination, true), MOST_WORDS);
}

void forget_values(struct warp_values *values) {
    for (size_t i = 0; i < COUNT_OF(values->words); i++) values->words[i].known = values->words[i].guarded = 0;
    memset(values->predicates, 0, sizeof values->predicates);
}

static struct word_values *set_uniform(struct word_values *values, uint32_t value, uint32_t known, uint16_t origin) {
    values->of[0] = value;
    values->known = known;
    values->origin = origin;
    values->uniform = true;
    return values;
}

static void add_register(struct word_values *sum, const struct warp_values *values, unsigned reg, unsigned shift) {
    if (reg >= FIRST_P) return;
    const struct word_values *term = &values->words[reg];
    sum->known &= sum->origin && term->origin ? 0 : term->known;
    if (!sum->known) return;
    const uint32_t before = sum->of[0];
    sum->origin |= term->origin;
    sum->uniform = term->uniform;
    for (unsigned lane = 0; lane < (term->uniform ? 1 : WARP_LANES); lane++)
        sum->of[lane] = before + (term->of[lane] << shift);
}

static struct word_values *bracketed(const struct warp_values *values, const struct operand *operand,
                                     struct word_values *sum) {
    set_uniform(sum, (uint32_t)operand->number, operand->is_obscure ? 0 : ALL_LANES, NO_ORIGIN);
    add_register(sum, values, operand->uniform, 0);
    add_register(sum, values, operand->reg, operand->shift);
    return sum;
}

static const struct word_values *constant_at(const struct warp_context *context, const struct operand *operand,
                                             unsigned word, struct word_values *scratch) {
    const struct word_values *address = bracketed(context->values, operand, scratch);
    if ((address->known & context->active) != context->active || address->origin)
        return set_uniform(scratch, 0, 0, NO_ORIGIN);
    const uint32_t offset = in_lane(address, (unsigned)__builtin_ctz(context->active)) + WORD_BYTES * word;
    if (operand->bank != 0 && (operand->reg != ZERO_REGISTER || operand->uniform != ZERO_REGISTER))
        return set_uniform(scratch, (offset - (uint32_t)operand->number) / WORD_BYTES, ALL_LANES, JUMP_TABLE_ORIGIN);
    if (!address->uniform) return set_uniform(scratch, 0, 0, NO_ORIGIN);
    FOR_EACH (const struct constant_word, known, context->block->launch->constants)
        if (known->offset == offset && operand->bank == 0)
            return set_uniform(scratch, known->value, ALL_LANES, NO_ORIGIN);
    return set_uniform(scratch, 0, ALL_LANES,
                       (uint16_t)((operand->bank * ORIGINS_PER_BANK + offset / WORD_BYTES) % (UINT16_MAX - 1) + 1));
}

static const struct word_values *special_register(const struct warp_context *context, enum special_register special,
                                                  struct word_values *values) {
    const uint32_t *shape = context->block->shape;
    if (special >= SPECIAL_BLOCK_X && special <= SPECIAL_BLOCK_Z)
        return set_uniform(values, context->block->index[special - SPECIAL_BLOCK_X], context->block->index_known,
                           NO_ORIGIN);
    const bool per_lane = special >= SPECIAL_LANE && special <= SPECIAL_THREAD_Z;
    set_uniform(values, 0, per_lane || special == SPECIAL_CLUSTER_RANK ? ALL_LANES : 0, NO_ORIGIN);
    for (unsigned lane = 0; per_lane && lane < WARP_LANES; lane++) {
        const uint32_t thread = context->warp * WARP_LANES + lane;
        values->of[lane] = special == SPECIAL_LANE       ? lane
                           : special == SPECIAL_THREAD_X ? thread % shape[0]
                           : special == SPECIAL_THREAD_Y ? thread / shape[0] % shape[1]
                                                         : thread / shape[0] / shape[1];
        values->uniform &= values->of[lane] == values->of[0];
    }
    return values;
}

const struct word_values *word_operand(const struct warp_context *context, const struct operand *operand, unsigned word,
                                       struct word_values *scratch) {
    if (operand->is_obscure) return set_uniform(scratch, 0, 0, NO_ORIGIN);
    switch (operand->kind) {
    case OPERAND_REGISTER:
        return operand->reg + word < FIRST_P ? &context->values->words[operand->reg + word]
                                             : set_uniform(scratch, 0, ALL_LANES, NO_ORIGIN);
    case OPERAND_NUMBER:
        return set_uniform(scratch, (uint32_t)(operand->number >> (word ? 32 : 0)), ALL_LANES, NO_ORIGIN);
    case OPERAND_CONSTANT: return constant_at(context, operand, word, scratch);
    case OPERAND_ADDRESS: return bracketed(context->values, operand, scratch);
    default: return special_register(context, word ? SPECIAL_NONE : operand->special, scratch);
    }
}

bool scalar_operand(const struct warp_context *context, const struct operand *operand, uint32_t *value) {
    struct word_values scratch;
    const struct word_values *values = word_operand(context, operand, 0, &scratch);
    const unsigned lane = (unsigned)__builtin_ctz(context->active);
    if (!(values->known >> lane & 1) || values->origin) return false;
    *value = in_lane(values, lane);
    return true;
}

static const struct operand *source_operand(const struct prepared_instruction *prepared, unsigned index) {
    return &prepared->operands[prepared->sources[index]];
}

static struct predicate_values condition(const struct warp_context *context,
                                         const struct prepared_instruction *prepared, unsigned index) {
    if (index >= prepared->condition_count) return (struct predicate_values){0};
    return predicate_operand(context->values, &prepared->operands[prepared->conditions[index]]);
}

// Each input that is not known is tried both ways.
static struct predicate_values decide(const struct predicate_values in[3], unsigned table) {
    uint32_t may_be[2] = {0};
    for (unsigned row = 0; row < 8; row++) {
        uint32_t lanes = ALL_LANES;
        for (unsigned i = 0; i < 3; i++) lanes &= ~in[i].known | (row >> (2 - i) & 1 ? in[i].set : ~in[i].set);
        may_be[table >> row & 1] |= lanes;
    }
    return (struct predicate_values){may_be[1], may_be[0] ^ may_be[1], both_of(in[0], both_of(in[1], in[2])).gap};
}

// Returns false if the result means nothing, since a source that stands for a pointer is not merely added.
static bool find_origin(enum computation computation, const struct word_values *sources[][2],
                        const struct numbers *numbers, uint16_t *origin) {
    *origin = NO_ORIGIN;
    if (computation == COMPUTES_COMPARE)
        return numbers->source_count >= 2 && sources[0][0]->origin == sources[1][0]->origin &&
               sources[0][0]->origin != JUMP_TABLE_ORIGIN;
    for (unsigned i = 0; i < numbers->source_count; i++) {
        if (!sources[i][0]->origin) continue;
        const bool is_added = computation == COMPUTES_ADD ||
                              ((computation == COMPUTES_MULTIPLY || computation == COMPUTES_HALF_PRODUCT) && i == 2) ||
                              (computation == COMPUTES_SCALE && i == 1);
        if (!is_added || *origin || (numbers->negated | numbers->inverted) >> i & 1) return false;
        *origin = sources[i][0]->origin;
    }
    return true;
}

// A 64-bit comparison tests the low words without their signs first, and passes that on.
static int64_t gap_between(uint32_t a, uint32_t b, uint64_t modifiers, int64_t low_gap) {
    if (modifiers & MODIFIER(EX)) return (int64_t)(((uint64_t)(a - b) << 32) + (uint64_t)low_gap) % WIDEST_GAP;
    return modifiers & MODIFIER(U32) ? (int64_t)a - b : (int32_t)(a - b);
}

static void compute_lanes(const struct warp_context *context, enum computation computation,
                          const struct prepared_instruction *prepared, struct evaluation *results) {
    struct word_values scratch[MOST_SOURCES][2];
    const struct word_values *sources[MOST_SOURCES][2];
    struct predicate_values conditions[MOST_CONDITIONS];
    struct numbers numbers = {.source_count = prepared->source_count, .condition_count = prepared->condition_count};
    uint32_t known = ALL_LANES;
    bool uniform = true;
    for (unsigned i = 0; i < prepared->source_count; i++) {
        numbers.negated |= (uint8_t)(source_operand(prepared, i)->negated << i);
        numbers.inverted |= (uint8_t)(source_operand(prepared, i)->inverted << i);
        numbers.high_halves |= (uint8_t)(source_operand(prepared, i)->is_high_half << i);
        for (unsigned word = 0; word < 2; word++) {
            sources[i][word] = word <= has_high_word(computation, prepared->modifiers, i)
                                   ? word_operand(context, source_operand(prepared, i), word, &scratch[i][word])
                                   : set_uniform(&scratch[i][word], 0, ALL_LANES, NO_ORIGIN);
            known &= sources[i][word]->known;
            if (!known) return;
            uniform &= sources[i][word]->uniform;
        }
    }
    for (unsigned i = 0; i < prepared->condition_count; i++) {
        // What a comparison is combined with does not enter its test.
        conditions[i] = computation == COMPUTES_COMPARE && i == 0 ? predicate_in(NULL, ZERO_REGISTER, false)
                                                                  : condition(context, prepared, i);
        known &= conditions[i].known;
        uniform &= conditions[i].set == 0 || conditions[i].set == ALL_LANES;
    }
    uint16_t origin = NO_ORIGIN;
    if (!(known & context->active) || !find_origin(computation, sources, &numbers, &origin)) return;
    uint32_t flags[2] = {0};
    for (unsigned lane = 0; lane < (uniform ? 1 : WARP_LANES); lane++) {
        for (unsigned i = 0; i < prepared->source_count; i++)
            numbers.sources[i] = in_lane(sources[i][0], lane) | (uint64_t)in_lane(sources[i][1], lane) << 32;
        for (unsigned i = 0; i < prepared->condition_count; i++) numbers.conditions[i] = conditions[i].set >> lane & 1;
        const struct answer answer = compute(computation, prepared->modifiers, &numbers);
        results->words[0].of[lane] = (uint32_t)answer.value;
        results->words[1].of[lane] = (uint32_t)(answer.value >> 32);
        flags[0] |= (uint32_t)((computation == COMPUTES_COMPARE ? answer.value : answer.flags) & 1) << lane;
        flags[1] |= (answer.flags >> 1 & 1) << lane;
    }
    for (unsigned i = 0; i < 2; i++) {
        set_uniform(&results->words[i], results->words[i].of[0], known, origin)->uniform = uniform;
        if (computation != COMPUTES_EXTREME)
            results->flags[i] = (struct predicate_values){uniform ? -flags[i] : flags[i], known, 0};
    }
    const unsigned first = (unsigned)__builtin_ctz(context->active);
    if (computation == COMPUTES_COMPARE)
        results->flags[0].gap = gap_between(in_lane(sources[0][0], first), in_lane(sources[1][0], first),
                                            prepared->modifiers, condition(context, prepared, 1).gap);
}

// x & 0 is known whatever x is.
static void mask_unknown(const struct warp_context *context, const struct prepared_instruction *prepared,
                         struct word_values *result) {
    enum { AND_TABLE = 0xc0 };
    if (result->known || prepared->source_count != 4 || source_operand(prepared, 3)->number != AND_TABLE) return;
    uint32_t zeros = 0;
    for (unsigned i = 0; i < 2; i++) {
        struct word_values scratch;
        const struct word_values *source = word_operand(context, source_operand(prepared, i), 0, &scratch);
        for (uint32_t rest = source->origin || source_operand(prepared, i)->inverted ? 0 : source->known; rest;
             rest &= rest - 1)
            if (in_lane(source, (unsigned)__builtin_ctz(rest)) == 0) zeros |= rest & -rest;
    }
    set_uniform(result, 0, zeros, NO_ORIGIN);
}

static void calculate(const struct warp_context *context, enum computation computation,
                      const struct prepared_instruction *prepared, struct evaluation *results) {
    if (!can_compute(computation, prepared->modifiers) || prepared->source_count > MOST_SOURCES ||
        prepared->condition_count > MOST_CONDITIONS)
        return;
    compute_lanes(context, computation, prepared, results);
    if (computation == COMPUTES_LOGIC) mask_unknown(context, prepared, &results->words[0]);
    if (computation != COMPUTES_COMPARE) return;
    const struct predicate_values in[3] = {results->flags[0], condition(context, prepared, 0), {0}};
    for (unsigned i = 0; i < 2; i++)
        if (prepared->flags[i] != ZERO_REGISTER)
            results->flags[i] = decide(in, comparison_table(prepared->modifiers, i));
}

static void copy_word(struct word_values *to, const struct word_values *from) {
    if (from->uniform || !from->known)
        set_uniform(to, from->of[0], from->known, from->origin);
    else if (to != from)
        *to = *from;
}

static void move(const struct warp_context *context, const struct prepared_instruction *prepared,
                 struct evaluation *results) {
    uint32_t narrow = 0;
    if (prepared->source_count > 0 &&
        find_narrow_constant(context->block->launch, source_operand(prepared, 0), prepared->modifiers, &narrow))
        set_uniform(&results->words[0], narrow, ALL_LANES, NO_ORIGIN);
    if (prepared->source_count == 0 || bytes_per_lane(prepared->modifiers) < WORD_BYTES ||
        source_operand(prepared, 0)->kind == OPERAND_ADDRESS)
        return;
    for (unsigned word = 0; word < prepared->width; word++)
        copy_word(&results->words[word],
                  word_operand(context, source_operand(prepared, 0), word, &results->words[word]));
}

static void shuffle(const struct warp_context *context, const struct prepared_instruction *prepared,
                    struct evaluation *results) {
    struct word_values scratch[2];
    uint32_t clamp = 0;
    if (prepared->source_count < 3) return;
    const struct word_values *value = word_operand(context, source_operand(prepared, 0), 0, &scratch[0]);
    const struct word_values *from = word_operand(context, source_operand(prepared, 1), 0, &scratch[1]);
    if (value->uniform) copy_word(&results->words[0], value);
    if (value->uniform || !value->known || from->known != ALL_LANES ||
        !scalar_operand(context, source_operand(prepared, 2), &clamp) || clamp != WARP_LANES - 1 ||
        !(prepared->modifiers & (MODIFIER(IDX) | MODIFIER(BFLY))))
        return;
    struct word_values *result = set_uniform(&results->words[0], 0, 0, value->origin);
    EACH_LANE {
        const unsigned other = (in_lane(from, lane) ^ (prepared->modifiers & MODIFIER(BFLY) ? lane : 0)) % WARP_LANES;
        result->of[lane] = value->of[other];
        result->known |= (value->known >> other & 1) << lane;
        result->uniform &= result->of[lane] == result->of[0];
    }
}

static void vote(const struct warp_context *context, const struct prepared_instruction *prepared,
                 struct evaluation *results) {
    const struct predicate_values in = condition(context, prepared, 0);
    const bool all = prepared->modifiers & MODIFIER(ALL), complete = !(context->active & ~in.known);
    const bool has_witness = context->active & in.known & (all ? ~in.set : in.set);
    set_uniform(&results->words[0], in.set & context->active, complete ? ALL_LANES : 0, NO_ORIGIN);
    if ((complete || has_witness) && prepared->modifiers & (MODIFIER(ALL) | MODIFIER(ANY)))
        results->flags[0] = (struct predicate_values){has_witness != all ? ALL_LANES : 0, ALL_LANES, in.gap};
}

static unsigned byte_shift(uint64_t modifiers) {
    return modifiers & MODIFIER(B1) ? 8 : modifiers & MODIFIER(B2) ? 16 : modifiers & MODIFIER(B3) ? 24 : 0;
}

// P2R puts the predicates of a mask into one byte of its source.
static void pack(const struct warp_context *context, const struct prepared_instruction *prepared,
                 struct evaluation *results) {
    struct word_values *result = &results->words[0];
    uint32_t mask = 0;
    if (prepared->source_count != 3 || !scalar_operand(context, source_operand(prepared, 2), &mask)) return;
    const struct predicate_values *file =
        context->values->predicates + (prepared->destination >= FIRST_UR ? FIRST_UP - FIRST_P : 0);
    struct word_values scratch;
    const struct word_values *rest = word_operand(context, source_operand(prepared, 1), 0, &scratch);
    if (!rest->known) return;
    const unsigned shift = byte_shift(prepared->modifiers);
    set_uniform(result, 0, rest->known, NO_ORIGIN)->uniform = false;
    EACH_LANE result->of[lane] = in_lane(rest, lane) & ~(mask << shift);
    for (unsigned bit = 0; bit < PREDICATE_COUNT; bit++) {
        if (!(mask >> bit & 1)) continue;
        result->known &= file[bit].known;
        EACH_LANE result->of[lane] |= (file[bit].set >> lane & 1) << (bit + shift);
    }
}

static struct predicate_values unpacked(const struct warp_context *context, const struct prepared_instruction *prepared,
                                        unsigned reg) {
    if (prepared->source_count == 0) return (struct predicate_values){0};
    struct operand source = *source_operand(prepared, 0);
    struct word_values scratch;
    // The byte's selector is among the modifiers too.
    source.is_obscure = false;
    const struct word_values *packed = word_operand(context, &source, 0, &scratch);
    const unsigned bit = (reg - FIRST_P) % (FIRST_UP - FIRST_P) + byte_shift(prepared->modifiers);
    struct predicate_values result = {0, packed->origin ? 0 : packed->known, 0};
    for (unsigned lane = 0; result.known && lane < WARP_LANES; lane++)
        result.set |= (in_lane(packed, lane) >> bit & 1) << lane;
    return result;
}

static void load_shared(const struct warp_context *context, const struct prepared_instruction *prepared,
                        struct evaluation *results) {
    const unsigned bytes = bytes_per_lane(prepared->modifiers);
    struct word_values scratch;
    uint32_t address = 0;
    if (context->block->shared_count == 0 || prepared->source_count == 0 || bytes > WORD_BYTES ||
        !word_operand(context, source_operand(prepared, 0), 0, &scratch)->uniform ||
        !scalar_operand(context, source_operand(prepared, 0), &address))
        return;
    for (unsigned i = 0; i < context->block->shared_count; i++)
        if (context->block->shared[i].offset == address / WORD_BYTES)
            set_uniform(&results->words[0],
                        context->block->shared[i].value >> address % WORD_BYTES * 8 & UINT32_MAX >> (32 - 8 * bytes),
                        ALL_LANES, NO_ORIGIN);
}

static void evaluate(const struct warp_context *context, const struct instruction *instruction,
                     const struct prepared_instruction *prepared, struct evaluation *results) {
    const enum computation computation = traced_computation(instruction);
    switch (computation) {
    case COMPUTES_MOVE:
    case COMPUTES_SPECIAL: move(context, prepared, results); break;
    case COMPUTES_SHUFFLE: shuffle(context, prepared, results); break;
    case COMPUTES_VOTE: vote(context, prepared, results); break;
    case COMPUTES_PACK: pack(context, prepared, results); break;
    case COMPUTES_LOAD_SHARED: load_shared(context, prepared, results); break;
    case COMPUTES_TOKEN:
        set_uniform(&results->words[1], context->block->last_phase, context->block->knows_phase ? ALL_LANES : 0,
                    NO_ORIGIN);
        break;
    case COMPUTES_ELECT:
        results->flags[0] = (struct predicate_values){context->active & -context->active, ALL_LANES, 0};
        break;
    case COMPUTES_SUCCESS: results->flags[0] = predicate_in(NULL, ZERO_REGISTER, false); break;
    case COMPUTES_HALVES:
        if (prepared->source_count == 4 &&
            loads_halves(source_operand(prepared, 0), source_operand(prepared, 1), source_operand(prepared, 2)))
            set_uniform(&results->words[0],
                        (uint32_t)(source_operand(prepared, 2)->number << 16 | source_operand(prepared, 3)->number),
                        ALL_LANES, NO_ORIGIN);
        break;
    case COMPUTES_COMBINE:
        for (unsigned i = 0; prepared->condition_count == 3 && prepared->source_count == 2 && i < 2; i++)
            results->flags[i] =
                decide((struct predicate_values[]){condition(context, prepared, 0), condition(context, prepared, 1),
                                                   condition(context, prepared, 2)},
                       (unsigned)source_operand(prepared, i)->number);
        break;
    default: calculate(context, computation, prepared, results);
    }
}

// The lanes that are `written` get the value, and those that are `doubtful` may.
struct write_mask {
    uint32_t written;
    uint32_t doubtful;
};

static void write_word(const struct warp_context *context, unsigned reg, const struct word_values *value,
                       uint32_t written) {
    struct word_values *old = &context->values->words[reg];
    const uint32_t kept = old->known & context->alive & ~written;
    if (reg >= FIRST_UR) {
        const unsigned lane = (unsigned)__builtin_ctz(written);
        const bool is_known = value->known >> lane & 1;
        set_uniform(old, is_known ? in_lane(value, lane) : 0, is_known ? ALL_LANES : 0, value->origin);
    } else if (!(value->known & written)) {
        old->known = kept;
    } else if (!kept || old->origin != value->origin) {
        copy_word(old, value);
        old->known &= written;
    } else {
        for (unsigned lane = WARP_LANES; lane-- > 0;) old->of[lane] = in_lane(written >> lane & 1 ? value : old, lane);
        old->uniform = false;
        old->known = kept | (value->known & written);
    }
}

static void write_predicate(const struct warp_context *context, unsigned reg, struct predicate_values value,
                            struct write_mask mask) {
    struct predicate_values *old = &context->values->predicates[reg - FIRST_P];
    const uint32_t known = value.known & (mask.written | (mask.doubtful & old->known & ~(old->set ^ value.set)));
    const uint32_t touched = mask.written | mask.doubtful, first = touched & -touched;
    context->values->writes[reg - FIRST_P]++;
    if (reg >= FIRST_UP)
        *old = (struct predicate_values){value.set & first ? ALL_LANES : 0, known & first ? ALL_LANES : 0, value.gap};
    else
        *old = (struct predicate_values){(old->set & ~touched) | (value.set & touched), (old->known & ~touched) | known,
                                         value.gap};
}

static uint32_t key_of_guard(const struct warp_values *values, unsigned guard) {
    return values->writes[guard_register(guard) - FIRST_P] << 8 | guard;
}

void assume_guard(const struct warp_context *context, const struct instruction *instruction, bool is_assumed) {
    const struct access *accesses = accesses_of(context->block->kernel, instruction);
    if (!(context->active & ~guard_values(context->values, instruction->guard).known)) return;
    const uint32_t key = key_of_guard(context->values, instruction->guard);
    for (unsigned i = 0; i < instruction->read_count; i++) {
        for (unsigned reg = accesses[i].first; reg < MIN(accesses[i].first + accesses[i].count, FIRST_P); reg++) {
            struct word_values *word = &context->values->words[reg];
            // A uniform register has a uniform guard, which is taken to be a copy of this one.
            if (word->guard_key == key || (reg >= FIRST_UR && guard_register(instruction->guard) < FIRST_UP))
                word->known = is_assumed ? word->known | word->guarded : word->known & ~word->guarded;
        }
    }
}

static void write_under_guard(const struct warp_context *context, unsigned reg, const struct word_values *value,
                              struct write_mask mask, unsigned guard) {
    struct word_values *word = &context->values->words[reg];
    write_word(context, reg, value, mask.written | mask.doubtful);
    word->guarded = mask.doubtful ? word->known & (reg >= FIRST_UR ? ALL_LANES : mask.doubtful) : 0;
    word->known &= ~word->guarded;
    if (mask.doubtful) word->guard_key = key_of_guard(context->values, guard);
}

void interpret(const struct warp_context *context, uint32_t index, const struct prepared_instruction *prepared) {
    const struct instruction *instruction = &context->block->kernel->instructions.items[index];
    const struct access *accesses = accesses_of(context->block->kernel, instruction);
    const struct predicate_values guard = guard_values(context->values, instruction->guard);
    const struct write_mask mask = {context->active & guard.known & guard.set, context->active & ~guard.known};
    if (!(mask.written | mask.doubtful)) return;
    struct evaluation results;
    for (unsigned i = 0; i < MOST_WORDS; i++) set_uniform(&results.words[i], 0, 0, NO_ORIGIN);
    results.flags[0] = results.flags[1] = (struct predicate_values){0};
    if (mask.doubtful) assume_guard(context, instruction, true);
    evaluate(context, instruction, prepared, &results);
    if (mask.doubtful) assume_guard(context, instruction, false);
    const bool unpacks = traced_computation(instruction) == COMPUTES_UNPACK;
    for (unsigned i = instruction->read_count; i < instruction->access_count; i++) {
        for (unsigned reg = accesses[i].first; reg < accesses[i].first + accesses[i].count; reg++) {
            if (reg < FIRST_P && reg - prepared->destination < MOST_WORDS)
                write_under_guard(context, reg, &results.words[reg - prepared->destination], mask, instruction->guard);
            else if (reg < FIRST_P)
                context->values->words[reg].known = context->values->words[reg].guarded = 0;
            else
                write_predicate(context, reg,
                                unpacks                     ? unpacked(context, prepared, reg)
                                : reg == prepared->flags[1] ? results.flags[1]
                                : reg == prepared->flags[0] ? results.flags[0]
                                                            : (struct predicate_values){0},
                                mask);
        }
    }
}
