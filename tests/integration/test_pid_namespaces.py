"""A container's pids are not the host's."""
import pytest

import perfetto_packets as perfetto
from ctf_writer import EPOCH_NS, UST_CONTEXT, Trace
from harness import DATA, FLAME_CHART
from reading import select

ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
STATE, PID_NS = "lttng_statedump_process_state", "lttng_statedump_process_pid_ns"
HOST_NS, NS = 4026531836, 4026532200
KERNEL = {
    "sched_switch": "prev_comm:comm prev_tid:int prev_prio:int prev_state:long "
                    "next_comm:comm next_tid:int next_prio:int",
    STATE: "tid:int pid:int ppid:int name:comm status:int",
    PID_NS: "tid:int vtid:int ns_level:int ns_inum:unsigned",
    "sched_process_fork": "parent_tid:int child_comm:comm child_tid:int vtids:bytes "
                          "child_pid:int child_ns_inum:unsigned",
}
NAMES = {0: "swapper", 1: "systemd", 50: "app", 51: "app", 60: "app", 70: "renamed"}


def switch(time, prev, following):
    return time, "sched_switch", NAMES[prev], prev, 20, 1, NAMES[following], following, 20


def dumped(tid, pid, vtid, ns):
    """A thread has an event for each namespace, from its own outwards."""
    return [(1, STATE, tid, pid, 0, NAMES[tid], 5), (1, PID_NS, tid, vtid, 1, ns),
            (1, PID_NS, tid, tid, 0, HOST_NS)]


def write_kernel(folder, events):
    kernel = Trace(KERNEL, "kernel", kernel_release="6.1.0")
    return kernel.write(folder, kernel.packet(0, [(1, STATE, 1, 1, 0, "systemd", 5), *events]))


def write_user(folder, *calls):
    """A call is its start, its end, its vpid and vtid, and perhaps its namespace."""
    context = UST_CONTEXT + " pid_ns:unsigned" * (len(calls[0]) == 5)
    user = Trace({ENTRY: "addr:hex", EXIT: "addr:hex"}, context=context)
    return user.write(folder, user.packet(0, sorted(
        (time, name, vpid, vtid, "app", *ns, start)
        for start, end, vpid, vtid, *ns in calls for time, name in ((start, ENTRY), (end, EXIT)))))


def placed(trace):
    return select(trace, "select pid, tid, dur from calls order by ts")


# The kernel's events, the calls, and the host's pid and tid for each.
STORIES = {
    "statedump and context": (
        dumped(51, 50, 2, NS) + dumped(60, 60, 2, NS + 1) + [(200, STATE, 1, 1, 0, "systemd", 5)],
        [(20, 40, 1, 2, NS), (30, 90, 2, 2, NS + 1)], [(50, 51), (60, 60)]),
    "statedump and switches": (
        dumped(70, 70, 1, NS) + [switch(10, 1, 70), switch(100, 70, 0)],
        [(20, 40, 1, 1)], [(70, 70)]),
    "fork": (
        [(5, "sched_process_fork", 1, "renamed", 70, [70, 1], 70, NS), switch(100, 1, 0)],
        [(20, 40, 1, 1, NS)], [(70, 70)]),
    "switches and names": (
        [switch(10, 1, 50), switch(100, 50, 0)], [(20, 40, 1, 1)], [(50, 50)]),
    "not in a container": (
        [switch(10, 1, 70), switch(100, 70, 0)], [(20, 40, 70, 70)], [(70, 70)]),
    "moved to another cpu": (
        [switch(5, 1, 51), switch(10, 51, 50), switch(100, 50, 0)], [(20, 40, 50, 51)], [(50, 51)]),
}


@pytest.mark.parametrize("story", STORIES)
def test_lttng_calls_are_on_the_hosts_threads(daemon, tmp_path, story):
    kernel, calls, ids = STORIES[story]
    write_kernel(tmp_path / "kernel", kernel)
    write_user(tmp_path / "ust", *calls)
    assert placed(daemon.open(tmp_path)) == [
        (*each, call[1] - call[0]) for each, call in zip(ids, calls)]


def test_containers_of_one_image_are_told_apart_by_who_runs(daemon, tmp_path):
    write_kernel(tmp_path / "kernel", [
        switch(10, 1, 50), switch(25, 50, 60), switch(35, 60, 50), switch(50, 50, 60),
        switch(100, 60, 0)])
    write_user(tmp_path / "ust", (20, 40, 1, 1), (30, 90, 1, 1))
    assert placed(daemon.open(tmp_path)) == [(50, 50, 20), (60, 60, 60)]


