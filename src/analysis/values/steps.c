#include "analysis/values/steps.h"

#include <stdlib.h>

#include "analysis/values/execute.h"
#include "analysis/values/values.h"

enum { GUARD_BITS = 4, FORM_BITS = 16 };

// Zero registers stay as they are, since they are not among the accesses.
static struct word without_registers(const struct instruction *instruction) {
    const struct isa_form *form = &isa_forms[instruction->form];
    struct word word = instruction->word;
    for (unsigned i = 0; i < form->operand_count; i++) {
        const struct isa_operand *operand = &isa_operands[form->first_operand + i];
        if (operand->is_predicate_set || operand->position == ISA_SCATTERED) continue;
        const uint64_t number =
            (word_field(instruction->word, operand->position, 8) & operand->mask) ^ operand->inverted;
        word.half[operand->position / 64] ^= (number == operand->mask ? 0 : number) << operand->position % 64;
    }
    if (!form->lacks_guard) word_set_field(&word, isa_families[form->family].guard, GUARD_BITS, 0);
    word_set_field(&word, STALL_BIT, FORM_BITS, instruction->form);
    return word;
}

// Returns how many there are, even if they do not fit.
static unsigned list_registers(const struct access *access, const struct access *end, uint16_t *list, unsigned room) {
    unsigned count = 0;
    for (; access < end; access++)
        for (unsigned i = 0; i < access->count; i++, count++)
            if (count < room) list[count] = (uint16_t)(access->first + i);
    return count;
}

static void prepare_computation(struct step *step, const struct kernel *kernel, const struct instruction *instruction) {
    const struct access *accesses = accesses_of(kernel, instruction), *writes = accesses + instruction->read_count;
    step->computation = behaviour_of(instruction)->computes;
    const unsigned reads = list_registers(accesses + (step->guard != GUARD_ALWAYS), writes, step->reads, STEP_READS);
    const unsigned written = list_registers(writes, accesses + instruction->access_count, step->writes, ANSWER_WORDS);
    if (written > ANSWER_WORDS) return;
    step->write_count = (uint8_t)written;
    if (reads > STEP_READS) return;
    step->read_count = (uint8_t)reads;
    step->is_opaque = step->computation < COMPUTES_MOVE;
    if (step->is_opaque || kernel_relocation(kernel, step->instruction)) return;
    for (unsigned i = 1; i < written; i++)
        if (step->writes[i] == step->writes[i - 1]) return;
    step->has_constant = isa_forms[instruction->form].has_constant;
    step->operation = without_registers(instruction);
}

static struct access_site site_at(const struct kernel *kernel, uint32_t index) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    struct access_site site = {.lanes = ALL_LANES, .gathers = has_trait(instruction, TRAIT_GATHERS)};
    struct operand operands[ISA_MOST_OPERANDS];
    const unsigned kinds = 1U << OPERAND_ADDRESS | (unsigned)site.gathers << OPERAND_REGISTER;
    unsigned side = accesses_shared(instruction) ? SHARED_SIDE : GLOBAL_SIDE;
    for (size_t i = 0, count = pick_operands(kernel, index, kinds, operands); i < count; i++) {
        if (operands[i].kind == OPERAND_ADDRESS && side < SIDE_COUNT) site.addresses[side++] = operands[i];
        if (operands[i].kind == OPERAND_ADDRESS) continue;
        const unsigned matrices =
            operand_width(kernel, instruction, operands[i].reg, instruction->access_count > instruction->read_count);
        site.lanes &= lanes_with_rows(matrices);
    }
    site.bytes = (uint8_t)(site.gathers ? MATRIX_ROW_BYTES : bytes_per_lane(modifiers_of(instruction)));
    return site;
}

void list_steps(struct steps *steps, const struct kernel *kernel, const struct backward_slice *slice) {
    const uint32_t count = (uint32_t)kernel->instructions.count;
    steps->list.count = steps->sites.count = 0;
    RESERVE(steps->list, 1);
    RESIZE(steps->first, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const struct instruction *instruction = &kernel->instructions.items[i];
        const bool is_access = accesses_shared(instruction) || accesses_global(instruction);
        const bool is_in_slice = slice->instructions.items[i] && instruction->access_count > instruction->read_count;
        steps->first.items[i] = (uint32_t)steps->list.count;
        if (!is_access && !is_in_slice) continue;
        if (is_access) PUSH(steps->sites, site_at(kernel, i));
        PUSH(steps->list, (struct step){.instruction = i,
                                        .site = is_access ? (uint32_t)steps->sites.count : 0,
                                        .guard = instruction->guard,
                                        .is_in_slice = is_in_slice});
        if (is_in_slice) prepare_computation(&LAST(steps->list), kernel, instruction);
    }
    steps->first.items[count] = (uint32_t)steps->list.count;
}

