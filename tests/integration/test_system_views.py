"""CPU idle states, network rates and workqueues."""
import random

import ctf_writer
import perfetto_packets
from chart_client import paths, series
from ftrace_text import line, ns, switch, wake
from kernel_text import lost, painted, tick
from reading import select
from survey import questions_for

IDLE, RATES = "tracewell.cpu_idle", "tracewell.network.rates"
STAYS = "select cpu, state, dur from cpu_idle_states order by cpu, ts"
ITEMS = "select function, workqueue, tid, dur, queued_dur from work_items"


def idle(at, state, of, cpu=0):
    return line(at, 0, "cpu_idle", f"state={state} cpu_id={of}", cpu)


def test_a_cpu_is_in_a_state_until_it_leaves_idle(open_text):
    trace = open_text(idle(0, 0, 3) + idle(2, 4294967295, 1) + idle(4, 2, 1) + idle(10, -1, 3)
                      + idle(12, 7, 3) + idle(15, 4294967295, 1) + tick(20))
    assert select(trace, STAYS) == [(1, 2, 11000), (3, 0, 10000), (3, 7, 8000)]
    rows = paths(trace.entries(IDLE))
    assert list(rows) == ["trace", "trace/CPU 1", "trace/CPU 3"]
    third = rows["trace/CPU 3"]["id"]
    assert painted(trace.rows(IDLE, [third])[third]) == [
        (0, 10, "State 0", "0"), (12, 20, "State 4 or deeper", "7")]
    assert trace.tooltip(IDLE, third, ns(13))["Idle state"] == "7"


def test_a_stay_during_which_its_cpu_lost_events_is_left_out(open_text):
    trace = open_text(idle(0, 1, 0) + idle(0, 1, 1, 1) + tick(5) + lost() + idle(50, -1, 0)
                      + idle(60, -1, 1, 1))
    assert select(trace, STAYS) == [(1, 1, 60000)]


def packet(at, event, interface, length, more=""):
    return line(at, 0, event, f"dev={interface} skbaddr=00000000abcd1234 len={length}{more}")


def test_each_interface_has_its_own_rates(open_text):
    trace = open_text(
        tick(0) + packet(10, "netif_receive_skb", "eth0", 1500)
        + packet(11, "netif_receive_skb", "br0", 1500) + packet(20, "net_dev_queue", "eth0", 60)
        + packet(21, "net_dev_xmit", "eth0", 60, " rc=16")
        + packet(150, "net_dev_xmit", "eth0", 60, " rc=0")
        + packet(200, "net_dev_queue", "lo", 40))
    entries = paths(trace.entries(RATES, "XY"))
    assert all(entry.get("isDefault", False) == (path.count("/") == 2)
               for path, entry in entries.items())
    assert series(trace, RATES, [entry["id"] for entry in entries.values()], samples=3)[1] == {
        "trace/eth0/received": [0, 15000000, 0], "trace/eth0/sent": [0, 0, 600000],
        "trace/br0/received": [0, 15000000, 0], "trace/lo/sent": [0, 0, 400000]}
    assert select(trace, f"select interface, direction, bytes from network_packets "
                         f"where ts >= {ns(150)}") == [("eth0", "sent", 60), ("lo", "sent", 40)]


def queue(at, work, workqueue="events"):
    return line(at, 0, "workqueue_queue_work",
                f"work struct={work} function=flush workqueue={workqueue} req_cpu=8192 cpu=0")


def execute(at, tid, edge, work, function=": function flush", cpu=0):
    return line(at, tid, f"workqueue_execute_{edge}", f"work struct {work}{function}", cpu)


def test_an_item_runs_on_one_worker_while_its_address_is_used_again(open_text):
    work = "00000000e5c3a1f0"
    trace = open_text(queue(0, work) + execute(3, 5, "start", work)
                      + queue(4, work, "ffff8800374a0e00") + execute(5, 6, "start", work, cpu=1)
                      + execute(9, 5, "end", work, "") + execute(20, 6, "end", work, cpu=1)
                      + execute(30, 5, "start", "1234567812345678", ": function sync [ext4]")
                      + execute(32, 5, "end", "1234567812345678"))
    assert select(trace, ITEMS) == [("flush", "events", 5, 6000, 3000),
                                    ("flush", None, 6, 15000, 1000),
                                    ("sync [ext4]", None, 5, 2000, None)]
    rows = paths(trace.entries("StatisticsDataProvider:tracewell.workqueues", "data"))
    assert rows["trace/Total/flush"]["labels"][5:7] == ["2", "21 µs"]


def test_an_item_needs_its_own_end(open_text):
    trace = open_text(execute(0, 5, "start", "a0") + execute(1, 5, "end", "b0")
                      + execute(2, 5, "start", "a0") + lost() + execute(9, 5, "end", "a0"))
    assert select(trace, ITEMS) == []


def test_perfetto_has_all_three(open_text):
    trace = open_text(perfetto_packets.trace(perfetto_packets.bundle(
        0, (100, 5, 58, {1: 0xa0, 2: 0xffffffc000123450}), (130, 5, 57, {1: 0xa0}),
        (140, 0, 360, {1: 90, 2: "wlan0"}), (150, 0, 13, {1: 1, 2: 0}),
        (190, 0, 13, {1: 2**32 - 1, 2: 0}))))
    assert select(trace, ITEMS) == [("0xffffffc000123450", None, 5, 30, None)]
    assert select(trace, STAYS) == [(0, 1, 40)]
    assert select(trace, "select interface, bytes from network_packets") == [("wlan0", 90)]


