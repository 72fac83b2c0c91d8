// A block's warps take turns, each until it waits for the others. Only the instructions that lead to an address, a
// branch or a meeting are run.
#include <stdlib.h>

#include "model/trace/tracer.h"

// In passages, trips and steps.
enum { TURN_LENGTH = 16, MOST_SAMPLED_TRIPS = 512, FEWEST_SAMPLED_TRIPS = 8, MOST_WORK = 6000000 };
#define MOST_TRIPS UINT64_C(1000000000000000)
enum { SKETCH_SAMPLED_TRIPS = 32, SKETCH_WORK_PER_WARP = 60000 };

static void list_steps(struct tracer *tracer) {
    const struct kernel *kernel = tracer->request->kernel;
    tracer->steps.count = 0;
    tracer->has_barriers = tracer->has_mbarriers = tracer->has_hand_overs = tracer->has_pairs = false;
    RESIZE(tracer->first_steps, kernel->instructions.count + 1);
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const struct instruction *instruction = &kernel->instructions.items[i];
        const enum timing_effect effect = behaviour_of(instruction)->effect;
        tracer->first_steps.items[i] = (uint32_t)tracer->steps.count;
        tracer->has_barriers |= effect == EFFECT_BARRIER;
        tracer->has_mbarriers |= effect == EFFECT_PHASE_WAIT;
        tracer->has_hand_overs |= effect == EFFECT_PHASE_WAIT || effect == EFFECT_BARRIER_ARRIVE;
        tracer->has_pairs |= effect == EFFECT_PAIRED_MMA;
        if (!tracer->slice.instructions.items[i] && !is_recorded(instruction) && !may_transfer(instruction)) continue;
        RESIZE(tracer->steps, tracer->steps.count + 1);
        struct traced_step *step = &LAST(tracer->steps);
        step->instruction = i;
        step->is_interpreted = tracer->slice.instructions.items[i];
        step->is_recorded = is_recorded(instruction);
        step->is_prepared = false;
    }
    LAST(tracer->first_steps) = (uint32_t)tracer->steps.count;
}

void trace_forget_blocks(struct trace *trace) {
    trace->blocks = 0;
    trace->tracer->spent = 0;
    trace->lines.count = trace->meetings.count = 0;
    trace->is_cut_short = trace->has_late_work = trace->has_unmatched_waits = trace->guesses_trips =
        trace->guesses_shapes = trace->guesses_copies = false;
    trace->tracer->sampled_trips = trace->tracer->request->is_sketch ? SKETCH_SAMPLED_TRIPS : MOST_SAMPLED_TRIPS;
}

void trace_start(struct trace *trace, const struct trace_request *request) {
    if (!trace->tracer) trace->tracer = allocate_zeroed(1, sizeof *trace->tracer);
    struct tracer *tracer = trace->tracer;
    tracer->trace = trace;
    tracer->request = request;
    tracer->rounding = 0;
    tracer->tiles.count = 0;
    trace->block_warps = request->block_warps;
    trace->buffer_count = FIRST_BUFFER;
    memset(trace->buffers, 0, sizeof trace->buffers);
    trace_forget_blocks(trace);
    find_traced_slice(&tracer->slice, request->kernel, request->cfg);
    list_steps(tracer);
    RESIZE_ZEROED(tracer->branches, request->cfg->blocks.count);
    RESIZE(tracer->most_trips, request->loops->list.count);
    FOR_EACH (uint64_t, most, tracer->most_trips) *most = MOST_TRIPS;
    RESIZE_ZEROED(tracer->is_endless, request->loops->list.count);
}

static void start_warp(struct tracer *tracer, unsigned index) {
    const struct trace_request *request = tracer->request;
    if (!tracer->warps[index]) tracer->warps[index] = allocate_zeroed(1, sizeof(struct traced_warp));
    struct traced_warp *warp = tracer->warps[index];
    const uint32_t threads = request->shape[0] * request->shape[1] * request->shape[2] - index * WARP_LANES;
    const uint32_t lanes = threads < WARP_LANES ? (1U << threads) - 1 : ALL_LANES;
    warp->context = (struct warp_context){&tracer->block, &warp->values, index, lanes, lanes};
    warp->trace = &tracer->trace->warps.items[tracer->trace->blocks * request->block_warps + index];
    warp->trace->passages.count = warp->trace->records.count = 0;
    warp->block = NO_BLOCK;
    warp->awaited = warp->cluster_meeting = NO_MEETING;
    warp->registers = request->kernel->resources.registers;
    warp->is_recording = true;
    warp->has_ended = false;
    warp->loaded_bytes = warp->skipped_buffers = 0;
    memset(warp->places, 0, sizeof warp->places);
    warp->executed = warp->kept = 0;
    warp->pending_count = 1;
    warp->pending[0] = (struct pending_lanes){0, entry_block(request->cfg), lanes};
    for (unsigned i = 0; i < DEEPEST_NEST; i++) warp->loops[i].loop = NO_LOOP;
    forget_values(&warp->values);
}

