"""Makes a data folder with what later readers tell differently, for test_upgrade.py. Run it with
TRACEWELL naming release 0.1.0:

    /usr/bin/python3 tests/integration/upgrade_fixture.py tests/data/upgrades/0.1.0.tar.xz
"""
import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import user_data
from ftrace_text import BASE_NS
from harness import DATA, Daemon

BASES = {"rank0.json": 1_700_000_000 * 10**9, "rank1.json": 1_700_000_007 * 10**9}
MODIFIED_S = 1_700_000_000


def write_sources(folder):
    """The same, with the same times, wherever and whenever they are written."""
    folder.mkdir()
    for name, base in BASES.items():
        (folder / name).write_text(json.dumps({"baseTimeNanoseconds": base, "traceEvents": [
            {"ph": "X", "name": name, "ts": BASE_NS // 1000, "dur": 50, "pid": 1, "tid": 1}]}))
    shutil.copy(DATA / "reported/perf-cycles.txt", folder / "cycles.txt")
    (folder / "clock.txt").write_text("app 7 1.0: 250000 cpu-clock:u:\n\t10 work (/bin/app)\n\n")
    for path in folder.iterdir():
        os.utime(path, (MODIFIED_S, MODIFIED_S))


def fill(daemon, folder):
    traces = {path.name: daemon.post("/traces", uri=str(path))["UUID"]
              for path in sorted(folder.iterdir())}
    for name, members in (("marked", BASES), ("plain", BASES), ("written", ["rank0.json"]),
                          ("cycles", ["cycles.txt"]), ("clock", ["clock.txt"])):
        made = daemon.post("/experiments", name=name, traces=[traces[each] for each in members])
        route = user_data.experiment_at(daemon, made["UUID"]).route
        if name == "marked":
            daemon.post(route + "/bookmarks", name="step", start=BASE_NS, end=BASE_NS + 50_000)
            user_data.derive(daemon, route, "tracewell.time_offsets", "shift",
                             trace="rank1.json", offset=60_000)
        if name == "written":
            user_data.write_result(daemon, route)


def make(archive):
    with tempfile.TemporaryDirectory(prefix="tracewell-fixture-", dir="/tmp") as name:
        write_sources(Path(name, "sources"))
        with Daemon(Path(name, "data")) as daemon:
            fill(daemon, Path(name, "sources"))
        Path(archive).parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(Path(name, "data"), "data")


if __name__ == "__main__":
    make(sys.argv[1])
