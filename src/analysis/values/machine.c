#include "analysis/values/machine.h"

#include <stdlib.h>

void machine_load(struct machine *machine, const struct kernel *kernel, const struct launch *launch) {
    machine->kernel = kernel;
    machine->launch = launch;
    RESIZE(machine->decoded, MIN(kernel->instructions.count, DECODED_KEPT));
    RESIZE_ZEROED(machine->decoded_for, machine->decoded.count);
}

void machine_free(struct machine *machine) {
    free(machine->decoded.items);
    free(machine->decoded_for.items);
    free(machine->values.items);
}

const struct decoded *machine_decode(struct machine *machine, uint32_t index) {
    struct decoded *decoded = &machine->decoded.items[index % DECODED_KEPT];
    if (machine->decoded_for.items[index % DECODED_KEPT] == index + 1) return decoded;
    machine->decoded_for.items[index % DECODED_KEPT] = index + 1;
    decoded->modifiers = modifiers_of(&machine->kernel->instructions.items[index]);
    decoded->count = list_operands(machine->kernel, index, decoded->operands);
    return decoded;
}

void machine_start(struct machine *machine, unsigned warp) {
    machine->warp = warp;
    machine->values.count = 0;
    PUSH(machine->values, (struct value){.lanes = LANES_UNKNOWN});
    PUSH(machine->values, (struct value){.lanes = lanes_constant(0)});
    PUSH(machine->values, (struct value){.lanes = lanes_constant(1)});
}

void machine_enter(struct machine *machine, uint32_t block) {
    machine->block = block;
    machine->block_stamp = ++machine->stamp;
}

uint32_t machine_keep(struct machine *machine, const struct lanes *lanes) {
    if (!lanes->known) return UNKNOWN_VALUE;
    if (is_constant(lanes) && lanes->offsets[0] <= 1) return ZERO_VALUE + lanes->offsets[0];
    const struct value value = {*lanes, machine->block, false};
    PUSH(machine->values, value);
    return (uint32_t)machine->values.count - 1;
}

uint32_t machine_read(const struct machine *machine, unsigned reg, unsigned guard) {
    if (reg >= ZERO_REGISTER) return ZERO_VALUE;
    const struct guarded_value *guarded = &machine->guarded[reg];
    const bool holds = guard != GUARD_ALWAYS && guarded->guard == guard &&
                       guarded->stamp > MAX(machine->block_stamp, machine->predicate_stamps[guard % GUARD_NEGATED]);
    return holds ? guarded->value : machine->registers.values[reg];
}

static struct lanes complement(const struct lanes *lanes, uint32_t bits) {
    if (bits == 1 && !is_exact(lanes) && lanes->uniform) return lanes_uniform(1);
    struct lanes flipped = *lanes;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) flipped.offsets[lane] ^= bits;
    const struct lanes mask = lanes_constant(bits);
    return lanes->base_bits ? lanes_logic(lanes, &mask, &mask, TABLE_A ^ TABLE_B) : flipped;
}

struct lanes machine_guard(const struct machine *machine, unsigned guard) {
    if (guard % GUARD_NEGATED == GUARD_ALWAYS) return lanes_constant(guard == GUARD_ALWAYS);
    const struct lanes *predicate = lanes_of(machine, machine->registers.values[guard_register(guard)]);
    return guard >= GUARD_NEGATED && predicate->known ? complement(predicate, 1) : *predicate;
}

static uint32_t merged(struct machine *machine, uint32_t value, uint32_t old, unsigned guard) {
    if (value == old) return value;
    const struct lanes passes = machine_guard(machine, guard);
    if (!(lanes_where(&passes, false) & machine->registers.active)) return value;
    if (!(lanes_where(&passes, true) & machine->registers.active)) return old;
    struct lanes mixed = LANES_UNKNOWN;
    if (is_exact(&passes))
        mixed = lanes_blend(lanes_of(machine, value), lanes_of(machine, old), lanes_where(&passes, true));
    else if (passes.uniform)
        mixed = lanes_either(lanes_of(machine, value), lanes_of(machine, old));
    return machine_keep(machine, &mixed);
}

