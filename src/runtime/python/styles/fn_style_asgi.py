"""Serves an ASGI 3 app: https://asgi.readthedocs.io/en/latest/specs/www.html"""

import asyncio
import gc
from collections.abc import Iterable, Mapping
from typing import cast
from urllib.parse import unquote

from cdk8s_fn import HttpRequest
from fn_adapter import Responder
from fn_answer import Answer
from fn_config import RuntimeConfig
from fn_context import current_context
from fn_lifespan import AsgiApp, Lifespan, Message
from fn_web_app import Origin, StandardApp, load_app, to_head

# Below 2.4, an app learns of a hang-up from `receive`, and `send` raises nothing.
_VERSIONS = {"version": "3.0", "spec_version": "2.3"}
# An app may read only the first `Cookie`. A second `Content-Type` could make a request pass for an event.
_ALWAYS_JOINED = ("cookie", "content-type")
_COLLECT_AFTER_SECONDS = 1


def adapt(config: RuntimeConfig) -> StandardApp:
    return _AsgiServer(config, cast(AsgiApp, load_app(config, "scope", "receive", "send")))


class _AsgiServer(StandardApp):
    def __init__(self, config: RuntimeConfig, app: AsgiApp) -> None:
        super().__init__(config)
        self._app = app
        self._lifespan = Lifespan(app)
        self._will_collect = False

    async def start(self) -> None:
        await self._lifespan.start()

    async def stop(self) -> None:
        await self._lifespan.stop()

    async def run(self, http: HttpRequest, origin: Origin, own: dict[str, object], responder: Responder) -> None:
        scope: dict[str, object] = {
            "type": "http",
            "asgi": _VERSIONS,
            "http_version": "1.1",
            "method": http.method,
            "scheme": origin.scheme,
            "path": unquote(http.path),
            "raw_path": http.path.encode(),
            "query_string": http.raw_query.encode(),
            "root_path": "",
            "headers": [(name.encode(), value.encode("latin-1")) for name, value in _as_sent(http.headers, responder)],
            "client": origin.client,
            "server": None,
            "state": self._lifespan.state.copy(),
            **own,
        }
        cycle = _Cycle(http, responder)
        try:
            await self._app(scope, cycle.receive, cycle.send)
        finally:
            if cycle.has_open_stream and not self._will_collect:
                self._will_collect = True
                asyncio.get_running_loop().call_later(_COLLECT_AFTER_SECONDS, self._close_abandoned_streams)
        if not cycle.is_over:
            raise RuntimeError("The app returned before it had sent a whole response.")

    def _close_abandoned_streams(self) -> None:
        """A framework that is cancelled in `send` leaves the app's generator open, in a cycle with the exception.

        asyncio closes a generator once it is collected. Closing it by force would break one that other calls share.
        """
        self._will_collect = False
        gc.collect()


def _as_sent(headers: Mapping[str, str], responder: Responder) -> Iterable[tuple[str, str]]:
    """Splits the repeated headers again, except those that the runtime has removed or replaced."""
    if not (fields := responder.repeated_headers):
        return headers.items()
    sent: dict[str, list[str]] = {}
    for name, value in fields:
        if name not in _ALWAYS_JOINED:
            sent.setdefault(name, []).append(value)
    return [
        (name, value)
        for name, joined in headers.items()
        for value in (sent[name] if name in sent and ", ".join(sent[name]) == joined else [joined])
    ]


class _Cycle:
    """The messages of one request and its response."""

    def __init__(self, http: HttpRequest, responder: Responder) -> None:
        self.is_over = False
        self.has_open_stream = False
        self._context = current_context.get()
        self._http = http
        self._responder = responder
        self._is_received = False
        self._is_streaming = False
        self._head: tuple[Answer, int | None] | None = None

    async def receive(self) -> Message:
        if not self._is_received:
            self._is_received = True
            return {"type": "http.request", "body": self._http.raw_body, "more_body": False}
        await self._responder.closed()
        self.is_over = True
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        self.has_open_stream = bool(message.get("more_body"))
        if self.is_over:
            # A stream that never waits must still be open to cancellation.
            return await asyncio.sleep(0)
        kind = message["type"]
        if kind == "http.response.start" and not self._head:
            headers = cast(Iterable[tuple[bytes, bytes]], message.get("headers", ()))
            decoded = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]
            self._head = to_head(cast(int, message["status"]), decoded)
        elif kind == "http.response.body" and self._head:
            await self._send_body(*self._head, bytes(cast(bytes, message.get("body", b""))), not message.get("more_body"))
        else:
            raise RuntimeError(f'The app sent "{kind}" out of turn. Send "http.response.start" once, and then the body.')

    async def _send_body(self, head: Answer, length: int | None, body: bytes, is_last: bool) -> None:
        responder = self._responder
        # A declared length tells the caller that the response is whole before the app does.
        if self._context.has_sends and (is_last or (length is not None and not self._is_streaming)):
            await self._context.settle()
        if not self._is_streaming:
            # The answer to HEAD may declare a length and have no body.
            if is_last and self._http.method != "HEAD":
                self.is_over = True
                return responder.send(Answer(head.status, head.headers, body))
            self._is_streaming = True
            responder.begin(head, length)
        await responder.write(body)
        if is_last:
            self.is_over = True
            responder.end()
