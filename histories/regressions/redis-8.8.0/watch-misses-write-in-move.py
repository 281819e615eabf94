#!/usr/bin/env python3
"""While a slot migrates, WATCH misses a write that creates the watched key on the importing node.

Usage: watch-misses-write-in-move.py [REDIS_SERVER [FIRST_PORT]]. Needs redis-py. Exits with 1 if EXEC commits.
"""
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from typing import Any

import redis


def connect(port: int) -> Any:
    connection = redis.Connection(host="127.0.0.1", port=port)

    def call(*words: object) -> Any:
        connection.send_command(*words)
        return connection.read_response()

    return call


def main(program: str = "redis-server", first_port: str = "7301") -> int:
    ports = [int(first_port), int(first_port) + 1]
    with ExitStack() as stack:
        for port in ports:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder, "--cluster-enabled", "yes"]
            stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).kill)
        time.sleep(0.5)
        source, target, watcher = connect(ports[0]), connect(ports[1]), connect(ports[0])
        source("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        target("CLUSTER", "MEET", "127.0.0.1", ports[0])
        while any(b"cluster_state:ok" not in node("CLUSTER", "INFO") for node in (source, target)):
            time.sleep(0.1)

        watcher("SET", "{a}data", 1)
        watcher("WATCH", "{a}lock")
        slot = source("CLUSTER", "KEYSLOT", "{a}")
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source("CLUSTER", "MYID"))
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target("CLUSTER", "MYID"))
        # The source answers a write of a missing key with ASK, so any client would go on like this.
        target("ASKING")
        target("SET", "{a}lock", "taken")
        watcher("MULTI")
        watcher("SET", "{a}data", 2)
        reply = watcher("EXEC")
    print("EXEC aborted" if reply is None else "EXEC committed, although the watched key was written")
    return 0 if reply is None else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
