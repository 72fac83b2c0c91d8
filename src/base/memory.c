#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16 };

static void *checked(void *block) {
    if (!block) {
        fputs("warplint: error: out of memory\n", stderr);
        _Exit(2);
    }
    return block;
}

void *allocate_zeroed(size_t count, size_t size) {
    return checked(calloc(MAX(count, 1), size));
}

void *reallocate(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, MAX(count, 1), size));
}

char *copy_text(const char *text, size_t length) {
    return memcpy(allocate_zeroed(length + 1, 1), text, length);
}

void *grow_array(void *items, size_t *capacity, size_t wanted, size_t size) {
    *capacity = MAX(MAX(wanted, *capacity * 2), FIRST_CAPACITY);
    return reallocate(items, *capacity, size);
}
