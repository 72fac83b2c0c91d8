// The variable-latency domain: is every outstanding access waited for before its register is touched?
#pragma once

#include "analysis/fixpoint.h"

struct counter_analysis;

struct counter_analysis *counter_analysis_new(void);
void counter_analysis_free(struct counter_analysis *analysis);

// Adds to `hazards`, perhaps the same one several times. Returns false if the solver gave up.
bool find_counter_hazards(struct counter_analysis *analysis, const struct kernel *kernel, const struct cfg *cfg,
                          bool with_trails, struct hazards *hazards);
