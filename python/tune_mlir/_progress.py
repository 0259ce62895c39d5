"""Progress bars."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

Progress: TypeAlias = bool | Callable[[str, int, int], object] | None

_QUIET_SECONDS = 0.5


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Bars:
    """A bar for each task under way, once it has taken long enough to notice."""

    def __init__(self) -> None:
        self._bars: dict[str, Any] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        if done == 0:
            # A task with no total ends when another starts.
            for name in [name for name, bar in self._bars.items() if name == task or not bar.total]:
                self._bars.pop(name).close()
        if task not in self._bars:
            from tqdm.auto import tqdm  # noqa: PLC0415 - it is slow to import in a notebook.

            self._bars[task] = tqdm(
                desc=task, total=total or None, leave=False, delay=_QUIET_SECONDS
            )
        self._bars[task].update(done - self._bars[task].n)
        if done == total != 0:
            self._bars.pop(task).close()

    def close(self) -> None:
        while self._bars:
            self._bars.popitem()[1].close()
