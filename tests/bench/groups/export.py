"""Exporting every table of an indexed recording as Parquet, against the time to index it."""
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

from enlarge import enlarge
from groups.recordings import RECORDINGS
from harness import BINARY
from measuring import Bench, Figure, folder_bytes, note, peak_in, require

LIMIT = 3
MEMORY_LIMIT_MB = 256
GROWTH_LIMIT = 1.4  # Its caches are still filling at these sizes.


def peak_mb(*command: object) -> float:
    """The highest sum of the peaks of the command and its living children."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    most = 0.0
    while process.poll() is None:
        try:
            pids = [process.pid, *(pid for path in Path(f"/proc/{process.pid}/task").glob(
                "*/children") for pid in path.read_text().split())]
            most = max(most, sum(peak_in(Path(f"/proc/{pid}/status").read_text()) for pid in pids))
        except OSError:  # One has just ended.
            pass
        time.sleep(0.002)
    require(process.returncode == 0, "the export failed")
    return most


def measure(bench: Bench, name: str, share: float,
            runs: int) -> tuple[list[float], dict[int, float]]:
    """The ratios of time, and the memory by the number of workers."""
    folder = bench.scratch / "export"
    folder.mkdir()
    trace, out, data = folder / "trace", folder / "out", folder / "data"
    enlarge(RECORDINGS[name].path, bench.scaled(int(RECORDINGS[name].megabytes * share * 10**6)),
            trace)
    export = (BINARY, "export", trace, "--to", out, "--rewrite", "--data-dir", data)
    ratios = []
    for _ in range(runs):
        shutil.rmtree(data, ignore_errors=True)
        os.sync()  # Or writing back would slow what is measured next.
        indexing = bench.command_seconds(BINARY, "index", trace, "--data-dir", data)
        exporting = bench.command_seconds(*export)
        ratios.append(exporting / indexing)
        note(f"{name}: exporting {exporting:.2f} s, indexing {indexing:.2f} s; "
             f"{folder_bytes(out) / 1e6:.0f} MB of Parquet")
    memory = {workers: peak_mb(*export, f"--workers={workers}") for workers in (1, 2)}
    shutil.rmtree(folder)
    return ratios, memory


def figures(bench: Bench) -> Iterator[Figure]:
    for name in filter(bench.wants, RECORDINGS):
        smaller = measure(bench, name, 0.5, 1)[1]
        ratios, memory = measure(bench, name, 1, bench.runs)
        yield Figure(f"{name}: exporting / indexing", statistics.median(ratios), LIMIT)
        yield Figure(f"{name}: exporting, peak memory, MB", memory[2], MEMORY_LIMIT_MB)
        # One worker writes a table at a time, so this does not depend on which of them overlap.
        yield Figure(f"{name}: one table's memory / at half the size",
                     memory[1] / smaller[1], GROWTH_LIMIT)
