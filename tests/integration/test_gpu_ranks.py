"""The ranks of a job: collectives, clocks, the path across ranks, stragglers, and the example."""
import gzip
import json
import re

import pytest

from harness import FLAME_CHART, ROOT, Daemon, command, numbers
from kineto import EXAMPLE, MAIN, Rank, example, training
from reading import select

WAITS = "select rank, sum(wait) / 1000, count(wait) from collectives group by rank"


@pytest.fixture
def open_ranks(daemon, tmp_path):
    return lambda ranks: daemon.open(*(rank.write(tmp_path / f"worker{next(numbers)}.json")
                                       for rank in ranks))


def stragglers(job):
    return [each for each in job.model("/findings")["findings"] if each["kind"] == "straggler"]


@pytest.mark.parametrize("numbered", [True, False])
def test_each_rank_waits_for_the_last_to_arrive(open_ranks, numbered):
    job = open_ranks(training([500, 9500, 1500], numbered=numbered)[::-1])
    assert select(job, WAITS) == [(0, 36_000, 4), (1, 0, 4), (2, 32_000, 4)]
    assert select(job, "select distinct operation, last_rank, paired_ranks, group_size "
                       "from collectives") == [("all_reduce", 1, 3, 3)]
    [found] = stragglers(job)
    assert (found["rank"], found["title"].split(" and ")[0]) == (
        1, "Rank 1 came last to 4 of its 4 collectives")


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("shift", [700, -3000, 5_000_000])
def test_clocks_are_aligned_by_the_ends_of_collectives(open_ranks, numbered, shift):
    job = open_ranks(training([500, lambda step: 9500 + 300 * step], [0, shift], numbered=numbered))
    assert select(job, WAITS) == [(0, 37_800, 4), (1, 0, 4)]
    assert select(job, "select clock_source from traces")[1] == ("collectives",)


@pytest.mark.parametrize("loading", [9500, lambda step: 9500 + 300 * step * step])
def test_recordings_that_begin_at_different_steps_pair_only_by_number(open_ranks, loading):
    job = open_ranks(training([500, loading], steps=6, numbered=False, first_steps=[0, 1]))
    assert select(job, WAITS) == [(0, None, 0), (1, None, 0)]
    assert select(job, "select clock_source from traces") == [(None,), (None,)]
    assert stragglers(job) == []
    job = open_ranks(training([500, loading], steps=6, first_steps=[0, 1]))
    assert select(job, "select number from collectives where wait > 0") == [
        (number,) for number in range(1, 6)]


def meeting(*kernels):
    """A rank for each list of (name, start, end, arguments), with no rank given."""
    ranks = [Rank() for _ in kernels]
    for rank, own in zip(ranks, kernels):
        for launched, (name, start, end, args) in enumerate(own):
            rank.kernel(f"ncclKernel_{name}", launched * 10, start, end, **args)
    return ranks


def test_groups_are_paired_apart_and_only_barriers_have_a_wait(open_ranks):
    a, b = {"Process Group Name": "a"}, {"Process Group Name": "b", "stream": 8}
    exchange = {**a, "Collective name": "all_to_allv"}
    job = open_ranks(meeting(
        [("AllGather", 100, 200, a), ("AllGather", 110, 300, b), ("Broadcast", 400, 500, a),
         ("SendRecv", 600, 700, exchange), ("AllReduce", 800, 900, a)],
        [("AllGather", 140, 300, b), ("SendRecv", 145, 148, {**a, "Collective name": "send"}),
         ("AllGather", 150, 200, a), ("Broadcast", 450, 500, a), ("SendRecv", 620, 700, exchange),
         ("ReduceScatter", 850, 900, a)]))
    assert select(job, "select process_group, operation, wait / 1000, paired_ranks "
                       "from collectives where rank = 0") == [
        ("a", "all_gather", 50, 2), ("b", "all_gather", 30, 2), ("a", "broadcast", None, 2),
        ("a", "all_to_all", 20, 2), ("a", "all_reduce", None, 1)]


def test_an_annotation_tells_that_send_recv_is_an_all_to_all(open_ranks):
    ranks = meeting([("SendRecv", 100, 200, {})], [("SendRecv", 150, 200, {})])
    for rank in ranks:
        rank.op("nccl:all_to_all", 0, 8, category="user_annotation")
    assert select(open_ranks(ranks), WAITS) == [(0, 50, 1), (1, 0, 1)]


def test_two_runs_of_one_rank_are_not_paired(open_ranks):
    assert select(open_ranks([training([500, 900])[0], training([600, 900])[0]]), WAITS) == [
        (0, None, 0)]


