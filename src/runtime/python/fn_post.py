import time
from dataclasses import dataclass
from http.client import HTTPResponse, IncompleteRead
from urllib.parse import urlsplit

from fn_connection_pool import PooledConnection, Unread
from fn_payload import Payload
from fn_refusal import HeaderList

_EXCERPT_BYTES = 500
_PIECE_BYTES = 64 * 1024
# A Service refuses connections for a moment while its pods change. So does a NetworkPolicy, for a pod that is new.
_RECONNECT_PAUSES = (0.025, 0.1, 0.4, 0.5, 1, 1, 2)


@dataclass(slots=True)
class Reply:
    status: int
    content_type: str | None
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status <= 299


def describe_reply(status: int, body: bytes) -> str:
    return f"the answer was {status} {excerpt_of(body)}".strip()


def excerpt_of(body: bytes) -> str:
    return body[:_EXCERPT_BYTES].decode(errors="replace")


def exchange(
    address: str, headers: HeaderList, payload: Payload | None, timeout_seconds: float, max_bytes: int | None = None, is_repeatable: bool = False
) -> Reply:
    """Posts, and reads the answer to its end. If no whole answer comes, raises with why, as a clause to follow a colon.

    A body over `max_bytes` raises OverflowError. Without that, it may have any length, and only its start is kept.
    `is_repeatable` says whether the request may be sent again although the server may have acted on it.
    """
    url = urlsplit(address)
    deadline = time.monotonic() + timeout_seconds
    target = (url.path or "/") + (url.query and f"?{url.query}")
    fields = dict(headers) | ({"content-type": payload.content_type} if payload else {})
    pauses = iter(_RECONNECT_PAUSES)
    while True:
        connection = PooledConnection.take(url)
        response = None
        try:
            response = connection.post(target, fields, payload.body if payload else b"", deadline)
            with response:
                reply = Reply(response.status, response.getheader("content-type"), _read_body(response, max_bytes))
        except BaseException as error:
            connection.close()
            may_repeat = isinstance(error, Unread) or (is_repeatable and isinstance(error, ConnectionError))
            if isinstance(error, TimeoutError):
                raise TimeoutError(f"no answer came within {timeout_seconds * 1000:.0f} ms") from None
            if response and isinstance(error, ConnectionError | IncompleteRead):
                raise ConnectionError("the answer broke off") from None
            if isinstance(error, ConnectionRefusedError) and (pause := next(pauses, None)):
                time.sleep(max(0, min(pause, deadline - time.monotonic())))
            elif not (connection.is_reused and may_repeat):
                raise
        else:
            connection.give_back()
            return reply


def _read_body(response: HTTPResponse, max_bytes: int | None) -> bytes:
    pieces: list[bytes] = []
    size = 0
    while piece := response.read(_PIECE_BYTES):
        if size < (max_bytes or _EXCERPT_BYTES):
            pieces.append(piece)
        size += len(piece)
        if max_bytes and size > max_bytes:
            raise OverflowError(f"the answer is over {max_bytes} bytes")
    # A read of a given size does not raise when the body ends before its Content-Length.
    if response.length:
        raise IncompleteRead(b"")
    return b"".join(pieces)
