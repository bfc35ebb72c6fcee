"""Python's Batch, on threads and processes. test_batch_dask.py has the cluster."""
import json
import multiprocessing
import os
import shutil
import tarfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import fsspec
import pytest

from harness import BINARY, DATA, SAMPLE, command
from many_traces import NO_TRACE, TOTAL, wrap_program, write_run, write_runs
from script_client import server_of, tracewell

needs_archives = pytest.mark.skipif(not BINARY.with_name("tracewell-archive").exists(),
                                    reason="needs libarchive")


@pytest.fixture
def batch(tmp_path):
    def make(*arguments, **options):
        return tracewell.Batch(*arguments, **{"program": BINARY, "data_dir": tmp_path / "data",
                                              **options})
    return make


@pytest.fixture
def store(monkeypatch):
    """A file system in memory, which counts its downloads."""
    system = fsspec.filesystem("memory")
    get_file, downloads = type(system).get_file, []
    monkeypatch.setattr(type(system), "downloads", downloads, raising=False)
    monkeypatch.setattr(type(system), "get_file", lambda self, path, target: (
        downloads.append(path) or get_file(self, path, target)))
    yield system
    system.store.clear()
    system.pseudo_dirs[:] = [""]


def totals(result):
    return [(os.path.basename(row["source"]), row["total"]) for row in result]


def test_each_trace_answers_in_order_and_a_bad_one_is_an_error(batch, tmp_path):
    paths = write_runs(tmp_path / "runs", 40)
    paths[4].write_bytes(NO_TRACE)
    (tmp_path / "runs/README.md").write_text("Nightly runs.\n")
    seen = []
    with pytest.warns(UserWarning) as said:
        result = batch([tmp_path / "runs", paths[0], tmp_path / "missing"],
                       progress=lambda *counts: seen.append(counts)).sql(TOTAL)
    assert totals(result) == [(f"run{at}.json", at * 1000) for at in range(1, 41) if at != 5]
    assert [row["source"] for row in result.errors] == [str(paths[4]), str(tmp_path / "missing")]
    assert "no known trace format" in result.errors[0]["error"]
    assert "README.md" in str(said[0].message) and "2 of 41 traces" in str(said[1].message)
    assert seen[0] == (0, 41, 0) and seen[-1] == (41, 41, 2) and seen == sorted(seen)
    assert {key: result.traces[1][key] for key in ("format", "events", "start", "duration")} == {
        "format": "trace-event-json", "events": 1, "start": 0, "duration": 2000}


def test_a_bad_query_or_setup_fails_at_once(batch, tmp_path):
    write_runs(tmp_path / "runs", 2)
    with pytest.raises(tracewell.Error, match="no such column: absent"):
        batch(tmp_path / "runs").sql("select absent from calls")
    with pytest.raises(tracewell.Error, match="no table 'absent'"):
        batch(tmp_path / "runs").export(tmp_path / "out", "absent")
    with pytest.raises(tracewell.Error, match="cannot run 'absent'"):
        batch(tmp_path / "runs", program="absent").sql(TOTAL)
    with pytest.raises(tracewell.Error, match="through fsspec"):
        batch("absent://a").sql(TOTAL)
    assert not list(tmp_path.glob("data/index/*"))


def test_a_dataframe_has_the_metadata_and_exact_times(batch, tmp_path):
    first, second = write_runs(tmp_path, 2)
    traces = batch([{"path": first, "name": "nightly"}, {"path": second, "name": "release"}],
                   metadata=lambda source: {"number": int(source[-6])})
    result = traces.sql("select name, iif(dur = 1000, 9007199254740993, null) as ts from calls")
    frame = result.to_pandas()
    assert list(frame.columns) == ["source", "trace_name", "number", "name", "ts"]
    assert frame["ts"][0] == 2 ** 53 + 1 and frame["ts"].isna()[1]
    assert list(frame["trace_name"]) == list(result.traces.to_pandas()["name"]) == ["nightly",
                                                                                    "release"]
    assert list(result.errors.to_pandas().columns) == ["source", "error"]
    assert list(traces.sql("select ts from calls where 0").to_pandas().columns)[-1] == "ts"


