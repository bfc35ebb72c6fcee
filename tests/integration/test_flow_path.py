"""Flows as steps of the critical path."""
import itertools
import random

import pytest

from call_traces import call, event, write
from ftrace_text import BASE_NS, switch, wake
from kernel_text import irq, tick


def flow(source, sent, target, received, id=1, cat="task"):
    return [event("s", sent, cat, source, id=id, cat=cat),
            event("f", received, cat, target, id=id, cat=cat, bp="e")]


def path(trace, tid, start, end, /, base_ns=0, **more):
    return trace.model("/explain", tid=tid, **more, requested_timerange={
        "start": base_ns + start * 1000, "end": base_ns + end * 1000})["path"]


def story(steps, base_ns=0):
    """Each step as "THREAD STATE START", with a question mark if it is inferred."""
    return ", ".join(f"{step['tid']} {step['state']}{'?' * step['inferred']} "
                     f"{(step['start'] - base_ns) // 1000}" for step in steps)


POST, RUN = call("post", 0, 20, tid=2), call("run", 30, 40)
FOLLOWED = "2 active 0, 1 queued 10, 1 active 30"
STORIES = {
    "a free thread waits for the sender": ([POST, RUN, *flow(2, 10, 1, 30)], FOLLOWED),
    "wherever in the call the flow arrives": ([POST, RUN, *flow(2, 10, 1, 38)], FOLLOWED),
    "and whatever it did before": (
        [POST, RUN, call("earlier", 2, 9), *flow(2, 10, 1, 30)], FOLLOWED),
    "a task may be queued behind another": (
        [POST, RUN, call("busy", 0, 25), *flow(2, 10, 1, 30)],
        "1 active 0, 1 idle 25, 1 active 30"),
    "the latest of several links counts": (
        [POST, RUN, call("other", 0, 20, tid=3), *flow(3, 5, 1, 31, id=2), *flow(2, 10, 1, 30)],
        FOLLOWED),
    "a flow sent after the call began is no cause of it": (
        [call("post", 0, 40, tid=2), RUN, *flow(2, 33, 1, 35)], "1 idle 0, 1 active 30"),
    "a nested call follows a flow sent while its caller waited": (
        [POST, RUN, call("loop", 5, 40), *flow(2, 10, 1, 30)], FOLLOWED),
    "but not one sent before its caller began": (
        [POST, RUN, call("loop", 15, 40), *flow(2, 10, 1, 30)],
        "1 idle 0, 1 active 15, 1 active 30"),
    "nor before its sibling ended": (
        [POST, RUN, call("loop", 0, 40), call("busy", 0, 30), *flow(2, 10, 1, 30)],
        "1 active 0, 1 active 30"),
    "a link among flows with one id is a guess": (
        [POST, RUN, event("s", 5, "task", 2, id=1, cat="task"), *flow(2, 10, 1, 30)],
        "2 active? 0, 1 queued? 10, 1 active 30"),
    "a circle at one instant ends": (
        [RUN, call("twin", 30, 40, tid=2), call("first", 0, 1, tid=3), *flow(2, 30, 1, 30),
         *flow(1, 30, 2, 30, id=2)], "2 idle 0, 1 active 30"),
    **{f"{cat} is no cause": ([POST, RUN, *flow(2, 10, 1, 30, cat=cat)], "1 idle 0, 1 active 30")
       for cat in ("ac2g", "fwdbwd")},
}


@pytest.mark.parametrize("events, expected", STORIES.values(), ids=STORIES)
def test_the_path_follows_flows_that_a_call_waited_for(daemon, tmp_path, events, expected):
    assert story(path(daemon.open(write(tmp_path / "trace", *events)), 1, 0, 40)) == expected


