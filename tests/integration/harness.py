"""Runs the daemon on loopback, and talks to it as a client would. TRACEWELL names the binary."""
import contextlib
import http.client
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TRACEWELL", ROOT / "build/tracewell")).resolve()
DATA = ROOT / "tests/data"
SAMPLE = ROOT / "examples/shop.tgid.txt.gz"
PATIENCE_S = 180

THREAD_STATUS = "ThreadStatusDataProvider"
RESOURCES = "ResourcesStatusDataProvider"
FLAME_CHART = "profiling.core.flamechart:"
FLAME_GRAPH = "profiling.core.flamegraph:"

numbers = itertools.count(1)


def wait_for(condition, what="the condition"):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def paths_in(folder, pattern="**/*"):
    """For a tree that the daemon may be changing: glob() fails if a folder vanishes under it."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            return sorted(folder.glob(pattern))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def command(*arguments, data, status=0, **options):
    """Runs a subcommand on the data folder `data`, and checks its exit status."""
    done = subprocess.run([BINARY, *map(str, arguments), "--data-dir", data], capture_output=True,
                          text=True, timeout=PATIENCE_S, **options)
    assert done.returncode == status, done.stderr
    assert "Sanitizer" not in done.stderr, done.stderr
    return done


def metadata(entry, key):
    return entry.get("metadata", {}).get(key, [None])[0]


def style_key(state):
    return state.get("style", {}).get("parentKey")


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.body)


def reply_on(client):
    """Reads the answer to Daemon.begin(), and closes the socket."""
    with client:
        response = http.client.HTTPResponse(client)
        response.begin()
        return Reply(response)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Daemon:
    """Its data folder outlives stop() and start(). `options` go to subprocess.Popen."""

    def __init__(self, data, *flags, **options):
        self.data, self.flags, self.options = Path(data), [str(flag) for flag in flags], options
        self.headers = {}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.errors = tempfile.TemporaryFile("w+", errors="replace")
        self.process = subprocess.Popen(
            [BINARY, "serve", "--listen", "127.0.0.1:0", "--data-dir", self.data, *self.flags],
            stdout=subprocess.PIPE, stderr=self.errors, text=True, **self.options)
        for line in self.process.stdout:
            if found := re.search(r"is serving https?://\S+:(\d+)/", line):
                self.port = int(found[1])
                return self
        self.stop()
        raise AssertionError("the daemon did not start")

    def stop(self, how=signal.SIGTERM):
        """Fails if the daemon crashed, or a sanitizer spoke."""
        process, self.process = self.process, None
        if not process:
            return
        process.send_signal(how)
        status = process.wait(PATIENCE_S)
        process.stdout.close()
        with self.errors:
            self.errors.seek(0)
            self.stderr = self.errors.read()
        assert status == (-how if how == signal.SIGKILL else 0), self.stderr
        assert not re.search("Sanitizer|runtime error:", self.stderr), self.stderr

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        self.start()

    def children(self):
        pids = []
        for path in paths_in(Path(f"/proc/{self.process.pid}/task"), "*/children"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # The thread ended.
                pids += path.read_text().split()
        return pids

    def add_token(self, role, name=None):
        return command("token", "add", name or role, "--role", role, data=self.data).stdout.strip()

    def log_in(self, role):
        """Later requests carry a new token."""
        self.headers = bearer(self.add_token(role, f"{role}{next(numbers)}"))
        return self

    def metrics(self):
        """The value of each series, by its name and labels as they are written."""
        reply = self.send("GET", "/metrics", prefix="")
        assert reply.status == 200, reply.body
        return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2])
                for line in reply.body.decode().splitlines() if not line.startswith("#")}

    def begin(self, method, path, headers=None, body=b""):
        """Sends the start of a request, and returns its socket."""
        fields = {"Host": "localhost", **self.headers, **(headers or {})}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        client = socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)
        client.sendall(f"{method} /tsp/api{path} HTTP/1.1\r\n{head}\r\n".encode() + body)
        return client

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)

    def send(self, method, path, body=None, headers=None, prefix="/tsp/api"):
        """A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        connection = self.connect()
        try:
            connection.request(method, prefix + path, body, {
                "Content-Type": "application/json", **self.headers, **(headers or {})})
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def call(self, method, path, body=None):
        reply = self.send(method, path, body)
        assert reply.status == 200, f"{method} {path}: {reply.status} {reply.body[:400]}"
        return reply.json

    def post(self, path, **parameters):
        return self.call("POST", path, {"parameters": parameters})

    def submit(self, *paths):
        """Opens the traces as a new experiment, without waiting for their indexes."""
        traces = [self.post("/traces", uri=str(path))["UUID"] for path in paths]
        made = self.post("/experiments", name=f"experiment {next(numbers)}", traces=traces)
        return Experiment(self, made["UUID"])

    def open(self, *paths):
        experiment = self.submit(*paths).wait()
        assert "error" not in experiment.properties, experiment.properties["error"]
        return experiment


