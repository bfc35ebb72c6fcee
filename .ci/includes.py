#!/usr/bin/python3
"""Checks that includes point one way: down the layers, and in no circle among a layer's folders.

Folders are compared with their siblings, at every depth. The loose files of a folder count as one
more sibling of its subfolders. Run it from the project's root.
"""
import graphlib
import re
import sys
from pathlib import Path

# What each layer may include, besides itself.
LAYERS: dict[str, set[str]] = {
    "base": set(),
    "storage": {"base"},
    "readers": {"base"},
    "analyses": {"base", "storage", "readers"},
    "api": {"base", "storage", "analyses"},
    "server": {"base", "storage", "readers", "analyses", "api"},
}
Edges = dict[tuple[str, str], str]


def siblings(source: Path, header: Path) -> tuple[str, str]:
    """The two folders at which their paths part."""
    ours, theirs = (*source.parent.parts, "."), (*header.parent.parts, ".")
    depth = next(at for at, (a, b) in enumerate(zip(ours, theirs)) if a != b)
    return "/".join(ours[:depth + 1]), "/".join(theirs[:depth + 1])


def read_edges() -> Edges:
    """One example of each folder that includes another."""
    edges: Edges = {}
    for source in sorted(file for layer in LAYERS for file in Path(layer).rglob("*.[ch]")
                         if "node_modules" not in file.parts):
        for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
            if Path(name).parent != source.parent:
                edges.setdefault(siblings(source, Path(name)), f"{source} includes {name}")
    return edges


def faults(edges: Edges) -> list[str]:
    found = [f"against the layers: {example}" for (ours, theirs), example in edges.items()
             if ours in LAYERS and theirs not in LAYERS[ours]]
    while True:
        order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for ours, theirs in edges:
            order.add(theirs, ours)
        try:
            order.prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1]
            steps = [edges.pop(edge) for edge in zip(circle, circle[1:])]
            found.append("\n    ".join(["a cycle between folders:", *steps]))


if __name__ == "__main__":
    sys.exit("\n".join(faults(read_edges())) or 0)
