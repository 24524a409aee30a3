"""An editor in miniature, which drives a real `waitlens server` over stdio."""

import json
import queue
import re
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

from lsprotocol import converters, types

WAITLENS = Path(sys.executable).with_name("waitlens")
PATIENCE = 15
CAPABILITIES = {
    "experimental": {"waitlensStatus": True},
    "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}},
    "workspace": {"workspaceEdit": {"documentChanges": True}},
}
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_CONVERTER = converters.get_converter()


class ResponseError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Client:
    def __init__(self, capabilities=CAPABILITIES, **params):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([WAITLENS, "server"], stdin=pipe, stdout=pipe)
        self.unread = []
        self._incoming = queue.Queue()
        self._ids = count(1)
        threading.Thread(target=self._read, daemon=True).start()
        answer = self.request("initialize", {"capabilities": capabilities, **params})
        self.offered = answer["capabilities"]
        self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    def open(self, path, text, language="amdgpu-asm"):
        return Buffer(self, path if isinstance(path, str) else path.as_uri(), text, language)

    def configure(self, **settings):
        self.notify("workspace/didChangeConfiguration", {"settings": {"waitlens": settings}})

    def send_bytes(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, params):
        self.send(method=method, params=params)

    def start(self, method, params):
        number = next(self._ids)
        self.send(id=number, method=method, params=params)
        return number

    def result(self, number):
        answer = self.next(lambda each: "method" not in each and each["id"] == number)
        if "error" in answer:
            raise ResponseError(answer["error"])
        return answer["result"]

    def request(self, method, params):
        result = self.result(self.start(method, params))
        if method in types.METHOD_TO_TYPES:
            _validate({"id": 0, "result": result}, types.METHOD_TO_TYPES[method][1])
        return result

    def next(self, is_wanted):
        """Takes the first message that fits, waiting for it if need be."""
        for message in self.unread:
            if is_wanted(message):
                self.unread.remove(message)
                return message
        while not is_wanted(message := self._incoming.get(timeout=PATIENCE)):
            self.unread.append(message)
        return message

    def notified(self, method, **fields):
        """The parameters of the next such message with these fields."""

        def fits(message):
            params = message.get("params") or {}
            return message.get("method") == method and fields.items() <= params.items()

        message = self.next(fits)
        if method in types.METHOD_TO_TYPES:
            _validate(message, types.METHOD_TO_TYPES[method][0])
        return message.get("params")

    def _read(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                while stream.readline().strip():
                    pass
                self._incoming.put(json.loads(stream.read(int(header.split()[-1]))))


class Buffer:
    """An open document. Its text is the client's own copy, changed by offsets."""

    def __init__(self, client, uri, text, language):
        self.client, self.uri, self.text, self.version = client, uri, text, 1
        self.codec, self.width = CODECS[client.offered["positionEncoding"]]
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        client.notify("textDocument/didOpen", {"textDocument": item})

    def params(self, **others):
        return {"textDocument": {"uri": self.uri}, **others}

    def ask(self, method, **params):
        method = method if "/" in method else f"textDocument/{method}"
        return self.client.request(method, self.params(**params))

    def tell(self, method):
        self.client.notify(f"textDocument/{method}", self.params())

    def change(self, start, end, new):
        change = {"range": {"start": self.position(start), "end": self.position(end)}, "text": new}
        self.text = self.text[:start] + new + self.text[end:]
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        params = {"textDocument": document, "contentChanges": [change]}
        self.client.notify("textDocument/didChange", params)

    def replace(self, old, new):
        start = self.text.index(old)
        self.change(start, start + len(old), new)

    def apply(self, workspace_edit):
        (changes,) = workspace_edit["documentChanges"]
        assert changes["textDocument"] == {"uri": self.uri, "version": self.version}
        for edit in reversed(changes["edits"]):
            self.change(*self.offsets(edit["range"]), edit["newText"])

    def diagnostics(self):
        """The next that are published for the present version."""
        method = "textDocument/publishDiagnostics"
        return self.client.notified(method, uri=self.uri, version=self.version)["diagnostics"]

    def codes(self):
        return [each.get("code") for each in self.diagnostics()]

    def status(self):
        return self.client.notified("waitlens/status", uri=self.uri, version=self.version)

    def hints(self):
        """Each line that has any, with its hints written in between `<` and `>`."""
        whole = {"start": self.position(0), "end": self.position(len(self.text))}
        text = self.text
        for hint in reversed(self.ask("inlayHint", range=whole)):
            at = self.offset(hint["position"])
            text = f"{text[:at]}<{hint['label']}>{text[at:]}"
        return [line.strip() for line in text.splitlines() if "<" in line]

    def hover(self, needle):
        return self.ask("hover", position=self.at(needle))["contents"]["value"]

    def actions(self, needle, **context):
        place = {"start": self.at(needle), "end": self.at(needle)}
        return self.ask("codeAction", range=place, context={"diagnostics": [], **context})

    def at(self, needle):
        """Where this text starts, or where the `|` in it is."""
        return self.position(self.text.index(needle.replace("|", "")) + max(needle.find("|"), 0))

    def text_in(self, span):
        return self.text[slice(*self.offsets(span))]

    def position(self, offset):
        lines = re.split(r"\r\n|\r|\n", self.text[:offset])
        return {
            "line": len(lines) - 1,
            "character": len(lines[-1].encode(self.codec)) // self.width,
        }

    def offset(self, position):
        start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", self.text))][position["line"]]
        before = self.text[start:].encode(self.codec)[: position["character"] * self.width]
        return start + len(before.decode(self.codec))

    def offsets(self, span):
        return self.offset(span["start"]), self.offset(span["end"])


def _validate(message, message_type):
    """The server writes plain JSON, so hold it against the protocol's own types."""
    _CONVERTER.structure(message, message_type)
