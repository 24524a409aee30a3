"""Keeps the analysis of one root file up to date, on a thread of its own."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from waitlens_engine.base.findings import finding
from waitlens_engine.base.options import CancelledError
from waitlens_engine.base.source import Edit, Span
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.ide.view import Analysis
from waitlens_engine.session import LanguageName, Session
from waitlens_server.host import LARGEST_FILE, too_large
from waitlens_server.lsp.configuration import EditorSettings
from waitlens_server.lsp.editor_host import EditorHost, Job
from waitlens_server.lsp.files import Documents, Source
from waitlens_server.lsp.snapshot import Inputs, Snapshot
from waitlens_server.quoting import Quotable, discreet
from waitlens_server.settings import Settings, SettingsError, settings_for

if TYPE_CHECKING:
    from waitlens_engine.session.renumbering import Renumbered

_T = TypeVar("_T")
_ANSWERING_THREADS = 3
_HOW_TO_QUOTE = "Open it, or add its folder to the workspace."


class UserChoice(NamedTuple):
    """What the user picked in the editor for this file."""

    processor: str | None = None
    configuration: int = 0


class Checker:
    def __init__(
        self,
        path: str,
        language: LanguageName,
        documents: Documents,
        configuration: Callable[[], EditorSettings],
        on_analysis: Callable[[Checker, Snapshot | None], None] = lambda checker, earlier: None,
    ) -> None:
        self.path = path
        self.real_path = documents.source(path).real_path
        self.language = language
        self.choice = UserChoice()
        self.latest: Snapshot | None = None
        """The last analysis that finished, however old."""
        self.current: Snapshot | None = None
        """The same, until something that it read is known to have changed."""
        self._on_analysis = on_analysis
        self._documents = documents
        self._configuration = configuration
        self._host = EditorHost(documents)
        self._session: Session | None = None
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._answering = ThreadPoolExecutor(max_workers=_ANSWERING_THREADS)
        self._jobs: set[Job] = set()
        self._analyzing: asyncio.Task[None] | None = None
        self.is_closed = False

    def verify(self) -> None:
        """Looks for the changes that no message announces: to files on disk, and to settings."""
        if snapshot := self.current:
            is_unchanged = all(map(self._documents.is_unchanged, snapshot.sources.values()))
            self.current = snapshot if is_unchanged and snapshot.inputs == self._inputs() else None

    async def analyze(self) -> None:
        """Returns when one run has ended. If it was superseded, `current` still has nothing."""
        if self._analyzing is None:
            self._analyzing = asyncio.create_task(self._analyze())
        await asyncio.shield(self._analyzing)

    async def fixes(self, snapshot: Snapshot, unsafe: bool) -> list[Edit]:
        """Raises the engine's `CancelledError` if the text changes meanwhile."""
        lines, inputs = snapshot.root.text.lines, snapshot.inputs
        return await self._perform(
            Job(), lambda: self._engine().fixes(lines, inputs.options, inputs.rules.wants, unsafe)
        )

    async def renumber(self, snapshot: Snapshot, only: range) -> Renumbered:
        lines, options = snapshot.root.text.lines, snapshot.inputs.options
        return await self._perform(Job(), lambda: self._engine().renumber(lines, options, only))

    async def answer(self, work: Callable[..., _T], *arguments: object) -> _T:
        """On this file's own threads, so that slow questions about it never queue another's."""
        if self.is_closed:
            raise CancelledError
        return await asyncio.wrap_future(self._answering.submit(work, *arguments))

    async def trial(self, path: str, texts: Mapping[Source, str]) -> Snapshot:
        """The analysis that this root or another would have, if these files had these texts."""
        documents = self._documents.with_texts(texts)
        checker = Checker(path, self.language, documents, self._configuration)
        checker.choice = self.choice if path == self.path else UserChoice()
        try:
            while checker.latest is None:
                await checker.analyze()
            return checker.latest
        finally:
            checker.close()

    def invalidate(self) -> None:
        self.current = None
        for job in self._jobs:
            job.is_cancelled = True

    def close(self) -> None:
        self.is_closed = True
        self.invalidate()
        self._thread.shutdown(wait=False)
        self._answering.shutdown(wait=False)

    async def _analyze(self) -> None:
        job, inputs = Job(), self._inputs()
        root = job.sources[self.path] = self._documents.source(self.path)
        try:
            analysis = await self._perform(job, lambda: self._analysis_of(root, job, inputs))
        except CancelledError:
            return
        finally:
            self._analyzing = None
        if not self.is_closed:
            earlier = self.latest
            self.latest = self.current = Snapshot(root, job.sources, inputs, analysis)
            self.verify()
            self._on_analysis(self, earlier)

    async def _perform(self, job: Job, work: Callable[[], _T]) -> _T:
        if self.is_closed:
            raise CancelledError
        self._jobs.add(job)
        try:
            return await asyncio.wrap_future(self._thread.submit(self._host.perform, job, work))
        finally:
            # If the request was withdrawn, this stops the work that nobody waits for.
            job.is_cancelled = True
            self._jobs.discard(job)

    def _analysis_of(self, root: Source, job: Job, inputs: Inputs) -> Analysis:
        if root.text.size > LARGEST_FILE:
            return self._unchecked("not-analysed", str(too_large(self.path).strerror))
        try:
            session = self._engine()
        except ImportError as error:
            return self._unchecked("internal-error", f"The installation is broken ({error})")
        analysis = session.analyze(root.text.lines, inputs.options)
        opened = [path for path, source in job.sources.items() if source.open_tree]
        quotable = Quotable([*inputs.configuration.folders, *opened], _HOW_TO_QUOTE)
        return discreet(analysis, self.path, root.text.lines, quotable, self._host, job.sources)

    def _unchecked(self, code: str, reason: str) -> Analysis:
        analysis = Analysis()
        message = f"{reason}, so the file is unchecked."
        analysis.findings = [finding(Span(self.path, 0, 0, 0), code, message)]
        return analysis

    def _engine(self) -> Session:
        # Made on the checker's thread, since the first one of a language imports it.
        self._session = self._session or Session(self.path, self._host, self.language)
        return self._session

    def _inputs(self) -> Inputs:
        configuration, settings, problem = self._configuration(), Settings(), ""
        is_untitled = self.path in self._documents.by_uri
        try:
            settings = settings if is_untitled else settings_for(self.path)
        except SettingsError as error:
            problem = str(error)
        options = settings.options._replace(
            mcpu=self.choice.processor,
            run_line=self.choice.configuration,
            default_processor=configuration.default_processor,
        )
        rules = settings.rules.overridden_by(configuration.rules)
        return Inputs(options, rules, configuration, problem)
