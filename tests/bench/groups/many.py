"""A thousand small traces in one experiment, with 1,024 descriptors."""
import gzip
import os
import resource
from typing import Iterator

from harness import SAMPLE, THREAD_STATUS, Experiment
from measuring import Bench, Figure, Memory, answer, note, require

TRACES, LINES, DESCRIPTORS = 1000, 600, 1024


def ask_everything(trace: Experiment, count: int) -> None:
    counted = trace.model("/sql", query="SELECT count(DISTINCT trace) FROM sched")["rows"]
    require(counted == [[count]], "a trace is missing")
    rows = [entry["id"] for entry in trace.entries(THREAD_STATUS)]
    trace.rows(THREAD_STATUS, rows[-50:], samples=1000)
    trace.ask("table", "EventTable", "lines", requested_table_index=trace.info["nbEvents"] // 2,
              requested_table_count=100)
    for route in ("/callgraph", "/findings"):
        answer(trace, route)


def measure(bench: Bench, count: int) -> tuple[float, float, int]:
    """The seconds to open and ask, the peak memory in MB, and the descriptors that are open."""
    text = b"".join(gzip.decompress(SAMPLE.read_bytes()).splitlines(keepends=True)[:LINES])
    (folder := bench.scratch / f"many-{count}").mkdir()
    for number in range(count):
        (folder / f"{number}.txt").write_bytes(text)
    os.sync()
    with bench.daemon() as daemon, Memory(daemon) as memory:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
        began = bench.clock(daemon)
        trace = Experiment(daemon, daemon.post("/experiments", paths=[str(folder)])["UUID"])
        trace.outputs()
        opened = bench.clock(daemon)
        ask_everything(trace.wait(), count)
        seconds = bench.clock(daemon) - began
        note(f"{count} traces: open in {opened - began:.2f} s, all answered in {seconds:.2f} s")
        return seconds, memory.peak_mb, len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def figures(bench: Bench) -> Iterator[Figure]:
    count = bench.scaled(TRACES, 20)
    tenth = measure(bench, count // 10)[0]
    seconds, peak_mb, descriptors = measure(bench, count)
    yield Figure("opening and asking / that of a tenth", seconds / tenth, 13)
    yield Figure("peak memory, MB", peak_mb, 256)
    yield Figure("open descriptors", descriptors, DESCRIPTORS / 2)
