"""Put warplint's verdicts, repairs and cycle estimates to the test on a GPU. tests/README.md holds the figures."""

import argparse
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import timing
import trials
import verdicts
from device import MAX_SHARED_PER_BLOCK, MULTIPROCESSOR_COUNT, Device, DeviceError, Launch
from probes import Compiler

HERE = Path(__file__).resolve().parent
SM = 90


@dataclass(frozen=True)
class Bench:
    """Whatever is made or measured is kept in `work`, so that only the measuring needs the GPU's machine."""

    warplint: Path
    work: Path
    seeds: range
    until: str

    def kept(self, name: str, make: Callable[[], Any]) -> Any:
        path = self.work / name
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def measured(self, name: str, measure: Callable[[], Any]) -> Any:
        result = None if self.until == "prepare" else self.kept(f"{name}.measured", measure)
        return result if self.until == "report" else None

    def compiled(self, name: str) -> bytes:
        path = self.work / f"{name}.cubin"
        if not path.exists():
            subprocess.run(["nvcc", "-cubin", f"-arch=sm_{SM}a", HERE / f"{name}.cu", "-o", path], check=True)
        return path.read_bytes()


def in_a_process(work: Callable[..., Any], *arguments: Any) -> Any:
    """The driver cannot be used after a fork, so this process never starts it."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(with_device, work, *arguments).result()


def with_device(work: Callable[..., Any], *arguments: Any) -> Any:
    return work(Device(), *arguments)


def chains(bench: Bench) -> bool:
    def prepare() -> list[verdicts.Batch]:
        with ProcessPoolExecutor() as pool:
            one = partial(trials.prepare, bench.warplint, Compiler("ptxas", SM, []), folder=bench.work)
            return list(pool.map(one, bench.seeds))

    name = f"trials.{bench.seeds.start}.{len(bench.seeds)}"
    results = bench.measured(name, partial(verdicts.run_trials, bench.compiled("helpers"), bench.kept(name, prepare)))
    return results is None or verdicts.report(results)


def snippets(bench: Bench) -> bool:
    program, helpers = timing.Program(bench.warplint), bench.compiled("helpers")
    images = bench.kept(
        "snippets",
        lambda: {
            name: [timing.assembled(program, text, helpers) for text in pair]
            for name, pair in timing.snippets().items()
        },
    )

    def measure() -> dict[timing.Case, float]:
        cycles = {}
        for name, pair in images.items():
            try:
                cycles.update(in_a_process(timing.measure_snippet, name, pair))
            except DeviceError as error:
                print(f"  {name}: {error}")
        return cycles

    measured = bench.measured("snippets", measure)
    if measured:
        timing.report(measured, timing.model_snippets(program))
    return measured is None or len(measured) == len(images) * len(timing.WARPS)


def loops(bench: Bench) -> bool:
    image = bench.compiled("loops")
    if measured := bench.measured(
        "loops", partial(in_a_process, timing.measure_loops, image, bench.compiled("helpers"))
    ):
        timing.report(measured, timing.model_loops(timing.Program(bench.warplint), image))
    return True


def wgmma_outputs(device: Device, helpers: bytes, image: bytes, kernel: str) -> list[bytes]:
    blocks, shared = device.attribute(MULTIPROCESSOR_COUNT), device.attribute(MAX_SHARED_PER_BLOCK) * 3 // 4
    out, tools, module = device.upload(bytes(16 * 1024)), device.load(helpers), device.load(image)
    descriptor, outputs = 0x400 >> 4 | 8 << 16 | 16 << 32, []
    for threads in (128, 256, 512) * 20:
        device.launch(tools, "fill_shared", Launch(blocks, 1024, shared), [shared // 2])
        device.launch(module, kernel, Launch(1, threads, shared), [out, descriptor, 16])
        outputs.append(device.download(out, 16 * threads))
    return outputs


def miscompile(bench: Bench) -> bool:
    wide, helpers = bench.compiled("miscompile"), bench.compiled("helpers")
    good, bad = ((HERE / f"../../testdata/kernels/wgmma-loop.{name}.cubin").read_bytes() for name in ("good", "bad"))
    pairs = {"wgmma-loop.cu": [(good, "k"), (bad, "k")], "miscompile.cu": [(wide, "drained"), (wide, "pending")]}
    outputs = bench.measured(
        "miscompile",
        lambda: {name: [in_a_process(wgmma_outputs, helpers, *code) for code in pair] for name, pair in pairs.items()},
    )
    sound = True
    for name, versions in (outputs or {}).items():
        right = {len(output): output for output in versions[0]}
        wrong = [sum(output != right[len(output)] for output in runs) for runs in versions]
        print(f"  {name}: wrong in {len(versions[0])} launches: {wrong[0]} of the good code, {wrong[1]} of the bad")
        sound = sound and all(any(output) for output in right.values()) and not wrong[0]
    return sound


def main() -> int:
    steps = {step.__name__: step for step in (snippets, loops, miscompile, chains)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warplint", type=Path, required=True)
    parser.add_argument("--work", type=Path, help="where kernels and measurements are kept; default: beside warplint")
    parser.add_argument("--only", choices=list(steps), action="append")
    parser.add_argument("--seed", type=int, default=1000, help="of the first cubin of chains")
    parser.add_argument("--cubins", type=int, default=30, help=f"of {trials.KERNELS_PER_CUBIN} chains each")
    parser.add_argument("--until", choices=["prepare", "measure", "report"], default="report", help="where to stop")
    options = parser.parse_args()
    work = options.work or options.warplint.parent / "hardware"
    work.mkdir(exist_ok=True)
    bench = Bench(options.warplint.resolve(), work, range(options.seed, options.seed + options.cubins), options.until)
    failed = []
    for name in options.only or steps:
        print(f"{name}:", flush=True)
        failed += [] if steps[name](bench) else [name]
    print(f"Short of the mark: {', '.join(failed)}" if failed else "Done.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
