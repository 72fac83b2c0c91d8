// needless-wait and shared-counter.
//
// Where a wait also holds for slower producers that its instruction does not need, those can move to a free counter.
// Whatever their increments used to cover is then in flight a little longer, so the wait for the new counter goes on
// the first instruction that touches any of it, and on every other wait that they could reach.
#include <stdlib.h>

#include "rules/perf/perf.h"

enum { MOST_MOVED = 16, MOST_OUTSTANDING = 256, FARTHEST_USE = 64 };
// Less is within the error of the estimate.
enum { LEAST_DELAY = 3 };
// It takes more where the counters must be rearranged, or where the delay comes only with a miss.
enum { LEAST_DOUBTFUL_DELAY = 20 };

void check_needless_waits(struct checker *checker) {
    struct survey *survey = &checker->survey;
    struct findings *findings = &checker->verdict.findings;
    const struct kernel *kernel = survey->kernel;
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const unsigned needless =
            kernel->instructions.items[i].control.wait_mask & ALL_COUNTERS & ~survey->places.items[i].busy;
        if (!needless || survey->places.items[i].block == NO_BLOCK) continue;
        struct finding *finding = add_finding(findings, &rule_needless_wait, i);
        struct text names = {0};
        for (unsigned rest = needless; rest; rest &= rest - 1)
            text_format(&names, "%sSB%d",
                        names.length == 0   ? ""
                        : rest & (rest - 1) ? ", "
                                            : " and ",
                        __builtin_ctz(rest));
        describe(&finding->message, kernel, "%O waits on %s, which %s zero on every path here", i, names.chars,
                 needless & (needless - 1) ? "are" : "is");
        describe(&finding->fix, kernel, "remove %s from the wait mask %A", names.chars, i);
        edit_control(finding, kernel, i)->wait_mask &= (uint8_t)~needless;
        text_free(&names);
    }
}

struct sharing {
    struct survey *survey;
    struct findings *findings;
    const uint8_t *shared;  // by instruction: the counters that it waits on, and that several operations may hold up
    uint32_t wait;
    unsigned counter;
    unsigned miss;  // the cycles that are added to a load from global memory
    const struct outstanding *list;
    size_t count;
    uint32_t moved[MOST_MOVED];
    unsigned moved_count;
    unsigned taken;  // counters that are not free to move to
    ARRAY(uint32_t) other_waits;
};

static const struct instruction *instruction_at(const struct sharing *sharing, uint32_t index) {
    return &sharing->survey->kernel->instructions.items[index];
}

static bool touches(const struct sharing *sharing, uint32_t index, const struct outstanding *access) {
    const struct instruction *instruction = instruction_at(sharing, index);
    for (unsigned i = access->is_write ? 0 : instruction->read_count; i < instruction->access_count; i++)
        if (access_overlaps(accesses_of(sharing->survey->kernel, instruction)[i], access->access.first,
                            access->access.count))
            return true;
    return false;
}

static bool counts_itself(const struct sharing *sharing, const struct outstanding *access) {
    const struct control control = instruction_at(sharing, access->producer)->control;
    return control.write_counter == sharing->counter || (!access->is_write && control.read_counter == sharing->counter);
}

// The cycles for which a producer keeps the counter up after the waiting instruction is otherwise ready.
static int64_t lateness(const struct sharing *sharing, uint32_t producer) {
    const struct survey *survey = sharing->survey;
    const struct operation *operation = &survey->operations.items[producer];
    const struct place *wait = &survey->places.items[sharing->wait];
    const struct place *before = wait - (sharing->wait > 0);
    int64_t elapsed = (int64_t)(MIN(wait->issue - wait->waited,
                                    before->issue + survey->operations.items[before - survey->places.items].gap) -
                                survey->places.items[producer].issue);
    if (producer >= sharing->wait) {
        const uint32_t loop = survey->loops.innermost.items[wait->block];
        if (loop == NO_LOOP || !loop_holds(&survey->loops, loop, survey->places.items[producer].block)) return 0;
        const struct block *first = &survey->cfg->blocks.items[survey->loops.list.items[loop].header];
        const struct block *last = &survey->cfg->blocks.items[survey->loops.list.items[loop].last_block];
        if (first->first > sharing->wait || last->first == last->end || last->end <= producer) return 0;
        elapsed += (int64_t)(survey->places.items[last->end - 1].issue - survey->places.items[first->first].issue) +
                   survey->operations.items[last->end - 1].gap;
    }
    return MAX((operation->control.write_counter == sharing->counter
                    ? operation->latency + (operation->is_slow ? sharing->miss : 0)
                    : operation->release) -
                   MAX(elapsed, 0),
               0);
}

