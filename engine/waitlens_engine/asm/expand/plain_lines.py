"""A short cut through runs of ordinary lines, which make up nearly all of a large kernel.

It stops before any line that needs more than it does. A test holds it equal to `Assembler`, which
parses each line with the grammar.
"""

from __future__ import annotations

from waitlens_engine.asm.errors import ReadError
from waitlens_engine.asm.expand.context import Context
from waitlens_engine.asm.expand.operand_cache import PlainLine, is_volatile
from waitlens_engine.asm.program import Statement
from waitlens_engine.asm.syntax.lexing import INSTRUCTION_FAMILIES, JUMPS, without_comments
from waitlens_engine.base.patterns import lazy_pattern

_LONGEST_OPERANDS = 300
_BLANK: PlainLine = "", (), ()
_WORD = r"0x[0-9a-fA-F]{1,8}+[ \t]*+"
_WORDS = lazy_pattern(rf"[ \t]*+\.long[ \t]++({_WORD}(?:,[ \t]*+{_WORD}){{0,3}}+)(?:;|//|$)")


def read_plain_lines(context: Context, stop: int) -> bool:
    """Whether the cursor has moved."""
    cursor = context.source.cursor
    start = cursor.position
    if context.reads_code:
        read = _read_words if ".long" in cursor.lines[start] else _read_instructions
        cursor.position = read(context, start, stop)
    return cursor.position > start


def _read_instructions(context: Context, start: int, stop: int) -> int:
    source, known = context.source, context.operands.plain_lines
    statements: list[Statement] = []
    symbols: list[str] = []
    first = source.first + start
    for number, line in enumerate(source.cursor.lines[start:stop], first):
        # `_learn` refuses a line if this `//` may stand in a string or in another comment.
        code = line.partition("//")[0]
        plain = known.get(code) or _learn(context, code, line)
        if plain is None:
            stop = number - source.first
            break
        mnemonic, operands, read = plain
        if mnemonic:
            symbols += read
            statements.append(Statement(mnemonic, operands, number))
    if statements:
        if source.kind:
            for statement in statements:
                statement.line, statement.frames = source.site(statement.line - source.first)
        context.symbols.table.consulted.update(symbols)
        context.output.add_statements(statements)
    return stop


def _learn(context: Context, code: str, line: str) -> PlainLine | None:
    cache = context.operands
    known = cache.plain_lines
    # An offset is what most often makes a line new.
    head, _, digits = code.rpartition(" offset:")
    offset = head and (cache.offsets.get(digits) or cache.offset(digits))
    if offset and "," in head and ";" not in head and "/" not in head:
        before = known.get(head) or _uncommented(context, head)
        if before is None or before == _BLANK:
            return before
        plain = known[code] = before[0], before[1] + offset, before[2]
        return plain
    if "/*" in code:
        if line.startswith("/*") and line.find("*/", 2) == len(line) - 2:
            return _BLANK
        code, is_open = without_comments(line)
        return None if is_open else known.get(code) or _uncommented(context, code)
    if ";" in code:
        code = code.partition(";")[0]
        return known.get(code) or _learn(context, code, code)
    return _uncommented(context, code)


def _uncommented(context: Context, code: str) -> PlainLine | None:
    cache = context.operands
    parts = code.strip().split(None, 1)
    word, text = parts if len(parts) == 2 else ("".join(parts), "")
    mnemonic = cache.plain_mnemonics.get(word) or _mnemonic(context, word)
    if mnemonic is None:
        if word == ".loc" and text[:1].isdigit() and not context.macros.get(word):
            context.chunk.names_sources = True
            return _BLANK
        return None if word else cache.plain_lines.setdefault(code, _BLANK)
    # A quote may hide a comment's mark, so the text may have been cut short.
    if "::" in text or '"' in text or "'" in text or len(text) > _LONGEST_OPERANDS:
        return None
    try:
        if "." in text and is_volatile(text):
            return None
        operands, symbols = cache.by_pieces(text)
    except ReadError:
        return None
    name, shadow = mnemonic
    if "wait" in name and operands and operands[-1].value is None:
        return None
    plain = cache.plain_lines[code] = name, operands, symbols + shadow
    return plain


def _mnemonic(context: Context, word: str) -> tuple[str, tuple[str]] | None:
    """None unless the word is that of an instruction with no label among its operands."""
    name = word.lower()
    if not name.startswith(INSTRUCTION_FAMILIES) or name.startswith(JUMPS):
        return None
    if not (word.isidentifier() and word.isascii()) or context.macros.get(word):
        return None
    return context.operands.note_mnemonic(word, name)


def _read_words(context: Context, start: int, stop: int) -> int:
    if context.macros.get(".long"):
        return start
    source, known = context.source, context.plain_words
    items = []
    for line in source.cursor.lines[start : start + 1 if source.kind else stop]:
        item = known.get(line)
        if item is None:
            match = _WORDS.match(line)
            if match is None:
                break
            words = [int(word, 16).to_bytes(4, "little") for word in match[1].split(",")]
            item = known[line] = b"".join(words)
        items.append(item)
    if items:
        context.output.add_bytes(items, source.site(start))
    return start + len(items)
