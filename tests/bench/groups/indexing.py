"""Indexing, memory, size, reopening and views, on ftrace text and JSON of two sizes."""
import statistics
import time
from typing import Iterator, NamedTuple

from harness import FLAME_CHART, THREAD_STATUS, Experiment, metadata
from measuring import (LARGE_EVENTS, SMALL_EVENTS, Bench, Figure, Memory, Trace, answer,
                       folder_bytes, note, part_of, require)
from page_cache import load

VIEWS = {"ftrace": THREAD_STATUS, "json": FLAME_CHART}
ZOOMS = (1.1, 10, 100, 1000, 10000)
WINDOWS, ROWS, SAMPLES = 5, 50, 2000


class Run(NamedTuple):
    md5sum: float
    indexing: float
    view: float
    graph: float
    third: float  # The call graph of the middle third.
    reopening: float
    memory_mb: float
    size_share: float


def busy_rows(trace: Experiment, output: str) -> list[int]:
    """The generator's first threads are its busiest."""
    rows = sorted((int(tid), entry["id"]) for entry in trace.entries(output)
                  if int(tid := metadata(entry, "TID") or 0)
                  and (output == THREAD_STATUS or metadata(entry, "DEPTH")))
    require(rows, f"{output} has no rows")
    return [id for _, id in rows[:ROWS]]


def slowest_view(bench: Bench, trace: Experiment, output: str) -> float:
    route, rows = f"/outputs/timeGraph/{trace.output(output)}/states", busy_rows(trace, output)
    return max(statistics.median([
        bench.seconds(trace, route, requested_items=rows, requested_timerange={
            **part_of(trace, (1 - 1 / zoom) * (window + 0.5) / WINDOWS, 1 / zoom),
            "nbTimes": SAMPLES})
        for window in range(WINDOWS)]) for zoom in ZOOMS)


def reopen(bench: Bench, trace: Experiment, output: str) -> float:
    """From starting the daemon until it has sent a tree."""
    route = f"/outputs/timeGraph/{trace.output(output)}/tree"
    trace.daemon.stop()
    began = 0 if bench.uses_cpu_time else time.perf_counter()
    trace.daemon.start()
    answer(trace, route)
    return bench.clock(trace.daemon) - began


def run(bench: Bench, source: Trace, output: str) -> Run:
    load(source.path)
    md5sum = bench.command_seconds("md5sum", source.path)
    with bench.daemon() as daemon:
        with Memory(daemon) as memory:
            trace, indexing = bench.index(daemon, source)
            view = slowest_view(bench, trace, output)
            graph = bench.seconds(trace, "/callgraph", max_nodes=2000)
            third = bench.seconds(trace, "/callgraph", max_nodes=2000,
                                  requested_timerange=part_of(trace, 1 / 3, 1 / 3))
            peak_mb = memory.peak_mb
        return Run(md5sum, indexing, view, graph, third, reopen(bench, trace, output), peak_mb,
                   folder_bytes(daemon.data) / source.path.stat().st_size)


def medians(form: str, source: Trace, runs: list[Run]) -> Run:
    median = Run(*map(statistics.median, zip(*runs)))
    note(f"{form}, {source.events:,} events, {source.path.stat().st_size / 1e6:.0f} MB: "
         + ", ".join(f"{key} {value:.3f}" for key, value in median._asdict().items()))
    return median._replace(memory_mb=max(each.memory_mb for each in runs))


def compare(bench: Bench, form: str) -> list[Run]:
    """The two sizes take turns, since a shared machine's speed drifts."""
    sources = [bench.generate(form, events) for events in (SMALL_EVENTS, LARGE_EVENTS)]
    turns = [[run(bench, source, VIEWS[form]) for source in sources] for _ in range(bench.runs)]
    return [medians(form, source, list(runs)) for source, runs in zip(sources, zip(*turns))]


def figures(bench: Bench) -> Iterator[Figure]:
    for form in filter(bench.wants, VIEWS):
        small, large = compare(bench, form)
        for name, value, limit in (
                ("indexing / md5sum", large.indexing / large.md5sum, 1.5),
                ("indexing, large / small", large.indexing / small.indexing, 11.5),
                ("peak memory, MB", large.memory_mb, 256),
                ("index size / trace size", large.size_share, 0.3),
                ("restart to first tree / md5sum", large.reopening / large.md5sum, 0.05),
                ("slowest view, large / small", large.view / small.view, 2.5),
                ("slowest view / md5sum of small", large.view / small.md5sum, 0.3),
                ("call graph / md5sum of small", large.graph / small.md5sum, 0.3),
                ("call graph of a third / md5sum of small", large.third / small.md5sum, 1)):
            yield Figure(f"{form}: {name}", value, limit)
