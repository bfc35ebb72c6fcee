"""Tokens, roles and TLS."""
import http.client
import json
import re
import socket
import ssl
import subprocess

import pytest
import yaml

from harness import FLAME_CHART, ROOT, SAMPLE, Daemon, bearer, command, reply_on

READING = re.compile(r".*/(callgraph|explain|sql|events|state|style|annotations|tree|states|arrows"
                     r"|links|compare|findings|tooltip|xy|columns|lines|slow_calls|call"
                     r"|search|matches|export)")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("data"), "--auth") as running:
        running.tokens = {role: running.add_token(role) for role in ("reader", "writer", "admin")}
        yield running


def least_role(method, template):
    if template == "/health":
        return None
    if template.startswith("/tokens") or (template.startswith("/config") and method != "get"):
        return "admin"
    return "reader" if method == "get" or READING.fullmatch(template) else "writer"


def test_every_route_needs_its_role(daemon):
    order = [None, "reader", "writer", "admin"]
    paths = yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader)["paths"]
    for template, item in paths.items():
        for method in item.keys() - {"parameters"}:
            for role in order:
                status = daemon.send(method.upper(), re.sub(r"{\w+}", "x", template),
                                     headers=role and bearer(daemon.tokens[role])).status
                if order.index(role) >= order.index(least_role(method, template)):
                    assert status not in (401, 403), (method, template, role)
                else:
                    assert status == (403 if role else 401), (method, template, role)


def test_a_reader_sees_all_of_what_a_writer_opened(daemon, monkeypatch):
    monkeypatch.setattr(daemon, "headers", bearer(daemon.tokens["writer"]))
    trace = daemon.open(SAMPLE)
    daemon.headers = bearer(daemon.tokens["reader"])
    assert trace.entries(FLAME_CHART) and trace.graph()
    assert daemon.call("GET", "/access") == {"auth": True, "name": "reader", "role": "reader"}


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer ", "Bearer wrong", "Basic {}", "{}",
                                    "Bearer {}0", "Bearer tw_" + "0" * 40])
def test_a_wrong_token_is_asked_for_again(daemon, header):
    reply = daemon.send("GET", "/traces",
                        headers={"Authorization": header.format(daemon.tokens["admin"])})
    assert reply.status == 401 and reply.headers["WWW-Authenticate"].startswith("Bearer")


def test_only_health_preflights_and_pages_are_open(daemon):
    origin = {"Origin": "vscode-webview://0abc"}
    assert daemon.send("GET", "/health", headers=bearer("wrong")).status == 200
    assert daemon.send("OPTIONS", "/traces", headers=origin).status == 200
    assert daemon.send("GET", "/", prefix="").status == 200
    for path in ("/metrics", "/tsp/api/absent", "/token//tsp/api/traces", "/token/"):
        reply = daemon.send("GET", path, headers=origin, prefix="")
        assert reply.status == 401 and reply.headers["Access-Control-Allow-Origin"]


def test_the_path_can_carry_the_token_and_no_error_repeats_it(daemon):
    token = daemon.tokens["reader"]
    prefix = f"/token/{token}/tsp/api"
    assert daemon.send("GET", "/access", prefix=prefix,
                       headers={"Authorization": "Basic eDp5"}).json["name"] == "reader"
    for method, path, status in (("GET", "/absent", 404), ("PUT", "/traces", 405),
                                 ("POST", "/traces", 403), ("GET", f"/traces/{token}", 404),
                                 ("GET", f"/{token}/traces", 404)):
        reply = daemon.send(method, path, prefix=prefix)
        assert reply.status == status and token[3:19].encode() not in reply.body


def test_revoking_counts_at_once_even_on_an_open_connection(daemon):
    token, connection = daemon.add_token("reader", "brief"), daemon.connect()

    def status():
        connection.request("GET", "/tsp/api/traces", headers=bearer(token))
        reply = connection.getresponse()
        reply.read()
        return reply.status
    assert status() == 200
    command("token", "revoke", "brief", data=daemon.data)
    assert status() == 401
    connection.close()