static bool is_moved(const struct sharing *sharing, uint32_t producer) {
    for (unsigned i = 0; i < sharing->moved_count; i++)
        if (sharing->moved[i] == producer) return true;
    return false;
}

// Whether `later` surely issues between the access and the wait, and cannot finish before it.
static bool covers(const struct sharing *sharing, uint32_t later, const struct outstanding *access) {
    const struct place *places = sharing->survey->places.items;
    const uint32_t block = places[sharing->wait].block;
    const struct control control = instruction_at(sharing, later)->control;
    const bool in_between =
        later < sharing->wait && places[later].block == block &&
        (access->producer < later || access->producer >= sharing->wait || places[access->producer].block != block);
    const bool counts =
        control.write_counter == sharing->counter || (!access->is_write && control.read_counter == sharing->counter);
    return in_between && counts &&
           stays_behind(behaviour_of(instruction_at(sharing, later)), access->queue, access->is_write);
}

static bool stays_covered(const struct sharing *sharing, const struct outstanding *access) {
    if (!(access->counters >> sharing->counter & 1) ||
        (counts_itself(sharing, access) && !is_moved(sharing, access->producer)))
        return true;
    for (size_t i = 0; i < sharing->count; i++)
        if (!is_moved(sharing, sharing->list[i].producer) && covers(sharing, sharing->list[i].producer, access))
            return true;
    return false;
}

// Returns how long the instruction must wait for what it needs, or -1 if it needs nothing that this counter tracks.
static int64_t needed_lateness(const struct sharing *sharing, uint32_t *needed) {
    int64_t latest = -1;
    for (const struct outstanding *access = sharing->list; access < sharing->list + sharing->count; access++) {
        if (!(access->counters >> sharing->counter & 1) || !touches(sharing, sharing->wait, access)) continue;
        uint32_t counted = counts_itself(sharing, access) ? access->producer : NO_INSTRUCTION;
        for (size_t i = 0; counted != access->producer && i < sharing->count; i++)
            if (covers(sharing, sharing->list[i].producer, access)) counted = MIN(counted, sharing->list[i].producer);
        if (counted == NO_INSTRUCTION) return -1;
        if (lateness(sharing, counted) > latest) *needed = counted;
        latest = MAX(latest, lateness(sharing, counted));
    }
    return latest;
}

// Returns how much later than `enough` the slowest of them is, and puts that one first.
static int64_t choose_moved(struct sharing *sharing, uint32_t needed, int64_t enough) {
    int64_t slowest = enough;
    sharing->moved_count = 0;
    for (const struct outstanding *access = sharing->list; access < sharing->list + sharing->count; access++) {
        if (!counts_itself(sharing, access) || is_moved(sharing, access->producer)) continue;
        const int64_t late = lateness(sharing, access->producer);
        const bool whole = instruction_at(sharing, access->producer)->control.write_counter == sharing->counter;
        if (late <= enough || (whole && !access->is_write) || covers(sharing, needed, access)) continue;
        if (sharing->moved_count == MOST_MOVED) return 0;
        sharing->moved[sharing->moved_count++] = access->producer;
        if (late > slowest) SWAP(sharing->moved[0], sharing->moved[sharing->moved_count - 1]);
        slowest = MAX(slowest, late);
    }
    return slowest - enough;
}

static uint32_t first_touch(const struct sharing *sharing, const struct outstanding *access, uint32_t end) {
    uint32_t index = sharing->wait;
    while (index < end && !touches(sharing, index, access)) index++;
    return index;
}

// At a join one producer's fact stands for another's about the same registers, so the list may lack what a moved
// producer covers: its own accesses, and those of the uncounted operations before it.
static uint32_t first_touch_behind(const struct sharing *sharing, uint32_t moved, uint32_t end) {
    const struct survey *survey = sharing->survey;
    const uint32_t first = survey->cfg->blocks.items[survey->places.items[moved].block].first;
    for (uint32_t index = moved + 1; index-- > first && moved - index < FARTHEST_USE;) {
        const struct instruction *instruction = instruction_at(sharing, index);
        const bool has_own_counter = index != moved && counters_incremented(instruction->control);
        for (unsigned i = 0; !has_own_counter && i < instruction->access_count; i++) {
            const struct outstanding access = {.access = accesses_of(survey->kernel, instruction)[i],
                                               .is_write = i >= instruction->read_count};
            if (is_late(instruction, access.access, access.is_write)) end = first_touch(sharing, &access, end);
        }
        if (mask_wait(instruction).drained >> sharing->counter & 1) break;
    }
    return end;
}

