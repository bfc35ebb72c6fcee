"""Where tasks run. Only Dask lets us choose, and then a trace goes where its index is."""
from __future__ import annotations

import hashlib
import os
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, Callable, TypeVar

from .command import Setup

T = TypeVar("T")


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Placement:
    """For one call of a batch, since workers come and go. Close it afterwards."""

    def __init__(self, executor: Any, setup: Setup) -> None:
        self._own = ThreadPoolExecutor(_processors(), "tracewell") if executor is None else None
        self._executor: Executor = self._own or executor
        client = getattr(executor, "_client", executor)  # That of Dask's own executor.
        self._dask = client if hasattr(client, "get_executor") else None
        self._options: dict[str, Any] = getattr(executor, "_kwargs", {})
        self._workers: dict[str, list[str]] = {}  # By their cache.
        self.slots: int = getattr(self._executor, "_max_workers", _processors())
        if self._dask:
            self.slots = max(sum(self._dask.nthreads().values()), 1)
        if self._dask and "workers" not in self._options:
            for address, cache in self._dask.run(setup.cache, on_error="ignore").items():
                if isinstance(cache, str):
                    self._workers.setdefault(cache, []).append(address)

    def close(self) -> None:
        if self._own:
            self._own.shutdown()

    def choose(self, source: str, last_cache: str | None) -> str | None:
        """The cache that a trace last used, or else one by rendezvous hashing: a later program
        chooses the same, and a machine that comes or goes moves only its own share."""
        if last_cache in self._workers:
            return last_cache
        if not self._workers:
            return None
        key = source.encode(errors="replace")
        return max(self._workers,
                   key=lambda cache: hashlib.blake2b(cache.encode() + key, digest_size=8).digest())

    def submit(self, cache: str | None, task: Callable[..., T], *arguments: object) -> Future[T]:
        """Another worker takes it if those of the cache are gone, or are behind."""
        executor = self._executor
        if self._dask:
            options: dict[str, Any] = {**self._options, "pure": False}
            if cache:
                options.update(workers=self._workers[cache], allow_other_workers=True)
            executor = self._dask.get_executor(**options)
        # As one opaque object, since Dask looks for tasks of its own in lists and dicts.
        return executor.submit(_Call(task, arguments))


class _Call:
    def __init__(self, task: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        self.task, self.arguments = task, arguments
        self.__name__ = f"tracewell_{task.__name__}"

    def __call__(self) -> Any:
        return self.task(*self.arguments)
