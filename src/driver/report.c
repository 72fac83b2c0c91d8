// Only the worst kernels are shown in full. A thread leaves out a kernel's detail if enough worse ones have been
// delivered already or came before it in its task; since those could only have displaced it, the choice does not depend
// on timing.
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "driver/commands.h"
#include "driver/pipeline.h"
#include "output/review.h"

enum { MOST_DETAILED = 40, MOST_DETAILED_INSTRUCTIONS = 150000 };

struct reviewing {
    const struct review_format *format;
    bool keeps_all;
    struct memo memo;
    struct review review;
    ARRAY(size_t) worst;                   // entries, worst first
    _Atomic double scores[MOST_DETAILED];  // of those, or -1; each only rises
};

// Errors count most, then other hazards, then the cycles that advice would save, then size.
static double score_of(const struct findings *findings, rule_set folded, size_t instructions) {
    double errors = 0, hazards = 0, advice = 0;
    FOR_EACH (const struct finding, finding, findings->list) {
        errors += finding->severity == SEVERITY_ERROR;
        hazards += !is_advice(finding->rule);
        if (!(finding->rule->bit & folded)) advice += finding->share * (double)instructions;
    }
    return 1e6 * log2(1 + errors) + 1e3 * log2(1 + hazards) + 10 * log2(1 + advice) +
           log2(1 + (double)instructions) / 10;
}

static void add_detail(const struct visit *visit, const struct reviewing *reviewing, struct review_subject *subject,
                       struct text *detail) {
    struct settings settings = *visit->checker->settings;
    settings.timeline = reviewing->format == &html_review;
    if (checker_prepare(visit->checker, NEEDS_SURVEY) &&
        estimate_cycles(visit->estimate, visit->kernel, &visit->checker->cfg, &settings, DETAIL_ALL, NULL))
        reviewing->format->detail(detail, subject);
}

// Returns NULL if there is no estimate. `made` holds the figures unless an identical kernel had them.
static const char *find_figures(const struct visit *visit, struct reviewing *reviewing,
                                const struct review_subject *subject, struct text *made) {
    const char *known = recall_estimate(visit, &reviewing->memo);
    if (known) return known;
    if (!estimate_or_give_up(visit, visit->checker->settings, DETAIL_TOTAL)) return NULL;
    checker_prepare(visit->checker, NEEDS_SURVEY);
    reviewing->format->figures(made, subject);
    remember_text(&reviewing->memo, visit->kernel, made->chars);
    return made->chars;
}

static bool may_be_among_worst(const struct reviewing *reviewing, const struct review *part, double score) {
    size_t ahead = 0;
    for (size_t i = part->entries.count; !reviewing->keeps_all && ahead < MOST_DETAILED && i-- > 0;)
        ahead += part->entries.items[i].detail.length > 0 && part->entries.items[i].score >= score;
    return ahead < MOST_DETAILED && score > atomic_load(&reviewing->scores[MOST_DETAILED - 1 - ahead]);
}

static void visit(const struct visit *visit) {
    const struct options *options = visit->options;
    struct reviewing *reviewing = visit->context;
    struct review_subject subject = {visit->result->origin,
                                     visit->kernel,
                                     &visit->checker->verdict.findings,
                                     .folded = visit->kernel->source->is_text ? 0 : options->folded,
                                     .survey = &visit->checker->survey,
                                     .estimate = visit->estimate};
    struct filters filters = filters_of(visit);
    filters.memo = &reviewing->memo;
    check_filtered(visit->checker, visit->kernel, &filters);
    FOR_EACH (const struct finding, finding, subject.findings->list)
        summary_count_finding(&visit->result->summary, finding);
    const bool has_values = visit->checker->met & NEEDS_VALUES && subject.survey->loops.list.count > 0;
    visit->estimate->lent_values = has_values ? &subject.survey->values : NULL;
    struct text made = {0};
    const char *figures = find_figures(visit, reviewing, &subject, &made);
    subject.unchecked = text_string(&visit->checker->verdict.unchecked);
    struct review_entry entry = {.score = score_of(subject.findings, subject.folded, visit->kernel->instructions.count),
                                 .instructions = visit->kernel->instructions.count};
    reviewing->format->row(&entry.row, &subject, figures);
    struct review *part = collected_by(visit->result, sizeof *part);
    if (figures && may_be_among_worst(reviewing, part, entry.score))
        add_detail(visit, reviewing, &subject, &entry.detail);
    visit->estimate->lent_values = NULL;
    text_free(&made);
    PUSH(part->entries, entry);
}

static void rank_last_entry(struct reviewing *reviewing) {
    struct review_entry *entries = reviewing->review.entries.items;
    PUSH(reviewing->worst, reviewing->review.entries.count - 1);
    size_t *worst = reviewing->worst.items;
    for (size_t i = reviewing->worst.count - 1; i > 0 && entries[worst[i]].score > entries[worst[i - 1]].score; i--)
        SWAP(worst[i], worst[i - 1]);
    if (reviewing->worst.count > MOST_DETAILED) text_free(&entries[worst[--reviewing->worst.count]].detail);
    for (size_t i = 0; i < reviewing->worst.count; i++) atomic_store(&reviewing->scores[i], entries[worst[i]].score);
}

static void deliver(void *context, struct result *result) {
    struct reviewing *reviewing = context;
    struct review *part = result->collected;
    text_add(&reviewing->review.problems, text_string(&result->errors));
    if (!part) return;
    FOR_EACH (const struct review_entry, entry, part->entries) {
        PUSH(reviewing->review.entries, *entry);
        if (entry->detail.length > 0 && !reviewing->keeps_all) rank_last_entry(reviewing);
    }
    free(part->entries.items);
    free(part);
}

warplint_status run_report(struct warplint_job *job) {
    const struct options *options = &job->options;
    struct reviewing reviewing = {.format = options->format == FORMAT_HTML ? &html_review : &text_review,
                                  .keeps_all = options->all,
                                  .memo = EMPTY_MEMO};
    for (size_t i = 0; i < MOST_DETAILED; i++) atomic_init(&reviewing.scores[i], -1);
    struct text text = {0};
    struct text error = {0};
    if (!options->output && options->format == FORMAT_HTML && !keeps_results(job)) {
        fail(&error, "'report' needs -o OUT for its page; --format text writes to the terminal");
        return job_fail(job, &error);
    }
    const warplint_status status = run_pipeline(
        job,
        &(struct command_steps){
            .slices_images = true, .visits_launches = true, .context = &reviewing, .visit = visit, .deliver = deliver});
    size_t instructions = 0;
    FOR_EACH (const size_t, index, reviewing.worst) {
        if (instructions > MOST_DETAILED_INSTRUCTIONS) text_free(&reviewing.review.entries.items[*index].detail);
        instructions += reviewing.review.entries.items[*index].instructions;
    }
    reviewing.format->whole(&text, &reviewing.review);
    // An earlier report is worth more than one of nothing.
    if (status != WARPLINT_TROUBLE || reviewing.review.entries.count > 0)
        job_save(job, options->output ? options->output : "-", bytes_of_text(&text), &error);
    FOR_EACH (struct review_entry, entry, reviewing.review.entries) {
        text_free(&entry->row);
        text_free(&entry->detail);
    }
    free(reviewing.review.entries.items);
    free(reviewing.worst.items);
    memo_free(&reviewing.memo);
    text_free(&reviewing.review.problems);
    text_free(&text);
    return error.length > 0 ? job_fail(job, &error) : status;
}