def last_step(job, trace):
    end = select(job, f"select max(end_ts) from collectives where trace = {trace}")[0][0]
    return job.model("/explain", tid=MAIN, trace=job.info["traces"][trace]["UUID"],
                     requested_timerange={"start": end - 30_540_000, "end": end})


def test_the_path_moves_to_the_rank_that_came_last(open_ranks):
    model = last_step(open_ranks(training([500, 9500], [0, 40_000])), 0)
    assert [(step["name"], step["state"], step["calls"][-1]) for step in model["path"]
            if step["end"] - step["start"] >= 1_000_000] == [
        ("python", "active", "DataLoader.__next__"),
        ("rank 1 GPU 1 stream 7", "active", "sgemm_forward"),
        ("rank 1 GPU 1 stream 7", "active", "sgemm_backward"),
        ("rank 0 GPU 0 stream 20", "transfer", "ncclDevKernel_AllReduce_Sum_f32_RING_LL")]
    assert not model.get("notes")


def test_absent_ranks_are_reported(open_ranks):
    ranks = training([500, 9500, 12_000])
    assert "of 3 ranks was found in only 1 " in last_step(open_ranks(ranks[:1]), 0)["notes"][0]
    assert stragglers(open_ranks(ranks[:2]))[0]["title"].startswith(
        "Among the ranks that were found (1 missing), rank 1 came last")


def test_a_straggler_s_cause_is_where_it_differs_from_the_others(open_ranks):
    assert stragglers(open_ranks(training([500, 9500])))[0]["title"].endswith(
        ": its GPU was idle for 27 ms longer than rank 0's, mostly while the host was in "
        "DataLoader.__next__.")
    slow_kernel = meeting([("AllReduce", 5100, 9000, {})], [("AllReduce", 8100, 9000, {})])
    for rank, end in zip(slow_kernel, (5100, 8100)):
        rank.kernel("gemm", 20, 100, end, stream=8)
    assert stragglers(open_ranks(slow_kernel))[0]["title"].endswith(
        ": its GPU computed for 3 ms longer than rank 0's.")


def test_ranks_that_take_turns_to_be_late_have_no_straggler(open_ranks):
    job = open_ranks(training([lambda step, turn=turn: 6000 if step % 2 == turn else 500
                               for turn in (0, 1)]))
    assert select(job, WAITS) == [(0, 11_000, 4), (1, 11_000, 4)]
    assert stragglers(job) == []


def test_a_healthy_job_has_no_findings_or_warnings_and_its_rows_name_the_ranks(open_ranks):
    job = open_ranks(training([500, 600]))
    assert job.model("/findings")["findings"] == [] and job.warnings == {}
    labels = [entry["labels"][0] for entry in job.entries("tracewell.gpu.activity")]
    assert labels[1:3] + labels[4:] == ["rank 0", "GPU 0", "rank 1", "GPU 1"]
    assert [entry["labels"][0][:8] for entry in job.entries(FLAME_CHART)
            if entry["parentId"] == -1] == ["rank 0 (", "rank 1 ("]


def test_the_rank_is_found_after_long_lists_of_groups(open_ranks):
    rank = meeting([("AllReduce", 100, 200, {"Process Group Name": "tp"})])[0]
    rank.info = {"pg_config": [{"pg_name": "tp", "pg_size": 2, "ranks": [4, 5]},
                               {"pg_name": "0", "pg_size": 30_000, "ranks": list(range(30_000))}],
                 "rank": 5, "world_size": 30_000}
    job = open_ranks([rank])
    assert select(job, "select rank, group_size from collectives") == [(5, 2)]
    assert job.properties["metadata.distributedInfo.pg_config.tp.ranks"] == json.dumps([4, 5])
    assert job.warnings == {}


def test_the_server_opens_a_folder_of_ranks_as_one_experiment(tmp_path):
    with Daemon(tmp_path, EXAMPLE) as daemon:
        [experiment] = daemon.call("GET", "/experiments")
    assert experiment["name"] == "training"
    assert [trace["name"] for trace in experiment["traces"]] == list(example())


def test_the_example_is_what_its_script_writes():
    assert {path.name: gzip.decompress(path.read_bytes()).decode()
            for path in EXAMPLE.iterdir()} == example()


@pytest.mark.parametrize("page, indent", [("README.md", "    "), ("docs/views/gpu.md", "")])
def test_the_example_prints_what_the_pages_show(tmp_path, page, indent):
    text = re.sub("^" + indent, "", (ROOT / page).read_text(), flags=re.M)
    commands = re.findall(r"^\$ \S*tracewell (\w+ examples/training.*)\n", text, re.M)
    assert commands
    for words in commands:
        printed = command(*words.split(), data=tmp_path, cwd=ROOT).stdout
        assert f"{words}\n{printed}" in text
