"""Tool search: what it costs, and how well it finds."""

import gzip
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import Any

from . import report
from .client import ask, names, wait_for
from .load import Load, Pace, alternate
from .machine import free_port
from .mock import serving
from .stage import BENCH, TOOLS, Door, Stage
from .traffic import REVISION, Shape, request

PATH = "/mcp/found"
SET = 'toolsets.found = { tools = ["*/*"], search = true }\n'
# Every tool of the benchmark's server has all of these words, which is the worst case.
QUERY = "refund part of a payment to the account of the customer, with a memo on the statement"


def cost(stage: Stage, pace: Pace) -> None:
    """A search of 10,000 tools by words, beside a small call."""
    small, large = Shape(), Shape(servers=10, tools=10_000, principals=10)
    caller, searcher = stage.lockgate(small), stage.lockgate(large, SET)
    wait_for("all lists", lambda: len(names(searcher, "/mcp")) >= large.tools)
    firsts = []
    for principal in range(large.principals):
        before = searcher.usage.cpu()
        ask(searcher, PATH, "tools/call", search(QUERY), principal)
        firsts.append((searcher.usage.cpu() - before) * 1e6)
    searches = (
        request(PATH, n, "tools/call", search(f"{QUERY} {n}"), large.caller(n))
        for n in range(large.requests)
    )
    loads = {
        "A small call": Load(stage, [caller], small.calls(caller.path)),
        "A search": Load(stage, [searcher], searches, expected="inputSchema"),
    }
    measured = alternate(loads, pace)
    report.figures("Tool search", measured)
    rows = [
        ["Of all, which makes the index", report.milli(firsts[0])],
        ["Of each further principal", report.milli(mean(firsts[1:]))],
    ]
    report.table("The first search", ["", "CPU"], rows)
    calls = measured["A search"].cpu / measured["A small call"].cpu
    report.at_most("CPU for a search, against a small call", 20, calls)


def recall(stage: Stage, _: Pace, files: Sequence[Path]) -> None:
    """Recall at 5 on each file's tasks, by words and with all-MiniLM-L6-v2."""
    port = free_port()
    python = TOOLS / "embeddings/bin/python"
    stage.start([python, BENCH / "embeddings.py", str(port)], port)
    rankings = {
        "words": "",
        "meaning": f'search.embeddings_url = "http://127.0.0.1:{port}/v1/embeddings"\n'
        'search.model = "all-MiniLM-L6-v2"\n',
    }
    rows = []
    for file in files:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as text:
            data = json.load(text)
        url = stage.enter_context(offering(data["tools"]))
        figures = []
        for ranking, settings in rankings.items():
            settings += f'{SET}servers.tools.url = "{url}"\n'
            door = stage.lockgate(Shape(servers=0), settings)
            figures.append(f"{mean_recall(door, data['tasks'], ranking):.3f}")
        offered = sum(not it.startswith("lockgate__") for it in names(door, "/mcp"))
        tools = f"{offered} of {len(data['tools'])}"
        rows.append([file.name, tools, f"{len(data['tasks']):,}", *figures])
    head = ["", "Tools offered", "Tasks", "By words", "With all-MiniLM-L6-v2"]
    report.table("Recall at 5", head, rows)


def mean_recall(door: Door, tasks: list[dict[str, list[str]]], ranking: str) -> float:
    """A task's recall is the share of its tools among the top five of any of its queries."""

    def is_ranked(result: Any) -> bool:
        return bool(result["_meta"]["lockgate/ranking"] == ranking)

    def found(query: str) -> Iterator[str]:
        result = ask(door, PATH, "tools/call", search(query))
        if not is_ranked(result):
            raise SystemExit(f"a search was not ranked by {ranking}")
        return (own_names[it["name"]] for it in result["structuredContent"]["tools"])

    # A name that is long or odd is changed on `/mcp`, and the order is not.
    own = names(door, "/mcp/tools")
    own_names = dict(zip(names(door, "/mcp"), own, strict=True))
    wait_for(ranking, lambda: is_ranked(ask(door, PATH, "tools/call", search("x"))))
    shares = []
    for task in tasks:
        top = {name for query in task["queries"] for name in found(query)}
        shares.append(mean(name in top for name in set(task["relevant"])))
    return mean(shares)


def search(query: str) -> dict[str, object]:
    return {"name": "lockgate__find_tools", "arguments": {"query": query}}


@contextmanager
def offering(tools: object) -> Iterator[str]:
    """The URL of an MCP server that lists these tools."""
    results: dict[str, dict[str, object]] = {
        "server/discover": {
            "supportedVersions": [REVISION],
            "capabilities": {"tools": {}},
        },
        "tools/list": {"tools": tools},
    }
    lasting = {"resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public"}

    def answer(_: str, body: bytes) -> object:
        asked = json.loads(body)
        result = results[asked["method"]] | lasting
        return {"jsonrpc": "2.0", "id": asked["id"], "result": result}

    with serving(answer) as url:
        yield f"{url}/mcp"
