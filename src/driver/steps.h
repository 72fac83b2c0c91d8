// What a command gives the pipeline, and what it gets for each kernel.
#pragma once

#include "driver/job.h"
#include "output/report.h"
#include "policy/filter.h"

// An input with more kernels than this is not small.
enum { MOST_ESTIMATED = 16 };

// What one task has to say. A task is a text file, an image, or a slice of a large one.
struct result {
    struct origin origin;
    struct report report;
    struct summary summary;
    struct text errors;  // for the job's messages
    struct results results;
    struct target listed_target;
    bool is_small;
    void *collected;  // the command's own, which its `deliver` frees
};

struct visit {
    const struct options *options;
    bool keeps_results;
    void *context;
    const struct kernel *kernel;
    // The thread's own. The checker has been turned to the kernel.
    struct checker *checker;
    struct estimate *estimate;
    struct result *result;
};

struct command_steps {
    // Without one, only the body is written, and what was not checked goes to the messages.
    const struct report_format *format;
    bool slices_images;
    bool needs_gpu;                       // code that does not run on --gpu is passed over
    bool is_quiet;                        // nothing goes to the messages
    bool visits_launches;                 // of an Nsight Compute report, and not each of its kernels once
    const struct input_name *only_input;  // in place of the job's, or NULL
    void *context;
    // Called on any thread. Afterwards the kernel is counted, and reported if it is unchecked.
    void (*visit)(const struct visit *visit);
    // Called for each task in order, by one thread at a time. May be NULL.
    void (*deliver)(void *context, struct result *result);
};

// The task's `collected`, which starts as that many zero bytes.
static inline void *collected_by(struct result *result, size_t size) {
    if (!result->collected) result->collected = allocate_zeroed(1, size);
    return result->collected;
}

// The filters that the options and the configuration ask for.
static inline struct filters filters_of(const struct visit *visit) {
    return (struct filters){visit->options->rules, &visit->options->policy, visit->estimate,
                            .file = visit->result->origin.file};
}

// Runs the model on the kernel. If it cannot, the kernel is unchecked.
bool estimate_or_give_up(const struct visit *visit, const struct settings *settings, enum detail detail);
// What the command remembered of an identical kernel's estimate, or NULL.
const char *recall_estimate(const struct visit *visit, struct memo *memo);
