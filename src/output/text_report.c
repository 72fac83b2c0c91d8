// Findings in the manner of a compiler's diagnostics.
#include <stdlib.h>
#include <string.h>

#include "input/demangle.h"
#include "output/report.h"
#include "sass/print.h"

enum {
    MOST_LINES_BETWEEN = 3,
    MOST_SPANS = 8,
    MOST_ROWS = MOST_LINES_BETWEEN + 3,
    WIDEST_ALIGNED = 100,
    LONGEST_ROW = 240
};

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define GREEN "32"
#define YELLOW "1;33"
#define BLUE "1;34"
#define CYAN "1;36"

static const char severity_colours[SEVERITY_COUNT][5] = {RED, YELLOW, CYAN};

static void paint(struct report *report, const char *colour, const char *string) {
    if (report->colour) text_format(&report->body, "\033[%sm", colour);
    text_add_printable(&report->body, string);
    if (report->colour) text_add(&report->body, "\033[0m");
}

static void add_place(struct text *text, const struct kernel *kernel, uint32_t index) {
    if (kernel->is_text)
        text_format(text, "%u", kernel->lines.items[index].number);
    else
        add_position(text, kernel, index);
}

static void add_heading(struct report *report, const char *place, const char *colour, const char *kind,
                        const char *message) {
    paint(report, BOLD, place);
    text_add(&report->body, ": ");
    paint(report, colour, kind);
    text_add(&report->body, ": ");
    paint(report, BOLD, message);
}

static void add_kernel_line(struct report *report, struct origin origin, const struct kernel *kernel) {
    struct text line = {0};
    add_demangled(&line, *kernel->name ? kernel->name : "the fragment");
    if (kernel->target.sm) {
        text_add(&line, ", ");
        add_target(&line, kernel->target);
    }
    if (origin.image) text_format(&line, ", image %u", origin.image);
    text_add(&report->body, "\n  in ");
    text_add_printable(&report->body, text_string(&line));
    text_add_char(&report->body, '\n');
    text_free(&line);
}

// A text input is quoted as it was written, less the padding that listings have.
static void add_line(struct text *row, const struct source_line *line) {
    bool blank = true;
    for (const char *at = line->text; at < line->text + MIN(line->length, LONGEST_ROW); at++) {
        if (*at != ' ' && *at != '\t') text_format(row, "%s%c", blank && row->length > 0 ? " " : "", *at);
        blank = *at == ' ' || *at == '\t';
    }
}

static void add_source(struct text *row, const struct kernel *kernel, uint32_t index) {
    if (!kernel->is_text) {
        print_control(row, kernel->instructions.items[index].control);
        text_add_char(row, ' ');
        print_instruction(row, kernel, index, NULL);
        return;
    }
    const struct source_line *line = &kernel->lines.items[index];
    if (!line->shows_control) print_control(row, kernel->instructions.items[index].control);
    add_line(row, line);
}

static size_t choose_rows(const struct finding *finding, uint32_t rows[MOST_ROWS]) {
    size_t count = 0;
    if (finding->related != NO_INSTRUCTION) {
        rows[count++] = finding->related;
        bool straight = finding->path.spans.count == 0 && finding->related < finding->instruction;
        if (straight && finding->instruction - finding->related <= MOST_LINES_BETWEEN + 1)
            for (uint32_t i = finding->related + 1; i < finding->instruction; i++) rows[count++] = i;
        else
            rows[count++] = NO_INSTRUCTION;
    }
    rows[count++] = finding->instruction;
    return count;
}

static void add_excerpt(struct report *report, const struct kernel *kernel, const struct finding *finding) {
    uint32_t rows[MOST_ROWS];
    struct text places[MOST_ROWS] = {0};
    struct text sources[MOST_ROWS] = {0};
    const size_t count = choose_rows(finding, rows);
    size_t place_width = strlen("...");
    size_t source_width = 0;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == NO_INSTRUCTION) continue;
        if (finding->comment) {
            text_format(&places[i], "%u", finding->comment->number);
            add_line(&sources[i], finding->comment);
        } else {
            add_place(&places[i], kernel, rows[i]);
            add_source(&sources[i], kernel, rows[i]);
        }
        place_width = MAX(place_width, places[i].length);
        source_width = MAX(source_width, MIN(sources[i].length, WIDEST_ALIGNED));
    }
    for (size_t i = 0; i < count; i++) {
        const char *place = rows[i] == NO_INSTRUCTION ? "..." : text_string(&places[i]);
        const char *label = i + 1 == count ? finding->label : i == 0 ? finding->related_label : NULL;
        text_format(&report->body, "  %*s", (int)(place_width - strlen(place)), "");
        paint(report, DIM, place);
        if (rows[i] != NO_INSTRUCTION) paint(report, DIM, " | ");
        text_add_printable(&report->body, text_string(&sources[i]));
        if (label) {
            const char *colour = i + 1 == count ? severity_colours[finding->rule->severity] : BLUE;
            text_format(&report->body, "%*s", (int)(source_width - MIN(sources[i].length, source_width)) + 3, "");
            paint(report, colour, "<- ");
            paint(report, colour, label);
        }
        text_add_char(&report->body, '\n');
        text_free(&places[i]);
        text_free(&sources[i]);
    }
}

