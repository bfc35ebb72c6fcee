"""What users add to an experiment or to the server: bookmarks, marker sets and time offsets."""
import signal

import pytest

from ftrace_text import begin, busy, end, marker, ns
from harness import FLAME_CHART, FLAME_GRAPH, SAMPLE, THREAD_STATUS, metadata

MARKER_SETS = "/config/types/tracewell.marker_set"
FRAMES = {"markers": [{"name": "Frame", "period": 1e9 / 60, "color": "#102030"}]}
HISTOGRAM = "HistogramDataProvider"


def fetch(trace, path):
    return trace.daemon.call("GET", trace.route + path)["model"]


def derive(trace, parent, name, /, **parameters):
    return trace.daemon.call("POST", f"{trace.route}/outputs/{trace.output(parent)}",
                             {"name": name, "parameters": parameters})


def remove(trace, output):
    return trace.daemon.send("DELETE", f"{trace.route}/outputs/{output['parentId']}/{output['id']}")


def shift(trace, offset, name="shift"):
    made = derive(trace, "tracewell.time_offsets", name, trace=trace.info["traces"][0]["UUID"],
                  offset=offset)
    trace.refresh()
    return made


def marks(trace, output=THREAD_STATUS, span=None, samples=1000, **parameters):
    return trace.model(f"/outputs/{trace.output(output)}/annotations", **parameters,
                       requested_timerange={**(span or trace.whole), "nbTimes": samples},
                       )["annotations"]


def test_bookmarks_are_made_changed_and_deleted(daemon):
    route = daemon.open(SAMPLE).route + "/bookmarks"
    first = daemon.post(route, name="slow \"request\"", start=2**60 + 1, end=2**60 + 3)
    second = daemon.post(route, name="twin", start=-5, end=-5)
    assert first == {"uuid": first["uuid"], "name": "slow \"request\"", "start": 2**60 + 1,
                     "end": 2**60 + 3}
    changed = daemon.call("PUT", f"{route}/{first['uuid']}",
                          {"parameters": {"name": "new", "start": 1, "end": 2}})
    assert changed == {"uuid": first["uuid"], "name": "new", "start": 1, "end": 2}
    assert daemon.call("GET", route) == [changed, second]
    assert daemon.call("GET", f"{route}/{second['uuid'].upper()}") == second
    elsewhere = f"{daemon.open(SAMPLE).route}/bookmarks/{first['uuid']}"
    assert daemon.send("DELETE", elsewhere).status == 404
    assert daemon.call("DELETE", f"{route}/{first['uuid']}") == changed
    assert daemon.call("GET", route) == [second]
    for method in ("GET", "PUT", "DELETE"):
        assert daemon.send(method, f"{route}/{first['uuid']}").status == 404


@pytest.mark.parametrize("change", [
    {"name": None}, {"name": ""}, {"start": None}, {"end": 0}, {"end": 2.5}, {"end": 2**62}])
def test_a_bad_bookmark_is_refused(sample, change):
    body = {"parameters": {"name": "b", "start": 1, "end": 2, **change}}
    assert sample.daemon.send("POST", sample.route + "/bookmarks", body).status == 400
    assert sample.daemon.call("GET", sample.route + "/bookmarks") == []


def test_a_configuration_of_the_server_is_made_changed_and_deleted(daemon, sample):
    made = daemon.call("POST", MARKER_SETS + "/configs", {"name": "60 Hz", "parameters": FRAMES})
    route = f"{MARKER_SETS}/configs/{made['id']}"
    assert made["sourceTypeId"] == "tracewell.marker_set"
    assert fetch(sample, "/outputs/markerSets") == [{"id": made["id"], "name": "60 Hz"}]
    slots = {"markers": [{"name": "Slot", "period": 1000}]}
    changed = daemon.call("PUT", route, {"parameters": slots})
    assert changed == {**made, "parameters": slots} == daemon.call("GET", route)
    assert "Slot" in marks(sample, requested_marker_set=made["id"])
    unnamed = daemon.call("POST", MARKER_SETS, {"parameters": FRAMES})
    assert daemon.call("GET", MARKER_SETS + "/configs/") == [changed, unnamed]
    for each in (changed, unnamed):
        assert daemon.call("DELETE", f"{MARKER_SETS}/configs/{each['id']}") == each
    assert daemon.send("GET", route).status == 404
    assert daemon.send("GET", "/config/types/unknown/configs").status == 404


@pytest.mark.parametrize("markers, cause", [
    ([], "parameters.markers must be at least 1"), ({}, "markers must be of type array"),
    ([{"name": "a"}], "markers[0].period is missing"),
    ([{"name": "a", "period": 0}], "period must be at least 1"),
    ([{"name": "a" * 61, "period": 1}], "name must be at most 60"),
    ([{"name": "a", "period": 1, "color": "red"}], "color must match"),
    ([{"name": "a", "period": 1, "colour": 1}], "colour is not known"),
    ([{"name": "a", "period": 1, "origin": "soon"}], "origin has none of"),
    ([{"name": "a", "period": 1, "origin": 2**62}], "origin must be"),
    ([{"name": "a", "period": 1, "duration": 2}], "duration must be no longer")])
