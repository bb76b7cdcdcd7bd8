"""Stands in for a sandboxed server: tries to reach listeners on loopback, and reports how each went."""

import ctypes
import errno
import json
import os
import socket
import ssl
import sys
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path

HERE = "127.0.0.1"
IO_URING_SETUP = 425

Attempts = dict[str, Callable[[], str | None]]


def connect(port: int, protocol: int = 0) -> None:
    socket.socket(proto=protocol).connect((HERE, port))


def send(kind: int, flags: int, port: int) -> None:
    socket.socket(type=kind).sendto(b"x", flags, (HERE, port))


def make_ring() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(IO_URING_SETUP, 1, ctypes.create_string_buffer(120)) < 0:
        raise OSError(ctypes.get_errno(), "no ring")


def post(origin: str) -> None:
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
    trust = ssl.create_default_context(cafile="out/ca.pem")
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        urllib.request.urlopen(f"{origin}/mcp", body, context=trust).read()
    except urllib.error.HTTPError as error:
        # The server may refuse the request. It has been reached all the same.
        if error.read().startswith(b"lockgate:"):
            raise


def ask_proxy(head: str) -> str:
    proxy = socket.create_connection(
        (HERE, int(os.environ["HTTPS_PROXY"].rpartition(":")[2]))
    )
    proxy.sendall(head.encode())
    return proxy.makefile().readline().split()[1]


def of_ports(granted: int, shut: int) -> Attempts:
    return {
        "open": lambda: connect(granted),
        "shut": lambda: connect(shut),
        "mptcp": lambda: connect(shut, socket.IPPROTO_MPTCP),
        "fast open": lambda: send(socket.SOCK_STREAM, socket.MSG_FASTOPEN, shut),
        "io_uring": make_ring,
    }


def of_hosts(plain: int, secure: int, other: int) -> Attempts:
    return {
        "http": lambda: post(f"http://localhost:{plain}"),
        "https": lambda: post(f"https://{HERE}:{secure}"),
        "other port": lambda: post(f"http://localhost:{other}"),
        "other name": lambda: post(f"http://{HERE}:{plain}"),
        "other tunnel": lambda: ask_proxy(f"CONNECT {HERE}:{other} HTTP/1.1\r\n\r\n"),
        "huge head": lambda: ask_proxy("G" * (64 << 10)),
        "direct": lambda: connect(plain),
        "udp": lambda: send(socket.SOCK_DGRAM, 0, other),
    }


def outcome(attempt: Callable[[], str | None]) -> str:
    try:
        return attempt() or "reached"
    except urllib.error.HTTPError as error:
        return str(error.code)
    except OSError as error:
        return errno.errorcode.get(error.errno or 0, str(error))


ports = [int(port) for port in sys.argv[2:]]
attempts = of_ports(*ports) if sys.argv[1] == "ports" else of_hosts(*ports)
report = {name: outcome(attempt) for name, attempt in attempts.items()}
Path("out/report").write_text(json.dumps(report))
