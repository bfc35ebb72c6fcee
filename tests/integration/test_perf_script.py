"""perf script text."""
import pytest

from harness import DATA, Daemon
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


def measures(trace):
    return select(trace, "select measure, unit, sum(weight) from all_samples group by 1 order by 1")


@pytest.mark.parametrize("event, measure, unit", [
    ("cpu-clock:u", "cpu-clock", "ns"), ("task-clock/freq=99/", "task-clock", "ns"),
    ("cycles:ppp", "cycles", "count"), ("cpu-cycles", "cycles", "count"),
    ("cpu_atom/cycles/P", "cycles", "count"), ("cpu_core/cycles:ppp/", "cycles", "count"),
    ("armv8_cortex_a55/cpu_cycles/", "cycles", "count"), ("cycles/no-inherit/", "cycles", "count"),
    ("cpu/mem-loads,ldlat=30/P", "mem-loads", "count"), ("ibs_op//", "ibs_op", "count"),
    ("cpu/event=0x3c/u", "cpu/event=0x3c/", "count"), ("mem:0x10:rw", "mem:0x10:rw", "count")])
def test_a_counter_is_a_measure(open_text, event, measure, unit):
    assert measures(open_text(sample(1, ["f (a)"], event))) == [(measure, unit, 250)]


def test_every_counter_is_kept_and_a_late_clock_is_the_default(open_text):
    trace = open_text("app 9 [000] 1.000000: block:block_plug: depth=2\n\t10 plug (k)\n\n"
                      + "".join(sample(us, ["f (a)"], "page-faults", 1) for us in range(5000))
                      + sample(5000, ["g (a)"]))
    assert measures(trace) == [("block:block_plug", "count", 1), ("cpu-clock", "ns", 250),
                               ("page-faults", "count", 5000)]
    assert (totals(trace), trace.warnings) == ({("g",): 250}, {})


def test_any_counter_goes_before_the_stacks_of_tracepoints(open_text):
    trace = open_text("app 9 [000] 1.000000: block:block_plug: depth=2\n\t10 plug (k)\n\n"
                      + sample(1, ["f (a)"], "page-faults", 3))
    assert totals(trace) == {("f",): 3}


def test_samples_without_a_period_are_no_time(open_text):
    trace = open_text("app 9 1.000001: cpu-clock:\n\t10 f (a)\n\n")
    assert measures(trace) == [("cpu-clock samples", "count", 1)]


@pytest.mark.parametrize("recorded, measure", [
    ({"cpu-clock": 1, "dummy:HG": 1}, ("cpu-clock", "ns", 700)),
    ({"cpu/cycles,period=700/P": 4}, ("cycles", "count", 700)),
    ({"cycles": 0, "page-faults": 1}, ("period", "count", 700)),
    ({"sched:sched_switch": 2}, ("period", "count", 700))])
def test_the_header_names_a_sole_counter_that_samples_omit(open_text, recorded, measure):
    header = "".join(f"# event : name = {name}, , id = {{ 7, 8 }}, type = {kind}, size = 136\n"
                     for name, kind in recorded.items())
    trace = open_text(f"# ========\n{header}#\napp 9 1.000001: 700\n\t10 f (a)\n\n")
    assert measures(trace) == [measure]
    assert list(trace.warnings) == (["unnamed_counter"] if measure[0] == "period" else [])


COLUMNS = {"comm": "{comm:>16} ", "tid": "{tid:5} ", "cpu": "[001] ", "misc": "U     ",
           "tod": "2024-05-06 09:10:11.250000 ", "time": "   75.25000{number}: ",
           "period": "       700 ", "event": "cycles:u: "}


@pytest.mark.parametrize("has_stack", [False, True])
@pytest.mark.parametrize("fields", [
    "comm tid cpu misc tod time period event", "comm tid time", "comm tid time period", "comm tid",
    "comm tid period", "comm tid cpu event", "comm time period event", "comm period event", "comm",
    "tid", "time", "period", "event", ""])
def test_any_choice_of_fields_gives_the_same_profile(open_text, fields, has_stack):
    def record(number, comm, tid):
        text = "".join(COLUMNS[field] for field in fields.split()).format(**locals())
        place = f"{401136:16} add (/opt/app)\n"
        if has_stack:
            return f"{text.lstrip() if 'comm' in fields else text}\n\t{place}\n"
        return f"{text} {place}"

    trace = open_text(record(1, "pool 1", 4100) + record(2, "tmux: server", 4101)
                      + record(3, "cc1", 4102))
    assert totals(trace) == {("add",): 2100 if "period" in fields else 3}
    assert set(trace.warnings) == {kind for field, kind in [
        ("time", "invented_times"), ("event", "unnamed_counter")] if field not in fields}
    if "comm tid" in fields:
        assert thread_names(trace) == {4100: "pool 1", 4101: "tmux: server", 4102: "cc1"}


@pytest.mark.parametrize("text", [
    "    7f20a0001000           401136 fill", "    7f20a0001000 table           401136 fill+0x4",
    "  call                 401136 fill =>           401200 next",
    "          401136 fill (/opt/app) ABI:2    AX:0x1", "          401136 fill ilen: 1 insn: c3",
    "          401136 fill (/opt/app) 0x401/0x402/P/-/-/0", "          401136 fill (/a)  7f00"])
def test_the_sampled_place_is_found_among_other_fields(open_text, text):
    assert totals(open_text(f"app 9 1.000001: 5 r003c:u: {text}\n")) == {("fill",): 5}


def test_an_idle_thread_of_no_known_cpu_is_in_the_profile(open_text):
    assert totals(open_text("swapper 0 1.000001: 5 cycles:\n\t10 idle (k)\n\n")) == {("idle",): 5}


@pytest.mark.parametrize("name, stacks", [
    ("data-address", [("fill_table", 2), ("tally", 1)]),
    ("branch-target", [("main", 1), ("squeeze", 1)]),
    ("time-of-day", [("main\nsqueeze", 250000), ("tally", 250000)]),
    ("no-time-no-event", [("main\nsqueeze", 2), ("tally", 1)]),
    ("arm-core-kinds", [("squeeze", 1000), ("tally", 3000)]),
    ("exited-thread", [("do_exit\nfree_pages", 100000), ("squeeze", 100000)]),
    ("first-tid-minus-one", [("do_exit", 100000), ("main\nsqueeze", 100000)]),
    ("probe-like-modifiers", [("tally", 100000)]), ("bare-tracepoints", [])])
def test_unusual_records_give_their_samples(daemon, name, stacks):
    trace = daemon.open(DATA / "reported" / f"perf-{name}.txt")
    assert select(trace, "select stack, sum(weight) from samples group by 1 order by 1") == stacks


def test_tracepoints_need_no_subsystem(daemon):
    trace = daemon.open(DATA / "reported" / "perf-bare-tracepoints.txt")
    assert (1, 4200, 14000100000, 14000400000) in trace.runs()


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


def test_an_instruction_below_a_stack_is_no_record(open_text):
    trace = open_text("app  4100 \n\t            1136 add\n ilen: 2 insn: 48 89\n" * 2)
    assert totals(trace) == {("add",): 2}
    assert list(trace.warnings) == ["invented_times", "unnamed_counter"]
    assert events(trace)[0][1]["continued"] == "ilen: 2 insn: 48 89"
