"""HTTP/1.1 requests, read strictly (RFC 9112): whatever a proxy might frame otherwise is refused."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence

from fn_connection import MAX_HEAD_BYTES, Connection
from fn_memo import Memo
from fn_refusal import Refusal

TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
FIELD_VALUE = r"[\t\x20-\x7e\x80-\xff]*"

_MAX_HEADERS = 1000
_MAX_LENGTH_DIGITS = 18
_MAX_CHUNK_LINE_BYTES = 1024
_MAX_TRAILERS = 32
_CHUNKS_PER_TURN = 256

_REQUEST_LINE = re.compile(rf"({TOKEN}) ([!-~]+) HTTP/1\.([01])")
_FIELD = re.compile(rf"({TOKEN}):({FIELD_VALUE})")
_CHUNK_SIZE = re.compile(rf"([0-9A-Fa-f]{{1,16}})(?:;{FIELD_VALUE})?")


class Head:
    """All of a request but its body."""

    def __init__(self, text: str | None) -> None:
        """`text` runs through the first empty line, and is None if it was too large. Raises a refusal for a bad head."""
        if text is None:
            raise Refusal(431, f"The request's headers are larger than {MAX_HEAD_BYTES} bytes. Send fewer or shorter ones.")
        lines = text.removeprefix("\r\n").split("\r\n")
        self.method, self.path, self.raw_query, self.is_http_11 = _request_lines[lines[0]]
        if lines[-1] or lines[-2]:
            raise _bad_field()
        lines = lines[1:-2]
        if len(lines) >= _MAX_HEADERS:
            raise Refusal(431, f"The request has {_MAX_HEADERS} headers or more. Send fewer.")
        headers: dict[str, str] = {}
        for line in lines:
            name, value = _fields[line]
            headers[name] = f"{headers[name]}{'; ' if name == 'cookie' else ', '}{value}" if name in headers else value
        if "," in headers["host"] if "host" in headers else self.is_http_11:
            raise Refusal(400, "The request must have one Host header.")
        self.headers = headers
        self._lines = lines if len(lines) > len(headers) else None
        self.head_bytes = len(text)
        self.body_length = _body_length(headers, self.is_http_11)
        """None if the body is chunked."""

    @property
    def repeated_headers(self) -> Sequence[tuple[str, str]]:
        """Each header as it was sent, if `headers` has joined any. Otherwise empty."""
        return [_fields[line] for line in self._lines] if self._lines else ()


async def read_body(connection: Connection, length: int | None, max_bytes: int) -> AsyncGenerator[bytes, None]:
    """The pieces of a body, as they come. With no `length`, it is chunked."""
    left = length or 0
    total = chunks = 0
    while left or (length is None and (left := await _read_chunk_size(connection))):
        if (total := total + left) > max_bytes:
            raise too_large(max_bytes)
        while left:
            piece = await connection.read_some(left)
            left -= len(piece)
            yield piece
        if length is not None:
            return
        if await connection.read_exactly(2) != b"\r\n":
            raise _bad_chunk()
        # A buffer full of tiny chunks would keep health checks waiting.
        if (chunks := chunks + 1) % _CHUNKS_PER_TURN == 0:
            await asyncio.sleep(0)
    for _ in range(_MAX_TRAILERS):
        if not (trailer := await _read_line(connection)):
            return
        _parse_field(trailer)
    raise _bad_chunk()


def too_large(max_bytes: int) -> Refusal:
    return Refusal(413, f"The body is larger than {max_bytes} bytes. Send less, or raise the function's body size limit.")


def _parse_request_line(line: str) -> tuple[str, str, str, bool]:
    if not (request := _REQUEST_LINE.fullmatch(line)):
        raise Refusal(400, "The request line is malformed. Send HTTP/1.1.")
    path, _, raw_query = request[2].partition("?")
    return request[1], path, raw_query, request[3] == "1"


def _parse_field(line: str) -> tuple[str, str]:
    if not (field := _FIELD.fullmatch(line)):
        raise _bad_field()
    return field[1].lower(), field[2].strip(" \t")


_request_lines = Memo(_parse_request_line)
_fields = Memo(_parse_field)


def _bad_field() -> Refusal:
    return Refusal(400, 'A header is malformed. Send each as "Name: value" on one line that ends in CRLF.')


def _body_length(headers: dict[str, str], is_http_11: bool) -> int | None:
    if "transfer-encoding" in headers:
        if headers["transfer-encoding"].lower() != "chunked" or "content-length" in headers or not is_http_11:
            raise Refusal(400, "The only Transfer-Encoding supported is chunked, in HTTP/1.1 and with no Content-Length.")
        return None
    length = headers.get("content-length", "0")
    # Latin-1 has no decimal digits but those of ASCII.
    if not length.isdecimal() or len(length) > _MAX_LENGTH_DIGITS:
        raise Refusal(400, "Content-Length must be one whole number.")
    return int(length)


async def _read_chunk_size(connection: Connection) -> int:
    match = _CHUNK_SIZE.fullmatch(await _read_line(connection))
    if not match:
        raise _bad_chunk()
    return int(match[1], 16)


async def _read_line(connection: Connection) -> str:
    line = await connection.read_line(_MAX_CHUNK_LINE_BYTES)
    if line is None or not line.endswith(b"\r\n"):
        raise _bad_chunk()
    return line[:-2].decode("latin-1")


def _bad_chunk() -> Refusal:
    return Refusal(400, "The chunked body is malformed.")
