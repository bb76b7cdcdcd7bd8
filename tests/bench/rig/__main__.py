"""Runs parts of the benchmark, and prints their figures in Markdown."""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import features, memory, peers, replicas, report, scale, search, stalls
from .load import Pace
from .stage import ROOT, Stage

PARTS: dict[str, Callable[[Stage, Pace], None]] = {
    "calls": peers.calls,
    "lists": peers.lists,
    "features": features.calls,
    "hook": features.hook,
    "results": memory.results,
    "held": memory.held,
    "breadth": scale.breadth,
    "length": scale.length,
    "search": search.cost,
    "replicas": replicas.throughput,
    "distance": replicas.distance,
    "flood": replicas.flood,
    "lock": stalls.lock,
    "frozen": stalls.frozen,
    "people": stalls.people,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    option = parser.add_argument
    option(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"of {', '.join(PARTS)}; by default all, or with --recall none",
    )
    option(
        "--recall",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="measures how well tool search finds the tools of these files' tasks",
    )
    option("--rounds", type=int, default=3, help="how often each takes its turn (3)")
    option("--seconds", type=int, default=2, help="how long a turn lasts (2)")
    option("--chart", type=Path, help="where to draw the chart of `calls`, as SVG")
    option("--page", type=Path, help="a page whose tables are to be replaced")
    option(
        "--programs",
        type=Path,
        default=ROOT / "target/release",
        help="the binaries' folder",
    )
    option("--lockgate", type=Path, help="another binary than the one in that folder")
    option(
        "--scratch",
        type=Path,
        default="/var/tmp",
        help="a folder on a real disk (/var/tmp)",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(sorted(unknown))}")

    parts = PARTS | {"calls": partial(peers.calls, chart_file=options.chart)}
    chosen = options.parts or list(PARTS)
    if options.recall:
        parts["recall"] = partial(search.recall, files=options.recall)
        chosen = [*options.parts, "recall"]
    programs = options.programs.resolve()
    binary = (options.lockgate or programs / "lockgate").resolve()
    try:
        for name in chosen:
            began = time.monotonic()
            with Stage(programs, binary, options.scratch) as stage:
                parts[name](stage, Pace(options.rounds, options.seconds))
            print(f"\n({name}: {time.monotonic() - began:.0f} s)", file=sys.stderr)
    finally:
        report.targets()
    if options.page:
        report.update(options.page)


main()
