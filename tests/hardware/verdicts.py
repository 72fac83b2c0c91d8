"""Run the trials, and set what the GPU computes beside what warplint said."""

import multiprocessing
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from multiprocessing.connection import Connection

from chains import MOST_THREADS, RECORD_BYTES, records
from device import MAX_SHARED_PER_BLOCK, MULTIPROCESSOR_COUNT, Device, DeviceError, Launch
from trials import UNCHANGED, Trial, in_rounds, patched

Batch = tuple[bytes, list[Trial]]
SEEDS = 0x3F91C2A7_00000005_C0493E11_41203D77
SECONDS_TO_ANSWER = 20
# A kernel's shared addresses start after a reserved part, and its records with them.
SPARE_RECORDS = 128


def outputs(helpers: bytes, batches: list[Batch]) -> Iterator[str]:
    """One warp on each SM shows a short stall; many warps fill the queues, which shows a missing wait."""
    device = Device()
    sms = device.attribute(MULTIPROCESSOR_COUNT)
    alone = Launch(4 * sms, 32, device.attribute(MAX_SHARED_PER_BLOCK) * 3 // 4)
    inputs = records(sms * MOST_THREADS + SPARE_RECORDS)
    pristine, data, tools = device.upload(inputs), device.upload(inputs), device.load(helpers)
    zero, total = device.upload(bytes(8)), device.upload(bytes(8))
    for image, trials in batches:
        with device.loaded(patched(image, trials)) as module:
            for trial in trials:
                device.copy(total, zero, 8)
                for shape in alone, Launch(sms, MOST_THREADS):
                    size = (shape.blocks * shape.threads + SPARE_RECORDS) * RECORD_BYTES
                    device.copy(data, pristine, size)
                    device.launch(module, trial.kernel, shape, [data, SEEDS])
                    device.launch(tools, "checksum", Launch(4 * sms, 512), [data, size // 8, total])
                yield device.download(total, 8).hex()


def work(helpers: bytes, batches: list[Batch], parent: Connection) -> None:
    try:
        for output in outputs(helpers, batches):
            parent.send(output)
    except DeviceError as error:
        parent.send(error)


def run_all(helpers: bytes, batches: list[Batch]) -> list[str]:
    """A kernel that faults spoils its process, so another goes on from the next one."""
    results: list[str] = []
    while batches:
        ours, theirs = multiprocessing.Pipe()
        worker = multiprocessing.get_context("fork").Process(target=work, args=(helpers, batches, theirs))
        worker.start()
        failed = False
        while batches and not failed:
            answer = ours.recv() if ours.poll(SECONDS_TO_ANSWER) else DeviceError("no answer")
            results.append(str(answer))
            failed = isinstance(answer, DeviceError)
            image, trials = batches[0]
            batches = ([(image, trials[1:])] if trials[1:] else []) + batches[1:]
        worker.kill()
        worker.join()
        if failed and (
            str(answer) == "no answer" or sum(" " in result for result in results) > 20 + len(results) // 100
        ):
            raise DeviceError(f"stopped after {len(results)} trials, at {trials[0]}: {answer}")
    return results


def run_trials(helpers: bytes, subjects: list[Batch]) -> list[tuple[Trial, str]]:
    batches = [(image, batch) for image, trials in subjects for batch in in_rounds(trials)]
    return list(zip((trial for _, batch in batches for trial in batch), run_all(helpers, batches), strict=True))


def report(results: list[tuple[Trial, str]]) -> bool:
    expected: dict[str, set[str]] = defaultdict(set)
    for trial, output in results:
        if trial.kind == UNCHANGED:
            expected[trial.kernel].add(output)
    steady = {kernel for kernel, seen in expected.items() if len(seen) == 1 and " " not in min(seen)}
    print(f"  {len(steady):,} kernels; {len(expected) - len(steady)} more are left out, as their output varies")
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    missed: dict[str, list[Trial]] = defaultdict(list)
    for trial, output in results:
        if trial.kernel in steady:
            wrong = output not in expected[trial.kernel]
            counts[trial.kind][bool(trial.error), wrong] += 1
            if wrong and not trial.error:
                missed[" ".join([trial.kind, *re.findall(r"^0x\w+ (?:@\S+ )?(\w+)", trial.place)])].append(trial)
    print(f"  {'':22}{'error, wrong':>14}{'error, right':>14}{'passed, right':>15}{'passed, WRONG':>15}")
    for kind, row in counts.items():
        print(f"  {kind:22}{row[True, True]:14,}{row[True, False]:14,}{row[False, False]:15,}{row[False, True]:15,}")
    for what, trials in sorted(missed.items(), key=lambda item: -len(item[1]))[:30]:
        print(f"    {len(trials)} passed and wrong: {what}, as in {trials[0].kernel} {trials[0].place}")
    return bool(steady) and not missed and not counts[UNCHANGED][True, False]
