"""Every answer of every output, from a daemon with one worker and from one with many."""
import hashlib
import json
import os
import re
from typing import Any, Iterator

from groups import tracedat
from harness import FLAME_GRAPH, THREAD_STATUS, Experiment
from measuring import SMALL_EVENTS, Bench, Figure, Trace, answer, note, part_of

MOST_ENTRIES, SAMPLES = 200, 300
ROUTE_KINDS = {"TIME_GRAPH": "timeGraph", "GANTT_CHART": "timeGraph", "TREE_TIME_XY": "XY",
               "TREE_GENERIC_XY": "genericXY", "DATA_TREE": "data", "TABLE": "table"}


class Survey:
    """Asks about everything, and keeps a digest of each answer's bytes."""

    def __init__(self, trace: Experiment) -> None:
        self.trace = trace
        self.spans = [trace.whole, part_of(trace, 1 / 3, 1 / 3), part_of(trace, 0.5, 0.001)]
        self.digests: dict[str, bytes] = {}

    def ask(self, route: str, **parameters: Any) -> bytes:
        body = answer(self.trace, route, **parameters)
        route = re.sub(r":[-0-9a-f]{36}", "", route)  # Each daemon gives derived outputs new ids.
        self.digests[f"{route} {parameters}"] = hashlib.sha256(body).digest()
        return body

    def model(self, route: str, **parameters: Any) -> Any:
        return json.loads(self.ask(route, **parameters))["model"]

    def table(self, route: str) -> None:
        self.ask(f"{route}/columns")
        self.ask(f"{route}/lines", requested_table_index=0, requested_table_count=500)
        for span in self.spans:
            self.ask(f"{route}/lines", requested_times=[span["start"]], requested_table_count=500)

    def time_graph(self, output: str, ids: list[int], span: dict[str, int]) -> None:
        route, sampled = f"/outputs/timeGraph/{output}", {**span, "nbTimes": SAMPLES}
        rows = self.model(f"{route}/states", requested_items=ids, requested_timerange=sampled)
        self.ask(f"{route}/arrows", requested_timerange=sampled)
        self.ask(f"/outputs/{output}/annotations", requested_items=ids, requested_timerange=sampled)
        for row in [row for row in rows["rows"] if row["states"]][:3]:
            at, id = row["states"][len(row["states"]) // 2]["start"], row["entryId"]
            self.ask(f"{route}/tooltip", requested_times=[at], requested_items=[id],
                     requested_element={"elementType": "state", "time": at, "duration": 0})

    def output(self, id: str, type: str) -> None:
        kind = ROUTE_KINDS[type]
        route = f"/outputs/{kind}/{id}"
        if kind == "table":
            return self.table(route)
        entries = self.model(f"{route}/tree")["entries"]
        ids = [entry["id"] for entry in entries[::len(entries) // MOST_ENTRIES + 1]]
        axis = [{"start": 0, "end": max(entry.get("end", 1) for entry in entries)}]
        for span in axis if type == "GANTT_CHART" else self.spans:
            if kind == "timeGraph":
                self.time_graph(id, ids, span)
                continue
            self.ask(f"{route}/tree", requested_timerange=span, isFiltered=True)
            if kind != "data":
                self.ask(f"{route}/xy", requested_items=ids[:20],
                         requested_timerange={**span, "nbTimes": SAMPLES, "nbSamples": 50})

    def derive(self, part: str, type: str, **parameters: Any) -> None:
        self.trace.daemon.call("POST", f"{self.trace.route}/outputs/{self.trace.output(part)}",
                               {"name": type, "sourceTypeId": type, "parameters": parameters})

    def everything(self) -> dict[str, bytes]:
        self.derive(FLAME_GRAPH, "tracewell.flamegraph.inverted")
        if any(THREAD_STATUS in output["id"] for output in self.trace.outputs()):
            self.ask("/explain", tid=1000, requested_timerange=self.spans[2])
            self.derive(THREAD_STATUS, "tracewell.critical_path", tid=1000, **self.spans[2])
        for output in self.trace.outputs():
            if output["type"] != "NONE":
                self.output(output["id"], output["type"])
        for span in self.spans:
            self.ask("/callgraph", requested_timerange=span, max_nodes=20000)
        for table in ("events", "calls", "threads", "thread_states", "sched", "wakeups"):
            self.ask("/sql", query=f"select * from {table} limit 20000")
        return self.digests


def survey(bench: Bench, source: Trace, workers: int) -> dict[str, bytes]:
    with bench.daemon("--workers", workers) as daemon:
        return Survey(bench.index(daemon, source)[0]).everything()


def figures(bench: Bench) -> Iterator[Figure]:
    many = min(4 * (os.cpu_count() or 1), 64)
    for form in filter(bench.wants, ("ftrace", "json", "trace.dat")):
        source = (tracedat.write(bench, SMALL_EVENTS) if form == "trace.dat"
                  else bench.generate(form, SMALL_EVENTS))
        one, other = survey(bench, source, 1), survey(bench, source, many)
        differing = sorted({key for key, _ in one.items() ^ other.items()})
        note(f"{form}: {len(one)} answers, with 1 worker and with {many}")
        for key in differing[:10]:
            note(f"differs: {key[:200]}")
        yield Figure(f"{form}: answers that differ", len(differing), 0)
