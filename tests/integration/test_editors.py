"""What VS Code and Theia need beyond the protocol's letter."""
import jsonschema
import pytest

from call_traces import call, write
from harness import FLAME_CHART, FLAME_GRAPH, RESOURCES, SAMPLE, THREAD_STATUS

REQUEST = {"tid": 183, "start": 26996822000, "end": 27205459000}


def configurators(trace):
    return [output for output in trace.outputs() if output.get("capabilities", {}).get("canCreate")]


def post(trace, output, **body):
    return trace.daemon.send("POST", f"{trace.route}/outputs/{trace.output(output)}", body)


def test_no_view_offers_types_since_theia_would_hide_it(sample):
    assert {output["type"] for output in configurators(sample)} == {"NONE"}


def test_the_type_decides_what_a_post_makes_and_its_output_is_the_parent(daemon):
    trace = daemon.open(SAMPLE)
    for output in (THREAD_STATUS, FLAME_CHART, "tracewell.explanations"):
        made = post(trace, output, sourceTypeId="tracewell.critical_path", parameters=REQUEST).json
        assert (made["type"], made["parentId"]) == ("TIME_GRAPH", trace.output(output))
        assert "[stock sync,187]" in [entry["labels"][0] for entry in trace.entries(made["id"])]
        daemon.call("DELETE", f"{trace.route}/outputs/{trace.output(output)}/{made['id']}")


def test_without_a_type_the_parameters_must_fit_just_one(daemon, tmp_path):
    trace = daemon.open(SAMPLE)
    (tmp_path / "nm.txt").write_text("0000000000001000 T main\n")
    for output, parameters, kind in (
            (THREAD_STATUS, REQUEST, "tracewell.critical_path"),
            (FLAME_CHART, {"paths": [str(tmp_path / "nm.txt")]}, "tracewell.symbols")):
        made = post(trace, output, parameters=parameters).json
        assert made["configuration"]["sourceTypeId"] == kind
    for parameters in ({}, {"mood": 1}):
        reply = post(trace, FLAME_GRAPH, parameters=parameters)
        assert reply.status == 400 and "sourceTypeId" in reply.json["title"]


def test_a_type_that_the_experiment_does_not_offer_is_refused(open_text):
    trace = open_text("  a-1 [000] 1.000000: sched_waking: comm=b pid=2 prio=120 target_cpu=000\n")
    reply = post(trace, "tracewell.scripts", sourceTypeId="tracewell.flamegraph.inverted",
                 parameters={})
    assert reply.status == 404


def test_each_schema_allows_null_for_just_its_optional_parameters(sample):
    checked = set()
    for output in configurators(sample):
        for kind in sample.daemon.call("GET", f"{sample.route}/outputs/{output['id']}/configTypes"):
            schema = kind["schema"]
            for name, own in schema["properties"].items():
                is_optional = name not in schema.get("required", [])
                assert jsonschema.Draft202012Validator(own).is_valid(None) == is_optional, name
                checked.add(name)
    assert {"group_by", "start", "arguments", "paths"} <= checked


def test_null_is_absent_at_any_depth_but_stays_in_a_scripts_arguments(daemon):
    trace = daemon.open(SAMPLE)
    marker = {"name": "frame", "period": 1000}
    made = post(trace, "tracewell.marker_sets",
                parameters={"markers": [{**marker, "color": None, "origin": None}]}).json
    assert made["configuration"]["parameters"] == {"markers": [marker]}
    script = {"source": "return", "arguments": {"trace": None}}
    made = post(trace, "tracewell.scripts", parameters={**script, "trace": None}).json
    assert made["configuration"]["parameters"] == script
    reply = post(trace, "tracewell.scripts", name="b", parameters={"source": None})
    assert reply.status == 400 and "source is missing" in reply.json["title"]


def test_the_row_between_two_cpus_has_a_label_that_takes_up_room(sample):
    labels = [entry["labels"][0] for entry in sample.entries(RESOURCES)]
    assert "\u00a0" in labels and all(label.strip(" ") for label in labels)


def test_so_has_the_row_of_a_call_with_no_name(daemon, tmp_path):
    write(tmp_path / "calls", call(" ", 0, 5))
    entries = daemon.open(tmp_path / "calls").entries("SegmentStoreStatistics", "data")
    assert entries[-1]["labels"][0] == "\u00a0"


def as_an_editor(trace, output):
    """The tree, and each box as (label, start, end, the Duration of its tooltip)."""
    axis = {"start": 0, "end": trace.whole["end"] - trace.whole["start"]}
    entries = trace.entries(output, requested_timerange=axis)
    rows = trace.rows(output, [entry["id"] for entry in entries], span=axis)
    return entries, sorted(
        (box["label"], box["start"], box["end"],
         *{trace.tooltip(output, id, at)["Duration"] for at in (box["start"], box["end"] - 1)})
        for id, boxes in rows.items() for box in boxes if "label" in box)


@pytest.fixture
def three_threads(daemon, tmp_path):
    """They work for 240 µs in 100."""
    write(tmp_path / "calls", call("a", 0, 100, tid=1), call("b", 0, 80, tid=2),
          call("c", 0, 60, tid=3), call("leaf", 0, 30, tid=3))
    return daemon.open(tmp_path / "calls")


def test_merged_threads_are_fitted_to_the_editors_axis_with_true_weights(three_threads):
    trace = three_threads
    merged = post(trace, "tracewell.flame_graphs", sourceTypeId="tracewell.flamegraph.inverted",
                  parameters={"group_by": "all", "inverted": False}).json["id"]
    entries, boxes = as_an_editor(trace, merged)
    assert {entry["end"] for entry in entries} == {100_000}
    assert boxes == [("a", 58_334, 100_000, "100 µs"), ("b", 25_000, 58_334, "80 µs"),
                     ("c", 0, 25_000, "60 µs"), ("leaf", 0, 12_500, "30 µs")]

    entries = trace.entries(merged)
    assert {entry["end"] for entry in entries} == {240_000}
    [row] = trace.rows(merged, [entries[1]["id"]], span={"start": 0, "end": 240_000}).values()
    assert [box["end"] - box["start"] for box in row] == [60_000, 80_000, 100_000]


def test_a_graph_that_fits_keeps_its_times(three_threads):
    assert as_an_editor(three_threads, FLAME_GRAPH)[1] == [
        ("a", 0, 100_000, "100 µs"), ("b", 0, 80_000, "80 µs"), ("c", 0, 60_000, "60 µs"),
        ("leaf", 0, 30_000, "30 µs")]


def test_a_graph_of_counts_is_stretched_over_the_axis(open_text):
    trace = open_text("".join(f"app 5/5 {second}.000000: {period} page-faults: \n"
                              f"\t4005d0 {name}+0x10 (/bin/app)\n\n"
                              for second, period, name in ((1, 30, "a"), (5, 10, "b"))))
    assert as_an_editor(trace, FLAME_GRAPH)[1] == [
        ("a (30 page-faults)", 10**9, 4 * 10**9, "30 page-faults"),
        ("b (10 page-faults)", 0, 10**9, "10 page-faults")]


def test_a_profile_without_times_has_an_axis_to_be_drawn_on(open_text):
    trace = open_text("main;parse 3\nmain;draw 1\n")
    length = trace.whole["end"] - trace.whole["start"]
    assert length >= 10**6
    assert [box[1:3] for box in as_an_editor(trace, FLAME_GRAPH)[1]] == [
        (0, length // 4), (0, length), (length // 4, length)]
