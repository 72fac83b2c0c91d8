#include "driver/pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "driver/task.h"
#include "input/inputs.h"
#include "input/text/encoding.h"

// Slicing depends on the image alone, so that output is the same for any number of threads.
enum { SLICE_BYTES = 1 << 19, MOST_SLICES = 32, SMALL_INPUT_BYTES = 1 << 19 };
// Each thread that takes a slice of a compressed image unpacks all of it, which pays only where the images are few.
enum { MOST_PACKED_SLICES = 8, FEW_IMAGES = 16 };

struct pipeline {
    struct warplint_job *job;
    const struct options *options;
    const struct command_steps *steps;
    struct workspace *workspaces;
    bool colour;
    struct text none_for_gpu;  // what to say if no kernel runs on --gpu

    // Where the next task comes from.
    struct inputs inputs;
    struct open_input *input;
    size_t next_image;
    size_t next_slice;
    size_t images_taken;

    struct result total;
    bool wrote_item;
    // Of the input that is being delivered.
    struct text estimates;
    size_t kernels;
    bool is_accounted_for;
    bool image_has_failed;
    // Of the archives that it is in.
    bool archive_has_code;
    bool library_has_sass;
    bool library_has_other_code;
};

static struct open_input *open_next_input(struct pipeline *pipeline) {
    const bool scans = pipeline->options->scan;
    struct open_input *input = allocate_zeroed(1, sizeof *input);
    if (!next_input(&pipeline->inputs, &input->file)) {
        free(input);
        return NULL;
    }
    input->path_number = pipeline->inputs.paths_taken - 1;
    const struct bytes bytes = input->file.contents.bytes;
    if (input->file.fate != INPUT_READ) return input;
    input->is_container = is_container(bytes) || (scans && !looks_like_text(bytes));
    // Code may be inside a file of any kind. One that the user names is searched only on request.
    if (!input->is_container && (input->file.is_named || !has_code_header(bytes))) return input;
    if (!container_read(bytes, scans, &input->container, &input->file.reason)) input->file.fate = INPUT_FAILED;
    input->is_container |=
        input->container.images.count + input->container.other_entries + input->container.out_of_reach.length > 0;
    if (pipeline->steps->visits_launches) container_list_launches(&input->container);
    return input;
}

static void close_input(struct open_input *input) {
    container_free(&input->container);
    input_free(&input->file);
    free(input);
}

static size_t slice_count(const struct pipeline *pipeline, const struct image *image) {
    const bool is_packed = image->packing != PACKING_NONE;
    if (!pipeline->steps->slices_images || image->launch ||
        (is_packed && pipeline->input->container.images.count > FEW_IMAGES))
        return 1;
    return MIN(image->plain_size / SLICE_BYTES + 1, is_packed ? MOST_PACKED_SLICES : MOST_SLICES);
}

static const struct image *next_chosen_image(struct pipeline *pipeline) {
    const struct container *container = &pipeline->input->container;
    for (; pipeline->next_image < container->images.count; pipeline->next_image++) {
        const struct image *image = &container->images.items[pipeline->next_image];
        if (image->sm == 0 || target_is_chosen(pipeline->options, (struct target){image->sm, 0}, false)) return image;
    }
    return NULL;
}

// An input gives a task for each slice of each image, then one for whatever concerns it as a whole. That last one is
// left out where it has nothing to do, so that a small cubin is a single task and starts no thread.
static void *next_task(void *context) {
    struct pipeline *pipeline = context;
    if (should_stop() && !pipeline->input) return NULL;
    if (!pipeline->input) {
        pipeline->input = open_next_input(pipeline);
        if (!pipeline->input) return NULL;
        pipeline->next_image = pipeline->next_slice = 0;
        atomic_store(&pipeline->input->users, 1);
    }
    struct open_input *input = pipeline->input;
    const struct input *file = &input->file;
    struct task *task = allocate_zeroed(1, sizeof *task);
    *task = (struct task){.input = input, .image = next_chosen_image(pipeline), .is_last = true};
    task->result.origin =
        (struct origin){file->name, 0, file->is_borrowed ? file->buffer : file->contents.bytes, file->is_member};
    task->result.report.colour = pipeline->colour;
    task->result.report.shows_all = pipeline->options->all;
    task->result.is_small = file->is_named && file->contents.bytes.size <= SMALL_INPUT_BYTES &&
                            input->container.images.count <= MOST_ESTIMATED;
    if (task->image) {
        task->result.origin.image = task->image->file_offset > 0 ? task->image->number : 0;
        task->slice = pipeline->next_slice;
        task->image_serial = pipeline->images_taken += task->slice == 0;
        task->slices = slice_count(pipeline, task->image);
        pipeline->next_slice = (task->slice + 1) % task->slices;
        pipeline->next_image += pipeline->next_slice == 0;
        task->is_last =
            !next_chosen_image(pipeline) && file->fate == INPUT_READ && input->container.out_of_reach.length == 0;
    }
    // The count is one ahead until the last task.
    if (task->is_last)
        pipeline->input = NULL;
    else
        atomic_fetch_add(&input->users, 1);
    return task;
}

