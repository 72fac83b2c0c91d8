#include "target/latency.h"

#include <stdlib.h>

static int compare_pairs(const void *left, const void *right) {
    const struct isa_bounds *a = left;
    const struct isa_bounds *b = right;
    if (a->dependence != b->dependence) return ORDER(a->dependence, b->dependence);
    return a->earlier != b->earlier ? ORDER(a->earlier, b->earlier) : ORDER(a->later, b->later);
}

struct isa_bounds latency_bounds(const struct isa_latencies *latencies, enum dependence dependence, unsigned earlier,
                                 unsigned later, bool guarded) {
    const struct isa_bounds back_to_back = {dependence, (uint8_t)earlier, (uint8_t)later, .low = 1, .safe = 1};
    const struct isa_bounds *found = bsearch(&back_to_back, isa_bounds + latencies->first_bounds,
                                             latencies->bounds_count, sizeof *found, compare_pairs);
    if (!found) return back_to_back;
    struct isa_bounds bounds = *found;
    if (!guarded) bounds.low = bounds.unguarded_low;
    return bounds;
}

struct isa_bounds bounds_in_chain(const struct isa_latencies *latencies, struct isa_bounds bounds,
                                  const struct instruction *earlier, struct accessor later, unsigned reg) {
    if (!has_trait(earlier, TRAIT_CHAINS) || !has_trait(later.instruction, TRAIT_CHAINS)) return bounds;
    for (unsigned i = 0; i < later.instruction->read_count; i++) {
        if (!access_overlaps(later.accesses[i], reg, 1)) continue;
        const unsigned compiled =
            latency_bounds(latencies, DEPENDENCE_RAW, bounds.earlier, later.accesses[i].operand_class, false).closest;
        if (compiled == 0 || compiled >= bounds.low) continue;
        bounds.low = bounds.closest = (uint8_t)compiled;
        bounds.low_evidence = EVIDENCE_COMPILER;
    }
    return bounds;
}

unsigned longest_latency(const struct isa_latencies *latencies, uint64_t classes) {
    unsigned longest = 0;
    for (uint64_t rest = classes; rest; rest &= rest - 1) {
        uint8_t operand_classes[FILE_COUNT * ROLE_COUNT];
        memcpy(operand_classes, isa_operand_classes[__builtin_ctzll(rest)], sizeof operand_classes);
        for (unsigned i = 0; i < FILE_COUNT * ROLE_COUNT; i++)
            longest = MAX(longest,
                          MAX(latencies->after_write[operand_classes[i]], latencies->after_read[operand_classes[i]]));
    }
    return longest;
}

unsigned horizon_of(const struct isa_latencies *latencies, struct accessor at) {
    unsigned horizon = behaviour_of(at.instruction)->spacing;
    for (unsigned i = 0; i < at.instruction->access_count; i++)
        horizon =
            MAX(horizon, latency_horizon(latencies, i >= at.instruction->read_count, at.accesses[i].operand_class));
    return horizon;
}

unsigned safe_distance(const struct isa_latencies *latencies, struct accessor earlier, struct accessor later) {
    const struct access *firsts = earlier.accesses, *seconds = later.accesses;
    unsigned distance = 0;
    for (unsigned i = 0; i < earlier.instruction->access_count; i++) {
        const bool was_write = i >= earlier.instruction->read_count;
        if (has_trait(earlier.instruction, TRAIT_COUNTED) && is_late(earlier.instruction, firsts[i], was_write))
            continue;
        for (unsigned j = was_write ? 0 : later.instruction->read_count; j < later.instruction->access_count; j++) {
            if (!access_overlaps(firsts[i], seconds[j].first, seconds[j].count)) continue;
            const enum dependence dependence = dependence_of(was_write, j >= later.instruction->read_count);
            distance =
                MAX(distance, safe_latency(latencies, dependence, firsts[i].operand_class, seconds[j].operand_class));
        }
    }
    return distance;
}

unsigned descriptor_distance(const struct isa_latencies *latencies, struct accessor earlier, struct accessor later) {
    const uint8_t operand_class =
        isa_operand_classes[behaviour_of(later.instruction)->latency_class][FILE_UR][ROLE_ADDRESS];
    unsigned distance = 0;
    for (unsigned i = earlier.instruction->read_count; i < earlier.instruction->access_count; i++) {
        const struct access written = earlier.accesses[i];
        if (file_of(written.first) == FILE_UR)
            distance = MAX(distance, safe_latency(latencies, DEPENDENCE_RAW, written.operand_class, operand_class));
    }
    return distance;
}

unsigned result_latency(const struct isa_latencies *latencies, struct accessor writer) {
    const struct instruction *instruction = writer.instruction;
    if (instruction->access_count == instruction->read_count) return 1;
    const uint8_t operand_class = writer.accesses[instruction->read_count].operand_class;
    const unsigned own = safe_latency(latencies, DEPENDENCE_RAW, operand_class, operand_class);
    return MAX(own > 1 ? own : latency_horizon(latencies, true, operand_class), 1U);
}

unsigned own_stall_of(enum trait trait) {
    unsigned stall = 0;
    for (unsigned i = 0; i < isa_behaviour_count; i++)
        if (isa_behaviours[i].traits & trait) stall = MAX(stall, isa_behaviours[i].minimum_stall);
    return stall;
}
