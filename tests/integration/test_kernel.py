"""Thread Status, Thread Wakeups and Resources Status."""
import pytest

from ftrace_text import busy, line, ns, switch, wake
from harness import RESOURCES, THREAD_STATUS, style_key
from kernel_text import (arrows, enter, fork, irq, leave, migrate, resource, resources, softirq,
                         statuses, thread_entry, tick)
from reading import select

USER, CALL, BLOCKED, QUEUED = "Usermode", "System call", "Wait blocked", "Wait for CPU"
WAKEUPS = "tracewell.kernel.wakeups"


@pytest.fixture
def trace_of(open_text):
    return lambda *lines: open_text("".join(lines))


def tooltip(trace, tid, at):
    return trace.tooltip(THREAD_STATUS, thread_entry(trace, tid), ns(at))


def test_every_scheduler_state_has_its_status_and_keeps_its_letters(trace_of):
    expected = {"R": QUEUED, "R+": QUEUED, "K": "Wait", "W": "Wait", "Z": None, "X": None,
                "x": None, **dict.fromkeys(("S", "D", "D|K", "D|W", "I", "T", "t", "P"), BLOCKED)}
    trace = trace_of(*(switch(0, 0, 1 + n, "R", cpu=n) for n in range(len(expected))),
                     *(switch(10, 1 + n, 0, letters, cpu=n) for n, letters in enumerate(expected)),
                     tick(20))
    for n, (letters, status) in enumerate(expected.items()):
        assert statuses(trace, 1 + n) == [(0, 10, USER)] + [(10, 20, status)] * bool(status)
        assert tooltip(trace, 1 + n, 15) == {"CPU": str(n), "Scheduler state": letters,
                                             **({"Status": status} if status else {})}


def test_every_style_that_a_row_uses_is_defined(sample):
    for output in (THREAD_STATUS, RESOURCES, WAKEUPS):
        styles = sample.model(f"/outputs/{sample.output(output)}/style")["styles"]
        rows = sample.rows(output, [entry["id"] for entry in sample.entries(output)], 500)
        used = {style_key(each) for part in (*rows.values(), sample.arrows(output, 50))
                for each in part} - {None}
        assert len(used) >= 5 and used <= styles.keys()


def test_the_first_of_waking_and_wakeup_ends_the_sleep(trace_of):
    trace = trace_of(switch(0, 1, 2), wake(10, 2, 1, flags="d..2."),
                     wake(12, 2, 1, event="sched_wakeup"), switch(20, 2, 1), tick(30))
    assert statuses(trace, 1) == [(0, 10, BLOCKED), (10, 20, QUEUED), (20, 30, USER)]
    assert tooltip(trace, 1, 5) == {"Status": BLOCKED, "CPU": "0", "Scheduler state": "S",
                                    "Woken by": "t2 (2)"}


def test_neither_a_wakeup_nor_a_migration_takes_a_thread_off_its_cpu(trace_of):
    trace = trace_of(switch(0, 0, 1), wake(5, 2, 1, cpu=1), migrate(6, 2, 1, 3, cpu=1), tick(9))
    assert statuses(trace, 1) == [(0, 9, USER)]


def test_a_migration_changes_the_run_queue(trace_of):
    trace = trace_of(switch(0, 1, 2, "R+"), migrate(5, 2, 1, 3), tick(9))
    assert [tooltip(trace, 1, at)["CPU"] for at in (4, 5)] == ["0", "3"]


def test_a_migration_wakes_nobody(trace_of):
    trace = trace_of(switch(0, 1, 2), migrate(2, 2, 1, 3), wake(7, 2, 1), tick(9))
    assert statuses(trace, 1) == [(0, 7, BLOCKED), (7, 9, QUEUED)]


def test_a_later_event_revives_a_thread_that_seemed_dead(trace_of):
    trace = trace_of(switch(0, 1, 0, "x"), wake(5, 0, 1), switch(7, 0, 1), tick(9))
    assert statuses(trace, 1) == [(5, 7, QUEUED), (7, 9, USER)]


@pytest.mark.parametrize("order", [1, -1])
def test_two_cpus_may_report_a_move_in_either_order(trace_of, order):
    trace = trace_of(switch(0, 0, 1), *[switch(5, 1, 0, "R"), switch(5, 0, 1, cpu=1)][::order],
                     tick(9))
    assert statuses(trace, 1) == [(0, 5, USER), (5, 9, USER)]
    assert trace.runs() == [(0, 1, ns(0), ns(5)), (1, 1, ns(5), ns(9))]


