"""Running wrk against several doors in alternating rounds."""

import json
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from statistics import median

from .client import exchange
from .machine import PATIENCE, Usage
from .stage import BENCH, Door, Stage

CONNECTIONS = 64
# What a proxy does this long after its load has ended is still counted.
AFTERMATH = 1.0
# Time for wrk to get going, and for answers that were held up to arrive.
RAMP = 0.5


@dataclass(frozen=True)
class Pace:
    rounds: int
    seconds: int


@dataclass(frozen=True)
class Figures:
    """Times are in microseconds."""

    calls: float
    rate: float
    cpu: float
    # The CPU of what stands behind the proxy, where that is measured.
    cpu_behind: float
    # The share of that which its busiest process takes.
    busiest_behind: float
    p50: float
    p99: float
    memory: float


class Load:
    """The same requests for one door, or shared out among replicas."""

    def __init__(
        self,
        stage: Stage,
        doors: Sequence[Door],
        requests: Iterable[bytes],
        expected: str = "memo-",
        behind: Usage | None = None,
    ) -> None:
        self.stage = stage
        self.doors = doors
        self.expected = expected
        self.behind = behind
        # How many times longer than others' its turns are.
        self.stretch = 1
        # In all rounds so far.
        self.calls = 0.0
        self.file = stage.subfolder() / "requests"
        self.file.write_bytes(b"".join(request + b"\0" for request in requests))

    def run(self, seconds: int, connections: int = CONNECTIONS) -> Figures:
        """Ends the benchmark if a reply is wrong, or a call was answered without running."""
        if not self.calls:
            # A first request fetches lists and opens sessions, which may outlast a short turn.
            first, _, _ = self.file.read_bytes().partition(b"\0")
            for door in self.doors:
                exchange(door, first)
        own_before = self.cpu()
        behind_before = self.cpu_behind()
        ran = self.stage.calls_run()
        share = max(1, connections // len(self.doors))
        loads = [self.wrk(door, seconds * self.stretch, share) for door in self.doors]
        reports = [self.report(load) for load in loads]
        self.wait_for_the_rest()
        calls, ran = sum(it["calls"] for it in reports), self.stage.calls_run() - ran
        # Those that were on their way when wrk stopped have run unanswered.
        if self.expected == "memo-" and not calls <= ran <= calls + connections:
            raise SystemExit(f"{calls} calls were answered, and the server ran {ran}")
        self.calls += calls
        behind = [
            now - behind_before.get(pid, 0) for pid, now in self.cpu_behind().items()
        ]
        all_behind = sum(self.cpu_behind().values()) - sum(behind_before.values())
        return Figures(
            calls=calls,
            rate=sum(it["calls"] / it["seconds"] for it in reports),
            cpu=(self.cpu() - own_before) / calls * 1e6,
            cpu_behind=all_behind / calls * 1e6,
            busiest_behind=max(behind) / all_behind if all_behind else 0,
            p50=median(it["p50"] for it in reports),
            p99=max(it["p99"] for it in reports),
            memory=sum(door.usage.memory() for door in self.doors),
        )

    def wait_for_the_rest(self) -> None:
        """For `AFTERMATH`, and longer while calls still reach the server."""
        while True:
            time.sleep(AFTERMATH / 2)
            ran = self.stage.calls_run()
            time.sleep(AFTERMATH / 2)
            if self.stage.calls_run() == ran:
                return

    @contextmanager
    def meanwhile(
        self, connections: int, checked: bool = True
    ) -> Iterator[list[float]]:
        """Goes on while the block lasts. The list then has each door's slowest answer."""
        loads = [self.wrk(door, PATIENCE, connections) for door in self.doors]
        longest: list[float] = []
        try:
            time.sleep(RAMP)
            yield longest
            time.sleep(RAMP)
        finally:
            for load in loads:
                load.send_signal(signal.SIGINT)
        for load in loads:
            if checked:
                longest.append(self.report(load)["longest"])
            else:
                load.communicate()

    def cpu(self) -> float:
        return sum(door.usage.cpu() for door in self.doors)

    def cpu_behind(self) -> dict[int, float]:
        return self.behind.cpu_of_each() if self.behind else {}

    def wrk(self, door: Door, seconds: int, connections: int) -> subprocess.Popen[str]:
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        script = ["-s", str(BENCH / "load.lua"), f"http://127.0.0.1:{door.port}"]
        command = ["wrk", *options, *script, "--", str(self.file), self.expected]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    @staticmethod
    def report(load: subprocess.Popen[str]) -> dict[str, float]:
        output, example = load.communicate()
        if load.returncode != 0:
            raise SystemExit(f"wrk failed: {example}")
        report: dict[str, float] = json.loads(output.splitlines()[-1])
        if not report["calls"]:
            raise SystemExit(f"no call was answered in {report['seconds']:.1f} s")
        if report["faults"]:
            raise SystemExit(
                f"{report['faults']} faults in {report['calls']} calls: {example}"
            )
        return report


def alternate(
    loads: dict[str, Load], pace: Pace, connections: int = CONNECTIONS
) -> dict[str, Figures]:
    """Each load's median figures, after a round to warm up."""
    for load in loads.values():
        load.run(max(1, pace.seconds // 2), connections)
    rounds = [
        [load.run(pace.seconds, connections) for load in loads.values()]
        for _ in range(pace.rounds)
    ]
    return {
        name: Figures(*map(median, zip(*map(astuple, runs))))
        for name, runs in zip(loads, zip(*rounds))
    }
