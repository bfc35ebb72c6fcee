"""deploy/nginx.conf in a real nginx, with only its addresses and paths changed."""
import gzip
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess

import pytest

from harness import PATIENCE_S, ROOT, SAMPLE, Daemon, Reply, command, wait_for
from trace_events import complete, document

NAME = "traces.example.com"
MAIN = """daemon off; master_process off; pid nginx.pid; error_log main-error.log;
events {}
http {
    access_log main-access.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    include site.conf;
}"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Proxy(Daemon):
    """Talks to the daemon through nginx, under the site's name."""

    def __init__(self, folder, upstream, token):
        super().__init__(upstream.data)
        self.folder, self.upstream, self.token = folder, upstream, token
        self.port, self.plain_port = free_ports(2)
        self.headers = {"Host": f"{NAME}:{self.port}", "Authorization": f"Bearer {token}"}

    def configure(self):
        site = (ROOT / "deploy/nginx.conf").read_text()
        for old, new in [("listen [::]:443 ssl;", ""), ("listen [::]:80;", ""),
                         ("listen 443", f"listen 127.0.0.1:{self.port}"),
                         ("listen 80", f"listen 127.0.0.1:{self.plain_port}"),
                         ("127.0.0.1:8080", f"127.0.0.1:{self.upstream.port}"),
                         ("/etc/ssl/certs/", ""), ("/etc/ssl/private/", ""),
                         ("/var/log/nginx/", "")]:
            assert old in site
            site = site.replace(old, new)
        (self.folder / "site.conf").write_text(site)
        (self.folder / "nginx.conf").write_text(MAIN)
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
            f"-subj /CN={NAME} -addext subjectAltName=IP:127.0.0.1 "
            "-keyout tracewell.key -out tracewell.pem".split(),
            cwd=self.folder, check=True, capture_output=True)

    def start(self):
        self.configure()
        nginx = shutil.which(
            "nginx", path=f"{os.environ['PATH']}:/usr/sbin:{ROOT}/build-nginx/usr/sbin")
        assert nginx, "there is no nginx; tests/run.sh gets one"
        self.process = subprocess.Popen(
            [nginx, "-p", f"{self.folder}/", "-c", "nginx.conf", "-e", "main-error.log"])
        wait_for(lambda: (self.folder / "nginx.pid").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.logs()
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    def connect(self):
        trust = ssl.create_default_context(cafile=self.folder / "tracewell.pem")
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S,
                                           context=trust)

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))


@pytest.fixture
def proxy(tmp_path):
    data = tmp_path / "data"
    token = command("token", "add", "tester", "--role", "writer", data=data).stdout.strip()
    with Daemon(data, "--auth", "--allow-host", NAME, "--trace-root", SAMPLE.parent) as daemon:
        with Proxy(tmp_path, daemon, token) as running:
            yield running


def test_a_trace_is_served_over_tls_to_holders_of_a_token(proxy):
    sample = proxy.open(SAMPLE)
    assert sample.info["nbEvents"] == 45449
    reply = proxy.send("GET", sample.route + "/outputs", headers={
        "Accept-Encoding": "gzip", "Origin": "https://" + proxy.headers["Host"]})
    assert reply.headers["Content-Type"] == "application/json"
    assert json.loads(gzip.decompress(reply.body)) == sample.outputs()
    del proxy.headers["Authorization"]
    assert proxy.send("GET", sample.route).status == 401


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_upload_reaches_the_daemon_while_it_is_sent(proxy, chunked):
    events = [complete("work", at, 1, args={"pad": "x" * 4000}) for at in range(3000)]
    trace = document(*events).encode()
    half = len(trace) // 2

    def pieces():
        yield trace[:half]
        wait_for(lambda: any(path.stat().st_size > half // 2 for path in proxy.data.rglob("*")),
                 "the first half to reach the data folder")
        yield trace[half:]

    connection = proxy.connect()
    connection.request("PUT", "/tsp/api/uploads/large.json", pieces(), {
        **proxy.headers, **({} if chunked else {"Content-Length": len(trace)})})
    uploaded = Reply(connection.getresponse())
    connection.close()
    assert uploaded.status == 200, uploaded.body
    assert proxy.open(uploaded.json["path"]).info["nbEvents"] == len(events)


def test_no_token_reaches_a_log(proxy):
    del proxy.headers["Authorization"]
    base = f"/token/{proxy.token}/tsp/api"
    assert proxy.send("GET", "/traces", prefix=base, headers={"Referer": base}).status == 200
    slips = ["/" + base, f"/tsp/api/token/{proxy.token}", base + base, f"/?token={proxy.token}&"]
    for prefix in slips:
        proxy.send("GET", "/traces", prefix=prefix)
    plain = http.client.HTTPConnection("127.0.0.1", proxy.plain_port)
    plain.request("GET", base, headers=proxy.headers)
    assert plain.getresponse().status == 301
    plain.close()
    proxy.upstream.stop()
    assert proxy.send("GET", "/traces", prefix=base).status == 502

    wait_for(lambda: '"/token/-/tsp/api/traces" 502' in proxy.logs(), "the last log line")
    assert '"/token/-/tsp/api/traces" 200' in proxy.logs()
    assert (proxy.folder / "tracewell.log").read_text().count("\n") == len(slips) + 3
    assert proxy.token.removeprefix("tw_")[:12] not in proxy.logs()
