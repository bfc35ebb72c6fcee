"""The call graph and the flame graph, against sums worked out here."""
import json
import random
from collections import defaultdict

import pytest

from call_traces import call, drawn, event, meta, outline, random_calls, write, write_calls
from harness import FLAME_CHART, FLAME_GRAPH, Daemon, command
from store_reader import stored_results

CALLS = random_calls(seed=1)
SMALL = [call("main", 0, 100), call("b", 0, 30), call("a", 30, 40), call("a", 40, 60),
         call("c", 60, 70), call("a", 62, 65), call("main", 0, 50, tid=2), call("z", 5, 6, tid=2),
         call("other", 0, 10, pid=2, tid=3), meta("thread_name", "one")]


@pytest.fixture(scope="module")
def busy(daemon, tmp_path_factory):
    return daemon.open(write_calls(tmp_path_factory.mktemp("busy") / "trace", CALLS))


@pytest.fixture(scope="module")
def small_path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("small") / "trace", *SMALL)


@pytest.fixture(scope="module")
def small(daemon, small_path):
    return daemon.open(small_path)


def expected_graph(calls, low=0, high=10**9):
    lengths, in_callees = defaultdict(list), defaultdict(int)
    for _, path, start, end in calls:
        if (length := 1000 * (min(end, high) - max(start, low))) > 0:
            lengths[path].append(length)
            in_callees[path[:-1]] += length
    return {path: (len(each), sum(each), sum(each) - in_callees[path], min(each), max(each))
            for path, each in lengths.items()}


def figures(graph, *keys):
    keys = keys or ("calls", "total", "self", "min", "max")
    return {path: tuple(node[key] for key in keys) for path, node in graph.items()}


def test_the_graph_merges_calls_by_path_with_recursion_unrolled(busy):
    assert ("f0", "f0", "f0") in expected_graph(CALLS)
    assert figures(busy.graph()) == expected_graph(CALLS)


@pytest.mark.parametrize("low, high", [(0, 1), (777, 1999), (1500, 9000)])
def test_a_range_clips_calls(busy, low, high):
    graph = busy.graph(requested_timerange={"start": 1000 * low, "end": 1000 * high})
    assert figures(graph) == expected_graph(CALLS, low, high)


def test_threads_can_be_chosen(busy):
    assert figures(busy.graph(tids=[1, "3"])) == expected_graph(c for c in CALLS if c[0] != 2)
    assert busy.graph(tids=[99]) == {}


def test_groups_are_the_roots(small):
    def roots(level):
        return {path[0]: node["total"] for path, node in small.graph(group_by=level).items()
                if len(path) == 1}
    assert roots("thread") == {"one (1)": 100_000, "2": 50_000, "3": 10_000}
    assert roots("process") == {"one (1)": 150_000, "2": 10_000}


def test_an_inverted_graph_shares_out_self_time_among_callers(busy):
    expected = defaultdict(int)
    for path, (_, _, own, _, _) in expected_graph(CALLS).items():
        for length in range(1, len(path) + 1):
            expected[path[::-1][:length]] += own
    assert {path: node["total"] for path, node in busy.graph(inverted=True).items()} == expected


def test_max_nodes_keeps_the_heaviest(busy):
    totals = sorted((total for _, total, *_ in expected_graph(CALLS).values()), reverse=True)
    kept = busy.graph(max_nodes=9).values()
    assert sorted((node["total"] for node in kept), reverse=True) == totals[:9]


