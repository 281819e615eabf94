#!/usr/bin/env python3
"""Records a concurrent history from a real Redis, with no help from the product.

Every reply comes from the server, so a history is linearizable unless --corrupt spoils it.
The tool starts its own redis-server on a private Unix socket and stops it afterwards.

  live       real overlap and real clock readings
  scattered  a seeded virtual clock puts each effect anywhere inside its interval, so neither
             call order nor return order gives the answer away; the same seed, the same file
"""
import argparse
import heapq
import itertools
import random
import sys
from collections.abc import Callable, Generator, Iterator

from recording import (FIRST_LINE, Command, Connection, Op, Program, Reply, history_lines, operation_line, record_live,
                       serving)

Commands = Generator[Command, Reply, None]

TAKE = ("local n = tonumber(redis.call('GET', KEYS[1]) or '0') "
        "if n < tonumber(ARGV[1]) then return -1 end return redis.call('DECRBY', KEYS[1], ARGV[1])")
HALF_DONE = "redis.call('INCRBY', KEYS[1], ARGV[1]) return redis.call('INCR', KEYS[2])"


class Client:
    """One connection, and the commands that it sends."""

    def __init__(self, name: int, path: str, commands: Commands) -> None:
        self.name, self.commands, self.call = name, commands, 0
        self.command = next(commands)
        self.connection = Connection(path)


def program(name: int, rng: random.Random, keys: int, backlog: bool) -> Commands:
    """Yields commands and receives their replies, for ever."""
    def key(kind: str) -> str:
        return f"{kind}:{rng.randrange(keys)}"

    for serial in range(sys.maxsize):
        fresh, amount, roll = f"{name}-{serial}", str(rng.randint(1, 99)), rng.random()
        if roll < 0.15:
            yield ["GET", key("name")]
        elif roll < 0.27:
            yield ["SET", key("name"), fresh]
        elif roll < 0.37:
            yield ["INCRBY", key("stock"), amount]
        elif roll < 0.45:
            yield ["MGET", key("stock"), key("stock"), key("name")]
        elif roll < (0.52 if backlog else 0.46):
            yield ["RPUSH", key("queue"), fresh]
        elif roll < 0.58:
            yield ["LPOP", key("queue")]
        elif roll < 0.73:
            stock = key("stock")
            yield ["WATCH", stock]
            seen = yield ["GET", stock]
            yield ["MULTI"]
            yield ["SET", stock, str(int(seen or 0) + int(amount))]
            yield ["SET", key("name"), fresh]
            yield ["EXEC"]
        elif roll < 0.83:
            yield ["MULTI"]
            yield ["DECRBY", key("stock"), amount]
            yield ["INCRBY", key("stock"), amount]
            yield ["EXEC"]
        elif roll < 0.88:
            yield ["MULTI"]
            yield ["INCRBY", key("stock"), amount]
            yield ["INCR", "word"]
            yield ["RPUSH", key("queue"), fresh]
            yield ["EXEC"]
        elif roll < 0.97:
            yield ["EVAL", TAKE, "1", key("stock"), amount]
        else:
            yield ["EVAL", HALF_DONE, "2", key("stock"), "word", amount]


def one_at_a_time(commands: Commands) -> Program:
    reply = None
    while True:
        (reply,) = yield [commands.send(reply)]


def scattered(clients: list[Client], count: int, rng: random.Random, lost: float,
              connect: Callable[[], Client]) -> Iterator[Op]:
    def delay() -> int:
        return 1 + int(rng.expovariate(1 / 50_000))

    def invoke(slot: int, now: int) -> None:
        clients[slot].call = now
        heapq.heappush(effects, (now + delay(), slot))

    effects: list[tuple[int, int]] = []
    for slot in range(len(clients)):
        invoke(slot, 1000 + delay())
    for _ in range(count):
        now, slot = heapq.heappop(effects)
        client, returned = clients[slot], now + delay()
        if rng.random() < lost:
            if rng.random() < 0.5:
                client.connection.ask(client.command)
            client.connection.socket.close()
            clients[slot] = connect()
            yield Op(client.name, client.call, returned, client.command, None, lost=True)
        else:
            reply = client.connection.ask(client.command)
            yield Op(client.name, client.call, returned, client.command, reply)
            client.command = client.commands.send(reply)
        invoke(slot, returned + 1000)


def pipeline(ops: list[Op], depth: int) -> None:
    """Widens each client's intervals as if it had sent `depth` commands a write."""
    answered: dict[int, list[Op]] = {}
    for op in ops:
        if not op.lost:
            answered.setdefault(op.client, []).append(op)
    for own in answered.values():
        for first in range(0, len(own), depth):
            burst = own[first:first + depth]
            call, returned = burst[0].call, burst[-1].end
            for op in burst:
                op.call, op.end = call, returned


def make_stale(ops: list[Op]) -> int:
    """Has one late GET return a value that a finished write had already replaced."""
    for at in range(len(ops) * 9 // 10, len(ops)):
        read = ops[at]
        if read.command[0] != "GET" or not read.command[1].startswith("name") or read.lost:
            continue
        before = read.call
        writes = []
        for op in reversed(ops[:at]):
            if op.command[:2] == ["SET", read.command[1]] and op.reply == {"status": "OK"} and op.end < before:
                writes.append(op)
                before = op.call
                if len(writes) == 2:
                    read.reply = op.command[2]
                    return at
    sys.exit("the history is too short to corrupt")


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("--server", default="redis-server", help="the server program to start")
    cli.add_argument("--schedule", choices=["live", "scattered"], default="scattered")
    cli.add_argument("--clients", type=int, default=16)
    cli.add_argument("--keys", type=int, default=8, help="keys of each of the three kinds")
    cli.add_argument("--ops", type=int, default=10_000)
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument("--lost", type=float, default=0, help="share of operations with no reply (scattered only)")
    cli.add_argument("--pipeline", type=int, default=1, help="commands that share one interval")
    cli.add_argument("--backlog", action="store_true", help="fill the lists faster than they drain")
    cli.add_argument("--corrupt", action="store_true", help="plant one stale read near the end")
    args = cli.parse_args()
    rng, names = random.Random(args.seed), itertools.count(1)

    def commands_of(name: int) -> Commands:
        return program(name, random.Random(rng.random()), args.keys, args.backlog)

    with serving(args.server) as path:
        def connect() -> Client:
            name = next(names)
            return Client(name, path, commands_of(name))

        setup = ["SET", "word", "abc"]
        ops = [Op(0, 0, 1, setup, Connection(path).ask(setup))]
        if args.schedule == "live":
            programs = {name: one_at_a_time(commands_of(name)) for name in range(1, args.clients + 1)}
            ops += record_live(path, programs, args.ops - 1)
        else:
            ops += scattered([connect() for _ in range(args.clients)], args.ops - 1, rng, args.lost, connect)
    pipeline(ops, args.pipeline)
    if args.corrupt:
        print(f"stale read planted on line {make_stale(ops) + FIRST_LINE}", file=sys.stderr)
    sys.stdout.writelines(history_lines(map(operation_line, ops)))


if __name__ == "__main__":
    main()
