"""Serves an ASGI 3 app: https://asgi.readthedocs.io/en/latest/specs/www.html"""

from collections.abc import Iterable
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


def adapt(config: RuntimeConfig) -> StandardApp:
    return _AsgiServer(config, cast(AsgiApp, load_app(config, "scope", "receive", "send")))


class _AsgiServer(StandardApp):
    def __init__(self, config: RuntimeConfig, app: AsgiApp) -> None:
        super().__init__(config)
        self._app = app
        self._lifespan = Lifespan(app)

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
            "headers": [(name.encode(), value.encode("latin-1")) for name, value in http.headers.items()],
            "client": origin.client,
            "server": None,
            "state": self._lifespan.state.copy(),
            **own,
        }
        cycle = _Cycle(http, responder)
        await self._app(scope, cycle.receive, cycle.send)
        if not cycle.is_over:
            raise RuntimeError("The app returned before it had sent a whole response.")


class _Cycle:
    """The messages of one request and its response."""

    def __init__(self, http: HttpRequest, responder: Responder) -> None:
        self.is_over = False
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
        if self.is_over:
            return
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
