"""pygls' protocol, with our own messages, answers to malformed requests, and cheaper JSON."""

from __future__ import annotations

import json
from typing import Any

import attrs
from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
)

STATUS = "waitlens/status"
PROCESSORS = "waitlens/processors"
CHOOSE_TARGET = "waitlens/chooseTarget"
PREVIEW = "waitlens/preview"
TIMELINE = "waitlens/timeline"
SHOW_DIFF_COMMAND = "waitlens.showDiff"


@attrs.define
class PreviewParams:
    text_document: types.TextDocumentIdentifier
    line: int | None = None


@attrs.define
class ChooseTargetParams:
    text_document: types.TextDocumentIdentifier
    processor: str | None = None
    configuration: int = 0


@attrs.define
class TimelineParams:
    text_document: types.TextDocumentIdentifier
    line: int = 0
    format: str = attrs.field(default="text", validator=attrs.validators.in_(("text", "html")))


_PARAMS: dict[str, type] = {
    CHOOSE_TARGET: ChooseTargetParams,
    PREVIEW: PreviewParams,
    TIMELINE: TimelineParams,
}
_SYNC = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
)


class EncodedJson(str):
    """A value that is in JSON's syntax already, and in ASCII."""

    __slots__ = ()

    @classmethod
    def of(cls, fields: dict[str, Any]) -> EncodedJson:
        """An object, some of whose values may be encoded already."""
        members = (
            f'"{key}": {value if isinstance(value, cls) else json.dumps(value)}'
            for key, value in fields.items()
        )
        return cls(f"{{{', '.join(members)}}}")


class Protocol(LanguageServerProtocol):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._is_initialized = False
        # We keep the documents ourselves: see `Text`.
        for method in _SYNC:
            del self.fm.builtin_features[method]

    @property
    def is_shut_down(self) -> bool:
        return self._shutdown

    def notify_json(self, method: str, params: dict[str, Any]) -> None:
        self._send_encoded({"method": method, "params": EncodedJson.of(params)})

    def refuse(self, request_id: object, error: JsonRpcException) -> None:
        failure = {"code": error.code, "message": error.message}
        self._send_data({"jsonrpc": self.VERSION, "id": request_id, "error": failure})

    def handle_message(self, message: Any) -> None:
        """Before `initialize`, every notification but `exit` is dropped."""
        method = getattr(message, "method", None)
        self._is_initialized |= method == types.INITIALIZE
        if self._is_initialized or method == types.EXIT:
            super().handle_message(message)

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls leaves a request that it cannot read unanswered, and its client waiting."""
        if "jsonrpc" not in data or "id" not in data or "result" in data or "error" in data:
            return super().structure_message(data)
        try:
            return self._request_from(data)
        except JsonRpcException as error:
            self.refuse(data["id"], error)
            return JsonRPCNotification("$/answered", self.VERSION, None)

    def _request_from(self, data: dict[str, Any]) -> Any:
        method = data.get("method")
        is_named = isinstance(method, str) and isinstance(data["id"], int | str)
        if not is_named or data["jsonrpc"] != self.VERSION:
            raise JsonRpcInvalidRequest
        if self.is_shut_down or (self._is_initialized and method == types.INITIALIZE):
            raise JsonRpcInvalidRequest(f"The server cannot take `{method}` any more.")
        if not self._is_initialized and method != types.INITIALIZE:
            raise JsonRpcServerNotInitialized("`initialize` must come first.")
        try:
            if message_type := self.get_message_type(data["method"]):
                return self._converter.structure(data, message_type)
            params_type = _PARAMS.get(data["method"])
            params = params_type and self._converter.structure(data.get("params"), params_type)
        except Exception as error:
            raise JsonRpcInvalidParams(f"The parameters do not fit `{method}`.") from error
        return JsonRPCRequestMessage(data["id"], data["method"], self.VERSION, params)

    def _send_response(self, msg_id: Any, result: Any = None, error: Any = None) -> None:
        if isinstance(result, EncodedJson):
            self._result_types.pop(msg_id, None)
            self._send_encoded({"id": msg_id, "result": result})
        else:
            super()._send_response(msg_id, result, error)

    def _send_encoded(self, fields: dict[str, Any]) -> None:
        body = EncodedJson.of({"jsonrpc": self.VERSION, **fields}).encode()
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _serialize_message(self, data: Any) -> dict[str, Any]:
        # A result that is plain JSON already would be copied value by value.
        if isinstance(data, JsonRPCResponseMessage):
            return attrs.asdict(data, recurse=False)
        return super()._serialize_message(data)
