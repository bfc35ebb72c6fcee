"""What is known of the kernel's state where events are missing, with a notice or without."""
import random
from collections import Counter
from pathlib import Path

import pytest

from chart_client import CPU_USAGE, series
from ftrace_text import busy, line, ns, switch, wake
from harness import metadata
from kernel_text import enter, irq, leave, lost, resource, softirq, statuses, tick, us
from reading import select

REPORTED = Path(__file__).parents[1] / "data/reported"
USER, CALL, BLOCKED, QUEUED = "Usermode", "System call", "Wait blocked", "Wait for CPU"


@pytest.fixture
def trace_of(open_text):
    return lambda *lines: open_text("".join(lines))


def ran(at, tid, cpu=0):
    return line(at, tid, "page_fault_user", "address=0x1", cpu)


def runs(trace):
    """As (cpu, tid, start, end). It checks that CPU Usage agrees."""
    found = select(trace, "select cpu, tid, ts, end_ts from sched order by ts, cpu")
    totals = Counter()
    for _, tid, start, end in found:
        totals[tid] += end - start
    assert totals == {metadata(entry, "TID"): metadata(entry, "time_ns") for entry in
                      trace.entries(CPU_USAGE, "XY", requested_timerange=trace.whole)[1:]}
    return [(cpu, tid, us(start), us(end)) for cpu, tid, start, end in found]


def syscalls(trace):
    return select(trace, f"select tid, (ts - {ns(0)}) / 1000, dur / 1000 from syscalls order by ts")


def test_the_reported_losses_give_no_call_and_no_run_across_them(daemon):
    assert syscalls(daemon.open(REPORTED / "lost-syscall.txt")) == []
    assert select(daemon.open(REPORTED / "lost-running.txt"),
                  "select tid, dur from sched") == [(200, 10**9)]


@pytest.mark.parametrize("notice", [lost(0), lost(99999), ""], ids=["one", "all", "none"])
def test_a_run_ends_at_its_last_event_and_the_next_begins_at_its_first(trace_of, notice):
    trace = trace_of(switch(0, 0, 1), ran(2, 1), notice, ran(6, 2), switch(8, 2, 0), tick(9))
    assert runs(trace) == [(0, 1, 0, 2), (0, 2, 6, 8)]
    assert statuses(trace, 1) == [(0, 2, USER), (2, 9, "Unknown")]
    assert [state[:2] for state in resource(trace, "CPU 0 States")] == [(0, 2), (6, 8), (8, 9)]


def test_a_switch_of_another_thread_credits_neither(trace_of):
    trace = trace_of(switch(0, 0, 1), switch(10, 2, 3), tick(20))
    assert runs(trace) == [(0, 3, 10, 20)]
    assert statuses(trace, 1) == [(0, 20, "Unknown")]
    assert statuses(trace, 2) == [(10, 20, BLOCKED)]


def test_a_thread_that_turns_up_elsewhere_has_left_its_cpu(trace_of):
    trace = trace_of(switch(0, 0, 1), ran(2, 1), switch(5, 0, 1, cpu=1), ran(9, 1, cpu=1))
    assert runs(trace) == [(0, 1, 0, 2), (1, 1, 5, 9)]
    assert statuses(trace, 1) == [(0, 2, USER), (2, 5, "Unknown"), (5, 9, USER)]


def test_an_event_within_a_switch_still_names_the_old_thread(trace_of):
    trace = trace_of(switch(0, 0, 1), switch(2, 1, 2), line(3, 1, "tlb_flush", "pages=1"),
                     switch(9, 2, 0))
    assert runs(trace) == [(0, 1, 0, 2), (0, 2, 2, 9)]


def test_a_cpu_whose_record_begins_late_credits_nobody_before(trace_of):
    trace = trace_of(switch(0, 0, 1), switch(1, 1, 2), switch(2, 2, 0), ran(6, 1, cpu=1),
                     switch(9, 1, 0, cpu=1))
    assert runs(trace) == [(0, 1, 0, 1), (0, 2, 1, 2), (1, 1, 6, 9)]
    assert statuses(trace, 2) == [(1, 2, USER), (2, 9, "Unknown")]


def test_a_loss_spares_only_the_threads_on_other_cpus(trace_of):
    trace = trace_of(switch(0, 1, 2), switch(1, 2, 3, "R"), switch(2, 0, 4, cpu=1), wake(3, 3, 5),
                     lost(1), ran(6, 0, cpu=1), switch(8, 3, 5), tick(9))
    assert statuses(trace, 1) == [(0, 2, BLOCKED), (2, 9, "Unknown")]
    assert statuses(trace, 2)[1:] == [(1, 2, QUEUED), (2, 9, "Unknown")]
    assert statuses(trace, 3)[0] == (1, 8, USER)
    assert select(trace, "select * from wakeups") == []


