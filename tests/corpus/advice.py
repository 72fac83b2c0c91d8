"""What the perf rules and the core model make of NVIDIA's code, and whether the edits that they suggest hold up."""

import random
import re
import subprocess
import time
from collections import Counter, defaultdict
from typing import Any

from toolkit import Toolkit, core_sample

RULES = ("wasted-reuse", "missed-reuse", "bank-conflict", "shared-counter", "excess-stall", "needless-wait")
EDITS_PER_RULE = 1000
LEAST_SHARED_RESOLVED = 0.7
BEST_GEMMS = r"^(volta|turing|ampere)_[sh]\d*gemm_\d+x\d+|^sm(80|90)_xmma_gemm|cutlass.*gemm"
Finding = dict[str, Any]


def dump(toolkit: Toolkit, *arguments: Any) -> str:
    return subprocess.run([toolkit.warplint, "dump", *arguments], capture_output=True, text=True).stdout


def kernel_listings(listing: str) -> list[list[str]]:
    kernels: list[list[str]] = []
    target = ""
    for part in re.split(r"^(?=\.target|\.section)", listing, flags=re.MULTILINE):
        if part.startswith(".target"):
            target = part.strip()
        elif part:
            kernels.append([target, f".section .text.k{len(kernels)}", *part.splitlines()[1:]])
    return kernels


def on_listings(toolkit: Toolkit, listings: list[list[str]], command: str, *options: str) -> dict[str, Any]:
    text = "".join("\n".join([lines[0], f".section .text.k{i}", *lines[2:], ""]) for i, lines in enumerate(listings))
    return toolkit.run(command, *options, "-", text=text.encode())


def with_reuse(line: str, register: str, wanted: bool, toolkit: Toolkit, target: str, flags: int) -> str:
    """A register may stand in two slots, so each place is tried until the flags come out right."""
    line = re.sub(r"reuse 0x\w", "", line)
    for found in re.finditer(rf"\b{register}\b\|?" + (r"(?!\|?\.reuse)" if wanted else r"(?=\.reuse)"), line):
        edited = line[: found.end()] + (
            ".reuse" + line[found.end() :] if wanted else line[found.end() + len(".reuse") :]
        )
        done = subprocess.run(
            [toolkit.warplint, "dump", "--dialect", "nvdisasm", "-"],
            input=f"{target}\n{edited}\n",
            capture_output=True,
            text=True,
        )
        halves = re.findall(r"0x([0-9a-f]{16})", done.stdout)
        if halves and int(halves[-1], 16) >> 58 & 7 == flags & 7:
            return edited
    return line


