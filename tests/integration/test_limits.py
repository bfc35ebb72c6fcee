"""Slow, greedy and vanishing clients cost others nothing."""
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from call_traces import call, write
from harness import SAMPLE, Daemon, reply_on, wait_for
from test_lifecycle import indexing_held_up

ENDLESS = ("with recursive n(i) as (select 1 union all select i + 1 from n) "
           "select count(*) from n")


@pytest.fixture
def tiny(tmp_path):
    return write(tmp_path / "trace", call("f", 0, 1))


def ask(trace, path, **parameters):
    body = json.dumps({"parameters": parameters}).encode()
    return trace.daemon.begin("POST", trace.route + path, {"Content-Length": len(body)}, body)


def wait_for_metric(daemon, name, value):
    wait_for(lambda: daemon.metrics().get("tracewell_" + name) == value, f"{name} to be {value}")


def is_closed(client):
    client.setblocking(False)
    try:
        return client.recv(1) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


def dribble(daemon):
    client = socket.create_connection(("127.0.0.1", daemon.port))
    client.sendall(b"GET /tsp/api/traces HTTP/1.1\r\nHo")
    return client


def test_the_size_of_a_body_is_limited(tmp_path):
    with Daemon(tmp_path, "--max-body", 1) as daemon:
        body = json.dumps({"parameters": {"uri": str(SAMPLE)}}).encode().ljust(1 << 20)
        assert daemon.send("POST", "/traces", body).status == 200
        assert daemon.send("POST", "/traces", body + b" ").status == 413
        assert reply_on(daemon.begin("POST", "/traces", {"Transfer-Encoding": "chunked"},
                                     b"100001\r\n%s \r\n0\r\n\r\n" % body)).status == 413
        assert reply_on(daemon.begin("POST", "/traces", {"Content-Length": 1 << 40})).status == 413


def test_a_refused_body_is_not_read_for_ever(daemon):
    with daemon.begin("POST", "/absent", {"Transfer-Encoding": "chunked"}) as client:
        with pytest.raises(ConnectionError):
            for _ in range(200):
                client.sendall(b"100000\r\n%s\r\n" % bytes(1 << 20))


def test_a_silent_client_is_let_go_but_one_that_waits_for_an_index_is_not(tmp_path, tiny):
    with Daemon(tmp_path / "data", "--connection-timeout", 1, "--query-timeout", 1) as daemon:
        with indexing_held_up(daemon, tiny):
            waiting = ask(daemon.submit(tiny), "/callgraph")
            wait_for_metric(daemon, "requests_parked", 1)
            with dribble(daemon) as head, daemon.begin("POST", "/traces",
                                                       {"Content-Length": 9}, b"{") as body:
                wait_for(lambda: is_closed(head) and is_closed(body))
        assert reply_on(waiting).json["status"] == "COMPLETED"


def test_dribbling_clients_lock_nobody_out(tmp_path):
    with Daemon(tmp_path, "--max-connections", 4) as daemon:
        crowd = [dribble(daemon) for _ in range(200)]
        assert daemon.send("GET", "/health").status == 200
        wait_for(lambda: daemon.send("GET", "/traces").status == 200)
        assert any(map(is_closed, crowd[:4]))
        for client in crowd:
            client.close()


def test_with_every_connection_at_work_the_next_is_refused(tmp_path, tiny):
    with Daemon(tmp_path / "data", "--max-connections", 2) as daemon:
        with indexing_held_up(daemon, tiny):
            first, second = daemon.connect(), daemon.connect()
            first.request("POST", "/tsp/api/traces", json.dumps({"parameters": {"uri": str(tiny)}}))
            trace = json.load(first.getresponse())["UUID"]
            second.request("POST", "/tsp/api/experiments",
                           json.dumps({"parameters": {"name": "e", "traces": [trace]}}))
            route = "/tsp/api/experiments/" + json.load(second.getresponse())["UUID"]
            for connection in (first, second):
                connection.request("POST", route + "/callgraph")
            refused = daemon.send("GET", "/traces")
            assert refused.status == 429 and refused.headers["Retry-After"]
            assert daemon.send("GET", "/health").status == 200
        for connection in (first, second):
            assert json.load(connection.getresponse())["status"] == "COMPLETED"
            connection.close()


def test_a_full_queue_refuses_queries_and_empties_when_clients_leave(tmp_path, tiny):
    with Daemon(tmp_path / "data", "--max-queued", 4) as daemon:
        with indexing_held_up(daemon, tiny):
            trace = daemon.submit(tiny)
            waiting = [ask(trace, "/callgraph") for _ in range(3)]
            wait_for_metric(daemon, "requests_parked", 3)
            assert reply_on(ask(trace, "/callgraph")).status == 429
            assert trace.refresh()["indexingStatus"] == "RUNNING"
            for client in waiting[1:]:
                client.close()
            wait_for_metric(daemon, "requests_parked", 1)
        assert reply_on(waiting[0]).json["status"] == "COMPLETED"


@pytest.mark.threaded
def test_a_deadline_ends_one_query_and_no_other(tmp_path, tiny):
    with Daemon(tmp_path / "data", "--query-timeout", 1) as daemon, ThreadPoolExecutor() as pool:
        trace = daemon.open(tiny)
        endless = pool.submit(trace.envelope, "/sql", query=ENDLESS)
        wait_for(lambda: trace.graph() and endless.done())
        assert endless.result()["status"] == "FAILED"
        assert "--query-timeout" in endless.result()["statusMessage"]
        assert trace.graph() and daemon.metrics()["tracewell_query_timeouts_total"] >= 1


def test_a_query_ends_when_its_client_leaves(own_daemon, tiny):
    trace = own_daemon.open(tiny)
    with ask(trace, "/sql", query=ENDLESS):
        wait_for_metric(own_daemon, "requests_running", 2)
    wait_for_metric(own_daemon, 'requests_total{method="POST",route="/experiments/{expUUID}/sql",'
                    'status="499"}', 1)


def test_a_client_that_does_not_read_holds_no_worker(own_daemon, tiny):
    trace = own_daemon.open(tiny)
    with ask(trace, "/sql", query="select hex(zeroblob(400000)) from (select 1 union select 2), "
             "(select 1 union select 2 union select 3 union select 4)") as client:
        client.recv(1, socket.MSG_PEEK)
        assert own_daemon.metrics()["tracewell_requests_running"] == 1
        assert [len(row[0]) for row in reply_on(client).json["model"]["rows"]] == [800000] * 8
