"""How findings speak of the path to a hazard, and of the condition that it needs."""

from __future__ import annotations

from itertools import pairwise

from waitlens_engine.analysis.calls.flow import Node
from waitlens_engine.analysis.counters.fixpoint import FunctionModel
from waitlens_engine.analysis.model import ProgramModel
from waitlens_engine.analysis.values import ranges
from waitlens_engine.analysis.values.constraints import Constraint, possible_values
from waitlens_engine.analysis.values.ranges import Ranges
from waitlens_engine.analysis.values.terms import WORD, Term, Value, register_of, signed
from waitlens_engine.base.findings import Related
from waitlens_engine.isa import registers
from waitlens_engine.isa.arithmetic import Operator
from waitlens_engine.isa.opcodes import Transfer

_MOST_DECISIONS = 12
_MOST_CLAUSES = 3
_MOST_LISTED = 3
_NEGATIVE = WORD // 2
_UNNAMED = registers.SCC | registers.EXEC | registers.VCC | registers.VECTOR
_TRANSFERS = {
    Transfer.BRANCH: "this branch is taken",
    Transfer.JUMP: "this jump is made",
    Transfer.CALL: "this call is made",
}


def decisions(model: ProgramModel, path: list[Node]) -> list[Related]:
    found = []
    for node, successor in pairwise(path):
        if node.forks:
            words = (
                f"this branch is {'taken' if successor.index == node.branch_to else 'not taken'}"
            )
        elif node.code.transfer in _TRANSFERS:
            words = _TRANSFERS[node.code.transfer]
        else:
            continue
        found.append(Related(model.span(node.code.instructions[-1]), f"then {words}"))
    half = _MOST_DECISIONS // 2
    if (left_out := len(found) - _MOST_DECISIONS) > 0:
        summary = Related(found[half].span, f"then {left_out} more branches, from this one on")
        found[half:-half] = [summary]
    return found


def in_words(function: FunctionModel, constraint: Constraint) -> str:
    """Such as "`s50` is 1 and `s12` is at least 3". What has no plain name is left out."""
    claims: dict[str, tuple[int, str]] = {}
    for term, wanted in constraint.items():
        allowed = ranges.intersection(wanted, possible_values(term))
        subject, claim = _clause(function, term, allowed)
        # Two values may have stood in one register, and the reader is told of the narrower.
        if subject and claim:
            told = ranges.size(allowed), claim
            claims[subject] = min(claims.get(subject, told), told)
    clauses = [f"{subject} {claim}" for subject, (_, claim) in claims.items()]
    return " and ".join(clauses[:_MOST_CLAUSES])


def _clause(function: FunctionModel, term: Term, allowed: Ranges) -> tuple[str, str]:
    holds = not ranges.holds(allowed, 0)
    match term.operator, tuple(map(_name_of, term.arguments)), term.arguments:
        case Operator.AND, (name, _), (_, int(mask)) if name and mask.bit_count() == 1:
            return f"bit {mask.bit_length() - 1} of {name}", f"is {int(holds)}"
        case Operator.EQUAL, (left, right), _ if left and right and left != right:
            verb = "equals" if holds else "differs from"
            return min(left, right), f"{verb} {max(left, right)}"
        case Operator.LESS, (left, right), _ if left and right and left != right:
            return left, f"is {'less than' if holds else 'at least'} {right}"
    name, numbers = _name_of(term) or _tested_register(function, term), _numbers(allowed)
    return name, numbers and f"is {numbers}"


def _name_of(value: Value) -> str:
    register = register_of(value)
    return f"`{registers.names(register)}`" if register & ~_UNNAMED else ""


def _tested_register(function: FunctionModel, term: Term) -> str:
    """The register that holds a computed value, where a branch first depends on it."""
    node = function.branches.first_tested_in.get(term)
    if node is None:
        return ""
    end = len(node.code.instructions) - 1
    test = node.code.values.last_writer(end, registers.SCC)
    touched = node.code.instructions[test].touches & ~_UNNAMED if test >= 0 else 0
    for register in registers.each(touched):
        if function.branches.values.before(node.index, test + 1, register) is term:
            return f"`{registers.names(register)}`"
    return ""


def _numbers(allowed: Ranges) -> str:
    for prefix, listed in (("", allowed), ("not ", ranges.complement(allowed))):
        if 0 < ranges.size(listed) <= (_MOST_LISTED if len(listed) > 2 else 1):
            each = (n for start, stop in ranges.intervals(listed) for n in range(start, stop))
            return prefix + " or ".join(map(str, sorted(map(signed, each))))
    match allowed:
        case (start, stop) if (start, stop) == (_NEGATIVE, WORD):
            return "negative"
        case (start, stop) if stop in (_NEGATIVE, WORD):
            return f"at least {start}"
        case (0, stop):
            return f"less than {stop}"
        case (0, stop, start, end) if (start, end) == (_NEGATIVE, WORD):
            return f"less than {stop}"
        case (start, stop):
            return f"{start} to {stop - 1}"
    return ""
