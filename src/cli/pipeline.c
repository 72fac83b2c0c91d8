#include "cli/pipeline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/pool.h"
#include "cli/job.h"
#include "input/text/listing.h"
#include "output/progress.h"

// Slicing depends on the image alone, so that output is the same for any number of threads.
enum { SLICE_BYTES = 1 << 19, MOST_SLICES = 32, SMALL_INPUT_BYTES = 1 << 19 };

struct pipeline {
    const struct options *options;
    const struct command_steps *steps;
    struct workspace *workspaces;
    bool colour;

    // Where the next job comes from.
    struct input_paths paths;
    size_t next_path;
    struct input *input;
    size_t next_image;
    size_t next_slice;

    struct result total;
    bool wrote_item;
    size_t files_done;
    // Of the input that is being delivered.
    struct text estimates;
    size_t small_kernels;
    struct progress progress;
};

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static struct input *open_input(const struct pipeline *pipeline, const struct input_path *path) {
    const struct options *options = pipeline->options;
    struct input *input = allocate_zeroed(1, sizeof *input);
    input->path = path;
    input->is_borrowed = pipeline->steps->contents != NULL;
    if (input->is_borrowed) input->contents.bytes = *pipeline->steps->contents;
    errno = path->error_number;
    if (path->error_number != 0) {
        fail(&input->error, "cannot read: %m");
    } else if (input->is_borrowed || file_open(path->path, &input->contents, &input->error)) {
        const struct bytes bytes = input->contents.bytes;
        input->is_container = is_container(bytes) || (options->scan && !looks_like_text(bytes));
        if (input->is_container) container_read(bytes, options->scan, &input->container, &input->error);
    }
    return input;
}

static void close_input(struct input *input) {
    container_free(&input->container);
    if (!input->is_borrowed) file_close(&input->contents);
    text_free(&input->error);
    free(input);
}

static size_t slice_count(const struct pipeline *pipeline, const struct image *image) {
    if (!pipeline->steps->slices_images || image->packing != PACKING_NONE) return 1;
    return MIN(image->plain_size / SLICE_BYTES + 1, MOST_SLICES);
}

static const struct image *next_chosen_image(struct pipeline *pipeline) {
    const struct container *container = &pipeline->input->container;
    for (; pipeline->next_image < container->images.count; pipeline->next_image++) {
        const struct image *image = &container->images.items[pipeline->next_image];
        if (image->sm == 0 || target_is_chosen(pipeline->options, (struct target){image->sm, 0}, false)) return image;
    }
    return NULL;
}

// An input gives a job for each slice of each image, then one for whatever concerns it as a whole. That last one is
// left out where it has nothing to do, so that a small cubin is a single job and starts no thread.
static void *next_job(void *context) {
    struct pipeline *pipeline = context;
    if (ferror(stdout) && !pipeline->input) return NULL;
    if (!pipeline->input) {
        if (pipeline->next_path == pipeline->paths.list.count) return NULL;
        pipeline->input = open_input(pipeline, &pipeline->paths.list.items[pipeline->next_path++]);
        pipeline->next_image = pipeline->next_slice = 0;
    }
    struct input *input = pipeline->input;
    struct job *job = allocate_zeroed(1, sizeof *job);
    *job = (struct job){.input = input, .image = next_chosen_image(pipeline), .is_last = true};
    job->result.origin = (struct origin){input->path->path, 0, input->contents.bytes};
    job->result.report.colour = pipeline->colour;
    job->result.report.shows_all = pipeline->options->all;
    job->result.is_small = !input->path->found_in_directory && input->contents.bytes.size <= SMALL_INPUT_BYTES &&
                           input->container.images.count <= MOST_ESTIMATED;
    if (job->image) {
        job->result.origin.image = job->image->file_offset > 0 ? job->image->number : 0;
        job->slice = pipeline->next_slice;
        job->slices = slice_count(pipeline, job->image);
        pipeline->next_slice = (job->slice + 1) % job->slices;
        pipeline->next_image += pipeline->next_slice == 0;
        job->is_last = !next_chosen_image(pipeline) && input->error.length == 0;
    }
    if (job->is_last) pipeline->input = NULL;
    return job;
}

static void run_on_worker(void *context, void *job, size_t worker) {
    const struct pipeline *pipeline = context;
    run_job(pipeline->options, pipeline->steps, job, &pipeline->workspaces[worker]);
}

