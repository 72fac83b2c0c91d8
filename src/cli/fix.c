// Each kernel is repaired in memory, and its changes are made in a copy of the file. That copy is then read and checked
// like any input, and written only if it is clean and has exactly the control fields that were meant.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks/repair.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "input/text/encoding.h"
#include "input/text/pattern.h"
#include "input/text/rewrite.h"
#include "output/terminal.h"
#include "sass/print.h"

enum { FIRST_WITH_SECOND_FORM = 100 };

// The pipeline runs on one thread here, so the visits share this.
struct fixing {
    struct text copy;  // of a binary, patched
    struct splices splices;
    struct text diff;
    struct text remarks;
    uint64_t controls;  // a hash of them all
    size_t changed;
    bool is_packed;
    bool needs_dialect;
    bool has_second_form;
};

static void hash_controls(struct fixing *fixing, const struct kernel *kernel) {
    FOR_EACH (const struct instruction, instruction, kernel->instructions) {
        struct control rest = instruction->control;
        do {
            const struct control part = next_stall_part(&rest);
            fixing->controls = hash_bytes(fixing->controls, (const char *)&part, sizeof part);
        } while (rest.stall > 0);
    }
}

static void patch_binary(const struct visit *visit, uint32_t index, struct control old, bool is_first) {
    struct fixing *fixing = visit->context;
    struct instruction *instruction = &visit->kernel->instructions.items[index];
    const size_t offset = code_offset(visit->result->origin, visit->kernel);
    const struct word word = word_with_control(instruction->word, instruction->control);
    fixing->is_packed |= offset == SIZE_MAX;
    fixing->has_second_form |= visit->kernel->target.sm >= FIRST_WITH_SECOND_FORM;
    for (unsigned i = 0; offset != SIZE_MAX && i < sizeof word.half[1]; i++)
        fixing->copy.chars[offset + instruction->address + sizeof word.half[0] + i] = (char)(word.half[1] >> 8 * i);
    if (is_first) {
        text_add(&fixing->diff, "@@ ");
        add_kernel_title(&fixing->diff, visit->result->origin, visit->kernel);
        text_add(&fixing->diff, " @@\n");
    }
    for (const char *sign = "-+"; *sign; sign++) {
        SWAP(instruction->control, old);
        text_add_char(&fixing->diff, *sign);
        print_control(&fixing->diff, instruction->control);
        text_format(&fixing->diff, " /*%04x*/ ", instruction->address);
        print_instruction(&fixing->diff, visit->kernel, index, NULL);
        text_add(&fixing->diff, " ;\n");
    }
}

static uint64_t cycles_of(const struct visit *visit) {
    struct text ignored = {0};
    const bool known = cfg_build(&visit->checker->cfg, visit->kernel) &&
                       estimate_cycles(visit->estimate, visit->kernel, &visit->checker->cfg, &visit->options->settings,
                                       DETAIL_CYCLES, &ignored);
    text_free(&ignored);
    return known ? visit->estimate->cycles : 0;
}

static void report_errors(const struct visit *visit) {
    struct report report = {0};
    FOR_EACH (const struct finding, finding, visit->checker->findings.list) {
        if (finding->severity != SEVERITY_ERROR) continue;
        summary_count_finding(&visit->result->summary, finding);
        write_finding_text(&report, visit->result->origin, visit->kernel, finding);
    }
    text_add(&visit->result->errors, text_string(&report.body));
    report_free(&report);
}

static void repair(const struct visit *visit) {
    struct fixing *fixing = visit->context;
    struct kernel *kernel = visit->kernel;
    if (kernel->unchecked.length > 0 || kernel->instructions.count == 0) return;
    struct control *old = allocate_zeroed(kernel->instructions.count, sizeof *old);
    for (size_t i = 0; i < kernel->instructions.count; i++) old[i] = kernel->instructions.items[i].control;
    const bool repaired = repair_hazards(visit->checker, kernel);
    const uint64_t before = repaired && visit->options->advice ? cycles_of(visit) : 0;
    size_t changed = 0;
    if (!repaired) report_errors(visit);
    if (before) apply_advice(visit->checker, visit->estimate, kernel);
    for (uint32_t i = 0; repaired && i < kernel->instructions.count; i++) {
        const struct control new = kernel->instructions.items[i].control;
        if (memcmp(&old[i], &new, sizeof new) == 0 && new.stall <= LONGEST_STALL) continue;
        fixing->needs_dialect |= needs_dialect(kernel, new);
        if (kernel->is_text)
            splice_control(&fixing->splices, kernel, i, old[i], new);
        else
            patch_binary(visit, i, old[i], changed == 0);
        changed++;
    }
    if (changed || before) {
        add_kernel_title(&fixing->remarks, visit->result->origin, kernel);
        add_count(&fixing->remarks, ": changed ", changed, "control field");
        if (before) add_count(&fixing->remarks, "; ", before, "cycle");
        if (before) add_count(&fixing->remarks, " before the advice and ", cycles_of(visit), "cycle");
        text_add(&fixing->remarks, before ? " after, on the model\n" : "\n");
    }
    fixing->changed += changed;
    hash_controls(fixing, kernel);
    free(old);
}

static void verify(const struct visit *visit) {
    check_kernel(visit->checker, visit->kernel, rules_named("hazard"));
    report_errors(visit);
    hash_controls(visit->context, visit->kernel);
}

static void add_diff_line(struct text *diff, char sign, struct slice line) {
    char *copy = copy_text(line.start, line.length);
    text_add_char(diff, sign);
    for (char *rest = copy; rest;) {
        text_add_printable(diff, strsep(&rest, "\t"));
        text_add_char(diff, rest ? '\t' : '\n');
    }
    free(copy);
}

