"""The manual page, and the service's configuration file, against the program."""
import os
import re
import subprocess

import pytest

from harness import BINARY, ROOT

DEPLOY = ROOT / "deploy"


def run(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def usage():
    return run(BINARY, "--help")


@pytest.fixture(scope="module")
def manual(usage):
    source = run("awk", "-v", "version=1.2.3", "-f", DEPLOY / "manual.awk", "-",
                 DEPLOY / "tracewell.1.in", input=usage)
    return run("groff", "-man", "-ww", "-Tascii", "-P-cbou", input=source,
               env={"PATH": os.environ["PATH"]})


def options_in(text):
    return set(re.findall(r"(?<![\w-])--([a-z][a-z-]*)", text))


def test_the_manual_has_every_line_of_the_help_in_order(usage, manual):
    rest = " ".join(manual.split())
    assert len(usage.splitlines()) > 20
    for line in usage.splitlines()[1:]:
        words = " ".join(line.removesuffix(":").split())
        assert words in rest
        rest = rest[rest.index(words) + len(words):]
    assert "Tracewell 1.2.3" in rest


def test_the_manual_names_no_option_that_the_program_lacks(usage, manual):
    assert options_in(manual) == options_in(usage)


@pytest.mark.parametrize("name, pattern", [
    ("tracewell.conf", r"^#?([a-z-]+) = "),
    ("tracewell.service", r"^ExecStart=.* --([a-z-]+)"),
    ("Containerfile", r'"--([a-z-]+)"')])
def test_the_service_files_use_options_of_serve(name, pattern):
    used = set(re.findall(pattern, (DEPLOY / name).read_text(), re.MULTILINE))
    assert used and used <= options_in(run(BINARY, "serve", "--help"))
