// Each loop is first run alone until its iterations are steady, innermost first. The kernel's run then simulates the
// first iterations of a long loop, and counts the others at that steady rate.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/instruction_memory.h"
#include "model/runs.h"

// In instructions of one warp.
enum { SIMULATED_ALONE = 4096, SIMULATED_CROWDED = 384, SIMULATED_ASSUMED = 256, WINDOW = 192, MIRRORED_WINDOW = 384 };
enum { LONGEST_WINDOW_TRIPS = 12, MOST_WINDOWS = 5 };
#define STEADY 0.01
#define MOST_SIMULATED 2e9

// The tallies of some steps, over a stretch of simulation.
struct sample {
    struct cycle_tally *rows;
    uint32_t first_step;
    size_t steps;
    double cycles;
};

static struct sample sample_for(const struct route_loop *loop) {
    const size_t steps = loop->last_step + 1 - loop->first_step;
    return (struct sample){allocate_zeroed(steps, sizeof(struct cycle_tally)), loop->first_step, steps, 0};
}

static void add_sample(struct sample *sum, const struct sample *part, double weight) {
    for (size_t i = 0; i < part->steps; i++)
        add_tally(&sum->rows[part->first_step - sum->first_step + i], &part->rows[i], weight);
}

static struct workload workload_of(const struct sample *sample, const struct run_request *run) {
    struct workload workload = {0};
    for (size_t i = 0; i < sample->steps; i++) {
        const struct step step = run->route->steps.items[sample->first_step + i];
        if (step.kind == STEP_INSTRUCTION) add_work(&workload, &run->operations[step.subject], &sample->rows[i], 1);
    }
    return workload;
}

static double iteration_length(const struct run_request *run, uint32_t index) {
    const struct route_loop *loop = &run->route->loops.items[index];
    if (!run->free_steps) return (double)loop->length;
    double length = 0;
    double repeats = 1;
    for (uint32_t i = loop->first_step + 1; i < loop->last_step; i++) {
        const struct step step = run->route->steps.items[i];
        if (step.kind == STEP_ENTER) repeats *= (double)run->route->loops.items[step.subject].simulated_trips;
        if (step.kind == STEP_REPEAT) repeats /= (double)run->route->loops.items[step.subject].simulated_trips;
        if (step.kind == STEP_INSTRUCTION && !run->free_steps[i]) length += repeats;
    }
    return length;
}

// Returns the iterations of every warp that the sample's rows and cycles are of. Windows are counted in instructions,
// since a greedy scheduler lets some warps run far ahead of others. The first fills the queues. A mirrored run, which
// is only shown beside the main one, then takes a single long one. So does a lone warp in a long loop.
static double run_windows(struct estimate *estimate, struct run_request *run, struct sample *sample, double length) {
    const unsigned warps = run->warps / copies_of(run);
    const double wanted = run->is_mirrored ? MIRRORED_WINDOW : WINDOW;
    const uint64_t window = (uint64_t)(MAX(MIN(floor(wanted / length), LONGEST_WINDOW_TRIPS), 1) * length) * warps;
    const bool is_brief = run->is_mirrored || (warps == 1 && length >= WINDOW);
    const uint64_t filling = is_brief ? MIN(window, (uint64_t)wanted * warps) : window;
    struct core *core = &estimate->core;
    struct tally_view tallies = {.rows = sample->rows, .first_step = sample->first_step};
    memset(run->views, 0, sizeof run->views);
    run->reports_counters = false;
    core_start(core, run);
    core_run(core, filling);
    const double first_issued = (double)core->issued, first_cycle = (double)core->now;
    run->views[0] = tallies_into(&tallies);
    double last = warps == 1 ? first_cycle : 0;
    for (unsigned i = 1; i <= MOST_WINDOWS; i++) {
        const double start = (double)core->now;
        core_run(core, filling + i * window);
        const double taken = (double)core->now - start;
        if (is_brief || fabs(taken - last) <= STEADY * taken) break;
        last = taken;
    }
    run->views[0] = (struct core_view){0};
    estimate->simulated += core->issued;
    sample->cycles = (double)core->now - first_cycle;
    return MAX((double)core->issued - first_issued, 1) / length / warps;
}

// A queue may still be filling in the last window, but no loop can go on faster than its busiest resource.
static struct sample run_until_steady(struct estimate *estimate, struct run_request run, uint32_t index) {
    struct sample sample = sample_for(&run.route->loops.items[index]);
    const double length = iteration_length(&run, index);
    if (length < 1) return sample;
    run.endless_loop = index;
    const double iterations = run_windows(estimate, &run, &sample, length);
    for (size_t i = 0; i < sample.steps; i++) add_tally(&sample.rows[i], &sample.rows[i], 1 / iterations - 1);
    const struct workload workload = workload_of(&sample, &run);
    sample.cycles = MAX(sample.cycles / iterations, floor_of(&workload, &run));
    // A warp that the scheduler never looked at has no cycles to its name.
    const double starved = sample.cycles * run.warps - warp_cycles_of(&workload);
    for (size_t i = 0; run.warps > SUB_CORE_COUNT && starved > 0 && i < sample.steps; i++)
        sample.rows[i].cycles[STALL_NOT_SELECTED] +=
            starved * sample.rows[i].cycles[STALL_SELECTED] / length / run.warps;
    return sample;
}

