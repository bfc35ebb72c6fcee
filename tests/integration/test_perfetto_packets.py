"""Perfetto's packets of statistics, profiles, generic kernels and further machines."""
import struct

import pytest

from perfetto_packets import (BEGIN, BOOTTIME, CLEARED, END, bundle, field, message, slice_on,
                              snapshot, switch, thread_track, trace, track_event)
from reading import events, select, thread_names


def counters(opened):
    return select(opened, "select name, pid, ts, value, unit from counters order by name, pid, ts")


def samples(opened):
    return select(opened, "select measure, unit, tid, ts, stack, weight from all_samples "
                          "order by measure, ts, stack")


def test_process_statistics_alone_are_a_trace(open_text):
    opened = open_text(trace({8: 100, 9: {1: [{1: 7, 3: 2, 10: -900}, {1: 8, 3: 5}]}},
                             {8: 200, 9: {1: {1: 7, 3: 3}}}))
    assert counters(opened) == [("mem.rss", 7, 100, 2048, "bytes"),
                                ("mem.rss", 7, 200, 3072, "bytes"),
                                ("mem.rss", 8, 100, 5120, "bytes"),
                                ("oom_score_adj", 7, 100, -900, None)]
    assert (opened.info["nbEvents"], opened.warnings) == (4, {})


def test_a_reading_that_overflows_is_a_warning(open_text):
    opened = open_text(trace({8: 100, 9: {1: {1: 7, 2: 1 << 62, 3: 1}}}))
    assert counters(opened) == [("mem.rss", 7, 100, 1024, "bytes")]
    assert list(opened.warnings) == ["malformed_event"]


def test_system_statistics_have_names_and_units(open_text):
    opened = open_text(trace({8: 5, 7: {1: [{1: 3, 2: 4}, {1: 999, 2: 1}], 2: {1: 49, 2: 6},
                                        3: {1: 2, 2: 70}, 11: [300, 400], 13: {1: "sda", 2: 2}}}))
    assert [(name, value, unit) for name, _, _, value, unit in counters(opened)] == [
        ("cpu0.frequency", 300, "kHz"), ("cpu1.frequency", 400, "kHz"),
        ("cpu2.time.user", 70, "ns"), ("disk.sda.read", 1024, "bytes"),
        ("meminfo.999", 1024, "bytes"), ("meminfo.MemAvailable", 4096, "bytes"),
        ("vmstat.pgfault", 6, None)]


def test_rss_stat_goes_to_the_owner_of_the_memory(open_text):
    opened = open_text(trace({2: {1: {1: 7}}},
                             bundle(0, (10, 7, 313, {1: 1, 2: 100, 3: 1, 4: 55}),
                                    (20, 9, 313, {1: 1, 2: 80, 3: 0, 4: 55}),
                                    (30, 9, 313, {1: 1, 2: 5, 3: 0, 4: 66}))))
    assert counters(opened) == [("mem.rss.anon", 7, 10, 100, "bytes"),
                                ("mem.rss.anon", 7, 20, 80, "bytes")]
    assert opened.info["nbEvents"] == 3


def test_power_rails_belong_to_their_session_and_keep_their_own_time(open_text):
    percent = b"\x15" + struct.pack("<f", 62.5)
    opened = open_text(trace({40: {3: 1, 1: {1: 0, 2: "cpu"}}}, {40: {3: 2, 1: {1: 0, 2: "gpu"}}},
                             {8: 9, 40: {3: 1, 2: {1: 0, 2: 3, 3: 50}}},
                             {8: 9, 40: {3: 2, 2: {1: 0, 3: 60}}},
                             {8: 9, 38: field(3, -120) + percent}))
    assert counters(opened) == [("battery.capacity", None, 9, 62.5, "%"),
                                ("battery.current", None, 9, -120, "µA"),
                                ("power.cpu", None, 3000000, 50, "µJ"),
                                ("power.gpu", None, 9, 60, "µJ")]


@pytest.mark.parametrize("interned", [False, True])
def test_a_gpu_counter_covers_the_interval_before_it(open_text, interned):
    specs = {1: [{1: 1, 2: "Read", 7: 7, 8: 22}, {1: 2, 2: "Next", 11: 2}, {1: 3, 2: "Unused"}]}
    first = {12: {47: {1: 9, 2: specs}}} if interned else {52: {1: specs}}
    opened = open_text(trace(first, *({8: ts, 52: {2: [{1: 1, 2: ts}, {1: 2, 3: 0.5}],
                                                   **({4: 9} if interned else {})}}
                                      for ts in (100, 200))))
    assert counters(opened) == [("Next", None, 100, 0.5, None), ("Next", None, 200, 0.5, None),
                                ("Read", None, 99, 100, "bytes/s"),
                                ("Read", None, 100, 200, "bytes/s")]


def test_kprobes_are_calls(open_text):
    opened = open_text(trace(bundle(0, (10, 7, 542, {1: "vfs_read", 2: 1}),
                                    (30, 7, 542, {1: "vfs_read", 2: 2}))))
    assert opened.calls() == [("7", 0, "vfs_read", 10, 30)]


