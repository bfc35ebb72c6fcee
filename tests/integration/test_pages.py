"""The files that are built into the daemon. server/viewer/tests has the viewer's own tests."""
import re
import shutil
import subprocess

from harness import ROOT


def get(daemon, path, method="GET", **options):
    return daemon.send(method, path, prefix="", **options)


def test_the_page_loads_only_what_the_daemon_serves(daemon):
    page = get(daemon, "/")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    links = re.findall(r'(?:src|href)="([^"]+)"', page.body.decode())
    assert "openapi.yaml" in links
    assert [get(daemon, "/" + link).status for link in links] == [200] * len(links)


def test_the_daemon_serves_its_contract(daemon):
    assert get(daemon, "/openapi.yaml").body == (ROOT / "openapi.yaml").read_bytes()


def test_pages_are_only_for_reading_by_the_servers_own_name(daemon):
    head = get(daemon, "/", "HEAD")
    assert (head.status, head.body) == (200, b"")
    assert get(daemon, "/", "POST").status == 404
    assert get(daemon, "/index.php").status == 404
    assert get(daemon, "/", headers={"Host": "elsewhere.example"}).status == 403


def test_a_failing_npm_leaves_a_page_that_says_how_to_get_the_viewer(tmp_path):
    (tmp_path / "viewer.js").write_text("from an earlier build")
    done = subprocess.run(["cmake", f"-DNPM={shutil.which('false')}", f"-DOUT={tmp_path}", "-P",
                           ROOT / "server/viewer/embed.cmake"], capture_output=True, text=True)
    assert done.returncode == 0 and "The viewer is left out" in done.stderr
    table = (tmp_path / "pages.c").read_text()
    embedded = bytes.fromhex("".join(re.findall(r"0x(..),", table)))
    assert b"built without its viewer" in embedded and "viewer.js" not in table
