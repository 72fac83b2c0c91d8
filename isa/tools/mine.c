// Measures how closely compiled code places dependent instructions, for latencies.py. It runs the stall analysis with
// a table in which everything is too close, so the distances are the very ones that warplint checks.
//
//   pair    SM DEPENDENCE EARLIER_PORT LATER_PORT DISTANCE CASES UNREAD_CASES EXAMPLE
//   spacing SM EARLIER_PORT LATER_PORT DISTANCE     the closest that the two classes ever issue, dependent or not
//   opcode  SM MNEMONIC CASES WITH_WRITE_COUNTER WITH_READ_COUNTER SMALLEST_STALL
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/stalls.h"
#include "isa/tools/each_kernel.h"

enum { WINDOW = 40, CLASSES = PORTS_PER_FILE };

struct cell {
    uint32_t cases[WINDOW];
    uint32_t unread[WINDOW];  // of those, the writes that nothing read before they were overwritten
    unsigned closest;
    char *example;
};

struct opcode_counts {
    size_t cases;
    size_t with_counter[2];
    unsigned smallest_stall;
};

struct measurements {
    struct cell cells[DEPENDENCE_COUNT][PORT_COUNT][PORTS_PER_FILE];
    uint8_t spacing[CLASSES][CLASSES];
    struct opcode_counts opcodes[ISA_UNDEFINED];
};

struct miner {
    struct isa_latencies everything;
    struct measurements *by_architecture;
    uint8_t *seen;
    uint32_t last_read_result[REGISTER_COUNT];
    const char *file;
    unsigned image;
    const struct kernel *kernel;
    struct cfg cfg;
    struct stall_analysis *analysis;
    struct hazards hazards;
};

// Libraries repeat the same code many times over. A pair of words counts once.
static bool is_new_case(struct miner *miner, const struct hazard *hazard) {
    const struct instruction *instructions = miner->kernel->instructions.items;
    const uint64_t parts[] = {instructions[hazard->earlier].word.half[0],
                              instructions[hazard->earlier].word.half[1],
                              instructions[hazard->later].word.half[0],
                              instructions[hazard->later].word.half[1],
                              miner->kernel->target.sm,
                              hazard->dependence,
                              hazard->distance,
                              hazard->earlier_port,
                              hazard->later_port};
    return is_first_sight(&miner->seen, parts, COUNT_OF(parts));
}

// Hand-scheduled code sometimes counts on a wait in between to take time. That says nothing about the latency.
static bool leans_on_a_wait(const struct kernel *kernel, const struct hazard *hazard) {
    for (uint32_t i = hazard->earlier; i < hazard->later && hazard->later - hazard->earlier <= hazard->distance; i++)
        if (cycles_to_next(kernel, i) > stall_cycles(kernel->instructions.items[i].control)) return true;
    return false;
}

static void record_pair(struct miner *miner, struct measurements *measurements, const struct hazard *hazard) {
    struct cell *cell =
        &measurements->cells[hazard->dependence][hazard->earlier_port][hazard->later_port % PORTS_PER_FILE];
    if (hazard->dependence == DEPENDENCE_RAW) miner->last_read_result[hazard->reg] = hazard->earlier;
    if (leans_on_a_wait(miner->kernel, hazard)) return;
    if (is_new_case(miner, hazard) || cell->cases[hazard->distance] == 0) {
        cell->cases[hazard->distance]++;
        cell->unread[hazard->distance] += miner->last_read_result[hazard->reg] != hazard->earlier;
    }
    if (cell->example && cell->closest <= hazard->distance) return;
    struct text example = {0};
    text_format(&example, "%s %u %s 0x%04x 0x%04x", miner->file, miner->image, miner->kernel->name,
                hazard->earlier * INSTRUCTION_BYTES, hazard->later * INSTRUCTION_BYTES);
    free(cell->example);
    cell->example = example.chars;
    cell->closest = hazard->distance;
}

