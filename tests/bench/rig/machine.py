"""Starting programs, and reading from Linux what they cost."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

PATIENCE = 120
MB = 1e6


@dataclass(frozen=True)
class Usage:
    """A process with its children."""

    pid: int

    def cpu(self) -> float:
        """Seconds, user and system."""
        return sum(self.cpu_of_each().values())

    def cpu_of_each(self) -> dict[int, float]:
        """By process. That of a child which has ended is its parent's."""
        seconds = {}
        for pid in self.family():
            fields = read(pid, "stat").rpartition(")")[2].split()
            seconds[pid] = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return seconds

    def memory(self, measure: str = "VmRSS") -> float:
        """Resident megabytes; with `VmHWM`, the most since `forget_peak`."""
        lines = [
            line for pid in self.family() for line in read(pid, "status").splitlines()
        ]
        return (
            sum(int(line.split()[1]) for line in lines if line.startswith(measure))
            * 1024
            / MB
        )

    def forget_peak(self) -> None:
        for pid in self.family():
            Path(f"/proc/{pid}/clear_refs").write_text("5")

    def family(self) -> list[int]:
        return [
            self.pid,
            *map(int, read(self.pid, f"task/{self.pid}/children").split()),
        ]


def read(pid: int, name: str) -> str:
    """Nothing if the process has just ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def size(folder: Path) -> int:
    """The bytes that its files take on the disk."""
    return sum(file.stat().st_blocks * 512 for file in folder.rglob("*"))


def output(*command: str | Path) -> str:
    """What a program prints. If it fails, so does the benchmark."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {done.stderr}")
    return done.stdout.strip()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def listening(command: Sequence[str | Path], port: int, log: Path) -> Iterator[Usage]:
    """Runs a program for as long as the block lasts, which begins once it listens."""
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE
        while not is_open(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield Usage(process.pid)
    finally:
        process.terminate()
        process.wait()


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def flush_time(folder: Path) -> float:
    """The median microseconds to overwrite one page of a file there, and flush it."""
    page, times = os.urandom(4096), []
    with (folder / "flushed").open("wb", buffering=0) as file:
        file.write(page * 500)
        os.fsync(file.fileno())
        for number in range(500):
            began = time.perf_counter()
            os.pwrite(file.fileno(), page, number * len(page))
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - began)
    return median(times) * 1e6
