#include <stdio.h>
#include <stdlib.h>

#include "checks/baseline.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "output/cycles.h"

struct checking {
    const struct report_format *format;
    struct baseline accepted;
    struct baseline written;
};

// A model that gives up takes nothing from the verdict.
static void add_estimate(const struct visit *visit) {
    struct text ignored = {0};
    if (estimate_cycles(visit->estimate, visit->kernel, &visit->checker->cfg, &visit->options->settings, DETAIL_CYCLES,
                        &ignored))
        write_estimate_line(&visit->result->report.estimates, visit->kernel, visit->estimate);
    text_free(&ignored);
}

static void visit(const struct visit *visit) {
    const struct options *options = visit->options;
    const struct checking *checking = visit->context;
    struct kernel *kernel = visit->kernel;
    struct findings *findings = &visit->checker->findings;
    struct result *result = visit->result;
    check_under_policy(&options->policy, visit->checker, visit->estimate, kernel, options->rules);
    result->summary.suppressed += findings->suppressed;
    if (options->format == FORMAT_SARIF) set_fingerprints(kernel, findings);
    if (options->new_baseline) {
        baseline_add(collected_by(result, sizeof(struct baseline)), result->origin.file, kernel, findings);
        result->summary.baselined += findings->list.count;
        clear_findings(findings);
    }
    result->summary.baselined += baseline_filter(&checking->accepted, result->origin.file, kernel, findings);
    FOR_EACH (const struct finding, finding, findings->list) {
        summary_count_finding(&result->summary, finding);
        checking->format->finding(&result->report, result->origin, kernel, finding);
    }
    const bool wants_estimate =
        options->format == FORMAT_TEXT && result->is_small && options->rules & rules_named("perf");
    if (wants_estimate && kernel->unchecked.length == 0 && kernel->instructions.count > 0) add_estimate(visit);
}

static void deliver(void *context, struct result *result) {
    struct checking *checking = context;
    if (result->collected) baseline_merge(&checking->written, result->collected);
    free(result->collected);
}

static bool load_baseline(const char *path, struct baseline *baseline, struct text *error) {
    struct file_contents file = {0};
    struct text problem = {0};
    const bool loaded = (file_open(path, &file, &problem) && baseline_read(file.bytes, baseline, &problem)) ||
                        fail(error, "%s: %s", path, problem.chars);
    file_close(&file);
    text_free(&problem);
    return loaded;
}

// A baseline of inputs that could not all be read would lose the rest's entries.
static bool save_baseline(const char *path, struct baseline *baseline, enum exit_status status, struct text *error) {
    if (status == STATUS_TROUBLE) return fail(error, "%s is not written, since an input could not be read", path);
    struct text text = {0};
    baseline_write(baseline, &text);
    const bool saved = write_atomically(path, bytes_of_text(&text), error);
    text_free(&text);
    return saved;
}

static void note_idle_clauses(const struct options *options) {
    struct text notes = {0};
    add_idle_clauses(&notes, &options->policy, options->rules);
    if (notes.length > 0) fflush(stdout);
    fputs(text_string(&notes), stderr);
    text_free(&notes);
}

enum exit_status run_check(const struct options *options) {
    const struct report_format *const formats[] = {&text_report, &json_report, &sarif_report};
    struct checking checking = {.format = formats[options->format]};
    struct text error = {0};
    enum exit_status status = STATUS_TROUBLE;
    if (!options->baseline || load_baseline(options->baseline, &checking.accepted, &error)) {
        status = run_pipeline(options, &(struct command_steps){.format = checking.format,
                                                               .slices_images = true,
                                                               .context = &checking,
                                                               .visit = visit,
                                                               .deliver = deliver});
        note_idle_clauses(options);
        if (options->new_baseline) save_baseline(options->new_baseline, &checking.written, status, &error);
    }
    baseline_free(&checking.accepted);
    baseline_free(&checking.written);
    return error.length > 0 ? give_up(&error) : status;
}