def test_a_generic_kernels_task_states_are_scheduling(open_text):
    def state(ts, tid, to):
        return {8: ts, 117: {1: 1, 2: f"t{tid}", 3: tid, 4: to}}

    opened = open_text(trace({122: {1: {1: 5, 3: "init -v"}, 2: {1: 6, 2: 5}}},
                             state(10, 5, 3), state(20, 5, 4), state(20, 6, 3), state(25, 5, 2),
                             state(30, 6, 2), state(30, 5, 3), state(40, 5, 4),
                             {8: 50, 120: {1: 6, 2: "worker"}}, {8: 45, 118: {1: 1, 2: 2000000}}))
    assert opened.runs() == [(1, 5, 10, 20), (1, 5, 30, 40), (1, 6, 20, 30)]
    assert select(opened, "select tid, ts from wakeups") == [(5, 25)]
    assert select(opened, "select name from processes where pid = 5") == [("init",)]
    assert thread_names(opened)[6] == "worker"
    assert select(opened, "select cpu, khz from cpu_frequencies") == [(1, 2000)]


STACKS = {5: [{1: 1, 2: "main"}, {1: 2, 2: "grow"}], 6: [{1: 1, 2: 1}, {1: 2, 2: 2}],
          7: [{1: 1, 2: [1]}, {1: 2, 2: [1, 2]}]}


def dump(ts, *totals):
    return {1: 7, 9: ts, 2: [dict(zip((1, 2, 3, 5, 6), each)) for each in totals]}


@pytest.mark.parametrize("old", [False, True])
def test_heap_dumps_are_not_counted_twice(open_text, old):
    tables = {37: {1: STACKS[5], 2: STACKS[6], 3: STACKS[7]}} if old else {12: STACKS, 37: {}}
    opened = open_text(trace(snapshot((BOOTTIME, 1000), (4, 0)),
                             {37: {5: dump(10, (2, 100, 0, 1, 0)), 6: 1}}, tables,
                             {37: {5: dump(20, (2, 300, 100, 3, 1)), 6: 1}},
                             {37: {5: dump(20, (1, 8, 8, 1, 1))}}))
    assert [each for each in samples(opened) if each[1] == "bytes"] == [
        ("alloc_space", "bytes", 7, 1010, "main\ngrow", 100),
        ("alloc_space", "bytes", 7, 1020, "main", 8),
        ("alloc_space", "bytes", 7, 1020, "main\ngrow", 200),
        ("inuse_space", "bytes", 7, 1020, "main\ngrow", 200)]
    assert ("inuse_objects", "count", 7, 1020, "main\ngrow", 2) in samples(opened)
    assert (opened.model("/callgraph")["measure"], opened.warnings) == ("inuse_space", {})


def test_a_heap_that_was_all_freed_has_only_its_allocations(open_text):
    opened = open_text(trace({12: STACKS, 37: {5: dump(10, (2, 100, 100, 1, 1))}}))
    assert [each[0] for each in samples(opened)] == ["alloc_objects", "alloc_space"]


def test_a_cut_heap_dump_is_kept_with_a_warning(open_text):
    opened = open_text(trace({12: STACKS, 37: {5: dump(10, (1, 100, 0, 1, 0)), 6: 1}}))
    assert select(opened, "select stack, weight from samples") == [("main", 100)]
    assert "lost_packets" in opened.warnings


def test_symbols_at_the_end_name_frames_and_their_inlined_callees(open_text):
    tables = {16: {1: 1, 2: "id"}, 17: {1: 1, 2: "libx.so"}, 19: {1: 1, 2: 1, 7: 1},
              6: [{1: 1, 3: 1, 4: 16}, {1: 2, 3: 1, 4: 32}], 7: {1: 1, 2: [1, 2]}}
    opened = open_text(trace({12: tables, 37: {5: dump(10, (1, 9, 0, 1, 0))}},
                             {61: {2: "id", 3: {1: 16, 2: [{1: "inner"}, {1: "outer"}]}}}))
    assert select(opened, "select stack from samples") == [("outer\ninner\n[libx.so]",)]


def test_chromes_samples_count_from_their_threads_time(open_text):
    opened = open_text(trace({13: CLEARED, 44: {1: 7, 2: 8, 6: 100}},
                             {12: STACKS, 54: {1: [1, 2], 2: [5, 10]}}))
    assert samples(opened) == [("samples", "count", 8, 105000, "main", 1),
                               ("samples", "count", 8, 115000, "main\ngrow", 1)]


