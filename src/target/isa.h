// The constant tables that src/tablegen makes from isa/. They refer to each other by index, so that they need no
// relocation when the program starts.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ISA_OPCODES = 1 << 13,
    ISA_MOST_RUNS = 9,
    ISA_MOST_OPERANDS = 12,
    MOST_BANKS = 4,
    // An entry of a lookup for bits that mean nothing.
    ISA_UNDEFINED = 0xffff,
    // The position of a register whose number is not one run of bits.
    ISA_SCATTERED = 127,
    OPERAND_CLASSES_PER_FILE = 64,
    CLASS_EXTERNAL = 0,
    OPERAND_CLASS_COUNT = 4 * OPERAND_CLASSES_PER_FILE,
};

struct word {
    uint64_t half[2];
};

// Bits gathered from a word, lowest first. No run crosses the middle of the word.
struct isa_bits {
    uint8_t run_count;
    uint8_t total;
    struct {
        uint8_t low;
        uint8_t count;
    } runs[ISA_MOST_RUNS];
};

// A function of some bits: isa_entries[first + their value]. Lookup 0 is no lookup.
struct isa_lookup {
    struct isa_bits bits;
    uint32_t first;
};

#define ISA_FAMILIES(X) X(MAXWELL) X(VOLTA)
#define ISA_FAMILY(name) FAMILY_##name,
enum family { ISA_FAMILIES(ISA_FAMILY) FAMILY_COUNT };

// isa/families.isa describes each member.
struct isa_family {
    uint8_t instruction_bytes;
    uint8_t group;
    uint8_t banks;
    uint8_t guard;
    uint8_t address;
    uint8_t addend;
    uint8_t always;
    bool pairs;
    bool yield_keeps_reuse;
    uint16_t unyielded;
    struct isa_bits opcode;
    struct isa_bits condition;
    struct isa_bits results;
    struct isa_bits input;
};

enum register_file { FILE_R, FILE_UR, FILE_P, FILE_UP, FILE_COUNT };

// Where a value enters or leaves an instruction. A class and a role make an operand class, and latencies are between
// operand classes.
enum role {
    ROLE_DATA,
    ROLE_LOW,      // the first register of a pair whose halves have different latencies
    ROLE_HIGH,     // and the second
    ROLE_ADDEND,   // the accumulator that a matrix operation reads
    ROLE_ADDRESS,  // a uniform register in brackets
    ROLE_GUARD,
    ROLE_CC,  // the condition code, which is counted among the predicates
    ROLE_COUNT,
};

struct isa_operand {
    uint8_t position;
    uint8_t mask;  // which is also the number of the zero register
    uint8_t inverted;
    uint8_t bias;
    uint8_t file;
    uint8_t role;
    uint8_t width;
    uint16_t width_lookup;
    bool is_predicate_set;
    // For a number that is not one run of bits, which is ISA_SCATTERED: its piece. For PR and UPR: the piece whose
    // number selects the predicates, or ISA_UNDEFINED where a register does.
    uint16_t piece;
    uint8_t reuse_flags;  // those that keep it in the register-file cache
    uint8_t reuse_slot;   // and where, if there are any
};

enum piece_kind {
    PIECE_TEXT,       // isa_strings + index
    PIECE_CHOICE,     // lookup `index` gives the string
    PIECE_SEPARATOR,  // `index` is a character, printed only between two things
    PIECE_OPTIONAL,   // the next `index` pieces are left out when the bits equal `value`
    PIECE_REUSE,      // `.reuse` if one of the flags in `index` is set
    PIECE_REGISTER,   // `index` is the file
    PIECE_HIDDEN,     // a uniform register that nvdisasm does not print
    PIECE_BARRIER,
    PIECE_COUNTER,
    PIECE_UNSIGNED,
    PIECE_SIGNED,
    PIECE_TARGET,  // bytes from the next instruction
    PIECE_FLOAT,   // `index` is the format
};

enum float_format { FLOAT_F16, FLOAT_BF16, FLOAT_F32, FLOAT_F64_HIGH };

// One step of printing or parsing. A number is ((bits ^ value) << shift) + bias.
struct isa_piece {
    uint8_t kind;
    uint8_t shift;
    uint16_t index;
    int32_t bias;
    uint64_t value;
    struct isa_bits bits;
};

