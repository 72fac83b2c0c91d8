#include "transform/repair.h"

#include <stdlib.h>
#include <string.h>
#include "base/scope.h"
#include "input/assembler/assemble.h"
#include "ir/edit.h"
#include "policy/filter.h"
#include "transform/schedule/bits.h"

enum { MOST_ROUNDS = 1000, ADVICE_ROUNDS = 4 };
// In instructions checked or simulated. It bounds the search for the advice to keep in a large kernel.
enum { ADVICE_BUDGET = 30000000, FEWEST_TRIALS = 24 };

static void check_hazards(struct checker *checker, const struct kernel *kernel) {
    check_filtered(checker, kernel, &(struct filters){rules_named("hazard"), .without_hints = true});
}

struct insertions {
    ARRAY(struct insertion) list;
};

static void assemble_additions(const struct kernel *kernel, const struct edits *edits, struct insertions *insertions) {
    if (edits->additions.count == 0) return;
    struct assembler *assembler = allocate_zeroed(1, sizeof *assembler);
    assembler->architecture = kernel->architecture;
    FOR_EACH (const struct addition, addition, edits->additions) {
        if (!assemble(assembler, addition->text, strlen(addition->text))) continue;
        PUSH(insertions->list, (struct insertion){addition->anchor, addition->placement,
                                                  word_with_control(assembler->match.word, addition->control)});
        for (struct insertion *at = &LAST(insertions->list); at > insertions->list.items && at[-1].anchor > at->anchor;
             at--)
            SWAP(at[-1], at[0]);
    }
    assembler_free(assembler);
    free(assembler);
}

static bool touches_pin(const struct kernel *kernel, const struct finding *finding) {
    FOR_EACH (const struct edit, edit, finding->edits.list)
        if (has_pinned_bits(kernel, edit->instruction)) return true;
    return false;
}

static bool is_disturbed(const struct finding *finding, const bool *disturbed) {
    FOR_EACH (const struct edit, edit, finding->edits.list)
        if (disturbed[edit->instruction]) return true;
    FOR_EACH (const struct addition, addition, finding->edits.additions)
        if (disturbed[addition->anchor]) return true;
    FOR_EACH (const struct span, span, finding->path.spans)
        for (uint32_t i = span->first; i <= span->last; i++)
            if (disturbed[i]) return true;
    const bool straight = finding->path.spans.count == 0 && finding->related != NO_INSTRUCTION;
    for (uint32_t i = finding->related; straight && i < finding->instruction; i++)
        if (disturbed[i]) return true;
    return false;
}

// An edit on the way between another finding's two ends may have mended that one too, or taken the counter that it
// wants, so such a finding is left for the next round.
static size_t make_edits(struct kernel *kernel, const struct findings *findings, enum severity severity,
                         enum licence licence) {
    bool *disturbed = allocate_zeroed(kernel->instructions.count, sizeof *disturbed);
    struct insertions insertions = {0};
    size_t changed = 0;
    FOR_EACH (const struct finding, finding, findings->list) {
        if (finding->severity != severity || is_disturbed(finding, disturbed) || touches_pin(kernel, finding) ||
            (finding->edits.adds_effects && licence != MAY_ADD_WAITS))
            continue;
        FOR_EACH (const struct edit, edit, finding->edits.list) {
            struct control *control = &kernel->instructions.items[edit->instruction].control;
            changed += memcmp(control, &edit->control, sizeof *control) != 0;
            *control = edit->control;
            disturbed[edit->instruction] = true;
        }
        FOR_EACH (const struct addition, addition, finding->edits.additions) disturbed[addition->anchor] = true;
        assemble_additions(kernel, &finding->edits, &insertions);
    }
    if (insertions.list.count > 0) {
        struct decoder decoder = {0};
        kernel_insert(kernel, &decoder, insertions.list.items, insertions.list.count);
        decoder_free(&decoder);
    }
    free(insertions.list.items);
    free(disturbed);
    return changed + insertions.list.count;
}

bool apply_finding(struct kernel *kernel, const struct finding *finding) {
    struct finding only = *finding;
    return make_edits(kernel, &(struct findings){.list = {&only, 1, 1}}, finding->severity, MAY_ADD_WAITS) > 0;
}

// ptxas counts some fixed-latency operations too, so that the code also runs on a chip where their unit is slower. A
// kernel that is tuned for one chip leaves those counters out on purpose, and keeps to that if it lacks no other.
static bool wants_portable_counters(const struct checker *checker, const struct kernel *kernel) {
    FOR_EACH (const struct finding, finding, checker->verdict.findings.list) {
        if (finding->related == NO_INSTRUCTION || finding->severity == SEVERITY_NOTE) continue;
        const struct instruction *producer = &kernel->instructions.items[finding->related];
        if (has_trait(producer, TRAIT_PORTABLE | TRAIT_COUNTED) && !counters_incremented(producer->control) &&
            finding->edits.list.count > 0) {
            const bool lacks_counter = counters_incremented(finding->edits.list.items[0].control) &&
                                       finding->edits.list.items[0].instruction == finding->related;
            if (lacks_counter || has_trait(producer, TRAIT_PORTABLE)) return true;
        }
    }
    return false;
}

static void require_counters(struct kernel *kernel, bool required) {
    FOR_EACH (struct instruction, instruction, kernel->instructions) {
        struct instruction decoded;
        if (!has_trait(instruction, TRAIT_PORTABLE) ||
            !decode_instruction(kernel->architecture, instruction->word, &decoded))
            continue;
        instruction->behaviour = required ? behaviour_of(&decoded)->when_tracked : decoded.behaviour;
    }
}

