// TuringAs, Triton and maxas: wait:read:write:yield:stall. The first two write the mask in decimal and count from SB0;
// maxas writes it in hex and calls SB0 1.
#include "input/text/dialect.h"

enum { OUT_OF_RANGE = COUNTER_COUNT };

static uint8_t counter_of(struct slice slice, int first) {
    if (slice.start[0] == '-') return NO_COUNTER;
    int counter = slice_number(slice, 10) - first;
    // TuringAs passes a 7 through, which the field reads as none. In maxas it is no counter's name.
    return counter < 0 || (first > 0 && counter >= COUNTER_COUNT) ? OUT_OF_RANGE : (uint8_t)counter;
}

static bool read_colons(const struct control_text *text, struct control *control, int mask_base, int first_counter) {
    int mask = text->wait.start[0] == '-' ? 0 : slice_number(text->wait, mask_base);
    *control = (struct control){.stall = (uint8_t)MAX(slice_number(text->stall, 16), 0),
                                .yield = text->yield.start[0] != '-',
                                .write_counter = counter_of(text->write, first_counter),
                                .read_counter = counter_of(text->read, first_counter),
                                .wait_mask = (uint8_t)mask};
    return mask >= 0;
}

static void write_colons(struct text *text, struct control control, bool hex_mask, unsigned first_counter) {
    if (control.wait_mask)
        text_format(text, hex_mask ? "%02x" : "%02u", control.wait_mask);
    else
        text_add(text, "--");
    const unsigned counters[] = {control.read_counter, control.write_counter};
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        text_format(text, counters[i] == NO_COUNTER ? ":-" : ":%u", counters[i] + first_counter);
    text_format(text, ":%c:%x", control.yield ? 'Y' : '-', control.stall);
}

static bool read_turingas(const struct control_text *text, struct control *control) {
    return read_colons(text, control, 10, 0);
}

static bool read_maxas(const struct control_text *text, struct control *control) {
    return read_colons(text, control, 16, 1);
}

static void write_turingas(struct text *text, struct control control) {
    write_colons(text, control, false, 0);
}

static void write_maxas(struct text *text, struct control control) {
    write_colons(text, control, true, 1);
}

const struct dialect dialect_turingas = {
    .name = "turingas",
    .notation = NOTATION_COLONS,
    .marker = "^\\h*<(?i:regs|params|consts|smem)>",
    .sibling = &dialect_maxas,
    .read_control = read_turingas,
    .write_control = write_turingas,
    .comment = "#",
    .target_line = "# warplint: dialect turingas\n# arch: ",
    .kernel_start = "# Kernel: ",
    .writes_labels = true,
};

const struct dialect dialect_triton = {
    .name = "triton",
    .notation = NOTATION_COLONS,
    .marker = "^\\h*Function:\\S",
    .sibling = &dialect_maxas,
    .read_control = read_turingas,
    .write_control = write_turingas,
    .comment = "//",
    .target_line = "// arch: ",
    .kernel_start = "Function:",
    .writes_labels = true,
};

const struct dialect dialect_maxas = {
    .name = "maxas",
    .notation = NOTATION_COLONS,
    .marker = "^\\h*(?:<(?:REGISTER_MAPPING|CONSTANT_MAPPING|SCHEDULE_BLOCK)>|#\\h*(?:InsCnt|RegCnt|SharedSize):)",
    .sibling = &dialect_turingas,
    .read_control = read_maxas,
    .write_control = write_maxas,
    .comment = "#",
    .target_line = "# warplint: dialect maxas\n# Arch: ",
    .kernel_start = "# Kernel: ",
    .writes_labels = true,
};
