"""Android's log, its frames and its app starts: tables, outputs and findings."""
import pytest

from perfetto_packets import BOOTTIME, bundle, snapshot, trace
from reading import select

MS = 1000000
REALTIME = 1
APP = {2: {1: {1: 7, 3: "com.shop"}}}
ON_TIME, LATE = 1, 2
NO_JANK, APP_MISSED, STUFFING = 1, 64, 128


def findings(opened, kind):
    return [each for each in opened.model("/findings")["findings"] if each["kind"] == kind]


def log(*lines):
    return trace({39: {1: list(lines)}}, snapshot((BOOTTIME, 1000), (REALTIME, 5000)))


def test_log_lines_are_put_on_the_traces_clock(open_text):
    opened = open_text(log({2: 7, 3: 8, 5: 5020, 6: "Shop", 7: 6, 8: "no stock"},
                           {1: 2, 5: 5010, 6: "am_kill", 9: [{1: "n", 2: 3}, {1: "s", 4: "x"}]}))
    assert select(opened, "select ts, pid, tid, priority, tag, message, buffer, args "
                          "from logs") == [
        (1010, 0, 0, 0, "am_kill", None, "events", '{"n":3,"s":"x"}'),
        (1020, 7, 8, 6, "Shop", "no stock", "main", None)]
    assert opened.warnings == {}


def test_a_long_log_is_found_by_time_and_by_rank(open_text):
    opened = open_text(log(*({5: 5000 + i, 6: "T", 7: 4, 8: f"line {i:060}"} for i in range(3000))))
    assert select(opened, "select count(*), min(ts) from logs where ts >= 3500") == [(500, 3500)]
    table = opened.ask("table", "tracewell.logs", "lines", requested_table_index=2222,
                       requested_table_count=1)
    cells = [cell["content"] for cell in table["lines"][0]["cells"]]
    assert table["size"] == 3000 and {"info", f"line {2222:060}"} <= set(cells)


def frame(token, start, took, jank=NO_JANK, present=ON_TIME):
    """An app's frame that is meant to take 16 ms. Times are in milliseconds."""
    about = {2: token, 4: 7, 5: "Cart"}
    packets = [{8: start * MS, 76: {3: {1: 2 * token, **about}}},
               {8: (start + 16) * MS, 76: {5: {1: 2 * token}}},
               {8: start * MS, 76: {4: {1: 2 * token + 1, **about, 6: present, 9: jank}}}]
    return packets + ([{8: (start + took) * MS, 76: {5: {1: 2 * token + 1}}}] if took else [])


def call(name, start, end):
    return bundle(0, (start * MS, 7, 3, {2: f"B|7|{name}"}), (end * MS, 7, 3, {2: "E|7"}))


def test_frames_overlap_and_some_never_end(open_text):
    opened = open_text(trace(APP, *frame(1, 10, 40, APP_MISSED | STUFFING, LATE), *frame(2, 26, 9),
                             *frame(3, 60, None), {8: 5 * MS, 76: {2: {1: 99, 2: 4, 3: 2, 7: 4}}},
                             {8: 6 * MS, 76: {5: {1: 99}}}))
    assert select(opened, "select kind, pid, layer, dur, janky, jank, overrun, unfinished "
                          "from frames order by ts") == [
        ("display", 2, None, MS, 1, "Prediction Error", 0, 0),
        ("surface", 7, "Cart", 40 * MS, 1, "App Deadline Missed, Buffer Stuffing", 24 * MS, 0),
        ("surface", 7, "Cart", 9 * MS, 0, "None", 0, 0),
        ("surface", 7, "Cart", 16 * MS, 0, "None", 0, 1)]
    entries = opened.entries("tracewell.frames")
    assert [entry["labels"][0] for entry in entries[-5:]] == [
        "com.shop (7)", "Cart", "Expected", "Actual", "Actual"]
    late = entries[-2]["id"]
    assert opened.tooltip("tracewell.frames", late, 20 * MS)["Presented"] == "late"
    assert "App deadline missed" in str(opened.rows("tracewell.frames", [late]))


def test_frames_that_all_lack_their_ends_take_limited_rows(open_text):
    opened = open_text(trace(*(each for i in range(1, 400) for each in frame(i, 20 * i, None))))
    assert select(opened, "select count(*), sum(unfinished) from frames") == [(399, 399)]
    assert len(opened.entries("tracewell.frames")) < 300


def test_late_frames_are_one_finding_with_their_cause(open_text):
    opened = open_text(trace(APP, *frame(1, 10, 9), *frame(2, 100, 116, APP_MISSED, LATE),
                             *frame(3, 300, 36, APP_MISSED, LATE), call("inflate", 101, 210)))
    found, = findings(opened, "janky_frames")
    assert (found["cost"], found["tid"]) == (120 * MS, 7)
    assert found["title"].startswith("2 of 3 frames of com.shop (7) were late by 120 ms")
    assert "inflate" in found["title"]


@pytest.mark.parametrize("took, jank, present", [
    (9, NO_JANK, ON_TIME), (60, STUFFING, LATE), (20, APP_MISSED, LATE), (60, APP_MISSED, ON_TIME),
    (None, APP_MISSED, LATE)])
def test_harmless_jank_is_no_finding(open_text, took, jank, present):
    opened = open_text(trace(*frame(1, 10, took, jank, present), *frame(2, 900, 9)))
    assert findings(opened, "janky_frames") == []


def launch(took):
    ends = [((10 + took) * MS, 2, 3, {2: "F|2|launching: com.shop|0"})] if took else []
    return trace(APP, bundle(1, (10 * MS, 2, 3, {2: "S|2|launching: com.shop|0"}), *ends),
                 call("bindApplication", 20, 1900))


def test_a_slow_start_is_a_finding_with_its_cause(open_text):
    found, = findings(open_text(launch(2000)), "slow_startup")
    assert (found["cost"], found["tid"], found["package"]) == (1500 * MS, 7, "com.shop")
    assert found["title"].startswith("com.shop took 2 s to start")
    assert "bindApplication" in found["title"]


@pytest.mark.parametrize("outcome, packages", [("completed-cold", ["com.shop"]), ("canceled", [])])
def test_a_numbered_start_has_its_package_in_an_instant(open_text, outcome, packages):
    opened = open_text(trace(APP, bundle(
        1, (MS, 2, 3, {2: "S|2|launchingActivity#7|0"}),
        (1500 * MS, 3, 3, {2: "F|2|launchingActivity#7|0"}),
        (1501 * MS, 2, 3, {2: "I|2|launchingActivity#70:completed:com.other"}),
        (1502 * MS, 2, 3, {2: f"I|2|launchingActivity#7:{outcome}:com.shop"}))))
    assert [each["package"] for each in findings(opened, "slow_startup")] == packages


@pytest.mark.parametrize("took", [700, None])
def test_a_quick_or_unfinished_start_is_no_finding(open_text, took):
    assert findings(open_text(launch(took)), "slow_startup") == []


def test_other_traces_have_no_such_outputs(sample):
    assert not any(name in str(sample.outputs()) for name in ("tracewell.logs", "tracewell.frames"))
    assert select(sample, "select count(*) from logs union all select count(*) from frames") == [
        (0,), (0,)]
