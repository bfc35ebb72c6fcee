"""The Python package, and the results that clients write."""
import http.server
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from ftrace_text import begin, busy, end, line, ns, switch, wake
from harness import BINARY, DATA, ROOT, SAMPLE, Daemon, Experiment, command
from many_traces import TOTAL, write_runs
from script_client import (EXAMPLES, JOBS, add_lua, as_lua, child, runs, server_of, states,
                           stored, tracewell)

PACKAGE = ROOT / "api/python"

# Both languages make these calls.
CHANGES = [
    ("set", "a/b", ns(-5), "early"), ("set", "a/b", ns(10), 2), ("increment", "a/b", ns(20), 0.5),
    ("increment", "count", ns(0), 3), ("set", "flag", ns(0), True), ("set", "flag", ns(9), None),
    ("pop", "a/7", ns(0)), ("push", "a/7", ns(5), "f"), ("push", "a/7", ns(6), "é"),
    ("pop", "a/7", ns(8)), ("push", "a/7", ns(9), 1), ("clear", "a", ns(30)),
    ("push", "a/7", ns(40), "g"), ("set", "count", ns(999), 0),
    ("arrow", "a/b", ns(1), "count", ns(2)), ("color", 2.5, "#00ff00")]
STATES = [
    ("a/7/1", "f", ns(5), ns(30)), ("a/7/1", "g", ns(40), ns(400)), ("a/7/2", "1", ns(9), ns(30)),
    ("a/7/2", "é", ns(6), ns(8)), ("a/b", "2", ns(10), ns(20)), ("a/b", "2.5", ns(20), ns(30)),
    ("a/b", "early", ns(0), ns(10)), ("count", "3", ns(0), ns(400)), ("flag", "true", ns(0), ns(9))]


def join(daemon, experiment):
    return server_of(daemon).trace(experiment.uuid)


def mark(value):
    return lambda trace, state: state.set("a", trace.start_time, value)


def values(result):
    return [row["value"] for row in result.intervals()]


def test_pip_installs_it_offline_and_the_example_matches_the_resources_view(daemon, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "source")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-compile",
                    "--no-build-isolation", "--target", tmp_path / "site", tmp_path / "source"],
                   check=True)
    assert (tmp_path / "site/tracewell/py.typed").exists()
    subprocess.run([sys.executable, EXAMPLES / "active_thread.py", SAMPLE,
                    f"127.0.0.1:{daemon.port}"], check=True,
                   env={**os.environ, "PYTHONPATH": str(tmp_path / "site")})
    trace = server_of(daemon).open(SAMPLE)
    experiment = Experiment(daemon, trace.experiment.uuid).wait()
    assert runs(experiment, trace.result("Active thread").output) == experiment.runs() != []


def test_both_languages_give_the_same_views(daemon):
    jobs = daemon.open(JOBS)
    lua = add_lua(jobs, "\n".join(
        f"state:{name}({', '.join(map(as_lua, rest))})".replace("\\u00e9", "é")
        for name, *rest in CHANGES), "lua")
    trace = join(daemon, jobs)
    python = trace.analyze("python", lambda _, state: [
        getattr(state, name)(*rest) for name, *rest in CHANGES]).output
    assert states(jobs, lua) == states(jobs, python) == STATES
    assert jobs.arrows(lua) == jobs.arrows(python) != []
    assert trace.result("lua").callgraph() == trace.result("python").callgraph() != []
    for kind, route in (("states", "timeGraph"), ("chart", "XY"), ("stackChart", "timeGraph"),
                        ("stackGraph", "timeGraph"), ("statistics", "data")):
        entries = jobs.entries(child(lua, kind), route)
        assert entries == jobs.entries(child(python, kind), route) and len(entries) > 1
    assert jobs.rows(lua, range(9)) == jobs.rows(python, range(9))
    assert "#00ff00" in json.dumps(jobs.rows(python, range(9))).lower()


