#include "checks/control_rules.h"

#include <stdlib.h>

#include "analysis/hazard.h"
#include "analysis/waits.h"
#include "checks/edits.h"
#include "sass/print.h"

static void check_stall(const struct kernel *kernel, uint32_t index, struct findings *findings) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const unsigned stall = instruction->control.stall;
    const unsigned minimum = behaviour_of(instruction)->minimum_stall;
    if (stall > LONGEST_STALL && takes_long_stall(kernel, index)) return;
    if (stall > LONGEST_STALL) {
        struct finding *finding = add_finding(findings, &rule_illegal_control, index);
        set_stall(edit_control(finding, kernel, index), LONGEST_STALL);
        text_format(&finding->message, "a stall of %u does not fit in 4 bits, and would spill into the next field",
                    stall);
        text_format(&finding->fix, "stall %d with the yield flag, and put the other %u on a NOP after it",
                    LONGEST_STALL, stall - LONGEST_STALL);
    } else if (!instruction->control.yield && (stall == 0 || stall > LONGEST_STALL_WITHOUT_YIELD)) {
        struct finding *finding = add_finding(findings, &rule_illegal_control, index);
        text_format(&finding->message, "a stall of %u is defined only together with the yield flag", stall);
        if (stall == 0)
            raise_stall(finding, kernel, index, MAX(minimum, 1));
        else
            describe(&finding->fix, kernel, "set the yield flag %A", index);
        if (stall > 0) set_stall(edit_control(finding, kernel, index), stall);
    } else if (stall_cycles(instruction->control) < minimum && instruction->guard != GUARD_NEVER) {
        struct finding *finding = add_finding(findings, &rule_unsafe_stall, index);
        describe(&finding->message, kernel, "%O has a stall of %u; it needs %u of its own", index, stall, minimum);
        raise_stall(finding, kernel, index, minimum);
    }
}

static void check_counter(const struct kernel *kernel, uint32_t index, bool is_write, struct findings *findings) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const unsigned counter = is_write ? instruction->control.write_counter : instruction->control.read_counter;
    const char *kind = is_write ? "write" : "read";
    if (counter >= COUNTER_COUNT) {
        struct finding *finding = add_finding(findings, &rule_illegal_control, index);
        text_format(&finding->message, "the %s counter is not one of SB0 to SB5", kind);
        describe(&finding->fix, kernel, "choose one of those six %A, or none", index);
        struct control *control = edit_control(finding, kernel, index);
        *(is_write ? &control->write_counter : &control->read_counter) = NO_COUNTER;
        return;
    }
    const struct isa_form *form = &isa_forms[instruction->form];
    bool counted = has_trait(instruction, TRAIT_COUNTED);
    if (has_trait(instruction, TRAIT_SIGNALS | TRAIT_REDIRECTED) ||
        (counted && (!is_write || form->operand_count > form->read_count)))
        return;
    struct finding *finding = add_finding(findings, &rule_suspect_control, index);
    describe(&finding->message, kernel, "%O has the %s counter SB%u, but %s", index, kind, counter,
             counted ? "writes no register" : "its latency is fixed");
    describe(&finding->fix, kernel,
             counted ? "make it the read counter %A, which guards the sources"
                     : "remove the counter %A, and cover the latency with stalls",
             index);
}

static void check_reuse(const struct kernel *kernel, uint32_t index, struct findings *findings) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    // With a yield, and outside the arithmetic pipes, NVIDIA's code has other uses for the bits. So it has for the
    // fourth.
    enum { SLOT_FLAGS = 7 };
    const struct isa_form *form = &isa_forms[instruction->form];
    const bool yields = instruction->control.yield;
    const bool arithmetic = form->operand_count > form->read_count && !has_trait(instruction, TRAIT_COUNTED);
    const unsigned stray = arithmetic && !yields ? instruction->control.reuse & SLOT_FLAGS & ~form->reuse_flags : 0;
    if (!stray && !(yields && printed_reuse(instruction))) return;
    struct finding *finding = add_finding(findings, &rule_suspect_control, index);
    if (stray) {
        describe(&finding->message, kernel, "%O sets the reuse flag of slot ", index);
        text_format(&finding->message, "%c, which holds no register that can be reused", 'A' + __builtin_ctz(stray));
        describe(&finding->fix, kernel, "clear that flag %A", index);
    } else {
        describe(&finding->message, kernel,
                 "%O sets a reuse flag together with the yield flag, where the bit does not mean reuse", index);
        describe(&finding->fix, kernel, "clear one of the two %A", index);
    }
}

