#!/usr/bin/env python3
"""Checks that dependencies run one way. Usage: tests/layers.py OBJECT_DIR

A module is a .c file and the header of the same name. It depends on the modules that it includes, and
on those whose symbols its object file uses. docs/architecture.md describes the layers.
"""
import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# What each top folder may use, besides itself and whatever those may use.
USES: dict[str, list[str]] = {
    "lib/base": [],
    "lib/model": ["lib/base"],
    "lib/codec": ["lib/model"],
    "lib/virt": ["lib/model"],
    "lib/net": ["lib/model"],
    "lib/planner": ["lib/model"],
    "lib/control": ["lib/planner"],
    "policies": ["lib/planner"],
    "query": ["lib/codec", "policies"],
    "sim": ["lib/control", "lib/codec", "policies"],
    "agent": ["lib/net", "lib/virt"],
    "daemon": ["lib/control", "lib/net", "lib/virt", "query"],
    "cli": ["lib/net", "lib/virt", "query", "sim"],
}

# Within these, a subfolder may use only the ones before it. The folder's own files may use them all.
ORDER = {
    "lib/planner": ["ledger", "search", "phases", "headroom"],
    "lib/control": ["interface", "state", "inventory", "queue", "monitor", "ops", "scheduler"],
    "daemon": ["runtime", "power", "config", "agents", "runner", "store", "loop", "load", "doctor", "web", "api"],
}

Graph = dict[str, set[str]]


def module_of(path: Path) -> str:
    return str(path.with_suffix(""))


def read_includes(files: list[Path], graph: Graph) -> None:
    for path in files:
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
            graph[module_of(path)] |= {module_of(p) for p in (Path(name), "lib" / Path(name)) if p.exists()}


def read_symbols(files: list[Path], object_dir: Path, graph: Graph) -> None:
    objects = {str(object_dir / path.with_suffix(".o")): module_of(path) for path in files if path.suffix == ".c"}
    listing = subprocess.run(["nm", "-APg", *objects], check=True, stdout=subprocess.PIPE, text=True).stdout
    symbols = [(objects[name], symbol, kind) for name, symbol, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.M)]
    owners = {symbol: module for module, symbol, kind in symbols if kind != "U"}
    for module, symbol, kind in symbols:
        if kind == "U" and symbol in owners:
            graph[module].add(owners[symbol])


def may_use(top: str, other: str) -> bool:
    return top == other or any(may_use(lower, other) for lower in USES[top])


def layer_of(module: str) -> tuple[str, int]:
    top = next(top for top in USES if module.startswith(top + "/"))
    parts, order = module[len(top) + 1:].split("/"), ORDER.get(top, [])
    if order and len(parts) > 1 and parts[0] not in order:
        sys.exit(f"{top}/{parts[0]} has no place among the layers in tests/layers.py")
    return top, order.index(parts[0]) if order and len(parts) > 1 else len(order)


def check_layers(graph: Graph) -> list[str]:
    faults = []
    for module in sorted(graph):
        for used in sorted(graph[module]):
            (top, rank), (used_top, used_rank) = layer_of(module), layer_of(used)
            if not may_use(top, used_top) or (top == used_top and used_rank > rank):
                faults.append(f"{module} may not use {used}, which is not in a lower layer")
    return faults


def check_cycles(graph: Graph) -> list[str]:
    faults: list[str] = []
    left = {module: sorted(graph[module] - {module}) for module in sorted(graph)}
    while True:
        try:
            graphlib.TopologicalSorter(left).prepare()
            return faults
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            faults.append("cycle: " + " -> ".join(cycle))
            left[cycle[0]].remove(cycle[1])


def check_type_names(files: list[Path]) -> list[str]:
    headers = defaultdict(list)
    definition = r"^(?:\} |struct (?=\w+ \{)|typedef .*?\(\*?(?=\w+\)\()|typedef void (?=\w+\())([A-Z]\w*)"
    for path in (path for path in files if path.suffix == ".h"):
        for name in set(re.findall(definition, path.read_text(), re.M)):
            headers[name].append(str(path))
    return [f"{name} is defined in {' and '.join(paths)}" for name, paths in sorted(headers.items()) if len(paths) > 1]


def main() -> int:
    files = sorted(path for top in USES for path in Path(top).rglob("*.[ch]"))
    graph: Graph = defaultdict(set)
    read_includes(files, graph)
    read_symbols(files, Path(sys.argv[1]), graph)
    faults = check_layers(graph) + check_cycles(graph) + check_type_names(files)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
