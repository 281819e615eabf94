#!/usr/bin/env python3
"""Shows one fault of a server that speaks the Redis protocol. Written by `redlin export`.

Usage: python3 THIS_FILE redis://[user:password@]host[:port][/db] | rediss://... | unix:///path[?db=N]

The exit code is 1 if the fault shows, 0 if it does not, and 2 if the script cannot tell.
It works on fresh keys, and removes them. REPRODUCE_SECONDS sets how long it keeps trying.
"""
from __future__ import annotations

import enum
import os
import random
import re
import socket
import ssl
import sys
import time
from dataclasses import dataclass, field
from typing import Sequence, Union
from urllib.parse import parse_qs, unquote, unquote_to_bytes, urlsplit


class Key(bytes):
    """An argument that gets a fresh prefix in each run."""


@dataclass
class Status:
    text: bytes


@dataclass
class Error:
    text: bytes


@dataclass
class Typed:
    """A value of a type that only RESP3 has. A map holds each key and then its value."""
    kind: bytes  # Its first byte on the wire.
    contents: Reply


class Null(enum.Enum):
    RESP3 = "(null)"
    STRING = "(nil)"
    ARRAY = "(nil array)"
    EITHER = "(nil of either kind)"


@dataclass
class Send:
    """Writes the numbered commands at once, no sooner than `at_ms` after the start."""
    client: int
    commands: dict[int, list[bytes]]
    at_ms: float = 0


@dataclass
class Read:
    """Reads replies up to that of a command. A run in which they come later than `by_ms` proves nothing."""
    client: int
    up_to: int
    by_ms: float | None = None
    # For a subscriber: its replies and messages, with None for any. The run ends if others come.
    values: list[Reply | None] | None = None


@dataclass
class Close:
    client: int
    waits: bool = False  # For the server to close its end too.
    by_ms: float | None = None


@dataclass
class Case:
    recorded_prefix: bytes  # What stands for the fresh prefix in the wrong replies.
    races: bool = False
    databases: list[int] = field(default_factory=list)  # Empty if it stays in the URL's.
    needs_empty_server: bytes = b""  # The reason.
    needs_empty_script_cache: bool = False
    needs_no_subscribers: bool = False
    needs_direct: bool = False  # A proxy may pass a command on after it has closed its connection.
    uses_functions: bool = False
    only_on: bytes = b""  # A server and version, if the replies are right on some other release.
    blocking_ms: int = 0


Reply = Union[int, bytes, Status, Error, Null, Typed, Sequence["Reply"]]
Step = Union[Send, Read, Close]

# ---- The case ----
STEPS: list[Step] = [Send(client=1, commands={1: [b"EXISTS", Key(b"k")]}), Read(client=1, up_to=1)]
WRONG: list[dict[int, Reply]] = [{1: 1}]
CASE = Case(recorded_prefix=b"")
# ---- End of the case ----

PATIENCE_S = 10  # A server that is silent for this long has hung.
RUNS_PER_CONNECTION = 4  # A server may keep two connections on one thread, where they never race.
# A correct server may turn a command down like this, and the steps then mean something else.
REFUSAL = re.compile(rb"\b(NOAUTH|NOPERM|OOM|READONLY|BUSY|LOADING|MISCONF|MASTERDOWN|NOREPLICAS|MOVED|ASK|TRYAGAIN|"
                     rb"NOPROTO|CROSSSLOT|CLUSTERDOWN)\b|"
                     rb"unknown (redis |sub)?command(?! .?NOSUCH)|DB index|cluster mode|"
                     rb"can't run this|ACL failure", re.IGNORECASE)


class Trouble(Exception):
    """The script cannot tell whether the server has the fault."""


class Breakdown(Exception):
    """The server closed a connection, or sent what is not a reply."""


class Silence(Breakdown):
    pass


