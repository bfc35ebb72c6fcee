"""What a viewer asks beyond the protocol: searches with a count, a call's relatives, slow calls."""
import csv

import pytest

from harness import FLAME_CHART, FLAME_GRAPH, ROOT, THREAD_STATUS, metadata
from trace_events import complete, document, event

EVENTS = "TmfEventTableDataProvider"


def search(trace, output=FLAME_CHART, **parameters):
    ids = [entry["id"] for entry in trace.entries(output)]
    return trace.ask("timeGraph", output, "search", requested_items=ids, **parameters)


def refusal(trace, path, **parameters):
    reply = trace.daemon.send("POST", trace.route + path, {"parameters": parameters})
    return reply.status, reply.json["title"]


def rows(trace, query):
    return trace.model("/sql", query=query)["rows"]


@pytest.fixture(scope="module")
def names(daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("names") / "trace"
    path.write_text(document(
        complete("Run()", 0, 50), complete("run() again", 0, 20), complete("run()", 0, 9, tid=3),
        complete("GET /a/b", 60, 5), complete("Été", 70, 5), complete("runs", 80, 5),
        *[event("i", "run() mark", 30, s="t")] * 2, event("C", "depth", 0, args={"n": 12})))
    return daemon.open(path)


@pytest.mark.parametrize("parameters, found", [
    ({"text": "run()"}, ["Run()", "run() again", "run()", "run() mark", "run() mark"]),
    ({"text": "Run", "case_sensitive": True}, ["Run()"]),
    ({"text": "/a/"}, ["GET /a/b"]), ({"text": "éTÉ"}, ["Été"]), ({"text": "."}, []),
    ({"text": "12"}, []), ({"text": "3"}, []),  # A counter's value and a thread's id are no names.
    ({"text": "^RUN.$", "syntax": "regex"}, ["runs"]),
    ({"text": "Duration > 10us && label contains un", "syntax": "filter"},
     ["Run()", "run() again"])])
def test_a_search_is_for_plain_text_in_names_unless_told_otherwise(names, parameters, found):
    model = search(names, **parameters)
    assert sorted(match["name"] for match in model["matches"]) == sorted(found)
    assert model["count"] == len(found)


def test_calls_of_no_length_are_found(daemon, tmp_path):
    path = tmp_path / "trace"
    path.write_text(document(complete("tick", 0, 0), complete("work", 10, 50),
                             *(complete("tick", ts, 0) for ts in (20, 20, 70))))
    found = search(daemon.open(path), text="tick")["matches"]
    assert [(each["start"], each["end"]) for each in found] == [
        (ns, ns) for ns in (0, 20000, 20000, 70000)]


@pytest.mark.parametrize("parameters, reason", [
    ({"text": "run(", "syntax": "regex"}, "missing closing parenthesis"),
    ({"text": "label matches a[", "syntax": "filter"}, "Invalid regular expression"),
    ({"text": "Duration >", "syntax": "filter"}, "lacks a value"), ({"text": ""}, "text"),
    ({"text": "a", "max_matches": 0}, "max_matches")])
def test_an_invalid_search_says_why(names, parameters, reason):
    status, title = refusal(names, f"/outputs/timeGraph/{names.output(FLAME_CHART)}/search",
                            requested_items=[], **parameters)
    assert status == 400 and reason in title


def test_pages_of_matches_agree_with_the_whole_list(sample):
    whole = search(sample, text="charge_card", max_matches=1000)["matches"]
    assert [[match["start"], match["end"]] for match in whole] == rows(
        sample, "select ts, end_ts from calls where name = 'charge_card' order by ts")
    for direction, low in ("NEXT", 70), ("PREVIOUS", 68):
        page = search(sample, text="charge_card", max_matches=3, direction=direction,
                      **{"from": whole[70]["start"]})
        assert page == {"count": 149, "lowIndex": low, "matches": whole[low:low + 3]}
    assert search(sample, text="charge_card", max_matches=1,
                  direction="PREVIOUS")["matches"] == whole[-1:]


def test_a_search_covers_flame_graphs_and_states_named_by_their_style(sample):
    assert search(sample, FLAME_GRAPH, text="wait_supplier_lock")["count"] >= 1
    assert [[search(sample, THREAD_STATUS, text="wait for cpu")["count"]]] == rows(
        sample, "select count(*) from thread_states where state = 'Wait for CPU'")


def test_a_table_counts_its_matches_and_gives_those_lines(sample):
    columns = {each["name"]: each["id"] for each in sample.ask("table", EVENTS, "columns")}
    wanted = {"table_search_expressions": {str(columns["Event type"]): "^sched_switch$"}}
    ranks = [rank for rank, in rows(
        sample, "select rank from events where name = 'sched_switch' order by rank")]
    first = sample.ask("table", EVENTS, "matches", max_indexes=5, **wanted)
    assert first == {"indexes": ranks[:5], "count": 5, "nextIndex": ranks[4] + 1}
    rest = sample.ask("table", EVENTS, "matches", max_indexes=0, **wanted,
                      requested_table_index=first["nextIndex"])
    assert rest == {"indexes": [], "count": len(ranks) - 5}

    listed = [ranks[0], ranks[1], ranks[-1], ranks[2]]
    assert sample.ask("table", EVENTS, "lines", requested_table_indexes=listed)["lines"] == [
        sample.ask("table", EVENTS, "lines", requested_table_index=rank,
                   requested_table_count=1)["lines"][0] for rank in listed]
    route = f"/outputs/table/{sample.output(EVENTS)}"
    assert refusal(sample, route + "/lines", requested_table_indexes=[10**9])[0] == 400
    assert "parenthesis" in refusal(sample, route + "/matches",
                                    table_search_expressions={str(columns["CPU"]): "("})[1]


@pytest.mark.parametrize("more", [[], [complete("overlaps", 15, 10), complete("in", 21, 2)]])
def test_a_calls_relatives_are_those_of_the_table(open_text, more):
    trace = open_text(document(
        complete("main", 0, 100), complete("a", 10, 10), complete("a", 30, 20),
        complete("leaf", 31, 1), complete("empty", 50, 0), complete("b", 50, 5), *more))
    for id, name, parent, self_dur in rows(
            trace, "select id, name, parent_id, self_dur from calls"):
        model = trace.model("/call", call_id=id)
        assert (model["call"]["name"], model["self"]) == (name, self_dur)
        assert model.get("caller", {}).get("id") == parent
        assert [[each["longest"]["name"], each["count"], each["total"], each["longest"]["id"]]
                for each in model["callees"]] == [row[:4] for row in rows(
                    trace, f"select name, count(*), sum(dur), id, max(dur) from calls "
                           f"where parent_id = {id} group by name order by 3 desc")]
        if name != "empty":
            assert trace.model("/call", entry=model["call"]["entry"],
                               ts=model["call"]["start"]) == model
    assert refusal(trace, "/call", entry=0, ts=0)[0] == 404
    assert refusal(trace, "/call")[0] == 400


def test_slow_calls_are_the_outermost_that_most_exceeded_their_name(sample):
    first, *others = sample.model("/slow_calls")["calls"]
    (usual,), = rows(sample, "select (sum(dur) - max(dur)) / 359 from calls "
                             "where name = 'handle_request'")
    assert first == {"name": "handle_request", "trace": first["trace"], "start": 26996822000,
                     "end": 27205459000, "count": 360, "usual": usual, "tid": 183,
                     "thread": "worker-1"}
    assert "checkout" not in [call["name"] for call in others]


def test_a_slow_span_names_its_request(daemon):
    first = daemon.open(ROOT / "examples/checkout.otlp.jsonl.gz").model(
        "/slow_calls", max_calls=1)["calls"]
    assert [(call["name"], call["trace_id"][-2:]) for call in first] == [
        ("frontend: POST /checkout", "29")]


def test_statistics_have_exact_durations(sample):
    output, = (each["id"] for each in sample.outputs()
               if "StatisticsDataProvider" in each["id"] and each["id"].endswith("callstack"))
    entry = next(each for each in sample.entries(output, "data") if each["labels"][0] == "checkout")
    assert [[metadata(entry, key) for key in ("min_ns", "max_ns", "total_ns")]] == rows(
        sample, "select min(dur), max(dur), sum(dur) from calls where name = 'checkout'")

    file = sample.daemon.send("POST", f"{sample.route}/outputs/data/{output}/export",
                              {"parameters": {"format": "csv"}}).body.decode()
    exported = list(csv.DictReader(file.splitlines()))
    row = next(each for each in exported if each["Label"] == "checkout")
    assert len(exported) == len(sample.entries(output, "data"))
    assert (row["Parent"], row["Maximum"], row["max_ns"]) == ("Total", "208.241 ms", "208241000")


def test_one_instant_of_a_counter_gives_the_value_that_held_then(open_text):
    trace = open_text(document(*(event("C", "c", ts, args={"n": value})
                                 for ts, value in enumerate([5, 90, 2, 7]))))
    ids = [each["id"] for each in trace.entries("CounterDataProvider", "XY") if each["hasData"]]
    assert [trace.ask("XY", "CounterDataProvider", "xy", requested_items=ids,
                      requested_times=[ts])["series"][0]["yValues"]
            for ts in (999, 1000, 1999, 2000)] == [[5], [90], [90], [2]]


def test_a_bookmark_keeps_its_note_until_another_is_given(names):
    route, place = names.route + "/bookmarks", {"name": "n", "start": 1, "end": 2}
    route += "/" + names.daemon.post(route, **place, note="why\nso")["uuid"]
    assert names.daemon.call("PUT", route, {"parameters": place})["note"] == "why\nso"
    assert "note" not in names.daemon.call("PUT", route, {"parameters": {**place, "note": ""}})
