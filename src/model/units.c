// An instruction is in Control one cycle after it issues, where the clock is read. One of fixed latency then passes
// Allocate. While it is held there, the next one is held in Control, and nothing more can issue.
#include "model/core_state.h"

enum { ALLOCATE_STAGE = 2, PERCENT = 100, CONSTANT_LINES_PER_FILL = 4 };

static uint64_t *pipe_of(struct core_state *state, struct sub_core *sub_core, const struct operation *operation) {
    return &(operation->shares_pipe ? state->shared_pipe_free : sub_core->pipe_free)[operation->pipe];
}

static bool uses_memory_unit(const struct operation *operation) {
    return operation->pipe == UNIT_MEMORY || operation->pipe == UNIT_TEXTURE;
}

uint64_t fetch_constant(struct core_state *state, uint32_t constant, uint64_t now) {
    const uint64_t arrival = now + state->parameters[PARAMETER_CONSTANT_MISS];
    if (!state->request->dispatches || !state->parameters[PARAMETER_CONSTANTS]) return arrival;
    bool hit = false;
    struct cache_line *line = cache_touch(&state->shared_constants, constant / CONSTANT_LINES_PER_FILL, &hit);
    if (!hit) line->arrival = arrival + state->parameters[PARAMETER_L2_LATENCY];
    return MAX(arrival, line->arrival);
}

void hold_for_unit(struct core_state *state, unsigned index) {
    struct warp *warp = &state->warps[index];
    struct sub_core *sub_core = sub_core_of(state, index);
    const struct operation *operation = warp->operation;
    if (uses_memory_unit(operation)) {
        hold(warp, queue_has_room_at(&state->memory, index % SUB_CORE_COUNT), operation->throttle);
        return;
    }
    const uint64_t free = *pipe_of(state, sub_core, operation);
    hold(warp, free - MIN(free, (uint64_t)operation->queue * operation->interval), operation->throttle);
    if (operation->accumulator && sub_core->accumulator == (index << 16 | operation->accumulator))
        hold(warp, sub_core->accumulator_ready, STALL_MATH_THROTTLE);
    if (operation->effect == EFFECT_FENCE && warp->stores_done)
        hold(warp, warp->stores_done + state->parameters[PARAMETER_L2_LATENCY], STALL_MEMBAR);
}

// A bank has one write port, and a load gives way there to a fixed-latency result.
static void claim_write_port(struct sub_core *sub_core, const struct operation *operation, uint64_t cycle) {
    struct write_back *load = &sub_core->write_backs[cycle % WRITE_BACK_RING];
    if (load->cycle != cycle || !(load->banks & operation->write_banks)) return;
    load->banks = 0;
    load->counter->zero_at = MAX(load->counter->zero_at, cycle + 1);
}

static struct completion access_memory(struct core_state *state, unsigned index, const struct operation *operation,
                                       uint64_t now) {
    const uint32_t *parameters = state->parameters;
    struct warp *warp = &state->warps[index];
    struct sub_core *sub_core = sub_core_of(state, index);
    uint64_t port = NEVER;
    for (unsigned bank = 0; bank < operation->reads.banks; bank++) port = MIN(port, sub_core->banks.next_read[bank]);
    port /= parameters[PARAMETER_READ_PORTS];
    const struct memory_request request = {operation,
                                           warp->record,
                                           warp->record ? state->request->trace->lines.items : NULL,
                                           now,
                                           port - MIN(port, ALLOCATE_STAGE + 1),
                                           warp->event.costs};
    struct completion completion = send_to_memory(&state->memory, &state->levels, index % SUB_CORE_COUNT, &request);
    if (operation->control.write_counter < COUNTER_COUNT)
        sub_core->write_backs[completion.done % WRITE_BACK_RING] = (struct write_back){
            completion.done, &warp->counters[operation->control.write_counter], operation->write_banks};
    warp->stores_done = MAX(warp->stores_done, completion.stored);
    if (operation->space == SPACE_COPY) warp->copies_done = MAX(warp->copies_done, completion.done);
    if (operation->traits & TRAIT_COMMITS_COPIES) completion.done = MAX(completion.done, warp->copies_done);
    return completion;
}

static void copy_in_bulk(struct core_state *state, struct warp *warp, uint64_t now) {
    const bool stores = warp->operation->effect == EFFECT_BULK_STORE;
    const struct delay delay =
        bulk_transfer(&state->levels, warp->record->amount, stores ? WAY_OUT : WAY_IN, now, warp->event.costs);
    *(stores ? &warp->copies_done : &warp->bulk_loaded) =
        now + state->parameters[PARAMETER_TMA_LATENCY] + (stores ? delay.blocked : delay.added);
    if (stores) warp->stores_done = MAX(warp->stores_done, now + delay.added);
}

