// The forms that `check` can write its report in.
#pragma once

#include "output/summary.h"

// Where a kernel came from.
struct origin {
    const char *file;
    unsigned image;  // its number in a file that has several, or 0
};

// A stretch of the report. Stretches are written side by side and joined in order.
struct report {
    struct text body;  // goes out as soon as all before it has
    // Held back until the end.
    struct text unchecked;
    struct text failures;
    struct text listings;
    bool colour;
};

struct report_format {
    const char *name;
    const char *opening;
    // Every item starts with this, and the first of each list has it cut off.
    const char *separator;
    void (*finding)(struct report *report, struct origin origin, const struct kernel *kernel,
                    const struct finding *finding);
    // Without a kernel, the whole file had nothing to check.
    void (*unchecked)(struct report *report, struct origin origin, const struct kernel *kernel, const char *reason);
    void (*failure)(struct report *report, const char *file, const char *message);
    // How a text input was read. The note may be empty.
    void (*listing)(struct report *report, const char *file, const char *dialect, const char *note);
    void (*closing)(struct report *report, const struct summary *summary);
};

extern const struct report_format text_report, json_report;

static inline void report_free(struct report *report) {
    text_free(&report->body);
    text_free(&report->unchecked);
    text_free(&report->failures);
    text_free(&report->listings);
}
