#include "cli/commands.h"
#include "cli/pipeline.h"

static void visit(const struct options *options, struct kernel *kernel, struct checker *checker,
                  struct result *result) {
    check_kernel(checker, kernel, (options->selected ? options->selected : UINT64_MAX) & ~options->ignored);
    result->summary.suppressed += checker->findings.suppressed;
    FOR_EACH (const struct finding, finding, checker->findings.list) {
        result->summary.findings[finding->rule->severity]++;
        options->format->finding(&result->report, result->origin, kernel, finding);
    }
}

enum exit_status run_check(const struct options *options) {
    return run_pipeline(options, &(struct command_steps){options->format, true, visit});
}
