"""PyTorch's traces of one process: tables, links, the critical path, views and findings."""
import json
import random

import pytest

from harness import FLAME_CHART, style_key
from kineto import ALL_REDUCE, AUTOGRAD, MAIN, Rank
from reading import select

ACTIVITY, TIME = "tracewell.gpu.activity", "tracewell.gpu.time"


def path(trace, start, end, tid=MAIN):
    """The steps, as (start, end, state, place, innermost call), and the whole answer."""
    model = trace.model("/explain", tid=tid,
                        requested_timerange={"start": start * 1000, "end": end * 1000})
    return [(step["start"] // 1000, step["end"] // 1000, step["state"],
             step.get("tid") or step["name"], (step.get("calls") or [None])[-1])
            for step in model["path"]], model


def work_on(trace, start, end):
    """The activities on the path, with whether each is inferred."""
    return [(step["calls"][-1], step.get("inferred", False))
            for step in path(trace, start, end)[1]["path"] if "correlation" in step]


def findings(trace, **parameters):
    return [(each["kind"], each["title"])
            for each in trace.model("/findings", **parameters)["findings"]]


def mixed():
    rank = Rank()
    rank.op("aten::linear", 0, 30)
    rank.op("aten::addmm", 10, 20)
    rank.kernel("gemm", 10, 100, 200)
    rank.kernel(ALL_REDUCE, 40, 150, 260, stream=20)
    rank.work("Memcpy DtoD", 250, 300, rank.call("cudaMemcpyAsync", 50, 55), 9, "gpu_memcpy")
    rank.op("load", 290, 400)
    rank.work("triton", 420, 450, rank.call("cuLaunchKernel", 400, 405, category="cuda_driver"))
    rank.work("Memset", 500, 510, 999, category="gpu_memset")
    rank.work("forward", 100, 510, 1, category="gpu_user_annotation")
    return rank


@pytest.mark.parametrize("seed", range(4))
def test_activities_get_their_launch_and_operator_in_any_order_of_events(open_text, seed):
    rank = mixed()
    random.Random(seed).shuffle(rank.events)
    trace = open_text(rank.text())
    assert select(trace, "select kind, name, stream, ts / 1000, launch_ts / 1000, operator "
                         "from gpu_activities") == [
        ("kernel", "gemm", 7, 100, 10, "aten::addmm"), ("kernel", ALL_REDUCE, 20, 150, 40, None),
        ("memcpy", "Memcpy DtoD", 9, 250, 50, None), ("kernel", "triton", 7, 420, 400, None),
        ("memset", "Memset", 7, 500, None, None)]


def test_busy_time_is_a_union_and_gaps_are_cut_at_the_launch(open_text):
    assert select(open_text(mixed().text()),
                  "select busy, idle, compute, communication, exposed_communication, "
                  "exposed_memory, idle_before_launch, idle_after_launch, idle_launch_unknown "
                  "from gpu_time") == [
        tuple(us * 1000 for us in (240, 170, 130, 110, 60, 50, 100, 20, 50))]


def test_older_categories_and_streams_named_by_text_are_read(open_text):
    rank = Rank()
    rank.op("aten::mm", 0, 20, category="Operator")
    rank.work("gemm", 30, 40, rank.call("cudaLaunchKernel", 5, 10, category="Runtime"),
              category="Kernel")
    rank.events[-1]["tid"] = "stream 7"
    assert select(open_text(rank.text()), "select stream, operator from gpu_activities") == [
        (7, "aten::mm")]


def test_a_kernel_that_seems_to_start_before_its_launch_keeps_it(open_text):
    rank = Rank()
    rank.op("aten::mm", 40, 70)
    rank.kernel("early", 50, 20, 100)
    rank.call("cudaDeviceSynchronize", 80, 110)
    trace = open_text(rank.text())
    assert select(trace, "select launch_ts, operator, delay from gpu_activities") == [
        (50_000, "aten::mm", 0)]
    assert work_on(trace, 0, 110) == [("early", False)]


