#!/usr/bin/env python3
"""Transactions for each second of server CPU: the engine with its default settings, beside Redis.

The servers take turns, each figure is a median of three, and every run is checked: no increment may be lost.
"""
import argparse
import random
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from servers import add_rivals_option, contenders, drain, encode, running

MOVE = ("local n = tonumber(redis.call('GET', KEYS[1]) or '0') redis.call('SET', KEYS[1], n - 1) "
        "return redis.call('INCR', KEYS[2])")
KEYS, CONNECTIONS = 1000, 16
WORKLOADS: dict[str, Callable[[str, str], list[list[str]]]] = {
    "multi": lambda a, b: [["MULTI"], ["DECR", a], ["INCR", b], ["EXEC"]],
    "watch": lambda a, b: [["WATCH", f"w{a}"], ["GET", f"w{a}"], ["MULTI"], ["DECR", a], ["INCR", b], ["EXEC"]],
    "lua": lambda a, b: [["EVAL", MOVE, "2", a, b]],
}


def measure(command: Sequence[str], workload: str, depth: int, seconds: float) -> float:
    rng = random.Random(1)

    def transaction() -> list[list[str]]:
        return WORKLOADS[workload](f"from{rng.randrange(KEYS)}", f"to{rng.randrange(KEYS)}")

    batches = [encode([step for _ in range(depth) for step in transaction()]) for _ in range(257)]
    with running(command) as server, ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(CONNECTIONS)]
        sent, before, stop = 0, server.cpu_seconds(), time.monotonic() + seconds
        while time.monotonic() < stop:
            for connection in connections:
                connection.sendall(batches[sent % len(batches)])
                sent += 1
            for connection in connections:
                drain(connection)
        spent = server.cpu_seconds() - before
        connections[0].sendall(encode([["MGET"] + [f"to{key}" for key in range(KEYS)]]))
        stored = sum(int(line) for line in drain(connections[0]).split() if line.isdigit())
        if stored != sent * depth:
            raise SystemExit(f"{command[0]}: {sent * depth} increments sent, {stored} stored")
    return sent * depth / spent


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    add_rivals_option(cli)
    cli.add_argument("--depths", type=int, nargs="+", default=[32, 1], help="transactions in one write")
    cli.add_argument("--seconds", type=float, default=0.5)
    args = cli.parse_args()
    print(f"{'workload':<9}{'depth':>6}{'engine':>12}{'best rival':>12}{'ratio':>8}")
    for depth in args.depths:
        for workload in WORKLOADS:
            turns = [[measure(command, workload, depth, args.seconds) for command in contenders(args.against)]
                     for _ in range(3)]
            engine, *rivals = (statistics.median(rates) for rates in zip(*turns))
            print(f"{workload:<9}{depth:>6}{engine:>12,.0f}{max(rivals):>12,.0f}{engine / max(rivals):>7.2f}x",
                  flush=True)


if __name__ == "__main__":
    main()
