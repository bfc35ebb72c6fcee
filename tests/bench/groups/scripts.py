"""The active-thread examples: Lua and XML against indexing, and Python's memory on two sizes."""
import os
import statistics
import subprocess
import sys
import tempfile
from typing import Iterator

from harness import BINARY, ROOT
from measuring import LARGE_EVENTS, SMALL_EVENTS, Bench, Figure, Memory, Trace, note, peak_in

EXAMPLES = ROOT / "examples/scripts"
FLAT = 1.2

# The script reports its own peak, since the one that wait4 gives may be that of its parent.
RUN_AND_REPORT = """import runpy, sys
del sys.argv[0]
runpy.run_path(sys.argv[0])
print(open("/proc/self/status").read())"""


def against_indexing(bench: Bench, trace: Trace, script: str) -> float:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as data:
        indexing = bench.command_seconds(BINARY, "index", trace.path, "--data-dir", data)
        running = bench.command_seconds(BINARY, "script", trace.path, EXAMPLES / script,
                                        "--data-dir", data)
    note(f"{script} {running:.2f} s, indexing {indexing:.2f} s")
    return running / indexing


def python_peaks(bench: Bench, trace: Trace) -> tuple[float, float]:
    """Of the script, and of a daemon that found the trace indexed."""
    with bench.daemon() as daemon:
        bench.index(daemon, trace)
        daemon.restart()
        with Memory(daemon) as memory:
            status = subprocess.check_output(
                [sys.executable, "-c", RUN_AND_REPORT, EXAMPLES / "active_thread.py", trace.path,
                 f"127.0.0.1:{daemon.port}"],
                text=True, env={**os.environ, "PYTHONPATH": str(ROOT / "api/python")})
            peaks = peak_in(status), memory.peak_mb
    note(f"Python, {trace.events:,} events: script {peaks[0]:.1f} MB, daemon {peaks[1]:.1f} MB")
    return peaks


def figures(bench: Bench) -> Iterator[Figure]:
    traces = [bench.generate("ftrace", events) for events in (SMALL_EVENTS, LARGE_EVENTS)]
    for name, script in {"Lua script": "active_thread.lua",
                         "XML analysis": "active_thread.xml"}.items():
        yield Figure(f"{name} / indexing", statistics.median(
            against_indexing(bench, traces[1], script) for _ in range(bench.runs)), 1)
    for whose, small, large in zip(("script", "daemon"),
                                   *(python_peaks(bench, trace) for trace in traces)):
        yield Figure(f"Python: peak memory of the {whose}, large / small", large / small, FLAT)
