"""Learn which registers a form reads and writes, and how many, from `nvdisasm -plr`.

The base word keeps its operands far apart, so a run of marks belongs to the operand that it starts at. Every group of
modifier bits is varied in turn, and those that change a width are then varied together.
"""

import itertools
import re
from dataclasses import dataclass

from form import REGISTER_FILES, Form, Value, choice_text, essential, gather, opcode_of, scatter
from oracle import Marks, Oracle, Task

# Life ranges need a sound control-flow graph, so these are stated: all registers are read, and an address is a pair.
FLOW = {"BRA", "BRX", "BRXU", "JMP", "JMX", "JMXU", "CALL", "RET", "EXIT", "KILL", "BSSY", "BSYNC", "BREAK", "WARPSYNC"}
TAKES_ADDRESS = {"BRX", "BRXU", "JMX", "JMXU", "CALL", "RET"}
# Where a descriptor that is not printed can sit, with a register number that no printed operand has.
HIDDEN_FIELDS = {32: 52, 64: 56}
MOST_COMBINATIONS = 6000
Access = tuple[str, int]  # The mode: "" read, "=" written, "+" both; and the number of registers.


@dataclass(frozen=True)
class Dimension:
    bits: tuple[int, ...]
    keys: tuple[int, ...]


def dimensions(form: Form) -> list[Dimension]:
    found = [Dimension(tuple(g.bits), tuple(g.entries)) for g in form.groups if g.bits and g.bits[0] < 122]
    # A texture's channel mask is a number.
    masks = [value for value in form.values if value.kind == "int" and len(value.bits) == 4]
    return found + [Dimension(tuple(value.bits), tuple(range(1, 16))) for value in masks]


def number(value: Value, word: int) -> int:
    return (gather(word, value.bits) ^ value.inverted) + value.bias


def is_accumulator(form: Form, value: Value) -> bool:
    """A warpgroup MMA's C is up to 128 registers wide, so it has to lie on D."""
    return form.parsed.mnemonic.endswith("GMMA") and value.kind == "R" and value.bits[0] in (16, 64)


def measure(form: Form, operands: list[Value], word: int, marks: Marks) -> list[Access]:
    starts = {(value.kind, number(value, word)) for value in operands}
    accesses = []
    for value in operands:
        first = number(value, word)
        counts = []
        for marked in (marks.reads, marks.writes):
            count = 0
            while (value.kind, first + count) in marked and (count == 0 or (value.kind, first + count) not in starts):
                count += 1
            counts.append(count)
        reads, writes = counts
        if is_accumulator(form, value):
            reads, writes = (0, writes) if value.bits[0] == 16 else (writes, 0)
        accesses.append(("+" if reads and writes else "=" if writes else "", max(reads, writes)))
    return accesses


def unexplained(operands: list[Value], word: int, marks: Marks, accesses: list[Access]) -> list[tuple[str, int]]:
    spans = zip(operands, accesses, strict=True)
    known = {(value.kind, number(value, word) + i) for value, (_, count) in spans for i in range(count)}
    return sorted((marks.reads | marks.writes) - known)


def correct_oracle(form: Form, operands: list[Value]) -> None:
    """The oracle marks the predicate that ends a load's operands as written. It is an input."""
    if form.parsed.mnemonic in ("LD", "LDG", "LDGSTS") and operands[-1].kind == "P":
        operands[-1].mode = ""


def learn_accesses(form: Form, oracle: Oracle, problems: set[str]) -> Task[None]:
    operands = [value for value in form.values if value.kind in REGISTER_FILES and value.bits]
    name = f"{opcode_of(form.base):04x} {form.parsed.mnemonic}"
    if form.parsed.mnemonic in FLOW:
        for value in operands:
            value.width = "2" if value.kind in ("R", "UR") and form.parsed.mnemonic in TAKES_ADDRESS else ""
        return
    if not operands:
        return
    used = form.value_bits().union(form.fixed, *(group.bits for group in form.groups))
    spare = [Value("UR", list(range(at, at + 6)), hidden=True) for at in HIDDEN_FIELDS]
    spare = [value for value in spare if not used & set(value.bits)]
    base = form.base
    for value in spare:
        base = value.place(base, HIDDEN_FIELDS[value.bits[0]])
    for value in operands:
        base = value.place(base, 96) if is_accumulator(form, value) else base
    yield [base]
    marks = oracle.marks[base]
    if marks is None:
        problems.add(f"{name}: no life ranges")
        form.values.clear()
        return
    hidden = [value for value in spare if ("UR", number(value, base)) in marks.reads]
    form.values += hidden
    operands += hidden

    results = yield from vary(form, operands, base, oracle)
    for word, accesses in results.items():
        extra = unexplained(operands, word, oracle.marks[word] or marks, accesses)
        if extra and not any("PR" in token for group in form.groups for _, token in group.tokens):
            problems.add(f"{name}: marks outside the operands: {extra}")
    bits = sorted({bit for word in results for bit in range(128) if (word ^ base) >> bit & 1})
    for i, value in enumerate(operands):
        modes = {accesses[i][0] for accesses in results.values() if accesses[i][1]}
        if len(modes) != 1:
            problems.add(f"{name}: {value.text()} has the modes {sorted(modes)}")
        value.mode = modes.pop() if len(modes) == 1 else "+" * bool(modes)
        widths = {gather(word, bits): str(accesses[i][1]) for word, accesses in results.items()}
        value.width = choice_text(*essential(bits, widths)).strip("{}")
        value.width = "" if value.width == "1" else value.width
    correct_oracle(form, [value for value in operands if not value.hidden])


def vary(form: Form, operands: list[Value], base: int, oracle: Oracle) -> Task[dict[int, list[Access]]]:
    """Measure every combination of the dimensions that matter."""

    def measured(words: list[int]) -> dict[int, list[Access]]:
        return {word: measure(form, operands, word, marks) for word in words if (marks := oracle.marks[word])}

    matter: list[Dimension] = []
    results = measured([base])
    while True:
        # One point for each outcome so far: a modifier may matter only beside another.
        points = list({tuple(accesses): word for word, accesses in results.items()}.values())
        points = points[:: 1 + len(points) // 6]
        others = [d for d in dimensions(form) if d not in matter]
        trials = [(d, point, scatter(point, d.bits, key)) for d in others for point in points for key in d.keys]
        yield [word for _, _, word in trials]
        outcomes = measured([word for _, _, word in trials])
        # The shapes and types of an MMA or a conversion constrain each other, so a refusal there may hide a width.
        coupled = re.search(r"MMA$|[FI]2[FI]|FRND", form.parsed.mnemonic)
        news = [
            d for d, point, word in trials if outcomes.get(word, None if coupled else results[point]) != results[point]
        ]
        if not news:
            return results
        matter += dict.fromkeys(news)
        words = []
        for keys in itertools.islice(itertools.product(*(d.keys for d in matter)), MOST_COMBINATIONS):
            word = base
            for dimension, key in zip(matter, keys, strict=True):
                word = scatter(word, dimension.bits, key)
            words.append(word)
        yield words
        results = measured(words)
