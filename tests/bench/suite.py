"""Runs groups of benchmarks, and prints their figures as the rows of a Markdown table.

The exit status is 1 if a limit is missed, and 3 if a group could not be measured.
"""
import argparse
import importlib
import sys
import tempfile
import time
import traceback
from pathlib import Path

from measuring import Bench, Figure, note

# Each is a module in groups/, with a function `figures(bench)` that yields them.
GROUPS = ("recordings", "sql", "indexing", "scale", "shapes", "ranges", "findings", "ctf",
          "tracedat", "perf_data", "system", "load", "fair", "many", "workers", "scripts", "export",
          "batches")
MISSED, BROKEN = 1, 3


def row(group: str, figure: Figure) -> str:
    value = f"{figure.value:.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    verdict = "" if figure.holds else " MISSED"
    return f"| {group} | {figure.name} | {value}{verdict} | {figure.limit:g} |"


def run(group: str, bench: Bench) -> int:
    status, began = 0, time.monotonic()
    try:
        for figure in importlib.import_module(f"groups.{group}").figures(bench):
            print(row(group, figure), flush=True)
            status = status if figure.holds else MISSED
    except Exception:
        traceback.print_exc()
        print(f"| {group} | The rest of the group | FAILED | |", flush=True)
        status = BROKEN
    note(f"{group} took {time.monotonic() - began:.0f} s")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP",
                        help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1,
                        help="multiplies every size; the limits are meant for 1")
    parser.add_argument("--runs", type=int, default=3, help="repetitions of each long measurement")
    parser.add_argument("--cpu-time", action="store_true",
                        help="compare processor time, which is steadier on a busy machine")
    parser.add_argument("--only", default="", metavar="REGEX",
                        help="in groups of several cases, only those with a matching name")
    parser.add_argument("--trace-processor", type=Path, metavar="PATH",
                        help="Perfetto's trace_processor_shell, to time on the recordings too")
    parser.add_argument("--recording", type=Path, action="append", default=[], metavar="FILE",
                        help="one more to enlarge: ftrace or perf .txt, .json, or .pftrace")
    parser.add_argument("--scratch", default="/var/tmp", metavar="FOLDER",
                        help="where traces and indexes go for the while (default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    if options.scale <= 0 or options.runs < 1:
        parser.error("--scale and --runs must be above 0")
    print("| Group | Figure | Measured | Limit |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory(prefix="tracewell-bench-", dir=options.scratch) as scratch:
        bench = Bench(Path(scratch).resolve(), options.scale, options.runs, options.cpu_time,
                      options.only, options.trace_processor, options.recording)
        return max([run(group, bench) for group in options.groups or GROUPS])


if __name__ == "__main__":
    sys.exit(main())
