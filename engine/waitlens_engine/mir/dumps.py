"""Functions as `llc -print-before` and `-print-after-all` dump them."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.mir import opcode_flags
from waitlens_engine.mir.opcodes import describe
from waitlens_engine.mir.outline import Heading, MachineFunction
from waitlens_engine.mir.reader import LineReader

FUNCTION_START = "# Machine code for function "
BANNERS = ("# *** IR Dump ", "; *** IR Dump ", "*** IR Dump ")
"""One of these lines stands above each dump, and names a pass."""

_FUNCTION_END = "# End machine code"
_SLOT_INDEX = lazy_pattern(r"\d+B(?=\s)")
_BANNER = lazy_pattern(r"IR Dump (Before|After) (?:.*\(([-\w]+)\)|(\w+) on )")
# The new pass manager names a pass by its class.
_PASS_OF_CLASS = {
    "SIMemoryLegalizerPass": "si-memory-legalizer",
    "SIInsertWaitcntsPass": "si-insert-waitcnts",
    "PostRAHazardRecognizerPass": "post-RA-hazard-rec",
}
_CALLABLE_RETURNS = ("SI_RETURN", "SI_WHOLE_WAVE_FUNC_RETURN", "S_SETPC_B64_return")


def banner_in(line: str) -> tuple[str, str] | None:
    """`Before` or `After`, and the pass as llc's flags name it."""
    found = _BANNER.search(line[:400]) if line.startswith(BANNERS) else None
    return (found[1], found[2] or _PASS_OF_CLASS.get(found[3], found[3])) if found else None


def dumped_function(document: Sequence[str], reader: LineReader) -> MachineFunction:
    """The document starts with `FUNCTION_START`."""
    name = document[0].removeprefix(FUNCTION_START).rpartition(":")[0]
    lines = [
        _as_saved(line) if line[:1].isdigit() or line[-1:] == "{" else line for line in document
    ]
    stop = next((at for at, line in enumerate(lines) if line.startswith(_FUNCTION_END)), len(lines))
    first = next((at for at in range(stop) if lines[at].lstrip().startswith("bb.")), stop)
    properties: dict[str, str] = {}
    heading = Heading(name, 0, len(FUNCTION_START), properties, range(first, stop))
    function = MachineFunction(lines, heading, reader)
    properties.update(_inferred_properties(function))
    return function


def opcodes_in(function: MachineFunction) -> set[str]:
    return {each.opcode for block in function.blocks for _, each in block.instructions()}


def _as_saved(line: str) -> str:
    """A dump may put a slot index before a line, and a bundle's brace after its comment.

    The columns of the instruction stay as they are.
    """
    if index := _SLOT_INDEX.match(line):
        line = " " * index.end() + line[index.end() :]
    code, semicolon, comment = line.rpartition("; ")
    return f"{code} {{" if semicolon and code.strip() and comment.endswith(" {") else line


def _inferred_properties(function: MachineFunction) -> dict[str, str]:
    """A dump leaves out the function's properties, but the way that it returns shows them."""
    opcodes = opcodes_in(function)
    calls = [each for each in map(describe, opcodes) if each and each.has(opcode_flags.CALL)]
    is_callable = not opcodes.isdisjoint(_CALLABLE_RETURNS)
    is_callable |= any(call.name.startswith("SI_TCRETURN") for call in calls)
    has_calls = any(not call.has(opcode_flags.RETURN) for call in calls)
    return {"isEntryFunction": str(not is_callable).lower(), "hasCalls": str(has_calls).lower()}
