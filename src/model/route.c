// At a branch, the user's word comes first, then what the value domain proves. Failing both, the way that does not
// start with a call or a trap is taken, and of two such the one with more work ahead: that passes over early exits.
#include "model/route.h"

#include <stdlib.h>

#include "flow/transfer.h"

enum { INNER_TRIPS = 10, OUTER_TRIPS = 2, LONGEST_SLOW_PATH = 12, LONGEST_POLL = 24, LOOP_WEIGHT = 4 };

struct chooser {
    const struct route_request *request;
    struct route *route;
    uint64_t *work_ahead;  // by block
    bool *polls;           // by loop
    bool too_deep;
};

// The best place so far to leave the loop that is being walked.
struct way_out {
    uint32_t step;
    uint32_t target;
    int merit;
};

static const struct block *block_at(const struct chooser *chooser, uint32_t index) {
    return &chooser->request->cfg->blocks.items[index];
}

static struct transfer transfer_of(const struct chooser *chooser, const struct block *block) {
    if (block->first == block->end) return (struct transfer){TRANSFER_NONE, true, NO_INSTRUCTION};
    return transfer_at(chooser->request->kernel, block->end - 1);
}

static bool writes_address_of(const struct kernel *kernel, const struct block *block, const struct instruction *load) {
    for (uint32_t i = block->first; i < block->end; i++)
        for (unsigned j = 0; j < load->read_count && has_trait(load, TRAIT_COUNTED); j++)
            if (accesses_of(kernel, load)[j].first < FIRST_UR &&
                operand_width(kernel, &kernel->instructions.items[i], accesses_of(kernel, load)[j].first, true) &&
                j == (load->guard != GUARD_ALWAYS))
                return true;
    return false;
}

// A small loop that looks at one place again and again.
static bool loop_polls(const struct chooser *chooser, uint32_t index) {
    const struct kernel *kernel = chooser->request->kernel;
    const struct loop *loop = &chooser->request->loops->list.items[index];
    size_t length = 0;
    bool polls = false;
    if (loop->ranks > 1 || loop->last_block - loop->header > LONGEST_POLL) return false;
    for (uint32_t at = loop->header; at <= loop->last_block; at++) {
        const struct block *block = block_at(chooser, at);
        if (!loop_holds(chooser->request->loops, index, at)) continue;
        length += block->end - block->first;
        for (uint32_t i = block->first; length <= LONGEST_POLL && i < block->end; i++) {
            const struct instruction *instruction = &kernel->instructions.items[i];
            polls |= has_trait(instruction, TRAIT_POLLS) &&
                     (has_trait(instruction, TRAIT_EXTERNAL) || !writes_address_of(kernel, block, instruction));
        }
    }
    return polls && length <= LONGEST_POLL;
}

static bool is_slow_path(const struct chooser *chooser, uint32_t index) {
    const struct block *block = block_at(chooser, index);
    const struct transfer transfer = transfer_of(chooser, block);
    const uint32_t loop = loop_at(chooser->request->loops, index);
    if (loop != NO_LOOP) return chooser->polls[loop] && block->predecessor_count == 2;
    const bool calls = transfer.kind == TRANSFER_CALL || transfer.kind == TRANSFER_EXTERNAL_CALL;
    if (transfer.conditional || block->predecessor_count != 1) return false;
    for (uint32_t i = block->first; calls && i < block->end; i++)
        if (accesses_global(&chooser->request->kernel->instructions.items[i])) return false;
    return transfer.kind == TRANSFER_TRAP || (calls && block->end - block->first <= LONGEST_SLOW_PATH);
}

static const struct override *override_at(const struct override *items, size_t count, uint32_t address) {
    while (count-- > 0)
        if (items[count].key == address) return &items[count];
    return NULL;
}

