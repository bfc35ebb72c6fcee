"""Which end belongs to which begin, for calls and async spans, and what happens at the limits."""
import json
import random

import pytest

from call_traces import call, event, random_calls, write


@pytest.fixture
def open_events(daemon, tmp_path):
    return lambda *events: daemon.open(write(tmp_path / "trace", *events))


def rows(trace, query):
    return [tuple(row) for row in trace.model("/sql", query=query, max_rows=10**6)["rows"]]


def calls(trace):
    return rows(trace, "select name, ts / 1000, end_ts / 1000, depth, unfinished from calls "
                       "where tid is not null order by ts, depth, dur")


def spans(trace):
    return rows(trace, "select name, ts / 1000, end_ts / 1000, lane, unfinished from async_spans "
                       "order by ts, lane")


def story(text, phases="BE", **more):
    """Reads "a(0 b(1 b)2 )3": a begin, an end, or as "x(1-2" a complete call, each with a time."""
    for word in text.split():
        name, time = word.replace(")", "(").split("(")
        if "-" in time:
            yield call(name, *map(int, time.split("-")), **more)
        else:
            yield event(phases[")" in word], int(time), name, **more)


CALLS = {
    "whole pairs with one start, the inner first": (
        "in(1 in)2 out(1 out)5", [("out", 1, 5, 0, 0), ("in", 1, 2, 1, 0)], []),
    "the same with ends that have no names": (
        "in(1 )2 out(1 )5", [("out", 1, 5, 0, 0), ("in", 1, 2, 1, 0)], []),
    "whole pairs of one name that touch, the later first": (
        "f(5 f)9 f(1 f)5", [("f", 1, 5, 0, 0), ("f", 5, 9, 0, 0)], []),
    "trees with one start, the inner first": (
        "in(1 a(2 a)3 in)4 out(1 b(6 b)7 out)9",
        [("out", 1, 9, 0, 0), ("in", 1, 4, 1, 0), ("a", 2, 3, 2, 0), ("b", 6, 7, 1, 0)], []),
    "trees that touch, the later first": (
        "q(5 b(6 b)7 q)9 p(1 a(2 a)3 p)5",
        [("p", 1, 5, 0, 0), ("a", 2, 3, 1, 0), ("q", 5, 9, 0, 0), ("b", 6, 7, 1, 0)], []),
    "ends of one instant in any order": (
        "a(0 b(1 c(2 a)5 c)5 b)5", [("a", 0, 5, 0, 0), ("b", 1, 5, 1, 0), ("c", 2, 5, 2, 0)], []),
    "an end before its begin at one instant": (
        "a(0 z)4 z(4 a)9", [("a", 0, 9, 0, 0), ("z", 4, 4, 1, 0)], []),
    "but not if that begin has an end of its own": (
        "z)4 z(4 a(5 a)6 z)9", [("z", 4, 9, 0, 0), ("a", 5, 6, 1, 0)], ["unmatched_end"]),
    "named calls that overlap": (
        "a(0 b(2 a)4 b)6", [("a", 0, 4, 0, 0), ("b", 2, 6, 1, 0)], ["overlapping_calls"]),
    "a lost end in a recursion is not taken from the caller": (
        "b(0 a(1 b(2 a)4 b)6",
        [("b", 0, 6, 0, 0), ("a", 1, 4, 1, 0), ("b", 2, 4, 2, 1)], ["missing_end"]),
    "a complete call written before the end that it follows": (
        "x(5-9 a(1 a)5", [("a", 1, 5, 0, 0), ("x", 5, 9, 0, 0)], []),
    "a complete call around a begin with its start": (
        "a(1 a)5 x(1-9", [("x", 1, 9, 0, 0), ("a", 1, 5, 1, 0)], []),
    "a begin around a complete call with its start": (
        "x(1-5 a(1 y(6-7 )9", [("a", 1, 9, 0, 0), ("x", 1, 5, 1, 0), ("y", 6, 7, 1, 0)], []),
    "two begins around a complete call with their start": (
        "x(1-2 a(1 b(1 )4 )5", [("a", 1, 5, 0, 0), ("b", 1, 4, 1, 0), ("x", 1, 2, 2, 0)], []),
    "a begin with no end inside a complete call": (
        "x(1-5 a(2 y(6-7", [("x", 1, 5, 0, 0), ("a", 2, 5, 1, 1), ("y", 6, 7, 0, 0)], ["cut_call"]),
}


@pytest.mark.parametrize("case", CALLS)
def test_calls_keep_their_own_ends(open_events, case):
    text, expected, warnings = CALLS[case]
    trace = open_events(*story(text))
    assert (calls(trace), list(trace.warnings)) == (expected, warnings)


SPANS = {
    "whole pairs of one name and start": (
        "s(1 s)2 s(1 s)5", [("s", 1, 5, 0, 0), ("s", 1, 2, 1, 0)], []),
    "whole pairs that touch, the later first": (
        "s(5 s)9 s(1 s)5", [("s", 1, 5, 0, 0), ("s", 5, 9, 0, 0)], []),
    "whole pairs that overlap": ("s(1 s)5 s(3 s)9", [("s", 1, 5, 0, 0), ("s", 3, 9, 1, 0)], []),
    "names that overlap": ("a(0 b(2 a)4 b)6", [("a", 0, 4, 0, 0), ("b", 2, 6, 1, 0)], []),
    "an end before its begin at one instant": (
        "a(0 z)4 z(4 a)9", [("a", 0, 9, 0, 0), ("z", 4, 4, 1, 0)], []),
    "an end that never comes": (
        "a(0 b(2 a)4 a(6 a)7", [("a", 0, 4, 0, 0), ("b", 2, 4, 1, 1), ("a", 6, 7, 0, 0)],
        ["missing_async_end"]),
    "a begin that never comes": ("z)1 a(2 a)3", [("a", 2, 3, 0, 0)], ["unmatched_async_end"]),
}


@pytest.mark.parametrize("case", SPANS)
def test_spans_of_one_id_keep_their_own_ends(open_events, case):
    text, expected, warnings = SPANS[case]
    trace = open_events(*story(text, "be", id=1))
    assert (spans(trace), list(trace.warnings)) == (expected, warnings)


@pytest.mark.parametrize("phases", ["BE", "be"])
def test_whole_pairs_may_come_in_any_order_across_chunks(open_events, phases):
    made = random_calls(1, threads=2, length=60000)
    random.Random(2).shuffle(made)
    trace = open_events(*(
        event(phase, ts, path[-1], tid=tid, id=tid, args={"pad": "x" * 60, phase: number})
        for number, (tid, path, start, end) in enumerate(made)
        for phase, ts in zip(phases, (start, end))))
    assert rows(trace, f"select fields ->> '{phases[0]}', ts / 1000, end_ts / 1000 from calls "
                       "order by 1") == [(number, *each[2:]) for number, each in enumerate(made)]
    assert not trace.warnings


def test_named_events_of_a_long_trace_may_come_in_any_order(open_events):
    made = [(f"f{number}", *each[2:]) for number, each in
            enumerate(random_calls(3, threads=1, length=200000))]
    events = [event(phase, ts, name) for name, *times in made for phase, ts in zip("BE", times)]
    assert len(events) > 1 << 16
    random.Random(4).shuffle(events)
    trace = open_events(*events)
    assert sorted(each[:3] for each in calls(trace)) == sorted(made)
    assert not trace.warnings


def test_the_arguments_of_an_end_join_those_of_its_own_begin(open_events):
    trace = open_events(
        event("B", 0, "f", args={"n": 1, "state": "new"}), event("B", 1, "f", args={"n": 2}),
        event("E", 5, args={"rows": 20}), event("E", 5, args={"rows": 10, "state": "done"}),
        event("b", 6, "s", id=1, args={"n": 3}), event("e", 7, "s", id=1, args={"rows": 30}),
        event("B", 8, "open", args={"n": 4}))
    assert [json.loads(text) for text, in rows(trace, "select fields from calls order by ts")] == [
        {"ph": "B", "n": 1, "state": "done", "rows": 10}, {"ph": "B", "n": 2, "rows": 20},
        {"ph": "b", "id": 1, "n": 3, "rows": 30}, {"ph": "B", "n": 4}]


def test_a_thread_past_the_depth_limit_keeps_what_fits(open_events):
    depth = 100_010
    trace = open_events(
        call("sound", 0, 5), *(event("B", ts, "f", tid=2) for ts in range(depth)),
        *(event("E", depth + ts, tid=2) for ts in range(depth)))
    assert rows(trace, "select tid, count(*), max(dur) / 1000, sum(unfinished) from calls "
                       "group by tid") == [(1, 1, 5, 0), (2, 100_000, 2 * depth - 1, 0)]
    assert trace.warnings["too_deep"].startswith("10,")


def test_a_thread_past_the_overlap_limit_keeps_what_fits(open_events):
    trace = open_events(call("sound", 0, 5), call("later", 50_000, 50_001, tid=2),
                        *(call("f", ts, ts + 10_000, tid=2) for ts in range(8200)))
    assert rows(trace, "select name, count(*) from calls group by 1") == [
        ("f", 8192), ("later", 1), ("sound", 1)]
    assert trace.warnings["too_deep"].startswith("8,")


def test_past_a_million_open_spans_the_oldest_give_way(open_text):
    count = (1 << 20) + 1
    line = '{"ph":"%s","name":"n","ts":%d,"id":%d}\n'
    trace = open_text("".join(line % ("b", number, number) for number in range(count))
                      + line % ("e", count + 5, count - 1))
    assert trace.warnings["too_many_open_spans"].startswith("1,")
    assert rows(trace, "select ts / 1000, dur / 1000, unfinished from async_spans "
                       "where lane = 0") == [(0, count - 1, 1), (count - 1, 6, 0)]
