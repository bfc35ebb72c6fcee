"""The columns that make `calls` a tree: id, parent_id, self_dur and category."""
import random
from collections import Counter

import pytest

from call_traces import call, event, random_calls, write, write_calls


def rows(trace, query):
    return [tuple(row) for row in trace.model("/sql", query=query, max_rows=10**6)["rows"]]


def tangled(seed, count, room=1):
    """Calls that share instants, overlap, or have no length, as complete events and as pairs."""
    dice, events = random.Random(seed), []
    for number in range(count):
        start = dice.randrange(count * room)
        end = start + dice.choice([0, 0, 1, 1, 2, 3, 5, 9, 30])
        name, tid = f"f{number}", 1 + number % 2
        if seed % 2 and dice.random() < 0.4:
            events += [event("B", start, name, tid), event("E", end, name, tid)]
        else:
            events.append(call(name, start, end, tid=tid))
    return events


def paths_of(trace):
    """Each call's path of names, and its own time."""
    query = "select id, parent_id, name, self_dur from calls"
    calls = {id: rest for id, *rest in rows(trace, query)}

    def path(id):
        return path(calls[id][0]) + (calls[id][1],) if id else ()

    assert len(calls) == rows(trace, "select count(*) from calls")[0][0]
    return [(path(id), own) for id, (_, _, own) in calls.items()]


@pytest.mark.parametrize("seed, count", [*((seed, 80) for seed in range(12)), (0, 6000), (1, 6000)])
def test_parents_and_own_times_are_those_of_the_call_graph(daemon, tmp_path, seed, count):
    trace = daemon.open(write(tmp_path / "trace", *tangled(seed, count)))
    assert dict(paths_of(trace)) == {path: node["self"] for path, node
                                     in trace.graph(max_nodes=100_000).items()}


@pytest.mark.parametrize("seed", range(4))
def test_rare_overlaps_leave_the_calls_between_them_as_they_are(daemon, tmp_path, seed):
    """Long scans find the overlaps themselves, and read the row below in step."""
    trace = daemon.open(write(tmp_path / "trace", *tangled(seed, 6000, room=2 + seed)))
    assert dict(paths_of(trace)) == {path: node["self"] for path, node
                                     in trace.graph(max_nodes=100_000).items()}
    by_track = rows(trace, "select id, parent_id, self_dur from calls")
    assert set(rows(trace, "select id, parent_id, self_dur from calls order by ts")) == {*by_track}
    assert Counter(rows(trace, """select c.id, p.id from calls p
                                  cross join calls c on c.parent_id = p.id""")) == Counter(
        (id, parent) for id, parent, _ in by_track if parent)


@pytest.fixture(scope="module")
def nested(daemon, tmp_path_factory):
    calls = random_calls(1, length=20_000)
    return calls, daemon.open(write_calls(tmp_path_factory.mktemp("nested") / "trace", calls))


def test_a_long_trace_has_the_paths_that_were_written(nested):
    calls, trace = nested
    assert len(calls) > 10_000
    assert Counter(path for path, _ in paths_of(trace)) == Counter(path for _, path, *_ in calls)
    assert rows(trace, "select sum(self_dur) from calls") == rows(
        trace, "select sum(dur) from calls where depth = 0")


@pytest.mark.parametrize("tables, key", [("calls c cross join calls p", "id="),
                                         ("calls p cross join calls c", "parent_id="),
                                         ("calls c join calls p", "id=")])
def test_a_join_on_the_parent_is_a_lookup(nested, tables, key):
    calls, trace = nested
    query = f"select count(*), sum(c.depth - p.depth) from {tables} on p.id = c.parent_id"
    assert rows(trace, query) == [(sum(len(path) > 1 for _, path, *_ in calls),) * 2]
    assert key in rows(trace, f"explain query plan {query}")[-1][-1]


def test_calls_are_found_by_id_in_any_order_and_by_no_other_number(nested):
    _, trace = nested
    known = random.Random(0).sample(rows(trace, "select id, name, ts from calls"), 200)
    listed = ",".join(f"({id})" for id, *_ in known)
    assert rows(trace, f"with wanted(id) as (values {listed}) select c.id, name, ts from wanted "
                       "cross join calls c on c.id = wanted.id") == known
    id = known[0][0]
    for value, count in [(f"'{id}'", 1), (f"{id}.0", 1), (f"{id}.5", 0), (id + 1, 0), (0, 0),
                         (-id, 0), (2**63 - 256, 0), ("null", 0), ("'x'", 0)]:
        assert rows(trace, f"select count(*) from calls where id = {value}") == [(count,)]


def test_ids_differ_between_traces_and_survive_a_restart(own_daemon, tmp_path):
    paths = [write_calls(tmp_path / name, random_calls(2)) for name in "ab"]
    query = "select id, trace, ts, depth from calls order by 1"
    before = rows(own_daemon.open(*paths), query)
    assert len({id for id, *_ in before}) == len(before) and before[-1][0] < 2**53
    own_daemon.restart()
    assert rows(own_daemon.open(*paths), query) == before


def test_labels_and_spans_are_in_no_tree_but_unfinished_calls_are(daemon, tmp_path):
    trace = daemon.open(write(
        tmp_path / "trace", event("B", 0, "main", cat="app"),
        call("step", 1, 9, cat="gpu_user_annotation"), call("work", 2, 5),
        event("b", 3, "load", id=1, cat="net"), event("e", 10, "load", id=1, cat="net")))
    assert rows(trace, "select c.name, p.name, c.self_dur, c.category from calls c "
                       "left join calls p on p.id = c.parent_id order by c.ts") == [
        ("main", None, 7000, "app"), ("step", None, None, "gpu_user_annotation"),
        ("work", "main", 3000, None), ("load", None, None, "net")]


def test_a_category_is_that_of_each_call_even_among_namesakes(daemon, tmp_path):
    categories = {"f0": ["a"], "f1": [None], "f2": ["a", "b", None], "f3": ["c,d"]}
    calls = [(tid, path[-1], start, end, random.Random(start).choice(categories[path[-1]]))
             for tid, path, start, end in random_calls(3, length=20_000)]
    trace = daemon.open(write(tmp_path / "trace", *(
        call(name, start, end, tid=tid, cat=cat) for tid, name, start, end, cat in calls)))
    assert Counter(rows(trace, "select tid, name, ts / 1000, end_ts / 1000, category "
                               "from calls")) == Counter(calls)