// For a block that ends in a conditional jump, call or exit. Returns false if nothing but a guess can decide.
static bool is_settled(const struct chooser *chooser, uint32_t index, struct branch_choice *choice) {
    const struct route_request *request = chooser->request;
    const uint32_t last = block_at(chooser, index)->end - 1;
    const struct override *given = override_at(request->settings->branches.items, request->settings->branches.count,
                                               request->kernel->instructions.items[last].address);
    const enum branch_outcome outcome = request->values->outcomes.items[index];
    *choice = (struct branch_choice){last, given ? given->value : outcome == OUTCOME_TAKEN,
                                     given ? BRANCH_GIVEN : BRANCH_DERIVED};
    return given || outcome != OUTCOME_UNKNOWN;
}

static struct branch_choice guess(const struct chooser *chooser, const struct block *block, enum transfer_kind kind) {
    const uint32_t *next = successors_of(chooser->request->cfg, block);
    const uint32_t last = block->end - 1;
    if (kind != TRANSFER_JUMP || block->successor_count != 2)
        return (struct branch_choice){
            last, false, kind == TRANSFER_EXIT || kind == TRANSFER_RETURN ? BRANCH_EARLY_EXIT : BRANCH_SLOW_PATH};
    const bool slow[] = {
        is_slow_path(chooser, next[0]) || has_trait(&chooser->request->kernel->instructions.items[last], TRAIT_RARE),
        is_slow_path(chooser, next[1])};
    if (slow[0] != slow[1]) return (struct branch_choice){last, slow[1], BRANCH_SLOW_PATH};
    return (struct branch_choice){last, chooser->work_ahead[next[0]] > chooser->work_ahead[next[1]], BRANCH_MORE_WORK};
}

// The successor to go on with, among those in `loop` that lie ahead or are its header; NO_BLOCK if there is none.
static uint32_t choose_next(const struct chooser *chooser, uint32_t index, uint32_t loop,
                            struct branch_choice *choice) {
    const struct loops *loops = chooser->request->loops;
    const struct block *block = block_at(chooser, index);
    const uint32_t *next = successors_of(chooser->request->cfg, block);
    const struct transfer transfer = transfer_of(chooser, block);
    uint32_t best = NO_BLOCK;
    uint32_t open = 0;
    choice->instruction = NO_INSTRUCTION;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        if (!loop_holds(loops, loop, next[i]) || (next[i] <= index && loop_at(loops, next[i]) != loop)) continue;
        open++;
        if (best == NO_BLOCK || chooser->work_ahead[next[i]] > chooser->work_ahead[best]) best = next[i];
    }
    if (transfer.kind == TRANSFER_TABLE && open > 1)
        *choice = (struct branch_choice){block->end - 1, true, BRANCH_MORE_WORK};
    if (transfer.kind == TRANSFER_NONE || transfer.kind == TRANSFER_TABLE || !transfer.conditional || open == 0)
        return best;
    const bool is_exit = open < block->successor_count || (loop != NO_LOOP && transfer.kind == TRANSFER_EXIT);
    if (is_exit) return best;
    if (!is_settled(chooser, index, choice)) *choice = guess(chooser, block, transfer.kind);
    if (block->successor_count == 2) return next[!choice->taken];
    return choice->taken && transfer.kind != TRANSFER_EXTERNAL_CALL ? NO_BLOCK : best;
}

static void weigh_blocks(struct chooser *chooser) {
    const struct loops *loops = chooser->request->loops;
    for (uint32_t loop = 0; loop < loops->list.count; loop++) chooser->polls[loop] = loop_polls(chooser, loop);
    for (uint32_t index = (uint32_t)chooser->request->cfg->blocks.count; index-- > 0;) {
        const struct block *block = block_at(chooser, index);
        const uint32_t *next = successors_of(chooser->request->cfg, block);
        uint64_t ahead = 0;
        for (uint32_t i = 0; i < block->successor_count; i++)
            if (next[i] > index && !(block->successor_count == 2 && next[1 - i] > index &&
                                     is_slow_path(chooser, next[i]) && !is_slow_path(chooser, next[1 - i])))
                ahead = MAX(ahead, chooser->work_ahead[next[i]]);
        chooser->work_ahead[index] =
            ahead + (block->end - block->first) * (1 + (uint64_t)LOOP_WEIGHT * loop_depth(loops, index));
    }
}

