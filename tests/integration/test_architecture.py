"""The map in docs/architecture.md."""
import re

from harness import ROOT

LAYERS = ("server", "api", "analyses", "readers", "storage", "base")


def test_the_map_names_every_room():
    page = (ROOT / "docs/architecture.md").read_text()
    rooms = page.split("## The rooms")[1].split("\n## ")[0]
    parts = re.split(r"^    (\w+)/", rooms, flags=re.MULTILINE)
    words = {layer: re.findall(r"\w+", text) for layer, text in zip(parts[1::2], parts[2::2])}
    folders = {(layer, source.parent.name) for layer in LAYERS
               for pattern in ("*/*.c", "common/*/*.c") for source in (ROOT / layer).glob(pattern)}
    assert ("readers", "ftrace") in folders
    assert [(layer, name) for layer, name in folders if name not in words[layer]] == []
