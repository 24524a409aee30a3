"""Evaluates an instruction's operands."""

from __future__ import annotations

import re

from waitlens_engine.asm.errors import ReadError
from waitlens_engine.asm.expand.symbols import Symbols
from waitlens_engine.asm.syntax.operand_parser import Branch, Parsed, Tree
from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.ir.operands import Address, Operand
from waitlens_engine.isa import registers
from waitlens_engine.isa.targets import Target

_NUMBERED = re.compile(r"([vsa]|acc|ttmp)(\d{1,9})(\.[lh])?")
_BANKS = {"v": "v", "s": "s", "a": "a", "acc": "a", "ttmp": "ttmp"}
_HALVES = {".l": registers.LOW_HALVES, ".h": registers.HIGH_HALVES}
_NAMED = registers.SPECIAL | {
    "src_scc": registers.SCC,
    "vccz": registers.VCC,
    "src_vccz": registers.VCC,
    "execz": registers.EXEC,
    "src_execz": registers.EXEC,
}
_NEGATABLE = "glc slc dlc scc sc0 sc1 nt nv lds gds tfe lwe offen idxen addr64 clamp unorm da r128 "
_NEGATABLE += "a16 d16 g16 high done compr vm row_en scale_offset"
_KEYWORDS = {
    *(prefix + word for word in _NEGATABLE.split() for prefix in ("", "no")),
    *(f"{space}_{end}" for space in ("shared", "private") for end in ("base", "limit")),
    *("off", "null", "row_mirror", "row_half_mirror", "pops_exiting_wave_id", "lds_direct"),
    *("p0", "p10", "p20", "prim", "matrix_a_reuse", "matrix_b_reuse"),
}
_FAMILIES = ("src_", "attr", "mrt", "pos", "param", "dual_src_blend")
_OF_A_FAMILY = lazy_pattern(r"src_\w+|attr\d+\.[xyzw]|mrt[0-7z]|pos\d|param\d+|dual_src_blend\d")
_COUNT = re.compile(r"\w+cnt(_sat)?|depctr_\w+|(inst_)?offset\d?|wait_\w+|dmask")
"""Modifiers that take only a number."""
_WRAPPERS = ("neg", "abs", "sext", "lit", "lit64")


def _is_keyword(name: str) -> bool:
    if name.startswith(_FAMILIES):
        return _OF_A_FAMILY.fullmatch(name) is not None
    return name in _KEYWORDS


