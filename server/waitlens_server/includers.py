"""Looks for the files that include one that was opened on its own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from waitlens_server.host import ASSEMBLY_SUFFIXES

# The search is a courtesy, so it stays near and small. A root that is open is always found.
_LEVELS_UP = 2
_MOST_ENTRIES = 5000
_MOST_ROOTS = 3
_HEAD_BYTES = 1 << 16


def likely_roots(path: str, folders: list[str]) -> list[str]:
    """Files near `path` that name it in an `.include`, directly or not, and that nothing includes.

    Only an analysis can confirm one. The search stays inside the workspace's `folders`.
    """
    nearby = islice(_nearby_files(path, folders), _MOST_ENTRIES)
    names = {
        file: _included_names(file)
        for file in nearby
        if file != path and file.lower().endswith(ASSEMBLY_SUFFIXES)
    }
    roots, reached = [], [path]
    for included in reached:
        includers = [file for file in names if os.path.basename(included) in names[file]]
        reached += [file for file in includers if file not in reached]
        if not includers and included != path:
            roots.append(included)
    return roots[:_MOST_ROOTS]


def _nearby_files(path: str, folders: list[str]) -> Iterator[str]:
    """Nearest first. Folders are given too, so that a tree of empty ones uses up the budget."""
    top, searched = os.path.dirname(path), ""
    for _ in range(_LEVELS_UP + 1):
        is_inside = any((top + os.sep).startswith(os.path.join(each, "")) for each in folders)
        if searched and not is_inside:
            return
        for folder, subfolders, files in os.walk(top):
            yield folder
            yield from (os.path.join(folder, name) for name in sorted(files))
            subfolders[:] = sorted(
                name
                for name in subfolders
                if is_inside and name[0] != "." and os.path.join(folder, name) != searched
            )
        top, searched = os.path.dirname(top), top


def _included_names(path: str) -> set[str]:
    if not os.path.isfile(path):
        return set()
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return set()
    names = re.findall(rb'(?i)\.include\s+"([^"\r\n]+)"', head)
    return {os.path.basename(name.decode(errors="replace")) for name in names}
