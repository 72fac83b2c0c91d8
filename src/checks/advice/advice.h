// The rules about wasted cycles. Costs are for one warp, by the core model's parameters.
#pragma once

#include "analysis/counters.h"
#include "checks/finding.h"
#include "checks/survey.h"

// These need the survey's timing.
void check_register_reads(struct survey *survey, uint64_t rules, struct findings *findings);
void check_shared_counters(struct survey *survey, struct counter_analysis *solved, struct findings *findings);
void check_excess_stalls(struct survey *survey, struct findings *findings);

void check_needless_waits(const struct survey *survey, struct findings *findings);
void check_memory_accesses(struct survey *survey, struct findings *findings);

// A hit in the register-file cache on a value that has been overwritten. It is no advice, but needs the same cache.
void check_stale_reuse(const struct kernel *kernel, struct findings *findings);
