"""The wrappings that Android's tools put around ftrace text."""
import zlib

import pytest

import ftrace_text
from harness import FLAME_CHART

# More than one chunk, and a marker that looks like the end of its block.
TEXT = "# tracer: nop\n" + "".join(ftrace_text.busy(12000) + [
    ftrace_text.begin(10**6, 7, 'say "hi" \\n </script>'), ftrace_text.end(10**6 + 1, 7)])
CALL = ftrace_text.begin(1, 21, "draw", tgid=20) + ftrace_text.end(5, 21)
TAG = '<script class="trace-data" type="application/text">'
VIEWER = f"<script>var tag=/^  {TAG}$/;var linuxPerfData = \"\";{'f();' * 400000}</script>\n"
OWN_JSON = '{"traceEvents": [{"ph": "c", "ts": 9}], "metadata": {"clock-domain": "SYSTRACE"}}'


def page(*blocks, viewer=""):
    data = "".join(f"  {TAG}\n{block}  </script>\n" for block in blocks)
    return f"<!DOCTYPE html>\n<html>\n{viewer}<!-- BEGIN TRACE -->\n{data}</html>\n"


def old_page(text):
    return ('<!DOCTYPE html>\n  <script>\n  var linuxPerfData = "\\\n'
            + text.replace("\n", "\\n\\\n")
            + '     dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n";\n'
            + "  </script>\n</html>\n")


def compressed(text, level=6):
    return b"capturing trace... done\nTRACE:\n" + zlib.compress(text.encode(), level)


FORMS = {
    "page": lambda: page(TEXT, OWN_JSON, viewer=VIEWER),
    "page saved on Windows": lambda: page("", TEXT, OWN_JSON).replace("\n", "\r\n"),
    "old page": lambda: old_page(TEXT),
    "atrace -z": lambda: compressed(TEXT),
    "atrace -z at another level": lambda: compressed(TEXT, 1),
    "atrace -z through adb": lambda: compressed(TEXT).replace(b"\n", b"\r\n"),
    "atrace -z through adb on Windows": lambda: compressed(TEXT).replace(b"\n", b"\r\r\n"),
}


@pytest.fixture(scope="module")
def plain(daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "trace"
    path.write_text(TEXT)
    return daemon.open(path)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_plain_text(open_text, plain, form):
    trace = open_text(FORMS[form]())
    assert (trace.info["nbEvents"], trace.whole) == (plain.info["nbEvents"], plain.whole)
    assert (trace.calls(), trace.runs()) == (plain.calls(), plain.runs())
    assert trace.warnings == plain.warnings


@pytest.mark.parametrize("form", ["page", "old page", "atrace -z"])
def test_a_cut_file_opens_with_a_warning(open_text, plain, form):
    whole = FORMS[form]()
    trace = open_text(whole[:len(whole) * 9 // 10])
    assert 0 < trace.info["nbEvents"] < plain.info["nbEvents"]
    assert "cut_short" in trace.warnings


def test_the_process_dump_names_processes_and_threads(open_text):
    dump = ("PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\n"
            "u0_a1    20     1  60700  2412 SyS_epoll_wait 0 S org.demo.kite   app_process64\n"
            "USER PID TID CMD\nu0_a1    20    21 Render Thread\n")
    trace = open_text(page(dump, "CGROUP DUMP\n/top-app: 20\n", CALL))
    tree = " ".join(entry["labels"][0] for entry in trace.entries(FLAME_CHART))
    assert "org.demo.kite" in tree and "Render Thread" in tree
    assert (trace.info["nbEvents"], list(trace.warnings)) == (2, ["unread_cgroups"])
    assert trace.whole == {"start": ftrace_text.ns(1), "end": ftrace_text.ns(5)}


def test_warnings_give_lines_of_the_page(open_text):
    text = page(CALL, '{"traceEvents": [\n]}', "# tracer: nop\nnonsense\n")
    numbers = {line: number for number, line in enumerate(text.split("\n"), 1)}
    trace = open_text(text)
    assert f"line {numbers['nonsense']}:" in trace.warnings["unparsed_line"]
    assert f"line {numbers[']}  </script>'] - 1}:" in trace.warnings["unread_section"]


def test_a_page_without_ftrace_text_fails_with_the_cause(daemon, tmp_path):
    (tmp_path / "page").write_text(page(OWN_JSON))
    assert "no block of ftrace text" in daemon.submit(tmp_path / "page").wait().properties["error"]
