#!/usr/bin/env python3
"""Write isa/latencies/ from the output of build/mine.

A scheduler places dependent instructions as close as it may, so a true minimum shows as a sharp edge: many different
cases at the smallest distance. Such a figure is taken as it is. A pair without one is estimated from its neighbours,
and never above what was seen.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from statistics import median_low

from tables import ISA, architectures, table_lines, write_atomically

LEAST_CASES = 8
# One idiom of one library can make an edge of fewer cases than this.
AMPLE_CASES = 200
# Cycles after issue.
LATEST_READ = 3
LATEST_TENSOR_READ = 15
EARLIEST_WRITE = 2
# Ordering a write after a write or a read rarely binds, so a chance edge is more likely there.
LEAST_ORDERING_CASES = 40
LEAST_LEAD = 3
SLOW_AS_A_COUNTED_OPERATION = 12
EDGE_WIDTH = 3
Pair = tuple[str, str]
Rows = dict[str, dict[str, int]]
# The cycles, and the evidence.
Figures = dict[Pair, tuple[int, str]]
Table = dict[str, Figures]

HEADER = """\
# Cycles between dependent instructions on {name}. Written by tools/latencies.py; ../README.md has the method.
# Each line is a dependence, the earlier port, and LATER_PORT=CYCLES/EVIDENCE. The evidence is the number of different
# cases at exactly that distance, with none closer, or ~ for an estimate. A pair that is not listed needs 1 cycle.
"""


@dataclass
class Measurements:
    cases: dict[str, dict[Pair, Counter[int]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Counter))
    )
    spacing: dict[Pair, int] = field(default_factory=dict)


def read_measurements(lines: Iterable[str]) -> dict[str, Measurements]:
    owners = {name[3:]: facts["latencies"] for name, facts in architectures().items()}
    found: dict[str, Measurements] = defaultdict(Measurements)
    for line in lines:
        kind, sm, *rest = line.split()
        measurements = found[owners[sm]]
        if kind == "pair":
            measurements.cases[rest[0]][rest[1], rest[2]][int(rest[3])] += int(rest[4])
            if rest[0] == "waw" and int(rest[5]):
                measurements.cases["unread"][rest[1], rest[2]][int(rest[3])] += int(rest[5])
        elif kind == "spacing":
            seen = [cycles for cycles in (int(rest[2]), measurements.spacing.get((rest[0], rest[1]), 0)) if cycles]
            measurements.spacing[rest[0], rest[1]] = min(seen, default=0)
    return found


def sharp_edge(cases: Counter[int], least: int) -> int | None:
    edge = min(cases)
    beyond = max(cases[edge + step] for step in range(1, EDGE_WIDTH + 1))
    return edge if cases[edge] >= least and cases[edge] * 4 >= beyond else None


def sharp_rows(measurements: Measurements) -> Rows:
    rows: Rows = defaultdict(dict)
    for (earlier, later), distances in measurements.cases["raw"].items():
        if edge := sharp_edge(distances, LEAST_CASES):
            rows[earlier][later] = edge
    return rows


def analogies(own: dict[str, int], later: str, others: Iterable[dict[str, int]]) -> list[int]:
    """A latency is mostly when the result is ready less when it is needed. So any other producer that was measured
    against this consumer gives an estimate, shifted by how the two producers differ at the consumers they share."""
    return sorted(
        other[later] + median_low(own[shared] - other[shared] for shared in own.keys() & other.keys())
        for other in others
        if later in other and own.keys() & other.keys()
    )


def estimate(pair: Pair, seen: Counter[int], rows: Rows, elsewhere: list[Rows]) -> int:
    """Unless the evidence is ample, the closest case is believed only if the typical analogy agrees."""
    own = rows.get(pair[0], {})
    namesakes = [other[pair[0]] for other in elsewhere if pair[1] in other.get(pair[0], {})]
    rest = {port: cycles for port, cycles in own.items() if port != pair[1]}
    others = [row for row in (*rows.values(), *namesakes) if row != own]
    found = analogies(rest, pair[1], others) or sorted(row[pair[1]] for row in namesakes)
    if edge := own.get(pair[1]):
        return edge if seen[edge] >= AMPLE_CASES or not found else min(edge, median_low(found))
    if seen and found and min(seen) <= median_low(found):
        return min(seen)
    return min([found[len(found) // 4], *seen]) if found else 1


def with_bounded_estimates(figures: Figures) -> Figures:
    """Analogies come mostly from quick producers, whose results a tensor operation needs early. A slow producer is
    seldom seen to pay that, and an accumulator is never needed before the other sources."""
    measured: dict[str, list[int]] = defaultdict(list)
    for (earlier, _), (cycles, evidence) in figures.items():
        measured[earlier] += [cycles] * (evidence != "~" and cycles > 1)
    bounded = dict(figures)
    for (earlier, later), (cycles, evidence) in figures.items():
        if (
            evidence == "~"
            and earlier.startswith("R:")
            and median_low(measured[earlier] or [0]) >= SLOW_AS_A_COUNTED_OPERATION
        ):
            sources = figures.get((earlier, later.removesuffix(".addend")), (cycles, evidence))[0]
            bounded[earlier, later] = (min(cycles, sources, max(measured[earlier])), evidence)
    return bounded


def with_bounded_calls(figures: Figures) -> Figures:
    """Code beyond a call can need no more than some instruction does. A warpgroup MMA has its fence first."""
    longest: dict[str, int] = defaultdict(lambda: 1)
    for (earlier, later), (cycles, evidence) in figures.items():
        if evidence != "~" and not re.search(":(external|gmma)", later):
            longest[earlier] = max(longest[earlier], cycles)
    return figures | {
        (earlier, later): (longest[earlier], "~")
        for (earlier, later), (cycles, _) in figures.items()
        if later.endswith(":external") and cycles > longest[earlier]
    }


def raw_figures(measurements: Measurements, elsewhere: list[Rows]) -> Figures:
    cases = measurements.cases["raw"]
    rows = sharp_rows(measurements)
    figures = {}
    for earlier, later in product({earlier for earlier, _ in cases}, {later for _, later in cases}):
        if earlier.split(":")[0] == later.split(":")[0]:
            seen = cases.get((earlier, later), Counter())
            cycles = estimate((earlier, later), seen, rows, elsewhere)
            if not seen[cycles] and 2 * sum(later in row for row in rows.values()) < sum(
                p[:2] == later[:2] for p in rows
            ):
                # So little is known of this consumer that it may be as quick as any.
                cycles = min([cycles, *rows.get(earlier, {}).values()])
            figures[earlier, later] = (cycles, str(seen[cycles] or "~"))
    return with_bounded_calls(with_bounded_estimates(figures))


def longest_plausible(dependence: str, pair: Pair, rows: Rows) -> int:
    """A write must land after an earlier one, which in one pipe it always does, or after a read, which is early."""
    first, second = rows.get(pair[0], {}), rows.get(pair[1], {})
    if dependence == "war":
        latest = LATEST_TENSOR_READ if "mma" in pair[0] else LATEST_READ
        return latest + EARLIEST_WRITE - median_low(second.values()) if second else latest
    if pair[0] == pair[1]:
        return 1
    leads = [first[port] - second[port] for port in first.keys() & second.keys()]
    return max(leads or first.values(), default=0) + 1


def without_chance_edges(orderings: Figures, raw: Figures) -> Figures:
    """A sharp RAW edge may itself be chance, so two writes are weighed once more against the figures that stood."""
    rows: Rows = defaultdict(dict)
    for (earlier, later), (cycles, evidence) in raw.items():
        if evidence != "~" and int(evidence) >= LEAST_CASES:
            rows[earlier][later] = cycles
    return {
        pair: figure
        for pair, figure in orderings.items()
        if not rows[pair[0]].keys() & rows[pair[1]].keys() or figure[0] <= longest_plausible("waw", pair, rows) + 1
    }


def ordering_figures(measurements: Measurements, dependence: str) -> Figures:
    """An edge shows that the order itself needs cycles only if independent instructions come closer than that, and,
    for two writes, if no read of the first explains it."""
    rows = sharp_rows(measurements)
    figures = {}
    for pair, distances in measurements.cases["unread" if dependence == "waw" else dependence].items():
        # A counted operation writes so late that only ample evidence shows the compiler to care.
        edge = sharp_edge(distances, LEAST_ORDERING_CASES if pair[1] in rows else AMPLE_CASES) or 0
        if edge == min(measurements.cases[dependence][pair]) and measurements.spacing[pair] < edge <= longest_plausible(
            dependence, pair, rows
        ):
            figures[pair] = (edge, str(distances[edge]))
    return figures


def overtaking_figures(measurements: Measurements) -> Figures:
    """A quick write must not land before a slow one that issued earlier. ptxas seldom has cause to show by how much,
    so the figure is how much later the slow one's results can be read, or the closest case if that is near it."""
    rows = sharp_rows(measurements)
    writers = {later for _, later in measurements.cases["waw"]}
    figures = {}
    for earlier, later in product(rows, writers | rows.keys()):
        first, second = rows[earlier], rows.get(later, {})
        leads = [first[port] - second[port] for port in first.keys() & second.keys()]
        if not second and median_low(first.values()) >= SLOW_AS_A_COUNTED_OPERATION:
            leads = [cycles - 1 for cycles in first.values()]
        if earlier.split(":")[0] == later.split(":")[0] == "R" and leads and (lead := median_low(leads)) >= LEAST_LEAD:
            seen = measurements.cases["waw"].get((earlier, later), Counter())
            cycles = min(seen) if seen and min(seen) <= lead + 1 else lead - 1
            figures[earlier, later] = (cycles, str(seen[cycles] or "~"))
    return figures


