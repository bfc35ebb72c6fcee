"""What a batch gives: lists of flat dicts, which know how to become DataFrames."""
from __future__ import annotations

import importlib
from typing import Any, Iterable, List, Mapping

from ..models import Row

TRACE_COLUMNS = ("source", "format", "events", "start", "end", "duration", "warnings", "worker")


class Table(List[Row]):
    """`columns` are known even if there are no rows."""

    def __init__(self, rows: Iterable[Row] = (), columns: Iterable[str] = ()) -> None:
        super().__init__(rows)
        self.columns = list(dict.fromkeys([*columns, *(key for row in self for key in row)]))

    def to_pandas(self) -> Any:
        """Unlike `pandas.DataFrame(rows)`, it does not round a column of integers that has nulls,
        which would lose the last digits of a time."""
        pandas = importlib.import_module("pandas")
        columns = {}
        for name in self.columns:
            values = [row.get(name) for row in self]
            has_gaps = {type(value) for value in values} == {int, type(None)}
            columns[name] = pandas.Series(values, dtype="Int64" if has_gaps
                                          else None if values else object)
        return pandas.DataFrame(columns)


class BatchResult(Table):
    """The rows of all traces, in the order of the traces, each with its `source` and metadata.

    `traces` has a row for each trace that answered, and `errors` one for each that did not."""

    def __init__(self, rows: Iterable[Row], columns: Iterable[str], traces: Iterable[Row],
                 errors: Iterable[Row]) -> None:
        super().__init__(rows, columns)
        self.traces, self.errors = Table(traces, TRACE_COLUMNS), Table(errors, ("source", "error"))


def beside(columns: Iterable[str], metadata: Mapping[str, object]) -> Row:
    """The metadata, with "trace_" before each name that is among the columns."""
    taken, named = set(columns), {}
    for key, value in metadata.items():
        while key in taken:
            key = f"trace_{key}"
        taken.add(key)
        named[key] = value
    return named


def describe(line: Row, worker: str | None) -> Row:
    """A trace that did not have to be opened has only its source."""
    row: Row = {**dict.fromkeys(TRACE_COLUMNS), "source": line["source"], "worker": worker}
    if trace := line.get("trace"):
        properties = dict(trace["properties"])
        warnings = [*trace["warnings"], *line.get("model", {}).get("warnings", [])]
        row.update(format=properties.pop("format", None), events=trace["events"],
                   start=trace["start"], end=trace["end"], duration=trace["end"] - trace["start"],
                   warnings="\n".join(warnings) or None)
        row.update(beside(row, properties))
    return row
