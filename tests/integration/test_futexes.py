"""Futex calls: their views, table, findings and part in the critical path."""
import pytest

import ctf_writer
import perfetto_packets
from chart_client import paths
from ftrace_text import line, ns, switch, wake
from harness import command
from kernel_text import enter, leave, lost, painted, tick
from reading import select

STATISTICS = "StatisticsDataProvider:lttng.analysis.futex"
TABLE = "TableDataProvider:lttng.analysis.futex"
WAITERS = "lttng2.kernel.core.futex.uaddrvswaiter"
WAIT, WAKE, LOCK_PI, TIMED_WAIT = 128, 129, 134, 393
LOCK = 0x7f0000001000
CALLS = "select tid, address, operation, waits, dur, result from futex_calls order by ts"


def futex(at, tid, op, value=2, address=LOCK, cpu=0):
    return line(at, tid, "sys_enter_futex", f"uaddr: {address:#x}, op: {op:#x}, val: {value:#x}",
                cpu)


def call(start, end, tid, op, result=0, **arguments):
    return futex(start, tid, op, **arguments) + leave(end, tid, result, call="futex")


def counts(trace):
    return {path.split("/")[-1]: int(entry["labels"][5])
            for path, entry in paths(trace.entries(STATISTICS, "data")).items()
            if "/Total/" in path}


def test_the_views_have_the_operations_of_trace_compass_and_the_table_has_all(open_text):
    trace = open_text(call(0, 10, 5, WAIT) + call(20, 23, 5, WAKE, 1) + call(30, 37, 6, WAIT, -11)
                      + call(40, 90, 6, TIMED_WAIT, -110) + call(95, 96, 6, 1))
    assert counts(trace) == {"WAIT": 2, "WAKE": 1}
    assert select(trace, CALLS) == [
        (5, LOCK, "WAIT", 1, 10000, 0), (5, LOCK, "WAKE", 0, 3000, 1),
        (6, LOCK, "WAIT", 1, 7000, -11), (6, LOCK, "WAIT_BITSET", 1, 50000, -110),
        (6, LOCK, "WAKE", 0, 1000, 0)]
    [first] = trace.ask("table", TABLE, "lines", requested_table_index=0,
                        requested_table_count=1)["lines"]
    assert [cell["content"] for cell in first["cells"][2:8]] == [
        "10,000", "WAIT", f"name=t5, uaddr={LOCK}, thread=5", hex(LOCK), "5", "0"]


def test_each_address_has_a_row_for_each_waiter(open_text):
    trace = open_text(futex(0, 5, WAIT) + futex(5, 6, WAIT, cpu=1) + leave(10, 5, call="futex")
                      + call(12, 14, 5, WAKE) + tick(50))
    rows = {path: entry["id"] for path, entry in paths(trace.entries(WAITERS)).items()}
    assert list(rows) == ["trace", f"trace/{LOCK}", f"trace/{LOCK}/5", f"trace/{LOCK}/6"]
    states = trace.rows(WAITERS, rows.values())
    assert [painted(each) for each in states.values()] == [[(0, 10, "WAIT")], [(5, 50, "WAIT")]]
    assert trace.tooltip(WAITERS, rows[f"trace/{LOCK}/5"], ns(3))["Futex"] == hex(LOCK)


@pytest.mark.parametrize("number, args, is_futex", [
    (202, "7f0000001000, 80, 2", True), (98, "7f0000001000, 0, 2", True),
    (202, "5c3f28, 80, 0", True), (240, "b6001000, 0, 2", True), (422, "b6001000, 80, 2", True),
    (202, "10004, 0, 0", False), (98, "0, 7ffd00001000, 0", False),
    (240, "55ff61400000, 2, 0", False), (7, "7f0000001000, 80, 2", False)])
