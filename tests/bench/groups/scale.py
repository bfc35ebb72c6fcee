"""Traces that are extreme in one way, each against one with a tenth of its size in every way."""
import shutil
import statistics
from typing import Iterator, NamedTuple

from harness import FLAME_CHART, FLAME_GRAPH, THREAD_STATUS, Experiment
from measuring import Bench, Figure, Memory, answer, note, require

PROPORTIONAL = 13  # Ten times the time, and 30% for tables that outgrow the processor's caches.
DISK_BYTES_PER_EVENT = 180  # For the trace and its index.


class Case(NamedTuple):
    form: str
    events: int
    setting: str = ""  # The generator's setting that is extreme,
    size: int = 0      # its value,
    count: str = ""    # and SQL that finds it in the index.
    least: int = 1     # At this and above, the generator keeps its word.
    others: dict[str, int] = {}


CASES = {
    "100 million events": Case("ftrace", 100_000_000),
    "100,000 threads": Case("ftrace", 10_000_000, "threads", 100_000,
                            "select count(*) from threads where tid > 0"),
    "10,000 deep": Case("json", 5_000_000, "depth", 10_000,
                        "select max(depth) - min(depth) + 1 from calls", 13, {"threads": 8}),
    "a million names": Case("json", 5_000_000, "names", 1_000_000,
                            "select count(distinct name) from calls", 401),
}


def look_around(trace: Experiment) -> None:
    """What a user does first, which counts towards memory."""
    for output in trace.outputs():
        if any(part in output["id"] for part in (THREAD_STATUS, FLAME_CHART, FLAME_GRAPH)):
            answer(trace, f"/outputs/timeGraph/{output['id']}/tree")
    answer(trace, "/callgraph", max_nodes=2000)


def measure(bench: Bench, case: Case, divisor: int) -> tuple[float, float]:
    """Seconds to index, and peak memory."""
    size = bench.scaled(case.size // divisor, case.least)
    events = case.events // divisor
    needed = bench.scaled(events) * DISK_BYTES_PER_EVENT
    require(shutil.disk_usage(bench.scratch).free > needed,
            f"{bench.scratch} needs {needed / 1e9:.0f} GB free; see --scratch")
    source = bench.generate(case.form, events, **case.others,
                            **({case.setting: size} if case.setting else {}))
    times, peaks = [], []
    try:
        for run in range(1 if source.events > 20_000_000 else bench.runs):
            with bench.daemon() as daemon, Memory(daemon) as memory:
                trace, seconds = bench.index(daemon, source)
                indexing_mb = memory.peak_mb
                look_around(trace)
                times.append(seconds)
                peaks.append(memory.peak_mb)
                if case.count and not run:
                    found = trace.model("/sql", query=case.count)["rows"][0][0]
                    require(found >= size, f"{case.setting}: {found}, not {size}")
    finally:
        source.path.unlink()
    note(f"{source.path.name}: {statistics.median(times):.2f} s, {indexing_mb:.0f} MB to index, "
         f"{max(peaks):.0f} MB with views")
    return statistics.median(times), max(peaks)


def figures(bench: Bench) -> Iterator[Figure]:
    for name in filter(bench.wants, CASES):
        tenth, _ = measure(bench, CASES[name], 10)
        seconds, peak_mb = measure(bench, CASES[name], 1)
        yield Figure(f"{name}: indexing / that of a tenth", seconds / tenth, PROPORTIONAL)
        yield Figure(f"{name}: peak memory, MB", peak_mb, 512)
