#!/usr/bin/env python3
"""A BITFIELD whose writes all fail still creates or grows its key, and replicas never learn of that.

Usage: failed-bitfield-not-replicated.py [REDIS_SERVER [FIRST_PORT]]. Needs redis-py. Exits with 1 if they differ.
"""
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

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
        primary.set("later", 1)
        while not replica.exists("later"):
            time.sleep(0.1)
        values = primary.get("bits"), replica.get("bits")
    print("the primary holds {!r}, and the replica {!r}".format(*values))
    return 0 if values[0] == values[1] else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
