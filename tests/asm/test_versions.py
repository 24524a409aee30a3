"""A reader that has seen other versions gives what a fresh one does."""

import gc
import weakref
from random import Random

import pytest

from asm.reading import SAMPLES, Files, everything, listing, problems, read, statements
from tools import needs
from waitlens_engine.asm.reader import Reader
from waitlens_engine.asm.syntax import line_parser, operand_parser
from waitlens_engine.base.options import CancelledError, Options
from waitlens_engine.base.source import split_lines
from waitlens_engine.isa.targets import target_named

BLOCKS = "".join(f"base = {n % 9}\nl{n}:\nv_mov_b32 v[base], {n}\nnap\n" for n in range(50))
LONG = f".macro nap\ns_nop 1\n.endm\n{BLOCKS}" + "".join(f"s_nop {n}\n" for n in range(1000))


class Editor:
    def __init__(self, host=None):
        self.reader = Reader("k.s", host or Files())

    def read(self, text, cpu="gfx942", **options):
        return self.reader.read(split_lines(text), Options(**options), target_named(cpu))


@needs("llvm-mc-22", "llvm-objdump-22")
def test_seeded_edits_of_words():
    random, editor = Random(0), Editor(Files(with_tools=True))
    words = ["0x7e0202ff", "0xbf8cc07f", "0xe0511000", "0x80020000", "0xffffffff", "0xbf800001"]
    lines = [f".long {random.choice(words)}" for _ in range(300)]
    for _ in range(12):
        place = random.choice((random.randrange(len(lines)), len(lines)))
        lines.insert(place, f".long {random.choice(words)}")
        fresh = read("\n".join(lines), host=Files(with_tools=True))
        assert everything(editor.read("\n".join(lines))) == everything(fresh)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_truncation_is_ordinary_input(name):
    editor, text = Editor(), SAMPLES[name]
    for length in range(len(text)):
        codes = [code for _, code in problems(editor.read(text[:length]))]
        assert codes.count("syntax-error") <= 2, text[:length]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("l7:\n", "l7:\nv_nop\nnap\n"),
        ("s_nop 100\n", ""),
        (".macro", "\n\n.macro"),
        ("base = 3\nl3:", "base = 4\nl3:"),
        ("l7:\n", "l7:\n.se\n"),
    ],
)
def test_an_edit_keeps_nearly_all_passages(old, new):
    editor = Editor()
    before, after = editor.read(LONG), editor.read(LONG.replace(old, new))
    assert len(set(after.passages) - set(before.passages)) <= 2 < len(after.passages) / 20
    assert everything(after) == everything(read(LONG.replace(old, new)))


def test_seeded_edits_far_from_the_symbols_and_macros_that_they_change():
    random, editor = Random(0), Editor()
    rare = [
        *("a = 1", "a = 2", "b = a + 1", "b = 7", "1:", ".data", ".text", ".if a == 1", ".endif"),
        *(".macro nap\ns_nop a\n.endm", ".purgem nap", "nap", "s_nop b", "s_branch 1b"),
    ]
    parts = ["a = 0", "b = 0"] + [f"l{n}:\n" + f"s_nop {n % 3}\n" * 20 for n in range(60)]
    for _ in range(150):
        place = random.randrange(2, len(parts))
        if parts[place] in rare:
            del parts[place]
        elif random.random() < 0.2:
            parts.insert(random.randrange(2, len(parts)), parts.pop(place))
        else:
            parts.insert(place, random.choice(rare))
        text = "\n".join(parts)
        assert everything(editor.read(text)) == everything(read(text))


def test_a_version_is_freed_without_the_collector():
    editor = Editor()
    gc.disable()
    try:
        program = editor.read(LONG)
        assert program.fixed_places == []
        version = weakref.ref(program)
        del program
        assert version() is None
    finally:
        gc.enable()


def test_a_macro_named_like_an_instruction_is_noticed_far_below():
    editor, uses = Editor(), "".join(f"l{n}:\nv_nop\n" for n in range(3))
    macro = ".macro v_nop\ns_nop 1\n.endm\n"
    for head, text in (("", "v_nop"), (f"{macro}.purgem v_nop\n", "v_nop"), (macro, "s_nop 1")):
        assert listing(editor.read(head + uses)) == [text] * 3


def test_changed_includes_symbols_and_targets_are_noticed():
    host = Files({"a.inc": "s_nop 1"})
    editor, text = Editor(host), '.include "a.inc"\nl: s_nop n + .amdgcn.gfx_generation_number'
    assert listing(editor.read(text, symbols=(("n", 0),))) == ["s_nop 1", "s_nop 9"]
    host.files = {"a.inc": "s_nop 2"}
    assert listing(editor.read(text, symbols=(("n", 5),))) == ["s_nop 2", "s_nop 14"]
    assert listing(editor.read(text, "gfx803", symbols=(("n", 5),)))[1] == "s_nop 13"


def test_a_cancelled_reading_is_taken_up_where_it_stopped():
    class Hurried(Files):
        checkpoints = 0

        def checkpoint(self):
            self.checkpoints += 1
            if self.checkpoints % 20 == 0:
                raise CancelledError

    editor = Editor(Hurried())
    for _ in range(10):
        try:
            program = editor.read(LONG)
        except CancelledError:
            continue
    assert everything(program) == everything(read(LONG))


def test_edits_leave_memory_flat():
    editor, counts = Editor(), []
    for edit in range(600):
        program = editor.read(f"{BLOCKS}x{edit}: v_mov_b32 v1, {edit}")
        if edit % 299 == 1:
            line_parser._remembered.cache_clear()  # These two have a fixed size.
            operand_parser._remembered.cache_clear()
            gc.collect()
            counts.append(len(gc.get_objects()))
    assert len(statements(program)) == 101
    assert counts[-1] - counts[0] < 100
