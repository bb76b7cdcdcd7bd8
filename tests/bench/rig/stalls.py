"""Whether one replica, or one person, can hold up the calls of others on PostgreSQL."""

import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from . import report
from .client import ask, report_requests, result
from .load import CONNECTIONS, Load, Pace
from .postgres import Postgres
from .stage import Door, Stage
from .traffic import BUDGET, MANY_RUNS, PROVENANCE, Caller, Shape, policy, secret
from .wire import tapped

# Seconds after which a lone call counts as held up, and a replica as having no more to say.
HELD_UP, QUIET = 0.25, 0.1
MOST_STATEMENTS = 40

FREEZES = 5
# How often a replica is stopped and looked at, in search of a lock that it has not been caught with.
LOOKS = 100
# A freeze outlasts the target, so that a stall which ends only with it shows as a miss.
SHORTEST_FREEZE, LONGEST_FREEZE = 3.5, 15
LOCKS_OF_THE_FROZEN = """
    SELECT DISTINCT CASE WHEN locktype = 'advisory' THEN 'an advisory ' || mode
                         ELSE 'rows of `' || relname || '`' END
    FROM pg_locks JOIN pg_stat_activity USING (pid) LEFT JOIN pg_class ON oid = relation
    WHERE application_name = 'frozen' AND granted
      AND (locktype = 'advisory' OR relkind = 'r' AND mode <> 'AccessShareLock')"""
WAITING = "SELECT pid FROM pg_locks WHERE NOT granted"

PEOPLE = 30


def lock(stage: Stage, _: Pace) -> None:
    """Stops a call after each of its statements in turn, and tries another's at another replica.

    If that one has to wait, the next statement is under a lock that they share, of whatever kind.
    """
    shape, database = Shape(principals=2), Postgres(stage)
    wire = stage.enter_context(tapped(database.port))
    first = stage.lockgate(shape, database.settings(wire.port))
    second = stage.lockgate(shape, database.settings())
    firsts, seconds = (shape.calls("/mcp", Caller(secret(it))) for it in range(2))
    threads = stage.enter_context(ThreadPoolExecutor())

    def holds_up(statements: int) -> bool | None:
        """None if a call has fewer."""
        time.sleep(QUIET)
        with wire.holding_after(statements):
            calls = [threads.submit(result, first, next(firsts))]
            is_held_up = None
            while not calls[0].done() and not wire.comes_to_hold(0.01):
                pass
            if wire.comes_to_hold(QUIET):
                # Time for the database to run the last statement.
                time.sleep(0.01)
                calls.append(threads.submit(result, second, next(seconds)))
                is_held_up = bool(wait(calls[1:], HELD_UP).not_done)
        for call in calls:
            call.result()
        return is_held_up

    for _round in range(3):
        result(first, next(firsts))
        result(second, next(seconds))
    under_lock = 0
    for statements in range(1, MOST_STATEMENTS):
        # A replica's upkeep or a slow moment seldom spoils two tries.
        is_held_up = holds_up(statements) and holds_up(statements)
        if is_held_up is None:
            break
        under_lock += is_held_up
    if statements == 1:
        raise SystemExit("a call sent no statement through the relay")
    measure = "Statements of an ordinary call under a lock that all replicas share"
    report.target(measure, "0", str(under_lock), under_lock == 0)


