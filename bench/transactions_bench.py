#!/usr/bin/env python3
"""Transactions for each second of server CPU: the engine with its default settings, beside Redis.

The servers take short turns, so that all meet the same noise, and each figure is a median. Every turn is checked:
no increment may be lost.
"""
import argparse
import random
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from servers import Server, add_rivals_option, contenders, drain, encode, running

MOVE = ("local n = tonumber(redis.call('GET', KEYS[1]) or '0') redis.call('SET', KEYS[1], n - 1) "
        "return redis.call('INCR', KEYS[2])")
KEYS, CONNECTIONS = 1000, 16
GOALS = {32: "2-3x", 1: "1x"}
WORKLOADS: dict[str, Callable[[str, str], list[list[str]]]] = {
    "multi": lambda a, b: [["MULTI"], ["DECR", a], ["INCR", b], ["EXEC"]],
    "watch": lambda a, b: [["WATCH", f"w{a}"], ["GET", f"w{a}"], ["MULTI"], ["DECR", a], ["INCR", b], ["EXEC"]],
    "lua": lambda a, b: [["EVAL", MOVE, "2", a, b]],
}


def make_batches(workload: str, depth: int) -> list[bytes]:
    rng = random.Random(1)

    def transaction() -> list[list[str]]:
        return WORKLOADS[workload](f"from{rng.randrange(KEYS)}", f"to{rng.randrange(KEYS)}")

    return [encode([step for _ in range(depth) for step in transaction()]) for _ in range(257)]


def increments(server: Server) -> int:
    counters = server.ask([["MGET"] + [f"to{key}" for key in range(KEYS)]])
    return sum(int(line) for line in counters.split() if line.isdigit())


def measure(server: Server, batches: Sequence[bytes], depth: int, seconds: float) -> float:
    stored_before = increments(server)
    with ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(CONNECTIONS)]
        sent, before, stop = 0, server.cpu_seconds(), time.monotonic() + seconds
        while time.monotonic() < stop:
            for connection in connections:
                connection.sendall(batches[sent % len(batches)])
                sent += 1
            for connection in connections:
                drain(connection)
        spent = server.cpu_seconds() - before
    stored = increments(server) - stored_before
    if stored != sent * depth:
        raise SystemExit(f"{server.name()}: {sent * depth} increments sent, {stored} stored")
    return sent * depth / spent


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    add_rivals_option(cli)
    cli.add_argument("--depths", type=int, nargs="+", default=[32, 1], help="transactions in one write")
    cli.add_argument("--turns", type=int, default=9)
    cli.add_argument("--seconds", type=float, default=0.12, help="of each turn")
    args = cli.parse_args()
    with ExitStack() as stack:
        servers = [stack.enter_context(running(command)) for command in contenders(args.against)]
        print(f"{'workload':<9}{'depth':>6}", *(f"{server.name():>11}" for server in servers), "  to best  goal")
        for depth in args.depths:
            for workload in WORKLOADS:
                batches = make_batches(workload, depth)
                turns = [[measure(server, batches, depth, args.seconds) for server in servers]
                         for _ in range(args.turns)]
                rates = [statistics.median(column) for column in zip(*turns)]
                print(f"{workload:<9}{depth:>6}", *(f"{rate:>11,.0f}" for rate in rates),
                      f"{rates[0] / max(rates[1:]):>8.2f}x{GOALS.get(depth, ''):>6}", flush=True)


if __name__ == "__main__":
    main()