// A wait before such an instruction may be all that keeps a load from seeing memory after it has been handed on.
static bool orders_memory(const struct survey *survey, uint32_t index) {
    return survey->operations.items[index].pipe == UNIT_CONTROL ||
           survey->operations.items[index].traits & TRAIT_HANDS_OVER;
}

static uint32_t find_first_use(struct sharing *sharing) {
    const struct survey *survey = sharing->survey;
    const uint32_t last =
        MIN(survey->cfg->blocks.items[survey->places.items[sharing->wait].block].end - 1, sharing->wait + FARTHEST_USE);
    uint32_t use = sharing->wait;
    while (use < last && !orders_memory(survey, use)) use++;
    for (const struct outstanding *access = sharing->list; access < sharing->list + sharing->count; access++)
        if (!stays_covered(sharing, access)) use = first_touch(sharing, access, use);
    for (unsigned i = 0; i < sharing->moved_count; i++) use = first_touch_behind(sharing, sharing->moved[i], use);
    for (uint32_t i = sharing->wait; i <= use; i++) sharing->taken |= counters_touched(instruction_at(sharing, i));
    return use;
}

static enum walk_verdict follow_moved(void *context, uint32_t index) {
    struct sharing *sharing = context;
    const struct instruction *instruction = instruction_at(sharing, index);
    sharing->taken |= counters_touched(instruction) | sharing->survey->places.items[index].busy;
    if (!(wait_of(instruction).drained >> sharing->counter & 1)) return WALK_ON;
    if (index != sharing->wait) PUSH(sharing->other_waits, index);
    return WALK_STOP;
}

static void propose_counter(const struct sharing *sharing, struct finding *finding, uint32_t use) {
    const struct kernel *kernel = sharing->survey->kernel;
    const uint8_t free_counter = (uint8_t)__builtin_ctz(~sharing->taken);
    text_add(&finding->fix, "give ");
    for (unsigned i = 0; i < sharing->moved_count; i++) {
        struct control *control = edit_control(finding, kernel, sharing->moved[i]);
        if (control->write_counter == sharing->counter) control->write_counter = free_counter;
        if (control->read_counter == sharing->counter) control->read_counter = free_counter;
        describe(&finding->fix, kernel, "%sthe %O %A",
                 i == 0                         ? ""
                 : i + 1 < sharing->moved_count ? ", "
                                                : " and ",
                 sharing->moved[i], sharing->moved[i]);
    }
    describe(&finding->fix, kernel, " the free counter SB%u, and wait on that %A", free_counter, use);
    edit_control(finding, kernel, use)->wait_mask |= (uint8_t)(1U << free_counter);
    FOR_EACH (const uint32_t, other, sharing->other_waits) {
        struct control *control = edit_control(finding, kernel, *other);
        if (!(control->wait_mask >> free_counter & 1)) describe(&finding->fix, kernel, " and %A", *other);
        control->wait_mask |= (uint8_t)(1U << free_counter);
    }
}

// The later increments of the counter, if none of them can be undone before the needed one; otherwise 0.
static unsigned count_in_order(const struct sharing *sharing, uint32_t needed) {
    const struct isa_behaviour *first = behaviour_of(instruction_at(sharing, needed));
    unsigned later = 0;
    if (needed > sharing->wait ||
        sharing->survey->places.items[needed].block != sharing->survey->places.items[sharing->wait].block)
        return 0;
    for (uint32_t i = needed + 1; i < sharing->wait; i++) {
        const struct instruction *instruction = instruction_at(sharing, i);
        if (instruction->control.write_counter == sharing->counter)
            later += stays_behind(behaviour_of(instruction), first->write_queue, true);
    }
    return later;
}

// The cycles of work that could go on until the later wait. An exit waits for no load.
static uint64_t room_before(const struct sharing *sharing, uint32_t use) {
    const struct place *places = sharing->survey->places.items;
    const uint64_t ready = places[use].issue - places[use].waited;
    if (sharing->taken == ALL_COUNTERS && behaviour_of(instruction_at(sharing, use))->flow == FLOW_EXIT &&
        instruction_at(sharing, use)->guard == GUARD_ALWAYS)
        return UINT64_MAX;
    return ready - MIN(places[sharing->wait].issue, ready - 1);
}