// A unified diff with no context.
static void add_text_diff(struct fixing *fixing, struct bytes original) {
    struct text texts[2] = {0};
    decode_text(original, &texts[0]);
    decode_text(bytes_of_text(&fixing->copy), &texts[1]);
    struct slice old = {texts[0].chars, texts[0].length}, new = {texts[1].chars, texts[1].length};
    const struct splice *splice = fixing->splices.list.items;
    for (uint32_t number = 1, shift = 0; old.length > 0; number++) {
        uint32_t count = 1;
        for (; splice <= &LAST(fixing->splices.list) && splice->line == number; splice++)
            for (size_t i = 0; i < splice->new.length; i++) count += splice->new.chars[i] == '\n';
        const struct slice before = take_line(&old), after = take_line(&new);
        if (count == 1 && before.length == after.length && memcmp(before.start, after.start, after.length) == 0)
            continue;
        text_format(&fixing->diff, "@@ -%u +%u,%u @@\n", number, number + shift, count);
        add_diff_line(&fixing->diff, '-', before);
        for (uint32_t i = 0; i < count; i++) add_diff_line(&fixing->diff, '+', i ? take_line(&new) : after);
        shift += count - 1;
    }
    text_free(&texts[0]);
    text_free(&texts[1]);
}

static enum exit_status make_copy(const struct options *options, struct bytes original, struct fixing *fixing,
                                  struct text *error) {
    const char *path = options->operands.items[0];
    struct command_steps steps = {.contents = &original, .context = fixing, .visit = repair};
    text_add_bytes(&fixing->copy, (const char *)original.data, original.size);
    enum exit_status status = run_pipeline(options, &steps);
    if (status == STATUS_FINDINGS)
        fail(error, "%s: control bits alone cannot mend the errors above; nothing is written", path);
    if (status == STATUS_UNCHECKED)
        fail(error, "%s: not all of it can be checked, so nothing is written; --arch and --kernel pick a part", path);
    if (status != STATUS_CLEAN || fixing->changed == 0) return status;
    if (fixing->needs_dialect)
        return fail(error, "%s: turingas and maxas would write the repair differently; choose with --dialect", path),
               STATUS_TROUBLE;
    if (fixing->is_packed)
        return fail(error,
                    "%s: the code to change is compressed; extract its cubin, or build with --compress-mode=none",
                    path),
               STATUS_TROUBLE;
    if (fixing->splices.list.count > 0) text_truncate(&fixing->copy, 0);
    const bool spliced = fixing->splices.list.count == 0 || apply_splices(&fixing->splices, original, &fixing->copy);
    const struct bytes copy = bytes_of_text(&fixing->copy);
    struct fixing again = {0};
    steps = (struct command_steps){.contents = &copy, .context = &again, .visit = verify};
    if (!spliced || run_pipeline(options, &steps) != STATUS_CLEAN || again.controls != fixing->controls)
        return fail(error,
                    "%s: the repaired file does not read back as it should, so nothing is written; 'warplint check' "
                    "names each edit",
                    path),
               STATUS_TROUBLE;
    if (options->diff && fixing->splices.list.count > 0) add_text_diff(fixing, original);
    return STATUS_CLEAN;
}

static void tell(const struct options *options, const struct fixing *fixing) {
    struct text path = {0};
    text_add_printable(&path, options->operands.items[0]);
    const bool pipes = options->output && strcmp(options->output, "-") == 0;
    if (options->diff && fixing->changed)
        fprintf(pipes ? stderr : stdout, "--- %s\n+++ %s\n%s", path.chars, path.chars, text_string(&fixing->diff));
    FILE *stream = pipes || options->diff ? stderr : stdout;
    fputs(text_string(&fixing->remarks), stream);
    if (!fixing->changed) fprintf(stream, "%s: nothing to repair\n", path.chars);
    if (fixing->has_second_form)
        fprintf(stderr,
                "warplint: warning: %s: from sm_100 on a cubin holds a second form of its code, in .nv.capmerc and "
                ".nv.merc sections. That is not changed, and a driver may prefer it.\n",
                path.chars);
    text_free(&path);
}

enum exit_status run_fix(const struct options *given) {
    struct options options = *given;
    const char *path = options.operands.items[0];
    struct file_contents file = {0};
    struct fixing fixing = {0};
    struct text error = {0};
    struct text problem = {0};
    enum exit_status status = STATUS_TROUBLE;
    options.threads = 1;
    if (options.in_place && (strcmp(path, "-") == 0 || (options.output && !is_same_file(options.output, path))))
        fail(&error, "--in-place needs a file, and no other -o");
    else if (!options.output && !options.in_place && !options.diff)
        fail(&error, "'fix' needs -o OUT, --in-place or --diff");
    else if (!file_open(path, &file, &problem))
        fail(&error, "%s: %s", path, problem.chars);
    else
        status = make_copy(&options, file.bytes, &fixing, &error);
    const char *output = !options.in_place ? options.output : fixing.changed ? path : NULL;
    if (status == STATUS_CLEAN && output && !write_atomically(output, bytes_of_text(&fixing.copy), &error))
        status = STATUS_TROUBLE;
    if (status == STATUS_CLEAN) tell(&options, &fixing);
    if (error.length > 0) give_up(&error);
    file_close(&file);
    splices_free(&fixing.splices);
    struct text *texts[] = {&fixing.copy, &fixing.diff, &fixing.remarks, &problem};
    for (size_t i = 0; i < COUNT_OF(texts); i++) text_free(texts[i]);
    return status;
}
