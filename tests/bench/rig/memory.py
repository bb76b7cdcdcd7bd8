"""What Lockgate keeps in memory: idle, for large results, for held calls, and over time."""

import resource
import socket
import time
from contextlib import ExitStack

from . import report
from .load import Load, Pace
from .machine import MB, PATIENCE
from .stage import Stage
from .traffic import LARGE_AMOUNT, Shape

HELD = 10_000


def results(stage: Stage, pace: Pace) -> None:
    """Large results, one at a time, each size through a gateway of its own."""
    shape, rows, measured = Shape(requests=100), [], {}
    for size in [1, 5, 15]:
        door = stage.lockgate(shape)
        Load(stage, [door], shape.calls(door.path)).run(1, connections=1)
        door.usage.forget_peak()
        before = door.usage.memory()
        load = Load(stage, [door], shape.calls(door.path, padding=int(size * MB)))
        took = load.run(2 * pace.seconds, connections=1).p50
        growth = door.usage.memory("VmHWM") - before
        measured[size] = took / size, growth / size
        times = [report.milli(took), report.milli(took / size)]
        rows.append([f"{size} MB", *times, f"{growth / size:.1f} times its size"])
    report.table(
        "Large results", ["Result", "p50", "For each MB", "Growth of peak memory"], rows
    )
    report.at_most("Memory for a 5 MB result, against its size", 4, measured[5][1])
    slope = measured[15][0] / measured[1][0]
    report.at_most("Time for each MB of a result, 15 MB against 1 MB", 1.5, slope)


def held(stage: Stage, _: Pace) -> None:
    """Idle after one round of calls, and with 10,000 calls that wait for people on open streams."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # By default one principal may not hold so many.
    shape = Shape(principals=100, requests=HELD)
    door = stage.lockgate(shape, 'waiting.hold.default = "1h"\n')
    Load(stage, [door], shape.calls(door.path)).run(1, connections=1)
    idle, own = door.usage.memory(), door.usage.memory("RssAnon")
    report.at_most("Idle memory", 30, idle, "MB")

    with ExitStack() as streams:
        waiting = []
        for request in shape.calls(door.path, cents=LARGE_AMOUNT + 1):
            stream = socket.create_connection(("127.0.0.1", door.port), PATIENCE)
            streams.enter_context(stream).sendall(request)
            waiting.append(stream)
        opened = sum(b"text/event-stream" in stream.recv(4096) for stream in waiting)
        time.sleep(3)
        peak = door.usage.memory("VmHWM")
        if (opened, sum(map(is_unanswered, waiting))) != (HELD, HELD):
            raise SystemExit("not every call was held on an open stream")
    report.at_most(f"Memory with {HELD:,} held calls on open streams", 300, peak, "MB")
    rows = [
        ["Idle", report.mega(idle)],
        ["Idle, without the pages of files", report.mega(own)],
        ["Each held call", f"{(peak - idle) / HELD * 1000:.0f} kB"],
    ]
    report.table("Idle, and with held calls", ["", "Memory"], rows)


def is_unanswered(stream: socket.socket) -> bool:
    stream.setblocking(False)
    try:
        heard = stream.recv(4096)
    except BlockingIOError:
        return True
    return bool(heard) and b"data:" not in heard
