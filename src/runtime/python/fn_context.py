import math
import threading
from collections.abc import Awaitable, Generator, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from cdk8s_fn import Event, WorkflowClient
from fn_config import RuntimeConfig
from fn_log import JsonLogger
from fn_sends import Sends
from fn_trace import Trace, read_trace

_making = threading.Lock()


class AbortSignal:
    def __init__(self) -> None:
        self._is_aborted = False
        # Made only for a handler that waits, as it is slow to make.
        self._event: threading.Event | None = None

    @property
    def aborted(self) -> bool:
        return self._is_aborted

    def wait(self, seconds: float | None = None) -> bool:
        event = self._shared_event()
        return self._is_aborted or event.wait(seconds)

    def abort(self) -> None:
        self._is_aborted = True
        self._shared_event().set()

    def _shared_event(self) -> threading.Event:
        with _making:
            self._event = self._event or threading.Event()
            return self._event


class CallContext:
    # Made only for a call that sends, or starts a task.
    _sends: Sends | None = None
    _has_ended = False

    def __init__(
        self, config: RuntimeConfig, call_id: str, event: Event[object], signal: AbortSignal, span: Trace | None, due_at: float = math.inf
    ) -> None:
        """`due_at` is when the call times out, by `time.monotonic`. A job does not."""
        # The request's trace is nearer than the one that an event may carry.
        trace = span
        if not trace and event.http and "traceparent" in event.http.headers:
            trace = read_trace(event.http.headers)
        if not trace and event.extensions:
            trace = read_trace(event.extensions)
        self.runtime_config = config
        self.call_id = call_id
        self.due_at = due_at
        self.trace = trace
        self.log = JsonLogger(call_id, event.id, trace.id if trace else None)
        self.signal = signal
        self.traceparent = trace.traceparent if trace else None

    @property
    def has_sends(self) -> bool:
        return self._sends is not None

    @property
    def sends(self) -> Sends:
        with _making:
            if not self._sends:
                self._sends = Sends(self.log)
                if self._has_ended:
                    self._sends.end()
            return self._sends

    async def settle(self) -> None:
        """As `Sends.settle`."""
        if self._sends:
            await self._sends.settle()

    def end(self) -> None:
        self._has_ended = True
        if self._sends:
            self._sends.end()
        self.log.flush()

    def publish(
        self,
        alias: str,
        events: Iterable[Mapping[str, Any]] | None = None,
        *,
        type: str | None = None,
        data: object = None,
        id: str | None = None,
        source: str | None = None,
        subject: str | None = None,
        extensions: Mapping[str, object] | None = None,
        delay_seconds: float = 0,
    ) -> Awaitable[None]:
        # A function that sends nothing need not load an HTTP client.
        if events is not None:
            from fn_publish_many import prepare_publish_many

            if delay_seconds or any(value is not None for value in (type, data, id, source, subject, extensions)):
                raise TypeError("publish takes a list of events or keywords, not both. Put the keywords into each event.")
            return self.sends.start(lambda: prepare_publish_many(self, alias, events)) or _Done()

        from fn_publish import prepare_publish

        given = {"type": type, "data": data, "id": id, "source": source, "subject": subject, "extensions": extensions}
        return self.sends.start(lambda: prepare_publish(self, alias, given | {"delay_seconds": delay_seconds})) or _Done()

    def invoke(self, alias: str, data: object = None, *, timeout_seconds: float | None = None) -> object:
        from fn_invoke import prepare_invoke

        return self.sends.start(lambda: prepare_invoke(self, alias, data, timeout_seconds))

    def workflow(self, alias: str) -> WorkflowClient:
        from fn_runs import Runs

        return Runs(self, alias)


class _Done:
    """Unlike a coroutine, gives no warning when nothing awaits it."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


current_context: ContextVar[CallContext] = ContextVar("current_context")