// Errors come first, since what mends one often mends a warning too.
static bool repair_in_rounds(struct checker *checker, struct kernel *kernel, enum licence licence) {
    bool has_allocated = false;
    for (unsigned round = 0; round < MOST_ROUNDS && !should_stop(); round++) {
        check_hazards(checker, kernel);
        if (is_unchecked(checker)) return false;
        if (round == 0 && kernel->traits & TRAIT_PORTABLE && wants_portable_counters(checker, kernel)) {
            require_counters(kernel, true);
            continue;
        }
        // Where a comment waives some hazards, each of the others gets the counter that its finding proposes.
        const bool allocates = !has_allocated && checker->verdict.suppressed == 0;
        has_allocated = true;
        if (allocates && supply_missing_counters(kernel, &checker->cfg, checker->settings, &checker->finder.hazards))
            continue;
        const bool has_errors = count_errors(&checker->verdict.findings) > 0;
        if (make_edits(kernel, &checker->verdict.findings, has_errors ? SEVERITY_ERROR : SEVERITY_WARNING, licence) ==
            0)
            return !has_errors;
    }
    return checker_give_up(checker, "it is not clean after %d rounds of repairs", MOST_ROUNDS);
}

bool repair_hazards(struct checker *checker, struct kernel *kernel, enum licence licence) {
    const bool repaired = repair_in_rounds(checker, kernel, licence);
    require_counters(kernel, false);
    return repaired;
}

struct improver {
    struct checker *checker;
    struct estimate *estimate;
    struct kernel *kernel;
    struct settings settings;
    uint64_t cycles[RUN_COUNT];
    size_t complaints;
    size_t trials_left;
    size_t kept;
};

static bool measure(struct improver *improver, uint64_t cycles[RUN_COUNT], size_t *complaints) {
    check_hazards(improver->checker, improver->kernel);
    *complaints = improver->checker->verdict.findings.list.count + improver->checker->verdict.suppressed;
    bool sound = !is_unchecked(improver->checker) && count_errors(&improver->checker->verdict.findings) == 0;
    struct settings settings = improver->settings;
    for (unsigned run = 0; sound && run < RUN_COUNT; run++) {
        settings.warps = run == RUN_ALONE           ? 1
                         : improver->settings.warps ? improver->settings.warps
                                                    : improver->estimate->occupancy.warps;
        sound = estimate_cycles(improver->estimate, improver->kernel, &improver->checker->cfg, &settings, DETAIL_TOTAL,
                                NULL);
        cycles[run] = improver->estimate->cycles;
        if (run == RUN_ALONE && cycles[run] > improver->cycles[run]) sound = false;
    }
    return sound;
}

// Tries some findings' edits together, and on failure each half of them.
static void try_edits(struct improver *improver, const struct findings *advice, size_t first, size_t count) {
    struct kernel *kernel = improver->kernel;
    if (count == 0 || improver->trials_left == 0 || should_stop()) return;
    improver->trials_left--;
    struct control *before = allocate_zeroed(kernel->instructions.count, sizeof *before);
    for (size_t i = 0; i < kernel->instructions.count; i++) before[i] = kernel->instructions.items[i].control;
    const size_t changed = make_edits(kernel, &(struct findings){.list = {advice->list.items + first, count, count}},
                                      SEVERITY_NOTE, MAY_ADD_NOPS);
    uint64_t cycles[RUN_COUNT] = {0};
    size_t complaints = 0;
    const bool keeps = changed > 0 && measure(improver, cycles, &complaints) && complaints <= improver->complaints &&
                       cycles[RUN_CROWDED] <= improver->cycles[RUN_CROWDED];
    for (size_t i = 0; !keeps && i < kernel->instructions.count; i++) kernel->instructions.items[i].control = before[i];
    free(before);
    if (keeps) {
        memcpy(improver->cycles, cycles, sizeof cycles);
        improver->kept += changed;
    } else if (count > 1 && changed > 0) {
        try_edits(improver, advice, first, count / 2);
        try_edits(improver, advice, first + count / 2, count - count / 2);
    }
}

static bool has_control_edit(void *context, struct finding *finding) {
    (void)context;
    finding->severity = SEVERITY_NOTE;
    return finding->edits.list.count > 0;
}

void apply_advice(struct checker *checker, struct estimate *estimate, struct kernel *kernel) {
    const struct rule *const rules[] = {&rule_wasted_reuse, &rule_shared_counter, &rule_excess_stall,
                                        &rule_missed_reuse, &rule_needless_wait};
    struct improver improver = {
        .checker = checker, .estimate = estimate, .kernel = kernel, .cycles = {UINT64_MAX, UINT64_MAX}, .kept = 1};
    if (checker->settings) improver.settings = *checker->settings;
    if (!measure(&improver, improver.cycles, &improver.complaints)) return;
    improver.trials_left =
        MAX(ADVICE_BUDGET / (estimate->simulated + 8 * kernel->instructions.count + 1), FEWEST_TRIALS);
    for (unsigned round = 0; round < ADVICE_ROUNDS && improver.kept > 0; round++) {
        improver.kept = 0;
        for (size_t i = 0; i < COUNT_OF(rules); i++) {
            check_kernel(checker, kernel, rules[i]->bit);
            keep_findings(&checker->verdict.findings, has_control_edit, NULL);
            struct findings advice = checker->verdict.findings;
            checker->verdict.findings = (struct findings){0};
            try_edits(&improver, &advice, 0, advice.list.count);
            findings_free(&advice);
        }
    }
}
