// Text as people save it, in the one form that the readers expect.
#pragma once

#include "base/file.h"

// UTF-8 without a byte order mark, with \n for every line end and a plain blank for every no-break space.
// False if the bytes are not text.
bool decode_text(struct bytes bytes, struct text *text);
