#include "model/memory_unit.h"

#include <string.h>

// Takes the first gap that is long enough. Earlier bookings keep their places.
static uint64_t book(struct memory_unit *unit, uint64_t now, uint64_t earliest, unsigned length) {
    struct booking *bookings = unit->bookings;
    unsigned over = unit->booking_count == MOST_BOOKINGS;
    while (over < unit->booking_count && bookings[over].end <= now) over++;
    unit->booking_count -= over;
    if (over) memmove(bookings, bookings + over, unit->booking_count * sizeof *bookings);
    unsigned at = 0;
    for (; at < unit->booking_count && earliest + length > bookings[at].start; at++)
        earliest = MAX(earliest, bookings[at].end);
    if (at > 0 && bookings[at - 1].end == earliest) {
        bookings[at - 1].end += length;
        return earliest;
    }
    memmove(bookings + at + 1, bookings + at, (unit->booking_count++ - at) * sizeof *bookings);
    bookings[at] = (struct booking){earliest, earliest + length};
    return earliest;
}

uint32_t miss_latency(const struct operation *operation, const uint32_t *parameters) {
    const enum memory_level level = parameters[PARAMETER_MEMORY];
    if (level == LEVEL_L1 || !operation->is_slow || !operation->loads || operation->space == SPACE_LOCAL) return 0;
    return parameters[PARAMETER_L2_LATENCY] +
           (level == LEVEL_DRAM ? parameters[PARAMETER_DRAM_LATENCY] + parameters[PARAMETER_TLB_MISS] : 0);
}

static uint64_t wait_for_link(struct memory_unit *unit, const struct operation *operation, uint64_t start,
                              const uint32_t *parameters) {
    const enum memory_level level = parameters[PARAMETER_MEMORY];
    if (level == LEVEL_L1 || !operation->is_slow || operation->space == SPACE_LOCAL || !operation->sectors) return 0;
    const uint64_t rate = parameters[level == LEVEL_L2 ? PARAMETER_L2_BYTES : PARAMETER_DRAM_BYTES];
    const uint64_t begins = MAX(unit->bytes_filled, start * rate);
    unit->bytes_filled = begins + (uint64_t)operation->sectors * SECTOR_BYTES;
    return begins / rate - start;
}

struct completion send_to_memory(struct memory_unit *unit, unsigned sub_core, const struct operation *operation,
                                 uint64_t now, uint64_t readable, const uint32_t *parameters) {
    struct memory_queue *queue = &unit->queues[sub_core];
    const uint32_t transit = parameters[PARAMETER_MEMORY_TRANSIT];
    const uint64_t started = MAX(MAX(now, readable), queue->address_free);
    const unsigned length = MAX(parameters[PARAMETER_REQUEST_INTERVAL], operation->passes);
    const uint64_t accepted = book(unit, now, MAX(started + transit, queue->last_accepted), length);
    const uint64_t below = wait_for_link(unit, operation, accepted, parameters);
    queue->address_free = started + operation->interval;
    queue->last_accepted = accepted + MAX(length, operation->passes * parameters[PARAMETER_PASS_INTERVAL]);
    // A store keeps its entry until the link takes its data.
    queue->freed[queue->next] = accepted + (operation->loads ? 0 : below);
    queue->next = queue->next + 1 == parameters[PARAMETER_MEMORY_QUEUE] ? 0 : queue->next + 1;
    queue->last_released =
        MAX(queue->last_released, (operation->loads ? started : accepted - transit) + operation->release);
    uint64_t *returned = &queue->last_returned[operation->is_slow];
    const uint64_t done = accepted - transit + operation->latency + below + miss_latency(operation, parameters);
    *returned = MAX(done, *returned + operation->transfer);
    return (struct completion){queue->last_released, MAX(*returned, queue->last_released)};
}
