"""One finished analysis of a root, with the files and settings that it was made from."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import count, groupby
from operator import attrgetter

from waitlens_engine.base.findings import Finding
from waitlens_engine.base.options import Options
from waitlens_engine.base.tree import SyntaxTree
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ide.view import Analysis
from waitlens_engine.ide.written import WrittenText
from waitlens_server.lsp.configuration import EditorSettings
from waitlens_server.lsp.files import Source
from waitlens_server.rules import Rules, reported

_serials = count()


class Inputs(NamedTuple):
    """All that an analysis depends on, apart from the text of files."""

    options: Options
    rules: Rules
    configuration: EditorSettings
    settings_error: str


class Snapshot:
    """It never changes, so any thread may ask it."""

    def __init__(
        self, root: Source, sources: Mapping[str, Source], inputs: Inputs, analysis: Analysis
    ) -> None:
        self.serial = next(_serials)
        self.root = root
        self.sources = sources
        """The root and all that it looked for, by the engine's names for them."""
        self.by_real_path = {each.real_path: each for each in reversed([*sources.values()])}
        self.inputs = inputs
        self.analysis = analysis
        self._written: dict[str, WrittenText] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        """Those that the settings ask for, in the root and in all its includes."""
        return reported(self.analysis, self.inputs.rules)

    @cached_property
    def findings_by_path(self) -> dict[str, list[Finding]]:
        if self.analysis.language == "mir":
            # It includes no file, and may have thousands of notes.
            return {self.root.path: self.findings}
        by_path: dict[str, list[Finding]] = {}
        for path, findings in groupby(self.findings, attrgetter("span.path")):
            by_path.setdefault(path, []).extend(findings)
        return by_path

    def source(self, path: str) -> Source:
        return self.sources.get(path) or Source(path, None)

    def written(self, path: str) -> WrittenText:
        if path not in self._written:
            self._written[path] = self.analysis.written(path, self._tree)
        return self._written[path]

    def _tree(self, path: str) -> SyntaxTree:
        return self.source(path).tree
