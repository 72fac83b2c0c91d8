#include "sass/access.h"

void add_register_name(struct text *text, unsigned reg) {
    static const char prefixes[FILE_COUNT][3] = {"R", "UR", "P", "UP"};
    text_format(text, "%s%u", prefixes[file_of(reg)], reg - first_of_file(file_of(reg)));
}
