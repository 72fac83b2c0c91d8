// An estimate, for people and for programs.
#pragma once

#include "model/assumptions.h"
#include "output/report.h"

extern const struct report_format cycles_text_report, cycles_json_report;

void write_estimate_text(struct report *report, struct origin origin, const struct kernel *kernel,
                         const struct estimate *estimate);
// The members of one kernel's object.
void write_estimate_json(struct text *text, struct origin origin, const struct kernel *kernel,
                         const struct estimate *estimate);
void write_estimate_line(struct text *text, const struct kernel *kernel, const struct estimate *estimate);
void write_timeline(struct text *text, const struct kernel *kernel, const struct estimate *estimate);
void write_parameters(struct text *text, const struct isa_parameters *parameters);
