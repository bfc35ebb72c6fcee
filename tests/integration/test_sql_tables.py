"""Each SQL table holds what the time graphs serve, or what the trace's text says."""
import gzip
import json
import re

from ftrace_text import begin, end, line, marker, ns, switch, wake
from harness import FLAME_CHART, SAMPLE, THREAD_STATUS, Daemon, metadata, style_key


def rows(experiment, query):
    model = experiment.model("/sql", query=query)
    assert not model["truncated"]
    return [tuple(row) for row in model["rows"]]


def test_events_are_the_lines_of_the_text(sample):
    pattern = r"^\s*(.*?)-(\d+)\s+\(.*?\) \[(\d+)\] \S+\s+(\d+)\.(\d{6}): (\w+):"
    lines = re.findall(pattern, gzip.decompress(SAMPLE.read_bytes()).decode(), re.M)
    expected = [(rank, int(seconds + micros) * 1000, name, int(cpu), int(tid))
                for rank, (_, tid, cpu, seconds, micros, name) in enumerate(lines)]
    assert len(expected) == sample.info["nbEvents"]
    assert rows(sample, "select rank, ts, name, cpu, tid from events") == expected
    assert rows(sample, "select count(*) from events where not json_valid(fields)") == [(0,)]


def test_sched_is_the_resources_view(sample):
    assert sorted(rows(sample, "select cpu, tid, ts, ts + dur from sched")) == sample.runs()
    assert rows(sample, """select count(*) from sched s left join threads t using (utid)
                           where s.tid is not t.tid or s.pid is not t.pid""") == [(0,)]


def test_calls_are_the_flame_chart(sample):
    found = rows(sample, """select cast(tid as text), depth, name, ts, end_ts from calls
                            where dur > 0 and tid is not null""")
    assert found and sorted(found) == sample.calls()


def test_async_spans_are_the_flame_charts_other_rows(sample):
    lanes = [entry["id"] for entry in sample.entries(FLAME_CHART)
             if metadata(entry, "TID") is None and metadata(entry, "DEPTH") is not None]
    shown = sorted((state["label"], state["start"], state["end"])
                   for states in sample.rows(FLAME_CHART, lanes).values()
                   for state in states if "style" in state)
    assert shown
    assert sorted(rows(sample, "select name, ts, end_ts from async_spans")) == shown
    assert sorted(rows(sample, "select name, ts, end_ts from calls where tid is null")) == shown


def test_threads_and_their_states_are_the_thread_status_view(sample):
    entries = {entry["id"]: entry for entry in sample.entries(THREAD_STATUS)
               if metadata(entry, "TID") and entry.get("hasData", True)}
    shown = sorted((metadata(entries[id], "TID"), style_key(state), state["start"], state["end"])
                   for id, states in sample.rows(THREAD_STATUS, entries).items()
                   for state in states if "style" in state)
    assert shown == sorted(rows(sample, """select tid, state, ts, ts + dur from thread_states
                                           where tid > 0"""))
    assert set(rows(sample, "select tid, name from threads where tid > 0")) == {
        (metadata(entry, "TID"), entry["labels"][0]) for entry in entries.values()}


