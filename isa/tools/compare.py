#!/usr/bin/env python3
"""Compare `warplint dump` with nvdisasm on cubins: the text, the registers read and written, and the control flow."""

import argparse
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cubin
from families import Family
from oracle import LINE, Marks, Register, issue_groups
from tables import write_atomically

DUMP_LINE = re.compile(r"/\*([0-9a-f]+)\*/ (.*?) ;(?: // (.*))?$")
FLOW = re.compile(r"^(?:@\S+ )?(BRA|BRXU?|JMP|JMXU?|CALL|J?CAL|RET|EXIT|BPT|KILL|SYNC|BRK|CONT)\b")
Place = tuple[str, int]


@dataclass
class Tally:
    compared: int = 0
    explained: Counter[str] = field(default_factory=Counter)
    different: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def differ(self, kind: str, example: str) -> None:
        self.different[kind] += 1
        self.examples.setdefault(kind, example)

    def merge(self, other: "Tally") -> None:
        self.compared += other.compared
        self.explained += other.explained
        self.different += other.different
        self.examples = other.examples | self.examples

    def share_equal(self) -> float:
        return 1 - self.different.total() / max(self.compared, 1)

    def report(self, title: str) -> str:
        lines = [
            f"{title}: {self.compared:,} compared, {self.different.total():,} differ ({self.share_equal():.4%} agree)"
        ]
        lines += [f"  explained, {count:,} times: {reason}" for reason, count in self.explained.most_common()]
        lines += [f"  {count:,} like {self.examples[kind]}" for kind, count in self.different.most_common(30)]
        return "\n".join(lines)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


@dataclass(frozen=True)
class Tools:
    warplint: Path
    nvdisasm: Path
    # nvdisasm is slow, so what it prints can be kept beside the cubin.
    keep: bool = False

    def dump(self, path: Path, *flags: str) -> str:
        return output_of(self.warplint, "dump", *flags, path)

    def listing(self, path: Path, *flags: str) -> str:
        kept = path.with_name(f"{path.name}{''.join(flags)}.txt")
        if self.keep and kept.exists():
            return kept.read_text()
        text = output_of(self.nvdisasm, *flags, path)
        if not text and cubin.kernels(path.read_bytes()):
            raise RuntimeError(f"{self.nvdisasm} {' '.join(flags)} prints nothing for {path}")
        if self.keep:
            write_atomically(kept, text)
        return text

    def life_ranges(self, path: Path) -> str:
        return self.listing(path, "-c", "-plr", "-lrm", "narrow")


def dump_rows(listing: str) -> dict[Place, tuple[str, str]]:
    rows: dict[Place, tuple[str, str]] = {}
    for section in listing.split("\n.section .text.")[1:]:
        name, *lines = section.splitlines()
        rows |= {(name, int(m[1], 16)): (m[2], m[3] or "") for line in lines if (m := DUMP_LINE.search(line))}
    return rows


def plain(text: str) -> str:
    """Without white space, notes and the names of labels and symbols."""
    text = re.sub(r"\(\*.*?\*\)|\s", "", text)
    return re.sub(r"(`|32@lo|32@hi)\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", r"\1()", text)


def opcode_in(text: str) -> str:
    return re.sub(r"^@\S+ ", "", text).split()[0]


def compare_text(path: Path, tools: Tools, tally: Tally) -> None:
    ours = dump_rows(tools.dump(path))
    for section in re.split(r"\.section\s+\.text\.", tools.listing(path, "-c", "-hex"))[1:]:
        name = section.partition(",")[0]
        for address, theirs in LINE.findall(section):
            mine = ours.get((name, int(address, 16)), ("nothing", ""))[0]
            tally.compared += 1
            if plain(mine) != plain(theirs):
                tally.differ(opcode_in(theirs), f"{path.name} {address}: `{theirs}`, where dump has `{mine}`")


def marks_in(notes: str) -> Marks:
    def registers(title: str) -> frozenset[Register]:
        listed = "".join(re.findall(rf"{title} ([^;]*)", notes))
        spans = re.findall(r"([A-Z]+)(\d+)(?:-[A-Z]+(\d+))?", listed)
        return frozenset((file, n) for file, low, high in spans for n in range(int(low), int(high or low) + 1))

    # This leaves out the condition code, which the oracle does not mark.
    return Marks(registers("reads"), registers("writes"))


def oracle_mistake(text: str, mine: Marks, theirs: Marks) -> str | None:
    only_ours = (mine.reads - theirs.reads) | (mine.writes - theirs.writes)
    if theirs.reads <= mine.reads and theirs.writes <= mine.writes:
        unshown = {(file, number) for file, number in only_ours if file == "UR" and not 4 <= number < 63}
        if unshown == only_ours:
            return "it has no column for a uniform register below 4 or above 62"
        if re.search(r"\bU?PR\b", text) and all(file in ("P", "UP") for file, _ in only_ours - unshown):
            return "it does not mark the predicates that PR stands for"
    opcode = opcode_in(text).split(".")[0]
    if text.startswith(("@!PT ", "@!UPT ")):
        return "it marks the operands of an instruction that never runs"
    if opcode in ("CALL", "CAL", "JCAL", "RET") and mine.reads <= theirs.reads | theirs.writes:
        return "it marks what a callee or a caller may use at the CALL or RET"
    if shared := re.search(r"LDGSTS\S* \[[^]]*UR(\d+)", text):
        spare = frozenset({("UR", int(shared[1]) + 1)}) - mine.reads
        if spare & theirs.reads:
            rest = Marks(theirs.reads - spare, theirs.writes)
            explained = rest == mine or oracle_mistake(text, mine, rest)
            return "it takes the uniform part of LDGSTS's shared address for a pair" if explained else None
    if opcode in ("F2I", "I2F") and mine.reads == theirs.reads and len(mine.writes) == len(theirs.writes) - 1 == 1:
        if not re.search(r", -?\|?R\d", text):
            return "it gives a 64-bit conversion of a constant or an immediate a pair, whatever the result's type"
    if opcode in ("TEX", "TLD", "TLD4", "TXD") and (first := re.search(r" R(\d+),", text)):
        fourth = frozenset({("R", int(first[1]) + 1)}) & mine.writes - theirs.writes
        rest = Marks(mine.reads, mine.writes - fourth)
        if fourth and (rest == theirs or oracle_mistake(text, rest, theirs)):
            return "it leaves out a texture's fourth component from sm_100 on"
    misread = theirs.writes - mine.writes
    if opcode in ("LD", "LDG", "LDGSTS") and all(file == "P" for file, _ in misread):
        if Marks(theirs.reads | misread, theirs.writes - misread) == mine:
            return "it marks the predicate that ends a load's operands as written"
    return None