def test_bad_parameters_are_refused_with_their_place(daemon, markers, cause):
    reply = daemon.send("POST", MARKER_SETS + "/configs", {"parameters": {"markers": markers}})
    assert reply.status == 400 and cause in reply.json["title"]


def test_markers_keep_a_fractional_period_and_thin_out(daemon):
    trace = daemon.open(SAMPLE)
    origin = 2**60 + 1
    chosen = derive(trace, "tracewell.marker_sets", "rulers", markers=[
        {**FRAMES["markers"][0], "origin": str(origin)},
        {"name": "Tick", "period": 1000, "duration": 10}])["configuration"]["id"]
    route = f"/outputs/{trace.output(THREAD_STATUS)}/annotations?markerSetId="
    assert fetch(trace, route + chosen)["annotationCategories"][-2:] == ["Frame", "Tick"]
    assert "Frame" not in fetch(trace, route + "-1")["annotationCategories"]

    hour = origin + 3600 * 10**9
    near = marks(trace, span={"start": hour - 1, "end": hour + 20_000_000},
                 requested_marker_set=chosen, requested_marker_categories=["Frame"])
    assert list(near) == ["Frame"]
    assert [(mark["label"], mark["time"] - hour, mark["duration"]) for mark in near["Frame"]] == [
        ("Frame 215999", -16666667, 16666667), ("Frame 216000", 0, 16666667),
        ("Frame 216001", 16666667, 16666666)]
    assert {(mark["entryId"], mark["style"]["values"]["color"]) for mark in near["Frame"]} == {
        (-1, "#102030")}
    for span in (trace.whole, {"start": -2**63, "end": 2**63 - 1}):
        ticks = marks(trace, span=span, samples=400, requested_marker_set=chosen)["Tick"]
        assert 40 < len(ticks) <= 104
    assert marks(trace, requested_marker_set=chosen)["Tick"][0]["time"] == trace.whole["start"]


def everything_timed(trace):
    ids = [entry["id"] for entry in trace.entries(FLAME_CHART)]
    histogram = trace.ask("XY", HISTOGRAM, "xy", requested_timerange={**trace.whole, "nbTimes": 7},
                          requested_items=[e["id"] for e in trace.entries(HISTOGRAM, "XY")])
    return {"whole": trace.whole, "trace": {"start": trace.info["traces"][0]["start"]},
            "tree": trace.entries(THREAD_STATUS),
            "rows": list(trace.rows(FLAME_CHART, ids).values()),
            "arrows": trace.arrows(THREAD_STATUS), "histogram": histogram,
            "marks": marks(trace, FLAME_CHART, requested_items=ids)}


def moved(value, by, key=None):
    if isinstance(value, dict):
        return {name: moved(member, by, name) for name, member in value.items()}
    if isinstance(value, list):
        return [moved(item, by, key) for item in value]
    return value + by if key in ("start", "end", "time", "xValues") else value


def test_a_time_offset_moves_every_time_until_it_is_deleted(open_text):
    lines = busy(300)
    trace = open_text("".join([marker(0, 1000, "I|1000|instant"), *lines[:150],
                               "CPU:0 [LOST 7 EVENTS]\n", *lines[150:]]))
    before = everything_timed(trace)
    assert before["arrows"] and before["marks"]["Markers"] and before["marks"]["Lost Events"]
    row = next(entry["id"] for entry in trace.entries(FLAME_CHART) if metadata(entry, "DEPTH") == 0)
    call = next(state for state in trace.rows(FLAME_CHART, [row])[row] if "label" in state)
    flames = trace.entries(FLAME_GRAPH)

    first = shift(trace, str(2**60 + 1))
    second = shift(trace, -3, "trim")
    assert trace.properties["time_offset"] == str(2**60 - 2)
    assert everything_timed(trace) == moved(before, 2**60 - 2)
    assert trace.tooltip(FLAME_CHART, row, call["start"] + 2**60 - 2)["Symbol"] == call["label"]
    assert trace.entries(FLAME_GRAPH) == flames

    assert [remove(trace, each).json for each in (first, second)] == [first, second]
    trace.refresh()
    assert everything_timed(trace) == before


def test_an_offset_moves_only_its_own_trace(daemon, tmp_path):
    for name, tid in (("left", 1), ("right", 2)):
        (tmp_path / name).write_text(begin(0, tid, name) + end(5, tid))
    trace = daemon.open(tmp_path / "left", tmp_path / "right")
    shift(trace, 9000)
    assert trace.whole == {"start": ns(0), "end": ns(14)}
    assert trace.calls() == [("1", 0, "left", ns(9), ns(14)), ("2", 0, "right", ns(0), ns(5))]


