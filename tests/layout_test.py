#!/usr/bin/env python3
"""Holds the source tree to the layout in docs/architecture.md, which the link graph cannot do inside a library."""
import graphlib
import re
import unittest
from collections import defaultdict
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent

BASE = {"protocol", "lua"}
JUDGING = {"checker/core", "checker/library", "checker/redis", "checker/explain"}
HISTORIES = {"histories/format", "histories/workload"}
BELOW_HARNESS = BASE | JUDGING | HISTORIES | {"model", "impl", "explore"}
HARNESS = {f"harness/{name}"
           for name in ("client", "targets", "report", "export", "triage", "runner", "record", "programs", "cli")}

# What each folder may include, besides itself and its subfolders.
MAY_INCLUDE: dict[str, set[str]] = {
    "protocol": set(),
    "lua": {"protocol"},
    "model": BASE,
    "impl": BASE,
    "histories/format": {"protocol"},
    "histories/workload": BASE | {"histories/format"},
    "checker/core": set(),
    "checker/library": {"checker/core", "histories/format", "protocol"},
    "checker/redis": BASE | {"checker/core", "histories/format", "model"},
    "checker/explain": BASE | JUDGING | {"histories/format", "model"},
    "explore": BASE | HISTORIES | {"model"},
    **{folder: BELOW_HARNESS | HARNESS for folder in HARNESS},
}

# The library's public templates have the same names as their counterparts for Redis, in namespace checker.
SHARED_NAMES = {"History", "Operation"}

Includes = dict[str, set[str]]


def folder_of(path: str) -> str:
    return next((folder for folder in MAY_INCLUDE if path.startswith(folder + "/")), "no folder of the layout")


def read_sources() -> dict[str, str]:
    roots = {folder.split("/")[0] for folder in MAY_INCLUDE}
    paths = [path for root in sorted(roots) for path in (TOP / root).rglob("*") if path.suffix in (".h", ".cpp")]
    return {str(path.relative_to(TOP)): path.read_text() for path in paths}


def includes_of(sources: dict[str, str]) -> Includes:
    public = {path.split("/include/")[1]: path for path in sources if "/include/" in path}
    return {path: {public.get(name, name) for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE)}
            for path, text in sources.items()}


def against_arrows(includes: Includes) -> list[str]:
    return sorted(f"{path} includes {name}" for path, names in includes.items() for name in names
                  if folder_of(path) not in MAY_INCLUDE
                  or folder_of(name) not in MAY_INCLUDE[folder_of(path)] | {folder_of(path)})


def cycle_in(includes: Includes) -> list[str]:
    """A cycle between files or between folders, or nothing."""
    folders: Includes = defaultdict(set)
    for path, names in includes.items():
        folders[folder_of(path)] |= {folder_of(name) for name in names} - {folder_of(path)}
    try:
        for graph in (includes, folders):
            graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


def repeated_type_names(sources: dict[str, str]) -> dict[str, list[str]]:
    """Of the types that stand directly in a namespace, and so start in the first column."""
    definition = r"^(?:struct|class|enum class|enum|using) (?:alignas\(\w+\) )?([A-Z]\w*)(?: final)?(?: [:={]|$)"
    places = defaultdict(list)
    for path, text in sources.items():
        for name in set(re.findall(definition, text, re.MULTILINE)) - SHARED_NAMES:
            places[name].append(path)
    return {name: paths for name, paths in places.items() if len(paths) > 1}


class Layout(unittest.TestCase):
    sources = read_sources()

    def test_includes_follow_the_arrows(self) -> None:
        self.assertEqual({folder_of(path) for path in self.sources}, set(MAY_INCLUDE))
        self.assertEqual(against_arrows(includes_of(self.sources)), [])
        self.assertEqual(against_arrows({"model/a.h": {"impl/b.h", "lua/c.h"}}), ["model/a.h includes impl/b.h"])

    def test_includes_close_no_cycle(self) -> None:
        self.assertEqual(cycle_in(includes_of(self.sources)), [])
        self.assertIn("model/a.h", cycle_in({"model/a.h": {"model/b.h"}, "model/b.h": {"model/a.h"}}))
        self.assertIn("harness/cli", cycle_in({"harness/cli/a.h": {"harness/report/b.h"},
                                               "harness/report/c.h": {"harness/cli/d.h"}}))

    def test_no_two_types_share_a_name(self) -> None:
        self.assertEqual(repeated_type_names(self.sources), {})
        self.assertEqual(repeated_type_names({"a": "struct X {", "b": "class X;", "c": "using X = int;"}),
                         {"X": ["a", "c"]})

    def test_each_folder_has_its_tests(self) -> None:
        self.assertEqual([folder for folder in MAY_INCLUDE if not any((TOP / "tests" / folder).glob("*_test.cpp"))], [])


if __name__ == "__main__":
    unittest.main()
