"""From the paths on the command line to the files to check."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence

from waitlens_server.cli.report import Report
from waitlens_server.cli.terminal import CommandError, cause_of
from waitlens_server.host import ASSEMBLY_SUFFIXES
from waitlens_server.settings import settings_for

_INCLUDE_SUFFIX = ".inc"
_CHECKED_SUFFIXES = (*ASSEMBLY_SUFFIXES, ".mir", ".co", ".hsaco")


def files_in(paths: Sequence[str]) -> tuple[list[str], list[Report]]:
    """Each file once, and a failure for each folder that could not be listed."""
    if "-" in paths and len(paths) > 1:
        raise CommandError("`-` reads standard input, and cannot be checked with other paths")
    errors: list[OSError] = []
    found: list[str] = []
    for path in paths:
        if os.path.isdir(path):
            found += filter(_is_root, _walk(path, errors.append))
        else:
            found += [*_includers_of(path), path] if _is_include(path) else [path]
    once: dict[str, str] = {}
    for path in found:
        once.setdefault(os.path.realpath(path), path)
    return list(once.values()), [Report(each.filename, cause_of(each)) for each in errors]


def _walk(top: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(_CHECKED_SUFFIXES) and not name.startswith("."):
                yield os.path.join(folder, name).removeprefix(os.curdir + os.sep)


def _is_include(path: str) -> bool:
    return path.lower().endswith(_INCLUDE_SUFFIX)


def _is_root(path: str) -> bool:
    return not _is_include(path) and not settings_for(path).excluded


def _includers_of(path: str) -> list[str]:
    from waitlens_server.includers import likely_roots

    roots = filter(_is_root, likely_roots(os.path.abspath(path), [os.getcwd()]))
    return [root if os.path.isabs(path) else os.path.relpath(root) for root in roots]