class Experiment:
    """`output` arguments are any part of an id that only one output has."""

    def __init__(self, daemon, uuid):
        self.daemon, self.uuid, self.route = daemon, uuid, f"/experiments/{uuid}"

    def refresh(self):
        self.info = self.daemon.call("GET", self.route)
        self.properties = self.info["traces"][0]["properties"]
        self.warnings = {key.removeprefix("warning."): text for key, text in self.properties.items()
                         if key.startswith("warning.")}
        self.whole = {"start": self.info["start"], "end": self.info["end"]}
        return self.info

    def wait(self):
        wait_for(lambda: self.refresh()["indexingStatus"] != "RUNNING", "indexing")
        return self

    def outputs(self):
        return self.daemon.call("GET", self.route + "/outputs")

    def output(self, part):
        ids = [output["id"] for output in self.outputs()]
        found = [part] if part in ids else [id for id in ids if part in id]
        assert len(found) == 1, f"{part} matches {found} of {ids}"
        return found[0]

    def envelope(self, path, **parameters):
        """Asks again while the answer is RUNNING."""
        def settled():
            reply = self.daemon.post(self.route + path, **parameters)
            return reply["status"] != "RUNNING" and reply
        return wait_for(settled, path)

    def model(self, path, **parameters):
        reply = self.envelope(path, **parameters)
        assert reply["status"] == "COMPLETED", reply["statusMessage"]
        return reply["model"]

    def ask(self, kind, output, what, **parameters):
        return self.model(f"/outputs/{kind}/{self.output(output)}/{what}", **parameters)

    def entries(self, output, kind="timeGraph", **parameters):
        return self.ask(kind, output, "tree", **parameters)["entries"]

    def rows(self, output, ids, samples=65536, span=None, **parameters):
        """The states of each entry, by its id."""
        model = self.ask("timeGraph", output, "states", requested_items=list(ids),
                         requested_timerange={**(span or self.whole), "nbTimes": samples},
                         **parameters)
        return {row["entryId"]: row["states"] for row in model["rows"]}

    def arrows(self, output, samples=65536):
        return self.ask("timeGraph", output, "arrows",
                        requested_timerange={**self.whole, "nbTimes": samples})

    def tooltip(self, output, entry, at, element="state"):
        return self.ask("timeGraph", output, "tooltip", requested_times=[at],
                        requested_items=[entry], requested_element={
                            "elementType": element, "time": at, "duration": 0, "entryId": entry})

    def calls(self):
        """The flame chart, as sorted (tid, depth, name, start, end)."""
        places = {entry["id"]: (metadata(entry, "TID"), int(metadata(entry, "DEPTH")))
                  for entry in self.entries(FLAME_CHART)
                  if None not in (metadata(entry, "TID"), metadata(entry, "DEPTH"))}
        return sorted(((str(places[id][0]), places[id][1], state["label"], state["start"],
                        state["end"])
                       for id, states in self.rows(FLAME_CHART, places).items()
                       for state in states if "style" in state))

    def runs(self):
        """What ran on each CPU, as sorted (cpu, tid, start, end)."""
        cpus = {entry["id"]: int(found[1]) for entry in self.entries(RESOURCES)
                if (found := re.fullmatch(r"CPU (\d+) Threads", entry["labels"][0]))}
        return sorted((cpus[id], int(found[1]), state["start"], state["end"])
                      for id, states in self.rows(RESOURCES, cpus).items() for state in states
                      if (found := re.search(r"\((\d+)\)$", state.get("label", ""))))

    def graph(self, **parameters):
        """The call graph's nodes, by their path of names."""
        paths, nodes = {-1: ()}, {}
        for node in self.model("/callgraph", **parameters)["nodes"]:
            paths[node["id"]] = paths[node["parentId"]] + (node["name"],)
            nodes[paths[node["id"]]] = node
        return nodes
