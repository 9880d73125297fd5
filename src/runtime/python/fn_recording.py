"""Writes the lines that src/contract/recording.ts describes."""

import base64
import codecs
import os
import random
import re
from collections.abc import Sequence
from typing import Self

from fn_body_redaction import redact_body
from fn_config import SCHEDULE_SOURCE, RecordingConfig, RouteConfig
from fn_exchange import Exchange
from fn_incoming_event import is_batch
from fn_log import RuntimeLogger, timestamp
from fn_redaction import Found, Redaction
from fn_refusal import HeaderList

_VERSION = 1
_MESSAGE = "Recorded a call"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")

# Not the shared generator, which a handler may have seeded.
_random = random.Random()

Fields = dict[str, object]


class Recording:
    """Gathers one call for the log. It keeps copies, as a handler may change what it is given."""

    @classmethod
    def sample(cls, config: RecordingConfig, routes: Sequence[RouteConfig], exchange: Exchange) -> Self | None:
        """None for a call that is not among the sample."""
        return cls(config, routes, exchange) if _random.random() * 100 < config["samplePercent"] else None

    def __init__(self, config: RecordingConfig, routes: Sequence[RouteConfig], exchange: Exchange) -> None:
        self._time = timestamp()
        self._max_bytes = config["maxBodyBytes"]
        self._names = config.get("redact", [])
        if self._names and is_batch(exchange.headers):
            # In a batch, what was the header `ce-subject` is the field `subject`.
            self._names = [*self._names, *(name.removeprefix("ce-") for name in self._names)]
        self._routes = routes
        self._redaction = Redaction(self._names, (route["path"] for route in routes))
        self._method, self._path, self._query = exchange.method, exchange.path, exchange.raw_query
        self._request_headers = dict(exchange.headers)
        self._request_start = b""
        self._request_size = 0
        self._response_headers: HeaderList = ()
        self._response_start = bytearray()
        self._response_size = 0
        self._passed_auth = False
        size = int(exchange.headers.get("content-length", 0))
        # It stands for a body until that has been read.
        self._unread_body = _left_out(size) if size or "transfer-encoding" in exchange.headers else None

    def on_admitted(self, body: bytes, passed_auth: bool) -> None:
        self._passed_auth = passed_auth
        self._unread_body = None
        self._request_start, self._request_size = body[: self._max_bytes], len(body)

    def on_headers(self, headers: HeaderList) -> None:
        self._response_headers = headers

    def on_piece(self, piece: bytes) -> None:
        self._response_start += piece[: self._max_bytes - len(self._response_start)]
        self._response_size += len(piece)

    def write(
        self, *, call_id: str, function: str, http_trigger: str | None, status: int, seconds: float, is_complete: bool
    ) -> None:
        source = self._redaction.of_text(self._request_headers.get("ce-source", ""))
        schedule = source.rpartition("/")[2] if source.startswith(f"{SCHEDULE_SOURCE}/") else None
        response: Fields = {
            "status": status,
            **self._message_of(self._response_headers, bytes(self._response_start), self._response_size),
            "incomplete": None if is_complete else True,
        }
        recording: Fields = {
            "version": _VERSION,
            "id": os.urandom(6).hex(),
            "time": self._time,
            "function": function,
            "trigger": http_trigger or schedule,
            "port": "internal" if http_trigger is None else "public",
            "passedAuth": self._passed_auth or None,
            "durationMs": round(seconds * 1000, 3),
            "request": _present(self._request_of(http_trigger)),
            "response": _present(response),
        }
        RuntimeLogger(call_id).info(_MESSAGE, recording=_present(recording))

    def _request_of(self, http_trigger: str | None) -> Fields:
        # The parameters of another trigger's route say nothing of this path.
        routes = (route["path"] for route in self._routes if http_trigger in (None, route["trigger"]))
        found: Found = {}
        url = Redaction(self._names, routes).of_path(self._path) + (self._query and f"?{self._redaction.of_query(self._query, found)}")
        message = self._message_of(list(self._request_headers.items()), self._request_start, self._request_size)
        return {"method": self._method, "url": url, "redactedQuery": list(found) or None, **message, "body": self._unread_body or message["body"]}

    def _message_of(self, pairs: HeaderList, start: bytes, size: int) -> Fields:
        found: Found = {}
        headers = self._redaction.of_headers(pairs, found)
        return {"headers": headers, "redactedHeaders": list(found) or None, "body": self._body_of(dict(pairs), start, size)}

    def _body_of(self, headers: dict[str, str], start: bytes, size: int) -> Fields | None:
        if size == 0:
            return None
        # What is compressed cannot be searched for credentials.
        if headers.get("content-encoding", "identity") != "identity":
            return _left_out(size)
        is_cut = size > len(start)
        found: Found = {}
        shown = redact_body(self._redaction, start, headers.get("content-type", ""), found)
        marks: Fields = {"size": size, "truncated": is_cut or None, "redactedFields": None if shown == start else list(found)}
        return _present(_content_of(shown, is_cut) | marks)


def _left_out(size: int) -> Fields:
    return {"text": "", "size": size, "truncated": True}


def _content_of(start: bytes, is_cut: bool) -> Fields:
    try:
        # The cut may have split a character.
        text = codecs.getincrementaldecoder("utf-8")().decode(start, final=not is_cut)
    except UnicodeDecodeError:
        text = ""
    return {"text": text} if text and not _CONTROL_CHARACTER.search(text) else {"base64": base64.b64encode(start).decode()}


def _present(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
