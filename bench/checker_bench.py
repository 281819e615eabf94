#!/usr/bin/env python3
"""Times `redlin check` on histories recorded from a real Redis, with the plain search beside the fast one.

Figures are for the whole process. Each history is checked as recorded, and again with one stale read planted.
"""
import argparse
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = {
    "easy": "--clients 4",
    "live": "--clients 16 --schedule live",
    "8-clients": "--clients 8",
    "16-clients": "--clients 16",
    "50-clients": "--clients 50",
    "long": "--clients 16 --schedule live --ops 1000000",
    "lost-replies": "--clients 8 --lost 0.001",
    "hot-keys": "--clients 50 --keys 1",
    "growing-list": "--clients 16 --keys 1 --backlog",
    "128-clients": "--clients 128",
    "pipelined": "--clients 8 --pipeline 16",
    "ten-million": "--clients 16 --schedule live --ops 10000000",  # Only when it is named.
}
UNDECIDED = 3


@dataclass
class Run:
    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        took = "gave up" if self.status == UNDECIDED else f"{self.seconds:.3f}"
        return f"{took:>8} {self.cpu_seconds:7.2f} {self.megabytes:7.0f}"


def record(folder: Path, case: str, seed: int, corrupt: bool) -> tuple[Path, str]:
    """Gives the history's file, which is kept for the next run, and the line of its planted read."""
    path = folder / f"{case}-{seed}{'-corrupt' if corrupt else ''}.jsonl"
    notes = path.with_suffix(".txt")
    if not notes.exists():
        options = f"--ops 100000 --seed {seed} {CASES[case]} {'--corrupt' if corrupt else ''}"
        with path.open("w") as history:
            recorder = subprocess.run([sys.executable, HERE / "record_history.py", *options.split()],
                                      stdout=history, stderr=subprocess.PIPE, text=True)
        if recorder.returncode != 0:
            sys.exit(recorder.stderr)
        notes.write_text(recorder.stderr)
    return path, "".join(re.findall(r"planted on line (\d+)", notes.read_text()))


def check(redlin: str, history: Path, algorithm: str, limits: list[str]) -> Run:
    start = time.perf_counter()
    command = [redlin, "check", str(history), "--algorithm", algorithm, "--out", str(history.parent / "out"), *limits]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return Run(process.returncode, time.perf_counter() - start, usage.ru_utime + usage.ru_stime,
               usage.ru_maxrss * 1024 / 1e6, output)


def median_run(redlin: str, history: Path, algorithm: str, limits: list[str]) -> Run:
    """The middle one of up to seven runs, as many as fit in two seconds."""
    runs: list[Run] = []
    while len(runs) < 7 and sum(run.seconds for run in runs) < 2:
        runs.append(check(redlin, history, algorithm, limits))
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def yardstick(history: Path) -> float:
    """Says how fast the machine is just now, so that figures from different days compare."""
    start = time.perf_counter()
    with history.open() as lines:
        for line in lines:
            json.loads(line)
    return time.perf_counter() - start


def is_wrong(run: Run, planted_line: str) -> bool:
    if run.status == UNDECIDED:
        return False
    if not planted_line:
        return run.status != 0
    return run.status != 1 or not re.search(rf"\b{planted_line}\b", run.output)


def ratios(fast: Run, plain: Run) -> str:
    if fast.status == UNDECIDED:
        return ""
    bound = ">" if plain.status == UNDECIDED else ""
    times, sizes = plain.seconds / fast.seconds, plain.megabytes / fast.megabytes
    return f"{bound + format(times, '.1f'):>8} {bound + format(sizes, '.1f'):>7}"


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("cases", nargs="*", metavar="CASE", help="any of: " + ", ".join(CASES))
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument("--time", default="10s", help="the budget of each search")
    cli.add_argument("--fast-only", action="store_true", help="leave out the plain search")
    cli.add_argument("--folder", type=Path, default=HERE.parent / "build/bench/histories")
    args = cli.parse_args()
    if unknown := set(args.cases) - set(CASES):
        cli.error("there is no case " + ", ".join(sorted(unknown)))
    redlin = os.environ.get("REDLIN", str(HERE.parent / "build/redlin"))
    args.folder.mkdir(parents=True, exist_ok=True)

    easy, _ = record(args.folder, "easy", args.seed, False)
    print(f"Python takes {yardstick(easy):.2f} s to parse the lines of the easy history.")
    columns = f"{'seconds':>8} {'CPU':>7} {'MB':>7}"
    print(f"{'':22} {'fast':^24} | {'plain':^24} | {'plain / fast':^16}")
    print(f"{'case':22} {columns} | {columns} | {'time':>8} {'memory':>7}")
    wrong = False
    for case in args.cases or list(CASES)[:-1]:
        for corrupt in (False, True):
            history, planted_line = record(args.folder, case, args.seed, corrupt)
            runs = [median_run(redlin, history, algorithm, ["--time", args.time])
                    for algorithm in (["fast"] if args.fast_only else ["fast", "plain"])]
            cells = [str(run) for run in runs] + ([] if args.fast_only else [ratios(*runs)])
            print(f"{case:13} {'corrupt' if corrupt else 'valid':8} {' | '.join(cells)}", flush=True)
            for run in runs:
                if is_wrong(run, planted_line):
                    wrong = True
                    print(f"WRONG VERDICT on {history}, exit code {run.status}:\n{run.output}", file=sys.stderr)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
