#include "output/states.h"

#include "flow/dependences.h"
#include "flow/liveness.h"

static void describe_set(struct text *text, const struct register_set *set) {
    text_truncate(text, 0);
    for (unsigned first = set_next(set, 0), end = 0; first < REGISTER_COUNT; first = set_next(set, end)) {
        for (end = first + 1; set_next(set, end) == end && end < REGISTER_COUNT && file_of(end) == file_of(first);)
            end++;
        text_add(text, text->length > 0 ? " " : "live ");
        add_register_range(text, (struct access){(uint16_t)first, (uint8_t)(end - first), 0});
    }
}

static void describe_liveness(const struct checker *checker, struct text *states) {
    struct liveness liveness = {0};
    find_liveness(&liveness, checker->kernel, &checker->cfg);
    for (uint32_t index = 0; index < checker->cfg.blocks.count; index++) {
        struct register_set live = liveness.at_exit.items[index];
        for (uint32_t i = checker->cfg.blocks.items[index].end; i-- > checker->cfg.blocks.items[index].first;) {
            live_before(checker->kernel, i, &live);
            describe_set(&states[i], &live);
        }
    }
    liveness_free(&liveness);
}

static void describe_dependences(const struct checker *checker, struct text *states) {
    static const char *const names[] = {[EDGE_RAW] = "RAW",
                                        [EDGE_WAW] = "WAW",
                                        [EDGE_WAR] = "WAR",
                                        [EDGE_MEMORY] = "memory",
                                        [EDGE_BARRIER] = "barrier"};
    struct dependence_graph graph = {0};
    FOR_EACH (const struct block, block, checker->cfg.blocks) {
        build_block_dependences(&graph, checker->kernel, block->first, block->end, ALL_EDGES);
        for (uint32_t i = block->first; i < block->end; i++) {
            text_truncate(&states[i], 0);
            FOR_EACH_EDGE_INTO(edge, &graph, i - block->first) {
                text_format(start_item(&states[i]), "%s ", names[edge->kind]);
                if (edge->kind < EDGE_MEMORY) describe(&states[i], checker->kernel, "on %R ", edge->reg);
                text_add(&states[i], "after ");
                add_position(&states[i], checker->kernel, block->first + edge->from);
            }
        }
    }
    dependence_graph_free(&graph);
}

void describe_states(struct checker *checker, enum state_kind kind, struct text *states) {
    if (!checker_prepare(checker, kind <= STATE_COUNTERS ? NEEDS_HAZARDS : NEEDS_SURVEY) || is_unchecked(checker))
        return;
    if (kind == STATE_STALLS) describe_stall_states(checker->finder.stalls, states);
    if (kind == STATE_COUNTERS) describe_counter_states(checker->finder.counters, states);
    if (kind == STATE_LIVENESS) describe_liveness(checker, states);
    if (kind == STATE_DEPENDENCES) describe_dependences(checker, states);
    if (kind == STATE_BUFFERS) describe_handover_states(checker->kernel, &checker->cfg, states);
    if (kind != STATE_VALUES) return;
    checker->survey.values.states = states;
    checker_prepare(checker, NEEDS_VALUES);
    checker->survey.values.states = NULL;
}
