"""The data folder of every release must open whole, wherever it is put."""
import json
import tarfile

import pytest

import format_fixture
from harness import DATA, Daemon


def trimmed(actual, expected):
    """Without the members that have been added since."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: trimmed(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(trimmed, actual, expected))
    return actual


@pytest.mark.parametrize("archive", [*sorted(DATA.glob("formats/*.tar.xz")), None],
                         ids=lambda archive: archive.name if archive else "made now")
def test_a_data_folder_opens_whole(tmp_path, archive):
    if not archive:
        format_fixture.make(archive := tmp_path / "now.tar.xz")
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    with Daemon(tmp_path / "data", "--auth") as daemon:
        assert daemon.send("GET", "/traces").status == 401
        daemon.headers = {"Authorization": "Bearer " + expected["tokens"]["reader"]}
        assert daemon.send("DELETE", "/traces/any").status == 403
        daemon.headers = {"Authorization": "Bearer " + expected["tokens"]["admin"]}
        for _ in range(2):
            assert trimmed(format_fixture.describe(daemon), expected["answers"]) == \
                expected["answers"]
            daemon.restart()
