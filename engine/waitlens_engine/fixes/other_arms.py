"""What the arms of conditions that were not assembled may need. They are known only as text."""

from __future__ import annotations

from functools import cached_property

from waitlens_engine.analysis.calls.flow import Flow
from waitlens_engine.analysis.code.blocks import Block
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.asm.landmarks import Arm
from waitlens_engine.asm.syntax.lexing import head_of
from waitlens_engine.isa.opcodes import Transfer, Unit, classify

_UNSEEN = (".include", ".incbin", ".long", "#include")
_FIXING_ADDRESSES = (".org", ".")


class OtherArms:
    def __init__(self, model: ProgramModel) -> None:
        self._model = model

    def may_count_bytes(self) -> bool:
        """Whether an arm that was left out has a jump or a directive that counts on sizes."""
        arms = {arm[1:3]: arm for arm in self._model.program.arms if not arm.is_taken}
        statements = [each for arm in arms.values() for each in self._statements_of(arm)]
        labels = {*self._model.layout.labelled, *(word for word, rest in statements if rest == ":")}
        return any(_counts_bytes(word.lower(), rest, labels) for word, rest in statements)

    def varying_line(self, flow: Flow) -> int | None:
        """The line of a condition under which the function has other instructions, if any."""
        found = self._varying
        lines = (found[node.code.block] for node in flow.nodes if node.code.block in found)
        return min(lines, default=found.get(None)) if found else None

    @cached_property
    def _varying(self) -> dict[Block | None, int]:
        """By the block that follows the condition. None stands for the end of a section."""
        model, found = self._model, dict[Block | None, int]()
        has_code: dict[tuple[str, range], bool] = {}
        for arm in model.program.arms:
            if arm[1:3] not in has_code:
                words = (word.lower() for word, _ in self._statements_of(arm))
                has_code[arm[1:3]] = any(
                    w in _UNSEEN or classify(w).unit != Unit.OTHER for w in words
                )
            if has_code[arm[1:3]]:
                following = arm.condition.following
                block = model.layout.block_of(*following) if following else None
                found.setdefault(block, arm.condition.spans[0].line)
        return found

    def _statements_of(self, arm: Arm) -> list[tuple[str, str]]:
        """The first word of each, and the rest. A label is a statement whose rest is a colon."""
        statements = []
        for line in self._model.program.code_of(arm):
            word, rest = head_of(line)
            while word and rest[:1] == ":" and rest[:2] != "::":
                statements.append((word, ":"))
                word, rest = head_of(rest[1:])
            statements.append((word, rest))
        return statements


def _counts_bytes(word: str, rest: str, labels: set[str]) -> bool:
    opcode = classify(word)
    if word in _FIXING_ADDRESSES or word in _UNSEEN or opcode.operation == "s_getpc_b64":
        return rest != ":"
    is_direct = opcode.transfer in (Transfer.BRANCH, Transfer.CONDITIONAL)
    if not is_direct and opcode.operation not in ("s_call_b64", "s_add_pc_i64"):
        return False
    target = rest.rpartition(",")[2].strip()
    is_local_label = target[:-1].isdecimal() and target[-1] in "bf"
    # In a macro's body, a name with a backslash is made for each call.
    return not (target in labels or is_local_label or "\\" in target)
