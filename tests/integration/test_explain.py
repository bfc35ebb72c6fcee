"""Why was it slow: the route, the critical path's time graph, and the subcommand."""
import csv
import json

import pytest

from call_traces import call, meta
from ftrace_text import begin, busy, end, line, ns, switch, wake
from harness import FLAME_CHART, SAMPLE, THREAD_STATUS, command, metadata
from kernel_text import (arrows, enter, fork, irq, migrate, painted, softirq, thread_entry, tick,
                         us)

SLOW_REQUEST = {"start": 26_996_822_000, "end": 27_205_459_000}
ACTIVITIES = ("running", "runnable", "blocked", "unknown")

# 1 waits for 2, which waits for 3, which sleeps on a disk.
CHAIN = "".join([
    switch(0, 0, 3, cpu=1), switch(0, 0, 1), begin(1, 3, "load", cpu=1), begin(2, 1, "request"),
    enter(3, 3, "read", 1), switch(4, 3, 2, "D", 1), switch(6, 2, 0, cpu=1), switch(10, 1, 0),
    softirq(19, 0, "entry", 4), wake(20, 0, 3), softirq(21, 0, "exit", 4), switch(22, 0, 3),
    wake(30, 3, 2, flags="d..2."), switch(33, 3, 2), wake(40, 2, 1, flags="d..2."),
    switch(44, 2, 1, "R"), end(50, 1), tick(60)])


def explain(trace, tid, start, end, **more):
    """Checks what holds of every answer."""
    model = trace.model("/explain", tid=tid, **more,
                        requested_timerange={"start": ns(start), "end": ns(end)})
    assert sum(model[activity] for activity in ACTIVITIES) == ns(end) - ns(start)
    assert sum(each["total"] for each in model["summary"]) == ns(end) - ns(start)
    edges = [ns(start)] + [step["end"] for step in model["path"]]
    assert edges == [step["start"] for step in model["path"]] + [ns(end)]
    assert edges == sorted(set(edges))
    return model


def path(trace, tid, start, end):
    return [(us(step["start"]), step["tid"], step.get("cause", step["state"]))
            for step in explain(trace, tid, start, end)["path"]]


def derive(trace, name="path", **parameters):
    return trace.daemon.send("POST", f"{trace.route}/outputs/{trace.output(THREAD_STATUS)}", {
        "name": name, "sourceTypeId": "tracewell.critical_path", "parameters": parameters})


def test_the_path_follows_wakers_down_to_the_device(open_text):
    trace = open_text(CHAIN)
    model = explain(trace, 1, 2, 50)
    assert [model[activity] for activity in ACTIVITIES] == [14000, 4000, 30000, 0]
    assert path(trace, 1, 2, 50) == [
        (2, 1, "running"), (10, 3, "block_device"), (20, 3, "runnable"), (22, 3, "running"),
        (30, 2, "runnable"), (33, 2, "running"), (40, 1, "runnable"), (44, 1, "running")]
    assert model["summary"][1] == {
        "tid": 3, "name": "t3", "state": "blocked", "cause": "block_device", "device": "BLOCK",
        "syscall": "read", "calls": ["load"], "inferred": False, "total": 10000, "steps": 1,
        "trace": "trace", "link": "wakeup"}
    assert model["summary"][0].items() >= {"tid": 1, "calls": ["request"], "steps": 2}.items()


def test_a_range_that_ends_before_the_wakeup_still_finds_the_waker(open_text):
    assert path(open_text(CHAIN), 1, 12, 21) == [(12, 3, "block_device"), (20, 3, "runnable")]


def test_time_outside_the_trace_is_unknown_and_an_instant_has_no_path(open_text):
    trace = open_text(CHAIN)
    assert explain(trace, 1, -10, 70)["unknown"] == 20000
    assert path(trace, 1, 55, 70) == [(55, 1, "running"), (60, 1, "unknown")]
    assert path(trace, 1, 5, 5) == []
    assert trace.model("/explain", tid=1).items() >= trace.whole.items()


def timer(at, edge):
    return line(at, 2, f"hrtimer_expire_{edge}", "hrtimer=00000000")