def test_a_small_kernel_trace_gives_exactly_these_rows(open_text):
    trace = open_text("".join([
        switch(0, 0, 7),
        line(1, 7, "cpu_frequency", "state=800000 cpu_id=0", tgid=5),
        marker(2, 7, "C|5|queue|3", tgid=5),
        line(3, 7, "irq_handler_entry", "irq=9 name=disk"),
        line(4, 7, "softirq_raise", "vec=1 [action=TIMER]"),
        line(5, 7, "irq_handler_exit", "irq=9 ret=handled"),
        line(6, 7, "softirq_entry", "vec=1 [action=TIMER]"),
        line(8, 7, "softirq_exit", "vec=1 [action=TIMER]"),
        marker(9, 7, "C|5|queue|4", tgid=5),
        switch(10, 7, 0, "D"),
        wake(20, 0, 7),
        line(20, 0, "sched_blocked_reason", "pid=7 iowait=1 caller=io_schedule"),
        switch(25, 0, 7),
        switch(30, 7, 0, "S"),
        line(40, 0, "cpu_frequency", "state=800000 cpu_id=1"),
    ]))
    assert rows(trace, "select * from traces") == [
        ("trace", ns(0), 40000, ns(40), 15, 0, None, 0, 0, None, None, 0)]
    assert rows(trace, "select cpu, khz, ts, end_ts from cpu_frequencies") == [
        (0, 800000, ns(1), ns(40))]
    assert rows(trace, "select pid, name, value, ts, dur from counters") == [
        (5, "queue", 3, ns(2), 7000), (5, "queue", 4, ns(9), 31000)]
    assert rows(trace, "select cpu, kind, vector, name, state, ts, dur from interrupts") == [
        (0, "irq", 9, "disk", "running", ns(3), 2000),
        (0, "softirq", 1, "TIMER", "raised", ns(4), 2000),
        (0, "softirq", 1, "TIMER", "running", ns(6), 2000)]
    assert rows(trace, f"""select kind, dur, cpu, kernel_state, blocked_reason, io_wait, pid
                           from thread_states where tid = 7 and ts >= {ns(10)}""") == [
        ("blocked", 10000, 0, "D", "io_schedule", 1, 5), ("runnable", 5000, 0, None, None, None, 5),
        ("running", 5000, 0, None, None, None, 5), ("blocked", 10000, 0, "S", None, None, 5)]
    assert rows(trace, "select pid, pid_is_assumed from processes where pid > 0") == [(5, 0)]
    assert rows(trace, """select analysis, ts, dur, value from intervals
                          where attribute = 'CPUs/0/Current_thread'""") == [
        ("kernel", ns(0), 10000, 7), ("kernel", ns(25), 5000, 7)]


def test_system_calls_and_wakeups(open_text):
    trace = open_text("".join([
        switch(0, 0, 7), line(1, 7, "sys_read", "(fd: 3, buf: 0, count: 9)").replace(": (", "("),
        switch(2, 7, 8), wake(5, 8, 7), switch(9, 8, 7, "R"),
        line(10, 7, "sys_read", "-> 0x9").replace(": ->", " ->"), switch(12, 7, 8)]))
    assert rows(trace, "select tid, name, ts, dur, result from syscalls") == [
        (7, "read", ns(1), 9000, 9)]
    assert rows(trace, "select tid, waker_tid, ts, dur, priority from wakeups") == [
        (7, 8, ns(5), 4000, 120)]
    assert rows(trace, f"""select kind, syscall, woken_by, waker_tid from thread_states
                           where tid = 7 and ts between {ns(1)} and {ns(5)}""") == [
        ("running", "read", None, None), ("blocked", None, "thread", 8),
        ("runnable", None, None, None)]


def test_system_calls_pair_the_events_of_each_thread(sample):
    entered, expected = {}, []
    for tid, ts, name, result in rows(sample, """select tid, ts, name, fields ->> 'ret' from events
                                                 where name in ('sys_enter', 'sys_exit')"""):
        if name == "sys_enter":
            entered[tid] = ts
        elif tid in entered:
            expected.append((tid, entered.pop(tid), ts, result))
    assert expected
    assert sorted(rows(sample, "select tid, ts, end_ts, result from syscalls")) == sorted(expected)


def test_calls_are_named_as_the_flame_chart_names_them(open_text):
    trace = open_text(begin(0, 7, "_ZN4shop3payEv") + end(5, 7))
    assert [call[2] for call in trace.calls()] == ["shop::pay()"]
    assert rows(trace, "select name from calls where name = 'shop::pay()'") == [("shop::pay()",)]


def test_samples_keep_their_stacks_and_weights(open_text):
    trace = open_text("".join(
        f"app 7 [000] 100.00000{us}: {weight} cpu-clock:\n\t10 {leaf}+0x1 (/app)\n"
        "\t20 main+0x2 (/app)\n\n" for us, weight, leaf in ((1, 250, "a"), (2, 500, "b"))))
    assert rows(trace, "select tid, stack, weight, ts from samples") == [
        (7, "main\na", 250, ns(1)), (7, "main\nb", 500, ns(2))]


