"""A waker that is a guess is marked in every output."""
import csv
import json
from pathlib import Path

import pytest

from ftrace_text import line, ns, switch, wake
from harness import THREAD_STATUS, command, style_key
from kernel_text import lost, softirq, thread_entry, tick
from reading import select

PERF_TIMER = Path(__file__).parents[1] / "data/reported/perf-timer.txt"
TIMER = line(7, 1, "hrtimer_expire_entry", "now=1") + line(7, 1, "hrtimer_expire_exit", "now=1")
SOFTIRQ = softirq(8, 1, "entry", 3) + softirq(8, 1, "exit", 3)


@pytest.mark.parametrize("wakeup, later, expected", [
    (wake(5, 2, 1), "", True),
    (wake(5, 2, 1, flags="d..2."), "", False),
    (wake(5, 2, 1, flags="d..2.", event="sched_wakeup"), "", True),
    (wake(5, 2, 1), TIMER + SOFTIRQ, False),
    (wake(5, 2, 1), TIMER, True),
    (wake(5, 2, 1), SOFTIRQ, True),
    (wake(5, 2, 1, flags="d..2."), lost(1) + tick(8, cpu=1), True),
], ids=["bare", "flags", "no waking", "interrupts", "only timers", "only softirqs", "loss"])
def test_only_the_record_or_traced_interrupts_prove_a_waker(open_text, wakeup, later, expected):
    trace = open_text(switch(0, 1, 2) + wakeup + switch(6, 2, 1) + later + tick(9))
    model = trace.model("/explain", tid=1)
    assert (model["path"][0]["tid"], model["path"][0]["inferred"]) == (2, expected)
    assert [each["inferred"] for each in model["summary"] if each["tid"] == 2] == [expected]
    assert select(trace, "select waker_tid, inferred from wakeups") == [(2, expected)]
    assert select(trace, "select inferred from thread_states where waker_tid") == [(expected,)]
    assert ("Inferred" in trace.tooltip(THREAD_STATUS, thread_entry(trace, 1), ns(2))) == expected
    assert [style_key(arrow) for arrow in trace.arrows("tracewell.kernel.wakeups", 9)] == [
        "Inferred wakeup" if expected else "Wakeup"]


def test_all_steps_behind_a_guess_are_inferred(open_text):
    trace = open_text(switch(0, 1, 2) + switch(1, 2, 3) + wake(3, 3, 2, flags="d..2.")
                      + switch(4, 3, 2) + wake(6, 2, 1) + switch(7, 2, 1) + tick(9))
    assert [(step["tid"], step["inferred"]) for step in trace.model("/explain", tid=1)["path"]] == [
        (2, True), (3, True), (2, True), (2, True), (1, False), (1, False)]


def test_the_first_waker_of_a_thread_may_be_a_guess(open_text):
    trace = open_text(switch(0, 0, 2) + wake(5, 2, 1) + switch(6, 2, 1) + tick(9))
    step = trace.model("/explain", tid=1, requested_timerange=trace.whole)["path"][0]
    assert (step["tid"], step["inferred"]) == (2, True)


def test_the_time_graph_marks_a_guess(daemon):
    trace = daemon.open(PERF_TIMER)
    output = daemon.call("POST", f"{trace.route}/outputs/{trace.output(THREAD_STATUS)}", {
        "name": "path", "sourceTypeId": "tracewell.critical_path",
        "parameters": {"tid": 100}})["id"]
    hog = thread_entry(trace, 200, output)
    [state] = [state for state in trace.rows(output, [hog])[hog] if "style" in state]
    assert state["label"] == "(inferred)"
    assert trace.tooltip(output, hog, state["start"])["Inferred"] == "yes"
    assert {style_key(arrow) for arrow in trace.arrows(output, 9)} == {"INFERRED"}


def test_the_command_marks_a_guess_in_each_form(tmp_path):
    def printed(*form):
        return command("explain", PERF_TIMER, "--thread", 100, *form, data=tmp_path).stdout

    assert ["hog" in row for row in printed().splitlines() if "(inferred)" in row] == [True]
    assert {(row["tid"], row["inferred"]) for row in csv.DictReader(
        printed("--csv").splitlines())} == {("200", "1"), ("100", "0")}
    assert json.loads(printed("--json"))["summary"][0]["inferred"] is True
