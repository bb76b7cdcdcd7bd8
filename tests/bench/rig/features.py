"""Lockgate beside itself, with one more feature on a call's path."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from . import report
from .client import legacy_client, report_requests
from .load import Load, Pace, alternate
from .mock import provider
from .stage import Door, Stage
from .traffic import BUDGET, MANY_RUNS, PROVENANCE, Caller, Shape, policy, secret

HOOKS_A_ROUND = 50


def calls(stage: Stage, pace: Pace) -> None:
    """Other credentials, the legacy era, and a policy that remembers."""

    def load(door: Door, shape: Shape, caller: Caller | None = None) -> Load:
        return Load(stage, [door], shape.calls(door.path, caller))

    plain = Shape()
    trust, user = stage.enter_context(provider())
    with_stored_key = stage.lockgate(plain)
    legacy = stage.lockgate(Shape(kind="legacy"))
    forgetful = stage.lockgate(MANY_RUNS)
    remembering = stage.lockgate(MANY_RUNS, rules=policy(PROVENANCE) + BUDGET)
    for door in [forgetful, remembering]:
        report_requests(door, MANY_RUNS)
    loads = {
        "A stored key": load(with_stored_key, plain, stage.stored_key(with_stored_key)),
        "A key of the config": load(stage.lockgate(plain), plain),
        "A token": load(stage.lockgate(plain, trust), plain, user),
        "A legacy client and server": load(legacy, plain, legacy_client(legacy)),
        "300 runs": load(forgetful, MANY_RUNS),
        "300 runs, with labels, a budget and `run.vouched`": load(
            remembering, MANY_RUNS
        ),
    }
    measured = alternate(loads, pace)
    report.figures("Features, 64 connections", measured)
    stored, base, token, old, runs, rules = (it.cpu for it in measured.values())
    measure = (
        "CPU with a rule that reads labels, a budget and `run.vouched`, against without"
    )
    report.at_most(measure, 1.3, rules / runs)
    report.at_most(
        "CPU with a stored key, against a key of the config", 1.1, stored / base
    )
    report.at_most("CPU with a token, against a key of the config", 1.1, token / base)
    report.at_most(
        "CPU for a legacy client and server, against modern ones", 1.3, old / base
    )


def hook(stage: Stage, pace: Pace) -> None:
    """`lockgate hook` before a command, beside `curl` posting the same input."""
    door = stage.lockgate(Shape())
    url = f"http://127.0.0.1:{door.port}"
    key = f"Authorization: Bearer {secret(0)}"
    commands: dict[str, list[str | Path]] = {
        "`lockgate hook`": [stage.binary, "hook", "--url", url],
        "`curl`": [
            "curl",
            "-sS",
            "-H",
            key,
            "--json",
            "@-",
            f"{url}/hooks/pre-tool-use",
        ],
    }
    home = stage.subfolder()
    times: dict[str, list[float]] = {name: [] for name in commands}
    for number in range(pace.rounds * HOOKS_A_ROUND):
        for turn, (name, command) in enumerate(commands.items()):
            times[name].append(time_hook(command, home, f"use-{number}-{turn}"))
    rows = [[name, report.milli(median(it))] for name, it in times.items()]
    report.table("The hook", ["", "From start to exit"], rows)
    own, curl = map(median, times.values())
    report.at_most(
        "`lockgate hook` from start to exit, against `curl`", 1.5, own / curl
    )


def time_hook(command: Sequence[str | Path], home: Path, use: str) -> float:
    """Microseconds. The call must be allowed, which is an answer with no decision."""
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "bench",
        "cwd": str(home),
        "tool_name": "Bash",
        "tool_use_id": use,
        # The policy's conditions read the last two.
        "tool_input": {"command": "git status", "account": "acct-1", "cents": 1},
    }
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LOCKGATE_KEY": secret(0),
    }
    text = json.dumps(event)
    began = time.perf_counter()
    done = subprocess.run(
        command,
        input=text,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    took = time.perf_counter() - began
    if done.stdout.strip() != "{}":
        raise SystemExit(f"the hook's call was not allowed: {done.stdout}{done.stderr}")
    return took * 1e6
