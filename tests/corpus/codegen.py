"""The codegen rules on kernels with one mistake each, and beside ptxas and cuxray."""

import importlib.util
import itertools
import json
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from toolkit import Toolkit, in_parallel

SOURCES = Path("testdata/codegen").resolve()
TARGETS = ("80", "89", "90a", "120")
LEAST_NAMED = 20
LARGEST_PTX = 1_500_000
CUXRAY_WORDS = {
    "register-spill": "spills",
    "local-array": "spills",
    "narrow-access": "coalesce",
    "uncoalesced-access": "coalesce",
    "shared-bank-conflict": "bank",
    "occupancy-limit": "cut ",
}
FIGURES = re.compile(
    r"Function properties for (\S+)\n.* (\d+) bytes spill stores, (\d+) bytes spill loads\n.*Used (\d+) registers"
)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout + done.stderr


def judge(toolkit: Toolkit, source: Path, wrong: Path, mended: Path) -> Counter[str]:
    """The first entry of the default text must have the marked rule, at a marked line."""
    marks: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, line in enumerate(source.read_text().splitlines(), 1):
        for kernel, rule in re.findall(r"~ (\w+) ([a-z-]+)$", line):
            marks[kernel, rule].append(number)
    counts: Counter[str] = Counter()
    for (kernel, rule), lines in marks.items():
        said = run(toolkit.warplint, "--kernel", f"^{kernel}$", wrong)
        if "no kernel matches" in said:
            continue
        first = said.partition("\n\n")[0]
        named = f"[{rule}]" in first and any(f"from {source}:{line}\n" in first for line in lines)
        quiet = not toolkit.check("--kernel", f"^{kernel}$", "--select", rule, mended)["findings"]
        counts.update(kernels=1, named=named, quiet=quiet)
        if not named or not quiet:
            found = re.findall(r"\[([a-z-]+)\]\n|from .*:(\d+)", first)
            print(
                f"    {wrong.name} {kernel}: {'mended, and still ' + rule if named else ' '.join(map(''.join, found))}"
            )
    return counts


def build_and_judge(toolkit: Toolkit, folder: Path, source: Path) -> int:
    counts: Counter[str] = Counter()
    for target in TARGETS:
        wrong, mended = (folder / f"{source.stem}-{target}" / side for side in ("wrong", "mended"))
        wrong.parent.mkdir(exist_ok=True)
        if source.suffix == ".py":
            # A shared cache would give back kernels whose line tables name another copy of the source.
            with tempfile.TemporaryDirectory() as cache:
                run("env", f"TRITON_CACHE_DIR={cache}", sys.executable, source, wrong.parent, target.removesuffix("a"))
        for path, flag in ((wrong, "-UFIX"), (mended, "-DFIX")) if source.suffix == ".cu" else ():
            run(toolkit.home / "bin/nvcc", "-cubin", "-lineinfo", f"-arch=sm_{target}", flag, source, "-o", path)
        print(f"  {source.name}, sm_{target}:")
        counts += judge(toolkit, source, wrong, mended)
    print(f"  {source.name}: {dict(counts)}")
    return counts["named"] // len(TARGETS)


def against_ptxas(toolkit: Toolkit, ptxas: Path, ptx: Path) -> Counter[str]:
    cap = 255 if "matmul" in ptx.name else 32
    text = ptx.read_text()
    target = "sm_90a" if "wgmma" in text else re.findall(r"\.target (\w+)", text)[0]
    cubin = ptx.with_suffix(f".{cap}.{toolkit.all_ptxas().index(ptxas)}.cubin")
    log = run(ptxas, "-v", f"-arch={target}", f"-maxrregcount={cap}", ptx, "-o", cubin)
    counts: Counter[str] = Counter()
    if not cubin.exists() or not FIGURES.search(log):
        return counts
    listing = subprocess.run([toolkit.warplint, "dump", cubin], capture_output=True).stdout
    ours = {kernel["kernel"]: kernel for kernel in toolkit.run("cycles", "--trips", "1", cubin)["kernels"]}
    unmarked = {
        kernel["kernel"]: kernel for kernel in toolkit.run("cycles", "--trips", "1", "-", text=listing)["kernels"]
    }
    for name, *figures in FIGURES.findall(log):
        keys = ("spill_store_bytes", "spill_load_bytes", "registers")
        same = [str(ours[name][key]) for key in keys] == figures
        counts.update({"kernels": 1, "with the same figures": same, "that spill": figures[0] != "0"})
        counts["with the same spills as text"] += [str(unmarked[name][key]) for key in keys[:2]] == figures[:2]
        if not same:
            print(f"    {cubin.name} {name[:50]}: {figures}, not {[ours[name][key] for key in keys]}")
    warned = set(re.findall(r"instructions are serialized.*'(\S+)'", log))
    found = {finding["kernel"] for finding in toolkit.check("--select", "serialized-wgmma", cubin)["findings"]}
    for section in listing.decode().split(".section")[1:]:
        name = re.findall(r"\.text\.([^,\s]+)", section)[0]
        if "GMMA" in section:
            counts[f"wgmma: ptxas {name in warned}, warplint {name in found}"] += 1
        if (name in warned) != (name in found):
            print(f"    {cubin.name} {name[:50]}: {section.count('GMMA.')} wgmma, and ptxas says {name in warned}")
    return counts


