import pytest

from harness import SAMPLE, Daemon


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Shared by a file's tests. One that restarts it, or counts its traces, takes `own_daemon`."""
    with Daemon(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def own_daemon(tmp_path):
    with Daemon(tmp_path / "data") as running:
        yield running


@pytest.fixture(scope="module")
def sample(daemon):
    return daemon.open(SAMPLE)


@pytest.fixture
def open_text(daemon, tmp_path):
    """Opens a trace with these contents, text or bytes."""
    def open_it(contents, name="trace"):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return daemon.open(path)
    return open_it
