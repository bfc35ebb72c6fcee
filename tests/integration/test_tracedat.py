"""trace-cmd's trace.dat."""
import gzip
import random
import subprocess

import pytest

from chart_client import Table
from harness import BINARY, DATA, THREAD_STATUS, metadata, style_key
from reading import select
from tracedat_writer import LITERALS, PAGE, SYMBOLS, Recording

pytestmark = pytest.mark.skipif(not BINARY.with_name("tracewell-tracedat").exists(),
                                reason="built without libtracecmd")

FORMS = {"v6": Recording(6), "v7": Recording(7), "v7-zstd": Recording(7, compression="zstd"),
         "v6-big-endian-32": Recording(6, ">", 4), "v7-big-endian": Recording(7, ">")}
each_form = pytest.mark.parametrize("dat", FORMS.values(), ids=FORMS)


def cells(experiment, *columns):
    return [line[1:] for line in Table(experiment).lines(1000, *columns, requested_table_index=0)]


def three_pages(dat, start):
    return [dat.page((start + 100 * i, dat.switch(7 + i % 2, 1, 8 - i % 2))) for i in range(3)]


@pytest.fixture
def refusal(daemon, tmp_path):
    def refuse(contents):
        (tmp_path / "refused").write_bytes(contents)
        return daemon.submit(tmp_path / "refused").wait().properties["error"]
    return refuse


def test_a_recording_gives_the_views_of_its_text_form(daemon, sample):
    def threads(experiment):
        return {(metadata(entry, "TID"), metadata(entry, "Exec_Name"))
                for entry in experiment.entries(THREAD_STATUS)}

    def switches(experiment):
        table = Table(experiment)
        return sorted(line[1:] for line in table.lines(
            50000, "CPU", "Event type", "Contents", requested_table_index=0)
            if line[2] in ("sched_switch", "sched_waking", "sys_enter", "sys_exit"))

    def counts(experiment):
        return {path: node["calls"] for path, node in experiment.graph().items()}

    binary = daemon.open(DATA / "shop.dat.gz")
    assert binary.info["nbEvents"] == sample.info["nbEvents"] == 45449
    assert binary.whole == {"start": 25006112087, "end": 28402600711}
    assert binary.warnings == {}
    assert [binary.properties[key] for key in ("hostname", "kernel_release", "architecture")] == [
        "shop-demo", "6.1.0-59-amd64", "x86_64"]
    for view in threads, switches, counts:
        assert view(binary) == view(sample) and view(binary)


@each_form
def test_cpus_are_merged_by_time(open_text, dat):
    trace = open_text(dat.file(three_pages(dat, 1000), [], three_pages(dat, 1050)))
    assert cells(trace, "Timestamp ns", "CPU", "Thread")[:3] == [
        ("1000", "0", "seven"), ("1050", "2", "seven"), ("1100", "0", "eight")]
    assert (0, 8, 1000, 1050) in trace.runs()  # Then it is on the other CPU.
    assert trace.info["nbEvents"] == 6 and trace.warnings == {}


@each_form
def test_fields_are_read_as_their_format_prints_them(open_text, dat):
    frames = dat.pack("LLL", SYMBOLS["vfs_write"] + 4, SYMBOLS["ksys_write"], 0)
    trace = open_text(dat.file([dat.page(*enumerate([
        dat.record("irq_handler_entry", 7, 5, 5 << 16 | 16, tail=b"eth0\0"),
        dat.record("ipi_entry", 7, LITERALS["Rescheduling interrupts"]),
        dat.record("sched_blocked_reason", 7, 8, SYMBOLS["io_schedule"] + 9, 1),
        dat.record("probe", 7, -2, 0xBEEF, bytes([10, 0, 0, 255])),
        dat.record("kernel_stack", 7, 2, tail=frames),
        dat.record("bprint", 7, SYMBOLS["vfs_write"], LITERALS["took %d ms"],
                   tail=dat.pack("i", 12))]))]))
    contents = [text for text, in cells(trace, "Contents")]
    assert contents[:5] == [
        "irq=5, name=eth0", "reason=Rescheduling interrupts",
        "pid=8, caller=io_schedule, io_wait=1", "low=-2, mask=0xbeef, address=[10,0,0,255]",
        "size=2, caller=vfs_write <- ksys_write"]
    assert contents[5].endswith("buf=vfs_write: took 12 ms")


