"""Many traces open together, with few descriptors, and what a small trace leaves on disk."""
import json
import os
import resource
import shutil
import tarfile

import pytest

from harness import DATA, FLAME_CHART, Daemon, Experiment, command, paths_in
from survey import varied

COUNT, DESCRIPTORS = 300, 128
EVENTS_TABLE = "TmfEventTableDataProvider"


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def write_run(path, number):
    """Its calls interleave with those of all the others."""
    path.write_text(json.dumps([
        {"ph": "X", "name": f"step {step}", "ts": step * 1000 + number, "dur": 500, "pid": 1,
         "tid": 1, "args": {"run": number}} for step in range(3)]))
    return path


def open_folder(daemon, folder):
    experiment = Experiment(daemon, daemon.post("/experiments", paths=[str(folder)])["UUID"])
    experiment.outputs()
    return experiment.wait()


def rows(experiment, query):
    return experiment.model("/sql", query=query)["rows"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for number in range(COUNT):
        write_run(folder / f"{number}.json", number)
    with Daemon(tmp_path_factory.mktemp("data"), preexec_fn=few_descriptors) as daemon:
        yield open_folder(daemon, folder)


def test_sql_reads_more_files_than_there_are_descriptors(many):
    assert rows(many, "SELECT count(*), sum(fields ->> 'run' = trace) FROM events") == [
        [3 * COUNT, 3 * COUNT]]
    assert len(os.listdir(f"/proc/{many.daemon.process.pid}/fd")) < DESCRIPTORS // 2


def test_a_call_is_found_by_its_id_in_any_trace(many):
    assert rows(many, "SELECT count(DISTINCT id) FROM calls") == [[3 * COUNT]]
    (call_id, start), = rows(many, f"SELECT id, ts FROM calls WHERE trace = {COUNT - 1} LIMIT 1")
    assert rows(many, f"SELECT trace, ts FROM calls WHERE id = {call_id}") == [[COUNT - 1, start]]
    step = many.model("/explain", call_id=call_id)["path"][0]
    assert (step["trace"], step["start"]) == (f"{COUNT - 1}.json", start)


def test_views_and_analyses_cover_every_trace(many):
    assert len(many.calls()) == 3 * COUNT
    assert len([entry for entry in many.entries(FLAME_CHART) if entry["parentId"] == -1]) == COUNT
    assert [node["calls"] for path, node in many.graph().items()
            if path[-1].startswith("step")] == [COUNT] * 3
    assert many.model("/explain")["path"] and many.model("/findings")["findings"] == []


@pytest.mark.parametrize("first", [0, COUNT - 5, 2 * COUNT + 70])
def test_a_table_merges_them_by_time(many, first):
    lines = many.ask("table", EVENTS_TABLE, "lines", requested_table_index=first,
                     requested_table_count=COUNT + 10)["lines"]
    assert [(line["cells"][0]["content"], int(line["cells"][-1]["content"])) for line in lines] == [
        (f"{rank % COUNT}.json", (rank // COUNT * 1000 + rank % COUNT) * 1000)
        for rank in range(first, min(first + COUNT + 10, 3 * COUNT))]


def test_a_script_runs_on_each(many):
    many.daemon.post(many.route + "/outputs/tracewell.scripts", source="""
        for event in trace:events() do state:set(state:attribute("run"), event.time, 7) end""")
    assert rows(many, "SELECT count(DISTINCT trace) FROM intervals WHERE value = 7") == [[COUNT]]


def test_indexes_without_a_descriptor_are_not_evicted(many):
    command("clean", "--all-indexes", data=many.daemon.data)
    assert len(paths_in(many.daemon.data, "index/*/events.*")) == COUNT


def test_a_file_that_is_replaced_under_the_server_is_opened_again(many):
    for store in paths_in(many.daemon.data, "index/*/events.*"):
        shutil.copy2(store, copy := store.with_name("copy"))
        copy.replace(store)
    assert rows(many, "SELECT sum(fields ->> 'run' = trace) FROM events") == [[3 * COUNT]]


def test_the_range_follows_a_new_offset(own_daemon, tmp_path):
    experiment = own_daemon.open(write_run(tmp_path / "run.json", 0))
    own_daemon.post(experiment.route + "/outputs/tracewell.time_offsets", trace="run.json",
                    offset=5000000)
    assert (experiment.refresh()["start"], experiment.warnings) == (5000000, {})


def test_too_many_are_refused_before_any_is_added(own_daemon, tmp_path):
    (folder := tmp_path / "runs").mkdir()
    first = write_run(folder / "0.json", 0)
    for number in range(1, 4097):
        os.link(first, folder / f"{number}.json")
    reply = own_daemon.send("POST", "/experiments", {"parameters": {"paths": [str(folder)]}})
    assert reply.status == 400 and "at most 4096" in reply.json["title"]
    assert own_daemon.call("GET", "/traces") == []


def test_a_folder_keeps_the_traces_beside_a_ctf_trace(own_daemon, tmp_path):
    folder = tmp_path / "runs"
    for name in ("a", "b"):
        with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
            archive.extractall(folder / name)
    done = command("sql", "--each", "--json", folder, "SELECT 1 AS one", data=own_daemon.data)
    assert len(json.loads(done.stdout)) == 2
    merged = own_daemon.post("/experiments", paths=[str(folder)], name="merged")
    write_run(folder / "c.json", 0)
    mixed = own_daemon.post("/experiments", paths=[str(folder)])
    assert [[trace["name"].split("/")[0] for trace in each["traces"]]
            for each in (merged, mixed)] == [["runs"], ["a", "b", "c.json"]]


@pytest.mark.parametrize("flags", [(), ("--defer-callgraph",)], ids=["at once", "deferred"])
def test_a_tiny_trace_has_two_files_and_they_are_used_again(tmp_path, flags):
    def on_disk():
        return {path.name: path.stat().st_mtime_ns for path in paths_in(daemon.data, "index/*/*")}

    with Daemon(tmp_path / "data", *flags) as daemon:
        experiment = daemon.open(write_run(tmp_path / "run.json", 0))
        graph, files = experiment.graph(), on_disk()
        assert set(files) == {"events.v3.sqlite", "small.v1.bundle"}
        daemon.restart()
        assert experiment.wait().graph() == graph and on_disk() == files


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:len(data) // 2],
                                    lambda data: data.replace(b"notes", b"noses")],
                         ids=["empty", "cut", "altered"])
def test_a_damaged_bundle_is_built_again(own_daemon, tmp_path, damage):
    (path := tmp_path / "trace.txt").write_text(varied(300))
    experiment = own_daemon.open(path)
    expected = experiment.graph(), experiment.runs()
    own_daemon.stop()
    path.unlink()
    bundle, = paths_in(own_daemon.data, "index/*/*.bundle")
    bundle.write_bytes(damaged := damage(bundle.read_bytes()))
    own_daemon.start()
    assert (experiment.wait().graph(), experiment.runs()) == expected
    assert bundle.read_bytes() != damaged
