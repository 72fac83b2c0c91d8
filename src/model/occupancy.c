#include "model/occupancy.h"

// A warp's registers come in units of eight for each thread, out of its own sub-core's quarter of the file.
enum { REGISTER_UNIT = 8, HIDDEN_REGISTERS = 2 };

static unsigned registers_of(const struct kernel *kernel) {
    unsigned used = 0;
    if (kernel->resources.registers) return kernel->resources.registers;
    FOR_EACH (const struct access, access, kernel->accesses)
        if (access->first < FIRST_UR) used = MAX(used, (unsigned)access->first + access->count);
    return MIN(used + HIDDEN_REGISTERS, FIRST_UR - 1U);
}

// As ptxas counts them: up to the highest number, and all of them if a register holds it.
static unsigned barriers_of(const struct kernel *kernel) {
    unsigned count = 0;
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const enum timing_effect effect = behaviour_of(&kernel->instructions.items[i])->effect;
        struct operand operands[ISA_MOST_OPERANDS];
        if ((effect == EFFECT_BARRIER || effect == EFFECT_BARRIER_ARRIVE) && list_operands(kernel, i, operands) > 0)
            count = MAX(count, operands[0].kind == OPERAND_NUMBER ? (unsigned)operands[0].number + 1 : NAMED_BARRIERS);
    }
    return count;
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
    occupancy.block_shared_bytes =
        rounded_up((uint64_t)MAX(kernel->resources.shared_bytes, parameters[PARAMETER_LEAST_SHARED]) +
                       parameters[PARAMETER_DYNAMIC_SHARED] + parameters[PARAMETER_RESERVED_SHARED],
                   parameters[PARAMETER_SHARED_UNIT]);
    const uint64_t warp_registers = rounded_up(occupancy.registers, REGISTER_UNIT) * WARP_LANES;
    const unsigned barriers = parameters[PARAMETER_SM_BARRIERS] ? barriers_of(kernel) : 0;
    const struct {
        uint64_t blocks;
        const char *name;
    } limits[] = {
        {parameters[PARAMETER_SM_WARPS] / occupancy.block_warps, "the SM's warps"},
        {parameters[PARAMETER_SM_REGISTERS] / SUB_CORE_COUNT / warp_registers * SUB_CORE_COUNT / occupancy.block_warps,
         "registers"},
        {parameters[PARAMETER_SM_SHARED] * UINT64_C(1024) / MAX(occupancy.block_shared_bytes, 1), "shared memory"},
        {parameters[PARAMETER_SM_BLOCKS], "the SM's blocks"},
        {barriers ? parameters[PARAMETER_SM_BARRIERS] / barriers : UINT64_MAX, "named barriers"},
    };
    size_t tightest = 0;
    for (size_t i = 1; i < COUNT_OF(limits); i++)
        if (limits[i].blocks < limits[tightest].blocks) tightest = i;
    occupancy.blocks = (unsigned)limits[tightest].blocks;
    occupancy.warps = MAX(occupancy.blocks, 1) * occupancy.block_warps;
    occupancy.limit = limits[tightest].name;
    return occupancy;
}
