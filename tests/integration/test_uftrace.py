"""uftrace data folders."""
import struct

import pytest

from harness import DATA
from reading import events, thread_names, totals

ENTRY, EXIT, LOST = 0, 1, 2
BASE = 0x550000000000
MAIN, WORK, LEAF = BASE + 0x1004, BASE + 0x1104, BASE + 0x1204
SYMBOLS = "".join(f"{address:016x} {symbol}\n" for address, symbol in [
    (0x1000, "T main"), (0x1100, "t work"), (0x1200, "P leaf"), (0x1300, "? __sym_end")])
TASKS = ('SESS timestamp=0.000000001 pid=7 sid=1 exename="/opt/demo"\n'
         "TASK timestamp=0.000000002 tid=7 pid=7\n")


def record(ts, type, depth, address, values=b"", order="<"):
    return struct.pack(order + "QQ", ts,
                       type | bool(values) << 2 | 5 << 3 | depth % 1024 << 6 | address << 16
                       ) + values


def call(address, start, end, depth=0, inside=b"", **options):
    return (record(start, ENTRY, depth, address, **options) + inside
            + record(end, EXIT, depth, address, **options))


def perf_record(type, ts, body=b"", flags=0, tid=7):
    return struct.pack("<IHH", type, flags, 24 + len(body)) + body + struct.pack("<IIQ", 7, tid, ts)


def info(text="", order="<", version=4):
    return (b"Ftrace!\0" + struct.pack(order + "IHBBQQ8x", version, 40, 1 + (order == ">"), 2, 0x63,
                                       0) + text.encode())


def map_line(path, base=BASE, build_id=""):
    return f"{base:x}-{base + 0x9000:x} r-xp 00000000 00:00 0     {path}{build_id}\n"


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, contents in {"info": info(), "task.txt": TASKS, "demo.sym": SYMBOLS,
                               "sid-1.map": map_line("/opt/demo"), **files}.items():
            (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str)
                                          else contents)
        return tmp_path
    return write


@pytest.mark.parametrize("order", "<>")
def test_calls_are_named_from_the_symbol_files(daemon, folder, order):
    # The first time is also how gzip begins.
    trace = daemon.open(folder({
        "info": info("osinfo:hostname=box\n", order),
        "7.dat": call(MAIN, 0x088b1f, 600_000, 0, call(WORK, 570_000, 580_000, 1, order=order),
                      order=order)}))
    assert trace.calls() == [("7", 0, "main", 0x088b1f, 600_000),
                             ("7", 1, "work", 570_000, 580_000)]
    assert (trace.info["nbEvents"], trace.warnings, thread_names(trace)) == (4, {}, {7: "demo"})
    assert trace.properties["hostname"] == "box"
    assert trace.output("flamechart:org.eclipse.tracecompass.incubator.uftrace.analysis.callstack")


def test_symbols_may_have_sizes(daemon, folder):
    trace = daemon.open(folder({
        "demo.sym": "# symbols: 2\n0000000000001000 00000010 T main\n"
                    "0000000000001100 00000002 t work\n",
        "7.dat": call(MAIN, 10, 40, 0, call(WORK, 20, 30, 1))}))
    assert totals(trace) == {("main",): 30, ("main", hex(WORK)): 10}
    assert list(trace.warnings) == ["unknown_address"]


def test_a_fork_inherits_its_parents_symbols_until_it_execs(daemon, folder):
    trace = daemon.open(folder({
        "task.txt": TASKS + "FORK timestamp=0.000000015 pid=8 ppid=7\n"
                            'SESS timestamp=0.000000040 pid=8 sid=2 exename="/bin/demo"\n',
        "demo.sym": "# path name: /opt/demo\n" + SYMBOLS,
        "sid-2.map": map_line("/bin/demo", build_id=" build-id:abcdef"),
        "demo-abcd.sym": "0000000000001000 T other_main\n", "7.dat": call(MAIN, 10, 90),
        "8.dat": record(20, EXIT, 1, LEAF) + record(30, ENTRY, 1, WORK) + call(MAIN, 50, 60)}))
    assert (trace.calls(), trace.warnings) == (
        [("7", 0, "main", 10, 90), ("8", 0, "other_main", 50, 60), ("8", 0, "work", 30, 50)], {})


