"""Times the latency outputs, arrows and explanations on a small and a large trace.

    python3 tests/bench/latency.py SMALL LARGE

Views are asked about the middle third, and explanations about 100 ms in it. Each request is over
another range, and the traces take turns. The figures are medians of the daemon's processor time.
"""
import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration"))
from charts import processor_seconds  # noqa: E402
from harness import THREAD_STATUS, Daemon, Experiment, metadata  # noqa: E402

RUNS = 41
Request = Callable[[int], tuple[str, dict[str, Any]]]  # The route and parameters of one run.
SOURCES = {"system calls": "latency.syscall", "wakeups": "swslatency.sws", "calls": "callstack"}
# Name: the output, the route's kind, the request, and how many entries are ticked.
SEGMENT_VIEWS = {
    "statistics": ("SegmentStoreStatisticsDataProvider:", "data", "tree", 0),
    "table": ("SegmentStoreTableDataProvider:", "table", "lines", 0),
    "scatter, 8 series": ("scatter.dataprovider:", "XY", "xy", 8),
    "density, 8 series": ("SegmentStoreDensityDataProvider:", "genericXY", "xy", 8),
}


def middle(trace: Experiment, run: int) -> dict[str, int]:
    third = (trace.whole["end"] - trace.whole["start"]) // 3
    start = trace.whole["start"] + third + third // 1000 * run
    return {"start": start, "end": start + third}


def view(trace: Experiment, output: str, kind: str, what: str, ticked: int) -> Request:
    ids = [entry["id"] for entry in trace.entries(output, kind)[1:ticked + 1]] if ticked else []

    def request(run: int) -> tuple[str, dict[str, Any]]:
        span = middle(trace, run)
        samples = {"nbSamples": 50} if kind == "genericXY" else {"nbTimes": 1000}
        return f"/outputs/{kind}/{output}/{what}", (
            {"requested_times": [span["start"]], "requested_table_count": 200} if kind == "table"
            else {"requested_timerange": {**span, **samples}, "requested_items": ids,
                  "isFiltered": True})
    return request


def explanation(trace: Experiment) -> Request:
    tids = [tid for entry in trace.entries(THREAD_STATUS) if (tid := metadata(entry, "TID"))]

    def request(run: int) -> tuple[str, dict[str, Any]]:
        start = middle(trace, 20 * run)["start"]
        return "/explain", {"tid": tids[run % len(tids)],
                            "requested_timerange": {"start": start, "end": start + 10**8}}
    return request


def requests(trace: Experiment) -> dict[str, Request]:
    outputs = [output["id"] for output in trace.outputs()]
    found = {f"{source}: {name}": view(trace, output, *rest)
             for source, suffix in SOURCES.items() for name, (part, *rest) in SEGMENT_VIEWS.items()
             for output in outputs if part in output and output.endswith(suffix)}
    for name, part in (("CPU arrows", THREAD_STATUS), ("wakeup arrows", "kernel.wakeups")):
        found |= {name: view(trace, output, "timeGraph", "arrows", 0)
                  for output in outputs if part in output}
    if "CPU arrows" in found:
        found["explain, 100 ms"] = explanation(trace)
    return found


def seconds(trace: Experiment, route: str, parameters: dict[str, Any]) -> float:
    before = processor_seconds(trace.daemon)
    trace.model(route, **parameters)
    return processor_seconds(trace.daemon) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("traces", nargs=2, type=Path, metavar="TRACE")
    parser.add_argument("--data-dir", help="keeps the indexes for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Daemon(options.data_dir or scratch) as daemon:
        traces = [daemon.open(path.resolve()) for path in options.traces]
        asked = [requests(trace) for trace in traces]
        for name in asked[0]:
            runs = [[seconds(trace, *own[name](run)) for trace, own in zip(traces, asked)]
                    for run in range(RUNS)]
            small, large = (statistics.median(column) for column in zip(*runs))
            print(f"{name:32} {small * 1e3:7.2f} {large * 1e3:7.2f} ms, {large / small:5.2f}x")


if __name__ == "__main__":
    main()
