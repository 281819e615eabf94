"""Proxies on loopback that change what passes, or where it goes."""
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from servers import Server


def relay(source: socket.socket, sink: socket.socket, change: Callable[[bytes], bytes]) -> None:
    with suppress(OSError):
        while piece := source.recv(1 << 16):
            sink.sendall(change(piece))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def accepting(serve: Callable[[socket.socket], None]) -> Iterator[int]:
    """Serves each connection on a thread of its own, and gives the port."""
    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@dataclass
class Forwarder:
    upstream: Server  # Of new connections.
    port: int = 0


@contextmanager
def forwarding(server: Server, change: Callable[[bytes], bytes] = bytes) -> Iterator[Forwarder]:
    proxy = Forwarder(server)

    def serve(client: socket.socket) -> None:
        with client, proxy.upstream.connect() as upstream:
            for side in (client, upstream):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=relay, args=(client, upstream, change), daemon=True).start()
            relay(upstream, client, bytes)

    with accepting(serve) as proxy.port:
        yield proxy


@contextmanager
def losing_one_write(server: Server, write: str) -> Iterator[int]:
    """Gives the proxy's port. `write` matches the bytes of a request, and its one group the key.

    The command runs on a copy of its key, and so is acknowledged as usual.
    """
    not_yet = threading.Lock()

    def redirect(piece: bytes) -> bytes:
        found = re.search(write.encode(), piece, re.DOTALL)
        if not found or not not_yet.acquire(blocking=False):
            return piece
        copy = b"!" + found[1][1:]
        server.ask([["COPY", found[1].decode(), copy.decode()]])
        return piece[:found.start(1)] + copy + piece[found.end(1):]

    with forwarding(server, redirect) as proxy:
        yield proxy.port