def test_a_numbered_call_is_known_by_its_arguments(open_text, number, args, is_futex):
    trace = open_text(enter(0, 5, number, args=args + ", 0, 0, 0") + leave(4, 5, call=number))
    assert select(trace, "select dur from futex_calls") == [(4000,)] * is_futex


def test_a_call_that_is_traced_twice_counts_once(open_text):
    trace = open_text(enter(0, 5, 202, args="7f0000001000, 80, 2, 0, 0, 0") + futex(1, 5, WAIT)
                      + leave(8, 5, call=202) + leave(9, 5, call="futex"))
    assert select(trace, "select dur from futex_calls") == [(7000,)]


@pytest.mark.parametrize("between", [lost(1), leave(5, 5, call="read"), enter(5, 5, "read")])
def test_an_exit_that_may_be_of_another_call_ends_nothing(open_text, between):
    trace = open_text(futex(0, 5, WAIT) + tick(1) + between + leave(9, 5, call="futex"))
    assert select(trace, CALLS) == []


@pytest.mark.parametrize("entry, exit", [("syscall_entry_futex", "syscall_exit_futex"),
                                         ("sys_futex", "exit_syscall")])
def test_an_lttng_call_is_of_the_thread_on_its_cpu_and_may_end_on_another(
        daemon, tmp_path, entry, exit):
    writer = ctf_writer.Trace({
        "sched_switch": "prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
                        "next_comm:comm next_tid:int next_prio:int",
        entry: "uaddr:hex op:int val:int", exit: "ret:long"}, "kernel",
        tracer_name="lttng-modules")

    def run(at, prev, next):
        return at, "sched_switch", f"t{prev}", prev, 20, 1, f"t{next}", next, 20
    trace = daemon.open(writer.write(
        tmp_path / "kernel",
        writer.packet(0, [(1, entry, LOCK, WAKE, 1), (2, exit, 0), run(10, 4, 5),
                          (20, entry, LOCK, WAIT, 2), run(30, 5, 6), (40, exit, 7)]),
        writer.packet(1, [run(50, 0, 5), (60, exit, 0)])))
    assert select(trace, CALLS) == [(5, LOCK, "WAIT", 1, 40, 0)]


@pytest.mark.parametrize("address", [LOCK, 0xb400007712345670], ids=["plain", "tagged"])
def test_perfetto_has_them_too(open_text, address):
    trace = open_text(perfetto_packets.trace(perfetto_packets.bundle(
        0, (100, 5, 329, {1: 98, 2: [address, WAIT, 2, 0, 0, 0]}), (170, 5, 330, {1: 98, 2: 0}))))
    assert select(trace, "select printf('%#x', address), op, dur from futex_calls") == [
        (hex(address), WAIT, 70)]


def in_report(at, op, value):
    return (line(at, 5, "sys_enter_futex", f"op={op} uaddr={LOCK:#x}" + f" val={value}" * value)
            + leave(at + 4, 5, call="futex"))


def in_newest_ftrace(at, op, value):
    entry = f"sys_futex(uaddr: {LOCK:#x} (0x450) tid: 1104, {op}" + f", val: {value}" * value + ")"
    return line(at, 5, "ENTRY", "").replace("ENTRY: ", entry) + leave(at + 4, 5, call="futex")


def in_strace(at, op, value):
    arguments = f"{LOCK:#x}, {op.replace('|FUTEX_PRIVATE_FLAG', '_PRIVATE')}" + ", 1" * value
    return f"5 1700000000.{at:06} futex({arguments}) = 0 <0.000004>\n"


@pytest.mark.parametrize("write", [in_report, in_newest_ftrace, in_strace])
def test_an_operation_may_be_printed_by_name(open_text, write):
    trace = open_text(
        write(0, "FUTEX_WAIT|FUTEX_PRIVATE_FLAG", 1) + write(10, "FUTEX_WAKE", 1)
        + write(20, "FUTEX_WAIT_BITSET|FUTEX_PRIVATE_FLAG|FUTEX_CLOCK_REALTIME", 1)
        + write(30, "FUTEX_LOCK_PI|FUTEX_PRIVATE_FLAG", 0) + write(40, "FUTEX_UNHEARD_OF", 1))
    assert select(trace, "select tid, address, op, dur from futex_calls order by ts") == [
        (5, LOCK, op, 4000) for op in (WAIT, 1, TIMED_WAIT, LOCK_PI)]


