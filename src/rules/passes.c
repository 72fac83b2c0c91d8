#include "rules/passes.h"

#include <stdlib.h>

#include "rules/codegen/codegen.h"
#include "rules/hazard/hazard.h"
#include "rules/perf/perf.h"

enum { MOST_RULES_IN_A_PASS = 16 };

// In the order in which findings at one instruction are listed.
static const struct pass {
    void (*run)(struct checker *checker);
    unsigned needs;
    const struct rule *rules[MOST_RULES_IN_A_PASS];
} passes[] = {
    {check_control_fields, 0, {&rule_illegal_control, &rule_suspect_control, &rule_opcode_stall}},
    {check_dependences,
     NEEDS_HAZARDS,
     {&rule_unsafe_stall, &rule_unproven_stall, &rule_opcode_stall, &rule_missing_raw_wait, &rule_missing_waw_wait,
      &rule_missing_war_wait, &rule_missing_async_wait, &rule_counter_race, &rule_async_hazard, &rule_early_release,
      &rule_missing_proxy_fence, &rule_unawaited_copy, &rule_early_load}},
    {check_operands, 0, {&rule_illegal_operand}},
    {check_undefined_registers, NEEDS_FLOW, {&rule_undefined_register}},
    {check_stale_reuse, NEEDS_FLOW, {&rule_stale_reuse}},
    {check_counter_overflow, NEEDS_FLOW, {&rule_counter_overflow}},
    {check_local_memory, NEEDS_WEIGHTS, {&rule_register_spill, &rule_local_array}},
    {check_serialized_wgmma, NEEDS_WEIGHTS, {&rule_serialized_wgmma}},
    {check_serialized_loads, NEEDS_WEIGHTS, {&rule_serialized_loads}},
    {check_access_widths, NEEDS_WEIGHTS, {&rule_narrow_access}},
    {check_arithmetic, NEEDS_WEIGHTS, {&rule_slow_arithmetic}},
    {check_occupancy, NEEDS_SURVEY, {&rule_occupancy_limit}},
    {check_memory_accesses, NEEDS_VALUES, {&rule_shared_bank_conflict, &rule_uncoalesced_access}},
    {check_register_reads, NEEDS_TIMING, {&rule_wasted_reuse, &rule_missed_reuse, &rule_bank_conflict}},
    {check_shared_counters, NEEDS_TIMING | NEEDS_HAZARDS, {&rule_shared_counter}},
    {check_excess_stalls, NEEDS_TIMING, {&rule_excess_stall}},
    {check_needless_waits, NEEDS_SURVEY, {&rule_needless_wait}},
};

static bool is_wanted(const struct pass *pass, rule_set rules) {
    for (size_t i = 0; i < COUNT_OF(pass->rules) && pass->rules[i]; i++)
        if (rules & pass->rules[i]->bit) return true;
    return false;
}

static void weigh(struct checker *checker, struct finding *finding) {
    const struct survey *survey = &checker->survey;
    finding->loop_depth = depth_at(survey, finding->instruction);
    if (finding->share == 0 && finding->cycles > 0 && checker_prepare(checker, NEEDS_WEIGHTS))
        finding->share = MIN(finding->cycles * survey->weights.items[finding->instruction].runs / survey->cycles, 1);
}

void run_rules(struct checker *checker, rule_set rules) {
    struct findings *findings = &checker->verdict.findings;
    if (is_unchecked(checker) && rules & rule_illegal_operand.bit) check_unread_operands(checker);
    if (is_unchecked(checker) || checker->kernel->instructions.count == 0) return;
    checker->rules = rules;
    if (!checker->skips_screens) rules = screen_rules(checker->kernel, rules);
    // Whatever the rules, a kernel whose flow is unknown is not called clean.
    checker_prepare(checker, NEEDS_FLOW);
    for (const struct pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        const bool advises = pass->needs >= NEEDS_SURVEY;
        if (!is_wanted(pass, rules) || !checker_prepare(checker, pass->needs)) continue;
        if (advises && is_unchecked(checker)) continue;
        const size_t first = findings->list.count;
        pass->run(checker);
        for (size_t i = first; advises && i < findings->list.count; i++) weigh(checker, &findings->list.items[i]);
    }
}

// Mixing up two dialects that look alike is an easy mistake, and the findings alone would not point to it.
static void hint_at_other_dialect(struct checker *checker) {
    const struct source_map *source = checker->kernel->source;
    struct checker *second = allocate_zeroed(1, sizeof *second);
    const struct findings *other = &second->verdict.findings;
    struct kernel reading = {0};
    kernel_copy(&reading, checker->kernel);
    FOR_EACH (struct instruction, instruction, reading.instructions)
        instruction->control = source->other_controls.items[instruction->origin];
    checker_start(second, &reading);
    run_rules(second, rules_named("hazard"));
    sort_findings(&second->verdict.findings);
    size_t first = 0;
    FOR_EACH (struct finding, finding, checker->verdict.findings.list) {
        bool stays = finding->rule->severity != SEVERITY_ERROR || !(finding->rule->bit & second->rules);
        while (first < other->list.count && other->list.items[first].instruction < finding->instruction) first++;
        for (size_t i = first; i < other->list.count && other->list.items[i].instruction == finding->instruction; i++)
            stays |= other->list.items[i].rule == finding->rule && other->list.items[i].causes == NO_CAUSES;
        if (!stays)
            text_format(&finding->hint,
                        "this would be right in %s's notation; if the file is for %s, pass --dialect %s",
                        source->other_dialect, source->other_dialect, source->other_dialect);
    }
    checker_free(second);
    free(second);
    kernel_free(&reading);
}

void explain_findings(struct checker *checker, bool with_hints) {
    FOR_EACH (struct finding, finding, checker->verdict.findings.list)
        if (finding->hazard && checker_prepare(checker, NEEDS_SURVEY))
            explain_hazard(finding, &checker->survey, &checker->finder.hazards);
    if (checker->kernel->source->other_dialect && with_hints && count_errors(&checker->verdict.findings) > 0)
        hint_at_other_dialect(checker);
}
