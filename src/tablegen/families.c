// families.isa: what the architectures of one encoding family share.
#include "tablegen/tables.h"

static uint8_t read_number(struct reader *reader, const char *key, int64_t lowest, int64_t highest) {
    reader_expect(reader, key);
    return (uint8_t)reader_number(reader, lowest, highest);
}

static struct isa_bits read_field(struct reader *reader, const char *key) {
    reader_expect(reader, key);
    return read_bits(reader);
}

void read_families(struct tables *tables) {
    struct reader reader;
    for (reader_open(&reader, tables->folder, "families.isa"); reader_next_line(&reader);) {
        const uint8_t index = POSITION(&reader, ISA_FAMILIES(QUOTED));
        struct isa_family *family = &tables->families[index];
        for (size_t i = (size_t)__builtin_ctz(read_architecture_set(tables, &reader)); i < tables->architectures.count;
             i++)
            tables->architectures.items[i].facts.family = index;
        family->instruction_bytes = read_number(&reader, " bytes=", 8, 16);
        family->group = read_number(&reader, " group=", 0, 7);
        family->banks = read_number(&reader, " banks=", 2, MOST_BANKS);
        const struct isa_bits stalls = read_field(&reader, " unyielded=");
        family->unyielded = (uint16_t)mask_of_bits(&stalls).half[0];
        family->pairs = family->unyielded & 1;
        family->yield_keeps_reuse = read_number(&reader, " yielded-reuse=", 0, 1);
        family->opcode = read_field(&reader, " opcode=");
        family->guard = read_number(&reader, " guard=", 0, 60);
        family->address = read_number(&reader, " address=", 0, 120);
        family->addend = read_number(&reader, " addend=", 0, 120);
        family->condition = read_field(&reader, " condition=");
        family->always = read_number(&reader, " always=", 0, UINT8_MAX);
        family->results = read_field(&reader, " results=");
        family->input = read_field(&reader, " input=");
        if (family->banks & (family->banks - 1)) reader_fail(&reader, "the banks must be a power of two");
        if (family->opcode.run_count > 2 || family->opcode.runs[1].count > 1 || 1 << family->opcode.total > ISA_OPCODES)
            reader_fail(&reader, "an opcode is one run and one more bit, and has 13 bits at most");
    }
}
