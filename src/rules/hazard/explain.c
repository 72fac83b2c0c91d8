// Puts a hazard into words.
#include "rules/hazard/hazard.h"

#include <stdlib.h>

#include "analysis/lost_waits.h"
#include "flow/distance.h"
#include "rules/edits.h"

static uint32_t end_of_source_block(const struct cfg *cfg, uint32_t entered, uint32_t earlier) {
    const struct block *block = &cfg->blocks.items[entered];
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct block *from = &cfg->blocks.items[predecessors_of(cfg, block)[i]];
        if (from->first <= earlier && earlier < from->end) return from->end - 1;
    }
    return earlier;
}

void trace_path(const struct cfg *cfg, const struct hazards *hazards, const struct hazard *hazard, struct path *path) {
    uint32_t entered = NO_BLOCK;
    for (uint32_t step = hazard->witness; step != NO_WITNESS; step = hazards->witnesses.steps.items[step].previous) {
        entered = hazards->witnesses.steps.items[step].block;
        const struct block *block = &cfg->blocks.items[entered];
        // A race is reported at its wait, which may be some blocks before the use that showed it.
        bool arrived = path->spans.count > 0;
        if (block->first == block->end || (!arrived && (hazard->later < block->first || hazard->later >= block->end)))
            continue;
        PUSH(path->spans, (struct span){block->first, arrived ? block->end - 1 : hazard->later});
    }
    uint32_t last = path->spans.count > 0 ? end_of_source_block(cfg, entered, hazard->earlier) : hazard->later;
    PUSH(path->spans, (struct span){hazard->earlier, last});
    for (size_t i = 0, j = path->spans.count - 1; i < j; i++, j--) SWAP(path->spans.items[i], path->spans.items[j]);
}

static const char *later_verb(const struct hazard *hazard) {
    if (hazard->dependence != DEPENDENCE_RAW) return "overwritten";
    return hazard->later_is_guard ? "used as a guard" : "read";
}

static void describe_bounds(struct text *message, struct isa_bounds bounds) {
    static const char *const reasons[] = {[EVIDENCE_MODEL] = "inferred from when the two units write and read",
                                          [EVIDENCE_ANALOGY] = "inferred from NAK's figure for a similar pair",
                                          [EVIDENCE_COMPILER] = "what compilers leave",
                                          [EVIDENCE_NAK] = "NAK's figure",
                                          [EVIDENCE_HARDWARE] = "measured on a GPU"};
    text_format(message, "%u or more is safe (%s), and ", bounds.safe, reasons[bounds.safe_evidence]);
    if (bounds.low > 1)
        text_format(
            message, "under %u is wrong (%s)", bounds.low,
            bounds.low_evidence == EVIDENCE_COMPILER ? "no compiled code is closer" : reasons[bounds.low_evidence]);
    else
        text_add(message, "whether less is wrong is not known");
    if (bounds.closest && bounds.closest < bounds.safe)
        text_format(message, "; a few compiled cases have %u", bounds.closest);
}

static void describe_stall(struct finding *finding, const struct kernel *kernel, const struct hazard *hazard) {
    struct text *message = &finding->message;
    if (hazard->leaves)
        describe(message, kernel, "%O hands %R to other code", hazard->later, hazard->reg);
    else
        describe(message, kernel, "%R is %s", hazard->reg, later_verb(hazard));
    describe(message, kernel, " %u cycle%s after %O %s it; ", hazard->distance, plural(hazard->distance),
             hazard->earlier, hazard->dependence == DEPENDENCE_WAR ? "reads" : "writes");
    if (is_unproven(hazard)) {
        describe_bounds(message, hazard->bounds);
        return;
    }
    if (hazard->leaves || hazard->later_is_guard)
        text_add(message, hazard->leaves ? "the calling convention" : "a guard");
    else
        describe(message, kernel, "%O", hazard->later);
    if (hazard->bounds.low == hazard->bounds.safe)
        text_format(message, " needs %u", hazard->bounds.safe);
    else
        text_format(message, " needs at least %u, and %u to be safe", hazard->bounds.low, hazard->bounds.safe);
}