def folder_of(toolkit: Toolkit) -> Path:
    (toolkit.work / "codegen").mkdir(exist_ok=True)
    return toolkit.work / "codegen"


def sources() -> list[Path]:
    names = ["mistakes.cu", "more_mistakes.cu", "triton_mistakes.py"]
    if not importlib.util.find_spec("triton"):
        print(f"  This Python has no Triton, so {names.pop()} is left out.")
    return [SOURCES / name for name in names]


def mistakes(toolkit: Toolkit) -> bool:
    return sum(build_and_judge(toolkit, folder_of(toolkit), source) for source in sources()) >= LEAST_NAMED


def spills(toolkit: Toolkit) -> bool:
    folder = folder_of(toolkit)
    for source in sources():
        if source.suffix == ".cu":
            run(toolkit.home / "bin/nvcc", "-ptx", "-arch=sm_90a", source, "-o", folder / f"{source.stem}.ptx")
        else:
            run(sys.executable, SOURCES / "triton_matmuls.py", folder)
    extract: list[str | Path] = [toolkit.cuobjdump, "-xptx", "all", toolkit.library("curand")]
    subprocess.run(extract, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    files = [ptx for ptx in sorted(folder.glob("*.ptx")) if ptx.stat().st_size < LARGEST_PTX]
    counts: Counter[str] = Counter()
    for ptxas in toolkit.all_ptxas():
        counts = sum(in_parallel(partial(against_ptxas, toolkit, ptxas), files), counts)
    for what, count in sorted(counts.items()):
        print(f"  {what}: {count:,}")
    return counts["kernels"] == counts["with the same figures"] > 0


def timed(*command: str | Path) -> tuple[Any, float]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.run(command, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(said) if said.startswith(
        "{"
    ) else None, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cuxray(toolkit: Toolkit) -> bool:
    """Both tools on what the step `mistakes` built for sm_90a. Any finding of the right kind counts."""
    if not shutil.which("cuxray"):
        print("  cuxray is not on PATH; 'pip install cuxray' gets it")
        return False
    counts: Counter[tuple[str, str]] = Counter()
    for source, side in itertools.product(sources(), ("wrong", "mended")):
        built = folder_of(toolkit) / f"{source.stem}-90a" / side
        marks = dict(re.findall(r"(?m)~ (\w+) ([a-z-]+)$", source.read_text()))
        for cubin in sorted(built.glob("*/*.cubin")) or [Path(shutil.copy(built, f"{built}.cubin"))]:
            metadata = cubin.with_suffix(".json")
            launch = json.loads(metadata.read_text()) if metadata.exists() else {"num_warps": 4, "shared": 0}
            options = ["--threads", str(32 * launch["num_warps"]), "--smem-dynamic", str(launch["shared"])]
            theirs, their_time = timed("cuxray", "advise", "--json", "--no-cache", *options, cubin)
            ours, our_time = timed(toolkit.warplint, "--format", "json", cubin)
            counts.update(
                {
                    ("milliseconds", "cuxray"): round(1000 * their_time),
                    ("milliseconds", "warplint"): round(1000 * our_time),
                }
            )
            counts["cubins refused", "cuxray"] += not theirs
            results = theirs["results"] if theirs else []
            titles = {result["kernel"]: [action["title"] for action in result["actions"]] for result in results}
            for kernel, rule in marks.items() if not metadata.exists() else [(cubin.stem, marks[cubin.stem])]:
                key, word = f"{side} {rule}", CUXRAY_WORDS.get(rule)
                counts[key, "kernels"] += 1
                counts[key, "warplint"] += any(
                    (finding["kernel"], finding["rule"]) == (kernel, rule) for finding in ours["findings"]
                )
                counts[key, "cuxray"] += any(word and word in title for title in titles.get(kernel, []))
                counts.update(
                    (f"all that cuxray says of {side} kernels", re.sub(r" to \d.*", "", title))
                    for title in titles.get(kernel, [])
                )
    for (what, whose), count in sorted(counts.items()):
        print(f"  {what}, {whose}: {count:,}")
    return all(
        counts[what, "warplint"] >= count
        for (what, whose), count in counts.items()
        if whose == "cuxray" and "wrong" in what
    )
