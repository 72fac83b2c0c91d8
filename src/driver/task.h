// One piece of work for one thread.
#pragma once

#include <stdatomic.h>
#include "driver/steps.h"
#include "input/container.h"
#include "input/fatbin.h"
#include "input/input.h"
#include "ir/loader.h"

#define NO_GPU_CODE "it holds no GPU code"
#define ONLY_OTHER_CODE "it holds only PTX or other code that is not SASS; build it for a real architecture"

// It is closed when its last task has been delivered, and its contents go when all of them have run.
struct open_input {
    struct input file;
    struct container container;
    bool is_container;
    size_t path_number;
    atomic_size_t users;
};

struct task {
    struct open_input *input;
    const struct image *image;  // NULL if the task is the whole input
    size_t image_serial;        // counts the images of all inputs, from 1
    size_t slice;
    size_t slices;
    bool is_last;
    struct text failure;  // of its image, which is said once however many slices meet it
    struct result result;
};

// Memory that a thread keeps from task to task. A zeroed one is ready.
struct workspace {
    struct unpacker unpacker;
    size_t unpacked_serial;  // of the image in `unpacked`, which the next slice may need again; or 0
    struct bytes unpacked;
    struct loader loader;
    struct checker checker;
    struct estimate estimate;
    struct settings without_gpu;  // for code that does not run on --gpu; its arrays are the options'
};

void run_task(const struct warplint_job *job, const struct command_steps *steps, struct task *task,
              struct workspace *workspace);
void workspace_free(struct workspace *workspace);

// With `exact`, the suffix is known too: sm_90 then includes sm_90a, but not the other way round.
bool target_is_chosen(const struct options *options, struct target target, bool exact);
void report_failure(const struct command_steps *steps, struct result *result, const char *message);
void report_skipped(const struct command_steps *steps, struct result *result, const char *reason);
void report_nothing_to_check(const struct command_steps *steps, struct result *result, const char *reason);
