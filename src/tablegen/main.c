#include "tablegen/tables.h"

// The process is short, so nothing is freed.
int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: tablegen ISA_FOLDER > tables.c\n", stderr);
        return 2;
    }
    struct tables *tables = allocate_zeroed(1, sizeof *tables);
    tables->folder = arguments[1];
    intern_string(tables, "");
    read_architectures(tables);
    read_forms(tables);
    read_opcodes(tables);
    read_latencies(tables);
    read_model(tables);
    write_tables(tables, stdout);
    return fflush(stdout) != 0 || ferror(stdout);
}
