// Feeds every chosen kernel of every input to a command, on all threads, and writes what it says in input order.
#pragma once

#include "cli/options.h"
#include "output/report.h"

// An input with more kernels than this is not small.
enum { MOST_ESTIMATED = 16 };

// What one job has to say. A job is a text file, an image, or a slice of a large one.
struct result {
    struct origin origin;
    struct report report;
    struct summary summary;
    struct text errors;  // for standard error
    struct target listed_target;
    bool is_small;
    bool gave_up_on_names;
    void *collected;  // the command's own, which its `deliver` frees
};

struct visit {
    const struct options *options;
    void *context;
    struct kernel *kernel;
    // The thread's own.
    struct checker *checker;
    struct estimate *estimate;
    struct result *result;
};

struct command_steps {
    // Without one, only the body is written, and what was not checked goes to standard error.
    const struct report_format *format;
    bool slices_images;
    const char *const *only_operand;  // or NULL for all
    const struct bytes *contents;     // in place of the operand's, or NULL
    void *context;
    // Called on any thread. Afterwards the kernel is counted, and reported if it is unchecked.
    void (*visit)(const struct visit *visit);
    // Called for each job in order, by one thread at a time. May be NULL.
    void (*deliver)(void *context, struct result *result);
};

enum exit_status run_pipeline(const struct options *options, const struct command_steps *steps);

// The job's `collected`, which starts as that many zero bytes.
static inline void *collected_by(struct result *result, size_t size) {
    if (!result->collected) result->collected = allocate_zeroed(1, size);
    return result->collected;
}

// Runs the model on a kernel whose CFG has been built. If it cannot, the kernel is unchecked.
bool estimate_or_give_up(const struct visit *visit, const struct settings *settings, enum detail detail);
