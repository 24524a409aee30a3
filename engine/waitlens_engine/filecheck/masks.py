"""Masks in CHECK lines, and the `vmcnt(1)` comments under them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.isa import waits
from waitlens_engine.isa.counters import Wait
from waitlens_engine.isa.targets import Target
from waitlens_engine.mir.masks import instruction_of, read_mask

_WAIT = lazy_pattern(r"\b(S_WAIT\w+) +(?:(?:undef )?\$sgpr_null, *)?(\.\w+|-?\d+)(?![\w{\[])")
_RAW_MASK = lazy_pattern(r"(S_WAITCNT(_soft|_DEPCTR|_\w+_DMA_soft)?|CNT_DSCNT) +-?\d")
_COUNT = lazy_pattern(r"([a-z_]+)\((\d{1,6})\)")
_COMMENT = lazy_pattern(r"\s*[#;]\s*([a-z_]+\(\d{1,6}\)(?:[\s&,]+[a-z_]+\(\d{1,6}\))*)\s*")


def wait_in(text: str, target: Target) -> Wait | None:
    """The counts of the wait that a line names with its mask."""
    found = _WAIT.search(text)
    name = instruction_of(found[1]) if found else None
    immediate = read_mask(name, found[2], target) if found and name else None
    return None if name is None or immediate is None else waits.decode(name, immediate, target)


def has_raw_mask(text: str) -> bool:
    """Whether a wait's counts are packed into one number."""
    return bool(_RAW_MASK.search(text))


def comment_under(lines: Sequence[str], number: int) -> re.Match[str] | None:
    """The comment under a wait, if it holds nothing but counts, which are its first group."""
    is_short = (
        "S_WAIT" in lines[number] and number + 1 < len(lines) and len(lines[number + 1]) < 200
    )
    return _COMMENT.fullmatch(lines[number + 1]) if is_short else None


def contradicts(counts: str, wait: Wait, target: Target) -> bool:
    """A counter that the comment leaves out is no contradiction."""
    counters = {name: counter for counter, name in target.counter_names.items()}
    return any(
        wait.get(counters[name], target.largest[counters[name]]) != int(count)
        for name, count in _COUNT.findall(counts)
        if name in counters
    )
