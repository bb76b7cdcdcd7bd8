"""A PostgreSQL server, and the ways to it."""

from statistics import median

from .machine import Usage, free_port, output
from .stage import ROOT, TOOLS, Stage

PROGRAMS = TOOLS / "postgres-bin"
# Microseconds that the relay sleeps. Its own wakings take the rest of a millisecond.
DELAY = 900


class Postgres:
    """A new server with its default settings, so it flushes."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.port = free_port()
        self.folder = stage.subfolder()
        script = ROOT / "tests/tools/postgres"
        output(script, "start", self.folder, str(self.port))
        stage.callback(output, script, "stop", self.folder)
        pid = (self.folder / "data/postmaster.pid").read_text().split()[0]
        self.usage = Usage(int(pid))

    def settings(self, port: int | None = None, name: str = "replica") -> str:
        """For a gateway that comes through `port`, and whose sessions bear `name`."""
        store = f"{url(port or self.port)}?application_name={name}"
        return f'store = "{store}"\nsecret = "{"benchmark-" * 4}"\n'

    def at_a_distance(self) -> int:
        """A port through which a round trip takes 1 ms more."""
        port = free_port()
        relay = self.stage.programs / "bench-server"
        self.stage.start([relay, str(port), str(self.port), str(DELAY)], port)
        return port

    def round_trip(self, port: int) -> float:
        """The median microseconds of a statement that does nothing."""
        folder = self.stage.subfolder()
        (folder / "script").write_text("SELECT 1")
        options = ["-n", "-t500", "-f", str(folder / "script")]
        log = ["--log", f"--log-prefix={folder / 'times'}"]
        output(PROGRAMS / "pgbench", *options, *log, url(port))
        [times] = folder.glob("times.*")
        return median(int(line.split()[2]) for line in times.read_text().splitlines())

    def ask(self, sql: str) -> list[str]:
        """The rows of a query with one column."""
        return output(PROGRAMS / "psql", "-XAt", "-c", sql, url(self.port)).splitlines()

    def sizes(self) -> list[int]:
        """The bytes of its tables with their indexes, and all that it has written to its WAL."""
        [row] = self.ask(
            "SELECT pg_database_size('postgres') || ' ' || (pg_current_wal_lsn() - '0/0')"
        )
        return [int(it) for it in row.split()]


def url(port: int) -> str:
    return f"postgres://lockgate@127.0.0.1:{port}/postgres"
