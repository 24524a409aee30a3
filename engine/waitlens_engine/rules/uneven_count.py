"""`uneven-count`: a wave with no active lane skips an async copy, so later counts are off."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from waitlens_engine.analysis.skipped_copies import Listing, Skip, Spot, skips
from waitlens_engine.base.findings import Finding, Fix, Related, Safety
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.isa.targets import Target

if TYPE_CHECKING:
    from waitlens_engine.analysis.model import ProgramModel


class EditableListing(Listing, Protocol):
    name: str
    target: Target
    safety: Safety

    def span(self, spot: Spot) -> Span: ...

    def move(self, skip: Skip) -> tuple[Edit, ...] | str:
        """The edits that move the copies to the join, or why the text does not allow that."""


def uneven_counts(listing: EditableListing) -> Iterator[tuple[Finding, Spot]]:
    """Each finding comes with the copy that it is about."""
    for skip, copy in skips(listing):
        counter = skip.counter_of(copy)
        relying = skip.relying_waits(counter)
        name = listing.target.counter_names[counter]
        message = f"A wave with no active lane skips this copy, so {name} depends on the path"
        message += ", and a later wait counts on it." if relying else "."
        fix, move = None, _move(listing, skip)
        if isinstance(move, str):
            message += f" It cannot move to the join: {move}."
        else:
            message += " Issue it at the join."
            noun = "copy" if len(skip.copies) == 1 else "copies"
            fix = Fix(f"Move the {noun} to the join, before EXEC is restored", move, listing.safety)
        related = (
            Related(listing.span(skip.branch), "skipped from here"),
            *(Related(listing.span(wait), "this wait counts on it") for wait in relying),
        )
        found = Finding(
            listing.span(copy),
            "uneven-count",
            "warning" if relying else "hint",
            message,
            listing.name,
            listing.target.name,
            related=related,
            fix=fix,
        )
        yield found, copy


def uneven_counts_in_assembly(model: ProgramModel) -> Iterator[Finding]:
    # These are imported late, since a check of MIR has no use for the analyses of assembly.
    from waitlens_engine.fixes.skips_in_assembly import AssemblySkips
    from waitlens_engine.rules.wording import with_body

    seen: set[object] = set()
    for function in model.functions:
        listing = AssemblySkips(model, function.flow)
        for found, spot in uneven_counts(listing):
            # A subroutine has a node for each of its callers.
            if (copy := listing.instruction(spot)).statement not in seen:
                seen.add(copy.statement)
                yield with_body(model, found, copy)


def _move(listing: EditableListing, skip: Skip) -> tuple[Edit, ...] | str:
    reason, culprit = skip.obstacle()
    if culprit:
        return f"line {listing.span(culprit).line + 1} {reason}"
    return reason or listing.move(skip)