def test_an_admin_manages_tokens_through_the_api(daemon):
    admin, wanted = bearer(daemon.tokens["admin"]), {"parameters": {"name": "ci", "role": "writer"}}
    made = bearer(daemon.send("POST", "/tokens", wanted, admin).json["token"])
    assert daemon.send("GET", "/access", headers=made).json["role"] == "writer"
    assert daemon.send("POST", "/tokens", wanted, admin).status == 409
    assert daemon.send("DELETE", "/tokens/ci", headers=admin).status == 200
    assert daemon.send("GET", "/access", headers=made).status == 401


def test_an_open_server_makes_no_tokens(own_daemon):
    assert own_daemon.call("GET", "/access") == {"auth": False, "name": "", "role": "admin"}
    assert own_daemon.send("POST", "/tokens",
                           {"parameters": {"name": "x", "role": "admin"}}).status == 403


def test_tokens_are_listed_by_name_and_stored_only_as_hashes(tmp_path):
    tokens = [command("token", "add", name, "--role", role, data=tmp_path).stdout
              for name, role in (("deploy@lab", "admin"), ("ci-2", "reader"))]
    assert all(re.fullmatch(r"tw_[0-9a-f]{40}\n", token) for token in tokens)
    listed = command("token", "list", "--json", data=tmp_path).stdout
    assert [(row["name"], row["role"]) for row in json.loads(listed)] == [
        ("deploy@lab", "admin"), ("ci-2", "reader")]
    stored = listed.encode() + b"".join(file.read_bytes() for file in tmp_path.iterdir())
    for token in tokens:
        assert token[3:43].encode() not in stored and bytes.fromhex(token[3:43]) not in stored


@pytest.mark.parametrize("words, cause", [
    (["add", "x"], "reader, writer or admin"), (["add", "x", "--role", "none"], "or admin"),
    (["add", "a b", "--role", "admin"], "name starts with"), (["add"], "token takes"),
    (["add", "reader", "--role", "admin"], "already"), (["revoke", "absent"], "no token"),
])
def test_a_wrong_token_command_is_explained(daemon, words, cause):
    assert cause in command("token", *words, data=daemon.data, status=1).stderr


def test_a_stranger_is_refused_before_sending_a_body(daemon):
    for headers in ({"Content-Length": 10, "Expect": "100-continue"}, {"Content-Length": 1 << 40}):
        assert reply_on(daemon.begin("PUT", "/uploads/x", headers)).status == 401
    assert daemon.send("PUT", "/uploads/x", b"x" * (8 << 20)).status == 401
    assert not any((daemon.data / "uploads/.unfinished").iterdir())


@pytest.mark.parametrize("flags, cause", [([], "give --auth"), (["--auth"], "in use"),
                                          (["--proxy-auth"], "in use")])
def test_listening_beyond_loopback_needs_access_control(tmp_path, flags, cause):
    """The port is held here, so the daemon can never come to listen beyond loopback."""
    with socket.create_server(("127.0.0.1", 0)) as held:
        done = command("--listen", f"0.0.0.0:{held.getsockname()[1]}", *flags, data=tmp_path,
                       status=1)
    assert cause in done.stderr


def make_certificate(folder, name):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
                   check=True, capture_output=True)
    return certificate, key


def test_https_serves_all_and_plain_http_nothing(tmp_path):
    certificate, key = make_certificate(tmp_path, "server")
    with Daemon(tmp_path / "data", "--tls-cert", certificate, "--tls-key", key) as daemon:
        with pytest.raises((OSError, http.client.HTTPException)):
            daemon.send("GET", "/health")
        context = ssl.create_default_context(cafile=certificate)
        daemon.connect = lambda: http.client.HTTPSConnection("127.0.0.1", daemon.port,
                                                             context=context, timeout=60)
        text = subprocess.check_output(["gzip", "-dc", SAMPLE])
        trace = daemon.open(daemon.call("PUT", "/uploads/shop", text)["path"])
        assert trace.info["nbEvents"] == 45449 and trace.graph()


def test_a_certificate_that_cannot_serve_is_explained(tmp_path):
    certificate, _ = make_certificate(tmp_path, "one")
    _, other_key = make_certificate(tmp_path, "other")
    for key, cause in (([], "give both"), (["--tls-key", tmp_path / "absent"], "absent"),
                       (["--tls-key", other_key], "certificate and key")):
        assert cause in command("--listen", "127.0.0.1:0", "--tls-cert", certificate, *key,
                                data=tmp_path / "data", status=1).stderr
