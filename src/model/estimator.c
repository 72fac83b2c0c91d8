// A kernel whose warps all do the same is timed on one route, which is quick. It is traced where that would not do: for
// a launch, where warps have roles, or where the route has lost a trip count.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/runs.h"

enum { DEEPEST_BLOCK = 64 };

// Rounds the running sum rather than each share, so that the shares add up exactly.
static void share_out_cycles(struct estimate *estimate) {
    const size_t count = estimate->totals.count;
    double by_reason[STALL_COUNT] = {0}, all = 0, sum = 0;
    uint64_t given = 0;
    RESIZE_ZEROED(estimate->by_instruction, count);
    RESIZE(estimate->executions, count);
    memset(estimate->stalls, 0, sizeof estimate->stalls);
    for (size_t i = 0; i < count; i++) {
        const double *cycles = estimate->totals.items[i].cycles;
        estimate->executions.items[i] = cycles[STALL_SELECTED] / estimate->warps[estimate->main];
        for (unsigned reason = 0; cycles[STALL_SELECTED] > 0 && reason < STALL_COUNT; reason++)
            by_reason[reason] += cycles_for(&estimate->totals.items[i], reason);
    }
    for (unsigned reason = 0; reason < STALL_COUNT; reason++) all += by_reason[reason];
    for (unsigned reason = 0; reason < STALL_COUNT; reason++) {
        for (size_t i = 0; by_reason[reason] > 0 && i < count; i++) {
            const double cell = cycles_for(&estimate->totals.items[i], reason);
            if (cell == 0) continue;
            const uint64_t reached = (uint64_t)((sum += cell) / all * (double)estimate->cycles + 0.5);
            const uint64_t share = MIN(MAX(reached, given), estimate->cycles) - given;
            given += share;
            estimate->stalls[reason] += estimate->by_instruction.items[i].cycles[reason] = share;
        }
    }
}

static unsigned warps_in_loop(const struct estimate *estimate, const struct route_loop *loop) {
    const unsigned warps = estimate->warps[estimate->main];
    const struct warp_role *role = estimate->roles.of;
    while (loop->first_step >= role->end_step) role++;
    if (estimate->main == RUN_ALONE || !estimate->follows_trace) return warps;
    return warps / estimate->occupancy.block_warps * (unsigned)__builtin_popcount(role->warps);
}

// With instructions missing, the control bits of the rest mean nothing, so a scoreboard stands in for them.
static void analyse_loops(struct estimate *estimate, struct run_request run) {
    bool *is_overhead = allocate_zeroed(estimate->route.steps.count, sizeof(bool));
    run.free_steps = is_overhead;
    for (uint32_t index = 0; index < estimate->loops.count; index++) {
        struct loop_estimate *loop = &estimate->loops.items[index];
        const struct route_loop *place = &estimate->route.loops.items[index];
        run.warps = warps_in_loop(estimate, place);
        find_mix(loop->mix, &run, place, is_overhead);
        find_critical_path(&loop->critical_path, &estimate->graph, &run, place);
        loop->cycles_without_overhead = time_iteration(estimate, run, index);
    }
    for (size_t index = estimate->loops.count; index-- > 0;) {
        struct loop_estimate *loop = &estimate->loops.items[index];
        const struct route_loop *place = &estimate->route.loops.items[index];
        loop->cycles_without_overhead = MIN(loop->cycles_without_overhead, loop->timings[estimate->main].cycles);
        for (uint32_t around = place->parent, repeats = 1; around != NO_LOOP && repeats > 0;
             around = estimate->route.loops.items[around].parent) {
            estimate->loops.items[around].cycles_without_overhead +=
                (double)repeats * (double)(place->trips - place->simulated_trips) * loop->cycles_without_overhead;
            repeats *= (uint32_t)estimate->route.loops.items[around].simulated_trips;
        }
    }
    free(is_overhead);
}

static void forget_loops(struct estimate *estimate) {
    FOR_EACH (struct loop_estimate, loop, estimate->loops) free(loop->critical_path.chain.items);
    estimate->loops.count = 0;
}

