"""perf.data: its layouts, its tasks and mappings, damage, and the names of its frames."""
import gzip
import subprocess
from types import SimpleNamespace

import pytest

from harness import Daemon, command
from perf_data_writer import BRANCHES, CHAIN, IN_USER, KERNEL, KERNEL_TEXT, RAW, READ, Recording
from reading import events, select, thread_names, totals

CODE = 0x7F0000000000


def stacks(trace):
    return [stack.split("\n") for stack, in select(trace, "select stack from samples order by ts")]


def warnings(trace):
    return {key[8:]: text for key, text in trace.properties.items() if key.startswith("warning.")}


def shop(perf):
    return [perf.map_kernel(), perf.comm(0, 7, "shop"), perf.mmap(0, 7, CODE, 4096, "/no/shop"),
            perf.mmap(0, 7, CODE + 4096, 4096, "/no/libc.so.6"),
            perf.sample(10, 7, CODE + 4100, CODE + 8, period=100), perf.round,
            perf.sample(20, 7, KERNEL_TEXT + 8, IN_USER, CODE + 9, mode=KERNEL, period=20),
            perf.sample(30, 7, 0x1234, period=3), perf.round]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("packing", [None, 81, 83, "gzip"])
def test_every_layout_gives_the_same_samples(open_text, order, layout, packing):
    perf = Recording(order).declare("cpu-clock:u")
    records = perf.compressed(shop(perf), packing) if packing in (81, 83) else shop(perf)
    data = getattr(perf, layout)(*records)
    trace = open_text(gzip.compress(data) if packing == "gzip" else data)
    assert select(trace, "select ts, tid, weight, measure, unit, stack from samples") == [
        (10, 7, 100, "cpu-clock", "ns", "[shop]\n[libc.so.6]"),
        (20, 7, 20, "cpu-clock", "ns", "[shop]\n[kernel.kallsyms]"),
        (30, 7, 3, "cpu-clock", "ns", "[unknown]")]
    assert totals(trace)[("[shop]",)] == 120 and thread_names(trace) == {7: "shop"}
    assert trace.info["nbEvents"] == 3 and not warnings(trace)
    assert (trace.properties["format"], trace.properties["hostname"]) == ("perf-data", "shop")


def test_a_sample_meets_the_mappings_of_its_own_time(open_text):
    perf = Recording().declare("cycles")
    one_cpu = [perf.sample(time, pid, CODE + at) for time, pid, at in [
        (11, 7, 0x1000), (21, 8, 0), (31, 7, 0), (32, 7, 0x1000), (33, 7, 0x2000), (34, 8, 0x1000),
        (41, 8, 0), (51, 7, 0)]]
    another = [perf.comm(9, 7, "parent"), perf.mmap(10, 7, CODE, 0x3000, "/no/a"),
               perf.fork(20, 7, 8), perf.mmap(30, 7, CODE + 0x1000, 0x1000, "/no/b"),
               perf.comm(40, 8, "child", is_exec=True), perf.exit(50, 7)]
    trace = open_text(perf.file(*one_cpu, perf.round, *another, perf.round))
    assert [leaf for leaf, in stacks(trace)] == ["[a]", "[a]", "[a]", "[b]", "[a]", "[a]",
                                                 "[unknown]", "[a]"]
    assert thread_names(trace) == {7: "parent", 8: "child"}


def test_a_recording_with_no_rounds_may_be_larger_than_the_queue(open_text):
    perf = Recording().declare("cycles")
    large = [perf.sample(time, 7, CODE, tail=bytes(60000)) for time in range(10, 1210)]
    trace = open_text(perf.file(*large[:100], perf.mmap(5, 7, CODE, 8, "/no/a"), *large[100:],
                                perf.comm(6, 7, "late")))
    assert totals(trace) == {("[a]",): 1200} and set(warnings(trace)) == {"late_record"}


def test_a_process_has_its_name_though_its_main_thread_has_no_sample(open_text):
    perf = Recording().declare("cycles")
    trace = open_text(perf.file(perf.comm(1, 7, "shop"), perf.fork(2, 7, 7, tid=8),
                                perf.comm(3, 7, "worker", tid=8), perf.sample(4, 7, 1, tid=8)))
    assert select(trace, "select pid, name from processes") == [(7, "shop")]
    assert thread_names(trace) == {8: "worker"}


def test_counters_stay_apart_and_a_group_weighs_what_each_grew_by(open_text):
    perf = Recording().declare("cycles", READ, read_format=12).declare("instructions", 0)
    trace = open_text(perf.file(perf.sample(1, 7, 1, counts=(10, 300)),
                                perf.sample(2, 7, 1, counts=(25, 300)),
                                perf.sample(3, 7, 1, event="instructions", period=4)))
    assert select(trace, "select measure, ts, weight from all_samples order by 1, 2") == [
        ("cycles", 1, 10), ("cycles", 2, 15), ("instructions", 1, 300), ("instructions", 3, 4)]


