"""A trace recorded with LTTng-UST, against Babeltrace decoding it and doing nothing else."""
import os
import subprocess
from typing import Iterator

from measuring import HERE, Bench, Figure, Trace

EVENTS = 5_000_000


def record(bench: Bench) -> Trace:
    calls, folder = bench.scaled(EVENTS // 2, 1000), bench.scratch / "ctf"
    program = bench.program("calls", "-pthread", "-finstrument-functions")
    subprocess.run([HERE / "record.sh", folder, program, str(calls)], check=True, timeout=300)
    os.sync()
    return Trace(folder, 2 * calls)


def figures(bench: Bench) -> Iterator[Figure]:
    trace = record(bench)
    ratio, peak_mb = bench.against_command(trace, "babeltrace2", "-o", "dummy", trace.path)
    yield Figure("indexing / `babeltrace2 -o dummy`", ratio, 0.4)
    yield Figure("peak memory, MB", peak_mb, 256)
