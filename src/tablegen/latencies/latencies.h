// isa/latencies/: what is known about each pair of operand classes is read into a cell, and bounds.c weighs it.
#pragma once

#include "tablegen/tables.h"

enum { LONGEST_LATENCY = 40, COUNTED_DISTANCES = 16 };

struct span {
    int first;
    int last;
    bool is_given;
};

struct port_times {
    struct span reads;
    struct span writes;
};

// A figure of 0 is one that is not known.
struct cell {
    uint8_t modelled;
    uint8_t documented;
    uint8_t like_class;  // what is documented on this chip for an operand class like one of these
    uint8_t like_chip;   // and on a chip like this one
    uint8_t unguarded;   // the least that any of those gives two writes without a guard
    uint8_t measured;
    // The different cases in compiled code at each distance from the closest on.
    uint8_t closest;
    uint32_t cases[COUNTED_DISTANCES];
    struct isa_bounds bounds;
};

// One for the architectures that share their latencies.
struct latency_table {
    const char *name;
    uint32_t owner;  // the architecture of that name, as a bit
    uint8_t class_uses[OPERAND_CLASS_COUNT];
    struct port_times times[OPERAND_CLASS_COUNT];
    struct cell cells[DEPENDENCE_COUNT][OPERAND_CLASS_COUNT][OPERAND_CLASSES_PER_FILE];
};

struct latencies {
    const struct tables *tables;
    ARRAY(struct latency_table *) list;
    struct isa_cycles cycles;
};

// A pair that some two instructions can make.
struct pair {
    enum dependence dependence;
    unsigned earlier;
    unsigned later;
    struct cell *cell;  // NULL before the first
};

bool next_pair(struct latency_table *table, struct pair *pair);
#define FOR_EACH_PAIR(pair, table) for (struct pair pair = {0}; next_pair(table, &(pair));)

const char *dependence_name(enum dependence dependence);
// These take a word off the line.
enum dependence read_dependence(struct reader *reader);
unsigned read_file_name(struct reader *reader);
unsigned find_operand_class(const struct tables *tables, const struct reader *reader, unsigned file, const char *name);

static inline const char *operand_class_name(const struct tables *tables, unsigned operand_class) {
    return TABLE(tables, strings, char) + tables->operand_class_names[operand_class];
}

// Also tells each architecture which table is its own.
void start_latencies(struct latencies *latencies, struct tables *tables);
void read_pipelines(struct latencies *latencies);
void read_documented(struct latencies *latencies);
void read_measured(struct latencies *latencies);
void read_mined(struct latencies *latencies, const char *path);
// Returns false, having said why, if the files contradict each other.
bool settle_bounds(struct latencies *latencies);

void write_latencies(const struct latencies *latencies, FILE *output);
// For people: every pair with its bounds, or those where compiled code is closer than a documented figure.
void list_latencies(const struct latencies *latencies, FILE *output);
void list_exceptions(const struct latencies *latencies, FILE *output);
