"""Regular expressions that are compiled when first used.

A run uses few of those that its modules define, and compiling them all slows its start.
"""

from __future__ import annotations

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        found = self.__dict__[name] = getattr(re.compile(*self._arguments), name)
        return found


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """It has a pattern's methods, but cannot be passed to the functions of `re`."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))
