#include "output/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

#define FIRST_DELAY 0.4
#define REDRAW_DELAY 0.1
#define ERASE_LINE "\r\033[K"

enum { BAR_WIDTH = 30, NAME_WIDTH = 36 };

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct progress progress_start(void) {
    const char *terminal = getenv("TERM");
    bool enabled = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    return (struct progress){.enabled = enabled, .next_time = seconds_now() + FIRST_DELAY};
}

void progress_show(struct progress *progress, const char *file, double fraction) {
    if (!progress->enabled || seconds_now() < progress->next_time) return;
    struct text line = {0};
    struct text name = {0};
    text_add(&line, ERASE_LINE "[");
    for (int i = 0; i < BAR_WIDTH; i++) text_add_char(&line, i < fraction * BAR_WIDTH ? '#' : '.');
    text_format(&line, "] %3d%% ", (int)(fraction * 100));
    text_format(&name, "%.*s", NAME_WIDTH, strrchr(file, '/') ? strrchr(file, '/') + 1 : file);
    text_add_printable(&line, text_string(&name));
    fflush(stdout);
    fputs(line.chars, stderr);
    text_free(&line);
    text_free(&name);
    progress->shown = true;
    progress->next_time = seconds_now() + REDRAW_DELAY;
}

void progress_hide(struct progress *progress) {
    if (progress->shown) fputs(ERASE_LINE, stderr);
    progress->shown = false;
}
