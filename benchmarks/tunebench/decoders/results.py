"""The benchmark's tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..report import Row, section
from ..stats import Estimate

MET = "met"


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    rows: list[Row]

    def __str__(self) -> str:
        return section(self.title, self.note, self.rows)


@dataclass(frozen=True)
class Results:
    cpu: str
    versions: dict[str, str]
    sections: list[Section]

    @property
    def meets_targets(self) -> bool:
        return all(row.get("Targets", MET) == MET for each in self.sections for row in each.rows)


def show_ratio(ratio: Estimate) -> str:
    return f"{ratio.value:.2f}x [{ratio.low:.2f}, {ratio.high:.2f}]"


def list_misses(holds: Mapping[str, bool]) -> str:
    missed = [target for target, held in holds.items() if not held]
    return f"missed: {', '.join(missed)}" if missed else MET


def markdown(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    head = f"{results.cpu}; {versions}. KL is in nats, and brackets hold 95% intervals."
    return "\n\n".join([head, *filter(None, map(str, results.sections))]) + "\n"