def test_call_graphs_and_findings_are_those_that_a_server_gives(batch, daemon):
    trace, traces = server_of(daemon).open(SAMPLE), batch(SAMPLE)
    for ours, theirs in ((traces.callgraph(inverted=True), trace.callgraph(inverted=True)),
                         (traces.findings(), [{**row, "trace": str(SAMPLE)}
                                              for row in trace.findings()])):
        assert ours == [{"source": str(SAMPLE), **row} for row in theirs] != []


@needs_archives
def test_patterns_and_archives_stand_for_their_traces(batch, tmp_path):
    write_runs(tmp_path / "runs", 2)
    with tarfile.open(tmp_path / "old.tar", "w") as archive:
        archive.add(tmp_path / "runs", ".")
    result = batch([tmp_path / "r*/run2.*", tmp_path / "old.tar"]).sql(TOTAL)
    assert [(os.path.relpath(row["source"], tmp_path), row["total"]) for row in result] == [
        ("runs/run2.json", 2000), ("old.tar/run1.json", 1000), ("old.tar/run2.json", 2000)]


@pytest.mark.parametrize("operand", ["runs", "runs/*"])
def test_a_name_that_is_not_utf8_loses_no_other_trace(batch, tmp_path, operand):
    write_runs(tmp_path / "runs", 2)[0].rename(tmp_path / os.fsdecode(b"runs/caf\xe9.json"))
    with pytest.warns(UserWarning, match="not UTF-8"):
        assert totals(batch(tmp_path / operand).sql(TOTAL)) == [("run2.json", 2000)]


def test_any_executor_will_do(batch, tmp_path):
    write_runs(tmp_path / "runs", 3)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert totals(batch(tmp_path / "runs", pool).sql(TOTAL)) == [
            (f"run{at}.json", at * 1000) for at in (1, 2, 3)]


def test_a_trace_that_kills_the_command_loses_no_other(batch, tmp_path):
    write_runs(tmp_path / "runs", 12)
    program = wrap_program(tmp_path, "[[ $job != *run7.json* ]] || kill -KILL $$")
    with pytest.warns(UserWarning, match="1 of 12"), ThreadPoolExecutor(1) as one:
        result = batch(tmp_path / "runs", one, program=program).sql(TOTAL)
    assert totals(result) == [(f"run{at}.json", at * 1000) for at in range(1, 13) if at != 7]
    assert "signal 9" in result.errors[0]["error"]


def test_an_export_resumes(batch, tmp_path):
    paths = write_runs(tmp_path / "runs", 3)
    twin = write_run(tmp_path / "other/run1.json", 9)
    traces = batch([tmp_path / "runs", twin])
    first = traces.export(tmp_path / "out", "calls")
    assert all(row["written"] for row in first) and len({row["path"] for row in first}) == 4
    os.remove(first[1]["path"])
    write_run(paths[2], 30)
    second = traces.export(tmp_path / "out", "calls")
    assert [row["written"] for row in second] == [False, True, True, False]
    assert sorted(map(str, (tmp_path / "out/calls").iterdir())) == sorted(
        row["path"] for row in first)
    with pytest.raises(tracewell.Error, match="cannot create the folder"):
        traces.export(paths[0] / "out", "calls")


def test_the_files_of_a_query_get_one_schema_across_tasks_and_batches(batch, tmp_path):
    def export(*names):
        return batch([tmp_path / name for name in names]).export(
            tmp_path / "out", queries={"q": "select fields ->> 'v' from events"})

    for name, value in (("a", 1), ("b", 2.5), ("c", 3), ("d", "text")):
        write_run(tmp_path / name, 1, args={"v": value})
    assert [row["written"] for row in export("a", "b")] == [True, True]
    assert export("c").errors == []
    with pytest.warns(UserWarning, match="narrower types"):
        assert len(export("c", "d").errors) == 1
    assert export("a", "b").errors == []


