import io
import os
import select
import socket
import time
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from typing import TYPE_CHECKING, cast
from urllib.parse import SplitResult

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# How long a connection takes further requests. A stopping pod serves for 5 seconds after it has left its Service, so
# none is in use when that pod closes it. A Service chooses a pod for each connection, so this also spreads the calls.
_LIFE_SECONDS = 2
# Longer than a round trip inside a cluster.
_RESET_WAIT_SECONDS = 0.05

_idle: defaultdict[tuple[str, str], deque["PooledConnection"]] = defaultdict(deque)
# A forked child that shared a connection with its parent could read the parent's answer.
os.register_at_fork(after_in_child=_idle.clear)


class Unread(ConnectionError):
    """The server had closed a connection that was used again, and has not read the request."""


class PooledConnection:
    """Blocks, and raises TimeoutError at a deadline by `time.monotonic`."""

    @staticmethod
    def take(url: SplitResult) -> "PooledConnection":
        idle = _idle[url.scheme, url.netloc]
        with suppress(IndexError):
            while idle[0]._is_expired:
                idle.popleft().close()
            while not (connection := idle.pop())._is_usable:
                connection.close()
            return connection
        return PooledConnection(url)

    def __init__(self, url: SplitResult) -> None:
        self.is_reused = False
        self._key = (url.scheme, url.netloc)
        self._http = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc)
        self._expires_at = time.monotonic() + _LIFE_SECONDS

    def post(self, target: str, headers: dict[str, str], body: bytes, deadline: float) -> HTTPResponse:
        """Returns once the head of the answer has come."""
        http, is_reused = self._http, self.is_reused
        http.response_class = cast(type[HTTPResponse], partial(_TimedResponse, deadline, is_reused))
        if not is_reused:
            http.timeout = _seconds_until(deadline)
            http.connect()
        http.sock.settimeout(_seconds_until(deadline))
        try:
            http.request("POST", target, body, headers)
        except ConnectionError as error:
            if is_reused:
                raise Unread from error
            # A server may refuse a large body, and close, before it has all been sent. Its answer says why.
        return http.getresponse()

    def give_back(self) -> None:
        """For a connection whose answer has been read to its end."""
        self.is_reused = True
        if self._http.sock:
            _idle[self._key].append(self)

    def close(self) -> None:
        self._http.close()

    @property
    def _is_expired(self) -> bool:
        return time.monotonic() >= self._expires_at

    @property
    def _is_usable(self) -> bool:
        """An idle connection has something to read only if the server has closed it."""
        poller = select.poll()
        poller.register(self._http.sock, select.POLLIN)
        return not (self._is_expired or poller.poll(0))


class _TimedResponse(HTTPResponse):
    def __init__(self, deadline: float, may_be_stale: bool, sock: socket.socket, method: str) -> None:
        super().__init__(sock, method=method)
        self.fp = io.BufferedReader(_Reader(self.fp.detach(), sock, deadline, may_be_stale))


class _Reader(io.RawIOBase):
    """A socket's timeout is for each read, so an answer that trickles would never reach it."""

    def __init__(self, source: io.RawIOBase, sock: socket.socket, deadline: float, may_be_stale: bool) -> None:
        self._source = source
        self._socket = sock
        self._deadline = deadline
        self._may_be_stale = may_be_stale

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer", /) -> int | None:
        self._socket.settimeout(_seconds_until(self._deadline))
        size = self._source.readinto(buffer)
        if size == 0 and self._may_be_stale:
            # A server that closed before the request arrived answers that with a reset, and one that had read it does not.
            time.sleep(_RESET_WAIT_SECONDS)
            if self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise Unread
        self._may_be_stale = False
        return size

    def close(self) -> None:
        self._source.close()
        super().close()


def _seconds_until(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds
