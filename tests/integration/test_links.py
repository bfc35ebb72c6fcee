"""Flows as links: the table, the arrows, and the route for one call."""
import random
import struct

import pytest

from call_traces import call, event, write
from harness import FLAME_CHART, metadata
from perfetto_packets import BEGIN, END, INSTANT, thread_track, trace, track_event


@pytest.fixture
def open_events(daemon, tmp_path):
    return lambda *events: daemon.open(write(tmp_path / "trace", *events))


def rows(opened, query):
    return [tuple(row) for row in opened.model("/sql", query=query, max_rows=10**6)["rows"]]


def pairs(opened):
    found = rows(opened, "select from_name, to_name from links order by to_ts, from_ts, to_name")
    return " ".join(f"{cause}>{effect}" for cause, effect in found)


def step(ph, ts, name, tid, flow="m", id=1, cat="c", **more):
    """A flow's event, in a call of its own."""
    return [call(name, ts, ts + 1, tid=tid),
            event(ph, ts, flow, tid, id=id, cat=cat, **{"bp": "e", **more})]


def bound(name, ts, tid, directions, length=1, id="0x1"):
    return [call(name, ts, ts + length, tid=tid, bind_id=id,
                 **{f"flow_{each}": True for each in directions.split()})]


STORIES = {
    "each step leads to the next": (
        step("s", 0, "a", 1) + step("t", 2, "b", 2) + step("f", 4, "c", 3), "a>b b>c"),
    "one start has several ends": (
        step("s", 0, "a", 1) + step("f", 2, "b", 2) + step("f", 4, "c", 2), "a>b a>c"),
    "a new start restarts the flow": (
        step("s", 0, "a", 1) + step("s", 2, "b", 1) + step("f", 4, "c", 2), "b>c"),
    "an end may be written before its start": (step("f", 5, "b", 2) + step("s", 5, "a", 1), "a>b"),
    "also when its id has been used": (
        step("s", 0, "a", 1) + step("f", 2, "b", 2) + step("f", 5, "d", 2) + step("s", 5, "c", 1),
        "a>b c>d"),
    "but an open flow ends before its id starts again": (
        step("s", 0, "a", 1) + step("f", 5, "b", 2) + step("s", 5, "c", 3) + step("f", 8, "d", 1),
        "a>b c>d"),
    "an ended flow takes no more steps": (
        step("s", 0, "a", 1) + step("f", 2, "b", 2) + step("t", 4, "c", 3), "a>b"),
    "a flow may have started before the trace": (
        step("t", 0, "a", 1) + step("f", 2, "b", 2), "a>b"),
    "ends without bp may be several": (
        step("s", 0, "a", 1) + step("f", 2, "b", 2, bp="") + step("f", 4, "c", 2, bp=""),
        "a>b a>c"),
    "but not where ids collide": (
        step("s", 0, "a", 1) + step("s", 2, "b", 1) + step("f", 4, "c", 2, bp="")
        + step("f", 6, "d", 2, bp=""), "b>c"),
    "no link runs backwards": (step("f", 0, "b", 2) + step("s", 5, "a", 1), ""),
    "names tell flows apart": (
        step("s", 0, "a", 1, "x") + step("s", 2, "b", 1, "y") + step("f", 4, "c", 2, "x")
        + step("f", 6, "d", 2, "y"), "a>c b>d"),
    "an end with no start of its name takes another": (
        step("s", 0, "a", 1, "x") + step("f", 4, "b", 2, "y"), "a>b"),
    "categories, scopes and all bits of an id tell flows apart": (
        step("s", 0, "a", 1) + step("f", 2, "b", 2, cat="d") + step("f", 4, "c", 2, scope="s")
        + step("f", 6, "d", 2, id="0x8000000000000001"), ""),
    "an end without bp belongs to the next call": (
        step("s", 0, "a", 1) + [call("outer", 1, 20, tid=2), event("f", 3, "m", 2, id=1, cat="c"),
                                call("next", 9, 12, tid=2), call("inner", 9, 10, tid=2)], "a>next"),
    "an end outside every call has none": (
        step("s", 0, "a", 1) + [event("f", 3, "m", 2, id=1, cat="c", bp="e")], "a>None"),
    "a start after an end of its instant is in the caller": (
        [event("B", 0, "outer"), event("B", 1, "inner"), event("E", 2),
         event("s", 2, "m", id=1, cat="c"), event("E", 3)] + step("f", 5, "b", 2), "outer>b"),
    "a start before an end of its instant is not in the next call": (
        [event("B", 0, "a"), event("s", 2, "m", id=1, cat="c"), event("E", 2),
         event("B", 2, "next"), event("E", 3)] + step("f", 5, "b", 2), "a>b"),
    "several calls follow the latest flow_out": (
        bound("a", 0, 1, "out") + bound("b", 2, 2, "in") + bound("c", 4, 2, "in out")
        + bound("d", 6, 3, "in"), "a>b a>c c>d"),
    "a bind_id stays with its call among those of one start": (
        bound("short", 0, 1, "out") + bound("long", 0, 1, "out", 3, id=2)
        + bound("b", 5, 2, "in") + bound("c", 7, 2, "in", id=2), "short>b long>c"),
}