void machine_write(struct machine *machine, unsigned reg, uint32_t value, unsigned guard) {
    if (reg >= ZERO_REGISTER) return;
    machine->guarded[reg] = (struct guarded_value){value, ++machine->stamp, (uint8_t)guard};
    if (guard != GUARD_ALWAYS) value = merged(machine, value, machine->registers.values[reg], guard);
    // There is one of each uniform register, whatever went into it.
    if ((file_of(reg) == FILE_UR || file_of(reg) == FILE_UP) && !lanes_of(machine, value)->uniform) {
        const struct lanes any = lanes_uniform(reg >= FIRST_P ? 1 : UINT32_MAX);
        value = machine_keep(machine, &any);
    }
    machine->registers.values[reg] = value;
    if (reg >= FIRST_P) machine->predicate_stamps[reg - FIRST_P] = machine->stamp;
}

static struct lanes bracketed(const struct machine *machine, const struct operand *operand, unsigned guard) {
    const struct lanes number = lanes_constant((uint32_t)operand->number);
    if (operand->reg == ZERO_REGISTER && operand->uniform == ZERO_REGISTER) return number;
    struct lanes sum = *lanes_of(machine, machine_read(machine, operand->reg, guard));
    if (operand->shift) sum = lanes_shift_left(&sum, operand->shift);
    if (operand->number) sum = lanes_add(&sum, &number);
    return operand->uniform == ZERO_REGISTER
               ? sum
               : lanes_add(&sum, lanes_of(machine, machine_read(machine, operand->uniform, guard)));
}

static struct lanes constant_at(const struct machine *machine, const struct operand *operand, unsigned word,
                                unsigned guard) {
    const struct lanes address = bracketed(machine, operand, guard);
    if (!address.uniform) return LANES_UNKNOWN;
    if (operand->bank == 0 && is_exact(&address) && !operand->is_obscure)
        FOR_EACH (const struct constant_word, known, machine->launch->constants)
            if (known->offset == address.offsets[0] + 4 * word) return lanes_constant(known->value);
    return lanes_uniform(UINT32_MAX);
}

static struct lanes plain_operand(const struct machine *machine, const struct operand *operand, unsigned word,
                                  unsigned guard) {
    switch (operand->kind) {
    case OPERAND_NAME: return LANES_UNKNOWN;
    case OPERAND_CONSTANT: return constant_at(machine, operand, word, guard);
    case OPERAND_NUMBER:
        return operand->is_obscure ? lanes_uniform(UINT32_MAX)
                                   : lanes_constant((uint32_t)(operand->number >> (word ? 32 : 0)));
    case OPERAND_ADDRESS: {
        const struct lanes address = bracketed(machine, operand, guard);
        const struct lanes symbol = lanes_uniform(operand->is_obscure ? UINT32_MAX : 0);
        return lanes_add(&address, &symbol);
    }
    case OPERAND_PREDICATE:
        if (operand->reg == ZERO_REGISTER) return lanes_constant(1);
        break;
    case OPERAND_REGISTER: break;
    }
    const struct lanes *lanes = lanes_of(machine, machine_read(machine, operand->reg + word, guard));
    if (operand->is_obscure) return lanes->uniform ? lanes_uniform(UINT32_MAX) : LANES_UNKNOWN;
    return *lanes;
}

struct lanes machine_operand(const struct machine *machine, const struct operand *operand, unsigned word,
                             unsigned guard) {
    if (!(operand->negated || operand->inverted)) return plain_operand(machine, operand, word, guard);
    const struct lanes lanes = plain_operand(machine, operand, word, guard);
    if (!lanes.known) return lanes;
    if (operand->kind == OPERAND_PREDICATE) return complement(&lanes, 1);
    const struct lanes negated = lanes_negate(&lanes);
    const struct lanes minus_one = lanes_constant(UINT32_MAX);
    if (operand->negated) return negated;
    return lanes.swizzle_bits ? complement(&lanes, UINT32_MAX) : lanes_add(&negated, &minus_one);
}
