"""From the paths on the command line to the files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from waitlens_engine.base.findings import finding
from waitlens_engine.base.source import Span
from waitlens_server.cli.report import FileReport
from waitlens_server.cli.terminal import CommandError, cause_of
from waitlens_server.host import ASSEMBLY_SUFFIXES, INCLUDE_SUFFIXES, read_bytes
from waitlens_server.objects import magic
from waitlens_server.rules import UNCHECKED
from waitlens_server.settings import settings_for

if TYPE_CHECKING:
    from waitlens_server.includers import IncludeIndex

_CHECKED_SUFFIXES = (*ASSEMBLY_SUFFIXES, ".mir", ".ll", *magic.SUFFIXES)
# A `.s` file can stand alone, so it is not worth a long search in a folder as large as a home.
_ENTRIES_FOR_A_SOURCE = 5000
_DECLARATIONS = (b".amdgcn_target", b".amdhsa_kernel", b".amd_kernel_code_t", b"elf64-amdgpu")
# `s_endpgm` by name, as its word before gfx11, and as its word since.
_ENDS = (b"s_endpgm", b"0xbf810000", b"0xbfb00000")


class Selection:
    def __init__(self) -> None:
        self.paths: list[str] = []
        """Each file once."""
        self.reports: list[FileReport] = []
        """On what could not be listed or searched."""
        self.includes: list[str] = []
        """The include files that walks passed."""
        self.git_ignored = 0
        """How many files and folders `.gitignore` kept from the walks."""
        self.excluded = 0
        self.sought_for: dict[str, set[str]] = {}
        """For each root that only a search found, the named files that it may include."""

    def is_wanted(self, report: FileReport) -> bool:
        """A search goes by names alone, so it also finds roots of other files of the same name."""
        sought = self.sought_for.get(os.path.realpath(report.path))
        # A root that could not be read to its end may never have come to the `.include`.
        is_unread = not report.includes and any(f.code in UNCHECKED for f in report.findings)
        return sought is None or bool(report.failure or is_unread or sought & report.includes)


def select_files(paths: Sequence[str], force_exclude: bool, gitignore: bool) -> Selection:
    if "-" in paths and len(paths) > 1:
        raise CommandError("`-` reads standard input, and cannot be checked with other paths")
    selection = Selection()
    found: dict[str, str] = {}
    named = []
    for path in paths:
        if os.path.isdir(path):
            for file in _walk(path, selection, gitignore):
                found.setdefault(os.path.realpath(file), file)
        elif force_exclude and path != "-" and settings_for(path).excluded:
            selection.excluded += 1
        else:
            found.setdefault(os.path.realpath(path), path)
            named.append(path)
    for path, root in _roots_of(list(filter(_may_be_included, named)), selection):
        real_root = os.path.realpath(root)
        if real_root not in found or real_root in selection.sought_for:
            selection.sought_for.setdefault(real_root, set()).add(os.path.realpath(path))
            found.setdefault(real_root, root)
    selection.paths = list(found.values())
    return selection


def _walk(top: str, selection: Selection, gitignore: bool) -> Iterator[str]:
    from waitlens_server.cli.gitignore import GitIgnores

    def on_error(error: OSError) -> None:
        selection.reports.append(FileReport(error.filename, cause_of(error)))

    def kept(folder: str, names: list[str], suffix: str = "") -> list[str]:
        names = sorted(name for name in names if not name.startswith("."))
        wanted = [name for name in names if not (ignores and ignores.cover(folder, name + suffix))]
        selection.git_ignored += len(names) - len(wanted)
        return wanted

    ignores = GitIgnores(top) if gitignore else None
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders[:] = kept(folder, folders, "/")
        for name in kept(folder, [n for n in names if n.lower().endswith(_CHECKED_SUFFIXES)]):
            path = os.path.join(folder, name).removeprefix(os.curdir + os.sep)
            if settings_for(path).excluded:
                selection.excluded += 1
            elif _is_include(path):
                selection.includes.append(path)
            else:
                yield path


def _is_include(path: str) -> bool:
    return path.lower().endswith(INCLUDE_SUFFIXES)


def _may_be_included(path: str) -> bool:
    """A source that declares its target or its kernel, and also ends one, is a whole program."""
    if not path.lower().endswith((*ASSEMBLY_SUFFIXES, *INCLUDE_SUFFIXES)):
        return False
    with suppress(OSError):
        content = read_bytes(path).lower()
        is_whole = all(any(word in content for word in words) for words in (_ENDS, _DECLARATIONS))
        return _is_include(path) or not is_whole
    return False


def _roots_of(paths: Sequence[str], selection: Selection) -> Iterator[tuple[str, str]]:
    """Each of `paths` with each file that may include it, in its project or the current folder."""
    if not paths:
        return
    from waitlens_server.includers import MOST_ENTRIES, IncludeIndex, project_of, search_top

    indexes: dict[str, IncludeIndex] = {}
    for path in sorted(paths, key=_is_include, reverse=True):
        start = os.path.realpath(os.path.dirname(path))
        top = project_of(start) or search_top(start, [os.getcwd()])
        budget = MOST_ENTRIES if _is_include(path) else _ENTRIES_FOR_A_SOURCE
        index = indexes.get(top) or indexes.get(start)
        if index is None:
            index = IncludeIndex(start, top, budget)
            indexes[top if top and index.is_complete else start] = index
        if _is_include(path) and not index.is_complete:
            message = (
                f"The search for the files that include this one stopped after {budget:,} "
                "entries. Name those files, or run waitlens in a smaller folder."
            )
            gap = finding(Span(path, 0, 0, 0), "not-analysed", message)
            selection.reports.append(FileReport(path, findings=[gap]))
        for root in index.roots_of(os.path.join(start, os.path.basename(path))):
            if not settings_for(root).excluded:
                yield path, root if os.path.isabs(path) else os.path.relpath(root)