static void record_instructions(const struct kernel *kernel, struct measurements *measurements) {
    uint64_t last_issue[CLASSES] = {0};
    uint64_t recent = 0;
    uint64_t now = 0;
    FOR_EACH (const struct instruction, instruction, kernel->instructions) {
        const unsigned class = behaviour_of(instruction)->latency_class;
        for (uint64_t rest = recent; rest; rest &= rest - 1) {
            const unsigned earlier = (unsigned)__builtin_ctzll(rest);
            uint8_t *spacing = &measurements->spacing[earlier][class];
            if (now - last_issue[earlier] >= WINDOW)
                recent &= ~(UINT64_C(1) << earlier);
            else if (*spacing == 0 || now - last_issue[earlier] < *spacing)
                *spacing = (uint8_t)(now - last_issue[earlier]);
        }
        recent |= UINT64_C(1) << class;
        last_issue[class] = now;
        const unsigned stall = stall_cycles(instruction->control);
        now += stall;
        struct opcode_counts *counts = &measurements->opcodes[isa_forms[instruction->form].mnemonic];
        counts->smallest_stall = counts->cases++ == 0 ? stall : MIN(counts->smallest_stall, stall);
        counts->with_counter[0] += instruction->control.write_counter != NO_COUNTER;
        counts->with_counter[1] += instruction->control.read_counter != NO_COUNTER;
    }
}

static void mine_kernel(void *context, struct kernel *kernel, const char *file, unsigned image) {
    struct miner *miner = context;
    if (!cfg_build(&miner->cfg, kernel)) return;
    miner->kernel = kernel;
    miner->file = file;
    miner->image = image;
    struct measurements *measurements = &miner->by_architecture[kernel->architecture - isa_architectures];
    miner->hazards.list.count = 0;
    find_stall_hazards(miner->analysis, kernel, &miner->cfg, &miner->everything, false, &miner->hazards);
    FOR_EACH (const struct hazard, hazard, miner->hazards.list) record_pair(miner, measurements, hazard);
    record_instructions(kernel, measurements);
}

static unsigned class_of_port(unsigned port) {
    for (unsigned class = 0; class < isa_class_count; class ++)
        if (memchr(isa_ports[class][port / PORTS_PER_FILE], (int)port, ROLE_GUARD)) return class;
    return CLASS_EXTERNAL;
}

static void print_pair(unsigned sm, const struct measurements *measurements, unsigned earlier, unsigned later) {
    static const char dependences[DEPENDENCE_COUNT][4] = {"raw", "waw", "war"};
    const char *names[] = {isa_strings + isa_port_names[earlier], isa_strings + isa_port_names[later]};
    if (!*names[0] || !*names[1]) return;
    printf("spacing %u %s %s %u\n", sm, names[0], names[1],
           measurements->spacing[class_of_port(earlier)][class_of_port(later)]);
    for (unsigned dependence = 0; dependence < DEPENDENCE_COUNT; dependence++) {
        const struct cell *cell = &measurements->cells[dependence][earlier][later % PORTS_PER_FILE];
        for (unsigned distance = 0; distance < WINDOW; distance++)
            if (cell->cases[distance] > 0)
                printf("pair %u %s %s %s %u %u %u %s\n", sm, dependences[dependence], names[0], names[1], distance,
                       cell->cases[distance], cell->unread[distance], distance == cell->closest ? cell->example : "");
    }
}

static void print_measurements(unsigned sm, const struct measurements *measurements) {
    for (unsigned earlier = 0; earlier < PORT_COUNT; earlier++)
        for (unsigned later = 0; later < PORTS_PER_FILE; later++)
            print_pair(sm, measurements, earlier, earlier - earlier % PORTS_PER_FILE + later);
    for (unsigned i = 0; i < isa_mnemonic_count; i++) {
        const struct opcode_counts *counts = &measurements->opcodes[isa_mnemonics[i].name];
        if (counts->cases > 0)
            printf("opcode %u %s %zu %zu %zu %u\n", sm, isa_strings + isa_mnemonics[i].name, counts->cases,
                   counts->with_counter[0], counts->with_counter[1], counts->smallest_stall);
    }
}

int main(int count, char **arguments) {
    if (count < 2) {
        fputs("usage: mine BINARY...\n", stderr);
        return 2;
    }
    struct miner miner = {.by_architecture = allocate_zeroed(isa_architecture_count, sizeof(struct measurements)),
                          .analysis = stall_analysis_new()};
    memset(&miner.everything, WINDOW, sizeof miner.everything);
    const bool read = each_kernel(arguments + 1, mine_kernel, &miner);
    for (unsigned i = 0; read && i < isa_architecture_count; i++)
        print_measurements(isa_architectures[i].sm, &miner.by_architecture[i]);
    free(miner.by_architecture);
    free(miner.seen);
    stall_analysis_free(miner.analysis);
    return read ? 0 : 2;
}