// clang-format off
#define MODIFIERS(M)                                                                                             \
    M(X) M(EX) M(HI) M(WIDE) M(SX32) M(L) M(R) M(W) M(U8) M(S8) M(U16) M(S16) M(U32) M(S32) M(U64) M(S64) M(32)  \
    M(64) M(128) M(256) M(F64) M(LT) M(EQ) M(LE) M(GT) M(NE) M(GE) M(T) M(F) M(AND) M(OR) M(XOR) M(LUT) M(PAND) \
    M(IDX) M(BFLY) M(ALL) M(ANY) M(B1) M(B2) M(B3) M(RP) M(RCP) M(FTZ) M(TRUNC) M(NTZ) M(SH) \
    M(PSL) M(MRG) M(CBCC) M(PASS_B)
// clang-format on

#define MODIFIER_BIT(name) MODIFIER_##name,
enum modifier { MODIFIERS(MODIFIER_BIT) MODIFIER_OTHER };
#define MODIFIER(name) (UINT64_C(1) << MODIFIER_##name)

// What some of an instruction's modifiers say.
struct isa_modifiers {
    uint64_t flags;
    uint16_t shape[3];  // a matrix operation's M, N and K, if they are written as in .64x8x16
};

enum operand_kind {
    OPERAND_NAME,
    OPERAND_REGISTER,
    OPERAND_PREDICATE,
    OPERAND_NUMBER,
    OPERAND_CONSTANT,
    OPERAND_ADDRESS
};

// isa/special-registers.isa says which is which.
// clang-format off
#define ISA_SPECIALS(X) X(NONE) X(LANE) X(THREAD_X) X(THREAD_Y) X(THREAD_Z) X(BLOCK_X) X(BLOCK_Y) X(BLOCK_Z) \
    X(CLUSTER_RANK) X(CLOCK) X(TIMER) X(PER_LANE)
// clang-format on
#define ISA_SPECIAL(name) SPECIAL_##name,
enum special_register { ISA_SPECIALS(ISA_SPECIAL) };

// All of an operand but its numbers, and the pieces that hold those. A part that it lacks has ISA_UNDEFINED.
struct isa_operand_type {
    uint16_t reg;
    uint16_t uniform;
    uint16_t descriptor;
    uint16_t bank;
    uint16_t number;
    uint16_t name;  // in isa_strings, for an operand that is only a name
    uint8_t kind;
    uint8_t special;
    uint8_t shift;
    bool negated;
    bool inverted;
    bool is_obscure;
    bool is_matrix;
    bool is_high_half;
};

// One opcode with one arrangement of operands. Form 0 stands for a word that could not be decoded.
struct isa_form {
    struct word mask;
    struct word match;
    uint32_t first_piece;     // in isa_lists
    uint32_t first_check;     // in isa_lists: lookups that must be defined
    uint32_t first_operand;   // in isa_operands
    uint32_t first_type;      // in isa_lists: for each written-out operand, a lookup that gives its isa_operand_type
    uint32_t first_modifier;  // in isa_lists: lookups that give isa_modifiers
    uint16_t mnemonic;        // in isa_strings
    uint8_t type_count;
    uint8_t modifier_count;
    uint8_t family;
    uint8_t piece_count;
    uint8_t check_count;
    uint8_t read_count;  // the operands that are read come first
    uint8_t operand_count;
    uint8_t reuse_flags;  // those that belong to a register operand
    bool uniform_guard;
    bool lacks_guard;  // whatever its guard's bits hold, it runs
    bool has_constant;
    bool has_target;
};

enum flow { FLOW_NEXT, FLOW_BRANCH, FLOW_INDIRECT, FLOW_CALL, FLOW_RETURN, FLOW_EXIT };

// The kinds of entry on a warp's stack of places to meet again.
#define ISA_TOKENS(X) X(NONE) X(SYNC) X(BREAK) X(CONTINUE) X(RETURN)
#define ISA_TOKEN(name) TOKEN_##name,
enum token { ISA_TOKENS(ISA_TOKEN) };

enum { CC_READ = 1, CC_WRITTEN = 2 };

