#!/usr/bin/env python3
"""Require that each folder of src/ includes only itself and those before it in CMakeLists.txt,
and that the public headers and the examples include nothing of src/."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def module_order() -> list[str]:
    found = re.search(r"set\(modules ([^)]+)\)", (ROOT / "CMakeLists.txt").read_text())
    if not found:
        sys.exit("CMakeLists.txt has no `set(modules ...)`")
    return found[1].split()


def problems_in(folder: Path, forbidden: list[str]) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        if path.suffix not in {".c", ".h", ".cpp", ".hpp"}:
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if (found := INCLUDE.match(line)) and Path(found[1]).parts[0] in [*forbidden, ".."]:
                yield f"{path.relative_to(ROOT)}:{number}: may not include {found[1]}"


def problems(order: list[str]) -> Iterator[str]:
    for folder in sorted(path for path in (ROOT / "src").iterdir() if path.is_dir()):
        if folder.name in order:
            yield from problems_in(folder, order[order.index(folder.name) + 1:])
        else:
            yield f"src/{folder.name} is not among the modules in CMakeLists.txt"
    for name in ("include", "examples"):
        yield from problems_in(ROOT / name, order)


if __name__ == "__main__":
    sys.exit("\n".join(problems(module_order())) or None)
