"""Long queries and large traces never hold the places of small ones. tests/bench times it."""
import contextlib
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from faults import indexing_held_up
from harness import SAMPLE, Daemon, wait_for
from survey import varied

pytestmark = pytest.mark.threaded

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
ENDLESS = COUNTING + "SELECT count(*) FROM n"


def send(experiment, query):
    return experiment.daemon.send("POST", experiment.route + "/sql",
                                  {"parameters": {"query": query, "timeout_ms": 300000}})


def nicenesses(daemon):
    """Of its children, above its own."""
    with contextlib.suppress(ProcessLookupError):
        return [os.getpriority(os.PRIO_PROCESS, int(pid)) - os.getpriority(os.PRIO_PROCESS, 0)
                for pid in daemon.children()]


def test_long_queries_give_way_and_are_answered_later(tmp_path):
    with Daemon(tmp_path, "--workers", 2) as daemon, ThreadPoolExecutor(5) as pool:
        doomed, patient, other = (daemon.open(SAMPLE) for _ in range(3))
        runs = other.runs()
        endless = [pool.submit(send, doomed, ENDLESS) for _ in range(2)]
        lowest = min(10, 19 - os.getpriority(os.PRIO_PROCESS, 0))
        wait_for(lambda: nicenesses(daemon) == [lowest] * 2, "both to be moved down")
        first = daemon.children()
        waiting = [pool.submit(send, patient, ENDLESS) for _ in range(3)]
        wait_for(lambda: daemon.metrics()["tracewell_requests_queued"] == 3, "three to give way")
        assert send(other, "SELECT 1").json["model"]["rows"] == [[1]] and other.runs() == runs
        assert sorted(daemon.children()) == sorted(first)
        daemon.call("DELETE", doomed.route)
        assert [each.result().json["status"] for each in endless] == ["CANCELLED"] * 2
        wait_for(lambda: nicenesses(daemon) == [lowest] * 2, "two to start again")
        assert not any(each.done() for each in waiting)
        daemon.call("DELETE", patient.route)
        assert sorted(each.result().status for each in waiting) == [200, 200, 404]


def test_a_query_that_gave_way_answers_in_full(tmp_path):
    count = 600000
    with Daemon(tmp_path, "--workers", 2) as daemon, ThreadPoolExecutor(12) as pool:
        experiment = daemon.open(SAMPLE)
        count_before = len(os.listdir(threads := f"/proc/{daemon.process.pid}/task"))
        query = COUNTING + f"SELECT i FROM (SELECT i FROM n LIMIT {count}) WHERE i % 1000 = 0"
        for reply in pool.map(send, [experiment] * 12, [query] * 12):
            assert reply.json["model"]["rows"] == [[i] for i in range(1000, count + 1, 1000)]
        wait_for(lambda: len(os.listdir(threads)) <= count_before, "the spare threads to end")


def test_a_small_trace_does_not_wait_for_large_ones(tmp_path):
    text = varied(6000)
    assert len(text) > 2**19
    with Daemon(tmp_path / "data", "--workers", 2) as daemon, contextlib.ExitStack() as stack:
        large = []
        for number in range(3):
            (path := tmp_path / f"{number}.txt").write_text(text)
            stack.enter_context(indexing_held_up(daemon, path))
            large.append(daemon.submit(path))
        wait_for(lambda: daemon.metrics()["tracewell_indexing_traces"] == 3)
        (path := tmp_path / "small.json").write_text(json.dumps(
            [{"ph": "X", "name": "work", "ts": 0, "dur": 1, "pid": 1, "tid": 1}]))
        assert len(daemon.open(path).calls()) == 1
        assert [each.refresh()["indexingStatus"] for each in large] == ["RUNNING"] * 3
