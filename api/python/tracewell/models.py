"""Turns the models that routes answer with into rows."""
from __future__ import annotations

from typing import Any, Dict, Iterable

Row = Dict[str, Any]


def distinct(names: Iterable[str]) -> list[str]:
    """A repeated name gets a number, as in "name:1", so that no column is lost."""
    found: list[str] = []
    for name in names:
        candidate, repeats = name, 0
        while candidate in found:
            repeats += 1
            candidate = f"{name}:{repeats}"
        found.append(candidate)
    return found


def with_same_keys(rows: list[Row], *always: str) -> list[Row]:
    """Gives each row every key that any has, with None for what it lacks."""
    blank = dict.fromkeys([*(key for row in rows for key in row), *always])
    return [{**blank, **row} for row in rows]


def callgraph_rows(model: Row) -> list[Row]:
    nodes: dict[int, Row] = {}
    for node in model["nodes"]:
        node.update(measure=model["measure"], unit=model["unit"])
        parent = nodes.get(node["parentId"])
        node["path"] = f"{parent['path']};{node['name']}" if parent else node["name"]
        node["depth"] = parent["depth"] + 1 if parent else 0
        nodes[node["id"]] = node
    return list(nodes.values())


def findings_rows(model: Row) -> list[Row]:
    return with_same_keys(model["findings"], "tid", "rank")
