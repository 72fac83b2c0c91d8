// The rules about one instruction's control field.
#pragma once

#include "checks/finding.h"
#include "flow/cfg.h"

void check_control_fields(const struct kernel *kernel, struct findings *findings);

// Warns where more increments than a counter can hold follow each other without a wait.
void check_counter_overflow(const struct kernel *kernel, const struct cfg *cfg, struct findings *findings);
