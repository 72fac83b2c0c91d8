#include "driver/task.h"

#include <fnmatch.h>
#include "input/cubin.h"
#include "input/text/encoding.h"
#include "input/text/listing.h"
#include "input/triton.h"

struct run {
    const struct options *options;
    bool keeps_results;
    const struct command_steps *steps;
    struct task *task;
    struct workspace *workspace;
};

bool target_is_chosen(const struct options *options, struct target target, bool exact) {
    FOR_EACH (const struct target, chosen, options->targets)
        if (chosen->sm == target.sm && (!exact || !chosen->suffix || chosen->suffix == target.suffix)) return true;
    return options->targets.count == 0;
}

static void add_error_line(struct result *result, const char *kind, const char *message) {
    text_format(&result->errors, "warplint: %s: ", kind);
    text_add_printable(&result->errors, result->origin.file);
    text_add(&result->errors, ": ");
    text_add_printable(&result->errors, message);
    text_add_char(&result->errors, '\n');
}

static void count_failure(const struct command_steps *steps, struct result *result, const char *message) {
    result->summary.unreadable++;
    if (steps->format && steps->format->failure) steps->format->failure(&result->report, result->origin.file, message);
}

void report_failure(const struct command_steps *steps, struct result *result, const char *message) {
    add_error_line(result, "error", message);
    count_failure(steps, result, message);
}

static void report_unchecked(const struct command_steps *steps, struct result *result, const struct kernel *kernel,
                             const char *reason) {
    if (steps->format) {
        steps->format->unchecked(&result->report, result->origin, kernel, reason);
        return;
    }
    struct text message = {0};
    if (kernel && *kernel->name) text_format(&message, "%s: ", kernel->name);
    text_add(&message, reason);
    add_error_line(result, "unchecked", message.chars);
    text_free(&message);
}

void report_nothing_to_check(const struct command_steps *steps, struct result *result, const char *reason) {
    result->summary.files_without_code++;
    report_unchecked(steps, result, NULL, reason);
}

void report_skipped(const struct command_steps *steps, struct result *result, const char *reason) {
    result->summary.skipped++;
    if (steps->format && steps->format->skipped) steps->format->skipped(&result->report, result->origin.file, reason);
}

static bool name_is_chosen(const struct run *run, const char *name) {
    if (run->task->failure.length > 0) return false;
    const enum match_outcome outcome = match_kernel_name(run->options->kernel_pattern, name);
    if (outcome == MATCH_RUNAWAY)
        text_add(&run->task->failure, "the --kernel pattern backtracks too much on a kernel's name; simplify it");
    return outcome == MATCH_YES;
}

static void visit(const struct run *run, const struct kernel *kernel) {
    struct result *result = &run->task->result;
    struct checker *checker = &run->workspace->checker;
    if (should_stop()) return;
    if (run->steps->needs_gpu && !runs_on_gpu(kernel->target, &run->options->settings)) return;
    checker->settings = settings_for_target(kernel->target, &run->options->settings, &run->workspace->without_gpu);
    checker_start(checker, kernel);
    run->steps->visit(&(struct visit){run->options, run->keeps_results, run->steps->context, kernel, checker,
                                      &run->workspace->estimate, result});
    summary_count_kernel(&result->summary, kernel, text_string(&checker->verdict.unchecked));
    if (is_unchecked(checker)) report_unchecked(run->steps, result, kernel, checker->verdict.unchecked.chars);
}

// What a report, or Triton's metadata beside a cubin, says about running the kernel.
static void attach_launch(const struct task *task, struct loader *loader) {
    struct kernel *kernel = &loader->kernel;
    const struct profiled_launch *launch = task->image->launch;
    kernel->counts = launch ? &launch->counts : NULL;
    kernel->measured = launch ? &launch->measured : NULL;
    const struct input *file = &task->input->file;
    if (file->is_borrowed || file->is_member || !is_cubin(file->contents.bytes)) return;
    read_triton_metadata(file->name, kernel);
    correct_triton_lines(file->name, loader);
}

static bool visit_cubin(const struct run *run, const struct cubin *cubin, struct text *error) {
    const struct task *task = run->task;
    const struct profiled_launch *launch = task->image->launch;
    bool has_launched = false;
    size_t total = 1;
    size_t before = 0;
    FOR_EACH (const struct cubin_code, code, cubin->kernels) total += code->code.size;
    FOR_EACH (const struct cubin_code, code, cubin->kernels) {
        bool in_slice = before * task->slices / total == task->slice;
        before += code->code.size;
        if (launch && strcmp(launch->kernel, code->name) != 0) continue;
        has_launched = true;
        if (!in_slice || should_stop() || !name_is_chosen(run, code->name)) continue;
        if (!cubin_load(cubin, code, &run->workspace->loader, error)) return false;
        attach_launch(task, &run->workspace->loader);
        visit(run, &run->workspace->loader.kernel);
    }
    return !launch || has_launched ||
           fail(error, "the report lacks the code of launch %u, %s", launch->measured.index, launch->kernel);
}

static bool unpack(const struct task *task, struct workspace *workspace, struct text *error) {
    if (workspace->unpacked_serial == task->image_serial) return true;
    workspace->unpacked_serial = 0;
    if (!image_unpack(task->image, &workspace->unpacker, &workspace->unpacked, error)) return false;
    workspace->unpacked_serial = task->image_serial;
    return true;
}