def test_reading_back_and_mistakes_need_no_server(daemon):
    trace = join(daemon, daemon.open(JOBS))
    with trace.write("local") as state:
        stack = state.attribute("threads", "kworker/0")
        state.push(stack, ns(1), "f")
        assert (state.get(stack), state.pop(stack, ns(2)), state.pop(stack, ns(2))) == (
            "f", "f", None)
        assert [state.increment("n", ns(3)) for _ in "ab"] == [1, 2]
        for call, *arguments in (
                (state.set, "n", ns(2), 1), (state.set, stack, ns(9), 1), (state.pop, "n", ns(9)),
                (state.set, "n", ns(9), 2**63), (state.set, "n", 1.0, 1), (state.attribute, "a//b"),
                (state.set, "n", ns(9), float("nan")), (state.clear, "threads", ns(1)),
                (state.color, 1, "red"), (state.arrow, "n", ns(2), "n", ns(1))):
            with pytest.raises((ValueError, TypeError)):
                call(*arguments)
    assert values(trace.result("local")) == ["f", 2]


def test_events_come_in_pages(daemon, open_text):
    trace = join(daemon, open_text("".join(
        [switch(0, 0, 7, cpu=2), *(line(us, 7, "tick", f"n={us} p=0xffffffff81000000", cpu=2)
                                   for us in range(1, 20000))])))
    first = next(trace.events(kinds="switch"))
    assert first[:5] == (ns(0), "sched_switch", "switch", 2, 0)
    assert first.fields["next_tid"] == first.fields["next_pid"] == 7
    assert [event.fields for event in trace.events("tick", fields=["n", "absent"], batch=3000)] == [
        {"n": us} for us in range(1, 20000)]
    assert [event.fields for event in trace.events(start_time=ns(9000), end_time=ns(9001), batch=1)
            ] == [{"n": us, "p": 0xffffffff81000000} for us in (9000, 9001)]
    assert trace.query("kernel", "CPUs/2/Current_thread", ns(5)) == (7, ns(0), ns(19999))
    assert trace.query("kernel", "CPUs/3/Current_thread", ns(5)) is None


def test_a_page_of_large_events_is_cut_short(open_text):
    trace = open_text("".join(line(us, 7, "big", "s=" + "x" * 50000) for us in range(200)))
    page = trace.model("/events")
    rest = trace.model("/events", cursor=page["next"])
    assert len(page["rows"]) + len(rest["rows"]) == 200 and rest["rows"] and not rest["next"]


def test_queries_give_flat_records(daemon, open_text):
    trace = join(daemon, open_text("".join([
        switch(0, 0, 7), begin(1, 7, "f"), begin(2, 7, "g"), switch(3, 7, 8), wake(5, 8, 7),
        switch(6, 8, 7), end(7, 7), end(9, 7)])))
    assert trace.sql("select name, dur, depth as name from calls where depth = 1") == [
        {"name": "g", "dur": 5000, "name:1": 1}]
    with pytest.warns(UserWarning, match="truncated"):
        assert len(trace.sql("select * from events", max_rows=2)) == 2
    assert [(row["path"], row["depth"], row["self"], row["baselineSelf"])
            for row in trace.callgraph(baseline=trace)] == [
        ("f", 0, 3000, 3000), ("f;g", 1, 5000, 5000)]
    assert trace.measures() == [{"name": "calls", "unit": "ns"}]
    assert {(row["measure"], row["unit"]) for row in trace.callgraph(measure="calls")} == {
        ("calls", "ns")}
    assert {row["state"]: row["total"] for row in trace.explain(7, part="split")} == {
        "running": 6000, "runnable": 1000, "blocked": 2000, "unknown": 0}
    path = trace.explain(7)
    assert 8 in {row["tid"] for row in path} and len({tuple(row) for row in path}) == 1
    assert trace.explain(call="g") == trace.explain(7, start_time=ns(2), end_time=ns(7))
    assert trace.findings() == []
    assert [(row["path"], row["verdict"]) for row in trace.compare([trace], fail_above=["1%"])] == [
        ("f", "within"), ("f;g", "within")]
    assert not any(isinstance(value, (list, dict)) for row in path for value in row.values())
    with pytest.raises(tracewell.Error, match="syntax") as refusal:
        trace.sql("selec")
    assert refusal.value.status == 400


