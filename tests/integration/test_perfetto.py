"""Perfetto's protobuf traces."""
import gzip
import random
import zlib

import pytest

from harness import DATA, FLAME_CHART
from perfetto_packets import (BEGIN, BOOTTIME, CLEARED, COUNTER, END, INSTANT, MONOTONIC,
                              NEEDS_STATE, bundle, field, slice_on, snapshot, switch, thread_track,
                              trace, track_event)
from reading import events, labels, select, spans, thread_names, totals

WORKER = thread_track(1, 10, 11)
SYNC = {36: bytes.fromhex("82477a76b28d42ba81dc33326d57a079")}
SIMPLE = trace(WORKER, *slice_on(1, "first", 100, 200))
FIRST = ("11", 0, "first", 100, 200)


def zstd_frame(data):
    """One block, not compressed."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def test_compact_and_full_scheduling_events_agree(open_text):
    full = open_text(trace(
        bundle(2, switch(100, 0, 5), (150, 5, 20, {1: "t6", 2: 6, 3: 120, 5: 2}),
               switch(200, 5, 6)), bundle(2, switch(300, 6, 5, 0), switch(450, 5, 0))), "full")
    compact = open_text(trace(
        bundle(2, more={4: {5: ["t5", "t6"], 1: (100, 100), 2: (0, 1), 3: (5, 6), 4: (120, 120),
                            6: (0, 1), 7: (150,), 8: (6,), 9: (2,), 10: (120,), 11: (1,)}}),
        bundle(2, more={4: {5: ["t0", "t5"], 1: (300, 150), 2: (0, 1), 3: (5, 0), 4: (120, 120),
                            6: (1, 0)}})), "compact")
    assert compact.runs() == full.runs() == [(2, 5, 100, 200), (2, 5, 300, 450), (2, 6, 200, 300)]
    assert events(compact)[1:] == events(full)[1:]
    assert select(compact, "select tid from events") == [(None,), (5,), (5,), (6,), (5,)]
    assert (compact.info["nbEvents"], compact.warnings) == (5, {})


@pytest.mark.parametrize("flags, inferred", [(None, True), (1, False)])
@pytest.mark.parametrize("compact", [False, True])
def test_a_wakeups_flags_settle_that_a_thread_woke(open_text, compact, flags, inferred):
    if compact:
        waking = bundle(0, more={4: {5: ["t5"], 7: (150,), 8: (5,), 9: (0,), 10: (120,), 11: (0,),
                                     **({12: (flags,)} if flags else {})}})
    else:
        waking = {1: {1: 0, 2: {1: 150, 2: 6, 20: {1: "t5", 2: 5, 3: 120},
                                **({5: flags} if flags else {})}}}
    opened = open_text(trace(bundle(0, switch(50, 0, 5), switch(100, 5, 6)), waking,
                             bundle(0, switch(200, 6, 5), switch(300, 5, 0))))
    first, *_ = opened.model("/explain", tid=5,
                             requested_timerange={"start": 100, "end": 200})["path"]
    assert (first["tid"], bool(first.get("inferred"))) == (6, inferred)


def test_markers_process_trees_and_system_information(open_text):
    opened = open_text(trace(
        {45: {1: {3: "6.1.0", 4: "aarch64"}}}, {56: {}}, {56: {}},
        {2: {1: {1: 10, 2: 1, 3: ["com.shop", "--fast"]}, 2: {1: 11, 2: "Render", 3: 10}}},
        bundle(0, (100, 11, 3, {2: "B|10|draw\n"}), (180, 11, 3, {2: "E|10\n"}))))
    assert opened.calls() == [("11", 0, "draw", 100, 180)]
    assert {"com.shop (10)", "Render (11)"} <= set(labels(opened))
    assert opened.properties.items() >= {"kernel_release": "6.1.0", "architecture": "aarch64",
                                         "unread_packets": "2 of heap_graph"}.items()
    assert opened.warnings["unread_packets"].endswith(": 2 of heap_graph")


def test_bookkeeping_packets_are_no_warning(open_text):
    opened = open_text(trace({47: {}}, {5: {2: {1: "os-name"}}}, {46: {}}) + SIMPLE)
    assert (opened.warnings, opened.properties["unread_packets"]) == (
        {}, "1 of chrome_events, 1 of trigger, 1 of packages_list")


@pytest.mark.parametrize("number, begin, end", [
    (80, {1: 5, 2: "work", 3: 1}, {1: 5, 2: "work", 3: 0}),
    (331, {1: 1, 2: "work", 3: 5}, {1: 2, 3: 5}),
    (333, {1: 5, 2: "work", 3: ord("B")}, {1: 5, 3: ord("E")}),
    (333, {1: 5, 2: "work", 5: 1}, {1: 5, 5: 0}),
    (348, {1: 5, 4: "work", 5: ord("B")}, {1: 5, 5: ord("E")}),
    (348, {1: 5, 2: "work", 3: 1}, {1: 5, 3: 0}),
    (349, {1: 5, 4: "work", 5: ord("B")}, {1: 5, 5: ord("E")}),
    (350, {1: "work", 2: 5, 3: ord("B")}, {2: 5, 3: ord("E")}),
    (467, {1: "camera", 2: ord("B"), 3: 5, 4: "work"}, {2: ord("E"), 3: 5}),
    (484, {1: 5, 2: "work", 4: ord("B")}, {1: 5, 4: ord("E")}),
    (490, {1: 5, 4: "work", 5: ord("B")}, {1: 5, 5: ord("E")}),
    (327, {1: "gpu_tracing_mark_write", 2: [{1: "name", 3: "work"}, {1: "type", 5: ord("B")}]},
     {1: "gpu_tracing_mark_write", 2: {1: "type", 5: ord("E")}})])
def test_a_drivers_typed_markers_are_calls(open_text, number, begin, end):
    opened = open_text(trace(bundle(0, (100, 7, number, begin), (180, 7, number, end))))
    assert (opened.calls(), opened.warnings) == ([("7", 0, "work", 100, 180)], {})


@pytest.mark.parametrize("name, query, rows", [
    ("driver-markers", "name, ts, value from counters", [("layers", 1500, 4)]),
    ("separate-thread-track", "name, ts, dur from calls order by ts",
     [("layout", 1000, 4000), ("vsync", 2000, 7000)]),
    ("event-before-snapshot", "name, ts from calls order by ts",
     [("early", 50_100), ("first", 50_400), ("second", 50_600)]),
    ("counters-same-name", "name, value from counters order by ts",
     [("queue", 1000), ("queue (2)", 5), ("queue", 1000), ("queue (2)", 5)])])
def test_reported_traces_give_their_true_values(daemon, name, query, rows):
    opened = daemon.open(DATA / f"reported/{name}.pftrace")
    assert (select(opened, "select " + query), opened.warnings) == (rows, {})


def test_markers_stay_apart_from_a_track_that_is_described_after_them(open_text):
    opened = open_text(trace(
        {33: {2: [{1: {1: "linux.ftrace"}}, {1: {1: "track_event"}}]}}, {45: {2: "a build"}},
        bundle(0, (150, 11, 3, {2: "B|10|vsync"}), (300, 11, 3, {2: "E|10"})),
        {60: {**WORKER[60], 9: 1}}, *slice_on(1, "first", 100, 200)))
    assert (opened.calls(), spans(opened)) == ([FIRST], [(10, 0, "vsync", 150, 300)])


def test_counters_of_one_name_differ_only_within_a_process(open_text):
    opened = open_text(trace(
        {60: {1: 1, 3: {1: 10}}}, {60: {1: 2, 3: {1: 20}}},
        {60: {1: 3, 5: 1, 2: "queue", 8: {}}}, {60: {1: 4, 5: 2, 2: "queue", 8: {}}},
        track_event(10, COUNTER, 3, more={30: 1}), track_event(20, COUNTER, 4, more={30: 2}),
        bundle(0, (30, 10, 3, {2: "C|10|queue|3"}), (40, 10, 3, {2: "tick"}))))
    assert select(opened, "select pid, name, value from counters order by ts") == [
        (10, "queue", 1), (20, "queue", 2), (10, "queue (2)", 3)]


def test_a_suffix_never_joins_a_counter_that_already_has_that_name(open_text):
    names = ["queue (2)", "queue", "queue", "queue (3)"]
    opened = open_text(trace(
        *({60: {1: uuid, 2: name, 8: {}}} for uuid, name in enumerate(names, 1)),
        *(track_event(uuid, COUNTER, uuid, more={30: uuid}) for uuid in range(1, 5))))
    assert select(opened, "select distinct name, value from counters order by value") == [
        ("queue (2)", 1), ("queue", 2), ("queue (3)", 3), ("queue (3) (2)", 4)]


def test_a_counters_unit_shows_in_its_table_chart_and_tooltip(open_text):
    units = {"heap": {3: 3, 4: 1024}, "lag": {3: 1}, "power": {6: "mW"}, "plain": {}}
    opened = open_text(trace(
        *({60: {1: uuid, 2: name, 8: units[name]}} for uuid, name in enumerate(units, 1)),
        *(track_event(ts, COUNTER, uuid, more={30: 2}) for ts in (10, 90) for uuid in range(1, 5))))
    assert select(opened, "select name, value, unit from counters where ts = 10 order by name") == [
        ("heap", 2048, "bytes"), ("lag", 2, "ns"), ("plain", 2, None), ("power", 2, "mW")]
    ids = {entry["labels"][0]: entry["id"] for entry in opened.entries("CounterData", "XY")}
    chart = opened.ask("XY", "CounterData", "xy", requested_items=[ids["power"], ids["plain"]],
                       requested_timerange={"start": 10, "end": 90, "nbTimes": 2})
    assert [series["yValuesDescription"]["unit"] for series in chart["series"]] == ["mW", ""]
    heap, = (entry["id"] for entry in opened.entries(FLAME_CHART) if entry["labels"] == ["heap"])
    assert opened.tooltip(FLAME_CHART, heap, 50) == {"Value": "2048", "Unit": "bytes"}


@pytest.mark.parametrize("first, second, tracks", [
    ({5: 1}, {5: 1}, ["load", "load"]),
    ({5: 1, 15: 2}, {5: 1, 15: 2}, ["load", "load (2)"]),
    ({5: 1, 15: 3, 16: "a"}, {5: 1, 15: 3, 16: "a"}, ["load", "load"]),
    ({5: 1, 15: 3, 17: 1}, {5: 1, 15: 3, 17: 2}, ["load", "load (2)"]),
    ({5: 2}, {5: 3}, ["load", "load (2)"]),
    ({5: 2}, {5: 4}, ["load", "load"])])
def test_tracks_of_one_name_merge_only_where_perfetto_merges_them(open_text, first, second, tracks):
    opened = open_text(trace(
        {60: {1: 1, 3: {1: 10}}}, {60: {1: 2, 5: 1, 2: "disk"}}, {60: {1: 3, 5: 1, 2: "network"}},
        {60: {1: 4, 5: 1, 2: "disk"}},
        {60: {1: 7, 2: "load", **first}}, {60: {1: 8, 2: "load", **second}},
        *slice_on(7, "a", 100, 200), *slice_on(8, "b", 300, 400),
        track_event(500, INSTANT, 8, "c")))
    assert select(opened, "select track from async_spans order by ts") == [(t,) for t in tracks]
    assert select(opened, "select track from instants") == [(tracks[1],)]


def test_a_writers_own_snapshot_does_not_choose_the_traces_clock(open_text):
    opened = open_text(trace(
        snapshot((MONOTONIC, 1000), (64, 0)), WORKER,
        *({58: 64, **packet} for packet in slice_on(1, "own", 10, 20)),
        snapshot((BOOTTIME, 9000), (MONOTONIC, 2000)), *slice_on(1, "boot", 9100, 9200)))
    assert (sorted(opened.calls()), opened.warnings) == (
        [("11", 0, "boot", 9100, 9200), ("11", 0, "own", 8010, 8020)], {})


def test_every_kernel_event_keeps_its_fields(open_text):
    described = {11: {1: 65536, 2: {1: "custom", 2: [{1: "delta", 3: 1, 5: 3}]}}}
    opened = open_text(trace(
        {12: {26: {1: 4, 2: "io_schedule"}}, **bundle(
            0, (1, 5, 18, {1: 5, 2: 4, 3: 1}), (2, 5, 329, {1: 63, 2: [3, 4]}),
            (3, 5, 327, {1: "mine", 2: [{1: "n", 4: -2}, {1: "s", 3: "x"}]}),
            (4, 5, 65536, {1: -7}), (5, 5, 60000, {1: 9, 2: "text", 3: {1: [1, 2]}}),
            more=described)}))
    assert events(opened) == [
        ("sched_blocked_reason", {"pid": 5, "caller": "io_schedule", "io_wait": 1}),
        ("sys_enter", {"id": 63, "args": [3, 4]}), ("mine", {"n": -2, "s": "x"}),
        ("custom", {"delta": -7}),
        ("ftrace_60000", {"field_1": 9, "field_2": "text", "field_3": {"1": [1, 2]}})]


def test_losses_are_counted(open_text):
    opened = open_text(trace(
        {34: {1: 1, 2: {1: 0, 3: 5}}}, bundle(0, switch(100, 0, 5), more={3: 1}),
        {34: {1: 2, 2: {1: 0, 3: 25}}}, {35: {1: {3: 2}}}, {35: {1: {3: 7}}}))
    assert {kind: text.split(",")[0] for kind, text in opened.warnings.items()} == {
        "lost_events_uncounted": "1", "lost_events": "20", "overwritten_chunks": "7"}


def test_interned_names_belong_to_their_sequence_until_it_is_cleared(open_text):
    def named(sequence, ts, name=None, flags=NEEDS_STATE):
        begin, end = track_event(ts, BEGIN, more={10: 1}), track_event(ts + 5, END)
        interned = {12: {2: {1: 1, 2: name}}} if name else {}
        return [{10: sequence, 13: flags, 42: int(bool(name)), 87: 1, **interned, **begin},
                {10: sequence, **end}]

    opened = open_text(trace(WORKER, *named(1, 10, "a", CLEARED), *named(2, 20, "b", CLEARED),
                             *named(1, 30), *named(1, 40, "c", CLEARED), *named(2, 50)))
    assert ([call[2] for call in sorted(opened.calls(), key=lambda call: call[3])],
            opened.warnings) == (list("abacb"), {})


def test_events_after_a_loss_are_kept_but_not_analysed(open_text):
    def needing(packets):
        return [{13: NEEDS_STATE, **packet} for packet in packets]

    opened = open_text(trace(
        {13: CLEARED, **WORKER}, *needing(slice_on(1, "first", 100, 200)), {42: 1},
        *needing(slice_on(1, "unsure", 1, 2)), {13: CLEARED},
        *needing(slice_on(1, "last", 300, 400))))
    assert opened.calls() == [FIRST, ("11", 0, "last", 300, 400)]
    assert (opened.info["nbEvents"], opened.whole["start"]) == (6, 100)
    assert set(opened.warnings) == {"lost_packets", "lost_state"}


def test_clocks_are_brought_onto_the_primary_one(open_text):
    def on(clock, packets):
        return [{58: clock, **packet} for packet in packets]

    opened = open_text(trace(
        snapshot((BOOTTIME, 10_000), (MONOTONIC, 1000), primary=BOOTTIME),
        snapshot((BOOTTIME, 90_000), (MONOTONIC, 5000)), WORKER,
        *on(MONOTONIC, slice_on(1, "before sleep", 2000, 3000) + slice_on(1, "after", 5000, 5500)),
        {59: {58: 64}, **snapshot((MONOTONIC, 6000), (64, 6, 1, 1000))},
        {8: 1, **WORKER}, *slice_on(1, "incremental", 2, 3)))
    assert (opened.calls(), opened.warnings) == ([
        ("11", 0, "after", 90_000, 90_500), ("11", 0, "before sleep", 11_000, 12_000),
        ("11", 0, "incremental", 94_000, 97_000)], {})


def test_odd_times_are_reported(open_text):
    opened = open_text(SIMPLE + trace({58: 200, **track_event(150, INSTANT)},
                                      track_event(1 << 63, INSTANT), {11: {9: INSTANT}}))
    assert (opened.info["nbEvents"], opened.whole) == (5, {"start": 100, "end": 200})
    assert set(opened.warnings) == {"unknown_clock", "bad_time"}


def test_other_tracks_hold_spans_though_described_last(open_text):
    opened = open_text(trace(
        track_event(10, BEGIN, 3, "request"), *slice_on(3, "query", 20, 30),
        track_event(40, END, 3), *slice_on(1, "first", 100, 200),
        {60: {1: 3, 5: 2, 2: "Network"}}, {60: {1: 2, 3: {1: 10, 6: "shop"}}}, WORKER))
    assert spans(opened) == [(10, 0, "request", 10, 40), (10, 1, "query", 20, 30)]
    assert opened.calls() == [FIRST]
    assert {"shop (10)", "worker (11)", "Network"} <= set(labels(opened))


def test_counters_are_scaled_and_summed(open_text):
    opened = open_text(trace(
        WORKER, {60: {1: 2, 3: {1: 10}}}, {60: {1: 3, 5: 2, 2: "bytes", 8: {4: 10, 5: 1}}},
        {60: {1: 4, 5: 2, 2: "load", 8: {}}}, {60: {1: 5, 5: 1, 8: {1: 1, 4: 1000, 5: 1}}},
        {59: {11: {31: [5, 3]}}}, track_event(10, COUNTER, 3, more={30: 2}),
        track_event(20, COUNTER, 4, more={44: 0.5}), track_event(30, BEGIN, 1, "f", {12: [7, 1]}),
        track_event(40, END, more={12: [2]}), track_event(50, COUNTER, 3, more={30: 4})))
    assert [(name, fields.get("value", fields.get("thread_time_ns")))
            for name, fields in events(opened)] == [
        ("bytes", 20), ("load", 0.5), ("f", 7000), ("slice_end", 9000), ("bytes", 70)]
    assert {"bytes", "load"} <= {entry["labels"][0]
                                 for entry in opened.entries("CounterDataProvider", "XY")}


def test_each_writer_sums_an_incremental_counter_until_its_state_is_cleared(open_text):
    def step(time, writer, value, flags=NEEDS_STATE):
        return {**track_event(time, COUNTER, 3, more={30: value}), 10: writer, 13: flags}

    opened = open_text(trace(
        {60: {1: 3, 2: "bytes", 8: {5: 1}}}, step(1, 1, 100, CLEARED), step(2, 2, 50, CLEARED),
        step(3, 1, 10), step(4, 2, 5), step(5, 1, 7, CLEARED), step(6, 2, 1)))
    assert [fields["value"] for _, fields in events(opened)] == [100, 50, 110, 55, 7, 56]


def test_annotations_become_fields(open_text):
    opened = open_text(trace(WORKER, {
        12: {1: {1: 1, 2: "net"}, 3: {1: 1, 2: "url"}, 29: {1: 1, 2: "/a"},
             4: {1: 1, 2: "a.cc", 3: "Post", 4: 9}},
        **track_event(10, INSTANT, 1, "load", {3: 1, 22: "io", 5: {1: 1}, 4: [
            {1: 1, 17: 1}, {10: "n", 4: -3}, {10: "ok", 2: 1}, {10: "p", 7: 255},
            {10: "nan", 5: float("nan")},
            {10: "map", 11: [{10: "k", 12: [{5: 1.5}, {6: 'q"'}]}, {10: "u", 3: 2}]},
            {10: "old", 8: {1: 1, 2: ["a", "b"], 3: [{5: 1}, {1: 2, 4: [{7: 0}]}]}}]})}))
    assert events(opened) == [("load", {
        "ph": "i", "cat": "net,io", "task.posted_from": "Post a.cc:9", "args.url": "/a",
        "args.n": -3, "args.ok": True, "args.p": "0xff", "args.nan": "NaN",
        "args.map": {"k": [1.5, 'q"'], "u": 2}, "args.old": {"a": 1, "b": [False]}})]


def test_old_descriptors_deltas_and_phases(open_text):
    def legacy(delta_us, phase, name, more=None, arguments=()):
        return {11: {1: delta_us, 23: name, 4: list(arguments), 6: {2: ord(phase), **(more or {})}}}

    opened = open_text(trace(
        {13: CLEARED, 44: {1: 10, 2: 11, 6: 100}}, legacy(1, "B", "outer"),
        legacy(1, "X", "inner", {3: 2}), legacy(1, "b", "fetch", {6: 5}), legacy(3, "E", "outer"),
        legacy(1, "e", "fetch", {6: 5}), legacy(0, "M", "thread_name", {}, [{10: "name", 6: "UI"}]),
        legacy(0, "C", "heap", {}, [{10: "used", 4: 3}])))
    assert opened.calls() == [("11", 0, "outer", 101_000, 106_000),
                              ("11", 1, "inner", 102_000, 104_000)]
    assert spans(opened) == [(10, 0, "fetch", 103_000, 107_000)]
    assert (thread_names(opened), opened.warnings) == ({11: "UI"}, {})


def test_sampled_stacks_reach_the_call_graph(open_text):
    opened = open_text(trace(
        {59: {12: {1: {2: 1000}}},
         12: {5: {1: 1, 2: "main"}, 17: {1: 1, 2: "libz.so"}, 19: {1: 1, 7: 1},
              6: [{1: 1, 2: 1}, {1: 2, 3: 1}], 7: {1: 1, 2: [1, 2]}}},
        *({8: ts, 66: {2: 10, 3: 11, 4: 1}} for ts in (10**6, 2 * 10**6))))
    assert totals(opened) == {("main",): 2 * 10**6, ("main", "[libz.so]"): 2 * 10**6}


@pytest.mark.parametrize("defaults, weights", [
    ({1: {2: 1000}}, {("cpu-clock", "ns"): 3 * 10**6}),
    ({1: {4: 3, 1: 500}}, {("task-clock", "ns"): 1500}),
    ({1: {4: 2, 1: 10}}, {("page-faults", "count"): 30}),
    ({1: {3: {1: "sched/sched_switch"}, 1: 1}}, {("sched:sched_switch", "count"): 3}),
    ({1: {5: {1: 4, 2: 0x3c}, 1: 7}}, {("r3c", "count"): 21}),
    ({1: {4: 10, 2: 1000}, 4: {1: 11}},
     {("cycles", "count"): 100 + 300 + 50, ("instructions", "count"): 10 + 70 + 5}),
    ({}, {("samples", "count"): 3})])
def test_samples_are_weighed_by_what_was_counted(open_text, defaults, weights):
    def sample(ts, cpu, count, follower, more=None):
        return {8: ts, 66: {1: cpu, 2: 10, 3: 11, 6: count, 7: [follower], **(more or {})}}

    # The second is of a process that was not asked for, and is written before the first.
    opened = open_text(trace(
        {59: {12: defaults}}, sample(20, 0, 700, 30, {18: 4}), sample(10, 0, 100, 10),
        sample(30, 0, 1000, 100), sample(40, 1, 50, 5)))
    assert {(measure, unit): total for measure, unit, total in select(
        opened, "select measure, unit, sum(weight) from all_samples group by 1, 2")} == weights


@pytest.mark.parametrize("contents", [
    SIMPLE, gzip.compress(SIMPLE), zstd_frame(SIMPLE), trace({50: zlib.compress(SIMPLE)}),
    trace({133: zstd_frame(SIMPLE)})], ids=["plain", "gzip", "zstd", "deflated", "zstd packets"])
def test_compression_changes_nothing(open_text, contents):
    opened = open_text(contents)
    assert (opened.properties["format"], opened.calls(), opened.warnings) == (
        "perfetto", [FIRST], {})


def test_large_compressed_packets_keep_their_order(open_text):
    """They are unpacked ahead of their turn, unless small, damaged or huge."""
    dice = random.Random(1)
    padding = [dice.randbytes(size) for size in (20000, 20000, 10, 20000, 20000, 20000, 20000)]
    padding[3] += bytes(9 << 20)
    packed = [zlib.compress(trace({60: {1: 1, 4: {1: 10, 2: 11 + number}}},
                                  *slice_on(1, "call", 100 * number, 100 * number + 50),
                                  {900: {1: filler}})) for number, filler in enumerate(padding)]
    packed[5] = packed[5][:-6]
    opened = open_text(trace(*({50: packet} for packet in packed)))
    assert opened.calls() == [(str(11 + number), 0, "call", 100 * number, 100 * number + 50)
                              for number in range(7)]
    assert "damaged_compressed_packet" in opened.warnings


@pytest.mark.parametrize("damage, kind, goes_on", [
    (b"\x0a\xff\x7f", "cut_packet", False), (b"\xff" * 9, "damaged_framing", False),
    (b"\xff" * 9 + trace(SYNC), "damaged_framing", True),
    (b"\x0a\xff\xff\xff\x7f" + trace(SYNC), "damaged_framing", True),
    (field(1, b"\x5a\x7f"), "malformed_packet", True),
    (trace(bundle(0, more={4: {1: (1, 2), 3: (5,)}})), "malformed_packet", True),
    (trace({50: zlib.compress(trace(WORKER))[:-6]}), "damaged_compressed_packet", True),
    (trace({133: b"nonsense"}), "damaged_compressed_packet", True),
], ids=["cut", "noise", "noise to a marker", "huge", "malformed", "ragged", "zlib", "zstd"])
def test_damage_keeps_all_before_it(open_text, damage, kind, goes_on):
    opened = open_text(SIMPLE + damage + trace(*slice_on(1, "last", 300, 400)))
    assert opened.calls() == [FIRST] + [("11", 0, "last", 300, 400)] * goes_on
    assert list(opened.warnings) == [kind]
    assert f"byte {len(SIMPLE)}:" in opened.warnings[kind]


def test_deep_annotations_and_looping_tracks_are_bounded(open_text):
    nested = {4: 1}
    for _ in range(100):
        nested = {12: nested}
    opened = open_text(trace({60: {1: 1, 5: 2}}, {60: {1: 2, 5: 1}},
                             track_event(1, INSTANT, 1, "deep", {4: nested})))
    assert list(opened.warnings) == ["oversized_annotation"]


def test_a_small_file_cannot_make_endless_work(daemon, tmp_path):
    (tmp_path / "file").write_bytes(
        trace({12: {4: {1: 1, 9: bytes(1 << 17)}}}) + trace({8: 1, 11: {34: 1}}) * 50_000)
    assert "5000 times" in daemon.submit(tmp_path / "file").wait().properties["error"]


def test_names_last_from_one_batch_to_the_next(open_text):
    pair = trace({8: 1, 11: {9: BEGIN, 10: 1}}, {8: 2, 11: {9: END}})
    opened = open_text(trace(WORKER, {
        59: {58: 64, 11: {11: 1}}, 12: {2: {1: 1, 2: "step"}},
        **snapshot((BOOTTIME, 0), (64, 0, 1))}) + pair * 30_000)
    assert (opened.info["nbEvents"], totals(opened)) == (60_000, {("step",): 60_000})


@pytest.mark.parametrize("contents", [
    b"\n\n\nplain text\n", field(1, {1: 1, 2: 2}) * 3,
    field(1, {2: {2: {1: bytes(16)}}}), field(1, {1: "name", 3: 7}) * 3, field(1, {4: {1: 2}}),
], ids=["text", "pprof", "otlp with no span", "records", "nested"])
def test_other_files_with_the_same_first_byte_are_refused(daemon, tmp_path, contents):
    (tmp_path / "file").write_bytes(contents)
    assert daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "file")}}
                       ).status == 501


def test_a_trace_may_begin_with_a_long_packet(open_text):
    opened = open_text(trace(bundle(0, *(switch(ts, 5, 6) for ts in range(1, 5001)))))
    assert opened.info["nbEvents"] == 5000


def test_a_trace_of_only_unread_packets_is_refused_by_their_names(daemon, tmp_path):
    (tmp_path / "file").write_bytes(trace({33: {}}, {8: 5, 56: {}}))
    assert "1 of heap_graph" in daemon.submit(tmp_path / "file").wait().properties["error"]
