"""Times the charts on a small and a large trace, over the middle third of each.

    python3 tests/bench/charts.py SMALL LARGE

Each request is over a slightly different range, and the two traces take turns. The figures are
medians of the time until the answer has been read, and of the processor time that the daemon used.
"""
import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration"))
from harness import Daemon, Experiment  # noqa: E402

# Name: the route's kind, the output, the request, and how many entries are ticked.
QUERIES = {
    "histogram": ("XY", "HistogramDataProvider", "xy", 2),
    "CPU usage, tree": ("XY", "CpuUsageDataProvider", "tree", 0),
    "CPU usage, total": ("XY", "CpuUsageDataProvider", "xy", 0),
    "CPU usage, 20 threads": ("XY", "CpuUsageDataProvider", "xy", 21),
    "event counts": ("data", "tracewell.events.counts", "tree", 0),
    "counters": ("XY", "CounterDataProvider", "xy", 3),
}


def processor_seconds(daemon: Daemon) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")) / 1e9


def seconds(trace: Experiment, route: str, ids: list[int], samples: int,
            shift: int) -> tuple[float, float]:
    third = (trace.whole["end"] - trace.whole["start"]) // 3
    start = trace.whole["start"] + third + third // 1000 * shift
    body = {"parameters": {"requested_items": ids, "isFiltered": True, "requested_timerange": {
        "start": start, "end": start + third, "nbTimes": samples}}}
    used = processor_seconds(trace.daemon)
    began = time.perf_counter()
    reply = trace.daemon.send("POST", trace.route + route, body)
    elapsed = time.perf_counter() - began
    if reply.status != 200 or reply.json["status"] != "COMPLETED":
        raise RuntimeError(f"{route}: {reply.body[:200]!r}")
    return elapsed, processor_seconds(trace.daemon) - used


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the charts on a small and a large trace.")
    parser.add_argument("traces", nargs=2, type=Path, metavar="TRACE")
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=41)
    parser.add_argument("--data-dir", help="keeps the indexes for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Daemon(options.data_dir or scratch) as daemon:
        traces = [daemon.open(path.resolve()) for path in options.traces]
        for name, (kind, part, request, ticked) in QUERIES.items():
            if not any(part in output["id"] for output in traces[0].outputs()):
                continue
            route = f"/outputs/{kind}/{traces[0].output(part)}/{request}"
            ids = [[entry["id"] for entry in each.entries(part, kind)][:ticked] for each in traces]
            runs = [[seconds(trace, route, own, options.samples, shift)
                     for trace, own in zip(traces, ids)] for shift in range(options.runs)]
            print(f"{name:22}", end="")
            for clock, label in enumerate(("elapsed", "processor")):
                small, large = (statistics.median(run[at][clock] for run in runs) for at in (0, 1))
                print(f"  {label} {small * 1e3:6.2f} {large * 1e3:6.2f} ms, {large / small:4.2f}x",
                      end="")
            print()


if __name__ == "__main__":
    main()
