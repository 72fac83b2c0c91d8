#include "analysis/handover/describe.h"

#include <string.h>

static void add_address(struct text *text, const char *what, struct scalar address) {
    text_format(text, address.symbol ? " %s ?+0x%x" : " %s 0x%x", what, address.offset);
}

static void describe_event(struct text *text, const struct event *event) {
    const bool is_expectation = event->operation == DOES_EXPECTATION;
    for (size_t i = 0; i < COUNT_OF(event->shared); i++) {
        if (event->shared[i].size && !is_expectation) add_address(text, "shared", event->shared[i].start);
        if (event->tensor[i].size) add_address(text, "tensor", event->tensor[i].start);
    }
    if (DOES_SET(event->operation) & WITH_MBARRIER) add_address(text, "mbarrier", event->mbarrier);
}

static bool has_item(const struct text *list, const struct text *item) {
    const char *at = text_string(list);
    while ((at = strstr(at, item->chars)) && at[item->length] != ',' && at[item->length] != '\0') at++;
    return at != NULL;
}

void describe_traces(const struct warps *warps, struct text *states) {
    struct text item = {0};
    for (const struct thread_trace *trace = warps->traces; trace < warps->traces + warps->count; trace++) {
        FOR_EACH (const struct node, node, trace->nodes) {
            FOR_EACH_EVENT (event, trace, node) {
                struct text *state = &states[event->instruction];
                if (!(DOES_SET(event->operation) & ADDRESSED)) continue;
                text_set(&item, trace->thread == ANY_THREAD ? "any thread:" : "thread %u:", trace->thread);
                describe_event(&item, event);
                if (!has_item(state, &item)) text_add(start_item(state), item.chars);
            }
        }
    }
    text_free(&item);
}
