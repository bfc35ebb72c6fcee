"""perf script text."""
import pytest

from harness import Daemon
from reading import events, select, thread_names, totals

SWITCH = ("sched:sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> "
          "next_comm={} next_pid={} next_prio=120\n")


def sample(us, frames, event="cpu-clock", period=250):
    return (f"my app   9 {1 + us / 10**6:12.6f}: {period:10} {event}: \n"
            + "".join(f"\t    7f0010 {frame}\n" for frame in frames) + "\n")


@pytest.mark.parametrize("ids, fraction", [("{0:5}", "00000{}"), ("   40/{0:<5}", "00000{}000")])
def test_tracepoints_give_the_scheduling(open_text, ids, fraction):
    def line(comm, tid, us, *switch):
        return (f"{comm:>16} {ids.format(tid)} [002] 3.{fraction.format(us)}:       "
                + SWITCH.format(*switch))

    trace = open_text("# hostname : box\n# os release : 6.1.0\n#\n"
                      + line("swapper", 0, 1, "swapper/2", 0, "R", "a 1 [b]", 41)
                      + line("a 1 [b]", 41, 3, "a 1 [b]", 41, "S", "gone", 42)
                      + line(":-1", -1, 7, "gone", 42, "X", "swapper/2", 0))
    assert (trace.properties["format"], trace.properties["hostname"]) == ("perf-script", "box")
    assert trace.runs() == [(2, 41, 3000001000, 3000003000), (2, 42, 3000003000, 3000007000)]
    assert thread_names(trace).items() >= {41: "a 1 [b]", 42: "gone"}.items()
    assert (trace.warnings, events(trace)[0][0]) == ({}, "sched_switch")


def test_sampled_stacks_are_weighed_by_their_periods(open_text):
    main = "main+0x1f (/opt/app (deleted))"
    trace = open_text(sample(1, ["run(int (*)(), char)+0x4 (/opt/app)", main])
                      + sample(2, ["[unknown] (/lib/libz.so)", main], period=100)
                      + sample(3, ["[unknown] ([unknown])", "step (inlined)\n  app.c:12", main]))
    assert (trace.info["nbEvents"], trace.warnings) == (3, {})
    assert totals(trace) == {("main",): 600, ("main", "run(int (*)(), char)"): 250,
                             ("main", "[libz.so]"): 100, ("main", "step"): 250,
                             ("main", "step", "[unknown]"): 250}
    assert thread_names(trace) == {9: "my app"}


def test_a_sample_without_a_stack_has_its_one_frame(open_text):
    trace = open_text("  app  9 [000] 1.000001:  70 cycles:ppp:  ffffffff81 idle+0x7 (vmlinux)\n")
    assert totals(trace) == {("idle",): 70}
    assert events(trace) == [("cycles:ppp", {"period": 70, "stack": "idle", "ip": "0xffffffff81",
                                             "dso": "vmlinux"})]


def test_kinds_of_core_share_a_counter(open_text):
    trace = open_text("".join(sample(us, ["f (a)"], event) for us, event in enumerate(
        ["cpu_core/cycles/P", "cpu_atom/cycles/P"])))
    assert (trace.info["nbEvents"], totals(trace), trace.warnings) == (2, {("f",): 500}, {})


def test_the_stacks_of_tracepoints_are_counted(open_text):
    trace = open_text("app 9 [000] 1.000001: block:block_plug: depth=2\n\t10 plug (k)\n"
                      "\t20 main (a)\n\n" * 2)
    assert totals(trace) == {("main",): 2, ("main", "plug"): 2}
    assert events(trace) == [("block_plug", {"depth": 2, "subsystem": "block",
                                             "stack": "main\nplug"})] * 2


def test_side_band_records_and_damage(open_text):
    trace = open_text("app 9 [000] 0.000000: PERF_RECORD_COMM: app:9/9\n" + sample(5, ["f (a)"])
                      + "app 9 [000] 1.000006: PERF_RECORD_LOST lost 12\nnonsense\n"
                      + "app 9 [000] 1.000007: PERF_RECORD_EXIT(9:9):(1:1)\napp 9 [0")
    assert (trace.info["nbEvents"], trace.whole["start"]) == (2, 1000005000)
    assert trace.warnings["lost_events"].startswith("12, first at line 5")
    assert trace.warnings["unparsed_line"].startswith("2, first at line 6")
    assert "cut_last_line" in trace.warnings


def test_wakeups_as_an_old_plugin_prints_them(open_text):
    trace = open_text("app 9 [000] 1.000001: sched:sched_wakeup: "
                      "sh:12 [120]<CANT FIND FIELD success> CPU:001\n")
    assert (events(trace)[0][1]["pid"], trace.warnings) == (12, {})


@pytest.mark.parametrize("record, weight", [
    ("my app 9 cpu-clock: ", 1), ("my app  8/9  [001] cycles:u:", 1), ("my app 9  70 cycles:", 70)])
def test_samples_without_times_give_the_call_graph(open_text, record, weight):
    frames = "\t  400570 step (/opt/app)\n\t  4005b1 main (/opt/app)\n\n"
    trace = open_text("# ========\n#\n" + f"{record}\n{frames}" * 20000)
    assert totals(trace) == {("main",): 20000 * weight, ("main", "step"): 20000 * weight}
    assert thread_names(trace) == {9: "my app"}
    assert list(trace.warnings) == ["invented_times"]
    assert select(trace, "select count(distinct ts) from events") == [(20000,)]


@pytest.mark.threaded
def test_stacks_stay_whole_when_many_workers_parse_them(tmp_path):
    frames = [f"function_{depth}+0x10 (/usr/lib/libexample.so)" for depth in range(20)]
    (tmp_path / "trace").write_text("".join(sample(us, frames) for us in range(3000)))
    with Daemon(tmp_path / "data", "--workers", 4) as daemon:
        assert list(totals(daemon.open(tmp_path / "trace")).values()) == [250 * 3000] * 20
