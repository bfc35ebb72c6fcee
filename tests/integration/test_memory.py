"""Memory Usage: of the kernel's pages, and of a program's heap."""
import pytest

import ctf_writer
import perfetto_packets
from chart_client import series
from ftrace_text import line, ns
from kernel_text import tick
from reading import select

KERNEL, HEAP = "kernelmemoryusage", "UstMemoryUsageDataProvider"
PAGE = 4096


def page(at, tid, event, order=0, pfn=0x1234):
    return line(at, tid, f"mm_page_{event}", f"page=00000000abcd1234 pfn={pfn:#x} order={order}")


def test_each_series_of_the_kernel_is_raised_by_its_lowest_value(open_text):
    trace = open_text(tick(0) + page(10, 5, "alloc", 2) + page(20, 6, "free", 1)
                      + page(25, 5, "alloc", 9, pfn=0) + page(26, 5, "alloc_zone_locked")
                      + page(27, 5, "free_batched") + page(30, 5, "free") + tick(40))
    entries = trace.entries(KERNEL, "XY")
    assert [(entry["labels"], entry["isDefault"]) for entry in entries] == [
        (["trace", "", "24.576 kB"], True), (["t5", "5", "16.384 kB"], True),
        (["t6", "6", "8.192 kB"], True)]
    _, values = series(trace, KERNEL, [entry["id"] for entry in entries[1:]], samples=5)
    assert {name: [y / PAGE for y in ys] for name, ys in values.items()} == {
        "trace:total": [2, 6, 4, 3, 3], "trace:5": [0, 4, 4, 3, 3], "trace:6": [2, 2, 0, 0, 0]}
    assert select(trace, "select tid, bytes, dur from kernel_memory") == [
        (5, 4 * PAGE, 20000), (5, 3 * PAGE, 10000), (6, -2 * PAGE, 20000)]
    selected = trace.entries(KERNEL, "XY", isFiltered=True, requested_timerange={
        "start": ns(15), "end": ns(22), "nbTimes": 2})
    assert [entry["labels"][0] for entry in selected] == ["trace", "t6"]


def test_perfetto_has_the_pages_too(open_text):
    trace = open_text(perfetto_packets.trace(perfetto_packets.bundle(
        0, (100, 5, 307, {3: 1, 5: 77}), (150, 5, 307, {3: 4, 5: -1}),
        (200, 5, 310, {1: 0, 3: 77}), perfetto_packets.switch(300, 5, 6))))
    assert select(trace, "select bytes, dur from kernel_memory") == [(2 * PAGE, 100), (PAGE, 100)]


LIBC = {"malloc": "size:unsigned ptr:hex", "free": "ptr:hex",
        "calloc": "nmemb:unsigned size:unsigned ptr:hex",
        "realloc": "in_ptr:hex size:unsigned ptr:hex",
        "memalign": "alignment:unsigned size:unsigned ptr:hex",
        "posix_memalign": "out_ptr:hex alignment:unsigned size:unsigned result:int"}
ALLOCATIONS = "select tid, function, bytes, dur from heap_allocations order by ts"


@pytest.fixture
def open_heap(daemon, tmp_path):
    def open_it(calls, has_pids=True):
        """A call is (pid, tid, function, field...). They come 10 ns apart."""
        writer = ctf_writer.Trace({f"lttng_ust_libc:{name}": each for name, each in LIBC.items()},
                                  context="vpid:int vtid:int" if has_pids else "vtid:int")
        events = [(10 * at, f"lttng_ust_libc:{name}", *[pid] * has_pids, tid, *fields)
                  for at, (pid, tid, name, *fields) in enumerate(calls + [(1, 1, "free", 0)])]
        return daemon.open(writer.write(tmp_path / "ust", writer.packet(0, events)))
    return open_it


