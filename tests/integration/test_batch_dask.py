"""Python's Batch on a real Dask cluster."""
import signal
import subprocess

from dask_cluster import Cluster
from harness import PATIENCE_S, ROOT
from many_traces import NO_TRACE, TOTAL, wrap_program, write_runs

COUNT = 48

# Once it is armed, the worker dies in the middle of its second task.
DYING = """
if [[ -e armed && $job == *'"sql"'*'"path"'* ]]; then
    [[ ! -e first-task ]] || { echo "$job" >lost-task; kill -KILL $PPID; }
    touch first-task
fi"""

DRIVER = f"""
runs, cluster, out = sys.argv[1:]
def summed(result):
    return {{"rows": result, "errors": result.errors,
            "workers": [row["worker"] for row in result.traces]}}

first = tracewell.Batch(runs, client).sql({TOTAL!r})
again = tracewell.Batch(runs, client.get_executor())
second = again.sql({TOTAL!r})
open(cluster + "/armed", "w").close()
third = again.sql({TOTAL!r})
print(json.dumps([*map(summed, (first, second, third)), again.export(out, "calls")]))
"""


def test_traces_return_to_their_indexes_and_outlive_a_killed_worker(tmp_path):
    paths = write_runs(tmp_path / "runs", COUNT + 1)
    paths.pop().write_bytes(NO_TRACE)
    # An idle worker would take tasks from a busy one, which no test could foresee.
    with Cluster(tmp_path / "cluster",
                 DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING="False") as cluster:
        cluster.start_scheduler()
        survivor = cluster.start_worker("survivor")
        victim = cluster.start_worker("victim", TRACEWELL=str(wrap_program(tmp_path, DYING)))
        *results, files = cluster.run(DRIVER, tmp_path / "runs", cluster.folder, tmp_path / "out")
        assert victim.wait(PATIENCE_S) == -signal.SIGKILL and survivor.poll() is None

    for result in results:
        assert result["rows"] == [{"source": str(path), "total": at * 1000}
                                  for at, path in enumerate(paths, 1)]
        assert [row["source"] for row in result["errors"]] == [f"{tmp_path}/runs/run49.json"]
    first, second, third = (["victim" in worker.split("/") for worker in result["workers"]]
                            for result in results)
    assert first == second and 0 < sum(first) < COUNT
    assert len(list(cluster.folder.glob("victim/tracewell/index/*"))) == sum(first)
    lost = [at for at, path in enumerate(paths)
            if f'"{path}"' in (cluster.folder / "lost-task").read_text()]
    assert sum(third) < sum(first) and not any(third[at] for at in lost)
    assert sorted(row["path"] for row in files) == sorted(map(str, tmp_path.glob("out/calls/*")))
    assert len(files) == COUNT


def test_a_worker_is_not_started_beyond_loopback_without_tls():
    """With `false` for the programs, nothing could start even if the check were missing."""
    done = subprocess.run([ROOT / "deploy/dask-worker.sh", "tcp://127.0.0.1:1", "127.0.0.2"],
                          env={"PYTHON": "false", "TRACEWELL": "false"}, capture_output=True)
    assert done.returncode == 2 and b"DASK_TLS" in done.stderr
