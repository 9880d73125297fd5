import asyncio
import json
import time
from collections import deque
from collections.abc import Callable
from functools import cache

from fn_payload import JSON_TYPE, Payload
from fn_post import describe_reply, exchange
from fn_threads import pool
from fn_turn_protocol import MAX_TURN_BYTES, Receipt

_TIMEOUT_SECONDS = 15
# A result that is not stored means that its step runs again, so these outlast the election of a leader.
_PAUSES = (0.05, 0.2, 0.5, 1, 1, 2, 2, 4, 4)
_MAX_REQUEST_BYTES = MAX_TURN_BYTES // 2
# After this, the next request goes beside one that is slow.
_PATIENCE_SECONDS = 0.1

OnReceipt = Callable[[Receipt | BaseException], None]
_Queued = tuple[bytes, OnReceipt]


class Reporter:
    """Sends reports to a dispatcher. Those that arrive during one request share the next, and so one write."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Queued] = deque()
        self._is_busy = False

    def send(self, report: bytes, on_receipt: OnReceipt) -> None:
        self._queue.append((report, on_receipt))
        if not self._is_busy:
            self._is_busy = True
            self._loop.call_soon(self._flush)

    def send_alone(self, report: bytes, on_receipt: OnReceipt) -> None:
        """For a report whose receipt may be held back."""
        self._start([(report, on_receipt)])

    def _flush(self) -> None:
        self._is_busy = bool(self._queue)
        batch: list[_Queued] = []
        size = 0
        while self._queue and size < _MAX_REQUEST_BYTES:
            batch.append(self._queue.popleft())
            size += len(batch[-1][0])
        if not batch:
            return

        def flush_once(_request: object = None) -> None:
            if not patience.cancelled():
                patience.cancel()
                self._flush()

        patience = self._loop.call_later(_PATIENCE_SECONDS, flush_once)
        self._start(batch).add_done_callback(flush_once)

    def _start(self, batch: list[_Queued]) -> asyncio.Future[list[Receipt]]:
        def hand_out(request: asyncio.Future[list[Receipt]]) -> None:
            for index, (_, on_receipt) in enumerate(batch):
                on_receipt(request.exception() or request.result()[index])

        request = self._loop.run_in_executor(pool, self._post, b'{"reports":[' + b",".join(report for report, _ in batch) + b"]}")
        request.add_done_callback(hand_out)
        return request

    def _post(self, body: bytes) -> list[Receipt]:
        give_up_at = time.monotonic() + 2 * _TIMEOUT_SECONDS
        pauses = iter(_PAUSES)
        while True:
            is_final = False
            try:
                reply = exchange(self._url, (), Payload(JSON_TYPE, body), _TIMEOUT_SECONDS, 1 << 40, is_repeatable=True)
                if reply.is_success:
                    return json.loads(reply.body)["receipts"]
                is_final = reply.status < 500 and reply.status != 429
                raise ConnectionError(describe_reply(reply.status, reply.body))
            except Exception:
                if is_final or time.monotonic() > give_up_at or not (pause := next(pauses, None)):
                    raise
            time.sleep(pause)


@cache
def reporter_of(url: str) -> Reporter:
    return Reporter(url)
