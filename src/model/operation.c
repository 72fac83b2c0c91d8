#include "model/operation.h"

enum { CONSTANT_LINE_BYTES = 64, UNDEFINED_STALL_CYCLES = 2, MMA_STEP_SHARE = 2, TEXTURE_PASSES = 8 };
// A step of a wgmma or a tcgen05 MMA takes 32 bytes from each row of A and of B. A tcgen05 MMA has 128 rows on each SM.
enum { ROWS_PER_PASS = 4, WARP_ROWS = 16, WARPGROUP_WARPS = 4, TCGEN05_ROWS = 128, MMA_QUEUE = 32, WGMMA_QUEUE = 8 };

const char *pipe_name(enum unit pipe) {
    static const char names[PIPE_COUNT][9] = {"none",    "fp32",   "imad",   "alu",     "fp16",     "uniform", "fp64",
                                              "special", "tensor", "memory", "texture", "constant", "control"};
    return names[pipe];
}

static unsigned issue_gap(const struct instruction *instruction, const uint32_t *parameters) {
    const struct control control = instruction->control;
    if (control.yield) return control.stall ? MAX(control.stall, 2U) : parameters[PARAMETER_DRAIN];
    if (has_defined_stall(instruction)) return stall_cycles(control);
    return control.stall > LONGEST_STALL_WITHOUT_YIELD ? UNDEFINED_STALL_CYCLES : MAX(control.stall, 1U);
}

struct widths {
    unsigned address;
    unsigned data;  // read
    unsigned result;
    unsigned first_source;
    unsigned addend;
};

static struct widths general_widths(const struct instruction *instruction, struct operation *operation) {
    const struct isa_family *family = family_of_instruction(instruction);
    const struct isa_form *form = &isa_forms[instruction->form];
    struct widths widths = {0};
    for (unsigned i = 0; i < form->operand_count; i++) {
        const struct isa_operand *operand = &isa_operands[form->first_operand + i];
        if (operand->file != FILE_R) continue;
        const struct register_range range = operand_registers(operand, instruction->word);
        if (i == 0) widths.first_source = range.width;
        if (i >= form->read_count) {
            widths.result += range.count;
            operation->result = (uint16_t)(range.first + 1);
        } else {
            *(operand->position == family->address || operation->space == SPACE_COPY ? &widths.address
                                                                                     : &widths.data) += range.count;
            if (operand->position != family->addend || !range.count) continue;
            operation->accumulator = (uint16_t)(range.first + 1);
            widths.addend = range.count;
        }
    }
    return widths;
}

static uint8_t banks_written(struct accessor at, unsigned banks) {
    unsigned written = 0;
    for (unsigned i = at.instruction->read_count; i < at.instruction->access_count; i++) {
        const unsigned count = at.accesses[i].first < FIRST_UR ? MIN(at.accesses[i].count, banks) : 0;
        written |= ((1U << count) - 1) << (at.accesses[i].first & (banks - 1));
    }
    return (uint8_t)((written | written >> banks) & ((1U << banks) - 1));
}

static unsigned conflict_latency(const struct operation *operation) {
    return operation->pass_latency * (unsigned)(operation->passes - MIN(operation->passes, operation->fewest_passes));
}