def test_task_states_have_the_files_own_letters(open_text):
    dat = Recording()
    states = {1: "S", 2: "D", 64: "P", 128: "I", 256: "R+", 0: "R"}
    trace = open_text(dat.file([dat.page(*(
        (10 * i, dat.switch(10 + i, bits, 11 + i)) for i, bits in enumerate(states)))]))
    for (text,), letters in zip(cells(trace, "Contents"), states.values(), strict=True):
        assert f"prev_state={letters}," in text
    parked, = (entry["id"] for entry in trace.entries(THREAD_STATUS)
               if str(metadata(entry, "TID")) == "12")
    assert style_key(trace.rows(THREAD_STATUS, [parked])[parked][-1]) == "Wait blocked"


@each_form
def test_instances_are_read_with_the_top_buffer(open_text, dat):
    trace = open_text(dat.file(
        [dat.page((20, dat.switch(7, 1, 8)))], [],
        app=[[], [dat.page((10, dat.marker(8, "B|8|draw")), (30, dat.marker(8, "E|8")))]]))
    assert cells(trace, "Timestamp ns", "CPU") == [("10", "1"), ("20", "0"), ("30", "1")]
    assert cells(trace, "Contents")[0][0].endswith("buf=B|8|draw, instance=app")
    assert trace.calls() == [("8", 0, "draw", 10, 30)]


@each_form
def test_an_empty_top_buffer_does_not_hide_an_instance(open_text, dat):
    trace = open_text(dat.file([], app=[three_pages(dat, 10)]))
    assert trace.info["nbEvents"] == 3 and trace.warnings == {}


def test_dropped_events_are_counted_where_the_kernel_counted_them(open_text):
    dat = Recording()
    trace = open_text(dat.file([dat.page((10, dat.switch(7, 1, 8)), lost=40),
                                dat.page((20, dat.switch(8, 1, 7)), (25, dat.switch(7, 1, 8)),
                                         lost=2),
                                dat.page((30, dat.switch(8, 1, 7)), lost=0)]))
    assert trace.info["nbEvents"] == 4
    assert trace.warnings["lost_events"].startswith("42, first at time 10:")
    assert trace.warnings["lost_events_uncounted"].startswith("1, first at time 30:")


def test_function_graph_gives_call_stacks_that_markers_do_not_disturb(open_text):
    dat = Recording()
    outer, inner = SYMBOLS["ksys_write"], SYMBOLS["vfs_write"]
    trace = open_text(dat.file([dat.page(
        (5, dat.marker(7, "B|7|request")),
        (10, dat.record("funcgraph_entry", 7, outer, 0)),
        (20, dat.record("funcgraph_entry", 7, inner, 1)),
        (25, dat.marker(7, "E|7")),
        (30, dat.record("funcgraph_exit", 7, inner, 1)),
        (40, dat.record("funcgraph_exit", 7, outer, 0)))]))
    assert trace.calls() == [("7", 0, "ksys_write", 10, 40), ("7", 1, "vfs_write", 20, 30)]
    assert trace.warnings == {}


def test_a_file_may_be_compressed_as_a_whole(open_text):
    dat = Recording(6)
    plain = dat.file(three_pages(dat, 10))
    zstd = subprocess.run(["zstd", "-c"], input=plain, capture_output=True, check=True).stdout
    assert open_text(zstd, "a").runs() == open_text(gzip.compress(plain), "b").runs() != []


def test_a_cut_version_6_keeps_its_whole_pages(open_text):
    dat = Recording(6)
    whole = dat.file(three_pages(dat, 10), three_pages(dat, 15), app=[three_pages(dat, 17), []])
    size = len(whole) - 4 * PAGE - PAGE * 3 // 2
    trace = open_text(whole[:size])
    assert cells(trace, "Timestamp ns") == [("10",), ("15",), ("110",), ("210",)]
    assert trace.warnings["cut_short"].startswith(f"1, first at byte {size}:")


@pytest.mark.parametrize("version, size, cause", [
    (6, 12, "without all of its headers"), (6, 900, "without all of its headers"),
    (7, -30, "without the table of its data"), (7, 5000, "without the table of its data")])
def test_a_file_cut_before_its_table_is_refused(refusal, version, size, cause):
    dat = Recording(version)
    assert cause in refusal(dat.file(three_pages(dat, 10))[:size])


