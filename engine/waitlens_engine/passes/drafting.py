"""A function's blocks as the passes first get them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from itertools import takewhile

from waitlens_engine.mir.module import AddressSpaces, Definition
from waitlens_engine.mir.outline import MachineBlock, MachineFunction
from waitlens_engine.mir.statements import BundleEnd, MachineInstruction, Mistake, Statement
from waitlens_engine.passes.draft import Slot
from waitlens_engine.passes.effects import Effect, effect_of, effect_of_arithmetic, is_arithmetic
from waitlens_engine.passes.memory import BlockMemory
from waitlens_engine.passes.policy import Policy
from waitlens_engine.passes.traits import OpcodeFacts, kind_of

# This is twice as fast as calling `Slot`, and every instruction needs one.
_new_slot = partial(tuple.__new__, Slot)


class WrittenBlock:
    """It never changes once made, so it can stand for its text and its place in a key."""

    __slots__ = ("bundled", "effects", "mistakes", "slots")

    def __init__(self, effects: dict[int, Effect], bundled: set[int], policy: Policy) -> None:
        self.effects = effects
        """By their lines."""
        self.slots = [_new_slot((line, effect, (), False, ())) for line, effect in effects.items()]
        self.bundled = bundled
        """The lines of the instructions inside bundles."""
        self.mistakes = [
            (line, _bad_mask(effect.instruction, policy))
            for line, effect in effects.items()
            if effect.kind.wait_instruction and effect.wait is None
        ]


class BlockReader:
    def __init__(self, definition: Definition, policy: Policy, known: dict[str, Effect]) -> None:
        self._definition, self._policy, self._known = definition, policy, known
        self._arithmetic = _arithmetic_under(policy)

    def blocks(self, function: MachineFunction, memory: BlockMemory | None) -> list[WrittenBlock]:
        if memory is None:
            return list(map(self._read, function.blocks))
        blocks = []
        for block in function.blocks:
            key = (block.first, *function.lines[block.first : block.first + len(block.statements)])
            if (written := memory.recall(key)) is None:
                memory.keep(key, written := self._read(block))
            blocks.append(written)
        return blocks

    def _read(self, block: MachineBlock) -> WrittenBlock:
        known, arithmetic = self._known, self._arithmetic
        effects: dict[int, Effect] = {}
        for line, each in enumerate(block.statements, block.first):
            if type(each) is MachineInstruction:
                effect = known.get(each.line)
                kind = None if effect else arithmetic(each.opcode)
                if kind and (effect := effect_of_arithmetic(each, kind)):
                    known[each.line] = effect
                effects[line] = effect or self._effect(each)
        bundled: set[int] = set()
        for head, statement in block.notable:
            if type(statement) is MachineInstruction and statement.opens_bundle:
                members = _members(block, head)
                inside = [effects[line] for line in members]
                effects[head] = effect_of(effects[head].instruction, self._policy, inside)
                bundled.update(members)
        return WrittenBlock(effects, bundled, self._policy)

    def _effect(self, instruction: MachineInstruction) -> Effect:
        for memory in instruction.memory:
            if memory.address_space is None:
                return effect_of(self._with_address_spaces(instruction), self._policy)
        effect = self._known[instruction.line] = effect_of(instruction, self._policy)
        return effect

    @cached_property
    def _address_spaces(self) -> AddressSpaces:
        return AddressSpaces(self._definition)

    def _with_address_spaces(self, instruction: MachineInstruction) -> MachineInstruction:
        memory = tuple(
            each._replace(address_space=self._address_spaces.of(each.pointer))
            if each.address_space is None
            else each
            for each in instruction.memory
        )
        return instruction._replace(memory=memory)


@lru_cache(maxsize=64)
def _arithmetic_under(policy: Policy) -> Callable[[str], OpcodeFacts | None]:
    """Gives the kind of an opcode that may take the short cut, without hashing the policy."""

    @lru_cache(maxsize=8192)
    def kind_if_arithmetic(opcode: str) -> OpcodeFacts | None:
        return kind if is_arithmetic(kind := kind_of(opcode, policy)) else None

    return kind_if_arithmetic


def _members(block: MachineBlock, head: int) -> list[int]:
    """The lines of a bundle's instructions. The next bundle also ends one that lacks its brace."""

    def statement_on(line: int) -> Statement:
        return block.statements[line - block.first]

    def is_inside(line: int) -> bool:
        found = statement_on(line)
        opens = type(found) is MachineInstruction and found.opens_bundle
        return not opens and type(found) is not BundleEnd

    lines = takewhile(is_inside, range(head + 1, block.first + len(block.statements)))
    return [line for line in lines if type(statement_on(line)) is MachineInstruction]


def _bad_mask(instruction: MachineInstruction, policy: Policy) -> Mistake:
    """Only the target tells which masks are valid."""
    message = f"`{instruction.opcode}` needs a valid mask for {policy.target.name}"
    return Mistake(instruction.start, instruction.end, message)
