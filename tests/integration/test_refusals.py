"""Files that are easily taken for traces."""
import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from ftrace_text import begin

TEXT = (begin(0, 7, "a") * 20).encode()


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trace", TEXT)
    return file.getvalue()


def tarred():
    member = tarfile.TarInfo("trace")
    member.size = len(TEXT)
    return gzip.compress(member.tobuf() + TEXT)


ADVICE = {
    "`perf script`": b"PERFILE2" + bytes(96), "zip archive": zipped(), "tar archive": tarred(),
    "xz": lzma.compress(TEXT), "bzip2": bz2.compress(TEXT), "lz4": b"\x04\x22\x4d\x18\x64\x40",
    "stream of a CTF trace": b"\xc1\x1f\xfc\xc1" + bytes(96),
    "metadata of a CTF trace": b"/* CTF 1.8 */\ntrace {};\n",
    "no known trace format": b"Chapter 1 begins:\nadd\n",
}


@pytest.mark.parametrize("advice", ADVICE)
def test_the_refusal_says_what_the_file_is(daemon, tmp_path, advice):
    (tmp_path / "file").write_bytes(ADVICE[advice])
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "file")}})
    assert reply.status == 501 and advice in reply.json["title"].rpartition("/file'")[2]
