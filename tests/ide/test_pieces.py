"""A large buffer is parsed in pieces, and must answer as one tree of it would."""

from contextlib import contextmanager
from pathlib import Path
from random import Random
from unittest.mock import patch

import pytest

from mir.samples import DUMP
from waitlens_engine.base import pieces, tree
from waitlens_engine.base.changes import LineChange
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.session import Session

ROOT = Path(__file__).parents[2]
ASSEMBLY = [*sorted(ROOT.glob("tests/asm/samples/*.s")), *sorted(ROOT.glob("examples/*.s"))]
SAMPLES = {
    "asm": [path.read_text() for path in ASSEMBLY],
    "mir": [DUMP, *(path.read_text() for path in sorted(ROOT.glob("examples/*.mir")))],
}
PASTED = {
    "asm": [
        ["/* a", "hidden:", "*/ shown: s_nop 0 /* b */ /* c", "*/"],
        ["//*****", '.ascii "/*"', "; /* .amdgpu_metadata", "# /*", "later:", "s_nop 1"],
        [".amdgpu_metadata", "key: /*", ".end_amdgpu_metadata", ".set fresh, 1"],
        [],
    ],
    "mir": [["---", "name: fresh", "body: |", "  bb.7:", "    S_BRANCH %bb.7", "..."], []],
}


@contextmanager
def in_pieces():
    with (
        patch.object(tree, "MOST_LINES_PARSED_WHOLE", 0),
        patch.object(pieces, "_ASSEMBLY_PIECE_LINES", 7),
    ):
        yield


def answers(analysis, syntax):
    written, lines = analysis.written("k", lambda path: syntax), syntax.lines
    places = [(line, len(lines[line]) // 2) for line in range(0, len(lines), 3)]
    return [
        written.symbols(),
        written.tokens(0, len(lines)),
        written.tokens(len(lines) // 2, len(lines) // 2 + 9),
        [written.definitions(*place) for place in places],
        [written.completions(*place)[:3] for place in places],
        [(mention := written.mention_at(*place)) and written.mentions(mention) for place in places],
    ]


@pytest.mark.parametrize(
    ("language", "number"), [(name, n) for name in SAMPLES for n in range(len(SAMPLES[name]))]
)
def test_pieces_answer_as_the_whole_tree_does(language, number):
    text, random, grammar = SAMPLES[language][number], Random(number), f"amdgpu_{language}"
    syntax, session = SyntaxTree(grammar, text.split("\n")[:300]), Session("k", Host(), language)
    for _ in range(4):
        lines = syntax.lines
        analysis = session.analyze(lines, Options(mcpu="gfx942"))
        expected = answers(analysis, SyntaxTree(grammar, lines))
        with in_pieces():
            assert answers(analysis, syntax) == expected
        markers = [n for n, line in enumerate(lines) if line == "---" or language == "asm"]
        first, new = random.choice(markers or [0]), random.choice(PASTED[language])
        change = LineChange(first, first, first + len(new))
        syntax = syntax.edited([*lines[:first], *new, *lines[first:]], change)


def test_an_edit_reads_only_its_own_piece_again():
    def read(syntax, root, first):
        firsts.append(first)
        return root.named_child_count

    lines, firsts = ["s_nop 0"] * 70, []
    with in_pieces():
        before = SyntaxTree("amdgpu_asm", lines)
        assert [count for _, count in before.readings(read)] == [7] * 10
        firsts.clear()
        after = before.edited([*lines[:30], *lines[31:]], LineChange(30, 31, 30))
        assert sum(count for _, count in after.readings(read)) == 69
    assert firsts == [28]


def test_a_question_about_one_line_of_a_large_buffer_parses_only_its_statement():
    lines = [*["s_nop 0"] * tree.MOST_LINES_PARSED_WHOLE, "s_nop /*", "*/ 1", "s_endpgm"]
    root = SyntaxTree("amdgpu_asm", lines).root_at(len(lines) - 2)
    assert (root.start_point.row, root.end_point.row) == (len(lines) - 3, len(lines) - 1)
