// Every question about fixed times is answered here, for the checks, the advice, the repairs and the core model alike.
// A finding accuses with a pair's low bound. Whatever writes or estimates uses the safe one.
#pragma once

#include "target/access.h"

// Dependences through registers

static inline const struct isa_latencies *latencies_for(const struct isa_architecture *architecture) {
    return &isa_latencies[architecture->latencies];
}

// An instruction with the registers that it reads and writes.
struct accessor {
    const struct instruction *instruction;
    const struct access *accesses;
};

// At least one of the two accesses is a write.
static inline enum dependence dependence_of(bool was_write, bool is_write) {
    return !is_write ? DEPENDENCE_RAW : was_write ? DEPENDENCE_WAW : DEPENDENCE_WAR;
}

// The operand classes are of one file. The result is 0 only if the earlier access is counted, so that no stall covers
// it.
static inline unsigned safe_latency(const struct isa_latencies *latencies, enum dependence dependence, size_t earlier,
                                    size_t later) {
    return latencies->safe[dependence][earlier][later % OPERAND_CLASSES_PER_FILE];
}

// `guarded` is whether either instruction has a guard.
struct isa_bounds latency_bounds(const struct isa_latencies *latencies, enum dependence dependence, unsigned earlier,
                                 unsigned later, bool guarded);

// The bounds for a result of `earlier` that `later` reads, given those of the two operand classes.
struct isa_bounds bounds_in_chain(const struct isa_latencies *latencies, struct isa_bounds bounds,
                                  const struct instruction *earlier, struct accessor later, unsigned reg);

// No later operand class needs more cycles than this after such an access.
static inline unsigned latency_horizon(const struct isa_latencies *latencies, bool is_write, unsigned operand_class) {
    return (is_write ? latencies->after_write : latencies->after_read)[operand_class];
}

// No instruction of these classes, given as bits, constrains one that issues this many cycles later.
unsigned longest_latency(const struct isa_latencies *latencies, uint64_t classes);

// The same for one instruction, with the spacing that its opcode asks for.
unsigned horizon_of(const struct isa_latencies *latencies, struct accessor at);

// The cycles that are safe between two instructions, for all the registers that they share; 0 if they share none.
unsigned safe_distance(const struct isa_latencies *latencies, struct accessor earlier, struct accessor later);

// The same where text leaves out the later one's descriptor, which may then be in any uniform register.
unsigned descriptor_distance(const struct isa_latencies *latencies, struct accessor earlier, struct accessor later);

// When a fixed-latency result is ready for an instruction of its own kind, or failing that for any.
unsigned result_latency(const struct isa_latencies *latencies, struct accessor writer);

// Distances that involve no register

static inline unsigned minimum_stall(const struct instruction *instruction) {
    return instruction->guard == GUARD_NEVER ? 0 : behaviour_of(instruction)->minimum_stall;
}

// What a scheduler gives it at least, though less is not known to be wrong.
static inline unsigned written_stall(const struct instruction *instruction) {
    return instruction->guard == GUARD_NEVER
               ? 0
               : MAX(minimum_stall(instruction), behaviour_of(instruction)->written_stall);
}

// The minimum stall of an instruction with that trait, which is yet to be written.
unsigned own_stall_of(enum trait trait);

// The cycles that compilers leave from one to the other, such as from a barrier to a load; 0 for most pairs.
static inline unsigned opcode_spacing(const struct instruction *earlier, const struct instruction *later) {
    const bool both_run = earlier->guard != GUARD_NEVER && later->guard != GUARD_NEVER;
    return both_run && behaviour_of(earlier)->spaced_from & behaviour_of(later)->sets ? behaviour_of(earlier)->spacing
                                                                                      : 0;
}

// The time that is certain to pass

// Whether a stall stands for something else than so many cycles.
static inline bool is_special_stall(struct control control) {
    return control.stall == 0 ||
           (control.stall > LONGEST_STALL_WITHOUT_YIELD && control.stall <= LONGEST_STALL && !control.yield);
}

// Before the next instruction issues. A stall of 0 with the yield flag drains the pipes, and without it pairs the two.
static inline unsigned stall_cycles(struct control control) {
    if (!is_special_stall(control)) return control.stall;
    if (control.stall == 0) return control.yield ? isa_cycles.drain : 0;
    return isa_cycles.long_stall[control.stall - LONGEST_STALL_WITHOUT_YIELD - 1];
}

// Whether a wait in the very next instruction sees this one's increments.
static inline bool increment_shows(struct control control) {
    return control.stall >= isa_cycles.increment || control.yield;
}

// As stall_cycles, given that the next instruction may be waiting for this one's result.
static inline unsigned cycles_until(const struct instruction *instruction, unsigned next_wait_mask) {
    const struct control control = instruction->control;
    // One that is not defined is an error of its own, and is taken as it was meant.
    if (is_special_stall(control) && !has_defined_stall(instruction)) return MAX(control.stall, 1U);
    const bool awaited = control.write_counter < COUNTER_COUNT && next_wait_mask >> control.write_counter & 1 &&
                         increment_shows(control);
    if (awaited && has_trait(instruction, TRAIT_MINIMUM_WAIT) && instruction->guard == GUARD_ALWAYS)
        return MAX(stall_cycles(control), isa_cycles.minimum_wait);
    return stall_cycles(control);
}

// The least from an operation to an instruction that has waited for its result, however many lie between them.
static inline unsigned least_wait(const struct instruction *instruction) {
    return has_trait(instruction, TRAIT_TAKES_TIME) ? behaviour_of(instruction)->least_wait : 0;
}

// What a jump adds to its instruction's stall when it is taken.
static inline unsigned cycles_of_jump(const struct instruction *instruction) {
    const unsigned stall = stall_cycles(instruction->control);
    return behaviour_of(instruction)->flow == FLOW_CALL ? MAX(stall, isa_cycles.taken_call) - stall : 0;
}