static void run_on_worker(void *context, void *task, size_t worker) {
    const struct pipeline *pipeline = context;
    run_task(pipeline->job, pipeline->steps, task, &pipeline->workspaces[worker]);
}

static void write_result(struct pipeline *pipeline, struct result *result) {
    const struct report_format *format = pipeline->steps->format;
    struct report *total = &pipeline->total.report;
    if (!pipeline->steps->is_quiet) job_say(pipeline->job, WARPLINT_MESSAGES, text_string(&result->errors));
    if (result->report.body.length > 0) {
        size_t skipped = format && !pipeline->wrote_item ? strlen(format->separator) : 0;
        job_write(pipeline->job, WARPLINT_OUTPUT,
                  bytes_slice(bytes_of_text(&result->report.body), skipped, result->report.body.length - skipped));
        pipeline->wrote_item = true;
    }
    results_merge(&pipeline->job->results, &result->results);
    if (pipeline->steps->deliver) pipeline->steps->deliver(pipeline->steps->context, result);
    text_add(&pipeline->estimates, text_string(&result->report.estimates));
    report_merge(total, &result->report);
    summary_merge(&pipeline->total.summary, &result->summary);
    report_free(&result->report);
    summary_free(&result->summary);
    text_free(&result->errors);
}

static void show_progress(const struct pipeline *pipeline, const struct task *task) {
    const struct warplint_job *job = pipeline->job;
    const double part = task->input->file.is_member ? 0
                        : task->image ? (double)task->image->number / (double)task->input->container.images.count
                                      : 1;
    struct text name = {0};
    if (!job->progress) return;
    text_add_printable(&name, task->input->file.name);
    job->progress(job->progress_context, text_string(&name),
                  ((double)task->input->path_number + part) / (double)pipeline->inputs.paths.list.count);
    text_free(&name);
}

static const char *why_no_kernel(const struct pipeline *pipeline) {
    const struct options *options = pipeline->options;
    if (pipeline->steps->needs_gpu && options->settings.chip) return pipeline->none_for_gpu.chars;
    if (options->targets.count > 0)
        return options->kernel_pattern ? "no kernel matches --arch and --kernel" : "no kernel matches --arch";
    return options->kernel_pattern ? "no kernel matches --kernel" : "no kernel was found";
}

// An archive comes after its members, and is unchecked if it should have had code and none of them did.
static void account_for_archive(struct pipeline *pipeline, const struct input *archive, struct result *result) {
    if (pipeline->library_has_other_code && !pipeline->library_has_sass)
        report_nothing_to_check(pipeline->steps, result, ONLY_OTHER_CODE);
    else if (archive->is_named && !pipeline->archive_has_code)
        report_nothing_to_check(pipeline->steps, result, NO_GPU_CODE);
    pipeline->archive_has_code |= result->summary.files_without_code > 0;
}

// Every file ends up checked, unchecked, failed or skipped.
static void account_for_input(struct pipeline *pipeline, const struct open_input *input, struct result *result) {
    const struct input *file = &input->file;
    if (file->fate == INPUT_ARCHIVE)
        account_for_archive(pipeline, file, result);
    else if (!pipeline->is_accounted_for)
        report_skipped(pipeline->steps, result, why_no_kernel(pipeline));
    const bool has_code =
        file->fate != INPUT_ARCHIVE && (file->fate != INPUT_SKIPPED || strcmp(file->reason.chars, LEFT_OUT) == 0);
    pipeline->archive_has_code = file->is_member && (pipeline->archive_has_code || has_code);
    pipeline->library_has_sass = file->is_in_library && (pipeline->library_has_sass || has_code);
    pipeline->library_has_other_code =
        file->is_in_library && (pipeline->library_has_other_code || input->container.other_entries > 0);
    result->summary.other_entries += input->container.other_entries;
}

