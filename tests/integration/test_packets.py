"""TCP packets are matched between hosts, and the critical path follows them."""
import pytest

from ctf_writer import EPOCH_NS
from tcp_traces import (ACK, MS, NET_RX, RESET, START, TASKLET, TIMER, US, Host, chat, configure,
                        deliver, open_hosts, packet, rows)

ZERO = EPOCH_NS + START


def links(experiment):
    """As (from trace, µs, to trace, µs)."""
    query = "select from_trace, from_ts, to_trace, to_ts from links where kind = 'packet'"
    found = sorted(rows(experiment, query))
    return [(a, (sent - ZERO) / US, b, (got - ZERO) / US) for a, sent, b, got in found]


@pytest.fixture
def hosts():
    return Host("a"), Host("b")


@pytest.mark.parametrize("forms", [("ipv4", "ipv4"), ("ipv6", "ipv6"), ("addon", "addon"),
                                   ("addon", "ipv4")])
def test_each_form_of_event_is_matched_whatever_the_clocks(daemon, tmp_path, forms):
    a, b = Host("a", form=forms[0]), Host("b", -5000 * MS, 100, form=forms[1])
    chat(a, b)
    a.send(7 * MS, packet(1234))  # These two are with hosts that were not traced.
    b.receive(9 * MS, packet(1234, flags=ACK, size=0))
    both = open_hosts(daemon, tmp_path, a, b)
    assert [round(got - sent, -1) for _, sent, _, got in links(both)] == [100] * 40
    configure(both, "clock_alignment", mode="off")
    assert [got < sent for _, sent, _, got in links(both)] == [True] * 20 + [False] * 20


def test_a_receive_goes_with_the_last_send_before_it(daemon, tmp_path, hosts):
    a, b = hosts
    a.send(0, packet(5))
    deliver(a, b, 200 * MS, packet(5))
    a.send(600 * MS, packet(5))
    for time in MS, 2 * MS, 3 * MS:
        deliver(b, a, time, packet(1, 5, 0, ACK))
    assert links(open_hosts(daemon, tmp_path, a, b)) == [
        (0, 200_000, 1, 200_100), *((1, us, 0, us + 100) for us in (1000, 2000, 3000))]


def test_ports_break_ties_but_may_be_translated(daemon, tmp_path, hosts):
    a, b = hosts
    deliver(a, b, 0, packet(5, ports=(1, 80)), 300 * US)
    deliver(a, b, 50 * US, packet(5, ports=(2, 80)))
    a.send(MS, packet(900, ports=(3, 80)))
    b.receive(1100 * US, packet(900, ports=(61000, 8080)))
    a.send(2 * MS, packet(0, 0, 0, RESET, ports=(4, 80)))
    b.receive(2100 * US, packet(0, 0, 0, RESET, ports=(5, 443)))
    assert links(open_hosts(daemon, tmp_path, a, b)) == [
        (0, 0, 1, 300), (0, 50, 1, 150), (0, 1000, 1, 1100)]


@pytest.mark.parametrize("seq", [1000, 2**32 - 1500])
@pytest.mark.parametrize("form", ["ipv4", "ipv6"])
def test_offload_cuts_and_merges_packets(daemon, tmp_path, seq, form):
    a, b = Host("a", form=form), Host("b", form=form)
    a.send(0, packet(seq, size=3000))
    for i in range(4):  # The last is of a send that was not recorded.
        b.receive((100 + 10 * i) * US, packet(seq + 1000 * i, size=1000, flags=ACK))
    for i in range(3):
        a.send(MS + 10 * i * US, packet(seq + 1000 * i, 2, 1000, ACK))
    b.receive(1200 * US, packet(seq, 2, 3000, ACK))
    assert links(open_hosts(daemon, tmp_path, a, b)) == [
        (0, 0, 1, 100), (0, 0, 1, 110), (0, 0, 1, 120), (0, 1020, 1, 1200)]


def test_a_packet_that_is_passed_on_is_followed_hop_by_hop(daemon, tmp_path, hosts):
    """From a container on one host to a container on the other."""
    a, b = hosts
    for sender, receiver, us in (a, a, 0), (a, b, 20), (b, b, 200):
        deliver(sender, receiver, us * US, packet(5), 10 * US)
    both = open_hosts(daemon, tmp_path, a, b)
    assert links(both) == [(0, 0, 0, 10), (0, 20, 1, 30), (1, 200, 1, 210)]
    assert rows(both, "select clock_offset from traces") == [(0,), (0,)]