class Connection:
    def __init__(self, address: str) -> None:
        url = urlsplit(address)
        if url.scheme == "unix":
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(PATIENCE_S)
            self.socket.connect(unquote(url.path))
        elif url.scheme in ("redis", "rediss") and url.hostname:
            self.socket = socket.create_connection((url.hostname, url.port or 6379), PATIENCE_S)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if url.scheme == "rediss":
                self.socket = ssl.create_default_context().wrap_socket(self.socket, server_hostname=url.hostname)
        else:
            raise Trouble("the URL must be redis://HOST, rediss://HOST or unix:///PATH")
        self.reader = self.socket.makefile("rb")
        self.unread: list[int] = []
        in_path = "" if url.scheme == "unix" else url.path.strip("/")
        self.database = int(in_path or parse_qs(url.query).get("db", ["0"])[0])
        if url.password is not None:
            user = [unquote_to_bytes(url.username)] if url.username else []
            if isinstance(self.call(b"AUTH", *user, unquote_to_bytes(url.password)), Error):
                raise Trouble("the server refused the user or the password")
        if self.database != 0:
            self.demand(b"SELECT", b"%d" % self.database)
        self.demand(b"PING")

    def close(self, waits: bool = False) -> None:
        if waits:
            socket.socket.shutdown(self.socket, socket.SHUT_WR)  # The plain socket's, as TLS has no half-close.
            while socket.socket.recv(self.socket, 65536):
                pass
        self.reader.close()
        self.socket.close()

    def read(self) -> Reply:
        try:
            line = self.reader.readline()
            kind, text = line[:1], line[1:-2]
            if not line.endswith(b"\n"):
                raise Breakdown("the server closed the connection")
            if line.endswith(b"\r\n") and kind in (b"+", b"-"):
                return Status(text) if kind == b"+" else Error(text)
            if line == b"_\r\n":
                return Null.RESP3
            if line in (b"#t\r\n", b"#f\r\n"):
                return Typed(kind, int(text == b"t"))
            if line.endswith(b"\r\n") and kind in (b",", b"("):
                return Typed(kind, text)
            if not re.fullmatch(rb"(:[+-]?\d{1,20}|[$*]-1|[$*=!%~>|]\d{1,10})\r\n", line):
                raise Breakdown(f"the server sent {line[:80]!r}, which is not a reply")
            return int(text) if kind == b":" else self.read_contents(kind, int(text))
        except socket.timeout:
            raise Silence("the server did not answer") from None

    def read_contents(self, kind: bytes, size: int) -> Reply:
        if size < 0:
            return Null.STRING if kind == b"$" else Null.ARRAY
        if kind in b"*%~>|":
            items = [self.read() for _ in range(size * 2 if kind in b"%|" else size)]
            if kind == b"|":  # Attributes, which come before the reply itself.
                return self.read()
            return items if kind == b"*" else Typed(kind, items)
        data = self.reader.read(size + 2)
        if data[size:] != b"\r\n":
            raise Breakdown("the server sent a string of another length than it announced")
        if kind == b"!":
            return Error(data[:size])
        return data[:size] if kind == b"$" else Typed(kind, data[:size])

    def call(self, *command: bytes) -> Reply:
        self.socket.sendall(encode([command], b""))
        return self.read()

    def demand(self, *command: bytes) -> Reply:
        reply = self.call(*command)
        if isinstance(reply, Error):
            raise Trouble(f"the server answered {command[0].decode()} with {reply.text!r}")
        return reply


def encode(commands: Sequence[Sequence[bytes]], prefix: bytes) -> bytes:
    parts = []
    for command in commands:
        parts.append(b"*%d\r\n" % len(command))
        for word in command:
            data = prefix + word if isinstance(word, Key) else word
            parts.append(b"$%d\r\n%b\r\n" % (len(data), data))
    return b"".join(parts)


def matches(reply: Reply, wrong: Reply, prefix: bytes) -> bool:
    if isinstance(reply, list) and isinstance(wrong, list):
        return len(reply) == len(wrong) and all(matches(*pair, prefix) for pair in zip(reply, wrong))
    if isinstance(reply, Typed) and isinstance(wrong, Typed):
        return reply.kind == wrong.kind and matches(reply.contents, wrong.contents, prefix)
    if isinstance(reply, Error) and isinstance(wrong, Error):
        return reply.text.split(b" ")[0] == wrong.text.split(b" ")[0]  # The rest differs between versions.
    if isinstance(reply, bytes):
        return reply.replace(prefix, CASE.recorded_prefix) == wrong
    return reply == wrong or (wrong is Null.EITHER and isinstance(reply, Null))


def refusal_in(reply: Reply | None) -> Error | None:
    if isinstance(reply, list):
        return next(filter(None, map(refusal_in, reply)), None)
    return reply if isinstance(reply, Error) and REFUSAL.search(reply.text) else None


def shuffled_steps() -> list[Step]:
    """Sends to different clients with nothing between them are concurrent, so either may go first."""
    steps = list(STEPS)
    for at in range(len(steps) - 1 if CASE.races else 0):
        first, second = steps[at:at + 2]
        if (isinstance(first, Send) and isinstance(second, Send) and first.client != second.client
                and first.at_ms == second.at_ms and random.random() < 0.5):
            steps[at:at + 2] = second, first
    return steps


