"""The filter language, as viewers use it on time graphs."""
import pytest

from ftrace_text import begin, busy, end, ns
from harness import FLAME_CHART, FLAME_GRAPH, THREAD_STATUS, metadata, style_key

NEEDLES = (7001, 13001, 13005)  # Calls among 20,000 of one microsecond; the last two share a hole.


def filtered(strategy="SAMPLED", **texts):
    keys = {"search": "1", "bound": "2", "keep": "4", "highlight": "8"}
    return {"filter_query_parameters": {"strategy": strategy, "filter_expressions_map": {
        keys[key]: text if isinstance(text, list) else [text] for key, text in texts.items()}}}


def drawn(rows):
    return [state for states in rows.values() for state in states if "style" in state]


def matches(rows):
    return [state for state in drawn(rows) if "tags" not in state]


def opened(daemon, folder, lines):
    (folder / "trace").write_text("".join(lines))
    return daemon.open(folder / "trace")


@pytest.fixture(scope="module")
def machine(daemon, tmp_path_factory):
    return opened(daemon, tmp_path_factory.mktemp("machine"), busy(1500))


@pytest.fixture(scope="module")
def haystack(daemon, tmp_path_factory):
    return opened(daemon, tmp_path_factory.mktemp("haystack"), (
        line for call in range(20000) for line in (
            begin(2 * call, 5, "needle" if call in NEEDLES else "hay"), end(2 * call + 1, 5))))


def all_rows(trace, output, **parameters):
    return trace.rows(output, [entry["id"] for entry in trace.entries(output)], **parameters)


def test_a_search_dims_exactly_the_states_that_do_not_match(machine):
    plain = drawn(all_rows(machine, FLAME_CHART))
    found = drawn(all_rows(machine, FLAME_CHART, **filtered(search="f3 && Duration > 20us")))
    assert found == [
        state if state.get("label") == "f3" and state["end"] - state["start"] > 20000
        else {**state, "tags": 1} for state in plain]
    assert {state.get("tags") for state in found} == {None, 1}


def test_committed_filters_turn_other_states_into_null_ones(machine):
    plain = all_rows(machine, FLAME_CHART)
    kept = all_rows(machine, FLAME_CHART, **filtered(keep=["f1 || f2", "label != f2"]))
    assert drawn(kept)
    assert kept == {row: [state if "style" not in state or state.get("label") == "f1" else
                          {"start": state["start"], "end": state["end"], "tags": 4}
                          for state in states] for row, states in plain.items()}


def test_bound_and_highlight_tag_the_matches(machine):
    found = drawn(all_rows(machine, FLAME_CHART, **filtered(bound="f1", highlight="f1|f2")))
    assert {(state.get("label"), state["tags"]) for state in found if "tags" in state} == {
        ("f1", 10), ("f2", 8)}


def test_a_state_has_the_metadata_of_its_row(machine):
    row = next(entry["id"] for entry in machine.entries(THREAD_STATUS)
               if metadata(entry, "TID") == 1003)
    expected = drawn(machine.rows(THREAD_STATUS, [row]))
    for text in ("TID == 1003", "^t1003$"):
        assert matches(all_rows(machine, THREAD_STATUS, **filtered(search=text))) == expected


def test_a_state_has_the_keys_of_its_tooltip_and_the_name_of_its_style(machine):
    rows = all_rows(machine, THREAD_STATUS, **filtered(search="TID > 0 && CPU == 1 && Usermode"))
    assert {style_key(state) for state in matches(rows)} == {"Usermode"}
    on_cpu = {start for cpu, tid, start, _ in machine.runs() if cpu == 1 and tid}
    assert {state["start"] for state in matches(rows)} == on_cpu


def test_every_time_graph_can_be_filtered(machine):
    graphs = [output["id"] for output in machine.outputs()
              if output["type"] in ("TIME_GRAPH", "GANTT_CHART")]
    assert len(graphs) >= 4
    for output in graphs:
        span = {"start": 0, "end": 10**10} if FLAME_GRAPH in output else None
        ids = [entry["id"] for entry in machine.entries(output)][:30]
        every = drawn(machine.rows(output, ids, span=span))
        limit = sorted(state["end"] - state["start"] for state in every)[len(every) // 2]
        found = machine.rows(output, ids, span=span, **filtered("DEEP", keep=f"Duration < {limit}"))
        assert drawn(found) == [state for state in every if state["end"] - state["start"] < limit]


def test_only_a_deep_search_finds_calls_between_the_samples(haystack):
    sampled = all_rows(haystack, FLAME_CHART, samples=50, **filtered(search="needle"))
    deep = all_rows(haystack, FLAME_CHART, samples=50, **filtered("DEEP", search="needle"))
    assert not matches(sampled)
    assert [state["start"] for state in matches(deep)] == [ns(2 * call) for call in NEEDLES[:2]]
    for row, states in deep.items():
        assert states == sorted(sampled[row] + matches({row: states}), key=lambda s: s["start"])


def test_a_deep_search_adds_one_match_to_each_hole(haystack):
    [sampled] = all_rows(haystack, FLAME_CHART, samples=50).values()
    [deep] = all_rows(haystack, FLAME_CHART, samples=50, **filtered("DEEP", keep="hay")).values()
    edges = [state["start"] for state in sampled[1:]] + [haystack.whole["end"]]
    holes = [(state["end"], until) for state, until in zip(sampled, edges) if state["end"] < until]
    added = [state for state in deep if state not in sampled]
    assert len(added) == len(holes) > 20
    assert all(start <= state["start"] < state["end"] <= until
               for state, (start, until) in zip(added, holes))


@pytest.mark.parametrize("text", ["", "label ==", "(f1", "thread=1", ["f1", "&&"]])
def test_text_that_does_not_parse_is_ignored(machine, text):
    assert all_rows(machine, FLAME_CHART, **filtered("DEEP", keep=text)) == all_rows(
        machine, FLAME_CHART)


def test_a_runaway_regex_ends_the_search_and_says_so(open_text):
    trace = open_text(begin(0, 5, "a" * 60 + "!") + end(9, 5))
    reply = trace.envelope(
        f"/outputs/timeGraph/{trace.output(FLAME_CHART)}/states", requested_timerange=trace.whole,
        requested_items=[entry["id"] for entry in trace.entries(FLAME_CHART)],
        **filtered("DEEP", keep='"^(a|aa)+$"'))
    assert reply["status"] == "COMPLETED" and "backtracks" in reply["statusMessage"]
    assert [state.get("tags") for state in reply["model"]["rows"][0]["states"]] == [None]


@pytest.mark.parametrize("wrong", [
    7, {"filter_expressions_map": []}, {"filter_expressions_map": {"1": "f1"}},
    {"filter_expressions_map": {"4": [1]}}, {"filter_expressions_map": {}, "strategy": "WIDE"}])
def test_malformed_filter_parameters_are_refused(machine, wrong):
    reply = machine.daemon.send(
        "POST", f"{machine.route}/outputs/timeGraph/{machine.output(FLAME_CHART)}/states",
        {"parameters": {"requested_timerange": machine.whole, "requested_items": [],
                        "filter_query_parameters": wrong}})
    assert reply.status == 400
