"""Time warplint beside other programs, in one run. Each figure is the best of several."""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cubin
from editor import key_times
from shapes import SHAPES, kernel_of_shape, lines_of
from toolkit import Toolkit, core_sample, find_toolkit, parser_for
from vendor import CORE

HAZARDS = ("--select", "hazard")
SMALL = Path("testdata/kernels/tile.sm_86.cubin")
# What is measured, its value, and the lowest and highest that meet the mark.
Figure = tuple[str, float, float, float]
ANY = float("inf")
EDITED_LINES = 10_000
USUAL_LENGTH = 4_000
# A quarter of cuBLAS's kernels repeat others, and one in 25 of cuRAND's.
LIBRARIES = {"cuBLAS": ("cublas", 50_000), "cuRAND": ("curand", 5_000)}
COMMANDS = ("check", "dump", "cycles", "report -o -", "fix -o -", "schedule -o -", "schedule --reorder -o -", "diff")
# These may say that the model gave up.
MODELLED = ("cycles", "report -o -", "diff")


def seconds(*command: str | Path, repeats: int = 3, folder: str | None = None) -> float:
    best = ANY
    for _ in range(repeats):
        start = time.perf_counter()
        status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder).returncode
        best = min(best, time.perf_counter() - start)
        # Findings and unchecked kernels are results too.
        if status not in (0, 1, 3):
            raise RuntimeError(f"{command} exits with {status}")
    return best


class Cost(NamedTuple):
    status: int
    seconds: float  # of the processor
    megabytes: float  # the most of its own that it is seen with, which leaves out mapped files


def cost_of(*command: str | Path) -> Cost:
    peak, before = 0, resource.getrusage(resource.RUSAGE_CHILDREN)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))])
            time.sleep(0.002)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(process.returncode, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak / 1000)


def instructions_in(toolkit: Toolkit, *paths: Path) -> int:
    count: int = toolkit.check(*HAZARDS, *paths)["summary"]["instructions"]
    return count


def nvdisasm_rate(toolkit: Toolkit, sample: list[Path]) -> float:
    """Start-up is taken off, which favours nvdisasm."""
    paths = sorted(sample, key=lambda path: path.stat().st_size)[-8:]
    start_up = seconds(toolkit.nvdisasm, "-c", "-hex", SMALL)
    return instructions_in(toolkit, *paths) / sum(
        seconds(toolkit.nvdisasm, "-c", "-hex", path, repeats=2) - start_up for path in paths
    )


def libraries(toolkit: Toolkit) -> Iterator[Figure]:
    program = toolkit.warplint
    for title, (name, sampled) in LIBRARIES.items():
        library = toolkit.library(name)
        count, baseline = instructions_in(toolkit, library), nvdisasm_rate(toolkit, toolkit.sample(name, sampled))
        yield f"{title}: nvdisasm -c -hex, instructions a second", baseline, 0, ANY
        for rules, options, aim in (("hazard rules", HAZARDS, 400), ("every rule", (), 100)):
            rate = count / seconds(program, *options, "-j1", library)
            yield f"{title}: {rules}, one thread, instructions a second", rate, 0, ANY
            yield f"{title}: that over nvdisasm", rate / baseline, aim, ANY
    yield (
        "a small cubin's time over cat's",
        seconds(program, SMALL, repeats=300) / seconds("cat", SMALL, repeats=300),
        0,
        3,
    )
    yield (
        "cuBLASLt, every rule, MB beyond the mapped file",
        cost_of(program, "-j2", toolkit.library("cublasLt")).megabytes,
        0,
        300,
    )


def threads(toolkit: Toolkit) -> Iterator[Figure]:
    def one_and_two(path: Path, repeats: int = 3) -> list[float]:
        return [seconds(toolkit.warplint, *HAZARDS, count, path, repeats=repeats) for count in ("-j1", "-j2")]

    library = toolkit.library("cublas")
    one, two = one_and_two(library)
    yield "two threads over one, on cuBLAS", one / two, 1.8, ANY
    both = seconds("sh", "-c", '"$@" & "$@"; wait', "-", toolkit.warplint, *HAZARDS, "-j1", library)
    yield "two processes over one, which is the most that this machine gives", 2 * one / both, 0, ANY
    with tempfile.TemporaryDirectory() as folder:
        unpacking = seconds(toolkit.cuobjdump, "-xelf", "all", library, folder=folder)
        yield "two threads' time over cuobjdump -xelf all", two / unpacking, 0, 1
        largest = max(
            Path(folder).iterdir(),
            key=lambda path: sum(section.size for section in cubin.kernels(path.read_bytes()).values()),
        )
        one, two = one_and_two(largest, repeats=20)
        yield "two threads over one, on its largest cubin", one / two, 1.8, ANY
        wheel = Path(folder) / "cublas.whl"
        with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(library, library.name)
        one, two = one_and_two(wheel)
        yield "two threads over one, on a wheel of it", one / two, 1.8, ANY


