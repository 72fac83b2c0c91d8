// The bounds as C tables, and as lists for people.
#include <stdlib.h>
#include <string.h>

#include "tablegen/latencies/latencies.h"

static uint32_t write_bounds(struct latency_table *table, FILE *output) {
    uint32_t count = 0;
    FOR_EACH_PAIR (pair, table) {
        const struct isa_bounds *bounds = &pair.cell->bounds;
        if (bounds->safe <= 1) continue;
        fprintf(output, "{%u,%u,%u,%u,%u,%u,%u,%u,%u},\n", bounds->dependence, bounds->earlier, bounds->later,
                bounds->low, bounds->safe, bounds->low_evidence, bounds->safe_evidence, bounds->unguarded_low,
                bounds->closest);
        count++;
    }
    return count;
}

static void write_table(struct latency_table *table, uint32_t first, uint32_t count, FILE *output) {
    struct isa_latencies *compiled = allocate_zeroed(1, sizeof *compiled);
    FOR_EACH_PAIR (pair, table) {
        uint8_t *horizon = pair.dependence == DEPENDENCE_WAR ? compiled->after_read : compiled->after_write;
        compiled->safe[pair.dependence][pair.earlier][pair.later % OPERAND_CLASSES_PER_FILE] = pair.cell->bounds.safe;
        horizon[pair.earlier] = MAX(horizon[pair.earlier], pair.cell->bounds.safe);
    }
    fputs("{{", output);
    for (unsigned dependence = 0; dependence < DEPENDENCE_COUNT; dependence++) {
        fputs("{", output);
        for (unsigned operand_class = 0; operand_class < OPERAND_CLASS_COUNT; operand_class++)
            write_bytes(output, compiled->safe[dependence][operand_class], OPERAND_CLASSES_PER_FILE);
        fputs("},", output);
    }
    fputs("},", output);
    write_bytes(output, compiled->after_write, OPERAND_CLASS_COUNT);
    write_bytes(output, compiled->after_read, OPERAND_CLASS_COUNT);
    fprintf(output, "%u, %u},\n", first, count);
    free(compiled);
}

void write_latencies(const struct latencies *latencies, FILE *output) {
    uint32_t *firsts = allocate_zeroed(latencies->list.count + 1, sizeof *firsts);
    const struct isa_cycles cycles = latencies->cycles;
    fprintf(output, "const struct isa_cycles isa_cycles = {%u, %u, %u, %u, ", cycles.increment, cycles.drain,
            cycles.minimum_wait, cycles.taken_call);
    write_bytes(output, cycles.long_stall, COUNT_OF(cycles.long_stall));
    fputs("};\n", output);
    fputs("const struct isa_bounds isa_bounds[] = {\n", output);
    for (size_t i = 0; i < latencies->list.count; i++)
        firsts[i + 1] = firsts[i] + write_bounds(latencies->list.items[i], output);
    fputs("};\nconst struct isa_latencies isa_latencies[] = {\n", output);
    for (size_t i = 0; i < latencies->list.count; i++)
        write_table(latencies->list.items[i], firsts[i], firsts[i + 1] - firsts[i], output);
    fputs("};\n", output);
    free(firsts);
}

static void list_pair(const struct latencies *latencies, const struct latency_table *table, struct pair pair,
                      FILE *output) {
    fprintf(output, "%s %s %s %s", table->name, dependence_name(pair.dependence),
            operand_class_name(latencies->tables, pair.earlier),
            strchr(operand_class_name(latencies->tables, pair.later), ':') + 1);
}

void list_latencies(const struct latencies *latencies, FILE *output) {
    static const char *const evidence[] = {"model", "analogy", "compiler", "nak", "hardware"};
    fputs("# architecture dependence earlier later low evidence safe evidence nak model closest cases\n", output);
    FOR_EACH (struct latency_table *const, table, latencies->list) {
        FOR_EACH_PAIR (pair, *table) {
            const struct cell *cell = pair.cell;
            list_pair(latencies, *table, pair, output);
            fprintf(output, " %u %s %u %s %u %u %u %u\n", cell->bounds.low,
                    cell->bounds.low > 1 ? evidence[cell->bounds.low_evidence] : "-", cell->bounds.safe,
                    evidence[cell->bounds.safe_evidence], cell->documented, cell->modelled, cell->closest,
                    cell->cases[0]);
        }
    }
}

void list_exceptions(const struct latencies *latencies, FILE *output) {
    fputs(
        "# The pairs that compiled code so often has closer than NAK's figure that warplint takes the closer distance "
        "to be\n"
        "# safe. `make latencies` writes this list from nak.isa and mined/.\n",
        output);
    FOR_EACH (struct latency_table *const, table, latencies->list) {
        FOR_EACH_PAIR (pair, *table) {
            const struct cell *cell = pair.cell;
            uint64_t cases = 0;
            if (cell->bounds.safe >= cell->documented) continue;
            for (unsigned i = 0; cell->closest && cell->closest + i <= cell->bounds.safe && i < COUNTED_DISTANCES; i++)
                cases += cell->cases[i];
            list_pair(latencies, *table, pair, output);
            fprintf(output, ": NAK has %u, and %ju different cases have %u or less\n", cell->documented,
                    (uintmax_t)cases, cell->bounds.safe);
        }
    }
}
