"""LTTng's CTF traces."""
import struct
import tarfile

import pytest

import babeltrace
from chart_client import Table
from call_traces import Ust
from ctf_writer import EPOCH_NS, HEADER_BYTES, PAGE, UST_CONTEXT, Trace
from harness import DATA, FLAME_CHART, THREAD_STATUS, metadata, style_key
from reading import select

ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
KERNEL = {
    "sched_switch": "prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
                    "next_comm:comm next_tid:int next_prio:int",
    "lttng_statedump_process_state": "tid:int pid:int ppid:int name:comm status:int",
    "syscall_entry_read": "fd:int", "syscall_exit_read": "ret:long",
    "compat_syscall_entry_read": "fd:int", "compat_syscall_exit_read": "ret:long",
    "sys_exit": "code:int", "sys_read": "fd:int", "exit_syscall": "ret:long",
}


@pytest.fixture(autouse=True)
def babeltrace_agrees(daemon, monkeypatch):
    """On each trace that a test opens, unless it is damaged: Babeltrace hangs on some of those."""
    def open_and_compare(folder, open_it=daemon.open):
        trace = open_it(folder)
        if not trace.warnings.keys() & {"damaged_data", "cut_short", "unsearched_folder"}:
            assert not babeltrace.compare(folder, select(trace, babeltrace.QUERY))
        return trace
    monkeypatch.setattr(daemon, "open", open_and_compare)


def kernel(release="5.10.0", **options):
    return Trace(KERNEL, "kernel", kernel_release=release, **options)


def switch(time, prev, following, state=1):
    return time, "sched_switch", f"t{prev}", prev, 20, state, f"t{following}", following, 20


def ticks(**options):
    return Trace({"tick": "n:int"}, **options)


def tick_packets(trace, cpu, count=3):
    """Each has 10 events of 10 bytes."""
    return [trace.packet(cpu, [(1000 * p + 10 * n + cpu, "tick", n) for n in range(10)])
            for p in range(count)]


def cells(experiment, *columns):
    return [line[1:] for line in Table(experiment).lines(1000, *columns, requested_table_index=0)]


def thread(experiment, tid):
    entry, = (entry for entry in experiment.entries(THREAD_STATUS)
              if str(metadata(entry, "TID")) == str(tid))
    return entry


def states(experiment, tid):
    row = thread(experiment, tid)["id"]
    return [(style_key(state), state.get("label"), state["start"] - EPOCH_NS)
            for state in experiment.rows(THREAD_STATUS, [row])[row] if "style" in state]


def calls(experiment):
    return [(tid, depth, name, start - EPOCH_NS, end - EPOCH_NS)
            for tid, depth, name, start, end in experiment.calls()]


def refusal(daemon, folder):
    return daemon.submit(folder).wait().properties["error"]


def test_perf_may_give_the_cpu_in_each_event(daemon, tmp_path):
    name = "sched:sched_switch"
    trace = Trace({name: "perf_cpu:int " + KERNEL["sched_switch"].replace("_tid", "_pid")},
                  "kernel", tracer_name="perf")
    trace.write(tmp_path, trace.packet(0, [(time, name, 3, *rest) for time, _, *rest in
                                           (switch(10, 0, 5), switch(30, 5, 0))]))
    assert daemon.open(tmp_path).runs() == [(3, 5, EPOCH_NS + 10, EPOCH_NS + 30)]


def test_a_real_session_opens_from_its_top_folder(daemon, tmp_path):
    with tarfile.open(DATA / "shop-lttng-start.tar.gz") as archive:
        archive.extractall(tmp_path)
    (tmp_path / "shop.nm").write_text("00000000000028e6 T main\n0000000000009000 T _end\n")
    trace = daemon.open(tmp_path / "shop")
    assert trace.info["nbEvents"] == 2744
    assert trace.whole == {"start": 1798195436025722232, "end": 1798195436289220949}
    assert (trace.properties["format"], trace.properties["hostname"]) == ("ctf", "vm")
    assert trace.output(FLAME_CHART).endswith(
        ":org.eclipse.linuxtools.lttng2.ust.analysis.callstack")
    graph = trace.graph()
    assert sum(node["calls"] for node in graph.values()) == 1347
    assert ("main",) in graph, "bin_info gives the base of a position-independent program"


