"""Starts the engine and its rivals on loopback, and reads what they cost."""
import argparse
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Server:
    pid: int
    port: int

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=120)

    def ask(self, commands: Sequence[Sequence[str]]) -> bytes:
        return self.exchange(encode(commands))

    def exchange(self, request: bytes) -> bytes:
        with self.connect() as connection:
            connection.sendall(request)
            return drain(connection)

    def name(self) -> str:
        versions = dict(re.findall(r"(redis|valkey|redlin)_version:(\d+\.\d+)", self.ask([["INFO"]]).decode()))
        if "redlin" in versions:
            return "engine"
        return f"Valkey {versions['valkey']}" if "valkey" in versions else f"Redis {versions['redis']}"

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, so that a slow load generator hides nothing."""
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def add_rivals_option(cli: argparse.ArgumentParser) -> None:
    cli.add_argument("--against", nargs="+", default=os.environ.get("REDLIN_RIVALS", "redis-server").split(os.pathsep),
                     metavar="PROGRAM", help="the Redis or Valkey servers to compare with")


def redlin() -> str:
    return os.path.abspath(os.environ.get("REDLIN", "build/redlin"))


def redis_command(program: str = "redis-server") -> list[str]:
    return [os.path.abspath(program) if os.sep in program else program, "--bind", "127.0.0.1", "--save", ""]


def contenders(rivals: Sequence[str]) -> list[list[str]]:
    """The engine's command line, and then each rival's."""
    return [[redlin(), "serve"]] + [redis_command(rival) for rival in rivals]


@contextmanager
def running(command: Sequence[str]) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [*command, "--port", str(port)], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            server = Server(process.pid, port)
            while process.poll() is None:
                try:
                    server.connect().close()
                    break
                except ConnectionRefusedError:
                    time.sleep(0.01)
            else:
                raise SystemExit(f"{command[0]} did not start")
            yield server
        finally:
            process.kill()


def encode(commands: Sequence[Sequence[str]]) -> bytes:
    """A pipeline that ends with PING, which drain() waits for."""
    return "".join(f"*{len(command)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in command)
                   for command in [*commands, ["PING"]]).encode()


def drain(connection: socket.socket) -> bytes:
    replies = bytearray()
    while not replies.endswith(b"+PONG\r\n"):
        piece = connection.recv(1 << 16)
        if not piece:
            raise SystemExit("the server closed the connection")
        replies += piece
    return bytes(replies)
