"""A binary file as the listings of its code objects, each of which is checked like a file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from mmap import mmap
from typing import TYPE_CHECKING

from waitlens_engine.base.findings import Finding, finding
from waitlens_engine.base.options import Host, Options
from waitlens_engine.base.source import Span
from waitlens_engine.ide.view import Analysis
from waitlens_engine.session import Session
from waitlens_server.objects import magic

# pyelftools is slow to load, so all that needs it is imported late.
if TYPE_CHECKING:
    from waitlens_server.objects.elf import CodeObject

_LFS_POINTER = b"version https://git-lfs"


class ObjectListing:
    """This base stands for a part of the file that could not be read."""

    def __init__(self, path: str, name: str, reason: str = "") -> None:
        self.name = name
        """Tells it from the file's other listings. Empty if the file is one plain code object."""
        self.lines: Sequence[str] = [""]
        self._path = path
        self._reason = reason

    def analyze(self) -> Analysis:
        analysis = Analysis()
        message = (
            f"{f'Its {self.name}' if self.name else 'This file'} is unchecked: {self._reason}."
        )
        analysis.findings = [finding(Span(self._path, 0, 0, 0), "not-analysed", message)]
        return analysis


class _Disassembly(ObjectListing):
    def __init__(
        self,
        path: str,
        name: str,
        host: Host,
        options: Options,
        code_object: CodeObject,
        lines: Sequence[str],
        addresses: Mapping[int, int],
    ) -> None:
        super().__init__(path, name)
        self.lines = lines
        self._session = Session(path, host, "asm")
        self._options = options
        self._object = code_object
        self._addresses = addresses

    def analyze(self) -> Analysis:
        analysis = self._session.analyze(self.lines, self._options)
        analysis.findings = list(map(self._with_source, analysis.findings))
        return analysis

    def _with_source(self, found: Finding) -> Finding:
        address = self._addresses.get(found.span.line)
        return found if address is None else found._replace(source=self._object.source_at(address))


def listings_in(
    path: str, content: bytes | mmap, host: Host, options: Options
) -> Iterator[ObjectListing]:
    """None for a host's object or library that holds no kernels."""
    from waitlens_server.objects.containers import Unread, code_objects_in, is_code_object

    view = memoryview(content)
    if not content[:32].startswith(magic.BINARIES):
        yield ObjectListing(path, "", _why_it_is_none(content[:32]))
        return
    if is_code_object(view):
        yield from _listings_of(path, "", bytes(view), host, options)
        return
    for number, found in enumerate(code_objects_in(view), 1):
        if isinstance(found, Unread):
            yield ObjectListing(path, "", found.reason)
        else:
            yield from _listings_of(path, f"code object {number}", bytes(found), host, options)


def _why_it_is_none(head: bytes) -> str:
    if head.startswith(_LFS_POINTER):
        return "it is a Git LFS pointer, and `git lfs pull` would fetch the code object"
    return "it is no code object" if head else "it is empty"


def _listings_of(
    path: str, name: str, content: bytes, host: Host, options: Options
) -> Iterator[ObjectListing]:
    from waitlens_engine.asm.binary.machine_code import ToolError
    from waitlens_engine.isa.targets import UnknownTargetError, target_named
    from waitlens_server.objects.elf import CodeObject
    from waitlens_server.objects.lister import Lister

    try:
        code_object = CodeObject(content)
        # A library's objects are for several processors, and one flag cannot speak for them all.
        choices = (code_object.processor, options.mcpu)
        processor = next(filter(None, choices if name else reversed(choices)), None)
        if processor is None:
            raise UnknownTargetError("its processor is not known; name one like it with `--mcpu`")
        target = target_named(processor, f"{options.configured_features},{options.mattr or ''}")
        name += f" ({target.name})" if name else ""
        lister = Lister(code_object, target, host, processor)
        parts = lister.parts()
        options = options._replace(mcpu=None)
        for number, part in enumerate(parts, 1):
            whole = f"{name or 'code'}, part {number}" if len(parts) > 1 else name
            yield _Disassembly(path, whole, host, options, code_object, *lister.lines(part))
    except (ToolError, UnknownTargetError) as error:
        yield ObjectListing(path, name, str(error))
    except Exception as error:  # pyelftools raises errors of every kind on damaged input.
        yield ObjectListing(
            path, name, f"it is damaged or cut short ({error or type(error).__name__})"
        )
