"""What a batch adds for each trace: many tiny, indexed traces, against `sql --each` on the same.

All use two threads, or two workers."""
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Iterator

from dask_cluster import Cluster
from harness import BINARY, ROOT
from many_traces import TOTAL, write_runs
from measuring import HERE, Bench, Figure, note, processor_seconds, require
from script_client import tracewell

TRACES = 1000
LIMIT = 2

# Its arguments are the traces, the number of runs, and the processes whose processor time counts.
ON_DASK = f"""
import os, time
sys.path[:0] = {[str(HERE), str(ROOT / "tests/integration")]!r}
from measuring import processor_seconds

def clock():
    pids = list(map(int, sys.argv[3:]))
    return sum(map(processor_seconds, [os.getpid(), *pids])) if pids else time.perf_counter()

batch, seconds = tracewell.Batch(sys.argv[1], client, progress=False), []
for _ in range(int(sys.argv[2]) + 1):
    began = clock()
    assert len(batch.sql({TOTAL!r})) == len(batch.sources)
    seconds.append(clock() - began)
print(min(seconds[1:]))
"""


def figures(bench: Bench) -> Iterator[Figure]:
    runs, home = bench.scratch / "runs", bench.scratch / "home"
    count = len(write_runs(runs, bench.scaled(TRACES, 8)))
    data = home / "tracewell"

    def clock() -> float:
        return processor_seconds(os.getpid()) if bench.uses_cpu_time else time.perf_counter()

    def seconds(work: Callable[[], object]) -> float:
        began = clock()
        work()
        return clock() - began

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
        processes = [cluster.start_scheduler(), *(cluster.start_worker(home) for _ in range(2))]
        pids = [process.pid for process in processes if bench.uses_cpu_time]
        on_dask = report("Dask", cluster.run(ON_DASK, runs, bench.runs, *pids))
    yield Figure("Batch on Dask / sql --each", on_dask / each, LIMIT)
    for what in ("export", "export, resumed"):
        report(what, seconds(command("export", runs, "--to", bench.scratch / "exported")))