static void deliver_task(void *context, void *delivered) {
    struct pipeline *pipeline = context;
    struct task *task = delivered;
    const struct summary *summary = &task->result.summary;
    pipeline->image_has_failed &= task->slice > 0;
    if (task->failure.length > 0 && !pipeline->image_has_failed)
        report_failure(pipeline->steps, &task->result, task->failure.chars);
    pipeline->image_has_failed |= task->failure.length > 0;
    text_free(&task->failure);
    pipeline->kernels += summary_totals(summary).kernels;
    pipeline->is_accounted_for |=
        summary->tallies.count + summary->files_without_code + summary->unreadable + summary->skipped > 0;
    if (task->is_last) account_for_input(pipeline, task->input, &task->result);
    write_result(pipeline, &task->result);
    show_progress(pipeline, task);
    if (task->is_last) {
        if (pipeline->kernels <= MOST_ESTIMATED)
            text_add(&pipeline->total.report.estimates, text_string(&pipeline->estimates));
        text_free(&pipeline->estimates);
        pipeline->kernels = pipeline->is_accounted_for = false;
        close_input(task->input);
    }
    free(task);
}

static bool has_only_other_gpus(const struct summary *summary, const struct settings *settings) {
    FOR_EACH (const struct tally, tally, summary->tallies)
        if (runs_on_gpu(tally->target, settings)) return false;
    return summary->tallies.count > 0;
}

// The hazards are the same on any GPU, so a wrong --gpu takes nothing from the verdict of `check`.
static void report_empty_run(struct pipeline *pipeline) {
    const struct options *options = pipeline->options;
    const struct summary *summary = &pipeline->total.summary;
    const bool misses_gpu = has_only_other_gpus(summary, &options->settings);
    if (!misses_gpu && summary->tallies.count + summary->files_without_code + summary->unreadable > 0) return;
    struct result result = {.origin.file = pipeline->steps->only_input  ? pipeline->steps->only_input->name
                                           : options->inputs.count == 1 ? options->inputs.items[0].name
                                                                        : "all inputs",
                            .report.colour = pipeline->colour};
    if (misses_gpu && options->command != WARPLINT_REPORT && options->command != WARPLINT_DIFF)
        text_format(&result.errors, "warplint: warning: %s\n", pipeline->none_for_gpu.chars);
    else
        report_nothing_to_check(pipeline->steps, &result,
                                misses_gpu ? pipeline->none_for_gpu.chars : why_no_kernel(pipeline));
    write_result(pipeline, &result);
}

static warplint_status status_of(const struct options *options, const struct summary *summary) {
    if (summary->unreadable > 0) return WARPLINT_TROUBLE;
    for (unsigned severity = 0; severity <= options->fail_on; severity++)
        if (summary->findings[severity] > 0) return WARPLINT_FINDINGS;
    bool complete = summary_totals(summary).unchecked_kernels + summary->files_without_code == 0;
    return complete || options->allow_unchecked ? WARPLINT_OK : WARPLINT_UNCHECKED;
}

warplint_status run_pipeline(struct warplint_job *job, const struct command_steps *steps) {
    const struct options *options = &job->options;
    struct pipeline pipeline = {.job = job, .options = options, .steps = steps, .colour = job->flags & WARPLINT_COLOUR};
    struct result *total = &pipeline.total;
    pipeline.workspaces = allocate_zeroed(options->threads, sizeof *pipeline.workspaces);
    pipeline.inputs = (struct inputs){.excluded = &options->excluded, .maps_files = job->flags & WARPLINT_MAP_FILES};
    for (size_t i = 0; i < (steps->only_input ? 1 : options->inputs.count); i++)
        add_input_path(&pipeline.inputs.paths, steps->only_input ? steps->only_input : &options->inputs.items[i],
                       &options->excluded);
    if (options->settings.chip)
        text_format(&pipeline.none_for_gpu, "no kernel%s runs on --gpu %s, which is sm_%u",
                    options->targets.count > 0 || options->kernel_pattern ? " that was picked" : "",
                    options->settings.chip->name, options->settings.chip->sm);
    if (steps->format) job_say(job, WARPLINT_OUTPUT, steps->format->opening);
    pool_run(&(struct pool_work){&pipeline, next_task, run_on_worker, deliver_task}, options->threads);

    report_empty_run(&pipeline);
    summary_sort(&total->summary);
    const struct rule *rules[MOST_RULES + 1];
    list_policy_rules(&options->policy, rules);
    total->report.colour = pipeline.colour;
    total->report.shows_all = options->all;
    total->report.rules = rules;
    if (steps->format) steps->format->closing(&total->report, &total->summary);
    job_say(job, WARPLINT_OUTPUT, text_string(&total->report.body));

    const warplint_status status = should_stop() ? WARPLINT_CANCELLED : status_of(options, &total->summary);
    for (size_t i = 0; i < options->threads; i++) workspace_free(&pipeline.workspaces[i]);
    free(pipeline.workspaces);
    text_free(&pipeline.estimates);
    text_free(&pipeline.none_for_gpu);
    inputs_free(&pipeline.inputs);
    report_free(&total->report);
    summary_free(&total->summary);
    return status;
}
