// occupancy-limit: a few registers or bytes of shared memory keep another block off the SM, and its warps would help.
#include "model/occupancy.h"

#include "analysis/locals.h"
#include "flow/pressure.h"
#include "rules/codegen/codegen.h"

enum { FEW_REGISTERS = 8, FEW_BYTES_IN = 10, BYTES_STEP = 128 };

// From 28 warps to 32 is just enough.
#define LEAST_GAIN 0.12

// The cycles of the SM that one warp needs from its busiest unit.
static double demand_of(const struct survey *survey) {
    double pipes[PIPE_COUNT] = {0}, issues = 0, bytes = 0;
    for (size_t i = 0; i < survey->weights.count; i++) {
        const struct operation *operation = &survey->operations.items[i];
        const bool is_shared = operation->pipe == UNIT_FP64 && survey->parameters.values[PARAMETER_FP64_SHARED];
        const double busy = MAX((double)operation->interval / (is_shared ? 1 : SUB_CORE_COUNT),
                                operation->passes + scatter_cycles(&survey->values.accesses.items[i]));
        pipes[operation->pipe] += survey->weights.items[i].runs * busy;
        issues += survey->weights.items[i].runs / SUB_CORE_COUNT;
        if (operation->space != SPACE_LOCAL)
            bytes += survey->weights.items[i].runs * SECTOR_BYTES *
                     MAX(operation->sectors, survey->values.accesses.items[i].global.sectors);
    }
    for (size_t i = 0; i < PIPE_COUNT; i++) issues = MAX(issues, pipes[i]);
    return MAX(issues, bytes / survey->parameters.values[PARAMETER_L2_BYTES]);
}

// More warps are there to hide the loads that miss, so unless the user says where they hit, they are taken to go to L2.
static double lone_cycles_of(const struct survey *survey) {
    const uint32_t *values = survey->parameters.values;
    double cycles = survey->cycles;
    if (!assumes_hits(survey)) return cycles;
    for (uint32_t i = 0, last_miss = 0; i < survey->weights.count; i++) {
        const uint32_t load = survey->places.items[i].awaited;
        if (load == NO_INSTRUCTION || load < last_miss || survey->operations.items[load].space != SPACE_GLOBAL ||
            !survey->operations.items[load].loads)
            continue;
        cycles += MIN(survey->weights.items[i].runs, survey->weights.items[load].runs) * values[PARAMETER_L2_LATENCY];
        last_miss = i;
    }
    return cycles;
}

// Takes a few registers or bytes from `smaller`, until an SM holds more of it. Returns those warps.
static unsigned shrink(struct kernel *smaller, struct isa_parameters *parameters, const struct survey *survey,
                       bool by_registers, unsigned warps) {
    uint32_t *dynamic = &parameters->values[PARAMETER_DYNAMIC_SHARED];
    uint32_t *amount = by_registers                                 ? &smaller->resources.registers
                       : *dynamic > smaller->resources.shared_bytes ? dynamic
                                                                    : &smaller->resources.shared_bytes;
    const uint32_t step = by_registers ? FEW_REGISTERS : BYTES_STEP,
                   least = *amount - MIN(by_registers ? FEW_REGISTERS : *amount / FEW_BYTES_IN, *amount - 1);
    if (!by_registers && *amount > parameters->values[PARAMETER_SM_SHARED] * 1024) return warps;
    while (*amount > step && (*amount = (*amount - 1) / step * step) >= least) {
        const unsigned more = occupancy_of(smaller, &survey->launch, parameters->values).warps;
        if (more > warps) return more;
    }
    return warps;
}

static void explain_registers(struct finding *finding, const struct survey *survey, struct occupancy now,
                              unsigned registers, unsigned warps) {
    struct pressure pressure = {0};
    find_pressure(&pressure, survey->kernel, survey->cfg, &survey->loops);
    finding->instruction = pressure.peak;
    text_format(&finding->message,
                "with %u registers an SM holds %u warps, and with %u it would hold %u; %u are live here, the most",
                now.registers, now.warps, registers, warps, pressure.live.items[pressure.peak]);
    if (is_triton(survey->kernel))
        text_format(&finding->fix, "try maxnreg=%u, or a smaller block, and see that nothing spills", registers);
    else
        text_format(&finding->fix,
                    "try __launch_bounds__(%u, %u), or keep fewer values live, and see that nothing spills",
                    now.block_threads, warps / now.block_warps);
    pressure_free(&pressure);
}

static bool spills(const struct kernel *kernel) {
    struct locals locals = {0};
    find_locals(&locals, kernel);
    const bool has_spills = locals.spills > 0;
    locals_free(&locals);
    return has_spills;
}

void check_occupancy(struct checker *checker) {
    const struct survey *survey = &checker->survey;
    const struct kernel *kernel = checker->kernel;
    const uint32_t *values = survey->parameters.values;
    const struct occupancy now = occupancy_of(kernel, &survey->launch, values);
    const bool by_registers = strcmp(now.limit, "registers") == 0;
    if (!kernel->resources.registers || kernel->traits & TRAIT_FREES_REGISTERS ||
        (!by_registers && strcmp(now.limit, "shared memory") != 0))
        return;
    // Shared memory that the kernel uses and does not declare comes from the launch, and may be the real limit.
    if (lacks_shared_size(survey)) return;
    struct kernel smaller = *kernel;
    struct isa_parameters parameters = survey->parameters;
    const unsigned warps = shrink(&smaller, &parameters, survey, by_registers, now.warps);
    if (warps == now.warps || !checker_prepare(checker, NEEDS_WEIGHTS)) return;
    const uint32_t access = first_shared_access(kernel);
    const double demand = demand_of(survey), cycles = lone_cycles_of(survey);
    const double gain = 1 - MAX(cycles / warps, demand) / MAX(cycles / now.warps, demand);
    if (gain < LEAST_GAIN || (by_registers && spills(kernel))) return;
    struct finding *finding =
        add_finding(&checker->verdict.findings, &rule_occupancy_limit, access == NO_INSTRUCTION ? 0 : access);
    const uint32_t before = kernel->resources.shared_bytes + values[PARAMETER_DYNAMIC_SHARED];
    const uint32_t cut = before - smaller.resources.shared_bytes - parameters.values[PARAMETER_DYNAMIC_SHARED];
    finding->share = gain;
    if (by_registers) {
        explain_registers(finding, survey, now, smaller.resources.registers, warps);
    } else {
        text_format(&finding->message,
                    "with %u bytes of shared memory an SM holds %u warps, and with %u fewer it would hold %u",
                    (unsigned)shared_bytes_of(survey), now.warps, cut, warps);
        text_format(
            &finding->fix, "save %u bytes, with %s", cut,
            is_triton(kernel) ? "a smaller block or num_stages" : "a smaller tile, or a swizzle in place of padding");
    }
    if (now.block_is_assumed) text_format(&finding->message, " (assuming blocks of %u threads)", now.block_threads);
}
