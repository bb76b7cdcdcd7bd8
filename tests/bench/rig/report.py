"""Tables, in Markdown."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .load import Figures

# The rows of the last table, as the parts have measured them.
TARGETS: list[list[str]] = []
# What has been printed, by its title.
TABLES: dict[str, str] = {}


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    rule = ["---", *["--:"] * (len(head) - 1)]
    TABLES[title] = "".join(f"| {' | '.join(it)} |\n" for it in [head, rule, *rows])
    print(f"\n## {title}\n\n{TABLES[title]}", end="", flush=True)


def update(page: Path) -> None:
    """Puts each table in the place of the first one under the page's heading of that title."""
    text = page.read_text()
    for title, new in TABLES.items():
        under_heading = rf"^#+ {re.escape(title)}\n(?:(?![#|]).*\n)*((?:\|.*\n)+)"
        old = re.search(under_heading, text, re.MULTILINE)
        if not old:
            raise SystemExit(f"{page} has no table under the heading {title!r}")
        text = text[: old.start(1)] + new + text[old.end(1) :]
    page.write_text(text)


def figures(title: str, measured: dict[str, Figures]) -> None:
    head = ["", "CPU a call", "Calls a second", "p50", "p99", "Memory"]
    rows = (
        [
            name,
            micro(it.cpu),
            f"{it.rate:,.0f}",
            milli(it.p50),
            milli(it.p99),
            mega(it.memory),
        ]
        for name, it in measured.items()
    )
    table(title, head, rows)


def target(measure: str, goal: str, value: str, is_met: bool) -> None:
    TARGETS.append([measure, goal, value, "Met" if is_met else "**Missed**"])


def at_most(measure: str, bound: float, value: float, unit: str = "times") -> None:
    target(measure, f"At most {bound:g} {unit}", amount(value, unit), value <= bound)


def at_least(measure: str, bound: float, value: float, unit: str = "times") -> None:
    target(measure, f"At least {bound:g} {unit}", amount(value, unit), value >= bound)


def targets() -> None:
    if TARGETS:
        table("Targets", ["Measure", "Target", "Measured", ""], TARGETS)


def amount(value: float, unit: str) -> str:
    digits = 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:,.{digits}f} {unit}"


def micro(microseconds: float) -> str:
    return f"{microseconds:,.0f} µs"


def milli(microseconds: float) -> str:
    return f"{microseconds / 1000:,.2f} ms"


def mega(megabytes: float) -> str:
    return f"{megabytes:,.0f} MB"