def test_time_off_the_cpu_is_a_call_and_an_exit_ends_the_others(daemon, folder):
    trace = daemon.open(folder({
        "7.dat": record(10, ENTRY, 0, MAIN) + call(WORK, 20, 50, 1), "8.dat": call(LEAF, 10, 99),
        "perf-cpu0.dat": perf_record(14, 5) + perf_record(14, 25, flags=1 << 13)
        + perf_record(3, 45, struct.pack("<II8s", 7, 7, b"renamed")),
        "perf-cpu1.dat": perf_record(14, 40) + perf_record(4, 60, struct.pack("<4IQ", *[7] * 5))}))
    assert totals(trace) == {("main",): 50, ("main", "work"): 30, ("leaf",): 89,
                             ("main", "work", "linux:schedule"): 15}
    assert (thread_names(trace)[7], trace.warnings) == ("renamed", {})


def test_depths_repair_the_stack_after_lost_records(daemon, folder):
    trace = daemon.open(folder({"7.dat": call(
        MAIN, 10, 90, 0, record(20, ENTRY, 1, WORK) + call(LEAF, 30, 40, 2) + record(0, LOST, 0, 6)
        + call(LEAF, 60, 70, 1))}))
    assert totals(trace) == {("main",): 80, ("main", "work"): 20, ("main", "work", "leaf"): 10,
                             ("main", "leaf"): 10}
    assert set(trace.warnings) == {"lost_events", "missing_end"}


def test_stacks_may_be_deeper_than_the_depth_field(daemon, folder):
    records = b""
    for depth in reversed(range(1100)):
        records = call(WORK, 10 + depth, 9000 - depth, depth, records)
    later = b"".join(call(LEAF, ts, ts + 1) for ts in range(10_000, 20_000, 2))
    trace = daemon.open(folder({"7.dat": records + later}))
    assert (max(map(len, trace.graph())), trace.warnings) == (1100, {})


@pytest.mark.parametrize("name", ["auto-arguments", "spec-arguments"])
def test_a_real_recording_has_its_arguments_and_its_opened_library(daemon, name):
    trace = daemon.open(DATA / "uftrace" / name)
    values = {(kind, fields.pop("func", None), fields.pop("depth", None)): fields
              for kind, fields in events(trace)}
    assert values.items() >= {
        ("entry", "add", 1): {"arg1": 2, "arg2": -5}, ("exit", "add", 1): {"retval": -3},
        ("entry", "half", 1): {"fparg1": 3.0}, ("exit", "half", 1): {"retval": 1.5},
        ("entry", "measure", 1): {"arg1": "hello, world", "arg2": "x"},
        ("entry", "malloc", 1): {"arg1": 10}, ("exit", "plug", 1): {}}.items()
    assert trace.warnings == {}
    assert name == "auto-arguments" or values["read:proc/statm", None, None]["vmrss_kb"] == 8052


@pytest.mark.parametrize("specs", ["", "argspec:work@arg1\n"], ids=["unknown", "wrong"])
def test_values_without_their_specs_are_kept_as_bytes(daemon, folder, specs):
    values = struct.pack("<3Q", 1, 25, 0x28)
    trace = daemon.open(folder({"info": info(specs),
                                "7.dat": call(WORK, 20, 30, values=values)}))
    assert [fields["data"] for _, fields in events(trace)] == [values.hex()] * 2
    assert trace.calls() == [("7", 0, "work", 20, 30)]


def test_damage_is_skipped_and_placed(daemon, folder):
    trace = daemon.open(folder({
        "7.dat": call(WORK, 10, 20) + b"\xff" * 24 + call(LEAF, 30, 40) + b"\x01" * 5,
        "perf-cpu0.dat": bytes(64)}))
    assert totals(trace) == {("work",): 10, ("leaf",): 10}
    assert "byte 32:" in trace.warnings["damaged_record"]
    assert trace.warnings["damaged_record"].endswith(": in 7.dat")
    assert "byte 88:" in trace.warnings["cut_record"]
    assert trace.warnings["cut_record"].endswith(": in 7.dat")
    assert "perf-cpu0.dat" in trace.warnings["damaged_scheduling"]


@pytest.mark.parametrize("files, cause", [
    ({}, "holds no records"), ({"7.dat": b"", "info": info(version=9)}, "version 9"),
    ({"7.dat": b"", "info": info()[:20]}, "cut short")], ids=["empty", "version", "cut"])
def test_a_folder_that_cannot_be_read_says_why(daemon, folder, files, cause):
    assert cause in daemon.submit(folder(files)).wait().properties["error"]
