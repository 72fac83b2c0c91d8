#include "output/schedule_notes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/slack.h"
#include "flow/dependences.h"
#include "ir/descriptors.h"
#include "transform/schedule/mobility.h"

enum { MOST_NAMED = 4, FARTHEST_SIGNAL = 256 };

// When a lone warp first gets to each instruction.
static void note_cycles(const struct checker *checker, struct estimate *estimate, struct text *notes) {
    struct settings alone = checker->settings ? *checker->settings : (struct settings){0};
    bool *is_noted = allocate_zeroed(checker->kernel->instructions.count, sizeof *is_noted);
    alone.warps = 1;
    alone.timeline = true;
    const bool is_timed = estimate_cycles(estimate, checker->kernel, &checker->cfg, &alone, DETAIL_CYCLES, NULL);
    estimate->settings = checker->settings;
    for (size_t i = 0; is_timed && i < estimate->timeline.events.count; i++) {
        const struct issue_event *event = &estimate->timeline.events.items[i];
        if (!is_noted[event->instruction])
            text_format(start_item(&notes[event->instruction]), "cycle %" PRIu64, event->cycle);
        is_noted[event->instruction] = true;
    }
    free(is_noted);
}

static void note_slack(const struct checker *checker, struct text *notes) {
    uint8_t *slack = allocate_zeroed(checker->kernel->instructions.count, sizeof *slack);
    find_slack(checker->kernel, &checker->cfg, slack);
    for (size_t i = 0; i < checker->kernel->instructions.count; i++)
        if (checker->survey.places.items[i].block != NO_BLOCK) text_format(start_item(&notes[i]), "slack %u", slack[i]);
    free(slack);
}

struct wait_notes {
    const struct kernel *kernel;
    struct text *notes;
    uint8_t *explained;  // by instruction: counters, as bits
};

// The newest come first, since they are what the wait lasts for.
static void note_wait(void *context, uint32_t index, const struct outstanding *list, size_t count) {
    const struct wait_notes *waits = context;
    struct text *note = &waits->notes[index];
    const unsigned mask = waits->kernel->instructions.items[index].control.wait_mask & ~waits->explained[index];
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        unsigned found = 0;
        for (size_t i = count; mask >> counter & 1 && i-- > 0;) {
            if (!(list[i].counters >> counter & 1) || found++ >= MOST_NAMED) continue;
            if (found == 1) text_format(start_item(note), "SB%u waits for ", counter);
            text_add(note, found == 1 ? "" : " and ");
            add_position(note, waits->kernel, list[i].producer);
            text_add(note, list[i].is_write ? " to write " : " to read ");
            add_register_range(note, list[i].access);
        }
        if (found > MOST_NAMED) text_format(note, " and %u more", found - MOST_NAMED);
        waits->explained[index] |= (uint8_t)((found > 0) << counter);
    }
}

// A fence or a group of copies holds no register, so it is looked for in the lines above.
static void note_signal(const struct kernel *kernel, uint32_t index, unsigned counter, struct text *note) {
    text_format(start_item(note), "SB%u waits for ", counter);
    for (uint32_t i = index; i-- > index - MIN(index, FARTHEST_SIGNAL);) {
        const struct instruction *instruction = &kernel->instructions.items[i];
        if (counters_incremented(instruction->control) >> counter & 1 && has_trait(instruction, TRAIT_ORDERS)) {
            describe(note, kernel, "the %O %A", i, i);
            return;
        }
        if (instruction->control.wait_mask >> counter & 1) break;
    }
    text_add(note, "no register");
}

static void note_waits(struct checker *checker, struct text *notes) {
    const struct kernel *kernel = checker->kernel;
    struct wait_notes waits = {kernel, notes, allocate_zeroed(kernel->instructions.count, 1)};
    observe_waits(checker->finder.counters, &(struct wait_observer){&waits, note_wait, NULL});
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const struct wait wait = wait_of(&kernel->instructions.items[i]);
        const unsigned rest =
            (kernel->instructions.items[i].control.wait_mask | 1U << wait.counter) & ~waits.explained[i];
        for (unsigned counter = 0; checker->survey.places.items[i].block != NO_BLOCK && counter < COUNTER_COUNT;
             counter++)
            if (rest >> counter & 1) note_signal(kernel, i, counter, &notes[i]);
    }
    free(waits.explained);
}

static void note_run(const struct kernel *kernel, struct dependence_graph *graph, uint32_t first, uint32_t end,
                     struct text *notes) {
    const uint32_t count = end - first;
    uint32_t *down = allocate_zeroed(count, sizeof *down), *up = allocate_zeroed(count, sizeof *up);
    build_block_dependences(graph, kernel, first, end, KEPT_EDGES);
    for (uint32_t node = 0; node < count; node++) {
        up[node] = node;
        down[node] = count - 1 - node;
        FOR_EACH_EDGE_INTO(edge, graph, node) {
            up[node] = MIN(up[node], node - edge->from - 1);
            down[edge->from] = MIN(down[edge->from], node - edge->from - 1);
        }
    }
    for (uint32_t node = 0; node < count; node++) {
        if (up[node] + down[node] == 0)
            text_add(start_item(&notes[first + node]), "cannot move");
        else
            text_format(start_item(&notes[first + node]), "can move %u up or %u down", up[node], down[node]);
    }
    free(up);
    free(down);
}

static void note_room(const struct checker *checker, struct text *notes) {
    const uint32_t count = (uint32_t)checker->kernel->instructions.count;
    uint8_t *mobility = allocate_zeroed(count, sizeof *mobility);
    struct dependence_graph graph = {0};
    struct kernel cautious = {0};
    find_mobility(checker->kernel, &checker->cfg, mobility);
    kernel_copy(&cautious, checker->kernel);
    assume_descriptors(&cautious);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        end = end_of_run(mobility, first, count);
        if (checker->survey.places.items[first].block != NO_BLOCK) note_run(&cautious, &graph, first, end, notes);
    }
    kernel_free(&cautious);
    dependence_graph_free(&graph);
    free(mobility);
}

void describe_schedule(struct checker *checker, struct estimate *estimate, struct text *notes) {
    if (!checker_prepare(checker, NEEDS_HAZARDS | NEEDS_SURVEY) || is_unchecked(checker)) return;
    note_cycles(checker, estimate, notes);
    note_slack(checker, notes);
    note_waits(checker, notes);
    note_room(checker, notes);
}