def test_stack_samples_have_a_measure_for_each_counter(open_text):
    opened = open_text(trace(
        {59: {100: {2: {2: "wall", 3: 1}, 3: {2: "heap", 3: 4, 5: 1024}}},
         12: {**STACKS, 48: {1: 1, 2: 7, 3: 8}}},
        {8: 10, 135: {2: 1, 6: 2, 11: 50, 14: (2,)}},
        {8: 20, 135: {1: {2: 7, 3: 9}, 5: {1: [{1: "a"}, {1: "b"}]}, 9: {2: "cycles"}, 11: 3}}))
    assert samples(opened) == [("cycles", "count", 9, 20, "a\nb", 3),
                               ("heap", "bytes", 8, 10, "main\ngrow", 2048),
                               ("wall", "ns", 8, 10, "main\ngrow", 50)]


def test_a_track_events_stack_is_a_field(open_text):
    opened = open_text(trace({12: STACKS}, track_event(5, BEGIN, 1, "pay", {56: 2}),
                             track_event(6, END, 1, None, {55: {1: {1: "done"}}})))
    assert [fields["callstack"] for _, fields in events(opened)] == ["main\ngrow", "done"]


DESCRIPTOR = {72: {1: {1: {
    2: "shop",
    4: {1: "Order", 4: {1: "State", 2: {1: "PAID", 2: 2}},
        2: [{1: "state", 3: 1, 5: 14, 6: ".shop.Order.State"}, {1: "items", 3: 2, 4: 3, 5: 17},
            {1: "next", 3: 3, 5: 11, 6: ".shop.Order"}]},
    7: [{1: "order", 2: ".perfetto.protos.TrackEvent", 3: 1032, 5: 11, 6: ".shop.Order"},
        {1: "price", 2: ".perfetto.protos.TrackEvent", 3: 1033, 5: 1}]}}}}


@pytest.mark.parametrize("comes_first", [False, True])
def test_typed_arguments_are_named_by_the_traces_descriptor(open_text, comes_first):
    packets = [thread_track(1, 10, 11),
               track_event(5, BEGIN, 1, "pay", {1032: {1: 2, 2: (1, 4), 3: {1: 7}, 9: 1},
                                                1033: 2.5, 1034: 6}), track_event(6, END)]
    opened = open_text(trace(*([DESCRIPTOR] + packets if comes_first else packets + [DESCRIPTOR])))
    assert events(opened)[0][1] == {
        "ph": "B", "price": 2.5, "field_1034": 6,
        "order": {"state": "PAID", "items": [-1, 2], "next": {"state": 7}, "9": 1}}


def test_a_message_that_holds_itself_is_followed_only_so_far(open_text):
    order = b""
    for _ in range(300):
        order = message({3: order})
    opened = open_text(trace(DESCRIPTOR, track_event(5, BEGIN, 1, "pay", {1032: order})))
    assert "next" in events(opened)[0][1]["order"]


def on(machine, *packets):
    return [{**packet, 98: machine} for packet in packets]


def test_a_further_machine_has_its_own_cpus_ids_tracks_and_clock(open_text):
    def activity(name):
        return [bundle(0, switch(100, 0, 5), switch(200, 5, 0)), thread_track(1, 5, 5),
                *slice_on(1, name, 120, 150), {8: 100, 7: {4: 3}}]

    rounds = [{2: snapshot((BOOTTIME, own))[6], 3: snapshot((BOOTTIME, own + 1010))[6]}
              for own in (10, 30)]
    opened = open_text(trace(*activity("host"), *on(9, *activity("guest"), {107: {1: rounds}})))
    assert select(opened, "select cpu, tid, ts from sched where tid order by ts") == [
        (0, 5, 100), (1000, 100000005, 1100)]
    assert select(opened, "select name, tid, ts from calls order by ts") == [
        ("host", 5, 120), ("guest", 100000005, 1120)]
    assert [each[0] for each in counters(opened)] == ["forks", "forks (machine 9)"]
    assert (opened.properties["machine_9"], opened.warnings) == (
        "ids from 100000000, CPUs from 1000", {})
    assert len(opened.entries(opened.output("ResourcesStatus"))) < 20


def test_machines_keep_their_binder_calls_apart(open_text):
    def one_way(sent, received):
        return bundle(0, (sent, 5, 50, {1: 40, 2: 1, 3: 6, 4: 0, 5: 0, 6: 1, 7: 1}),
                      (received, 6, 51, {1: 40}))

    opened = open_text(trace(one_way(10, 30), *on(9, one_way(20, 40))))
    assert select(opened, "select client_tid, server_pid, dur from binder_calls order by ts") == [
        (5, 6, 20), (100000005, 100000006, 20)]


def test_a_lone_machine_is_the_host(open_text):
    opened = open_text(trace(*on(9, thread_track(1, 5, 5), *slice_on(1, "work", 1, 2))))
    assert (opened.calls(), opened.warnings) == ([("5", 0, "work", 1, 2)], {})


def test_machines_with_no_common_clock_or_past_the_limit_are_warnings(open_text):
    opened = open_text(trace(*({8: 5, 7: {4: 1}, 98: machine} for machine in range(10))))
    assert len(counters(opened)) == 8
    assert set(opened.warnings) == {"other_machine", "unknown_clock"}
