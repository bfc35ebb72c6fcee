"""Asks charts and tables what a viewer would."""
HISTOGRAM = "HistogramDataProvider"
EVENTS_TABLE = "TmfEventTableDataProvider"
EVENT_COUNTS = "tracewell.events.counts"
CPU_USAGE = "CpuUsageDataProvider"
COUNTERS = "CounterDataProvider"
EXPLORER = "StateSystemDataProvider"


def series(experiment, output, ids, span=None, samples=100, **parameters):
    """The instants, and each series' values by its name."""
    model = experiment.ask("XY", output, "xy", requested_items=list(ids), requested_timerange={
        **(span or experiment.whole), "nbTimes": samples}, **parameters)
    values = {each["seriesName"]: each["yValues"] for each in model["series"]}
    assert len(values) == len(model["series"]), "two series share a name"
    return model["series"][0]["xValues"] if values else [], values


def stretches(instants):
    """(after, up to and including) for each point of a line."""
    step = max(instants[1] - instants[0], 1) if len(instants) > 1 else 1
    return list(zip([instants[0] - step] + instants, instants))


def paths(entries):
    """Entries by their labels from the root down, joined with '/'."""
    names = {-1: ()}
    for entry in entries:
        names[entry["id"]] = names[entry["parentId"]] + (entry["labels"][0],)
    assert len(names) == len(entries) + 1, "two entries share an id"
    return {"/".join(names[entry["id"]]): entry for entry in entries}


def windows(whole, dice):
    """(span, samples) at every zoom, from beyond the whole trace down to nanoseconds."""
    start, end = whole["start"], whole["end"]
    yield {"start": start - 5000, "end": end + 5000}, 7
    yield whole, 2
    yield whole, 500
    length = end - start
    while length := length // 5:
        at = dice.randrange(start, end - length)
        at -= dice.choice((0, at % 1000))
        yield {"start": at, "end": at + length}, dice.choice((2, 6, 11, 101))


class Table:
    def __init__(self, experiment):
        self.experiment = experiment
        self.columns = {column["name"]: column["id"]
                        for column in experiment.ask("table", EVENTS_TABLE, "columns")}

    def lines(self, count, *names, **parameters):
        """(rank, cell...) of each line."""
        model = self.experiment.ask(
            "table", EVENTS_TABLE, "lines", requested_table_count=count,
            requested_table_column_ids=[self.columns[name] for name in names], **parameters)
        self.size = model["size"]
        return [(line["index"], *(cell["content"] for cell in line["cells"]))
                for line in model["lines"]]

    def find(self, rank, direction, expressions):
        found = self.lines(1, "Event type", requested_table_index=rank,
                           table_search_direction=direction, table_search_expressions={
                               str(self.columns[name]): text for name, text in expressions.items()})
        return found[0][0] if found else None
