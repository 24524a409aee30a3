"""An assembly file as it is written. A name means the same in the root and all its includes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from waitlens_engine.asm.reading import Reading
from waitlens_engine.base.source import Function, Span
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.ide.assembly.completion import completions
from waitlens_engine.ide.assembly.definitions import Definitions
from waitlens_engine.ide.assembly.names import AssemblyNames
from waitlens_engine.ide.assembly.outline import outline
from waitlens_engine.ide.written import Completion, Mention, RenameError, Symbol, Trees
from waitlens_engine.ir.operands import Operand

if TYPE_CHECKING:
    from waitlens_engine.ide.assembly.views import Views


class WrittenAssembly(AssemblyNames):
    """A file for no known processor has no `views`, so only its own text is known."""

    def __init__(
        self, path: str, trees: Trees, views: Views | None, functions: Sequence[Function]
    ) -> None:
        super().__init__(path, trees)
        self._views = views
        self._reading = views.model.program if views else None
        self._functions = functions

    def mentions(self, mention: Mention) -> list[Mention]:
        """A word that nothing defines is a mnemonic, a register or a modifier, and has none."""
        return self._spelled_anywhere(mention.name) if self._is_defined(mention.name) else []

    def definitions(self, line: int, column: int) -> Sequence[Span]:
        mention = self.mention_at(line, column)
        if self._definitions and (found := self._definitions.at(self.path, line, mention)):
            return found
        return super().definitions(line, column)

    def renamed(self, mention: Mention, name: str | None) -> list[Span]:
        spelled = self._spelled_anywhere(mention.name)
        if name is None:
            if not self._is_defined(mention.name) or not _is_symbol(mention.name):
                raise RenameError(f"`{mention.name}` is no label, symbol or macro of this program.")
        elif not _is_symbol(name):
            raise RenameError(f"`{name}` cannot name a label, symbol or macro.")
        elif name != mention.name and (taken := self._spelled_anywhere(name)):
            raise RenameError(f"`{name}` is in use already, on line {taken[0].span.line + 1}.")
        return [each.span for each in spelled]

    def meaning(self, renamed: str) -> object:
        def plain(operand: Operand) -> object:
            labels = [None if part == renamed else part for part in operand.address or ()]
            return operand.registers, operand.value, operand.name, operand.arguments, labels

        if self._reading is None:
            return None
        instructions = [
            (half.mnemonic, [*map(plain, half.operands)])
            for passage in self._reading.passages
            for statement in passage.statements
            for half in filter(None, (statement, statement.dual))
        ]
        return instructions, len(self._reading.functions), len(self._reading.findings)

    def symbols(self) -> Sequence[Symbol]:
        return self._symbols

    def registers_in_flight(self, first: int, stop: int) -> Sequence[Span]:
        return self._views.registers_in_flight(self.path, first, stop) if self._views else ()

    def completions(self, line: int, column: int) -> Sequence[Completion]:
        if self._views is None:
            return completions(self, line, column, None, {})
        needed = self._views.needed(self.path, line)
        return completions(self, line, column, self._views.model.target, needed)

    @cached_property
    def _symbols(self) -> list[Symbol]:
        declared = self._reading.functions if self._reading else {}
        own = [f for f in self._functions if f.name in declared and f.span.path == self.path]
        return outline(self.tree, self.path, own)

    @cached_property
    def _definitions(self) -> Definitions | None:
        return Definitions(self._reading, self.trees) if self._reading else None

    @cached_property
    def _files(self) -> list[AssemblyNames]:
        paths = _paths_of(self._reading) if self._reading else [self.path]
        return [AssemblyNames(path, self.trees) for path in paths]

    def _is_defined(self, name: str) -> bool:
        """The tree also knows what stands in a skipped arm, or in a macro that is never called."""
        if self._definitions and name in self._definitions:
            return True
        return any(symbol.name == name for symbol in self._symbols)

    def _spelled_anywhere(self, name: str) -> list[Mention]:
        is_function = self._reading is not None and name in self._reading.functions
        return [
            mention
            for file in self._files
            for mention in file.spelled(name, range(len(file.tree.lines)))
            # The metadata's `.name` is also the key of each argument's name.
            if is_function or file.node_at(*mention.span[1:3]).type != "metadata_text"
        ]


def _paths_of(reading: Reading) -> list[str]:
    included = (path for path, text in reading.files.items() if text is not None)
    return list(dict.fromkeys((reading.path, *included)))


def _is_symbol(name: str) -> bool:
    """Whether the grammar reads it as one plain name, and not as a register or a number."""
    tree = SyntaxTree("amdgpu_asm", [f"i {name}"])
    leaf = tree.root_at(0).descendant_for_point_range((0, 2), (0, 3))
    is_one_word = leaf is not None and leaf.type == "identifier" and tree.text(leaf) == name
    return is_one_word and "\\" not in name and name != "."
