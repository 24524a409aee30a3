"""The least of an editor: it drives the real server over stdio, with default settings."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Timer
from typing import Any

from bench.process import reap

_PATIENCE_SECONDS = 600
_SCREEN_LINES = 60


class Editor:
    """Each action returns the seconds until its answer has been read."""

    def __init__(self, server: subprocess.Popen[bytes], path: Path) -> None:
        assert server.stdin is not None
        assert server.stdout is not None
        self._to_server, self._from_server = server.stdin, server.stdout
        self._path, self._document = path, {"uri": path.resolve().as_uri()}
        self._numbers = count(1)
        self.peak_bytes = 0
        """Of the server, once it has ended."""

    def open(self) -> None:
        capabilities = {"textDocument": {"publishDiagnostics": {"relatedInformation": True}}}
        self._ask("initialize", {"processId": None, "capabilities": capabilities})
        self._send({"method": "initialized", "params": {}})
        language = "mir" if self._path.suffix == ".mir" else "amdgpu-asm"
        text = self._path.read_text(encoding="utf-8", errors="replace")
        self._edit("didOpen", {"languageId": language, "text": text}, {})

    def type(self, line: int, column: int, text: str, replaced: int = 0) -> float:
        start, end = ({"line": line, "character": n} for n in (column, column + replaced))
        change = {"range": {"start": start, "end": end}, "text": text}
        return self._edit("didChange", {}, {"contentChanges": [change]})

    def hover(self, line: int, column: int) -> float:
        return self._look("hover", {"position": {"line": line, "character": column}})

    def hints(self, line: int) -> float:
        return self._look("inlayHint", _screen_around(line))

    def show(self, line: int) -> None:
        """Asks for all that an editor draws when this line is on its screen."""
        self._look("semanticTokens/range", _screen_around(line))
        self._look("documentSymbol", {})
        self._look("foldingRange", {})
        self.hints(line)

    def quit(self) -> None:
        self._ask("shutdown", None)
        self._send({"method": "exit"})

    def _edit(self, method: str, fields: dict[str, Any], parameters: dict[str, Any]) -> float:
        start, version = time.perf_counter(), next(self._numbers)
        document = {**self._document, **fields, "version": version}
        parameters = {"textDocument": document, **parameters}
        self._send({"method": f"textDocument/{method}", "params": parameters})
        published = self._receive(lambda each: each.get("params", {}).get("version") == version)
        seconds = time.perf_counter() - start
        for diagnostic in published["params"]["diagnostics"]:
            if diagnostic.get("code") in ("internal-error", "unknown-target"):
                raise SystemExit(f"{self._path}: {diagnostic['message']}")
        return seconds

    def _look(self, method: str, parameters: dict[str, Any]) -> float:
        start = time.perf_counter()
        if not self._ask(f"textDocument/{method}", {"textDocument": self._document, **parameters}):
            raise SystemExit(f"{self._path}: the server had no {method} for {parameters}")
        return time.perf_counter() - start

    def _ask(self, method: str, parameters: object) -> object:
        number = next(self._numbers)
        self._send({"id": number, "method": method, "params": parameters})
        answer = self._receive(lambda each: each.get("id") == number and "method" not in each)
        return answer.get("result")

    def _send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._to_server.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._to_server.flush()

    def _receive(self, is_wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        while headers := dict(line.split(b":", 1) for line in iter(self._header_line, b"")):
            body = self._from_server.read(int(headers[b"Content-Length"]))
            message: dict[str, Any] = json.loads(body)
            if is_wanted(message):
                return message
        raise SystemExit(f"{self._path}: the server ended without an answer")

    def _header_line(self) -> bytes:
        return self._from_server.readline().strip()


def _screen_around(line: int) -> dict[str, Any]:
    first = max(0, line - _SCREEN_LINES // 2)
    start, end = ({"line": n, "character": 0} for n in (first, first + _SCREEN_LINES))
    return {"range": {"start": start, "end": end}}


@contextmanager
def editing(waitlens: Sequence[str], path: Path) -> Iterator[Editor]:
    pipe = subprocess.PIPE
    with subprocess.Popen([*waitlens, "server"], stdin=pipe, stdout=pipe) as server:
        watchdog = Timer(_PATIENCE_SECONDS, server.kill)
        watchdog.start()
        try:
            editor = Editor(server, path)
            editor.open()
            yield editor
            editor.quit()
            editor.peak_bytes = reap(server).peak_bytes
        finally:
            watchdog.cancel()
            server.kill()
