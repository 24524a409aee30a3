"""Seeded damage to macros, conditions, repeats and expressions, as the assembly reader sees it."""

from unittest.mock import patch

from asm.programs import Writer, damaged
from asm.reading import SAMPLES, Files, everything, read
from waitlens_engine.asm import errors
from waitlens_engine.asm.choice.chooser import TargetChooser
from waitlens_engine.asm.expand import assembler
from waitlens_engine.asm.reader import Reader
from waitlens_engine.base.options import Options
from waitlens_engine.base.source import Span, split_lines
from waitlens_engine.isa.targets import target_named


def edit_source(random):
    """Compares with a fresh reader, and with one that takes no short cut through plain lines."""
    reader = Reader("k.s", Files())
    original = text = random.choice([Writer(random).program(12)] * 10 + [*SAMPLES.values()])
    with patch.object(errors, "MOST_EXPANDED_LINES", 5000):
        for _ in range(15):
            text = original if random.random() < 0.2 else damaged(text, random)
            program = reader.read(split_lines(text), Options(), target_named("gfx942"))
            assert everything(program) == everything(read(text)), ascii(text)
            with patch.object(assembler, "read_plain_lines", lambda *_: False):
                assert everything(program) == everything(read(text)), ascii(text)
            assert len(set(program.passages)) == len(program.passages)
            _ask_everything(program, random)


def _ask_everything(program, random):
    """Views must not fail on any text either."""
    lines = program.lines("k.s")
    TargetChooser("k.s", Files()).choose(lines, Options())
    line = random.randrange(len(lines))
    program.assignment_in_effect(random.choice(["left", "x", "base"]), "k.s", line)
    program.source_of(Span("k.s", line, 0, 0))
    for arm in program.arms[:20]:
        assert arm.lines.stop <= len(program.lines(arm.path))
        program.code_of(arm)
    assert all(place.spans for place in program.fixed_places)
    for passage, statement in program.statements_at("k.s", line, line + 3)[:20]:
        span = program.span(passage, statement, 0)
        assert 0 <= span.start <= span.end <= len(program.text(span.path, span.line))
        program.statement_after(passage, statement, 4)
