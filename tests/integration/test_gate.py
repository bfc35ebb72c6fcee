"""The regression gate: `tracewell callgraph --baseline --fail-above`, and its route."""
import itertools
import json
import random
import resource

import pytest

from call_traces import call, event, meta
from harness import command

LIMITS = ("--fail-above", "10%", "--fail-above", "5ms")
SLOWER, UNUSABLE = 3, 4


def took(name, length, start=0, **more):
    """Times are in milliseconds."""
    return call(name, round(start * 1000), round((start + length) * 1000), **more)


def row(*calls, start=0, **more):
    """Calls of a name and a length, one after another."""
    starts = itertools.accumulate((length for _, length in calls), initial=start)
    return [took(name, length, at, **more) for (name, length), at in zip(calls, starts)]


def work(*lengths):
    return [[took("work", length)] for length in lengths]


def samples(name, period, count=1):
    return "".join(f"app 1 1.{at:06}: {period} {name}:\n\t10 work (/bin/app)\n\n"
                   for at in range(count))


@pytest.fixture
def gate(tmp_path):
    """A run is a list of events, or a file's text. Gives the rows by path, and standard error."""
    folders = itertools.count()

    def run(new, old, *flags, status=0, limits=LIMITS, form=("--json",), **options):
        folder = tmp_path / str(next(folders))
        folder.mkdir()
        words = []
        for side, runs in (("new", new), ("old", old)):
            for at, events in enumerate(runs):
                path = folder / f"{side}{at}"
                path.write_text(events if isinstance(events, str) else json.dumps(events))
                words += [path] if side == "new" else ["--baseline", path]
        done = command("callgraph", *words, *limits, *flags, *form, data=tmp_path / "data",
                       status=status, **options)
        if not form:
            return done.stdout, done.stderr
        return {each["path"]: each for each in json.loads(done.stdout or "[]")}, done.stderr
    return run


def verdicts(rows):
    return {path: each["verdict"] for path, each in rows.items() if each["verdict"] != "within"}


def test_figures_are_the_medians_of_all_runs(gate):
    rows, _ = gate(work(200, 260, 170, 900), work(100, 130, 80), status=SLOWER)
    assert (rows["work"]["total"], rows["work"]["baselineTotal"]) == (230 * 10**6, 100 * 10**6)


@pytest.mark.parametrize("new, old", [
    ((5, 6, 7), (1, 2, 3)), ((2, 2, 3, 5), (1, 2, 2, 3, 3, 4)), ((1, 4, 4, 4, 9), (4, 4, 2)),
    ((3, 3, 3), (3, 3, 3))])
def test_p_is_exact_with_ties(gate, new, old):
    def wins(chosen):
        return sum((both[a] > both[b]) + (both[a] >= both[b])
                   for a in chosen for b in range(len(both)) if b not in chosen)
    both = new + old
    deals = [wins(chosen) for chosen in itertools.combinations(range(len(both)), len(new))]
    rows, _ = gate(work(*new), work(*old), limits=())
    assert rows["work"]["p"] == pytest.approx(sum(u >= deals[0] for u in deals) / len(deals))


def test_many_runs_are_ranked_with_few_descriptors(gate):
    rows, _ = gate(work(*range(120, 180)), work(*range(100, 160)), status=SLOWER,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)))
    assert rows["work"]["p"] == pytest.approx(7.8e-8, rel=0.05)  # U = 2800, with 40 ties.


@pytest.mark.parametrize("new, old, verdict", [
    ((125, 95, 135, 85, 118), (100, 130, 80, 120, 90), "noise"),
    ((200, 260, 170, 240, 125), (100, 130, 80, 120, 90), "slower"),
    ((200, 210, 220), (100, 110, 190), "slower"),
    ((200, 210, 150), (100, 110, 190), "noise"),
    ((135,), (100, 130, 80, 120, 90), "noise"),
    ((150,), (100, 130, 80, 120, 90), "slower"),
    ((200, 105), (100, 101), "noise"),
    ((200, 150), (100, 101), "slower")])
def test_growth_must_stand_out_from_the_runs(gate, new, old, verdict):
    rows, _ = gate(work(*new), work(*old), status=SLOWER if verdict == "slower" else 0)
    assert verdicts(rows) == {"work": verdict}


