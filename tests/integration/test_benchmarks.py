"""The benchmarks work, at a tiny size. No test here depends on how long anything takes."""
import gzip
import importlib
import os
import shutil
import subprocess
import sys

import pytest

from harness import BINARY, PATIENCE_S, ROOT, SAMPLE


def suite(tmp_path, *arguments):
    """Gives (measured, limit) by the name of each figure."""
    done = subprocess.run(
        [sys.executable, ROOT / "tests/bench/suite.py", "--scale=0.002", "--runs=1",
         f"--scratch={tmp_path}", *arguments], capture_output=True, text=True, timeout=PATIENCE_S,
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests/integration")})
    assert done.returncode == int("MISSED" in done.stdout), done.stderr
    assert list(tmp_path.iterdir()) == []
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[2:]]
    return {name: (measured, float(limit)) for _, name, measured, limit in rows}


def needs(child, *programs):
    return pytest.mark.skipif(
        not (BINARY.with_name(child).exists() and all(map(shutil.which, programs))),
        reason=f"needs {', '.join((child, *programs))}")


@pytest.mark.parametrize("arguments, count", [
    (["scale", "--only=threads|deep|names"], 6),
    (["ranges", "--only=histogram|CPU|counters|arrows|^calls|explain|joined"], 13),
    (["findings"], 2),
    (["shapes"], 8),
    (["export", "--only=Linux"], 3),
    pytest.param(["tracedat"], 2, marks=needs("tracewell-tracedat", "trace-cmd")),
    pytest.param(["scripts"], 4, marks=needs("tracewell-lua")),
], ids=["scale", "ranges", "findings", "shapes", "export", "tracedat", "scripts"])
def test_a_group_gives_its_figures(tmp_path, arguments, count):
    figures = suite(tmp_path, *arguments)
    assert len(figures) == count
    assert all(float(measured.split()[0]) > 0 for measured, _ in figures.values())


def test_the_queries_on_a_recording_give_their_figures(tmp_path):
    figures = suite(tmp_path, "sql")
    assert len(figures) == 8
    assert all(float(measured.split()[0]) > 0 for measured, _ in figures.values())


def test_trace_processor_is_timed_on_the_same_file_when_it_is_given(tmp_path, tmp_path_factory):
    peer = tmp_path_factory.mktemp("peer") / "shell"
    peer.write_text('#!/bin/sh\necho "$1" "$(wc -c <"$2")" "$3" >"$0.log"\n')
    peer.chmod(0o755)
    figures = suite(tmp_path, "recordings", "--only=shop", f"--recording={SAMPLE}",
                    f"--trace-processor={peer}")
    assert [name.removeprefix(SAMPLE.name + ": ") for name in figures] == [
        "indexing / md5sum", "peak memory, MB", "indexing / trace_processor's loading"]
    size = len(gzip.decompress(SAMPLE.read_bytes()))
    assert peer.with_suffix(".log").read_text() == f"query {size} select 1\n"


@pytest.mark.parametrize("name, size, table", [
    ("node.json.xz", 3e6, "calls"), ("perf-cpu-clock.txt.xz", 1e6, "samples"),
    ("funcgraph.txt.xz", 2e6, "events"), ("shop.uftrace.tar.xz", 1e6, "events"),
    ("chromium.pftrace.xz", 9e6, "instants")])
def test_an_enlarged_recording_holds_each_copy_whole_after_the_one_before(
        daemon, tmp_path, monkeypatch, name, size, table):
    monkeypatch.syspath_prepend(ROOT / "tests/bench")
    recording = ROOT / "tests/bench/recordings" / name
    assert importlib.import_module("enlarge").enlarge(recording, size, tmp_path / "long") == 2
    query = f"select count(*), max(ts) - min(ts) from {table}"
    [[rows, length]], [[all_rows, whole_length]] = (
        daemon.open(path).model("/sql", query=query)["rows"]
        for path in (recording, tmp_path / "long"))
    assert all_rows == 2 * rows > 0 and whole_length > 2 * length


def test_a_missed_limit_is_marked_and_fails_the_run(tmp_path):
    # The index of so short a trace is mostly the empty pages of its files.
    measured, limit = suite(tmp_path, "indexing", "--only=json")["json: index size / trace size"]
    assert measured.endswith(" MISSED") and float(measured.split()[0]) > limit


@pytest.mark.parametrize("group, count", [("fair", 8), ("many", 3)])
def test_a_shared_server_is_measured(tmp_path, group, count):
    assert len(suite(tmp_path, group)) == count


def test_clients_see_no_errors_while_a_trace_is_indexed(tmp_path):
    assert suite(tmp_path, "load")["errors"] == ("0", 0)


@needs("tracewell-tracedat")
def test_every_output_answers_alike_with_one_worker_and_with_many(tmp_path):
    assert list(suite(tmp_path, "workers").values()) == [("0", 0)] * 3


def test_so_they_do_for_a_trace_that_is_sorted_on_disk(tmp_path):
    assert list(suite(tmp_path, "workers", "--only=json", "--scale=1").values()) == [("0", 0)]
