"""A real Dask scheduler and workers, as processes on 127.0.0.1. It has no dashboard, and every
address is given: by default Dask finds its own by probing an outside one."""
import contextlib
import json
import os
import subprocess
import sys

from harness import BINARY, PATIENCE_S, ROOT, wait_for

# Each process gets this as its sitecustomize. A socket that would leave loopback is refused, and
# noted in case Dask should swallow the error.
GUARD = """
import sys

def refuse_outside(event, arguments):
    address = arguments[1] if event in ("socket.bind", "socket.connect", "socket.sendto") else None
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        with open({log!r}, "a") as log:
            print(event, address, file=log)
        raise PermissionError(f"{{address}} is not 127.0.0.1")

sys.addaudithook(refuse_outside)
"""


class Cluster(contextlib.ExitStack):
    """Each worker has a data folder of its own, as if it were on another machine."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder, self.refused = folder, folder / "refused"
        folder.mkdir()
        self.refused.touch()
        (folder / "sitecustomize.py").write_text(GUARD.format(log=str(self.refused)))
        self.environment = {
            **os.environ, "PYTHON": sys.executable, "TRACEWELL": str(BINARY), **settings,
            "PYTHONPATH": os.pathsep.join(map(str, (folder, ROOT / "api/python")))}

    def start(self, *command, **settings):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder,
                                   env={**self.environment, **settings})
        self.callback(process.wait, PATIENCE_S)
        self.callback(process.kill)
        return process

    def start_scheduler(self):
        def address():
            assert scheduler.poll() is None
            with contextlib.suppress(FileNotFoundError, ValueError):
                return json.loads((self.folder / "scheduler.json").read_text())["address"]

        scheduler = self.start(sys.executable, "-m", "distributed.cli.dask_scheduler",
                               "--host=127.0.0.1", "--port=0", "--no-dashboard",
                               "--dashboard-address=127.0.0.1:0", "--scheduler-file=scheduler.json")
        self.address = wait_for(address, "the scheduler")
        return scheduler

    def start_worker(self, name, **settings):
        """Without a nanny, one that is killed stays dead."""
        return self.start(ROOT / "deploy/dask-worker.sh", self.address, "127.0.0.1", "--no-nanny",
                          "--nthreads=1", f"--local-directory={self.folder}",
                          XDG_DATA_HOME=str(self.folder / name), **settings)

    def run(self, source, *arguments):
        """Runs Python that finds a `client` with two workers, and gives the JSON that it prints."""
        prologue = (f"import distributed, json, sys, tracewell\n"
                    f"client = distributed.Client({self.address!r}, timeout={PATIENCE_S})\n"
                    f"client.wait_for_workers(2, {PATIENCE_S})\n")
        done = subprocess.run([sys.executable, "-c", prologue + source, *map(str, arguments)],
                              env=self.environment, stdout=subprocess.PIPE, check=True,
                              timeout=PATIENCE_S)
        assert self.refused.read_text() == ""
        return json.loads(done.stdout)
