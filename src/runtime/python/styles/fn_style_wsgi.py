"""Serves a WSGI app: https://peps.python.org/pep-3333/"""

import asyncio
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import cast

from cdk8s_fn import HttpRequest
from fn_adapter import Responder
from fn_answer import Answer
from fn_config import RuntimeConfig
from fn_context import current_context
from fn_threads import run_in_thread
from fn_web_app import Origin, StandardApp, load_app, to_head
from fn_wsgi import Environ, WsgiApp, environ_of

_ErrorInfo = tuple[type[BaseException], BaseException, TracebackType]


def adapt(config: RuntimeConfig) -> StandardApp:
    return _WsgiServer(config, cast(WsgiApp, load_app(config, "environ", "start_response")))


class _WsgiServer(StandardApp):
    def __init__(self, config: RuntimeConfig, app: WsgiApp) -> None:
        super().__init__(config)
        self._app = app

    async def run(self, http: HttpRequest, origin: Origin, own: dict[str, object], responder: Responder) -> None:
        address, port = origin.client
        environ = environ_of(http) | own
        environ |= {"REMOTE_ADDR": address, "REMOTE_PORT": str(port), "wsgi.url_scheme": origin.scheme}
        cycle = _Cycle(responder, http.method)
        if whole := await run_in_thread(lambda: cycle.run(self._app, environ)):
            await cycle.finish(whole)


class _Cycle:
    """One request, all on one thread: Django keeps its database connections by thread, and closes them in `close`."""

    def __init__(self, responder: Responder, method: str) -> None:
        self._responder = responder
        self._method = method
        self._context = current_context.get()
        self._loop = asyncio.get_running_loop()
        self._head: tuple[Answer, int | None] | None = None
        self._is_streaming = False

    def run(self, app: WsgiApp, environ: Environ) -> Answer | None:
        """Blocks. Gives a response that came in one piece and has no `close`, and sends any other."""
        body = app(environ, self._start_response)
        close = getattr(body, "close", None)
        try:
            whole = self._read(body)
            if whole and not close:
                return whole
            # The answer goes first, as an app keeps its slow work for `close`.
            if whole and not self._context.has_sends:
                self._loop.call_soon_threadsafe(self._responder.send, whole)
            else:
                asyncio.run_coroutine_threadsafe(self.finish(whole), self._loop).result()
            return None
        finally:
            if close:
                close()

    async def finish(self, whole: Answer | None) -> None:
        await self._context.settle()
        if whole:
            self._responder.send(whole)
        else:
            self._responder.end()

    def _read(self, body: Iterable[bytes]) -> Answer | None:
        """Gives a response that came in one piece, and streams any other."""
        for piece in body:
            head, length = self._started()
            if not self._is_streaming and len(piece) == length:
                return Answer(head.status, head.headers, bytes(piece))
            if piece and not self._write(piece):
                return None
        if not self._is_streaming and self._method != "HEAD":
            return self._started()[0]
        self._write(b"")
        return None

    def _start_response(self, status: str, headers: list[tuple[str, str]], error: _ErrorInfo | None = None) -> Callable[[bytes], bool]:
        if error and self._is_streaming:
            raise error[1].with_traceback(error[2])
        self._head = to_head(int(status[:3]), headers)
        return self._write

    def _started(self) -> tuple[Answer, int | None]:
        if not self._head:
            raise RuntimeError("The app gave a body without calling start_response.")
        return self._head

    def _write(self, piece: bytes) -> bool:
        """Waits for the caller to take the piece. False if nobody wants more."""
        if not isinstance(cast(object, piece), bytes):
            raise TypeError(f"A WSGI app must yield bytes, not a value of type {type(piece).__name__}.")
        return asyncio.run_coroutine_threadsafe(self._send(piece), self._loop).result()

    async def _send(self, piece: bytes) -> bool:
        if not self._is_streaming:
            self._responder.begin(*self._started())
            self._is_streaming = True
        return await self._responder.write(piece)
