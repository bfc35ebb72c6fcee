"""Queries over all of a real recording, enlarged: runs of `tracewell sql` against md5sum."""
import os
import shutil
import statistics
from typing import Iterator

from enlarge import enlarge
from groups.recordings import RECORDINGS
from harness import BINARY
from measuring import Bench, Figure, note

RECORDING = RECORDINGS["Chrome JSON"]
QUERIES = {
    "sum by name": ("select name, count(*), sum(dur), max(dur) from calls group by name", 0.45),
    "count by event": ("select name, count(*) from events group by name", 0.45),
    "a field of every call": (
        "select count(*) from calls where fields ->> 'src_file' like '%mojo%'", 2),
    "self time by name": ("select name, sum(self_dur) from calls group by name", 0.45),
    "long calls by category": (
        "select category, count(*), avg(dur) from calls where dur > 1000 group by category", 2),
    "percentiles by thread": ("""select t.name, median(c.dur), percentile(c.dur, 99) from calls c
                                 join threads t using (utid) group by t.utid""", 0.45),
    "calls in each second": ("select ts / 1000000000, count(*) from calls group by 1", 0.45),
    "the ten longest calls": ("select name, ts, dur from calls order by dur desc limit 10", 0.45),
}


def figures(bench: Bench) -> Iterator[Figure]:
    folder = bench.scratch / "sql"
    folder.mkdir()
    trace, flags = folder / "trace", ("--data-dir", folder / "data")
    enlarge(RECORDING.path, bench.scaled(RECORDING.megabytes * 10**6), trace)
    bench.command_seconds(BINARY, "index", *flags, trace)
    os.sync()  # Or writing it back would slow what is measured next.
    md5sum = statistics.median(bench.command_seconds("md5sum", trace) for _ in range(bench.runs))
    for name in filter(bench.wants, QUERIES):
        query, limit = QUERIES[name]
        seconds = statistics.median(bench.command_seconds(BINARY, "sql", *flags, trace, query)
                                    for _ in range(bench.runs))
        note(f"{name}: {seconds:.3f} s, md5sum {md5sum:.2f} s")
        yield Figure(f"{name} / md5sum", seconds / md5sum, limit)
    shutil.rmtree(folder)
