import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from functools import lru_cache
from http import HTTPStatus
from typing import Protocol

from fn_answer import Answer
from fn_chunks import Chunks
from fn_connection import Connection
from fn_http_parser import Head, read_body
from fn_refusal import HeaderList

_BODILESS_STATUSES = (204, 304)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_STATUS_LINES = {status: f"HTTP/1.1 {status} {_PHRASES.get(status, '')}\r\n" for status in range(200, 600)}


class Tap(Protocol):
    """Sees a response as it is sent."""

    def on_headers(self, headers: HeaderList) -> None: ...
    def on_piece(self, piece: bytes) -> None: ...


class Exchange(Head):
    """One request and its response, on the wire."""

    def __init__(self, connection: Connection, head: str | None) -> None:
        Head.__init__(self, head)
        self.cors_headers: HeaderList = ()
        """Added to whatever is sent, errors included, so that a browser may read those too."""
        self.on_close: Callable[[bool], None] | None = None
        """Told whether the response left the process, or the connection closed without it."""
        self.count_unsent: Callable[[int], None] | None = None
        """Told of the memory that a stream holds while it waits for its reader, and of the negative afterwards."""
        self.tap: Tap | None = None
        self.is_answered = False
        self.is_streaming = False
        self.is_complete = False
        self.is_finished = False
        """The response has left the process, or the connection is lost."""
        self.status: int | None = None
        """Of the head that was sent."""
        self._connection = connection
        self._unread = self.body_length
        self._keeps_alive = self.is_http_11 and not ("connection" in self.headers and "close" in self.headers["connection"].lower())
        self._has_ended = False
        # Made only for a response that takes a while.
        self._ended: asyncio.Event | None = None

    def watch_connection(self) -> None:
        """An exchange that does not finish at once needs this to learn of a slow reader's progress, and of a hang-up."""
        self._connection.on_settled = self._finish_if_settled

    @property
    def unsent_bytes(self) -> int:
        """Of the response, which the caller has yet to take."""
        return self._connection.unsent_bytes

    def take_body_if_received(self) -> bytes | None:
        """The whole body, if it has arrived."""
        if not self._unread:
            return None if self._unread is None else b""
        body = self._connection.take_if_received(self._unread)
        if body:
            self._unread = 0
        return body

    def body_pieces(self, max_bytes: int) -> AsyncGenerator[bytes, None]:
        """Call `end_body` when they have all been read."""
        if self.is_http_11 and self.headers.get("expect", "").lower() == "100-continue":
            self._connection.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        # Until then, nothing says where the next request starts.
        self._unread = None
        return read_body(self._connection, self.body_length, max_bytes)

    def end_body(self) -> None:
        self._unread = 0

    def send(self, answer: Answer, may_wait: bool = False) -> None:
        """For a whole body. Does nothing once there has been an answer.

        With `may_wait`, it may leave with others of its batch. That is for a handler that has returned, and so cannot hold it up.
        """
        body = answer.body
        assert isinstance(body, bytes)
        if not self.is_answered:
            head = self._format_head(answer, f"content-length: {len(body)}\r\n")
            if not self._has_body(answer):
                body = b""
            if self.tap:
                self.tap.on_piece(body)
            self._end(head + body, may_wait and self._keeps_alive)

    async def stream(self, answer: Answer, chunks: Chunks) -> None:
        self.begin(answer, None)
        while self._takes_pieces and (chunk := await chunks.next()) is not None:
            await self.write(chunk.encode(errors="replace") if isinstance(chunk, str) else chunk)
        self.end()

    def begin(self, head: Answer, length: int | None) -> None:
        """Sends the head of a response whose body follows in pieces. Does nothing once there has been an answer."""
        if self.is_answered:
            return
        # HTTP/1.0 has no chunks: the end of the connection ends the body.
        self._is_chunked = length is None and self.is_http_11
        self._unsent = length
        framing = "" if length is None else f"content-length: {length}\r\n"
        formatted = self._format_head(head, "transfer-encoding: chunked\r\n" if self._is_chunked else framing)
        if not self._has_body(head):
            return self._end(formatted)
        self.is_streaming = True
        self._connection.write(formatted)

    async def write(self, piece: bytes) -> bool:
        if piece and self._takes_pieces:
            if self._unsent is not None:
                self._unsent -= len(piece)
                if self._unsent < 0:
                    raise ValueError("The response is longer than its Content-Length.")
            if self.tap:
                self.tap.on_piece(piece)
            self._connection.write(b"%x\r\n%b\r\n" % (len(piece), piece) if self._is_chunked else piece)
            await self._flush(piece)
        # A generator that never waits would keep timers and other calls from running.
        await asyncio.sleep(0)
        return self._takes_pieces

    async def _flush(self, piece: bytes) -> None:
        count = self.count_unsent
        if not count or not self.unsent_bytes:
            return await self._connection.flush()
        held = len(piece) + self.unsent_bytes
        count(held)
        try:
            await self._connection.flush()
        finally:
            count(-held)

    def end(self) -> None:
        if self._takes_pieces and self._unsent:
            raise ValueError("The response is shorter than its Content-Length.")
        if self.is_streaming:
            self._end(b"0\r\n\r\n" if self._is_chunked else b"")

    async def closed(self) -> None:
        if not self._has_ended:
            self._ended = self._ended or asyncio.Event()
            await self._ended.wait()

    @property
    def peer(self) -> tuple[str, int]:
        return self._connection.peer

    @property
    def _takes_pieces(self) -> bool:
        return self.is_streaming and not self._connection.is_closed

    def break_off(self) -> None:
        """The only way to tell a client that a response already begun is incomplete."""
        self._connection.abort()

    def _has_body(self, answer: Answer) -> bool:
        return self.method != "HEAD" and answer.status not in _BODILESS_STATUSES

    def _format_head(self, answer: Answer, framing: str) -> bytes:
        self.is_answered = True
        self.status = status = answer.status
        connection = self._connection
        # What is left of a body would be taken for the next request.
        if self._unread is None or (self._unread and not connection.take_if_received(self._unread)) or connection.registry.is_draining:
            self._keeps_alive = False
        headers = answer.headers
        if self.cors_headers:
            headers = [*(header for header in headers if not header[0].startswith("access-control-")), *self.cors_headers]
        if self.tap:
            self.tap.on_headers(headers)
        lines = _STATUS_LINES[status]
        for name, value in headers:
            lines += f"{name}: {value}\r\n"
        ending = _head_ending(time.time() // 1, self._keeps_alive)
        return f"{lines}{'' if status in _BODILESS_STATUSES else framing}{ending}".encode("latin-1")

    def _end(self, last_bytes: bytes, may_wait: bool = False) -> None:
        if may_wait:
            self._connection.write_with_batch(last_bytes)
        else:
            self._connection.write(last_bytes)
        self.is_complete = not self._connection.is_closed
        self.is_streaming = False
        self._has_ended = True
        self._finish_if_settled()

    def _finish_if_settled(self) -> None:
        connection = self._connection
        if connection.is_closed:
            self._has_ended = self.is_answered = True
        if self.is_finished or not self._has_ended:
            return
        if self._ended:
            self._ended.set()
        if connection.is_writing and not connection.is_closed:
            return
        self.is_finished = True
        connection.on_settled = None
        if self.on_close:
            self.on_close(self.is_complete)
        if self._keeps_alive and not connection.is_closed:
            connection.expect_request()
        else:
            connection.close()


@lru_cache(maxsize=2)
def _head_ending(second: float, keeps_alive: bool) -> str:
    # asctime is in English in every locale. `email.utils` would take long to import.
    weekday, month, day, clock, year = time.asctime(time.gmtime(second)).split()
    return f"date: {weekday}, {day:0>2} {month} {year} {clock} GMT\r\nconnection: {'keep-alive' if keeps_alive else 'close'}\r\n\r\n"
