"""What the assembler emits, and how that is laid into passages."""

from __future__ import annotations

from collections.abc import Iterator

from waitlens_engine.asm.expand.sites import Mark, Site
from waitlens_engine.asm.expand.state import Subsection
from waitlens_engine.asm.program import DATA, Origin, Passage, Statement
from waitlens_engine.asm.syntax.operand_parser import Tree
from waitlens_engine.base.tuples import NamedTuple

LARGEST_BLOCK = 1 << 18
"""A fill or a binary file of more bytes than this is taken for data."""


class Data(Passage):
    """Bytes in a code section, which may turn out to be instructions."""

    __slots__ = ("_content", "items", "lines")

    def __init__(self, empty: Passage, site: Site) -> None:
        statements = [Statement(DATA, (), *site)]
        super().__init__(empty.section, empty.labels, statements, empty.origin, empty.alignment)
        self.items: list[bytes] = []
        """Those of each directive."""
        self.lines: list[tuple[Site, list[bytes]]] = []
        """The same, in groups that stand on consecutive lines, each with its first site."""
        self._content: bytes | None = None

    def add(self, items: list[bytes], first: Site) -> None:
        self.items += items
        self.lines.append((first, items))

    @property
    def content(self) -> bytes:
        if self._content is None:
            self._content = b"".join(self.items)
        return self._content

    def sites(self) -> Iterator[Site]:
        """Of each item."""
        for (first, frames), items in self.lines:
            yield from (Site(first + index, frames) for index in range(len(items)))


class DecodedWords(Passage):
    """The instructions that start in one `Data`."""

    __slots__ = ("borders", "encodings", "midline", "overhang")

    def __init__(
        self, data: Data, encodings: list[bytes], borders: tuple[int, bytes] | None
    ) -> None:
        super().__init__(data.section, data.labels, [], data.origin, data.alignment)
        self.encodings = encodings
        self.borders = borders
        """The overhang of the `Data` before it and the bytes after it, if they mattered."""
        self.midline: set[Statement] = set()
        """Those that do not start their directive, so that no line can go just before them."""
        self.overhang = 0
        """How far the last instruction reaches into the next `Data`."""


class FillSize(NamedTuple):
    """How many bytes a `Fill` has, once addresses are known."""

    value: Tree | None
    is_end: bool = False
    """The value is the address to fill up to."""
    alignment: int = 0
    """If it is not 0, it decides, and there is no value."""
    longest: int = 0
    """Padding to that alignment is left out if it would be longer."""


class Fill(Passage):
    """A repeated pattern whose size depends on where it lies."""

    __slots__ = ("pattern", "size")

    def __init__(self, empty: Passage, site: Site, pattern: bytes, size: FillSize) -> None:
        statements = [Statement(DATA, (), *site)]
        super().__init__(empty.section, empty.labels, statements, empty.origin, empty.alignment)
        self.pattern = pattern
        self.size = size


class Output:
    """Lays what the assembler emits into one chunk's passages."""

    def __init__(self, origin: Origin, section: Subsection, is_code: bool) -> None:
        self.passages: list[Passage] = []
        self.labels: dict[str, Site] = {}
        self.subsections: dict[Passage, int] = {}
        """Of the passages that are in another than the first."""
        self.has_bytes = False
        self._origin = origin
        self._section = section
        self._is_code = is_code
        self._labels: list[str] = []
        self._alignment: int | None = 1
        self._data: Data | None = None
        """The last passage, while bytes can go on in it."""
        self.statements: list[Statement] | None = None
        """Of the last passage, while instructions can go on in it."""

    def add_statement(self, statement: Statement) -> None:
        self.add_statements([statement])

    def add_statements(self, statements: list[Statement]) -> None:
        if self.statements is None:
            self.statements, self._data = [], None
            self._add(self._start_passage(self.statements))
        self.statements += statements

    def add_label(self, label: str, site: Site) -> None:
        self.labels[label] = site
        self._labels.append(label)
        self.statements = self._data = None

    def add_bytes(self, items: list[bytes], first: Site) -> None:
        """The items stand on consecutive lines."""
        if self._data is None:
            self._data = Data(self._start_passage([]), first)
            self._add(self._data)
        self._data.add(items, first)
        self.statements, self.has_bytes = None, True

    def add_fill(self, pattern: bytes, size: FillSize, site: Site) -> None:
        self._add(Fill(self._start_passage([]), site, pattern, size))
        self.statements, self._data, self.has_bytes = None, None, True

    def mark(self, site: Site) -> Mark:
        self._data = None
        count = len(self.passages)
        if self.statements is None:
            return Mark(site, self._section.name, count, 0)
        return Mark(site, self._section.name, count - 1, len(self.statements))

    def align(self, alignment: int | None) -> None:
        self.flush()
        self._alignment = alignment

    def enter_section(self, section: Subsection, is_code: bool) -> None:
        if section != self._section:
            self.flush()
        self._section, self._is_code = section, is_code

    def flush(self) -> None:
        """Outside code sections, a label counts only if an instruction follows it."""
        if self._labels or self._alignment != 1:
            passage = self._start_passage([])
            if self._is_code:
                self._add(passage)
        self.statements = self._data = None

    def retract(self, line: int) -> None:
        """Takes back all that the expansion on this line, the latest one, has emitted."""
        passages, sites = self.passages, self.labels
        labels = self._labels[::-1]
        while passages and all(each.line == line for each in passages[-1].statements):
            labels += passages.pop().labels[::-1]
        while passages and passages[-1].statements[-1].line == line:
            passages[-1].statements.pop()
        expanded = {label for label in labels if sites[label].line == line and sites[label].frames}
        self._labels = [label for label in reversed(labels) if label not in expanded]
        self._alignment = self.statements = self._data = None

    def _add(self, passage: Passage) -> None:
        self.passages.append(passage)
        if self._section.number:
            self.subsections[passage] = self._section.number

    def _start_passage(self, statements: list[Statement]) -> Passage:
        labels, origin = tuple(self._labels), self._origin
        passage = Passage(self._section.name, labels, statements, origin, self._alignment)
        self._labels, self._alignment = [], 1
        return passage