void check_control_fields(const struct kernel *kernel, struct findings *findings) {
    const struct instruction *instructions = kernel->instructions.items;
    for (uint32_t i = 0, count = (uint32_t)kernel->instructions.count; i < count; i++) {
        const struct control control = instructions[i].control;
        check_stall(kernel, i, findings);
        if (control.write_counter != NO_COUNTER) check_counter(kernel, i, true, findings);
        if (control.read_counter != NO_COUNTER) check_counter(kernel, i, false, findings);
        if (control.reuse) check_reuse(kernel, i, findings);
        if (control.wait_mask > ALL_COUNTERS) {
            struct finding *finding = add_finding(findings, &rule_illegal_control, i);
            text_add(&finding->message, "the wait mask has more than six bits, and would spill into the reuse flags");
            describe(&finding->fix, kernel, "wait only on SB0 to SB5 %A", i);
            edit_control(finding, kernel, i)->wait_mask &= ALL_COUNTERS;
        }
    }
}

struct counts {
    uint8_t of[NO_COUNTER + 1];
};

static void count_increment(const struct kernel *kernel, uint32_t index, unsigned counter, struct counts *counts,
                            uint8_t *reported, struct findings *findings) {
    if (counter >= COUNTER_COUNT || counts->of[counter] > COUNTER_LIMIT) return;
    if (++counts->of[counter] <= COUNTER_LIMIT || *reported >> counter & 1) return;
    *reported |= (uint8_t)(1 << counter);
    struct finding *finding = add_finding(findings, &rule_suspect_control, index);
    text_format(&finding->message, "SB%u is incremented for the %dth time without a wait; it counts only to %d",
                counter, COUNTER_LIMIT + 1, COUNTER_LIMIT);
    describe(&finding->fix, kernel, "wait on SB%u before the %O %A, or use another counter", counter, index, index);
}

static bool has_many_increments(const struct kernel *kernel) {
    uint32_t increments[COUNTER_COUNT] = {0};
    for (size_t i = 0, count = kernel->instructions.count; i < count; i++) {
        const unsigned counter = kernel->instructions.items[i].control.write_counter;
        if (counter < COUNTER_COUNT && ++increments[counter] > COUNTER_LIMIT) return true;
    }
    return false;
}

// Loops and read counters are left out. An iteration gives operations time to finish, no queue holds that many unread,
// and compilers rely on both.
void check_counter_overflow(const struct kernel *kernel, const struct cfg *cfg, struct findings *findings) {
    if (!has_many_increments(kernel)) return;
    struct counts *at_entry = allocate_zeroed(cfg->blocks.count, sizeof *at_entry);
    uint8_t reported = 0;
    for (uint32_t index = 0; index < cfg->blocks.count; index++) {
        const struct block *block = &cfg->blocks.items[index];
        struct counts counts = at_entry[index];
        for (uint32_t i = block->first; i < block->end; i++) {
            const struct instruction *instruction = &kernel->instructions.items[i];
            if (!instruction->control.wait_mask && instruction->control.write_counter == NO_COUNTER &&
                !has_trait(instruction, TRAIT_DEPBAR))
                continue;
            const struct wait wait = wait_of(instruction);
            for (unsigned rest = wait.drained; rest; rest &= rest - 1) counts.of[__builtin_ctz(rest)] = 0;
            counts.of[wait.counter] = MIN(counts.of[wait.counter], wait.limit);
            count_increment(kernel, i, instruction->control.write_counter, &counts, &reported, findings);
        }
        for (uint32_t i = 0; i < block->successor_count; i++) {
            struct counts *next = &at_entry[successors_of(cfg, block)[i]];
            for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
                next->of[counter] = MAX(next->of[counter], counts.of[counter]);
        }
    }
    free(at_entry);
}
