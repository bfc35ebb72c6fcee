"""Divides traces into tasks, and puts their answers together. It has no scheduler of its own."""
from __future__ import annotations

import collections
import contextlib
import os
import warnings
from dataclasses import replace
from typing import Any, Callable, Iterable, Iterator, Mapping, Union

from ..experiment import time_range
from ..models import Row, callgraph_rows, distinct, findings_rows
from . import progress as progress_line
from . import tasks
from .command import Item, Setup
from .placement import Placement
from .results import BatchResult, beside, describe
from .run import Outcome, Run

PathOrUrl = Union[str, "os.PathLike[str]"]
Operand = Union[PathOrUrl, Mapping[str, Any]]

# A task starts one command, so it takes many small traces; but the last must not run long alone.
TASKS_PER_SLOT, TASK_ITEMS, TASK_BYTES = 4, 64, 256 << 20
LISTED_AT_ONCE = 256


def _located(given: PathOrUrl) -> str:
    """Workers have other working directories."""
    text = os.fspath(given)
    return text if "://" in text else os.path.abspath(os.path.expanduser(text))


def _files(outcomes: dict[Item, Outcome]) -> list[tuple[Item, Row]]:
    return [(item, file) for item, outcome in outcomes.items() for line in outcome.lines
            for file in line.get("files", [])]


def _widen(datasets: list[Row], outcomes: dict[Item, Outcome]) -> list[Item]:
    """The types of a query's columns follow from its values, and all its files need the same. This
    sets the widest in the datasets, and returns the items that have a narrower file."""
    narrower: dict[Item, None] = {}
    for dataset in (dataset for dataset in datasets if "query" in dataset):
        types = [(item, file["types"]) for item, file in _files(outcomes)
                 if file["table"] == dataset["name"]]
        dataset["types"] = "".join(map(max, zip(*{digits for _, digits in types})))
        narrower.update({item: None for item, digits in types if digits != dataset["types"]})
    return list(narrower)