def test_a_deferred_analysis_is_built_for_the_query_that_needs_it(tmp_path, sample):
    with Daemon(tmp_path, "--defer-callgraph") as lazy:
        query = "select count(*), sum(dur) from wakeups"
        assert rows(lazy.open(SAMPLE), query) == rows(sample, query) != [(0, None)]


def test_intervals_hold_the_states_of_every_analysis(sample):
    assert sorted(rows(sample, """select value, ts, dur from intervals where analysis = 'callstack'
                                  and attribute glob 'Processes/*/CallStack/*'""")) == sorted(
        rows(sample, "select name, ts, dur from calls where tid is not null"))
    assert rows(sample, "select value, ts from intervals where attribute = 'Threads/182'") == rows(
        sample, "select state, ts from thread_states where tid = 182") != []


def test_a_reused_tid_is_two_threads(open_text):
    trace = open_text("".join([
        begin(0, 7, "first"), end(1, 7), switch(2, 7, 8, "X"),
        line(3, 8, "sched_process_free", "comm=t7 pid=7 prio=120"),
        line(4, 8, "sched_process_fork", "comm=t8 pid=8 child_comm=t7 child_pid=7"),
        switch(5, 8, 7), begin(6, 7, "second"), switch(9, 7, 8)]))
    assert rows(trace, """select c.name, c.unfinished, t.ts, parent.tid from calls c
                          join threads t using (utid)
                          left join threads parent on parent.utid = t.parent_utid
                          order by c.ts""") == [("first", 0, ns(0), None), ("second", 1, ns(4), 8)]


def test_fields_are_valid_json_whatever_the_trace_holds(open_text):
    trace = open_text(b"""[
        {"ph":"X","name":"a\xff","pid":"web","tid":"main","ts":1700000000000000.001,"dur":0,
         "args":{"n":NaN,"text":"q\\"\xfe","deep":{"list":[1,2]},"constructor":1}},
        {"ph":"X","name":"b","pid":"web","tid":"main","ts":1700000000000000.001,"dur":0,
         "args":{"k":2}},
        {"ph":"i","name":"tick","pid":1,"tid":2,"ts":1700000000000001,"args":{"k":3}},
        {"ph":"C","name":"load","pid":1,"ts":1700000000000001,"args":{"value":0.25}},
        {"ph":"i","name":"last","pid":1,"tid":2,"ts":1700000000000002}]""")
    assert rows(trace, "select count(*) from events where json_valid(fields)") == [(5,)]
    (name, ts, tid, pid, fields), = rows(trace, "select name, ts, tid, pid, fields from events "
                                                "where rank = 0")
    assert (name, ts, tid, pid) == ("a\ufffd", 1700000000000000001, "main", "web")
    found = json.loads(fields)
    assert found["text"] == 'q"\ufffd' and found["deep"] == {"list": [1, 2]}
    assert found["constructor"] == 1
    assert sorted(rows(trace, "select name, dur, fields ->> 'k' from calls where tid = 'main'")) \
        == [("a\ufffd", 0, None), ("b", 0, 2)]
    assert rows(trace, "select tid, name, ts, fields ->> 'k' from instants") == [
        (2, "tick", 1700000000000001000, 3), (2, "last", 1700000000000002000, None)]
    assert rows(trace, "select value from counters") == [(0.25,)]


def test_traces_of_one_experiment_are_kept_apart(daemon, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(begin(ord(name), 7, name) + end(200, 7))
    both = daemon.open(tmp_path / "a", tmp_path / "b")
    assert rows(both, """select traces.name, calls.name, calls.ts from calls
                         join threads using (utid) join traces on traces.trace = threads.trace
                         order by 1""") == [("a", "a", ns(97)), ("b", "b", ns(98))]
    assert rows(both, "select ts from events order by ts") == [
        (ns(us),) for us in (97, 98, 200, 200)]
    daemon.call("POST", both.route + "/outputs/tracewell.time_offsets", {
        "name": "shift", "parameters": {"trace": both.info["traces"][1]["UUID"], "offset": -5000}})
    assert rows(both, f"select name, ts, end_ts from calls where ts < {ns(95)}") == [
        ("b", ns(93), ns(195))]
    assert rows(both, "select ts, time_offset from traces") == [(ns(97), 0), (ns(93), -5000)]
