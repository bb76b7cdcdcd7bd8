"""The line protocol: the test is shown each turn on stdout, and decides it on stdin."""

import json
import queue
import re
import sys
import threading
from dataclasses import dataclass
from typing import Any

from rig.clients import Client


@dataclass(frozen=True)
class Tool:
    name: str
    namespace: str | None = None

    def __str__(self) -> str:
        return f"{self.namespace}__{self.name}" if self.namespace else self.name


@dataclass(frozen=True)
class Turn:
    tools: list[Tool]
    result: str | None
    messages: list[Any]


@dataclass(frozen=True)
class Call:
    tool: Tool
    arguments: dict[str, Any]


class ScriptError(Exception):
    """The test gave a line that the model cannot act on."""


class Script:
    def __init__(self, client: Client) -> None:
        self.finished = False
        self._client = client
        self._lines: queue.Queue[bytes] = queue.Queue()
        self._turn = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def abandoned(self) -> bool:
        """Whether stdin has closed, and none of its lines is left to finish the conversation."""
        closed = not self._reader.is_alive()
        return closed and self._lines.unfinished_tasks == 0 and not self.finished

    def decide(self, turn: Turn) -> Call | None:
        """The model's next call, or None for its last word."""
        with self._turn:
            if self.finished:
                raise ScriptError(
                    "the client asked for a turn after the model had finished"
                )
            shown = {
                "tools": [str(tool) for tool in turn.tools],
                "result": turn.result,
                "messages": turn.messages,
            }
            print(json.dumps(shown), flush=True)
            call = self._parse(self._lines.get(), turn.tools)
            self._lines.task_done()
            return call

    def _read(self) -> None:
        # Not through sys.stdin, whose lock a blocked thread would hold while Python exits.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
            for line in lines:
                self._lines.put(line)

    def _parse(self, line: bytes, offered: list[Tool]) -> Call | None:
        try:
            step = json.loads(line)
        except ValueError as error:
            raise ScriptError(f"{line!r} is not JSON: {error}") from error
        match step:
            case {"finish": True}:
                self.finished = True
                return None
            case {"answer": True}:
                return None
            case {"builtin": str(name)}:
                return Call(_find(name, offered), step.get("arguments", {}))
            case {"call": str(name)}:
                return Call(
                    _find(self._client.prefix + name, offered),
                    step.get("arguments", {}),
                )
            case {"shell": str(command)} if self._client.shell:
                tool, argument = self._client.shell
                return Call(_find(tool, offered), {argument: command})
            case {"shell": str()}:
                raise ScriptError("this client has no built-in shell")
        raise ScriptError(f"{line!r} is no step of the model")


def _find(name: str, offered: list[Tool]) -> Tool:
    """The tool as the client spells it. A model may also call one that it was not offered."""
    exact = (tool for tool in offered if str(tool) == name)
    mangled = (tool for tool in offered if _mangle(str(tool)) == _mangle(name))
    return next(exact, None) or next(mangled, Tool(name))


def _mangle(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", name)