def compare_registers(path: Path, tools: Tools, tally: Tally) -> None:
    ours = dump_rows(tools.dump(path, "--registers"))
    for group in issue_groups(tools.life_ranges(path)):
        _, address, text, theirs = group[-1]
        parts = [marks_in(ours[name, at][1]) for name, at, _, _ in group]
        mine = Marks(parts[0].reads | parts[-1].reads, parts[0].writes | parts[-1].writes)
        tally.compared += len(group)
        if mine != theirs and (mistake := oracle_mistake(text, mine, theirs)):
            tally.explained[mistake] += 1
        elif mine != theirs:
            sides = f"reads {sorted(mine.reads ^ theirs.reads)}, writes {sorted(mine.writes ^ theirs.writes)}"
            tally.differ(opcode_in(text), f"{path.name} {address:04x}: `{text}` {sides}")


def addresses_in(label: str) -> list[int]:
    return [int(at, 16) for at in re.findall(r"(?:^|\\l|>)([0-9a-f]{4,}):\\ ", label)]


def with_every_address(graph: str, family: Family) -> str:
    """The graph shows none for the second instruction of a pair."""
    return re.sub(
        r"([0-9a-f]{4,}):(?:\\ )+\\\{.*?\\l(?:\|<\w+>)?",
        lambda first: f"{first[0]}{family.address(family.index(int(first[1], 16)) + 1):04x}:\\ ",
        graph,
    )


def oracle_edges(graph: str, family: Family) -> Iterator[tuple[str, dict[int, set[int]]]]:
    """For each function of `nvdisasm -bbcfg -poff`: its name, and where the end of each block leads."""
    for cluster in with_every_address(graph, family).split('subgraph "cluster_')[1:]:
        blocks = re.findall(r'^"([^"]+)"\n\[label="(.*)"\]', cluster, re.MULTILINE)
        spans = {node: addresses_in(label) for node, label in blocks}
        edges: dict[int, set[int]] = {span[-1]: set() for span in spans.values() if span}
        # A node goes on past a conditional branch, which has a port of its own on the east side.
        ports = {}
        for node, label in blocks:
            for port, part in re.findall(r"[{|]<(\w+)>(.*?)(?=\|<\w+>|$)", label):
                for last in addresses_in(part)[-1:]:
                    ports[node, port] = last
                    edges.setdefault(last, {family.address(family.index(last) + 1)})
        for source, port, side, target in re.findall(r'^"([^"]+)":(\w+):(\w+) -> "([^"]+)"', cluster, re.MULTILINE):
            if spans.get(source) and spans.get(target):
                edges[spans[source][-1] if side == "s" else ports[source, port]].add(spans[target][0])
        yield cluster.partition('"')[0], edges


def compare_flow(path: Path, tools: Tools, tally: Tally) -> None:
    by_section: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for (name, address), row in dump_rows(tools.dump(path, "--blocks")).items():
        by_section[name][address] = row
    rows: dict[int, tuple[str, str]] = {}
    family = cubin.family(path.read_bytes())
    for function, edges in oracle_edges(tools.listing(path, "-bbcfg", "-poff"), family):
        # A subroutine follows the kernel whose section it is in.
        rows = by_section.get(function, rows)
        for address, theirs in edges.items():
            text, notes = rows[address]
            following = family.address(family.index(address) + 1)
            listed = re.findall(r"next (.*)", notes)
            mine = {int(at, 16) for at in re.findall(r"0x\w+", listed[0])} if listed else {following}
            flow = FLOW.match(text)
            tally.compared += 1
            if mine == theirs:
                continue
            if flow and "CAL" in flow[1] and theirs <= {following}:
                tally.explained["warplint follows a CALL into the subroutine"] += 1
            elif flow and not listed:
                tally.explained["it draws code that nothing reaches"] += 1
            elif flow and flow[1] == "BPT" and not theirs:
                tally.explained["warplint goes on after a trap, as a debugger can"] += 1
            else:
                tally.differ(opcode_in(text), f"{path.name} {address:04x}: `{text}` goes to {theirs}, not {mine}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["text", "registers", "flow"])
    parser.add_argument("cubins", type=Path, nargs="+")
    parser.add_argument("--warplint", type=Path, default=Path("build/warplint"))
    parser.add_argument("--nvdisasm", type=Path, default=Path("nvdisasm"))
    options = parser.parse_args()
    tally = Tally()
    compare = {"text": compare_text, "registers": compare_registers, "flow": compare_flow}[options.what]
    for path in options.cubins:
        compare(path, Tools(options.warplint, options.nvdisasm), tally)
    print(tally.report(options.what))
    return int(tally.compared == 0 or tally.different.total() > 0)


if __name__ == "__main__":
    sys.exit(main())