@pytest.mark.parametrize("order", "<>")
def test_a_cut_version_7_keeps_its_whole_chunks(open_text, order):
    dat = Recording(7, order, compression="zstd")
    whole = dat.file(three_pages(dat, 10), [], three_pages(dat, 15))
    trace = open_text(whole[:whole.rindex(b"\x28\xb5\x2f\xfd") + 9])
    assert select(trace, "select cpu, ts from events") == [
        (0, 10), (2, 15), (0, 110), (2, 115), (0, 210)]
    assert list(trace.warnings) == ["cut_short"]


def test_a_thread_does_not_run_on_past_the_cut_of_its_cpu(open_text):
    dat = Recording(6)
    late = [dat.page((ts, dat.switch(5, 1, 6))) for ts in (500, 600)]
    whole = dat.file(late, [dat.page((10, dat.switch(0, 0, 7)), (20, dat.switch(7, 1, 8))),
                            dat.page((30, dat.switch(8, 1, 0)))])
    runs = open_text(whole[:-PAGE // 2]).runs()
    assert (1, 7, 10, 20) in runs
    assert max(end for cpu, _, _, end in runs if cpu == 1) == 20


def test_a_damaged_page_ends_only_its_cpu(open_text):
    dat = Recording()
    pages = three_pages(dat, 10)
    pages[1] = dat.pack("QQ", 0, 1 << 20).ljust(PAGE, b"\0")
    trace = open_text(dat.file(pages, three_pages(dat, 15)))
    assert trace.info["nbEvents"] == 4
    assert trace.warnings["damaged_data"].startswith("1, first at time 10:")
    assert "the rest of CPU 0" in trace.warnings["damaged_data"]


def test_a_damaged_chunk_ends_only_its_cpu(open_text):
    dat = Recording(compression="zstd")
    before, _, after = dat.file(three_pages(dat, 10), three_pages(dat, 15)).rpartition(
        b"\x28\xb5\x2f\xfd")
    trace = open_text(before + b"junk" + after)
    assert trace.info["nbEvents"] == 5
    assert "the rest of CPU 1" in trace.warnings["damaged_data"]


def test_records_that_break_their_format_are_kept_and_counted(open_text):
    dat = Recording()
    trace = open_text(dat.file([dat.page(
        (1, dat.switch(7, 1, 8)[:24]),
        (2, dat.record("irq_handler_entry", 7, 5, 4000 << 16 | 16)),
        (3, dat.pack("HBBi", 999, 0, 0, 7)))]))
    assert cells(trace, "Event type") == [("sched_switch",), ("irq_handler_entry",), ("unknown",)]
    assert trace.warnings["malformed_event"].startswith("2,")
    assert trace.warnings["unknown_event"].startswith("1,")


def test_what_cannot_be_read_is_refused_by_name(refusal):
    dat = Recording(6)
    assert "version '8'" in refusal(Recording(8).file([]))
    assert "'lz77'" in refusal(Recording(compression="lz77").file([]))
    assert "latency tracer" in refusal(dat.file([]).replace(b"flyrecord\0", b"latency  \0"))


def test_a_clock_that_counts_ticks_is_warned_of(open_text):
    dat = Recording(clock="x86-tsc")
    assert "x86-tsc" in open_text(dat.file(three_pages(dat, 10))).warnings["clock_unit"]


def test_an_old_file_names_its_clock_after_its_table(daemon):
    assert "x86-tsc" in daemon.open(DATA / "reported" / "tsc-old.dat").warnings["clock_unit"]


@pytest.mark.parametrize("version", [6, 7])
def test_ticks_become_nanoseconds_where_the_file_tells_how(open_text, version):
    dat = Recording(version, clock="x86-tsc")
    dat.options = dat.option(14, dat.pack("IIQ", 1, 1, 0))
    trace = open_text(dat.file(three_pages(dat, 10)))
    assert (select(trace, "select ts from events"), trace.warnings) == ([(5,), (55,), (105,)], {})


def test_random_damage_fails_at_most_that_trace(daemon, tmp_path):
    dat, dice = Recording(6), random.Random(1)
    whole = dat.file(three_pages(dat, 10))
    used = [at for at, byte in enumerate(whole) if byte and at > 10]
    for number in range(12):
        damaged = bytearray(whole)
        for at in dice.sample(used, 4):
            damaged[at] = dice.randrange(256)
        (tmp_path / str(number)).write_bytes(damaged)
        trace = daemon.submit(tmp_path / str(number)).wait()
        assert trace.info["nbEvents"] or "cannot read" in trace.properties["error"]
