"""function_graph text, from the kernel and from trace-cmd."""
import gzip

import pytest

from reading import events, labels, spans, thread_names, totals

HEADER = "# tracer: function_graph\n#\n"
START = 5 * 10**9

# (microsecond, duration, depth, text)
STORY = [(0, "", 0, "vfs_read() {"), (1, "0.400 us", 1, "check();"), (1, "0.300 us", 1, "lock();"),
         (2, "", 1, "copy() {"), (3, "+ 12.000 us", 2, "fault();"), (15, "+ 13.500 us", 1, "}"),
         (16, "+ 16.250 us", 0, "}")]
CALLS = [("7", 0, "vfs_read", START, START + 16250), ("7", 1, "check", START + 1000, START + 1400),
         ("7", 1, "copy", START + 2000, START + 15500),
         ("7", 1, "lock", START + 1400, START + 1700),
         ("7", 2, "fault", START + 3000, START + 15000)]


def kernel_line(us, duration, depth, text, cpu=1, task="cat-7", timed=True, flags=""):
    return "".join([f"{5 + us / 10**6:12.6f} |  " if timed else "", f" {cpu}) ",
                    f"{task:^14} | " if task else "", f"{flags} | " if flags else "",
                    f"{duration:>11}   |  {'  ' * depth}{text}\n"])


def report_line(us, duration, depth, text):
    name = "funcgraph_exit:" if text == "}" else "funcgraph_entry:"
    return (f"{'cat':>16}-7     [001] {5 + us / 10**6:12.6f}: {name:22}{duration:>11}  |  "
            f"{'  ' * depth}{text}\n")


def kernel_text(story, **columns):
    return HEADER + "".join(kernel_line(*line, **columns) for line in story)


def banner(cpu, prev, next):
    return f" {'-' * 42}\n {cpu}) {prev:^14} => {next:^14}\n {'-' * 42}\n\n"


@pytest.mark.parametrize("text", [
    kernel_text(STORY), kernel_text(STORY, flags="d..1."), kernel_text(STORY).removeprefix(HEADER),
    kernel_text(STORY).replace("\n", "\r\n"), gzip.compress(kernel_text(STORY).encode()),
    kernel_text(STORY, task=None) + banner(1, "cat-7", "sh-8"),
    "cpus=2\n" + "".join(report_line(*line) for line in STORY),
], ids=["kernel", "flags", "headless", "crlf", "gzip", "banner", "report"])
def test_every_form_gives_the_same_calls(open_text, text):
    trace = open_text(text)
    assert (trace.properties["format"], trace.info["nbEvents"]) == ("function-graph", len(STORY))
    assert (trace.calls(), trace.warnings) == (CALLS, {})
    assert thread_names(trace)[7] == "cat"


def test_without_times_the_durations_are_exact(open_text):
    trace = open_text(kernel_text(STORY * 2, timed=False))
    assert list(trace.warnings) == ["invented_times"]
    assert totals(trace) == {("vfs_read",): 32500, ("vfs_read", "check"): 800,
                             ("vfs_read", "lock"): 600, ("vfs_read", "copy"): 27000,
                             ("vfs_read", "copy", "fault"): 24000}


def test_relative_times_serve_as_a_clock(open_text):
    trace = open_text(HEADER + "".join(f"{line[0]:9} us |  " + kernel_line(*line, timed=False)
                                       for line in STORY))
    assert trace.calls() == [(*call[:3], call[3] - START, call[4] - START) for call in CALLS]


def test_a_call_follows_its_thread_to_another_cpu(open_text):
    trace = open_text(
        HEADER + kernel_line(0, "", 0, "schedule() {", 0, None) + banner(0, "cat-7", "sh-8")
        + kernel_line(1, "2.000 us", 0, "poll();", 0, None) + banner(1, "<idle>-0", "cat-7")
        + kernel_line(9, "9.000 us", 0, "} /* schedule */", 1, None))
    assert trace.calls() == [("7", 0, "schedule", START, START + 9000),
                             ("8", 0, "poll", START + 1000, START + 3000)]


def test_lines_that_name_no_thread_are_shown_under_their_cpu(open_text):
    trace = open_text(kernel_text(STORY, task=None))
    assert list(trace.warnings) == ["unknown_thread"]
    assert trace.calls() == [("CPU 1", *call[1:]) for call in CALLS]


def test_markers_do_not_disturb_the_calls_that_write_them(open_text):
    trace = open_text(kernel_text([
        (0, "", 0, "write() {"), (1, "", 1, "/* B|7|frame */"), (2, "2.000 us", 0, "}"),
        (5, "", 0, "write() {"), (6, "", 1, "/* E */"), (7, "2.000 us", 0, "}")]))
    assert (totals(trace), trace.warnings) == ({("write",): 4000}, {})
    assert spans(trace) == [(7, 0, "frame", START + 1000, START + 6000)]
    assert "Markers of thread 7" in labels(trace)