class Reproducer:
    def __init__(self, address: str) -> None:
        self.address = address
        self.control = Connection(address)
        self.clients: dict[int, Connection] = {}
        self.commands = {number: command for step in STEPS if isinstance(step, Send)
                         for number, command in step.commands.items()}
        self.keys = {word for command in self.commands.values() for word in command if isinstance(word, Key)}
        self.prefix = b""
        self.replies: dict[int, Reply] = {}
        self.late = False
        self.received: list[Reply] = []  # By subscribers.
        self.names = {command[0].upper() for command in self.commands.values()}
        self.subscribes = any(name.endswith(b"SUBSCRIBE") for name in self.names)

    def check_server(self) -> None:
        if CASE.databases and self.control.database != 0:
            raise Trouble("this case chooses its own databases, so the URL must name none")
        if CASE.needs_empty_server:
            keyspace = self.control.demand(b"INFO", b"keyspace")
            if (not isinstance(keyspace, bytes) or re.search(rb"keys=[1-9]", keyspace)
                    or self.control.demand(b"KEYS", b"*") != []):
                raise Trouble(f"this case needs a server that holds no keys ({CASE.needs_empty_server.decode()})")
        if CASE.needs_no_subscribers and self.control.demand(b"PUBSUB", b"NUMPAT") != 0:
            raise Trouble("this case needs a server on which nobody subscribes to a pattern")
        if CASE.uses_functions and self.control.demand(b"FUNCTION", b"LIST") != []:
            raise Trouble("this case needs a server that holds no functions")

    def check_release(self) -> None:
        if not CASE.only_on:
            return
        info = self.control.demand(b"INFO", b"server")
        versions = dict(re.findall(rb"(valkey|redis)_version:(\d+\.\d+\.)", info if isinstance(info, bytes) else b""))
        url = urlsplit(self.address)
        own_port = b"tcp_port:%d\r" % (url.port or 6379)
        if CASE.needs_direct and url.scheme != "unix" and not (isinstance(info, bytes) and own_port in info):
            raise Trouble("the replies came, but are proved wrong only with no proxy before the server")
        name = b"valkey" if b"valkey" in versions else b"redis"
        if not CASE.only_on.startswith(name + b" " + versions.get(name, b"?")):
            raise Trouble(f"the replies came, but are proved wrong only for the release of {CASE.only_on!r}")

    def play(self) -> None:
        """Takes the steps once, on fresh keys."""
        self.prefix = b"redlin-case:{%b}:" % os.urandom(8).hex().encode()
        self.replies, self.late, self.received = {}, False, []
        if CASE.needs_empty_script_cache:
            self.control.demand(b"SCRIPT", b"FLUSH")
        for number in sorted({step.client for step in STEPS} - set(self.clients)):
            self.clients[number] = Connection(self.address)
            self.clients[number].socket.settimeout(PATIENCE_S + CASE.blocking_ms / 1000)
        # Encoded beforehand, so that racing sends follow each other closely.
        steps = [(step, encode(list(step.commands.values()), self.prefix) if isinstance(step, Send) else b"")
                 for step in shuffled_steps()]
        jitter_s = random.choice([0, 0, 20e-6, 200e-6]) if CASE.races else 0
        if CASE.races and random.random() < 0.25:
            time.sleep(0.0005)  # Lets the server's threads fall idle, so that they may wake on other cores.
        start = time.perf_counter()
        for step, data in steps:
            client = self.clients[step.client]
            if isinstance(step, Send):
                wait_until(max(start + step.at_ms / 1000, time.perf_counter() + random.random() * jitter_s))
                client.socket.sendall(data)
                client.unread += step.commands
            elif isinstance(step, Close):
                self.clients.pop(step.client).close(step.waits)
                self.note_time(step, start)
            elif not self.read_replies(client, step, start):
                return

    def read_replies(self, client: Connection, step: Read, start: float) -> bool:
        may_be_silent = step.by_ms is not None or step.values is not None
        if may_be_silent:
            client.socket.settimeout((step.by_ms or 0) / 1000 + 1)
        try:
            if step.values is not None and not self.read_values(client, step.up_to, step.values):
                return False
            while client.unread and client.unread[0] <= step.up_to:
                self.replies[client.unread[0]] = client.read()
                client.unread.pop(0)
        except Silence:
            if not may_be_silent:
                raise
            return False  # A correct server may leave a client waiting where the faulty one served it.
        self.note_time(step, start)
        return True

    def note_time(self, step: Read | Close, start: float) -> None:
        self.late |= step.by_ms is not None and time.perf_counter() - start > step.by_ms / 1000

    def read_values(self, client: Connection, up_to: int, values: list[Reply | None]) -> bool:
        for expected in values:
            value = client.read()
            refusal = refusal_in(value)
            if refusal and not refusal_in(expected):
                raise Trouble(f"the server refused a subscriber's command with {refusal.text!r}")
            if expected is not None and not matches(value, expected, self.prefix):
                return False
            self.received.append(value)
        client.unread = [number for number in client.unread if number > up_to]
        return True

    def look_for_extra_replies(self) -> None:
        for client in [] if self.subscribes else self.clients.values():
            reply = self.prefix if client.unread else client.call(b"ECHO", self.prefix)
            if reply not in (self.prefix, Status(b"QUEUED")) and not refusal_in(reply):
                raise Breakdown(f"the server sent one reply too many: {reply!r:.200}")

    def wrong_replies(self) -> dict[int, Reply] | None:
        """The set of WRONG that this run gave, if any."""
        for number, reply in self.replies.items():
            refusal = refusal_in(reply)
            if refusal and not any(refusal_in(wrong.get(number)) for wrong in WRONG):
                raise Trouble(f"the server refused command {number} with {refusal.text!r}")
        if len(self.received) < sum(len(step.values or []) for step in STEPS if isinstance(step, Read)):
            return None
        return next((wrong for wrong in WRONG if all(
            number in self.replies and matches(self.replies[number], reply, self.prefix)
            for number, reply in wrong.items())), None)

    def clean(self, reconnect: bool) -> None:
        """Removes the run's keys, and every connection that it may have left in some state."""
        unsettled = any(isinstance(step, Close) for step in STEPS) or any(c.unread for c in self.clients.values())
        changed = self.subscribes or CASE.databases or self.names & {b"WATCH", b"MULTI", b"HELLO", b"CLIENT"}
        if reconnect or unsettled or changed:
            while self.clients:
                self.clients.popitem()[1].close()
        if unsettled:
            time.sleep(0.02)  # A command whose reply was not read may still be on its way.
        if CASE.uses_functions:
            self.control.demand(b"FUNCTION", b"FLUSH")
        if CASE.needs_empty_server:
            self.control.demand(b"FLUSHALL")
        elif self.keys:
            for database in CASE.databases or [self.control.database]:
                if len(CASE.databases) < 2 or self.control.call(b"SELECT", b"%d" % database) == Status(b"OK"):
                    self.control.demand(b"DEL", *(self.prefix + key for key in self.keys))

    def describe(self, wrong: dict[int, Reply]) -> str:
        text = "".join(f"\n  command {number}: {self.commands[number]!r:.300}"
                       f"\n    answered {self.replies[number]!r:.300}" for number in wrong if number in self.replies)
        return text + "".join(f"\n  a subscriber got {value!r:.300}" for value in self.received)

    def search(self, seconds: float) -> str | None:
        """Plays again and again. Returns how the fault showed, if it did."""
        deadline = time.monotonic() + seconds
        runs = too_late = 0
        while runs == 0 or time.monotonic() < deadline:
            runs += 1
            try:
                self.play()
                wrong = self.wrong_replies()
                if not WRONG:
                    self.look_for_extra_replies()
                self.clean(reconnect=runs % RUNS_PER_CONNECTION == 0)
            except (Breakdown, ConnectionError, socket.timeout) as error:
                if WRONG:
                    raise
                return f"in run {runs}: {error}"
            if wrong is not None and not self.late:
                self.check_release()
                return f"in run {runs}:" + self.describe(wrong)
            too_late += wrong is not None
        if too_late == runs:
            raise Trouble("the replies came, but always too late to prove the fault; try nearer to the server")
        print(f"The fault did not show in {runs} runs.")
        if WRONG and not CASE.races:  # A reply may be wrong in another way, which only a reader can tell.
            print("In the last:" + self.describe(WRONG[0]))
        return None


def wait_until(moment: float) -> None:
    while (left := moment - time.perf_counter()) > 0:
        if left > 0.0005:  # A sleep is too coarse for less.
            time.sleep(left - 0.0003)


def main() -> int:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        print(__doc__, file=sys.stderr)
        return 2
    reproducer = Reproducer(sys.argv[1])
    reproducer.check_server()
    try:
        shown = reproducer.search(float(os.environ.get("REPRODUCE_SECONDS", 20 if CASE.races else 1)))
    finally:
        try:
            reproducer.control.socket.settimeout(1)
            reproducer.clean(reconnect=True)
        except (Breakdown, Trouble, OSError):
            print(f"Keys that start with {reproducer.prefix.decode()} may be left.", file=sys.stderr)
    if shown:
        print("The fault showed " + shown)
    return 1 if shown else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Exception, KeyboardInterrupt) as failure:  # Python's own exit code for these would be 1.
        # The message of a ValueError may quote the URL, with its password.
        reason = "the URL or REPRODUCE_SECONDS is not valid" if type(failure) is ValueError else failure
        print(f"Cannot tell: {str(reason) or type(failure).__name__}", file=sys.stderr)
        sys.exit(2)
