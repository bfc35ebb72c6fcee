"""A trace is one recording, whatever happens at its path."""
import itertools
import json
import os
import shutil
import subprocess
import tarfile

import pytest

from ftrace_text import begin, end
from harness import BINARY, DATA, PATIENCE_S, SAMPLE, Daemon, append, command

NAMES = "SELECT name FROM calls ORDER BY ts"


def call(name, us=0):
    return begin(us, 7, name) + end(us + 10, 7)


def names(experiment):
    return [name for name, in experiment.wait().model("/sql", query=NAMES)["rows"]]


def trace_of(experiment):
    return experiment.info["traces"][0]["UUID"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "trace.txt").write_text(call("monday"))
    return tmp_path / "trace.txt"


def evict_all(daemon, tmp_path):
    """The event store of a trace whose source is gone cannot go, and this one fills the cache."""
    filler = tmp_path / "filler.txt"
    filler.write_text("".join(call(os.urandom(500).hex(), 20 * at) for at in range(3000)))
    daemon.open(filler)
    filler.unlink()
    daemon.stop()
    command("index", SAMPLE, "--index-cache", 1, data=daemon.data)
    daemon.start()


@pytest.mark.threaded
@pytest.mark.parametrize("later", ["friday", "a much longer name", "x"])
def test_recording_again_makes_another_trace_and_keeps_the_first(own_daemon, path, later):
    monday = own_daemon.open(path)
    path.write_text(call(later))
    second = own_daemon.open(path)
    assert trace_of(second) != trace_of(monday)
    for _ in range(2):
        assert (names(monday), names(second)) == (["monday"], [later])
        assert "source_replaced" in monday.warnings and not second.warnings
        own_daemon.restart()
    compared = second.graph(baseline=monday.uuid)
    assert compared["monday", ]["total"] == compared[later, ]["baselineTotal"] == 0


def test_a_file_of_no_format_leaves_the_recording_as_it_was(own_daemon, path):
    monday = own_daemon.open(path)
    path.write_bytes(bytes(100))
    assert names(monday) == ["monday"]


@pytest.mark.parametrize("vanished", [False, True])
def test_a_subcommand_on_the_new_file_spares_the_only_copy(own_daemon, path, vanished):
    monday = own_daemon.open(path)
    if vanished:
        path.unlink()
        monday.wait()
    own_daemon.stop()
    for day in ("tuesday", "wednesday"):
        path.write_text(call(day))
        assert day in command("sql", path, NAMES, "--index-cache", 1, data=own_daemon.data).stdout
    own_daemon.start()
    assert names(monday) == ["monday"]
    assert len(list((own_daemon.data / "index").iterdir())) == 2


def test_a_subcommand_and_the_server_share_the_index_of_each_recording(own_daemon, path):
    own_daemon.open(path)
    path.write_text(call("tuesday"))

    def stores():
        return {file.stat().st_mtime_ns for file in own_daemon.data.glob("index/*/events.*")}
    command("index", path, data=own_daemon.data)
    built = stores()
    assert names(own_daemon.open(path)) == ["tuesday"]
    command("index", path, data=own_daemon.data)
    assert stores() == built and len(built) == 2


def test_a_file_that_only_grew_is_brought_up_to_date(own_daemon, path):
    experiment = own_daemon.open(path)
    append(path, call("later", 20))
    assert names(experiment) == ["monday", "later"]
    own_daemon.stop()
    append(path, call("last", 40))
    command("index", path, data=own_daemon.data)
    own_daemon.start()
    assert own_daemon.post("/traces", uri=str(path))["UUID"] == trace_of(experiment)
    assert names(experiment) == ["monday", "later", "last"] and not experiment.warnings


def test_a_copy_put_back_is_the_same_recording(own_daemon, path):
    monday = own_daemon.open(path)
    path.write_text(call("tuesday"))
    own_daemon.open(path)
    path.write_text(call("monday"))
    os.utime(path, (0, 0))
    assert own_daemon.post("/traces", uri=str(path))["UUID"] == trace_of(monday)
    assert names(monday) == ["monday"] and not monday.warnings


def test_one_changed_byte_in_a_large_file_makes_another_recording(own_daemon, path):
    text = "".join(call(f"f{at:05}", 20 * at) for at in range(20_000))
    path.write_text(text)
    first = own_daemon.open(path)
    path.write_text(text.replace("f07777", "g07777"))
    assert names(own_daemon.open(path))[7777] == "g07777" and names(first)[7777] == "f07777"


@pytest.mark.parametrize("evicted", [False, True])
def test_recordings_that_begin_alike_are_told_apart(own_daemon, path, tmp_path, evicted):
    first = own_daemon.open(path)
    append(path, call("first", 20))
    assert names(first) == ["monday", "first"]
    if evicted:
        evict_all(own_daemon, tmp_path)
    path.write_text(call("monday") + call("second", 20))
    assert names(own_daemon.open(path)) == ["monday", "second"]
    if evicted:
        assert "another recording" in first.wait().properties["error"]
    else:
        assert names(first) == ["monday", "first"]


