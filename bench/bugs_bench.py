#!/usr/bin/env python3
"""How soon `redlin run` finds each planted bug with default settings, and how small it makes the case.

Seconds are those of the whole process: the search, the shrinking and the reports.
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SECONDS_MAX = 5


@dataclass
class Catch:
    seconds: float
    operations: int  # Checked before the bug showed.
    explanation: int  # Operations in its explanation.
    program: int  # Commands in the saved history.
    kind: str


def planted_bugs(redlin: str) -> list[str]:
    listing = subprocess.run([redlin, "run", "--bug", "list"], capture_output=True, text=True, check=True)
    return [line.split()[0] for line in listing.stdout.splitlines()]


def hunt(redlin: str, bug: str, seed: int) -> Catch | None:
    with tempfile.TemporaryDirectory() as out:
        started = time.monotonic()
        run = subprocess.run([redlin, "run", "--bug", bug, "--seed", str(seed), "--json", "--out", out],
                             stdout=subprocess.PIPE, check=False)
        seconds = time.monotonic() - started
        if run.returncode != 1:
            return None
        summary = json.loads(run.stdout)
        anomaly = summary["anomalies"][0]
        commands = sum("command" in json.loads(line) for line in Path(anomaly["history"]).read_bytes().splitlines())
        return Catch(seconds, summary["operations"], anomaly["operations"], commands, anomaly["kind"])


def row(name: str, catches: list[Catch], tries: int) -> str:
    found = f"{name:28} {len(catches):3}/{tries:<3}"
    if not catches:
        return found
    seconds = [catch.seconds for catch in catches]
    return (f"{found} {statistics.median(seconds):8.2f} {max(seconds):7.2f}"
            f" {statistics.median(catch.operations for catch in catches):10,.0f}"
            f" {statistics.median(catch.explanation for catch in catches):11.0f}"
            f" {statistics.median(catch.program for catch in catches):7.0f}")


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("bugs", nargs="*", help="the bugs to plant [all]")
    cli.add_argument("--seeds", type=int, default=10)
    args = cli.parse_args()
    redlin = os.environ.get("REDLIN", "build/redlin")

    print(f"{'planted bug':28} {'found':7} median s worst s operations explanation program  also named")
    everything: list[Catch] = []
    bugs = args.bugs or planted_bugs(redlin)
    for bug in bugs:
        catches = [catch for seed in range(1, args.seeds + 1) if (catch := hunt(redlin, bug, seed))]
        other_kinds = sorted({catch.kind for catch in catches} - {bug})
        print(f"{row(bug, catches, args.seeds)}  {' '.join(other_kinds)}".rstrip(), flush=True)
        everything += catches
    print(row("all", everything, len(bugs) * args.seeds))
    print(f"{sum(catch.seconds > SECONDS_MAX for catch in everything)} took over {SECONDS_MAX} s")
    return 0 if len(everything) == len(bugs) * args.seeds else 1


if __name__ == "__main__":
    sys.exit(main())