def test_a_path_that_is_recorded_again_opens_as_the_new_recording(daemon, tmp_path):
    server, path = server_of(daemon), tmp_path / "again.json"
    traces = []
    for name in ("monday", "tuesday", "wednesday", "thursday"):
        path.write_text(json.dumps([{"ph": "X", "name": name, "ts": 0, "dur": 1, "tid": 1}]))
        traces.append(server.open(path))
    assert [trace.callgraph()[0]["name"] for trace in traces] == [
        "monday", "tuesday", "wednesday", "thursday"]
    assert server.open(path).experiment.uuid == traces[-1].experiment.uuid
    assert server.trace("again.json").callgraph()[0]["name"] == "monday"


def test_lua_runs_from_python(daemon):
    trace = join(daemon, daemon.open(JOBS))
    source = "state:set('a', 0, arguments.n)"
    first = trace.run_lua("lua", source, {"n": 1})
    first.rebuild()
    assert trace.run_lua("lua", source, {"n": 1}).output == first.output
    assert values(trace.run_lua("lua", source, {"n": 2})) == [2]
    with pytest.raises(tracewell.Error, match="line 1: stop"):
        trace.run_lua("bad", "error('stop')")
    with pytest.raises(tracewell.Error, match="taken by a Lua script"):
        trace.write("lua")


def test_a_result_is_reused_or_replaced(daemon):
    trace = join(daemon, daemon.open(JOBS))
    first = trace.analyze("it's", mark(1))
    assert values(trace.analyze("it's", mark(2), reuse=True)) == [1]
    assert trace.analyze("it's", mark(3)).output == first.output and values(first) == [3]
    with pytest.raises(tracewell.Error, match="earlier result"):
        trace.write("it's", replace=False)
    with pytest.raises(tracewell.Error, match="Only the output of a Lua script"):
        first.rebuild()
    first.delete()
    assert trace.result("it's") is None


def test_a_result_outlives_crashes_lost_caches_and_a_new_index(own_daemon, tmp_path):
    path = tmp_path / "trace"
    path.write_text("".join(busy(50)))
    experiment = own_daemon.open(path)
    trace = join(own_daemon, experiment)
    output = trace.analyze("kept", mark("old")).output
    expected = states(experiment, output)
    with pytest.raises(ZeroDivisionError):
        trace.analyze("kept", lambda trace, state: (mark("new")(trace, state), 1 / 0))
    unfinished = trace.write("kept")
    for number in range(20000):
        unfinished.set("a", trace.start_time + number, "new")
    own_daemon.stop(signal.SIGKILL)
    journal, views = stored(own_daemon)
    views.unlink()
    shutil.rmtree(own_daemon.data / "index")
    path.write_text("".join(busy(90)))
    own_daemon.start()
    assert states(experiment.wait(), output) == expected != []
    assert stored(own_daemon) == [journal, views]

    own_daemon.stop()
    views.unlink()
    journal.write_bytes(journal.read_bytes().replace(b"old", b"odd"))
    own_daemon.start()
    assert "damaged" in experiment.envelope(f"/outputs/timeGraph/{output}/tree")["statusMessage"]
    assert stored(own_daemon) == [journal]


def test_a_journal_of_the_first_format_stays_readable(own_daemon):
    jobs = own_daemon.open(JOBS)
    output = join(own_daemon, jobs).analyze("kept", mark(1)).output
    own_daemon.stop()
    shutil.copy(DATA / "scripts/changes.v1", stored(own_daemon, "changes")[0])
    own_daemon.start()
    assert states(jobs, output) == STATES and len(jobs.arrows(output)) == 1


class Writer:
    def __init__(self, experiment, name="raw"):
        self.daemon = experiment.daemon
        opened = self.daemon.post(experiment.route + "/writers", name=name, replace=True)
        self.route = f"{experiment.route}/writers/{opened['id']}"

    def send(self, action, **parameters):
        reply = self.daemon.send("POST", f"{self.route}/{action}", {"parameters": parameters})
        return reply.status, reply.json.get("title", "")


@pytest.mark.parametrize("change, cause", [
    (["set", 1, ns(1), 1], "change 3: time runs backwards"), (["pop", 9, 0], "no attribute 9"),
    (["set", 0, ns(9), 1], "no attribute 0"), (["attribute", 0, "a"], "twice"),
    (["attribute", 5, "b"], "no attribute 5"), (["attribute", 0, 1], "must be text"),
    (["arrow", 1, 0, 2, 0], "no attribute 2"), (["increment", 1, ns(9), "x"], "must be a number")])
