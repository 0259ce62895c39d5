"""The pieces of a Markdown report."""

from collections.abc import Iterable

from .stats import Estimate

Row = dict[str, str]


def table(rows: Iterable[Row]) -> str:
    """The columns are those of all rows, and a row without one has an empty cell."""
    body = list(rows)
    if not body:
        return ""
    columns = list(dict.fromkeys(name for row in body for name in row))
    cells = ([row.get(name, "") for name in columns] for row in body)
    lines = [columns, ["---"] * len(columns), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def section(title: str, note: str, *tables: Iterable[Row]) -> str:
    """Is empty if the tables are."""
    filled = list(filter(None, map(table, tables)))
    return "\n\n".join([f"### {title}", note, *filled]) if filled else ""


def interval(estimate: Estimate, style: str) -> str:
    return f"{estimate.value:{style}} [{estimate.low:{style}}, {estimate.high:{style}}]"