// isa/opcodes.isa describes each trait under its lower-case name.
// clang-format off
#define ISA_TRAITS(X) \
    X(COUNTED) X(SPLIT_PAIRS) X(SIZED) X(CLUSTERED) X(ACCUMULATES) X(LATE_UNIFORM) X(CONDITIONAL) X(ABSOLUTE) X(DEPBAR) X(SIGNALS) \
    X(ASYNC) X(COMMITS) X(ARRIVE) X(ASYNC_WAIT) X(RELEASES) X(OVERLAPPED) X(SOURCE_SECOND) X(DRAINS) X(ALIASED) X(REDIRECTED) \
    X(EARLY_PREDICATE) X(AWAITS_READS) X(TESTS) X(CONJOINS) X(UNPACKS) X(GATHERS) X(MEETS) X(POLLS) X(EXTERNAL) X(RARE) \
    X(MINIMUM_WAIT) X(CROSSES) X(AGREED) X(PORTABLE) X(REMOTE) X(VOTES) X(DISJOINS) X(COMBINES) X(COMMITS_COPIES) \
    X(SIGNALS_READ) X(FIXED_COUNTER) X(AWAITED) X(HANDS_OVER) X(SPACED) X(FREES_REGISTERS) X(ACQUIRES) \
    X(TRACKED) X(IDLE) X(LOADS) X(STORES) X(ORDERS) X(DRAINABLE) X(UNCACHED) X(DEFERS) X(TAKES_REGISTERS) \
    X(CACHED) X(TAKES_TIME) X(ANY_REUSE) X(CHAINS)
#define ISA_OPERATIONS(X) \
    X(NOTHING) X(SHARED_LOAD) X(SHARED_STORE) X(COPY) X(BULK_LOAD) X(BULK_STORE) X(WARPGROUP_MMA) X(TENSOR_LOAD) \
    X(TENSOR_STORE) X(TENSOR_MMA) X(TENSOR_COPY) X(GLOBAL_LOAD) X(GROUP_COMMIT) X(GROUP_WAIT) X(COPY_ARRIVAL) \
    X(TENSOR_COMMIT) X(ARRIVAL) X(EXPECTATION) X(PHASE_TEST) X(BARRIER) X(FENCE) X(PROXY_FENCE) X(TENSOR_FREE) X(GRID_WAIT)
#define ISA_UNITS(X) \
    X(NONE) X(FP32) X(IMAD) X(ALU) X(FP16) X(UNIFORM) X(FP64) X(SPECIAL) X(TENSOR) X(MEMORY) X(TEXTURE) X(CONSTANT) \
    X(CONTROL) X(DMMA) X(TENSOR_F32) X(TENSOR_STEP) X(WGMMA) X(TCGEN05)
#define ISA_IDIOMS(X) \
    X(NONE) X(LAST_RELOAD) X(READ_ONLY) X(DOUBLE_CONVERSION) X(FLOAT_DIVISION) X(INTEGER_DIVISION) X(LONG_DIVISION)
#define ISA_SETTLINGS(X) X(NONE) X(UNIFORM_READS) X(UNIFORM) X(ALL)
#define ISA_SPACES(X) X(NONE) X(SHARED) X(CROSSBAR) X(GLOBAL) X(COPY) X(GENERIC) X(LOCAL)
#define ISA_COMPUTATIONS(X) \
    X(UNKNOWN) X(PURE) X(UNIFORM) X(MOVE) X(SPECIAL) X(HALVES) X(ADD) X(MULTIPLY) X(SCALE) X(SHIFT) X(LOGIC) \
    X(COMBINE) X(PERMUTE) X(SELECT) X(COMPARE) X(EXTREME) X(ABSOLUTE) X(EXTEND) X(SHUFFLE) \
    X(LEFT) X(RIGHT) X(BITWISE) X(EXTRACT) X(HALF_PRODUCT) \
    X(PARK) X(VOTE) X(ELECT) X(PACK) X(UNPACK) X(LOAD_SHARED) X(SUCCESS) X(TO_FLOAT) X(RECIPROCAL) X(TO_INTEGER) X(FIND_BIT) \
    X(COUNT_BITS) X(MASK) X(ADD_EXTREME) X(TOKEN)
// Those from PHASE_INIT on act on an mbarrier.
#define ISA_EFFECTS(X) \
    X(NONE) X(ATOMIC) X(FENCE) X(BARRIER) X(BARRIER_ARRIVE) X(CLUSTER_ARRIVE) X(CLUSTER_WAIT) X(RESIZE) X(MMA) \
    X(PAIRED_MMA) X(BULK_LOAD) X(BULK_STORE) X(PHASE_INIT) X(PHASE_WAIT) X(PHASE_ARRIVE) X(ARRIVE_MANY) X(ARRIVE_EXPECTING) X(EXPECT) \
    X(COPIES_ARRIVE) X(COPIES_TRACK) X(MMA_COMMIT)
