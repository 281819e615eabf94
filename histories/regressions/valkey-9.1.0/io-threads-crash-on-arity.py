#!/usr/bin/env python3
"""With I/O threads, Valkey 9.1.0 panics on a pipelined command that has too few arguments.

Usage: io-threads-crash-on-arity.py [VALKEY_SERVER [IO_THREADS]]. Exits with 1 if the server dies.
"""
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def encode(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


def main(program: str = "valkey-server", threads: str = "4") -> int:
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as connection:
        server = subprocess.Popen([program, "--port", "0", "--unixsocket", f"{folder}/socket", "--dir", folder,
                                   "--io-threads", threads, "--logfile", "log"])
        try:
            time.sleep(0.5)
            connection.connect(f"{folder}/socket")
            # The server uses its I/O threads only once it has been busy for a while.
            deadline = time.monotonic() + 2
            while time.monotonic() < deadline:
                connection.sendall(encode(b"EVAL", b"for i = 1, 1e7 do end", b"0"))
                connection.recv(99)
            connection.sendall(encode(b"PING") + encode(b"INCR"))
            reply = connection.recv(999)
        finally:
            server.kill()
            server.wait()
        panics = [line for line in Path(folder, "log").read_text(errors="replace").splitlines() if "Guru" in line]
    print(reply or "the server died", *panics, sep="\n")
    return 0 if reply else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
