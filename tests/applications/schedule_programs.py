#!/usr/bin/env python3
"""Finds races in programs that use real client libraries, proves their fixes, and prints what that took."""
import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
CRASHES = {"check-then-set": 0, "wrong-watch": 0, "lock": 0, "lost-job": 1, "retry": 1}

# A name, the arguments of redlin, and the right exit code.
Trial = tuple[str, list[str], int]


def race_trials(library: str, program: str) -> Iterator[Trial]:
    for case, crashes in CRASHES.items():
        for role, code in (("broken", 1), ("fixed", 0)):
            yield (f"{library} {case} {role}",
                   ["explore", "--setup", f"{program} {case} setup", "--client", f"{program} {case} {role}",
                    "--clients", "3", "--check", f"{program} {case} check", "--crashes", str(crashes)], code)


def example_trials(python: str) -> Iterator[Trial]:
    examples = shlex.quote(str(HERE.parents[1] / "examples/programs"))
    for role, code in (("broken", 1), ("fixed", 0)):
        yield (f"example python {role}",
               ["explore", "--setup", f"{python} {examples}/python/seed.py", "--clients", "3",
                "--client", f"{python} {examples}/python/buy_{role}.py",
                "--check", f"{python} {examples}/python/check.py"], code)
        yield (f"example node {role}",
               ["explore", "--setup", f"node {examples}/node/seed.mjs", "--clients", "2", "--crashes", "1",
                "--client", f"node {examples}/node/work_{role}.mjs",
                "--check", f"node {examples}/node/check.mjs"], code)


def trials(python: str) -> Iterator[Trial]:
    def path(name: str) -> str:
        return shlex.quote(str(HERE / name))

    yield from race_trials("redis-py", f"{python} {path('races.py')}")
    yield from race_trials("ioredis", f"node {path('races.mjs')}")
    for seed in range(1, 11):
        yield (f"threads seed {seed:02}",
               ["run", "--client", f"{python} {path('threaded_test.py')}", "--seed", str(seed), "--time", "60s",
                "--shrink-time", "0"], 1)
    workers = f"node {path('bullmq_workers.mjs')}"
    yield ("bullmq workers",
           ["run", "--setup", f"{workers} setup", "--client", f"{workers} work", "--clients", "2",
            "--check", f"{workers} check", "--crashes", "1", "--rounds", "4", "--seed", "1"], 0)
    yield ("bullmq scripts",
           ["explore", str(HERE / "bullmq_scripts.lua"), "--crashes", "1", "--dialect", "redis-8",
            "--scripts", str(HERE.parents[1] / "node_modules/bullmq/dist/cjs/commands")], 0)
    yield from example_trials(python)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the trials whose names hold one of these")
    parser.add_argument("--python", required=True, help="an interpreter that has redis-py")
    arguments = parser.parse_args()
    wrong = 0
    for name, words, code in trials(shlex.quote(arguments.python)):
        if arguments.names and not any(part in name for part in arguments.names):
            continue
        with tempfile.TemporaryDirectory() as out:
            ended = subprocess.run([os.environ["REDLIN"], *words, "--json", "--out", out], capture_output=True,
                                   text=True, check=False)
        summary = json.loads(ended.stdout)
        counts = ", ".join(f"{count['value']} {count['name']}" for count in summary["exercised"])
        print(f"{name:32} {summary['verdict']:10} {summary['seconds']:5.1f} s  {counts}", flush=True)
        if ended.returncode != code:
            wrong += 1
            print(f"exit code {ended.returncode}, not {code}:\n{ended.stdout}{ended.stderr}", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
