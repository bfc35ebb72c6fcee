"""The events of traces without kernel events, on the rows of Thread Status."""
import json

import pytest

from ftrace_text import ns, switch
from harness import THREAD_STATUS, metadata


def instant(us, tid, name):
    return {"ph": "i", "ts": ns(us) // 1000, "pid": 7, "tid": tid, "name": name}


@pytest.fixture
def open_pair(daemon, tmp_path):
    def open_it(events):
        (tmp_path / "kernel").write_text(switch(0, 0, 7) + switch(5, 7, 8) + switch(40000, 8, 0))
        (tmp_path / "app").write_text(json.dumps(events))
        return daemon.open(tmp_path / "app", tmp_path / "kernel")
    return open_it


def marks(pair, samples=65536, **span):
    tids = {entry["id"]: metadata(entry, "TID") for entry in pair.entries(THREAD_STATUS)}
    model = pair.model(f"/outputs/{pair.output(THREAD_STATUS)}/annotations",
                       requested_items=list(tids),
                       requested_timerange={**pair.whole, **span, "nbTimes": samples})
    return [(int(tids[mark["entryId"]]), mark["time"], mark["label"])
            for mark in model["annotations"]["app"]]


def test_each_trace_without_kernel_events_is_a_category(open_pair):
    pair = open_pair([instant(2, 7, "a"), instant(9, 8, "b"), instant(9, 99, "unknown thread")])
    output = pair.output(THREAD_STATUS)
    listed = pair.daemon.call("GET", f"{pair.route}/outputs/{output}/annotations")
    assert sorted(listed["model"]["annotationCategories"]) == ["Lost Events", "app"]
    assert marks(pair) == [(7, ns(2), "a"), (8, ns(9), "b")]
    assert marks(pair, start=ns(3)) == [(8, ns(9), "b")]


def test_marks_follow_the_offsets_of_both_traces(open_pair):
    pair = open_pair([instant(-998, 7, "a")])
    for trace, offset in (("app", 1500000), ("kernel", 500000)):
        pair.daemon.call("POST", pair.route + "/outputs/tracewell.time_offsets", {
            "name": trace, "sourceTypeId": "tracewell.time_offset",
            "parameters": {"trace": trace, "offset": offset}})
    assert marks(pair.wait()) == [(7, ns(502), "a")]


def test_a_row_has_one_mark_for_each_sample(open_pair):
    pair = open_pair([instant(us, 8, "tick") for us in range(10, 40000)])
    assert [time for _, time, _ in marks(pair, 4)] == [ns(10), ns(10000), ns(20000), ns(30000)]
    assert len(marks(pair)) == 39990
