"""Lockgate beside itself, with ten times as much of one thing."""

from dataclasses import replace

from . import report
from .load import Load, Pace, alternate
from .stage import Stage
from .traffic import HISTORY, Shape, policy

BASE = Shape(servers=10, tools=500, principals=1000)
MILLION = 1_000_000


def breadth(stage: Stage, pace: Pace) -> None:
    """More servers, tools and principals, all of them in use."""
    shapes = {
        "10 servers, 500 tools, 1,000 principals": BASE,
        "100 servers": replace(BASE, servers=100),
        "5,000 tools": replace(BASE, tools=5000),
        "10,000 principals": replace(BASE, principals=10_000),
    }
    doors = {name: stage.lockgate(shape) for name, shape in shapes.items()}
    loads = {
        name: Load(stage, [it], shapes[name].calls(it.path))
        for name, it in doors.items()
    }
    measured = alternate(loads, pace)
    report.figures("Ten times as many", measured)
    base, *larger = measured.values()
    growth = max(it.cpu for it in larger) / base.cpu
    report.at_most("CPU with ten times the servers, tools or principals", 1.2, growth)


def length(stage: Stage, pace: Pace) -> None:
    """A log and a run of a million calls, beside new ones."""
    shape = Shape()
    door = stage.lockgate(shape)
    old, calls, samples = Load(stage, [door], shape.calls(door.path)), 0.0, []
    while calls < MILLION:
        calls += old.run(10).calls
        samples.append((calls, door.usage.memory()))
    early = next(sample for sample in samples if sample[0] >= MILLION / 10)
    rows = [[f"{calls:,.0f}", report.mega(it)] for calls, it in [early, samples[-1]]]
    report.table("Memory over a million calls", ["Calls so far", "Memory"], rows)
    growth = samples[-1][1] / early[1]
    report.at_most("Memory after a million calls, against a tenth in", 1.2, growth)

    young = stage.lockgate(shape)
    loads = {"New": Load(stage, [young], shape.calls(young.path)), "Old": old}
    # Two series of short rounds keep the new one at about a tenth of the old.
    plain = alternate(loads, replace(pace, seconds=1))
    for gateway in [young, door]:
        stage.reload(gateway, policy(denying=HISTORY))
    reading = alternate(loads, replace(pace, seconds=1))
    figures = plain | {f"{age}, reading history": it for age, it in reading.items()}
    report.figures("A new run and log, and those of a million calls", figures)
    growth = max(it["Old"].cpu / it["New"].cpu for it in [plain, reading])
    report.at_most("CPU after a million calls, against a new gateway", 1.2, growth)