def test_a_range_may_begin_or_end_in_a_delivery(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", POST, RUN, *flow(2, 10, 1, 30)))
    assert story(path(trace, 1, 0, 25)) == "2 active 0, 1 queued 10"
    assert story(path(trace, 1, 0, 8)) == "1 idle 0"
    delivery, _ = steps = path(trace, 1, 15, 40)
    assert story(steps) == "1 queued 15, 1 active 30"
    assert (delivery["link"], delivery["cause"]) == ("flow", "delivery")


def test_a_sender_was_not_waiting_for_its_own_next_call(daemon, tmp_path):
    trace = daemon.open(write(
        tmp_path / "trace", POST, RUN, *flow(2, 10, 1, 30), call("inner", 15, 18, tid=2),
        call("other", 0, 9, tid=3), *flow(3, 5, 2, 15, id=2)))
    assert story(path(trace, 1, 0, 40)) == FOLLOWED


def with_kernel(daemon, tmp_path, events, lines):
    """Threads 1 and 2 are in both traces."""
    kernel = tmp_path / "kernel"
    kernel.write_text("".join([switch(0, 0, 1), switch(0, 0, 2, cpu=1), *lines]))
    calls = [{**each, "ts": each["ts"] + BASE_NS // 1000} for each in events]
    return daemon.open(kernel, write(tmp_path / "calls", *calls))


SLEEP, RESUME = switch(2, 1, 0), switch(28, 0, 1)


@pytest.mark.parametrize("lines, expected", [
    pytest.param([SLEEP, wake(22, 2, 1, cpu=1), RESUME],
                 "1 running 0, 2 running? 2, 1 runnable 22, 1 running 28", id="its waker wins"),
    pytest.param([SLEEP, RESUME], "2 running 0, 1 queued 10, 1 running 28", id="it names none"),
    pytest.param([SLEEP, irq(21, 0, "entry"), wake(22, 0, 1), irq(23, 0, "exit"), RESUME],
                 "2 running 0, 1 blocked 10, 1 runnable 22, 1 running 28", id="an interrupt"),
    pytest.param([], "2 running 0, 1 running 10", id="the thread polls")])
def test_the_scheduler_keeps_its_say(daemon, tmp_path, lines, expected):
    trace = with_kernel(daemon, tmp_path, [POST, RUN, *flow(2, 10, 1, 30)], [*lines, tick(40)])
    assert story(path(trace, 1, 0, 40, BASE_NS, trace="kernel"), BASE_NS) == expected


def test_the_latest_flow_is_found_among_many_that_were_queued(daemon, tmp_path):
    events = [POST, RUN, *flow(2, 10, 1, 30)]
    for number in range(1000):
        start = 40 + 2 * number
        events += [call("queued", start, start + 2), *flow(2, 15, 1, start, id=2 + number)]
    trace = with_kernel(daemon, tmp_path, events, [tick(2040)])
    assert story(path(trace, 1, 0, 2040, BASE_NS, trace="kernel"), BASE_NS) == (
        "2 running 0, 1 running 10")


@pytest.mark.parametrize("seed", range(3))
def test_random_tasks_follow_the_rule(daemon, tmp_path, seed):
    dice, events, tasks = random.Random(seed), [], {tid: [(0, 5, None)] for tid in range(1, 5)}
    for id in range(1000):
        source, target = dice.sample(sorted(tasks), 2)
        sent = dice.randrange(tasks[source][-1][0] + 1, tasks[source][-1][1])
        free = tasks[target][-1][1]
        start = max(sent, free) + dice.randrange(1, 4)
        tasks[target].append((start, start + dice.randrange(2, 30),
                              (source, sent) if sent > free else None))
        events += flow(source, sent, target, start, id)
    events += [call("task", start, end, tid=tid) for tid in tasks for start, end, _ in tasks[tid]]
    tid, now = 1, tasks[1][-1][1]
    steps = path(daemon.open(write(tmp_path / "trace", *events)), tid, 0, now)
    expected = []
    while causes := [cause for start, _, cause in tasks[tid] if cause and start <= now]:
        expected.append((tid, causes[-1][1] * 1000))
        tid, now = causes[-1]
    assert len(expected) > 50
    assert [(tid, next(group)["start"]) for tid, group in itertools.groupby(
        steps, lambda step: step["tid"])] == [(tid, 0), *reversed(expected)]
