"""The metrics and the access log."""
import json
import re
import signal
import socket

from harness import ROOT, SAMPLE, Daemon, command, reply_on, wait_for

TRACES = '{method="GET",route="/traces/{uuid}"'


def lines_of(log, count):
    wait_for(lambda: log.exists() and log.read_bytes().count(b"\n") >= count)
    return [json.loads(line) for line in log.read_bytes().splitlines()]


def test_metrics_count_by_route_and_never_by_what_was_sent(own_daemon):
    own_daemon.open(SAMPLE)
    for number in range(20):
        own_daemon.send("GET", f"/traces/made-up-{number}")
        own_daemon.send(f"MADE-UP-{number}", f"/made-up-{number}")
    others = 'tracewell_requests_total{method="other",route="other",status="404"}'
    wait_for(lambda: own_daemon.metrics().get(others) == 20)
    metrics = own_daemon.metrics()
    assert metrics[f'tracewell_requests_total{TRACES},status="404"}}'] == 20
    buckets = [value for name, value in metrics.items() if f"_bucket{TRACES}" in name]
    assert buckets == sorted(buckets) and buckets[-1] == 20
    assert metrics[f"tracewell_request_duration_seconds_count{TRACES}}}"] == 20
    assert metrics["tracewell_open_experiments"] == metrics["tracewell_traces"] == 1
    assert metrics["process_resident_memory_bytes"] > 1 << 20 and metrics["process_open_fds"] > 3
    assert not any("made-up" in name.lower() for name in metrics)


def test_metrics_are_well_formed_and_documented(daemon):
    daemon.call("GET", "/traces")
    reply, manual = daemon.send("GET", "/metrics", prefix=""), (
        ROOT / "docs/operations.md").read_text()
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    families = []
    for line in reply.body.decode().splitlines():
        if found := re.fullmatch(r"# TYPE (\w+) (counter|gauge|histogram)", line):
            families.append(found[1])
            assert f"`{found[1]}`" in manual
        elif not line.startswith("# HELP "):
            assert re.fullmatch(families[-1] + r'(_bucket|_sum|_count)?({(\w+="[^"\\]*",?)+})? '
                                r"[\d.]+", line)
    assert len(families) == len(set(families)) > 20


def test_the_manual_gives_every_limit_its_default(tmp_path):
    manual = (ROOT / "docs/operations.md").read_text()
    defaults = re.findall(r"(--[\w-]+) .*\(default: (\d+)",
                          command("serve", "--help", data=tmp_path).stdout)
    assert len(defaults) >= 10
    for option, default in defaults:
        assert re.search(rf"\| `{option}` \| {default}\b", manual), option


def test_the_log_names_users_and_holds_no_token(tmp_path):
    log = tmp_path / "log"
    with Daemon(tmp_path / "data", "--auth", "--access-log", log) as daemon:
        token = daemon.add_token("reader", "ci")
        daemon.send("GET", f"/traces?token={token}", prefix=f"/token/{token}/tsp/api")
        daemon.send("POST", "/traces", b"{}", prefix="/token/mistyped/tsp/api")
        daemon.send("GET", f"/{token}/traces", headers={"X-Forwarded-For": token})
        lines = lines_of(log, 3)
    assert [(line.get("user"), line["method"], line["path"], line["status"]) for line in lines] == [
        ("ci", "GET", "/tsp/api/traces", 200), (None, "POST", "/tsp/api/traces", 401),
        (None, "GET", f"/tsp/api/tw_{'*' * 40}/traces", 401)]
    assert (lines[0]["client"], lines[0]["sent_bytes"], lines[1]["received_bytes"]) == (
        "127.0.0.1", 2, 2)
    assert token[3:] not in log.read_text()


def test_a_request_cannot_forge_a_line_or_reach_the_terminal(tmp_path):
    log = tmp_path / "log"
    with Daemon(tmp_path / "data", "--access-log", log) as daemon:
        client = socket.create_connection(("127.0.0.1", daemon.port))
        client.sendall(b'GET /"\\\x1b\x9b%0A' + b"\xff" * 5000 + b" HTTP/1.1\r\n\r\n")
        assert reply_on(client).status == 404
        line, = lines_of(log, 1)
    assert line["path"].startswith("/%22%5C%1B%9B%0A%FF")
    assert re.fullmatch(rb"[ -~]{1,4000}\n", log.read_bytes())


def test_a_hang_up_reopens_the_log(tmp_path):
    log = tmp_path / "log"
    with Daemon(tmp_path / "data", "--access-log", log) as daemon:
        daemon.call("GET", "/traces")
        lines_of(log, 1)
        rotated = log.rename(tmp_path / "log.1")
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.call("GET", "/health") and log.exists() and log.read_text())
    assert lines_of(rotated, 1)[0]["path"] == "/tsp/api/traces"
    assert lines_of(log, 1)[0]["path"] == "/tsp/api/health"


def test_a_hang_up_does_not_stop_a_service_without_a_log(own_daemon):
    own_daemon.process.send_signal(signal.SIGHUP)
    assert own_daemon.open(SAMPLE).graph()


def test_a_log_that_nobody_reads_holds_nothing_up(tmp_path):
    with Daemon(tmp_path, "--access-log", "-") as daemon:
        for _ in range(150):
            assert daemon.send("GET", "/" + "x" * 600).status == 404
        assert daemon.metrics()["tracewell_access_log_dropped_total"] > 0
        assert json.loads(daemon.process.stdout.readline())["status"] == 404
