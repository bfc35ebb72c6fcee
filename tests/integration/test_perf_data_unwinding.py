"""`perf record --call-graph dwarf`, from a program that prints its own registers and stack."""
import platform
import subprocess

import pytest

from harness import BINARY, Daemon, command
from perf_data_writer import USER_STATE, Recording
from reading import select

CHILD = BINARY.with_name("tracewell-perfdata")
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64"
                                or b"libdw.so" not in CHILD.read_bytes(),
                                reason="needs x86-64, and a build with libdw")
BP_SP_IP = 7 << 6
PROGRAM = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
static char *top;
__attribute__((noinline, noreturn)) void leaf(int signal) {
    unsigned long bp, sp, ip;
    __asm__ volatile("mov %%rbp, %0; mov %%rsp, %1; lea (%%rip), %2"
                     : "=a"(bp), "=c"(sp), "=d"(ip));
    printf("%lx %lx %lx ", bp, sp, ip);
    for (unsigned char *at = (void *)sp; at < (unsigned char *)top; at++) printf("%02x", *at);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c = '\n'; c != EOF; c = getc(maps)) putchar(c);
    exit(0);
}
__attribute__((noinline)) void middle(int size) {
    volatile char room[size * 64];
    room[0] = 0;
    if (size > 1) { signal(SIGUSR1, leaf); raise(SIGUSR1); }
    leaf(room[0]);
}
int main(int argc, char **argv) { top = (char *)argv; middle(argc); }
"""


def record(folder, *arguments, flags=(), stack_bytes=None):
    program, path = folder / "bin/app", folder / "root/perf.data"
    program.parent.mkdir()
    path.parent.mkdir()
    subprocess.run(["cc", "-O1", "-fomit-frame-pointer", *flags, "-xc", "-", "-o", program],
                   input=PROGRAM, text=True, check=True)
    state, *maps = subprocess.check_output([program, *arguments], text=True).splitlines()
    *registers, stack = state.split()
    bp, sp, ip = (int(value, 16) for value in registers)
    stack = bytes.fromhex(stack)[:stack_bytes]
    perf, records = Recording().declare("cpu-clock", USER_STATE, registers=BP_SP_IP), []
    for place, access, offset, _, _, *name in map(str.split, maps):
        start, end = (int(address, 16) for address in place.split("-"))
        if "x" in access and name:
            records.append(perf.mmap(0, 7, start, end - start, name[0], int(offset, 16)))
    path.write_bytes(perf.file(*records, perf.sample(1, 7, ip, tail=(
        perf.pack("5Q", 2, bp, sp, ip, len(stack)) + stack + perf.pack("Q", len(stack))))))
    return program, path


def frames(trace):
    return select(trace, "select stack from samples")[0][0].split("\n")


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-g", "-fno-asynchronous-unwind-tables")])
def test_callers_are_found_without_frame_pointers(daemon, tmp_path, flags):
    trace = daemon.open(record(tmp_path, flags=flags)[1])
    assert frames(trace)[0] == "_start" and frames(trace)[-3:] == ["main", "middle", "leaf"]
    assert "warning.not_unwound" not in trace.properties


def test_a_signal_handler_has_the_callers_of_what_it_interrupted(daemon, tmp_path):
    found = frames(daemon.open(record(tmp_path, "signal")[1]))
    assert [name for name in found if name in ("main", "middle", "leaf")] == [
        "main", "middle", "leaf"]


def test_a_stack_that_was_copied_in_part_is_a_warning(daemon, tmp_path):
    trace = daemon.open(record(tmp_path, stack_bytes=64)[1])
    assert frames(trace) == ["middle", "leaf"]
    assert "dwarf,SIZE" in trace.properties["warning.not_unwound"]


def test_a_program_outside_the_trace_roots_is_not_read(tmp_path):
    program, path = record(tmp_path)
    with Daemon(tmp_path / "data", "--trace-root", path.parent) as confined:
        trace = confined.open(path)
        assert frames(trace) == ["[app]"]
        assert str(program) in trace.properties["warning.not_unwound"]


def test_a_program_that_has_moved_is_found_beside_the_trace(daemon, tmp_path):
    program, path = record(tmp_path)
    subprocess.run(["gzip", program.rename(path.with_name("app.elf"))], check=True)
    assert frames(daemon.open(path))[-3:] == ["main", "middle", "leaf"]


def test_a_program_that_is_added_later_serves_once_the_trace_is_opened_again(daemon, tmp_path):
    program, path = record(tmp_path)
    program.rename(tmp_path / "hidden")
    trace = daemon.open(path)
    assert frames(trace) == ["[app]"]
    (tmp_path / "hidden").rename(path.with_name("app"))
    daemon.call("DELETE", trace.route)
    daemon.call("DELETE", "/traces/" + trace.info["traces"][0]["UUID"])
    assert frames(daemon.open(path))[-3:] == ["main", "middle", "leaf"]


def test_a_program_that_is_given_by_flag_serves_outside_the_trace_roots(tmp_path):
    program, path = record(tmp_path)
    with Daemon(tmp_path / "data", "--trace-root", path.parent, "--symbols", program) as confined:
        assert frames(confined.open(path))[-3:] == ["main", "middle", "leaf"]


def test_a_command_that_is_repeated_with_the_program_unwinds_anew_and_once(tmp_path):
    def folded(*flags):
        done = command("callgraph", path, "--folded", *flags, data=tmp_path / "data")
        [store] = (tmp_path / "data").glob("index/*/events.v3.sqlite")
        return done.stdout, store.stat().st_mtime_ns

    program, path = record(tmp_path)
    program = program.rename(tmp_path / "app")
    assert folded()[0].startswith("[app] ")
    (other := tmp_path / "other.nm").write_text("0000000000001000 T other\n")
    assert folded("--symbols", other) == folded("--symbols", other)
    unwound = folded("--symbols", program)
    assert "main;middle;leaf " in unwound[0] and folded("--symbols", program) == unwound
