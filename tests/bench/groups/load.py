"""Sixteen clients panning over one trace, alone and while others are indexed. Elapsed time only."""
import http.client
import itertools
import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple

from groups.indexing import busy_rows
from harness import FLAME_CHART, THREAD_STATUS, Experiment
from measuring import LARGE_EVENTS, Bench, Figure, Trace, answer, note, part_of

CLIENTS, PHASE_MS, SAMPLES = 16, 5000, 1000
LONGEST_PAUSE_S = 0.2  # Without pauses the clients would leave indexing no processor to compete on.


class View(NamedTuple):
    route: str
    rows: list[int]


def pan(trace: Experiment, view: View, seed: int, until: float) -> list[float | None]:
    """The latency of each request, or None for an error."""
    dice = random.Random(seed)
    width = 0.5 / 10 ** (seed // 2 % 4)
    place = dice.random()
    latencies: list[float | None] = []
    while not latencies or time.monotonic() < until:
        time.sleep(dice.uniform(0, LONGEST_PAUSE_S))
        place = (place + width * dice.uniform(0.1, 0.5)) % (1 - width)
        began = time.perf_counter()
        try:
            answer(trace, view.route, requested_items=view.rows,
                   requested_timerange={**part_of(trace, place, width), "nbTimes": SAMPLES})
            latencies.append(time.perf_counter() - began)
        except (RuntimeError, OSError, http.client.HTTPException) as error:
            note(str(error))
            latencies.append(None)
    return latencies


def keep_indexing(bench: Bench, viewed: Experiment, source: Trace, until: float) -> None:
    """A trace under a new name is a new trace."""
    for number in itertools.count():
        link = bench.scratch / f"again-{until}-{number}"
        os.link(source.path, link)
        bench.index(viewed.daemon, source._replace(path=link))
        link.unlink()
        if time.monotonic() >= until:
            return


def percentile_99(latencies: list[float | None], phase: str) -> float:
    answered = [each for each in latencies if each is not None]
    cuts = statistics.quantiles(answered, n=100, method="inclusive")
    note(f"{phase}: {len(answered)} answers, median {cuts[49] * 1e3:.1f} ms, "
         f"99th percentile {cuts[98] * 1e3:.1f} ms")
    return cuts[98]


def figures(bench: Bench) -> Iterator[Figure]:
    source = bench.generate("ftrace", LARGE_EVENTS)
    alone: list[float | None] = []
    beside: list[float | None] = []
    with bench.daemon() as daemon, ThreadPoolExecutor(CLIENTS) as clients:
        trace = bench.index(daemon, source)[0]
        views = [View(f"/outputs/timeGraph/{trace.output(part)}/states", busy_rows(trace, part))
                 for part in (THREAD_STATUS, FLAME_CHART)]
        for phase, latencies in enumerate([alone, beside] * bench.runs):
            until = time.monotonic() + bench.scaled(PHASE_MS, 200) / 1000
            panning = [clients.submit(pan, trace, views[seed % 2], seed, until)
                       for seed in range(phase * CLIENTS, (phase + 1) * CLIENTS)]
            if latencies is beside:
                keep_indexing(bench, trace, source, until)
            latencies += [each for client in panning for each in client.result()]
    yield Figure("errors", (alone + beside).count(None), 0)
    yield Figure("99th percentile, while indexing / alone",
                 percentile_99(beside, "while indexing") / percentile_99(alone, "alone"), 3)
