"""Traces and experiments, from creation to deletion and across restarts."""
import os
import signal

import pytest

from faults import indexing_held_up
from ftrace_text import begin, busy, end
from harness import SAMPLE, THREAD_STATUS, Daemon, Experiment, paths_in, wait_for

THREAD_STATUS_ID = ("org.eclipse.tracecompass.internal.analysis.os.linux.core.threadstatus."
                    + THREAD_STATUS)


def trace_file(folder, name="a.txt", call="work"):
    path = folder / name
    path.write_text(begin(0, 7, call) + end(10, 7))
    return path


def send(daemon, path, **parameters):
    return daemon.send("POST", path, {"parameters": parameters})


def index_files(daemon):
    return [path for path in paths_in(daemon.data) if path.is_file() and path.parent != daemon.data]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.txt"
    path.write_text("".join(busy(120_000)))
    return path


def test_health_and_identifier(daemon):
    assert daemon.call("GET", "/health") == {"status": "UP"}
    identifier = daemon.call("GET", "/identifier")
    assert identifier["tspVersion"] == "0.6.0"
    assert all(identifier[key] for key in ("version", "os", "osArch", "cpuCount", "maxMemory"))


def test_posting_again_gives_the_same_objects(own_daemon, tmp_path):
    path = str(trace_file(tmp_path))
    trace = own_daemon.post("/traces", uri=path)
    assert (trace["name"], trace["path"], trace["indexingStatus"]) == ("a.txt", path, "CLOSED")
    assert own_daemon.post("/traces", uri=path) == trace
    assert own_daemon.call("GET", "/traces") == [trace]
    for _ in range(2):
        made = own_daemon.post("/experiments", name="kernel", traces=[trace["UUID"]])
        assert made["UUID"] == "50484c19-f1af-3af3-841a-0d821ed393d2"  # As Trace Compass has it.
    assert len(own_daemon.call("GET", "/experiments")) == 1


def test_a_clash_names_the_object_in_the_way(daemon, tmp_path):
    first = daemon.post("/traces", uri=str(trace_file(tmp_path)), name="same")
    other = str(trace_file(tmp_path, "b.txt"))
    clash = send(daemon, "/traces", uri=other, name="same")
    assert (clash.status, clash.json["trace"]["UUID"]) == (409, first["UUID"])
    made = daemon.post("/experiments", name="taken", traces=[first["UUID"]])
    clash = send(daemon, "/experiments", name="taken",
                 traces=[daemon.post("/traces", uri=other)["UUID"]])
    assert (clash.status, clash.json["experiment"]["UUID"]) == (409, made["UUID"])


def test_an_unknown_trace_makes_no_experiment(own_daemon):
    unknown = "00000000-0000-3000-8000-000000000000"
    assert send(own_daemon, "/experiments", name="x", traces=[unknown]).status == 204
    assert own_daemon.call("GET", "/experiments") == []


def test_deleting_drops_the_index_but_never_the_source(own_daemon, tmp_path):
    path = trace_file(tmp_path)
    experiment = own_daemon.open(path)
    trace = "/traces/" + experiment.info["traces"][0]["UUID"]
    assert own_daemon.send("DELETE", trace).status == 409
    assert index_files(own_daemon)
    own_daemon.call("DELETE", experiment.route)
    own_daemon.call("DELETE", trace)
    assert [own_daemon.send("GET", gone).status for gone in (experiment.route, trace)] == [404, 404]
    assert path.exists() and not index_files(own_daemon)


@pytest.mark.parametrize("body, status, cause", [
    (b"{", 400, "not valid JSON"),
    (b"[" * 100_000, 400, "not valid JSON"),
    (b" " * (5 << 20), 413, "MiB"),
    ({"parameters": []}, 400, "parameters"),
    ({"parameters": {}}, 400, "uri"),
    ({"parameters": {"uri": 7}}, 400, "uri"),
    ({"parameters": {"uri": "/no/such/trace"}}, 404, "/no/such/trace"),
    ({"parameters": {"uri": "/dev/zero"}}, 406, "/dev/zero"),
    ({"parameters": {"uri": __file__}}, 501, "not supported"),
], ids=lambda value: str(value)[:30])
def test_a_bad_request_is_told_why(daemon, body, status, cause):
    reply = daemon.send("POST", "/traces", body)
    assert reply.status == status and cause in reply.json["title"]


def test_a_named_pipe_is_refused_without_waiting(daemon, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert send(daemon, "/traces", uri=str(tmp_path / "pipe")).status == 406


@pytest.mark.threaded
def test_opening_returns_before_indexing_and_queries_wait_for_it(own_daemon, large):
    with indexing_held_up(own_daemon, large):
        experiment = own_daemon.submit(large)
        info = experiment.refresh()
        assert info["indexingStatus"] == "RUNNING" and info["start"] == info["end"]
        assert "progress" in experiment.properties
        tree = own_daemon.post(f"{experiment.route}/outputs/timeGraph/{THREAD_STATUS_ID}/tree")
        assert tree["status"] == "RUNNING"
    assert experiment.output(THREAD_STATUS)
    assert experiment.refresh()["nbEvents"] == 120_000


@pytest.mark.threaded
def test_deleting_during_indexing_leaves_nothing_behind(own_daemon, large):
    experiment = own_daemon.submit(large)
    deleted = own_daemon.call("DELETE", experiment.route)
    own_daemon.call("DELETE", "/traces/" + deleted["traces"][0]["UUID"])
    wait_for(lambda: not index_files(own_daemon))
    assert own_daemon.open(large).info["nbEvents"] == 120_000


@pytest.mark.threaded
def test_answers_do_not_depend_on_workers_or_budget(tmp_path, large):
    answers = []
    for workers, budget in ((1, 64), (5, 1)):
        flags = ["--workers", workers, "--memory-budget", budget]
        with Daemon(tmp_path / str(workers), *flags) as one:
            trace = one.open(large)
            entries = trace.entries(THREAD_STATUS)
            answers.append((entries, trace.rows(THREAD_STATUS, [e["id"] for e in entries], 300),
                            trace.arrows(THREAD_STATUS, 300), trace.graph()))
    assert answers[0] == answers[1]


def test_a_kill_during_indexing_loses_nothing_acknowledged(own_daemon, large):
    experiment = own_daemon.submit(large)
    wait_for(lambda: experiment.refresh()["nbEvents"])
    own_daemon.restart(signal.SIGKILL)
    listed, = own_daemon.call("GET", "/experiments")
    assert (listed["UUID"], listed["indexingStatus"]) == (experiment.uuid, "CLOSED")
    assert experiment.wait().info["nbEvents"] == 120_000


def test_a_restart_reuses_the_index(own_daemon):
    experiment = own_daemon.open(SAMPLE)
    graph = experiment.graph()
    files = [(path, path.stat().st_mtime_ns) for path in index_files(own_daemon)]
    own_daemon.restart()
    assert experiment.wait().graph() == graph
    assert [(path, path.stat().st_mtime_ns) for path in index_files(own_daemon)] == files


def test_a_failed_index_says_why(own_daemon, tmp_path):
    path = trace_file(tmp_path)
    trace = own_daemon.post("/traces", uri=str(path))
    path.unlink()
    made = own_daemon.post("/experiments", name="gone", traces=[trace["UUID"]])
    experiment = Experiment(own_daemon, made["UUID"]).wait()
    assert "a.txt" in experiment.properties["error"]
    reply = experiment.envelope(f"/outputs/timeGraph/{experiment.output(THREAD_STATUS)}/tree")
    assert (reply["status"], reply["statusMessage"]) == ("FAILED", experiment.properties["error"])
