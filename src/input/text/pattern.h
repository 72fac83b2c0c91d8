// The regular expressions of the text readers. Each is compiled when it is first used.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "input/text/dialect.h"

struct pattern {
    const char *source;
    pcre2_code *code;
    pcre2_match_data *match;
    const PCRE2_SIZE *bounds;  // of its groups
    const char *subject;
    size_t work;       // bytes searched so far
    bool is_compiled;  // to machine code
};

// ^ and $ match at every line.
bool pattern_find(struct pattern *pattern, struct slice subject);
// Of the last match; 0 is all of it. A group that took no part is empty.
struct slice pattern_group(const struct pattern *pattern, unsigned group);
void pattern_free(struct pattern *pattern);

// For a pattern that is needed once. Gives the match's start, or NULL.
const char *find_once(const char *source, struct slice subject);

static inline const char *slice_end(struct slice slice) {
    return slice.start + slice.length;
}

static inline struct slice slice_from(struct slice slice, const char *start) {
    return (struct slice){start, (size_t)(slice_end(slice) - start)};
}

struct slice slice_trimmed(struct slice slice);
// Takes the first line off the text, and gives it without its end.
struct slice take_line(struct slice *text);