void steps_free(struct steps *steps) {
    free(steps->list.items);
    free(steps->first.items);
    free(steps->sites.items);
}

// Returns how many of the results it has worked out.
static unsigned work_out(struct machine *machine, const struct step *step, struct sources *sources,
                         uint32_t results[MOST_RESULTS]) {
    const struct instruction *instruction = &machine->kernel->instructions.items[step->instruction];
    const struct access *accesses = accesses_of(machine->kernel, instruction);
    const enum computation computation = step->computation;
    bool any_known = false, any = false;
    *sources = (struct sources){
        computation != COMPUTES_UNKNOWN && computation != COMPUTES_SPECIAL && computation != COMPUTES_SHUFFLE, true};
    if (computation == COMPUTES_UNKNOWN || computation == COMPUTES_UNIFORM) return 0;
    for (unsigned i = step->guard != GUARD_ALWAYS; i < instruction->read_count; i++) {
        for (unsigned reg = accesses[i].first; reg < accesses[i].first + accesses[i].count; reg++) {
            const struct outline *outline = outline_at(machine, machine_read(machine, reg, step->guard));
            sources->give_uniform &= outline->uniform;
            sources->may_be_exact &= outline->exact || reg >= FIRST_P;
            any_known |= outline->known;
            any = true;
        }
    }
    if (computation == COMPUTES_HALVES
            ? any
            : computation < COMPUTES_MOVE || (any && !any_known && computation != COMPUTES_SHUFFLE))
        return 0;
    find_results(machine, step->instruction, *sources, results);
    return MOST_RESULTS;
}

// The answer is noted if there is a question.
static __attribute__((noinline)) void run_anew(struct machine *machine, const struct step *step,
                                               const struct question *question) {
    const struct accessor at = accessor_at(machine->kernel, step->instruction);
    struct sources sources;
    uint32_t results[MOST_RESULTS] = {0};
    const unsigned worked_out = work_out(machine, step, &sources, results);
    for (unsigned i = at.instruction->read_count, count = 0; i < at.instruction->access_count; i++) {
        for (unsigned reg = at.accesses[i].first; reg < at.accesses[i].first + at.accesses[i].count; reg++, count++) {
            const uint32_t lanes = count < worked_out ? results[count] : opaque_result(sources, reg);
            if (count < ANSWER_WORDS) results[count] = lanes;
            machine_write(machine, reg, machine_keep(machine, lanes), step->guard);
        }
    }
    if (question) memcpy(note_answer(&machine->table, question), results, ANSWER_WORDS * sizeof *results);
}

static inline void write_results(struct machine *machine, const struct step *step, const uint32_t *answer) {
    // A guarded write asks questions of its own.
    uint32_t results[ANSWER_WORDS];
    memcpy(results, answer, sizeof results);
    for (unsigned i = 0; i < step->write_count; i++)
        machine_write(machine, step->writes[i], machine_keep(machine, results[i]), step->guard);
}

// All that is known of such results is whether the lanes agree on them.
static void run_opaque(struct machine *machine, const struct step *step) {
    struct sources sources = {.give_uniform = step->computation != COMPUTES_UNKNOWN};
    for (unsigned i = 0; step->computation == COMPUTES_PURE && sources.give_uniform && i < step->read_count; i++)
        sources.give_uniform = outline_at(machine, machine_read(machine, step->reads[i], step->guard))->uniform;
    for (unsigned i = 0; i < step->write_count; i++)
        machine_write(machine, step->writes[i], machine_keep(machine, opaque_result(sources, step->writes[i])),
                      step->guard);
}

void run_step(struct machine *machine, const struct step *step) {
    static const uint32_t unknown[ANSWER_WORDS];
    if (step->operation.half[1] == 0) {
        if (step->is_opaque && !machine->table.never_recalls)
            run_opaque(machine, step);
        else
            run_anew(machine, step, NULL);
        return;
    }
    struct question question = {step->operation, {0}};
    uint32_t any_known = step->read_count == 0;
    for (unsigned i = 0; i < step->read_count; i++)
        any_known |= question.inputs[i] = lanes_number(machine, machine_read(machine, step->reads[i], step->guard));
    // What else the results depend on.
    const bool is_special = step->computation == COMPUTES_SPECIAL, shuffles = step->computation == COMPUTES_SHUFFLE;
    question.inputs[STEP_READS] = step->has_constant || is_special ? machine->launch_number : 0;
    question.inputs[STEP_READS + 1] =
        (is_special ? machine->warp : shuffles && machine->registers.active == ALL_LANES) << 8 | step->computation;
    const uint32_t *answer = any_known || shuffles ? recall_answer(&machine->table, &question) : unknown;
    if (answer)
        write_results(machine, step, answer);
    else
        run_anew(machine, step, &question);
}
