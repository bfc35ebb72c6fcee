"""Peak memory on ordinary shapes of trace that are hard on it, at two sizes."""
import shutil
import subprocess
from typing import Iterator, NamedTuple

from measuring import Bench, Figure, Memory, Trace, answer, note, require

DISK_BYTES_PER_EVENT = 120  # For the trace and its index.


class Shape(NamedTuple):
    title: str
    count: int
    events: int    # For each of those.
    rows: float    # The same of the table `calls`, at least.


SHAPES = {
    "frames": Shape("numbered frames", 450_000, 18, 9),
    "overlaps": Shape("overlapping calls", 4_000_000, 1, 1),
    "lost-ends": Shape("events with 1% of ends lost", 10_000_000, 1, 0.5),
    "async-names": Shape("async names", 1_000_000, 2, 1),
}


def peak_mb(bench: Bench, name: str, count: int) -> float:
    shape, path = SHAPES[name], bench.scratch / name
    require(shutil.disk_usage(bench.scratch).free > count * shape.events * DISK_BYTES_PER_EVENT,
            f"{bench.scratch} has too little room; see --scratch")
    with path.open("wb") as file:
        subprocess.run([bench.program("shapes"), name, str(count)], stdout=file, check=True)
    with bench.daemon() as daemon, Memory(daemon) as memory:
        trace, seconds = bench.index(daemon, Trace(path, count * shape.events))
        answer(trace, "/callgraph", max_nodes=2000)
        peak = memory.peak_mb
        [[rows]] = trace.model("/sql", query="select count(*) from calls")["rows"]
        require(rows >= count * shape.rows, f"{name}: only {rows} calls")
        note(f"{name}, {count:,}: {seconds:.1f} s; warnings: {', '.join(trace.warnings)}")
    path.unlink()
    return peak


def figures(bench: Bench) -> Iterator[Figure]:
    for name in filter(bench.wants, SHAPES):
        for times in (1, 10):
            count = SHAPES[name].count * times
            yield Figure(f"{count:,} {SHAPES[name].title}: peak memory, MB",
                         peak_mb(bench, name, bench.scaled(count, 100)), 256)