@pytest.mark.parametrize("before, flags, expected", [
    ([timer(1, "entry")], "d.h.", "timer"),
    ([irq(1, 2, "entry"), timer(2, "entry")], "d.h.", "timer"),
    ([irq(1, 2, "entry", name="arch_timer")], "d.h.", "timer"),
    ([softirq(1, 2, "entry", 1)], "..s.", "timer"),
    ([softirq(1, 2, "entry", 3)], "..s.", "network"),
    ([softirq(1, 2, "entry", 7)], "..s.", "scheduler"),
    ([line(1, 2, "reschedule_entry", "vector=253")], "d.h.", "ipi"),
    ([softirq(1, 2, "entry", 3), irq(2, 2, "entry")], "d.H.", "interrupt"),
    ([softirq(1, 2, "entry", 3)], "d.H.", "interrupt"),
    ([], "d.h.", "interrupt"),
    ([], "..s.", "interrupt"),
    ([timer(1, "entry"), timer(2, "exit")], "....", None),
    ([irq(1, 2, "entry"), timer(2, "entry"), irq(3, 2, "exit")], "....", None),
])
def test_the_innermost_context_of_the_wakeup_is_its_cause(open_text, before, flags, expected):
    trace = open_text("".join([switch(0, 1, 2), *before, wake(5, 2, 1, flags=flags), tick(9)]))
    assert path(trace, 1, 0, 5) == [(0, 1, expected) if expected else (0, 2, "running")]


def test_a_waking_just_before_the_sleep_names_the_waker(open_text):
    trace = open_text("".join([
        switch(0, 0, 1), switch(0, 0, 2, cpu=1), wake(2, 2, 1, cpu=1), switch(3, 1, 3),
        wake(5, 3, 1, event="sched_wakeup"), switch(6, 3, 1), tick(9)]))
    assert path(trace, 1, 3, 6) == [(3, 2, "running"), (5, 1, "runnable")]


def test_a_migration_ahead_of_the_wakeup_does_not_hide_the_waker(open_text):
    trace = open_text(switch(0, 1, 2) + migrate(4, 2, 1, 1)
                      + wake(5, 0, 1, cpu=1, event="sched_wakeup") + tick(9))
    assert path(trace, 1, 0, 9) == [(0, 2, "running"), (5, 1, "runnable")]


def test_the_path_goes_on_through_the_parent_of_a_waker_born_later(open_text):
    trace = open_text("".join([switch(0, 1, 2), fork(3, 2, 3), switch(5, 2, 3), wake(7, 3, 1),
                               switch(7, 3, 1), tick(9)]))
    assert path(trace, 1, 0, 9) == [(0, 2, "running"), (3, 3, "runnable"), (5, 3, "running"),
                                    (7, 1, "running")]


def test_a_sleep_that_nothing_ends_stays_on_its_thread(open_text):
    trace = open_text(switch(0, 1, 0) + switch(3, 0, 1) + switch(4, 1, 0) + wake(6, 0, 1) + tick(9))
    assert path(trace, 1, 0, 6) == [(0, 1, "blocked"), (3, 1, "running"), (4, 1, "blocked")]


def test_threads_that_seem_to_wake_each_other_end_the_path(open_text):
    trace = open_text(switch(0, 1, 0) + switch(0, 2, 0, cpu=1) + wake(5, 1, 2)
                      + wake(5, 2, 1, cpu=1) + tick(9))  # Too soon to be a missing switch.
    assert path(trace, 1, 0, 5) == [(0, 2, "blocked")]


def test_a_chain_may_be_thousands_of_threads_long(open_text):
    length = 5000
    trace = open_text("".join(
        [switch(0, tid, tid + 1) for tid in range(1, length)]
        + [wake(length - tid, tid + 1, tid) + switch(length - tid, tid + 1, tid)
           for tid in range(length - 1, 0, -1)] + [tick(length)]))
    assert [step[1] for step in path(trace, 1, 0, length)] == list(range(length, 0, -1))


def test_a_path_of_too_many_steps_is_cut_and_says_so(open_text):
    trace = open_text(CHAIN)
    assert not explain(trace, 1, 2, 50, max_steps=8)["truncated"]
    cut = explain(trace, 1, 2, 50, max_steps=3)
    assert cut["truncated"] and cut["blocked"] == 30000
    assert [step["state"] for step in cut["path"]] == ["unknown", "runnable", "running"]


def test_calls_may_come_from_another_trace_with_an_offset(daemon, tmp_path):
    (tmp_path / "kernel").write_text(switch(0, 1, 2) + wake(5, 2, 1) + tick(9))
    (tmp_path / "calls").write_text(begin(100, 2, "work") + end(108, 2))
    trace = daemon.open(tmp_path / "calls", tmp_path / "kernel")
    daemon.call("POST", trace.route + "/outputs/tracewell.time_offsets",
                {"name": "later", "parameters": {"trace": "kernel", "offset": 101000}})
    assert [(us(step["start"]), step["tid"], step["calls"])
            for step in explain(trace, 1, 101, 110)["path"]] == [(101, 2, ["work"]), (106, 1, [])]


def test_a_tid_that_was_used_again_means_the_thread_of_that_time(open_text):
    trace = open_text(switch(0, 1, 2) + switch(2, 2, 1, "X") + fork(5, 1, 2) + tick(9))
    assert explain(trace, 2, 0, 3)["running"] == 2000
    assert explain(trace, 2, 5, 9)["runnable"] == 4000


