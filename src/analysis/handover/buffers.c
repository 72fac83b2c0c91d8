#include "analysis/handover/buffers.h"
#include "flow/waits.h"

#include <stdlib.h>

static int compare_buffers(const void *left, const void *right) {
    const struct buffer *a = left, *b = right;
    const uint64_t keys[2][5] = {{a->region.start.offset, a->region.size, a->operation, a->filled, a->acquired},
                                 {b->region.start.offset, b->region.size, b->operation, b->filled, b->acquired}};
    for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
        if (keys[0][i] != keys[1][i]) return ORDER(keys[0][i], keys[1][i]);
    return 0;
}

static int compare_origins(const void *left, const void *right) {
    const struct buffer *a = left, *b = right;
    if (compare_buffers(a, b) != 0) return compare_buffers(a, b);
    return a->trace != b->trace ? ORDER(a->trace, b->trace) : ORDER(a->instruction, b->instruction);
}

static size_t keep_distinct(struct buffer *buffers, size_t count) {
    size_t kept = 0;
    if (count > 1) qsort(buffers, count, sizeof *buffers, compare_origins);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || compare_buffers(&buffers[kept - 1], &buffers[i]) != 0) buffers[kept++] = buffers[i];
    return kept;
}

static void note_event(struct warps *warps, unsigned trace, const struct event *event, uint32_t *expected) {
    const uint32_t operation = DOES_SET(event->operation);
    warps->has_stages.items[event->instruction] |= (event->mbarrier.symbol & SYMBOL_VARIES) != 0;
    if (event->operation == DOES_EXPECTATION) {
        const unsigned slot = (unsigned)__builtin_ctzll(event->mbarriers);
        if (event->mbarrier.symbol) return;
        warps->expected |= event->mbarriers;
        expected[slot] = MAX(expected[slot], event->shared[0].size);
        warps->is_located.items[event->instruction] = true;
        return;
    }
    if (operation & (SIGNALS | DOES(PHASE_TEST)) && !event->mbarrier.symbol) {
        warps->is_located.items[event->instruction] |= event->operation != DOES_BULK_LOAD;
        if (event->operation == DOES_PHASE_TEST) PUSH(warps->boundaries, event->mbarrier.offset);
    }
    for (size_t i = 0; i < COUNT_OF(event->shared); i++) {
        if (!event->shared[i].size || event->shared[i].start.symbol) continue;
        const uint64_t acquired = event->has_acquired ? mbarrier_at(&warps->rings, event->acquired) : 0;
        const struct buffer buffer = {event->shared[i], event->instruction, event->operation,
                                      (uint8_t)trace,   event->mbarriers,   acquired};
        warps->is_located.items[event->instruction] = true;
        if (operation & SHARED_WRITERS) PUSH(warps->written, buffer);
        if (operation & ASYNC_READERS) PUSH(warps->read, buffer);
    }
}

// A tensor map holds the size of a tile, so the code does not show it. The tile ends with the bytes that its mbarrier
// expects, or where something else starts.
static uint32_t extent_of(const struct warps *warps, struct region region, uint64_t mbarriers,
                          const uint32_t *expected) {
    uint32_t size = mbarriers == UINT64_MAX ? 0 : expected[__builtin_ctzll(mbarriers)];
    size_t low = 0;
    for (size_t high = warps->boundaries.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (warps->boundaries.items[middle] > region.start.offset)
            high = middle;
        else
            low = middle + 1;
    }
    if (low < warps->boundaries.count) size = MIN(size, warps->boundaries.items[low] - region.start.offset);
    return MAX(size, region.size);
}