def test_a_refused_commit_leaves_the_earlier_result(daemon, change, cause):
    jobs = daemon.open(JOBS)
    result = join(daemon, jobs).analyze("raw", mark("old"))
    before = stored(daemon)
    for name in ("raw", "new"):
        writer = Writer(jobs, name)
        assert writer.send("changes", batch=0, changes=[
            ["attribute", 0, "a"], ["set", 1, ns(2), 1], change])[0] == 200
        status, title = writer.send("commit", batches=1)
        assert status == 400 and cause in title
    assert values(result) == ["old"] and stored(daemon) == before


def test_batches_are_well_formed_and_counted(daemon):
    jobs = daemon.open(JOBS)
    writer = Writer(jobs)
    for change in (1, [], ["nudge"], ["set", 1, 0], ["set", 1, 0.5, 1], ["set", -1, 0, 1],
                   ["set", 1, 0, []], ["pop", 1, 0, 0], ["color", 1, "#12345"]):
        assert writer.send("changes", batch=0, changes=[change])[0] == 400
    once = [["attribute", 0, "a"], ["increment", 1, 0, 1]]
    assert [writer.send("changes", batch=batch, changes=once)[0] for batch in (1, 0, 0)] == [
        409, 200, 200]
    assert [writer.send("commit", batches=1)[0] for _ in "ab"] == [200, 404]
    assert Writer(jobs).send("commit", batches=1)[0] == 409
    assert values(join(daemon, jobs).result("raw")) == [1]


def test_open_writers_are_bounded(own_daemon):
    def scratch_files():
        files = map(os.path.realpath, Path(f"/proc/{own_daemon.process.pid}/fd").iterdir())
        return sum(str(own_daemon.data) in file and file.endswith("(deleted)") for file in files)

    jobs = own_daemon.open(JOBS)
    abandoned = [Writer(jobs) for _ in range(20)]
    assert abandoned[0].send("commit", batches=0)[0] == 404 and scratch_files() == 1
    for number in range(15):
        Writer(jobs, str(number))
    reply = own_daemon.send("POST", jobs.route + "/writers", {"parameters": {"name": "more"}})
    assert reply.status == 406 and "16 writers" in reply.json["title"]
    own_daemon.call("DELETE", abandoned[-1].route)
    assert scratch_files() == 15 and Writer(jobs, "more")


@pytest.mark.threaded
def test_readers_see_a_whole_result_while_it_is_replaced(daemon):
    jobs = daemon.open(JOBS)
    trace = join(daemon, jobs)
    output = trace.analyze("busy", mark(0)).output
    writing = threading.Thread(target=lambda: [trace.analyze("busy", mark(n)) for n in range(1, 9)])
    writing.start()
    seen = []
    while writing.is_alive():
        reply = jobs.envelope(f"/outputs/timeGraph/{output}/states", requested_items=[1],
                              requested_timerange=jobs.whole)
        if reply["status"] != "CANCELLED":  # It waited for the very result that was replaced.
            (state,), = (row["states"] for row in reply["model"]["rows"])
            seen.append(int(state["label"]))
    assert seen == sorted(seen) and values(trace.result("busy")) == [8]


def test_files_and_folders_are_uploaded_with_a_token(tmp_path):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(tmp_path)
    tokens = {role: command("token", "add", role, "--role", role, data=tmp_path / "data").stdout
              for role in ("reader", "writer")}
    with Daemon(tmp_path / "data", "--auth") as daemon:
        reader, writer = (server_of(daemon, token=token.strip()) for token in tokens.values())
        assert writer.upload(tmp_path / "shop").event_count == 2744
        readable = reader.trace(writer.upload(JOBS).experiment.name)
        assert len(list(readable.events())) == 24
        for status, refused in ((403, lambda: readable.write("no")),
                                (403, lambda: reader.upload(SAMPLE)),
                                (401, lambda: server_of(daemon).open(JOBS))):
            with pytest.raises(tracewell.Error) as refusal:
                refused()
            assert refusal.value.status == status