def test_lookups_by_time_find_rows_in_every_block(open_text):
    rank = Rank()
    rank.kernel("long", 0, 10, 90_000, stream=8)
    for number in range(1, 500):
        rank.kernel(f"k{number}", number * 100, number * 100 + 10, number * 100 + 50)
    trace = open_text(rank.text())
    assert select(trace, "select name from gpu_activities where ts <= 40020000 "
                         "and end_ts > 40020000") == [("long",), ("k400",)]
    assert select(trace, "select count(*), count(launch_ts) from gpu_activities") == [(500, 500)]


def test_a_trace_with_no_gpu_has_no_rows_or_views(open_text):
    trace = open_text(json.dumps([{"ph": "X", "cat": "kernel", "name": "read", "ts": 1, "dur": 2}]))
    assert select(trace, "select count(*) from gpu_activities") == [(0,)]
    assert not [output for output in trace.outputs() if "gpu" in output["id"]]


def test_launches_are_links_once_and_healthy_oddities_give_no_warning(open_text):
    rank = Rank()
    rank.kernel("a", 0, 10, 32)
    rank.kernel("b", 6, 30, 50)
    rank.events += [{"ph": phase, "cat": "ac2g", "name": "ac2g", "id": id, "pid": pid, "tid": tid,
                     "ts": ts, "bp": "e"}
                    for phase, id, pid, tid, ts in (("s", 1, MAIN, MAIN, 0), ("f", 1, 0, 7, 10),
                                                    ("f", 9, MAIN, MAIN, 6))]
    trace = open_text(rank.text())
    assert select(trace, "select kind, from_name, to_name from links order by to_ts") == [
        ("launch", "cudaLaunchKernel", "a"), ("launch", "cudaLaunchKernel", "b")]
    assert len(trace.arrows(FLAME_CHART)) == 2
    assert trace.warnings == {}


def test_the_path_goes_from_the_operator_through_kernels_to_the_call_that_waited(open_text):
    rank = Rank()
    rank.op("aten::mm", 0, 20)
    rank.kernel("first", 10, 30, 100)
    rank.kernel("second", 25, 103, 200)
    rank.call("cudaDeviceSynchronize", 50, 210)
    steps, model = path(open_text(rank.text()), 0, 210)
    assert steps == [(0, 10, "active", MAIN, "aten::mm"),
                     (10, 30, "queued", "GPU 0 stream 7", None),
                     (30, 100, "active", "GPU 0 stream 7", "first"),
                     (100, 103, "queued", "GPU 0 stream 7", None),
                     (103, 200, "active", "GPU 0 stream 7", "second"),
                     (200, 210, "active", MAIN, "cudaDeviceSynchronize")]
    assert [step.get("cause") for step in model["path"][1:4]] == [
        "launch_delay", None, "kernel_gap"]
    assert model["path"][2]["calls"] == ["aten::mm", "first"]
    assert not any(step.get("inferred") for step in model["path"])


def two_streams():
    rank = Rank()
    rank.kernel("short", 0, 10, 100, stream=7)
    record = rank.call("cudaEventRecord", 6, 7)
    rank.kernel("after the event", 8, 100, 130, stream=7)
    rank.kernel("other", 14, 20, 140, stream=8)
    return rank, record


def test_a_synchronization_waits_for_what_its_sync_event_names(open_text):
    rank, record = two_streams()
    rank.sync("Stream Sync", 31, rank.call("cudaStreamSynchronize", 30, 150), 7)
    assert work_on(open_text(rank.text(), "stream"), 30, 150)[-1] == ("after the event", False)
    rank, record = two_streams()
    rank.sync("Event Sync", 31, rank.call("hipEventSynchronize", 30, 150), wait_on_stream=7,
              wait_on_cuda_event_record_corr_id=record)
    assert work_on(open_text(rank.text(), "event"), 30, 150) == [("short", False)]


