"""The text that strace prints."""
import pytest

from harness import DATA

MILL = (DATA / "strace/mill.strace").read_text()
TOTALS = "select count(*), sum(dur), count(distinct tid), sum(result = -2) from syscalls"
CALLS = "select tid, name, ts, dur, result from syscalls order by ts"


def rows(trace, query):
    return trace.model("/sql", query=query)["rows"]


@pytest.mark.parametrize("contents", [MILL, MILL.replace("\n", "\r\n"), "\ufeff" + MILL],
                         ids=["plain", "CRLF", "BOM"])
def test_split_calls_are_whole_and_clones_make_threads_and_processes(open_text, contents):
    trace = open_text(contents)
    assert rows(trace, TOTALS) == [[116, 1299294000, 4, 3]] and not trace.warnings
    assert rows(trace, "select count(*), sum(dur), max(depth) from calls") == [[116, 1299294000, 0]]
    assert rows(trace, "select tid, pid from threads order by tid") == \
        [[31511, 31511], [31512, 31511], [31513, 31511], [31514, 31514]]
    assert rows(trace, "select name from threads where tid = 31511") == [["mill"]]
    assert rows(trace, "select count(*) from instants where name like 'SIG%'") == [[2]]


def test_a_new_thread_is_not_taken_to_wait_for_a_cpu(open_text):
    trace = open_text(MILL)
    assert rows(trace, "select state from thread_states") == []
    assert rows(trace, "select count(*), sum(dur) from futex_calls") == [[7, 509899000]]


def test_standard_error_has_lines_with_no_tid_and_lines_split_by_notices(daemon):
    trace = daemon.open(DATA / "strace/mill-stderr.strace")
    assert rows(trace, TOTALS) == [[126, 1293875000, 4, 3]] and not trace.warnings
    assert rows(trace, CALLS)[0][:2] == [31572, "execve"]


@pytest.mark.parametrize("first, second, start_ns", [
    ("1700000000.5", "1700000001.5", 1700000000_500000000),
    ("1700000000", "1700000001", 1700000000_000000000),
    ("23:59:59.500000", "00:00:00.500000", 86399_500000000),
    ("     0.000000", "     1.000000", 0),
    ("00:00:07 (+     0.000000) [  0] [00007f00]", "00:00:08 (+     1.000000)", 7 * 10**9)])
def test_every_form_of_time_is_read(open_text, first, second, start_ns):
    trace = open_text(f'7<café> {first} write(1</a> b>, "x) = 9 <0.5>", 12) = 12 <0.25>\n'
                      f'7 {second} open("é", 0) = -1 EACCES (Permission denied) <0.000000007>\n')
    assert rows(trace, CALLS) == [[7, "write", start_ns, 250000000, 12],
                                  [7, "open", start_ns + 10**9, 7, -13]]


def test_a_call_that_is_restarted_or_never_returns_has_no_invented_result(open_text):
    trace = open_text("7 1700000000.0 wait4(-1) = ? ERESTARTSYS (To be restarted) <0.5>\n"
                      "8 1700000000.7 <... read resumed>) = 1 <9.0>\n"
                      "7 1700000001.0 futex(1 <unfinished ...>\n"
                      "7 1700000002.0 <... futex resumed> <unfinished ...>) = ?\n"
                      "7 1700000002.1 +++ killed by SIGKILL +++\n")
    assert rows(trace, "select name, result from syscalls") == [["wait4", -512]]
    assert trace.info["nbEvents"] == 5 and not trace.warnings


def test_what_is_missing_or_foreign_is_a_warning(open_text):
    trace = open_text("1700000000.0 close(3) = 0\nhello\n1700000001.0 close(4) = 0 <0.1>\n")
    assert rows(trace, CALLS) == [[1, "close", 1700000001 * 10**9, 10**8, 0]]
    assert set(trace.warnings) == {"untimed_calls", "unparsed_line", "unknown_tid"}


@pytest.mark.parametrize("text, cause", [
    ("close(3) = 0\n" * 5, "-ttt"),
    ("12:00:01 started(server) on port 80\n12:00:02 x = f(3)\n", "no known")])
def test_output_without_times_and_ordinary_logs_are_refused(daemon, tmp_path, text, cause):
    (tmp_path / "log").write_text(text)
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "log")}})
    assert reply.status == 501 and cause in reply.json["title"]
