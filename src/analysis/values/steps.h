// The instructions of the backward slice and the memory accesses, in a form that is quick to run many times.
#pragma once

#include "analysis/values/backward_slice.h"
#include "analysis/values/machine.h"

enum { STEP_READS = QUESTION_INPUTS - 2 };

struct step {
    struct word operation;  // its word without the registers' numbers, or zero if its results cannot be cached
    uint32_t instruction;
    uint32_t site;  // for a memory access, plus one
    uint16_t reads[STEP_READS];
    uint16_t writes[ANSWER_WORDS];
    uint8_t read_count;
    uint8_t write_count;
    uint8_t guard;
    uint8_t computation;
    bool is_in_slice;
    bool has_constant;
    bool is_opaque;  // its operation is not carried out, and its registers are all listed here
};

enum { SHARED_SIDE, GLOBAL_SIDE, SIDE_COUNT };

struct access_site {
    struct operand addresses[SIDE_COUNT];  // of another kind where it has none
    uint32_t lanes;                        // those whose address counts
    uint8_t bytes;
    bool gathers;
};

struct steps {
    ARRAY(struct step) list;
    ARRAY(uint32_t) first;  // by instruction, and for the end: the first step from there on
    ARRAY(struct access_site) sites;
};

void list_steps(struct steps *steps, const struct kernel *kernel, const struct backward_slice *slice);
void steps_free(struct steps *steps);
void run_step(struct machine *machine, const struct step *step);

// Where a subroutine's returns meet, a block has no place in the code.
static inline const struct step *step_at(const struct steps *steps, uint32_t instruction) {
    return steps->list.items + (instruction == NO_INSTRUCTION ? 0 : steps->first.items[instruction]);
}

#define EACH_STEP(step, steps, block)                                                                               \
    for (const struct step *step = step_at(steps, (block)->first), *end = step_at(steps, (block)->end); step < end; \
         step++)