static int compare_offsets(const void *left, const void *right) {
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void extend_bulk_loads(struct warps *warps, const uint32_t *expected) {
    FOR_EACH (const struct buffer, buffer, warps->written) PUSH(warps->boundaries, buffer->region.start.offset);
    SORT(warps->boundaries, compare_offsets);
    FOR_EACH (struct buffer, buffer, warps->written)
        if (buffer->operation == DOES_BULK_LOAD)
            buffer->region.size = extent_of(warps, buffer->region, buffer->filled, expected);
    for (unsigned i = 0; i < warps->count; i++)
        FOR_EACH (struct event, event, warps->traces[i].events)
            if (event->operation == DOES_BULK_LOAD && !event->has_length && !event->shared[0].start.symbol)
                event->shared[0].size = extent_of(warps, event->shared[0], event->mbarriers, expected);
}

static uint32_t first_row(struct region region) {
    return region.start.offset / ROW_BYTES;
}

static uint32_t end_row(struct region region) {
    if (region.start.symbol || !region.size) return 0;
    return (uint32_t)MIN(((uint64_t)region.start.offset + region.size - 1) / ROW_BYTES + 1, ROW_WORDS * UINT64_C(64));
}

static void add_to_usage(const struct warps *warps, struct usage *usage, const struct event *event) {
    usage->operations |= DOES_SET(event->operation);
    usage->fences_late |= event->operation == DOES_PROXY_FENCE && event->has_acquired;
    const bool is_first = warps->first_trace.items[event->instruction] == usage - warps->usages + 1;
    // An unknown thread adds only the waits that no known one runs.
    if (event->operation == DOES_PHASE_TEST &&
        (warps->traces[usage - warps->usages].thread != ANY_THREAD || (is_first && !event->is_first_try)))
        usage->awaited |= event->mbarriers;
    if (DOES_SET(event->operation) & (SIGNALS | DOES(EXPECTATION))) usage->signalled |= event->mbarriers;
    if (event->operation == DOES_GROUP_WAIT &&
        counter_named(&warps->kernel->instructions.items[event->instruction]) == COPY_COUNTER) {
        usage->most_groups = MAX(usage->most_groups, event->limit);
        usage->waits_for_groups = true;
    }
    usage->is_new |= is_first;
    if (event->operation == DOES_ARRIVAL && event->mbarriers != UINT64_MAX) usage->arrivals |= event->mbarriers;
    if (!(DOES_SET(event->operation) & (SHARED_READERS | SHARED_WRITERS))) return;
    if (!warps->is_located.items[event->instruction]) usage->unlocated |= DOES_SET(event->operation);
    for (size_t i = 0; i < COUNT_OF(event->shared); i++)
        for (uint32_t row = first_row(event->shared[i]); row < end_row(event->shared[i]); row++)
            usage->rows[event->operation][row / 64] |= UINT64_C(1) << row % 64;
}

void find_buffers(struct warps *warps) {
    uint32_t expected[64] = {0};
    warps->written.count = warps->read.count = warps->boundaries.count = 0;
    warps->expected = 0;
    RESIZE_ZEROED(warps->is_located, warps->kernel->instructions.count);
    RESIZE_ZEROED(warps->has_stages, warps->kernel->instructions.count);
    for (unsigned i = 0; i < warps->count; i++)
        FOR_EACH (const struct node, node, warps->traces[i].nodes)
            FOR_EACH_EVENT (event, &warps->traces[i], node) note_event(warps, i, event, expected);
    warps->written.count = keep_distinct(warps->written.items, warps->written.count);
    warps->read.count = keep_distinct(warps->read.items, warps->read.count);
    if (warps->operations & DOES(BULK_LOAD)) extend_bulk_loads(warps, expected);
    warps->awaited = 0;
    for (unsigned i = 0; i < warps->count; i++) {
        struct usage *usage = &warps->usages[i];
        *usage = (struct usage){0};
        FOR_EACH (const struct node, node, warps->traces[i].nodes)
            FOR_EACH_EVENT (event, &warps->traces[i], node) add_to_usage(warps, usage, event);
        warps->awaited |= usage->awaited;
    }
}

bool usage_meets(const struct usage *usage, uint32_t operations, const struct event *event) {
    for (operations &= SHARED_READERS | SHARED_WRITERS; operations; operations &= operations - 1)
        for (size_t i = 0; i < COUNT_OF(event->shared); i++)
            for (uint32_t row = first_row(event->shared[i]); row < end_row(event->shared[i]); row++)
                if (usage->rows[__builtin_ctz(operations)][row / 64] >> row % 64 & 1) return true;
    return false;
}

uint64_t answers_to(const struct warps *warps, uint64_t mbarriers) {
    uint64_t signalled = 0;
    for (unsigned i = 0; i < warps->count; i++)
        if (warps->traces[i].thread != ANY_THREAD && warps->usages[i].awaited & mbarriers)
            signalled |= warps->usages[i].signalled;
    return signalled;
}

uint64_t awaited_by(const struct warps *warps, uint32_t operations) {
    uint64_t awaited = 0;
    for (unsigned i = 0; i < warps->count; i++)
        if (warps->usages[i].operations & operations && (warps->traces[i].thread != ANY_THREAD || !awaited))
            awaited |= warps->usages[i].awaited;
    return awaited;
}

void warps_free(struct warps *warps) {
    for (unsigned i = 0; i < MOST_TRACES; i++) thread_trace_free(&warps->traces[i]);
    rings_free(&warps->rings);
    loops_free(&warps->loops);
    free(warps->first_trace.items);
    free(warps->is_located.items);
    free(warps->has_stages.items);
    free(warps->written.items);
    free(warps->read.items);
    free(warps->boundaries.items);
}
