"""Tiny traces of the kinds that other tools misread."""
import json

import pytest

from harness import DATA, FLAME_CHART, THREAD_STATUS, Daemon, metadata

CASES = json.loads((DATA / "quirks/expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["path"])
def test_quirk_is_read_as_expected(daemon, case):
    trace = daemon.open(DATA / "quirks" / case["path"])
    assert trace.info["nbEvents"] > 0
    if case.get("slices"):
        assert trace.calls() == sorted((str(tid), depth, name, start, start + length)
                                       for tid, depth, name, start, length in case["slices"]
                                       if length)
    if case.get("running"):
        assert set(trace.runs()) >= {(cpu, tid, start, start + length)
                                     for tid, cpu, start, length in case["running"]}
    if case.get("thread_names"):
        names = {(str(metadata(entry, "TID")), metadata(entry, "Exec_Name"))
                 for output in trace.outputs()
                 if THREAD_STATUS in output["id"] or FLAME_CHART in output["id"]
                 for entry in trace.entries(output["id"])}
        assert names >= set(case["thread_names"].items())
    assert bool(trace.warnings) == case.get("warning", False), trace.warnings


@pytest.mark.threaded
def test_many_workers_read_all_quirks_at_once(tmp_path):
    paths = [DATA / "quirks" / case["path"] for case in CASES]
    with Daemon(tmp_path, "--workers", 4) as daemon:
        together = daemon.open(*paths)
        apart = [daemon.open(path) for path in paths]
        assert together.info["nbEvents"] == sum(each.info["nbEvents"] for each in apart)
