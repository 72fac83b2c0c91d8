#include "checks/edits.h"

#include "analysis/waits.h"

enum { NEARBY = 256 };

void describe_stall_edit(struct text *fix, const struct kernel *kernel, uint32_t index, unsigned stall) {
    const struct control control = kernel->instructions.items[index].control;
    describe(fix, kernel, "raise the stall %A from %u to %u", index, control.stall, stall);
    if (stall > LONGEST_STALL_WITHOUT_YIELD && !control.yield)
        text_add(fix, control.reuse ? " and set its yield flag in place of .reuse" : " and set its yield flag");
}

// The cycles go as late as they can, where they delay the least else.
static void add_cycles(struct text *fix, const struct kernel *kernel, const struct hazard *hazard,
                       const struct path *path) {
    unsigned missing = hazard->needed - hazard->distance;
    for (size_t span = path->spans.count; span-- > 0;) {
        uint32_t end = path->spans.items[span].last + (span + 1 < path->spans.count || hazard->leaves);
        for (uint32_t i = end; missing > 0 && i-- > path->spans.items[span].first;) {
            unsigned present = stall_cycles(kernel->instructions.items[i].control);
            if (present >= LONGEST_STALL) continue;
            unsigned added = MIN(missing, LONGEST_STALL - present);
            if (fix->length > 0) text_add(fix, ", and ");
            describe_stall_edit(fix, kernel, i, present + added);
            missing -= added;
        }
    }
    if (missing > 0)
        describe(fix, kernel, "%sput a NOP with %u more cycle%s of stall before the %O %A", fix->length ? ", and " : "",
                 missing, plural(missing), hazard->later, hazard->later);
}

// The one that is least in use around the producer.
static unsigned quietest_counter(const struct kernel *kernel, uint32_t producer) {
    unsigned uses[UINT8_MAX + 1] = {0};
    for (size_t i = producer - MIN(producer, NEARBY); i < MIN(kernel->instructions.count, (size_t)producer + NEARBY);
         i++) {
        uses[kernel->instructions.items[i].control.write_counter]++;
        uses[kernel->instructions.items[i].control.read_counter]++;
    }
    unsigned best = 0;
    for (unsigned counter = 1; counter < COUNTER_COUNT; counter++)
        if (uses[counter] < uses[best]) best = counter;
    return best;
}

static unsigned counter_to_wait_on(const struct kernel *kernel, const struct hazard *hazard) {
    const struct control control = kernel->instructions.items[hazard->earlier].control;
    if (hazard->dependence == DEPENDENCE_WAR && control.read_counter < COUNTER_COUNT) return control.read_counter;
    return control.write_counter < COUNTER_COUNT ? control.write_counter : (unsigned)__builtin_ctz(hazard->counters);
}

static uint32_t instruction_before_end(const struct path *path) {
    const struct span last = LAST(path->spans);
    return last.last > last.first || path->spans.count == 1 ? last.last - 1
                                                            : path->spans.items[path->spans.count - 2].last;
}

static void add_wait(struct text *fix, const struct kernel *kernel, const struct hazard *hazard,
                     const struct path *path) {
    const struct control own = kernel->instructions.items[hazard->earlier].control;
    bool covered = hazard->counters || own.write_counter < COUNTER_COUNT ||
                   (hazard->dependence == DEPENDENCE_WAR && own.read_counter < COUNTER_COUNT);
    unsigned counter = covered ? counter_to_wait_on(kernel, hazard) : quietest_counter(kernel, hazard->earlier);
    if (!covered)
        describe(fix, kernel, "give the %O %A the %s counter SB%u, and ", hazard->earlier, hazard->earlier,
                 hazard->dependence == DEPENDENCE_WAR ? "read" : "write", counter);
    describe(fix, kernel, "add SB%u to the wait mask %A", counter, hazard->later);
    uint32_t before = instruction_before_end(path);
    const struct control control = kernel->instructions.items[before].control;
    bool increments = before == hazard->earlier || control.write_counter == counter || control.read_counter == counter;
    if (increments && control.stall < 2 && !control.yield) {
        text_add(fix, ", and ");
        describe_stall_edit(fix, kernel, before, 2);
    }
}

static void add_group_wait(struct text *fix, const struct kernel *kernel, const struct hazard *hazard) {
    if (hazard->groups == 0)
        describe(fix, kernel, "close the group with gsb0 on the %O %A or a later one, and ", hazard->earlier,
                 hazard->earlier);
    describe(fix, kernel, "put WARPGROUP.DEPBAR.LE gsb0, 0x%u before the %O %A, or use other registers",
             MIN(MAX(hazard->groups, 1U) - 1, 7U), hazard->later, hazard->later);
}

void describe_edit(struct text *fix, const struct kernel *kernel, const struct hazard *hazard,
                   const struct path *path) {
    switch (hazard->kind) {
    case HAZARD_STALL: add_cycles(fix, kernel, hazard, path); break;
    case HAZARD_WAIT: add_wait(fix, kernel, hazard, path); break;
    case HAZARD_RACE: describe_stall_edit(fix, kernel, hazard->incrementer, 2); break;
    case HAZARD_ASYNC: add_group_wait(fix, kernel, hazard); break;
    case HAZARD_UNFENCED:
        describe(fix, kernel, "put WARPGROUP.ARRIVE (wgmma.fence in PTX) before the %O %A", hazard->later,
                 hazard->later);
        break;
    case HAZARD_EARLY_RELEASE:
        text_add(fix, "if it hands that memory on, ");
        add_wait(fix, kernel, hazard, path);
        text_add(fix, " (tcgen05.wait::ld in PTX)");
        break;
    }
}
