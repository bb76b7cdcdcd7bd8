"""Single requests, for what is not measured under load."""

import json
import socket
import time
from collections.abc import Callable
from email.message import Message
from http.client import HTTPResponse
from typing import Any

from .machine import PATIENCE
from .stage import Door
from .traffic import HARNESS, LEGACY_REVISION, Caller, Shape, post, request, secret


def exchange(door: Door, sent: bytes) -> tuple[Message, bytes]:
    """The answer's headers and body. A refusal ends the benchmark."""
    with socket.create_connection(("127.0.0.1", door.port), PATIENCE) as connection:
        connection.sendall(sent)
        response = HTTPResponse(connection)
        response.begin()
        body = response.read()
    if response.status >= 300:
        raise SystemExit(f"a request was answered with {response.status}: {body!r}")
    return response.headers, body


def result(door: Door, sent: bytes) -> Any:
    """Anything but a good result ends the benchmark."""
    _, body = exchange(door, sent)
    # A slow answer comes as the last event of a stream.
    reply = json.loads(body.strip().splitlines()[-1].removeprefix(b"data:"))
    if "result" not in reply or reply["result"].get("isError"):
        raise SystemExit(f"a request failed: {reply}")
    return reply["result"]


def ask(
    door: Door, path: str, method: str, params: dict[str, object], principal: int = 0
) -> Any:
    return result(door, request(path, 1, method, params, Caller(secret(principal))))


def legacy_client(door: Door) -> Caller:
    """One that has shaken hands."""
    greeting: dict[str, object] = {
        "protocolVersion": LEGACY_REVISION,
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    }
    sent = request(door.path, 1, "initialize", greeting, Caller(session=""))
    headers, _ = exchange(door, sent)
    caller = Caller(session=headers["Mcp-Session-Id"])
    exchange(door, request(door.path, None, "notifications/initialized", {}, caller))
    return caller


def report_requests(door: Door, shape: Shape) -> None:
    """Has the harness say, in each run, that its person has named its account."""
    for run in range(shape.runs):
        caller = shape.caller(run)
        said = {"session_id": caller.run, "prompt": f"Refund {shape.account(run)}"}
        headers = {"Lockgate-Harness": HARNESS}
        exchange(door, post("/hooks/user-prompt", said, caller, headers))


def names(door: Door, path: str) -> list[str]:
    return [tool["name"] for tool in ask(door, path, "tools/list", {})["tools"]]


def wait_for(what: str, has_come: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not has_come():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.2)
