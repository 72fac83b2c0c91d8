// Barriers, mbarriers and the register pool, as the PTX ISA describes them. Each use becomes a meeting.
//
// Only one block of a cluster is run. The others are taken to do the same at the same time, so an arrival at another
// block's mbarrier counts at this block's own.
#include "model/trace/tracer.h"

// An mbarrier's first word holds COUNT_BIAS less its count, from bit 1 on. The top byte of its address names a block.
enum { COUNT_BIAS = 1 << 20, ADDRESS_MASK = (1 << 24) - 1, PARITY_BIT = 31, MOST_MBARRIERS = 1024 };
// Where a tcgen05 MMA's instruction descriptor is among its addresses, and where that holds N / 8.
enum { DESCRIPTOR_ADDRESS = 4, COLUMNS_BIT = 17, COLUMNS_MASK = 63, COLUMN_UNIT = 8 };
enum { BULK_UNIT = 16, FEW_LANES = 4, MOST_TILES = 128, LARGEST_TILE = 1 << 16 };

static uint32_t new_meeting(struct tracer *tracer) {
    PUSH(tracer->trace->meetings, (struct planned_meeting){0});
    return (uint32_t)tracer->trace->meetings.count - 1;
}

static void arrive(struct tracer *tracer, const struct traced_warp *warp, struct trace_record *record,
                   uint32_t *meeting) {
    if (*meeting == NO_MEETING) *meeting = new_meeting(tracer);
    record->arrives = *meeting;
    tracer->trace->meetings.items[*meeting].arrivals += warp->is_recording;
}

static void close_meeting(struct tracer *tracer, uint32_t *meeting) {
    if (*meeting != NO_MEETING) tracer->trace->meetings.items[*meeting].is_over = true;
    *meeting = NO_MEETING;
}

static void end_phase(struct tracer *tracer, struct mbarrier_state *mbarrier) {
    mbarrier->last_meeting = mbarrier->meeting;
    mbarrier->arrived = 0;
    mbarrier->phase++;
    close_meeting(tracer, &mbarrier->meeting);
}

void start_meetings(struct tracer *tracer) {
    for (size_t i = 0; i < COUNT_OF(tracer->barriers); i++)
        tracer->barriers[i] = (struct barrier_state){NO_MEETING, 0, 0};
    tracer->register_pool = (struct mbarrier_state){.meeting = NO_MEETING, .last_meeting = NO_MEETING};
    tracer->free_registers = 0;
    tracer->mbarriers.count = tracer->staged_bytes = tracer->stray_arrivals = 0;
}

static void release_if_complete(struct tracer *tracer, struct barrier_state *barrier) {
    if (barrier->arrived < (barrier->expected ? MIN(barrier->expected, tracer->trace->block_warps) : tracer->alive))
        return;
    barrier->arrived = 0;
    close_meeting(tracer, &barrier->meeting);
}

void leave_meetings(struct tracer *tracer) {
    tracer->alive--;
    for (size_t i = 0; i < COUNT_OF(tracer->barriers); i++) release_if_complete(tracer, &tracer->barriers[i]);
}

static void meet_at_barrier(struct tracer *tracer, const struct traced_warp *warp, const struct warp_context *context,
                            const struct prepared_instruction *prepared, struct trace_record *record, bool is_cluster) {
    uint32_t number = 0, threads = 0;
    if (prepared->count > 0) scalar_operand(context, &prepared->operands[0], &number);
    if (prepared->count > 1 && prepared->operands[1].kind != OPERAND_PREDICATE)
        scalar_operand(context, &prepared->operands[1], &threads);
    struct barrier_state *barrier = &tracer->barriers[is_cluster ? NAMED_BARRIERS : number % NAMED_BARRIERS];
    arrive(tracer, warp, record, &barrier->meeting);
    barrier->expected = is_cluster ? 0 : threads / WARP_LANES;
    barrier->arrived++;
    release_if_complete(tracer, barrier);
}

