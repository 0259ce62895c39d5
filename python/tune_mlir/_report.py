"""The report, as a file or inside a notebook."""

import html
import pathlib
from dataclasses import dataclass, field

from ._keywords import Path


@dataclass(frozen=True)
class Report:
    """The page of `tune compile --report`. A notebook shows it."""

    html: str = field(repr=False)

    def save(self, path: Path) -> None:
        pathlib.Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            f'<iframe title="tune report" sandbox srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )
