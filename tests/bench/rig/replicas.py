"""Lockgate on PostgreSQL, which runs on this machine too."""

from base64 import urlsafe_b64encode
from random import Random

from . import report
from .client import result
from .load import CONNECTIONS, Load, Pace, alternate
from .machine import size
from .postgres import Postgres
from .stage import Stage
from .traffic import MANY_RUNS, Caller, Shape, request


def throughput(stage: Stage, pace: Pace) -> None:
    """One replica beside SQLite, three beside one, and what a call costs the database."""
    shape = Shape()
    alone = stage.lockgate(shape)
    assert alone.config
    loads = {"SQLite": Load(stage, [alone], shape.calls(alone.path))}
    databases = {"One replica": Postgres(stage), "Three replicas": Postgres(stage)}
    for (name, database), count in zip(databases.items(), [1, 3]):
        doors = [stage.lockgate(shape, database.settings()) for _ in range(count)]
        loads[name] = Load(stage, doors, shape.calls("/mcp"), behind=database.usage)

    # SQLite's journal is written over and over, so it reaches its size first.
    first_calls = loads["SQLite"].run(1).calls
    file_before = size(alone.config.parent)
    sizes_before = {name: it.sizes() for name, it in databases.items()}
    measured = alternate(loads, pace)
    file = (size(alone.config.parent) - file_before) / (
        loads["SQLite"].calls - first_calls
    )
    rows = [["SQLite", f"{file:,.0f}", "", "", ""]]
    for name, database in databases.items():
        grown = (now - then for now, then in zip(database.sizes(), sizes_before[name]))
        sizes = [f"{it / loads[name].calls:,.0f}" for it in grown]
        cpu = report.micro(measured[name].cpu_behind)
        rows.append([name, *sizes, cpu, f"{measured[name].busiest_behind:.0%}"])

    lone = alternate({"One replica, one connection": loads["One replica"]}, pace, 1)
    report.figures("PostgreSQL, 64 connections in all", measured | lone)
    head = ["", "Bytes of tables", "Bytes of WAL", "CPU", "Its busiest process's share"]
    report.table("What a call costs the database", head, rows)
    sqlite, one, three = (it.rate for it in measured.values())
    report.at_least("Calls a second on PostgreSQL, against SQLite", 0.6, one / sqlite)
    report.at_least("Calls a second of three replicas, against one", 0.8, three / one)


def distance(stage: Stage, pace: Pace) -> None:
    """One replica with 300 runs, next to its database and 1 ms from it."""
    near, far = Postgres(stage), Postgres(stage)
    relay = far.at_a_distance()
    added = far.round_trip(relay) - far.round_trip(far.port)
    ways = {
        "On loopback": near.settings(),
        f"{report.milli(added)} further": far.settings(relay),
    }
    loads = {
        name: Load(
            stage, [stage.lockgate(MANY_RUNS, settings)], MANY_RUNS.calls("/mcp")
        )
        for name, settings in ways.items()
    }
    measured = alternate(loads, pace)
    report.figures("PostgreSQL at a distance, 300 runs", measured)
    without, delayed = (it.rate for it in measured.values())
    measure = "Calls a second with 1 ms more to PostgreSQL, against without"
    report.at_least(measure, 0.5, delayed / without)


def flood(stage: Stage, pace: Pace) -> None:
    """Lone calls 1 ms from the database, while 64 connections send wrong keys."""
    shape, database = Shape(), Postgres(stage)
    door = stage.lockgate(shape, database.settings(database.at_a_distance()))
    callers = {"A key of the config": Caller(), "A stored key": stage.stored_key(door)}
    loads = {
        name: Load(stage, [door], shape.calls(door.path, it))
        for name, it in callers.items()
    }
    result(door, next(shape.calls(door.path)))
    wrong = (
        request(door.path, n, "tools/list", {}, stranger(n))
        for n in range(shape.requests)
    )
    with Load(stage, [door], wrong, expected="401").meanwhile(CONNECTIONS):
        measured = alternate(loads, pace, connections=1)
    rows = [
        [name, report.milli(it.p50), report.milli(it.p99)]
        for name, it in measured.items()
    ]
    report.table("A call under a flood of wrong keys", ["", "p50", "p99"], rows)
    configured, stored = (it.p50 for it in measured.values())
    measure = "A stored key's p50 under a flood of wrong keys, against a config key's"
    report.at_most(measure, 2, stored / configured)


def stranger(number: int) -> Caller:
    """One whose key looks like a stored one."""
    text = urlsafe_b64encode(Random(number).randbytes(32)).decode().rstrip("=")
    return Caller(f"lgk_{text}")
