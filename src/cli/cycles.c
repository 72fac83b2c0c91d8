#include <stdio.h>

#include "cli/commands.h"
#include "cli/pipeline.h"
#include "output/cycles.h"
#include "output/json.h"

bool estimate_or_give_up(const struct visit *visit, const struct settings *settings, enum detail detail) {
    struct kernel *kernel = visit->kernel;
    if (kernel->instructions.count == 0) kernel_give_up(kernel, "it has no instructions");
    return kernel->unchecked.length == 0 &&
           estimate_cycles(visit->estimate, kernel, &visit->checker->cfg, settings, detail, &kernel->unchecked);
}

static void visit(const struct visit *visit) {
    struct kernel *kernel = visit->kernel;
    struct result *result = visit->result;
    if (kernel->doubt.length > 0) kernel_give_up(kernel, "%s", kernel->doubt.chars);
    if (kernel->unchecked.length == 0 && kernel->instructions.count > 0) cfg_build(&visit->checker->cfg, kernel);
    if (!estimate_or_give_up(visit, &visit->options->settings, DETAIL_ALL)) return;
    if (visit->options->format == FORMAT_TEXT) {
        write_estimate_text(&result->report, result->origin, kernel, visit->estimate);
        return;
    }
    text_add(&result->report.body, JSON_SEPARATOR "\n  {");
    write_estimate_json(&result->report.body, result->origin, kernel, visit->estimate);
    text_add_char(&result->report.body, '}');
}

static enum exit_status list_parameters(const struct options *options) {
    enum { MEASURED_ARCHITECTURE = 86 };
    struct text text = {0};
    const unsigned sm = options->targets.count ? options->targets.items[0].sm : MEASURED_ARCHITECTURE;
    const struct kernel kernel = {.architecture = find_architecture(sm)};
    if (!kernel.architecture) {
        fail(&text, "sm_%u is not an architecture that this warplint knows", sm);
        return give_up(&text);
    }
    const struct isa_parameters parameters = parameters_for(&kernel, &options->settings);
    write_parameters(&text, &parameters);
    printf("The model of sm_%u. Times are in cycles.\n\n%s", sm, text.chars);
    text_free(&text);
    return STATUS_CLEAN;
}

enum exit_status run_cycles(const struct options *options) {
    if (options->parameters) return list_parameters(options);
    return run_pipeline(options, &(struct command_steps){.format = options->format == FORMAT_JSON ? &cycles_json_report
                                                                                                  : &cycles_text_report,
                                                         .slices_images = true,
                                                         .visit = visit});
}