class Batch:
    """Asks one question of many traces, each by itself. A trace that fails loses only its own rows.

    `paths_or_urls` are traces, folders, archives or patterns with "*", as the workers see them. In
    place of one, a dict has its "path" and any metadata for the rows. They are listed once.

    `executor` is any `concurrent.futures.Executor`, or a Dask client; by default, local threads.
    docs/batches.md describes the other arguments."""

    def __init__(self, paths_or_urls: Operand | Iterable[Operand], executor: Any = None, *,
                 metadata: Callable[[str], Mapping[str, object]] | None = None,
                 progress: progress_line.Progress | bool | None = None,
                 program: PathOrUrl | None = None, data_dir: PathOrUrl | None = None,
                 flags: Iterable[str] = (), storage_options: Mapping[str, Any] | None = None,
                 download_cache_mib: int = 16384) -> None:
        is_one = isinstance(paths_or_urls, (str, os.PathLike, Mapping))
        operands: Any = [paths_or_urls] if is_one else paths_or_urls
        self._operands = [{**each, "path": _located(each["path"])} if isinstance(each, Mapping)
                          else {"path": _located(each)} for each in operands]
        self._executor, self._metadata, self._progress = executor, metadata, progress
        self._setup = Setup(str(program) if program else None, str(data_dir) if data_dir else None,
                            tuple(flags), dict(storage_options or {}), download_cache_mib << 20)
        self._items: dict[Item, Row] | None = None  # With the metadata that each was given.
        self._caches: dict[str, str | None] = {}  # Where each source was last answered.

    @property
    def sources(self) -> list[str]:
        """The traces that were found. An archive counts as one."""
        with self._placement() as placement:
            return [item.source for item in self._list(placement)]

    def sql(self, query: str) -> BatchResult:
        """All the rows. A query that no trace could answer raises an Error at once."""
        def rows_of(line: Row) -> tuple[list[str], Iterable[Iterable[object]]]:
            return line["columns"], line["rows"]
        self._check({"sql": query})
        return self._collect(self._ask({"sql": query}), rows_of)

    def callgraph(self, *, start_time: int | None = None, end_time: int | None = None,
                  group_by: str | None = None, inverted: bool = False, max_nodes: int | None = None,
                  measure: str | None = None,
                  split_by: str | list[str] | None = None) -> BatchResult:
        """The nodes of each trace's graph, as `Experiment.callgraph` gives them."""
        if group_by not in (None, "all", "process", "thread"):
            raise ValueError('group_by must be "all", "process" or "thread"')
        return self._ask_route("callgraph", callgraph_rows, group_by=group_by, inverted=inverted,
                               requested_timerange=time_range(start_time, end_time),
                               max_nodes=max_nodes, measure=measure, split_by=split_by)

    def findings(self, *, start_time: int | None = None,
                 end_time: int | None = None) -> BatchResult:
        """Each trace's, costliest first."""
        return self._ask_route("findings", findings_rows,
                               requested_timerange=time_range(start_time, end_time))

    def export(self, to: PathOrUrl, tables: str | Iterable[str] = (), *,
               queries: Mapping[str, str] | None = None, rewrite: bool = False) -> BatchResult:
        """Writes TO/TABLE/NAME.parquet for the `tables` and the named `queries`, or for all tables.
        Files that are up to date stay, so it resumes. Each has a row, with its `path`."""
        if os.fspath(to).endswith((".sqlite", ".sqlite3", ".db")):
            raise ValueError("workers cannot share a database; use the command `tracewell export`")
        datasets: list[Row] = [
            *({"name": name} for name in ([tables] if isinstance(tables, str) else tables)),
            *({"name": name, "query": query} for name, query in (queries or {}).items())]
        export = {"to": _located(to), "datasets": datasets, "rewrite": rewrite}
        earlier = {line["table"]: line["types"] for line in self._check({"export": export})}
        for dataset in datasets:
            dataset["types"] = earlier.get(dataset["name"], "")
        outcomes = self._ask({"export": export})
        written = {file["path"] for _, file in _files(outcomes) if file["written"]}
        while narrower := _widen(datasets, outcomes):
            outcomes.update(self._ask({"export": {**export, "rewrite": False}}, narrower))
        discord = [{"source": export["to"], "error": line["error"]}
                   for line in self._check({"export": export}) if "error" in line]

        def rows_of(line: Row) -> tuple[list[str], Iterable[Iterable[object]]]:
            return ["table", "path", "written"], (
                (file["table"], file["path"], file["written"] or file["path"] in written)
                for file in line["files"])
        result = self._collect(outcomes, rows_of)
        for error in discord:
            warnings.warn(error["error"], stacklevel=2)
            result.errors.append(error)
        return result

    def _placement(self) -> contextlib.closing[Placement]:
        return contextlib.closing(Placement(self._executor, self._setup))

    def _list(self, placement: Placement) -> dict[Item, Row]:
        if self._items is not None:
            return self._items
        paths = [operand["path"] for operand in self._operands]
        futures = [placement.submit(None, tasks.list_operands, self._setup,
                                    paths[at:at + LISTED_AT_ONCE])
                   for at in range(0, len(paths), LISTED_AT_ONCE)]
        listings = [future.result() for future in futures]
        for warning in (warning for listing in listings for warning in listing.warnings):
            warnings.warn(warning, stacklevel=4)
        found: dict[str, tuple[Item, Row]] = {}
        for operand, items in zip(self._operands,
                                  (items for listing in listings for items in listing.items)):
            given = {key: value for key, value in operand.items() if key != "path"}
            for item in items:
                found.setdefault(item.source, (item, given))
        names = collections.Counter(os.path.basename(source) for source in found)
        self._items = {replace(item, shares_name=names[os.path.basename(source)] > 1): given
                       for source, (item, given) in found.items()}
        return self._items

    def _divide(self, items: list[Item],
                placement: Placement) -> Iterator[tuple[str | None, list[Item]]]:
        most = min(TASK_ITEMS, max(len(items) // (placement.slots * TASKS_PER_SLOT), 1))
        filling: dict[str | None, list[Item]] = {}
        for item in sorted(items, key=lambda item: -item.size):  # The largest must not come last.
            cache = placement.choose(item.source, self._caches.get(item.source))
            task = filling.setdefault(cache, [])
            task.append(item)
            if len(task) == most or sum(each.size for each in task) >= TASK_BYTES:
                yield cache, filling.pop(cache)
        yield from filling.items()

    def _check(self, job: Row) -> list[Row]:
        with self._placement() as placement:
            return placement.submit(None, tasks.check, self._setup, job).result()

    def _ask(self, job: Row, only: list[Item] | None = None) -> dict[Item, Outcome]:
        with self._placement() as placement:
            items = list(self._list(placement)) if only is None else only
            run = Run(placement, self._setup, job, progress_line.choose(self._progress))
            outcomes = run.answer(list(self._divide(items, placement)))
        self._caches.update((item.source, each.worker) for item, each in outcomes.items())
        return {item: outcomes[item] for item in items}

    def _ask_route(self, route: str, rows_in: Callable[[Row], list[Row]],
                   **parameters: object) -> BatchResult:
        def rows_of(line: Row) -> tuple[list[str], Iterable[Iterable[object]]]:
            rows = rows_in(line["model"])
            keys = list(dict.fromkeys(key for row in rows for key in row))
            return keys, ([row.get(key) for key in keys] for row in rows)
        return self._collect(self._ask({"route": route, "parameters": parameters}), rows_of)

    def _collect(self, outcomes: dict[Item, Outcome],
                 rows_of: Callable[[Row], tuple[list[str], Iterable[Iterable[object]]]]
                 ) -> BatchResult:
        rows: list[Row] = []
        columns: dict[str, None] = {"source": None}
        traces, errors = [], []
        for item, outcome in outcomes.items():
            for line in outcome.lines:
                source = line["source"]
                metadata = {**(self._items or {})[item],
                            **(self._metadata(source) if self._metadata else {})}
                if "error" in line:
                    error = {"source": source, "error": line["error"]}
                    errors.append({**error, **beside(error, metadata)})
                    continue
                trace = describe(line, outcome.worker)
                traces.append({**trace, **beside(trace, metadata)})
                keys, values = rows_of(line)
                keys = distinct(["source", *keys])
                first = {"source": source, **beside(keys, metadata)}
                columns.update(dict.fromkeys([*first, *keys]))
                rows += ({**first, **dict(zip(keys[1:], row))} for row in values)
        if errors:
            warnings.warn(f"{len(errors)} of {len(errors) + len(traces)} traces could not be used; "
                          f"see `errors`. The first: {errors[0]['error']}", stacklevel=3)
        return BatchResult(rows, columns, traces, errors)