def earlier_version(program: Path, toolkit: Toolkit) -> Iterator[Figure]:
    """Five architectures of cuBLAS, which version 0.1 reads too."""
    aims = {"check --select hazard": 0, "check": 0, "cycles": 5, "report -o -": 5}
    for command, aim in aims.items():
        arguments = (*command.split(), "-j1", "--arch", CORE, str(toolkit.library("cublas")))
        old, new = (seconds(each, *arguments, repeats=1) for each in (str(program), toolkit.warplint))
        yield f"{command} ({new:.1f} s): speed over the earlier version's", old / new, aim, ANY


def texts(toolkit: Toolkit) -> Iterator[Figure]:
    for dialect in ("cuasm", "turingas", "nvdisasm"):
        with tempfile.NamedTemporaryFile() as file:
            command: list[str | Path] = [
                toolkit.warplint,
                "dump",
                "--dialect",
                dialect,
                "--arch",
                "sm_86",
                toolkit.library("cublas"),
            ]
            subprocess.run(command, stdout=file, check=True)
            rate = instructions_in(toolkit, Path(file.name)) / seconds(toolkit.warplint, *HAZARDS, "-j1", file.name)
        yield f"{dialect} text, one thread, instructions a second", rate, 1e6, ANY


def model(toolkit: Toolkit) -> Iterator[Figure]:
    paths = core_sample(toolkit)
    simulated = sum(kernel["simulated_instructions"] for kernel in toolkit.run("cycles", *paths)["kernels"])
    yield (
        "cycles, one thread, warp instructions a second",
        simulated / seconds(toolkit.warplint, "cycles", "-j1", *paths, repeats=1),
        5e6,
        ANY,
    )


def cost_on_shape(toolkit: Toolkit, command: str, path: Path) -> Cost:
    """diff gets a second kernel that is a little longer, since it does not analyse twins."""
    other = [path.with_suffix(".new")] if command == "diff" else []
    cost = cost_of(toolkit.warplint, *command.split(), "-j1", path, *other)
    if cost.status not in (0, 1, *([3] if command in MODELLED else [])):
        raise RuntimeError(f"{command} exits with {cost.status} on {path.name}")
    return cost


def growth(toolkit: Toolkit) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            paths = {length: Path(folder) / f"{shape} {length}" for length in (USUAL_LENGTH, 10 * USUAL_LENGTH)}
            for length, path in paths.items():
                path.write_bytes(kernel_of_shape(toolkit.warplint, shape, length))
                path.with_suffix(".new").write_bytes(kernel_of_shape(toolkit.warplint, shape, length + 5))
            for command in COMMANDS:
                small, large = (cost_on_shape(toolkit, command, path) for path in paths.values())
                title = f"{shape}, {command.removesuffix(' -o -')}"
                yield (
                    f"{title}: time for ten times the instructions ({large.seconds:.2f} s)",
                    large.seconds / small.seconds,
                    0,
                    15,
                )
                yield (
                    f"{title}: memory for the same ({large.megabytes:.0f} MB)",
                    large.megabytes / max(small.megabytes, 1),
                    0,
                    15,
                )


def editor(toolkit: Toolkit) -> Iterator[Figure]:
    """cuBLAS's kernel that is nearest to 10,000 lines on three architectures, and the made-up shapes at that length."""
    kernels = []
    for arch in ("sm_80", "sm_90", "sm_120"):
        command: list[str | Path] = [toolkit.warplint, "dump", "--arch", arch, toolkit.library("cublas")]
        sections = re.split(r"^(?=\.section)", subprocess.check_output(command, text=True), flags=re.MULTILINE)
        nearest = min(sections, key=lambda text: abs(text.count("\n") - EDITED_LINES))
        kernels.append((f"cuBLAS for {arch}", f".target {arch}\n" + nearest.partition("\n.target")[0].rstrip() + "\n"))
    for shape in SHAPES:
        length = EDITED_LINES**2 // len(list(lines_of(shape, EDITED_LINES)))
        kernels.append((shape, "\n".join(lines_of(shape, length)) + "\n"))
    for name, text in kernels:
        waits, work = zip(*key_times(toolkit.warplint, text), strict=True)
        title = f"{name}, {len(text.splitlines()):,} lines"
        yield f"{title}: median ms from a key to its diagnostics", statistics.median(waits), 0, 100
        yield f"{title}: the server's most processor ms for a key", max(work), 0, 100


def main() -> int:
    steps: dict[str, Callable[[Toolkit], Iterator[Figure]]] = {
        step.__name__: step for step in (libraries, threads, texts, model, growth, editor)
    }
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=[*steps, "earlier"], action="append")
    parser.add_argument("--earlier", type=Path, help="a warplint 0.1, to time the commands against")
    options = parser.parse_args()
    if options.earlier:
        steps["earlier"] = partial(earlier_version, options.earlier)
    elif "earlier" in (options.only or ()):
        parser.error("that step needs --earlier")
    elif not options.only:
        print("Without --earlier, nothing is timed against version 0.1.")
    toolkit = find_toolkit(options)
    short = 0
    print(f"{os.cpu_count()} cores")
    for name in options.only or steps:
        for title, value, lowest, highest in steps[name](toolkit):
            met = lowest <= value <= highest
            short += not met
            print(
                f"{title}: {value:,.{2 * (value < 100)}f}" + ("" if met else f", short of {lowest or highest:,}"),
                flush=True,
            )
    return int(short > 0)


if __name__ == "__main__":
    sys.exit(main())