// Returns the cycles that the stalls add up to along a path.
static unsigned cycles_along(const struct kernel *kernel, const struct path *path) {
    unsigned cycles = 0;
    FOR_EACH (const struct span, span, path->spans)
        for (uint32_t i = span->first; i < span->last + (span != &LAST(path->spans)); i++)
            cycles += cycles_to_next(kernel, i);
    return cycles;
}

// A load takes 23 cycles or more, so this tells a hazard that is likely from one that is only possible.
static void describe_guarantee(struct finding *finding, const struct survey *survey, const struct hazard *hazard) {
    const unsigned cycles = fewest_cycles(survey->kernel, survey->cfg, hazard->earlier, hazard->block, hazard->later,
                                          hazard->counters, cycles_along(survey->kernel, &finding->path));
    finding->guaranteed_cycles = cycles;
    text_format(&finding->message, "; the path guarantees %u cycle%s", cycles, plural(cycles));
}

static void describe_lost_wait(struct finding *finding, const struct kernel *kernel, const struct hazard *hazard) {
    const struct instruction *producer = &kernel->instructions.items[hazard->earlier];
    const unsigned own = signal_counter(producer);
    struct text *message = &finding->message;
    if (!has_trait(producer, TRAIT_COMMITS_COPIES)) {
        describe(message, kernel, "%O may issue before %O has finished; ", hazard->later, hazard->earlier);
        describe(message, kernel, hazard->counters ? "it needs a wait on SB%u" : "no counter tracks that",
                 own < COUNTER_COUNT ? own : (unsigned)__builtin_ctz(hazard->counters | 1U << NO_COUNTER));
        finding->related_label = "started here";
        finding->label = "relied on here";
        return;
    }
    if (hazard->later != hazard->earlier) {
        describe(message, kernel, "%O counts SB%u, but the group of copies that %O commits is on ", hazard->later,
                 counter_named(&kernel->instructions.items[hazard->later]), hazard->earlier);
        describe(message, kernel, own < COUNTER_COUNT ? "SB%u" : "no counter", own);
        finding->related_label = "committed here";
        finding->label = "not waited for here";
        return;
    }

    finding->label = "committed here";
    if (own == NO_COUNTER) {
        describe(message, kernel, "%O has no %s counter, so nothing can wait for the group of copies that it commits",
                 hazard->earlier, has_trait(producer, TRAIT_SIGNALS_READ) ? "read" : "write");
        return;
    }

    describe(message, kernel,
             "%O counts its group on SB%u; compilers always use SB%u, and any other is reported to give wrong results",
             hazard->earlier, own, (unsigned)behaviour_of(producer)->usual_counter);
}

static void describe_outstanding(struct finding *finding, const struct kernel *kernel, const struct hazard *hazard) {
    struct text *message = &finding->message;
    if (hazard->leaves)
        describe(message, kernel, "%O hands %R to other code", hazard->later, hazard->reg);
    else if (has_trait(&kernel->instructions.items[hazard->later], TRAIT_FREES_REGISTERS))
        describe(message, kernel, "%O gives up %R", hazard->later, hazard->reg);
    else
        describe(message, kernel, "%R is %s", hazard->reg, later_verb(hazard));
    describe(message, kernel, " while %O may still be %s it; ", hazard->earlier,
             hazard->dependence == DEPENDENCE_WAR ? "reading" : "writing");

    if (hazard->kind == HAZARD_OUTLASTED) {
        text_add(message, "nothing waits for it, though a later load from global memory is likely to take longer");
        return;
    }
    if (hazard->kind == HAZARD_ASYNC && has_trait(&kernel->instructions.items[hazard->later], TRAIT_ASYNC) &&
        hazard->dependence != DEPENDENCE_WAR) {
        text_add(message, "only operations of one shape may share an accumulator, and only as an accumulator");
        return;
    }
    if (hazard->kind == HAZARD_ASYNC) {
        text_add(message, hazard->groups ? "no WARPGROUP.DEPBAR has retired its group" : "its group is not committed");
        return;
    }
    const struct control control = kernel->instructions.items[hazard->earlier].control;
    unsigned own = hazard->dependence == DEPENDENCE_WAR && control.read_counter < COUNTER_COUNT ? control.read_counter
                                                                                                : control.write_counter;
    if (own < COUNTER_COUNT || hazard->counters)
        text_format(message, "it needs a wait on SB%u",
                    own < COUNTER_COUNT ? own : (unsigned)__builtin_ctz(hazard->counters));
    else
        text_add(message, "no counter tracks that");
}

