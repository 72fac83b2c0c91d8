// The one way through a kernel that the model runs: straight code, with marks where a loop starts, ends and is left.
#pragma once

#include "analysis/values/values.h"
#include "model/settings.h"

enum step_kind { STEP_INSTRUCTION, STEP_ENTER, STEP_LEAVE, STEP_REPEAT, STEP_NOTHING };

struct step {
    uint32_t subject;  // an instruction, or a route_loop
    uint8_t kind;
    bool jumps;  // an instruction that is a taken branch even if its target comes next
};

enum trip_source { TRIPS_ASSUMED, TRIPS_GIVEN, TRIPS_DERIVED, TRIPS_UNKNOWABLE };

// Its last iteration ends at its STEP_LEAVE. An inner loop comes after the one around it.
struct route_loop {
    uint32_t instruction;
    uint32_t first_step;  // its STEP_ENTER
    uint32_t last_step;   // its STEP_REPEAT
    uint32_t parent;
    uint32_t depth;
    uint64_t trips;
    enum trip_source source;
    // What is simulated; the other iterations are extrapolated.
    uint64_t simulated_trips;
    uint64_t length;  // instructions in one iteration, with the simulated ones of inner loops
    double skipped_cycles;
};

enum branch_reason { BRANCH_GIVEN, BRANCH_DERIVED, BRANCH_SLOW_PATH, BRANCH_EARLY_EXIT, BRANCH_MORE_WORK };

struct branch_choice {
    uint32_t instruction;
    bool taken;
    enum branch_reason reason;
};

struct route {
    ARRAY(struct step) steps;
    ARRAY(struct route_loop) loops;
    ARRAY(struct branch_choice) choices;
    uint32_t deepest;
};

struct route_request {
    const struct kernel *kernel;
    const struct cfg *cfg;
    const struct loops *loops;
    const struct values *values;
    const struct settings *settings;
};

enum { DEEPEST_NEST = 64 };

// False if loops nest too deeply.
bool route_choose(struct route *route, const struct route_request *request);
void route_free(struct route *route);