def test_comments_arguments_and_results_are_kept(open_text):
    trace = open_text(kernel_text([
        (0, "", 0, "open [ext4](fd=3, mode=0x1) { /* <-caller+0x1/0x2 */"),
        (1, "1.000 us", 1, "get(); /* = -22 */"),
        (2, "", 1, "/* sched_wakeup: comm=sh pid=8 prio=120 target_cpu=001 */"),
        (3, "", 1, "/* two\nlines */"), (4, "4.000 us", 0, "} /* open [ext4] ret=0x0 */")])
        + "    5.000005 |   1)   ==========> |\n")
    assert trace.warnings == {}
    assert events(trace) == [
        ("funcgraph_entry", {"func": "open", "depth": 0, "args": "fd=3, mode=0x1",
                             "text": "<-caller+0x1/0x2"}),
        ("funcgraph_entry", {"func": "get", "depth": 1, "duration_ns": 1000, "ret": "-22"}),
        ("sched_wakeup", {"comm": "sh", "pid": 8, "prio": 120, "target_cpu": 1}),
        ("print", {"buf": "two", "continued": "lines"}),
        ("funcgraph_exit", {"func": "open", "depth": 0, "duration_ns": 4000, "ret": "0x0"})]


def test_depths_repair_the_stack_after_lost_lines(open_text):
    trace = open_text(
        kernel_text([(0, "", 0, "a() {"), (1, "", 1, "b() {"), (2, "1.000 us", 2, "c();")])
        + "CPU:1 [LOST 5 EVENTS]\n"
        + kernel_text([(8, "", 1, "d() {"), (9, "0.100 us", 3, "}"), (10, "2.000 us", 1, "}"),
                       (11, "+ 11.000 us", 0, "}")]))
    assert set(trace.warnings) == {"lost_events", "missing_end", "unmatched_end"}
    assert totals(trace) == {("a",): 11000, ("a", "b"): 2000, ("a", "b", "c"): 1000,
                             ("a", "d"): 2000}


def test_with_a_threshold_the_ends_alone_give_the_calls(open_text):
    trace = open_text(kernel_text([(50, "+ 30.000 us", 1, "} /* inner */"),
                                   (60, "+ 55.000 us", 0, "} /* outer */")]))
    assert totals(trace) == {("outer",): 55000, ("outer", "inner"): 30000}


def test_a_raw_report_names_calls_by_address(open_text):
    trace = open_text("cat-7 [001] 5.000000: funcgraph_entry: func=0xffffffff81000010 depth=0\n"
                      "cat-7 [001] 5.000004: funcgraph_exit: func=0xffffffff81000010 "
                      "calltime=0x1 rettime=0x2 overrun=0x0 depth=0\n")
    assert totals(trace) == {("0xffffffff81000010",): 4000}


def test_a_report_without_plugins_has_arrows(open_text):
    trace = open_text("cat-7 [001] 5.000000: funcgraph_entry:  --> vfs_read (0)\n"
                      "cat-7 [001] 5.000001: funcgraph_entry:  --> lock (1)\n"
                      "cat-7 [001] 5.000002: funcgraph_exit:   <-- lock (1) (start: 1  end: 2)\n"
                      "cat-7 [001] 5.000004: funcgraph_exit:   <-- vfs_read (0) (start: 0)\n")
    assert totals(trace) == {("vfs_read",): 4000, ("vfs_read", "lock"): 1000}
    assert not trace.warnings


def test_calls_carry_on_from_one_megabyte_to_the_next(open_text):
    rounds = 4000
    trace = open_text(kernel_text([(us + 20 * turn, *rest) for turn in range(rounds)
                                   for us, *rest in STORY], task=None)
                      + banner(1, "cat-7", "sh-8"))
    assert (trace.warnings, totals(trace)["vfs_read", "lock"]) == ({}, 300 * rounds)


def test_damage_is_reported_with_its_line(open_text):
    trace = open_text(kernel_text(STORY) + "\x01garbage\n    5.0000")
    assert trace.calls() == CALLS
    assert "2, first at line 10" in trace.warnings["unparsed_line"]
    assert "cut_last_line" in trace.warnings


def test_source_code_is_not_taken_for_a_trace(daemon, tmp_path):
    (tmp_path / "a.c").write_text("int main() {\n  1) call();\n}\n")
    assert daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "a.c")}}
                       ).status == 501


@pytest.mark.parametrize("name", ["rx|tx", "a-1|b", "|", "a | b"])
def test_a_tasks_name_may_hold_bars(open_text, name):
    trace = open_text(HEADER + "".join(kernel_line(*step, task=f"{name}-7") for step in STORY))
    assert (thread_names(trace), trace.warnings) == ({7: name}, {})
    assert totals(trace)[("vfs_read",)] == 16250
