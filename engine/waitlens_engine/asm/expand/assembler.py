"""Runs the lines of a file in order, as the assembler does, one chunk at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence

from waitlens_engine.asm import errors
from waitlens_engine.asm.errors import LimitError, ReadError, UnreadableError
from waitlens_engine.asm.expand import conditions, expansions, pseudo_ops
from waitlens_engine.asm.expand.chunks import Chunk, Needs, Usage, is_natural_start, latest_end
from waitlens_engine.asm.expand.context import Context, LineSource
from waitlens_engine.asm.expand.plain_lines import read_plain_lines
from waitlens_engine.asm.program import GAP, INERT_GAP, Statement
from waitlens_engine.asm.syntax.lexing import (
    INSTRUCTION_FAMILIES,
    JUMPS,
    LINE_MARKER,
    Cursor,
    assigned_in,
    head_of,
    unquoted,
)
from waitlens_engine.asm.syntax.line_parser import ParsedLine, parse_line
from waitlens_engine.asm.syntax.operand_parser import parse, shortened
from waitlens_engine.ir.operands import Address, Operand
from waitlens_engine.isa import mnemonics, waits
from waitlens_engine.isa.opcodes import Access, classify

_LONGEST_STEP = 200
"""In lines, between two chances to be cancelled."""
_MOST_COMMAS = 300
_BEARS_ON_WAITS = r"wait|branch|load|store|atomic|pc_|call|endpgm|msg|msb"
_REMARKS = r"#\s*(pragma|error)"
"""The assembler takes these for comments too, and they change no code."""
_NEEDS_PREPROCESSOR = (
    "this file needs the C preprocessor, so what it defines or selects is unchecked; "
    "name it `*.S`, or check the output of `clang -E`"
)


class Assembler(Context):
    def read_chunk(self, lines: Sequence[str], start: int) -> Chunk:
        mode, usage, cursor = self.mode, self.usage, Cursor(lines, start)
        chunk = self.start_chunk(cursor)
        end = latest_end(lines, start)
        while True:
            self._step(cursor, end)
            stop = cursor.position
            if stop >= end or is_natural_start(lines[stop]):
                break
        self.output.flush()
        self.passages += chunk.passages
        traces = self.symbols.table.take_trace(), self.macros.take_trace()
        chunk.needs = Needs(lines[start : stop + 1], mode, *traces)
        chunk.first_lines = tuple(lines[start : start + 2])
        chunk.length, chunk.mode_after = stop - start, self.mode
        chunk.usage = Usage(self.usage.calls - usage.calls, self.usage.lines - usage.lines)
        if self.usage_matters:
            chunk.usage_before = usage
        chunk.finish()
        return chunk

    def can_replay(self, chunk: Chunk, lines: Sequence[str], start: int) -> bool:
        text, mode, symbols, macros = chunk.needs
        if chunk.usage_before is None:
            if self.usage.lines + chunk.usage.lines > errors.MOST_EXPANDED_LINES:
                return False
        elif chunk.usage_before != self.usage:
            return False
        if not chunk.is_reusable or lines[start : start + chunk.length + 1] != text:
            return False
        if mode != self.mode or ((chunk.files or chunk.binaries) and self._files_differ(chunk)):
            return False
        return self.symbols.table.satisfies(symbols) and self.macros.satisfies(macros)

    def _files_differ(self, chunk: Chunk) -> bool:
        texts = any(self.file_text(path) != text for path, text in chunk.files.items())
        return texts or any(self.file_bytes(path) != b for path, b in chunk.binaries.items())

    def replay(self, chunks: Sequence[Chunk]) -> None:
        self.mode = chunks[-1].mode_after
        for chunk in chunks:
            self.passages += chunk.passages
            if chunk.changes_state:
                self._take_changes(chunk)

    def _take_changes(self, chunk: Chunk) -> None:
        _, _, symbols, macros = chunk.needs
        self.symbols.table.values.update(symbols.written)
        for name in symbols.written:
            self.operands.forget(name)
        if macros.written:
            self.macros.values.update(macros.written)
        if chunk.usage.lines:
            calls, lines = chunk.usage
            self.usage = Usage(self.usage.calls + calls, self.usage.lines + lines)

    def run(self, source: LineSource) -> None:
        if len(source.frames) >= errors.DEEPEST_NESTING:
            excess = "macros, repeats and includes nest more than {} deep"
            raise LimitError(excess, errors.DEEPEST_NESTING)
        outer, self.source, cursor = self.source, source, source.cursor
        try:
            while cursor.position < len(cursor.lines):
                self.host.checkpoint()
                self._step(cursor, min(cursor.position + _LONGEST_STEP, len(cursor.lines)))
        finally:
            self.source = outer

    def _step(self, cursor: Cursor, stop: int) -> None:
        """Runs one statement, or several plain lines before `stop`."""
        if read_plain_lines(self, stop):
            return
        code = ""
        try:
            code = cursor.take()
            self._statement(code)
        except LimitError as error:
            if self.source.kind:
                raise
            self.output.retract(self.site().line)
            self.give_up(error)
        except ReadError as error:
            self.report(error)
            self._leave_out(code)

    def _leave_out(self, code: str) -> None:
        """A gap stops the analysis, so a bad line leaves one only if it may bear on waits."""
        word, is_assignment = head_of(code)[0].lower(), bool(assigned_in(code))
        is_macro = bool(self.macros.get(head_of(code)[0]))
        if is_assignment or word.startswith(".") or is_macro:
            self.note_gap()
        if word.startswith(("s_", "v_")) and not re.search(_BEARS_ON_WAITS, word):
            self.output.align(None)
        elif not is_assignment:
            self.emit_gap(INERT_GAP if not is_macro and _writes_no_register(word) else GAP)

    def _statement(self, code: str) -> None:
        if self.is_skipping:
            return conditions.skip(self, *head_of(code))
        if len(code) > errors.LONGEST_LINE:
            code = self._without_ignored_text(code)
        line = parse_line(code)
        if line.labels:
            self.spend(len(line.labels) - 1)  # A line may have any number of them.
            for label in line.labels:
                self.define_label(unquoted(label))
        if line.kind == "word":
            self._word(line)
        elif line.kind == "assignment":
            pseudo_ops.assign(self, unquoted(line.name), line.rest)
        elif line.kind == "preprocessor":
            self._preprocessor_line(line.rest)
        elif not line.kind:
            self.chunk.names_sources |= "#" in code and bool(re.match(LINE_MARKER, code))
        elif not self._read_furniture(line.rest):
            raise ReadError(f"`{shortened(line.rest)}` is no instruction, directive or label")

    def _preprocessor_line(self, text: str) -> None:
        if self.headers is None:
            if not re.match(_REMARKS, text):
                self.give_up(UnreadableError(_NEEDS_PREPROCESSOR), once=True)
        elif text in self.headers:
            expansions.include_header(self, self.headers[text])
        else:
            self.chunk.conditions += [self.mark()] if text in ("#if 0", "#if 1") else []
            self.chunk.taken_arms += [self.site()] if text in ("#if 1", "#elif 1") else []

    def _without_ignored_text(self, code: str) -> str:
        """A table or a string may be as long as it likes."""
        line = parse_line(code[: errors.LONGEST_LINE // 20])
        if line.kind != "word" or not pseudo_ops.is_ignored(self, line.name.lower()):
            raise LimitError("a line has more than {} characters", errors.LONGEST_LINE)
        return "".join(f"{label}: " for label in line.labels) + line.name

    def _word(self, line: ParsedLine) -> None:
        _, _, word, rest = line
        if macro := self.macros.get(word):
            expansions.call_macro(self, macro, rest)
        elif word[0] == "." and word != "...":
            pseudo_ops.run(self, word.lower(), rest)
        elif word.lower().startswith(INSTRUCTION_FAMILIES):
            self._instruction(word, rest)
        elif not self._read_furniture(f"{word}{'' if rest[:1] == '(' else ' '}{rest}"):
            self._unfamiliar(word, rest)

    def _read_furniture(self, code: str) -> bool:
        from waitlens_engine.asm.expand.listings import read_furniture

        return read_furniture(self, code)

    def _unfamiliar(self, word: str, rest: str) -> None:
        if not word[0].isalpha() and word[0] != "_":
            raise ReadError(f"`{shortened(word)}` is no instruction, directive or label")
        if self.has_gaps():
            self.emit_gap()  # Most likely it calls a macro that was not read.
        else:
            self._instruction(word, rest)

    def _instruction(self, word: str, rest: str) -> None:
        if rest.count(",") > _MOST_COMMAS:
            raise ReadError("no instruction has this many operands")
        if "." in rest:
            self.prepare_symbols(rest)
        line, frames = self.site()
        dual = None
        if "::" in rest:
            rest, _, second = map(str.strip, rest.partition("::"))
            mnemonic, operands = head_of(second)
            if not mnemonic:
                raise ReadError("an instruction must follow `::`")
            dual = Statement(mnemonic.lower(), self.operands.evaluate(operands), line, frames)
        mnemonic = word.lower()
        found = self._branch_operands(rest) if mnemonic.startswith(JUMPS) else None
        found = found or self.operands.evaluate(rest)
        if found and found[-1].value is None and mnemonic.startswith("s_wait"):
            self._require_count(rest)
        self.declare_code()
        self.output.add_statement(Statement(mnemonic, found, line, frames, dual))

    def _branch_operands(self, text: str) -> tuple[Operand, ...] | None:
        """A label may be named like a modifier or a register: `done`, `S1`."""
        before, _, label = text.rpartition(",")
        label = label.strip()
        if not label.isidentifier() or label in ("vcc", "exec") or re.fullmatch(r"s\d+", label):
            return None
        value = self.symbols.value(label)
        if not isinstance(value, Address):
            return None
        return (*self.operands.evaluate(before), Operand(label, address=value))

    def _require_count(self, text: str) -> None:
        last = self.operands.evaluate(text)[-1]
        if not last.name and not last.registers:
            self.symbols.constant(parse(text)[-1].tree, "a wait's count")


def _writes_no_register(mnemonic: str) -> bool:
    """Whatever its operands are. Addresses and conditions then outlast the line."""
    if not mnemonics.is_known(mnemonic):
        return False
    return mnemonic in waits.WAIT_INSTRUCTIONS or classify(mnemonic).access == Access.STORE
