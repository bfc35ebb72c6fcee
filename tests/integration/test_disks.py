"""Block requests: their table, views, findings and part in the critical path."""
import pytest

import ctf_writer
import perfetto_packets
import tracedat_writer
from chart_client import paths, series
from ftrace_text import begin, end, line, ns, switch, wake
from kernel_text import lost, softirq, tick
from reading import select

THROUGHPUT = "DisksIODataProvider"
MS = 1000
REQUESTS = "select device, operation, sector, bytes, dur, tid from block_requests order by ts"


def issue(at, sector, size=8, rwbs="WS", tid=5, device="8,0", event="rq_issue", **columns):
    return line(at, tid, f"block_{event}", f"{device} {rwbs} 0 () {sector} + {size} [a b=c]",
                **columns)


def complete(at, sector, size=8, rwbs="WS", error=0, device="8,0", tid=0, event="complete",
             **columns):
    return line(at, tid, f"block_rq_{event}", f"{device} {rwbs} () {sector} + {size} [{error}]",
                **columns)


def request(start, length, sector=64, **common):
    return issue(start, sector, **common) + complete(start + length, sector, **common)


def in_text():
    return issue(1, 64, device="179,0") + complete(8, 64, device="179,0")


def with_priority():
    return in_text().replace(" + 8 ", " + 8 be,0,4 ")


def in_raw_report():
    fields = f"dev={179 << 20} sector=0x40 nr_sector=8 rwbs=WS"
    return line(1, 5, "block_rq_issue", fields) + line(8, 0, "block_rq_complete", fields)


def in_perf_script():
    return ("dd     5 [000] 100.000001: block:block_rq_issue: 179,0 WS 4096 () 64 + 8 [dd]\n"
            "swapper 0 [000] 100.000008: block:block_rq_complete: 179,0 WS () 64 + 8 [0]\n")


def in_perfetto():
    return perfetto_packets.trace(perfetto_packets.bundle(
        0, (1000, 5, 45, {1: 45824, 2: 64, 3: 8, 4: 0, 5: "WS"}),
        (8000, 0, 125, {1: 45824, 2: 64, 3: 8, 5: "WS"})))


def in_trace_dat():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("block_rq_issue", "block_rq_complete"):
            patch.setitem(tracedat_writer.EVENTS, name, (
                "dev_t dev/I; unsigned int nr_sector/I; sector_t sector/Q; char rwbs[8]/8s",
                '"%d,%d %s", (unsigned int) (REC->dev >> 20), '
                '(unsigned int) (REC->dev & 0xfffff), REC->rwbs'))
        recording = tracedat_writer.Recording()
        return recording.file([recording.page(
            (1000, recording.record("block_rq_issue", 5, 179 << 20, 8, 64, b"WS")),
            (8000, recording.record("block_rq_complete", 0, 179 << 20, 8, 64, b"WS")))])


@pytest.mark.parametrize("write", [in_text, with_priority, in_raw_report, in_perf_script,
                                   in_perfetto, in_trace_dat])
def test_every_format_gives_the_same_request(open_text, write):
    assert select(open_text(write()), REQUESTS) == [("179,0", "write", 64, 4096, 7000, 5)]


@pytest.mark.parametrize("written, device", [(1 << 20 | 7 << 8 | 8, "7,264"),
                                             (7 << 20 | 264, "7,264"), (259 << 8 | 3, "259,3")])
def test_a_device_is_read_in_the_form_of_the_kernel_or_of_user_space(open_text, written, device):
    trace = open_text(line(1, 5, "block_rq_issue", f"dev={written} sector=1 nr_sector=8 rwbs=R"))
    assert select(trace, "select device from block_requests") == [(device,)]


def test_lttng_has_bits_for_the_operation_and_names_the_disk(daemon, tmp_path):
    fields = "dev:int sector:unsigned nr_sector:int rwbs:int"
    writer = ctf_writer.Trace({"lttng_statedump_block_device": "dev:int diskname:string",
                               "block_rq_issue": fields, "block_rq_complete": fields}, "kernel",
                              tracer_name="lttng-modules")
    sda = 8 << 20
    events = [(1, "lttng_statedump_block_device", sda, "sda")]
    for at, (size, bits) in enumerate([(8, 33), (8, 4), (8, 8), (8, 2), (0, 256)], 1):
        events += [(10 * at, "block_rq_issue", sda, 0, size, bits),
                   (11 * at, "block_rq_complete", sda, 0 if size else 2**64 - 1, size, bits)]
    trace = daemon.open(writer.write(tmp_path / "kernel", writer.packet(0, events)))
    assert select(trace, "select device, disk, operation, dur from block_requests") == [
        ("8,0", "sda", name, at)
        for at, name in enumerate(["write", "read", "read", "discard", "flush"], 1)]
    assert list(paths(trace.entries(THROUGHPUT, "XY"))) == [
        "kernel", "kernel/sda", "kernel/sda/read", "kernel/sda/write"]
    statistics = trace.entries("StatisticsDataProvider:org.eclipse.tracecompass.analysis.os.linux"
                               ".inputoutput", "data")
    assert paths(statistics)["kernel/Total/sda : READ"]["labels"][5] == "2"