def test_perf_s_ctf_has_the_subsystem_in_each_name(daemon, tmp_path):
    block = "dev:int sector:unsigned nr_sector:int rwbs:string", 8 << 20, 64, 8, "R"
    work = "work:hex function:hex", 0xa0, 0xf0
    events = {
        "block:block_rq_issue": block, "block:block_rq_complete": block,
        "workqueue:workqueue_execute_start": work, "workqueue:workqueue_execute_end": work,
        "irq:irq_handler_entry": ("irq:int name:string", 3, "eth0"),
        "irq:irq_handler_exit": ("irq:int ret:int", 3, 1),
        "irq_vectors:local_timer_entry": ("vector:int", 236),
        "irq_vectors:local_timer_exit": ("vector:int", 236),
        "power:cpu_idle": ("state:int cpu_id:int", 1, 0),
        "kmem:mm_page_alloc": ("pfn:unsigned order:int", 9, 1),
        "kmem:mm_page_free": ("pfn:unsigned order:int", 9, 0),
        "kmem:rss_stat": ("mm_id:int curr:int member:int size:long", 1, 1, 1, 8192),
        "net:net_dev_xmit": ("len:int rc:int name:string", 60, 0, "eth0"),
        "net:netif_receive_skb": ("len:int name:string", 90, "eth0"),
        "syscalls:sys_enter_futex": ("uaddr:hex op:hex val:hex", 1 << 40, 128, 2),
        "syscalls:sys_exit_futex": ("ret:long", 0)}
    writer = ctf_writer.Trace({name: "perf_tid:int " + each[0] for name, each in events.items()},
                              "kernel", tracer_name="perf")
    trace = daemon.open(writer.write(tmp_path / "perf", writer.packet(0, [
        (10 * at, name, 5, *each[1:]) for at, (name, each) in enumerate(events.items())])))
    for query, rows in {
            "device, operation, dur, tid from block_requests": [("8,0", "read", 10, 5)],
            "function, dur from work_items": [("0xf0", 10)],
            "irq, dur from irq_handlers": [(3, 10)], "cpu, state from cpu_idle_states": [(0, 1)],
            "bytes from kernel_memory": [(8192,), (4096,)], "bytes from resident_memory": [(8192,)],
            "name, dur from syscalls": [("futex", 10)],
            "name from interrupts order by ts": [("eth0",), ("local_timer",)],
            "bytes from network_packets order by ts": [(60,), (90,)],
            "operation, dur from futex_calls": [("WAIT", 10)]}.items():
        assert select(trace, "select " + query) == rows, query


def test_a_trace_without_their_events_lists_none_of_the_views(open_text):
    ids = [output["id"] for output in open_text(switch(0, 0, 5) + tick(5)).outputs()]
    assert not [id for id in ids
                if any(word in id for word in ("idle", "network", "workqueues", "inputoutput"))]


BODIES = [
    ("block_rq_issue block_rq_complete block_rq_insert block_rq_requeue block_io_start "
     "block_io_done", "8,{} W {} () {} + {} [{}]"),
    ("block_rq_issue block_rq_complete", "dev={} sector={} nr_sector={} rwbs={} error={}"),
    ("mm_page_alloc mm_page_free", "pfn={} order={}"), ("cpu_idle", "state={} cpu_id={}"),
    ("net_dev_xmit net_dev_queue netif_receive_skb", "dev={} len={} rc=0"),
    ("workqueue_queue_work workqueue_execute_start workqueue_execute_end", "work={} function={}"),
    ("irq_handler_entry irq_handler_exit", "irq={} name={}"),
    ("sys_enter_futex", "uaddr={} op=128 val={}"), ("sys_exit_futex", "ret={}")]
VALUES = [0, 0, 1, 2, 8, 8, 8, 8 << 20, -1, 2**23 - 1, 2**32 - 1, 2**63 - 1, -2**63,
          2**64 - 1, "x", ""]


def test_every_view_and_table_answers_whatever_the_fields_hold(open_text):
    dice, lines = random.Random(1), []
    for at in range(0, 6000 * 5000, 5000):
        names, body = dice.choice(BODIES)
        tid, cpu = dice.choice((0, 5, 6)), dice.randrange(2)
        lines.append(line(at, tid, dice.choice(names.split()),
                          body.format(*dice.choices(VALUES, k=5)), cpu))
        lines += dice.choice([[lost(cpu)]] + 200 * [[]] + 20 * [
            [wake(at, tid, 5, cpu)], [switch(at, tid, 5, "D", cpu)], [switch(at, 5, 6, "D", cpu)]])
    trace = open_text("".join(lines))
    for output in trace.outputs():
        for path, parameters in questions_for(trace, output):
            trace.model(path, **parameters)
    for table in ("block_requests", "kernel_memory", "cpu_idle_states", "network_packets",
                  "work_items", "irq_handlers", "futex_calls"):
        assert select(trace, f"select * from {table}"), table
    assert trace.model("/explain", tid=5)["path"]
    trace.model("/findings")
