"""docs/storage-format.md is true: a reader that follows it finds what SQL answers."""
import collections
import json

import pytest

from harness import ROOT, Daemon
from store_reader import (DERIVED, Store, read_bundle, read_event_index, read_events,
                          read_intervals)
from survey import varied

PAGE = (ROOT / "docs/storage-format.md").read_text()


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """An experiment of one trace, the trace's path, and its stores by the start of their names."""
    folder = tmp_path_factory.mktemp("format")
    source = folder / "it's a trace.txt"
    source.write_text(varied(3000))
    with Daemon(folder / "data") as daemon:
        experiment = daemon.open(source)
        yield experiment, source, {file.name.split(".")[0]: (file.name, Store(file))
                                   for file in folder.glob("data/index/*/*.sqlite")}


def rows(experiment, query):
    return [tuple(row) for row in experiment.model("/sql", query=query)["rows"]]


def test_every_store_says_what_it_is(indexed):
    experiment, source, stores = indexed
    version = experiment.daemon.call("GET", "/identifier")["version"]
    assert {"events", "kernel"} < set(stores)
    for name, (file_name, store) in stores.items():
        holds = {"holds": "events"} if name == "events" else {"holds": "analysis", "analysis": name}
        assert store.application_id.to_bytes(4, "big") == b"TWst"
        assert store.about == {
            "product": "Tracewell", "product_version": version, **holds,
            "version": int(file_name.split(".")[1][1:]), "source": str(source),
            "format": "docs/storage-format.md, in the documentation of Tracewell"}
        assert "\n".join(store.schema) in PAGE


def test_the_bundle_holds_the_stores_that_have_no_file(indexed):
    experiment, _, stores = indexed
    bundle, = experiment.daemon.data.glob("index/*/small.v1.bundle")
    images = {name.split(".")[0]: parts for name, parts in read_bundle(bundle).items()}
    assert "gpu" in images and not images.keys() & stores.keys()
    assert images["gpu"]["notes"] == bytes(2)  # No warning and no property.


def test_the_event_store_decodes_to_the_events_of_sql(indexed):
    experiment, _, stores = indexed
    _, store = stores["events"]
    span, blocks, (_, properties) = read_event_index(store)
    events = []
    for block, first, last, ranked in blocks:
        decoded = read_events(store.blocks[block])
        records = [event for event in decoded if not event.flags & DERIVED]
        assert (decoded[0].ts, decoded[-1].ts, len(records)) == (first, last, ranked)
        events += records
    expected = rows(experiment, "select ts, name, cpu, tid, fields from events order by rank")
    assert len(events) >= 3000
    assert [(each.ts, each.name, each.cpu, each.tid, each.fields) for each in events] == \
        [(*columns, json.loads(fields)) for *columns, fields in expected]
    assert span == (expected[0][0], expected[-1][0])
    assert "ftrace-text" in properties.values()


def test_a_state_system_decodes_to_the_intervals_of_sql(indexed):
    experiment, _, stores = indexed
    expected = rows(experiment, "select attribute, ts, end_ts, value from intervals"
                                " where analysis = 'kernel'")
    assert len(expected) > 1000
    assert collections.Counter(read_intervals(stores["kernel"][1])) == collections.Counter(expected)
