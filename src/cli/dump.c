#include "output/dump.h"
#include "cli/commands.h"
#include "cli/pipeline.h"

static void visit(const struct visit *visit) {
    const struct options *options = visit->options;
    struct kernel *kernel = visit->kernel;
    struct result *result = visit->result;
    if (kernel->instructions.count == 0 || kernel->lacks_lines) return;
    struct dump_style style = {options->dialect ? options->dialect : &dialect_cuasm, options->registers, NULL};
    if (options->blocks && cfg_build(&visit->checker->cfg, kernel)) style.blocks = &visit->checker->cfg;
    // An image has one target, but a text file may change it from kernel to kernel.
    dump_kernel(&result->report.body, kernel, &style, compare_targets(result->listed_target, kernel->target) != 0);
    result->listed_target = kernel->target;
}

enum exit_status run_dump(const struct options *options) {
    return run_pipeline(options, &(struct command_steps){.visit = visit});
}
