"""Binder calls: their table, rows, links, steps of the critical path, and findings."""
import random

import pytest

from ftrace_text import begin, end, line, ns, switch, wake
from harness import BINARY, metadata
from kernel_text import arrows, lost, painted, tick, us
from perfetto_packets import bundle, trace
from reading import select
from tracedat_writer import Recording

BINDER = "tracewell.binder"
CLIENT, SERVER, THIRD = 10, 20, 30


def send(at, tid, id, to=SERVER, flags=0x10, code=3, reply=0, thread=0):
    return line(at, tid, "binder_transaction",
                f"transaction={id} dest_node={0 if reply else 7} dest_proc={to} "
                f"dest_thread={thread} reply={reply} flags={flags:#x} code={code:#x}",
                tid // 10, tid)


def reply(at, tid, id, to=CLIENT):
    return send(at, tid, id, to, flags=0, reply=1, thread=to)


def receive(at, tid, id):
    return line(at, tid, "binder_transaction_received", f"transaction={id}", tid // 10, tid)


def call(at, id, served=50, client=CLIENT, server=SERVER, **request):
    """Ten microseconds in the queue, and five to return."""
    return (send(at, client, id, server, **request) + receive(at + 10, server, id)
            + reply(at + 10 + served, server, id + 1, client)
            + receive(at + 15 + served, client, id + 1))


NESTED = (send(0, CLIENT, 1) + receive(10, SERVER, 1)
          + send(20, SERVER, 2, CLIENT, thread=CLIENT) + receive(30, CLIENT, 2)
          + call(40, 3, 20, server=THIRD)
          + reply(80, CLIENT, 5, SERVER) + receive(85, SERVER, 5)
          + reply(90, SERVER, 6) + receive(100, CLIENT, 6))


def calls(opened):
    return [(client, server, us(ts), us(end_ts)) for client, server, ts, end_ts in select(
        opened, "select client_tid, server_tid, ts, end_ts from binder_calls order by ts")]


def row_of(opened, tid):
    return next(each["id"] for each in opened.entries(BINDER) if metadata(each, "TID") == tid)


def drawn(opened, tid):
    row = row_of(opened, tid)
    return [state[:3] for state in painted(opened.rows(BINDER, [row])[row])]


def explain(opened, tid, start, stop):
    return opened.model("/explain", tid=tid,
                        requested_timerange={"start": ns(start), "end": ns(stop)})


def path(opened, tid, start, stop):
    return [(us(step["start"]), us(step["end"]), step["tid"], step["state"])
            for step in explain(opened, tid, start, stop)["path"]]


def findings(opened):
    return [each for each in opened.model("/findings")["findings"]
            if each["kind"] == "slow_binder_call"]


def as_perfetto():
    return trace(bundle(0, (ns(0), CLIENT, 50, {1: 1, 2: 7, 3: SERVER, 4: 0, 5: 0, 6: 3, 7: 16}),
                        (ns(10), SERVER, 51, {1: 1}),
                        (ns(60), SERVER, 50, {1: 2, 3: CLIENT, 4: CLIENT, 5: 1, 6: 0, 7: 0}),
                        (ns(65), CLIENT, 51, {1: 2})))


def as_trace_dat():
    if not BINARY.with_name("tracewell-tracedat").exists():
        pytest.skip("built without libtracecmd")
    dat = Recording()
    return dat.file([dat.page(
        (ns(0), dat.record("binder_transaction", CLIENT, 1, 7, SERVER, 0, 0, 3, 16)),
        (ns(10), dat.record("binder_transaction_received", SERVER, 1)),
        (ns(60), dat.record("binder_transaction", SERVER, 2, 0, CLIENT, CLIENT, 1, 0, 0)),
        (ns(65), dat.record("binder_transaction_received", CLIENT, 2)))])


@pytest.mark.parametrize("write", [lambda: call(0, 1), as_perfetto, as_trace_dat])
def test_a_call_is_the_same_in_every_format(open_text, write):
    opened = open_text(write())
    assert select(opened, """select client_tid, server_tid, ts, dur, one_way, queued_dur,
        server_dur, server_pid, node, code, transaction_id, inferred from binder_calls""") == [
        (CLIENT, SERVER, ns(0), 65000, 0, 10000, 50000, SERVER, 7, 3, 1, 0)]
    assert opened.warnings == {}


def test_calls_nest_also_back_into_a_waiting_client(open_text):
    opened = open_text(NESTED)
    assert calls(opened) == [(CLIENT, SERVER, 0, 100), (SERVER, CLIENT, 20, 85),
                             (CLIENT, THIRD, 40, 75)]
    assert path(opened, CLIENT, 0, 100) == [
        (0, 10, CLIENT, "queued"), (10, 20, SERVER, "active"), (20, 30, SERVER, "queued"),
        (30, 40, CLIENT, "active"), (40, 50, CLIENT, "queued"), (50, 70, THIRD, "active"),
        (70, 75, CLIENT, "queued"), (75, 80, CLIENT, "active"), (80, 85, SERVER, "queued"),
        (85, 90, SERVER, "active"), (90, 100, CLIENT, "queued")]


def test_nobody_waits_for_a_one_way_call(open_text):
    opened = open_text(begin(0, CLIENT, "post") + send(5, CLIENT, 1, flags=0x11)
                       + send(6, CLIENT, 2, flags=0x11) + end(8, CLIENT) + receive(20, SERVER, 1)
                       + begin(20, SERVER, "handle") + end(30, SERVER) + tick(40))
    assert select(opened, "select ts, dur, one_way, server_dur from binder_calls") == [
        (ns(5), 15000, 1, None)]
    assert {step[2] for step in path(opened, CLIENT, 0, 30)} == {CLIENT}
    assert path(opened, SERVER, 0, 30) == [
        (0, 5, CLIENT, "active"), (5, 20, SERVER, "queued"), (20, 30, SERVER, "active")]


def test_the_path_stays_on_a_server_that_was_busy_when_the_call_was_sent(open_text):
    opened = open_text(begin(0, SERVER, "earlier") + send(5, CLIENT, 1, flags=1) + end(15, SERVER)
                       + receive(20, SERVER, 1) + tick(30))
    assert {step[2] for step in path(opened, SERVER, 0, 30)} == {SERVER}


def test_a_server_is_followed_from_its_receipt_although_the_client_never_slept(open_text):
    opened = open_text(
        switch(0, 0, CLIENT, cpu=1) + switch(0, 0, SERVER, cpu=2) + send(10, CLIENT, 1)
        + switch(12, CLIENT, THIRD, "R", cpu=1) + receive(30, SERVER, 1) + reply(60, SERVER, 2)
        + switch(70, THIRD, CLIENT, cpu=1) + receive(75, CLIENT, 2) + tick(80))
    assert path(opened, CLIENT, 5, 80) == [
        (5, 10, CLIENT, "running"), (10, 30, CLIENT, "queued"), (30, 60, SERVER, "running"),
        (60, 70, CLIENT, "runnable"), (70, 75, CLIENT, "running"), (75, 80, CLIENT, "running")]
    assert [step.get("link") for step in explain(opened, CLIENT, 5, 80)["path"]] == [
        None, *["binder"] * 4, None]


def test_the_path_follows_what_the_server_waited_for(open_text):
    opened = open_text(
        switch(0, 0, THIRD, cpu=3) + switch(0, 0, SERVER, cpu=2) + send(0, CLIENT, 1)
        + receive(10, SERVER, 1) + switch(20, SERVER, 0, cpu=2) + wake(50, THIRD, SERVER, cpu=3)
        + switch(50, 0, SERVER, cpu=2) + reply(60, SERVER, 2) + receive(65, CLIENT, 2))
    assert path(opened, CLIENT, 10, 60) == [
        (10, 20, SERVER, "running"), (20, 50, THIRD, "running"), (50, 60, SERVER, "running")]


@pytest.mark.parametrize("command", ["0x7205 BR_DEAD_REPLY", "0x7211 BR_FAILED_REPLY",
                                     "0x7212 BR_FROZEN_REPLY"])
def test_a_failed_call_is_drawn_but_not_listed_or_followed(open_text, command):
    opened = open_text(send(0, CLIENT, 1) + receive(10, SERVER, 1)
                       + line(20, CLIENT, "binder_return", "cmd=0x7206 BR_TRANSACTION_COMPLETE")
                       + line(40, CLIENT, "binder_return", f"cmd={command}") + call(100, 2))
    assert calls(opened) == [(CLIENT, SERVER, 100, 165)]
    assert drawn(opened, CLIENT) == [(0, 40, "Failed binder call"), (100, 165, "Binder call")]
    answer = explain(opened, CLIENT, 0, 40)
    assert {step["tid"] for step in answer["path"]} == {CLIENT}
    assert "A binder call failed, and was not followed." in answer["notes"]


@pytest.mark.parametrize("before", [
    send(0, CLIENT, 1),
    send(0, CLIENT, 1) + receive(10, SERVER, 1),
    send(0, CLIENT, 1) + receive(10, SERVER, 1) + reply(20, SERVER, 2),
    send(0, CLIENT, 1) + receive(10, SERVER, 1) + receive(25, CLIENT, 2),
    send(0, CLIENT, 1) + reply(20, SERVER, 2) + receive(25, CLIENT, 2),
    receive(10, SERVER, 1) + reply(20, SERVER, 2) + receive(25, CLIENT, 2),
    send(0, CLIENT, 1) + receive(10, SERVER, 1) + lost(2) + reply(20, SERVER, 8)
    + receive(25, CLIENT, 8),
    send(0, CLIENT, 1) + receive(10, SERVER, 1) + reply(20, SERVER, 8, THIRD)
    + receive(25, CLIENT, 8),
    send(0, CLIENT, 3) + send(1, THIRD, 4)])
def test_a_call_with_missing_events_is_left_out_and_spoils_no_other(open_text, before):
    opened = open_text(before + call(100, 3))
    assert calls(opened) == [(CLIENT, SERVER, 100, 165)]
    assert {step[2] for step in path(opened, CLIENT, 0, 90)} == {CLIENT}


@pytest.mark.parametrize("before", [tick(0, 5), switch(0, 0, 50, cpu=5)])
def test_a_call_is_inferred_if_a_loss_is_reported_only_after_it(open_text, before):
    opened = open_text(before + call(10, 1) + lost(5) + tick(90, 5) + call(100, 3))
    assert select(opened, "select inferred from binder_calls order by ts") == [(1,), (0,)]
    assert all(step["inferred"] for step in explain(opened, CLIENT, 10, 75)["path"])


def test_events_without_their_fields_are_a_warning(open_text):
    opened = open_text(line(0, CLIENT, "binder_transaction", "code=0x3") + call(10, 1))
    assert (len(calls(opened)), list(opened.warnings)) == (1, ["malformed_event"])


def test_rows_arrows_and_tooltips_show_both_sides(open_text):
    opened = open_text(call(0, 1) + send(100, CLIENT, 3) + tick(120))
    assert drawn(opened, CLIENT) == [(0, 65, "Binder call"), (100, 120, "Binder call with no end")]
    assert drawn(opened, SERVER) == [(10, 60, "Binder reply")]
    assert arrows(opened, BINDER) == [(CLIENT, SERVER, 0, 10), (SERVER, CLIENT, 60, 65)]
    assert opened.tooltip(BINDER, row_of(opened, CLIENT), ns(5)) == {
        "Method": "t20 node 7 code 3", "Transaction": "1", "Server": "t20 (20)",
        "Queued": "10 µs", "Served": "50 µs", "Return": "5 µs"}
    assert opened.tooltip(BINDER, row_of(opened, SERVER), ns(20))["Client"] == "t10 (10)"


def test_each_message_is_a_link_between_the_calls_around_it(open_text):
    opened = open_text(begin(0, CLIENT, "ask") + call(1, 1) + end(70, CLIENT)
                       + send(80, CLIENT, 3, flags=1) + receive(90, SERVER, 3))
    assert select(opened, """select kind, name, from_tid, from_ts, from_name, to_tid, to_ts, to_name
                             from links order by from_ts""") == [
        ("binder", "call", CLIENT, ns(1), "ask", SERVER, ns(11), None),
        ("binder", "reply", SERVER, ns(61), None, CLIENT, ns(66), "ask"),
        ("binder", "one-way call", CLIENT, ns(80), None, SERVER, ns(90), None)]


def test_a_trace_without_binder_has_no_such_outputs(sample):
    assert [each["id"] for each in sample.outputs() if BINDER in each["id"]] == []
    assert calls(sample) == []


def test_many_calls_are_found_by_time(open_text):
    opened = open_text("".join(call(100 * i, 2 * i + 1, i % 70) for i in range(5000)))
    assert select(opened, "select count(*), sum(server_dur) from binder_calls") == [
        (5000, sum(i % 70 for i in range(5000)) * 1000)]
    assert select(opened, f"select transaction_id from binder_calls where ts = {ns(432100)}") == [
        (8643,)]


@pytest.mark.parametrize("seed", range(3))
def test_events_in_any_order_give_paths_that_tile_their_range(open_text, seed):
    dice, tids = random.Random(seed), (CLIENT, SERVER, THIRD)
    opened = open_text("".join(
        dice.choice((send, send, reply, receive, receive, receive))(
            at // 3, dice.choice(tids), dice.randrange(3)) for at in range(6000)) + tick(2000))
    assert calls(opened)
    for tid in tids:
        steps = path(opened, tid, 0, 2000)
        assert [step[0] for step in steps] + [2000] == [0] + [step[1] for step in steps]


def test_endless_nesting_is_cut_off(open_text):
    tids = CLIENT, SERVER
    opened = open_text("".join(send(i, tids[i % 2], i) + receive(i, tids[1 - i % 2], i)
                               for i in range(1000)) + call(2000, 5000, client=THIRD, server=40))
    assert calls(opened) == [(THIRD, 40, 2000, 2065)]
    assert len(opened.entries(BINDER)) < 150


def calls_of(*served_ms, **request):
    return "".join(call(i * 10**6, 2 * i + 1, each * 1000, **request)
                   for i, each in enumerate(served_ms))


def test_a_call_far_slower_than_its_like_is_a_finding(open_text):
    [finding] = findings(open_text(calls_of(1, 1, 1, 1, 200, 1, 1, 1, 1, 1)))
    assert finding["title"] == (
        "A binder call from t10 (10) to t20 node 7 code 3 took 200.015 ms instead of the usual "
        "1.015 ms, mostly while t20 (20) was busy.")
    assert (finding["tid"], finding["start"], finding["cost"]) == (CLIENT, ns(4 * 10**6), 199000000)


@pytest.mark.parametrize("text", [
    calls_of(1, 200, 1), calls_of(*[150, 200] * 5), calls_of(*[0] * 9, 5),
    calls_of(*[1] * 9) + call(10**7, 99, 200000, code=4)])
def test_calls_that_are_few_alike_brief_or_of_another_method_are_no_finding(open_text, text):
    assert findings(open_text(text)) == []
