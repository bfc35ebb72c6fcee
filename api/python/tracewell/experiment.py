"""Questions about a whole experiment, and the results of its scripts."""
from __future__ import annotations

import contextlib
import os
import warnings
from pathlib import Path
from typing import Any, Iterable, Mapping
from uuid import uuid4

from .connection import Connection, Error, pause, quote
from .models import Row as Row
from .models import callgraph_rows, distinct, findings_rows, with_same_keys

SCRIPTS = "tracewell.scripts"
LUA = "tracewell.lua"
FORMATS = {".parquet": "parquet", ".csv": "csv", ".sqlite": "sqlite", ".sqlite3": "sqlite",
           ".db": "sqlite"}
TIME_LIMIT = 2 ** 62 - 1


def time_range(start: int | None, end: int | None) -> dict[str, int] | None:
    if start is None and end is None:
        return None
    return {"start": -TIME_LIMIT if start is None else start,
            "end": TIME_LIMIT if end is None else end}


class Experiment:
    """Its queries give lists of flat dicts, which `pandas.DataFrame` takes as they are."""

    def __init__(self, connection: Connection, uuid: str) -> None:
        self._connection = connection
        self.uuid, self.route = uuid, f"/experiments/{uuid}"
        tries = 0
        while (info := connection.call("GET", self.route))["indexingStatus"] == "RUNNING":
            pause(tries)
            tries += 1
        self.name: str = info["name"]
        self.traces: list[Row] = info["traces"]
        for trace in self.traces:
            if "error" in trace["properties"]:
                raise Error(trace["properties"]["error"])

    def sql(self, query: str, *, max_rows: int | None = None,
            timeout_ms: int | None = None) -> list[Row]:
        """Warns if there were more than `max_rows`, by default 100,000."""
        model = self._connection.model(self.route + "/sql", query=query, max_rows=max_rows,
                                       timeout_ms=timeout_ms)
        if model["truncated"]:
            warnings.warn(f"the result was truncated at {len(model['rows'])} rows", stacklevel=2)
        columns = distinct(model["columns"])
        return [dict(zip(columns, row)) for row in model["rows"]]

    def export(self, path: str | os.PathLike[str], table: str | None = None, *,
               query: str | None = None) -> None:
        """Streams a whole table, or all the rows of a query, to a local file, which is then whole
        or as it was. Its name ends in .parquet, .csv or .sqlite; the last may have every table."""
        if Path(path).suffix not in FORMATS:
            raise ValueError("the file's name must end in .parquet, .csv or .sqlite")
        self._connection.download(self.route + "/export", Path(path), table=table, query=query,
                                  format=FORMATS[Path(path).suffix])

    def measures(self) -> list[Row]:
        """The `name` and `unit` of all that `callgraph` can weigh, the default first."""
        model = self._connection.model(self.route + "/callgraph", max_nodes=1)
        return list(model["measures"])

    def callgraph(self, *, start_time: int | None = None, end_time: int | None = None,
                  tids: Iterable[int | str] | None = None, group_by: str | None = None,
                  inverted: bool = False, baseline: Experiment | None = None,
                  max_nodes: int | None = None, script: str | None = None,
                  measure: str | None = None,
                  split_by: str | list[str] | None = None) -> list[Row]:
        """A row for each node, parents first, with its `path` ("main;run") and `depth` added, and
        the `measure` and `unit` of its weights. `split_by`, such as "detail" or "Source=detail",
        adds a field's value to the names of calls."""
        model = self._connection.model(
            self.route + "/callgraph", requested_timerange=time_range(start_time, end_time),
            tids=None if tids is None else list(tids), group_by=group_by, inverted=inverted,
            baseline=baseline and baseline.uuid, max_nodes=max_nodes, script=script,
            measure=measure, split_by=split_by)
        for warning in model.get("warnings", []):
            warnings.warn(warning, stacklevel=2)
        return callgraph_rows(model)

    def compare(self, baselines: Iterable[Experiment], *, runs: Iterable[Experiment] = (),
                fail_above: Iterable[str] = (), only: Iterable[str] = (),
                ignore: Iterable[str] = (), measure: str | None = None,
                group_by: str | None = None, inverted: bool = False,
                max_nodes: int | None = None,
                split_by: str | list[str] | None = None) -> list[Row]:
        """A row for each call path, the worst change first. This experiment and `runs` are the new
        runs. With `fail_above`, such as ["10%", "5ms"], each row has a `verdict`, and runs that
        cannot be judged raise an error."""
        model = self._connection.model(
            self.route + "/compare", baselines=[each.uuid for each in baselines],
            runs=[each.uuid for each in runs], fail_above=list(fail_above), only=list(only),
            ignore=list(ignore), measure=measure, group_by=group_by, inverted=inverted,
            max_nodes=max_nodes, split_by=split_by)
        for warning in model.get("warnings", []):
            warnings.warn(warning, stacklevel=2)
        if "reason" in model:
            raise Error(model["reason"])
        return [{**row, "measure": model["measure"], "unit": model["unit"]}
                for row in model["changes"]]

    def explain(self, tid: int | None = None, *, thread: str | None = None,
                call: str | None = None, call_id: int | None = None, span: str | None = None,
                trace_id: str | None = None, start_time: int | None = None,
                end_time: int | None = None, part: str = "path", max_steps: int | None = None,
                trace: str | None = None) -> list[Row]:
        """Explains a thread, a call or a span; by default the longest outermost call or root span.
        `part` is "path", the critical path; "summary", that path added up by what it waits on; or
        "split", the thread's own time in each state. Warns of what the path could not follow."""
        if part not in ("path", "summary", "split"):
            raise ValueError('part must be "path", "summary" or "split"')
        model = self._connection.model(
            self.route + "/explain", tid=tid, thread=thread, call=call, call_id=call_id, span=span,
            trace_id=trace_id, max_steps=max_steps, trace=trace,
            requested_timerange=time_range(start_time, end_time))
        if part == "split":
            return [{"state": state, "total": model[state]}
                    for state in ("running", "runnable", "blocked", "unknown")]
        if model["truncated"]:
            warnings.warn("the critical path was truncated; raise max_steps", stacklevel=2)
        for note in model["notes"]:
            warnings.warn(note, stacklevel=2)
        return with_same_keys([{**step, "calls": ";".join(step["calls"])} for step in model[part]],
                              "tid", "link", "cause", "device", "syscall")

    def links(self, call_id: int, *, max_links: int | None = None) -> list[Row]:
        """The links into the call with this `id` in the table `calls`, and then those out of it.
        Each has its `direction`, "incoming" or "outgoing", and keys as in the table `links`."""
        model = self._connection.model(self.route + "/links", call_id=call_id, max_links=max_links)
        if model["truncated"]:
            warnings.warn("the links were truncated; raise max_links", stacklevel=2)
        return [{"direction": direction, "kind": link["kind"], "name": link.get("name"),
                 **{f"{end}_{key}": link[end].get(key) for end in ("from", "to")
                    for key in ("trace", "pid", "tid", "ts", "call", "name")}}
                for direction in ("incoming", "outgoing") for link in model[direction]]

    def findings(self, *, start_time: int | None = None, end_time: int | None = None) -> list[Row]:
        """What cost the most time, costliest first."""
        model = self._connection.model(self.route + "/findings",
                                       requested_timerange=time_range(start_time, end_time))
        return findings_rows(model)

    def results(self) -> list[Result]:
        """Of every script, in either language, oldest first."""
        return [Result(self._connection, self, output)
                for output in self._connection.call("GET", self.route + "/outputs")
                if output.get("parentId") == SCRIPTS]

    def result(self, name: str) -> Result | None:
        return next((result for result in self.results() if result.name == name), None)

    def run_lua(self, name: str, source: str, arguments: Mapping[str, object] | None = None, *,
                timeout_ms: int | None = None, trace: str | None = None) -> Result:
        """Has the server run a script, and waits for it. An earlier Lua script of this name is
        reused if it is the same, and otherwise replaced once the new one has run well."""
        given = {"source": source, "arguments": arguments and dict(arguments),
                 "timeout_ms": timeout_ms, "trace": trace}
        parameters = {key: value for key, value in given.items() if value or key == "source"}
        result = self.result(name)
        if not result or result.lua_parameters is None:
            result = self._add_lua(name, parameters)
        elif result.lua_parameters != parameters:
            trial = self._add_lua(f"trial {uuid4()}", parameters)
            try:
                self._connection.post(f"{self.route}/outputs/{quote(trial.output)}/promote",
                                      replaces=result.output)
            except BaseException:
                with contextlib.suppress(Error):
                    trial.delete()
                raise
            result.lua_parameters = parameters
        result.wait()
        return result

    def _add_lua(self, name: str, parameters: Row) -> Result:
        return Result(self._connection, self, self._connection.call(
            "POST", f"{self.route}/outputs/{SCRIPTS}",
            {"name": name, "sourceTypeId": LUA, "parameters": parameters}))


