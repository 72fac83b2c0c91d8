"""Split nvdisasm's text for one instruction into its shape, its values and its decorations.

`FADD.FTZ R1, -|R2|.reuse, 0.5` has the shape `FADD ~ %R ~, ~ %R ~, ~ %f32 ~`, the values 1, 2 and 0.5, and one list
of tokens for the modifiers and for each `~`. An operand without a value, such as SR_TID.X, is a single token.
"""

import re
import struct
from dataclasses import dataclass
from functools import cache

SLOT = "~"
VALUE = re.compile(
    r"(?<![\w.?])(?:(U?R)(\d+|Z)|(U?P)([0-6T])|(S?B)(\d+)|(@?)(-?0x[0-9a-f]+)"
    r"|([-+]?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|INF|[QS]NAN)))(?!\w)"
)
DECORATION = re.compile(r"\.[\w?]+|[-~!|]")
INVALID = re.compile(r"INVALID|\?\?\?")
ZERO_REGISTER = -1
# Bits 32-63 of a word under test: a different ordinary number in every floating-point format.
FLOAT_PATTERN = 0x3E9A41C5


@dataclass(frozen=True)
class Parsed:
    mnemonic: str
    shape: tuple[tuple[str, ...], ...]
    values: tuple[int, ...]
    slots: tuple[tuple[str, ...], ...]
    invalid: int

    def same_form(self, other: "Parsed") -> bool:
        return self.shape == other.shape and self.mnemonic == other.mnemonic

    def kinds(self) -> list[str]:
        return [item[1:] for operand in self.shape for item in operand if item.startswith("%")]


@cache
def float_formats() -> dict[float, str]:
    low, high = FLOAT_PATTERN & 0xFFFF, FLOAT_PATTERN >> 16
    return {
        struct.unpack(">f", FLOAT_PATTERN.to_bytes(4, "big"))[0]: "f32:32-63",
        struct.unpack(">d", (FLOAT_PATTERN << 32).to_bytes(8, "big"))[0]: "f64:32-63",
        struct.unpack(">e", low.to_bytes(2, "big"))[0]: "f16:32-47",
        struct.unpack(">e", high.to_bytes(2, "big"))[0]: "f16:48-63",
        struct.unpack(">f", (low << 16).to_bytes(4, "big"))[0]: "bf16:32-47",
        struct.unpack(">f", (high << 16).to_bytes(4, "big"))[0]: "bf16:48-63",
    }


def read_value(match: re.Match[str]) -> tuple[str, int]:
    for group in (1, 3, 5):
        if match[group]:
            return match[group], int(match[group + 1]) if match[group + 1].isdigit() else ZERO_REGISTER
    if match[8]:
        return "rel" if match[7] else "int", int(match[8], 16)
    return "float" if "NAN" in match[9] else float_formats().get(float(match[9]), "float"), 0


@cache
def parse_operand(text: str) -> tuple[tuple[str, ...], tuple[int, ...], tuple[tuple[str, ...], ...]]:
    if text.startswith("{") or not VALUE.search(text):
        return (SLOT,), (), ((text,),)
    shape: list[str] = []
    values: list[int] = []
    slots: list[tuple[str, ...]] = []
    at = 0
    decorated = True
    while decorated or at < len(text):
        if decorated:
            tokens = []
            while (at or not VALUE.match(text)) and (token := DECORATION.match(text, at)):
                tokens.append(token[0])
                at = token.end()
            shape.append(SLOT)
            slots.append(tuple(tokens))
            decorated = False
        elif match := VALUE.match(text, at):
            kind, value = read_value(match)
            shape.append(f"%{kind}")
            values.append(value)
            at, decorated = match.end(), True
        else:
            shape.append(text[at])
            decorated = text[at] == "]"
            at += 1
    return tuple(shape), tuple(values), tuple(slots)


def parse(text: str) -> Parsed:
    head, _, rest = re.sub(r"^@\S+ ", "", text).partition(" ")
    mnemonic, *modifiers = head.split(".")
    rest = rest.replace("] [", "][").replace(" ,", ",").strip()
    operands = [parse_operand(operand) for operand in rest.split(", ")] if rest else []
    return Parsed(
        mnemonic,
        tuple(operand[0] for operand in operands),
        tuple(value for operand in operands for value in operand[1]),
        (tuple(f".{modifier}" for modifier in modifiers), *(slot for operand in operands for slot in operand[2])),
        len(INVALID.findall(text)),
    )
