"""Findings against the time that indexing the same trace took. `ranges` has the critical path."""
import statistics
from typing import Iterator

from measuring import LARGE_EVENTS, Bench, Figure, note

LIMIT = 0.25


def figures(bench: Bench) -> Iterator[Figure]:
    for form in filter(bench.wants, ("ftrace", "json")):
        trace, ratios = bench.generate(form, LARGE_EVENTS), []
        for _ in range(bench.runs):
            with bench.daemon() as daemon:
                opened, indexing = bench.index(daemon, trace)
                finding = bench.seconds(opened, "/findings")
            ratios.append(finding / indexing)
            note(f"{form}: findings {finding:.3f} s, indexing {indexing:.2f} s")
        yield Figure(f"{form}: findings / indexing", statistics.median(ratios), LIMIT)
