#include "model/assumptions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "flow/transfer.h"

const char *trip_source_name(enum trip_source source) {
    static const char names[][9] = {"assumed", "given", "derived", "unknown", "measured"};
    return names[source];
}

const char *branch_reason_name(enum branch_reason reason) {
    static const char names[][12] = {"given", "derived", "slow path", "early exit", "more work", "measured"};
    return names[reason];
}

void add_parameter_value(struct text *text, enum parameter parameter, uint32_t value) {
    const char *name = parameter_facts[parameter].names;
    for (uint32_t i = 0; *name && i < value; i++) name += strcspn(name, "|") + 1;
    if (*name)
        text_add_bytes(text, name, strcspn(name, "|"));
    else
        text_format(text, "%u", value);
}

// A spin on an mbarrier or for registers ends when the other warps let it. One over a warp's lanes waits for nothing.
static bool is_timed_wait(const struct estimate *estimate, const struct route_loop *loop) {
    const struct loop *place = &estimate->nest.list.items[loop->loop];
    for (uint32_t at = place->header; at <= place->last_block; at++) {
        const struct block *block = &estimate->guesses.cfg->blocks.items[at];
        for (uint32_t i = block->first; loop_holds(&estimate->nest, loop->loop, at) && i < block->end; i++) {
            const struct instruction *instruction = &estimate->guesses.kernel->instructions.items[i];
            if (has_trait(instruction, TRAIT_POLLS) && may_transfer(instruction)) return true;
            if (estimate->follows_trace && !estimate->trace.has_unmatched_waits &&
                traced_computation(instruction) == COMPUTES_SUCCESS)
                return true;
        }
    }
    return false;
}

struct resolved_accesses count_resolved(const struct kernel *kernel, const struct estimate *estimate) {
    struct resolved_accesses counts = {0};
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        const struct instruction *instruction = &kernel->instructions.items[i];
        const struct access_facts *facts = &estimate->values->accesses.items[i];
        const bool is_traced = estimate->resolved.items[i] == ADDRESS_KNOWN;
        // Where the caches are modelled, the lanes' pattern is not enough.
        const bool needs_whole = estimate->parameters.values[PARAMETER_MEMORY] == LEVEL_AUTO &&
                                 estimate->resolved.items[i] == ADDRESS_MISSED;
        // A trace shows which accesses never run.
        if (estimate->follows_trace && estimate->executions.items[i] == 0) continue;
        counts.shared += accesses_shared(instruction);
        counts.global += accesses_global(instruction);
        counts.shared_known += accesses_shared(instruction) && (facts->shared.passes > 0 || is_traced);
        counts.global_known +=
            accesses_global(instruction) && ((facts->global.sectors > 0 && !needs_whole) || is_traced);
    }
    return counts;
}

// A guess is worth a doubt if this share of the accesses or of the instructions hangs on it.
#define WEIGHTY 0.25

// Where the lanes' pattern is not known, an access may cost many times what it is taken to.
static bool guesses_addresses(const struct estimate *estimate) {
    const struct kernel *kernel = estimate->guesses.kernel;
    double all = 0, guessed = 0;
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        if (!accesses_global(&kernel->instructions.items[i])) continue;
        all += estimate->executions.items[i];
        if (estimate->resolved.items[i] == ADDRESS_MISSED && estimate->values->accesses.items[i].global.sectors == 0)
            guessed += estimate->executions.items[i];
    }
    return guessed > WEIGHTY * all;
}

// Compares the most and the least work on a way forward through the blocks, where only a guessed jump may go either
// way. An exit or a slow path is no such guess.
static bool guesses_branches(const struct estimate *estimate) {
    const struct cfg *cfg = estimate->guesses.cfg;
    bool *is_guessed = allocate_zeroed(estimate->guesses.kernel->instructions.count, sizeof *is_guessed);
    struct {
        double least, most;
    } *ahead = allocate_zeroed(cfg->blocks.count, sizeof *ahead);
    FOR_EACH (const struct branch_choice, choice, estimate->route.choices)
        is_guessed[choice->instruction] |= choice->reason == BRANCH_MORE_WORK;
    for (size_t index = cfg->blocks.count; index-- > 0;) {
        const struct block *block = &cfg->blocks.items[index];
        const bool is_open = block->first < block->end && is_guessed[block->end - 1];
        double least = is_open ? INFINITY : 0, most = 0, own = 0;
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const uint32_t next = successors_of(cfg, block)[i];
            least = is_open ? MIN(least, ahead[next].least) : MAX(least, ahead[next].least);
            most = MAX(most, ahead[next].most);
        }
        for (uint32_t i = block->first; i < block->end; i++) own += estimate->executions.items[i];
        ahead[index].least = own + least;
        ahead[index].most = own + most;
    }
    const bool is_weighty = ahead[entry_block(cfg)].least < (1 - WEIGHTY) * ahead[entry_block(cfg)].most;
    free(is_guessed);
    free(ahead);
    return is_weighty;
}

