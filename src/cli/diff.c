#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/pipeline.h"
#include "output/comparison.h"

static void visit(const struct visit *visit) {
    const struct options *options = visit->options;
    check_under_policy(&options->policy, visit->checker, visit->estimate, visit->kernel, options->rules);
    const bool estimated = estimate_or_give_up(visit, &options->settings, DETAIL_LOOPS);
    record_kernel(collected_by(visit->result, sizeof(struct build)), visit->kernel, &visit->checker->findings,
                  estimated ? visit->estimate : NULL);
}

static void deliver(void *context, struct result *result) {
    struct build *build = context;
    struct build *part = result->collected;
    if (!part) return;
    FOR_EACH (const struct record, record, part->records) PUSH(build->records, *record);
    free(part->records.items);
    free(part);
}

enum exit_status run_diff(const struct options *options) {
    struct build builds[2] = {0};
    enum exit_status statuses[2];
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        statuses[i] = run_pipeline(options, &(struct command_steps){.slices_images = true,
                                                                    .only_operand = &options->operands.items[i],
                                                                    .context = &builds[i],
                                                                    .visit = visit,
                                                                    .deliver = deliver});
    enum exit_status status = MAX(statuses[0], statuses[1]);
    if (statuses[0] == STATUS_TROUBLE || statuses[1] == STATUS_TROUBLE) {
        status = STATUS_TROUBLE;
    } else {
        const struct rule *rules[MOST_RULES + 1];
        struct text text = {0};
        list_policy_rules(&options->policy, rules);
        if (write_comparison(&text, &(struct comparison_request){builds, rules, options->threshold,
                                                                 options->format == FORMAT_JSON}) > 0)
            status = STATUS_FINDINGS;
        fputs(text.chars, stdout);
        text_free(&text);
    }
    for (size_t i = 0; i < COUNT_OF(builds); i++) build_free(&builds[i]);
    return status;
}