@pytest.mark.parametrize("text, rows", [
    (issue(0, 64, event="rq_insert", tid=7) + issue(2, 64, tid=9) + complete(5, 64),
     [("write", 64, 4096, 3000, 7)]),
    (issue(0, 64, flags="..h.") + complete(5, 64), [("write", 64, 4096, 5000, None)]),
    (issue(0, 64) + complete(1, 64, event="requeue") + issue(4, 64, tid=9) + complete(5, 64),
     [("write", 64, 4096, 1000, 5)]),
    (complete(0, 8) + issue(1, 64) + issue(4, 64) + complete(5, 64),
     [("write", 64, 4096, 1000, 5)]),
    (issue(0, 64) + issue(4, 64), [("write", 64, 4096, None, 5)] * 2),
    (issue(0, 64, 24, "R") + complete(2, 64, 8, "R") + complete(9, 72, 16, "R"),
     [("read", 64, 12288, 9000, 5)]),
    (issue(0, 0, 0, "FF") + issue(1, 0, 8, "FWS") + complete(3, 2**64 - 1, 0, "FF")
     + complete(4, 0, 0) + complete(9, 0),
     [("flush", None, 0, 3000, 5), ("write", 0, 4096, 8000, 5)]),
    (issue(0, 64) + lost() + complete(900, 64), [("write", 64, 4096, None, 5)]),
    (issue(0, 0, 0, "N", device="0,0") + complete(3, 0, 0, "N", device="0,0"), []),
    (issue(0, 64, event="io_start") + issue(6, 64, 0, event="io_done", tid=0),
     [("write", 64, 4096, 6000, 5)]),
    (issue(0, 64, event="io_start", tid=7) + issue(2, 64) + complete(5, 64)
     + issue(6, 64, 0, event="io_done", tid=0), [("write", 64, 4096, 3000, 7)]),
    (issue(0, 64, event="rq_insert", tid=9) + issue(1, 64, event="io_start", tid=7) + issue(2, 64)
     + complete(5, 64), [("write", 64, 4096, 3000, 7)]),
    (issue(0, 64, event="rq_insert", tid=7) + lost() + issue(2, 64) + complete(5, 64),
     [("write", 64, 4096, 3000, 5)])],
    ids=["queued by another", "issued by an interrupt", "requeued", "issued twice",
         "no completions", "in parts", "flush", "events lost", "no disk", "start and done",
         "both pairs", "after a merged one", "queued before a loss"])
def test_pairing(open_text, text, rows):
    assert [row[1:] for row in select(open_text(text), REQUESTS)] == rows


def test_a_request_that_never_completed_has_no_end(open_text):
    trace = open_text(request(0, 5) + issue(7, 8) + issue(8, 16) + complete(9, 16, error=-5))
    assert select(trace, "select ts + dur, end_ts, error from block_requests order by ts") == [
        (ns(5), ns(5), 0), (None, None, None), (ns(9), ns(9), -5)]


def test_more_requests_than_can_be_in_flight_all_have_a_row(open_text):
    count = 70000
    trace = open_text("".join(issue(at, 8 * at) for at in range(count))
                      + complete(count, 8 * (count - 1)))
    assert select(trace, "select count(*), count(dur) from block_requests") == [(count, 1)]


def test_a_request_is_spread_over_its_time_in_flight(open_text):
    trace = open_text(tick(0) + issue(50, 64, 16) + complete(150, 8, rwbs="R")
                      + complete(250, 64, 16) + request(300, 50, rwbs="D") + tick(400))
    entries = paths(trace.entries(THROUGHPUT, "XY"))
    assert [path for path, entry in entries.items() if entry.get("isDefault")] == [
        "trace/8,0/read", "trace/8,0/write"]
    _, values = series(trace, THROUGHPUT, [entry["id"] for entry in entries.values()], samples=5)
    assert values == {"trace/8,0/read": [0, 0, 40960000, 0, 0],
                      "trace/8,0/write": [0, 20480000, 40960000, 20480000, 0]}


