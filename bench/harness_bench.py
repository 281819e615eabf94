#!/usr/bin/env python3
"""Operations a second that `redlin run` generates, plays and checks, beside unpipelined redis-benchmark.

The contenders take turns, and each figure is a median of three.
"""
import argparse
import json
import os
import statistics
import subprocess
import tempfile

from servers import running


def unchecked_rate(port: int, seconds: int) -> float:
    command = ["redis-benchmark", "-p", str(port), "-c", "16", "-t", "set", "-n", str(100_000 * seconds), "--csv"]
    last_row = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]
    return float(last_row.split(",")[1].strip('"'))


def checked_rate(target: str, seed: int, seconds: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [os.environ.get("REDLIN", "build/redlin"), "run", "--target", target, "--seed", str(seed),
                   "--time", f"{seconds}s", "--json", "--out", out]
        summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    if summary["verdict"] != "pass":
        raise SystemExit(f"{' '.join(command)} ended as {summary['verdict']}")
    return float(summary["operations"] / summary["seconds"])


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--seconds", type=int, default=3, help="of each run")
    seconds = cli.parse_args().seconds

    with running(["redis-server", "--bind", "127.0.0.1", "--save", ""]) as redis:
        turns = [(unchecked_rate(redis.port, seconds), checked_rate(f"redis://127.0.0.1:{redis.port}", seed, seconds),
                  checked_rate("engine", seed, seconds)) for seed in (1, 2, 3)]
    rates = [statistics.median(column) for column in zip(*turns)]
    print(f"{'':32} {'a second':>10} {'ratio':>6} {'aim':>4}")
    names = ("redis-benchmark -c 16, unchecked", "redlin run on Redis", "redlin run on the engine")
    for name, rate, aim in zip(names, rates, ("", "1", "5")):
        print(f"{name:32} {rate:10,.0f} {rate / rates[0]:6.2f} {aim:>4}")


if __name__ == "__main__":
    main()
