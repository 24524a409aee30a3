"""The state of one reading of a file, and the steps that instructions and directives share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from waitlens_engine.asm import errors
from waitlens_engine.asm.errors import LimitError, ReadError, UndefinedError
from waitlens_engine.asm.expand import register_counts
from waitlens_engine.asm.expand.chunks import Chunk, ReadProblem, Usage
from waitlens_engine.asm.expand.macros import Macro
from waitlens_engine.asm.expand.operand_cache import OperandCache, mentions_here
from waitlens_engine.asm.expand.output import Output
from waitlens_engine.asm.expand.sites import Mark, Site
from waitlens_engine.asm.expand.state import AssemblerMode, Header, TracedTable
from waitlens_engine.asm.expand.symbols import HERE, version_symbols
from waitlens_engine.asm.program import GAP, Frame, Origin, Passage, Statement
from waitlens_engine.asm.syntax.lexing import Cursor, assigned_in, head_of
from waitlens_engine.asm.syntax.operand_parser import Tree, parse, shortened
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.isa.targets import Target

_HAS_GAPS = "has gaps"
"""An entry of the symbol table, so that only the chunks that ask depend on it."""
_CODE = "code in "
"""Starts the entry of a section that holds code, though its name does not say so."""
_MOST_PROBLEMS = 200
"""Of a chunk, where a repeat may make the same mistake any number of times."""


class LineSource(NamedTuple):
    """The lines being run: the root file's, or those of one expansion."""

    cursor: Cursor
    origin: Origin
    first: int
    """The cursor's line 0, counted from `origin`."""
    kind: str = ""
    """That of a `Frame`; empty in the root file."""
    name: str = ""
    iteration: int = 0
    root_line: int = 0
    frames: tuple[Frame, ...] = ()
    """Those of the statement that began this expansion."""
    open_conditions: int = 0
    """How many there were then."""

    def site(self, position: int) -> Site:
        """Of one of the cursor's lines."""
        if not self.kind:
            return Site(self.first + position, ())
        frame = Frame(self.kind, self.name, self.iteration, self.origin, self.first + position)
        return Site(self.root_line, (*self.frames, frame))