static bool runs_other_code(const struct estimate *estimate) {
    for (uint32_t i = 0; i < estimate->executions.count; i++) {
        if (estimate->executions.items[i] == 0) continue;
        const struct transfer transfer = transfer_at(estimate->guesses.kernel, i);
        if (transfer.kind == TRANSFER_EXTERNAL_CALL && !transfer.conditional) return true;
    }
    return false;
}

// Whoever gives the trips has said that the loops run, and a loop that was guessed to run has a doubt of its own.
static unsigned doubts_of_launch(const struct estimate *estimate, unsigned others) {
    const bool has_loop_guards =
        others & DOUBT_TRIPS || estimate->settings->all_trips || estimate->settings->trips.count;
    return (estimate->has_long_block ? DOUBT_LONG_BLOCK : 0) | (runs_other_code(estimate) ? DOUBT_CALLS : 0) |
           (guesses_addresses(estimate) ? DOUBT_ADDRESSES : 0) |
           (!has_loop_guards && guesses_branches(estimate) ? DOUBT_BRANCHES : 0);
}

unsigned doubts_of(const struct estimate *estimate) {
    unsigned doubts = skips_matrix_work(estimate) ? DOUBT_MATRIX_WORK : 0;
    FOR_EACH (const struct route_loop, loop, estimate->route.loops)
        if (loop->source == TRIPS_ASSUMED)
            doubts |= is_only_on_route(estimate, loop) ? 0 : DOUBT_TRIPS;
        else if (loop->source == TRIPS_UNKNOWABLE && !is_timed_wait(estimate, loop))
            doubts |= DOUBT_UNMATCHED_WAITS;
    if (estimate->follows_trace && estimate->trace.has_late_work) doubts |= DOUBT_LATE_WORK;
    if (estimate->follows_trace && estimate->trace.is_cut_short) doubts |= DOUBT_CUT_SHORT;
    if (estimate->follows_trace && estimate->trace.has_unmatched_waits) doubts |= DOUBT_UNMATCHED_WAITS;
    if (estimate->has_launch && estimate->follows_trace && !has_executions(estimate->guesses.kernel->counts))
        doubts |= doubts_of_launch(estimate, doubts);
    // A report's count of all instructions makes up for the trips, and one for each shows what really ran.
    const struct launch_counts *counts = estimate->guesses.kernel->counts;
    if (counts && follows_counts(estimate) && has_executions(counts)) doubts &= DOUBT_UNMATCHED_WAITS;
    if (counts && !has_executions(counts) && counts->facts[FACT_INSTRUCTIONS] < 0) doubts |= DOUBT_NO_COUNTS;
    return doubts;
}

const char *doubt_phrase(enum doubt doubt) {
    static const char phrases[][56] = {"with assumed trip counts",
                                       "on a path that skips the kernel's matrix instructions",
                                       "with a loop cut short",
                                       "with a wait that could not be timed",
                                       "from a report without counts (ncu --set full has them)",
                                       "with late work taken to be like the rest",
                                       "with guessed addresses",
                                       "with guessed branches",
                                       "without a block that outlasts the rest",
                                       "without the functions that it calls"};
    return phrases[__builtin_ctz(doubt)];
}

const char *doubt_remedy(enum doubt doubt) {
    return doubt & (DOUBT_MATRIX_WORK | DOUBT_BRANCHES) ? "say which way to go with --param or --branch"
           : doubt == DOUBT_LONG_BLOCK                  ? "estimate a grid of one wave, which follows its longest block"
           : doubt == DOUBT_CALLS                       ? "inline the functions or leave out the calls"
           : doubt == DOUBT_ADDRESSES
               ? "give the strides with --param, or profile a kernel whose addresses depend on data"
           : doubt & (DOUBT_CUT_SHORT | DOUBT_LATE_WORK) ? "give fewer trips with --param or --trips"
           : doubt == DOUBT_UNMATCHED_WAITS ? "give the warps of a whole block and --param, or bound a loop instead"
           : doubt == DOUBT_NO_COUNTS       ? "profile again"
                                            : "give the trips with --param or --trips";
}

void add_doubts(struct text *text, unsigned doubts) {
    for (; doubts; doubts &= doubts - 1) text_format(text, ", %s", doubt_phrase(doubts & -doubts));
}

struct speaker {
    const struct kernel *kernel;
    void (*say)(void *context, const char *caveat);
    void *context;
};

static void say_about(const struct speaker *speaker, const char *what, uint32_t index, const char *rest) {
    struct text caveat = {0};
    text_format(&caveat, "the %s %s ", what, speaker->kernel->source->is_text ? "on" : "at");
    add_position(&caveat, speaker->kernel, index);
    text_format(&caveat, " %s", rest);
    speaker->say(speaker->context, caveat.chars);
    text_free(&caveat);
}

static void say_unused(const struct speaker *speaker, const char *option, uint32_t key) {
    struct text caveat = {0};
    text_format(&caveat, "%s 0x%04x names nothing on this kernel's path", option, key);
    speaker->say(speaker->context, caveat.chars);
    text_free(&caveat);
}

