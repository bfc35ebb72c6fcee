"""Writes and loads XML analyses."""
from harness import metadata
from script_client import EXAMPLES, paths

JOBS_XML = EXAMPLES / "jobs.xml"
XML_TYPE = "/config/types/org.eclipse.tracecompass.tmf.core.config.xmlsourcetype"
CONFIGS = XML_TYPE + "/configs"
TABLE = "org.eclipse.tracecompass.analysis.timing.core.segmentstore.SegmentStoreTableDataProvider:"
STATISTICS = TABLE.replace("Table", "Statistics")
CHART = "org.eclipse.tracecompass.analysis.profiling.core.flamechart:"


def tag(element, /, *children, **attributes):
    written = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{element}{written}>{''.join(children)}</{element}>"


def document(*elements):
    """Its first element is on line 2, and each other on the next."""
    return "\n".join(["<tmfxml>", *elements, "</tmfxml>"])


def path(written):
    """Steps with '/' between them: @FIELD, '.' for the scenario, '*' for a pool, or a name."""
    def step(name):
        if name.startswith("@"):
            return tag("stateAttribute", type="eventField", value=name[1:])
        if name == "*":
            return tag("stateAttribute", type="pool")
        return tag("stateAttribute", type="constant",
                   value="#CurrentScenario" if name == "." else name)
    return "".join(map(step, written.split("/")))


def value(written, element="stateValue", **attributes):
    """None, a number, @FIELD, ?PATH for a query, or text."""
    if written is None:
        return tag(element, type="null", **attributes)
    if isinstance(written, int):
        return tag(element, type="long", value=written, **attributes)
    if written.startswith("?"):
        return tag(element, path(written[1:]), type="query", **attributes)
    return tag(element, type="eventField" if written.startswith("@") else "string",
               value=written.removeprefix("@"), **attributes)


def change(where, what, *more, **attributes):
    return tag("stateChange", path(where), value(what, **attributes), *more)


def compare(left, right, **attributes):
    return tag("condition", value(left), value(right), **attributes)


def on(event, *changes):
    return tag("eventHandler", *changes, eventName=event)


def provider(*children, id="a"):
    return tag("stateProvider", *children, id=id, version=1)


def check(id, condition):
    return tag("test", tag("if", condition), id=id)


def action(id, *children):
    return tag("action", *children, id=id)


def segment(name, /, *more, **fields):
    content = "".join(tag("segField", value(what), name=key, type="string")
                      for key, what in fields.items())
    return tag("segment", tag("segType", tag("segName", name)), *more,
               content and tag("segContent", content))


def state(id, *children, **transition):
    return tag("state", *children, tag("transition", **transition) if transition else "", id=id)


def pattern(*children, before="", id="a", **attributes):
    return tag("pattern", before, tag("patternHandler", *children, **attributes), id=id, version=1)


def load(daemon, file, *elements):
    """Writes the file first if there are elements. Returns the reply."""
    if elements:
        file.write_text(document(*elements))
    return daemon.send("POST", CONFIGS, {"parameters": {"path": str(file)}})


def ids(experiment, part=""):
    return [each["id"] for each in experiment.outputs() if part in each["id"]]


def frames(experiment, chart):
    """Sorted (path, tid, name, start, end)."""
    entries = {entry["id"]: entry for entry in experiment.entries(chart) if metadata(entry, "DEPTH")
               is not None}
    names = paths(experiment, chart)
    return sorted((names[entries[id]["parentId"]], metadata(entries[id], "TID"), each["label"],
                   each["start"], each["end"])
                  for id, row in experiment.rows(chart, entries).items()
                  for each in row if "style" in each)
