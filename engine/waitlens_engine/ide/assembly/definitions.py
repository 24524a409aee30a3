"""Which definition a name has where it is used, which only running the file can tell."""

from __future__ import annotations

from waitlens_engine.asm.expand.sites import Site
from waitlens_engine.asm.program import Origin
from waitlens_engine.asm.reading import Reading
from waitlens_engine.base.source import Span
from waitlens_engine.ide.assembly.names import AssemblyNames
from waitlens_engine.ide.written import Mention, Trees


class Definitions:
    def __init__(self, reading: Reading, trees: Trees) -> None:
        self._reading = reading
        self._trees = trees
        self._sites: dict[str, list[tuple[Origin, Site]]] = {}
        for chunk in reading.chunks:
            for table in (chunk.labels, chunk.assignments, chunk.macros):
                for name, site in table.items():
                    self._sites.setdefault(name, []).append((chunk.origin, site))

    def __contains__(self, name: str) -> bool:
        return name in self._sites

    def at(self, path: str, line: int, mention: Mention | None) -> list[Span]:
        """Of the name that is mentioned on this line, or of the file that the line includes."""
        if mention is None or mention.name not in self._sites:
            sites = self._reading.include_sites()
            files = [Span(file, 0, 0, 0) for span, file in sites if span[:2] == (path, line)]
            return list(dict.fromkeys(files)) or self._local_labels(path, line, mention)
        if mention.defines:
            return [mention.span]
        if assignment := self._reading.assignment_in_effect(mention.name, path, line):
            return [self._spelled_in(mention.name, [assignment])]
        return self._spans_of(mention.name)

    def _local_labels(self, path: str, line: int, mention: Mention | None) -> list[Span]:
        """`1b` and `1f` lead to another `1:` in each expansion."""
        prefix = f"{mention.name[:-1]}#" if mention else None
        labels = [
            operand.address.label
            for _, statement in self._reading.statements_at(path, line, line + 1)
            for operand in statement.operands
            if prefix and operand.address and operand.address.label.startswith(prefix)
        ]
        return list(dict.fromkeys(span for label in labels for span in self._spans_of(label)))

    def _spans_of(self, name: str) -> list[Span]:
        places = (self._reading.site_spans(*site) for site in self._sites.get(name, ()))
        spans = (self._spelled_in(name.partition("#")[0], lines) for lines in places)
        return list(dict.fromkeys(spans))

    def _spelled_in(self, name: str, lines: list[Span]) -> Span:
        """The innermost line that spells the name out: a macro may define what its call names."""
        for path, line, _, _ in reversed(lines):
            for mention in AssemblyNames(path, self._trees).spelled(name, range(line, line + 1)):
                return mention.span
        return lines[-1]
