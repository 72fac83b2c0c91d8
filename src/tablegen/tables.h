// The build-time program that validates isa/*.isa and writes them as the C tables of target/isa.h.
#pragma once

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "target/isa.h"
#include "target/parameters.h"

// A table file, a line at a time. Comments and blank lines are skipped.
struct reader {
    FILE *file;
    struct text path;
    unsigned number;
    char *buffer;
    size_t capacity;
    char *at;
};

void reader_open(struct reader *reader, const char *folder, const char *name);
// The same for a whole path.
void reader_open_path(struct reader *reader, const char *path);
// Closes the file at its end.
bool reader_next_line(struct reader *reader);
// Cuts off the next blank-separated word; NULL at the end of the line.
char *reader_word(struct reader *reader);
char *reader_expect_word(struct reader *reader);
bool reader_accept(struct reader *reader, const char *text);
void reader_expect(struct reader *reader, const char *text);
int64_t reader_number(struct reader *reader, int64_t lowest, int64_t highest);
// Takes a word off the line, and finds it among the names that C has for it.
uint8_t reader_position(struct reader *line, const char *const *names);
#define QUOTED(name) #name,
#define POSITION(line, ...) reader_position(line, (const char *const[]){__VA_ARGS__ NULL})
_Noreturn void reader_fail(const struct reader *reader, const char *format, ...) PRINTF_LIKE(2);

// Distinct blobs in order of arrival, each found by its contents. Padding inside a blob must be zero.
struct blob_set {
    ARRAY(char) bytes;
    ARRAY(struct blob {
        size_t offset;
        size_t size;
    })
    blobs;
};

// Returns the blob's offset in units of `unit` bytes.
size_t intern(struct blob_set *set, const void *blob, size_t size, size_t unit);

// How instructions use an operand class. "In time" is at a fixed time after issue.
enum { USE_READS = 1, USE_READS_IN_TIME = 2, USE_WRITES = 4, USE_WRITES_IN_TIME = 8 };

struct architecture {
    char name[8];
    char forms[8];
    char latencies[8];
    struct isa_architecture facts;
    struct isa_parameters parameters;
    uint8_t class_uses[OPERAND_CLASS_COUNT];
};

struct form {
    struct isa_form facts;
    unsigned opcode;
    uint32_t architectures;  // bits, by index
    unsigned line;
};

// A line of opcodes.isa with one of its patterns.
struct opcode_rule {
    uint32_t architectures;
    char *pattern;
    char *properties;
    unsigned line;
    bool used;
};

struct names {
    ARRAY(char *) list;
};

struct tables {
    const char *folder;
    ARRAY(struct architecture) architectures;
    ARRAY(struct form) forms;
    ARRAY(struct opcode_rule) rules;
    struct names classes, queues, sets;
    ARRAY(uint16_t) decoders;
    struct blob_set strings, entries, lists, lookups, pieces, operands, operand_types, modifiers, behaviours, decodings;
    struct isa_family families[FAMILY_COUNT];
    uint8_t operand_classes[OPERAND_CLASSES_PER_FILE][FILE_COUNT][ROLE_COUNT];
    uint16_t operand_class_names[OPERAND_CLASS_COUNT];
    unsigned operand_class_count[FILE_COUNT];
};

#define TABLE(tables, name, type) ((const type *)(const void *)(tables)->name.bytes.items)

static inline const char *file_name(unsigned file) {
    static const char names[FILE_COUNT][3] = {"R", "UR", "P", "UP"};
    return names[file];
}

static inline const struct isa_family *family_of_form(const struct tables *tables, const struct form *form) {
    return &tables->families[tables->architectures.items[__builtin_ctz(form->architectures)].facts.family];
}

uint16_t intern_string(struct tables *tables, const char *string);
enum { LARGEST_LOOKUP_BITS = 14 };
uint16_t intern_lookup(struct tables *tables, struct isa_bits bits, const uint16_t *entries);
unsigned tables_look_up(const struct tables *tables, unsigned lookup, struct word word);
// Takes a list such as 0-11,91 off the line.
struct isa_bits read_bits(struct reader *reader);
struct isa_bits bits_of_mask(struct word mask);
struct word mask_of_bits(const struct isa_bits *bits);

void read_architectures(struct tables *tables);
// Takes a list such as sm_70,sm_80-sm_89 off the line.
uint32_t read_architecture_set(const struct tables *tables, struct reader *reader);
// The same where the list is optional, and stands for all.
uint32_t read_architecture_prefix(const struct tables *tables, struct reader *reader);
void read_forms(struct tables *tables);
// After the architectures, and before the forms.
void read_families(struct tables *tables);
// After the forms.
void type_operands(struct tables *tables);
void read_opcodes(struct tables *tables);
void read_model(struct tables *tables);
void write_model(const struct tables *tables, FILE *output);
void write_parameter_values(const struct isa_parameters *parameters, FILE *output);
void write_chips(const struct tables *tables, FILE *output);
void write_bytes(FILE *output, const uint8_t *bytes, size_t count);
void write_tables(struct tables *tables, FILE *output);
