// A report has no arguments. A grid is usually just large enough for its data, so an argument that an index from the
// block's number is held against is taken to end where the grid does.
#include <stdlib.h>

#include "model/trace/tracer.h"

enum { BOUNDS_BUDGET = 20000 };

// Only a warp's first comparison counts, since a loop may stride on from there.
void note_comparison(struct tracer *tracer, const struct traced_warp *warp, const struct traced_step *step) {
    const struct prepared_instruction *prepared = &step->prepared;
    struct comparison *seen = &tracer->comparisons[step->instruction];
    if (traced_computation(&tracer->request->kernel->instructions.items[step->instruction]) != COMPUTES_COMPARE ||
        prepared->source_count < 2 || prepared->modifiers & MODIFIER(EX) || seen->warps >> warp->context.warp & 1)
        return;
    seen->warps |= 1U << warp->context.warp;
    struct word_values scratch[2];
    const struct word_values *sides[2];
    for (unsigned i = 0; i < 2; i++)
        sides[i] = word_operand(&warp->context, &prepared->operands[prepared->sources[i]], 0, &scratch[i]);
    if (warp->context.active & ~(sides[0]->known & sides[1]->known)) return;
    if (sides[0]->origin) SWAP(sides[0], sides[1]);
    if (sides[0]->origin || !sides[1]->origin || sides[1]->origin > ORIGINS_PER_BANK || !sides[1]->uniform) return;
    seen->offset = (sides[1]->origin - 1U) * WORD_BYTES;
    seen->is_in_loop = tracer->request->loops->innermost.items[warp->block] != NO_LOOP;
    for (uint32_t rest = warp->context.active; rest; rest &= rest - 1)
        seen->most = MAX(seen->most, (int32_t)in_lane(sides[0], (unsigned)__builtin_ctz(rest)));
}

static struct comparison *comparisons_in(struct trace *trace, uint64_t block) {
    struct comparison *seen = allocate_zeroed(trace->tracer->request->kernel->instructions.count, sizeof *seen);
    trace->tracer->comparisons = seen;
    trace_block(trace, block, BOUNDS_BUDGET, false);
    trace->tracer->comparisons = NULL;
    return seen;
}

void infer_bounds(struct trace *trace, struct launch *launch) {
    const struct trace_request *request = trace->tracer->request;
    const size_t given = launch->constants.count;
    struct comparison *first = comparisons_in(trace, 0);
    struct comparison *last =
        comparisons_in(trace, (uint64_t)request->grid[0] * request->grid[1] * request->grid[2] - 1);
    for (size_t i = 0; i < request->kernel->instructions.count; i++) {
        if (last[i].offset < request->parameters[PARAMETER_ARGUMENT_OFFSET] || first[i].offset != last[i].offset ||
            last[i].most <= first[i].most)
            continue;
        size_t at = given;
        while (at < launch->constants.count && launch->constants.items[at].offset != last[i].offset) at++;
        const uint32_t bound = (uint32_t)last[i].most + 1;
        if (at == launch->constants.count)
            PUSH(launch->constants, (struct constant_word){last[i].offset, bound});
        else if (!last[i].is_in_loop)
            launch->constants.items[at].value = MAX(launch->constants.items[at].value, bound);
    }
    free(first);
    free(last);
}