// Returns how many instructions one warp simulates.
static double plan_loops(struct route *route, const struct run_request *run) {
    const uint64_t budget = run->warps > SUB_CORE_COUNT ? SIMULATED_CROWDED : SIMULATED_ALONE;
    uint64_t lengths[DEEPEST_NEST + 1] = {0};
    unsigned depth = 0;
    double work = 0;
    FOR_EACH (const struct step, step, route->steps) {
        lengths[depth] += step->kind == STEP_INSTRUCTION;
        if (step->kind == STEP_ENTER) lengths[++depth] = 0;
        if (step->kind != STEP_REPEAT) continue;
        struct route_loop *loop = &route->loops.items[step->subject];
        loop->length = lengths[depth--];
        // A total with assumed trips gains nothing by being exact to the cycle.
        const uint64_t own = loop->source == TRIPS_ASSUMED ? MIN(budget, SIMULATED_ASSUMED) : budget;
        loop->simulated_trips = MIN(loop->trips, MAX(own / MAX(loop->length, 1), 1));
        lengths[depth] += loop->length * loop->simulated_trips;
        work += (double)MAX(loop->length, WINDOW) * (MOST_WINDOWS + 1);
    }
    return work + (double)lengths[0];
}

double time_iteration(struct estimate *estimate, struct run_request run, uint32_t loop) {
    if (estimate->route.loops.items[loop].simulated_trips == 0) plan_loops(&estimate->route, &run);
    const struct sample sample = run_until_steady(estimate, run, loop);
    free(sample.rows);
    return sample.cycles;
}

// The skipped iterations of the loops inside one iteration.
static void fold_into_parent(const struct route_loop *loop, const struct sample *iteration, const struct sample *inner,
                             struct sample *parent) {
    const double simulated = (double)loop->simulated_trips;
    parent->cycles += loop->skipped_cycles + simulated * inner->cycles;
    if (iteration->rows) add_sample(parent, iteration, (double)loop->trips - simulated);
    if (inner->rows) add_sample(parent, inner, simulated);
}

// Adds what the first role's skipped iterations amount to, to `whole`.
static void time_loops(struct estimate *estimate, const struct run_request *run, enum run_kind kind,
                       struct sample *whole) {
    struct route *route = &estimate->route;
    struct sample *skipped = allocate_zeroed(route->loops.count, sizeof *skipped);
    for (uint32_t index = (uint32_t)route->loops.count; index-- > 0;) {
        struct route_loop *loop = &route->loops.items[index];
        struct sample *inner = &skipped[index], *parent = loop->parent == NO_LOOP ? whole : &skipped[loop->parent];
        const bool is_first_role = loop->first_step < whole->steps;
        struct sample iteration = {0};
        if (kind != RUN_COUNT || (is_first_role && loop->trips > loop->simulated_trips)) {
            iteration = run_until_steady(estimate, *run, index);
            iteration.cycles += inner->cycles;
            if (inner->rows) add_sample(&iteration, inner, 1);
        }
        if (kind != RUN_COUNT) {
            const struct workload workload = workload_of(&iteration, run);
            estimate->loops.items[index].timings[kind] = timing_of(&workload, run, iteration.cycles);
        }
        loop->skipped_cycles = (double)(loop->trips - loop->simulated_trips) * iteration.cycles;
        const bool skips = loop->trips > loop->simulated_trips || inner->rows;
        if (skips && !parent->rows) *parent = sample_for(&route->loops.items[loop->parent]);
        if (skips && (is_first_role || parent != whole)) fold_into_parent(loop, &iteration, inner, parent);
        free(iteration.rows);
        free(inner->rows);
    }
    free(skipped);
}

bool time_route(struct estimate *estimate, struct run_request run, enum run_kind kind, struct timing *timing,
                struct text *error) {
    if (plan_loops(&estimate->route, &run) * run.warps > MOST_SIMULATED)
        return fail(error, "it would take more than %.0f billion instructions to simulate", MOST_SIMULATED / 1e9);
    RESIZE_ZEROED(estimate->rows, estimate->roles.of[0].end_step);
    struct sample whole = {estimate->rows.items, 0, estimate->rows.count, 0};
    struct tally_view tallies = {.rows = whole.rows};
    time_loops(estimate, &run, kind, &whole);
    if (!(whole.cycles <= MOST_CYCLES)) return fail_as_too_long(error);
    run.views[run.views[0].on_issue != NULL] = tallies_into(&tallies);
    core_start(&estimate->core, &run);
    core_run(&estimate->core, UINT64_MAX);
    estimate->simulated += estimate->core.issued;
    const struct workload workload = workload_of(&whole, &run);
    *timing = timing_of(&workload, &run, (double)estimate->core.finish);
    if (estimate->detail == DETAIL_TOTAL) return true;
    RESIZE_ZEROED(estimate->totals, run.kernel->instructions.count);
    for (size_t i = 0; i < whole.steps; i++)
        if (estimate->route.steps.items[i].kind == STEP_INSTRUCTION)
            add_tally(&estimate->totals.items[estimate->route.steps.items[i].subject], &whole.rows[i], 1);
    return true;
}
