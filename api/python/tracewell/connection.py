"""HTTP requests to one server."""
from __future__ import annotations

import http.client
import json
import os
import ssl
import time
import urllib.parse
from pathlib import Path
from typing import IO, Any, Iterable, Mapping

PREFIX = "/tsp/api"
BUSY_TRIES = 8
PIECE_BYTES = 1 << 20


class Error(Exception):
    """A refusal or a failure. `status` is that of HTTP, if the server refused the request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def pause(tries: int) -> None:
    time.sleep(min(0.005 * 2 ** min(tries, 10), 0.5))


def _copy(response: http.client.HTTPResponse, into: IO[bytes]) -> None:
    while piece := response.read(PIECE_BYTES):
        into.write(piece)
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)


def quote(part: str) -> str:
    return urllib.parse.quote(part, safe="")


class Connection:
    """Each request has a socket of its own, so threads may share this. It follows no redirect and
    uses no proxy, so the token goes only where it was meant to."""

    def __init__(self, url: str, token: str | None, timeout: float | None,
                 context: ssl.SSLContext | None) -> None:
        self._url = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError(f"{url!r} is not an http or https URL")
        self._prefix = self._url.path.rstrip("/").removesuffix(PREFIX) + PREFIX
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout, self._context = timeout, context

    def _open(self) -> http.client.HTTPConnection:
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(self._url.netloc, timeout=self._timeout,
                                               context=self._context)
        return http.client.HTTPConnection(self._url.netloc, timeout=self._timeout)

    def send(self, method: str, path: str, body: bytes | Iterable[bytes] | None,
             headers: Mapping[str, str], into: IO[bytes] | None = None) -> Any:
        """With `into`, a good answer is written there, and not parsed."""
        connection = self._open()
        try:
            try:
                connection.request(method, self._prefix + path, body, {**self._headers, **headers})
            except (BrokenPipeError, ConnectionResetError):
                pass  # A server that refuses a large body answers before it has all of it.
            response = connection.getresponse()
            if into and response.status == http.client.OK:
                return _copy(response, into)
            status, text = response.status, response.read()
        except (OSError, http.client.HTTPException) as cause:
            raise Error(f"{method} {self._url.netloc}{self._prefix}{path}: {cause}") from cause
        finally:
            connection.close()
        try:
            answer = json.loads(text)
        except ValueError:
            raise Error(f"{method} {path}: HTTP {status}, and not JSON", status) from None
        if status >= 300:
            title = answer.get("title") if isinstance(answer, dict) else None
            raise Error(title or f"{method} {path}: HTTP {status}", status)
        return answer

    def call(self, method: str, path: str, body: object = None,
             into: IO[bytes] | None = None) -> Any:
        """A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, allow_nan=False).encode()
        tries = 0
        while True:
            try:
                return self.send(method, path, body, {"Content-Type": "application/json"}, into)
            except Error as error:
                tries += 1
                if error.status != 429 or tries == BUSY_TRIES:
                    raise
                pause(tries + 3)

    def post(self, path: str, /, **parameters: object) -> Any:
        """Parameters that are None are left out."""
        given = {key: value for key, value in parameters.items() if value is not None}
        return self.call("POST", path, {"parameters": given})

    def download(self, path: str, target: Path, /, **parameters: object) -> None:
        """The file gets its name only once it is whole."""
        partial = target.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            with partial.open("xb") as file:
                self.call("POST", path, {"parameters": parameters}, file)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def model(self, path: str, /, **parameters: object) -> Any:
        """Waits for the model in an envelope."""
        tries = 0
        while (answer := self.post(path, **parameters))["status"] == "RUNNING":
            pause(tries)
            tries += 1
        if answer["status"] != "COMPLETED":
            raise Error(answer["statusMessage"])
        return answer["model"]