// One that was not seen to be initialised has its count learnt, in break_deadlock. NULL if the address is not known.
static struct mbarrier_state *mbarrier_of(struct tracer *tracer, const struct warp_context *context,
                                          const struct prepared_instruction *prepared) {
    const struct operand *operand = operand_of_kind(prepared, OPERAND_ADDRESS, 0);
    uint32_t address = 0;
    if (!operand || !scalar_operand(context, operand, &address)) return NULL;
    FOR_EACH (struct mbarrier_state, mbarrier, tracer->mbarriers)
        if (mbarrier->address == (address & ADDRESS_MASK)) return mbarrier;
    if (tracer->mbarriers.count == MOST_MBARRIERS) return NULL;
    PUSH(tracer->mbarriers,
         (struct mbarrier_state){address & ADDRESS_MASK, UINT32_MAX, 0, 0, NO_MEETING, NO_MEETING, false});
    return &LAST(tracer->mbarriers);
}

// A bulk load's size is in its tensor map, so the bytes that its phase expects stand for it.
static void use_mbarrier(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                         const struct traced_step *step, struct trace_record *record) {
    const struct instruction *instruction = &tracer->request->kernel->instructions.items[step->instruction];
    const enum timing_effect effect = behaviour_of(instruction)->effect;
    struct mbarrier_state *mbarrier = mbarrier_of(tracer, context, &step->prepared);
    uint32_t value = 0;
    const bool has_value =
        step->prepared.count > 0 && scalar_operand(context, &step->prepared.operands[step->prepared.count - 1], &value);
    const bool is_sure = !(context->active & ~guard_values(context->values, instruction->guard).known);
    // A guard that is not known in any lane is taken to elect one, unless the mbarrier counts whole warps.
    const bool counts_threads = mbarrier && mbarrier->expected > WARP_LANES && mbarrier->expected % WARP_LANES == 0;
    const uint32_t lanes =
        (is_sure || counts_threads || record->lanes <= FEW_LANES) && effect != EFFECT_MMA_COMMIT ? record->lanes : 1;
    if (effect == EFFECT_ARRIVE_EXPECTING || effect == EFFECT_EXPECT) {
        // The leader of a pair expects both blocks' bytes, unless the other block arrives too.
        record->amount = value % COUNT_BIAS * lanes /
                         (tracer->has_pairs && mbarrier && mbarrier->expected == 1 && !mbarrier->is_shared ? 2 : 1);
        record->buffer = BUFFER_BULK;
        if (!has_value) record->amount = warp->loaded_bytes;
        tracer->trace->guesses_copies |= !has_value;
        warp->loaded_bytes = 0;
    }
    tracer->trace->has_unmatched_waits |= effect == EFFECT_PHASE_WAIT && (!mbarrier || !has_value);
    tracer->block.knows_phase = false;
    tracer->stray_arrivals += !mbarrier && effect != EFFECT_PHASE_WAIT && effect != EFFECT_PHASE_INIT;
    if (!mbarrier) return;
    if (effect == EFFECT_PHASE_INIT) {
        close_meeting(tracer, &mbarrier->meeting);
        *mbarrier = (struct mbarrier_state){mbarrier->address,
                                            has_value ? (COUNT_BIAS - (value >> 1)) % COUNT_BIAS : UINT32_MAX,
                                            0,
                                            0,
                                            NO_MEETING,
                                            NO_MEETING,
                                            false};
    } else if (effect == EFFECT_PHASE_WAIT) {
        const bool is_ahead = has_value && value >> PARITY_BIT == mbarrier->phase % 2;
        if (is_ahead && mbarrier->meeting == NO_MEETING) mbarrier->meeting = new_meeting(tracer);
        record->awaits = is_ahead ? mbarrier->meeting : mbarrier->last_meeting;
    } else {
        arrive(tracer, warp, record, &mbarrier->meeting);
        tracer->block.last_phase = (mbarrier->phase % 2) << PARITY_BIT;
        tracer->block.knows_phase = true;
        if (effect != EFFECT_EXPECT && effect != EFFECT_COPIES_TRACK)
            mbarrier->arrived += lanes * (effect == EFFECT_ARRIVE_MANY ? value : 1);
        if (mbarrier->arrived >= mbarrier->expected) end_phase(tracer, mbarrier);
    }
}

