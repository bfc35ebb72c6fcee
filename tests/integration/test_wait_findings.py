"""The kernel's findings: long waits for a CPU, and for a lock."""
import pytest

from ftrace_text import begin, end, line, ns, switch, wake
from kernel_text import leave, lost, tick

MS = 1000
WAITER, OTHER, THIRD = 5, 6, 7
WAIT, WAKE, LOCK_PI, WAIT_BITSET = 0x80, 0x81, 0x86, 0x89


def findings(trace, kind, **parameters):
    return [each for each in trace.model("/findings", **parameters)["findings"]
            if each["kind"] == kind]


def preempted(length, meanwhile=""):
    return (switch(0, 0, WAITER) + switch(MS, WAITER, OTHER, "R") + meanwhile
            + switch(MS + length, OTHER, WAITER) + tick(500 * MS, 1))


def test_a_long_wait_for_a_cpu_names_the_thread_that_ran(open_text):
    trace = open_text(preempted(120 * MS))
    [finding] = findings(trace, "cpu_wait")
    assert finding["title"] == "t5 (5) waited 120 ms for CPU 0, mostly while t6 (6) ran there."
    assert (finding["tid"], finding["start"], finding["cost"]) == (WAITER, ns(MS), 120000000)
    later = {"start": ns(200 * MS), "end": ns(300 * MS)}
    assert findings(trace, "cpu_wait", requested_timerange=later) == []


def test_a_woken_thread_can_wait_behind_a_crowd(open_text):
    [finding] = findings(open_text(
        switch(0, 0, OTHER) + wake(0, OTHER, WAITER) + switch(30 * MS, OTHER, THIRD)
        + switch(60 * MS, THIRD, 8) + switch(90 * MS, 8, WAITER) + tick(99 * MS, 1)), "cpu_wait")
    assert finding["title"] == "t5 (5) waited 90 ms for CPU 0 while other threads took turns there."


@pytest.mark.parametrize("text", [
    preempted(40 * MS),
    preempted(120 * MS).replace("next_pid=5 next_prio=120", "next_pid=5 next_prio=130"),
    preempted(120 * MS, lost() + line(100 * MS, OTHER, "tick", "n=1")),
    preempted(120 * MS, switch(2 * MS, OTHER, 0) + switch(120 * MS, 0, OTHER)),
    switch(0, 0, WAITER) + switch(MS, WAITER, OTHER, "R") + line(500 * MS, OTHER, "tick", "n=1")],
    ids=["brief", "nice", "events lost", "idle CPU", "no end"])
def test_other_waits_for_a_cpu_are_no_finding(open_text, text):
    assert findings(open_text(text), "cpu_wait") == []


def futex(at, tid, operation, value, address=0x7f0000001000, cpu=0):
    return line(at, tid, "sys_enter_futex",
                f"uaddr: {address:#x}, op: {operation:#x}, val: {value:#x}", cpu)


def sleep_in_futex(operation, value, then, length=200 * MS, result=0):
    woken = 2 * MS + length
    return (switch(0, 0, WAITER) + switch(0, 0, OTHER, cpu=1) + futex(MS, WAITER, operation, value)
            + switch(2 * MS, WAITER, 0) + wake(woken, OTHER, WAITER, cpu=1, flags="d..2")
            + switch(woken + 1, 0, WAITER) + leave(woken + 2, WAITER, result, call="futex")
            + (futex(woken + 9, WAITER, then, 1) if then else "")
            + line(1000 * MS, OTHER, "tick", "n=1", 1))


@pytest.mark.parametrize("operation, value, then", [
    (WAIT, 2, WAKE), (WAIT_BITSET, 2, WAKE), (LOCK_PI, 0, None), (WAIT, 2, None)])
def test_a_long_wait_for_a_lock_names_its_holder(open_text, operation, value, then):
    [finding] = findings(open_text(sleep_in_futex(operation, value, then)), "lock_wait")
    assert finding["title"].startswith(
        "t5 (5) waited 200 ms for the lock at 0x7f0000001000 until t6 (6) released it, mostly "
        "while t6 (6) was running")
    assert (finding["tid"], finding["cost"]) == (WAITER, 200000000)


@pytest.mark.parametrize("text", [
    sleep_in_futex(0x189, 0, WAKE), sleep_in_futex(0x109, 4711, None),
    sleep_in_futex(WAIT, 2, WAIT), sleep_in_futex(WAIT_BITSET, 2, None),
    sleep_in_futex(WAIT, 2, WAKE, result=-110), sleep_in_futex(WAIT, 2, WAKE, length=5 * MS)],
    ids=["glibc's condition", "join", "musl's condition", "bionic's condition", "timeout", "brief"])
def test_other_futex_calls_are_no_finding(open_text, text):
    assert findings(open_text(text), "lock_wait") == []


def test_the_sample_waits_for_one_lock_and_never_long_for_a_cpu(sample):
    [finding] = sample.model("/findings")["findings"]
    assert (finding["part"], finding["inferred"]) == ("lock_wait", False)


def test_a_wait_that_is_most_of_a_slow_call_is_told_with_it(open_text):
    usual = "".join(begin(at, WAITER, "serve") + end(at + 10, WAITER) for at in range(20, 900, 20))
    [finding] = open_text(
        switch(0, 0, WAITER) + usual + begin(MS, WAITER, "serve") + switch(MS, WAITER, OTHER, "R")
        + switch(121 * MS, OTHER, WAITER) + end(121 * MS, WAITER) + tick(500 * MS, 1)
    ).model("/findings")["findings"]
    assert finding["title"] == ("serve on t5 (5) took 120 ms instead of the usual 10 µs, waiting "
                                "for CPU 0, mostly while t6 (6) ran there.")