def test_urls_are_listed_and_fetched_once_for_each_version(batch, store, tmp_path):
    for path in write_runs(tmp_path / "runs", 2):
        store.pipe(f"/runs/{path.name}", path.read_bytes())
    with pytest.warns(UserWarning, match="cannot fetch 'memory://missing'"):
        result = batch(["memory://runs", "memory://missing"]).sql(TOTAL)
    assert totals(result) == [("run1.json", 1000), ("run2.json", 2000)]
    store.pipe("/runs/run2.json", write_run(tmp_path / "new", 7).read_bytes())
    store.downloads.clear()
    assert totals(batch("memory://runs/*.json").sql(TOTAL)) == [("run1.json", 1000),
                                                                ("run2.json", 7000)]
    assert store.downloads == ["/runs/run2.json"]


def test_a_recording_that_is_a_folder_is_fetched_whole(batch, tmp_path):
    recording = next(DATA.glob("uftrace/**/task.txt")).parent
    shutil.copytree(recording, tmp_path / "runs/one")
    write_run(tmp_path / "runs/two.json", 1)
    local, remote = (batch(runs).sql(TOTAL) for runs in (tmp_path / "runs",
                                                         f"file://{tmp_path}/runs"))
    assert totals(remote) == totals(local) and len(local) == 2


def test_copies_past_the_limit_are_evicted(batch, store, tmp_path):
    for at in range(3):
        store.pipe(f"/runs/{at}", write_run(tmp_path / "a", 1).read_bytes() + b" " * 400_000)
        assert len(batch(f"memory://runs/{at}", download_cache_mib=1).sql(TOTAL)) == 1
    assert len(list(tmp_path.glob("data/downloads/*/trace"))) == 2


def test_an_export_between_urls_resumes_without_fetching(batch, store, tmp_path):
    for folder in ("a", "b"):
        store.pipe(f"/runs/{folder}/t.json", write_run(tmp_path / "t", 1).read_bytes())
    first = batch("memory://runs").export("memory://out", ["calls", "threads"])
    assert sorted(store.glob("/out/*/*.parquet")) == sorted(
        store._strip_protocol(row["path"]) for row in first) and len(first) == 4
    store.rm(first[0]["path"])
    store.downloads.clear()
    second = batch("memory://runs", data_dir=tmp_path / "new").export("memory://out",
                                                                      ["calls", "threads"])
    assert [row["written"] for row in second] == [True, True, False, False]
    assert store.downloads == ["/runs/a/t.json"]
    assert store.cat(first[0]["path"])[-4:] == b"PAR1"


def test_a_receipt_holds_only_for_the_files_and_symbols_that_it_was_for(batch, store, tmp_path):
    def written(query):
        (row,) = batch("memory://t.json", flags=[f"--symbols={symbols}"]).export(
            "memory://out", queries={"q": query})
        return row["written"]

    store.pipe("/t.json", write_run(tmp_path / "t", 1).read_bytes())
    symbols = tmp_path / "app.nm"
    symbols.write_text("0000000000001000 T main\n")
    assert [written(f"select {n} as n") for n in (1, 1, 2, 1)] == [True, False, True, True]
    symbols.write_text("0000000000001000 T renamed\n")
    assert written("select 1 as n")


def test_a_source_shows_no_password_or_signature():
    from tracewell.batch import remote
    shown = remote.shown("https://me:secret@localhost/a.json?signature=secret")
    assert shown.startswith("https://me@localhost/a.json?") and "secret" not in shown


def test_the_command_refuses_a_malformed_job(tmp_path):
    for job, complaint in (("[", "not JSON"), ({}, "an array"), ({"traces": [{}]}, "path"),
                           ({"route": "writers"}, "no route"),
                           ({"sql": "select 1", "route": "findings"}, "only one")):
        text = job if isinstance(job, str) else json.dumps(job)
        assert complaint in command("batch", data=tmp_path, input=text, status=1).stderr