@pytest.mark.parametrize("offset", [2**62 - 1, 1 - 2**62])
def test_the_largest_offsets_overflow_nothing(open_text, offset):
    trace = open_text("".join(busy(50)))
    shift(trace, offset)
    assert abs(trace.whole["start"]) < 2**62 and everything_timed(trace)["tree"]


def test_a_derived_output_is_listed_under_its_parent_until_it_is_deleted(daemon):
    trace = daemon.open(SAMPLE)
    before = trace.outputs()
    parent = f"{trace.route}/outputs/tracewell.flame_graphs"
    assert daemon.call("GET", parent)["capabilities"] == {"canCreate": True, "canDelete": False}
    kind = daemon.call("GET", parent + "/configTypes/tracewell.flamegraph.inverted")
    assert kind in daemon.call("GET", parent + "/configTypes")
    body = {"name": "Leaves", "description": "Mine", "sourceTypeId": kind["id"], "parameters": {}}
    made = daemon.call("POST", parent, body)
    assert made["configuration"] == {**body, "id": made["configuration"]["id"]}
    assert (made["name"], made["description"]) == ("Leaves", "Mine")
    assert made["parentId"] == "tracewell.flame_graphs" and made["capabilities"]["canDelete"]
    assert trace.outputs() == [*before, made] and trace.entries(made["id"])

    for change, status in (({}, 400), ({"name": "b", "sourceTypeId": "unknown"}, 404),
                           ({"name": "b", "sourceTypeId": None}, 400), ({"name": ""}, 400),
                           ({"name": "b", "parameters": {"group_by": "mood"}}, 400)):
        assert daemon.send("POST", parent, {**body, **change}).status == status, change
    assert remove(trace, {**made, "parentId": trace.output(THREAD_STATUS)}).status == 404
    assert remove(trace, made).json == made
    assert remove(trace, made).status == 404 and trace.outputs() == before


def test_an_offset_for_an_unknown_trace_is_refused(sample):
    reply = sample.daemon.send("POST", sample.route + "/outputs/tracewell.time_offsets",
                               {"parameters": {"trace": "other", "offset": 1}})
    assert reply.status == 400 and "trace" in reply.json["title"]


def test_an_output_fails_once_its_baseline_is_deleted(daemon):
    trace, baseline = daemon.open(SAMPLE), daemon.open(SAMPLE)
    route = f"{trace.route}/outputs/{trace.output(FLAME_GRAPH)}"
    body = {"sourceTypeId": "tracewell.flamegraph.differential",
            "parameters": {"baseline": baseline.info["name"]}}
    made = daemon.call("POST", route, body)
    assert trace.entries(made["id"])
    daemon.call("DELETE", baseline.route)
    reply = trace.envelope(f"/outputs/timeGraph/{made['id']}/tree")
    assert reply["status"] == "FAILED" and "baseline" in reply["statusMessage"]
    assert daemon.send("POST", route, {**body, "name": "again"}).status == 400


def critical_path(trace, name):
    tid = max(trace.runs())[1]
    return trace.daemon.call("POST", f"{trace.route}/outputs/{trace.output(THREAD_STATUS)}", {
        "name": name, "sourceTypeId": "tracewell.critical_path", "parameters": {"tid": tid}})


@pytest.mark.threaded
def test_what_was_built_in_the_background_follows_offsets_and_deletions(open_text):
    trace = open_text("".join(busy(300)))
    path = critical_path(trace, "kept")["id"]
    ids = list(range(20))
    before = list(trace.rows(path, ids).values())  # No tree was asked for, so this one waits.
    assert any(before)
    for number in range(10):
        doomed = critical_path(trace, f"doomed {number}")
        trace.daemon.post(f"{trace.route}/outputs/timeGraph/{doomed['id']}/tree")
        assert remove(trace, doomed).status == 200
    shift(trace, 12345)
    assert list(trace.rows(path, ids).values()) == moved(before, 12345)


def test_all_of_it_survives_a_kill_and_goes_with_its_experiment(own_daemon):
    daemon, trace = own_daemon, own_daemon.open(SAMPLE)
    daemon.post(trace.route + "/bookmarks", name="mark", **trace.whole)
    shared = daemon.call("POST", MARKER_SETS + "/configs", {"parameters": FRAMES})
    derive(trace, "tracewell.marker_sets", "own", **FRAMES)
    plain = trace.outputs()[:-1], trace.whole
    shift(trace, 777)

    def state():
        return (daemon.call("GET", trace.route + "/bookmarks"), trace.outputs(), trace.wait().whole,
                fetch(trace, "/outputs/markerSets"))
    before = state()
    daemon.restart(signal.SIGKILL)
    assert state() == before

    daemon.call("DELETE", trace.route)
    daemon.post("/experiments", name=trace.info["name"], traces=[trace.info["traces"][0]["UUID"]])
    assert state() == ([], *plain, [{"id": shared["id"], "name": "Marker set"}])
