"""The arithmetic that leads to LDS addresses, against plain Python."""

import random

import pytest

from waitlens_engine.analysis.values import terms
from waitlens_engine.analysis.values.lanes import Lanes
from waitlens_engine.analysis.values.lanes_traits import Birthplace, Spread, Unknown, unknown
from waitlens_engine.analysis.values.terms import FOLDING, ONES, WORD, Leaf, signed
from waitlens_engine.isa.arithmetic import Operator, arithmetic_table
from waitlens_engine.isa.formulas import parsed

EDGES = (0, 1, 3, 4, 16, 31, 32, 33, 63, 0xFF, 0xFF00, 0xFFFF, 0x80000000, ONES)


def field(value, first, width):
    bits = value >> first & (1 << width) - 1
    return bits - (bits >> width - 1 << width) if width else 0


MEANINGS = {
    "s_lshl_b64": lambda a, b, c: a << b % 64,
    "s_lshr_b64": lambda a, b, c: a >> b % 64,
    "v_lshlrev_b64": lambda a, b, c: b << a % 64,
    "v_lshrrev_b64": lambda a, b, c: b >> a % 64,
    "s_bfm_b64": lambda a, b, c: (1 << a % 64) - 1 << b % 64,
    "s_mul_u64": lambda a, b, c: a * b,
    "v_add_u64": lambda a, b, c: a + b,
    "v_mad_u64_u32": lambda a, b, c: a % WORD * (b % WORD) + c,
    "v_mul_hi_i32": lambda a, b, c: signed(a % WORD) * signed(b % WORD) >> 32,
    "v_alignbit_b32": lambda a, b, c: (a << 32 | b % WORD) >> c % 32,
    "v_bfe_i32": lambda a, b, c: field(signed(a % WORD), b % 32, c % 32),
    "s_bfe_i32": lambda a, b, c: field(signed(a % WORD), b % 32, (b >> 16) % 128),
    "s_ff1_i32_b32": lambda a, b, c: (a % WORD & -a).bit_length() - 1,
}


def computed(formula, names):
    if isinstance(formula, tuple):
        return FOLDING[formula[0]](*(computed(part, names) for part in formula[1]))
    return formula if isinstance(formula, int) else names[formula]


@pytest.mark.parametrize("operation", MEANINGS)
def test_a_formula_computes_what_its_instruction_does(operation):
    rng, row = random.Random(operation), arithmetic_table()[operation]
    for _ in range(300):
        given = [rng.choice([*EDGES, rng.getrandbits(64), rng.getrandbits(64)]) for _ in "abc"]
        if operation == "s_bfe_i32":
            given[1] = rng.choice([0, 1, 8, 31, 32]) << 16 | rng.randrange(32)
        names = {name: value % WORD for name, value in zip("abc", given, strict=True)}
        names |= {f"{name}_hi": value >> 32 for name, value in zip("abc", given, strict=True)}
        meant = MEANINGS[operation](*given)
        names["r"] = computed(parsed(row.result), names)
        assert names["r"] == meant % WORD, given
        if row.result_hi:
            assert computed(parsed(row.result_hi), names) == meant >> 32 & ONES, given


LANEWISE = [each for each in FOLDING if each not in (Operator.PERMUTE, Operator.BITWISE)]


@pytest.mark.parametrize("seed", range(60))
def test_no_rule_for_partly_known_values_changes_a_value(seed):
    """Each expression is computed twice: with symbols, and with numbers in their place."""
    rng, lanes = random.Random(seed), Lanes(2, 32)
    tables = lanes.tables
    numbers = {}
    for index, spread in enumerate([Spread.NOWHERE, Spread.NOWHERE, Spread.BY_LANE]):
        drawn = [rng.choice([*EDGES, rng.getrandbits(32)]) for _ in range(64)]
        symbol = unknown(Unknown(index, Birthplace(0, 0, 0), spread))
        numbers[symbol] = tables.of_lanes(drawn) if spread else drawn[0]
    known = [tables.of_lanes(list(range(64))), tables.of_waves([0, 256]), *EDGES]

    def number_for(value):
        done = dict(numbers)
        for term in terms.parts_first(value, done):
            parts = [done.get(part, part) for part in term.arguments]
            if term.operator is Operator.ADD:
                done[term] = lanes.sum(term.detail[0], zip(parts, term.detail[1], strict=True))
            else:
                done[term] = (
                    term if term.operator is Leaf.TABLE else tables.fold(term.operator, parts)
                )
        return done.get(value, value)

    pool = list(numbers)
    for _ in range(120):
        operator = rng.choice([*LANEWISE, *[Operator.AND, Operator.OR, Operator.ADD] * 3])
        arity = {Operator.COUNT_BITS: 1, Operator.ABSOLUTE: 1, Operator.REVERSE: 1}.get(operator, 2)
        arguments = [rng.choice(rng.choice([pool, pool[-4:], known])) for _ in range(arity)]
        if operator in (Operator.SELECT, Operator.MASKED):
            arguments.insert(0, lanes.apply(Operator.LESS, rng.choice(pool), rng.choice(known)))
        result = lanes.apply(operator, *arguments)
        meant = tables.fold(operator, list(map(number_for, arguments)))
        assert number_for(result) == meant, (operator, arguments)
        bound = lanes.traits(result).bound
        assert tables.fold(Operator.OR, [meant, bound]) == bound, (operator, arguments)
        pool.append(result)


def test_a_branch_on_a_masked_value_turns_on_a_comparison():
    lanes = Lanes(2, 64)
    x, y = (unknown(Unknown(name, Birthplace(0, 0, 0), Spread.NOWHERE)) for name in "xy")
    by_wave = lanes.apply(Operator.MASKED, lanes.tables.of_waves([1, 0]), x, y)
    assert lanes.apply(Operator.EQUAL, by_wave, 0).operator is Operator.MASKED
    assert lanes.test_of(by_wave) == (terms.apply(Operator.EQUAL, by_wave, 0), 0, 1)
    assert lanes.test_of(7) == 1
