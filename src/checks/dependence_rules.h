// The rules about two instructions: it turns what the analyses found into findings, one for each cause.
#pragma once

#include "analysis/hazard.h"
#include "checks/finding.h"
#include "checks/survey.h"

const struct rule *rule_for(const struct hazard *hazard);
// Reorders `hazards`.
void report_hazards(const struct survey *survey, struct hazards *hazards, struct findings *findings);
