"""One call of an ASGI handler, which may also send a CloudEvent as func's do."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import unquote

from cdk8s_fn import Response
from fn_cloud_event import AnyEvent, to_binary, to_structured
from fn_platform import PlatformCall

Message = Mapping[str, Any]
AsgiHandler = Callable[[dict[str, object], Callable[[], Awaitable[Message]], "AsgiCall"], Awaitable[object]]

# The event loop holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


class AsgiCall:
    """It is the handler's `send`."""

    def __init__(self, call: PlatformCall) -> None:
        self._call = call
        self._head = Response()
        self._is_received = False
        self._ended = asyncio.Event()
        self._sent: asyncio.Queue[Response | Message | BaseException] = asyncio.Queue()

    async def run(self, handle: AsgiHandler, more_scope: Mapping[str, object]) -> Response:
        """Returns as soon as the handler has answered, or has begun a stream."""
        self._task = asyncio.create_task(self._work(handle, {**self._scope(), **more_scope}))
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)
        first = await self._next()
        if isinstance(first, Response):
            return first
        if first.get("more_body"):
            self._head.body = stream = self._stream(first)
            # Only a generator that has begun cleans up when it is closed.
            await anext(stream)
        else:
            self._head.body = bytes(first.get("body", b"")) or None
        return self._head

    async def __call__(self, message: Message | AnyEvent, status: int = 200) -> None:
        await (self.structured(message, status) if isinstance(message, AnyEvent) else self.http(message))

    async def structured(self, event: AnyEvent, status: int = 200) -> None:
        await self._send(to_structured(event, status))

    async def binary(self, event: AnyEvent, status: int = 200) -> None:
        await self._send(to_binary(event, status))

    async def http(self, message: Message) -> None:
        if message["type"] != "http.response.start":
            return await self._send(message)
        self._head.status = message["status"]
        self._head.headers = [
            (bytes(name).decode("latin-1"), bytes(value).decode("latin-1")) for name, value in message.get("headers", ())
        ]

    def _scope(self) -> dict[str, object]:
        http = self._call.http
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.1"},
            "http_version": "1.1",
            "method": http.method,
            "scheme": "http",
            "path": unquote(http.path),
            "raw_path": http.path.encode(),
            "query_string": http.raw_query.encode(),
            "root_path": "",
            "headers": [(name.encode(), value.encode("latin-1")) for name, value in http.headers.items()],
            "client": None,
            "server": None,
        }

    async def _receive(self) -> Message:
        if not self._is_received:
            self._is_received = True
            return {"type": "http.request", "body": self._call.http.raw_body, "more_body": False}
        await self._ended.wait()
        return {"type": "http.disconnect"}

    async def _work(self, handle: AsgiHandler, scope: dict[str, object]) -> None:
        try:
            await handle(scope, self._receive, self)
            self._sent.put_nowait(RuntimeError("The handler returned before it had sent a whole response."))
        except (Exception, SystemExit) as error:
            if self._ended.is_set():
                self._call.log_failure(error)
            self._sent.put_nowait(error)

    async def _send(self, sent: Response | Message) -> None:
        """Waits until it is taken, so that a stream goes no faster than its reader."""
        if not self._ended.is_set():
            self._sent.put_nowait(sent)
            await self._sent.join()

    async def _next(self) -> Response | Message:
        try:
            sent = await self._sent.get()
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        self._sent.task_done()
        if isinstance(sent, BaseException):
            raise sent
        if isinstance(sent, Response) or not sent.get("more_body"):
            self._ended.set()
        return sent

    async def _stream(self, first: Message) -> AsyncIterator[bytes]:
        try:
            yield b""
            yield bytes(first.get("body", b""))
            while not self._ended.is_set() and not isinstance(message := await self._next(), Response):
                yield bytes(message.get("body", b""))
        finally:
            if not self._ended.is_set():
                self._task.cancel()