static void start_block(struct tracer *tracer, uint64_t number) {
    const struct trace_request *request = tracer->request;
    struct trace *trace = tracer->trace;
    tracer->block = (struct block_values){
        .kernel = request->kernel, .launch = request->launch, .index_known = request->knows_block ? ALL_LANES : 0};
    for (unsigned i = 0; i < 3; i++) {
        tracer->block.shape[i] = request->shape[i];
        tracer->block.index[i] = (uint32_t)(number % request->grid[i]);
        number /= request->grid[i];
    }
    while (trace->warps.count < (size_t)(trace->blocks + 1) * request->block_warps)
        PUSH(trace->warps, (struct warp_trace){0});
    for (unsigned i = 0; i < request->block_warps; i++) start_warp(tracer, i);
    tracer->alive = request->block_warps;
    tracer->kept = tracer->unseen = tracer->work = 0;
    RESIZE_ZEROED(tracer->is_kept, request->cfg->blocks.count);
    for (unsigned i = 0; i < trace->buffer_count; i++) trace->buffers[i].block = (struct byte_extent){0};
    settle_chances(tracer);
    start_meetings(tracer);
}

// The lanes of a guard that is not known are taken to pass.
static void record_step(struct tracer *tracer, struct traced_warp *warp, const struct traced_step *step) {
    const struct instruction *instruction = &tracer->request->kernel->instructions.items[step->instruction];
    const struct predicate_values guard = guard_values(&warp->values, instruction->guard);
    struct warp_context context = warp->context;
    context.active &= guard.set | ~guard.known;
    struct trace_record record = {
        .arrives = NO_MEETING, .awaits = NO_MEETING, .lanes = (uint8_t)__builtin_popcount(context.active)};
    assume_guard(&context, instruction, true);
    if (context.active && behaviour_of(instruction)->space != SPACE_NONE)
        record_access(tracer, warp, &context, step, &record);
    if (context.active && behaviour_of(instruction)->effect != EFFECT_NONE)
        record_effect(tracer, warp, &context, step, &record);
    assume_guard(&context, instruction, false);
    if (warp->is_recording) PUSH(warp->trace->records, record);
}

static bool waits(const struct tracer *tracer, const struct traced_warp *warp) {
    return warp->awaited != NO_MEETING && !tracer->trace->meetings.items[warp->awaited].is_over;
}

static void take_turn(struct tracer *tracer, struct traced_warp *warp, uint64_t budget) {
    for (unsigned passages = 0; passages < TURN_LENGTH && !waits(tracer, warp); passages++) {
        if (warp->block == NO_BLOCK) {
            warp->is_recording &= tracer->kept < budget;
            if (!start_passage(tracer, warp)) {
                warp->has_ended = true;
                leave_meetings(tracer);
                return;
            }
        }
        const uint32_t end = step_from(tracer, tracer->request->cfg->blocks.items[warp->block].end);
        tracer->work += end - warp->next + 1;
        while (warp->next < end) {
            struct traced_step *step = &tracer->steps.items[warp->next++];
            if (!step->is_prepared) prepare_instruction(&step->prepared, tracer->request->kernel, step->instruction);
            step->is_prepared = true;
            if (step->is_recorded) record_step(tracer, warp, step);
            if (tracer->comparisons) note_comparison(tracer, warp, step);
            if (step->is_interpreted) interpret(&warp->context, step->instruction, &step->prepared);
            if (step->is_recorded && waits(tracer, warp)) return;
        }
        end_passage(tracer, warp);
    }
}

// Returns false if the block must be run again, which with `gives_up` is so as soon as the budget is spent. A
// brief run ends there.
static bool run_block(struct tracer *tracer, uint64_t budget, bool gives_up, bool is_brief) {
    const struct trace_request *request = tracer->request;
    const uint64_t most_work =
        request->is_sketch && !request->knows_arguments ? SKETCH_WORK_PER_WARP * request->block_warps : MOST_WORK;
    while (tracer->alive > 0 && tracer->work < most_work && !(is_brief && tracer->kept >= budget)) {
        bool any_ran = false;
        for (unsigned i = 0; i < request->block_warps; i++) {
            struct traced_warp *warp = tracer->warps[i];
            if (warp->has_ended || waits(tracer, warp)) continue;
            take_turn(tracer, warp, budget);
            any_ran = true;
        }
        if (tracer->must_restart || (gives_up && tracer->kept >= budget)) return false;
        if (!any_ran) break_deadlock(tracer);
    }
    return true;
}