// Sources and results cross a bus that takes the same time for each register. Part of that overlaps the fixed times.
static void time_memory(struct operation *operation, struct widths widths, const uint32_t *parameters,
                        const struct access_facts *facts) {
    const unsigned transfer = parameters[PARAMETER_REGISTER_TRANSFER];
    const unsigned sent = transfer * (widths.address + widths.data);
    const bool on_chip = operation->space == SPACE_SHARED || operation->space == SPACE_CROSSBAR;
    const unsigned words = MAX(MAX(widths.result, widths.data), MAX(facts ? facts->bytes / 4U : 0, 1U));
    const bool gathers = operation->traits & TRAIT_GATHERS;
    operation->loads = widths.result > 0 || operation->space == SPACE_COPY;
    operation->is_slow = !on_chip;
    operation->loaded_registers = (uint16_t)widths.result;
    operation->interval = MAX(parameters[PARAMETER_ADDRESS_INTERVAL], sent);
    operation->release =
        parameters[widths.data || !operation->loads ? PARAMETER_STORE_RELEASE : PARAMETER_LOAD_RELEASE] +
        MAX(sent, transfer);
    // Shared memory returns two registers in the time of one.
    operation->transfer = (uint16_t)(transfer * (on_chip ? (widths.result + 1) / 2 : widths.result));
    operation->latency = parameters[gathers   ? PARAMETER_MATRIX_LATENCY
                                    : on_chip ? PARAMETER_SHARED_LATENCY
                                              : PARAMETER_GLOBAL_LATENCY] +
                         MAX(transfer * widths.address, 1U) - 1 + MAX(operation->transfer, transfer) - transfer;
    if (operation->space == SPACE_COPY) operation->latency = parameters[PARAMETER_COPY_LATENCY];
    const struct shared_footprint shared = facts ? facts->shared : (struct shared_footprint){0};
    const struct global_footprint global = facts ? facts->global : (struct global_footprint){0};
    const unsigned natural = gathers ? MAX(widths.result, widths.data) : words;
    operation->passes = (uint16_t)(shared.passes || global.lines ? MAX(shared.passes, global.lines) : natural);
    operation->sectors = (uint16_t)(on_chip          ? 0
                                    : global.sectors ? global.sectors
                                                     : words * WARP_LANES * 4 / SECTOR_BYTES);
    operation->fewest_passes = (uint16_t)(shared.passes ? shared.fewest_passes : natural);
    operation->pass_latency = (uint16_t)(on_chip ? parameters[PARAMETER_PASS_LATENCY] : 1);
    operation->latency += conflict_latency(operation);
    operation->throttle = on_chip                           ? STALL_MIO_THROTTLE
                          : operation->pipe == UNIT_TEXTURE ? STALL_TEX_THROTTLE
                                                            : STALL_LG_THROTTLE;
    // Until a trace says more, local memory is taken to hit in L1.
    const enum memory_level level = parameters[PARAMETER_MEMORY];
    operation->level = on_chip || operation->space == SPACE_LOCAL ? LEVEL_L1 : level == LEVEL_AUTO ? LEVEL_L2 : level;
}

static void time_tcgen05(struct operation *operation, unsigned columns, const uint32_t *parameters) {
    const unsigned own_columns = operation->effect == EFFECT_PAIRED_MMA ? columns / 2 : columns;
    operation->interval = MAX(columns * parameters[PARAMETER_TENSOR_INTERVAL] / 4, 1U);
    operation->passes = (uint16_t)((operation->fewest_passes * ROWS_PER_PASS + own_columns) / ROWS_PER_PASS);
}

// What a matrix operation reads from shared memory. The four warps of a warpgroup share the reading of B.
static void time_shared_operands(struct operation *operation, const struct instruction *instruction,
                                 struct widths widths, const uint32_t *parameters) {
    const struct isa_form *form = &isa_forms[instruction->form];
    if (behaviour_of(instruction)->unit == UNIT_WGMMA) {
        const unsigned rows = all_modifiers(instruction).shape[1] / WARPGROUP_WARPS +
                              (widths.address + widths.data > widths.addend ? 0 : WARP_ROWS);
        operation->passes = (uint16_t)MAX(rows / ROWS_PER_PASS, 1U);
        return;
    }
    // A descriptor of shared memory is a pair of registers, and an address in tensor memory is one.
    const bool reads_a = form->read_count > 0 && isa_operands[form->first_operand].width == 2;
    operation->fewest_passes = reads_a ? TCGEN05_ROWS / ROWS_PER_PASS : 0;
    operation->shares_pipe = true;
    operation->queue = MMA_QUEUE;
    time_tcgen05(operation, WIDEST_MMA, parameters);
}

