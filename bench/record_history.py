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
import json
import random
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

Operation = dict[str, Any]
Program = Generator[list[str], Any, None]

TAKE = ("local n = tonumber(redis.call('GET', KEYS[1]) or '0') "
        "if n < tonumber(ARGV[1]) then return -1 end return redis.call('DECRBY', KEYS[1], ARGV[1])")
HALF_DONE = "redis.call('INCRBY', KEYS[1], ARGV[1]) return redis.call('INCR', KEYS[2])"


class Incomplete(Exception):
    """The buffer does not hold a whole reply yet."""


def parse(buf: bytes, at: int = 0) -> tuple[Any, int]:
    end = buf.find(b"\r\n", at)
    if end < 0:
        raise Incomplete
    kind, line, at = buf[at:at + 1], buf[at + 1:end].decode(), end + 2
    if kind in b"+-":
        return {"status" if kind == b"+" else "error": line}, at
    n = int(line)
    if kind == b":":
        return n, at
    if n < 0:
        return None, at
    if kind == b"$":
        if len(buf) < at + n + 2:
            raise Incomplete
        return buf[at:at + n].decode(), at + n + 2
    items = []
    for _ in range(n):
        item, at = parse(buf, at)
        items.append(item)
    return items, at


class Client:
    """One connection, and the program that it runs."""

    def __init__(self, name: int, path: str, program: Program) -> None:
        self.name, self.program, self.call = name, program, 0
        self.command = next(program)
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(path)

    def send(self) -> None:
        args = [a.encode() for a in self.command]
        self.sock.sendall(b"*%d\r\n" % len(args) + b"".join(b"$%d\r\n%s\r\n" % (len(a), a) for a in args))

    def read(self) -> Any:
        buf = b""
        while data := self.sock.recv(1 << 16):
            buf += data
            try:
                return parse(buf)[0]
            except Incomplete:
                pass
        raise ConnectionError("the server closed the connection")

    def finish(self, reply: Any, now: int) -> Operation:
        op = {"client": self.name, "call": self.call, "return": now, "command": self.command, "reply": reply}
        self.command = self.program.send(reply)
        return op


def prepare() -> Program:
    while True:
        yield ["SET", "word", "abc"]


def program(name: int, rng: random.Random, keys: int, backlog: bool) -> Program:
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


def live(clients: list[Client], count: int) -> Iterator[Operation]:
    start, ready = time.monotonic_ns() - 1000, selectors.DefaultSelector()

    def invoke(client: Client) -> None:
        client.call = time.monotonic_ns() - start
        client.send()

    for client in clients:
        ready.register(client.sock, selectors.EVENT_READ, client)
        invoke(client)
    unsent = count - len(clients)
    while ready.get_map():
        for event, _ in ready.select():
            client = event.data
            reply = client.read()
            yield client.finish(reply, time.monotonic_ns() - start)
            if unsent > 0:
                unsent -= 1
                invoke(client)
            else:
                ready.unregister(client.sock)


def scattered(clients: list[Client], count: int, rng: random.Random, lost: float,
              connect: Callable[[], Client]) -> Iterator[Operation]:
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
                client.send()
                client.read()
            client.sock.close()
            clients[slot] = connect()
            yield {"client": client.name, "call": client.call, "return": None, "command": client.command}
        else:
            client.send()
            yield client.finish(client.read(), returned)
        invoke(slot, returned + 1000)


def pipeline(ops: list[Operation], depth: int) -> None:
    """Widens each client's intervals as if it had sent `depth` commands a write."""
    answered: dict[int, list[Operation]] = {}
    for op in ops:
        if op["return"] is not None:
            answered.setdefault(op["client"], []).append(op)
    for own in answered.values():
        for first in range(0, len(own), depth):
            burst = own[first:first + depth]
            call, returned = burst[0]["call"], burst[-1]["return"]
            for op in burst:
                op["call"], op["return"] = call, returned


def make_stale(ops: list[Operation]) -> int:
    """Has one late GET return a value that a finished write had already replaced."""
    for at in range(len(ops) * 9 // 10, len(ops)):
        read = ops[at]
        if read["command"][0] != "GET" or not read["command"][1].startswith("name") or not read["return"]:
            continue
        before = read["call"]
        writes = []
        for op in reversed(ops[:at]):
            if op["command"][:2] == ["SET", read["command"][1]] and op.get("reply") == {"status": "OK"} \
                    and op["return"] < before:
                writes.append(op)
                before = op["call"]
                if len(writes) == 2:
                    read["reply"] = op["command"][2]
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
    rng, names = random.Random(args.seed), iter(range(sys.maxsize))
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        server = subprocess.Popen([args.server, "--port", "0", "--unixsocket", path, "--save", "", "--dir", folder],
                                  stdout=subprocess.DEVNULL)
        try:
            for _ in range(500):
                with socket.socket(socket.AF_UNIX) as probe:
                    if probe.connect_ex(path) == 0:
                        break
                time.sleep(0.01)

            def connect() -> Client:
                name = next(names)
                return Client(name, path, program(name, random.Random(rng.random()), args.keys, args.backlog))

            setup = Client(next(names), path, prepare())
            setup.send()
            ops = [setup.finish(setup.read(), 1)]
            clients = [connect() for _ in range(args.clients)]
            if args.schedule == "live":
                ops += live(clients, args.ops - 1)
            else:
                ops += scattered(clients, args.ops - 1, rng, args.lost, connect)
        finally:
            server.terminate()
            server.wait()
    pipeline(ops, args.pipeline)
    if args.corrupt:
        print(f"stale read planted on line {make_stale(ops) + 2}", file=sys.stderr)
    print('{"format":"redlin-history","version":1,"end_marker":true}')
    sys.stdout.writelines(json.dumps(op, separators=(",", ":")) + "\n" for op in ops)
    print('{"event":"end"}')


if __name__ == "__main__":
    main()
