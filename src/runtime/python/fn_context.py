import threading

from cdk8s_fn import Event
from fn_config import RuntimeConfig
from fn_log import JsonLogger
from fn_publish import Publisher
from fn_trace import read_trace


class AbortSignal:
    def __init__(self) -> None:
        self._aborted = threading.Event()

    @property
    def aborted(self) -> bool:
        return self._aborted.is_set()

    def wait(self, seconds: float | None = None) -> bool:
        return self._aborted.wait(seconds)

    def abort(self) -> None:
        self._aborted.set()


class CallContext(Publisher):
    def __init__(self, config: RuntimeConfig, call_id: str, event: Event[object], signal: AbortSignal) -> None:
        # The request's trace is nearer than the one that an event may carry.
        trace = (event.http and read_trace(event.http.headers)) or read_trace(event.extensions)
        super().__init__(config, trace)
        self.log = JsonLogger(call_id, event.id, trace.id if trace else None)
        self.signal = signal
