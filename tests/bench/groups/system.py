"""The views of disks, memory, futexes and so on, on ftrace text that has only their events."""
import random
import statistics
from typing import Iterator

from ftrace_text import line
from measuring import Bench, Figure, Trace, note

EVENTS = 2_000_000
UNFOLLOWED = "_x"


def turn(at: int, dice: random.Random, suffix: str) -> list[str]:
    """One of everything. With a suffix to their names, no view follows the events."""
    cpu, sector, work = dice.randrange(4), dice.randrange(1 << 30), f"{dice.randrange(64):016x}"
    tid = 100 + 16 * cpu + dice.randrange(16)
    events = [
        ("block_rq_issue", f"8,0 WS 4096 () {sector} + 8 [dd]"),
        ("mm_page_alloc", f"page={sector:016x} pfn={sector + 1:#x} order=0 migratetype=0"),
        ("workqueue_execute_start", f"work struct {work}: function flush{dice.randrange(40)}"),
        ("net_dev_xmit", f"dev=eth0 skbaddr={work} len={dice.randrange(60, 1500)} rc=0"),
        ("workqueue_execute_end", f"work struct {work}"),
        ("cpu_idle", f"state={dice.randrange(3)} cpu_id={cpu}"),
        ("cpu_idle", f"state=4294967295 cpu_id={cpu}"),
        ("block_rq_complete", f"8,0 WS () {sector} + 8 [0]"),
        ("mm_page_free", f"page={sector:016x} pfn={sector + 1:#x} order=0"),
        ("netif_receive_skb", f"dev=eth0 skbaddr={work} len=1500")]
    return [line(at + 2 * number + dice.randrange(2), tid, name + suffix, body, cpu)
            for number, (name, body) in enumerate(events)]


def write(bench: Bench, suffix: str) -> Trace:
    dice, path = random.Random(1), bench.scratch / f"system{suffix}.txt"
    turns = bench.scaled(EVENTS // 10, 100)
    with path.open("w") as file:
        for number in range(turns):
            file.writelines(turn(20 * number, dice, suffix))
    return Trace(path, 10 * turns)


def figures(bench: Bench) -> Iterator[Figure]:
    traces, ratios = [write(bench, suffix) for suffix in ("", UNFOLLOWED)], []
    for _ in range(bench.runs):
        seconds = []
        for trace in traces:
            with bench.daemon() as daemon:
                seconds.append(bench.index(daemon, trace)[1])
        ratios.append(seconds[0] / seconds[1])
        note(f"with the views {seconds[0]:.2f} s, without {seconds[1]:.2f} s")
    yield Figure("indexing / that of events that no view follows", statistics.median(ratios), 2)