def test_without_a_sync_event_the_last_to_end_in_the_call_is_inferred(open_text):
    rank, _ = two_streams()
    rank.kernel("later", 35, 40, 145, AUTOGRAD, stream=9)
    rank.call("cudaStreamSynchronize", 30, 150)
    assert work_on(open_text(rank.text()), 30, 150) == [("other", True)]


@pytest.mark.parametrize("name, start", [("cudaDeviceSynchronize", 141), ("cudaEventQuery", 30),
                                         ("cudaStreamWaitEvent", 30)])
def test_the_path_stays_on_the_host_if_the_call_did_not_wait(open_text, name, start):
    rank, _ = two_streams()
    rank.call(name, start, 150)
    assert work_on(open_text(rank.text()), 0, 150) == []


@pytest.mark.parametrize("call, copy, waits", [
    ("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pageable)", True),
    ("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pinned)", False),
    ("hipMemcpyWithStream", "Memcpy HtoD (Host -> Device)", True)])
def test_only_blocking_copies_are_waited_for(open_text, call, copy, waits):
    rank = Rank()
    rank.work(copy, 20, 40, rank.call(call, 0, 50), category="gpu_memcpy")
    assert work_on(open_text(rank.text()), 0, 50) == [(copy, False)] * waits


@pytest.mark.parametrize("recorded, start, expected", [
    (True, 150, [("awaited", False), ("held", False)]),
    (False, 105, [("awaited", True), ("held", False)]),
    (False, 150, [("held", False)])])
def test_a_stream_waits_for_another(open_text, recorded, start, expected):
    rank = Rank()
    rank.kernel("awaited", 0, 10, 100)
    record = rank.call("cudaEventRecord", 6, 7)
    wait = rank.call("cudaStreamWaitEvent", 8, 10)
    if recorded:
        rank.sync("Stream Wait Event", 9, wait, 8, wait_on_stream=7,
                  wait_on_cuda_event_record_corr_id=record)
    rank.kernel("held", 20, start, 200, stream=8)
    rank.call("cudaDeviceSynchronize", 30, 210)
    assert work_on(open_text(rank.text()), 0, 210) == expected


def test_a_graph_has_one_launch_and_inferred_edges_between_its_streams(open_text):
    rank = Rank()
    launch = rank.call("cudaGraphLaunch", 0, 50)
    for name, start, end, stream in ("a", 20, 100, 7), ("b", 102, 200, 8), ("c", 201, 300, 8):
        rank.work(name, start, end, launch, stream)
    rank.call("cudaDeviceSynchronize", 60, 310)
    trace = open_text(rank.text())
    assert work_on(trace, 0, 310) == [("a", True), ("b", False), ("c", False)]
    assert select(trace, "select distinct launch_ts from gpu_activities") == [(0,)]


def test_a_missing_launch_leaves_the_path_unknown_and_says_so(open_text):
    rank = Rank()
    rank.work("old", 50, 100, 0)
    rank.call("cudaDeviceSynchronize", 0, 110)
    steps, model = path(open_text(rank.text()), 0, 110)
    assert [step[:3] for step in steps[:2]] == [(0, 50, "unknown"), (50, 100, "active")]
    assert "launches of some GPU activities are not in the trace" in model["notes"][0]


def test_the_wait_for_a_backward_pass_is_inferred(open_text):
    rank = Rank()
    rank.op("step", 0, 300, category="user_annotation")
    rank.kernel("forward", 0, 10, 15)
    rank.op("autograd::engine::evaluate_function: MmBackward0", 20, 250, AUTOGRAD)
    rank.op("aten::add_", 260, 300)
    steps, model = path(open_text(rank.text()), 0, 300)
    assert [(step[0], step[3]) for step in steps] == [
        (0, MAIN), (5, MAIN), (20, AUTOGRAD), (250, MAIN), (260, MAIN)]
    assert (model["path"][2]["link"], model["path"][2]["inferred"]) == ("backward", True)


