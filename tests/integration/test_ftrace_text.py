"""ftrace text, in the forms that tools print and people save."""
import gzip
import random
import re

import pytest

from ftrace_text import begin, busy, end, line, marker, ns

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
