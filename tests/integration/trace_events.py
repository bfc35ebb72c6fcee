"""Writes Trace Event JSON for tests. Times are in microseconds."""
import json
import random


def event(ph, name, ts, pid=1, tid=2, **more):
    return {"ph": ph, "name": name, "pid": pid, "tid": tid, "ts": ts, **more}


def complete(name, ts, dur, **more):
    return event("X", name, ts, dur=dur, **more)


def lines(events):
    """One event a line, each followed by a comma."""
    return "".join(json.dumps(each, separators=(",", ":")) + ",\n" for each in events)


def document(*events, **members):
    return json.dumps({"traceEvents": events, **members})


# Text and values that look like the boundary between two events, or like the list's end.
DECOYS = ['},{"ph":"X","name":"decoy","ts":1,"dur":1}', "]}", "ends in \\", '\\"', "[[", "},{",
          [{"ph": "X", "name": "decoy", "ts": 1, "dur": 1}] * 3, {"a": [[], [{}, {}]]}]


def shuffled_calls(count, seed=1):
    """Complete events in no order, whose arguments are decoys, and the calls that they make."""
    dice = random.Random(seed)
    events = [complete(f"f{at % 7}", at * 10, 5, tid=at % 5 + 1,
                       args={"note": dice.choice(DECOYS), "pad": "x" * dice.randrange(400)})
              for at in range(count)]
    dice.shuffle(events)
    return events, calls_of(events)


def calls_of(events):
    """For complete events that do not nest."""
    return sorted((str(each["tid"]), 0, each["name"], each["ts"] * 1000,
                   (each["ts"] + each["dur"]) * 1000) for each in events)
