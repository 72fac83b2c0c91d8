// The registers that a read or a write would have to ask about. With a byte for each, one load tests a whole operand.
#pragma once

#include <string.h>

#include "sass/access.h"

enum { BARS_READS = 1, BARS_WRITES = 2, MARKS_AT_ONCE = 8 };

struct marks {
    uint8_t of[REGISTER_COUNT + MARKS_AT_ONCE];
};

// That mark in each of the first `count` bytes of a word, or in all of them.
static inline uint64_t marks_for(unsigned count, unsigned mark) {
    static const uint8_t ones[2 * MARKS_AT_ONCE] = {1, 1, 1, 1, 1, 1, 1, 1};
    uint64_t word = 0;
    memcpy(&word, ones + MARKS_AT_ONCE - (count < MARKS_AT_ONCE ? count : MARKS_AT_ONCE), sizeof word);
    return word * mark;
}

static inline uint64_t marks_from(const struct marks *marks, unsigned reg) {
    uint64_t word = 0;
    memcpy(&word, marks->of + reg, sizeof word);
    return word;
}

// An operand that is too wide to test at once counts as marked.
static inline bool is_marked(const struct marks *marks, struct access access, unsigned mark) {
    return access.count > MARKS_AT_ONCE || marks_from(marks, access.first) & marks_for(access.count, mark);
}

static inline void add_marks(struct marks *marks, unsigned first, unsigned count, unsigned mark) {
    unsigned done = 0;
    do {
        const uint64_t word = marks_from(marks, first + done) | marks_for(count - done, mark);
        memcpy(marks->of + first + done, &word, sizeof word);
    } while ((done += MARKS_AT_ONCE) < count);
}
