#!/usr/bin/env python3
"""Finds modules of one crate that use each other, directly or by way of others.

usage: module_cycles.py WORKSPACE

A module uses another if it names an item that the other defines, through any re-exports. A parent that only
declares and re-exports its children does not use them. Test modules are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

USE = re.compile(r"^\s*(pub(?:\([a-z ]+\))?\s+)?use\s+([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
NOT_CODE = re.compile(r'//[^\n]*|r#".*?"#|\'\\?"\'|"(?:\\.|[^"\\])*"', re.DOTALL)


def leaves(tree: str, prefix: Module = ()) -> Iterator[Module]:
    """The paths that a `use` tree names."""
    head, brace, rest = tree.strip().partition("{")
    path = prefix + tuple(part.strip() for part in head.split(" as ")[0].split("::") if part.strip())
    if not brace:
        yield path[:-1] if path[-1] == "self" else path
        return
    depth, item = 0, ""
    for letter in rest.rstrip()[:-1] + ",":
        depth += (letter == "{") - (letter == "}")
        if letter != "," or depth > 0:
            item += letter
        elif item.strip():
            yield from leaves(item, path)
            item = ""


class Crate:
    def __init__(self, root: Path) -> None:
        self.sources: dict[Module, str] = {}
        self.add((), root, root.parent)

    def add(self, module: Module, file: Path, folder: Path) -> None:
        text = file.read_text(encoding="utf-8")
        code = NOT_CODE.sub("", text.split("#[cfg(test)]\nmod tests {")[0])
        # What an inline module takes from `super` is this file's own.
        code = re.sub(r"^ +use super::[^;]+;", "", code, flags=re.MULTILINE)
        self.sources[module] = code
        for name in re.findall(r"\bmod (\w+);", code):
            if name != "tests":
                flat = folder / f"{name}.rs"
                chosen = re.search(rf'path = "([^"]+)"\)\]\nmod {name};', text)
                usual = flat if flat.exists() else folder / name / "mod.rs"
                self.add((*module, name), folder / chosen[1] if chosen else usual, folder / name)

    def definer(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names, as seen from `module`."""
        if path[0] not in ("crate", "self", "super") and (*module, path[0]) not in self.sources:
            return None
        for index, part in enumerate(path):
            if part in ("crate", "self", "super"):
                module = {"crate": (), "self": module, "super": module[:-1]}[part]
            elif (*module, part) in self.sources:
                module = (*module, part)
            else:
                for _, tree in USE.findall(self.sources[module]):
                    for leaf in leaves(tree):
                        if leaf[-1] == part:
                            return self.definer(module, leaf + path[index + 1 :])
                break
        return module

    def uses(self, module: Module) -> set[Module]:
        code = self.sources[module]
        paths = [leaf for public, tree in USE.findall(code) if not public for leaf in leaves(tree)]
        paths += [tuple(found.split("::")) for found in PATH.findall(USE.sub("", code))]
        definers = (self.definer(module, path) for path in paths)
        return {other for other in definers if other is not None and other != module}


def cycles(root: Path) -> Iterator[str]:
    crate = Crate(root)
    graph = {module: crate.uses(module) for module in crate.sources}
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle: list[Module] = error.args[1][::-1]
            yield " > ".join("::".join(module) or "(root)" for module in cycle)
            graph[cycle[-2]].remove(cycle[-1])


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    workspace = Path(sys.argv[1])
    patterns = ["*/src/lib.rs", "*/src/bin/*/main.rs", "services/*/src/main.rs"]
    roots = [root for pattern in patterns for root in sorted(workspace.glob(pattern))]
    found = [f"{root.relative_to(workspace)}: {cycle}" for root in roots for cycle in cycles(root)]
    print("\n".join([*found, f"{len(found)} cycles in {len(roots)} crates"]))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
