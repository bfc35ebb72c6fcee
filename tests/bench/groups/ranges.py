"""Queries over a range, on a large trace against one with a tenth of its events.

The daemon is restarted before each pair of requests, so that none finds its blocks in a cache. A
request about the trace's first instants comes before, to keep opening the files out of the time.
"""
import statistics
from typing import Any, Callable, Iterator, NamedTuple

from harness import THREAD_STATUS, Experiment
from measuring import LARGE_EVENTS, SMALL_EVENTS, Bench, Figure, answer, note, part_of, require

WINDOWS_PER_RUN = 5
SHORT_NS = 100_000_000
BUSIEST_TID = 1000

Span = dict[str, int]
Request = Callable[[Span], tuple[str, dict[str, Any]]]  # Gives the route and the parameters.


class Case(NamedTuple):
    prepare: Callable[[Experiment], Request]
    is_short: bool = False  # Over SHORT_NS, and not over a third of the trace.


def view(part: str, kind: str, what: str, ticked: int = 0, ending: str = "") -> Case:
    """Of the output whose id has `part` and `ending`, with its first entries ticked."""
    def prepare(trace: Experiment) -> Request:
        output, = (each["id"] for each in trace.outputs()
                   if part in each["id"] and each["id"].endswith(ending))
        ids = [entry["id"] for entry in (trace.entries(output, kind) if ticked else [])
               if entry["parentId"] >= 0 and entry.get("hasData", True)][:ticked]
        require(ids or not ticked, f"{output} has nothing to tick")
        samples = {"nbSamples": 50} if kind == "genericXY" else {"nbTimes": 2000}
        return lambda span: (f"/outputs/{kind}/{output}/{what}", (
            {"requested_times": [span["start"]], "requested_table_count": 200} if kind == "table"
            else {"requested_timerange": {**span, **samples}, "requested_items": ids,
                  "isFiltered": True}))
    return Case(prepare)


def sql(query: str) -> Case:
    return Case(lambda _: lambda span: ("/sql", {"query": query.format(tid=BUSIEST_TID, **span)}),
                is_short=True)


def segment_views(source: str, ending: str) -> dict[str, Case]:
    return {f"{source}: {name}": view(*arguments, ending=ending) for name, arguments in {
        "statistics": ("SegmentStoreStatisticsDataProvider:", "data", "tree"),
        "table": ("SegmentStoreTableDataProvider:", "table", "lines"),
        "scatter, 8 series": ("scatter.dataprovider:", "XY", "xy", 8),
        "density, 8 series": ("SegmentStoreDensityDataProvider:", "genericXY", "xy", 8),
    }.items()}


STARTS = "ts between {start} and {end}"
OVERLAPS = "ts < {end} and ts + dur > {start}"
CASES = {
    "histogram": view("HistogramDataProvider", "XY", "xy", 1),
    "event counts": view("tracewell.events.counts", "data", "tree"),
    "CPU usage: tree": view("CpuUsageDataProvider", "XY", "tree"),
    "CPU usage: total": view("CpuUsageDataProvider", "XY", "xy"),
    "CPU usage: 20 threads": view("CpuUsageDataProvider", "XY", "xy", 20),
    "counters: 3 series": view("CounterDataProvider", "XY", "xy", 3),
    "arrows: CPUs": view(THREAD_STATUS, "timeGraph", "arrows"),
    "arrows: wakeups": view("kernel.wakeups", "timeGraph", "arrows"),
    **segment_views("system calls", "latency.syscall"),
    **segment_views("wakeups", "swslatency.sws"),
    **segment_views("calls", "callstack"),
    "explain": Case(lambda _: lambda span: (
        "/explain", {"tid": BUSIEST_TID, "requested_timerange": span}), is_short=True),
    "SQL: events": sql("select * from events where tid = {tid} and " + STARTS),
    "SQL: calls that start": sql("select * from calls where tid = {tid} and " + STARTS),
    **{f"SQL: {table}": sql(f"select * from {table} where tid = {{tid}} and " + OVERLAPS)
       for table in ("calls", "thread_states", "sched", "wakeups")},
    "SQL: intervals": sql("select * from intervals where attribute = 'Threads/{tid}' and "
                          + OVERLAPS),
    "SQL: calls joined with thread_states": sql("""
        select c.name, s.kind, sum(min(c.end_ts, s.end_ts) - max(c.ts, s.ts))
        from calls c join thread_states s on s.utid = c.utid and s.ts < c.end_ts and s.end_ts > c.ts
        where c.tid = {tid} and c.ts >= {start} and c.end_ts <= {end} group by 1, 2"""),
}


def window(trace: Experiment, case: Case, place: float) -> Span:
    """Each `place` from 0 to 1 gives another, in or about the middle third."""
    if not case.is_short:
        return part_of(trace, 0.32 + place * 0.03, 1 / 3)
    start = part_of(trace, (1 + place) / 3, 0)["start"]
    return {"start": start, "end": start + SHORT_NS}


def first_seconds(bench: Bench, trace: Experiment, request: Request, span: Span) -> float:
    start = trace.whole["start"]
    route, parameters = request({"start": start, "end": start + 100_000})
    answer(trace, route, **parameters)
    route, parameters = request(span)
    return bench.seconds(trace, route, **parameters)


def compare(bench: Bench, traces: list[Experiment], case: Case) -> list[float]:
    requests = [case.prepare(trace) for trace in traces]
    times: list[list[float]] = [[], []]
    count = bench.scaled(WINDOWS_PER_RUN * bench.runs, bench.runs)
    for number in range(count):
        traces[0].daemon.restart()
        for side in (number % 2, 1 - number % 2):  # Whichever goes first warms the heap.
            span = window(traces[side], case, number / count)
            times[side].append(first_seconds(bench, traces[side], requests[side], span))
    return [statistics.median(side) for side in times]


def figures(bench: Bench) -> Iterator[Figure]:
    with bench.daemon() as daemon:
        traces = [bench.index(daemon, bench.generate("ftrace", events))[0]
                  for events in (SMALL_EVENTS, LARGE_EVENTS)]
        for name in filter(bench.wants, CASES):
            small, large = compare(bench, traces, CASES[name])
            note(f"{name}: {small * 1e3:.2f} and {large * 1e3:.2f} ms")
            yield Figure(f"{name}, large / small", large / small,
                         2 if CASES[name].is_short else 2.5)