static void time_pipe(struct operation *operation, const struct isa_behaviour *behaviour, struct widths widths,
                      const uint32_t *parameters) {
    static const uint8_t intervals[] = {[UNIT_FP32] = PARAMETER_FMA_INTERVAL,
                                        [UNIT_IMAD] = PARAMETER_IMAD_INTERVAL,
                                        [UNIT_ALU] = PARAMETER_ALU_INTERVAL,
                                        [UNIT_FP16] = PARAMETER_FP16_INTERVAL,
                                        [UNIT_UNIFORM] = PARAMETER_UNIFORM_INTERVAL,
                                        [UNIT_FP64] = PARAMETER_FP64_INTERVAL,
                                        [UNIT_SPECIAL] = PARAMETER_SPECIAL_INTERVAL,
                                        [UNIT_TENSOR] = PARAMETER_TENSOR_INTERVAL,
                                        [UNIT_DMMA] = PARAMETER_DMMA_INTERVAL,
                                        [UNIT_TENSOR_F32] = PARAMETER_TENSOR_F32_INTERVAL,
                                        [UNIT_TENSOR_STEP] = PARAMETER_TENSOR_INTERVAL,
                                        [UNIT_WGMMA] = 0,
                                        [UNIT_TCGEN05] = 0};
    const enum unit unit = behaviour->unit;
    operation->interval = intervals[unit] ? parameters[intervals[unit]] * behaviour->passes : 0;
    operation->latency = parameters[unit == UNIT_SPECIAL ? PARAMETER_SPECIAL_LATENCY
                                    : unit == UNIT_FP64  ? PARAMETER_FP64_LATENCY
                                                         : PARAMETER_SYSTEM_LATENCY];
    operation->release = parameters[PARAMETER_LOAD_RELEASE];
    operation->is_matrix = unit == UNIT_TENSOR || unit >= PIPE_COUNT;
    operation->shares_pipe = (unit == UNIT_FP64 || unit == UNIT_DMMA) && parameters[PARAMETER_FP64_SHARED];
    operation->queue = (uint8_t)(unit == UNIT_WGMMA                  ? WGMMA_QUEUE
                                 : behaviour->traits & TRAIT_COUNTED ? parameters[PARAMETER_UNIT_QUEUE]
                                                                     : 0);
    operation->throttle = unit == UNIT_WGMMA                              ? STALL_GMMA
                          : operation->shares_pipe                        ? STALL_TEX_THROTTLE
                          : unit == UNIT_SPECIAL || unit == UNIT_CONSTANT ? STALL_MIO_THROTTLE
                                                                          : STALL_MATH_THROTTLE;
    if (unit == UNIT_TENSOR || unit == UNIT_TENSOR_F32) operation->interval *= MAX(widths.first_source, 1U);
    if (unit == UNIT_DMMA) operation->interval *= MAX(widths.first_source / 2, 1U);
    if (unit == UNIT_TENSOR_STEP) operation->interval = MAX(operation->interval / MMA_STEP_SHARE, 1U);
    // A warp's share of a warpgroup MMA takes a cycle for each 32-bit accumulator.
    if (unit == UNIT_WGMMA) operation->interval = MAX(widths.result, 1U) * behaviour->passes;
    if (unit >= PIPE_COUNT) operation->pipe = unit == UNIT_DMMA ? UNIT_FP64 : UNIT_TENSOR;
    if (unit == UNIT_TENSOR || unit >= PIPE_COUNT)
        operation->latency =
            operation->interval + parameters[unit == UNIT_WGMMA ? PARAMETER_WGMMA_LATENCY : PARAMETER_SYSTEM_LATENCY];
    if (unit != UNIT_TENSOR && unit != UNIT_TENSOR_F32) operation->accumulator = 0;
}

static bool reads_clock(const struct kernel *kernel, uint32_t index) {
    struct operand operands[ISA_MOST_OPERANDS];
    for (size_t i = list_operands(kernel, index, operands); i-- > 0;)
        if (operands[i].special == SPECIAL_CLOCK) return true;
    return false;
}

