// On Maxwell and Pascal, a little-endian 64-bit word holds the control fields of the three instructions after it.
#include <endian.h>

#include "target/codec.h"

static uint64_t read_word(const uint8_t *at) {
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static void write_word(uint8_t *at, uint64_t word) {
    const uint64_t stored = htole64(word);
    memcpy(at, &stored, sizeof stored);
}

static void load(const uint8_t *code, size_t count, struct instruction *instructions) {
    const struct isa_family *family = &isa_families[FAMILY_MAXWELL];
    for (size_t i = 0; i < count; i++) {
        const size_t place = i % family->group;
        instructions[i].address = address_of_index(family, i);
        instructions[i].word = word_in_group(read_word(code + instructions[i].address),
                                             read_word(code + label_of_index(family, i - place)), place);
    }
}

static void store(uint8_t *code, size_t index, struct word word) {
    const struct isa_family *family = &isa_families[FAMILY_MAXWELL];
    const size_t place = index % family->group;
    uint8_t *control_word = code + label_of_index(family, index - place);
    write_word(control_word, with_shared_control(read_word(control_word), word, place));
    write_word(code + address_of_index(family, index), word.half[0]);
}

const struct codec maxwell_codec = {load, store, NULL};