def test_the_branches_of_lbr_are_the_user_stack(open_text):
    perf = Recording().declare("cycles", CHAIN | BRANCHES, branch_type=1 << 11)
    calls = perf.pack("7Q", 2, CODE + 4096, CODE, 0, CODE + 8192, CODE + 4096, 0)
    maps = [perf.mmap(0, 7, CODE + 4096 * at, 4096, f"/no/{name}") for at, name in enumerate("abc")]
    trace = open_text(perf.file(*maps, perf.sample(1, 7, CODE + 5, tail=calls)))
    assert stacks(trace) == [["[c]", "[b]", "[a]"]]


@pytest.mark.parametrize("order, layout", [("<", "file"), (">", "pipe")])
def test_tracepoints_give_the_kernel_views(open_text, order, layout):
    perf = Recording(order).declare("test:sched_switch", RAW | CHAIN)
    trace = open_text(getattr(perf, layout)(perf.map_kernel(), *(
        perf.sample(time, 5, KERNEL_TEXT, tid=prev, cpu=1, mode=KERNEL,
                    raw=perf.kernel.switch(prev, 2, following))
        for time, prev, following in [(100, 7, 8), (300, 8, 7), (400, 7, 8)])))
    assert trace.runs()[:2] == [(1, 7, 300, 400), (1, 8, 100, 300)]
    name, fields = events(trace)[0]
    assert (name, fields["prev_state"], fields["subsystem"]) == ("sched_switch", "D", "test")
    assert select(trace, "select pid from threads where tid = 8") == [(5,)]
    assert select(trace, "select measure, stack, count(*) from samples") == [
        ("test:sched_switch", "[kernel.kallsyms]", 3)]
    assert trace.info["nbEvents"] == 3 and not warnings(trace)


def test_losses_are_counted_once(open_text):
    perf = Recording().declare("cycles")
    trace = open_text(perf.file(*shop(perf), perf.lost(40, 5), perf.lost_samples(41, 1),
                                perf.lost_samples(0, 7)))
    assert warnings(trace)["lost_events"].startswith("8,")


def test_a_hardware_trace_is_passed_over_with_a_warning(open_text):
    perf = Recording().declare("cycles")
    trace = open_text(perf.pipe(perf.record(71, perf.pack("Q32x", 1 << 19)), b"\xff" * (1 << 19),
                                *shop(perf)))
    assert len(stacks(trace)) == 3 and "hardware trace" in warnings(trace)["unread_section"]


@pytest.mark.parametrize("harm, kept, warning", [
    (lambda data, last: data[:last + 20], 2, "cut_short"),
    (lambda data, last: data[:-30], 3, "cut_short"),
    (lambda data, last: data[:48] + bytes(8) + data[56:last], 2, "cut_short"),
    (lambda data, last: data[:last] + bytes(8) + data[last + 8:], 2, "damaged_data"),
    (lambda data, last: data[:last + 56] + b"\xff" * 8 + data[last + 64:], 2, "damaged_data"),
], ids=["cut data", "cut features", "unfinished", "no record", "endless chain"])
def test_all_before_the_damage_is_kept(open_text, harm, kept, warning):
    perf = Recording().declare("cpu-clock")
    data = perf.file(*shop(perf))
    trace = open_text(harm(data, data.index(shop(perf)[-2])))
    assert select(trace, "select count(*), measure from samples") == [(kept, "cpu-clock")]
    assert set(warnings(trace)) == {warning}


@pytest.mark.parametrize("cause, harm", [
    ("header is cut or damaged", lambda data: data[:8] + bytes(96)),
    ("ends before its data begins", lambda data: data[:150]),
    ("list of recorded events", lambda data: data[:16] + b"\xff" * 8 + data[24:]),
    ("--threads", lambda data: data),
])
def test_a_refusal_names_the_cause(tmp_path, cause, harm):
    perf = Recording().declare("cycles")
    if cause == "--threads":
        perf.features = lambda: {24: perf.pack("Q", 1)}
    (tmp_path / "perf.data").write_bytes(harm(perf.file(*shop(perf))))
    assert cause in command("index", tmp_path / "perf.data", data=tmp_path / "d", status=1).stderr


def build(path, build_id="a1a2a3a4", names=("serve", "_ZN4shop3addEi")):
    """A program whose addresses are not its offsets in the file."""
    path.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-nostdlib", "-no-pie", f"-Wl,--build-id=0x{build_id},-e,{names[0]}",
                    "-Wl,-Ttext-segment=0x400000", "-xc", "-", "-o", path], text=True, check=True,
                   input="".join(f"int {name}(int x) {{ return x + 1; }}\n" for name in names))
    listing = subprocess.check_output(["nm", path], text=True)
    at = {line.split()[2]: int(line.split()[0], 16) - 0x400000 for line in listing.splitlines()}
    return SimpleNamespace(path=path, listing=listing, offsets=[at[name] + 2 for name in names])


