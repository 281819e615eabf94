#!/usr/bin/env python3
"""Operations a second that `redlin run` generates, plays and checks, beside unpipelined redis-benchmark.

The contenders take turns, and each figure is a median of three. Then come the rounds that wait for an expiry, and
the memory of one longer run.
"""
import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from servers import redis_command, redlin, resident_bytes, running


def unchecked_rate(port: int, seconds: int) -> float:
    command = ["redis-benchmark", "-p", str(port), "-c", "16", "-t", "set", "-n", str(100_000 * seconds), "--csv"]
    last_row = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]
    return float(last_row.split(",")[1].strip('"'))


@contextmanager
def started_run(seconds: int, *options: str) -> Iterator["subprocess.Popen[bytes]"]:
    with tempfile.TemporaryDirectory() as out, subprocess.Popen(
            [redlin(), "run", "--time", f"{seconds}s", "--json", "--out", out, *options], stdout=subprocess.PIPE
    ) as process:
        yield process


def summary_of(process: "subprocess.Popen[bytes]") -> Any:
    summary = json.loads(process.communicate()[0])
    if summary["verdict"] != "pass":
        raise SystemExit(f"{process.args!r} ended as {summary['verdict']}")
    return summary


def checked_rate(target: str, seed: int, seconds: int) -> float:
    with started_run(seconds, "--target", target, "--seed", str(seed)) as process:
        summary = summary_of(process)
    return float(summary["operations"] / summary["seconds"])


def print_rates(port: int, seconds: int) -> None:
    turns = [(unchecked_rate(port, seconds), checked_rate(f"redis://127.0.0.1:{port}", seed, seconds),
              checked_rate("engine", seed, seconds)) for seed in (1, 2, 3)]
    rates = [statistics.median(column) for column in zip(*turns)]
    print(f"{'':32} {'a second':>10} {'ratio':>7} {'goal':>5}")
    names = ("redis-benchmark -c 16, unchecked", "redlin run on Redis", "redlin run on the engine")
    for name, rate, goal in zip(names, rates, ("", "1x", "5x")):
        print(f"{name:32} {rate:10,.0f} {rate / rates[0]:6.2f}x {goal:>5}", flush=True)


def print_overlap(port: int, seconds: int) -> None:
    with started_run(seconds, "--target", f"redis://127.0.0.1:{port}", "--seed", "1", "--workload", "expiry") as run:
        summary = summary_of(run)
    rate = next(count["value"] for count in summary["exercised"] if count["name"] == "rounds") / summary["seconds"]
    print(f"rounds that wait for an expiry, on Redis: {rate:,.0f} a second", flush=True)


def print_memory(seconds: int) -> None:
    samples = []
    with started_run(seconds, "--seed", "1") as process:
        for _ in range(4):
            time.sleep(0.24 * seconds)
            samples.append(resident_bytes(process.pid) / 1e6)
        operations = summary_of(process)["operations"]
    print(f"resident MB in each quarter of {seconds} s on the engine ({operations:,} operations):",
          *(f"{sample:.1f}" for sample in samples), f"(last to first {samples[-1] / samples[0]:.2f}x)")


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--seconds", type=int, default=2, help="of each short run")
    cli.add_argument("--memory-seconds", type=int, default=12, help="of the longer run")
    args = cli.parse_args()
    with running(redis_command()) as redis:
        print_rates(redis.port, args.seconds)
        print_overlap(redis.port, args.seconds)
    print_memory(args.memory_seconds)


if __name__ == "__main__":
    main()