static bool check_launch(const struct estimate *estimate, const struct kernel *kernel, struct text *error) {
    const struct occupancy *occupancy = &estimate->occupancy;
    const uint32_t *required = kernel->resources.block;
    if (!estimate->has_launch) return true;
    if (MAX(estimate->launch.grid[1], estimate->launch.grid[2]) > UINT16_MAX)
        return fail(error, "the launch does not fit: a grid's Y and Z are at most %d", UINT16_MAX);
    if (occupancy->block_is_assumed)
        return fail(error, "a launch needs --block, since the kernel does not say its size");
    if (kernel->resources.most_threads && occupancy->block_threads > kernel->resources.most_threads)
        return fail(error, "the launch does not fit: a block has %u threads, and the kernel's bound is %u",
                    occupancy->block_threads, kernel->resources.most_threads);
    if (estimate->launch.block[2] > DEEPEST_BLOCK)
        return fail(error, "the launch does not fit: a block's Z is at most %d", DEEPEST_BLOCK);
    if (required[0] && occupancy->block_threads != required[0] * required[1] * required[2])
        return fail(error, "the launch does not fit: the kernel requires blocks of %u,%u,%u", required[0], required[1],
                    required[2]);
    if (occupancy->blocks > 0) return true;
    const uint32_t *parameters = estimate->parameters.values;
    const uint64_t shared = parameters[PARAMETER_SM_SHARED] * UINT64_C(1024);
    const uint64_t fixed = (uint64_t)MAX(kernel->resources.shared_bytes, parameters[PARAMETER_LEAST_SHARED]) +
                           parameters[PARAMETER_RESERVED_SHARED];
    if (occupancy->block_shared_bytes > shared)
        return fail(error,
                    "the launch does not fit: a block has %u bytes of dynamic shared memory, and its other %ju leave "
                    "room for %ju",
                    parameters[PARAMETER_DYNAMIC_SHARED], (uintmax_t)fixed, (uintmax_t)(shared - MIN(shared, fixed)));
    return fail(error,
                "the launch does not fit: a block of %u threads with %u registers each is too much for an SM (%s); use "
                "a smaller block, or compile with __launch_bounds__(%u)",
                occupancy->block_threads, occupancy->registers, occupancy->limit, occupancy->block_threads);
}

static bool plan_warps(struct estimate *estimate, const struct kernel *kernel, bool cooperates, struct text *error) {
    const struct settings *settings = estimate->settings;
    struct occupancy *occupancy = &estimate->occupancy;
    *occupancy = occupancy_of(kernel, &estimate->launch, estimate->parameters.values);
    estimate->is_misfit = !check_launch(estimate, kernel, error);
    if (estimate->is_misfit) return false;
    unsigned warps = settings->warps ? settings->warps : occupancy->warps;
    // Without a known block, the warps that were asked for are one.
    if (settings->warps && warps <= MOST_BLOCK_THREADS / WARP_LANES && occupancy->block_is_assumed &&
        estimate->parameters.bases[PARAMETER_BLOCK_THREADS] != BASIS_NONE)
        occupancy->block_threads = (occupancy->block_warps = warps) * WARP_LANES;
    const bool needs_blocks = estimate->has_launch || (cooperates && settings->warps != 1);
    if (needs_blocks) warps = MAX(warps / occupancy->block_warps, 1) * occupancy->block_warps;
    if (estimate->has_launch) {
        const double blocks = (double)estimate->launch.grid[0] * estimate->launch.grid[1] * estimate->launch.grid[2];
        warps = (unsigned)MIN(warps,
                              ceil(blocks / estimate->parameters.values[PARAMETER_GPU_SMS]) * occupancy->block_warps);
    }
    estimate->warps[RUN_ALONE] = 1;
    estimate->warps[RUN_CROWDED] = warps;
    estimate->main = settings->warps > 1 || needs_blocks ? RUN_CROWDED : RUN_ALONE;
    return true;
}

static bool uses_other_meetings(const struct kernel *kernel) {
    FOR_EACH (const struct instruction, instruction, kernel->instructions) {
        const enum timing_effect effect = behaviour_of(instruction)->effect;
        if (effect == EFFECT_PHASE_WAIT || effect == EFFECT_BARRIER_ARRIVE || effect == EFFECT_RESIZE ||
            effect == EFFECT_MMA || effect == EFFECT_PAIRED_MMA)
            return true;
    }
    return false;
}

// What the first warp's route says about the need for a trace.
struct route_survey {
    bool has_decided_branch;  // which may have been decided by the warp's number
    bool has_assumed_trips;
    bool leaves_out_work;  // a loop, or every matrix operation
};

static struct route_survey survey_route(const struct estimate *estimate) {
    struct route_survey survey = {.leaves_out_work = skips_matrix_work(estimate)};
    FOR_EACH (const struct branch_choice, choice, estimate->route.choices)
        survey.has_decided_branch |= choice->reason == BRANCH_DERIVED;
    FOR_EACH (const struct route_loop, loop, estimate->route.loops)
        survey.has_assumed_trips |= loop->source == TRIPS_ASSUMED;
    for (uint32_t i = 0; i < estimate->nest.list.count; i++) {
        const uint32_t header = estimate->nest.list.items[i].header;
        survey.leaves_out_work |= !estimate->guesses.polls.items[i] && !estimate->values->is_reached.items[header];
    }
    return survey;
}

