// Weighs what is known about a pair into its two bounds. isa/README.md has the reasoning.
#include "tablegen/latencies/latencies.h"

enum {
    // Fewer different cases than this are a handful.
    MANY_CASES = 24,
    // Two writes, or a read and a write, seldom bind a schedule, so their edge is more often there by chance.
    MANY_ORDERING_CASES = 200,
    // An edge has at least this share of the cases at any of the next few distances.
    EDGE_WIDTH = 3,
    EDGE_SHARE = 4,
};

struct figure {
    unsigned cycles;
    enum evidence evidence;
};

// What the pair is taken to need before any compiled code is looked at.
static struct figure expected_figure(const struct cell *cell) {
    if (cell->like_class > cell->documented) return (struct figure){cell->like_class, EVIDENCE_ANALOGY};
    if (cell->documented) return (struct figure){cell->documented, EVIDENCE_NAK};
    if (cell->like_chip) return (struct figure){cell->like_chip, EVIDENCE_ANALOGY};
    return (struct figure){cell->modelled, EVIDENCE_MODEL};
}

// The smallest distance that compilers are known to allow, or 0.
static unsigned allowed_distance(const struct cell *cell) {
    uint64_t cases = 0;
    for (unsigned i = 0; cell->closest && i < COUNTED_DISTANCES; i++) {
        cases += cell->cases[i];
        if (cases >= MANY_CASES) return cell->closest + i;
    }
    return 0;
}

// A scheduler puts dependent instructions as close as it may, so its minimum shows as many cases with none closer.
static bool has_edge(const struct cell *cell, unsigned least_cases) {
    for (unsigned i = 1; i <= EDGE_WIDTH; i++)
        if (cell->cases[i] > (uint64_t)cell->cases[0] * EDGE_SHARE) return false;
    return cell->cases[0] >= least_cases;
}

static struct figure safe_bound(const struct cell *cell, enum dependence dependence) {
    const struct figure expected = expected_figure(cell);
    const unsigned allowed = allowed_distance(cell);
    if (allowed && allowed < expected.cycles) return (struct figure){allowed, EVIDENCE_COMPILER};
    if (allowed == expected.cycles && expected.evidence < EVIDENCE_COMPILER)
        return (struct figure){allowed, EVIDENCE_COMPILER};
    // An inference may be too low. An edge beyond the model only paces a pipe.
    const bool keeps_more = expected.evidence != EVIDENCE_NAK &&
                            has_edge(cell, dependence == DEPENDENCE_RAW ? MANY_CASES : MANY_ORDERING_CASES) &&
                            cell->closest > expected.cycles && cell->closest <= cell->modelled;
    return keeps_more ? (struct figure){cell->closest, EVIDENCE_COMPILER} : expected;
}

static struct figure low_bound(const struct cell *cell, enum dependence dependence, unsigned safe) {
    const struct figure expected = expected_figure(cell);
    const unsigned closest = cell->closest ? MIN(cell->closest, safe) : safe;
    struct figure low = {1, EVIDENCE_MODEL};
    // A figure that compilers often undercut is no evidence.
    if (cell->documented && cell->documented <= safe)
        low = closest < cell->documented ? (struct figure){closest, EVIDENCE_COMPILER}
                                         : (struct figure){cell->documented, EVIDENCE_NAK};
    // An edge counts only up to the figure that was expected, since chance can put it farther out but never closer.
    const bool is_chancy = dependence != DEPENDENCE_RAW && expected.evidence == EVIDENCE_MODEL;
    if (has_edge(cell, is_chancy ? MANY_ORDERING_CASES : MANY_CASES) && MIN(closest, expected.cycles) > low.cycles)
        low = (struct figure){MIN(closest, expected.cycles), EVIDENCE_COMPILER};
    return low;
}

static bool refuse(const struct latencies *latencies, const struct latency_table *table, struct pair pair,
                   const char *problem, unsigned found, unsigned needed) {
    fprintf(stderr, "%s/latencies: error: %s %s %s to %s: %s (%u against %u)\n", latencies->tables->folder, table->name,
            dependence_name(pair.dependence), operand_class_name(latencies->tables, pair.earlier),
            operand_class_name(latencies->tables, pair.later), problem, found, needed);
    return false;
}

static bool settle(const struct latencies *latencies, struct latency_table *table, struct pair pair) {
    struct cell *cell = pair.cell;
    if (cell->modelled < cell->documented && pair.earlier != pair.later)
        return refuse(latencies, table, pair, "pipelines.isa gives less than nak.isa", cell->modelled,
                      cell->documented);
    if (cell->closest && cell->closest < cell->measured)
        return refuse(latencies, table, pair, "compiled code is closer than measured.isa allows", cell->closest,
                      cell->measured);
    const struct figure measured = {cell->measured, EVIDENCE_HARDWARE};
    const struct figure safe = cell->measured ? measured : safe_bound(cell, pair.dependence);
    const struct figure low = cell->measured ? measured : low_bound(cell, pair.dependence, safe.cycles);
    const unsigned unguarded_low = cell->unguarded && !cell->measured ? MIN(low.cycles, cell->unguarded) : low.cycles;
    cell->bounds = (struct isa_bounds){pair.dependence,     (uint8_t)pair.earlier,  (uint8_t)pair.later,
                                       (uint8_t)low.cycles, (uint8_t)safe.cycles,   low.evidence,
                                       safe.evidence,       (uint8_t)unguarded_low, cell->closest};
    return true;
}

bool settle_bounds(struct latencies *latencies) {
    bool consistent = true;
    FOR_EACH (struct latency_table *, table, latencies->list)
        FOR_EACH_PAIR (pair, *table) consistent &= settle(latencies, *table, pair);
    return consistent;
}
