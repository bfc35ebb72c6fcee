"""The traces of an experiment are put on one axis, by what they share."""
import contextlib
import sqlite3

import pytest

from ctf_writer import EPOCH_NS, UST_CONTEXT
from harness import Daemon, Experiment, command
from tcp_traces import (MS, START, US, Host, chat, configure, deliver, open_hosts, packet, rows)

ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
ZERO = EPOCH_NS + START


def properties(experiment, trace=1):
    return experiment.info["traces"][trace]["properties"]


def warnings(experiment):
    return {(trace["name"], key.removeprefix("warning."))
            for trace in experiment.info["traces"] for key in trace["properties"]
            if key.startswith(("warning.clock", "warning.no_overlap", "warning.alignment"))}


def times(experiment, trace, name="net_dev_queue"):
    return [ts - ZERO for ts, in rows(experiment, f"select ts from events where trace = {trace} "
                                                  f"and name = '{name}' order by ts")]


def replies(count=20, period=100 * MS):
    """The true times at which the second host of chat() sends."""
    return [i * period + period // 2 for i in range(count)]


def farthest(shown, true):
    return max(abs(a - b) for a, b in zip(shown, true, strict=True))


def pair(**options):
    a, b = Host("a"), Host("b", **options)
    chat(a, b)
    return a, b


@pytest.mark.parametrize("offset, ppm", [(80 * MS, 0), (-3000 * MS, 200), (MS, -450),
                                         (10**15, 3000)])
def test_a_clock_is_corrected_for_its_offset_and_drift(daemon, tmp_path, offset, ppm):
    both = open_hosts(daemon, tmp_path, *pair(offset=offset, ppm=ppm))
    assert times(both, 0) == [i * 100 * MS for i in range(20)]
    assert farthest(times(both, 1), replies()) < 5 * US
    report = properties(both)
    assert (report["clock_source"], report["clock_reference"]) == ("packets", "a")
    assert abs(int(report["clock_offset"]) + offset) < 5 * US and report["clock_evidence"] == "40"
    assert float(report["clock_drift_ppm"]) == pytest.approx(10**12 / (10**6 + ppm) - 10**6, abs=5)
    assert 100 * US <= int(report["clock_error"]) <= int(report["clock_worst_error"]) < 120 * US
    assert "clock_source" not in properties(both, 0) and not warnings(both)
    assert rows(both, "select clock_source, clock_offset, clock_error, time_offset from traces") \
        == [(None, 0, None, 0),
            ("packets", int(report["clock_offset"]), int(report["clock_error"]), 0)]


def test_clocks_that_agree_with_their_packets_are_left_alone(daemon, tmp_path):
    both = open_hosts(daemon, tmp_path, *pair(offset=30 * US))
    assert times(both, 1) == [time + 30 * US for time in replies()]
    assert properties(both)["clock_offset"] == "0" and not warnings(both)
    assert int(properties(both)["clock_error"]) >= 130 * US


def test_a_short_exchange_does_not_stretch_a_long_trace(daemon, tmp_path):
    a, b = Host("a"), Host("b", offset=50 * MS)
    for i, delay in enumerate((10, 20, 300)):
        deliver(a, b, i * 10 * MS, packet(100 * i + 5), delay * US)
        deliver(b, a, i * 10 * MS + MS, packet(1, 100 * i + 5), (310 - delay) * US)
    b.switch(60_000 * MS, 0, 5)
    both = open_hosts(daemon, tmp_path, a, b)
    assert float(properties(both)["clock_drift_ppm"]) == 0
    assert abs(times(both, 1, "sched_switch")[0] - 60_000 * MS) <= 10 * US


def test_packets_in_one_direction_give_the_least_shift_and_no_bound(daemon, tmp_path):
    a, b = Host("a"), Host("b", offset=-20 * MS)
    for i, delay in enumerate((300, 100, 200)):
        deliver(a, b, i * 50 * MS, packet(100 * i + 5), delay * US)
    both = open_hosts(daemon, tmp_path, a, b)
    assert times(both, 1, "net_if_receive_skb") == [200 * US, 50 * MS, 100 * MS + 100 * US]
    assert "clock_error" not in properties(both) and not warnings(both)


def test_a_stepped_clock_gets_the_offset_of_its_longer_part_and_a_warning(daemon, tmp_path):
    a, b = pair(offset=500 * MS)
    b.offset += 30 * MS
    chat(a, b, count=5, start=2000 * MS)
    both = open_hosts(daemon, tmp_path, a, b)
    assert farthest(times(both, 1)[:20], replies()) < US
    assert warnings(both) == {("b", "clock_unfit")}


def test_repeated_packets_do_not_mislead_the_fit(daemon, tmp_path):
    a, b = pair(offset=80 * MS)
    keepalive = packet(999, size=0)
    b.receive(10 * MS, keepalive)  # Its send is not in the trace.
    deliver(a, b, 1510 * MS, keepalive)
    both = open_hosts(daemon, tmp_path, a, b)
    assert farthest(times(both, 1), replies()) < 5 * US and not warnings(both)


def test_three_hosts_are_joined_along_the_tightest_pairs(daemon, tmp_path):
    a, b, c = Host("a"), Host("b", -700 * MS, 100), Host("c", 900 * MS, -200)
    chat(a, c, start=10 * MS)
    chat(c, b)
    chat(a, b, start=20 * MS, delay=9 * MS)
    three = open_hosts(daemon, tmp_path, a, b, c)
    assert [properties(three, i)["clock_reference"] for i in (1, 2)] == ["c", "a"]
    assert farthest(times(three, 1)[::2], replies()) < 10 * US and not warnings(three)
    assert int(properties(three, 1)["clock_error"]) >= 200 * US


def test_traces_of_one_clock_are_not_shifted_but_a_contradiction_is_told(daemon, tmp_path):
    both = open_hosts(daemon, tmp_path, *pair(offset=5 * MS, clock="a"))
    assert times(both, 1) == [time + 5 * MS for time in replies()]
    assert warnings(both) == {("b", "clock_skew")}
    assert "by up to 4.9 ms" in properties(both)["warning.clock_skew"]


def test_two_machines_of_one_name_are_still_aligned(daemon, tmp_path):
    a, b = Host("a", clock="", hostname="box"), Host("b", 5 * MS, clock="", hostname="box")
    chat(a, b)
    assert farthest(times(open_hosts(daemon, tmp_path, a, b), 1), replies()) < 5 * US


@pytest.fixture
def with_calls(daemon, tmp_path):
    """The drifting host also has a trace of user space, with one call for each of its replies."""
    a, b = pair(offset=-80 * MS, ppm=400)
    b.switch(0, 0, 7)
    b.switch(1000 * MS, 7, 0)
    b.switch(1999 * MS, 0, 7)
    user = b.trace({ENTRY: "addr:hex", EXIT: "addr:hex"}, "ust", context=UST_CONTEXT)
    user.write(tmp_path / "user", user.packet(0, [
        (b.own(time + after) - EPOCH_NS, name, 7, 7, "t7", 0xA0)
        for time in replies() for after, name in ((0, ENTRY), (10 * MS + time // 999, EXIT))],
        extended=True))
    return daemon.open(a.write(tmp_path), b.write(tmp_path), tmp_path / "user")


def test_user_space_moves_with_its_kernel_in_every_view(with_calls):
    calls = rows(with_calls, "select ts, end_ts, dur from calls order by ts")
    assert [ts - ZERO for ts, _, _ in calls] == times(with_calls, 1)
    assert all(end == ts + dur for ts, end, dur in calls)
    assert [call[3:] for call in with_calls.calls()] == [call[:2] for call in calls]
    (_, _, start, end), *_ = with_calls.runs()
    assert abs(start - ZERO) < 5 * US and abs(end - ZERO - 1000 * MS) < 5 * US
    lines = with_calls.ask("table", "TmfEventTableDataProvider", "lines", requested_table_index=0,
                           requested_table_count=1000)["lines"]
    assert [(int(line["cells"][-1]["content"]),) for line in lines] == \
        rows(with_calls, "select ts from events order by ts")


def test_tests_on_times_are_exact_under_a_drift(with_calls):
    for column in "ts", "end_ts", "dur", "ts + dur":
        values = [value for value, in rows(with_calls, f"select {column} from calls")]
        for bound in (value + step for value in values[3:9] for step in (-1, 0, 1)):
            assert rows(with_calls, "select " + ", ".join(
                f"(select count(*) from calls where {column} {test} {bound})"
                for test in ("<", "=", ">"))) == [(sum(value < bound for value in values),
                                                   values.count(bound),
                                                   sum(value > bound for value in values))]


def test_a_users_offset_comes_on_top_and_is_judged_too(daemon, tmp_path):
    both = open_hosts(daemon, tmp_path, *pair(offset=80 * MS, ppm=100))
    aligned = times(both, 1)
    configure(both, "time_offset", trace="b", offset=20 * US)
    assert times(both, 1) == [time + 20 * US for time in aligned] and not warnings(both)
    configure(both, "time_offset", trace="b", offset=-80 * MS)
    assert warnings(both) == {("b", "clock_skew")}
    assert properties(both)["time_offset"] == str(20 * US - 80 * MS)


def test_alignment_can_be_switched_off_and_on_again(own_daemon, tmp_path):
    both = open_hosts(own_daemon, tmp_path, *pair(offset=80 * MS))
    aligned = times(both, 1)
    off = configure(both, "clock_alignment", mode="off")
    own_daemon.restart()
    assert times(both.wait(), 1) == [time + 80 * MS for time in replies()]
    assert warnings(both) == {("b", "clock_skew")} and "clock_source" not in properties(both)
    own_daemon.call("DELETE", f"{both.route}/outputs/tracewell.time_offsets/{off}")
    assert times(both.wait(), 1) == aligned and not warnings(both)


def test_an_experiment_from_before_alignment_keeps_its_axis(own_daemon, tmp_path):
    both = open_hosts(own_daemon, tmp_path, *pair(offset=80 * MS))
    configure(both, "time_offset", trace="b", offset=-80 * MS)
    own_daemon.stop()
    with contextlib.closing(sqlite3.connect(own_daemon.data / "catalog.sqlite")) as db, db:
        db.execute("UPDATE experiments SET omits_time_base = 1")  # As the migration does.
    own_daemon.start()
    assert times(both.wait(), 1) == replies() and not warnings(both)
    configure(both, "clock_alignment", mode="auto")
    assert "check the time offsets" in properties(both)["warning.clock_skew"]


def test_the_list_of_experiments_alone_sees_the_alignment_through(own_daemon, tmp_path):
    both = own_daemon.submit(*(host.write(tmp_path) for host in pair(offset=80 * MS)))
    both.refresh = lambda: own_daemon.call("GET", "/experiments")[0]
    listed = both.wait().refresh()
    assert listed["traces"] == Experiment(own_daemon, both.uuid).refresh()["traces"]
    assert listed["traces"][1]["properties"]["clock_source"] == "packets"


def two_runs(folder):
    """Each is a pair of hosts, and the second is an hour later on the same two clocks."""
    hosts = [*pair(offset=80 * MS), Host("c", clock="a"), Host("d", 80 * MS, clock="b")]
    chat(*hosts[2:], start=3_600_000 * MS)
    return [host.write(folder) for host in hosts]


def test_runs_that_do_not_overlap_are_told_and_can_start_together(daemon, tmp_path):
    runs = daemon.open(*two_runs(tmp_path))
    assert warnings(runs) == {("c", "no_overlap"), ("d", "no_overlap")}
    configure(runs, "clock_alignment", mode="starts")
    assert times(runs, 2) == times(runs, 0) and not warnings(runs)
    assert farthest(times(runs, 3), replies()) < 5 * US
    assert properties(runs, 2)["clock_source"] == "starts"


def test_a_servers_flag_is_the_default_of_its_experiments(tmp_path):
    with Daemon(tmp_path / "data", "--align", "starts") as daemon:
        runs = daemon.open(*two_runs(tmp_path))
        assert times(runs, 2) == times(runs, 0)


def test_a_command_tells_what_it_corrected(tmp_path):
    hosts = pair(offset=80 * MS)
    hosts[0].switch(0, 0, 7)
    paths = [host.write(tmp_path) for host in hosts]

    def errors(*flags, **options):
        return command("explain", *paths, "--thread", 7, *flags, data=tmp_path / "data",
                       **options).stderr

    assert f"b: aligned with '{paths[0]}' by packets: moved 79.997 ms earlier" in errors()
    assert "b: warning.clock_skew" in errors("--align", "off")
    assert "--align must be" in errors("--align", "maybe", status=2)