@pytest.mark.parametrize("order", "<>")
def test_kernel_events_give_runs_and_name_their_thread(daemon, tmp_path, order):
    ctf = kernel("6.1.0-9-amd64", order=order)
    trace = daemon.open(ctf.write(
        tmp_path,
        ctf.packet(0, [switch(10, 0, 7), (20, "syscall_entry_read", 3), switch(40, 7, 0)]),
        ctf.packet(1, [switch(15, 0, 8), switch(30, 8, 0)])))
    assert [(cpu, tid, start - EPOCH_NS, end - EPOCH_NS) for cpu, tid, start, end in trace.runs()
            ] == [(0, 7, 10, 40), (1, 8, 15, 30)]
    assert cells(trace, "CPU", "TID") == [
        ("0", "0"), ("1", "0"), ("0", "7"), ("1", "8"), ("0", "7")]
    assert set(cells(trace, "Contents")[3][0].split(", ")) == {
        "prev_comm=t8", "prev_tid=8", "prev_prio=20", "prev_state=1", "next_comm=t0", "next_tid=0",
        "next_prio=20"}
    assert trace.properties["kernel_release"] == "6.1.0-9-amd64"
    assert trace.properties["architecture"] == "x86_64" and trace.warnings == {}


@pytest.mark.parametrize("entry, leave, name", [
    ("syscall_entry_read", "syscall_exit_read", "read"), ("sys_read", "exit_syscall", "read"),
    ("compat_syscall_entry_read", "compat_syscall_exit_read", "read"),
    ("sys_exit", "exit_syscall", "exit")])
def test_system_calls_of_each_lttng_version(daemon, tmp_path, entry, leave, name):
    ctf = kernel()
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(0, [
        switch(10, 0, 7), (20, entry, 3), (30, leave, 0), switch(40, 7, 0)])))
    assert states(trace, 7)[1:3] == [("System call", name, 20), ("Usermode", None, 30)]


@pytest.mark.parametrize("release, bits, after", [
    ("3.10.0", 64, []), ("3.10.0", 1024, ["Wait for CPU"]), ("4.4.0", 1026, ["Wait blocked"]),
    ("4.15.0", 4096, ["Wait for CPU"]), ("5.10.0", 64, ["Wait blocked"])])
def test_a_numeric_state_is_read_by_its_kernel(daemon, tmp_path, release, bits, after):
    ctf = kernel(release)
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(0, [
        switch(10, 0, 7), switch(20, 7, 8, bits), switch(30, 8, 0)])))
    assert [key for key, _, _ in states(trace, 7)] == ["Usermode", *after]


def test_the_statedump_gives_names_processes_parents_and_states(daemon, tmp_path):
    ctf, dump = kernel(), "lttng_statedump_process_state"
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(0, [
        switch(5, 0, 9), (10, dump, 1, 1, 0, "init", 5), (11, dump, 20, 20, 1, "server", 2),
        (12, dump, 21, 20, 1, "sixteen letters!", 5), switch(30, 9, 0)])))
    assert trace.info["nbEvents"] == 5
    assert [[str(metadata(thread(trace, tid), key)) for key in ("Exec_Name", "PID", "PTID")]
            for tid in (20, 21)] == [["server", "20", "1"], ["sixteen letters!", "20", "20"]]
    assert states(trace, 20) == [("Wait for CPU", None, 11)]
    assert states(trace, 9) == [("Usermode", None, 5)]


@pytest.mark.parametrize("provider, exit_fields", [
    ("lttng_ust_cyg_profile", "addr:hex"), ("lttng_ust_cyg_profile_fast", "")])