@pytest.mark.parametrize("parameters, status, word", [
    ({"tid": 1, "thread": "a"}, 400, "tid"), ({"call": "f", "span": "a"}, 400, "one of"),
    ({"call": "absent"}, 404, "absent"), ({"span": "ab12"}, 404, "ab12"),
    ({"tid": "x"}, 400, "tid"), ({"tid": 99999}, 404, "99999"),
    ({"tid": 0}, 404, "thread"), ({"tid": 183, "max_steps": 0}, 400, "max_steps"),
    ({"tid": 183, "trace": "other"}, 404, "other"),
    ({"tid": 183, "requested_timerange": {"start": 2, "end": 1}}, 400, "requested_timerange"),
])
def test_a_bad_question_is_refused_with_its_cause(sample, parameters, status, word):
    reply = sample.daemon.send("POST", sample.route + "/explain", {"parameters": parameters})
    assert reply.status == status and word in reply.json["title"]


def test_the_slow_request_of_the_sample_waits_for_the_price_list(sample):
    worst = sample.model("/explain", tid=183, requested_timerange=SLOW_REQUEST)["summary"][0]
    assert (worst["name"], worst["calls"][-1], worst["syscall"], worst["total"]) == (
        "stock sync", "download_price_list", "clock_nanosleep", 203_167_000)


def test_the_path_is_a_time_graph_made_from_thread_status(open_text):
    trace = open_text(CHAIN)
    output = derive(trace, tid=1, start=str(ns(2)), end=ns(50)).json["id"]
    assert [entry["labels"][0] for entry in trace.entries(output)[1:]] == [
        "[t1,1]", "[t3,3]", "[t2,2]"]
    row = thread_entry(trace, 3, output)
    states = trace.rows(output, [row])[row]
    assert painted(states) == [(10, 20, "BLOCK_DEVICE", "load"), (20, 22, "PREEMPTED", "load"),
                               (22, 30, "RUNNING", "load")]
    assert (states[0]["start"], states[-1]["end"]) == (ns(2), ns(50))
    assert arrows(trace, output) == [(1, 3, 10, 10), (3, 2, 30, 30), (2, 1, 40, 40)]
    assert trace.tooltip(output, row, ns(10)) == {
        "State": "blocked", "Woken by": "block_device", "Device": "BLOCK", "System call": "read",
        "Calls": "load"}
    assert derive(trace, "absent", tid=77).status == 400
    assert derive(trace, "backwards", tid=1, start=2, end=1).status == 400


def test_the_time_graph_keeps_long_states_when_zoomed_out(open_text):
    trace = open_text("".join(busy(20000)))
    output = derive(trace, tid=1000).json["id"]
    ids = [entry["id"] for entry in trace.entries(output)[1:]]
    exact, coarse = trace.rows(output, ids), trace.rows(output, ids, 100)
    step = (trace.whole["end"] - trace.whole["start"]) / 100
    assert sum(len(painted(states)) for states in exact.values()) == len(
        trace.model("/explain", tid=1000)["path"])
    assert max(map(len, exact.values())) > 404 >= max(map(len, coarse.values()))
    assert any(coarse.values())
    for row in ids:
        assert all(state in exact[row] for state in coarse[row])
        assert all(state in coarse[row] for state in exact[row]
                   if state["end"] - state["start"] >= 2 * step)
    assert 50 <= len(arrows(trace, output, 100)) <= 400 < len(arrows(trace, output))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = tmp_path_factory.mktemp("offline")
    return lambda *arguments, **options: command("explain", *arguments, data=data, **options)


def test_the_command_finds_the_longest_call_and_prints_what_it_waited_for(run):
    lines = run(SAMPLE, "--call", "handle_request", "--top", 2).stdout.splitlines()
    assert lines[:2] == ["handle_request on worker-1 (183), 26996822000:27205459000",
                         "208.637 ms: running 1.415 ms, runnable 1.096 ms, blocked 206.126 ms"]
    assert "stock sync" in lines[4] and lines[4].endswith("> download_price_list")
    assert lines[6:] == ["... and 6 more"]


def test_the_command_gives_the_model_of_the_route_or_its_rows(run, sample):
    model = sample.model("/explain", tid=183, requested_timerange=SLOW_REQUEST)
    span = "{start}:{end}".format(**SLOW_REQUEST)
    printed = run(SAMPLE, "--thread", "worker-1", "--range", span, "--json").stdout
    assert printed.replace(str(SAMPLE.resolve()), model["trace"]) == json.dumps(
        model, separators=(",", ":")) + "\n"
    rows = csv.DictReader(
        run(SAMPLE, "--thread", 183, "--range", span, "--path", "--csv").stdout.splitlines())
    assert [(int(row["start"]), row["name"], row["calls"]) for row in rows] == [
        (step["start"], step["name"], " > ".join(step["calls"])) for step in model["path"]]


