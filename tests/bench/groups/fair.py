"""Small requests on an idle server, and beside long queries and two large traces being indexed.
Elapsed time only."""
import contextlib
import itertools
import json
import os
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Iterator

from groups.indexing import busy_rows
from harness import THREAD_STATUS, Daemon, Experiment
from measuring import (LARGE_EVENTS, SMALL_EVENTS, Bench, Figure, Trace, answer, note, part_of,
                       require)

TURNS, PAUSE_S, SETTLING_MS = 40, 0.01, 3000
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
numbers = itertools.count()


def small_cases(bench: Bench, viewed: Experiment) -> dict[str, Callable[[], object]]:
    states = f"/outputs/timeGraph/{viewed.output(THREAD_STATUS)}/states"
    lines = f"/outputs/table/{viewed.output('EventTable')}/lines"
    rows = busy_rows(viewed, THREAD_STATUS)
    calls = json.dumps([{"ph": "X", "name": f"step {at}", "ts": at, "dur": 1, "pid": 1, "tid": 1}
                        for at in range(30)])

    def open_trace() -> None:
        (path := bench.scratch / f"tiny-{next(numbers)}.json").write_text(calls)
        bench.index(viewed.daemon, Trace(path, 30))

    return {
        "select 1": lambda: answer(viewed, "/sql", query="SELECT 1"),
        "a view": lambda: answer(viewed, states, requested_items=rows, requested_timerange={
            **part_of(viewed, 0.4, 0.2), "nbTimes": 1000}),
        "a page of events": lambda: answer(viewed, lines, requested_table_index=1000,
                                           requested_table_count=100),
        "a trace of 2 KB": open_trace,
    }


def keep_asking(trace: Experiment, route: str, parameters: dict[str, Any]) -> None:
    """Until its experiment is deleted."""
    while trace.daemon.send("POST", trace.route + route, {"parameters": parameters}).status == 200:
        pass


def keep_indexing(bench: Bench, daemon: Daemon, source: Trace, done: threading.Event) -> None:
    while not done.is_set():
        os.link(source.path, link := bench.scratch / f"large-{next(numbers)}")
        opened = bench.index(daemon, source._replace(path=link))[0]
        daemon.call("DELETE", opened.route + "?purge=true")
        link.unlink()


@contextlib.contextmanager
def loaded(bench: Bench, daemon: Daemon, large: Trace) -> Iterator[None]:
    """An endless SQL query for each worker, two searches that find nothing, and two traces."""
    searched, done = daemon.open(large.path), threading.Event()
    table = f"/outputs/table/{searched.output('EventTable')}"
    search = {"requested_table_index": 0, "requested_table_count": 1,
              "table_search_direction": "NEXT", "table_search_expressions": {"4": "nowhere"}}
    queries: list[tuple[str, dict[str, Any]]] = [
        *[("/sql", {"query": ENDLESS, "timeout_ms": 300000})] * len(os.sched_getaffinity(0)),
        *[(table + "/lines", search)] * 2]
    with ThreadPoolExecutor(len(queries) + 2) as pool:
        load = [pool.submit(keep_asking, searched, *query) for query in queries]
        load += [pool.submit(keep_indexing, bench, daemon, large, done) for _ in range(2)]
        try:
            time.sleep(bench.scaled(SETTLING_MS, 100) / 1000)
            yield
            require(not any(each.done() for each in load), "a part of the load ended early")
        finally:
            done.set()
            daemon.call("DELETE", searched.route)


def figures(bench: Bench) -> Iterator[Figure]:
    large = bench.generate("ftrace", LARGE_EVENTS)
    with bench.daemon() as daemon:
        cases = small_cases(bench, bench.index(daemon, bench.generate("ftrace", SMALL_EVENTS))[0])
        idle: dict[str, list[float]] = {name: [] for name in cases}
        busy: dict[str, list[float]] = {name: [] for name in cases}
        for times in [idle, busy] * bench.runs:
            with loaded(bench, daemon, large) if times is busy else contextlib.nullcontext():
                for _, name in itertools.product(range(bench.scaled(TURNS, 10)), cases):
                    time.sleep(PAUSE_S)
                    began = time.perf_counter()
                    cases[name]()
                    times[name].append(time.perf_counter() - began)
    for name in cases:
        before, after = (statistics.quantiles(each[name], n=10) for each in (idle, busy))
        note(f"{name}: median {before[4] * 1e3:.1f} ms idle and {after[4] * 1e3:.1f} ms busy; "
             f"90th percentile {before[8] * 1e3:.1f} and {after[8] * 1e3:.1f} ms")
        yield Figure(f"{name}: median, busy / idle", after[4] / before[4], 5)
        yield Figure(f"{name}: 90th percentile, busy / idle", after[8] / before[8], 5)