static void check_counter(struct sharing *sharing) {
    struct survey *survey = sharing->survey;
    const struct kernel *kernel = survey->kernel;
    uint32_t needed = NO_INSTRUCTION;
    sharing->miss = 0;
    const int64_t enough = needed_lateness(sharing, &needed);
    int64_t extra = enough < 0 ? 0 : choose_moved(sharing, needed, enough);
    // A result from on the chip should not depend on whether a load hits.
    if (enough >= 0 && extra < LEAST_DELAY && !survey->operations.items[needed].is_slow && assumes_hits(survey)) {
        sharing->miss = survey->parameters.values[PARAMETER_L2_LATENCY];
        extra = choose_moved(sharing, needed, enough);
    }
    if (extra < LEAST_DELAY) return;
    sharing->taken = survey->counted_down;
    sharing->other_waits.count = 0;
    const uint32_t use = find_first_use(sharing);
    for (unsigned i = 0; i < sharing->moved_count; i++) {
        sharing->taken |=
            survey->places.items[sharing->moved[i]].busy | counters_touched(instruction_at(sharing, sharing->moved[i]));
        if (use == sharing->wait || !walk_forward(survey, sharing->moved[i], follow_moved, sharing)) return;
    }
    const uint64_t cycles = MIN((uint64_t)extra, room_before(sharing, use));
    unsigned later = sharing->taken == ALL_COUNTERS ? count_in_order(sharing, needed) : 0;
    if (later > 0 && cycles <= own_stall_of(TRAIT_DEPBAR)) later = 0;
    if ((sharing->miss || (sharing->taken == ALL_COUNTERS && later == 0)) && cycles < LEAST_DOUBTFUL_DELAY) return;
    struct finding *finding = add_finding(sharing->findings, &rule_shared_counter, sharing->wait);
    finding->cycles = (uint32_t)cycles - (later ? own_stall_of(TRAIT_DEPBAR) : 0);
    finding->related = sharing->moved[0];
    finding->related_label = "not needed yet";
    finding->label = "waited for here";
    describe(&finding->message, kernel,
             "%O needs the %O %A, but its wait on SB%u also holds for %O, which ends about %u cycle%s later",
             sharing->wait, needed, needed, sharing->counter, sharing->moved[0], (unsigned)extra,
             plural((size_t)extra));
    if (sharing->miss) text_add(&finding->message, " if it misses L1");
    if (sharing->taken != ALL_COUNTERS)
        propose_counter(sharing, finding, use);
    else if (later == 0)
        describe(&finding->fix, kernel,
                 "no counter is free; let operations that are needed together share one, so that the %O %A has its "
                 "own, and wait for that %A",
                 sharing->moved[0], sharing->moved[0], use);
    else
        describe(&finding->fix, kernel,
                 "no counter is free; put DEPBAR.LE SB%u, %u before the %O, and move its wait to the %O %A",
                 sharing->counter, later, sharing->wait, use, use);
}

static void before_wait(void *context, uint32_t index, const struct outstanding *list, size_t count) {
    struct sharing *sharing = context;
    if (count < 2 || count > MOST_OUTSTANDING) return;
    sharing->wait = index;
    sharing->list = list;
    sharing->count = count;
    for (unsigned rest = sharing->shared[index]; rest; rest &= rest - 1) {
        sharing->counter = (unsigned)__builtin_ctz(rest);
        check_counter(sharing);
    }
}

// What is busy at a block's entry may be so for any number of operations.
static void find_shared(const struct checker *checker, const struct block *block, uint8_t *shared) {
    const struct survey *survey = &checker->survey;
    unsigned several = survey->places.items[block->first].busy;
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct control control = survey->kernel->instructions.items[i].control;
        const unsigned busy = survey->places.items[i].busy;
        if (checker->skips_screens) several = ALL_COUNTERS;
        if (!orders_memory(survey, i)) shared[i] = (uint8_t)(control.wait_mask & several & ~survey->counted_down);
        const bool is_seen = i == 0 || increment_shows(survey->kernel->instructions.items[i - 1].control);
        const unsigned drained = is_seen ? control.wait_mask : 0;
        several = (several | (busy & counters_incremented(control))) & ~drained;
    }
}

void check_shared_counters(struct checker *checker) {
    struct survey *survey = &checker->survey;
    uint8_t *shared = allocate_zeroed(survey->kernel->instructions.count, sizeof *shared);
    FOR_EACH (const struct block, block, survey->cfg->blocks)
        if (block->first < block->end && !survey->places.items[block->first].is_copied)
            find_shared(checker, block, shared);
    struct sharing sharing = {.survey = survey, .findings = &checker->verdict.findings, .shared = shared};
    observe_waits(checker->finder.counters, &(struct wait_observer){&sharing, before_wait, shared});
    free(sharing.other_waits.items);
    free(shared);
}