void find_operation(struct operation *operation, const struct kernel *kernel, uint32_t index,
                    const uint32_t *parameters, const struct access_facts *facts) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    *operation = (struct operation){.latency = 1};
    operation->control = instruction->control;
    operation->wait = wait_of(instruction);
    operation->gap = (uint16_t)issue_gap(instruction, parameters);
    find_operand_reads(&operation->reads, instruction);
    if (instruction->guard == GUARD_NEVER) return;
    operation->traits = behaviour->traits;
    operation->pipe = behaviour->unit;
    operation->space = behaviour->space;
    operation->effect = behaviour->effect;
    operation->copy_counter = behaviour->usual_counter;
    operation->counted = is_counted(instruction);
    // An arithmetic pipe takes the same time for any width.
    const struct widths widths =
        behaviour->unit < UNIT_TENSOR ? (struct widths){0} : general_widths(instruction, operation);
    if (!parameters[PARAMETER_REGISTER_CACHE]) operation->reads.kept = 0;
    operation->reads_clock = behaviour->computes == COMPUTES_SPECIAL && reads_clock(kernel, index);
    if (operation->pipe == UNIT_MEMORY || operation->pipe == UNIT_TEXTURE)
        time_memory(operation, widths, parameters, facts);
    else
        time_pipe(operation, behaviour, widths, parameters);
    if (behaviour->unit == UNIT_WGMMA || behaviour->unit == UNIT_TCGEN05)
        time_shared_operands(operation, instruction, widths, parameters);
    if (operation->pipe == UNIT_TEXTURE) {
        operation->latency = parameters[PARAMETER_TEXTURE_LATENCY];
        operation->passes = TEXTURE_PASSES;
    } else if (operation->pipe == UNIT_CONSTANT) {
        operation->latency = parameters[widths.address ? PARAMETER_LDC_INDEXED_LATENCY : PARAMETER_LDC_LATENCY];
        operation->release = parameters[widths.address ? PARAMETER_LDC_INDEXED_LATENCY : PARAMETER_LDC_RELEASE];
    } else if (!(behaviour->traits & TRAIT_COUNTED)) {
        operation->latency = result_latency(latencies_of(kernel), accessor_at(kernel, index));
    }
}

void prepare_for_core(struct operation *operation, const struct kernel *kernel, uint32_t index) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    if (instruction->guard == GUARD_NEVER) return;
    operation->is_recorded = is_recorded(instruction);
    if (operation->space != SPACE_NONE) operation->lane_bytes = (uint8_t)bytes_per_lane(modifiers_of(instruction));
    operation->write_banks = banks_written(accessor_at(kernel, index), operation->reads.banks);
    struct operand constants[ISA_MOST_OPERANDS];
    if (isa_forms[instruction->form].has_constant &&
        pick_operands(kernel, index, 1U << OPERAND_CONSTANT, constants) > 0)
        operation->constant = ((uint32_t)constants->bank << 16 | (uint16_t)constants->number) / CONSTANT_LINE_BYTES + 1;
}

void follow_record(struct operation *operation, const struct trace_record *record, const uint32_t *parameters) {
    if (operation->effect == EFFECT_MMA || operation->effect == EFFECT_PAIRED_MMA)
        time_tcgen05(operation, record->amount, parameters);
    if (operation->space == SPACE_NONE) return;
    // An access that no lane makes still goes through the memory unit.
    if (record->lanes == 0) {
        operation->latency -= conflict_latency(operation);
        operation->passes = 1;
        operation->sectors = operation->transfer = operation->loaded_registers = 0;
        return;
    }
    if (record->is_on_chip) operation->sectors = 0;
    if (operation->sectors) operation->sectors = (uint16_t)recorded_sectors(operation, record);
    if (!record->passes) return;
    operation->latency -= conflict_latency(operation);
    operation->passes = record->passes;
    operation->latency += conflict_latency(operation);
}

void forget_control_bits(struct operation *operation, const uint32_t *parameters) {
    operation->control = (struct control){.stall = 1, .read_counter = NO_COUNTER, .write_counter = NO_COUNTER};
    operation->gap = 1;
    operation->wait.drained = 0;
    operation->reads.kept = parameters[PARAMETER_REGISTER_CACHE] ? (1U << SLOTS) - 1 : 0;
}