def edited(toolkit: Toolkit, lines: list[str], finding: Finding) -> list[str]:
    if "rename" in finding:
        return [re.sub(rf"(?<!:)\b{finding['rename']['from']}\b", finding["rename"]["to"], line) for line in lines]
    rows = [i for i, line in enumerate(lines) if line.startswith("[")]
    lines = list(lines)
    for edit in finding["edits"]:
        row = rows[edit["address"] // 16]
        lines[row] = edit["control"] + lines[row][len(edit["control"]) :]
        if finding["rule"].endswith("reuse"):
            register = re.findall(r"R\d+", finding["fix"])[0]
            lines[row] = with_reuse(
                lines[row], register, finding["rule"] == "missed-reuse", toolkit, lines[0], edit["reuse"]
            )
    return lines


def identity(finding: Finding) -> tuple[str, int, str]:
    """One instruction can have a finding for each of its registers, and for each producer that it waits for."""
    subject = re.findall(r"^R\d+|reads R\d+ again|wait on SB\d", finding["message"])
    if finding["rule"] == "shared-counter":
        subject.append(str(finding["related"][0]["address"]))
    return finding["rule"], finding["address"], "".join(subject)


def try_edits(toolkit: Toolkit, rule: str, kernels: list[list[str]], findings: list[Finding]) -> bool:
    applicable = [finding for finding in findings if finding["edits"] or "rename" in finding]
    chosen = random.Random(0).sample(applicable, min(len(applicable), EDITS_PER_RULE))
    if not chosen:
        print(f"  {rule}: no finding")
        return False
    before = [kernels[int(finding["kernel"][1:])] for finding in chosen]
    after = [edited(toolkit, lines, finding) for lines, finding in zip(before, chosen, strict=True)]
    left = on_listings(toolkit, after, "check", "--select", f"hazard,{rule}")["findings"]
    broken = {finding["kernel"] for finding in left if finding["severity"] == "error"}
    stays = {f["kernel"] for f in left if identity(f) == identity(chosen[int(f["kernel"][1:])])}
    old, new = (on_listings(toolkit, side, "cycles", "--warps", "1")["kernels"] for side in (before, after))
    predicted = simulated = slower = 0
    for finding, was, now in zip(chosen, old, new, strict=True):
        runs = sum(entry["executions"] for entry in was["instructions"] if entry["address"] == finding["address"])
        predicted += finding["cycles"] * min(runs, 1)
        simulated += (was["cycles"] - now["cycles"]) / runs if runs else 0
        slower += now["cycles"] > was["cycles"]
    print(
        f"  {rule}: {len(applicable):,} of {len(findings):,} have an edit. Of {len(chosen):,} applied, "
        f"{len(stays)} leave the finding, {len(broken)} make an error and {slower} are slower; "
        f"{predicted:,} cycles predicted, {simulated:,.0f} simulated",
        flush=True,
    )
    return not broken and not stays


def print_rates(toolkit: Toolkit, title: str, *arguments: Any) -> None:
    done = subprocess.run([toolkit.warplint, "--select", "perf", *arguments], capture_output=True, text=True)
    instructions = int(re.findall(r"\(([\d,]+) instructions", done.stdout)[-1].replace(",", ""))
    counts = {
        rule: int(count.replace(",", ""))
        for count, rule in re.findall(r"([\d,]+) ([a-z-]+)", re.findall(r"Advice: .*", done.stdout)[0])
    }
    print(
        f"  {title}, for each 1,000 of {instructions:,} instructions: "
        + ", ".join(f"{1000 * count / instructions:.2f} {rule}" for rule, count in counts.items())
    )
    flags = dump(toolkit, *arguments).count(".reuse")
    print(f"    {counts.get('wasted-reuse', 0) / flags:.2%} of its {flags:,} reuse flags are called wasted", flush=True)


def advice(toolkit: Toolkit) -> bool:
    library = toolkit.library("cublasLt")
    print_rates(toolkit, "cuBLAS", toolkit.library("cublas"))
    print_rates(
        toolkit, "cuBLASLt's GEMMs for sm_75 and sm_80", "--arch", "sm_75,sm_80", "--kernel", BEST_GEMMS, library
    )
    listing = dump(toolkit, *core_sample(toolkit)) + dump(
        toolkit, "--arch", "sm_75,sm_80", "--kernel", r"^(volta|ampere)_[sdc]gemm_\d+x\d+_", library
    )
    kernels = [lines for lines in kernel_listings(listing) if len(lines) < 2500]
    # The compiler misses no reuse, so some kernels come a second time without their flags.
    kernels += [[line.replace(".reuse", "") for line in lines] for lines in kernels[::20]]
    found = on_listings(toolkit, kernels, "check")["findings"]
    faulty = {finding["kernel"] for finding in found if finding["severity"] == "error"}
    by_rule: dict[str, list[Finding]] = defaultdict(list)
    for finding in found:
        by_rule[finding["rule"]] += [finding] * (finding["kernel"] not in faulty)
    results = [try_edits(toolkit, rule, kernels, by_rule[rule]) for rule in RULES]
    return all(results)


def cycles(toolkit: Toolkit) -> bool:
    """The text is read as it comes, since the JSON of a whole library would not fit in memory."""
    start = time.perf_counter()
    counts: Counter[str] = Counter()
    with subprocess.Popen(
        [toolkit.warplint, "cycles", toolkit.library("cublas")], stdout=subprocess.PIPE, text=True
    ) as process:
        for line in process.stdout or ():
            if found := re.match(r"    addresses resolved: (\d+) of (\d+) shared and (\d+) of (\d+) global", line):
                counts.update(
                    dict(
                        zip(("known shared", "shared", "known global", "global"), map(int, found.groups()), strict=True)
                    ),
                    kernels=1,
                )
    shares = {space: counts[f"known {space}"] / counts[space] for space in ("shared", "global")}
    seconds = time.perf_counter() - start
    print(f"  cuBLAS: {counts['kernels']:,} kernels estimated in {seconds:.0f} s, exit status {process.returncode}")
    print(
        "  resolved: "
        + " and ".join(f"{share:.1%} of {counts[space]:,} {space} accesses" for space, share in shares.items())
    )
    return process.returncode == 0 and shares["shared"] >= LEAST_SHARED_RESOLVED