static void add_step(struct route *route, enum step_kind kind, uint32_t subject) {
    PUSH(route->steps, (struct step){subject, (uint8_t)kind, false});
}

// The last way out is preferred, and one that stays in the loop around this one above all. One that the user says is
// taken outranks them.
static void offer_way_out(struct chooser *chooser, uint32_t loop, uint32_t target, bool insisted,
                          struct way_out *best) {
    const struct loops *loops = chooser->request->loops;
    const int merit = insisted                                                    ? 4
                      : target == NO_BLOCK                                        ? 1
                      : loop_holds(loops, loops->list.items[loop].parent, target) ? 3
                                                                                  : 2;
    if (merit < best->merit) return;
    *best = (struct way_out){(uint32_t)chooser->route->steps.count, target, merit};
    add_step(chooser->route, STEP_NOTHING, 0);
}

static void offer_exits(struct chooser *chooser, uint32_t index, uint32_t loop, struct way_out *best) {
    const struct block *block = block_at(chooser, index);
    const uint32_t *next = successors_of(chooser->request->cfg, block);
    const enum transfer_kind kind = transfer_of(chooser, block).kind;
    struct branch_choice choice = {0};
    const bool settled = kind != TRANSFER_NONE && is_settled(chooser, index, &choice);
    for (uint32_t i = 0; i < block->successor_count + (kind == TRANSFER_EXIT); i++) {
        const uint32_t target = i < block->successor_count ? next[i] : NO_BLOCK;
        const bool by_jump = target == NO_BLOCK || i + 1 < block->successor_count;
        if ((target != NO_BLOCK && loop_holds(chooser->request->loops, loop, target)) ||
            (settled && choice.taken != by_jump))
            continue;
        offer_way_out(chooser, loop, target, settled, best);
    }
}

static uint32_t walk_loop(struct chooser *chooser, uint32_t loop, uint32_t parent);

// Walks until the loop's back edge, or until there is no way on. Returns whether it got to the back edge.
static bool walk(struct chooser *chooser, uint32_t index, uint32_t loop, uint32_t own, struct way_out *way_out) {
    const struct loops *loops = chooser->request->loops;
    struct route *route = chooser->route;
    for (uint32_t from = index; index != NO_BLOCK; from = index) {
        const uint32_t inner = loop_at(loops, index);
        if (inner != NO_LOOP && inner != loop) {
            index = walk_loop(chooser, inner, own);
            if (index != NO_BLOCK && loop != NO_LOOP && !loop_holds(loops, loop, index))
                offer_way_out(chooser, loop, index, true, way_out);
            if (index == NO_BLOCK || !loop_holds(loops, loop, index)) return false;
        } else {
            struct branch_choice choice;
            const struct block *block = block_at(chooser, index);
            for (uint32_t i = block->first; i < block->end; i++) add_step(route, STEP_INSTRUCTION, i);
            if (block->first < block->end)
                LAST(route->steps).jumps =
                    transfer_of(chooser, block).kind == TRANSFER_JUMP && !transfer_of(chooser, block).conditional;
            if (loop != NO_LOOP) offer_exits(chooser, index, loop, way_out);
            index = choose_next(chooser, index, loop, &choice);
            if (choice.instruction != NO_INSTRUCTION) PUSH(route->choices, choice);
        }
        if (index <= from) return loop != NO_LOOP && index == loops->list.items[loop].header;
    }
    return false;
}

static uint32_t any_exit(const struct chooser *chooser, uint32_t index) {
    const struct loop *loop = &chooser->request->loops->list.items[index];
    for (uint32_t at = loop->last_block + 1; at-- > loop->header;) {
        const struct block *block = block_at(chooser, at);
        const uint32_t *next = successors_of(chooser->request->cfg, block);
        for (uint32_t i = 0; loop_holds(chooser->request->loops, index, at) && i < block->successor_count; i++)
            if (!loop_holds(chooser->request->loops, index, next[i])) return next[i];
    }
    return NO_BLOCK;
}