def test_a_blocked_reason_goes_with_the_sleep_before_it(trace_of):
    trace = trace_of(switch(0, 1, 2, "D"), wake(5, 2, 1),
                     line(5, 2, "sched_blocked_reason", "pid=1 iowait=1 caller=wait_on_page"),
                     switch(6, 2, 1), switch(8, 1, 2), tick(9))
    assert tooltip(trace, 1, 2).items() >= {"Blocked in": "wait_on_page", "I/O wait": "yes"}.items()
    assert "Blocked in" not in tooltip(trace, 1, 8)


def test_a_system_call_resumes_after_a_sleep(trace_of):
    trace = trace_of(switch(0, 0, 1), enter(2, 1, "read"), switch(4, 1, 0), switch(6, 0, 1),
                     leave(8, 1), tick(9))
    assert statuses(trace, 1) == [(0, 2, USER), (2, 4, CALL, "read"), (4, 6, BLOCKED),
                                  (6, 8, CALL, "read"), (8, 9, USER)]
    assert tooltip(trace, 1, 3) == {"Status": CALL, "CPU": "0", "System call": "read"}
    assert resource(trace, "CPU 0 States") == [
        (0, 2, USER, "t1"), (2, 4, CALL, "read"), (4, 6, "Idle"), (6, 8, CALL, "read"),
        (8, 9, USER, "t1")]


@pytest.mark.parametrize("clone, expected", [
    (56, ["rename", "futex", "clone3", "syscall 400", "clone"]),
    (220, ["fsync", "accept", "clone3", "syscall 400", "clone"]),
    (120, ["syscall 82", "syscall 202", "syscall 435", "syscall 400", "syscall 120"]),
])
def test_the_call_that_forks_tells_how_calls_are_numbered(trace_of, clone, expected):
    trace = trace_of(*(enter(at, 1, call) for at, call in enumerate((82, 202, 435, 400, clone))),
                     fork(5, 1, 2), switch(6, 1, 2), leave(7, 2), tick(8))
    assert [state[3] for state in statuses(trace, 1) if state[2] == CALL] == expected
    assert statuses(trace, 2) == [(5, 6, QUEUED), (6, 7, CALL, expected[-1]), (7, 8, USER)]


@pytest.mark.parametrize("architecture, name", [
    ("x86_64", "uname"), ("aarch64", "read"), ("ppc64le", "syscall 63")])
def test_a_known_architecture_names_numbered_calls(trace_of, architecture, name):
    trace = trace_of(
        f"# ========\n# captured on    : today\n# arch : {architecture}\n# ========\n",
        "t1     1 [000] 100.000000: raw_syscalls:sys_enter: NR 63 (0, 0, 0, 0, 0, 0)\n",
        "t1     1 [000] 100.000005:  raw_syscalls:sys_exit: NR 63 = 0\n")
    assert statuses(trace, 1) == [(0, 5, CALL, name)]


def test_a_thread_resumes_only_when_the_outermost_interrupt_ends(trace_of):
    trace = trace_of(switch(0, 0, 1), enter(1, 1, "read"), softirq(2, 1, "raise", 3),
                     softirq(3, 1, "entry", 3), irq(4, 1, "entry"), softirq(5, 1, "raise", 3),
                     irq(6, 1, "exit"), softirq(7, 1, "exit", 3), tick(9))
    assert statuses(trace, 1)[1:] == [(1, 3, CALL, "read"), (3, 7, "Interrupt"),
                                      (7, 9, CALL, "read")]
    assert resource(trace, "CPU 0 States")[2:5] == [(3, 4, "Soft Irq"), (4, 6, "Interrupt"),
                                                    (6, 7, "Soft Irq")]
    assert resource(trace, "CPU 0 States/SOFT_IRQ 3 NET_RX") == [
        (2, 3, "Soft Irq raised"), (3, 7, "Soft Irq"), (7, 9, "Soft Irq raised")]


def test_lost_interrupt_events_do_no_lasting_harm(trace_of):
    trace = trace_of(switch(0, 0, 1), irq(1, 1, "exit"), irq(2, 1, "entry"), switch(4, 1, 2),
                     tick(9))
    assert statuses(trace, 1)[:2] == [(0, 2, USER), (2, 4, "Interrupt")]
    assert statuses(trace, 2) == [(4, 9, USER)]
    assert resource(trace, "IRQ 24 eth0") == [(2, 4, "Interrupt")]


def test_a_vector_has_a_row_on_each_cpu_and_one_over_all(trace_of):
    trace = trace_of(irq(1, 0, "entry", cpu=10), irq(2, 0, "entry", cpu=2),
                     irq(3, 0, "exit", cpu=10), irq(4, 0, "exit", cpu=2), tick(9, cpu=2))
    assert [path for path in resources(trace) if path.strip()] == [
        "CPU 2 Threads", "CPU 2 States", "CPU 2 States/IRQ 24 eth0",
        "CPU 10 Threads", "CPU 10 States", "CPU 10 States/IRQ 24 eth0",
        "IRQ 24 eth0", "IRQ 24 eth0/CPU 2 States", "IRQ 24 eth0/CPU 10 States"]
    assert resource(trace, "IRQ 24 eth0") == [(1, 4, "Interrupt")]
    assert resource(trace, "IRQ 24 eth0/CPU 10 States") == [(1, 3, "Interrupt")]


