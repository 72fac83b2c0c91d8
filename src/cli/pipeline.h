// Feeds every chosen kernel of every input to a command, on all threads, and writes what it says in input order.
#pragma once

#include "checks/checker.h"
#include "cli/options.h"

// What one job has to say. A job is a text file, an image, or a slice of a large one.
struct result {
    struct origin origin;
    struct report report;
    struct summary summary;
    struct text errors;  // for standard error
    struct target listed_target;
};

struct command_steps {
    // Without one, only the body is written, and what was not checked goes to standard error.
    const struct report_format *format;
    bool slices_images;
    // Called on any thread. Afterwards the kernel is counted, and reported if it is unchecked.
    void (*visit)(const struct options *options, struct kernel *kernel, struct checker *checker, struct result *result);
};

enum exit_status run_pipeline(const struct options *options, const struct command_steps *steps);