class Result:
    """What a script made. `output` is the id of its time graph."""

    def __init__(self, connection: Connection, experiment: Experiment, descriptor: Row) -> None:
        self._connection, self._experiment = connection, experiment
        self.name: str = descriptor["name"]
        self.output: str = descriptor["id"]
        configuration = descriptor["configuration"]
        self.lua_parameters: Row | None = None
        if configuration["sourceTypeId"] == LUA:
            self.lua_parameters = dict(configuration["parameters"])
            self.lua_parameters.pop("revision", None)

    def wait(self) -> None:
        """Raises the script's error, if it fails."""
        self._connection.model(
            f"{self._experiment.route}/outputs/timeGraph/{quote(self.output)}/states",
            requested_items=[], requested_timerange={"start": 0, "end": 0})

    def intervals(self, max_rows: int | None = None) -> list[Row]:
        """`attribute`, `ts`, `dur` and `value` of each state."""
        self.wait()
        name = self.name.replace("'", "''")
        return self._experiment.sql("select attribute, ts, dur, value from intervals "
                                    f"where analysis = 'script:{name}'", max_rows=max_rows)

    def callgraph(self, **options: Any) -> list[Row]:
        """Of its stacks, with the options of `Experiment.callgraph`."""
        return self._experiment.callgraph(script=self.name, **options)

    def rebuild(self) -> None:
        """Runs a Lua script again, and waits for it."""
        self._connection.post(f"{self._experiment.route}/outputs/{quote(self.output)}/rebuild")
        self.wait()

    def delete(self) -> None:
        self._connection.call(
            "DELETE", f"{self._experiment.route}/outputs/{SCRIPTS}/{quote(self.output)}")
