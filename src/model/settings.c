#include "model/settings.h"

#include <stdlib.h>
#include <string.h>

// A warp's registers come in units of eight for each thread, out of its own sub-core's quarter of the file.
enum { REGISTER_UNIT = 8, SUB_CORES = 4, SHARED_UNIT = 128, HIDDEN_REGISTERS = 2 };

void settings_free(struct settings *settings) {
    free(settings->parameters.items);
    free(settings->trips.items);
    free(settings->branches.items);
    free(settings->arguments.items);
    free(settings->constants.items);
}

struct isa_parameters parameters_for(const struct kernel *kernel, const struct settings *settings) {
    struct isa_parameters parameters = isa_parameters[kernel->architecture - isa_architectures];
    FOR_EACH (const struct override, override, settings->parameters) {
        parameters.values[override->key] = (uint32_t) override->value;
        parameters.bases[override->key] = BASIS_NONE;
    }
    return parameters;
}

static void set_words(struct launch *launch, uint32_t offset, uint64_t value, uint32_t size) {
    for (uint32_t at = 0; at < MIN(size, sizeof value); at += 4)
        PUSH(launch->constants, (struct constant_word){offset + at, (uint32_t)(value >> 8 * at)});
}

void describe_launch(struct launch *launch, const struct kernel *kernel, const struct settings *settings) {
    const struct isa_parameters parameters = parameters_for(kernel, settings);
    launch->constants.count = 0;
    memcpy(launch->block, settings->block[0] ? settings->block : kernel->resources.block, sizeof launch->block);
    // The first match counts, so the last option does.
    for (size_t i = settings->constants.count; i-- > 0;)
        set_words(launch, settings->constants.items[i].key, settings->constants.items[i].value, 4);
    for (size_t i = settings->arguments.count; i-- > 0;) {
        FOR_EACH (const struct argument, argument, kernel->arguments)
            if (argument->ordinal == settings->arguments.items[i].key && argument->size % 4 == 0)
                set_words(launch, parameters.values[PARAMETER_ARGUMENT_OFFSET] + argument->offset,
                          settings->arguments.items[i].value, argument->size);
    }
    for (unsigned i = 0; launch->block[0] && i < COUNT_OF(launch->block); i++)
        set_words(launch, parameters.values[PARAMETER_SHAPE_OFFSET] + 4 * i, launch->block[i], 4);
}

static unsigned registers_of(const struct kernel *kernel) {
    unsigned used = 0;
    if (kernel->resources.registers) return kernel->resources.registers;
    FOR_EACH (const struct access, access, kernel->accesses)
        if (access->first < FIRST_UR) used = MAX(used, (unsigned)access->first + access->count);
    return MIN(used + HIDDEN_REGISTERS, FIRST_UR - 1U);
}

static uint64_t rounded_up(uint64_t number, unsigned unit) {
    return (number + unit - 1) / unit * unit;
}

struct occupancy occupancy_of(const struct kernel *kernel, const struct launch *launch, const uint32_t *parameters) {
    const uint32_t known =
        launch->block[0] ? launch->block[0] * launch->block[1] * launch->block[2] : kernel->resources.most_threads;
    struct occupancy occupancy = {.registers = registers_of(kernel),
                                  .block_threads = known ? known : parameters[PARAMETER_BLOCK_THREADS],
                                  .block_is_assumed = !known};
    occupancy.block_warps = (occupancy.block_threads + WARP_LANES - 1) / WARP_LANES;
    const uint64_t warp_registers = rounded_up(occupancy.registers, REGISTER_UNIT) * WARP_LANES;
    const uint64_t shared = (uint64_t)kernel->resources.shared_bytes + parameters[PARAMETER_DYNAMIC_SHARED] +
                            parameters[PARAMETER_RESERVED_SHARED];
    const struct {
        uint64_t blocks;
        const char *name;
    } limits[] = {
        {parameters[PARAMETER_SM_WARPS] / occupancy.block_warps, "the SM's warps"},
        {parameters[PARAMETER_SM_REGISTERS] / SUB_CORES / warp_registers * SUB_CORES / occupancy.block_warps,
         "registers"},
        {parameters[PARAMETER_SM_SHARED] * UINT64_C(1024) / rounded_up(MAX(shared, 1), SHARED_UNIT), "shared memory"},
        {parameters[PARAMETER_SM_BLOCKS], "the SM's blocks"},
    };
    size_t tightest = 0;
    for (size_t i = 1; i < COUNT_OF(limits); i++)
        if (limits[i].blocks < limits[tightest].blocks) tightest = i;
    occupancy.warps = (unsigned)MAX(limits[tightest].blocks, 1) * occupancy.block_warps;
    occupancy.limit = limits[tightest].name;
    return occupancy;
}