static void list_unused(const struct speaker *speaker, const struct estimate *estimate) {
    const struct instruction *instructions = speaker->kernel->instructions.items;
    FOR_EACH (const struct override, trips, estimate->settings->trips) {
        bool used = false;
        FOR_EACH (const struct route_loop, loop, estimate->route.loops)
            used |= instructions[loop->instruction].address == trips->key;
        if (!used) say_unused(speaker, "--trips", trips->key);
    }
    FOR_EACH (const struct override, branch, estimate->settings->branches) {
        bool used = false;
        FOR_EACH (const struct step, step, estimate->route.steps)
            used |= step->kind == STEP_INSTRUCTION && instructions[step->subject].address == branch->key &&
                    may_transfer(&instructions[step->subject]);
        if (!used) say_unused(speaker, "--branch", branch->key);
    }
}

static void list_unused_launch(const struct speaker *speaker, const struct settings *settings) {
    const struct kernel *kernel = speaker->kernel;
    struct text caveat = {0};
    FOR_EACH (const struct override, given, settings->arguments) {
        const struct argument *named = NULL;
        FOR_EACH (const struct argument, argument, kernel->arguments)
            if (argument->ordinal == given->key) named = argument;
        uint32_t word = 0;
        const bool is_narrow = named && is_narrow_argument(named),
                   is_plain = is_narrow || (named && named->size % 4 == 0);
        const struct argument *missing = is_narrow ? pack_word(kernel, settings, named, &word) : NULL;
        if (is_plain && !missing && fits_argument(named, given->value)) continue;
        text_set(&caveat, "--param %u is not used: ", given->key);
        if (is_plain && !fits_argument(named, given->value))
            text_format(&caveat, "its value does not fit the argument's %u bits", 8 * named->size);
        else if (missing && is_narrow_argument(missing))
            text_format(&caveat, "it shares a word with argument %u, so give that too", missing->ordinal);
        else if (!named && kernel->arguments.count > 0)
            text_format(&caveat, "the kernel's arguments are 0 to %zu", kernel->arguments.count - 1);
        else
            text_add(&caveat,
                     "the argument is not known as whole words here; give its offset in bank 0, such as 0x160");
        speaker->say(speaker->context, caveat.chars);
    }
    text_free(&caveat);
    if (kernel->counts && (settings->grid[0] || settings->block[0]))
        speaker->say(speaker->context, "--grid and --block change nothing, since the report has its own");
}

static void list_inferred(const struct speaker *speaker, const struct estimate *estimate) {
    const struct constant_word *words = estimate->launch.constants.items;
    struct text caveat = {0};
    for (size_t i = estimate->launch.constants.count - estimate->inferred_arguments;
         i < estimate->launch.constants.count; i++) {
        text_set(&caveat, "the argument at 0x%x bounds an index; it is taken to be %u, which the grid just covers",
                 words[i].offset, words[i].value);
        speaker->say(speaker->context, caveat.chars);
    }
    text_free(&caveat);
}

void list_caveats(const struct estimate *estimate, const struct kernel *kernel,
                  void (*say)(void *context, const char *caveat), void *context) {
    const struct speaker speaker = {kernel, say, context};
    ARRAY(uint16_t) named = {0};
    FOR_EACH (const struct route_loop, loop, estimate->route.loops)
        if (loop->source == TRIPS_UNKNOWABLE && !is_timed_wait(estimate, loop))
            say_about(&speaker, "loop", loop->instruction,
                      "spins until something else happens; it is taken to run once");
    FOR_EACH (const struct step, step, estimate->route.steps) {
        if (step->kind != STEP_INSTRUCTION) continue;
        const struct instruction *instruction = &kernel->instructions.items[step->subject];
        const bool calls_out = transfer_at(kernel, step->subject).kind == TRANSFER_EXTERNAL_CALL;
        const bool needs_others = behaviour_of(instruction)->effect == EFFECT_PHASE_WAIT && !estimate->follows_trace;
        bool is_new = calls_out || needs_others || has_trait(instruction, TRAIT_EXTERNAL);
        FOR_EACH (const uint16_t, mnemonic, named) is_new &= *mnemonic != isa_forms[instruction->form].mnemonic;
        if (!is_new) continue;
        PUSH(named, isa_forms[instruction->form].mnemonic);
        say_about(&speaker, mnemonic_of(instruction), step->subject,
                  calls_out
                      ? "and any like it run code outside the kernel, which is not counted"
                      : "and any like it take a time that depends on more than this SM's cores; it is not counted");
    }
    free(named.items);
    if (estimate->follows_trace && estimate->trace.guesses_shapes)
        say(context, "a tcgen05 MMA's shape is in a descriptor that is not known; it is taken to have 256 columns");
    if (estimate->follows_trace && estimate->trace.guesses_copies)
        say(context,
            "the bytes that an mbarrier expects are not known; a tensor load is taken to fill shared memory up to the "
            "next one's place");
    list_inferred(&speaker, estimate);
    list_unused(&speaker, estimate);
    list_unused_launch(&speaker, estimate->settings);
}