def test_function_events_are_calls_by_address(daemon, tmp_path, provider, exit_fields):
    entry, leave = provider + ":func_entry", provider + ":func_exit"
    ctf = Trace({entry: "addr:hex", leave: exit_fields}, context="vtid:int procname:procname")
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(0, [
        (time, name, 5, "app", *([address] if name == entry or exit_fields else []))
        for time, name, address in
        [(10, entry, 0xA0), (20, entry, 0xB0), (30, leave, 0xB0), (40, leave, 0xA0)]])))
    assert calls(trace) == [("5", 0, "0xa0", 10, 40), ("5", 1, "0xb0", 20, 30)]
    assert "app-5" in [entry["labels"][0] for entry in trace.entries(FLAME_CHART)]


def test_calls_that_name_no_thread_say_how_to_record_it(daemon, tmp_path):
    ctf = Trace({ENTRY: "addr:hex"})
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(0, [(1, ENTRY, 0xA0)])))
    assert "add-context" in trace.warnings["calls_without_thread"]


def test_fields_of_every_type_are_kept(daemon, tmp_path):
    ctf = Trace({"all": "a:int b:unsigned c:hex d:string e:bytes f:double "
                        "g:colour h:colour i:pair"}, context="ip:hex")
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(0, [
        (1, "all", 0x10, -1, 2**64 - 1, 255, "héllo", [1, 2], 0.5, 2, 9, (-3, b"ab"))])))
    assert cells(trace, "Contents") == [(
        "a=-1, b=18446744073709551615, c=0xff, d=héllo, size=2, e=[1,2], f=0.5, g=GREEN, h=9, "
        'i={"x":-3,"tag":"ab"}, context.ip=0x10',)]


def test_time_may_step_back_within_a_stream(daemon, tmp_path):
    ctf = ticks()
    trace = daemon.open(ctf.write(tmp_path, ctf.packet(
        0, [(10, "tick", 1), (30, "tick", 3), (20, "tick", 2), (40, "tick", 4)], extended=True)))
    assert cells(trace, "Contents") == [("n=1",), ("n=2",), ("n=3",), ("n=4",)]
    assert trace.warnings == {}


def test_discarded_events_and_packets_are_counted(daemon, tmp_path):
    ctf = ticks()
    trace = daemon.open(ctf.write(tmp_path, b"".join([
        ctf.packet(0, [(10, "tick", 0)]), ctf.packet(0, [(20, "tick", 0)], discarded=5),
        ctf.packet(0, [(30, "tick", 0)], discarded=12),
        ctf.packet(0, [(40, "tick", 0)], discarded=12, skipped=2)])))
    assert trace.info["nbEvents"] == 4
    assert trace.warnings["lost_events"].startswith(f"12, first at time {EPOCH_NS + 20}:")
    assert trace.warnings["lost_events_uncounted"].startswith("1,")


def test_a_count_of_discarded_events_that_is_reset_is_not_believed(daemon, tmp_path):
    ctf = ticks()
    trace = daemon.open(ctf.write(tmp_path, b"".join(
        ctf.packet(0, [(time, "tick", 0)], discarded=count)
        for time, count in [(10, 0), (20, 5), (30, 2)])))
    assert trace.warnings["lost_events"].startswith("5,")
    assert trace.warnings["lost_events_uncounted"].startswith("1,")


def test_a_session_of_kernel_and_user_space_opens_as_one(daemon, tmp_path):
    system, user = kernel(), Trace({ENTRY: "addr:hex", EXIT: "addr:hex"}, context=UST_CONTEXT)
    system.write(tmp_path / "kernel", system.packet(0, [switch(10, 0, 7), switch(40, 7, 0)]))
    user.write(tmp_path / "ust/uid/1000/64-bit", user.packet(
        0, [(20, ENTRY, 7, 7, "t7", 0xA0), (30, EXIT, 7, 7, "t7", 0xA0)]))
    trace = daemon.open(tmp_path)
    assert calls(trace) == [("7", 0, "0xa0", 20, 30)]
    assert states(trace, 7) == [("Usermode", None, 10)]
    assert int(metadata(thread(trace, 7), "PID")) == 7 and trace.warnings == {}


