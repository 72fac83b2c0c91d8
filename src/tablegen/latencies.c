// latencies/sm_NN.isa: lines such as `raw R:alu alu=4/1234 fma=5/567`, where the evidence after the slash is for
// people.
#include <string.h>

#include "tablegen/tables.h"

enum { LONGEST_LATENCY = 120 };

static unsigned find_port(const struct tables *tables, const struct reader *reader, const char *name) {
    for (unsigned port = 0; port < PORT_COUNT; port++)
        if (strcmp(TABLE(tables, strings, char) + tables->port_names[port], name) == 0) return port;
    reader_fail(reader, "no instruction has the port %s", name);
}

static enum dependence read_dependence(struct reader *reader) {
    if (reader_accept(reader, "raw ")) return DEPENDENCE_RAW;
    if (reader_accept(reader, "waw ")) return DEPENDENCE_WAW;
    reader_expect(reader, "war ");
    return DEPENDENCE_WAR;
}

static void read_row(const struct tables *tables, struct reader *reader, struct isa_latencies *latencies) {
    enum dependence dependence = read_dependence(reader);
    const char *earlier_name = reader_expect_word(reader);
    unsigned earlier = find_port(tables, reader, earlier_name);
    struct text name = {0};
    for (char *cell = reader_word(reader); cell; cell = reader_word(reader)) {
        struct reader figure = {.path = reader->path, .number = reader->number, .at = cell + strcspn(cell, "=")};
        fail(&name, "%.*s:%.*s", (int)strcspn(earlier_name, ":"), earlier_name, (int)(figure.at - cell), cell);
        uint8_t *cycles =
            &latencies->cycles[dependence][earlier][find_port(tables, reader, name.chars) % PORTS_PER_FILE];
        if (*cycles) reader_fail(reader, "%s to %s is given twice", earlier_name, name.chars);
        reader_expect(&figure, "=");
        *cycles = (uint8_t)reader_number(&figure, 1, LONGEST_LATENCY);
        reader_expect(&figure, "/");
        uint8_t *horizon = dependence == DEPENDENCE_WAR ? latencies->after_read : latencies->after_write;
        horizon[earlier] = MAX(horizon[earlier], *cycles);
    }
    text_free(&name);
}

static void read_file(struct tables *tables, const char *architecture) {
    struct text name = {0};
    struct reader reader;
    text_format(&name, "latencies/%s.isa", architecture);
    RESIZE(tables->latencies, tables->latencies.count + 1);
    memset(&LAST(tables->latencies), 0, sizeof(struct isa_latencies));
    for (reader_open(&reader, tables->folder, name.chars); reader_next_line(&reader);)
        read_row(tables, &reader, &LAST(tables->latencies));
    text_free(&name);
}

void read_latencies(struct tables *tables) {
    FOR_EACH (struct architecture, architecture, tables->architectures) {
        const struct architecture *first = tables->architectures.items;
        while (strcmp(first->latencies, architecture->latencies) != 0) first++;
        if (first == architecture) read_file(tables, architecture->latencies);
        architecture->facts.latencies =
            first == architecture ? (uint8_t)(tables->latencies.count - 1) : first->facts.latencies;
    }
}
