#include "input/text/names.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    FIRST_PARAMETER = 0x160,
    LONGEST_NAME = 127,
    MOST_NUMBERS = 256,
    MOST_NAMES = 1 << 16,
    LARGEST_PARAMETER = 1 << 15
};

struct numbers {
    unsigned items[MOST_NUMBERS];
    size_t count;
    int digits;  // <00-15> pads with zeros
};

// Hands out a line's registers to its names, in order.
struct allocation {
    struct names *names;
    struct numbers registers;
    size_t used;
    bool shared;
};

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct name *)a)->name, ((const struct name *)b)->name);
}

static bool define(struct names *names, const char *text, const char *meaning, int reg) {
    struct name *name = allocate_zeroed(1, sizeof *name);
    *name = (struct name){copy_text(text, strlen(text)), copy_text(meaning, strlen(meaning)), reg};
    PUSH(names->list, name);
    struct name **slot = tsearch(name, &names->tree, compare_names);
    if (slot && *slot != name) {
        (*slot)->reg = -1;
        *slot = name;
    }
    return slot && names->list.count < MOST_NAMES;
}

static const char *find(const struct names *names, const char *text, size_t length) {
    char copy[LONGEST_NAME + 1];
    if (length > LONGEST_NAME) return NULL;
    *(char *)mempcpy(copy, text, length) = '\0';
    struct name *const *found = tfind(&(struct name){.name = copy}, &names->tree, compare_names);
    return found ? (*found)->meaning : NULL;
}

const char *resolve_name(void *names, const char *name, size_t *length) {
    size_t digits = name[*length] == '[' ? strspn(name + *length + 1, "0123456789") : 0;
    const char *element =
        digits > 0 && name[*length + 1 + digits] == ']' ? find(names, name, *length + digits + 2) : NULL;
    if (element) *length += digits + 2;
    return element ? element : find(names, name, *length);
}

// Reads "0-3, 8" or "0-3|8" up to the first other character.
static bool read_numbers(char **at, struct numbers *numbers) {
    *numbers = (struct numbers){.digits = **at == '0' ? (int)MIN(strspn(*at, "0123456789"), 4) : 1};
    do {
        if (!isdigit((unsigned char)**at)) return false;
        unsigned long first = strtoul(*at, at, 10);
        unsigned long last = **at == '-' ? strtoul(*at + 1, at, 10) : first;
        if (last < first || last >= MOST_NAMES || last - first >= MOST_NUMBERS - numbers->count) return false;
        while (first <= last) numbers->items[numbers->count++] = (unsigned)first++;
    } while ((**at == ',' || **at == '|') && ++*at);
    return true;
}

static bool name_register(struct allocation *allocation, const char *name) {
    if (allocation->used == allocation->registers.count ||
        allocation->registers.items[allocation->used] >= FIRST_UR - 1)
        return false;
    const unsigned reg = allocation->registers.items[allocation->used];
    char meaning[16];
    snprintf(meaning, sizeof meaning, "R%u", reg);
    allocation->used += !allocation->shared;
    return *name && define(allocation->names, name, meaning, (int)reg);
}

static bool expand(struct allocation *allocation, struct text *name, char *rest) {
    const size_t plain = strcspn(rest, "<");
    text_add_bytes(name, rest, plain);
    if (name->length > LONGEST_NAME) return false;
    if (!rest[plain]) return name_register(allocation, name->chars);
    struct numbers numbers;
    rest += plain + 1;
    if (!read_numbers(&rest, &numbers) || *rest != '>') return false;
    const size_t stem = name->length;
    for (size_t i = 0; i < numbers.count; i++) {
        text_truncate(name, stem);
        text_format(name, "%0*u", numbers.digits, numbers.items[i]);
        if (!expand(allocation, name, rest + 1)) return false;
    }
    return true;
}

