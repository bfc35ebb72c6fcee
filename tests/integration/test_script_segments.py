"""The segments that scripts make, and their four views."""
import pytest

from ftrace_text import line, ns
from script_client import JOBS, add_lua, child, messages, segments, server_of, statistics

LUA = """for i = 0, 4999 do
  local start = trace.start_time + i * 7 % 5000
  state:segment(i % 2 == 0 and "even" or "odd", start, start + i,
                i > 0 and { z = i / 2, a = "n" .. i, ok = true } or nil)
end"""


def python(trace, state):
    for i in range(5000):
        start = trace.start_time + i * 7 % 5000
        state.segment("odd" if i % 2 else "even", start, start + i,
                      {"z": i / 2, "a": f"n{i}", "ok": True, "absent": None} if i else None)


def wanted(start):
    return sorted((start + i * 7 % 5000, i, "odd" if i % 2 else "even",
                   f"a=n{i}, ok=true, z={i / 2}" if i else "") for i in range(5000))


def test_lua_segments_have_a_table_and_statistics(daemon):
    jobs = daemon.open(JOBS)
    output = add_lua(jobs, LUA)
    assert segments(jobs, child(output, "segmentTable"), "Name",
                    "Content") == wanted(jobs.whole["start"])
    kinds = statistics(jobs, child(output, "segmentStatistics"))
    assert {name: (labels[0], labels[4]) for name, labels in kinds.items()} == {
        "even": ("0", "2500"), "odd": ("1 ns", "2500")}
    listed = {each["id"].split(":")[0] for each in jobs.outputs() if each.get("parentId") == output}
    assert listed == {f"tracewell.scripts.segment{kind}"
                      for kind in ("Statistics", "Table", "Scatter", "Density")}


def test_python_segments_are_the_same_and_are_replayed(own_daemon):
    jobs = own_daemon.open(JOBS)
    output = server_of(own_daemon).trace(jobs.uuid).analyze("spans", python).output
    own_daemon.stop()
    views, = own_daemon.data.glob("configurations/*/*/views*")
    views.unlink()
    own_daemon.start()
    assert segments(jobs, child(output, "segmentTable"), "Name",
                    "Content") == wanted(jobs.whole["start"])


def test_the_charts_of_two_traces_share_their_bars(daemon, tmp_path):
    for name, length in (("short", 10), ("long", 1000)):
        (tmp_path / name).write_text(line(0, 1, "a", "x=1") + line(length, 1, "a", "x=1"))
    both = daemon.open(tmp_path / "short", tmp_path / "long")
    output = add_lua(both, "state:segment('all', trace.start_time, trace.end_time)")

    def chart(kind, name, **sampling):
        ids = [entry["id"] for entry in both.entries(child(output, name), kind)
               if entry["labels"][0] == "all"]
        return both.ask(kind, child(output, name), "xy", requested_items=ids,
                        requested_timerange={**both.whole, **sampling})["series"]
    assert [(each["xValues"], each["yValues"])
            for each in chart("XY", "segmentScatter", nbTimes=100)] == [
        ([ns(0)], [10000]), ([ns(0)], [1000000])]
    short, long = chart("genericXY", "segmentDensity", nbSamples=4)
    assert short["xRanges"] == long["xRanges"]
    assert (short["yValues"], long["yValues"]) == ([1, 0, 0, 0], [0, 0, 0, 1])


@pytest.mark.parametrize("source, message", [
    ("state:segment('a', 5, 4)", "line 1: a segment must not end before it starts"),
    ("state:segment('a', 4, 5, {1})", "line 1: a segment may have 64 fields, each with a name"),
    ("state:segment('a', 4, 5, {a = ('x'):rep(70000)})", "64 KiB for a segment's name or fields"),
    ("for i = 0, 65536 do state:segment(i, 4, 5) end", "65536 distinct names of segments")])
def test_a_wrong_segment_is_refused(daemon, source, message):
    jobs = daemon.open(JOBS)
    assert message in messages(jobs, child(add_lua(jobs, source), "messages"))[0]


def test_python_refuses_a_reversed_segment_at_its_line(daemon):
    with pytest.raises(ValueError, match="must not end before"):
        server_of(daemon).open(JOBS).analyze("wrong", lambda _, state: state.segment("a", 5, 4))
