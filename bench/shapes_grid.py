"""Checks each shape as recorded and with each of its corruptions, and prints a row for each."""
import argparse
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from timed_check import UNDECIDED, Run, check

VERDICTS = {0: "valid", 1: "anomaly", UNDECIDED: "undecided"}
KEPT_OPS_MAX = 100_000  # Longer recordings are deleted after use, as the grid of a million takes over 20 GB.


def record(folder: Path, shape: str, args: argparse.Namespace) -> None:
    """Records in a process of its own, since a child's peak memory starts from that of its parent."""
    if not (folder / f"{shape}.ok.jsonl").exists():
        subprocess.run([sys.executable, Path(__file__).with_name("record_shapes.py"), folder, shape,
                        "--ops", str(args.ops), "--seed", str(args.seed)], check=True)


def outcome(run: Run, planted: list[str]) -> str:
    if run.status == UNDECIDED:
        return "undecided"
    if run.status != (1 if planted else 0):
        return "WRONG"
    return "right" if not planted or run.shows(planted) else "line not shown"


def print_grid(redlin: str, shapes: list[str], args: argparse.Namespace) -> bool:
    """Tells whether no verdict was wrong, and each anomaly showed a planted line."""
    print(f"\n{f'shape, {args.ops:,} operations':32} {'verdict':9} {'seconds':>8} {'CPU':>7} {'MB':>7}  planted line")
    outcomes: Counter[str] = Counter()
    for shape in shapes:
        folder = args.folder / f"{shape}-{args.ops}-{args.seed}"
        record(folder, shape, args)
        for history in [folder / f"{shape}.ok.jsonl", *sorted(folder.glob("*.bad.jsonl"))]:
            name = history.name.split(".")[0]
            planted = (folder / f"{name}.line").read_text().split() if name != shape else []
            run = check(redlin, history, "fast", ["--time", args.time])
            result = outcome(run, planted)
            outcomes[result] += 1
            shown = ("shown" if result == "right" else "NOT SHOWN") if planted and run.status == 1 else ""
            print(f"{name:32} {VERDICTS.get(run.status, 'failed'):9} {run}  {shown}".rstrip(), flush=True)
            if result == "WRONG":
                print(f"WRONG VERDICT on {history}, exit code {run.status}:\n{run.output}", file=sys.stderr)
        if args.ops > KEPT_OPS_MAX:
            shutil.rmtree(folder)
    print(", ".join(f"{count} {result}" for result, count in outcomes.most_common()))
    return set(outcomes) <= {"right", "undecided"}