def test_a_wait_for_a_cpu_that_was_losing_events_is_unknown_and_no_latency(trace_of):
    trace = trace_of(switch(0, 1, 2), tick(1, cpu=1),
                     line(2, 2, "sched_waking", "comm=t1 pid=1 prio=120 target_cpu=001"),
                     switch(6, 2, 1), wake(7, 1, 3), switch(8, 1, 3), lost(1), tick(9, cpu=1))
    assert statuses(trace, 1)[1:3] == [(2, 6, "Unknown"), (6, 8, USER)]
    assert select(trace, "select tid from thread_states where kind = 'runnable' and tid") == [(3,)]
    assert trace.model("/explain", tid=1)["runnable"] == 0
    assert select(trace, "select tid, inferred from wakeups") == [(3, 1)]


def test_the_path_is_unknown_in_a_loss_and_inferred_after_it(trace_of):
    trace = trace_of(switch(0, 1, 2), tick(2, cpu=1), lost(1), tick(5, cpu=1),
                     wake(8, 2, 1, flags="d..2."), switch(9, 2, 1))
    model = trace.model("/explain", tid=1)
    assert [(us(step["start"]), step["tid"], step["state"], step["inferred"])
            for step in model["path"]] == [(0, 1, "blocked", False), (2, 1, "unknown", False),
                                           (5, 2, "running", True), (8, 1, "runnable", False)]
    assert model["unknown"] == 3000


def test_a_loss_ends_open_and_raised_interrupts(trace_of):
    trace = trace_of(switch(0, 0, 1), softirq(1, 1, "raise", 3), irq(2, 1, "entry"), ran(3, 1),
                     lost(), wake(7, 1, 2, flags="d..2."), irq(8, 1, "exit"), switch(9, 1, 2))
    assert select(trace, "select name, end_ts from interrupts order by ts") == [
        ("NET_RX", ns(3)), ("eth0", ns(3))]
    assert select(trace, "select waker_tid from wakeups") == [(1,)]


@pytest.mark.parametrize("entered, left", [(39, 202), ("getpid", "futex")])
def test_no_call_ends_at_the_exit_of_another(trace_of, entered, left):
    trace = trace_of(switch(0, 0, 1), enter(1, 1, entered), leave(5, 1, call=left),
                     enter(6, 1, entered), leave(8, 1, call=entered), tick(9))
    assert syscalls(trace) == [(1, 6, 2)]
    assert [state[:2] for state in statuses(trace, 1) if state[2] == CALL] == [(6, 8)]


@pytest.mark.parametrize("entered, left", [(15, -1), (59, 11), ("execveat", "execve")])
def test_sigreturn_and_exec_may_return_as_another_call(trace_of, entered, left):
    assert syscalls(trace_of(enter(1, 1, entered), leave(5, 1, call=left))) == [(1, 1, 4)]


@pytest.mark.parametrize("notice_at", [1, 3])
def test_a_call_that_slept_during_a_loss_is_left_out_whenever_the_notice_comes(trace_of, notice_at):
    later = [wake(4, 0, 1), switch(5, 0, 1), leave(6, 1)]
    later.insert(notice_at, lost(1) + tick((4, 7)[notice_at > 1], cpu=1))
    trace = trace_of(switch(0, 0, 1), switch(0, 0, 2, cpu=2), tick(1, cpu=1), enter(1, 1, 0),
                     enter(1, 2, 0, cpu=2), switch(2, 1, 0), *later, leave(8, 2, cpu=2))
    assert syscalls(trace) == [(2, 1, 7)]


@pytest.mark.parametrize("between", [[], [wake(3, 0, 1), wake(4, 0, 1), switch(5, 0, 1)]])
def test_a_call_is_left_out_if_a_run_within_it_is_missing(trace_of, between):
    assert syscalls(trace_of(switch(0, 0, 1), enter(1, 1, 0), switch(2, 1, 0), *between,
                             leave(6, 1))) == []


def test_a_recording_of_one_program_keeps_its_calls(trace_of):
    assert syscalls(trace_of(enter(1, 1, 0), switch(2, 1, 0), leave(6, 1))) == [(1, 1, 5)]


@pytest.mark.parametrize("seed", range(4))
def test_no_thread_is_on_two_cpus_whatever_is_missing(open_text, seed):
    dice, kept, missing = random.Random(seed), [], Counter()
    for each in busy(6000, seed, cpus=4):
        cpu = int(each.split("[")[1][:3])
        missing[cpu] = missing[cpu] or (dice.random() < 0.02) * dice.randrange(20)
        if not missing[cpu]:
            kept.append(each)
            continue
        missing[cpu] -= 1
        if not missing[cpu] and seed % 2:
            kept.append(lost(cpu))
    trace, ends = open_text("".join(kept)), {}
    found = runs(trace)
    for _, tid, start, end in found:
        assert start >= ends.get(tid, 0)
        ends[tid] = end
    assert len(found) > 500
    assert select(trace, "select tid, sum(dur) from sched group by 1") == select(
        trace, "select tid, sum(dur) from thread_states where kind = 'running' and tid group by 1")
    ids = [entry["id"] for entry in trace.entries(CPU_USAGE, "XY")]
    assert max(max(values) for name, values in series(trace, CPU_USAGE, ids, samples=500)[1].items()
               if not name.startswith("total")) == pytest.approx(100)
