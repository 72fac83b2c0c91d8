// One piece of work for one thread.
#pragma once

#include "cli/pipeline.h"
#include "input/fatbin.h"
#include "input/paths.h"

// An open input. It is closed when its last job has been delivered.
struct input {
    const struct input_path *path;
    struct file_contents contents;
    struct container container;
    struct text error;
    bool is_container;
    bool is_borrowed;
};

struct job {
    struct input *input;
    const struct image *image;  // NULL if the job is the whole input
    size_t slice;
    size_t slices;
    bool is_last;
    struct result result;
};

// Memory that a thread keeps from job to job. A zeroed one is ready.
struct workspace {
    struct unpacker unpacker;
    struct kernel kernel;
    struct checker checker;
    struct estimate estimate;
};

void run_job(const struct options *options, const struct command_steps *steps, struct job *job,
             struct workspace *workspace);
void workspace_free(struct workspace *workspace);

// With `exact`, the suffix is known too: sm_90 then includes sm_90a, but not the other way round.
bool target_is_chosen(const struct options *options, struct target target, bool exact);
void report_nothing_to_check(const struct command_steps *steps, struct result *result, const char *reason);
