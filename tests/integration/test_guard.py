"""A foreign web page can neither read nor change anything."""
import pytest

from harness import SAMPLE, Daemon, command


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("data"), "--allow-origin", "https://ide.example",
                "--allow-host", "traces.example") as running:
        yield running


@pytest.mark.parametrize("origin", ["vscode-webview://0abc", "http://localhost:3000",
                                    "http://127.0.0.1:1", "http://[::1]", "https://ide.example"])
def test_a_trusted_origin_is_let_in(daemon, origin):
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
], ids=str)
def test_a_foreign_page_is_refused(daemon, headers):
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(SAMPLE)}},
                        {**headers, "Content-Type": "text/plain"})
    assert reply.status == 403 and "Access-Control-Allow-Origin" not in reply.headers
    assert daemon.call("GET", "/traces") == []


def test_a_named_host_is_served(daemon):
    assert daemon.send("GET", "/traces", headers={"Host": "traces.example:443"}).status == 200


def test_every_origin_cannot_be_allowed(tmp_path):
    assert "not an origin" in command("--allow-origin", "*", data=tmp_path, status=1).stderr
