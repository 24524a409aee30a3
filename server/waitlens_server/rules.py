"""Which rules are reported."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from waitlens_engine.findings import SEVERITIES

UNCHECKED = frozenset({"not-analysed", "unknown-target", "syntax-error", "internal-error"})
"""These say that code went unchecked, so selecting other rules does not silence them."""


class Rules(NamedTuple):
    select: frozenset[str] | None = None
    """None stands for every rule."""
    ignore: frozenset[str] = frozenset()

    def wants(self, code: str) -> bool:
        is_selected = self.select is None or code in self.select or code in UNCHECKED
        return is_selected and code not in self.ignore

    def overridden_by(self, other: Rules) -> Rules:
        """A new selection starts afresh; ignored codes add up."""
        return other if other.select is not None else Rules(self.select, self.ignore | other.ignore)


def known_codes(codes: Iterable[str]) -> frozenset[str]:
    """`all` stands for every code. Raises `ValueError` for one that does not exist."""
    names = frozenset(codes)
    for name in sorted(names - {"all", *SEVERITIES}):
        raise ValueError(f"unknown rule `{name}`; {nearest(name, SEVERITIES)}")
    return frozenset(SEVERITIES) if "all" in names else names


def nearest(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    (match,) = get_close_matches(name, list(known), n=1, cutoff=0)
    return f"the nearest known one is `{match}`"
