"""The program babeltrace2 as an oracle for CTF 1.8.

    babeltrace.py FOLDER...    compares every trace below the folders, and fails on a difference
"""
import json
import math
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import command

QUERY = "select ts, name, cpu, tid, pid, comm, fields from events"
LINE = re.compile(r"(?:timestamp = (-?\d+)\.(\d{9}), )?(?:.*?, )??name = (.*?)"
                  r"(?:, ((?:stream|event)\.[a-z.]+ = .*))?")
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[\d+\] =|[\w.]+ =|<unknown>|[\w.+-]+|[^ ,]')
ESCAPES = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v"))

# Fields that are columns of their own here.
COLUMNS = {"context.tid": "tid", "context.vtid": "tid", "perf_tid": "tid", "context.pid": "pid",
           "context.vpid": "pid", "perf_pid": "pid", "context.procname": "comm", "perf_cpu": "cpu"}


class Enumeration:
    def __init__(self, labels, number):
        self.labels, self.number = labels, number

    def __repr__(self):
        return f"({self.labels}: {self.number})"


class Repeated(str):
    """Where a string is empty, Babeltrace 2.0 may print one of an earlier event of that name."""


def unquote(token):
    return re.sub(r"\\(x..|.)", lambda found: chr(int(found[1][1:], 16)) if len(found[1]) > 1
                  else ESCAPES.get(found[1], found[1]), token[1:-1])


def parse_members(tokens, closer):
    """Pairs of a name and a value. What a variant holds has no name."""
    while (token := next(tokens, closer)) != closer:
        is_name = token.endswith(" =")
        yield (token[:-2] if is_name else None,
               parse_value(next(tokens) if is_name else token, tokens))


def parse_value(token, tokens):
    """A number stays as it was printed, in bytes."""
    if token == "{":
        members = dict(parse_members(tokens, "}"))
        return members.get(None, members)
    if token == "[":
        return [value for _, value in parse_members(tokens, "]")]
    if token == "(":
        *labels, _, _, number = iter(lambda: next(tokens), ")")
        return Enumeration([unquote(label) for label in labels if label[0] == '"'], number.encode())
    return type(token)(unquote(token)) if token[0] == '"' else token.encode()


def events_of(folder):
    """Each as its time or None, name, packet context and fields. None if the trace is refused."""
    done = subprocess.run(["babeltrace2", "--names=all", "--clock-seconds", "--no-delta",
                           "--color=never", folder], capture_output=True, timeout=300)
    if done.returncode:
        return None
    events, printed = [], defaultdict(set)
    for line in done.stdout.decode(errors="replace").split("\n")[:-1]:
        seconds, ns, name, scopes = LINE.fullmatch(line).groups()
        tokens = [Repeated(token) if token in printed[name] else token
                  for token in TOKEN.findall(scopes or "")]
        printed[name].update(token for token in tokens if token[0] == '"')
        scopes = dict(parse_members(iter(tokens), None))
        fields = scopes.get("event.fields", {})
        for scope in "stream.event.context", "event.context":
            fields.update({"context." + key: value for key, value in scopes.get(scope, {}).items()})
        events.append((seconds and int(seconds + ns), name,
                       scopes.get("stream.packet.context", {}), fields))
    return events


def is_same_number(printed, ours):
    if isinstance(ours, float) or re.search(r"^-?(inf|nan|\d+[.e])", printed):
        # Six digits are printed, and JSON has no word for what is not finite.
        return not math.isfinite(float(printed)) or math.isclose(float(printed), ours, rel_tol=1e-5)
    ours = int(ours, 0) if isinstance(ours, str) else ours
    if not re.fullmatch(r"0[xb]?\w+", printed):
        return int(printed) == ours
    # In these bases, a negative number is printed in as many digits as its field has.
    digits, bits = printed[2:], {"x": 4, "b": 1}.get(printed[1])
    digits, bits = (digits, bits) if bits else (printed[1:], 3)
    theirs = int(digits, 2**bits)
    is_negative = ours % 2**64 >= 2**63
    return theirs == ours or (is_negative and (theirs - ours) % 2**theirs.bit_length() == 0)


def is_same(theirs, ours):
    if isinstance(theirs, Enumeration):
        return theirs.labels == [ours] or is_same(theirs.number, ours)
    if isinstance(theirs, Repeated):
        return ours in (theirs, "")
    if isinstance(theirs, dict):
        return isinstance(ours, dict) and theirs.keys() == ours.keys() and all(
            is_same(value, ours[key]) for key, value in theirs.items())
    if isinstance(theirs, list):
        return isinstance(ours, list) and len(theirs) == len(ours) and all(
            map(is_same, theirs, ours))
    if isinstance(theirs, str):
        return theirs == ours
    try:
        return is_same_number(theirs.decode(), ours)
    except (TypeError, ValueError):
        return False


def is_same_event(context, fields, row):
    columns = dict(zip(("cpu", "tid", "pid", "comm"), row[2:]))
    ours = json.loads(row[-1])
    for key in fields.keys() & COLUMNS.keys() - ours.keys():
        ours[key] = columns[COLUMNS[key]]
        if key == "context.procname":
            ours[key] = ours[key] or ""
        elif isinstance(ours[key], str):  # "7 on web2"
            ours[key] = int(ours[key].split()[0])
    return is_same(fields, ours) and ("cpu_id" not in context or "perf_cpu" in fields
                                      or is_same(context["cpu_id"], columns["cpu"]))


def compare(folder, rows):
    """How the rows of QUERY differ from Babeltrace's events: a list, or None if it has none."""
    events = events_of(folder)
    if events is None:
        return None
    has_times = all(time is not None for time, *_ in events)
    unmatched = defaultdict(list)
    for row in reversed(rows):
        unmatched[row[0] if has_times else None, row[1]].append(row)
    missing = []
    for time, name, context, fields in events:
        candidates = unmatched[time if has_times else None, name]
        for at in reversed(range(len(candidates))):
            if is_same_event(context, fields, candidates[at]):
                del candidates[at]
                break
        else:
            missing.append(f"{time} {name} {fields} is not among {candidates[-2:]}")
            if len(missing) == 3:
                return missing
    return missing or [f"{left[-1]} is extra" for left in unmatched.values() if left][:3]


def main(folders):
    compared = failed = 0
    for trace in sorted(file.parent for top in folders for file in Path(top).rglob("metadata")):
        if (trace / "metadata").read_bytes()[:1] == b"\x1e":
            continue
        with tempfile.TemporaryDirectory() as data:
            answer = command("sql", "--json", trace, QUERY, data=data).stdout
        rows = [list(row.values()) for row in json.loads(answer)]
        differences = compare(trace, rows)
        compared += differences is not None
        failed += bool(differences)
        outcome = "is refused by babeltrace2" if differences is None else f"has {len(rows)} events"
        print(f"{trace} {outcome}", *differences or [], sep="\n  ")
    print(f"{compared} traces compared, {failed} differ")
    return failed > 0 or compared == 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
