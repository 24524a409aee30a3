"""Editors parse whole files, which the reader never does."""

from pathlib import Path
from random import Random

import pytest
from tree_sitter import Language, Parser, Query, QueryCursor

from asm.programs import Writer
from asm.reading import SAMPLES
from waitlens_grammars import amdgpu_asm

LANGUAGE = Language(amdgpu_asm.language())
HIGHLIGHTS = Path(__file__).parents[2] / "grammars/amdgpu_asm/queries/highlights.scm"


def parse(text):
    return Parser(LANGUAGE).parse(text.encode()).root_node


def captures(text):
    found = QueryCursor(Query(LANGUAGE, HIGHLIGHTS.read_text())).captures(parse(text))
    return {(name, node.text.decode()) for name, nodes in found.items() for node in nodes}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_parses_with_any_line_ends(name):
    text = SAMPLES[name]
    assert not parse(text).has_error
    assert not parse("\ufeff" + text.replace("\n", "\r\n").rstrip()).has_error


def test_generated_source_parses():
    assert not any(parse(Writer(Random(seed)).program()).has_error for seed in range(10))


@pytest.mark.parametrize(
    "line",
    [
        "ds_read_b64 v[base+2:base+3], v[4] offset:16*(n+1)",
        "s_waitcnt vmcnt(0) & lgkmcnt(1)",
        "v_dual_mov_b32 v0, -|v1| :: v_dual_mov_b32 v1, 0 op_sel:[0,1]",
        '.include "a.inc"',
        ".macro m a:req, b=(1+2)",
        "x = 1 + 2",
    ],
)
def test_a_half_typed_line_spares_the_next(line):
    for length in range(len(line)):
        found = captures(f"k:\n{line[:length]}\ns_mov_b32 s9, 7\ns_endpgm\n")
        assert {("function.call", "s_mov_b32"), ("variable.builtin", "s9")} <= found, line[:length]


def test_highlights():
    assert captures("l: s_waitcnt vmcnt(0) ; why\n.rept n\nv_nop v[1] glc\n") >= {
        ("label", "l:"),
        ("keyword.coroutine", "s_waitcnt"),
        ("function.builtin", "vmcnt"),
        ("comment", "; why"),
        ("keyword.repeat", ".rept"),
        ("variable.builtin", "v"),
        ("property", "glc"),
    }