// A warp that asks for more registers than are free waits until all that ask can have theirs.
static void resize_registers(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                             const struct prepared_instruction *prepared, struct trace_record *record) {
    struct mbarrier_state *pool = &tracer->register_pool;
    uint32_t wanted = 0;
    if (prepared->count == 0 || !warp->registers ||
        !scalar_operand(context, &prepared->operands[prepared->count - 1], &wanted))
        return;
    const bool grows = wanted > warp->registers;
    tracer->free_registers += (int64_t)warp->registers - wanted;
    warp->registers = wanted;
    if (!grows) arrive(tracer, warp, record, &pool->meeting);
    if (tracer->free_registers >= 0 && pool->meeting != NO_MEETING) end_phase(tracer, pool);
    if (grows && tracer->free_registers < 0 && pool->meeting == NO_MEETING) pool->meeting = new_meeting(tracer);
    if (grows) record->awaits = tracer->free_registers < 0 ? pool->meeting : pool->last_meeting;
}

static uint32_t columns_of(struct tracer *tracer, const struct warp_context *context,
                           const struct prepared_instruction *prepared) {
    const struct operand *operand = operand_of_kind(prepared, OPERAND_ADDRESS, DESCRIPTOR_ADDRESS);
    uint32_t descriptor = 0;
    if (operand && scalar_operand(context, operand, &descriptor))
        return (descriptor >> COLUMNS_BIT & COLUMNS_MASK) * COLUMN_UNIT;
    tracer->trace->guesses_shapes = true;
    return WIDEST_MMA;
}

// Where the expected bytes are an argument, a tensor load is taken to fill shared memory up to the next one's place.
static void load_in_bulk(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                         const struct traced_step *step) {
    const struct operand *operand = operand_of_kind(&step->prepared, OPERAND_ADDRESS, 0);
    uint32_t address = 0, bytes = UINT32_MAX;
    bool is_new = operand && scalar_operand(context, operand, &address) && tracer->tiles.count < MOST_TILES;
    FOR_EACH (const struct tile, tile, tracer->tiles)
        is_new &= tile->instruction != step->instruction || tile->address != (address & ADDRESS_MASK);
    if (is_new) PUSH(tracer->tiles, (struct tile){step->instruction, address & ADDRESS_MASK});
    FOR_EACH (const struct tile, tile, tracer->tiles)
        for (size_t i = 0; tile->instruction == step->instruction && i < tracer->tiles.count; i++)
            if (tracer->tiles.items[i].address > tile->address)
                bytes = MIN(bytes, tracer->tiles.items[i].address - tile->address);
    if (bytes <= LARGEST_TILE) warp->loaded_bytes = MIN(warp->loaded_bytes + bytes, COUNT_BIAS);
}

// A tensor store's size is in its map too. It is taken to store what was written to shared memory since the last one.
static void store_in_bulk(struct tracer *tracer, const struct warp_context *context,
                          const struct prepared_instruction *prepared, struct trace_record *record) {
    const struct operand *size = operand_of_kind(prepared, OPERAND_REGISTER, 0);
    uint32_t units = 0;
    record->amount =
        size && scalar_operand(context, size, &units) ? units % COUNT_BIAS * BULK_UNIT : tracer->staged_bytes;
    record->buffer = BUFFER_BULK;
    tracer->staged_bytes = 0;
}

