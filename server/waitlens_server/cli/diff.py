"""A change as a unified diff that `patch` and `git apply` accept."""

from __future__ import annotations

import re
from difflib import unified_diff

from waitlens_server.cli.terminal import Palette

_STYLES = {"+": "added", "-": "removed", "@": "bar"}


def diff(path: str, before: str, after: str) -> str:
    lines = unified_diff(_lines(before), _lines(after), path, path)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def coloured(patch: str, paint: Palette) -> str:
    return "\n".join(paint(_STYLES.get(line[:1], ""), line) for line in patch.split("\n"))


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)