def test_among_many_noisy_paths_only_a_real_change_fails(gate):
    dice = random.Random(1)

    def runs(real):
        return [row(("real", real + dice.random()),
                    *((f"f{at}", dice.randrange(20, 60)) for at in range(1000))) for _ in range(5)]
    rows, _ = gate(runs(100), runs(100))
    assert min(each["p"] for each in rows.values()) == pytest.approx(1 / 252)
    rows, _ = gate(runs(160), runs(100), status=SLOWER)
    assert [path for path in rows if rows[path]["verdict"] == "slower"] == ["real"]


def test_a_large_gain_does_not_hide_a_smaller_loss(gate):
    rows, _ = gate([row(("a", 100 + at), ("b", 150 + at)) for at in range(3)],
                   [row(("a", 400 + at), ("b", 100 + at)) for at in range(3)], status=SLOWER)
    assert verdicts(rows) == {"b": "slower"}


def test_in_one_run_a_side_growth_must_pass_the_scatter_of_other_paths(gate):
    def run(length, factors):
        return [row(("one", length), *((f"f{at}", 100 * factor)
                                       for at, factor in enumerate(factors * 10)))]
    steady, noisy = [1, 1, 1], [0.95, 1, 1.05]
    assert verdicts(gate(run(115, noisy), run(100, steady))[0]) == {"one": "noise"}
    gate(run(115, steady), run(100, steady), status=SLOWER)
    gate(run(131, [0.5, 1, 1.09]), run(100, steady), status=SLOWER)
    gate(run(115, [1.15] * 3), run(100, steady), status=SLOWER)


@pytest.mark.parametrize("new, old, matched", [
    ("ProfilerStep#7", "ProfilerStep#3", "ProfilerStep#*"),
    ("step12", "step8", "step*"),
    ("pool-2-thread-11", "pool-1-thread-3", "pool-*-thread-*"),
    ("<Job at 0x7f3a2c001f40>", "<Job at 0x7fee00001234>", "<Job at 0x*>"),
    ("ld /tmp/ccXyZabc.o", "ld /tmp/ccQrStuv.o", "ld /tmp/*.o"),
    ("open /w/tmpx8_k2jab", "open /w/tmpabcdefgh", "open /w/*"),
    ("main-3fa9c1.o", "main-00be7d.o", "main-*.o"),
    ("GET /123e4567-e89b-12d3-a456-426614174000", "GET /00000000-aaaa-4bbb-8ccc-0123456789ab",
     "GET /*")])
def test_renumbered_names_are_one_path(gate, new, old, matched):
    def run(name, length):
        return [[took(name, length), took("inner", 50, 1)]]
    assert set(gate(run(new, 100), run(old, 100))[0]) == {matched, matched + ";inner"}
    assert verdicts(gate(run(new, 200), run(old, 100), status=SLOWER)[0]) == {matched: "slower"}


@pytest.mark.parametrize("a, b", [("sha1", "sha256"), ("layer1", "layer2"), ("layer.1", "layer.2"),
                                  ("0x401000", "0x402000"), ("Step#1", "Step#2")])
def test_names_that_both_sides_have_stay_apart(gate, a, b):
    rows, _ = gate([row((a, 150), (b, 50))], [row((a, 100), (b, 100))], status=SLOWER)
    assert verdicts(rows) == {a: "slower"}


def test_digits_in_a_word_are_not_a_number(gate):
    rows, _ = gate([row(("sha256", 1), ("x", 9))], [row(("sha1", 1), ("x", 9))])
    assert set(rows) == {"sha1", "sha256", "x"}


def test_numbered_methods_are_different_functions(gate):
    rows, _ = gate([row(("A::step2", 1), ("x", 9))], [row(("A::step1", 1), ("x", 9))])
    assert set(rows) == {"A::step1", "A::step2", "x"}


def test_steps_are_one_path_even_if_some_numbers_are_shared(gate):
    rows, _ = gate([row(("Step#2", 300), ("Step#3", 100))], [row(("Step#1", 300), ("Step#2", 100))])
    assert set(rows) == {"Step#*"}


def test_work_that_moved_is_not_slower(gate):
    def run(a, b, gc_at, gc=40):
        return [[took("main", a + b), *row(("a", a), ("b", b)), took("gc", gc, gc_at)]]
    assert verdicts(gate(run(100, 140, 101), run(140, 100, 1))[0]) == {
        "main;b": "moved", "main;b;gc": "moved"}
    assert verdicts(gate(run(100, 190, 101, 90), run(140, 100, 1), status=SLOWER)[0]) == {
        "main": "slower", "main;b": "slower", "main;b;gc": "slower"}