def test_calls_of_no_length_count(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", call("main", 0, 8), call("none", 2, 2)))
    assert figures(trace.graph(), "calls", "total") == {
        ("main",): (1, 8000), ("main", "none"): (1, 0)}


@pytest.fixture(scope="module")
def cut(daemon, tmp_path_factory):
    """The second `task`, and `wait` in it, are still open at 1,000."""
    return daemon.open(write(
        tmp_path_factory.mktemp("cut") / "trace", call("task", 0, 10), call("step", 2, 5),
        event("B", 100, "task"), call("step", 110, 130), event("B", 200, "wait"),
        call("poll", 300, 301), call("work", 950, 1000, tid=2)))


def test_unfinished_time_is_told_apart(cut):
    assert figures(cut.graph(), "calls", "unfinishedCalls", "total", "unfinished", "self",
                   "unfinishedSelf", "max") == {
        ("work",): (1, 0, 50_000, 0, 50_000, 0, 50_000),
        ("task",): (2, 1, 910_000, 879_000, 87_000, 80_000, 10_000),
        ("task", "step"): (2, 0, 23_000, 0, 23_000, 0, 20_000),
        ("task", "wait"): (1, 1, 800_000, 799_000, 799_000, 799_000, 0),
        ("task", "wait", "poll"): (1, 0, 1000, 0, 1000, 0, 1000)}
    assert figures(cut.graph(requested_timerange=[120_000, 250_000]), "total", "unfinished") == {
        ("task",): (130_000, 120_000), ("task", "step"): (10_000, 0),
        ("task", "wait"): (50_000, 50_000)}


def test_unfinished_time_ranks_nothing(cut):
    assert list(cut.graph(max_nodes=3)) == [("work",), ("task",), ("task", "step")]
    assert {path: node["total"] for path, node in cut.graph(inverted=True).items()
            if len(path) == 1} == {
        ("work",): 50_000, ("step",): 23_000, ("task",): 7000, ("poll",): 1000}
    assert sorted(cut.model("/callgraph", format="folded")["folded"].splitlines()) == [
        "task 7000", "task;step 23000", "task;wait;poll 1000", "work 50000"]
    assert boxes(cut, group_by="all") == {
        ("0",): [("task", 0, 31), ("work", 31, 81)], ("1",): [("wait", 0, 1), ("step", 1, 24)],
        ("2",): [("poll", 0, 1)]}


@pytest.mark.parametrize("parameters", [{}, {"selection_range": [0, 1_000_000]}])
def test_the_flame_graph_shows_unfinished_time_apart(cut, parameters):
    root, row, *_ = cut.entries(FLAME_GRAPH, group_by="all", **parameters)
    assert root["labels"][1:] == ["81 µs", "879 µs"]
    assert cut.tooltip(FLAME_GRAPH, row["id"], 0).items() >= {
        "Number of calls": "1", "\tMaximum duration": "10 µs", "Unfinished calls": "1",
        "Unfinished time": "879 µs"}.items()


def test_a_call_that_only_overlaps_another_is_not_its_callee(daemon, tmp_path):
    trace = daemon.open(write(
        tmp_path / "trace", call("compile", 0, 38), call("link", 10, 200), call("spawn", 15, 90),
        call("test", 100, 400), call("run", 150, 300)))
    assert figures(trace.graph(), "total", "self") == {
        ("compile",): (38_000, 38_000), ("link",): (190_000, 115_000),
        ("link", "spawn"): (75_000, 75_000), ("test",): (300_000, 150_000),
        ("test", "run"): (150_000, 150_000)}


def test_callees_that_overlap_each_other_stay_within_their_caller(daemon, tmp_path):
    trace = daemon.open(write(tmp_path / "trace", call("main", 0, 100), call("a", 0, 70),
                              call("a", 10, 80), call("b", 40, 90)))
    assert figures(trace.graph(), "total", "self") == {
        ("main",): (100_000, 10_000), ("main", "a"): (100_000, 100_000),
        ("main", "b"): (50_000, 50_000)}
    assert [(name, round(end)) for name, _, end in boxes(trace, group_by="all")["1",]] == [
        ("b", 33), ("a", 100)]


@pytest.mark.parametrize("low, high", [(0, 10**6), (3000, 3700)])
def test_an_overlapping_call_is_under_the_last_that_holds_it(daemon, tmp_path, low, high):
    dice = random.Random(4)
    spans = [(f"f{start}", start, start + dice.randrange(1, dice.choice((10, 100, 1000))))
             for start in range(0, 6000, 7)]
    paths, expected = {}, {}
    for at, (name, start, end) in enumerate(spans):
        holder = next((other for other, _, until in reversed(spans[:at]) if until >= end), None)
        paths[name] = paths.get(holder, ()) + (name,)
        if inside := set(range(max(start, low), min(end, high))):
            expected[paths[name]] = (len(inside), inside)
            if holder:
                expected[paths[holder]][1].difference_update(inside)
    trace = daemon.open(write(tmp_path / "trace", *(call(*span) for span in spans)))
    assert figures(trace.graph(requested_timerange=[1000 * low, 1000 * high]), "total", "self") == {
        path: (1000 * total, 1000 * len(own)) for path, (total, own) in expected.items()}


def test_the_traces_of_an_experiment_add_up(daemon, small_path, tmp_path):
    trace = daemon.open(small_path, write(tmp_path / "more", call("main", 500, 507)))
    assert figures(trace.graph(), "calls", "total")["main",] == (3, 157_000)


@pytest.mark.parametrize("name, value", [
    ("group_by", "cpu"), ("tids", [1.5]), ("tids", 1), ("max_nodes", 0), ("format", "svg"),
    ("measure", "cycles"),
    ("inverted", "yes"), ("requested_timerange", {"start": 2, "end": 1})])
def test_a_bad_parameter_is_named(small, name, value):
    reply = small.daemon.send("POST", small.route + "/callgraph", {"parameters": {name: value}})
    assert reply.status == 400 and name in reply.json["title"]


def boxes(trace, **parameters):
    """The flame graph's rows, by their path of labels."""
    return {path: drawn(trace, row, FLAME_GRAPH, span={"start": 0, "end": row["end"]})
            for path, (row,) in outline(trace.entries(FLAME_GRAPH, **parameters)).items()
            if row["hasData"]}


def test_flame_graph_siblings_lie_by_rising_weight_and_then_by_name(small):
    assert {path[2]: row for path, row in boxes(small).items() if path[1] == "one (1)"} == {
        "0": [("main", 0, 100)], "1": [("c", 0, 10), ("a", 10, 40), ("b", 40, 70)],
        "2": [("a", 0, 3)]}


def test_flame_graph_threads_can_be_merged(small):
    assert boxes(small, group_by="all")["0",] == [("other", 0, 10), ("main", 10, 160)]
    assert boxes(small, group_by="process")["one (1)", "0"] == [("main", 0, 150)]


def test_flame_graph_ids_keep_their_selection(small):
    def top_row(low, high):
        entries = small.entries(FLAME_GRAPH, selection_range=[1000 * low, 1000 * high])
        return outline(entries)["one (1)", "one (1)", "1"][0]
    early, late = top_row(20, 35), top_row(55, 100)
    span = {"start": 0, "end": 100_000}
    assert drawn(small, early, FLAME_GRAPH, span=span) == [("a", 0, 5), ("b", 5, 15)]
    assert drawn(small, late, FLAME_GRAPH, span=span) == [("a", 0, 5), ("c", 5, 15)]
    assert top_row(20, 35) == early


def test_a_flame_graph_tooltip_has_the_statistics_of_its_box(small):
    row, = outline(small.entries(FLAME_GRAPH))["one (1)", "one (1)", "1"]
    assert small.tooltip(FLAME_GRAPH, row["id"], 10_000).items() >= {
        "Object": "a", "Number of calls": "2", "\tTotal duration": "30 µs",
        "\tAverage duration": "15 µs", "\tMinimum duration": "10 µs",
        "\tMaximum duration": "20 µs", "\tTotal self time": "30 µs"}.items()
    assert small.tooltip(FLAME_GRAPH, row["id"], 80_000) == {}


def test_samples_count_by_their_period_and_are_no_calls(open_text):
    def sample(seconds, *frames):
        return (f"app 5/5 {seconds:.6f}: 1000 cpu-clock: \n"
                + "".join(f"\t4005d0 {frame}+0x10 (/bin/app)\n" for frame in frames) + "\n")
    trace = open_text(sample(1, "leaf", "main") + sample(2, "main") + sample(3, "leaf", "main"))
    assert figures(trace.graph(), "calls", "total", "self") == {
        ("main",): (3, 3000, 1000), ("main", "leaf"): (2, 2000, 2000)}
    assert boxes(trace, group_by="all") == {("0",): [("main", 0, 3)], ("1",): [("leaf", 0, 2)]}
    assert not [output for output in trace.outputs()
                if FLAME_CHART in output["id"] or "SegmentStore" in output["id"]]


@pytest.mark.threaded
def test_a_deferred_graph_is_built_by_the_first_request_for_it(small, small_path, tmp_path):
    with Daemon(tmp_path, "--defer-callgraph") as daemon:
        trace = daemon.open(small_path)
        assert trace.outputs() == small.outputs() and trace.calls() == small.calls()
        assert not any("callgraph" in name for name in stored_results(tmp_path))
        assert trace.graph() == small.graph() and boxes(trace) == boxes(small)
        assert any("callgraph" in name for name in stored_results(tmp_path))


def test_folded_stacks_are_the_same_from_the_route_and_the_command(small, small_path, tmp_path):
    folded = small.model("/callgraph", format="folded")["folded"]
    assert sorted(folded.splitlines()) == [
        "main 79000", "main;a 30000", "main;b 30000", "main;c 7000", "main;c;a 3000",
        "main;z 1000", "other 10000"]
    assert command("callgraph", small_path, "--folded", data=tmp_path).stdout == folded
    assert small.model("/callgraph", format="folded", max_nodes=1)["folded"] == "main 150000\n"


def test_a_name_cannot_break_a_folded_line_or_the_terminal(tmp_path):
    path = write(tmp_path / "trace", call("a;b\n\x1b[0m é", 0, 1))
    assert command("callgraph", path, "--folded", data=tmp_path).stdout == "a_b__[0m é 1000\n"
    assert "\x1b" not in command("callgraph", path, data=tmp_path).stdout


def test_the_command_prints_a_tree_or_the_nodes_of_the_route(small, small_path, tmp_path):
    def run(*flags):
        return command("callgraph", small_path, *flags, data=tmp_path).stdout
    assert run("--tid", 2).splitlines() == [
        "Total   Self  Calls  Function",
        "50 µs  49 µs      1  main",
        " 1 µs   1 µs      1    z"]
    printed = json.loads(run("--json", "--inverted", "--group-by", "thread", "--range", "0:64000"))
    nodes = small.model("/callgraph", inverted=True, group_by="thread",
                        requested_timerange=[0, 64000])["nodes"]
    assert printed == [{key: node[key] for key in printed[0]} for node in nodes]
    assert run("--csv", "--max-nodes", 1).splitlines() == [
        "id,parentId,total,self,calls,min,max,name", '0,-1,150000,79000,2,50000,100000,"main"']