def test_a_devices_irq_is_not_the_x86_vector_of_its_number(trace_of):
    trace = trace_of(line(1, 0, "local_timer_entry", "vector=236"),
                     line(2, 0, "local_timer_exit", "vector=236"),
                     irq(3, 0, "entry", 236, "nvme"), irq(5, 0, "exit", 236), tick(9))
    assert resource(trace, "VECTOR 236 local_timer") == [(1, 2, "Interrupt")]
    assert resource(trace, "CPU 0 States/IRQ 236 nvme") == [(3, 5, "Interrupt")]
    assert select(trace, "select kind, vector, name from interrupts order by ts") == [
        ("vector", 236, "local_timer"), ("irq", 236, "nvme")]


def test_devices_that_share_an_irq_keep_their_names(trace_of):
    trace = trace_of(irq(1, 0, "entry", 16, "usb"), irq(2, 0, "exit", 16),
                     irq(2, 0, "entry", 16, "sound"), irq(5, 0, "exit", 16), tick(9))
    assert resource(trace, "IRQ 16 usb") == [(1, 2, "Interrupt")]
    assert select(trace, "select vector, name, dur from interrupts order by ts") == [
        (16, "usb", 1000), (16, "sound", 3000)]


def test_a_cpu_shows_its_thread_even_before_its_first_switch(trace_of):
    trace = trace_of(wake(0, 1, 2), switch(3, 1, 0), switch(5, 0, 2), tick(9))
    assert resource(trace, "CPU 0 Threads") == [(0, 3, "thread", "t1 (1)"),
                                                (5, 9, "thread", "t2 (2)")]
    assert trace.tooltip(RESOURCES, resources(trace)["CPU 0 Threads"], ns(6)) == {
        "TID": "2", "Process": "t2"}


def test_frequency_is_drawn_to_scale_on_the_cpu_that_it_names(trace_of):
    trace = trace_of(line(0, 0, "cpu_frequency", "state=600000 cpu_id=1"),
                     line(4, 0, "cpu_frequency", "state=2400000 cpu_id=1"), tick(9))
    row = resources(trace)["CPU 1 Frequency"]
    assert "CPU 0 Frequency" not in resources(trace)
    assert [(state["label"], state["style"]["values"]["height"])
            for state in trace.rows(RESOURCES, [row])[row]] == [("600 MHz", 0.25), ("2.4 GHz", 1)]
    assert trace.tooltip(RESOURCES, row, ns(5)) == {"Frequency": "2.4 GHz"}


def test_cpu_arrows_join_runs_across_idle_time_and_runs_of_no_length(trace_of):
    trace = trace_of(switch(0, 0, 1), switch(2, 1, 2), switch(4, 2, 0), switch(4, 0, 9, cpu=1),
                     switch(6, 0, 3), switch(7, 3, 4), switch(7, 4, 1), tick(9))
    assert arrows(trace, THREAD_STATUS) == [(1, 2, 2, 2), (2, 3, 4, 6), (3, 1, 7, 7)]


def test_wakeup_arrows_run_from_the_waker_to_the_run(trace_of):
    trace = trace_of(switch(0, 0, 1), wake(1, 1, 2), wake(2, 1, 3, flags="d.h."),
                     switch(4, 1, 2), switch(5, 2, 3), wake(6, 3, 1), switch(8, 3, 1), tick(9))
    assert arrows(trace, WAKEUPS) == [(1, 2, 1, 4), (3, 1, 6, 8)]


def test_too_many_wakeup_arrows_are_spread_over_the_range(open_text):
    trace = open_text("".join(busy(6000)))
    whole, few = arrows(trace, WAKEUPS), arrows(trace, WAKEUPS, 20)
    assert len(whole) > 500 and set(few) <= set(whole)
    assert arrows(trace, WAKEUPS, len(whole)) == whole
    assert 19 <= len(few) <= 40
    assert max(b[3] - a[3] for a, b in zip(few, few[1:])) < whole[-1][3] / 10


def test_a_trace_without_kernel_events_has_none_of_these_views(trace_of):
    trace = trace_of(line(0, 1, "tracing_mark_write", "B|1|f"), tick(5))
    assert not [output for output in trace.outputs()
                if "os.linux" in output["id"] or output["id"] == WAKEUPS]
