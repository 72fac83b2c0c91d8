#!/usr/bin/env python3
"""Write isa/latencies/ from the output of build/mine.

A scheduler places dependent instructions as close as it may, so a true minimum shows as a sharp edge: many different
cases at the smallest distance. Such a figure is taken as it is. A pair without one is estimated from its neighbours,
and never above what was seen.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tables import ISA, architectures, write_atomically

LEAST_CASES = 8
# Ordering a write after a write or a read rarely binds, so a chance edge is more likely there.
LEAST_ORDERING_CASES = 40
EDGE_WIDTH = 3
Pair = tuple[str, str]

HEADER = """\
# Cycles between dependent instructions on {name}. Written by tools/latencies.py; ../README.md has the method.
# Each line is a dependence, the earlier port, and LATER_PORT=CYCLES/EVIDENCE. The evidence is the number of different
# cases at exactly that distance, with none closer, or ~ for an estimate. A pair that is not listed needs 1 cycle.
"""


@dataclass
class Measurements:
    cases: dict[str, dict[Pair, Counter[int]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(Counter)))
    spacing: dict[Pair, int] = field(default_factory=dict)


def read_measurements(lines: Iterable[str]) -> dict[str, Measurements]:
    owners = {name[3:]: facts["latencies"] for name, facts in architectures().items()}
    found: dict[str, Measurements] = defaultdict(Measurements)
    for line in lines:
        kind, sm, *rest = line.split()
        measurements = found[owners[sm]]
        if kind == "pair":
            measurements.cases[rest[0]][rest[1], rest[2]][int(rest[3])] += int(rest[4])
        elif kind == "spacing":
            seen = [cycles for cycles in (int(rest[2]), measurements.spacing.get((rest[0], rest[1]), 0)) if cycles]
            measurements.spacing[rest[0], rest[1]] = min(seen, default=0)
    return found


def sharp_edge(cases: Counter[int], least: int) -> int | None:
    edge = min(cases)
    beyond = max(cases[edge + step] for step in range(1, EDGE_WIDTH + 1))
    return edge if cases[edge] >= least and cases[edge] * 4 >= beyond else None


def estimate(pair: Pair, rows: dict[str, dict[str, int]]) -> int:
    """A latency is mostly when the result is ready less when it is needed. So each other producer that was measured
    against this consumer, and shares a second consumer with this producer, gives an estimate; the lowest is taken."""
    own = rows[pair[0]]
    estimates = [
        min(own[shared] - other[shared] for shared in own.keys() & other.keys()) + other[pair[1]]
        for other in rows.values()
        if pair[1] in other and own.keys() & other.keys()
    ]
    return max(min(estimates, default=1), 1)


def raw_figures(measurements: Measurements, readers: set[str]) -> dict[Pair, tuple[int, str]]:
    cases = measurements.cases["raw"]
    rows: dict[str, dict[str, int]] = defaultdict(dict)
    for (earlier, later), distances in cases.items():
        if edge := sharp_edge(distances, LEAST_CASES):
            rows[earlier][later] = edge
    figures = {}
    for earlier in list(rows):
        for later in (port for port in readers if port.split(":")[0] == earlier.split(":")[0]):
            if later in rows[earlier]:
                figures[earlier, later] = (rows[earlier][later], str(cases[earlier, later][rows[earlier][later]]))
                continue
            seen = cases.get((earlier, later), Counter())
            cycles = min([estimate((earlier, later), rows), max(rows[earlier].values()), *seen])
            figures[earlier, later] = (cycles, str(seen[cycles] or "~"))
    return figures


def ordering_figures(measurements: Measurements, dependence: str) -> dict[Pair, tuple[int, str]]:
    """Only an edge beyond the spacing of independent instructions shows that the dependence itself needs cycles."""
    figures = {}
    for pair, distances in measurements.cases[dependence].items():
        edge = sharp_edge(distances, LEAST_ORDERING_CASES)
        if edge and edge > measurements.spacing[pair]:
            figures[pair] = (edge, str(distances[edge]))
    return figures


def table_text(name: str, measurements: Measurements, readers: set[str]) -> str:
    lines = [HEADER.format(name=name)]
    for dependence in ("raw", "waw", "war"):
        figures = raw_figures(measurements, readers) if dependence == "raw" else ordering_figures(measurements, dependence)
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
    lines = [line for path in parser.parse_args().measurements for line in path.read_text().splitlines()]
    for name, measurements in read_measurements(lines).items():
        readers = {later for _, later in measurements.cases["raw"]}
        write_atomically(ISA / "latencies" / f"{name}.isa", table_text(name, measurements, readers))
    return 0


if __name__ == "__main__":
    sys.exit(main())
