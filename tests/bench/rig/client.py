"""Single requests, for what is not measured under load."""

import json
import socket
import time
from collections.abc import Callable
from http.client import HTTPResponse
from typing import Any

from .machine import PATIENCE
from .stage import Door
from .traffic import request


def ask(
    door: Door, path: str, method: str, params: dict[str, object], principal: int = 0
) -> Any:
    """The result. Anything else ends the benchmark."""
    with socket.create_connection(("127.0.0.1", door.port), PATIENCE) as connection:
        connection.sendall(request(path, 1, method, params, principal))
        response = HTTPResponse(connection)
        response.begin()
        # A slow answer comes as the last event of a stream.
        last_line = response.read().strip().splitlines()[-1]
    reply = json.loads(last_line.removeprefix(b"data:"))
    if "result" not in reply or reply["result"].get("isError"):
        raise SystemExit(f"{method} failed: {reply}")
    return reply["result"]


def names(door: Door, path: str) -> list[str]:
    return [tool["name"] for tool in ask(door, path, "tools/list", {})["tools"]]


def wait_for(what: str, has_come: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not has_come():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.2)