static void write_result(struct pipeline *pipeline, struct result *result) {
    const struct report_format *format = pipeline->steps->format;
    struct report *total = &pipeline->total.report;
    if (result->report.body.length + result->errors.length > 0) progress_hide(&pipeline->progress);
    if (result->errors.length > 0) {
        fflush(stdout);
        fputs(result->errors.chars, stderr);
    }
    if (result->report.body.length > 0) {
        size_t skipped = format && !pipeline->wrote_item ? strlen(format->separator) : 0;
        fwrite(result->report.body.chars + skipped, 1, result->report.body.length - skipped, stdout);
        pipeline->wrote_item = true;
    }
    if (pipeline->steps->deliver) pipeline->steps->deliver(pipeline->steps->context, result);
    text_add(&pipeline->estimates, text_string(&result->report.estimates));
    pipeline->small_kernels += summary_totals(&result->summary).kernels;
    report_merge(total, &result->report);
    summary_merge(&pipeline->total.summary, &result->summary);
    report_free(&result->report);
    summary_free(&result->summary);
    text_free(&result->errors);
}

static void deliver_job(void *context, void *delivered) {
    struct pipeline *pipeline = context;
    struct job *job = delivered;
    struct input *input = job->input;
    if (job->is_last) job->result.summary.other_entries += input->container.other_entries;
    write_result(pipeline, &job->result);
    double part = job->image ? (double)job->image->number / (double)input->container.images.count : 1;
    progress_show(&pipeline->progress, input->path->path,
                  ((double)pipeline->files_done + part) / (double)pipeline->paths.list.count);
    pipeline->files_done += job->is_last;
    if (job->is_last) {
        if (pipeline->small_kernels <= MOST_ESTIMATED)
            text_add(&pipeline->total.report.estimates, text_string(&pipeline->estimates));
        text_free(&pipeline->estimates);
        pipeline->small_kernels = 0;
        close_input(input);
    }
    free(job);
}

static void report_empty_run(struct pipeline *pipeline) {
    const struct options *options = pipeline->options;
    const struct summary *summary = &pipeline->total.summary;
    if (summary->tallies.count + summary->files_without_code + summary->unreadable > 0) return;
    struct result result = {.origin.file = pipeline->steps->only_operand  ? *pipeline->steps->only_operand
                                           : options->operands.count == 1 ? options->operands.items[0]
                                                                          : "all inputs",
                            .report.colour = pipeline->colour};
    const char *reason = "no kernel was found";
    if (options->targets.count > 0)
        reason = options->kernel_pattern ? "no kernel matches --arch and --kernel" : "no kernel matches --arch";
    else if (options->kernel_pattern)
        reason = "no kernel matches --kernel";
    report_nothing_to_check(pipeline->steps, &result, reason);
    write_result(pipeline, &result);
}

static enum exit_status status_of(const struct options *options, const struct summary *summary) {
    if (summary->unreadable > 0) return STATUS_TROUBLE;
    for (unsigned severity = 0; severity <= options->fail_on; severity++)
        if (summary->findings[severity] > 0) return STATUS_FINDINGS;
    bool complete = summary_totals(summary).unchecked_kernels + summary->files_without_code == 0;
    return complete || options->allow_unchecked ? STATUS_CLEAN : STATUS_UNCHECKED;
}

enum exit_status run_pipeline(const struct options *options, const struct command_steps *steps) {
    struct pipeline pipeline = {
        .options = options, .steps = steps, .colour = wants_colour(), .progress = progress_start()};
    struct result *total = &pipeline.total;
    pipeline.workspaces = allocate_zeroed(options->threads, sizeof *pipeline.workspaces);
    FOR_EACH (const char *const, operand, options->operands)
        if (!steps->only_operand || steps->only_operand == operand) add_input_path(&pipeline.paths, *operand);
    if (steps->format) fputs(steps->format->opening, stdout);
    pool_run(&(struct pool_work){&pipeline, next_job, run_on_worker, deliver_job}, options->threads);
    progress_hide(&pipeline.progress);
    report_empty_run(&pipeline);
    summary_sort(&total->summary);
    const struct rule *rules[MOST_RULES + 1];
    list_policy_rules(&options->policy, rules);
    total->report.colour = pipeline.colour;
    total->report.rules = rules;
    if (steps->format) steps->format->closing(&total->report, &total->summary);
    fputs(text_string(&total->report.body), stdout);

    enum exit_status status = status_of(options, &total->summary);
    for (size_t i = 0; i < options->threads; i++) workspace_free(&pipeline.workspaces[i]);
    free(pipeline.workspaces);
    text_free(&pipeline.estimates);
    input_paths_free(&pipeline.paths);
    report_free(&total->report);
    summary_free(&total->summary);
    return status;
}
