"""Time warplint beside nvdisasm, in one run. Each figure is the best of several."""

import subprocess
import sys
import time
from pathlib import Path

from corpus import core_sample
from toolkit import Toolkit, find_toolkit, parser_for

LEAST_RATIO = 100
LEAST_TEXT_RATE = 1e6


def seconds(*command: str | Path, repeats: int = 3) -> float:
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL)
        best = min(best, time.perf_counter() - start)
    return best


def rate(toolkit: Toolkit, title: str, *arguments: str | Path) -> float:
    instructions: int = toolkit.check(*arguments)["summary"]["instructions"]
    elapsed = seconds(toolkit.warplint, "check", "--select", "hazard", *arguments)
    print(
        f"{title}: {instructions:,} instructions in {elapsed:.2f} s, {instructions / elapsed / 1e6:.2f} million a second"
    )
    return instructions / elapsed


def nvdisasm_rate(toolkit: Toolkit) -> float:
    """Start-up is taken off, which favours nvdisasm."""
    paths = sorted(core_sample(toolkit), key=lambda path: path.stat().st_size)[-8:]
    instructions: int = toolkit.check(*paths)["summary"]["instructions"]
    start_up = seconds(toolkit.nvdisasm, "-c", "-hex", Path("testdata/kernels/tile.sm_86.cubin"))
    elapsed = sum(seconds(toolkit.nvdisasm, "-c", "-hex", path, repeats=2) - start_up for path in paths)
    print(f"nvdisasm -c -hex: {instructions:,} instructions, {instructions / elapsed:,.0f} a second after start-up")
    return instructions / elapsed


def main() -> int:
    toolkit = find_toolkit(parser_for(__doc__).parse_args())
    library = toolkit.library("cublas")
    baseline = nvdisasm_rate(toolkit)
    one = rate(toolkit, "cuBLAS, one thread", "-j1", library)
    two = rate(toolkit, "cuBLAS, two threads", "-j2", library)
    print(f"one thread is {one / baseline:.0f} times nvdisasm; two threads are {two / one:.2f} times one")
    text_rates = []
    for dialect in ("cuasm", "turingas", "nvdisasm"):
        listing = toolkit.work / f"bench.{dialect}"
        with listing.open("w") as file:
            command: list[str | Path] = [toolkit.warplint, "dump", "--dialect", dialect, "--arch", "sm_86", library]
            subprocess.run(command, stdout=file, check=True)
        text_rates.append(rate(toolkit, f"{dialect} text, one thread", "-j1", listing))
        listing.unlink()
    return int(one / baseline < LEAST_RATIO or min(text_rates) < LEAST_TEXT_RATE)


if __name__ == "__main__":
    sys.exit(main())
