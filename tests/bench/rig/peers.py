"""Lockgate beside no proxy, nginx and the FastMCP proxy."""

from pathlib import Path

from . import chart, report
from .load import Load, Pace, alternate
from .machine import flush_time
from .stage import Stage
from .traffic import Shape, request


def calls(stage: Stage, pace: Pace, chart_file: Path | None = None) -> None:
    """Small calls on 64 connections, and on one."""
    shape = Shape()
    doors = {
        "Direct": stage.direct(shape),
        "nginx": stage.nginx(shape),
        "Lockgate": stage.lockgate(shape),
        "FastMCP proxy": stage.fastmcp(shape),
    }
    loads = {
        name: Load(stage, [door], shape.calls(door.path))
        for name, door in doors.items()
    }
    # Its calls take so long that a short turn would leave a good part of them uncounted.
    loads["FastMCP proxy"].stretch = 3

    busy = alternate(loads, pace)
    loads["FastMCP proxy"].stretch = 1
    report.figures("Small calls, 64 connections", busy)
    cost = busy["Lockgate"].cpu / busy["nginx"].cpu
    report.at_most("CPU for a small call, against nginx", 4, cost)
    speed = busy["Lockgate"].rate / busy["FastMCP proxy"].rate
    report.at_least("Calls a second, against the FastMCP proxy", 60, speed)
    if chart_file:
        chart_file.write_text(
            chart.draw({name: busy[name] for name in busy if name != "Direct"})
        )

    alone, flush = alternate(loads, pace, connections=1), flush_time(stage.folder)
    report.figures("Small calls, one connection", alone)
    nginx, added = (
        alone[name].p50 - alone["Direct"].p50 for name in ["nginx", "Lockgate"]
    )
    bound = nginx + flush + 200
    parts = f"nginx's {nginx / 1000:.2f}, a flush's {flush / 1000:.2f}, and 0.2"
    goal = f"At most {report.milli(bound)}: {parts}"
    report.target(
        "Added p50 on one connection", goal, report.milli(added), added <= bound
    )


def lists(stage: Stage, pace: Pace) -> None:
    """A list of 200 tools, which nginx relays and Lockgate has cached."""
    shape = Shape(tools=200)
    doors = {"nginx": stage.nginx(shape), "Lockgate": stage.lockgate(shape)}
    loads = {
        name: Load(
            stage, [door], [request(door.path, 1, "tools/list", {})], 'tool_199"'
        )
        for name, door in doors.items()
    }
    measured = alternate(loads, pace)
    report.figures("A list of 200 tools, 64 connections", measured)
    cost = measured["Lockgate"].cpu / measured["nginx"].cpu
    report.at_most("CPU for a cached list, against nginx", 1, cost)
