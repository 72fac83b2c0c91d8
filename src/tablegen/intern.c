#include <stdlib.h>
#include <string.h>

#include "tablegen/tables.h"

size_t intern(struct blob_set *set, const void *blob, size_t size, size_t unit) {
    if (size == 0) return 0;
    FOR_EACH (struct blob, old, set->blobs)
        if (old->size == size && memcmp(set->bytes.items + old->offset, blob, size) == 0) return old->offset / unit;
    size_t offset = set->bytes.count;
    RESIZE(set->bytes, offset + size);
    memcpy(set->bytes.items + offset, blob, size);
    PUSH(set->blobs, (struct blob){offset, size});
    return offset / unit;
}

uint16_t intern_string(struct tables *tables, const char *string) {
    return (uint16_t)intern(&tables->strings, string, strlen(string) + 1, 1);
}

uint16_t intern_lookup(struct tables *tables, struct isa_bits bits, const uint16_t *entries) {
    struct isa_lookup lookup;
    memset(&lookup, 0, sizeof lookup);
    intern(&tables->lookups, &lookup, sizeof lookup, sizeof lookup);
    lookup.bits = bits;
    lookup.first = (uint32_t)intern(&tables->entries, entries, sizeof *entries << bits.total, sizeof *entries);
    return (uint16_t)intern(&tables->lookups, &lookup, sizeof lookup, sizeof lookup);
}

unsigned tables_look_up(const struct tables *tables, unsigned lookup, struct word word) {
    const struct isa_lookup *found = &TABLE(tables, lookups, struct isa_lookup)[lookup];
    return TABLE(tables, entries, uint16_t)[found->first + word_gather(word, &found->bits)];
}

struct isa_bits bits_of_mask(struct word mask) {
    struct isa_bits bits = {0};
    for (uint8_t bit = 0; bit < 128; bit++) {
        if (!word_field(mask, bit, 1)) continue;
        if (bit % 64 == 0 || !word_field(mask, bit - 1U, 1)) {
            if (bits.run_count == ISA_MOST_RUNS) abort();
            bits.runs[bits.run_count++].low = bit;
        }
        bits.runs[bits.run_count - 1].count++;
        bits.total++;
    }
    return bits;
}

struct word mask_of_bits(const struct isa_bits *bits) {
    struct word mask = {0};
    word_scatter(&mask, bits, UINT64_MAX);
    return mask;
}