// With ~ an assembler is free to choose among the registers. Any choice gives the same dependences.
static bool read_registers(struct names *names, char *line) {
    struct allocation allocation = {.names = names};
    if (!read_numbers(&line, &allocation.registers) || !*line || !strchr(":~=", *line)) return false;
    allocation.shared = *line++ == '=';
    struct text name = {0};
    bool read = true;
    for (char *item = strsep(&line, ","); read && item; item = strsep(&line, ",")) {
        text_truncate(&name, 0);
        read = (!*item && !line) || expand(&allocation, &name, item);
    }
    text_free(&name);
    return read;
}

static bool read_parameter(struct names *names, const char *name, unsigned size) {
    struct text element = {0};
    struct text meaning = {0};
    bool defined = true;
    const unsigned alignment = size % 8 == 0 ? 8 : 4;
    names->parameter_bytes += (alignment - names->parameter_bytes % alignment) % alignment;
    for (unsigned offset = 0; defined && offset < size; offset += 4) {
        fail(&element, "%s[%u]", name, offset / 4);
        fail(&meaning, "c[0x0][%#x]", FIRST_PARAMETER + names->parameter_bytes + offset);
        defined =
            define(names, element.chars, meaning.chars, -1) && (offset > 0 || define(names, name, meaning.chars, -1));
    }
    names->parameter_bytes += size;
    text_free(&element);
    text_free(&meaning);
    return defined;
}

static bool read_definition(struct names *names, char *line) {
    if (names->block == NAMES_REGISTERS) return read_registers(names, line);
    const char *name = strsep(&line, ",:=");
    if (!line || !*name || !*line) return false;
    if (names->block == NAMES_CONSTANTS) return define(names, name, line, -1);
    const unsigned long size = strtoul(line, &line, 0);
    if (*line) return false;
    if (names->block == NAMES_PARAMETERS)
        return size <= LARGEST_PARAMETER && read_parameter(names, name, (unsigned)size);
    char offset[16];
    snprintf(offset, sizeof offset, "0x%x", names->shared_bytes);
    names->shared_bytes += (unsigned)size;
    return define(names, name, offset, -1);
}

static bool read_tag(struct names *names, const char *line) {
    static const struct {
        const char *tag;
        enum name_block block;
    } tags[] = {{"regs>", NAMES_REGISTERS},   {"REGISTER_MAPPING>", NAMES_REGISTERS}, {"params>", NAMES_PARAMETERS},
                {"consts>", NAMES_CONSTANTS}, {"CONSTANT_MAPPING>", NAMES_CONSTANTS}, {"smem>", NAMES_SHARED}};
    for (size_t i = 0; line[0] == '<' && i < COUNT_OF(tags); i++) {
        if (strcasecmp(line + 1 + (line[1] == '/'), tags[i].tag) != 0) continue;
        names->block = line[1] == '/' ? NAMES_NONE : tags[i].block;
        return true;
    }
    return false;
}

bool read_name_line(struct names *names, struct slice line, struct text *error) {
    if (names->block == NAMES_NONE && line.start[0] != '<') return false;
    struct text packed = {0};
    text_add(&packed, "");
    for (size_t i = 0; i < line.length; i++)
        if (!isspace((unsigned char)line.start[i])) text_add_char(&packed, line.start[i]);
    bool taken = read_tag(names, packed.chars);
    if (!taken && names->block != NAMES_NONE && !read_definition(names, packed.chars))
        fail(error, names->block == NAMES_REGISTERS
                        ? "expected registers and at most as many names, such as '0-3 : a, b, c<0-1>'"
                        : "expected a name and its size or value, such as 'input, 8'");
    text_free(&packed);
    return taken || names->block != NAMES_NONE;
}

static void keep_node(void *node) {
    (void)node;
}

void names_free(struct names *names) {
    tdestroy(names->tree, keep_node);
    FOR_EACH (struct name *, name, names->list) {
        free((*name)->name);
        free((*name)->meaning);
        free(*name);
    }
    free(names->list.items);
}