def test_a_folder_is_sent_as_a_tar_with_the_token(tmp_path):
    class Refuser(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            seen.update(path=self.path, token=self.headers["Authorization"],
                        body=self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(403)
            self.end_headers()
            self.wfile.write(b'{"title": "no"}')

    seen, files = {}, {"metadata": b"m", "index/" + "n" * 120: b"x" * 1025, "empty": b""}
    (tmp_path / "a b/index").mkdir(parents=True)
    for name, contents in files.items():
        (tmp_path / "a b" / name).write_bytes(contents)
    with http.server.HTTPServer(("127.0.0.1", 0), Refuser) as mock:
        threading.Thread(target=mock.handle_request).start()
        with pytest.raises(tracewell.Error, match="^no$"):
            tracewell.connect(f"http://127.0.0.1:{mock.server_port}/tsp/api/", "secret").upload(
                tmp_path / "a b")
    assert (seen["path"], seen["token"]) == ("/tsp/api/uploads/a%20b.tar", "Bearer secret")
    with tarfile.open(fileobj=io.BytesIO(seen["body"])) as archive:
        assert {each.name: archive.extractfile(each).read() for each in archive} == files


def test_the_links_of_a_call_are_flat_rows(daemon):
    trace = server_of(daemon).open(DATA / "reported/flow-path.json")
    (decode,) = trace.sql("select id from calls where name = 'decode'")
    assert [(row["direction"], row["from_name"], row["to_name"], row["to_ts"])
            for row in trace.links(decode["id"])] == [
        ("incoming", "request", "decode", 20_000), ("outgoing", "decode", "show", 90_000)]


def test_export_streams_a_file_that_is_whole_or_as_it_was(daemon, tmp_path):
    trace, path = server_of(daemon).open(SAMPLE), tmp_path / "rows.csv"
    trace.export(path, query="select count(*) as events from events")
    with pytest.raises(tracewell.Error, match="no table"):
        trace.export(path, "absent")
    assert path.read_text() == f"events\n{trace.event_count}\n"
    trace.export(tmp_path / "calls.parquet", "calls")
    assert (tmp_path / "calls.parquet").read_bytes()[-4:] == b"PAR1"
    assert len(list(tmp_path.iterdir())) == 2


def test_several_traces_open_together_and_are_found_in_the_library(own_daemon, tmp_path,
                                                                   monkeypatch):
    server, paths = server_of(own_daemon), write_runs(tmp_path / "runs", 3)
    library = server.library
    monkeypatch.setattr(tracewell.library, "PAGE", 2)
    opened = server.open_all(tmp_path / "runs", tags=["nightly", "a b&c"], note="slow")
    assert opened.sql(TOTAL) == [{"total": 6000}]
    assert server.open_all(paths[:2]).sql(TOTAL) == [{"total": 3000}]
    found = library.traces("run", tags=["nightly", "a b&c"], sort="duration", order="desc")
    assert [entry["path"] for entry in found] == list(map(str, reversed(paths)))
    assert len(library.traces(limit=1)) == 1
    entry = library.label(trace=found[0]["UUID"], remove_tags="nightly", note="odd")
    assert (entry["tags"], entry["note"]) == (["a b&c"], "odd")
    assert {"name": "nightly", "traces": 2} in library.tags()
    rows = tracewell.Batch(library.traces(tags="nightly"), program=BINARY,
                           data_dir=own_daemon.data).sql(TOTAL)
    assert {(row["name"], row["total"]) for row in rows} == {("run1.json", 1000),
                                                             ("run2.json", 2000)}
    assert [entry["UUID"] for entry in library.experiments("slow")] == [opened.uuid]

    uploaded = server.upload_all(tmp_path / "runs", tags="sent")
    assert uploaded.sql(TOTAL) == [{"total": 6000}]
    assert [entry["UUID"] for entry in library.experiments(tags="sent")] == [uploaded.uuid]
    assert library.remove(uploaded.uuid) == {"traces": 3, "uploads": 1}
    names = [server.upload(path, "run.json", rename=True).name for path in paths[:2]]
    assert names == ["run.json", "run-2.json"]
