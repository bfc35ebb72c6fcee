"""A numbered system call gets a name only where the trace shows how it is numbered."""
from pathlib import Path

import pytest

from ftrace_text import line, switch
from kernel_text import enter, fork, leave, resource, statuses, tick
from reading import select

WIDE, NARROW = "1, 7ffd3c21a9b0, 4, 0, 0, 0", "1, ffd3a9b0, 4, 0, 0, 0"
X86_64 = enter(0, 9, 56, cpu=1) + fork(0, 9, 10, cpu=1)


def call(at, tid, number, args="0", inside="", returns_as=None):
    return (enter(at, tid, number, args=args) + inside
            + leave(at + 1, tid, call=returns_as or number))


def names(trace):
    return [name for name, in select(trace, "select name from syscalls order by ts")]


@pytest.mark.parametrize("evidence, expected", [
    (enter(0, 9, 231) + line(0, 9, "sched_process_exit", "comm=t9 pid=9 prio=120"), "uname"),
    (enter(0, 9, 94) + line(0, 9, "sched_process_exit", "comm=t9 pid=9 prio=120"), "read"),
    (enter(0, 9, 221) + line(0, 9, "sched_process_exec", "filename=/a pid=9 old_pid=9"), "read"),
    (enter(0, 9, 202) + enter(0, 9, "futex"), "uname"),
    (enter(0, 9, "futex") + enter(0, 9, 98), "read"),
    (enter(0, 9, 202), "syscall 63"),
    (X86_64 + enter(0, 8, 220) + fork(0, 8, 11), "syscall 63"),
], ids=["exit", "generic exit", "exec", "named", "named first", "none", "conflict"])
def test_the_trace_itself_tells_the_architecture(open_text, evidence, expected):
    assert names(open_text(evidence + call(1, 1, 63))) == [expected]


def test_a_32_bit_program_keeps_its_numbers_in_every_view(open_text):
    trace = open_text(X86_64 + switch(1, 0, 1) + call(1, 1, 20) + call(3, 1, 4, NARROW)
                      + switch(5, 1, 2) + call(6, 2, 4, WIDE) + tick(9))
    expected = ["syscall 20", "syscall 4", "stat"]
    assert names(trace) == expected
    assert [state[3] for state in statuses(trace, 1) if len(state) > 3] == expected[:2]
    assert [state[3] for state in resource(trace, "CPU 0 States")
            if state[2] == "System call"] == expected
    assert select(trace, "select syscall from thread_states where tid < 3 and syscall is not null "
                  "order by ts") == [(name,) for name in expected]
    statistics = trace.entries("StatisticsDataProvider:org.eclipse.tracecompass.analysis.os.linux."
                               "latency.syscall", "data")
    assert sorted(row["labels"][0] for row in statistics[2:]) == sorted(expected)


def test_a_fork_shows_that_a_program_is_32_bit(open_text):
    trace = open_text(X86_64 + call(1, 1, 4) + call(3, 1, 120, inside=fork(3, 1, 2))
                      + switch(5, 1, 2) + call(6, 2, 3))
    assert names(trace) == ["syscall 4", "syscall 120", "syscall 3"]


def test_an_exec_changes_the_numbering(open_text):
    trace = open_text(X86_64 + call(1, 1, 3, WIDE) + call(3, 1, 59, WIDE, returns_as=11)
                      + call(5, 1, 3) + call(7, 1, 11, returns_as=59) + call(9, 1, 3, WIDE))
    assert names(trace) == ["close", "execve", "syscall 3", "syscall 11", "close"]


def test_a_32_bit_kernels_errors_are_negative(daemon):
    trace = daemon.open(Path(__file__).parents[1] / "data/reported/syscall-errors-32-bit.txt")
    assert select(trace, "select result from syscalls order by ts") == [(-2,), (-11,), (32,)]


def test_a_64_bit_program_may_get_a_result_of_four_billion(open_text):
    trace = open_text(enter(1, 1, 8, args=WIDE) + leave(2, 1, 2**32 - 2, call=8))
    assert select(trace, "select result from syscalls") == [(2**32 - 2,)]
