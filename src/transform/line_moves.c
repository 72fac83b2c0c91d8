#include "transform/line_moves.h"

#include "input/text/dialect.h"

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

// Skips blanks and the comments that close on their line.
static const char *skip_comments(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r");
        const char *close = starts_with(at, "/*") ? memmem(at + 2, strcspn(at + 2, "\n"), "*/", 2) : NULL;
        if (!close) return at;
        at = close + 2;
    }
}

static bool is_comment(const char *at) {
    at = skip_comments(at);
    return !*at || strchr("\n#;", *at) || starts_with(at, "//");
}

bool stands_alone(const struct kernel *kernel, uint32_t index) {
    const struct source_line *line = line_of(kernel, index);
    const bool field_leads = line->field[0] < line->statement[0];
    if ((index > 0 && line[-1].number == line->number) ||
        (index + 1 < kernel->instructions.count && line[1].number == line->number) ||
        skip_comments(line->text) != line->text + (field_leads ? line->field[0] : line->statement[0]))
        return false;
    const char *rest = skip_comments(line->text + MAX(line->field[1], line->statement[1]));
    rest = skip_comments(rest + (*rest == ';'));
    return !starts_with(rest, "/*") && *rest != '}';
}

// A listing with hex words mostly has the second on a line of its own. With one word each, only the second of a pair
// does.
static bool takes_two_lines(const struct kernel *kernel, uint32_t index) {
    const struct source_line *line = line_of(kernel, index);
    const char *next = next_line(line->text);
    if (line->control_line && memmem(line->text, (size_t)(next - line->text), "/* 0x", strlen("/* 0x"))) return false;
    return kernel->source->dialect->notation == NOTATION_WORDS && is_comment(next) &&
           starts_with(next + strspn(next, " \t"), "/* 0x");
}

bool follows_plainly(const struct kernel *kernel, uint32_t index) {
    if (index == 0) return false;
    const char *end = line_of(kernel, index)->text, *at = next_line(line_of(kernel, index - 1)->text);
    while (at < end && is_comment(at)) at = next_line(at);
    return at >= end;
}

struct line_range lines_of(const struct kernel *kernel, uint32_t index) {
    const uint32_t number = line_of(kernel, index)->number;
    // A comment that names a place in the source speaks for all the lines after it, and a control word for three.
    const bool has_comments = follows_plainly(kernel, index) && !source_of(kernel, index) &&
                              line_of(kernel, index)->control_line == line_of(kernel, index - 1)->control_line;
    return (struct line_range){
        has_comments ? line_of(kernel, index - 1)->number + takes_two_lines(kernel, index - 1) + 1 : number,
        number + takes_two_lines(kernel, index)};
}