def test_a_thread_that_nothing_places_stays_apart(daemon, tmp_path):
    write_kernel(tmp_path / "kernel", [switch(100, 1, 0)])
    write_user(tmp_path / "ust", (20, 40, 1, 1))
    trace = daemon.open(tmp_path)
    assert placed(trace) == [("1 in container", "1 in container", 20)]
    assert select(trace, "select name from threads where tid = 1") == [("systemd",)]


def test_user_space_alone_keeps_its_namespaces_apart(daemon, tmp_path):
    write_user(tmp_path, (20, 40, 1, 1, NS), (30, 90, 1, 1, NS + 1))
    assert placed(daemon.open(tmp_path)) == [(1, 1, 20), (f"1 in {NS + 1}", f"1 in {NS + 1}", 60)]


def test_a_containers_first_thread_is_not_init(daemon):
    assert select(daemon.open(DATA / "reported/lttng-container"),
                  "select t.tid, t.name from calls join threads t using (utid)") == [(5000, "app")]


@pytest.mark.parametrize("story", [*STORIES][1:])
def test_calls_of_another_trace_meet_the_hosts_thread(daemon, tmp_path, story):
    kernel, calls, ((_, tid),) = STORIES[story]
    trace = daemon.open(write_user(tmp_path / "ust", *calls),
                        write_kernel(tmp_path / "kernel", kernel))

    def calls_on_path(of_tid):
        path = trace.model("/explain", tid=of_tid, requested_timerange={
            "start": EPOCH_NS + 22, "end": EPOCH_NS + 38})["path"]
        return {name for step in path if step["tid"] == of_tid for name in step["calls"]}

    assert (calls_on_path(tid), calls_on_path(1)) == ({"0x14"}, set())
    row, = (entry for entry in trace.entries(FLAME_CHART) if entry["labels"] == ["Kernel statuses"])
    assert trace.tooltip(FLAME_CHART, row["id"], EPOCH_NS + 30)["Status"] == {
        "fork": "Wait for CPU", "moved to another cpu": "Wait blocked"}.get(story, "Usermode")


def written_by(trusted_pid, *packets):
    return [{79: trusted_pid, **packet} for packet in packets]


def test_perfetto_writers_are_told_apart_by_their_trusted_pid(daemon):
    assert placed(daemon.open(DATA / "reported/pidns.pftrace")) == [
        (5000, 5000, 100), (6000, 6000, 850)]


@pytest.mark.parametrize("tree, tid", [
    ([], "2 in container"), ([{2: {1: {1: 50, 6: [9, 1]}}}], "2 in container"),
    ([{2: {1: {1: 50, 6: [9, 1]}, 2: {1: 51, 3: 50, 4: [10, 2]}}}], 51)])
def test_a_later_process_tree_gives_the_hosts_tids(open_text, tree, tid):
    opened = open_text(perfetto.trace(
        perfetto.bundle(0, perfetto.switch(5, 2, 51)),
        *written_by(50, perfetto.thread_track(1, 1, 2), *perfetto.slice_on(1, "work", 10, 30)),
        *tree))
    assert placed(opened) == [(50, tid, 20)]
    assert select(opened, "select name from threads where tid = 2") == [("t2",)]


def test_a_writer_may_speak_for_other_processes(open_text):
    assert placed(open_text(perfetto.trace(*written_by(
        50, perfetto.thread_track(1, 7, 7), perfetto.thread_track(2, 8, 9),
        *perfetto.slice_on(1, "a", 10, 30), *perfetto.slice_on(2, "b", 20, 50))))) == [
        (7, 7, 20), (8, 9, 30)]


def test_markers_in_perfetto_traces_belong_to_their_writers_process(open_text):
    markers = [(10, 50, "S|1|load|7"), (20, 61, "S|1|load|7"), (30, 60, "F|1|load|7"),
               (90, 50, "F|1|load|7")]
    opened = open_text(perfetto.trace(
        perfetto.bundle(0, *((ts, tid, 3, {2: text}) for ts, tid, text in markers)),
        {2: {1: [{1: 50, 6: 1}, {1: 60, 6: 1}], 2: {1: 61, 3: 60, 4: 2}}}))
    assert placed(opened) == [(50, None, 80), (60, None, 10)]
