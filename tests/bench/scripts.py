"""Compares the active-thread scripts with indexing, and their memory on two sizes of trace.

    python3 tests/bench/scripts.py SMALL LARGE

The Lua script is timed on LARGE, against indexing it in the same run. The Python script runs on
both, each time against a new daemon, and the peak resident memory of both programs is compared.
"""
import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration"))
from harness import BINARY, ROOT, Daemon  # noqa: E402

EXAMPLES = ROOT / "examples/scripts"

# The script reports its own peak, since the one that wait4 gives may be that of its parent.
RUN_AND_REPORT = """import runpy, sys
del sys.argv[0]
runpy.run_path(sys.argv[0])
print(open("/proc/self/status").read())"""


class Cost(NamedTuple):
    elapsed: float
    processor: float
    output: str


def measure(*command: object) -> Cost:
    before, began = os.times(), time.perf_counter()
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          text=True, env={**os.environ, "PYTHONPATH": str(ROOT / "api/python")})
    elapsed, after = time.perf_counter() - began, os.times()
    return Cost(elapsed, sum(after[2:4]) - sum(before[2:4]), done.stdout)


def peak_mib(status: str) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def compare_lua(trace: Path, data: str) -> None:
    index = measure(BINARY, "index", trace, "--data-dir", data)
    script = measure(BINARY, "script", trace, EXAMPLES / "active_thread.lua", "--data-dir", data)
    for label, indexing, lua in zip(("elapsed", "processor"), index, script):
        print(f"Lua, {label:9}  {lua:6.2f} s against {indexing:6.2f} s to index: "
              f"{lua / indexing:4.2f}x")


def run_python(trace: Path, data: str) -> tuple[float, float]:
    measure(BINARY, "index", trace, "--data-dir", data)
    with Daemon(data) as daemon:
        cost = measure(sys.executable, "-c", RUN_AND_REPORT, EXAMPLES / "active_thread.py", trace,
                       f"127.0.0.1:{daemon.port}")
        server = Path(f"/proc/{daemon.process.pid}/status").read_text()
    print(f"Python, {trace.name}: {cost.elapsed:.1f} s elapsed, {cost.processor:.1f} s its own")
    return peak_mib(cost.output), peak_mib(server)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("traces", nargs=2, type=lambda text: Path(text).resolve(), metavar="TRACE")
    traces = parser.parse_args().traces
    with tempfile.TemporaryDirectory() as data:
        compare_lua(traces[1], data)
        peaks = [run_python(trace, data) for trace in traces]
    for label, small, large in zip(("script", "daemon"), *peaks):
        print(f"Python, peak of the {label}  {small:6.1f} {large:6.1f} MiB: {large / small:4.2f}x")


if __name__ == "__main__":
    main()