def test_a_thread_that_works_beside_a_backward_pass_does_not_wait_for_it(open_text):
    rank = Rank()
    rank.kernel("forward", 0, 10, 15)
    rank.op("autograd::engine::evaluate_function: MmBackward0", 20, 250, AUTOGRAD)
    rank.op("aten::add_", 100, 300)
    assert {step[3] for step in path(open_text(rank.text()), 0, 300)[0]} == {MAIN}


def test_the_path_of_a_stream_is_that_of_its_activities(open_text):
    assert path(open_text(mixed().text()), 300, 450, tid=7)[0] == [
        (300, 400, "active", MAIN, "load"), (400, 420, "queued", "GPU 0 stream 7", None),
        (420, 450, "active", "GPU 0 stream 7", "triton")]


def test_the_time_graph_names_the_host_s_call_in_a_gap(open_text):
    trace = open_text(mixed().text())
    row = trace.entries(ACTIVITY)[-1]
    assert row["labels"] == ["GPU 0"]
    assert [(state["start"] // 1000, style_key(state), state.get("label"))
            for state in trace.rows(ACTIVITY, [row["id"]])[row["id"]] if "style" in state] == [
        (100, "Compute", None), (200, "Exposed communication", None),
        (260, "Copies and fills", None), (300, "Waiting for the host", "load"),
        (400, "Launched but not started", None), (420, "Compute", None),
        (450, "Launch not recorded", None), (500, "Copies and fills", None)]
    assert trace.tooltip(ACTIVITY, row["id"], 350_000) == {
        "State": "Waiting for the host", "Host was in": "load", "Ended by": "triton"}
    assert "GPU 0 (0)" in [entry["labels"][0] for entry in trace.entries(FLAME_CHART)]


def test_the_data_tree_adds_up_all_or_a_selection(open_text):
    trace = open_text(mixed().text())

    def times(**parameters):
        return {entry["labels"][0]: entry["labels"][1]
                for entry in trace.entries(TIME, "data", **parameters)[1:]}

    assert times() == {
        "GPU 0": "410 µs", "Busy": "240 µs", "Compute": "130 µs", "Exposed communication": "60 µs",
        "Copies and fills": "50 µs", "Idle": "170 µs", "Waiting for the host": "100 µs",
        "load": "100 µs", "Launched but not started": "20 µs", "Launch not recorded": "50 µs",
        "Launch delay": "420 µs"}
    selected = times(isFiltered=True, requested_timerange={"start": 350_000, "end": 430_000})
    assert (selected["Busy"], selected["load"]) == ("10 µs", "50 µs")


def loop(loading, communicating=0):
    rank = Rank()
    length = 10_000 + loading + communicating + 30
    rank.op("main", 0, 5 * length, category="python_function")
    for start in range(0, 5 * length, length):
        at = start + loading
        rank.op("next_batch", start, at)
        rank.kernel("gemm", at, at + 10, at + 10_010)
        if communicating:
            rank.kernel(ALL_REDUCE, at + 6, at + 10_010, at + 10_010 + communicating)
    return rank.text()


def test_an_idle_gpu_is_a_finding_that_names_the_host_s_call(open_text):
    trace = open_text(loop(20_000))
    assert findings(trace) == [("gpu_idle", "GPU 0 was idle for 80.12 ms (61% of its time), mostly "
                                            "while the host was in next_batch.")]
    assert findings(trace, requested_timerange={"start": 20_000_000, "end": 30_000_000}) == []


def test_exposed_communication_is_a_finding(open_text):
    assert findings(open_text(loop(100, 5000))) == [
        ("exposed_communication",
         "GPU 0 spent 25 ms (33% of its time) on communication that no compute overlapped.")]


def test_a_busy_gpu_is_no_finding(open_text):
    assert findings(open_text(loop(1000, 500))) == []
