"""A generated trace.dat, against `trace-cmd report`."""
import os
import random
from typing import Iterator

from measuring import Bench, Figure, Trace
from tracedat_writer import Recording

EVENTS = 2_000_000
CPUS, THREADS_PER_CPU, DISTINCT_PAGES = 4, 32, 64
TURNS_PER_PAGE, EVENTS_PER_TURN, EVENT_NS = 20, 3, 5000
PAGE_EVENTS = TURNS_PER_PAGE * EVENTS_PER_TURN


def page(dat: Recording, cpu: int, dice: random.Random) -> bytes:
    """Threads take turns to make a call. The same one runs at each end, so any page may follow."""
    first = 1000 + cpu * THREADS_PER_CPU
    tids = [first, *dice.sample(range(first + 1, first + THREADS_PER_CPU), TURNS_PER_PAGE - 1)]
    records = [record for tid, following in zip(tids, tids[1:] + [first]) for record in (
        dat.marker(tid, f"B|{first}|Pipeline::runStage{dice.randrange(400)}"),
        dat.marker(tid, f"E|{first}"), dat.switch(tid, dice.choice((0, 1, 1, 2)), following))]
    return dat.page(*((number * EVENT_NS + dice.randrange(EVENT_NS), record)
                      for number, record in enumerate(records)))


def write(bench: Bench, events: int) -> Trace:
    dat, dice, path = Recording(), random.Random(1), bench.scratch / "trace.dat"
    count = bench.scaled(events // (CPUS * PAGE_EVENTS), 10)
    cpus = []
    for cpu in range(CPUS):
        bodies = [page(dat, cpu, dice)[8:] for _ in range(DISTINCT_PAGES)]
        cpus.append([dat.pack("Q", 10**12 + number * (PAGE_EVENTS + 1) * EVENT_NS + cpu)
                     + dice.choice(bodies) for number in range(count)])
    with path.open("wb") as file:
        file.write(dat.file(*cpus))
        os.fsync(file.fileno())
    return Trace(path, count * CPUS * PAGE_EVENTS)


def figures(bench: Bench) -> Iterator[Figure]:
    trace = write(bench, EVENTS)
    ratio, peak_mb = bench.against_command(trace, "trace-cmd", "report", "-i", trace.path)
    yield Figure("indexing / `trace-cmd report`", ratio, 1)
    yield Figure("peak memory, MB", peak_mb, 256)
