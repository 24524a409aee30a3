"""One version of a MIR file as a whole: its functions, its module and its spelling."""

from __future__ import annotations

from collections.abc import Sequence

from waitlens_engine.base.comments import lines_naming_us
from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.memo import Memo
from waitlens_engine.base.options import Host
from waitlens_engine.base.source import Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.runlines import script_lines
from waitlens_engine.mir.documents import DocumentReader, MirDocument
from waitlens_engine.mir.module import Definition, Module
from waitlens_engine.mir.outline import MachineFunction
from waitlens_engine.mir.statements import Mistake
from waitlens_engine.mir.verifier.mistakes import mistakes_of_tests
from waitlens_engine.mir.verifier.references import missing_from_ir
from waitlens_engine.passes.spelling import Clues, clues_in

_NO_MODULE = Module()


class FileFunction(NamedTuple):
    first: int
    """The line where its document starts."""
    function: MachineFunction
    definition: Definition
    dumped_passes: tuple[str, ...] | None
    """For a dump, those of our passes whose input it is. None if RUN lines or settings decide."""


class MirFile(NamedTuple):
    lines: Sequence[str]
    documents: list[tuple[int, MirDocument]]
    """Each with its first line."""
    functions: list[FileFunction]
    module: Module
    clues: Clues
    script_lines: list[int]
    """Those that may be for lit."""
    comment_lines: list[int]
    """Those that may be for waitlens."""


class _Survey(NamedTuple):
    """What takes a search of all of a document's text. Lines count from its start."""

    clues: Clues
    script_lines: list[int]
    comment_lines: list[int]


class MirFileReader:
    def __init__(self, path: str, host: Host) -> None:
        self._path, self._host = path, host
        self._documents = DocumentReader(host.checkpoint)
        self._surveys = Memo(_survey)
        self._definitions = Memo(_definitions)
        self._missing_from_ir = Memo(missing_from_ir)
        self._mistakes_of_tests = Memo(mistakes_of_tests)

    def read(self, lines: Sequence[str]) -> MirFile:
        placed = self._documents.read(lines, self._host.tree(self._path))
        module = next((each.module for _, each in placed if each.module), _NO_MODULE)
        surveys = [(first, self._surveys(each)) for first, each in placed]
        self._surveys.next_version()
        scopes = [name for _, each in placed if each.function for name in each.function.sync_scopes]
        definitions, other = self._definitions(module, tuple(dict.fromkeys(scopes)))
        self._definitions.next_version()
        dumped = {}
        if any(each.is_dump for _, each in placed):
            from waitlens_engine.session.dumps import passes_of_dumps

            dumped = passes_of_dumps(placed)
        functions = [
            FileFunction(first, function, definitions.get(function.name, other), dumped.get(first))
            for first, document in placed
            if (function := document.function)
        ]
        clues = Clues(*map(any, zip(Clues(), *{each.clues for _, each in surveys}, strict=True)))
        for_lit = [first + line for first, each in surveys for line in each.script_lines]
        for_us = [first + line for first, each in surveys for line in each.comment_lines]
        return MirFile(lines, placed, functions, module, clues, for_lit, for_us)

    def disagreements(self, file: MirFile, is_test: bool) -> list[Finding]:
        """What llc would refuse only on seeing the whole file. A test is one for LLVM 22."""
        found = []
        names: set[str] = set()
        for first, function, definition, dumped_passes in file.functions:
            if dumped_passes is not None or not function.name:
                continue
            if message := _fault_of_name(function.name, names, file.module):
                end = function.name_column + len(function.name)
                mistakes = [(function.name_line, Mistake(function.name_column, end, message))]
            else:
                mistakes = self._missing_from_ir(function, definition)
            if is_test:
                mistakes = mistakes + self._mistakes_of_tests(function)
            names.add(function.name)
            for line, (start, end, message, _) in mistakes:
                span = Span(self._path, first + line, start, end)
                found.append(
                    finding(span, "syntax-error", message)._replace(function=function.name)
                )
        self._missing_from_ir.next_version()
        self._mistakes_of_tests.next_version()
        return found


def _fault_of_name(name: str, earlier: set[str], module: Module) -> str:
    if name in earlier:
        return f"another function has the name `{name}`"
    is_lacking = name not in module.definitions and name not in module.declared
    is_plain = name.isidentifier() and name.isascii()
    return f"the IR above defines no `@{name}`" if module.lines and is_lacking and is_plain else ""


def _definitions(
    module: Module, scopes_in_mir: tuple[str, ...]
) -> tuple[dict[str, Definition], Definition]:
    """Those of the IR by name, and one for any other function, each with what the file shares."""
    scopes = tuple(dict.fromkeys([*module.sync_scopes, *scopes_in_mir]))
    other = Definition(scopes=scopes, metadata=module.metadata)
    return {
        name: other._replace(attributes=each.attributes, lines=each.lines)
        for name, each in module.definitions.items()
    }, other


def _survey(document: MirDocument) -> _Survey:
    """IR gives no clue: it has `(i32)` in any version, and may only mention the architecture."""
    lines, text = document.lines, "\n".join(document.lines)
    clues = Clues() if document.module or document.banner else clues_in(text, document.function)
    if document.function and "#" not in text and ";" not in text:
        # In a function, only a comment can speak to lit or to waitlens.
        return _Survey(clues, [], [])
    return _Survey(clues, script_lines(lines), list(lines_naming_us(lines)))
