// warplint-rules(7), written from the rules themselves.
#pragma once

#include <stdio.h>

void write_rules_manual(FILE *output);
