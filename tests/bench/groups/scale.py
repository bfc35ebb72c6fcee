"""Traces that are extreme in one way, each against one with a tenth of its size in every way."""
import shutil
import statistics
from typing import Iterator, NamedTuple

from harness import FLAME_CHART, FLAME_GRAPH, THREAD_STATUS, Experiment
from measuring import Bench, Figure, Memory, Trace, answer, note, require
from page_cache import evict, load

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


def size_of(bench: Bench, case: Case, divisor: int) -> int:
    return bench.scaled(case.size // divisor, case.least)


def generate(bench: Bench, case: Case, divisor: int) -> Trace:
    events = case.events // divisor
    needed = bench.scaled(events) * DISK_BYTES_PER_EVENT
    require(shutil.disk_usage(bench.scratch).free > needed,
            f"{bench.scratch} needs {needed / 1e9:.0f} GB free; see --scratch")
    return bench.generate(case.form, events, **case.others,
                          **({case.setting: size_of(bench, case, divisor)} if case.setting else {}))


def measure(bench: Bench, case: Case, source: Trace, divisor: int,
            is_cached: bool) -> tuple[float, float]:
    """Seconds to index, and peak memory."""
    (load if is_cached else evict)(source.path)
    with bench.daemon() as daemon, Memory(daemon) as memory:
        trace, seconds = bench.index(daemon, source)
        look_around(trace)
        peak_mb = memory.peak_mb
        if case.count:
            found = trace.model("/sql", query=case.count)["rows"][0][0]
            require(found >= size_of(bench, case, divisor), f"{case.setting}: only {found}")
    return seconds, peak_mb


def compare(bench: Bench, case: Case) -> tuple[float, float]:
    """The ratio of the times, and the peak memory. A shared machine's speed drifts, so each run
    is held against those of the tenth just before and after it. If the page cache cannot hold
    the whole, the tenth is read from the disk too."""
    tenth, whole = generate(bench, case, 10), generate(bench, case, 1)
    ratios, peaks = [], []
    try:
        is_cached = load(whole.path)
        before = measure(bench, case, tenth, 10, is_cached)[0]
        for _ in range(1 if whole.events > 20_000_000 else bench.runs):
            seconds, peak_mb = measure(bench, case, whole, 1, is_cached)
            after = measure(bench, case, tenth, 10, is_cached)[0]
            note(f"{whole.path.name}: {seconds:.2f} s and {peak_mb:.0f} MB; "
                 f"a tenth, {before:.2f} and {after:.2f} s; "
                 f"from the {'page cache' if is_cached else 'disk'}")
            ratios.append(seconds / statistics.mean((before, after)))
            peaks.append(peak_mb)
            before = after
    finally:
        for source in (tenth, whole):
            source.path.unlink()
    return statistics.median(ratios), max(peaks)


def figures(bench: Bench) -> Iterator[Figure]:
    for name in filter(bench.wants, CASES):
        ratio, peak_mb = compare(bench, CASES[name])
        yield Figure(f"{name}: indexing / that of a tenth", ratio, PROPORTIONAL)
        yield Figure(f"{name}: peak memory, MB", peak_mb, 512)
