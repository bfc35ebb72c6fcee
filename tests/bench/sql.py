"""Times SQL queries on a small and a large trace, on one thread and a short range.

    python3 tests/bench/sql.py SMALL LARGE

Each request is over another range, and the two traces take turns. A time is the median from sending
a request until its answer has been read, and so includes starting the child program. CPU time, of
the server and its children, is the mean, and varies less on a busy machine.
"""
import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration"))
from harness import Daemon, Experiment  # noqa: E402

STARTS = "ts between {start} and {end}"
OVERLAPS = "ts < {end} and ts + dur > {start}"
QUERIES = {
    "no table": "select 1",
    "events": "select * from events where tid = {tid} and " + STARTS,
    "calls, starting": "select * from calls where tid = {tid} and " + STARTS,
    "calls, overlapping": "select * from calls where tid = {tid} and " + OVERLAPS,
    "thread_states": "select * from thread_states where tid = {tid} and " + OVERLAPS,
    "sched": "select * from sched where tid = {tid} and " + OVERLAPS,
    "wakeups": "select * from wakeups where tid = {tid} and " + OVERLAPS,
    "intervals": "select * from intervals where attribute = 'Threads/{tid}' and " + OVERLAPS,
    "calls join thread_states": """
        select c.name, s.kind, sum(min(c.end_ts, s.end_ts) - max(c.ts, s.ts))
        from calls c join thread_states s on s.utid = c.utid and s.ts < c.end_ts and s.end_ts > c.ts
        where c.tid = {tid} and c.ts >= {start} and c.end_ts <= {end} group by 1, 2""",
}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    rows: int


def cpu_seconds(daemon: Daemon) -> float:
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def measure(trace: Experiment, query: str, place: float, range_ns: int) -> Run:
    start = trace.whole["start"] + int((trace.whole["end"] - trace.whole["start"]) * place)
    body = {"parameters": {"query": query.format(start=start, end=start + range_ns)}}
    used, began = cpu_seconds(trace.daemon), time.perf_counter()
    reply = trace.daemon.send("POST", trace.route + "/sql", body)
    elapsed = time.perf_counter() - began
    if reply.status != 200 or reply.json["status"] != "COMPLETED":
        raise RuntimeError(f"{query}: {reply.body[:200]!r}")
    return Run(elapsed, cpu_seconds(trace.daemon) - used, len(reply.json["model"]["rows"]))


def compare(small: float, large: float) -> str:
    return f"{small * 1e3:6.1f} and {large * 1e3:5.1f} ms, {large / small:4.2f} times"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times SQL on a small and a large trace.")
    parser.add_argument("traces", nargs=2, type=Path, metavar="TRACE")
    parser.add_argument("--range-ms", type=int, default=100)
    parser.add_argument("--runs", type=int, default=101)
    parser.add_argument("--data-dir", help="keeps the indexes for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Daemon(options.data_dir or scratch) as daemon:
        traces = [daemon.open(path.resolve()) for path in options.traces]
        busiest = "select tid from calls where tid > 0 group by tid order by count(*) desc limit 1"
        tids = [str(trace.model("/sql", query=busiest)["rows"][0][0]) for trace in traces]
        for name, query in QUERIES.items():
            runs = [[measure(trace, query.replace("{tid}", tid), (run + 0.5) / options.runs,
                             options.range_ms * 10**6) for trace, tid in zip(traces, tids)]
                    for run in range(options.runs)]
            sides = list(zip(*runs))
            wall = compare(*(statistics.median(run.seconds for run in side) for side in sides))
            cpu = compare(*(statistics.mean(run.cpu_seconds for run in side) for side in sides))
            rows = [statistics.median_low(run.rows for run in side) for side in sides]
            print(f"{name:25}{wall}   CPU{cpu}   {rows[0]} and {rows[1]} rows")


if __name__ == "__main__":
    main()