def frozen(stage: Stage, _: Pace) -> None:
    """Freezes one of three replicas under load, each time while it holds some new kind of lock.

    All three serve the same runs and budgets, so the others need what it holds.
    """
    database, rules = Postgres(stage), policy(PROVENANCE) + BUDGET
    victim, *others = (
        stage.lockgate(MANY_RUNS, database.settings(name=name), rules)
        for name in ["frozen", "second", "third"]
    )
    report_requests(victim, MANY_RUNS)
    own_load = Load(stage, [victim], MANY_RUNS.calls("/mcp"))
    others_load = Load(stage, others, MANY_RUNS.calls("/mcp"))
    others_load.run(3)
    seen: set[str] = set()
    stalls: dict[str, float] = {}
    for _freeze in range(FREEZES):
        # The frozen replica may lose its transaction, and then refuses those calls.
        with (
            own_load.meanwhile(CONNECTIONS // 3, checked=False),
            others_load.meanwhile(CONNECTIONS // 3) as longest,
        ):
            new = freeze_with_new_lock(victim, database, seen)
        if not new:
            break
        seen |= new
        stalls[", ".join(sorted(new))] = max(longest) / 1e6
    if not stalls:
        raise SystemExit("the replica was never caught in a transaction")
    rows = [[locks, f"{stall:.2f} s"] for locks, stall in stalls.items()]
    report.table(
        "A frozen replica", ["First caught with", "The others' slowest call"], rows
    )
    measure = "The others' longest stall while a replica is frozen in mid-transaction"
    report.at_most(measure, 3, max(stalls.values()), "s")


def freeze_with_new_lock(victim: Door, database: Postgres, seen: set[str]) -> set[str]:
    """The locks that it held for the first time, if it was caught with any."""
    for _ in range(LOOKS):
        with stopped(victim):
            began = time.monotonic()
            if new := set(database.ask(LOCKS_OF_THE_FROZEN)) - seen:
                time.sleep(SHORTEST_FREEZE)
                while time.monotonic() - began < LONGEST_FREEZE and is_in_the_way(
                    database
                ):
                    time.sleep(0.2)
                return new
        time.sleep(0.02)
    return set()


def is_in_the_way(database: Postgres) -> bool:
    return bool(database.ask(LOCKS_OF_THE_FROZEN) and database.ask(WAITING))


@contextmanager
def stopped(door: Door) -> Iterator[None]:
    os.kill(door.usage.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(door.usage.pid, signal.SIGCONT)


def people(stage: Stage, _: Pace) -> None:
    """30 people each get a private list for the first time, 1 ms from the database."""
    database, shape = Postgres(stage), Shape(principals=1 + 2 * PEOPLE)
    wire = stage.enter_context(tapped(database.at_a_distance()))
    sizes = {"few": 20, "many": 200}
    servers = "".join(
        f'servers.{name}.url = "http://127.0.0.1:{stage.port}/private/{tools}"\n'
        for name, tools in sizes.items()
    )
    door = stage.lockgate(shape, database.settings(wire.port) + servers)
    threads = stage.enter_context(ThreadPoolExecutor(PEOPLE))

    def list_for(server: str, persons: range) -> None:
        def fetch(person: int) -> None:
            tools = ask(door, f"/mcp/{server}", "tools/list", {}, person)["tools"]
            if len(tools) < sizes[server]:
                raise SystemExit(f"a list of {server} had only {len(tools)} tools")

        list(threads.map(fetch, persons))

    statements = {}
    for server in sizes:
        # The first sight of a definition pins it.
        list_for(server, range(1))
        before = wire.statements
        list_for(server, range(1, 1 + PEOPLE))
        statements[server] = (wire.statements - before) / PEOPLE

    load = Load(stage, [door], shape.calls(door.path, Caller()))
    load.run(1, connections=4)
    with load.meanwhile(4) as usual:
        time.sleep(1)
    with load.meanwhile(4) as beside_lists:
        list_for("many", range(1 + PEOPLE, shape.principals))
    rows = [
        *(
            [f"Statements for a list of {sizes[it]} tools", f"{statements[it]:.1f}"]
            for it in sizes
        ),
        [
            "The slowest call beside 30 lists of 200 tools",
            report.milli(max(beside_lists)),
        ],
        ["The slowest call without them", report.milli(max(usual))],
    ]
    report.table("People's own lists", ["", "Measured"], rows)
    each = (statements["many"] - statements["few"]) / (sizes["many"] - sizes["few"])
    measure = "Statements for each tool of a person's list"
    # A replica's upkeep adds a few to either count.
    report.target(measure, "0", f"{abs(each):.1f}", each < 0.05)
