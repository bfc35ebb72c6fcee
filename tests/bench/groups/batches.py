"""What a batch adds for each trace: many tiny, indexed traces, against `sql --each` on the same.

All use two threads or two workers, and elapsed time, since the work is in several processes."""
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Iterator

from dask_cluster import Cluster
from harness import BINARY
from many_traces import TOTAL, write_runs
from measuring import Bench, Figure, note, require
from script_client import tracewell

TRACES = 2000
LIMIT = 2

ON_DASK = f"""
import time
batch, seconds = tracewell.Batch(sys.argv[1], client), []
for _ in range(int(sys.argv[2]) + 1):
    began = time.perf_counter()
    assert len(batch.sql({TOTAL!r})) == len(batch.sources)
    seconds.append(time.perf_counter() - began)
print(min(seconds[1:]))
"""


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def figures(bench: Bench) -> Iterator[Figure]:
    runs, home = bench.scratch / "runs", bench.scratch / "home"
    count = len(write_runs(runs, bench.scaled(TRACES, 8)))
    data = home / "tracewell"

    def report(what: str, took: float) -> float:
        note(f"{what}: {took / count * 1000:.2f} ms for each of {count} traces")
        return took

    def command(*words: object) -> Callable[[], object]:
        return lambda: subprocess.run([BINARY, *map(str, words), "--workers=2", "--data-dir", data],
                                      check=True, stdout=subprocess.DEVNULL)

    report("index", seconds(command("index", runs)))
    each = report("sql --each", min(seconds(command("sql", "--each", runs, TOTAL))
                                    for _ in range(bench.runs)))
    with ThreadPoolExecutor(2) as threads:
        batch = tracewell.Batch(runs, threads, program=BINARY, data_dir=data, progress=False)
        require(len(batch.sql(TOTAL)) == count, "traces are missing")
        local = report("threads", min(seconds(lambda: batch.sql(TOTAL)) for _ in range(bench.runs)))
    yield Figure("Batch on threads / sql --each", local / each, LIMIT)
    with Cluster(bench.scratch / "cluster", DASK_LOGGING__DISTRIBUTED="error") as cluster:
        cluster.start_scheduler()
        for _ in range(2):
            cluster.start_worker(home)
        on_dask = report("Dask", cluster.run(ON_DASK, runs, bench.runs))
    yield Figure("Batch on Dask / sql --each", on_dask / each, LIMIT)
    for what in ("export", "export, resumed"):
        report(what, seconds(command("export", runs, "--to", bench.scratch / "exported")))
