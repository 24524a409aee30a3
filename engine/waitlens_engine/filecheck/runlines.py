"""RUN lines, read as lit reads them and never run: which FileCheck sees which call of llc."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.shell import Command, pipelines

THIS_FILE = "%s"
_KEYWORD = lazy_pattern(r"(RUN:|(?:RE)?DEFINE:|XFAIL:|END\.\s*$)(.*)")
_MISTYPED_RUN = lazy_pattern(r"(?i)\s*[#;]\s*run\W+(?:not +)?llc +-")
_LLC = lazy_pattern(r"llc(-\d+)?(\.exe)?")
_FILECHECK = lazy_pattern(r"FileCheck(-\d+)?(\.exe)?")
_LONGEST_COMMAND = 100_000


class Run(NamedTuple):
    """One call of llc."""

    llc: Command
    reads_this_file: bool
    is_expected_to_fail: bool = False
    """The test has `XFAIL: *`."""
    filechecks: tuple[Command, ...] = ()
    """The calls of FileCheck that read what it prints."""
    filters: tuple[str, ...] = ()
    """The other programs that read it."""
    starves: bool = False
    """It is piped into FileCheck, and writes its output elsewhere."""

    @property
    def line(self) -> int:
        return self.llc.line

    @property
    def must_fail(self) -> bool:
        return self.llc.is_negated or self.is_expected_to_fail

    @property
    def filecheck(self) -> Command | None:
        return self.filechecks[0] if self.filechecks else None


class Script(NamedTuple):
    runs: tuple[Run, ...]
    filechecks: tuple[Command, ...]
    """Every call of FileCheck, whatever it reads."""
    texts: tuple[tuple[int, str], ...]
    """Each RUN line's number and text, with its continuations and substitutions."""
    mistyped: tuple[int, ...]
    """The lines that are meant as RUN lines, and that lit passes over."""
    unfinished: int | None
    """The RUN line that ends in a backslash, if no other continues it."""


def script_lines(lines: Sequence[str]) -> list[int]:
    """The numbers of the lines that may be for lit."""
    return [
        number
        for number, line in enumerate(lines)
        if "RUN" in line or "llc " in line or "END." in line or "FAIL:" in line or "INE:" in line
    ]


def read_script(lines: Sequence[str], numbers: list[int] | None = None) -> Script | None:
    """None if the file has no RUN line at all. `numbers` are its `script_lines`, if known."""
    numbers = script_lines(lines) if numbers is None else numbers
    keywords = list(_keywords(lines, numbers))
    texts = tuple(_substituted(keywords))
    mistyped = tuple(n for n in numbers if "RUN:" not in lines[n] and _MISTYPED_RUN.match(lines[n]))
    if not texts and not mistyped:
        return None
    plumbing = _Plumbing()
    for line, text in texts:
        for pipeline in pipelines(line, text):
            plumbing.follow(pipeline)
    always_fails = any(
        keyword == "XFAIL:" and "*" in map(str.strip, text.split(","))
        for _, keyword, text in keywords
    )
    runs = tuple(run._replace(is_expected_to_fail=always_fails) for run in plumbing.runs)
    unfinished = next((line for line, text in texts if text.endswith("\\")), None)
    return Script(runs, tuple(plumbing.filechecks), texts, mistyped, unfinished)


def _keywords(lines: Sequence[str], numbers: list[int]) -> Iterator[tuple[int, str, str]]:
    """Each of lit's keywords with its line and its text, which a backslash continues."""
    first, keyword, text = 0, "", ""
    for number in numbers:
        found = _KEYWORD.search(lines[number])
        if not found:
            continue
        if found[1].startswith("END."):
            break
        if found[1] == "XFAIL:":
            yield number, found[1], found[2]
            continue
        rest = found[2].strip()
        first, text = (first, f"{text[:-1]}{rest}"[-_LONGEST_COMMAND:]) if text else (number, rest)
        keyword = found[1]
        if not text.endswith("\\"):
            yield first, keyword, text
            text = ""
    if text:
        yield first, keyword, text


def _substituted(keywords: list[tuple[int, str, str]]) -> Iterator[tuple[int, str]]:
    substitutions: dict[str, str] = {}
    for number, keyword, text in keywords:
        if keyword == "RUN:":
            for name, value in reversed(substitutions.items()) if "%{" in text else ():
                if text.count(name) * len(value) < _LONGEST_COMMAND:
                    text = text.replace(name, value)[:_LONGEST_COMMAND]
            yield number, text
        elif keyword != "XFAIL:" and text.startswith("%{"):
            name, _, value = text.partition("=")
            substitutions[name.strip()] = value.strip()


class _Stream(NamedTuple):
    """What a pipe or a file holds."""

    writers: frozenset[int] = frozenset()
    """The calls of llc that it comes from, by their place in `runs`."""
    is_this_file: bool = False
    lost: int | None = None
    """The call of llc that was piped into it, and wrote elsewhere."""


class _Plumbing:
    """Follows the output of each call of llc through pipes and temporary files."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.filechecks: list[Command] = []
        self._files = {THIS_FILE: _Stream(is_this_file=True)}

    def follow(self, pipeline: list[Command]) -> None:
        stream = _Stream()
        for command in pipeline:
            stream = self._output(command, self._file(command.stdin) if command.stdin else stream)
            if command.stdout:
                self._files[command.stdout] = stream
                stream = _Stream(lost=max(stream.writers, default=None))

    def _output(self, command: Command, stdin: _Stream) -> _Stream:
        if _FILECHECK.fullmatch(command.program):
            name = command.last("input-file") or "-"
            self._check(command, stdin if name == "-" else self._file(name))
            return _Stream()
        if command.program == "tee":
            self._files.update(dict.fromkeys(command.files, stdin))
            return stdin
        named = [self._file(name) for name in command.files if name != "-"]
        if command.program == "cat" and len(named) <= 1 and not command.flags:
            return named[0] if named else stdin
        writers = stdin.writers.union(*(each.writers for each in named))
        for index in writers:
            run = self.runs[index]
            self.runs[index] = run._replace(filters=(*run.filters[:1], command.program))
        if not _LLC.fullmatch(command.program):
            return _Stream(writers)
        self.runs.append(Run(command, (named or [stdin])[0].is_this_file))
        printed = _Stream(writers | {len(self.runs) - 1})
        destination = command.last("o") or ("" if named else "-")
        if destination in ("-", "/dev/stdout"):
            return printed
        self._files[destination] = printed
        return _Stream(lost=len(self.runs) - 1)

    def _check(self, filecheck: Command, stream: _Stream) -> None:
        self.filechecks.append(filecheck)
        for index in stream.writers:
            run = self.runs[index]
            self.runs[index] = run._replace(filechecks=(*run.filechecks, filecheck))
        if stream.lost is not None:
            self.runs[stream.lost] = self.runs[stream.lost]._replace(starves=True)

    def _file(self, name: str) -> _Stream:
        return self._files.get(name, _Stream())
