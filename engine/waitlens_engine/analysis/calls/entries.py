"""Where functions begin, in files that declare them and in those that do not."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.code.layout import Layout
from waitlens_engine.asm.program import DATA
from waitlens_engine.isa.opcodes import Transfer, classify


def entries(layout: Layout, reached: set[Block]) -> Iterator[tuple[str, Block]]:
    """Declared functions, then each stretch of code that is not `reached` by then."""
    declared = [(name, layout.labelled.get(name)) for name in layout.program.functions]
    yield from sorted(
        {
            block: (name, block)
            for name, block in declared
            if block and _is_code(layout, name, block)
        }.values(),
        key=lambda entry: layout.position[entry[1]],
    )
    left = [block for block in layout.blocks if block not in reached]
    named = _named_in(left) if left else set()
    # A subroutine may stand before its caller, so code that nothing names goes first.
    for may_be_named in (False, True):
        is_continued = False
        pending_labels: tuple[str, ...] = ()
        for block in left:
            labels = block.passage.labels if layout.blocks_of[block.passage][0] is block else ()
            is_named = not named.isdisjoint(labels)
            if not block.statements:
                is_continued |= is_named
                pending_labels = labels or pending_labels
                continue
            labels, pending_labels = labels or pending_labels, ()
            if block in reached or block.statements[0].mnemonic == DATA:
                is_continued = False
            elif may_be_named or not (is_named or is_continued):
                yield (labels[-1] if labels else ""), block
            else:
                is_continued = classify(block.statements[-1].mnemonic).transfer not in _LEAVING


def _is_code(layout: Layout, name: str, block: Block) -> bool:
    """A global label may also stand on a table."""
    return layout.program.functions[name] or not layout.is_data(block)


_LEAVING = (Transfer.END, Transfer.JUMP, Transfer.BRANCH)


def _named_in(blocks: list[Block]) -> set[str]:
    """Labels that are called or have their address taken."""
    return {
        label
        for block in blocks
        for statement in block.statements
        if classify(statement.mnemonic).transfer in (Transfer.NEXT, Transfer.CALL)
        for operand in statement.operands
        if operand.address
        for label in (operand.address.label, operand.address.anchor)
    }
