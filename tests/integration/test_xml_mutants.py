"""Files that are nearly right. tracewell-xml frees nothing and ends at its first error, so it suits
no fuzzer in one process; these tests run the program itself."""
import copy
import random
import re
import subprocess
from xml.etree import ElementTree

from harness import BINARY, PATIENCE_S
from xml_files import JOBS_XML

ODD_VALUES = ["", "-1", str(2**63 - 1), "*", ":", "$", "(", "#CurrentScenario"]


def mutate(root, dice):
    """Removes, copies or alters one element, mostly within what the grammar allows."""
    elements = list(root.iter())
    element = dice.choice(elements)
    like = dice.choice([each for each in elements if each.tag == element.tag])
    kind = dice.randrange(4)
    if kind == 0 and len(element):
        element.remove(dice.choice(list(element)))
    elif kind == 1:
        element.extend(copy.deepcopy(list(like)[:1]))
    elif kind == 2 and element.attrib:
        element.set(dice.choice(list(element.attrib)), dice.choice(ODD_VALUES))
    else:
        element.attrib.update(like.attrib)


def test_a_changed_file_runs_or_is_refused_with_a_line(tmp_path):
    dice, outcomes = random.Random(1), set()
    for _ in range(40):
        root = ElementTree.parse(JOBS_XML).getroot()
        for _ in range(2):
            mutate(root, dice)
        text = ElementTree.tostring(root, "unicode")
        done = subprocess.run(
            [BINARY, "script", JOBS_XML.with_suffix(".txt"), "-", "--data-dir", tmp_path],
            input=text, capture_output=True, text=True, timeout=PATIENCE_S)
        assert "Sanitizer" not in done.stderr, done.stderr
        assert done.returncode == 0 or re.search(r"line \d+: ", done.stderr), text + done.stderr
        outcomes.add(done.returncode == 0)
    assert outcomes == {True, False}
