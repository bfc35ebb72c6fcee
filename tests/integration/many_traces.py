"""Folders of tiny traces."""
import json

from harness import BINARY

TOTAL = "select sum(dur) as total from calls"
NO_TRACE = b"\x89PNG\r\n\x1a\n" + bytes(100)


def write_run(path, length_us, name="work", **members):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([{"ph": "X", "name": name, "ts": 0, "dur": length_us, "pid": 1,
                                 "tid": 1, **members}]))
    return path


def write_runs(folder, count):
    """runN.json has one call, of N microseconds."""
    return [write_run(folder / f"run{at}.json", at) for at in range(1, count + 1)]


def wrap_program(folder, line):
    """A `tracewell` that first runs a line of bash, with its standard input in $job."""
    path = folder / "wrapped"
    path.write_text(f'#!/bin/bash\njob=$(cat)\n{line}\nexec "{BINARY}" "$@" <<<"$job"\n')
    path.chmod(0o755)
    return path
