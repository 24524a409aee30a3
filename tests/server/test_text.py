import random

import pytest
from lsprotocol import types

from server.lsp_client import CODECS
from waitlens_engine.base.source import split_lines
from waitlens_server.lsp.text import Text

PIECES = ["a", "v1", " ", "\n", "\r", "\r\n", "\f", "\u2028", "é", "漢", "🙂"]


def position(content, offset, encoding):
    lines = split_lines(content[:offset])
    codec, width = CODECS[encoding]
    return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // width)


@pytest.mark.parametrize("encoding", CODECS)
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_edits_give_the_text_that_splicing_a_string_gives(encoding, bom):
    chance = random.Random(1)
    content = ""
    text = Text.of(bom)
    for _ in range(3000):
        places = [at for at in range(len(content) + 1) if content[at - 1 : at + 1] != "\r\n"]
        start = chance.choice(places)
        end = chance.choice([at for at in places if start <= at <= start + 8])
        new = "".join(chance.choices(PIECES, k=chance.randrange(4)))
        span = [position(bom + content, len(bom) + at, encoding) for at in (start, end)]
        text = text.replaced(types.Range(*span), new, encoding)
        content = content[:start] + new + content[end:]
        assert (text.content, text.lines) == (content, split_lines(content))
        assert text.size == len(content)


def test_a_position_beyond_a_line_or_the_text_is_at_its_end():
    text = Text.of("ab\ncd")
    assert text.place(types.Position(0, 9), "utf-16") == (0, 2)
    assert text.place(types.Position(9, 0), "utf-16") == (1, 2)


def test_a_bom_counts_for_the_client_until_it_is_deleted():
    text = Text.of("\ufeffab")
    assert text.character(0, 1, "utf-8") == 4
    bom = types.Range(types.Position(0, 0), types.Position(0, 3))
    assert text.replaced(bom, "", "utf-8").character(0, 1, "utf-8") == 1
