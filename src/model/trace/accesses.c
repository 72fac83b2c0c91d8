// What one execution of a memory instruction touches: by its addresses, or by a report's averages.
#include <math.h>

#include "analysis/values/footprint.h"
#include "model/trace/tracer.h"

enum { SECTORS_PER_LINE = LINE_BYTES / SECTOR_BYTES };
// Spreads the buffers, which all start at 0, over the tags.
#define TAG_SPREAD 0x9e3779b1U

struct addresses {
    uint32_t of[WARP_LANES];
    uint16_t origin;
};

static bool find_addresses(const struct warp_context *context, const struct operand *operand, struct addresses *found) {
    struct word_values scratch;
    if (!operand) return false;
    const struct word_values *values = word_operand(context, operand, 0, &scratch);
    if (context->active & ~values->known || values->origin == JUMP_TABLE_ORIGIN) return false;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) found->of[lane] = in_lane(values, lane);
    found->origin = values->origin;
    return true;
}

static uint8_t most_with_one_address(const struct addresses *addresses, uint32_t active) {
    unsigned most = 0;
    for (uint32_t rest = active; rest;) {
        const uint32_t address = addresses->of[__builtin_ctz(rest)];
        uint32_t same = 0;
        for (unsigned lane = 0; lane < WARP_LANES; lane++) same |= (uint32_t)(addresses->of[lane] == address) << lane;
        most = MAX(most, (unsigned)__builtin_popcount(same & rest));
        rest &= ~same;
    }
    return (uint8_t)most;
}

static void note_shared_word(struct block_values *block, uint32_t address, const uint32_t *value) {
    unsigned at = 0;
    while (at < block->shared_count && block->shared[at].offset != address / WORD_BYTES) at++;
    if (value && at < MOST_SHARED_WORDS) {
        block->shared[at] = (struct constant_word){address / WORD_BYTES, *value};
        block->shared_count = MAX(block->shared_count, at + 1);
    } else if (at < block->shared_count) {
        block->shared[at] = block->shared[--block->shared_count];
    }
}

static void note_shared_store(struct tracer *tracer, const struct warp_context *context,
                              const struct traced_step *step) {
    const struct prepared_instruction *prepared = &step->prepared;
    uint32_t address = 0, value = 0;
    if (prepared->count != 2 || prepared->operands[0].reg != ZERO_REGISTER ||
        !scalar_operand(context, &prepared->operands[0], &address))
        return;
    const unsigned bytes = bytes_per_lane(prepared->modifiers);
    struct operand word = prepared->operands[1];
    for (unsigned at = 0; at < bytes; at += WORD_BYTES, word.reg += word.reg != ZERO_REGISTER)
        note_shared_word(&tracer->block, address + at,
                         bytes >= WORD_BYTES && scalar_operand(context, &word, &value) ? &value : NULL);
}

static void record_shared(struct tracer *tracer, const struct warp_context *context, const struct traced_step *step,
                          struct trace_record *record, bool needs_passes) {
    const struct kernel *kernel = tracer->request->kernel;
    const struct instruction *instruction = &kernel->instructions.items[step->instruction];
    const bool gathers = has_trait(instruction, TRAIT_GATHERS),
               stores = instruction->access_count == instruction->read_count;
    const unsigned bytes = gathers ? MATRIX_ROW_BYTES : bytes_per_lane(step->prepared.modifiers);
    const struct operand *data = operand_of_kind(&step->prepared, OPERAND_REGISTER, 0);
    const unsigned matrices = gathers && data ? operand_width(kernel, instruction, data->reg, !stores) : 0;
    const uint32_t rows = lanes_with_rows(matrices);
    struct addresses addresses;
    if (stores && behaviour_of(instruction)->space == SPACE_SHARED) {
        tracer->staged_bytes += bytes * (unsigned)__builtin_popcount(context->active & rows);
        if (tracer->has_mbarriers) note_shared_store(tracer, context, step);
    }
    if (!needs_passes || !find_addresses(context, operand_of_kind(&step->prepared, OPERAND_ADDRESS, 0), &addresses))
        return;
    unsigned passes = shared_passes(addresses.of, context->active & rows, bytes, gathers);
    if (behaviour_of(instruction)->effect == EFFECT_ATOMIC)
        passes += most_with_one_address(&addresses, context->active) - 1U;
    record->passes = (uint8_t)passes;
}

