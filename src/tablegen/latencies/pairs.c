// The pairs of operand classes that need an answer, and how the files name them.
#include <string.h>

#include "tablegen/latencies/latencies.h"

static bool can_occur(const struct latency_table *table, const struct pair *pair) {
    return table->class_uses[pair->earlier] &
               (pair->dependence == DEPENDENCE_WAR ? USE_READS_IN_TIME : USE_WRITES_IN_TIME) &&
           table->class_uses[pair->later] & (pair->dependence == DEPENDENCE_RAW ? USE_READS : USE_WRITES);
}

bool next_pair(struct latency_table *table, struct pair *pair) {
    unsigned index = (pair->dependence * OPERAND_CLASS_COUNT + pair->earlier) * OPERAND_CLASSES_PER_FILE +
                     pair->later % OPERAND_CLASSES_PER_FILE;
    for (index += pair->cell != NULL; index < DEPENDENCE_COUNT * OPERAND_CLASS_COUNT * OPERAND_CLASSES_PER_FILE;
         index++) {
        pair->dependence = index / OPERAND_CLASSES_PER_FILE / OPERAND_CLASS_COUNT;
        pair->earlier = index / OPERAND_CLASSES_PER_FILE % OPERAND_CLASS_COUNT;
        pair->later = pair->earlier - pair->earlier % OPERAND_CLASSES_PER_FILE + index % OPERAND_CLASSES_PER_FILE;
        pair->cell = &table->cells[pair->dependence][pair->earlier][index % OPERAND_CLASSES_PER_FILE];
        if (can_occur(table, pair)) return true;
    }
    return false;
}

const char *dependence_name(enum dependence dependence) {
    static const char *const names[DEPENDENCE_COUNT] = DEPENDENCE_NAMES;
    return names[dependence];
}

enum dependence read_dependence(struct reader *reader) {
    const char *word = reader_expect_word(reader);
    for (unsigned dependence = 0; dependence < DEPENDENCE_COUNT; dependence++)
        if (strcmp(word, dependence_name(dependence)) == 0) return dependence;
    reader_fail(reader, "%s is no kind of dependence", word);
}

unsigned read_file_name(struct reader *reader) {
    reader->at += strspn(reader->at, " ");
    const size_t length = strcspn(reader->at, " :");
    for (unsigned file = 0; file < FILE_COUNT; file++) {
        if (length != strlen(file_name(file)) || !reader_accept(reader, file_name(file))) continue;
        reader_accept(reader, ":");
        return file;
    }
    reader_fail(reader, "expected R, UR, P or UP before '%.20s'", reader->at);
}

unsigned find_operand_class(const struct tables *tables, const struct reader *reader, unsigned file, const char *name) {
    for (unsigned operand_class = file * OPERAND_CLASSES_PER_FILE;
         operand_class < file * OPERAND_CLASSES_PER_FILE + tables->operand_class_count[file]; operand_class++)
        if (strcmp(strchr(operand_class_name(tables, operand_class), ':') + 1, name) == 0) return operand_class;
    reader_fail(reader, "no instruction has the operand class %s:%s", file_name(file), name);
}

void start_latencies(struct latencies *latencies, struct tables *tables) {
    latencies->tables = tables;
    FOR_EACH (struct architecture, architecture, tables->architectures) {
        size_t index = 0;
        while (index < latencies->list.count &&
               strcmp(latencies->list.items[index]->name, architecture->latencies) != 0)
            index++;
        if (index == latencies->list.count) PUSH(latencies->list, allocate_zeroed(1, sizeof(struct latency_table)));
        struct latency_table *table = latencies->list.items[index];
        architecture->facts.latencies = (uint8_t)index;
        table->name = architecture->latencies;
        if (strcmp(table->name, architecture->name) == 0)
            table->owner = 1U << (architecture - tables->architectures.items);
        for (unsigned operand_class = 0; operand_class < OPERAND_CLASS_COUNT; operand_class++)
            table->class_uses[operand_class] |= architecture->class_uses[operand_class];
    }
}