static void add_path(struct text *text, const struct kernel *kernel, const struct path *path) {
    const size_t count = path->spans.count;
    for (size_t i = 0; i < count; i++) {
        if (i > 0) text_add(text, " -> ");
        if (count > MOST_SPANS && i == MOST_SPANS / 2) {
            text_format(text, "(%zu more blocks) -> ", count - MOST_SPANS);
            i = count - MOST_SPANS / 2;
        }
        add_position(text, kernel, path->spans.items[i].first);
        if (path->spans.items[i].last == path->spans.items[i].first) continue;
        text_add(text, "..");
        add_place(text, kernel, path->spans.items[i].last);
    }
}

static void add_remark(struct report *report, const char *title, const struct text *remark) {
    if (remark->length == 0) return;
    text_add(&report->body, "  ");
    paint(report, GREEN, title);
    text_add(&report->body, ": ");
    text_add_printable(&report->body, remark->chars);
    text_add_char(&report->body, '\n');
}

static void write_finding(struct report *report, struct origin origin, const struct kernel *kernel,
                          const struct finding *finding) {
    struct text scratch = {0};
    text_format(&scratch, "%s:", origin.file);
    if (finding->comment)
        text_format(&scratch, "%u", finding->comment->number);
    else
        add_place(&scratch, kernel, finding->instruction);
    const enum severity severity = finding->rule->severity;
    add_heading(report, scratch.chars, severity_colours[severity], severity_name(severity),
                text_string(&finding->message));
    text_format(&report->body, " [%s]", finding->rule->name);
    add_kernel_line(report, origin, kernel);
    add_excerpt(report, kernel, finding);
    text_truncate(&scratch, 0);
    add_path(&scratch, kernel, &finding->path);
    add_remark(report, "path", &scratch);
    add_remark(report, "fix", &finding->fix);
    add_remark(report, "hint", &finding->hint);
    text_add_char(&report->body, '\n');
    text_free(&scratch);
}

static void write_unchecked(struct report *report, struct origin origin, const struct kernel *kernel,
                            const char *reason) {
    // A library may have thousands of kernels for an architecture that is not read. The summary counts them.
    if (kernel && !kernel->architecture && origin.image) return;
    add_heading(report, origin.file, YELLOW, "unchecked", reason);
    if (kernel) add_kernel_line(report, origin, kernel);
    text_add_char(&report->body, '\n');
}

static void write_listing(struct report *report, const char *file, const char *dialect, const char *note) {
    paint(report, BOLD, file);
    text_format(&report->body, ": read as %s%s", dialect, *note ? "; " : "");
    text_add_printable(&report->body, note);
    text_add_char(&report->body, '\n');
}

static void add_grouped(struct text *text, size_t number) {
    if (number >= 1000) add_grouped(text, number / 1000);
    text_format(text, number >= 1000 ? ",%03zu" : "%zu", number % 1000);
}

static void add_count(struct text *text, const char *before, size_t number, const char *noun) {
    text_add(text, before);
    add_grouped(text, number);
    text_format(text, " %s%s", noun, plural(number));
}

static void add_tally(struct report *report, const struct tally *tally) {
    struct text cell = {0};
    if (tally->target.sm) add_target(&cell, tally->target);
    text_format(&report->body, "%-8s", tally->target.sm ? cell.chars : "sm_?");
    text_truncate(&cell, 0);
    add_grouped(&cell, tally->kernels);
    text_format(&report->body, " %7s kernel%s ", cell.chars, tally->kernels == 1 ? " " : "s");
    if (tally->reason.length > 0) {
        paint(report, YELLOW, "unchecked");
        text_add(&report->body, ": ");
        text_add_printable(&report->body, tally->reason.chars);
    } else {
        add_count(&report->body, "checked, ", tally->instructions, "instruction");
    }
    text_add_char(&report->body, '\n');
    text_free(&cell);
}

static void write_closing(struct report *report, const struct summary *summary) {
    const struct totals totals = summary_totals(summary);
    const size_t unchecked = totals.unchecked_kernels + summary->files_without_code;
    if (totals.kernels + unchecked == 0) return;
    for (size_t i = 0; summary->tallies.count > 1 && i < summary->tallies.count; i++)
        add_tally(report, &summary->tallies.items[i]);
    struct text line = {0};
    for (unsigned severity = 0; severity < SEVERITY_COUNT; severity++)
        if (severity != SEVERITY_NOTE || summary->findings[severity] > 0)
            add_count(&line, severity ? ", " : "", summary->findings[severity], severity_name(severity));
    text_add(&line, ", ");
    add_grouped(&line, unchecked);
    text_add(&line, " unchecked");
    if (summary->suppressed) text_format(&line, ", %zu suppressed", summary->suppressed);
    if (summary->unreadable) add_count(&line, ", ", summary->unreadable, "input error");
    bool failed = summary->findings[SEVERITY_ERROR] + summary->unreadable > 0;
    paint(report, failed ? RED : unchecked ? YELLOW : GREEN, line.chars);
    add_count(&report->body, " in ", totals.kernels, "kernel");
    if (summary->tallies.count == 1 && summary->tallies.items[0].target.sm) {
        text_add(&report->body, " for ");
        add_target(&report->body, summary->tallies.items[0].target);
    }
    add_count(&report->body, " (", totals.instructions, "instruction");
    if (summary->other_entries)
        add_count(&report->body, "; ignored ", summary->other_entries, "PTX or other non-SASS image");
    text_add(&report->body, ")\n");
    text_free(&line);
}

const struct report_format text_report = {"text",        "",           "", write_finding, write_unchecked, NULL,
                                          write_listing, write_closing};
