#!/usr/bin/env python3
"""With I/O threads and `appendfsync always`, Redis 8.8.0 acknowledges a write before it is in the AOF.

Usage: io-threads-lose-write.py [REDIS_SERVER [IO_THREADS]]. Exits with 1 if that happens within 20 seconds.
Each client sets a key, reads the reply, and then looks for the key in the AOF.
"""
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLIENTS = 8
missing: list[str] = []


def write_and_look(client: int, folder: Path, deadline: float) -> int:
    with socket.socket(socket.AF_UNIX) as connection, next(folder.glob("*/*.incr.aof")).open("rb") as log:
        connection.connect(str(folder / "socket"))
        count = 0
        while not missing and time.monotonic() < deadline:
            count += 1
            key = f"key-{client}-{count}."
            log.seek(0, 2)
            connection.sendall(f"SET {key} 1\r\n".encode())
            assert connection.recv(99) == b"+OK\r\n"
            if key.encode() not in log.read():
                missing.append(key)
        return count


def main(program: str = "redis-server", threads: str = "4") -> int:
    with tempfile.TemporaryDirectory() as folder:
        server = subprocess.Popen(
            [program, "--port", "0", "--unixsocket", f"{folder}/socket", "--dir", folder, "--io-threads", threads,
             "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"],
            stdout=subprocess.DEVNULL)
        try:
            time.sleep(1)
            deadline = time.monotonic() + 20
            with ThreadPoolExecutor(CLIENTS) as pool:
                total = sum(pool.map(lambda client: write_and_look(client, Path(folder), deadline), range(CLIENTS)))
        finally:
            server.kill()
            server.wait()
    print(f"{len(missing)} of {total} acknowledged writes were not yet in the AOF", *missing)
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