def test_an_evicted_recording_says_so_and_returns_with_its_file(own_daemon, path, tmp_path):
    monday = own_daemon.open(path)
    evict_all(own_daemon, tmp_path)
    path.write_text(call("tuesday"))
    assert "another recording" in monday.wait().properties["error"]
    assert monday.envelope("/sql", query=NAMES)["status"] == "FAILED"
    assert names(own_daemon.open(path)) == ["tuesday"]
    path.write_text(call("monday"))
    os.utime(path, (0, 0))
    assert names(monday) == ["monday"]


def test_a_replaced_recording_is_never_evicted(own_daemon, path, tmp_path):
    monday = own_daemon.open(path)
    path.write_text(call("tuesday"))
    evict_all(own_daemon, tmp_path)
    assert not list(own_daemon.data.glob("index/*/callstack.*"))
    assert names(monday) == ["monday"]


def test_a_catalog_restored_without_indexes_shows_no_other_recording(own_daemon, path):
    monday = own_daemon.open(path)
    own_daemon.stop()
    shutil.rmtree(own_daemon.data / "index")
    path.write_text(call("tuesday"))
    own_daemon.start()
    assert "another recording" in monday.wait().properties["error"]


def test_deleting_one_recording_leaves_the_other(own_daemon, path):
    monday = own_daemon.open(path)
    path.write_text(call("tuesday"))
    tuesday = own_daemon.open(path)
    own_daemon.call("DELETE", tuesday.route)
    own_daemon.call("DELETE", "/traces/" + trace_of(tuesday))
    own_daemon.restart()
    assert names(monday) == ["monday"]


def test_a_folder_may_gain_files_but_not_change_them(own_daemon, tmp_path):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "shop"
    first = own_daemon.open(folder)
    graph = first.graph()
    (folder / "notes.txt").write_text("slow")
    (folder / ".DS_Store").write_text("1")
    first.wait()
    (folder / ".DS_Store").write_text("2")
    assert own_daemon.post("/traces", uri=str(folder))["UUID"] == trace_of(first)
    os.truncate(max(folder.rglob("*"), key=lambda file: file.stat().st_size), 4096)
    assert own_daemon.post("/traces", uri=str(folder))["UUID"] != trace_of(first)
    assert first.wait().graph() == graph != {}


def test_a_link_never_leads_to_another_upload_of_the_same_name(own_daemon):
    def send(day):
        trace = own_daemon.call("PUT", "/uploads/run.txt", call(day).encode())["UUID"]
        return trace, own_daemon.post("/experiments", name="run", traces=[trace])["UUID"]

    def remove(experiment):
        own_daemon.call("DELETE", "/experiments/" + experiment)
        own_daemon.call("DELETE", "/uploads/run.txt")
    monday = send("monday")
    remove(monday[1])
    own_daemon.restart()
    tuesday = send("tuesday")
    assert not set(monday) & set(tuesday) and send("tuesday") == tuesday
    assert own_daemon.send("GET", "/experiments/" + monday[1]).status == 404
    assert own_daemon.open(SAMPLE).graph(baseline="run")["tuesday", ]["baselineCalls"] == 1
    remove(tuesday[1])
    assert send("monday") == monday


def test_a_file_that_yields_no_event_is_refused(daemon, tmp_path):
    (tmp_path / "empty.json").write_text('{"traceEvents": []}')
    assert "holds no events" in daemon.submit(tmp_path / "empty.json").wait().properties["error"]


@pytest.mark.parametrize("source", [SAMPLE, DATA / "shop.dat.gz"], ids=["text", "in a child"])
def test_a_pipe_gives_what_its_file_does_and_leaves_nothing(tmp_path, source):
    query, data = "SELECT count(*), sum(ts % 1000003) FROM events", tmp_path / "data"
    expected = command("sql", source, query, data=tmp_path / "other").stdout
    for script in ('cat "$1" | "$0" sql - "${@:2}"', '"$0" sql - "${@:2}" < "$1"',
                   '"$0" sql <(cat "$1") "${@:2}"'):
        done = subprocess.run(["bash", "-c", script, BINARY, source, query, "--data-dir", data],
                              capture_output=True, text=True, timeout=PATIENCE_S)
        assert done.stdout == expected, done.stderr
        assert not [file for file in data.rglob("*") if file.is_file()]


@pytest.mark.parametrize("text, cause", [
    ("", "'-': it is empty"), ("hello\n", "'-' is in no known"), ("[]", "'-' as"),
    ("x" * (2 << 20), "--index-cache")], ids=["empty", "no trace", "no events", "endless"])
def test_a_bad_pipe_is_named_as_it_was_given(tmp_path, text, cause):
    done = command("index", "-", "--index-cache", 1, data=tmp_path, status=1, input=text)
    assert cause in done.stderr


def test_a_time_base_counts_wherever_it_stands(tmp_path):
    base, events = 1_700_000_000_000_000_001, [
        {"ph": "X", "name": "step", "ts": 10 * at, "dur": 5, "pid": 1, "tid": 1}
        for at in range(30_000)]
    with Daemon(tmp_path / "data") as daemon:
        for keys in itertools.permutations(("baseTimeNanoseconds", "traceEvents")):
            path = tmp_path / keys[0]
            path.write_text(json.dumps({key: events if key == "traceEvents" else base
                                        for key in keys}))
            trace = daemon.open(path)
            assert trace.whole == {"start": base, "end": base + 299_995_000}
            assert trace.model("/sql", query="SELECT count(*), min(ts) FROM calls")["rows"] == \
                [[30_000, base]]
