"""Each short cut around the grammar gives what the grammar does.

test_versions.py does the same for the run of plain lines as a whole.
"""

from random import Random

from asm.programs import Writer, damaged
from asm.reading import SAMPLES
from waitlens_engine.asm.syntax import line_parser, operand_parser
from waitlens_engine.asm.syntax.lexing import assigned_in, head_of, without_comments


def lines():
    random = Random(0)
    texts = [*SAMPLES.values(), *(Writer(Random(seed)).program() for seed in range(10))]
    texts += [damaged(text, random) for text in texts * 10]
    whole = {without_comments(line)[0] for text in texts for line in text.split("\n")}
    return sorted(whole | {line[: random.randrange(len(line) + 1)] for line in sorted(whole)})


LINES = lines()


def test_plain_statements():
    taken = [line for line in LINES if line_parser.by_short_cut(line)]
    assert len(taken) > 1000
    for line in taken:
        assert line_parser.by_short_cut(line) == line_parser.by_grammar(line), line


def test_the_first_word_and_the_assigned_name():
    for line in LINES:
        parsed = line_parser.by_grammar(line)
        if parsed.kind in ("word", "assignment") and not parsed.labels and "\\" not in parsed.name:
            assert head_of(line)[0] == parsed.name, line
            assert parsed.kind == "word" or assigned_in(line) == parsed.name, line


def test_plain_operands():
    pieces = {piece.strip() for line in LINES for piece in head_of(line)[1].split(",")}
    pieces |= {"acc[a+0:a+0x1f]", "v[s1]", "0", "vcc+1", "s[1:2+_x]", "a+1+b", "v[0+1]", "1+v1"}
    pieces |= {
        "0xFF00",
        "010",
        "0x",
        "0x1g",
        "1f",
        "a++1",
        "a+",
        "v[+1]",
        "1_0",
        "+".join("a" * 12),
    }
    taken = [piece for piece in sorted(pieces) if operand_parser.by_short_cut(piece)]
    assert len(taken) > 100
    for piece in taken:
        assert operand_parser.by_short_cut(piece) == operand_parser.by_grammar(piece), piece
