"""A perf.data of calls.c, against `perf report`. Only that program's user space is sampled."""
import re
import subprocess
from pathlib import Path
from typing import Iterator

from measuring import HERE, Bench, Figure, Trace, require

SAMPLES, PERIOD_NS, TRIAL_CALLS = 1_000_000, 20_000, 5_000_000


def record(program: Path, calls: int) -> Trace:
    path = program.with_name("perf.data")
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock:u", "-g", "-c",
                    str(PERIOD_NS), "-o", path, program, str(calls)], check=True)
    counts = subprocess.check_output(["perf", "report", "--stats", "-i", path], text=True)
    found = re.search(r"SAMPLE events:\s+(\d+)", counts)
    require(found, "perf took no samples")
    return Trace(path, int(found[1]) if found else 0)


def figures(bench: Bench) -> Iterator[Figure]:
    program, wanted = bench.scratch / "sampled", bench.scaled(SAMPLES, 1000)
    subprocess.run(["cc", "-O0", "-pthread", "-o", program, HERE / "calls.c"], check=True)
    calls = TRIAL_CALLS
    trace = record(program, calls)
    while trace.events < wanted:
        calls = int(calls * 1.05 * wanted / trace.events)
        trace = record(program, calls)
    ratio, peak_mb = bench.against_command(trace, "perf", "report", "--stdio", "-i", trace.path)
    yield Figure("indexing / `perf report --stdio`", ratio, 1)
    yield Figure("peak memory, MB", peak_mb, 256)
