// Findings stream out first, so the summary is the object's last member.
#include <string.h>

#include "input/demangle.h"
#include "output/report.h"

#define SEPARATOR ","

static void add_member(struct text *text, const char *name, const char *value) {
    text_format(text, "%s\"%s\": ", text->chars[text->length - 1] == '{' ? "" : ", ", name);
    text_add_json(text, value);
}

static void add_target_member(struct text *text, struct target target) {
    struct text name = {0};
    if (target.sm) add_target(&name, target);
    add_member(text, "arch", text_string(&name));
    text_free(&name);
}

static void add_origin(struct text *text, struct origin origin, const struct kernel *kernel) {
    add_member(text, "file", origin.file);
    add_target_member(text, kernel ? kernel->target : (struct target){0});
    add_member(text, "kernel", kernel ? kernel->name : "");
    text_format(text, origin.image ? ", \"image\": %u" : ", \"image\": null", origin.image);
}

static void add_location(struct text *text, const struct kernel *kernel, uint32_t index) {
    text_format(text, "\"address\": %u, \"line\": ", kernel->instructions.items[index].address);
    if (kernel->is_text)
        text_format(text, "%u", kernel->lines.items[index].number);
    else
        text_add(text, "null");
}

static void write_finding(struct report *report, struct origin origin, const struct kernel *kernel,
                          const struct finding *finding) {
    struct text *text = &report->body;
    struct text demangled = {0};
    text_add(text, SEPARATOR "\n  {");
    add_member(text, "rule", finding->rule->name);
    add_member(text, "severity", severity_name(finding->rule->severity));
    add_member(text, "message", text_string(&finding->message));
    add_origin(text, origin, kernel);
    add_demangled(&demangled, kernel->name);
    add_member(text, "demangled", text_string(&demangled));
    text_add(text, ", ");
    if (finding->comment)
        text_format(text, "\"address\": %u, \"line\": %u", kernel->instructions.items[finding->instruction].address,
                    finding->comment->number);
    else
        add_location(text, kernel, finding->instruction);
    text_add(text, ", \"related\": [");
    if (finding->related != NO_INSTRUCTION) {
        text_add_char(text, '{');
        add_location(text, kernel, finding->related);
        text_add_char(text, '}');
    }
    text_add(text, "], \"path\": [");
    FOR_EACH (const struct span, span, finding->path.spans) {
        text_add(text, span == finding->path.spans.items ? "{" : ", {");
        add_location(text, kernel, span->first);
        text_add_char(text, '}');
    }
    text_add_char(text, ']');
    add_member(text, "fix", text_string(&finding->fix));
    if (finding->hint.length > 0) add_member(text, "hint", finding->hint.chars);
    text_add_char(text, '}');
    text_free(&demangled);
}

static void write_unchecked(struct report *report, struct origin origin, const struct kernel *kernel,
                            const char *reason) {
    text_add(&report->unchecked, SEPARATOR "\n  {");
    add_origin(&report->unchecked, origin, kernel);
    add_member(&report->unchecked, "reason", reason);
    text_add_char(&report->unchecked, '}');
}

static void write_failure(struct report *report, const char *file, const char *message) {
    text_add(&report->failures, SEPARATOR "\n  {");
    add_member(&report->failures, "file", file);
    add_member(&report->failures, "message", message);
    text_add_char(&report->failures, '}');
}

static void write_listing(struct report *report, const char *file, const char *dialect, const char *note) {
    text_add(&report->listings, SEPARATOR "\n  {");
    add_member(&report->listings, "file", file);
    add_member(&report->listings, "dialect", dialect);
    add_member(&report->listings, "note", note);
    text_add_char(&report->listings, '}');
}

static void add_list(struct text *text, const char *name, const struct text *items) {
    text_format(text, "],\n \"%s\": [%s", name, items->length > 0 ? items->chars + strlen(SEPARATOR) : "");
}

static void add_architectures(struct text *text, const struct summary *summary) {
    const struct tally *tallies = summary->tallies.items;
    text_add(text, "],\n \"architectures\": [");
    for (size_t first = 0, end = 0; first < summary->tallies.count; first = end) {
        size_t kernels[2] = {0};
        size_t instructions = 0;
        for (; end < summary->tallies.count && compare_targets(tallies[end].target, tallies[first].target) == 0;
             end++) {
            kernels[tallies[end].reason.length > 0] += tallies[end].kernels;
            instructions += tallies[end].instructions;
        }
        text_add(text, first > 0 ? ",\n  {" : "\n  {");
        add_target_member(text, tallies[first].target);
        text_format(text, ", \"checked\": %zu, \"unchecked\": %zu, \"instructions\": %zu}", kernels[0], kernels[1],
                    instructions);
    }
}

static void write_closing(struct report *report, const struct summary *summary) {
    const struct totals totals = summary_totals(summary);
    struct text *text = &report->body;
    add_list(text, "unchecked", &report->unchecked);
    add_list(text, "failures", &report->failures);
    add_list(text, "listings", &report->listings);
    add_architectures(text, summary);
    text_format(text, "],\n \"summary\": {\"kernels\": %zu, \"instructions\": %zu, ", totals.kernels,
                totals.instructions);
    for (unsigned severity = 0; severity < SEVERITY_COUNT; severity++)
        text_format(text, "\"%ss\": %zu, ", severity_name(severity), summary->findings[severity]);
    text_format(text, "\"unchecked\": %zu, \"suppressed\": %zu, \"ignored_entries\": %zu}}\n",
                totals.unchecked_kernels + summary->files_without_code, summary->suppressed, summary->other_entries);
}

const struct report_format json_report = {"json",          "{\"version\": 1,\n \"findings\": [",
                                          SEPARATOR,       write_finding,
                                          write_unchecked, write_failure,
                                          write_listing,   write_closing};
