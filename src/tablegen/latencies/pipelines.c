// pipelines.isa, and the figure that it gives for each pair.
#include <string.h>

#include "tablegen/latencies/latencies.h"

static void read_cycles(struct reader *reader, struct isa_cycles *cycles) {
    if (reader_accept(reader, "long-stalls ")) {
        for (size_t i = 0; i < COUNT_OF(cycles->long_stall); i++)
            cycles->long_stall[i] = (uint8_t)reader_number(reader, 1, LONGEST_LATENCY);
        return;
    }
    uint8_t *figure = reader_accept(reader, "increment ")      ? &cycles->increment
                      : reader_accept(reader, "drain ")        ? &cycles->drain
                      : reader_accept(reader, "minimum-wait ") ? &cycles->minimum_wait
                      : reader_accept(reader, "taken-call ")   ? &cycles->taken_call
                                                               : NULL;
    if (!figure) reader_fail(reader, "unknown figure '%s'", reader->at);
    *figure = (uint8_t)reader_number(reader, 1, LONGEST_LATENCY);
}

static struct span read_span(struct reader *reader, const char *key) {
    struct span span = {0};
    reader->at += strspn(reader->at, " ");
    if (!reader_accept(reader, key)) return span;
    span.first = (int)reader_number(reader, -LONGEST_LATENCY, LONGEST_LATENCY);
    reader_expect(reader, "..");
    span.last = (int)reader_number(reader, span.first, LONGEST_LATENCY);
    span.is_given = true;
    return span;
}

static void read_times(struct latencies *latencies, struct reader *reader) {
    const uint32_t architectures = read_architecture_prefix(latencies->tables, reader);
    const unsigned file = read_file_name(reader);
    struct reader times = *reader;
    if (!(times.at = strchr(reader->at, ':'))) reader_fail(reader, "expected a colon after the operand classes");
    *times.at++ = '\0';
    const struct span reads = read_span(&times, "reads=");
    const struct span writes = read_span(&times, "writes=");
    if (reader_word(&times)) reader_fail(reader, "expected reads= and then writes=");
    for (const char *name = reader_word(reader); name; name = reader_word(reader)) {
        const unsigned operand_class = find_operand_class(latencies->tables, reader, file, name);
        FOR_EACH (struct latency_table *, table, latencies->list) {
            if (!((*table)->owner & architectures)) continue;
            if (reads.is_given) (*table)->times[operand_class].reads = reads;
            if (writes.is_given) (*table)->times[operand_class].writes = writes;
        }
    }
}

static struct span span_of(const struct latencies *latencies, const struct latency_table *table,
                           const struct reader *reader, unsigned operand_class, bool is_write) {
    const struct span span = is_write ? table->times[operand_class].writes : table->times[operand_class].reads;
    if (!span.is_given)
        reader_fail(reader, "nothing says when %s %s on %s", operand_class_name(latencies->tables, operand_class),
                    is_write ? "writes" : "reads", table->name);
    return span;
}

void read_pipelines(struct latencies *latencies) {
    struct reader reader;
    for (reader_open(&reader, latencies->tables->folder, "latencies/pipelines.isa"); reader_next_line(&reader);) {
        if (reader_accept(&reader, "cycles "))
            read_cycles(&reader, &latencies->cycles);
        else
            read_times(latencies, &reader);
    }
    if (memchr(&latencies->cycles, 0, sizeof latencies->cycles)) reader_fail(&reader, "a line of cycles is missing");
    FOR_EACH (struct latency_table *, table, latencies->list) {
        FOR_EACH_PAIR (pair, *table) {
            const bool is_write = pair.dependence != DEPENDENCE_RAW;
            const struct span earlier =
                span_of(latencies, *table, &reader, pair.earlier, pair.dependence != DEPENDENCE_WAR);
            const struct span later = span_of(latencies, *table, &reader, pair.later, is_write);
            const int cycles = is_write && pair.earlier == pair.later ? 1 : earlier.last - later.first + is_write;
            if (cycles > latencies->cycles.drain)
                reader_fail(&reader, "%s on %s outlasts a drain", operand_class_name(latencies->tables, pair.earlier),
                            (*table)->name);
            pair.cell->modelled = (uint8_t)MAX(cycles, 1);
        }
    }
}