static void set_trips(const struct chooser *chooser, uint32_t loop, struct route_loop *entry, bool has_inner) {
    const struct settings *settings = chooser->request->settings;
    const struct override *given =
        override_at(settings->trips.items, settings->trips.count,
                    chooser->request->kernel->instructions.items[entry->instruction].address);
    const uint64_t derived = chooser->request->values->trips.items[loop];
    entry->source = given                  ? TRIPS_GIVEN
                    : chooser->polls[loop] ? TRIPS_UNKNOWABLE
                    : settings->all_trips  ? TRIPS_GIVEN
                    : derived              ? TRIPS_DERIVED
                                           : TRIPS_ASSUMED;
    if (entry->source == TRIPS_GIVEN) entry->trips = given ? given->value : settings->all_trips;
    if (entry->source == TRIPS_DERIVED) entry->trips = derived;
    if (entry->source == TRIPS_ASSUMED) entry->trips = has_inner ? OUTER_TRIPS : INNER_TRIPS;
}

// Returns the block after the loop.
static uint32_t walk_loop(struct chooser *chooser, uint32_t loop, uint32_t parent) {
    struct route *route = chooser->route;
    const uint32_t header = chooser->request->loops->list.items[loop].header;
    const uint32_t own = (uint32_t)route->loops.count;
    const uint32_t depth = parent == NO_LOOP ? 0 : route->loops.items[parent].depth + 1;
    chooser->too_deep |= depth >= DEEPEST_NEST;
    if (chooser->too_deep) return NO_BLOCK;
    PUSH(route->loops, (struct route_loop){NO_INSTRUCTION, (uint32_t)route->steps.count, .parent = parent,
                                           .depth = depth, .trips = 1});
    route->deepest = MAX(route->deepest, depth + 1);
    add_step(route, STEP_ENTER, own);
    struct way_out way_out = {0};
    const bool repeats = walk(chooser, header, loop, own, &way_out);
    const bool ends_early = way_out.merit == 4;
    if (way_out.merit == 0) offer_way_out(chooser, loop, repeats ? any_exit(chooser, loop) : NO_BLOCK, false, &way_out);
    route->steps.items[way_out.step] = (struct step){own, STEP_LEAVE, false};
    struct route_loop *entry = &route->loops.items[own];
    entry->last_step = (uint32_t)route->steps.count;
    add_step(route, STEP_REPEAT, own);
    for (uint32_t i = entry->last_step; i > entry->first_step; i--)
        if (route->steps.items[i].kind == STEP_INSTRUCTION) entry->instruction = route->steps.items[i].subject;
    if (entry->instruction == NO_INSTRUCTION) entry->instruction = 0;
    bool has_inner = false;
    for (uint32_t i = own + 1; i < route->loops.count && !has_inner; i++)
        has_inner = route->loops.items[i].source != TRIPS_UNKNOWABLE;
    if (repeats) set_trips(chooser, loop, entry, has_inner);
    if (!repeats || (ends_early && entry->source != TRIPS_GIVEN)) {
        entry->trips = 1;
        entry->source = TRIPS_DERIVED;
    }
    return way_out.target;
}

bool route_choose(struct route *route, const struct route_request *request) {
    struct chooser chooser = {request, route, allocate_zeroed(request->cfg->blocks.count, sizeof(uint64_t)),
                              allocate_zeroed(request->loops->list.count, sizeof(bool)), false};
    route->steps.count = route->loops.count = route->choices.count = route->deepest = 0;
    weigh_blocks(&chooser);
    uint32_t entry = 0;
    while (!block_at(&chooser, entry)->is_entry || block_at(&chooser, entry)->first != 0) entry++;
    walk(&chooser, entry, NO_LOOP, NO_LOOP, &(struct way_out){0});
    free(chooser.work_ahead);
    free(chooser.polls);
    return !chooser.too_deep;
}

void route_free(struct route *route) {
    free(route->steps.items);
    free(route->loops.items);
    free(route->choices.items);
}
