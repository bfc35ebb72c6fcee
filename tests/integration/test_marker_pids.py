"""Whose an atrace marker is, when its pid may be a container's."""
import pytest

from ftrace_text import line, marker, ns
from reading import select, spans

LAST = marker(9, 99, "the end")


def counters(trace):
    return select(trace, "select pid, name from counters order by ts")


@pytest.mark.parametrize("has_tgid", [True, False])
def test_containers_that_write_one_pid_stay_apart(open_text, has_tgid):
    def write(us, tid, text):
        return marker(us, tid, text, tgid=has_tgid and tid)

    trace = open_text(write(0, 1, "hello") + write(1, 50, "S|1|get|7") + write(2, 60, "S|1|get|7")
                      + write(3, 60, "F|1|get|7") + write(4, 50, "C|1|depth|3")
                      + write(5, 60, "N|1|track|ready") + write(6, 50, "B|1|draw")
                      + write(7, 50, "E|1") + write(9, 50, "F|1|get|7"))
    assert spans(trace) == [(50, 0, "get", ns(1), ns(9)), (60, 0, "get", ns(2), ns(3))]
    assert counters(trace) == [(50, "depth")]
    assert select(trace, "select pid from instants") == [(60,)]
    assert select(trace, "select pid from threads where tid = 50") == [(50,)]


def test_forks_tell_the_writers_process(open_text):
    trace = open_text(line(1, 40, "task_newtask", "pid=50 comm=a clone_flags=0 oom_score_adj=0")
                      + line(2, 50, "task_newtask",
                             "pid=51 comm=a clone_flags=10000 oom_score_adj=0")
                      + marker(3, 51, "C|7|depth|3") + LAST)
    assert counters(trace) == [(50, "depth")]


@pytest.mark.parametrize("tgids", [(50, 60), (None, None)])
def test_an_end_follows_its_begin_to_another_process(open_text, tgids):
    trace = open_text(marker(1, 50, "S|1|get|7", tgid=tgids[0])
                      + marker(2, 60, "F|1|get|7", tgid=tgids[1]))
    assert spans(trace) == [(50, 0, "get", ns(1), ns(2))]


@pytest.mark.parametrize("before, columns", [
    (marker(0, 50, "B|50|own", tgid=50), {}), (marker(0, 70, "B|70|own", tgid=70), {}),
    ("", {"comm": "kworker/0:1"}), ("", {"flags": "d.h1"})])
def test_a_pid_of_the_host_may_be_written_for_another_process(open_text, before, columns):
    trace = open_text(before + marker(1, 50, "C|70|depth|3", tgid=50, **columns) + LAST)
    assert counters(trace) == [(70, "depth")]


def test_a_pid_that_the_writer_calls_itself_by_is_not_the_hosts(open_text):
    trace = open_text(marker(0, 70, "B|70|own", tgid=70) + marker(1, 50, "B|70|own", tgid=50)
                      + marker(2, 50, "C|70|depth|3", tgid=50) + LAST)
    assert counters(trace) == [(50, "depth")]