@pytest.mark.parametrize("events, expected", STORIES.values(), ids=STORIES)
def test_flow_events_are_joined(open_events, events, expected):
    opened = open_events(*events)
    assert pairs(opened) == expected
    assert len(opened.arrows(FLAME_CHART)) == len(expected.split())
    assert not opened.warnings


def arrows(opened):
    places = {entry["id"]: (metadata(entry, "TID"), metadata(entry, "DEPTH"))
              for entry in opened.entries(FLAME_CHART)}
    return [(arrow["start"], arrow["end"], places[arrow["sourceId"]], places[arrow["targetId"]])
            for arrow in opened.arrows(FLAME_CHART)]


def test_an_arrow_joins_the_rows_of_its_calls(open_events):
    flow = {"id": 7, "cat": "c"}
    assert arrows(open_events(
        call("outer", 0, 9), call("send", 1, 3), event("s", 2, "m", **flow),
        event("t", 5, "m", tid=2, **flow), event("f", 6, "m", tid=3, **flow),
        call("take", 8, 9, tid=3))) == [(2000, 5000, (1, 1), (2, 0)), (5000, 8000, (2, 0), (3, 0))]


def ids(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def test_track_events_carry_flows_on_any_track(open_text):
    opened = open_text(trace(
        thread_track(1, 10, 11), {60: {1: 2, 2: "queue"}},
        track_event(10, BEGIN, 1, "post", {47: ids(7, 8)}),
        track_event(12, INSTANT, 1, "note", {47: ids(7)}), track_event(20, END),
        track_event(30, BEGIN, 2, "wait"), track_event(31, BEGIN, 2, "take", {48: ids(7)}),
        track_event(32, END, 2), track_event(40, END, 2, more={47: ids(8)}),
        track_event(50, BEGIN, 1, "late", {47: ids(7)}), track_event(60, END)))
    assert rows(opened, "select from_name, f.name, from_tid, to_name, t.name, to_tid, to_ts "
                        "from links join calls f on f.id = from_call "
                        "join calls t on t.id = to_call order by to_ts") == [
        ("post", "post", 11, "note", "post", 11, 12),
        ("note", "post", 11, "take", "take", None, 31),
        ("post", "post", 11, "wait", "wait", None, 40)]
    assert [ends[2:] for ends in arrows(opened)][1:] == [((11, 0), (None, 1)), ((11, 0), (None, 0))]
    assert opened.info["nbEvents"] == 9


def test_legacy_track_events_have_both_forms(open_text):
    def legacy(ts, track, name, phase, more):
        return {8: ts, 11: {11: track, 22: "c", 23: name, 6: {2: ord(phase), **more}}}

    assert pairs(open_text(trace(
        thread_track(1, 10, 11), thread_track(2, 10, 12),
        legacy(1000, 1, "a", "X", {3: 2, 8: 5, 13: 2}), legacy(2000, 1, "m", "s", {6: 5}),
        legacy(4000, 2, "b", "X", {3: 2, 8: 5, 13: 1}), legacy(5000, 2, "m", "f", {6: 5}),
        legacy(7000, 2, "c", "X", {3: 2}), legacy(8000, 2, "m", "f", {6: 5, 12: 1}),
        legacy(10000, 2, "d", "X", {3: 2, 8: 5, 13: 1})))) == "a>b a>c a>c a>d"


def test_flows_of_launches_give_way_where_the_gpus_work_is_known(open_events):
    kernel = call("kernel", 5, 6, pid=0, tid=7, cat="kernel", args={"device": 0})
    opened = open_events(
        *step("s", 0, "launch", 1, "ac2g", cat="ac2g"), kernel,
        event("f", 5, "ac2g", 7, 0, id=1, cat="ac2g", bp="e"),
        *step("s", 2, "add", 1, "fwdbwd", cat="fwdbwd"),
        *step("f", 8, "gradient", 2, "fwdbwd", cat="fwdbwd"))
    assert rows(opened, "select from_name, to_name from links where kind = 'flow'") == [
        ("add", "gradient")]


def test_past_a_million_open_flows_the_oldest_give_way(open_text):
    count = (1 << 20) + 1
    line = '{"ph":"%s","name":"n","ts":%d,"id":%d}\n'
    opened = open_text("".join(line % ("s", number, number) for number in range(count))
                       + "".join(line % ("f", count + 5, id) for id in (0, 1, count - 1)))
    assert sorted(arrow["start"] for arrow in opened.arrows(FLAME_CHART)) == [
        1000, (count - 1) * 1000]
    opened.refresh()
    assert opened.warnings["too_many_open_flows"].startswith("1,")


@pytest.fixture(scope="module")
def many(daemon, tmp_path_factory):
    """More links than one run of the store holds, as (from_ts, from_tid, to_ts, to_tid)."""
    dice, links, events = random.Random(0), [], []
    for id in range(40_000):
        start = 4 * id
        end = start + 2 + 4 * dice.choice([0, 0, 1, 50, 30_000])
        source, target = dice.randrange(1, 9), dice.randrange(11, 14)
        links.append((start * 1000, source, end * 1000, target))
        events += [*step("s", start, "post", source, id=id),
                   event("f", end - 1, "m", target, id=id, cat="c")]
    events += [call("run", end // 1000, end // 1000 + 1, tid=target)
               for end, target in {link[2:] for link in links}]
    return sorted(links), daemon.open(write(tmp_path_factory.mktemp("many") / "trace", *events))


@pytest.mark.parametrize("source", [
    "links", "calls c cross join links on from_call = c.id",
    "calls c cross join links on to_call = c.id",
    "calls c cross join links on from_call = c.id or to_call = -c.id"])
def test_links_are_found_by_either_end(many, source):
    links, opened = many
    assert sorted(rows(opened, f"select from_ts, from_tid, to_ts, to_tid from {source}")) == links


def test_a_range_of_links_comes_in_order(many):
    links, opened = many
    assert rows(opened, "select to_ts from links where to_ts between 9e7 and 14e7 order by 1") == (
        sorted((end,) for _, _, end, _ in links if 9e7 <= end <= 14e7))
    assert 100 <= len(opened.arrows(FLAME_CHART, 200)) <= 400


@pytest.fixture
def relay(daemon, tmp_path):
    """Its links are in the second trace. Gives it with the ids of its calls."""
    opened = daemon.open(write(tmp_path / "first", call("other", 0, 9)), write(
        tmp_path / "second", *step("s", 0, "a", 1), *step("s", 0, "z", 4, id=2),
        call("outer", 1, 9, tid=2), *step("t", 2, "b", 2),
        event("f", 2, "m", 2, id=2, cat="c", bp="e"), *step("f", 4, "c", 3), *step("f", 6, "d", 3)))
    return opened, dict(rows(opened, "select name, id from calls"))


def test_the_route_gives_the_links_into_and_out_of_a_call(relay):
    opened, id = relay
    model = opened.model("/links", call_id=id["b"])
    for end in (model["incoming"][0]["from"], model["incoming"][0]["to"]):
        assert end.pop("entry") == opened.model("/call", call_id=end["call"])["call"]["entry"]
        assert end.pop("trace_index") == 1
    assert model["incoming"][0] == {
        "kind": "flow", "name": "m",
        "from": {"trace": "second", "pid": 1, "tid": 1, "ts": 0, "call": id["a"], "name": "a"},
        "to": {"trace": "second", "pid": 1, "tid": 2, "ts": 2000, "call": id["b"], "name": "b"}}
    assert [link["from"]["name"] for link in model["incoming"]] == ["a", "z"]
    assert [link["to"]["name"] for link in model["outgoing"]] == ["c", "d"]
    assert not model["truncated"]
    short = opened.model("/links", call_id=id["b"], max_links=1)
    assert (len(short["incoming"]), len(short["outgoing"]), short["truncated"]) == (1, 1, True)
    for name in "outer", "other":
        assert opened.model("/links", call_id=id[name]) == {
            "incoming": [], "outgoing": [], "truncated": False}
    assert rows(opened, f"select count(*), min(trace), min(from_trace) from links "
                        f"where from_call = {id['a']} or from_call = {id['z']} "
                        f"or to_call = {id['b']}") == [(2, 1, 1)]


@pytest.mark.parametrize("parameters, status", [
    ({}, 400), ({"call_id": "x"}, 400), ({"call_id": 1, "max_links": 0}, 400),
    *(({"call_id": id}, 404) for id in (0, -1, 5, 257, 513, 2**63 - 1, -2**63))])
def test_the_route_refuses_what_is_no_call(relay, parameters, status):
    opened, _ = relay
    assert opened.daemon.send("POST", opened.route + "/links",
                              {"parameters": parameters}).status == status