def test_work_may_move_between_threads(gate):
    def run(*counts):
        return [[each for tid, count in enumerate(counts, 1)
                 for each in [meta("thread_name", f"worker-{tid}", tid=tid),
                              *row(*[("job", 10)] * count, tid=tid)]]]
    rows, _ = gate(run(8, 2), run(5, 5), "--group-by", "thread")
    assert verdicts(rows) == {"worker-1": "moved", "worker-1;job": "moved"}


def test_a_call_that_the_tracer_began_to_record_is_not_slower(gate):
    rows, _ = gate([[took("main", 100), took("short", 20, 1)]], [[took("main", 100)]])
    assert verdicts(rows) == {"main;short": "moved"}

    def run(count, length):
        return [[took("main", length), *row(*((f"f{at}", 0.5 + at / 100) for at in range(12)),
                                            *[("hovers", 0.51)] * count)]]
    assert verdicts(gate(run(30, 1020), run(5, 1000))[0]) == {"main;hovers": "moved"}


def test_async_spans_are_judged(gate):
    def run(length):
        return [[took("main", 1), event("b", 0, "fetch", cat="c", id=1),
                 event("e", length * 1000, "fetch", cat="c", id=1)]]
    assert verdicts(gate(run(1500), run(100), status=SLOWER)[0]) == {"fetch (async)": "slower"}


def test_unfinished_time_is_shown_but_not_judged(gate):
    def run(end):
        return [[took("work", 100), event("B", 0, "wait", tid=2), event("i", end * 1000, "end"),
                 event("b", 0, "open", cat="c", id=1)]]
    rows, stderr = gate(run(900), run(100))
    assert "warning.unfinished_calls" in stderr
    for path in ("wait", "open (async)"):
        assert [rows[path][key] for key in ("total", "unfinished", "baselineUnfinished")] == [
            0, 900 * 10**6, 100 * 10**6]


def test_a_call_that_finished_only_this_time_is_not_slower(gate):
    rows, _ = gate([[took("work", 100), took("wait", 90, tid=2)]],
                   [[took("work", 100), event("B", 0, "wait", tid=2)]])
    assert verdicts(rows) == {"wait": "moved"}


def test_paths_can_be_chosen_and_ignored(gate):
    def run(gc):
        return [[took("main", 110 + gc), *row(("parse", 100), ("gc", gc)), took("mark", gc, 100)]]
    runs = run(90), run(10)
    gate(*runs, status=SLOWER)
    assert set(gate(*runs, "--only", "parse")[0]) == {"main;parse"}
    rows, _ = gate(*runs, "--ignore", ";gc$")
    assert {path: each["total"] for path, each in rows.items()} == {
        "main": 110 * 10**6, "main;parse": 100 * 10**6}
    assert "'pars$'" in gate(*runs, "--only", "parse", "--only", "pars$", status=UNUSABLE)[1]
    assert "'cg'" in gate(*runs, "--ignore", "cg", status=SLOWER)[1]
    assert "regular expression" in gate(*runs, "--ignore", "(", status=1)[1]
    assert "no calls" in gate(*runs, "--ignore", "main", status=UNUSABLE)[1]


WHOLE = row(("setup", 1), ("work", 100))
STEPS = [took("main", 100), *row(*[("step", 0.1)] * 200)]


@pytest.mark.parametrize("broken, whole, cause", [
    (json.dumps(WHOLE + [took("more", 1)])[:-20], WHOLE, "cut_event"),
    ('{"traceEvents":' + json.dumps(WHOLE), WHOLE, "cut_short"),
    ("", WHOLE, "cannot judge"),
    ("[]", WHOLE, "cannot judge"),
    ([event("i", 0, "only")], WHOLE, "no calls"),
    (WHOLE[:1], WHOLE, "lacks most"),
    ([WHOLE[0], event("B", 1000, "work"), event("i", 9000, "crash")], WHOLE, "lacks most"),
    (STEPS[:5], STEPS, "it has 5 finished calls"),
    (samples("page-faults", 900), WHOLE, "page-faults")])
