// The edit that removes a hazard, in words.
#pragma once

#include "analysis/hazard.h"
#include "checks/finding.h"

// "raise the stall at 0x0010 from 2 to 4", with the yield that a long stall needs.
void describe_stall_edit(struct text *fix, const struct kernel *kernel, uint32_t index, unsigned stall);

// `path` leads from the earlier instruction to the later one.
void describe_edit(struct text *fix, const struct kernel *kernel, const struct hazard *hazard, const struct path *path);
