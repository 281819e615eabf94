#!/usr/bin/env python3
"""Two commands that change a primary while they report no change, and so never reach its replicas.

A BITFIELD whose writes all fail creates its key. XDELEX DELREF of a deleted entry drops its pending entry.

Usage: not-replicated.py [REDIS_SERVER [FIRST_PORT]]. Needs redis-py. Exits with 1 if the servers differ.
"""
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress

import redis


def main(program: str = "redis-server", first_port: str = "7301") -> int:
    ports = [int(first_port), int(first_port) + 1]
    with ExitStack() as stack:
        for port in ports:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder,
                       "--repl-diskless-sync-delay", "0"]
            stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).kill)
        time.sleep(0.5)
        primary, replica = (redis.Redis("127.0.0.1", port, single_connection_client=True) for port in ports)
        replica.execute_command("REPLICAOF", "127.0.0.1", ports[0])
        while replica.info()["master_link_status"] != "up":
            time.sleep(0.1)

        primary.execute_command("BITFIELD", "bits", "OVERFLOW", "FAIL", "INCRBY", "u4", 0, -1)
        for line in ("XADD log 1-0 f v", "XGROUP CREATE log g 0", "XREADGROUP GROUP g c STREAMS log >", "XDEL log 1-0"):
            primary.execute_command(*line.split())
        with suppress(redis.ResponseError):  # Older releases and Valkey lack it.
            primary.execute_command("XDELEX", "log", "DELREF", "IDS", 1, "1-0")
        primary.set("later", 1)
        while not replica.exists("later"):
            time.sleep(0.1)
        values = [{"bits": node.get("bits"), "pending": node.xpending("log", "g")["pending"]}
                  for node in (primary, replica)]
    print("the primary holds {!r}, and the replica {!r}".format(*values))
    return 0 if values[0] == values[1] else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
