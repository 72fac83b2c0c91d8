#include "output/dump.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/pipeline.h"

static bool controls_fit(struct kernel *kernel) {
    for (uint32_t i = 0; i < kernel->lines.count; i++) {
        const struct control control = kernel->instructions.items[i].control;
        const struct control held = control_of_word(word_with_control((struct word){{0}}, control));
        if (memcmp(&held, &control, sizeof held) != 0)
            return kernel_give_up(kernel, "the control field on line %u does not fit in a word; see 'warplint check'",
                                  kernel->lines.items[i].number);
    }
    return true;
}

static void visit(const struct visit *visit) {
    const struct options *options = visit->options;
    struct kernel *kernel = visit->kernel;
    struct result *result = visit->result;
    if (kernel->instructions.count == 0 || kernel->lacks_lines) return;
    struct dump_style style = {options->dialect ? options->dialect : &dialect_cuasm, options->registers, NULL};
    if (style.dialect->notation == NOTATION_WORDS && !controls_fit(kernel)) return;
    if (options->blocks && cfg_build(&visit->checker->cfg, kernel)) style.blocks = &visit->checker->cfg;
    // An image has one target, but a text file may change it from kernel to kernel.
    dump_kernel(&result->report.body, kernel, &style, compare_targets(result->listed_target, kernel->target) != 0);
    result->listed_target = kernel->target;
}

enum exit_status run_dump(const struct options *options) {
    return run_pipeline(options, &(struct command_steps){.visit = visit});
}
