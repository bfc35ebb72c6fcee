"""Addresses become names, and mangled names become readable."""
import gzip
import json
import random
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from call_traces import Ust, call, derive, drawn, outline, write
from harness import FLAME_CHART, FLAME_GRAPH, Daemon, command, metadata

BASE = 0x7f0000000000
LISTING = """
prog.o:
                 U puts
0000000000001200 T last
0000000000001000 t a_local_alias
0000000000001000 T first\r
0000000000001100 0000000000000010 W sized(int, char)
0000000000001180 D some_data
00000000000011c0 t in_module\t[ext4]
"""


def compile_object(folder, name, build_id, *functions):
    source = "".join(f"int {function}(int x) {{ return x + 1; }}\n" for function in functions)
    path = folder / name
    subprocess.run(["cc", "-shared", "-fPIC", "-nostdlib", f"-Wl,--build-id=0x{build_id}", "-xc",
                    "-", "-o", path], input=source, text=True, check=True)
    listing = subprocess.check_output(["nm", path], text=True)
    return SimpleNamespace(path=path, listing=listing, build_id=bytes.fromhex(build_id), at={
        words[2]: int(words[0], 16) for words in map(str.split, listing.splitlines())})


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    return (compile_object(folder, "app", "a1a2a3a4", "serve", "_ZN4shop4Cart3addEi"),
            compile_object(folder, "libx.so", "b1b2b3b4", "x_one", "x_two"))


def shown(trace):
    return [name for _, _, name, _, _ in sorted(trace.calls(), key=lambda call: call[3])]


def calls_named(path, *names):
    return write(path, *(call(name, at, at + 1) for at, name in enumerate(names)))


def test_a_listing_beside_the_trace_names_addresses_without_a_new_index(daemon, tmp_path):
    addresses = ["0xfff", "0x1000", "0x10ff", "0x110f", "0x1110", "0x1190", "0x11c4", "0x1200",
                 "0x1201"]
    trace = daemon.open(calls_named(tmp_path / "run.json", *addresses))
    indexes = {path: path.stat().st_mtime_ns for path in daemon.data.rglob("*.bundle")}
    assert indexes and shown(trace) == addresses
    (tmp_path / "run.nm").write_text(LISTING)
    assert shown(trace) == ["0xfff", "first", "first", "sized(int, char)", "0x1110", "0x1190",
                            "in_module", "last", "0x1201"]
    assert {path: path.stat().st_mtime_ns for path in indexes} == indexes


def test_the_listing_of_a_later_build_does_not_name_an_earlier_recording(daemon, tmp_path):
    (tmp_path / "run.nm").write_text(LISTING)
    monday = daemon.open(calls_named(tmp_path / "run.json", "0x1000"))
    tuesday = daemon.open(calls_named(tmp_path / "run.json", "0x1000", "0x1200"))
    assert shown(monday.wait()) == ["first"]
    (tmp_path / "run.nm").write_text(LISTING.replace("first", "other"))
    assert (shown(monday), shown(tuesday)) == (["0x1000"], ["other", "last"])


def test_addresses_with_one_name_merge_in_every_view(daemon, tmp_path):
    (tmp_path / "run.nm.gz").write_bytes(gzip.compress(LISTING.encode()))
    trace = daemon.open(write(tmp_path / "run", call("0x1000", 0, 5), call("0x1200", 1, 2),
                              call("0x1004", 5, 8), call("last", 6, 8), call("first", 8, 9)))
    assert {path: (node["calls"], node["total"]) for path, node in trace.graph().items()} == {
        ("first",): (3, 9000), ("first", "last"): (2, 3000)}
    assert [drawn(trace, row, FLAME_GRAPH) for row in trace.entries(FLAME_GRAPH)
            if row["hasData"]] == [[("first", 0, 9)], [("last", 0, 3)]]
    rows = outline(trace.entries("SegmentStoreStatistics", "data"))
    assert {path[1]: row["labels"][5] for path, (row,) in rows.items() if len(path) == 2} == {
        "first": "3", "last": "2"}


def test_mangled_names_from_a_reader_are_demangled(daemon, tmp_path):
    names = {"_ZN4shop4Cart3addERKSs": "shop::Cart::add(std::string const&)",
             "__Z3foov": "foo()",
             "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
             "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
             "_Zebra": "_Zebra", "_RINSE": "_RINSE"}
    trace = daemon.open(calls_named(tmp_path / "trace", *names))
    assert shown(trace) == list(names.values())
    assert {path[0] for path in trace.graph()} == set(names.values())