def test_the_command_says_why_it_has_no_subject(run, tmp_path):
    twins = tmp_path / "twins"
    twins.write_text(switch(0, 1, 2).replace("t2", "t1") + tick(5))
    for arguments, cause in (((twins,), "name a thread"),
                             ((SAMPLE, "--thread", "nobody"), "nobody"),
                             ((SAMPLE, "--call", "handle_request", "--thread", 187), "no call"),
                             ((twins, "--thread", "t1"), "give a tid: 1 2")):
        assert cause in run(*arguments, status=1).stderr


@pytest.mark.parametrize("finished, expected", [(end(4, 1), (3, 4)), ("", (1, 9))])
def test_an_unfinished_call_is_explained_only_if_there_is_no_other(tmp_path, finished, expected):
    (tmp_path / "trace").write_text(switch(0, 0, 1) + begin(1, 1, "f") + begin(3, 1, "f")
                                    + finished + tick(9))
    model = json.loads(command("explain", tmp_path / "trace", "--call", "f", "--json",
                               data=tmp_path / "data").stdout)
    assert (us(model["start"]), us(model["end"])) == expected


CALLS = [call("main", 0, 100), call("parse", 10, 40), call("lex", 20, 30), call("exit", 120, 130),
         call("parse", 0, 50, tid=2), meta("thread_name", "helper", tid=2)]


def test_a_thread_with_no_scheduler_events_is_explained_by_its_calls(open_text):
    model = open_text(json.dumps(CALLS)).model("/explain", tid=1, requested_timerange={
        "start": -5000, "end": 140000})
    assert model["unknown"] == 145000
    assert [(step["start"] // 1000, step["state"], *step["calls"]) for step in model["path"]] == [
        (-5, "unknown"), (0, "active", "main"), (10, "active", "main", "parse"),
        (20, "active", "main", "parse", "lex"), (30, "active", "main", "parse"),
        (40, "active", "main"), (100, "idle"), (120, "active", "exit"), (130, "unknown")]


def test_tiny_callees_count_as_their_caller(open_text):
    model = open_text(json.dumps([
        call("main", 0, 100000), *(call("tiny", at, at + 1) for at in range(0, 50000, 10)),
        call("big", 60000, 70000)])).model("/explain")
    assert [step["calls"] for step in model["path"]] == [["main"], ["main", "big"], ["main"]]


@pytest.mark.parametrize("parameters, expected", [
    ({}, (1, "main", 0, 100)), ({"call": "parse"}, (2, "parse", 0, 50)),
    ({"call": "parse", "tid": 1}, (1, "parse", 10, 40)), ({"thread": "helper"}, (2, None, 0, 130)),
    ({"requested_timerange": {"start": 110000, "end": 125000}}, (1, "exit", 120, 130)),
])
def test_the_route_and_the_time_graph_choose_the_subject(open_text, parameters, expected):
    trace = open_text(json.dumps(CALLS))
    model = trace.model("/explain", **parameters)
    assert (model["tid"], model.get("call"), model["start"] // 1000, model["end"] // 1000
            ) == expected
    given = {**parameters, **parameters.get("requested_timerange", {})}
    given.pop("requested_timerange", None)
    output = trace.daemon.call("POST", f"{trace.route}/outputs/{trace.output(FLAME_CHART)}", {
        "name": "why", "sourceTypeId": "tracewell.critical_path", "parameters": given})["id"]
    [row] = trace.entries(output)[1:]
    assert (metadata(row, "TID"), row["start"]) == (model["tid"], model["start"])


def test_a_call_is_chosen_by_its_id(open_text):
    trace = open_text(json.dumps(CALLS))
    for number, *expected in trace.model("/sql", query="select id, name, ts from calls")["rows"]:
        model = trace.model("/explain", call_id=number)
        assert [model["call"], model["start"]] == expected
    assert trace.daemon.send("POST", trace.route + "/explain",
                             {"parameters": {"call_id": -7}}).status == 404


def test_a_call_in_one_trace_has_the_scheduler_events_of_another(daemon, tmp_path):
    (tmp_path / "kernel").write_text(switch(0, 1, 2) + wake(5, 2, 1) + tick(9))
    (tmp_path / "calls").write_text(begin(1, 1, "work") + end(8, 1))
    model = daemon.open(tmp_path / "calls", tmp_path / "kernel").model("/explain")
    assert [(step["trace"], step["tid"], step["calls"]) for step in model["path"]] == [
        ("kernel", 2, []), ("kernel", 1, ["work"])]
