#include "output/dump.h"
#include "cli/commands.h"
#include "cli/pipeline.h"

static void visit(const struct options *options, struct kernel *kernel, struct checker *checker,
                  struct result *result) {
    if (kernel->instructions.count == 0 || kernel->lacks_lines) return;
    struct dump_style style = {options->dialect ? options->dialect : &dialect_cuasm, options->registers, NULL};
    if (options->blocks && cfg_build(&checker->cfg, kernel)) style.blocks = &checker->cfg;
    // An image has one target, but a text file may change it from kernel to kernel.
    dump_kernel(&result->report.body, kernel, &style, compare_targets(result->listed_target, kernel->target) != 0);
    result->listed_target = kernel->target;
}

enum exit_status run_dump(const struct options *options) {
    return run_pipeline(options, &(struct command_steps){NULL, false, visit});
}
