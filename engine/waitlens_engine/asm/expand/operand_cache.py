"""Evaluates equal operands once, and keeps them until a symbol that they read changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from waitlens_engine.asm.expand import register_counts
from waitlens_engine.asm.expand.operands import OperandEvaluator
from waitlens_engine.asm.expand.symbols import Definition, Symbols
from waitlens_engine.asm.syntax import operand_parser
from waitlens_engine.asm.syntax.operand_parser import Parsed
from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.ir.operands import Operand
from waitlens_engine.isa.targets import Target

Evaluated: TypeAlias = tuple[tuple[Operand, ...], tuple[str, ...]]
"""Some operands, and the symbols that they read."""
PlainLine: TypeAlias = tuple[str, tuple[Operand, ...], tuple[str, ...]]
"""A mnemonic, its operands, and the symbols that they and it depend on."""

SHADOWING = "macro "
"""Starts the symbol table's entry that says a macro is named like an instruction."""
_HERE = lazy_pattern(r"(?<![\w.$\]])\.(?![\w.$])")


def mentions_here(text: str) -> bool:
    return "." in text and _HERE.search(text) is not None


def is_volatile(text: str) -> bool:
    """Whether it reads a symbol that changes with every instruction."""
    return "." in text and (mentions_here(text) or register_counts.mentions_count(text))


class _Evaluations:
    """What holds until a symbol changes. It stands apart, so that `Symbols` closes no cycle."""

    def __init__(self) -> None:
        self.known: dict[str, Evaluated] = {}
        """Whole texts and their pieces. None of them is volatile."""
        self.plain_lines: dict[str, PlainLine] = {}
        self.plain_mnemonics: dict[str, tuple[str, tuple[str]]] = {}
        """Each in lower case, with its entry that starts with `SHADOWING`."""
        self.read: set[str] = set()
        self._dependents: dict[str, list[str]] = {}
        self._unindexed: list[str] = []
        """Texts that are not yet among the dependents, since few files assign a symbol twice."""

    def keep(self, text: str, evaluated: Evaluated) -> Evaluated:
        self.known[text] = evaluated
        if evaluated[1]:
            self._unindexed.append(text)
        return evaluated

    def forget(self, symbol: str) -> None:
        if symbol in self.read:
            self.read.remove(symbol)
            self.plain_lines.clear()
            self.plain_mnemonics.pop(symbol.removeprefix(SHADOWING), None)
            for text in self._unindexed:
                for name in self.known[text][1]:
                    self._dependents.setdefault(name, []).append(text)
            self._unindexed.clear()
            for text in self._dependents.pop(symbol, ()):
                self.known.pop(text, None)


class OperandCache:
    """Equal texts give the very same tuple, so later stages can keep their work by its identity.

    A new text is mostly made of pieces, between commas, that earlier ones have had too.
    """

    def __init__(self, initial: Mapping[str, Definition], target: Target) -> None:
        kept = _Evaluations()
        self.forget, self._keep, self._read = kept.forget, kept.keep, kept.read
        self._known = kept.known
        self.plain_lines, self.plain_mnemonics = kept.plain_lines, kept.plain_mnemonics
        self.offsets: dict[str, tuple[Operand]] = {}
        self.symbols = Symbols(initial, kept.forget)
        self._evaluator = OperandEvaluator(self.symbols, target)

    def evaluate(self, text: str) -> tuple[Operand, ...]:
        if is_volatile(text):
            return self._evaluator.operands(text, operand_parser.parse(text))
        operands, symbols = self._known.get(text) or self._keep(text, self.by_pieces(text))
        self.symbols.table.consulted.update(symbols)
        return operands

    def by_pieces(self, text: str) -> Evaluated:
        """For a text that is not volatile. The caller notes the symbols as consulted."""
        known = self._known
        operands: tuple[Operand, ...] = ()
        symbols: tuple[str, ...] = ()
        for piece in text.split(","):
            evaluated = known.get(piece) or self._piece(piece)
            if evaluated is None:
                return known.get(text) or self._whole(text, operand_parser.parse(text))
            operands += evaluated[0]
            symbols += evaluated[1]
        return operands, symbols

    def offset(self, text: str) -> tuple[Operand] | None:
        """The modifier `offset:` with this text after it, if that is one decimal number."""
        digits = text.rstrip()
        if not (digits.isdigit() and digits.isascii()) or digits[0] == "0" or len(digits) > 9:
            return None
        value = int(digits)
        found = self.offsets[text] = (Operand(f"offset:{digits}", 0, value, "offset", (value,)),)
        return found

    def note_mnemonic(self, word: str, name: str) -> tuple[str, tuple[str]]:
        self._read.add(SHADOWING + word)
        found = self.plain_mnemonics[word] = name, (SHADOWING + word,)
        return found

    def _piece(self, piece: str) -> Evaluated | None:
        """None if it cannot be parsed alone, as when its comma stands between brackets."""
        if (text := piece.strip()) != piece:
            evaluated = self._known.get(text) or self._piece(text)
            return evaluated and self._keep(piece, evaluated)
        parsed = operand_parser.try_parse(piece)
        return None if parsed is None else self._whole(piece, parsed)

    def _whole(self, text: str, parsed: tuple[Parsed, ...]) -> Evaluated:
        table = self.symbols.table
        earlier, table.consulted = table.consulted, set()
        try:
            operands = self._evaluator.operands(text, parsed)
        finally:
            symbols, table.consulted = table.consulted, earlier
            earlier.update(symbols)
        self._read.update(symbols)
        return self._keep(text, (operands, tuple(symbols)))