// What ran after the budget was spent is taken to be like the later half of what ran before.
static void stretch_over_rest(const struct tracer *tracer, struct traced_warp *warp) {
    struct passage *passages = warp->trace->passages.items;
    const size_t count = warp->trace->passages.count;
    double sampled = 0;
    for (size_t i = count / 2; !warp->is_recording && i < count; i++) {
        const struct block *block = &tracer->request->cfg->blocks.items[passages[i].block];
        sampled += passages[i].weight * (block->end - block->first);
    }
    for (size_t i = count / 2; sampled > 0 && i < count; i++)
        passages[i].weight *= 1 + (warp->executed - warp->kept) / sampled;
}

// A block that was given up in the middle of a passage has no records for the rest of it.
static void finish_passage(const struct tracer *tracer, struct traced_warp *warp) {
    if (warp->block == NO_BLOCK || !warp->is_recording) return;
    for (uint32_t i = warp->next; i < step_from(tracer, tracer->request->cfg->blocks.items[warp->block].end); i++)
        if (tracer->steps.items[i].is_recorded)
            PUSH(warp->trace->records, (struct trace_record){.arrives = NO_MEETING, .awaits = NO_MEETING});
}

double trace_block(struct trace *trace, uint64_t number, uint64_t budget, bool in_first_wave) {
    struct tracer *tracer = trace->tracer;
    const size_t lines = trace->lines.count, meetings = trace->meetings.count;
    tracer->in_first_wave = in_first_wave;
    const bool had_unmatched_waits = trace->has_unmatched_waits;
    // Once blocks have proved too long to run them all, the rest are taken to be as long as the last that was.
    const bool is_brief = tracer->spent >= MOST_WORK && !tracer->comparisons;
    for (;; tracer->sampled_trips /= tracer->must_restart ? 1 : 2) {
        tracer->must_restart = false;
        trace->has_unmatched_waits = had_unmatched_waits;
        trace->lines.count = lines;
        trace->meetings.count = meetings;
        start_block(tracer, number);
        if (run_block(tracer, budget, tracer->sampled_trips > FEWEST_SAMPLED_TRIPS && !tracer->has_hand_overs,
                      is_brief))
            break;
    }
    trace->is_cut_short |= tracer->alive > 0 && !is_brief;
    tracer->spent += tracer->work;
    trace->blocks++;
    double executed = 0;
    trace->longest_warp = 0;
    for (unsigned i = 0; i < trace->block_warps; i++) {
        struct traced_warp *warp = tracer->warps[i];
        finish_passage(tracer, warp);
        if (!is_brief) tracer->last_executed[i] = warp->executed;
        if (is_brief && !warp->has_ended) {
            warp->executed = MAX(warp->executed, tracer->last_executed[i]);
            warp->is_recording = false;
        }
        stretch_over_rest(tracer, warp);
        executed += warp->executed;
        trace->longest_warp = MAX(trace->longest_warp, warp->executed);
    }
    trace->has_late_work |= (double)tracer->unseen > executed / 4;
    return executed;
}

void trace_free(struct trace *trace) {
    struct tracer *tracer = trace->tracer;
    for (unsigned i = 0; tracer && i < MOST_TRACED_WARPS && tracer->warps[i]; i++) {
        for (unsigned depth = 0; depth < DEEPEST_NEST; depth++) free(tracer->warps[i]->snapshots[depth]);
        free(tracer->warps[i]);
    }
    if (tracer) {
        backward_slice_free(&tracer->slice);
        free(tracer->steps.items);
        free(tracer->tiles.items);
        free(tracer->is_kept.items);
        free(tracer->branches.items);
        free(tracer->is_endless.items);
        free(tracer->most_trips.items);
        free(tracer->first_steps.items);
        free(tracer->mbarriers.items);
    }
    FOR_EACH (struct warp_trace, warp, trace->warps) {
        free(warp->passages.items);
        free(warp->records.items);
    }
    free(trace->warps.items);
    free(trace->lines.items);
    free(trace->meetings.items);
    free(tracer);
}