def derived_table(measurements: Measurements, elsewhere: list[Rows]) -> Table:
    raw = raw_figures(measurements, elsewhere)
    waw = overtaking_figures(measurements) | without_chance_edges(ordering_figures(measurements, "waw"), raw)
    return {"raw": raw, "waw": waw, "war": ordering_figures(measurements, "war")}


def lowered_table(name: str, measurements: Measurements) -> Table:
    """The present table, but for the pairs that the new code has closer."""
    table: Table = {"raw": {}, "waw": {}, "war": {}}
    for dependence, earlier, *cells in table_lines(f"latencies/{name}.isa"):
        for port, cycles, evidence in (re.split("[=/]", cell) for cell in cells):
            pair = earlier, f"{earlier.partition(':')[0]}:{port}"
            seen = measurements.cases[dependence].get(pair)
            table[dependence][pair] = int(cycles), evidence
            if seen and min(seen) < int(cycles):
                print(f"{name}: {dependence} {earlier} {port} from {cycles} to {min(seen)}")
                table[dependence][pair] = min(seen), str(seen[min(seen)])
    return table


def table_text(name: str, table: Table) -> str:
    lines = [HEADER.format(name=name)]
    for dependence, figures in table.items():
        rows: dict[str, list[str]] = defaultdict(list)
        for (earlier, later), (cycles, evidence) in sorted(figures.items()):
            if cycles > 1:
                rows[earlier].append(f"{later.partition(':')[2]}={cycles}/{evidence}")
        for earlier, cells in rows.items():
            lines += [f"{dependence} {earlier} {' '.join(cells[i : i + 6])}" for i in range(0, len(cells), 6)]
        lines.append("")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements", type=Path, nargs="+", help="files that build/mine wrote")
    parser.add_argument("--lower", action="store_true", help="keep the tables, and lower what this code contradicts")
    options = parser.parse_args()
    everything = read_measurements(line for path in options.measurements for line in path.read_text().splitlines())
    everywhere = [sharp_rows(measurements) for measurements in everything.values()]
    for name, measurements in everything.items():
        table = lowered_table(name, measurements) if options.lower else derived_table(measurements, everywhere)
        write_atomically(ISA / "latencies" / f"{name}.isa", table_text(name, table))
    return 0


if __name__ == "__main__":
    sys.exit(main())