static void describe_hazard(struct finding *finding, const struct kernel *kernel, const struct hazard *hazard) {
    struct text *message = &finding->message;
    finding->related_label = hazard->dependence == DEPENDENCE_WAR ? "read here" : "written here";
    finding->label = hazard->dependence == DEPENDENCE_RAW ? "read here" : "overwritten here";
    if (hazard->kind == HAZARD_WAIT && has_trait(&kernel->instructions.items[hazard->later], TRAIT_FREES_REGISTERS))
        finding->label = "given up here";
    if (hazard->leaves) finding->label = "leaves the section here";
    switch (hazard->kind) {
    case HAZARD_STALL: describe_stall(finding, kernel, hazard); break;
    case HAZARD_SPACING:
        describe(message, kernel, "%O issues %u cycle%s after %O; compilers leave %u", hazard->later, hazard->distance,
                 plural(hazard->distance), hazard->earlier, hazard->bounds.safe);
        finding->related_label = "issued here";
        finding->label = "too soon here";
        break;
    case HAZARD_LOST_WAIT: describe_lost_wait(finding, kernel, hazard); break;
    case HAZARD_WAIT:
    case HAZARD_OUTLASTED:
    case HAZARD_ASYNC: describe_outstanding(finding, kernel, hazard); break;
    case HAZARD_RACE:
        describe(message, kernel,
                 "the wait on SB%u issues 1 cycle after %O increments it, too early to see that; %R needs the wait",
                 __builtin_ctz(hazard->counters), hazard->incrementer, hazard->reg);

        finding->related_label = "incremented here";
        finding->label = "waited for here";
        break;
    case HAZARD_UNFENCED:
        if (hazard->earlier == NO_INSTRUCTION)
            describe(message, kernel, "%O can be reached without any WARPGROUP.ARRIVE", hazard->later);
        else
            describe(message, kernel, "%O uses %R with no WARPGROUP.ARRIVE since %O wrote it", hazard->later,
                     hazard->reg, hazard->earlier);
        finding->label = "used here";
        break;
    case HAZARD_LATE_FOR_FENCE:

        describe(message, kernel, "%O may pass while %O is still writing %R, which a matrix operation after it uses",
                 hazard->later, hazard->earlier, hazard->reg);
        finding->label = "fenced here";
        break;
    case HAZARD_HANDOVER: break;
    }
}

void explain_hazard(struct finding *finding, const struct survey *survey, const struct hazards *hazards) {
    const struct hazard *hazard = finding->hazard;
    if (hazard->kind == HAZARD_HANDOVER) {
        explain_handover(finding, survey, hazards);
        return;
    }
    describe_hazard(finding, survey->kernel, hazard);
    trace_path(survey->cfg, hazards, hazard, &finding->path);
    if (hazard->kind == HAZARD_WAIT || hazard->kind == HAZARD_OUTLASTED) describe_guarantee(finding, survey, hazard);
    propose_edit(finding, survey, hazard);
    if (finding->path.spans.count == 1 || hazard->kind == HAZARD_RACE) finding->path.spans.count = 0;
}