static bool find_paths(struct estimate *estimate, bool cooperates, bool needs_crowd) {
    const struct route_request request = {
        &estimate->guesses,
        estimate->settings,
        {.outcomes = estimate->values->outcomes.items, .trips = estimate->values->trips.items}};
    const unsigned block_warps = estimate->occupancy.block_warps, warps = estimate->warps[RUN_CROWDED];
    route_clear(&estimate->route);
    if (!route_add(&estimate->route, &request)) return false;
    estimate->roles = (struct roles){1,
                                     {{.warps = UINT32_MAX >> (WARP_LANES - MIN(block_warps, WARP_LANES)),
                                       .end_step = (uint32_t)estimate->route.steps.count}}};
    const struct route_survey survey = survey_route(estimate);
    const bool must_follow =
        cooperates || estimate->has_launch || estimate->parameters.values[PARAMETER_MEMORY] == LEVEL_AUTO;
    const bool may_differ = survey.has_decided_branch && block_warps > 1,
               leads_with_work = must_follow || (may_differ && survey.leaves_out_work);
    const bool all_warps = leads_with_work || (may_differ && needs_crowd);
    estimate->has_trace = (all_warps || survey.has_assumed_trips) && block_warps <= WARP_LANES;
    estimate->follows_trace = false;
    if (!estimate->has_trace) return true;
    const uint32_t whole_block = estimate->roles.of[0].warps;
    const enum trace_scope scope = must_follow ? TRACE_FOR_CROWD : all_warps ? SKETCH_OF_BLOCK : SKETCH_OF_WARP;
    trace_kernel(estimate, scope);
    if (!find_roles(&estimate->roles, &estimate->route,
                    &(struct role_request){&request, &estimate->guide, &estimate->trace, estimate->operations.items,
                                           .is_counted = has_executions(estimate->guesses.kernel->counts),
                                           .leads_with_work = leads_with_work, .is_sketch = !must_follow}))
        return false;
    if (!all_warps) estimate->roles.of[0].warps = whole_block;
    estimate->follows_trace = all_warps && (must_follow || estimate->roles.count > 1) && warps % block_warps == 0;
    if (estimate->follows_trace && !must_follow && needs_crowd) trace_kernel(estimate, TRACE_FOR_CROWD);
    if (must_follow) learn_from_trace(estimate);
    return true;
}

// The instructions that the first role issues, without the last trips that end before a loop's bottom.
static double fewest_issues(const struct route *route) {
    double runs[DEEPEST_NEST + 1] = {1}, issues = 0;
    unsigned depth = 0;
    for (const struct step *step = route->steps.items; step->kind != STEP_END; step++) {
        if (step->kind == STEP_INSTRUCTION) issues += runs[depth];
        if (step->kind == STEP_REPEAT) depth--;
        if (step->kind != STEP_ENTER) continue;
        const struct route_loop *loop = &route->loops.items[step->subject];
        const bool ends_at_bottom = route->steps.items[loop->last_step - 1].kind == STEP_LEAVE;
        runs[depth + 1] = runs[depth] * (double)(loop->trips - !ends_at_bottom);
        depth++;
    }
    return issues;
}

static bool prepare(struct estimate *estimate, const struct kernel *kernel, const struct cfg *cfg, enum detail detail,
                    struct text *error) {
    const bool cooperates = uses_other_meetings(kernel);
    estimate->parameters = parameters_for(kernel, estimate->settings);
    estimate->has_launch = has_launch(kernel, estimate->settings);
    estimate->simulated = estimate->inferred_arguments = 0;
    describe_launch(&estimate->launch, kernel, estimate->settings);
    if (!plan_warps(estimate, kernel, cooperates, error)) return false;
    loops_find(&estimate->nest, cfg);
    estimate->values = estimate->lent_values ? estimate->lent_values : &estimate->own_values;
    if (!estimate->lent_values)
        find_values(&estimate->own_values, kernel, cfg, &estimate->nest, &estimate->launch, true);
    make_guesses(&estimate->guesses, kernel, cfg, &estimate->nest);
    RESIZE(estimate->operations, kernel->instructions.count);
    RESIZE_ZEROED(estimate->resolved, kernel->instructions.count);
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        find_operation(&estimate->operations.items[i], kernel, i, estimate->parameters.values,
                       &estimate->values->accesses.items[i]);
        prepare_for_core(&estimate->operations.items[i], kernel, i);
    }
    if (!find_paths(estimate, cooperates, detail == DETAIL_ALL || estimate->main == RUN_CROWDED))
        return fail(error, "its loops nest more than %d deep", DEEPEST_NEST);
    if (!estimate->follows_trace && fewest_issues(&estimate->route) > MOST_CYCLES) return fail_as_too_long(error);
    forget_loops(estimate);
    RESIZE_ZEROED(estimate->loops, estimate->route.loops.count);
    return true;
}