void record_effect(struct tracer *tracer, struct traced_warp *warp, const struct warp_context *context,
                   const struct traced_step *step, struct trace_record *record) {
    const enum timing_effect effect =
        behaviour_of(&tracer->request->kernel->instructions.items[step->instruction])->effect;
    switch (effect) {
    case EFFECT_BARRIER:
    case EFFECT_BARRIER_ARRIVE:
    case EFFECT_CLUSTER_ARRIVE:
        meet_at_barrier(tracer, warp, context, &step->prepared, record, effect == EFFECT_CLUSTER_ARRIVE);
        if (effect == EFFECT_BARRIER) record->awaits = record->arrives;
        if (effect == EFFECT_CLUSTER_ARRIVE) warp->cluster_meeting = record->arrives;
        break;
    case EFFECT_CLUSTER_WAIT: record->awaits = warp->cluster_meeting; break;
    case EFFECT_RESIZE: resize_registers(tracer, warp, context, &step->prepared, record); break;
    case EFFECT_MMA:
    case EFFECT_PAIRED_MMA: record->amount = columns_of(tracer, context, &step->prepared); break;
    case EFFECT_BULK_LOAD: load_in_bulk(tracer, warp, context, step); break;
    case EFFECT_BULK_STORE: store_in_bulk(tracer, context, &step->prepared, record); break;
    default:
        if (effect >= EFFECT_PHASE_INIT) use_mbarrier(tracer, warp, context, step, record);
    }
    if (record->awaits != NO_MEETING) warp->awaited = record->awaits;
}

static bool is_awaited(const struct tracer *tracer, uint32_t meeting) {
    for (unsigned i = 0; meeting != NO_MEETING && i < tracer->trace->block_warps; i++)
        if (tracer->warps[i]->awaited == meeting) return true;
    return false;
}

// Warps that wait for a role that has ended were guessed to have more trips than it. The innermost loop that one is
// stuck in gets no more trips than it has finished, and the block is run again. False if there is no such loop.
static bool shorten_guessed_loop(struct tracer *tracer) {
    const struct trace_request *request = tracer->request;
    for (unsigned depth = DEEPEST_NEST; tracer->alive < request->block_warps && depth-- > 0;) {
        for (unsigned i = 0; i < request->block_warps; i++) {
            const struct traced_warp *warp = tracer->warps[i];
            const struct loop_state *state = &warp->loops[depth];
            if (warp->has_ended || state->loop == NO_LOOP || state->trip < 2 ||
                (state->is_decided && !state->had_guessed) || state->trip > tracer->most_trips.items[state->loop] ||
                request->guide->loops.items[state->loop].source != TRIPS_ASSUMED ||
                !loop_holds(request->loops, state->loop, warp->block))
                continue;
            tracer->most_trips.items[state->loop] = state->trip - 1;
            tracer->is_endless.items[state->loop] |= state->is_decided;
            return tracer->must_restart = true;
        }
    }
    return false;
}

// An mbarrier that lacks only some arrivals gets those from the rest of its cluster. Any other wait is let go, as where
// two roles' trip counts were guessed differently.
void break_deadlock(struct tracer *tracer) {
    FOR_EACH (struct mbarrier_state, mbarrier, tracer->mbarriers) {
        if (mbarrier->arrived == 0 || !is_awaited(tracer, mbarrier->meeting)) continue;
        mbarrier->expected = mbarrier->arrived;
        mbarrier->is_shared = true;
        end_phase(tracer, mbarrier);
        return;
    }
    uint32_t *meeting = is_awaited(tracer, tracer->register_pool.meeting) ? &tracer->register_pool.meeting : NULL;
    if (!meeting && shorten_guessed_loop(tracer)) return;
    // A producer's last wait may be for an arrival whose address was not known, from warps that have ended since.
    const bool is_explained = !meeting && tracer->stray_arrivals > 0 && 2 * tracer->alive < tracer->trace->block_warps;
    tracer->stray_arrivals -= is_explained;
    tracer->trace->has_unmatched_waits |= !meeting && !is_explained;
    FOR_EACH (struct mbarrier_state, mbarrier, tracer->mbarriers)
        if (!meeting && is_awaited(tracer, mbarrier->meeting)) meeting = &mbarrier->meeting;
    for (size_t i = 0; !meeting && i < COUNT_OF(tracer->barriers); i++) {
        if (!is_awaited(tracer, tracer->barriers[i].meeting)) continue;
        meeting = &tracer->barriers[i].meeting;
        tracer->barriers[i].arrived = 0;
    }
    if (meeting) close_meeting(tracer, meeting);
    tracer->work++;
}