static struct completion compute_in_pipe(struct core_state *state, unsigned index, const struct operation *operation,
                                         uint64_t now, uint64_t allocated) {
    const uint32_t *parameters = state->parameters;
    struct warp *warp = &state->warps[index];
    struct sub_core *sub_core = sub_core_of(state, index);
    uint64_t *free = pipe_of(state, sub_core, operation);
    uint64_t start = MAX(now, *free);
    if (operation->passes) {
        const uint64_t read = book_memory_unit(&state->memory, now, start, operation->passes) + operation->passes;
        start = MAX(start + operation->interval, read) - operation->interval;
        warp->event.costs[COST_SHARED_READS] = operation->passes;
    }
    *free = start + (uint64_t)operation->interval * (operation->shares_pipe ? state->memory.copies : 1);
    warp->event.costs[operation->shares_pipe ? COST_SHARED_PIPE : COST_PIPE] = (float)operation->interval;
    if (operation->pipe == UNIT_CONSTANT && operation->constant) {
        bool hit = false;
        struct cache_line *line = cache_touch(&state->constants[SUB_CORE_COUNT], operation->constant, &hit);
        if (!hit) line->arrival = fetch_constant(state, operation->constant, now);
        start = MAX(start, line->arrival);
    }
    if (operation->traits & TRAIT_COMMITS_COPIES) start = MAX(start, warp->copies_done);
    // A tcgen05 MMA reads its uniform registers as it joins the queue.
    if (operation->traits & TRAIT_COUNTED)
        return (struct completion){
            (operation->effect == EFFECT_MMA || operation->effect == EFFECT_PAIRED_MMA ? now : start) +
                operation->release,
            start + operation->latency, 0};
    const bank_row missed = read_through_cache(&sub_core->banks, &operation->reads, index);
    const uint64_t leaves =
        allocated + reserve_ports(&sub_core->banks, missed, allocated, parameters[PARAMETER_READ_PORTS],
                                  parameters[PARAMETER_READ_WINDOW]);
    warp->event.costs[COST_PORTS] = (float)sum_of_banks(missed);
    sub_core->allocate_free = leaves + 1;
    if (operation->pipe == UNIT_TENSOR) {
        sub_core->accumulator = index << 16 | operation->result;
        sub_core->accumulator_ready = *free + parameters[PARAMETER_TENSOR_FORWARD];
    }
    const uint64_t done = leaves - ALLOCATE_STAGE + operation->latency;
    claim_write_port(sub_core, operation, done);
    return (struct completion){MIN(now + operation->release, done), done, 0};
}

// In a long run of arithmetic, loads must still get to write their registers. Idle cycles do for that.
static uint64_t yield_to_loads(struct sub_core *sub_core, const struct operation *operation, uint64_t allocated,
                               unsigned cost) {
    sub_core->owed_to_loads -= MIN(sub_core->owed_to_loads, (allocated - sub_core->allocate_free) * PERCENT);
    sub_core->owed_to_loads += (uint64_t)operation->loaded_registers * cost;
    if (operation->pipe != UNIT_FP32 || sub_core->owed_to_loads < PERCENT) return 0;
    sub_core->owed_to_loads -= PERCENT;
    return 1;
}

struct completion execute(struct core_state *state, unsigned index, uint64_t now) {
    struct warp *warp = &state->warps[index];
    struct sub_core *sub_core = sub_core_of(state, index);
    const struct operation *operation = warp->operation;
    uint64_t allocated =
        MAX(now + ALLOCATE_STAGE + sub_core->is_pairing, sub_core->allocate_free) - sub_core->is_pairing;
    struct operation recorded;
    if (warp->passage)
        allocated += yield_to_loads(sub_core, operation, allocated, state->parameters[PARAMETER_WRITE_BACK]);
    sub_core->issue_free = allocated - 1;
    if (warp->record) {
        if (warp->record->lanes == 0 && !uses_memory_unit(operation)) return (struct completion){now + 1, now + 1, 0};
        if (warp->record->buffer == BUFFER_BULK) copy_in_bulk(state, warp, now);
        recorded = *operation;
        follow_record(&recorded, warp->record, state->parameters);
        operation = &recorded;
    }
    return uses_memory_unit(operation) ? access_memory(state, index, operation, now)
                                       : compute_in_pipe(state, index, operation, now, allocated);
}
