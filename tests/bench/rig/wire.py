"""A relay that reads PostgreSQL's protocol, to count a replica's statements and to hold them up."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Condition, Thread

# Query and Execute.
STATEMENTS = (b"Q", b"E")


class Wire:
    def __init__(self) -> None:
        self.port = 0
        self.statements = 0
        # The count at which nothing more passes.
        self.limit: int | None = None
        self.change = Condition()

    @contextmanager
    def holding_after(self, statements: int) -> Iterator[None]:
        """Lets so many more through, and then nothing until the block ends."""
        with self.change:
            self.limit = self.statements + statements
        try:
            yield
        finally:
            with self.change:
                self.limit = None
                self.change.notify_all()

    def comes_to_hold(self, seconds: float) -> bool:
        with self.change:
            return self.change.wait_for(lambda: self.statements == self.limit, seconds)

    def pass_on(self, client: BufferedReader, server: socket.socket) -> None:
        # The first message alone has no type.
        server.sendall(read_message(client))
        while kind := client.read(1):
            message = kind + read_message(client)
            with self.change:
                self.change.wait_for(lambda: self.statements != self.limit)
                self.statements += kind in STATEMENTS
                self.change.notify_all()
            server.sendall(message)


def read_message(client: BufferedReader) -> bytes:
    """Its length, which counts itself, and the rest."""
    length = client.read(4)
    return length + client.read(max(0, int.from_bytes(length) - 4))


@contextmanager
def tapped(target: int) -> Iterator[Wire]:
    """A way to the database at that port, for connections without TLS."""
    wire = Wire()

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            with (
                socket.create_connection(("127.0.0.1", target)) as server,
                suppress(OSError),
            ):
                for end in [server, self.request]:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                Thread(target=copy, args=[server, self.request], daemon=True).start()
                wire.pass_on(self.request.makefile("rb"), server)
                server.shutdown(socket.SHUT_RDWR)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        relay.daemon_threads = True
        wire.port = relay.server_address[1]
        Thread(target=relay.serve_forever).start()
        try:
            yield wire
        finally:
            relay.shutdown()


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
