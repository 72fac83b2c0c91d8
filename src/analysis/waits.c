#include "analysis/waits.h"

enum { DEPBAR_LIST_BIT = 32 };

struct wait depbar_wait(const struct instruction *instruction) {
    struct wait wait = mask_wait(instruction);
    // One that some threads skip proves nothing for them. The wait mask holds whatever the guard.
    if (instruction->guard != GUARD_ALWAYS) return wait;
    const struct isa_piece *limit = find_piece(instruction, PIECE_UNSIGNED);
    const struct isa_piece *counter = find_piece(instruction, PIECE_COUNTER);
    if (limit) wait.limit = (uint8_t)piece_value(limit, instruction->word);
    if (has_trait(instruction, TRAIT_ASYNC_WAIT)) {
        wait.counter = GROUP_COUNTER;
        return wait;
    }
    wait.drained |= (uint8_t)word_field(instruction->word, DEPBAR_LIST_BIT, COUNTER_COUNT);
    if (counter && piece_value(counter, instruction->word) < COUNTER_COUNT)
        wait.counter = (uint8_t)piece_value(counter, instruction->word);
    return wait;
}