def test_overlapping_snapshots_of_one_trace_give_each_event_once(daemon, tmp_path):
    ctf = ticks()
    packets = tick_packets(ctf, 0)
    ctf.write(tmp_path / "snapshot-1", b"".join(packets[:2]))
    ctf.write(tmp_path / "snapshot-2", b"".join(packets[1:]))
    assert daemon.open(tmp_path).info["nbEvents"] == 30


def test_traces_of_several_hosts_in_one_folder_are_warned_of(daemon, tmp_path):
    for host in "ab":
        ctf = ticks(hostname=host, error="from the trace")
        ctf.write(tmp_path / host, *tick_packets(ctf, 0, 1))
    assert "'b'" in daemon.open(tmp_path).warnings["several_hosts"]


@pytest.mark.parametrize("digits, is_noted", [("aa", True), ("ab", False), ("00", False)])
def test_a_clock_that_all_streams_share_is_a_property(daemon, tmp_path, digits, is_noted):
    for number, digit in enumerate(digits):
        uuid = "-".join(digit * count for count in (8, 4, 4, 4, 12))
        metadata = Ust().call(number, 1).write(tmp_path / str(number)) / "metadata"
        metadata.write_text(metadata.read_text().replace("freq =", f'uuid = "{uuid}"; freq ='))
    properties = daemon.open(tmp_path).info["traces"][0]["properties"]
    assert properties.get("clock_uuid") == (uuid if is_noted else None)


def test_a_linked_folder_is_not_left_out_silently(daemon, tmp_path):
    ctf = ticks()
    for name in "session/kernel", "elsewhere":
        ctf.write(tmp_path / name, *tick_packets(ctf, 0, 1))
    (tmp_path / "session/ust").symlink_to(tmp_path / "elsewhere")
    trace = daemon.open(tmp_path / "session")
    assert trace.info["nbEvents"] == 10
    assert trace.warnings["unsearched_folder"].endswith("'ust' is a link")


def test_threads_of_another_host_stay_apart(daemon, tmp_path):
    for host, start in ("a", 10), ("b", 20):
        user = Trace({ENTRY: "addr:hex", EXIT: "addr:hex"}, context=UST_CONTEXT, hostname=host)
        user.write(tmp_path / host, user.packet(
            0, [(start, ENTRY, 7, 7, "t7", 0xA0), (3 * start, EXIT, 7, 7, "t7", 0xA0)]))
    assert select(daemon.open(tmp_path), "select tid, dur from calls order by ts") == [
        (7, 20), ("7 on b", 40)]


def test_the_kernels_of_two_hosts_are_not_mixed(daemon, tmp_path):
    for host in "ab":
        system = kernel(hostname=host)
        system.write(tmp_path / host, system.packet(0, [switch(10, 0, 7)]))
    assert "kernels of 'a' and 'b'" in daemon.submit(tmp_path).wait().properties["error"]
    apart = daemon.post("/experiments", paths=[str(tmp_path)])
    assert [trace["name"] for trace in apart["traces"]] == ["a", "b"]


@pytest.mark.parametrize("left, events", [(20, 0), (HEADER_BYTES + 35, 3), (PAGE - 100, 10)])
def test_a_cut_stream_gives_every_whole_event(daemon, tmp_path, left, events):
    ctf = ticks()
    trace = daemon.open(ctf.write(tmp_path, b"".join(tick_packets(ctf, 0))[:2 * PAGE + left],
                                  b"".join(tick_packets(ctf, 1))))
    assert trace.info["nbEvents"] == 50 + events
    assert trace.warnings["cut_short"].startswith(
        f"1, first at byte {2 * PAGE + left}: the end of the trace is missing: 'channel_0'")


