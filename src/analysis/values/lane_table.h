// A number for each different content of a register, and a cache of what operations make of such numbers. The kernels
// of a library do much the same sums on their thread indexes, so both outlive a kernel.
#pragma once

#include "analysis/values/lanes.h"

// The last two are the same in every lane.
enum { UNKNOWN_LANES, ZERO_LANES, ONE_LANES, ANY_BIT_LANES, ANY_WORD_LANES, FIXED_LANES };

// What is asked most often, of a register or of a condition.
struct outline {
    uint32_t may_hold;  // the lanes in which it may be true
    uint32_t may_fail;
    bool known;
    bool uniform;
    bool exact;
};

enum { QUESTION_INPUTS = 8, ANSWER_WORDS = 4 };

// An instruction's word, or else one of these in a word without a form.
enum asking { ASKS_EITHER = 1, ASKS_BLEND, ASKS_ADDRESS, ASKS_SHARED_FOOTPRINT, ASKS_GLOBAL_FOOTPRINT };

struct question {
    struct word operation;
    uint32_t inputs[QUESTION_INPUTS];
};

struct answered {
    struct question question;
    uint32_t answer[ANSWER_WORDS];
};

// A zeroed one is ready for lane_table_trim.
struct lane_table {
    ARRAY(struct lanes) lanes;
    ARRAY(struct outline) outlines;
    ARRAY(uint32_t) index;  // open addressing; the unknown one is left out
    ARRAY(struct answered) cache;
    size_t misses;
    bool never_recalls;  // for the test that the cache and the other short cuts change nothing
};

// If the table has grown large, forgets all but the first `kept` numbers, and every answer.
void lane_table_trim(struct lane_table *table, size_t kept);
void lane_table_free(struct lane_table *table);
uint32_t number_lanes(struct lane_table *table, const struct lanes *lanes);
struct outline outline_of(const struct lanes *lanes);

// Returns where to put the answer, which is valid until the next call.
uint32_t *note_answer(struct lane_table *table, const struct question *question);

uint32_t number_either(struct lane_table *table, uint32_t a, uint32_t b);
uint32_t number_blend(struct lane_table *table, uint32_t a, uint32_t b, uint32_t mask);

static inline struct answered *place_of(const struct lane_table *table, const struct question *question) {
    uint64_t hash = question->operation.half[0] * UINT64_C(0x9e3779b97f4a7c15) + question->operation.half[1];
    uint32_t sum = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < QUESTION_INPUTS; i++) sum += question->inputs[i] * (0x9e3779b1U + 0x7f4a7c16U * i * i);
    hash = ((hash ^ hash >> 32) + sum) * UINT64_C(0xc2b2ae3d27d4eb4f);
    return &table->cache.items[hash >> 40 & (table->cache.count - 1)];
}

// Or NULL.
static inline const uint32_t *recall_answer(const struct lane_table *table, const struct question *question) {
    const struct answered *place = place_of(table, question);
    // One by one, since a wide load of what has just been stored in pieces stalls.
#pragma GCC unroll 8
    for (unsigned i = 0; i < QUESTION_INPUTS; i++)
        if (place->question.inputs[i] != question->inputs[i]) return NULL;
    const bool is_same = !table->never_recalls && place->question.operation.half[0] == question->operation.half[0] &&
                         place->question.operation.half[1] == question->operation.half[1];
    return is_same ? place->answer : NULL;
}
