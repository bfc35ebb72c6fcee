"""Opening and uploading traces."""
from __future__ import annotations

import os
import ssl
from pathlib import Path
from typing import Any, Iterable, Union

from .connection import Connection, Error, quote
from .experiment import Experiment
from .library import Library, arguments, listed
from .trace import Trace
from .upload import Upload

PathLike = Union[str, "os.PathLike[str]"]


class Server:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.library = Library(connection)

    def open(self, path: PathLike, name: str | None = None) -> Trace:
        """Opens a file or folder of the server's, and waits for its index. A relative path is
        taken from this program's directory. `name` is the experiment's, by default the trace's."""
        path = os.path.abspath(path)
        try:
            trace = self._connection.post("/traces", uri=path)
        except Error as error:
            if error.status != 409:
                raise
            trace = self._connection.post("/traces", uri=path, name=path)
        return self._open_alone(trace, name)

    def open_all(self, paths: PathLike | Iterable[PathLike], name: str | None = None, *,
                 tags: str | Iterable[str] | None = None, note: str | None = None) -> Experiment:
        """Opens several traces of the server's, or a folder or an archive of them, as one
        experiment, and waits for their indexes. Without a `name`, it gets one that is free."""
        given = [paths] if isinstance(paths, (str, os.PathLike)) else paths
        made = self._connection.post(
            "/experiments", paths=[os.path.abspath(path) for path in given], name=name,
            if_taken=None if name else "rename", tags=listed(tags), note=note)
        return Experiment(self._connection, made["UUID"])

    def upload(self, path: PathLike, name: str | None = None, *, rename: bool = False,
               tags: str | Iterable[str] | None = None, note: str | None = None) -> Trace:
        """Streams a local file, or a folder as a tar archive, to the server, and opens it. With
        `rename`, a name that is taken by other bytes gives way to a free one."""
        return self._open_alone(self._send(path, name, rename, tag=listed(tags), note=note), None)

    def upload_all(self, path: PathLike, name: str | None = None, *, rename: bool = False,
                   tags: str | Iterable[str] | None = None, note: str | None = None) -> Experiment:
        """The same for a local folder or archive of several traces, as one experiment."""
        made = self._send(path, name, rename, open="true", tag=listed(tags), note=note)
        return Experiment(self._connection, made["UUID"])

    def _send(self, path: PathLike, name: str | None, rename: bool, **more: object) -> Any:
        upload = Upload(Path(path))
        return self._connection.send(
            "PUT", f"/uploads/{quote(name or upload.name)}"
            + arguments(if_taken=rename and "rename", **more), upload.chunks(),
            {"Content-Type": "application/octet-stream", "Content-Length": str(upload.size)})

    def experiment(self, name: str) -> Experiment:
        """One that exists, by its name or UUID. It may have several traces."""
        for each in self._connection.call("GET", "/experiments"):
            if name in (each["name"], each["UUID"]):
                return Experiment(self._connection, each["UUID"])
        raise Error(f"No such experiment: {name}", 404)

    def trace(self, experiment: str, name: str | None = None) -> Trace:
        """A trace of an experiment that exists. With just one, it needs no name or UUID."""
        return Trace(self._connection, self.experiment(experiment), name)

    def _open_alone(self, trace: Any, name: str | None) -> Trace:
        traces = [trace["UUID"]]
        try:
            made = self._connection.post("/experiments", name=name or trace["name"], traces=traces)
        except Error as error:
            if error.status != 409 or name:
                raise
            made = self._connection.post("/experiments", traces=traces,
                                         name=f"{trace['name']} ({trace['UUID'][:8]})")
        return Trace(self._connection, Experiment(self._connection, made["UUID"]))


def connect(url: str = "http://127.0.0.1:8080", token: str | None = None, *,
            timeout: float | None = None, context: ssl.SSLContext | None = None) -> Server:
    """`token` is sent as a bearer token. `timeout` is for each wait on a socket, in seconds.
    Nothing is sent until the first request."""
    return Server(Connection(url, token, timeout, context))