class Context:
    chunk: Chunk
    output: Output
    source: LineSource
    headers: Mapping[str, Header] | None = None
    """If the file was preprocessed: see `preprocessor.Preprocessed`."""

    def __init__(self, path: str, host: Host, options: Options, target: Target) -> None:
        self.path = path
        self.host = host
        self.include_dirs = options.include_dirs
        counts = dict.fromkeys(register_counts.BANK_OF_COUNT, 0)
        symbols = {**version_symbols(target), **counts, **dict(options.symbols)}
        self.operands = OperandCache(symbols, target)
        self.symbols = self.operands.symbols
        self.macros: TracedTable[Macro] = TracedTable({})
        self.mode = AssemblerMode()
        self.is_skipping = False
        self.reads_code = True
        """It is not skipping, and in a code section."""
        self.plain_words: dict[str, bytes] = {}
        """The bytes of each plain `.long` line."""
        self.usage = Usage()
        self.usage_matters = False
        self.files: dict[str, str | OSError] = {}
        self.passages: list[Passage] = []
        """Of the chunks before this one."""
        self._counted_passages = 0

    def run(self, source: LineSource) -> None:
        """Runs the lines of an expansion."""
        raise NotImplementedError

    def start_chunk(self, cursor: Cursor) -> Chunk:
        self.chunk = Chunk(self.path, self.mode)
        self.source = LineSource(cursor, self.chunk.origin, -cursor.position)
        self.output, self.usage_matters = self.chunk.output, False
        self.set_mode(self.mode)
        return self.chunk

    def set_mode(self, mode: AssemblerMode) -> None:
        if mode.section != self.mode.section:
            name = mode.section.name
            is_named_so = f"{name}.".startswith(".text.")
            mode = mode._replace(
                is_in_code=is_named_so or bool(self.symbols.table.get(_CODE + name))
            )
        if mode.section != self.mode.section or mode.is_in_code != self.mode.is_in_code:
            self.output.enter_section(mode.section, mode.is_in_code)
        self.mode, self.is_skipping = mode, mode.is_skipping
        self.reads_code = not self.is_skipping and mode.is_in_code

    def declare_code(self) -> None:
        """Says that the present section holds instructions."""
        if not self.mode.is_in_code:
            self.symbols.table.put(_CODE + self.mode.section.name, 1)
            self.set_mode(self.mode._replace(is_in_code=True))

    def mark(self) -> Mark:
        return self.output.mark(self.site())

    def fix_place(self) -> None:
        """Notes that the directive being run makes what follows it stand at a given address."""
        if self.mode.is_in_code:
            self.chunk.fixed_places.append(self.mark())

    def site(self) -> Site:
        """Of the statement being run."""
        return self.source.site(self.source.cursor.line)

    def spend(self, lines: int) -> None:
        """Counts lines against the limit before they are expanded."""
        if self.usage.lines + lines > errors.MOST_EXPANDED_LINES:
            self.usage_matters = True
            raise LimitError("the file expands to more than {} lines", errors.MOST_EXPANDED_LINES)
        self.usage = Usage(self.usage.calls, self.usage.lines + lines)

    def file_text(self, path: str) -> str | None:
        if path not in self.files:
            try:
                self.files[path] = self.host.read(path)
            except OSError as error:
                self.files[path] = error.with_traceback(None)
        text = self.files[path]
        return text if isinstance(text, str) else None

    def file_bytes(self, path: str) -> bytes | None:
        try:
            return self.host.read_bytes(path)
        except OSError:
            return None

    def expression(self, text: str) -> Tree:
        parsed = parse(text)
        if "." in text:
            self.prepare_symbols(text)
        if not parsed:
            raise ReadError("a value is missing")
        if len(parsed) > 1:
            raise ReadError(f"`{shortened(text)}` is not one expression")
        return parsed[0].tree

    def constant(self, text: str, role: str = "this") -> int:
        return self.symbols.constant(self.expression(text), role)

    def assign(self, name: str, text: str) -> None:
        tree = self.expression(text)
        self._count_registers(name)
        self.symbols.assign(name, tree)
        self.chunk.all_assignments.append((name, self.site()))

    def define_label(self, name: str) -> None:
        try:
            self.output.add_label(self.symbols.define_label(name), self.site())
        except ReadError as error:
            self.report(error)

    def prepare_symbols(self, text: str) -> None:
        """Brings up to date those that change with every instruction, if the text reads them."""
        if mentions_here(text):
            self.define_label(HERE)
        self._count_registers(text)

    def _count_registers(self, text: str) -> None:
        if register_counts.mentions_count(text):
            self.chunk.is_reusable = False
            self.output.flush()
            done, earlier = self._counted_passages, len(self.passages)
            fresh = self.passages[done:] + self.chunk.passages[max(done - earlier, 0) :]
            register_counts.raise_counts(self.symbols, fresh)
            self._counted_passages += len(fresh)

    def report(self, error: ReadError, once: bool = False) -> None:
        if self.has_gaps() and isinstance(error, UndefinedError):
            return  # The gap has its own finding.
        if len(self.chunk.problems) < _MOST_PROBLEMS:
            once = once or isinstance(error, UndefinedError | LimitError)
            self.chunk.problems.append(ReadProblem(self.site(), error.code, str(error), once))

    def has_gaps(self) -> bool:
        """Whether some line was not read that may have defined any symbol or macro."""
        return self.symbols.table.get(_HAS_GAPS) is not None

    def note_gap(self) -> None:
        self.symbols.table.put(_HAS_GAPS, 1)

    def doubt(self, lines: Sequence[str]) -> None:
        """These may or may not run, so what they and their macros assign has no known value."""
        pending, called = list(lines), set()
        while pending:
            code = pending.pop()
            if name := assigned_in(code):
                self.symbols.make_unknown(name)
            elif (macro := self.macros.get(head_of(code)[0])) and macro not in called:
                called.add(macro)
                self.spend(len(macro.body.lines))
                pending += macro.body.lines

    def emit_gap(self, kind: str = GAP) -> None:
        if self.mode.is_in_code:
            self.output.add_statement(Statement(kind, (), *self.site()))

    def give_up(self, error: ReadError, once: bool = False) -> None:
        """Reports code that is left unread."""
        self.report(error, once)
        self.emit_gap()
        self.note_gap()

    def give_up_undefined(self, subject: str, error: UndefinedError) -> None:
        """Like `give_up`, for a condition or a count that the file leaves to its build."""
        unknown = errors.UnreadableError(f"the code under {subject} is unchecked: {error}")
        self.give_up(error if self.has_gaps() else unknown)