def usual(length=MS, count=20):
    return "".join(request(at * 2 * length, length) for at in range(count))


def findings(trace, **parameters):
    return trace.model("/findings", **parameters)["findings"]


def test_slow_requests_that_overlap_are_one_finding(open_text):
    trace = open_text(usual() + issue(100 * MS, 8) + issue(150 * MS, 16, tid=6)
                      + complete(400 * MS, 8) + complete(401 * MS, 16))
    [finding] = findings(trace)
    assert (finding["kind"], finding["disk"], finding["tid"], finding["cost"]) == (
        "slow_disk_request", "8,0", 5, 300000000)
    assert finding["title"] == ("Disk 8,0 took 300 ms instead of the usual 1 ms to write 4.096 kB "
                                "for t5 (5), the longest of 2 slow requests at once.")
    assert findings(trace, requested_timerange={"start": ns(0), "end": ns(50 * MS)}) == []


def test_a_request_of_seconds_is_slow_with_nothing_to_compare(open_text):
    [finding] = findings(open_text(request(0, 3000 * MS, 0, size=0, rwbs="FF")))
    assert finding["title"] == "Disk 8,0 took 3 s to flush for t5 (5)."


@pytest.mark.parametrize("text", [
    usual() + request(100 * MS, 60 * MS), usual(30 * MS) + request(2000 * MS, 200 * MS),
    usual(300 * MS), request(0, 300 * MS), usual() + request(100 * MS, 300 * MS, size=8192),
    usual() + request(100 * MS, 5000 * MS, rwbs="D"),
    usual() + issue(100 * MS, 8) + lost() + complete(5000 * MS, 8)],
    ids=["a seek", "a busy disk", "a slow disk", "alone", "large", "a discard", "events lost"])
def test_other_requests_are_no_finding(open_text, text):
    assert findings(open_text(text)) == []


def asleep(ending, state="D", requester=5):
    return (switch(0, 0, 5) + switch(0, 0, 6, cpu=1)
            + issue(5, 64, tid=requester, cpu=requester - 5) + switch(10, 5, 0, state)
            + ending + switch(2000, 0, 5) + tick(2010, 2))


WOKEN = wake(1001, 0, 5, flags="d.h2")
COMPLETED = complete(1000, 64, flags="d.h2")


@pytest.mark.parametrize("text, inferred", [
    (asleep(COMPLETED + WOKEN, "S"), False),
    (asleep(softirq(999, 0, "entry", 4) + complete(1000, 64) + wake(1001, 0, 5)
            + softirq(1002, 0, "exit", 4), "S", 6), False),
    (asleep(COMPLETED + WOKEN, requester=6), True),
    (asleep(complete(1000, 64, cpu=2, flags="d.h2") + WOKEN), True),
    (asleep(complete(1000, 64, tid=6, cpu=1) + wake(1001, 6, 5, cpu=1)), True)],
    ids=["its own", "block softirq", "another's", "other CPU", "interrupts not traced"])
def test_the_critical_path_names_the_disk(open_text, text, inferred):
    path = open_text(text).model("/explain", tid=5)["path"]
    assert [(step["tid"], step["state"], step["start"], step["end"], step["disk"],
             step.get("inferred", False)) for step in path if "disk" in step] == [
                 (5, "blocked", ns(10), ns(1001), "8,0", inferred)]


@pytest.mark.parametrize("text", [
    asleep(COMPLETED + WOKEN, "S", 6), asleep(complete(500, 64, flags="d.h2") + WOKEN),
    asleep(complete(1000, 64, cpu=2, flags="d.h2") + WOKEN, requester=6)],
    ids=["interruptible", "long before", "elsewhere"])
def test_a_completion_that_is_only_near_a_wakeup_names_nothing(open_text, text):
    path = open_text(text).model("/explain", tid=5)["path"]
    assert "blocked" in [step["state"] for step in path]
    assert not [step for step in path if "disk" in step]


def test_a_slow_call_is_put_down_to_the_disk(open_text):
    quick = "".join(begin(at * 100, 5, "save") + end(at * 100 + 50, 5) for at in range(20))
    [finding] = findings(open_text(
        switch(0, 0, 5) + quick + begin(2 * MS, 5, "save") + issue(2 * MS, 64)
        + switch(2 * MS + 1, 5, 0, "D") + complete(80 * MS, 64, flags="d.h2")
        + wake(80 * MS + 1, 0, 5, flags="d.h2") + switch(80 * MS + 2, 0, 5) + end(81 * MS, 5)))
    assert finding["title"].endswith("mostly while it was blocked on disk 8,0 in save.")
