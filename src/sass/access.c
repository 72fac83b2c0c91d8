#include "sass/access.h"

enum { GENERAL_REGISTERS = 255 };

static const uint16_t first_register[FILE_COUNT] = {FIRST_R, FIRST_UR, FIRST_P, FIRST_UP};

static struct access *add_predicate_set(struct access *next, const struct isa_operand *operand, struct word word,
                                        uint8_t port) {
    bool any = operand->piece == ISA_UNDEFINED;
    uint64_t selected = any ? UINT64_MAX : (uint64_t)piece_value(&isa_pieces[operand->piece], word);
    for (unsigned i = 0; i < PREDICATE_COUNT; i++)
        if (selected >> i & 1) *next++ = (struct access){(uint16_t)(first_register[operand->file] + i), 1, port};
    return next;
}

bool list_accesses(const struct isa_architecture *architecture, struct instruction *instruction,
                   struct access accesses[MOST_ACCESSES]) {
    const struct isa_form *form = &isa_forms[instruction->form];
    const struct isa_behaviour *behaviour = behaviour_of(instruction);
    const uint8_t(*ports)[ROLE_COUNT] = isa_ports[behaviour->latency_class];
    const unsigned file_size[] = {GENERAL_REGISTERS, architecture->uniform_registers, PREDICATE_COUNT, PREDICATE_COUNT};
    const struct word word = instruction->word;
    struct access *next = accesses;
    instruction->read_count = instruction->access_count = 0;
    if (instruction->guard == GUARD_NEVER) return true;
    if (instruction->guard != GUARD_ALWAYS) {
        unsigned guard = guard_register(instruction->guard);
        *next++ = (struct access){(uint16_t)guard, 1, ports[file_of(guard)][ROLE_GUARD]};
    }
    const struct access *writes = NULL;
    for (unsigned i = 0; i < form->operand_count; i++) {
        const struct isa_operand *operand = &isa_operands[form->first_operand + i];
        if (i == form->read_count) writes = next;
        if (operand->is_predicate_set) {
            next = add_predicate_set(next, operand, word, ports[operand->file][ROLE_DATA]);
            continue;
        }
        const struct register_range range = operand_registers(operand, word);
        const unsigned width = range.count;
        if (width == 0) continue;
        if (range.first + width > file_size[operand->file]) return false;
        uint16_t first = (uint16_t)(first_register[operand->file] + range.first);
        if (width == 2 && behaviour->traits & TRAIT_SPLIT_PAIRS && operand->role != ROLE_ADDRESS) {
            *next++ = (struct access){first, 1, ports[operand->file][ROLE_LOW]};
            *next++ = (struct access){first + 1, 1, ports[operand->file][ROLE_HIGH]};
        } else {
            *next++ = (struct access){first, (uint8_t)width, ports[operand->file][operand->role]};
        }
    }
    instruction->read_count = (uint8_t)((writes ? writes : next) - accesses);
    instruction->access_count = (uint8_t)(next - accesses);
    return true;
}

void add_register_name(struct text *text, unsigned reg) {
    static const char prefixes[FILE_COUNT][3] = {"R", "UR", "P", "UP"};
    text_format(text, "%s%u", prefixes[file_of(reg)], reg - first_register[file_of(reg)]);
}
