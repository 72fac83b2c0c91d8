// What the model needs to know about each instruction, worked out once.
#pragma once

#include "analysis/values/values.h"
#include "flow/waits.h"
#include "model/banks.h"
#include "model/trace/trace.h"
#include "target/latency.h"
#include "target/parameters.h"

struct operation {
    struct operand_reads reads;
    uint64_t traits;
    struct control control;
    struct wait wait;
    uint8_t pipe;   // an enum unit below PIPE_COUNT
    uint8_t space;  // for memory
    uint8_t effect;
    uint8_t level;     // where it hits, without a launch's traffic
    uint8_t throttle;  // the stall reason while its unit has no room
    uint8_t queue;     // operations that can wait for its pipe
    uint8_t copy_counter;
    uint8_t lane_bytes;
    uint8_t write_banks;
    bool is_recorded;
    bool is_matrix;
    bool shares_pipe;  // with the other sub-cores
    bool counted;
    bool reads_clock;
    bool loads;
    bool is_slow;          // Nsight Compute calls a wait for it a long scoreboard
    uint16_t gap;          // until the warp's next instruction, by its stall and yield
    uint32_t interval;     // how long it occupies its pipe, or for memory the sub-core's address unit
    uint32_t latency;      // until its result can be used, if nothing is in its way
    uint32_t release;      // and until its sources can be overwritten
    uint32_t constant;     // the line that it reads, plus one
    uint16_t accumulator;  // an MMA's C and D, plus one
    uint16_t result;       // and its D alone
    uint16_t loaded_registers;
    // In the unit that the sub-cores share.
    uint16_t passes;
    uint16_t fewest_passes;  // for its width; each further one adds to its latency
    uint16_t pass_latency;
    uint16_t sectors;
    uint16_t transfer;  // the cycles that its result takes to come back
};

// `facts` may be NULL. Without them an access has no conflict, and is coalesced.
void find_operation(struct operation *operation, const struct kernel *kernel, uint32_t index,
                    const uint32_t *parameters, const struct access_facts *facts);
// Adds what only a simulation asks for: the constant, the banks that are written, and what a trace records.
void prepare_for_core(struct operation *operation, const struct kernel *kernel, uint32_t index);

// Replaces what was assumed of an operation with what one execution of it did.
void follow_record(struct operation *operation, const struct trace_record *record, const uint32_t *parameters);
void forget_control_bits(struct operation *operation, const uint32_t *parameters);

static inline unsigned recorded_sectors(const struct operation *operation, const struct trace_record *record) {
    return record->sectors ? record->sectors : MAX(operation->sectors * record->lanes / WARP_LANES, 1U);
}

const char *pipe_name(enum unit pipe);
