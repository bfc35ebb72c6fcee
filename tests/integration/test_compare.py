"""What changed since a baseline: the route, the derived flame graphs and the command."""
import csv
import json

import pytest

from call_traces import call, derive, drawn, meta, outline, style_keys, write
from harness import FLAME_GRAPH, command, style_key

OLD = [call("main", 0, 100), call("parse", 0, 20), call("draw", 20, 60), call("gone", 60, 65),
       call("idle", 0, 9, tid=2), meta("thread_name", "ui"), meta("thread_name", "io", tid=2)]
NEW = [call("main", 1000, 1130, tid=8), call("parse", 1000, 1060, tid=8),
       call("draw", 1060, 1090, tid=8), call("added", 1090, 1092, tid=8),
       call("idle", 1000, 1009, tid=9), meta("thread_name", "ui", tid=8),
       meta("thread_name", "io", tid=9)]
DIFFERENTIAL = "tracewell.flamegraph.differential"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return write(folder / "new", *NEW), write(folder / "old", *OLD)


@pytest.fixture
def runs(daemon, paths):
    return [daemon.open(path) for path in paths]


@pytest.fixture
def compare(paths, tmp_path_factory):
    return lambda *flags, status=0: command(
        "callgraph", paths[0], "--baseline", paths[1], *flags, status=status,
        data=tmp_path_factory.getbasetemp() / "compare")


def test_both_sides_are_given_for_every_path_of_either(runs):
    new, old = runs
    keys = ("calls", "total", "self", "baselineCalls", "baselineTotal", "baselineSelf")
    assert {path: tuple(node[key] for key in keys)
            for path, node in new.graph(baseline=old.uuid).items()} == {
        ("main",): (1, 130_000, 38_000, 1, 100_000, 35_000),
        ("main", "parse"): (1, 60_000, 60_000, 1, 20_000, 20_000),
        ("main", "draw"): (1, 30_000, 30_000, 1, 40_000, 40_000),
        ("main", "added"): (1, 2000, 2000, 0, 0, 0),
        ("main", "gone"): (0, 0, 0, 1, 5000, 5000),
        ("idle",): (1, 9000, 9000, 1, 9000, 9000)}


def test_threads_are_matched_by_name(runs):
    new, old = runs
    graph = new.graph(baseline=old.uuid, group_by="thread", tids=[9])
    assert {path: (node["total"], node["baselineTotal"]) for path, node in graph.items()} == {
        ("io",): (9000, 9000), ("io", "idle"): (9000, 9000)}


def test_numbered_names_are_matched(daemon, tmp_path):
    new, old = (daemon.open(write(tmp_path / str(number), call(f"Step#{number}", 0, 10 + number),
                                  call("work", 0, number), meta("thread_name", f"pool{number}")))
                for number in (7, 3))
    graph = new.graph(baseline=old.uuid, group_by="thread")
    assert {path: (node["total"], node["baselineTotal"]) for path, node in graph.items()} == {
        ("pool*",): (17_000, 13_000), ("pool*", "Step#*"): (17_000, 13_000),
        ("pool*", "Step#*", "work"): (7000, 3000)}


def test_an_unknown_baseline_is_refused(runs):
    reply = runs[0].daemon.send("POST", runs[0].route + "/callgraph", {
        "parameters": {"baseline": "00000000-0000-0000-0000-000000000000"}})
    assert reply.status in (400, 404)
    derive(runs[0], FLAME_GRAPH, DIFFERENTIAL, "diff", status=400, baseline="no such thing")


def test_a_differential_flame_graph_colours_both_runs_by_the_change(runs):
    new, old = runs
    output = derive(new, FLAME_GRAPH, DIFFERENTIAL, "diff", baseline=old.uuid)["id"]
    rows = outline(new.entries(output))

    def colours(*path):
        id = rows[path][0]["id"]
        return [(state["label"], state["end"] - state["start"], style_key(state)) for state in
                new.rows(output, [id], span={"start": 0, "end": 10**6})[id] if "style" in state]
    assert colours("This run", "ui", "1") == [
        ("added", 2000, "New"), ("draw", 30_000, "Over 10% faster"),
        ("parse", 60_000, "Over 50% slower")]
    assert colours("Baseline", "ui", "1") == [
        ("gone", 5000, "Gone"), ("parse", 20_000, "Over 50% slower"),
        ("draw", 40_000, "Over 10% faster")]
    assert colours("This run", "io", "0") == [("idle", 9000, "Unchanged")]
    assert {"New", "Gone", "Unchanged"} <= style_keys(new, output)
    assert new.tooltip(output, rows["This run", "ui", "1"][0]["id"], 40_000) == {
        "Object": "parse", "Duration": "60 µs", "Number of calls": "1 (was 1, +0.0%)",
        "Total duration": "60 µs (was 20 µs, +200.0%)",
        "Total self time": "60 µs (was 20 µs, +200.0%)"}


def test_an_inverted_flame_graph_has_callers_under_self_time(runs):
    old = runs[1]
    output = derive(old, FLAME_GRAPH, "tracewell.flamegraph.inverted", "up", group_by="all")["id"]
    assert [drawn(old, row, output, span={"start": 0, "end": 10**6})
            for row in old.entries(output) if row["hasData"]] == [
        [("gone", 0, 5), ("idle", 5, 14), ("parse", 14, 34), ("main", 34, 69), ("draw", 69, 109)],
        [("main", 0, 5), ("main", 14, 34), ("main", 69, 109)]]


def test_the_command_lists_the_largest_regressions_first(compare):
    rows = json.loads(compare("--json").stdout)
    assert [(row["path"], row["selfChange"], row["totalChange"]) for row in rows] == [
        ("main;parse", 40_000, 40_000), ("main", 3000, 30_000), ("main;added", 2000, 2000),
        ("idle", 0, 0), ("main;gone", -5000, -5000), ("main;draw", -10_000, -10_000)]
    assert list(csv.DictReader(compare("--csv").stdout.splitlines())) == [
        {key: str(value) for key, value in row.items()} for row in rows]
    _, worst = compare("--max-nodes", 1).stdout.splitlines()
    assert worst.split() == "+40 µs +40 µs 60 µs 20 µs 1 1 main;parse".split()


def test_folded_stacks_have_the_baseline_first(compare):
    assert {"main;parse 20000 60000", "main;gone 5000 0", "main;added 0 2000"} <= set(
        compare("--folded").stdout.splitlines())


@pytest.mark.parametrize("limits, slower", [
    (["40us"], []), (["39.999us"], ["main;parse"]), (["0.01ms"], ["main;parse", "main"]),
    (["200%"], ["main;added"]), (["200%", "2µs"], []), (["30%", "5000ns"], ["main;parse"])])
def test_a_job_fails_when_a_path_passes_every_limit(compare, limits, slower):
    flags = [word for limit in limits for word in ("--fail-above", limit)]
    done = compare("--max-nodes", 1, *flags, status=3 if slower else 0)
    assert [line.split(": ")[2] for line in done.stderr.splitlines() if "slower" in line] == slower


def test_a_threshold_that_could_never_fail_is_an_error(compare, paths, tmp_path):
    assert "5ms" in compare("--fail-above", "10", status=2).stderr
    assert "no calls" in compare("--fail-above", "1%", "--tid", 77, status=4).stderr
    assert "--baseline" in command("callgraph", paths[0], "--fail-above", "1%", data=tmp_path,
                                   status=1).stderr
