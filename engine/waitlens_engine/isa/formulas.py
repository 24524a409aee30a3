"""Parses the formulas of `arithmetic`. Loading Python's own parser would slow every start."""

from __future__ import annotations

from functools import cache

from waitlens_engine.isa.arithmetic import Formula, Operator

_SHORTHANDS = {
    "signed": "x + 0x80000000",  # This maps the signed order onto the unsigned one.
    "short": "shift_signed(x << 16, 16)",
    "u24": "x & 0xFFFFFF",
    "i24": "shift_signed(x << 8, 8)",
    "u16": "x & 0xFFFF",
    "ones": "(1 << x) - 1",
}
# Each with Python's precedence.
_BINARY = {
    "|": (1, Operator.OR),
    "^": (2, Operator.XOR),
    "&": (3, Operator.AND),
    "<<": (4, Operator.SHIFT_LEFT),
    ">>": (4, Operator.SHIFT_RIGHT),
    "+": (5, Operator.ADD),
    "-": (5, Operator.SUBTRACT),
    "*": (6, Operator.MULTIPLY),
}
_RELATIONS = ("==", "!=", "<", "<=", ">", ">=")
_SPACED = str.maketrans({mark: f" {mark} " for mark in "(),~"})
_END = "end of the formula"


@cache
def parsed(formula: str) -> Formula:
    """Its binary operators have spaces around them."""
    return _FormulaParser(formula, {}).up_to(_END)


class _FormulaParser:
    def __init__(self, formula: str, bound: dict[str, Formula]) -> None:
        self._tokens = [_END, *reversed(formula.translate(_SPACED).split())]
        self._bound = bound

    def up_to(self, closer: str) -> Formula:
        formula = self._choice()
        if not self._takes(closer):
            raise ValueError(f"`{self._tokens[-1]}` is not part of a formula")
        return formula

    def _takes(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _choice(self) -> Formula:
        chosen = self._comparison()
        if not self._takes("if"):
            return chosen
        return Operator.SELECT, (self.up_to("else"), chosen, self._choice())

    def _comparison(self) -> Formula:
        left = self._binary(1)
        if self._tokens[-1] not in _RELATIONS:
            return left
        relation, right = self._tokens.pop(), self._binary(1)
        sides = (right, left) if relation in (">", "<=") else (left, right)
        outcome = Operator.EQUAL if relation in ("==", "!=") else Operator.LESS, sides
        return (Operator.SUBTRACT, (1, outcome)) if relation in ("!=", "<=", ">=") else outcome

    def _binary(self, weakest: int) -> Formula:
        left = self._term()
        while self._tokens[-1] in _BINARY and _BINARY[self._tokens[-1]][0] >= weakest:
            precedence, operator = _BINARY[self._tokens.pop()]
            left = operator, (left, self._binary(precedence + 1))
        return left

    def _term(self) -> Formula:
        token = self._tokens.pop()
        if token == "~":
            return Operator.SUBTRACT, (0xFFFFFFFF, self._term())
        if token == "(":
            return self.up_to(")")
        if not token.isidentifier():
            return int(token, 0)
        if not self._takes("("):
            return self._bound.get(token, token)
        if token in _SHORTHANDS:
            return _FormulaParser(_SHORTHANDS[token], {"x": self.up_to(")")}).up_to(_END)
        arguments = [self._choice()]
        while not self._takes(")"):
            self._takes(",")
            arguments.append(self._choice())
        return Operator(token), tuple(arguments)
