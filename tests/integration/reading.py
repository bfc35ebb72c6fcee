"""What a reader made of a trace, in plain values."""
import json

from harness import FLAME_CHART


def select(trace, query):
    return [tuple(row) for row in trace.model("/sql", query=query)["rows"]]


def events(trace):
    """Each event's name and fields, in order."""
    return [(name, json.loads(fields))
            for name, fields in select(trace, "select name, fields from events")]


def spans(trace):
    """The async spans, as (pid, depth, name, start, end)."""
    return select(trace, "select pid, depth, name, ts, ts + dur from calls where tid is null "
                         "order by ts, depth")


def thread_names(trace):
    return dict(select(trace, "select tid, name from threads"))


def labels(trace):
    return [entry["labels"][0] for entry in trace.entries(FLAME_CHART)]


def totals(trace):
    return {path: node["total"] for path, node in trace.graph().items()}