def profile_of(program, path, build_id="a1a2a3a4", inode=0):
    """Two processes have it at two addresses."""
    perf = Recording().declare("cycles")
    perf.build_ids = {program.path: bytes.fromhex(build_id)} if build_id else {}
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(perf.file(*(record for pid, base in [(7, CODE), (8, 2 * CODE)] for record in (
        perf.mmap(0, pid, base + 0x100, 0x9000, program.path, 0x100, inode),
        perf.sample(pid, pid, *(base + at + pid % 2 for at in reversed(program.offsets)))))))
    return path


NAMED, NAMELESS = [["serve", "shop::add(int)"]] * 2, [["[app]", "[app]"]] * 2


def test_frames_are_named_at_query_time_and_only_by_the_build_that_ran(daemon, tmp_path):
    program = build(tmp_path / "bin/app")
    trace = daemon.open(profile_of(program, tmp_path / "perf.data"))
    assert stacks(trace) == NAMED and totals(trace)["serve", "shop::add(int)"] == 2
    subprocess.run(["objcopy", "--only-keep-debug", program.path, tmp_path / "kept"], check=True)
    build(program.path, "b1b2b3b4", ("other", "names"))
    assert stacks(trace) == NAMELESS
    (tmp_path / "kept").rename(tmp_path / "app.debug")
    assert stacks(trace) == NAMED


def test_without_a_build_id_the_recorded_path_must_hold_the_same_file(daemon, tmp_path):
    program = build(tmp_path / "bin/app")
    inode = program.path.stat().st_ino
    assert stacks(daemon.open(profile_of(program, tmp_path / "a", None, inode))) == NAMED
    assert stacks(daemon.open(profile_of(program, tmp_path / "b", None, inode + 1))) == NAMELESS


def test_a_listing_cannot_place_offsets_and_says_so(daemon, tmp_path):
    program = build(tmp_path / "bin/app")
    trace = daemon.open(profile_of(program, tmp_path / "perf.data"))
    program.path.unlink()
    (tmp_path / "app.nm").write_text(program.listing)
    assert stacks(trace) == NAMELESS and "give the ELF file" in str(trace.model("/callgraph"))


def test_a_program_outside_the_trace_roots_is_read_only_if_it_is_given(tmp_path):
    program = build(tmp_path / "bin/app")
    path = profile_of(program, tmp_path / "root/perf.data")
    for flags, expected in [((), NAMELESS), (("--symbols", program.path), NAMED)]:
        with Daemon(tmp_path / "data", "--trace-root", path.parent, *flags) as confined:
            assert stacks(confined.open(path)) == expected


def test_of_two_names_for_one_function_that_of_perf_is_shown(daemon, tmp_path):
    program = build(tmp_path / "bin/app", names=("__libc_serve", "_ZN4shop3addEi"))
    subprocess.run(["objcopy", "--strip-symbol=__libc_serve", *(
        f"--add-symbol={name}=.text:2,global,function" for name in ("__serve", "srv", "serve")),
        program.path], check=True)
    assert stacks(daemon.open(profile_of(program, tmp_path / "perf.data"))) == NAMED


def test_a_module_is_shown_as_the_kernel_calls_it(open_text):
    perf = Recording().declare("cycles")
    assert stacks(open_text(perf.file(
        perf.mmap(0, -1, KERNEL_TEXT, 64, "/lib/modules/snd-pcm.ko.xz", mode=KERNEL),
        perf.sample(1, 7, KERNEL_TEXT, mode=KERNEL)))) == [["[snd_pcm]"]]


def test_code_made_at_run_time_is_named_by_the_map_of_its_process(daemon, tmp_path):
    perf = Recording().declare("cycles")
    (tmp_path / "perf.data").write_bytes(perf.file(*(
        record for pid in (5000007, 5000008) for record in (
            perf.mmap(0, pid, CODE, 4096, "//anon", CODE), perf.sample(pid, pid, CODE + 20)))))
    (tmp_path / "perf-5000007.map").write_text(f"{CODE + 16:x} b JS:*add /@shop/cart.js:1\n")
    assert stacks(daemon.open(tmp_path / "perf.data")) == [["JS:*add /@shop/cart.js:1"],
                                                           ["[perf-5000008.map]"]]


def test_the_kernel_is_named_only_by_a_listing_of_the_same_boot(daemon, tmp_path):
    perf = Recording().declare("cycles")
    (tmp_path / "perf.data").write_bytes(perf.file(*shop(perf)))
    trace = daemon.open(tmp_path / "perf.data")
    for start, name in [(KERNEL_TEXT, "schedule"), (KERNEL_TEXT - 2, "[kernel.kallsyms]")]:
        (tmp_path / "perf.kallsyms").write_text(
            f"{start:x} T _text\n{start + 4:x} T schedule\n{start + 64:x} T _etext\n" + name)
        assert stacks(trace)[1] == ["[shop]", name]