class OperandEvaluator:
    def __init__(self, symbols: Symbols, target: Target) -> None:
        self.symbols = symbols
        vgprs = 1024 if target.has("1024-addressable-vgprs") else 256
        self._bank_sizes = {"v": vgprs, "s": 106, "a": 256, "ttmp": 16}

    def operands(self, text: str, parsed: tuple[Parsed, ...]) -> tuple[Operand, ...]:
        return tuple([self._top_operand(text, part) for part in parsed])

    def _top_operand(self, text: str, part: Parsed) -> Operand:
        tree, start, end = part
        if isinstance(tree, str) and _is_keyword(name := tree.lower()):
            # After a comma, a symbol may bear a modifier's name.
            follows_comma = text[:start].rstrip()[-1:] in ("", ",")
            if name in ("off", "null") or not (follows_comma and self._is_symbol(tree)):
                return Operand(tree, _NAMED.get(name, 0), name=name)
        return self._operand(tree, text[start:end])

    def _is_symbol(self, name: str) -> bool:
        return not isinstance(self.symbols.table.get(name), Address | None)

    def _operand(self, tree: Tree, written: str) -> Operand:
        if isinstance(tree, str):
            return self._named_register(tree) or self._expression(tree, written)
        if isinstance(tree, int):
            return self._expression(tree, written)
        kind, text, children = tree
        if kind == "register_range":
            return self._register_range(text, children)
        if kind == "list":
            return self._list(children)
        if kind == "literal" and text[0] != '"':
            self.symbols.value(tree)
            return Operand(text)
        if kind == "modifier" or (kind == "call" and text.lower() not in (*_WRAPPERS, "max", "or")):
            return self._modifier(tree)
        if kind == "absolute_value":
            return self._wrapped("|{}|", children[0])
        if kind == "call" and text.lower() in _WRAPPERS and len(children) == 1:
            return self._wrapped(text.lower() + "({})", children[0])
        if kind == "unary_expression" and text == "-" and self._is_plain_source(children[0]):
            return self._wrapped("-{}", children[0])
        return self._expression(tree, written)

    def _is_plain_source(self, tree: Tree) -> bool:
        """Whether a minus before it is a source modifier, and no arithmetic."""
        if isinstance(tree, str):
            return self._named_register(tree) is not None or tree.startswith("src_")
        kinds = ("register_range", "absolute_value", "literal")
        return isinstance(tree, Branch) and (tree.kind in kinds or tree.text in _WRAPPERS)

    def _wrapped(self, form: str, tree: Tree) -> Operand:
        inner = self._operand(tree, "")
        value = inner.value if form.startswith("lit") else None
        return inner._replace(text=form.format(inner.text), value=value)

    def _expression(self, tree: Tree, written: str) -> Operand:
        value = self.symbols.value(tree)
        if isinstance(value, int):
            spelled = str(value) if value < 1 << 16 else hex(value)
            return Operand(written if isinstance(tree, int) and written else spelled, value=value)
        return Operand(written or (value.label if value else "?"), address=value)

    def _named_register(self, written: str) -> Operand | None:
        name = written.lower()
        match = _NUMBERED.fullmatch(name)
        if not (match or name in _NAMED) or (name != written and self._is_symbol(written)):
            return None
        if match is None:
            return Operand(name, _NAMED[name])
        return self._registers(match[1], int(match[2]), int(match[2]), match[3] or "")

    def _register_range(self, bank: str, children: tuple[Tree, ...]) -> Operand:
        if bank.lower() not in _BANKS:
            raise ReadError(f"`{bank}` is no kind of register")
        half = ""
        if isinstance(last := children[-1], Branch) and last.text in _HALVES:
            half, children = last.text, children[:-1]
        numbers = [self.symbols.constant(child, "a register's number") for child in children]
        return self._registers(bank.lower(), numbers[0], numbers[-1], half)

    def _registers(self, spelling: str, first: int, last: int, half: str) -> Operand:
        bank = _BANKS[spelling]
        text = f"{bank}{first}{half}" if first == last >= 0 else f"{bank}[{first}:{last}]"
        size = self._bank_sizes[bank]
        if first > last:
            raise ReadError(f"`{text}` ends before it starts")
        if first < 0 or last >= size:
            raise ReadError(
                f"`{text}` is out of range: they go from `{bank}0` to `{bank}{size - 1}`"
            )
        bits = registers.run(bank, first, last - first + 1)
        return Operand(text, bits & _HALVES[half] if half else bits)

    def _list(self, children: tuple[Tree, ...]) -> Operand:
        members = [self._operand(child, "") for child in children]
        everything = 0
        for member in members:
            everything |= member.registers
        text = ", ".join(member.text for member in members)
        return Operand(f"[{text}]", everything, members=tuple(m.registers for m in members))

    def _modifier(self, tree: Branch) -> Operand:
        name, trees = tree.text.lower(), tree.children
        form = "{}({})" if tree.kind == "call" else "{}:{}"
        only = trees[0] if len(trees) == 1 else None
        if isinstance(only, Branch) and only.kind == "list":
            form, trees = "{}:[{}]", only.children
        arguments: tuple[int | str, ...]
        is_call = isinstance(only, Branch) and only.kind == "call" and only.text == "swizzle"
        if _COUNT.fullmatch(name) and not is_call:
            if only is None:
                raise ReadError(f"`{name}` takes one number")
            arguments = (self.symbols.constant(only, f"`{name}`"),)
        else:
            arguments = tuple(map(self._argument, trees))
        value = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], int) else None
        text = form.format(name, ",".join(map(str, arguments)))
        return Operand(text, 0, value, name, arguments)

    def _argument(self, tree: Tree) -> int | str:
        if isinstance(tree, Branch) and tree.kind == "literal":
            return tree.text
        if isinstance(tree, Branch) and tree.kind == "call" and tree.text == "swizzle":
            return f"swizzle({','.join(str(self._argument(child)) for child in tree.children)})"
        if isinstance(tree, str) and not self._is_symbol(tree):
            return tree
        return self.symbols.constant(tree, "a modifier's argument")
