// A kept value is followed along every path, until another read of its slot and bank evicts it.
#include "rules/hazard/hazard.h"

#include <stdlib.h>

#include "rules/edits.h"
#include "target/reuse.h"

// A leg's note is the last instruction that overwrote the register, or NO_INSTRUCTION.
enum { INTACT = 1 };

struct search {
    const struct kernel *kernel;
    const struct cfg *cfg;
    struct findings *findings;
    struct walk *walk;
    uint32_t keeper;
    struct operand_reads reads;
};

static void report(const struct search *search, unsigned slot, uint32_t writer, uint32_t hit) {
    struct finding *finding = add_finding(search->findings, &rule_stale_reuse, hit);
    describe(&finding->message, search->kernel,
             "%O may get the old value of %R from the reuse cache; the %O %A has overwritten it since", hit,
             search->reads.first[slot], writer, writer);
    finding->related = search->keeper;
    finding->related_label = "cached here";
    finding->label = "hit here";
    drop_reuse(finding, search->kernel, search->keeper, &search->reads, slot);
}

// One write under the opposite guard leaves the reader's threads as they were.
static bool is_stale(const struct search *search, const struct leg *leg, uint32_t hit, unsigned first, unsigned width) {
    const struct kernel *kernel = search->kernel;
    const uint32_t writer = leg->note;
    if (writer == NO_INSTRUCTION) return false;
    if (writer < search->keeper || writer >= hit || search->keeper < search->cfg->blocks.items[leg->block].first)
        return true;
    const unsigned guard = kernel->instructions.items[hit].guard;
    bool is_stale = false;
    for (uint32_t i = search->keeper; i < hit; i++)
        is_stale |=
            overwrites(kernel, i, guard_register(guard), 1) ||
            (overwrites(kernel, i, first, width) && !guards_exclude(kernel->instructions.items[i].guard, guard));
    return is_stale;
}

enum outcome { STILL_KEPT, GONE, REPORTED };

static enum outcome search_leg(const struct search *search, unsigned slot, struct leg *leg) {
    const struct operand_reads *reads = &search->reads;
    for (uint32_t i = leg->first; i < leg->end; i++) {
        struct operand_reads later;
        find_operand_reads(&later, &search->kernel->instructions.items[i]);
        const enum meeting meeting = meet_in_cache(reads, &later, slot);
        if (meeting == CACHE_HITS && is_stale(search, leg, i, later.first[slot], slot_width(&later, slot))) {
            report(search, slot, leg->note, i);
            return REPORTED;
        }
        if (meeting != CACHE_PASSES) return GONE;
        if (overwrites(search->kernel, i, reads->first[slot], slot_width(reads, slot))) leg->note = i;
    }
    return STILL_KEPT;
}

static void follow(struct search *search, uint32_t block, unsigned slot) {
    const bool spoils =
        overwrites(search->kernel, search->keeper, search->reads.first[slot], slot_width(&search->reads, slot));
    walk_start(search->walk, FORWARD, block, search->keeper, spoils ? 0 : INTACT,
               spoils ? search->keeper : NO_INSTRUCTION);
    for (struct leg leg; walk_next(search->walk, &leg);) {
        const enum outcome outcome = search_leg(search, slot, &leg);
        if (outcome == REPORTED) return;
        leg.assured = leg.note == NO_INSTRUCTION ? INTACT : 0;
        if (outcome == STILL_KEPT && !search->cfg->blocks.items[leg.block].drains) walk_on(search->walk, &leg);
    }
}

// Mostly the next instruction has the same form and reads the same banks, so that nothing has time to go stale.
static bool may_hit_stale(const struct kernel *kernel, uint32_t index) {
    const struct instruction *instruction = &kernel->instructions.items[index];
    const struct isa_form *form = &isa_forms[instruction->form];
    if (instruction[1].form != instruction->form || instruction[1].guard == GUARD_NEVER) return true;
    for (unsigned i = 0; i < form->read_count; i++) {
        const struct isa_operand *operand = &isa_operands[form->first_operand + i];
        if (!(operand->reuse_flags & instruction->control.reuse)) continue;
        const struct register_range kept = operand_registers(operand, instruction->word),
                                    next = operand_registers(operand, instruction[1].word);
        if (next.count == 0 || (kept.first ^ next.first) & (isa_families[form->family].banks - 1U) ||
            overwrites(kernel, index, kept.first, kept.count))
            return true;
    }
    return false;
}

void check_stale_reuse(struct checker *checker) {
    const struct kernel *kernel = checker->kernel;
    const struct cfg *cfg = &checker->cfg;
    struct findings *findings = &checker->verdict.findings;
    struct search search = {kernel, cfg, findings, .walk = &checker->walk};
    // A subroutine has a copy of its blocks for each call, and one finding is enough.
    bool *is_reported = NULL;
    for (uint32_t block = 0; block < cfg->blocks.count; block++) {
        const uint32_t end = MIN(cfg->blocks.items[block].end, (uint32_t)kernel->instructions.count - 1);
        for (uint32_t i = cfg->blocks.items[block].first; i < end; i++) {
            if (!kernel->instructions.items[i].control.reuse || !(checker->skips_screens || may_hit_stale(kernel, i)) ||
                (is_reported && is_reported[i]))
                continue;
            const size_t found = findings->list.count;
            search.keeper = i;
            find_operand_reads(&search.reads, &kernel->instructions.items[i]);
            for (unsigned slot = 0; slot < SLOTS; slot++)
                if (search.reads.kept >> slot & 1) follow(&search, block, slot);
            if (findings->list.count == found) continue;
            if (!is_reported) is_reported = allocate_zeroed(kernel->instructions.count, sizeof *is_reported);
            is_reported[i] = true;
        }
    }
    free(is_reported);
}