static uint8_t buffer_of(struct trace *trace, uint16_t origin) {
    unsigned at = FIRST_BUFFER;
    while (at < trace->buffer_count && trace->buffers[at].origin != origin) at++;
    if (at == MOST_BUFFERS) return BUFFER_UNKNOWN;
    if (at == trace->buffer_count) trace->buffers[trace->buffer_count++].origin = origin;
    return (uint8_t)at;
}

static void widen(struct byte_extent *extent, struct byte_extent more) {
    *extent = extent->end == extent->lowest
                  ? more
                  : (struct byte_extent){MIN(extent->lowest, more.lowest), MAX(extent->end, more.end)};
}

static void touch_line(struct trace *trace, struct trace_record *record, uint32_t tag, unsigned sectors) {
    struct touched_line *line = trace->lines.items + trace->lines.count;
    while (line > trace->lines.items + record->first_line && line[-1].tag != tag) line--;
    if (line == trace->lines.items + record->first_line) {
        PUSH(trace->lines, (struct touched_line){tag, 0});
        line = trace->lines.items + trace->lines.count;
        record->line_count++;
    }
    record->sectors += (uint8_t)__builtin_popcount(sectors & ~line[-1].sectors);
    line[-1].sectors |= (uint8_t)sectors;
}

static int64_t nearest_to(int64_t place, uint32_t low_word) {
    return place + (int32_t)(low_word - (uint32_t)place);
}

// All 64 bits of the first lane's address, if they are known.
static void find_place(const struct warp_context *context, const struct instruction *instruction,
                       const struct operand *operand, int64_t *place) {
    const unsigned lane = (unsigned)__builtin_ctz(context->active), terms[] = {operand->reg, operand->uniform};
    uint64_t sum = (uint64_t)operand->number;
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        if (terms[i] + 1 >= FIRST_P) continue;
        const struct word_values *words = &context->values->words[terms[i]];
        sum += in_lane(&words[0], lane);
        if (operand_width(context->block->kernel, instruction, terms[i], false) < 2) continue;
        if (!(words[1].known >> lane & 1)) return;
        sum += (uint64_t)in_lane(&words[1], lane) << 32;
    }
    *place = (int64_t)sum % FARTHEST_PLACE;
}

static void record_global(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                          const struct traced_step *step, struct trace_record *record) {
    struct trace *trace = tracer->trace;
    const struct instruction *instruction = &tracer->request->kernel->instructions.items[step->instruction];
    const bool copies = behaviour_of(instruction)->space == SPACE_COPY;
    struct addresses addresses;
    const struct operand *operand = operand_of_kind(&step->prepared, OPERAND_ADDRESS, copies);
    if (!find_addresses(context, operand, &addresses)) return;
    record->buffer = buffer_of(trace, addresses.origin);
    int64_t *place = &warp->places[record->buffer];
    if (!(warp->skipped_buffers >> record->buffer & 1)) find_place(context, instruction, operand, place);
    *place = nearest_to(*place, addresses.of[__builtin_ctz(context->active)]);
    if (behaviour_of(instruction)->effect == EFFECT_ATOMIC)
        record->repeats = most_with_one_address(&addresses, context->active);
    int64_t lowest = *place, highest = *place;
    uint32_t last_sector = UINT32_MAX;
    for (uint32_t rest = context->active; rest; rest &= rest - 1) {
        const uint32_t address = addresses.of[__builtin_ctz(rest)], sector = address / SECTOR_BYTES;
        lowest = MIN(lowest, nearest_to(*place, address));
        highest = MAX(highest, nearest_to(*place, address));
        if (warp->is_recording && sector != last_sector)
            touch_line(trace, record, address / LINE_BYTES + addresses.origin * TAG_SPREAD,
                       1U << sector % SECTORS_PER_LINE);
        last_sector = sector;
    }
    const struct byte_extent extent = {lowest, highest + bytes_per_lane(step->prepared.modifiers)};
    const enum access_way direction = copies || instruction->access_count > instruction->read_count ? WAY_IN : WAY_OUT;
    widen(&trace->buffers[record->buffer].launch[direction], extent);
    if (direction == WAY_IN) widen(&trace->buffers[record->buffer].block, extent);
    if (tracer->in_first_wave) widen(&trace->buffers[record->buffer].wave[direction], extent);
    record->passes = MAX(record->passes, record->line_count);
}

