#include "transform/schedule/timing.h"

#include <stdlib.h>

enum { ALLOCATE_STAGE = 2 };

void find_timings(struct timings *timings, const struct kernel *kernel, const struct settings *settings) {
    timings->parameters = parameters_for(kernel, settings ? settings : &(struct settings){0});
    RESIZE(timings->operations, kernel->instructions.count);
    for (uint32_t i = 0; i < kernel->instructions.count; i++)
        find_operation(&timings->operations.items[i], kernel, i, timings->parameters.values, NULL);
}

static bool is_queued(const struct operation *operation) {
    return operation->pipe == UNIT_MEMORY || operation->pipe == UNIT_TEXTURE;
}

uint64_t pacer_ready(const struct pacer *pacer, const struct timings *timings, const struct operation *operation,
                     uint64_t earliest) {
    earliest = MAX(earliest, pacer->issue_free);
    if (is_queued(operation)) return MAX(earliest, pacer->queue_freed[pacer->next_queued]);
    if (operation->traits & TRAIT_ASYNC) return earliest;
    const uint64_t free = pacer->pipe_free[operation->pipe];
    const uint64_t waiting = operation->traits & TRAIT_COUNTED ? timings->parameters.values[PARAMETER_UNIT_QUEUE] : 0;
    if (operation->accumulator && pacer->accumulator == operation->accumulator)
        earliest = MAX(earliest, pacer->accumulator_ready);
    return MAX(earliest, free - MIN(free, waiting * operation->interval));
}

static struct ending enqueue(struct pacer *pacer, const uint32_t *parameters, const struct operation *operation,
                             uint64_t now) {
    const uint32_t transit = parameters[PARAMETER_MEMORY_TRANSIT];
    const uint64_t started = MAX(now, pacer->pipe_free[UNIT_MEMORY]);
    const uint64_t accepted = MAX(started + transit, pacer->last_accepted);
    uint64_t *returned = &pacer->last_returned[operation->is_slow];
    pacer->pipe_free[UNIT_MEMORY] = started + operation->interval;
    pacer->last_accepted =
        accepted + MAX(parameters[PARAMETER_REQUEST_INTERVAL], operation->passes * parameters[PARAMETER_PASS_INTERVAL]);
    pacer->queue_freed[pacer->next_queued] = accepted;
    pacer->next_queued = (pacer->next_queued + 1) % MIN(parameters[PARAMETER_MEMORY_QUEUE], MOST_PACED);
    *returned = MAX(accepted - transit + operation->latency, *returned + operation->transfer);
    return (struct ending){(operation->loads ? started : accepted - transit) + operation->release, *returned};
}

struct ending pacer_issue(struct pacer *pacer, const struct timings *timings, const struct operation *operation,
                          uint64_t now) {
    const uint32_t *parameters = timings->parameters.values;
    const uint64_t allocated = MAX(now + ALLOCATE_STAGE, pacer->allocate_free);
    pacer->issue_free = allocated - 1;
    if (is_queued(operation)) return enqueue(pacer, parameters, operation, now);
    uint64_t *free = &pacer->pipe_free[operation->pipe];
    const uint64_t start = MAX(now, *free);
    *free = start + operation->interval;
    if (operation->traits & TRAIT_COUNTED)
        return (struct ending){start + operation->release, start + operation->latency};
    const bank_row missed = read_through_cache(&pacer->banks, &operation->reads, 0);
    const uint64_t leaves =
        allocated + reserve_ports(&pacer->banks, missed, allocated, parameters[PARAMETER_READ_PORTS],
                                  parameters[PARAMETER_READ_WINDOW]);
    pacer->allocate_free = leaves + 1;
    if (operation->pipe == UNIT_TENSOR) {
        pacer->accumulator = operation->result;
        pacer->accumulator_ready = *free + parameters[PARAMETER_TENSOR_FORWARD];
    }
    const uint64_t done = leaves - ALLOCATE_STAGE + operation->latency;
    return (struct ending){MIN(now + operation->release, done), done};
}

unsigned miss_cycles(const struct timings *timings, const struct operation *operation) {
    const bool may_miss = operation->is_slow && operation->loads && operation->space != SPACE_LOCAL;
    return may_miss ? timings->parameters.values[PARAMETER_L2_LATENCY] : 0;
}

unsigned redirect_cycles(const struct timings *timings) {
    return timings->parameters.values[PARAMETER_FETCH_REDIRECT] + timings->parameters.values[PARAMETER_FETCH_STAGES];
}

uint64_t cycles_in_trial(struct estimate *estimate, const struct kernel *kernel, const struct cfg *cfg,
                         const struct settings *settings, enum trial trial) {
    const struct settings given = settings ? *settings : (struct settings){0};
    struct settings tried = given;
    memset(&tried.parameters, 0, sizeof tried.parameters);
    COPY(tried.parameters, given.parameters);
    if (trial == TRIAL_MISSING) PUSH(tried.parameters, (struct override){PARAMETER_MEMORY, LEVEL_L2});
    // The occupancy is that of the last estimate, so the lone warp's trial comes first.
    tried.warps = trial != TRIAL_CROWDED ? 1 : given.warps ? given.warps : estimate->occupancy.warps;
    const bool is_known = estimate_cycles(estimate, kernel, cfg, &tried, DETAIL_TOTAL, NULL);
    estimate->settings = settings;
    free(tried.parameters.items);
    return is_known ? estimate->cycles : 0;
}
