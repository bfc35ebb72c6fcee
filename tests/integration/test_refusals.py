"""Files that are easily taken for traces."""
import pytest

ADVICE = {
    "stream of a CTF trace": b"\xc1\x1f\xfc\xc1" + bytes(96),
    "metadata of a CTF trace": b"/* CTF 1.8 */\ntrace {};\n",
    "no known trace format": b"Chapter 1 begins:\nadd\n",
}


@pytest.mark.parametrize("advice", ADVICE)
def test_the_refusal_says_what_the_file_is(daemon, tmp_path, advice):
    (tmp_path / "file").write_bytes(ADVICE[advice])
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "file")}})
    assert reply.status == 501 and advice in reply.json["title"].rpartition("/file'")[2]
