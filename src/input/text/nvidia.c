// NVIDIA's own listings: the encoding in two comments, or since CUDA 12.8 annotations before the semicolon.
#include "input/text/dialect.h"

static bool read_annotations(const struct control_text *text, struct control *control) {
    *control =
        (struct control){.stall = (uint8_t)MAX(slice_number(text->stall, 10), 0),
                         .yield = text->yield.length > 0,
                         .write_counter = text->write.length ? (uint8_t)slice_number(text->write, 16) : NO_COUNTER,
                         .read_counter = text->read.length ? (uint8_t)slice_number(text->read, 16) : NO_COUNTER};
    for (size_t i = 0; i < text->wait.length; i++) {
        int counter = slice_number((struct slice){text->wait.start + i, 1}, 10);
        if (counter >= 0) control->wait_mask |= (uint8_t)(1U << MIN(counter, COUNTER_COUNT));
    }
    return true;
}

static void write_annotations(struct text *text, struct control control) {
    const char *before = "&req={";
    for (unsigned counter = COUNTER_COUNT; counter-- > 0;) {
        if (!(control.wait_mask >> counter & 1)) continue;
        text_format(text, "%s%u", before, counter);
        before = ",";
    }
    if (control.wait_mask) text_add(text, "} ");
    if (control.read_counter != NO_COUNTER) text_format(text, "&rd=0x%x ", control.read_counter);
    if (control.write_counter != NO_COUNTER) text_format(text, "&wr=0x%x ", control.write_counter);
    if (control.yield && control.stall == 0)
        text_add(text, "?OFF_DECK_DRAIN");
    else
        text_format(text, control.yield ? "?WAIT%u_END_GROUP" : "?trans%u", control.stall);
}

const struct dialect dialect_annotated = {
    .name = "annotated",
    .notation = NOTATION_ANNOTATIONS,
    .read_control = read_annotations,
    .write_control = write_annotations,
    .comment = "//",
    .target_line = "code for ",
    .kernel_start = "Function : ",
    .writes_addresses = true,
};

const struct dialect dialect_cuobjdump = {
    .name = "cuobjdump",
    .notation = NOTATION_WORDS,
    .marker = "^\\h*(?:Function\\h+:|code for sm_|Fatbin elf code)",
    .comment = "//",
    .target_line = "code for ",
    .kernel_start = "Function : ",
    .writes_addresses = true,
};

const struct dialect dialect_nvdisasm = {
    .name = "nvdisasm",
    .notation = NOTATION_WORDS,
    .comment = "//",
    .target_line = ".target ",
    .kernel_start = ".section .text.",
    .writes_addresses = true,
    .writes_labels = true,
};
