"""A link between a primary and its replica, which can change or hold back the commands that pass over it."""
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader

from lossy_proxy import accepting, relay
from servers import Server

# Gives the words that go on in a command's place, or none.
Change = Callable[[list[bytes]], list[bytes]]


def pass_handshake(primary: BufferedReader, replica: socket.socket) -> None:
    """Up to the end of the snapshot, which must be sent with its length."""
    while line := primary.readline():
        replica.sendall(line)
        if line.startswith(b"+CONTINUE"):
            return
        if line.startswith(b"$"):
            return replica.sendall(primary.read(int(line[1:])))


def pass_commands(primary: BufferedReader, replica: socket.socket, change: Change) -> None:
    while line := primary.readline():
        if not line.startswith(b"*"):
            continue
        words = [primary.read(int(primary.readline()[1:]) + 2)[:-2] for _ in range(int(line[1:]))]
        if words := change(words):
            replica.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words))


@contextmanager
def link_to(primary: Server, change: Change) -> Iterator[int]:
    """Gives the port that the replica must connect to."""
    primary.ask([["CONFIG", "SET", "repl-diskless-sync", "no"]])

    def serve(replica: socket.socket) -> None:
        with suppress(OSError, ValueError), replica, primary.connect() as upstream:
            replica.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=relay, args=(replica, upstream, bytes), daemon=True).start()
            stream = upstream.makefile("rb")
            pass_handshake(stream, replica)
            pass_commands(stream, replica, change)

    with accepting(serve) as port:
        yield port
