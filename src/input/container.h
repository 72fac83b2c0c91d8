// Finds the GPU code in a binary file: a cubin, a fatbin, a host ELF file or an archive of them. Nothing is unpacked
// until it is asked for.
#pragma once

#include "base/file.h"
#include "base/memory.h"

enum packing { PACKING_NONE, PACKING_ZSTD, PACKING_LZ4 };

struct image {
    struct bytes stored;
    size_t plain_size;
    size_t file_offset;
    enum packing packing;
    unsigned sm;      // 0 where only the cubin itself can say
    char suffix;      // 'a' or 'f' if the fatbin says so
    unsigned number;  // from 1, in the file's order
};

struct container {
    ARRAY(struct image) images;
    size_t other_entries;  // PTX, LTO IR and the like
};

bool is_container(struct bytes file);

// With `scan`, the file's structure is ignored and every byte is searched.
bool container_read(struct bytes file, bool scan, struct container *container, struct text *error);
void container_free(struct container *container);
