"""The process model, as Thread Status and the flame chart show it."""
from ftrace_text import begin, end, line, marker, ns, switch, wake
from harness import FLAME_CHART, THREAD_STATUS, metadata


def threads(trace, *keys):
    return [tuple(str(metadata(entry, key)) for key in keys)
            for entry in trace.entries(THREAD_STATUS)
            if metadata(entry, "TID") not in (None, "0", 0)]


def fork(us, parent, child, name="child"):
    return line(us, parent, "sched_process_fork",
                f"comm=t{parent} pid={parent} child_comm={name} child_pid={child}")


def test_a_thread_joins_its_process_when_the_tgid_arrives(open_text):
    trace = open_text(switch(0, 0, 11) + marker(1, 11, "E") + switch(2, 11, 10)
                      + begin(3, 10, "a", 10) + end(4, 10) + switch(5, 10, 11, tgid=10)
                      + begin(6, 11, "b", 10) + end(7, 11))
    assert threads(trace, "TID", "PID") == [("10", "10"), ("11", "10")]
    entries = trace.entries(FLAME_CHART)
    process, = [entry for entry in entries if entry["parentId"] == entries[0]["id"]]
    assert process["labels"][0] == "t10 (10)"
    assert [entry["labels"][0] for entry in entries if entry["parentId"] == process["id"]] == [
        "t10 (10)", "t11 (11)"]


def test_the_last_real_name_wins_over_a_stale_prefix(open_text):
    trace = open_text(switch(0, 0, 5)
                      + line(1, 5, "task_rename", "pid=5 oldcomm=t5 newcomm=new name")
                      + line(2, 5, "other", "x=1", comm="stale")
                      + line(3, 5, "other", "", comm="<...>"))
    assert threads(trace, "TID", "Exec_Name") == [("5", "new name")]


def test_a_child_is_listed_under_its_parent(open_text):
    trace = open_text(switch(0, 0, 9) + fork(1, 9, 3) + switch(2, 9, 3) + switch(3, 3, 0))
    by_tid = {str(metadata(entry, "TID")): entry for entry in trace.entries(THREAD_STATUS)}
    assert by_tid["3"]["parentId"] == by_tid["9"]["id"]
    assert (str(metadata(by_tid["3"], "PTID")), by_tid["3"]["start"]) == ("9", ns(1))


def test_a_reused_tid_gets_a_row_for_each_life(open_text):
    trace = open_text(switch(0, 0, 1) + fork(1, 1, 4, "first")
                      + line(2, 1, "sched_process_free", "comm=first pid=4 prio=120")
                      + fork(3, 1, 4, "second") + fork(4, 1, 4, "third") + switch(5, 1, 0))
    assert threads(trace, "TID", "Exec_Name")[1:] == [
        ("4", "first"), ("4", "second"), ("4", "third")]


def test_a_counter_says_nothing_about_its_writers_process(open_text):
    trace = open_text(switch(0, 0, 5) + marker(1, 5, "C|77|depth|1") + switch(2, 5, 0))
    assert threads(trace, "TID", "PID") == [("5", "5")]


def test_more_threads_than_the_caches_hold_each_keep_their_own_history(open_text):
    """They run in turn, twice. Their tids lie on both sides of the highest that Linux gives out."""
    count = 34_000
    tids = range(2**22 - count // 2, 2**22 + count // 2)
    lines, running = [], 0
    for turn, tid in enumerate([*tids, *tids]):
        now = 10 * turn
        lines += [wake(now, running, tid), switch(now + 2, running, tid),
                  begin(now + 3, tid, f"f{tid}") if turn < count else end(now + 3, tid)]
        running = tid
    trace = open_text("".join(lines))

    def rows(query):
        return trace.model("/sql", query=query)["rows"]

    assert rows("select count(*) from threads where name = 't' || tid") == [[count]]
    assert rows("select count(*), min(dur), max(dur) from calls where name = 'f' || tid") == [
        [count, count * 10_000, count * 10_000]]
    assert rows("select count(*), count(distinct tid), max(dur) from wakeups") == [
        [2 * count, count, 2000]]
    assert rows(f"select ts from sched where tid = {tids[-2]}") == [
        [ns(10 * turn + 2)] for turn in (count - 2, 2 * count - 2)]
