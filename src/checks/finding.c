#include "checks/finding.h"

#include <stdlib.h>

#include "sass/print.h"

struct finding *add_finding(struct findings *findings, const struct rule *rule, uint32_t instruction) {
    size_t order = findings->list.count;
    PUSH(findings->list,
         (struct finding){.rule = rule, .instruction = instruction, .related = NO_INSTRUCTION, .order = order});
    return &LAST(findings->list);
}

void finding_free(struct finding *finding) {
    text_free(&finding->message);
    text_free(&finding->fix);
    text_free(&finding->hint);
    free(finding->path.spans.items);
}

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left;
    const struct finding *b = right;
    return a->instruction != b->instruction ? ORDER(a->instruction, b->instruction) : ORDER(a->order, b->order);
}

void sort_findings(struct findings *findings) {
    SORT(findings->list, compare_findings);
}

void clear_findings(struct findings *findings) {
    FOR_EACH (struct finding, finding, findings->list) finding_free(finding);
    findings->list.count = findings->suppressed = 0;
}

static void describe_register(struct text *text, const struct kernel *kernel, unsigned reg) {
    bool named = false;
    FOR_EACH (const struct register_name, name, kernel->register_names) {
        if (name->reg != reg) continue;
        if (named) text_add_char(text, '/');
        text_add(text, name->text);
        named = true;
    }
    text_add(text, named ? " (" : "");
    add_register_name(text, reg);
    text_add(text, named ? ")" : "");
}

void describe(struct text *text, const struct kernel *kernel, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            text_add_char(text, *at);
            continue;
        }
        switch (*++at) {
        case 'O': print_opcode(text, &kernel->instructions.items[va_arg(arguments, uint32_t)]); break;
        case 'A':
            text_add(text, kernel->is_text ? "on " : "at ");
            add_position(text, kernel, va_arg(arguments, uint32_t));
            break;
        case 'R': describe_register(text, kernel, va_arg(arguments, unsigned)); break;
        case 's': text_add(text, va_arg(arguments, const char *)); break;
        case 'u': text_format(text, "%u", va_arg(arguments, unsigned)); break;
        default: abort();
        }
    }
    va_end(arguments);
}
