"""ftrace text, in the forms that tools print and people save."""
import gzip
import random
import re

import pytest

from ftrace_text import begin, busy, end, line, marker, ns
from harness import DATA
from reading import events, select, spans, thread_names

TEXT = "".join(busy(400))

FORMS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: b"".join(gzip.compress(part.encode())
                                              for part in (text[:999], text[999:])),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "header": lambda text: "# tracer: nop\n#\n#  TASK-PID  CPU#  TIMESTAMP  FUNCTION\n" + text,
    "no TGID": lambda text: re.sub(r" \([ \d-]+\) ", " ", text),
    "no flags": lambda text: text.replace(" .... ", " "),
    "many flags": lambda text: text.replace(" .... ", " d..h1.2 "),
    "flags touch the time": lambda text: text.replace(" .... ", " ...."),
    "CR": lambda text: text.replace("\n", "\r"),
    "time differences": lambda text: re.sub(r"(\.\d{6}:)", r"\1 (+23)   ", text),
    "latencies": lambda text: re.sub(r"(next_prio=120)", r"\1 Latency: 82.333 usecs", text),
    "instance": lambda text: re.sub(r"(?m)^(?=.)", "audio: ", text),
    "two files": lambda text: "a.dat: cpus=2\n" + re.sub(r"(?m)^(?=.)", "  a.dat: ", text),
    "fields": lambda text: re.sub(r"(pid|prio|cpu)=(\d+)", lambda m: f"{m[1]}={int(m[2]):#x} "
                                  f"({int(m[2])})", text).replace(" ==>", "").replace(
        "tracing_mark_write: ", "print: ip=tracing_mark_write+0x9c/0x1d0 (-2129) buf="),
    "sym-offset": lambda text: text.replace("_write:", "_write+0x9c/0x1d0:"),
    "sym-addr": lambda text: text.replace("_write:", "_write+0x9c/0x1d0 <ffffffff811f00>:"),
    "symbol with a suffix": lambda text: text.replace("_write:", "_write.isra.0:"),
    "no symbols": lambda text: text.replace("tracing_mark_write:", "0xffffffff811f00:"),
    "nanoseconds": lambda text: re.sub(r"(\.\d{6}):", r"\g<1>000:", text),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_views(open_text, form):
    plain, other = open_text(TEXT, "plain"), open_text(FORMS[form](TEXT), "other")
    assert other.info["nbEvents"] == 400 and other.warnings.keys() == plain.warnings.keys()
    assert plain.calls() and (other.calls(), other.runs()) == (plain.calls(), plain.runs())


@pytest.mark.threaded
def test_lines_out_of_order_are_sorted(open_text):
    lines = busy(30_000)
    instants = {}
    for each in lines:
        instants.setdefault(re.search(r"\d+\.\d+:", each)[0], []).append(each)
    groups = list(instants.values())
    random.Random(1).shuffle(groups)
    ordered = open_text("".join(lines), "ordered")
    shuffled = open_text("".join(each for group in groups for each in group), "shuffled")
    assert (shuffled.graph(), shuffled.runs()) == (ordered.graph(), ordered.runs())


def test_a_print_of_several_lines_is_one_event(open_text):
    trace = open_text(marker(0, 7, "first\nsecond\n  third") + begin(1, 7, "a") + end(2, 7))
    assert (trace.info["nbEvents"], trace.warnings) == (3, {})


def test_damage_is_counted_and_the_rest_is_read(open_text):
    trace = open_text(begin(0, 7, "a") + "CPU:0 [LOST 12 EVENTS]\n"
                      + line(1, 7, "x", "y" * (2 << 20)) + end(2, 7) + begin(3, 7, "b")[:30])
    assert trace.calls() == [("7", 0, "a", ns(0), ns(2))]
    assert trace.warnings.keys() == {"lost_events", "long_line", "cut_last_line", "unparsed_line"}
    assert trace.warnings["lost_events"].startswith("12, first at line 2")


def test_a_cut_gzip_file_gives_what_came_before(open_text):
    whole = gzip.compress("".join(busy(5000)).encode())
    trace = open_text(whole[:len(whole) // 2])
    assert 1500 < trace.info["nbEvents"] < 3500
    assert any("compressed" in text for text in trace.warnings.values())


def test_any_bytes_in_a_name_stay_text(open_text):
    name = b'<b>"\\ \x01\xff'
    trace = open_text(begin(0, 7, "NAME").encode().replace(b"NAME", name) + end(1, 7).encode())
    assert trace.calls()[0][2] == '<b>"\\ \x01\ufffd'


def test_the_latency_format_counts_microseconds(daemon):
    trace = daemon.open(DATA / "reported" / "latency-format.txt")
    assert select(trace, "select ts, cpu, tid, name from events") == [
        (us * 1000, 2, 812, "function") for us in (0, 3, 118, 131)]
    assert trace.warnings == {}


def test_the_verbose_latency_format(open_text):
    trace = open_text("".join(
        f"{'my mixer':>16} {812:7}   2 1 00000000 0000000{index} [0003a1f2] {ms}ms (+0.003ms): "
        "lock <-queue\n" for index, ms in enumerate(["0.000", "1.250"])))
    assert select(trace, "select ts, cpu, tid, comm from events") == [
        (0, 2, 812, "my mixer"), (1250000, 2, 812, "my mixer")]


def test_a_wakeup_tracers_own_events_give_the_scheduling(open_text):
    trace = open_text("  <idle>-0       2dNh4.    0us :        0:120:R   + [002]     312:100:R io\n"
                      "  <idle>-0       2d..3.    6us+:        0:120:R ==> [002]     312:100:R io\n"
                      "      io-312     2d..3.   20us : lock <-queue\n")
    assert (trace.runs(), trace.warnings) == ([(2, 312, 6000, 20000)], {})
    assert [name for name, _ in events(trace)] == ["wakeup", "context_switch", "function"]


def test_an_instance_is_a_field_and_no_part_of_the_name(open_text):
    trace = open_text("audio: " + marker(1, 5, "a", comm="tmux: server")
                      + "       " + marker(2, 6, "b", comm="tmux: client"))
    assert thread_names(trace) == {5: "tmux: server", 6: "tmux: client"}
    assert [fields for _, fields in events(trace)] == [{"buf": "a", "instance": "audio"},
                                                       {"buf": "b"}]


@pytest.mark.parametrize("first, last, name", [
    ("get|41|size=9;try=1|net", "get|41|ok=1|net", "get"), ("get|41||net", "get|41", "get"),
    ("get|7fe0|size=9|net", "get|7fe0||net", "get"), ("get|41|net", "get|41|io", "get"),
    ("a|b=1|41", "a|b=1|41", "a|b=1"), ("a|b|cookie", "a|b|cookie", "a|b")])
def test_an_async_marker_is_paired_by_its_name_and_cookie(open_text, first, last, name):
    trace = open_text(marker(1, 5, f"S|5|{first}") + marker(4, 5, f"F|5|{last}") + end(9, 6))
    assert spans(trace) == [(5, 0, name, ns(1), ns(4))]


def test_the_latency_header_tells_of_overwritten_events(open_text):
    trace = open_text("# latency: 9 us, #1/5, CPU#2 | (M:preempt)\n io-3  2d..3.  9us : a <-b\n")
    assert trace.warnings["overwritten_events"].startswith("4, first at line 1")
