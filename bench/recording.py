"""Runs clients against a real Redis and writes down what they saw, with no help from the product."""
import contextlib
import itertools
import json
import selectors
import socket
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

Reply = Any
Command = list[str]
Burst = list[Command]  # Sent in one write.
Program = Generator[Burst, list[Reply], None]  # Yields bursts and receives their replies, for ever.

ORIGIN_NS = time.monotonic_ns()
FIRST_LINE = 2  # Of the first operation, after the header.


@dataclass
class Op:
    client: int
    call: int
    end: int
    command: Command
    reply: Reply
    lost: bool = False  # Then `end` and `reply` mean nothing.


def now_ns() -> int:
    return time.monotonic_ns() - ORIGIN_NS


class Incomplete(Exception):
    """The buffer does not hold a whole reply yet."""


def parse(buffer: bytes, at: int = 0) -> tuple[Reply, int]:
    end = buffer.find(b"\r\n", at)
    if end < 0:
        raise Incomplete
    kind, line, at = buffer[at:at + 1], buffer[at + 1:end].decode(), end + 2
    if kind in b"+-":
        return {"status" if kind == b"+" else "error": line}, at
    size = int(line)
    if kind == b":":
        return size, at
    if size < 0:
        return None, at
    if kind == b"$":
        if len(buffer) < at + size + 2:
            raise Incomplete
        return buffer[at:at + size].decode(), at + size + 2
    items = []
    for _ in range(size):
        item, at = parse(buffer, at)
        items.append(item)
    return items, at


class Connection:
    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.buffer = b""
        self.burst: Burst = []
        self.call = 0

    def send(self, burst: Burst) -> None:
        text = "".join(f"*{len(c)}\r\n" + "".join(f"${len(a)}\r\n{a}\r\n" for a in c) for c in burst)
        self.burst, self.call = burst, now_ns()
        self.socket.sendall(text.encode())

    def receive(self) -> list[Reply] | None:
        """Reads once, and gives the replies if the whole burst is answered."""
        data = self.socket.recv(1 << 18)
        if not data:
            raise ConnectionError("the server closed the connection")
        self.buffer += data
        replies, at = [], 0
        try:
            for _ in self.burst:
                reply, at = parse(self.buffer, at)
                replies.append(reply)
        except Incomplete:
            return None
        self.buffer = b""
        return replies

    def ask(self, command: Command) -> Reply:
        self.send([command])
        while (replies := self.receive()) is None:
            pass
        return replies[0]


@contextlib.contextmanager
def serving(program: str) -> Iterator[str]:
    """Starts a server on a private Unix socket, and gives the socket's path."""
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        server = subprocess.Popen([program, "--port", "0", "--unixsocket", path, "--save", "", "--dir", folder],
                                  stdout=subprocess.DEVNULL)
        try:
            for _ in range(500):
                with socket.socket(socket.AF_UNIX) as probe:
                    if probe.connect_ex(path) == 0:
                        break
                time.sleep(0.01)
            yield path
        finally:
            server.terminate()
            server.wait()


def server_name(path: str) -> str:
    info = Connection(path).ask(["INFO", "server"])
    fields = dict(line.split(":", 1) for line in info.splitlines() if ":" in line)
    return f"valkey {fields['valkey_version']}" if "valkey_version" in fields else f"redis {fields['redis_version']}"


def record_live(path: str, programs: dict[int, Program], count: int) -> list[Op]:
    """Runs each client's program on a connection of its own. The operations are in the order of their returns."""
    ops: list[Op] = []
    with selectors.DefaultSelector() as selector:
        for client, connection in [(client, Connection(path)) for client in programs]:
            selector.register(connection.socket, selectors.EVENT_READ, (client, connection))
            connection.send(next(programs[client]))
        while selector.get_map():
            ready = selector.select(timeout=10)
            if not ready:
                raise TimeoutError("the server does not answer")
            for key, _ in ready:
                client, connection = key.data
                if (replies := connection.receive()) is None:
                    continue
                end = now_ns()
                ops += (Op(client, connection.call, end, c, r) for c, r in zip(connection.burst, replies))
                if len(ops) < count:
                    connection.send(programs[client].send(replies))
                else:
                    selector.unregister(connection.socket)
                    connection.socket.close()
    return ops


def operation_line(op: Op) -> str:
    fields = {"client": op.client, "call": op.call, "return": None if op.lost else op.end, "command": op.command}
    return json_line(fields if op.lost else {**fields, "reply": op.reply})


def json_line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, separators=(",", ":")) + "\n"


def history_lines(operation_lines: Iterable[str], **header: Any) -> Iterator[str]:
    first = json_line({"format": "redlin-history", "version": 1, "end_marker": True, **header})
    return itertools.chain([first], operation_lines, [json_line({"event": "end"})])