def test_a_run_that_cannot_be_judged_is_named(gate, broken, whole, cause):
    for new, old, name in (([whole, broken], [whole], "new1"), ([whole], [whole, broken], "old1")):
        stderr = gate(new, old, status=UNUSABLE)[1].splitlines()[-1]
        assert f"/{name}'" in stderr and cause in stderr


def test_a_much_faster_run_passes(gate):
    gate([row(("setup", 0.01), ("work", 0.1))], [WHOLE])
    gate([[took("main", 1)]], [[took("main", 100), took("needless", 99)]])
    gate([samples("cycles", 1000, 5)], [samples("cycles", 1000, 100)], limits=LIMITS[:2])


def test_without_a_threshold_a_cut_run_is_compared(gate):
    rows, stderr = gate(['{"traceEvents":' + json.dumps(WHOLE)], [WHOLE], limits=())
    assert set(rows) == {"setup", "work"} and "cut_short" in stderr


def test_counts_are_judged_and_printed_as_counts(gate):
    runs = [samples("cycles", 3000)], [samples("cycles", 1000)]
    rows, stderr = gate(*runs, limits=("--fail-above", "1.5k"), status=SLOWER)
    assert [rows["work"][key] for key in ("total", "measure", "unit")] == [3000, "cycles", "count"]
    assert "3,000 cycles, was 1,000" in stderr
    table, _ = gate(*runs, limits=("--fail-above", "2000"), form=())
    _, line = table.splitlines()
    assert line.split() == "+2,000 +2,000 3,000 1,000 1 1 cycles within work".split()
    assert "another unit" in gate(*runs, status=UNUSABLE)[1]


def test_the_measure_can_be_chosen(gate):
    runs = [[samples("cycles", 1000) + samples("page-faults", faults)] for faults in (90, 10)]
    gate(*runs, limits=LIMITS[:2])
    gate(*runs, "--measure", "page-faults", limits=LIMITS[:2], status=SLOWER)
    assert "misses" in gate(*runs, "--measure", "misses", status=UNUSABLE)[1]


def test_without_a_baseline_traces_are_one_experiment(gate):
    table, _ = gate(work(100, 30), [], limits=(), form=())
    assert table.splitlines()[1].split() == "130 ms 130 ms 2 work".split()


def test_a_piped_run_is_judged_and_leaves_no_index(gate, tmp_path):
    gate(work(200), [], "--baseline", "-", input=json.dumps(work(100)[0]), status=SLOWER)
    assert sum(path.is_dir() for path in (tmp_path / "data/index").iterdir()) == 1


@pytest.mark.parametrize("new, old, status, verdict", [
    (work(100, 101, 102), work(99, 100, 103), 0, "pass"),
    ([row(("a", 150 + at), ("b", 20)) for at in range(4)],
     [row(("a", 100 + at), ("b", 20)) for at in range(4)], SLOWER, "slower"),
    ([[took("other", 1)]], [row(*[("work", 5)] * 50)], UNUSABLE, "unfit"),
])
def test_the_route_judges_experiments_as_the_command_does_traces(gate, open_text, new, old, status,
                                                                 verdict):
    rows, complaint = gate(new, old, status=status)
    first, *others = [open_text(json.dumps(run), f"run{at}") for at, run in enumerate(new + old)]
    uuids = [each.info["UUID"] for each in others]
    model = first.model("/compare", runs=uuids[:len(new) - 1], baselines=uuids[len(new) - 1:],
                        fail_above=["10%", "5ms"])
    assert model["verdict"] == verdict and model.get("reason", "").partition(": ")[2] in complaint
    assert [each["path"] for each in model["changes"]] == list(rows)
    for each in model["changes"]:
        assert {key: each[key] for key in rows[each["path"]]} == pytest.approx(rows[each["path"]])


@pytest.mark.parametrize("parameters, status, word", [
    ({"baselines": []}, 400, "baselines"), ({"runs": [1]}, 400, "runs"),
    ({"runs": ["absent"]}, 404, "absent"), ({"fail_above": ["5"]}, 400, "unit"),
    ({"fail_above": ["much"]}, 400, "much"), ({"only": ["("]}, 400, "regular"),
])
def test_the_route_refuses_a_bad_comparison(open_text, parameters, status, word):
    run = open_text(json.dumps([took("work", 1)]))
    reply = run.daemon.send("POST", run.route + "/compare",
                            {"parameters": {"baselines": [run.info["UUID"]], **parameters}})
    assert reply.status == status and word in reply.json["title"]
