// What the rules work with: a kernel, the analyses that have run on it, and the verdict so far.
#pragma once

#include "analysis/hazards.h"
#include "rules/finding.h"
#include "rules/survey.h"

// The result of checking a kernel.
struct verdict {
    struct findings findings;
    struct text unchecked;  // why the findings are not the whole truth; empty if they are
    size_t suppressed;
    size_t baselined;
    uint32_t ungrouped[MOST_RULES];  // by rule: the findings that passed the filter, before any stood for another
};

// What a rule reads. Each needs the flow, and the last two need the survey.
enum need {
    NEEDS_FLOW = 1,
    NEEDS_HAZARDS = 2,
    NEEDS_SURVEY = 4,
    NEEDS_TIMING = 8,
    NEEDS_VALUES = 16,
    NEEDS_WEIGHTS = 32
};

// One for each thread; a zeroed one is ready. It keeps its memory from kernel to kernel.
struct checker {
    const struct settings *settings;  // or NULL
    const struct kernel *kernel;
    rule_set rules;
    bool skips_screens;  // for the test that the quick looks before the rules change nothing
    unsigned tried;      // needs, as bits
    unsigned met;
    struct cfg cfg;
    struct walk walk;
    struct hazard_finder finder;
    struct survey survey;
    struct verdict verdict;
};

// Turns to a kernel. Its verdict has no findings yet, and whatever the reader had against it.
void checker_start(struct checker *checker, const struct kernel *kernel);
// Runs the analyses that have not run yet. If one cannot, the verdict says why, and false is returned.
bool checker_prepare(struct checker *checker, unsigned needs);
void checker_free(struct checker *checker);

// This keeps the first reason, and returns false.
#define checker_give_up(checker, ...) keep_first_reason(&(checker)->verdict.unchecked, __VA_ARGS__)

static inline bool is_unchecked(const struct checker *checker) {
    return checker->verdict.unchecked.length > 0;
}
