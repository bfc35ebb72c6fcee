"""Findings: the route, the output, the command `diagnose`, and the finder of slow calls."""
import csv
import json

import pytest

from call_traces import call, event, write
from ftrace_text import begin, end, switch, wake
from harness import SAMPLE, command
from kernel_text import enter, leave, lost, tick

MS = 1000


def requests(*lengths_ms, name="request", inner=None, **ids):
    """One call every second, each with a callee for nearly all its time if `inner` names it."""
    events = []
    for at, length in enumerate(lengths_ms):
        events.append(call(name, at * 1000 * MS, (at * 1000 + length) * MS, **ids))
        if inner:
            events.append(call(inner, at * 1000 * MS + 1, (at * 1000 + length) * MS - 1, **ids))
    return events


def slow_calls(trace, **parameters):
    return [each for each in trace.model("/findings", **parameters)["findings"]
            if each["kind"] == "slow_call"]


@pytest.fixture
def found(open_text):
    return lambda events, **parameters: slow_calls(open_text(json.dumps(events)), **parameters)


def test_the_sample_has_one_slow_request_with_its_cause(sample):
    [finding] = sample.model("/findings")["findings"]
    assert (finding["kind"], finding["part"]) == ("slow_call", "lock_wait")
    assert finding["title"] == (
        "handle_request on worker-1 (183) took 208.637 ms instead of the usual 3.259 ms, waiting "
        "for a lock, mostly while stock sync (187) was blocked in reload_supplier_prices > "
        "download_price_list.")
    assert (finding["tid"], finding["start"], finding["end"], finding["call"]) == (
        183, 26_996_822_000, 27_205_459_000, "handle_request")


def test_one_delay_is_listed_once_at_its_outermost_slow_call(found):
    [finding] = found(requests(*[2] * 10, 302, *[2] * 10, inner="query"))
    assert (finding["call"], finding["cost"], finding["count"]) == ("request", 300_000_000, 1)
    assert finding["title"].endswith("mostly while it was in request > query.")


def test_slow_calls_of_one_name_are_merged_and_the_costliest_comes_first(found):
    events = requests(*[2] * 30, 202, 302) + requests(*[1] * 30, 401, name="paint", tid=2)
    assert [(each["call"], each["cost"], each["count"], each["start"]) for each in found(events)
            ] == [("request", 500_000_000, 2, 31 * 10**9), ("paint", 400_000_000, 1, 30 * 10**9)]


def test_a_range_keeps_what_touches_it(open_text):
    trace = open_text(json.dumps(requests(302, *[2] * 20)))
    for start, count in ((300_000_000, 1), (303_000_000, 0)):
        assert len(slow_calls(trace, requested_timerange={"start": start, "end": 10**10})) == count


@pytest.mark.parametrize("events", [
    requests(*[2, 3, 4] * 10),
    requests(2, 2, 2, 300),
    requests(*[2] * 20, 40),
    requests(*[2] * 20, *[300] * 5),
    requests(*[1] * 100, 3, 8, 20, 50, 120, 300),
    requests(*[2] * 20, 300, name="epoll_wait"),
    requests(*[2] * 20, 300, name="Pump::WaitForWork"),
    requests(*[2] * 20, 300, name="run_once", inner="poll"),
    [*requests(*[2] * 20), event("B", 21000 * MS, "request"), call("other", 0, 30000 * MS, tid=2)],
], ids=["steady", "too few", "too cheap", "common", "long tail", "a wait", "a wait in words",
        "around a wait", "unfinished"])
def test_a_healthy_trace_has_none(found, events):
    assert found(events) == []


def sleepy(syscall, loses=False):
    """Twenty short calls of thread 1, and one that sleeps in a system call."""
    lines = [switch(0, 0, 1)]
    for at in range(MS, 21 * MS, MS):
        lines += [begin(at, 1, "serve"), end(at + 100, 1)]
    return "".join([*lines, begin(30 * MS, 1, "serve"), enter(30 * MS + 1, 1, syscall),
                    switch(30 * MS + 2, 1, 0), lost() if loses else "", wake(330 * MS, 0, 1),
                    switch(330 * MS + 1, 0, 1), leave(330 * MS + 2, 1), end(330 * MS + 3, 1),
                    tick(331 * MS)])


@pytest.mark.parametrize("text, count", [
    (sleepy("fsync"), 1), (sleepy("epoll_wait"), 0), (sleepy("fsync", loses=True), 0)],
    ids=["work", "idle", "lost events"])
def test_a_sleep_counts_unless_it_awaits_work_or_events_were_lost(open_text, text, count):
    assert len(slow_calls(open_text(text))) == count


def test_a_slow_call_that_holds_up_another_is_only_its_cause(open_text):
    lines = [switch(0, 0, 1), switch(0, 0, 2, cpu=1)]
    for at in range(MS, 21 * MS, MS):
        lines += [begin(at, 1, "serve"), begin(at, 2, "flush", cpu=1), end(at + 100, 1),
                  end(at + 100, 2, cpu=1)]
    [finding] = slow_calls(open_text("".join([
        *lines, begin(29 * MS, 2, "flush", cpu=1), begin(30 * MS, 1, "serve"),
        switch(30 * MS + 1, 1, 0), wake(330 * MS, 2, 1, cpu=1, flags="d..2."),
        end(330 * MS, 2, cpu=1), switch(330 * MS + 1, 0, 1), end(330 * MS + 2, 1)])))
    assert finding["call"] == "serve" and "t2 (2) was running in flush" in finding["title"]


def test_editors_get_them_as_a_table_with_ranges(sample):
    findings = sample.model("/findings")["findings"]
    rows = [entry["labels"] for entry in sample.entries("tracewell.findings", "data")[1:]]
    assert rows and [(row[0], row[4]) for row in rows] == [
        (each["title"], "[{start},{end}]".format(**each)) for each in findings]


def test_the_command_gives_what_the_route_does(sample, tmp_path):
    def run(*flags):
        return command("diagnose", SAMPLE, *flags, data=tmp_path).stdout

    findings = sample.model("/findings")["findings"]
    assert [{**each, "trace": ""} for each in json.loads(run("--json"))["findings"]] == [
        {**each, "trace": ""} for each in findings]
    assert [(row["title"], int(row["cost"])) for row in csv.DictReader(run("--csv").splitlines())
            ] == [(each["title"], each["cost"]) for each in findings]
    assert all(each["title"] in run() for each in findings)
    assert run("--range", "0:1") == "Nothing stands out.\n"


def test_a_folder_of_traces_is_one_experiment(tmp_path):
    (folder := tmp_path / "job").mkdir()
    write(folder / "rank10.json", *requests(*[2] * 20, 302))
    write(folder / "rank9.json", *requests(*[2] * 20, 502))
    (folder / "notes").write_text("What this job was.\n")
    done = command("diagnose", folder, "--json", data=tmp_path / "data")
    assert [each["trace"] for each in json.loads(done.stdout)["findings"]] == [
        str(folder / "rank9.json"), str(folder / "rank10.json")]
    assert "notes' is left out" in done.stderr
    chosen = command("explain", folder, "--trace", "rank10.json", "--json", data=tmp_path / "data")
    assert json.loads(chosen.stdout)["end"] == 20_302_000_000
    (empty := tmp_path / "empty").mkdir()
    assert "no known trace" in command("diagnose", empty, data=tmp_path / "data", status=1).stderr
