"""How far a batch has come."""
from __future__ import annotations

import sys
import time
from typing import Callable

# Is given how many traces are done, how many there are, and how many of those done have failed.
Progress = Callable[[int, int, int], object]

REDRAW_S = 0.2
LOG_S = 10


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Line:
    """One that is redrawn where someone watches, and otherwise printed now and then."""

    def __init__(self) -> None:
        self._began = self._due = time.monotonic()

    def __call__(self, done: int, total: int, failed: int) -> None:
        now = time.monotonic()
        if now < self._due and done < total:
            return
        self._due = now + (REDRAW_S if _is_watched() else LOG_S)
        text = f"{done} of {total} traces, {failed} failed, {now - self._began:.0f} s"
        if 0 < done < total:
            text += f", about {(now - self._began) * (total - done) / done:.0f} s left"
        if _is_watched():
            text = "\r" + text.ljust(72)
        print(text, end="" if _is_watched() and done < total else "\n", file=sys.stderr, flush=True)


def choose(progress: Progress | bool | None) -> Progress:
    if callable(progress):
        return progress
    if progress or (progress is None and _is_watched()):
        return _Line()
    return lambda done, total, failed: None
