"""Indexing of real recordings, enlarged, against md5sum, and trace_processor if there is one."""
import os
import shutil
import statistics
from pathlib import Path
from typing import Iterator, NamedTuple

from enlarge import enlarge
from harness import SAMPLE
from measuring import HERE, Bench, Figure, Memory, Trace, folder_bytes, note, processor_seconds

RECORDED = HERE / "recordings"
PEER_LIMIT = 0.5


class Recording(NamedTuple):
    path: Path
    megabytes: int
    limit: float
    peer_reads_it: bool = True
    limits_processor_time: bool = False  # The limit holds for that too.


RECORDINGS = {
    "Linux text": Recording(SAMPLE, 400, 1.3),
    "Chrome JSON": Recording(RECORDED / "chromium.json.xz", 400, 1.2),
    "Node JSON": Recording(RECORDED / "node.json.xz", 400, 1.2),
    "Chrome protobuf": Recording(RECORDED / "chromium.pftrace.xz", 150, 7),
    "perf text": Recording(RECORDED / "perf-cpu-clock.txt.xz", 400, 0.8),
    "function_graph": Recording(RECORDED / "funcgraph.txt.xz", 400, 2.35, False, True),
    "uftrace": Recording(RECORDED / "shop.uftrace.tar.xz", 150, 5.5, False, True),
}


def foreign(path: Path) -> Recording:
    if ".json" in path.name:
        return Recording(path, 400, 1.2)
    return Recording(path, 400, 1.3) if ".txt" in path.name else Recording(path, 150, 4)


def measure(bench: Bench, name: str, recording: Recording, path: Path) -> Iterator[Figure]:
    files = list(path.iterdir()) if path.is_dir() else [path]
    size = sum(file.stat().st_size for file in files)
    ratios, processor_ratios, times, peaks = [], [], [], []
    for _ in range(bench.runs):
        md5sum = bench.command_seconds("md5sum", *files)
        with bench.daemon() as daemon, Memory(daemon) as memory:
            trace, seconds = bench.index(daemon, Trace(path))
            peaks.append(memory.peak_mb)
            processor_ratios.append(processor_seconds(daemon.process.pid) / md5sum)
            note(f"{name}: {size / 1e6:.0f} MB, {trace.info['nbEvents']:,} events: {seconds:.2f} s,"
                 f" md5sum {md5sum:.2f} s; index {folder_bytes(daemon.data) / 1e6:.0f} MB")
        ratios.append(seconds / md5sum)
        times.append(seconds)
    yield Figure(f"{name}: indexing / md5sum", statistics.median(ratios), recording.limit)
    if recording.limits_processor_time:
        yield Figure(f"{name}: processor time / md5sum", statistics.median(processor_ratios),
                     recording.limit)
    yield Figure(f"{name}: peak memory, MB", max(peaks), 256)
    if bench.trace_processor and recording.peer_reads_it:
        peer = bench.command_seconds(bench.trace_processor, "query", path, "select 1")
        yield Figure(f"{name}: indexing / trace_processor's loading",
                     statistics.median(times) / peer, PEER_LIMIT)


def figures(bench: Bench) -> Iterator[Figure]:
    recordings = RECORDINGS | {path.name: foreign(path) for path in bench.recordings}
    for name in filter(bench.wants, recordings):
        folder = bench.scratch / "enlarged"
        folder.mkdir()
        enlarge(recordings[name].path, bench.scaled(recordings[name].megabytes * 10**6),
                folder / "trace")
        os.sync()  # Or writing it back would slow what is measured next.
        yield from measure(bench, name, recordings[name], folder / "trace")
        shutil.rmtree(folder)