static bool time_run(struct estimate *estimate, struct run_request run, enum run_kind kind, bool with_loops,
                     struct timing *timing, struct text *error) {
    const bool is_kept = timing == &estimate->timings[kind];
    run.warps = estimate->warps[kind];
    if (kind == RUN_CROWDED && estimate->follows_trace)
        return time_trace(estimate, run, is_kept ? kind : RUN_COUNT, timing, is_kept ? &estimate->whole : NULL, error);
    run.is_mirrored = kind != estimate->main && run.warps > SUB_CORE_COUNT && run.warps % SUB_CORE_COUNT == 0;
    if (!time_route(estimate, run, with_loops ? kind : RUN_COUNT, timing, error)) return false;
    if (is_kept && kind == estimate->main && (!estimate->follows_trace || estimate->roles.count == 1))
        estimate->roles.of[0].timing = *timing;
    return true;
}

// The ideal machine needs no .reuse to keep a value.
static bool time_ideal(struct estimate *estimate, struct run_request run, struct text *error) {
    struct isa_parameters ideal = estimate->parameters;
    struct timing timing = {0};
    struct operation *operations = reallocate(NULL, estimate->operations.count + 1, sizeof *operations);
    ideal.values[PARAMETER_DEPENDENCES] = BY_SCOREBOARD;
    for (size_t i = 0; i < estimate->operations.count; i++) {
        operations[i] = estimate->operations.items[i];
        forget_control_bits(&operations[i], ideal.values);
    }
    run.parameters = ideal.values;
    run.operations = operations;
    const bool timed = time_run(estimate, run, estimate->main, false, &timing, error);
    estimate->ideal_cycles = (uint64_t)timing.cycles;
    if (timed) analyse_loops(estimate, run);
    free(operations);
    return timed;
}

bool estimate_cycles(struct estimate *estimate, const struct kernel *kernel, const struct cfg *cfg,
                     const struct settings *settings, enum detail detail, struct text *error) {
    estimate->settings = settings;
    estimate->detail = detail;
    estimate->is_misfit = false;
    if (kernel->counts && !kernel->counts->grid[0])
        return fail(error, "the report has no grid for this launch, so it did not run");
    if (!prepare(estimate, kernel, cfg, detail, error)) return false;
    const enum run_kind main = estimate->main, other = main == RUN_ALONE ? RUN_CROWDED : RUN_ALONE;
    const struct run_request run = {.kernel = kernel,
                                    .operations = estimate->operations.items,
                                    .route = &estimate->route,
                                    .parameters = estimate->parameters.values,
                                    .block_warps = estimate->occupancy.block_warps,
                                    .endless_loop = NO_LOOP};
    if (detail == DETAIL_ALL && !time_run(estimate, run, other, true, &estimate->timings[other], error)) return false;
    struct run_request watched = run;
    const struct core_view timeline = timeline_into(&estimate->timeline, run.operations, settings->timeline);
    if (detail == DETAIL_ALL || settings->timeline) watched.views[0] = timeline;
    watched.reports_counters = settings->timeline;
    if (!time_run(estimate, watched, main, detail >= DETAIL_LOOPS, &estimate->timings[main], error)) return false;
    estimate->cycles = (uint64_t)estimate->timings[main].cycles;
    if (detail > DETAIL_TOTAL) share_out_cycles(estimate);
    return detail != DETAIL_ALL || time_ideal(estimate, run, error);
}

void estimate_free(struct estimate *estimate) {
    forget_loops(estimate);
    loops_free(&estimate->nest);
    values_free(&estimate->own_values);
    route_free(&estimate->route);
    guesses_free(&estimate->guesses);
    guide_free(&estimate->guide);
    trace_free(&estimate->trace);
    core_free(&estimate->core);
    dependence_graph_free(&estimate->graph);
    void *arrays[] = {estimate->launch.constants.items,
                      estimate->operations.items,
                      estimate->loops.items,
                      estimate->by_instruction.items,
                      estimate->executions.items,
                      estimate->rows.items,
                      estimate->totals.items,
                      estimate->resolved.items,
                      estimate->timeline.events.items,
                      estimate->timeline.clock_reads.items,
                      estimate->progress.block_starts.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    *estimate = (struct estimate){0};
}