def test_a_name_that_would_take_for_ever_stays_mangled(daemon, tmp_path):
    doubling = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in
                                      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    spinning = "_RNvC1a1bINvC1a1cFGzzzzzzzzzz_EuE"
    trace = daemon.open(calls_named(tmp_path / "trace", doubling, spinning, "_Z3foov"))
    assert shown(trace) == [doubling, spinning, "foo()"]


def test_objects_are_found_at_their_recorded_paths_and_relocated(daemon, objects, tmp_path):
    app, library = objects
    trace = daemon.open(
        Ust().call(0, BASE + app.at["serve"]).load(2, app.path, BASE, app.build_id)
        .load(2, library.path, 2 * BASE).call(3, BASE + app.at["_ZN4shop4Cart3addEi"] + 1)
        .call(5, 2 * BASE + library.at["x_two"]).call(7, BASE + app.at["serve"], pid=8)
        .call(9, BASE + 1).write(tmp_path / "ust"))
    assert shown(trace) == ["serve", "shop::Cart::add(int)", "x_two", "serve", hex(BASE + 1)]
    row = next(entry for entry in trace.entries(FLAME_CHART) if metadata(entry, "DEPTH") == 0)
    assert trace.tooltip(FLAME_CHART, row["id"], 5000).items() >= {
        "Symbol": "x_two", "Address": hex(2 * BASE + library.at["x_two"]),
        "Binary": str(library.path)}.items()


def test_one_address_may_mean_other_objects_in_other_processes_and_later(daemon, objects, tmp_path):
    app, library = objects
    address = BASE + app.at["serve"]
    assert app.at["serve"] == library.at["x_one"]
    trace = daemon.open(
        Ust().load(0, app.path, BASE).load(0, library.path, BASE, pid=8).call(1, address)
        .call(3, address, pid=8).enter(5, address).load(6, library.path, BASE).leave(7, address)
        .call(8, address).load(10, app.path, BASE).call(11, address).call(13, BASE + 1, pid=8)
        .write(tmp_path / "ust"))
    assert shown(trace) == ["serve", "x_one", "serve", "x_one", "serve", hex(BASE + 1)]
    assert not trace.warnings


def test_an_unloaded_library_names_nothing(daemon, objects, tmp_path):
    """The next library's constructors run before the tracer reports it."""
    app, library = objects
    address = BASE + app.at["serve"]
    trace = daemon.open(
        Ust().load(0, app.path, BASE).call(1, address).unload(3, BASE).call(4, address)
        .call(6, address, pid=8).load(8, library.path, BASE).call(9, address).unload(11, BASE)
        .load(12, app.path, BASE).call(13, address).write(tmp_path / "ust"))
    assert shown(trace) == ["serve", hex(address), "serve", "x_one", "serve"]


@pytest.fixture
def moved(objects, tmp_path):
    """A trace from another machine."""
    app, library = objects
    return (Ust().load(0, "/elsewhere/app", BASE, app.build_id)
            .load(0, "/elsewhere/libx.so", 2 * BASE, library.build_id)
            .call(1, BASE + app.at["serve"]).call(3, 2 * BASE + library.at["x_one"])
            .write(tmp_path / "ust"))


def named(trace, *files, **options):
    done = command("callgraph", trace, "--json", *(word for file in files
                                                   for word in ("--symbols", file)),
                   data=trace.parent / "data", **options)
    names = {node["name"] for node in json.loads(done.stdout)}
    return {name for name in names if not name.startswith("0x")}, done.stderr


def test_a_file_describes_the_object_with_its_build_id_or_name(objects, moved, tmp_path):
    app, library = objects
    (tmp_path / "any.gz").write_bytes(gzip.compress(library.path.read_bytes()))
    (tmp_path / "names.txt").write_text(app.listing)
    assert named(moved) == (set(), "")
    assert named(moved, tmp_path / "any.gz") == ({"x_one"}, "")
    assert named(moved, tmp_path / "names.txt") == ({"serve"}, "")
    (tmp_path / "libx.so.nm").write_text(library.listing)
    shutil.copy(app.path, tmp_path / "app.debug")
    assert named(moved) == ({"serve", "x_one"}, "")


def test_a_stray_file_does_not_name_a_program_that_it_does_not_match(objects, moved, tmp_path):
    start = objects[0].at["serve"]
    (tmp_path / "other.txt").write_text(f"{start - 8:x} T stray\n{start + 8:x} T next\n")
    assert named(moved, tmp_path / "other.txt") == (set(), "")


