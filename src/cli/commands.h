// One function for each command. Each returns the exit status.
#pragma once

#include "cli/options.h"

enum exit_status run_check(const struct options *options);
enum exit_status run_dump(const struct options *options);
enum exit_status run_cycles(const struct options *options);
enum exit_status run_fix(const struct options *given);
enum exit_status run_report(const struct options *options);
enum exit_status run_diff(const struct options *options);
enum exit_status run_explain(const struct options *options);

// One line on standard error, safe whatever the message holds.
void print_error(const char *message);
// Prints the error and frees it.
enum exit_status give_up(struct text *error);
