// C++ names as people wrote them.
#pragma once

#include "base/text.h"

// Adds the name itself if it is not a mangled one.
void add_demangled(struct text *text, const char *name);