def test_more_packets_than_are_sorted_at_once_are_all_matched(daemon, tmp_path):
    a, b, count = Host("a"), Host("b", 80 * MS), 70_000
    for i in range(count):
        sent = packet(i * 2654435761, 1 + i % 3)
        a.send(i * 20 * US, sent)
        b.tcp(i * 20 * US + 100 * US, b.names[1], sent)
    deliver(b, a, 0, packet(1, 77))
    deliver(b, a, count * 20 * US, packet(1, 78))
    assert rows(open_hosts(daemon, tmp_path, a, b), """select count(*), max(to_ts - from_ts)
        < 110000, min(to_ts - from_ts) > 90000 from links""") == [(count + 2, 1, 1)]


def path(experiment, start_us, end_us):
    """Of thread 7 on the first host, as (trace, tid, state, cause, µs at its end)."""
    model = experiment.model("/explain", tid=7, trace="a", requested_timerange={
        "start": ZERO + start_us * US, "end": ZERO + end_us * US})
    steps = model["path"]
    assert [step["start"] for step in steps[1:]] == [step["end"] for step in steps[:-1]]
    return [(step["trace"], step.get("tid"), step["state"], step.get("cause"),
             round((step["end"] - ZERO) / US)) for step in steps]


@pytest.fixture
def waiting():
    """Thread 7 sends a request at 0, which arrives at 100 µs, and sleeps from 10 µs on."""
    a, b = Host("a"), Host("b", -80 * MS)
    chat(a, b, start=-3000 * MS)
    chat(a, b, start=1050 * MS)
    a.switch(-MS, 0, 7)
    a.switch(10 * US, 7, 0)
    a.switch(9 * MS, 7, 0)
    b.switch(-2 * MS, 0, 8)
    b.switch(-MS, 8, 0)
    b.switch(9 * MS, 0, 9)
    a.send(0, packet(5))
    return a, b


def test_the_path_crosses_to_the_thread_that_replied(daemon, tmp_path, waiting):
    a, b = waiting
    b.receive(100 * US, packet(5), wakes=8)
    deliver(b, a, 5 * MS, packet(1, 105), wakes=7)
    b.switch(5010 * US, 8, 0)
    a.receive(5101 * US, packet(4242), cpu=1)  # A later packet, but on another CPU.
    both = open_hosts(daemon, tmp_path, a, b)
    assert path(both, -100, 5200) == [
        ("a", 7, "running", None, 10), ("b", None, "transfer", "network", 100),
        ("b", 8, "blocked", "network", 102), ("b", 8, "runnable", None, 110),
        ("b", 8, "running", None, 5000), ("a", None, "transfer", "network", 5100),
        ("a", 7, "blocked", "network", 5102), ("a", 7, "runnable", None, 5110),
        ("a", 7, "running", None, 5200)]
    assert path(both, 1000, 2000) == [("b", 8, "running", None, 2000)]
    assert rows(both, f"select from_tid, to_tid from links where from_ts - {ZERO} "
                      "between 0 and 9000000 order by from_ts") == [(7, 8), (8, 7)]
    configure(both, "clock_alignment", mode="off")
    configure(both, "time_offset", trace="b", offset=160 * MS)
    assert path(both, 1000, 5100) == [("a", 7, "blocked", "network", 5100)]


@pytest.mark.parametrize("vector, cause", [(TIMER, "timer"), (TASKLET, "interrupt"),
                                           (NET_RX, "network")])
def test_a_send_in_a_softirq_is_not_the_running_threads(daemon, tmp_path, waiting, vector, cause):
    a, b = waiting
    b.switch(MS, 0, 8)
    b.softirq(4999 * US, 5001 * US, vector)
    deliver(b, a, 5 * MS, packet(1, 105), wakes=7)
    assert path(open_hosts(daemon, tmp_path, a, b), 10, 5100) == [
        ("b", None, "blocked", cause, 5000), ("a", None, "transfer", "network", 5100)]


def test_a_send_in_net_rx_leads_to_the_packet_that_provoked_it(daemon, tmp_path, waiting):
    a, b = waiting
    b.switch(50 * US, 0, 8)
    b.receive(100 * US, packet(5))
    deliver(b, a, 104 * US, packet(1, 105), wakes=7)
    assert path(open_hosts(daemon, tmp_path, a, b), 10, 204) == [
        ("b", None, "transfer", "network", 100), ("b", None, "active", None, 104),
        ("a", None, "transfer", "network", 204)]


def test_a_wakeup_belongs_only_to_the_last_packet_of_its_softirq(daemon, tmp_path, waiting):
    a, b = waiting
    b.switch(MS, 0, 8)
    deliver(b, a, 5 * MS, packet(1, 105), wakes=7)
    a.tcp(5101 * US, a.names[1], packet(4242))
    assert path(open_hosts(daemon, tmp_path, a, b), 10, 5102) == [
        ("a", 7, "blocked", "network", 5102)]
