"""One job on its way through an executor. Each item gets one outcome, whatever is lost."""
from __future__ import annotations

import queue
from concurrent.futures import BrokenExecutor, CancelledError, Future
from dataclasses import replace
from typing import NamedTuple

from ..connection import Error
from ..models import Row
from . import tasks
from .command import Item, Setup, failure
from .placement import Placement
from .progress import Progress

TRIES = 3  # Of an item whose task fails. After the first it goes alone, and so harms no other.


class Outcome(NamedTuple):
    lines: list[Row]  # One, or one for each trace of an archive.
    worker: str | None


class Run:
    def __init__(self, placement: Placement, setup: Setup, job: Row, progress: Progress) -> None:
        self._placement, self._setup, self._job, self._progress = placement, setup, job, progress
        self._pending: dict[Future[tasks.Answer], tuple[list[Item], int]] = {}
        self._ended: queue.SimpleQueue[Future[tasks.Answer]] = queue.SimpleQueue()
        self._outcomes: dict[Item, Outcome] = {}
        self._failed = 0

    def answer(self, divided: list[tuple[str | None, list[Item]]]) -> dict[Item, Outcome]:
        """Takes the items of each task, with the cache that it should go to."""
        total = sum(len(items) for _, items in divided)
        if len(divided) >= self._placement.slots:  # Otherwise each task has processors to spare.
            self._setup = replace(self._setup, flags=("--workers=1", *self._setup.flags))
        try:
            self._progress(0, total, 0)
            for cache, items in divided:
                self._submit(cache, items, 1)
            while self._pending:
                self._take(self._ended.get())
                self._progress(len(self._outcomes), total, self._failed)
        finally:
            for future in self._pending:
                future.cancel()
        return self._outcomes

    def _submit(self, cache: str | None, items: list[Item], tries: int) -> None:
        try:
            future = self._placement.submit(cache, tasks.answer, self._setup, self._job, items)
        except BrokenExecutor as cause:  # What has been answered is still of use.
            future, tries = Future(), TRIES
            future.set_exception(cause)
        self._pending[future] = items, tries
        future.add_done_callback(self._ended.put)

    def _take(self, future: Future[tasks.Answer]) -> None:
        items, tries = self._pending.pop(future)
        try:
            answer = future.result()
        except (Error, CancelledError):  # About the job or the setup, not about these traces.
            raise
        except Exception as cause:
            for item in items:
                if tries < TRIES:
                    self._submit(None, [item], tries + 1)
                else:
                    self._end(item, [failure(item, f"{type(cause).__name__}: {cause}")], None)
            return
        for item, lines in zip(items, answer.lines):
            self._end(item, lines, answer.cache)

    def _end(self, item: Item, lines: list[Row], worker: str | None) -> None:
        self._outcomes[item] = Outcome(lines, worker)
        self._failed += any("error" in line for line in lines)