def turns(count=60, wait=2000, pause=100, op=WAIT, value=2, unlock=LOCK, threads=2):
    """Threads that wait for a futex, one after the other, and then wake one."""
    return "".join(call(at, at + wait, 5 + turn % threads, op, value=value)
                   + call(at + wait + 1, at + wait + 2, 5 + turn % threads, WAKE, address=unlock)
                   for turn in range(count) for at in [turn * (wait + pause)])


def findings(trace, **parameters):
    return trace.model("/findings", **parameters)["findings"]


def test_a_long_wait_in_strace_is_a_finding(open_text):
    trace = open_text(
        f"5 1700000000.000000 futex({LOCK:#x}, FUTEX_WAIT_PRIVATE, 2, NULL) = 0 <0.200000>\n"
        f"5 1700000000.300000 futex({LOCK:#x}, FUTEX_WAKE_PRIVATE, 1) = 0 <0.000010>\n")
    assert [(each["kind"], each["cost"], each["futex"]) for each in findings(trace)] == [
        ("lock_wait", 200000000, hex(LOCK))]


@pytest.mark.parametrize("text", [turns(), turns(op=LOCK_PI, value=0, unlock=LOCK + 8)])
def test_many_short_waits_for_a_lock_are_a_finding(open_text, text):
    trace = open_text(text)
    [finding] = findings(trace)
    assert (finding["kind"], finding["cost"], finding["futex"]) == (
        "lock_contention", 120000000, hex(LOCK))
    assert finding["title"] == ("t6 (6) and other threads waited 60 times for the lock at "
                                "0x7f0000001000, 120 ms in all within 125.9 ms.")
    assert findings(trace, requested_timerange={"start": ns(0), "end": ns(5000)}) == []


@pytest.mark.parametrize("text", [
    turns(count=15), turns(wait=20), turns(pause=20000), turns(value=0), turns(unlock=LOCK + 8),
    turns(threads=1), turns() + tick(60 * 10**6)],
    ids=["few", "brief", "rare", "condition", "no unlock", "one waiter", "long trace"])
def test_other_waits_are_no_finding(open_text, text):
    assert findings(open_text(text)) == []


def sleeping(waker):
    return (switch(0, 0, 5) + switch(0, 0, 6, cpu=1) + futex(10, 5, TIMED_WAIT) + switch(20, 5, 0)
            + waker + switch(110, 0, 5) + leave(120, 5, call="futex") + enter(130, 5, "read")
            + switch(140, 5, 0) + wake(190, 6, 5, cpu=1, flags="d..2") + switch(200, 0, 5))


@pytest.mark.parametrize("waker, step", [(wake(100, 6, 5, cpu=1, flags="d..2"), (6, "running")),
                                         (wake(100, 0, 5, flags="d.h2"), (5, "blocked"))])
def test_the_critical_path_names_the_futex(open_text, tmp_path, waker, step):
    path = open_text(sleeping(waker)).model("/explain", tid=5)["path"]
    assert [(each["tid"], each["state"], each["start"], each["end"], each["futex"])
            for each in path if "futex" in each] == [(*step, ns(20), ns(100), hex(LOCK))]
    printed = command("explain", tmp_path / "trace", "--thread", "5", data=tmp_path / "data")
    assert f"[for futex {LOCK:#x}]" in printed.stdout


def test_a_trace_without_futexes_lists_no_view_of_them(open_text):
    trace = open_text(enter(0, 5, "read") + leave(1, 5, call="read"))
    assert not [output for output in trace.outputs() if "futex" in output["id"]]