def test_every_function_of_the_allocator_counts(open_heap):
    trace = open_heap([(1, 1, *call) for call in [
        ("malloc", 100, 0xa0), ("calloc", 3, 10, 0xb0), ("realloc", 0xa0, 200, 0xa0),
        ("realloc", 0xb0, 2**40, 0), ("malloc", 7, 0), ("memalign", 64, 5, 0xc0),
        ("posix_memalign", 0xd0, 64, 6, 0), ("posix_memalign", 0xe0, 64, 9, 12),
        ("realloc", 0xc0, 0, 0), ("free", 0xf0), ("free", 0xa0)]])
    assert [row[1:] for row in select(trace, ALLOCATIONS)] == [
        ("malloc", 100, 20), ("calloc", 30, None), ("realloc", 200, 80), ("memalign", 5, 30),
        ("posix_memalign", 6, None)]
    assert select(trace, "select bytes from heap_usage") == [
        (100,), (130,), (230,), (235,), (241,), (236,), (36,)]
    _, thread = trace.entries(HEAP, "XY")
    assert series(trace, HEAP, [thread["id"]], samples=12)[1] == {
        "ust:1": [100, 130, 230, 230, 230, 235, 241, 241, 236, 236, 36, 36]}


@pytest.mark.parametrize("has_pids", [True, False])
def test_a_block_that_another_thread_frees_leaves_its_owner(open_heap, has_pids):
    trace = open_heap([(1, 2, "malloc", 100, 0xa0), (1, 3, "free", 0xa0)], has_pids)
    assert select(trace, ALLOCATIONS) == [(2, "malloc", 100, 10)]
    assert select(trace, "select tid, bytes from heap_usage") == [(2, 100), (2, 0)]


@pytest.mark.parametrize("has_pids", [True, False])
def test_processes_use_the_same_addresses(open_heap, has_pids):
    trace = open_heap([(2, 2, "malloc", 100, 0xa0), (3, 3, "malloc", 7, 0xa0),
                       (4, 4, "free", 0xa0), (2, 2, "free", 0xa0)], has_pids)
    assert select(trace, ALLOCATIONS) == [(2, "malloc", 100, 30), (3, "malloc", 7, None)]


def test_a_trace_without_allocations_lists_no_memory_usage(open_text):
    assert "Memory Usage" not in [output["name"] for output in open_text(tick(0)).outputs()]


def rss(at, pid, mm, kind, size, curr=1):
    return line(at, pid, "rss_stat", f"mm_id={mm} curr={curr} {kind} size={size}B", tgid=pid)


def test_resident_memory_goes_by_address_space(open_text):
    trace = open_text(
        rss(0, 5, 77, "member=1", 4096, curr=0) + rss(1, 6, 77, "type=MM_ANONPAGES", 8192)
        + rss(2, 6, 77, "member=0", 100) + rss(3, 9, 77, "member=0", 0, curr=0)
        + rss(4, 6, 77, "member=1", 0, curr=0) + rss(5, 7, 77, "member=1", 300)
        + rss(6, 9, 88, "member=2", 400, curr=0) + tick(10))
    assert select(trace, "select pid, kind, bytes from resident_memory order by ts") == [
        (6, "anon", 4096), (6, "anon", 8192), (6, "file", 100), (6, "file", 0), (6, "anon", 0),
        (7, "anon", 300), (None, "swap", 400)]
    ticked = [entry["id"] for entry in trace.entries("tracewell.resident_memory", "XY")
              if entry.get("isDefault")]
    values = series(trace, "tracewell.resident_memory", ticked, samples=11)[1]
    assert values["trace/t6 (6)/anon"] == [4096, 8192, 8192, 8192] + 7 * [0]
    assert values["trace/UNKNOWN/swap"][-1] == 400


def test_a_child_of_vfork_does_not_take_over_the_space_of_its_parent(open_text):
    worker = line(1, 6, "rss_stat", "mm_id=77 curr=1 member=1 size=100B", tgid=5)
    trace = open_text(worker + line(2, 0, "sched_process_free", "comm=t6 pid=6 prio=120")
                      + rss(3, 7, 77, "member=1", 200) + rss(4, 5, 77, "member=1", 300) + tick(9))
    assert select(trace, "select distinct pid from resident_memory") == [(5,)]