// clang-format on

#define ISA_UNIT(name) UNIT_##name,
#define ISA_OPERATION(name) DOES_##name,
#define ISA_SPACE(name) SPACE_##name,
#define ISA_COMPUTATION(name) COMPUTES_##name,
// Those from PIPE_COUNT on are ways of using one of the others.
enum unit { ISA_UNITS(ISA_UNIT) PIPE_COUNT = UNIT_DMMA };
enum memory_operation { ISA_OPERATIONS(ISA_OPERATION) };
enum space { ISA_SPACES(ISA_SPACE) };
#define ISA_SETTLING(name) SETTLES_##name,
enum settling { ISA_SETTLINGS(ISA_SETTLING) };
#define ISA_IDIOM(name) IDIOM_##name,
enum idiom { ISA_IDIOMS(ISA_IDIOM) };
enum computation { ISA_COMPUTATIONS(ISA_COMPUTATION) };
#define ISA_EFFECT(name) EFFECT_##name,
enum timing_effect { ISA_EFFECTS(ISA_EFFECT) };

#define ISA_TRAIT_BIT(name) TRAIT_BIT_##name,
#define ISA_TRAIT_MASK(name) TRAIT_##name = UINT64_C(1) << TRAIT_BIT_##name,
enum { ISA_TRAITS(ISA_TRAIT_BIT) TRAIT_COUNT };
enum trait { ISA_TRAITS(ISA_TRAIT_MASK) };

// What an opcode does with these modifiers on this architecture. Queues are bits; none means "in no order".
struct isa_behaviour {
    uint64_t traits;
    // Sets of memory operations, as bits: the earlier ones that it completes, and those that it puts in a group.
    uint32_t completes;
    uint32_t closes;
    uint16_t read_queue;
    uint16_t write_queue;
    // Earlier operations of these queues have read their sources before this one has, or has finished.
    uint16_t follows_reads;
    // And those of these have written their results before this one writes.
    uint16_t follows_writes;
    // Compilers take it to outlast the writes of these, which nothing guarantees.
    uint16_t outlasts;
    // Sets of opcodes, as bits: those that it is in, those that must wait for its counter, and those that must keep
    // `spacing` cycles behind it.
    uint16_t sets;
    uint16_t awaited_by;
    uint16_t spaced_from;
    // It needs the wait only in a kernel with an opcode of the first, and only until one of the second.
    uint16_t awaited_after;
    uint16_t awaited_until;
    // For a portable operation: its behaviour where the unit is slower, and counters have to track it.
    uint16_t when_tracked;
    uint8_t usual_counter;
    uint8_t spacing;
    uint8_t latency_class;
    uint8_t flow;
    uint8_t minimum_stall;
    uint8_t written_stall;
    uint8_t settles;
    uint8_t idiom;
    uint8_t idiom_length;
    uint8_t unit;
    uint8_t passes;
    uint8_t space;
    uint8_t computes;
    uint8_t traced;  // what a trace computes for it, where that is more
    uint8_t effect;
    uint8_t does;
    uint8_t least_wait;
    uint8_t cc;
    uint8_t pushes;
    uint8_t pops;
};

struct isa_decoding {
    uint16_t form;  // 0 ends an opcode's list
    uint16_t behaviour;
    uint16_t behaviour_lookup;
};

enum dependence { DEPENDENCE_RAW, DEPENDENCE_WAW, DEPENDENCE_WAR, DEPENDENCE_COUNT };
#define DEPENDENCE_NAMES \
    { "raw", "waw", "war" }

// What a figure rests on. isa/README.md describes each.
enum evidence { EVIDENCE_MODEL, EVIDENCE_ANALOGY, EVIDENCE_COMPILER, EVIDENCE_NAK, EVIDENCE_HARDWARE };

// The cycles from an earlier operand class to a later one of the same file. Under `low` is wrong, and from `safe` on is
// right.
struct isa_bounds {
    uint8_t dependence;
    uint8_t earlier;
    uint8_t later;
    uint8_t low;
    uint8_t safe;
    uint8_t low_evidence;
    uint8_t safe_evidence;
    uint8_t unguarded_low;  // for two writes, neither of which has a guard
    uint8_t closest;        // in compiled code, or 0
};

