import io
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Self, cast

from fn_threads import run_in_thread

_END = object()
_FILE_PIECE_BYTES = 64 * 1024


class Chunks:
    """The pieces of a streamed body, whichever kind of iterator makes them."""

    @classmethod
    def of(cls, value: object) -> Self | None:
        """None if `value` is not a stream. Strings, bytes and lists are iterable, but they are whole values."""
        if isinstance(value, Iterator | AsyncIterator):
            return cls(cast(Iterator[object] | AsyncIterator[object], value))
        return None

    def __init__(self, source: Iterator[object] | AsyncIterator[object]) -> None:
        self.before_end: Callable[[], Awaitable[None]] | None = None
        """The end of the stream waits for this, and fails with it."""
        self._source = source
        self._peeked: str | bytes | None = None
        self._is_closed = False

    async def next(self) -> str | bytes | None:
        """None at the end."""
        peeked, self._peeked = self._peeked, None
        piece = await self._read() if peeked is None else peeked
        if isinstance(piece, str | bytes):
            return piece
        await self.close()
        if piece is _END:
            if self.before_end:
                await self.before_end()
            return None
        raise TypeError(f"A stream must yield strings or bytes, not a value of type {type(piece).__name__}. Use json.dumps.")

    async def peek(self) -> str | bytes | None:
        self._peeked = await self.next()
        return self._peeked

    async def discard(self) -> None:
        """A generator does its work only while it is read, even if nobody wants the pieces."""
        while await self._read() is not _END:
            pass

    async def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        if close := getattr(self._source, "aclose", None):
            await close()
        elif close := getattr(self._source, "close", None):
            await run_in_thread(close)

    async def _read(self) -> object:
        source = self._source
        if isinstance(source, AsyncIterator):
            return await anext(source, _END)
        if isinstance(source, io.IOBase):
            # Iterating a file gives lines, which may be tiny or huge.
            return await run_in_thread(lambda: source.read(_FILE_PIECE_BYTES) or _END)
        return await run_in_thread(lambda: next(source, _END))
