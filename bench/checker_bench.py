#!/usr/bin/env python3
"""Times `redlin check` on histories recorded from a real Redis, with the plain search beside the fast one.

Figures are for the whole process. The first table is of a mixed workload, checked as recorded and again with one
stale read planted. The second is of the shapes of everyday applications, as recorded and with each corruption.
"""
import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from shapes import SHAPES
from shapes_grid import print_grid
from timed_check import UNDECIDED, Run, check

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
    return run.status != 1 or not run.shows([planted_line])


def ratios(fast: Run, plain: Run) -> str:
    if fast.status == UNDECIDED:
        return ""
    bound = ">" if plain.status == UNDECIDED else ""
    times, sizes = plain.seconds / fast.seconds, plain.megabytes / fast.megabytes
    return f"{bound + format(times, '.1f'):>8} {bound + format(sizes, '.1f'):>7}"


def print_cases(redlin: str, cases: list[str], args: argparse.Namespace) -> bool:
    """Tells whether every verdict was right."""
    columns = f"{'seconds':>8} {'CPU':>7} {'MB':>7}"
    print(f"{'':22} {'fast':^24} | {'plain':^24} | {'plain / fast':^16}")
    print(f"{'case':22} {columns} | {columns} | {'time':>8} {'memory':>7}")
    right = True
    for case in cases:
        for corrupt in (False, True):
            history, planted_line = record(args.folder, case, args.seed, corrupt)
            runs = [median_run(redlin, history, algorithm, ["--time", args.time])
                    for algorithm in (["fast"] if args.fast_only else ["fast", "plain"])]
            cells = [str(run) for run in runs] + ([] if args.fast_only else [ratios(*runs)])
            print(f"{case:13} {'corrupt' if corrupt else 'valid':8} {' | '.join(cells)}", flush=True)
            for run in runs:
                if is_wrong(run, planted_line):
                    right = False
                    print(f"WRONG VERDICT on {history}, exit code {run.status}:\n{run.output}", file=sys.stderr)
    return right


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", metavar="NAME",
                     help="`mixed` or `shapes` for one table, or any of: " + ", ".join([*CASES, *SHAPES]))
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument("--time", default="10s", help="the budget of each search")
    cli.add_argument("--fast-only", action="store_true", help="leave out the plain search")
    cli.add_argument("--ops", type=int, default=100_000, help="the length of each shape, such as 1000000")
    cli.add_argument("--folder", type=Path, default=HERE.parent / "build/bench/histories")
    args = cli.parse_args()
    tables = {"mixed": list(CASES)[:-1], "shapes": list(SHAPES)}
    names = [name for word in args.names or tables for name in tables.get(word, [word])]
    if unknown := set(names) - set(CASES) - set(SHAPES):
        cli.error("there is no case or shape " + ", ".join(sorted(unknown)))
    redlin = os.environ.get("REDLIN", str(HERE.parent / "build/redlin"))
    args.folder.mkdir(parents=True, exist_ok=True)

    easy, _ = record(args.folder, "easy", args.seed, False)
    print(f"Python takes {yardstick(easy):.2f} s to parse the lines of the easy history.")
    right = True
    if cases := [name for name in names if name in CASES]:
        right &= print_cases(redlin, cases, args)
    if shapes := [name for name in names if name in SHAPES]:
        right &= print_grid(redlin, shapes, args)
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
