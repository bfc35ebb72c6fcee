"""One trace: its events, its built-in analyses, and writing results for it."""
from __future__ import annotations

from typing import Any, Callable, Iterable, Iterator, NamedTuple

from .connection import Connection, Error
from .experiment import Experiment, Result, Row, time_range
from .state import State, Value


class Event(NamedTuple):
    """What the trace does not tell is None. Some formats name threads and processes by text."""

    time: int
    name: str
    kind: str
    cpu: int | None
    tid: int | str | None
    pid: int | str | None
    comm: str | None
    fields: dict[str, Any]


class Interval(NamedTuple):
    value: Value
    start_time: int
    end_time: int


def _listed(given: str | int | Iterable[object] | None) -> list[object] | None:
    return None if given is None else [given] if isinstance(given, (str, int)) else list(given)


class Trace:
    """Times are nanoseconds. Those of events, states and `query` are the trace's own, without any
    offset that its experiment gives it."""

    def __init__(self, connection: Connection, experiment: Experiment,
                 name: str | None = None) -> None:
        found = [each for each in experiment.traces if name in (None, each["name"], each["UUID"])]
        if len(found) != 1:
            raise Error("name one of the traces: "
                        + ", ".join(each["name"] for each in experiment.traces))
        self._connection, self.experiment = connection, experiment
        self.uuid: str = found[0]["UUID"]
        self.name: str = found[0]["name"]
        self.event_count: int = found[0]["nbEvents"]
        self.properties: dict[str, str] = found[0]["properties"]
        span = self._ask("/events", fields=[], max_events=1)
        self.start_time: int = span["start"]
        self.end_time: int = span["end"]

    def _ask(self, path: str, /, **parameters: object) -> Any:
        return self._connection.model(self.experiment.route + path, trace=self.uuid, **parameters)

    def events(self, *names: str, kinds: str | Iterable[str] | None = None,
               cpus: int | Iterable[int] | None = None, start_time: int | None = None,
               end_time: int | None = None, fields: Iterable[str] | None = None,
               batch: int = 10000) -> Iterator[Event]:
        """In time order, fetched `batch` at a time. Naming the `fields` makes it faster."""
        request = {"names": names, "kinds": _listed(kinds), "cpus": _listed(cpus),
                   "requested_timerange": time_range(start_time, end_time),
                   "fields": _listed(fields), "max_events": batch}
        width, cursor = len(Event._fields), None
        while True:
            page = self._ask("/events", cursor=cursor, **request)
            for row in page.pop("rows"):
                yield Event._make(row[:width])
            cursor = page["next"]
            if cursor is None:
                return

    def query(self, analysis: str, attribute: str, time: int) -> Interval | None:
        """An attribute of "kernel" or "callstack" at a time; None if it has no value then."""
        model = self._ask("/state", analysis=analysis, attribute=attribute, time=time)
        return None if model["value"] is None else Interval(
            model["value"], model["start"], model["end"])

    def write(self, name: str, *, description: str = "", replace: bool = True) -> State:
        """Starts a result. It shows, in the place of any earlier one, once it is closed."""
        route = self.experiment.route + "/writers"
        writer = self._connection.post(route, name=name, description=description, replace=replace,
                                       trace=self.uuid)
        return State(self._connection, f"{route}/{writer['id']}")

    def analyze(self, name: str, script: Callable[[Trace, State], object], *,
                reuse: bool = False) -> Result:
        """Writes what `script` makes. With `reuse`, it is not called if the result exists."""
        result = self.result(name) if reuse else None
        if not result:
            with self.write(name) as state:
                script(self, state)
            result = self.result(name)
        if not result:
            raise Error(f"'{name}' has been deleted")
        return result

    def result(self, name: str) -> Result | None:
        return self.experiment.result(name)

    def run_lua(self, name: str, source: str, *more: Any, **options: Any) -> Result:
        """See `Experiment.run_lua`."""
        return self.experiment.run_lua(name, source, *more, trace=self.uuid, **options)

    def sql(self, query: str, **options: Any) -> list[Row]:
        """See `Experiment.sql`."""
        return self.experiment.sql(query, **options)

    def export(self, *arguments: Any, **options: Any) -> None:
        """See `Experiment.export`."""
        self.experiment.export(*arguments, **options)

    def measures(self) -> list[Row]:
        """See `Experiment.measures`."""
        return self.experiment.measures()

    def callgraph(self, *, baseline: Trace | Experiment | None = None, **options: Any) -> list[Row]:
        """See `Experiment.callgraph`."""
        return self.experiment.callgraph(baseline=_experiment_of(baseline) if baseline else None,
                                         **options)

    def compare(self, baselines: Iterable[Trace | Experiment], *,
                runs: Iterable[Trace | Experiment] = (), **options: Any) -> list[Row]:
        """See `Experiment.compare`."""
        return self.experiment.compare(map(_experiment_of, baselines),
                                       runs=map(_experiment_of, runs), **options)

    def explain(self, tid: int | None = None, **options: Any) -> list[Row]:
        """See `Experiment.explain`."""
        return self.experiment.explain(tid, trace=self.uuid, **options)

    def links(self, call_id: int, **options: Any) -> list[Row]:
        """See `Experiment.links`."""
        return self.experiment.links(call_id, **options)

    def findings(self, **options: Any) -> list[Row]:
        """See `Experiment.findings`."""
        return self.experiment.findings(**options)


def _experiment_of(run: Trace | Experiment) -> Experiment:
    return run.experiment if isinstance(run, Trace) else run
