import time
from collections import defaultdict, deque
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import SplitResult, urlsplit

from fn_payload import Payload
from fn_refusal import HeaderList

_EXCERPT_BYTES = 500
_IDLE_SECONDS = 5

_idle: defaultdict[tuple[str, str], deque[tuple[HTTPConnection, float]]] = defaultdict(deque)


def post(address: str, headers: HeaderList, payload: Payload | None, timeout_seconds: float) -> None:
    """Blocks. Unless the answer is 2xx, raises with what went wrong, as a clause to follow a colon."""
    url = urlsplit(address)
    try:
        if connection := _take_idle(url):
            # The server may close a pooled connection just as it is used again.
            with suppress(ConnectionError):
                return _send(connection, url, headers, payload)
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        _send(connect(url.netloc, timeout=timeout_seconds), url, headers, payload)
    except TimeoutError:
        raise TimeoutError(f"no answer came within {timeout_seconds * 1000:.0f} ms") from None


def _take_idle(url: SplitResult) -> HTTPConnection | None:
    with suppress(IndexError):
        while True:
            connection, idle_since = _idle[url.scheme, url.netloc].pop()
            if time.monotonic() - idle_since < _IDLE_SECONDS:
                return connection
            connection.close()
    return None


def _send(connection: HTTPConnection, url: SplitResult, headers: HeaderList, payload: Payload | None) -> None:
    target = (url.path or "/") + (url.query and f"?{url.query}")
    content_type = {"content-type": payload.content_type} if payload else {}
    try:
        connection.request("POST", target, payload.body if payload else b"", dict(headers) | content_type)
        response = connection.getresponse()
        excerpt = response.read(_EXCERPT_BYTES).decode(errors="replace")
    except BaseException:
        connection.close()
        raise
    if response.isclosed() and not response.will_close:
        _idle[url.scheme, url.netloc].append((connection, time.monotonic()))
    else:
        connection.close()
    if not 200 <= response.status <= 299:
        raise RuntimeError(f"the answer was {response.status} {excerpt}".strip())