// Local memory is interleaved, so one word of every lane makes a line. An offset that is not known is the first.
static void record_local(struct tracer *tracer, const struct warp_context *context, const struct traced_step *step,
                         struct trace_record *record, bool needs_lines) {
    struct trace *trace = tracer->trace;
    const unsigned bytes = bytes_per_lane(step->prepared.modifiers);
    const uint32_t stack = ~(trace->blocks * trace->block_warps + context->warp) * TAG_SPREAD;
    struct addresses addresses = {{0}, 0};
    find_addresses(context, operand_of_kind(&step->prepared, OPERAND_ADDRESS, 0), &addresses);
    const int32_t offset = (int32_t)addresses.of[__builtin_ctz(context->active)];
    record->buffer = BUFFER_LOCAL;
    widen(&trace->buffers[BUFFER_LOCAL].wave[WAY_IN], (struct byte_extent){offset, (int64_t)offset + bytes});
    for (uint32_t rest = needs_lines ? context->active : 0; rest; rest &= rest - 1) {
        const unsigned lane = (unsigned)__builtin_ctz(rest);
        for (unsigned at = 0; at < bytes; at += WORD_BYTES)
            touch_line(trace, record, stack + (addresses.of[lane] + at) / WORD_BYTES,
                       1U << lane * WORD_BYTES / SECTOR_BYTES);
    }
    record->passes = record->line_count;
}

static uint8_t rounded(struct tracer *tracer, double average) {
    tracer->rounding = fmod(tracer->rounding + M_SQRT2, 1);
    return (uint8_t)MIN(average + tracer->rounding, UINT8_MAX);
}

// An instruction that has a guard is scaled by its threads, so that it does not matter how the trace took the guard.
static void follow_counts(struct tracer *tracer, const struct instruction *instruction, struct trace_record *record) {
    const struct launch_counts *counts = tracer->request->counts;
    const double executions = counted(counts, instruction, COUNTED_EXECUTIONS);
    const double threads = counted(counts, instruction, COUNTED_THREADS);
    const double sectors =
        counted(counts, instruction, COUNTED_SECTORS) + counted(counts, instruction, COUNTED_LOCAL_SECTORS);
    const double passes =
        MAX(counted(counts, instruction, COUNTED_WAVEFRONTS), counted(counts, instruction, COUNTED_LINES));
    if (executions == 0) return;
    const double share = instruction->guard != GUARD_ALWAYS && threads > 0 && record->lanes < WARP_LANES
                             ? record->lanes / threads
                             : 1 / executions;
    if (passes > 0) record->passes = rounded(tracer, passes * share);
    // The lines are kept only if they are near enough to what was counted.
    if (sectors > 0 && (record->sectors > 2 * sectors * share || 2 * record->sectors < sectors * share))
        record->line_count = 0;
    if (sectors > 0) record->sectors = rounded(tracer, sectors * share);
    if ((sectors > 0 && record->sectors == 0) || (passes > 0 && record->passes == 0) ||
        (threads == 0 && counted(counts, tracer->request->kernel->instructions.items, COUNTED_THREADS) > 0))
        record->lanes = 0;
    record->is_on_chip = sectors == 0 && counted(counts, instruction, COUNTED_WAVEFRONTS) > 0 &&
                         behaviour_of(instruction)->space == SPACE_GENERIC;
    if (!record->repeats && sectors > 0)
        record->repeats = rounded(tracer, threads / sectors * WORD_BYTES / SECTOR_BYTES);
}

void record_access(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                   const struct traced_step *step, struct trace_record *record) {
    const struct launch_counts *counts = tracer->request->counts;
    const struct instruction *instruction = &tracer->request->kernel->instructions.items[step->instruction];
    const enum space space = behaviour_of(instruction)->space;
    const bool is_counted = has_executions(counts), needs_lines = warp->is_recording;
    const bool is_kept = warp->is_recording && !tracer->request->skips_footprints;
    record->first_line = (uint32_t)tracer->trace->lines.count;
    if (space == SPACE_SHARED || space == SPACE_COPY)
        record_shared(tracer, context, step, record,
                      is_kept && !(is_counted && counted(counts, instruction, COUNTED_WAVEFRONTS) > 0));
    if (tracer->request->skips_footprints || space == SPACE_CROSSBAR) return;
    if (space == SPACE_GLOBAL || space == SPACE_COPY || space == SPACE_GENERIC)
        record_global(tracer, warp, context, step, record);
    if (space == SPACE_LOCAL) record_local(tracer, context, step, record, needs_lines);
    if (is_counted && is_kept) follow_counts(tracer, instruction, record);
}
