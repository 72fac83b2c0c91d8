// The files that command-line arguments stand for.
#pragma once

#include "base/memory.h"
#include "base/text.h"

struct input_path {
    char *path;
    // A directory holds files of every kind, so one that is not an input is no error there.
    bool found_in_directory;
    int error_number;  // for a directory that cannot be listed
};

struct input_paths {
    ARRAY(struct input_path) list;
};

// A directory adds the regular files below it in name order, each once however many links it has.
void add_input_path(struct input_paths *paths, const char *path);
void input_paths_free(struct input_paths *paths);