def test_unmapped_addresses_keep_their_numbers_where_files_disagree(tmp_path):
    trace = calls_named(tmp_path / "run", "0x1000", "0x1100", "0x1204", "0x1300", "0x1400")
    (tmp_path / "a").write_text("1000 T a0\n1100 T a1\n1200 T a2\n1300 T same\n1400 T _Z1fv\n")
    (tmp_path / "b").write_text("1000 T b0\n10f0 T b1\n1202 T b2\n1300 T same\n1400 T f()\n")
    for files in "ab", "ba":
        assert named(trace, *(tmp_path / name for name in files))[0] == {"a1", "same", "f()"}


@pytest.mark.parametrize("listing", [
    "1000 T far\n900000 T next\n", "800 T f\n1000 T _etext\n2000 D data\n",
    "800 10 T f\n1000 t label\n2000 10 T g\n"], ids=["far", "end of code", "among sizes"])
def test_a_symbol_without_a_size_does_not_reach_past_its_likely_end(tmp_path, listing):
    (tmp_path / "run.nm").write_text(listing)
    assert named(calls_named(tmp_path / "run", "0x1010")) == (set(), "")


def test_another_build_is_not_believed(objects, moved, tmp_path):
    compile_object(tmp_path, "app", "c1c2c3c4", "rebuilt")
    names, warning = named(moved)
    assert not names and "build id differs" in warning


def test_the_flag_applies_to_the_server(objects, moved, tmp_path):
    with Daemon(tmp_path / "data", "--symbols", objects[0].path, "--symbols",
                objects[1].path) as daemon:
        assert shown(daemon.open(moved)) == ["serve", "x_one"]


def test_a_configuration_applies_to_its_experiment_alone(own_daemon, objects, moved):
    ours, other = own_daemon.open(moved), own_daemon.open(moved)
    made = derive(ours, FLAME_CHART, "tracewell.symbols", "app", paths=[str(objects[0].path)])
    own_daemon.restart()
    assert shown(ours.wait())[0] == "serve" and ("serve",) in ours.graph()
    assert shown(other.wait())[0].startswith("0x")
    own_daemon.call("DELETE", f"{ours.route}/outputs/{made['parentId']}/{made['id']}")
    assert shown(ours) == shown(other)


@pytest.mark.parametrize("contents, cause", [
    (None, "bad"), (b"", "neither an ELF file nor"), (b"hello\n", "neither an ELF file nor"),
    (b"x" * (3 << 20), "neither an ELF file nor"), (b"\x7fELF" + b"\xff" * 99, "ELF file"),
    (gzip.compress(LISTING.encode())[:-20], "cannot read symbols")],
    ids=["missing", "empty", "text", "one line", "broken ELF", "cut"])
def test_a_bad_file_is_refused_with_its_cause(daemon, moved, tmp_path, contents, cause):
    if contents is not None:
        (tmp_path / "bad").write_bytes(contents)
    refusal = derive(daemon.open(moved), FLAME_CHART, "tracewell.symbols", "bad", status=400,
                     paths=[str(tmp_path / "bad")])
    assert cause in refusal["title"] and str(tmp_path / "bad") in refusal["title"]


def test_a_bad_file_beside_the_trace_is_a_warning(daemon, tmp_path):
    (tmp_path / "run.elf").write_text("hello")
    (tmp_path / "run.nm").write_text(LISTING)
    trace = daemon.open(calls_named(tmp_path / "run", "0x1000"))
    warning, = trace.model("/callgraph")["warnings"]
    assert "run.elf" in warning and shown(trace) == ["first"]
    row = trace.entries(FLAME_CHART)[-1]
    assert trace.tooltip(FLAME_CHART, row["id"], 0)["Symbol warning"] == warning


def test_damaged_elf_files_harm_nothing(daemon, objects, tmp_path):
    app = objects[0]
    trace = daemon.open(calls_named(tmp_path / "run", hex(app.at["serve"])))
    dice, whole, outcomes = random.Random(1), app.path.read_bytes(), set()
    for _ in range(20):
        damaged = bytearray(whole)
        for _ in range(dice.choice((1, 300))):
            in_a_header = dice.choice((dice.randrange(4, 64), -dice.randrange(1500)))
            damaged[in_a_header] = dice.randrange(256)
        (tmp_path / "next").write_bytes(damaged)
        (tmp_path / "next").rename(tmp_path / "run.elf")
        model = trace.model("/callgraph")
        outcomes.add("warned" if "warnings" in model else model["nodes"][0]["name"])
    assert {"warned", "serve"} <= outcomes