@pytest.mark.parametrize("junk", [bytes(PAGE), b"\xc1\x1f\xfc\xc1" * 999], ids=["zeros", "magic"])
def test_reading_goes_on_after_a_packet_that_is_destroyed(daemon, tmp_path, junk):
    ctf = ticks()
    first, _, last = tick_packets(ctf, 0)
    trace = daemon.open(ctf.write(tmp_path, first + junk + last))
    assert trace.info["nbEvents"] == 20
    assert trace.warnings["damaged_data"].startswith(f"1, first at byte {PAGE}:")


def test_an_event_that_cannot_be_decoded_ends_only_its_packet(daemon, tmp_path):
    ctf = ticks()
    stream = bytearray(b"".join(tick_packets(ctf, 0)))
    stream[PAGE + HEADER_BYTES + 40] = 99
    trace = daemon.open(ctf.write(tmp_path, stream, b"".join(tick_packets(ctf, 1))))
    assert trace.info["nbEvents"] == 14 + 10 + 30
    assert trace.warnings["damaged_data"].startswith(
        f"1, first at time {EPOCH_NS + 1030}:")
    assert trace.warnings["damaged_data"].endswith(
        "a packet of 'channel_0' cannot be read: no event class has the id 99")


@pytest.mark.parametrize("bits", [8 * 2 * PAGE + 8, 2**60])
def test_a_wrong_packet_size_loses_no_event(daemon, tmp_path, bits):
    ctf = ticks()
    stream = bytearray(b"".join(tick_packets(ctf, 0, 4)))
    struct.pack_into("<Q", stream, 56, bits)
    trace = daemon.open(ctf.write(tmp_path, stream))
    assert trace.info["nbEvents"] == 40
    assert trace.warnings["damaged_data"].endswith("'channel_0' has a packet whose size is wrong")


def test_damage_leaves_the_running_thread_unknown(daemon, tmp_path):
    ctf = kernel()
    first = bytearray(ctf.packet(0, [switch(10, 0, 7), switch(20, 7, 8)]))
    first[HEADER_BYTES + len(ctf.event(*switch(10, 0, 7)))] = 99
    trace = daemon.open(ctf.write(tmp_path, first + ctf.packet(0, [(30, "sys_read", 3)])))
    assert select(trace, "select name, tid from events") == [
        ("sched_switch", 0), ("sys_read", None)]
    assert list(trace.warnings) == ["damaged_data"]


def test_a_whole_copy_of_a_packet_replaces_a_cut_one(daemon, tmp_path):
    ctf = ticks()
    packets = tick_packets(ctf, 0)
    ctf.write(tmp_path / "snapshot-1", packets[0] + packets[1][:HEADER_BYTES + 35])
    ctf.write(tmp_path / "snapshot-2", b"".join(packets[1:]))
    assert daemon.open(tmp_path).info["nbEvents"] == 30


def test_a_stream_of_another_trace_is_warned_of(daemon, tmp_path):
    trace = daemon.open(ticks().write(tmp_path, *tick_packets(ticks(), 0, 1)))
    assert "'channel_0' has the UUID of another trace" in trace.warnings["damaged_data"]


def test_an_event_class_that_is_not_valid_spares_the_others(daemon, tmp_path):
    ctf = Trace({"bad": "n:long", "tick": "n:int"})
    ctf.write(tmp_path, b"".join(tick_packets(ctf, 0)))
    (tmp_path / "metadata").write_bytes(
        ctf.metadata_text().replace(b"size = 64; align = 8; signed = 1", b"size = none"))
    trace = daemon.open(tmp_path)
    assert trace.info["nbEvents"] == 30
    assert "'size' must be a number" in trace.warnings["damaged_data"]


def test_stray_files_and_damaged_indexes_do_no_harm(daemon, tmp_path):
    ctf = ticks()
    ctf.write(tmp_path, b"".join(tick_packets(ctf, 0)))
    (tmp_path / "notes.txt").write_text("recorded on Friday\n" * 20)
    (tmp_path / "index").mkdir()
    (tmp_path / "index/channel_0.idx").write_bytes(b"\xc1\xf1\xdc\xc1\0\0\0\1" + bytes(99))
    trace = daemon.open(tmp_path)
    assert trace.info["nbEvents"] == 30
    assert list(trace.warnings) == ["ignored_file"]


