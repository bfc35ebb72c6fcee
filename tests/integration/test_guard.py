"""Neither a foreign web page nor another user of the machine can read or change anything."""
import contextlib
import os
import socket
import stat

import pytest

from harness import PATIENCE_S, SAMPLE, Daemon, command, reply_on

NOBODY, ANOTHER = 65534, 65533
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("data"), "--allow-origin", "https://ide.example",
                "--allow-origin", "http://*.webview.localhost:*",
                "--allow-host", "traces.example") as running:
        yield running


@pytest.mark.parametrize("origin", ["vscode-webview://0abc", "http://127.0.0.1:{port}",
                                    "https://ide.example", "http://0abc.webview.localhost:41234"])
def test_a_trusted_origin_is_let_in(daemon, origin):
    origin = origin.format(port=daemon.port)
    for method in ("OPTIONS", "GET"):
        reply = daemon.send(method, "/traces", headers={"Origin": origin})
        assert reply.status in (200, 204)
        assert reply.headers["Access-Control-Allow-Origin"] == origin


@pytest.mark.parametrize("headers", [
    {"Origin": "https://other.example"}, {"Origin": "null"},
    {"Origin": "http://localhost.other.example"}, {"Origin": "https://ide.example.other.example"},
    {"Origin": "http://ide.example"}, {"Host": "other.example"},
    {"Host": "other.example", "Origin": "http://other.example"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
    {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "no-cors"},
    {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "iframe"},
    {"Origin": "http://localhost:3000"}, {"Origin": "http://127.0.0.1:1"},
    {"Origin": "http://[::1]"}, {"Origin": "http://app.localhost"}, {"Origin": "file://"},
    {"Origin": "https://ide.example:8443"}, {"Origin": "http://webview.localhost:3000"},
    {"Origin": "http://a.webview.localhost.other.example"},
], ids=str)
def test_a_foreign_page_is_refused(daemon, headers):
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(SAMPLE)}},
                        {**headers, "Content-Type": "text/plain"})
    assert reply.status == 403 and "Access-Control-Allow-Origin" not in reply.headers
    assert b"--allow-" in reply.body
    assert daemon.call("GET", "/traces") == []


def test_a_named_host_is_served(daemon):
    assert daemon.send("GET", "/traces", headers={"Host": "traces.example:443"}).status == 200


@pytest.mark.parametrize("headers", [
    {"Host": "localhost:9000", "Origin": "http://localhost:9000"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"},
], ids=["through a tunnel", "by a link"])
def test_its_own_page_is_served(daemon, headers):
    assert daemon.send("GET", "/traces", headers=headers).status == 200


@pytest.mark.parametrize("origin", ["*", "https://*", "https://*.com", "*://a.example",
                                    "https://a*.example.com", "null"])
def test_every_origin_cannot_be_allowed(tmp_path, origin):
    assert "not an origin" in command("--allow-origin", origin, data=tmp_path, status=1).stderr


def ask_as(uid, daemon, path="/tsp/api/traces", address="127.0.0.1"):
    """A socket belongs to the user who made it."""
    os.seteuid(uid)
    try:
        client = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    finally:
        os.seteuid(0)
    client.settimeout(PATIENCE_S)
    client.connect((address, daemon.port))
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return reply_on(client)


def loopback_addresses():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return ["127.0.0.1", "::1", "::ffff:127.0.0.1"]
    return ["127.0.0.1"]


@as_root
@pytest.mark.parametrize("flags", [[], ["--proxy-auth"]], ids=str)
def test_another_user_is_refused_and_told_the_flag(tmp_path, flags):
    with Daemon(tmp_path, "--listen", "localhost:0", *flags) as daemon:
        for address in loopback_addresses():
            reply = ask_as(NOBODY, daemon, address=address)
            assert reply.status == 403 and f"--allow-user {NOBODY}" in reply.json["title"]
            assert ask_as(0, daemon, address=address).status == 200
        assert ask_as(NOBODY, daemon, "/metrics").status == 403
        assert ask_as(NOBODY, daemon, "/tsp/api/health").status == 200


@as_root
@pytest.mark.parametrize("user, others", [("nobody", 403), (NOBODY, 403), ("*", 200)])
def test_a_named_user_is_let_in(tmp_path, user, others):
    with Daemon(tmp_path, "--allow-user", user) as daemon:
        assert [ask_as(uid, daemon).status for uid in (NOBODY, ANOTHER)] == [200, others]


@pytest.mark.parametrize("flags, text", [(["no such user"], "there is no user"),
                                         (["root", "--auth"], "tokens decide")])
def test_a_user_that_would_not_count_is_an_error(tmp_path, flags, text):
    assert text in command("--allow-user", *flags, data=tmp_path, status=1).stderr


def test_no_other_user_can_read_what_it_writes(tmp_path):
    tmp_path.chmod(0o755)
    with Daemon(tmp_path, "--access-log", tmp_path / "log", umask=0) as daemon:
        daemon.open(daemon.call("PUT", "/uploads/shop", SAMPLE.read_bytes())["path"])
        daemon.add_token("reader")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert "catalog.sqlite-wal" in modes
    assert not {name: oct(mode) for name, mode in modes.items() if mode & 0o077}


def test_a_server_behind_a_proxy_is_confined_without_a_root(tmp_path):
    with Daemon(tmp_path, "--auth", "--allow-host", "traces.example") as daemon:
        reply = daemon.log_in("admin").send("POST", "/traces", {"parameters": {"uri": str(SAMPLE)}})
        assert reply.status == 403 and "--trace-root" in reply.json["title"]