// Ask target/latency.h, and not these.
struct isa_latencies {
    uint8_t safe[DEPENDENCE_COUNT][OPERAND_CLASS_COUNT]
                [OPERAND_CLASSES_PER_FILE];  // 0 where the earlier access is counted
    // The most cycles that any later operand class needs after a write, and after a read.
    uint8_t after_write[OPERAND_CLASS_COUNT];
    uint8_t after_read[OPERAND_CLASS_COUNT];
    // In isa_bounds, sorted: the pairs that need more than one cycle.
    uint32_t first_bounds;
    uint32_t bounds_count;
};

// isa/latencies/pipelines.isa describes each.
struct isa_cycles {
    uint8_t increment;
    uint8_t drain;
    uint8_t minimum_wait;
    uint8_t taken_call;
    uint8_t long_stall[4];  // for stalls of 12 to 15 without the yield flag
};

struct isa_architecture {
    uint16_t sm;
    uint8_t uniform_registers;
    uint8_t family;
    uint8_t decoder;    // in isa_decoders
    uint8_t latencies;  // in isa_latencies
};

extern const char isa_strings[];
extern const uint16_t isa_entries[];
extern const uint16_t isa_lists[];
extern const struct isa_lookup isa_lookups[];
extern const struct isa_piece isa_pieces[];
extern const struct isa_operand isa_operands[];
extern const struct isa_operand_type isa_operand_types[];
extern const struct isa_modifiers isa_modifiers[];
extern const struct isa_family isa_families[FAMILY_COUNT];
extern const struct isa_form isa_forms[];
extern const struct isa_behaviour isa_behaviours[];
extern const unsigned isa_behaviour_count;
extern const struct isa_decoding isa_decodings[];
extern const unsigned isa_decoding_count;
// For each opcode, where its list starts in isa_decodings.
extern const uint16_t isa_decoders[][ISA_OPCODES];
extern const struct isa_latencies isa_latencies[];
extern const struct isa_bounds isa_bounds[];
extern const struct isa_cycles isa_cycles;
extern const struct isa_architecture isa_architectures[];
extern const unsigned isa_architecture_count;
// By latency class. Class 0 is whatever lies beyond a call or return that leaves the kernel's section.
extern const uint8_t isa_operand_classes[][FILE_COUNT][ROLE_COUNT];
extern const unsigned isa_class_count;
// In isa_strings, as isa/latencies/ spells them.
extern const uint16_t isa_operand_class_names[OPERAND_CLASS_COUNT];

// The opcodes with one mnemonic, sorted by it, for the assembler.
struct isa_mnemonic {
    uint16_t name;
    uint16_t opcode_count;
    uint32_t first_opcode;  // in isa_lists
};
extern const struct isa_mnemonic isa_mnemonics[];
extern const unsigned isa_mnemonic_count;

static inline uint64_t word_field(struct word word, unsigned low, unsigned count) {
    return ((low < 64 ? word.half[0] : word.half[1]) >> low % 64) & (UINT64_MAX >> (64 - count));
}

static inline void word_set_field(struct word *word, unsigned low, unsigned count, uint64_t value) {
    uint64_t mask = UINT64_MAX >> (64 - count) << low % 64;
    word->half[low / 64] = (word->half[low / 64] & ~mask) | (value << low % 64 & mask);
}

static inline uint64_t word_gather(struct word word, const struct isa_bits *bits) {
    if (bits->run_count == 1) return word_field(word, bits->runs[0].low, bits->runs[0].count);
    uint64_t value = 0;
    for (unsigned i = 0, filled = 0; i < bits->run_count; filled += bits->runs[i++].count)
        value |= word_field(word, bits->runs[i].low, bits->runs[i].count) << filled;
    return value;
}

static inline void word_scatter(struct word *word, const struct isa_bits *bits, uint64_t value) {
    for (unsigned i = 0, used = 0; i < bits->run_count; used += bits->runs[i++].count)
        word_set_field(word, bits->runs[i].low, bits->runs[i].count, value >> used);
}

// As word_gather, without the loop: every instruction is asked for this.
static inline unsigned word_opcode(const struct isa_family *family, struct word word) {
    const struct isa_bits *bits = &family->opcode;
    const uint64_t low = word.half[0] >> bits->runs[0].low & ((1U << bits->runs[0].count) - 1);
    return (unsigned)(low | (word.half[1] >> bits->runs[1].low % 64 & bits->runs[1].count) << bits->runs[0].count);
}