@pytest.mark.parametrize("left, events", [(2, 0), (20, 0), (PAGE - 9, 10)])
def test_another_tracers_cut_stream_gives_every_whole_event(daemon, tmp_path, left, events):
    ctf = ticks(foreign=True)
    stream = b"".join(tick_packets(ctf, 0))[:2 * PAGE + left]
    trace = daemon.open(ctf.write(tmp_path, stream, b"".join(tick_packets(ctf, 1))))
    assert trace.info["nbEvents"] == 50 + events
    assert trace.warnings["cut_short"].startswith(f"1, first at byte {2 * PAGE + left}:")
    assert "'channel_0'" in trace.warnings["cut_short"]
    assert (tmp_path / "channel_0").read_bytes() == stream


def test_cut_packets_with_no_magic_number_are_found_by_their_size(daemon, tmp_path):
    (tmp_path / "metadata").write_text("""/* CTF 1.8 */
        typealias integer { size = 16; align = 8; signed = false; } := u16;
        trace { major = 1; minor = 8; byte_order = le; };
        stream { packet.context := struct { u16 packet_size; u16 content_size; }; };
        event { name = tick; fields := struct { u16 n; }; };""")
    (tmp_path / "stream").write_bytes((struct.pack("<3H10x", 128, 48, 7) * 4)[:-3])
    trace = daemon.open(tmp_path)
    assert (trace.info["nbEvents"], "cut_short" in trace.warnings) == (4, True)


def test_a_firmware_trace_cut_in_a_header_keeps_the_packets_before(daemon):
    trace = daemon.open(DATA / "reported/ctf-firmware-cut")
    assert select(trace, "select ts, fields ->> 'level' from events") == [
        (1000, 10), (2000, 20), (3000, 30), (4000, 40)]
    assert list(trace.warnings) == ["cut_short"]


def test_a_clock_that_goes_back_is_warned_of(daemon):
    trace = daemon.open(DATA / "reported/ctf-time-goes-back")
    assert (trace.info["nbEvents"], list(trace.warnings)) == (4, ["time_goes_back"])


def test_cut_metadata_keeps_the_declarations_before_the_cut(daemon, tmp_path):
    ctf = Trace({"tick": "n:int", **{f"unused{n}": "n:int" for n in range(30)}})
    ctf.write(tmp_path, b"".join(tick_packets(ctf, 0)))
    (tmp_path / "metadata").write_bytes(ctf.metadata()[:3500])
    trace = daemon.open(tmp_path)
    assert trace.info["nbEvents"] == 30
    assert "'metadata' is cut" in trace.warnings["cut_short"]


def test_bad_metadata_is_refused_alone_and_skipped_in_a_session(daemon, tmp_path):
    for name in ("bad", "good"):
        ctf = ticks()
        ctf.write(tmp_path / name, *tick_packets(ctf, 0, 1))
    (tmp_path / "bad/metadata").write_text("/* CTF 1.8 */ trace { major = ")
    assert "'metadata' is not valid CTF: At line 1" in refusal(daemon, tmp_path / "bad")
    trace = daemon.open(tmp_path)
    assert trace.info["nbEvents"] == 10
    assert "'bad/metadata'" in trace.warnings["damaged_data"]


def test_an_impossible_clock_offset_is_left_out(daemon, tmp_path):
    trace = ticks()
    trace.write(tmp_path, b"".join(tick_packets(trace, 0)))
    (tmp_path / "metadata").write_bytes(trace.metadata_text().replace(b"offset =", b"offset_s ="))
    opened = daemon.open(tmp_path)
    assert (opened.info["nbEvents"], opened.whole) == (30, {"start": 0, "end": 2090})
    assert list(opened.warnings) == ["bad_timestamp"]