static void run_image(const struct run *run) {
    const struct image *image = run->task->image;
    struct text error = {0};
    struct cubin cubin;
    bool opened = unpack(run->task, run->workspace, &error) && cubin_open(run->workspace->unpacked, &cubin, &error);
    bool read = opened;
    if (opened) {
        // Only the fatbin knows that an image is for a whole family.
        if (image->suffix) cubin.target.suffix = image->suffix;
        run->task->result.is_small &= cubin.kernels.count <= MOST_ESTIMATED;
        if (target_is_chosen(run->options, cubin.target, true)) read = visit_cubin(run, &cubin, &error);
        cubin_close(&cubin);
    }
    if (!read && image->file_offset > 0)
        text_format(&run->task->failure, "image %u at offset %#zx: ", image->number, image->file_offset);
    if (!read) text_add(&run->task->failure, text_string(&error));
    text_free(&error);
}

static void on_listing(void *context, const char *dialect, const char *note) {
    const struct run *run = context;
    if (run->steps->format && run->steps->format->listing)
        run->steps->format->listing(&run->task->result.report, run->task->result.origin.file, dialect, note);
}

static void on_kernel(void *context, const struct kernel *kernel) {
    const struct run *run = context;
    bool chosen = kernel->target.sm == 0 || target_is_chosen(run->options, kernel->target, false);
    if (chosen && name_is_chosen(run, kernel->name)) visit(run, kernel);
}

static void on_syntax_error(void *context, const struct syntax_error *error) {
    const struct run *run = context;
    struct text message = {0};
    add_syntax_error(&run->task->result.errors, run->task->result.origin.file, error);
    text_format(&message, "line %u, column %u: %s", error->line, error->column, error->message);
    count_failure(run->steps, &run->task->result, message.chars);
    text_free(&message);
}

static void run_text(struct run *run) {
    struct input *input = &run->task->input->file;
    const struct options *options = run->options;
    struct listing_request request = {
        .dialect = options->input_dialect,
        .preferred = options->dialect,
        .dialect_option = options->command == WARPLINT_DUMP ? "--from" : "--dialect",
        .takes_bare_lines = options->command == WARPLINT_SCHEDULE || options->equivalent,
        .unnamed = !input->is_named,
        .is_named_as_sass = fnmatch("*.@(sass|cuasm)", input->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0,
        .context = run,
        .on_listing = on_listing,
        .on_kernel = on_kernel,
        .on_error = on_syntax_error};
    if (options->targets.count == 1) request.target = options->targets.items[0];
    struct text message = {0};
    switch (read_listing(input->contents.bytes, &request, &run->workspace->loader, &message)) {
    case LISTING_READ: break;
    case LISTING_UNCHECKABLE: settle_input(input, INPUT_UNCHECKED, "%s", message.chars); break;
    case LISTING_REFUSED: settle_input(input, INPUT_FAILED, "%s", message.chars); break;
    case LISTING_PTX:
        run->task->result.summary.other_entries += !input->is_named;
        settle_input(input, input->is_named ? INPUT_UNCHECKED : INPUT_SKIPPED,
                     "it is PTX, which has no control bits; compile it to a cubin");
        break;
    case LISTING_FOREIGN:
        settle_without_code(input, input->contents.bytes,
                            input->is_named || looks_like_text(input->contents.bytes) ? message.chars : NO_CODE_INSIDE);
        break;
    }
    text_free(&message);
}

// A program in a directory need not have GPU code. A part of a static library need not have SASS, if others do.
static void settle_container(struct input *input, const struct container *container) {
    if (container->out_of_reach.length > 0)
        settle_input(input, INPUT_UNCHECKED, "%s", container->out_of_reach.chars);
    else if (container->other_entries > 0 && container->images.count == 0)
        settle_input(input, input->is_in_library ? INPUT_SKIPPED : INPUT_UNCHECKED, ONLY_OTHER_CODE);
    else if (container->images.count == 0)
        settle_input(input, input->is_named ? INPUT_UNCHECKED : INPUT_SKIPPED,
                     container->is_device_bitcode ? "it is LLVM bitcode, which has no control bits" : NO_GPU_CODE);
}

static void run_whole_input(struct run *run) {
    struct input *input = &run->task->input->file;
    struct result *result = &run->task->result;
    if (input->fate == INPUT_READ && run->task->input->is_container)
        settle_container(input, &run->task->input->container);
    else if (input->fate == INPUT_READ)
        run_text(run);
    if (input->fate == INPUT_FAILED) report_failure(run->steps, result, input->reason.chars);
    if (input->fate == INPUT_UNCHECKED) report_nothing_to_check(run->steps, result, input->reason.chars);
    if (input->fate == INPUT_SKIPPED) report_skipped(run->steps, result, input->reason.chars);
}

void run_task(const struct warplint_job *job, const struct command_steps *steps, struct task *task,
              struct workspace *workspace) {
    struct run run = {&job->options, keeps_results(job), steps, task, workspace};
    if (should_stop()) return;
    if (task->image)
        run_image(&run);
    else
        run_whole_input(&run);
    if (atomic_fetch_sub(&task->input->users, 1) == 1) input_release_contents(&task->input->file);
}

void workspace_free(struct workspace *workspace) {
    unpacker_free(&workspace->unpacker);
    loader_free(&workspace->loader);
    checker_free(&workspace->checker);
    estimate_free(&workspace->estimate);
}
