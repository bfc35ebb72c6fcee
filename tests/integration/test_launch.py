"""The command line, as people and the IDEs' launchers use it."""
import re
import subprocess

import pytest

from harness import BINARY, SAMPLE, Daemon, command


def test_traces_on_the_command_line_are_open_once_it_answers(tmp_path):
    with Daemon(tmp_path, SAMPLE) as daemon:
        assert [each["name"] for each in daemon.call("GET", "/experiments")] == [SAMPLE.name]


def test_the_java_servers_arguments_are_understood(tmp_path):
    arguments = ["", "-data", tmp_path, "-vmargs", "-Xmx4g", "-Dtraceserver.port=0",
                 "-Dtraceserver.host=127.0.0.1", "-Dother=1"]
    with subprocess.Popen([BINARY, *arguments], stdout=subprocess.PIPE, text=True) as process:
        announced = next(line for line in process.stdout if "is serving" in line)
        process.terminate()
    assert re.search(r"http://127\.0\.0\.1:\d+/tsp/api", announced) and ":8080" not in announced
    assert process.returncode == 0 and any(tmp_path.iterdir())


def test_a_busy_port_is_named(daemon, tmp_path):
    done = command("--listen", f"127.0.0.1:{daemon.port}", data=tmp_path, status=1)
    assert str(daemon.port) in done.stderr and "in use" in done.stderr


def test_a_data_folder_serves_one_daemon(daemon):
    done = command("--listen", "127.0.0.1:0", data=daemon.data, status=1)
    assert str(daemon.data) in done.stderr


@pytest.mark.parametrize("arguments, cause", [
    (["--bogus"], "--bogus: unknown option"),
    (["--workers", "0"], "from 1 to"),
    (["--listen", "8080"], "HOST:PORT"),
    (["index"], "index takes TRACE"),
    (["index", "--listen", "localhost:1", "x"], "unknown option for this command"),
])
def test_a_usage_error_is_explained(tmp_path, arguments, cause):
    assert cause in command(*arguments, data=tmp_path, status=2).stderr


def test_help_covers_all_commands_or_one(tmp_path):
    whole, one = (command(*words, "--help", data=tmp_path).stdout for words in ([], ["index"]))
    assert "--listen" in whole and "--folded" in whole
    assert "--data-dir" in one and "--listen" not in one


def test_index_goes_on_past_a_bad_trace_and_shares_its_work(own_daemon, tmp_path):
    done = command("index", tmp_path / "absent", SAMPLE, data=own_daemon.data, status=1)
    assert "45449 events" in done.stdout and "absent" in done.stderr
    built = {path: path.stat().st_mtime_ns for path in own_daemon.data.glob("*/*/*")}
    assert own_daemon.open(SAMPLE).info["nbEvents"] == 45449
    assert built and built == {path: path.stat().st_mtime_ns for path in built}


def test_a_file_gives_options_and_flags_win(tmp_path):
    config = tmp_path / "tracewell.conf"
    config.write_text(f"# Both are overridden.\nlisten = localhost:1\ndata-dir={tmp_path}/unused\n"
                      "\n  allow-host = a.example \r\nproxy-auth = false\nallow-host = b.example")
    with Daemon(tmp_path / "data", "--config", config, "--allow-host", "c.example") as daemon:
        assert [daemon.send("GET", "/traces", headers={"Host": f"{host}.example"}).status
                for host in "abcd"] == [200, 200, 200, 403]
    assert not (tmp_path / "unused").exists()


def test_other_commands_take_the_common_options_of_a_file(tmp_path):
    config = tmp_path / "tracewell.conf"
    config.write_text(f"listen = localhost:1\ndata-dir = {tmp_path}/with space\n")
    subprocess.run([BINARY, "index", SAMPLE, "--config", config], check=True, capture_output=True)
    assert any((tmp_path / "with space").iterdir())


@pytest.mark.parametrize("line, cause", [
    ("bogus = 1", "bogus: unknown option"), ("config = other", "config: unknown option"),
    ("workers = 0", "workers: '0' is not a number"), ("listen =", "listen: it needs a value"),
    ("proxy-auth = no", "proxy-auth: 'no' is neither"), ("--workers 2", "write 'name = value'"),
])
def test_a_bad_line_of_a_file_is_named(tmp_path, line, cause):
    (tmp_path / "conf").write_text(f"# First.\n{line}\n")
    done = command("--config", "conf", data=tmp_path, status=2, cwd=tmp_path)
    assert f"conf:2: {cause}" in done.stderr
