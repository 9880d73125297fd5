import json
import os
import re
import socket
import threading
import time
from collections import deque
from urllib.parse import unquote

from fn_config import RuntimeEnv, TracingConfig
from fn_log import log
from fn_otlp import request_body
from fn_payload import JSON_TYPE, Payload
from fn_post import excerpt_of, exchange

_SPAN_MESSAGE = "Ended a span"
_BATCH_SPANS = 512
_MAX_QUEUED_SPANS = 2048
_INTERVAL_SECONDS = 1
_TIMEOUT_SECONDS = 5
_FLUSH_SECONDS = 2
_FLUSH_PAUSE_SECONDS = 0.25
# The pause between two tries starts at the interval and doubles, so spans outlast half a minute of failures.
_MAX_TRIES = 6
# As OTLP has it.
_RETRIED_STATUSES = (429, 502, 503, 504)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")


class Exporter:
    """Sends spans in batches, from a thread of its own. What does not fit the queue, or is refused for good, is dropped."""

    def __init__(self, config: TracingConfig) -> None:
        self._url = config.get("url", "")
        self._logs_spans = config.get("logsSpans", False)
        self._headers = [*_headers_in(RuntimeEnv.TRACING_HEADERS), *_headers_in("OTEL_EXPORTER_OTLP_HEADERS")]
        self._resource = {
            "service.name": config["service"],
            "service.instance.id": socket.gethostname(),
            "k8s.namespace.name": os.environ.get(RuntimeEnv.NAMESPACE, ""),
            "telemetry.sdk.name": "cdk8s-fn",
            "telemetry.sdk.language": "python",
            **dict(_pairs_in("OTEL_RESOURCE_ATTRIBUTES")),
        }
        if name := os.environ.get("OTEL_SERVICE_NAME"):
            self._resource["service.name"] = name
        self._queue: deque[str] = deque()
        self._is_due = threading.Event()
        self._is_failing = False
        self._is_closing = False
        self._dropped = 0
        # How often the spans at the head of the queue have failed.
        self._failures = 0
        self._thread = threading.Thread(target=self._run, name="cdk8s-fn-spans", daemon=True)
        self._thread.start()

    def add(self, span: str) -> None:
        if self._logs_spans:
            log.info(_SPAN_MESSAGE, span=json.loads(span))
        if not self._url:
            return
        if (queued := len(self._queue)) >= _MAX_QUEUED_SPANS:
            self._dropped += 1
            return
        self._queue.append(span)
        if queued == _BATCH_SPANS and not self._is_failing:
            self._is_due.set()

    def close(self) -> None:
        """Sends what is queued, and waits only briefly."""
        self._is_closing = True
        self._is_due.set()
        self._thread.join(_FLUSH_SECONDS)

    def _run(self) -> None:
        is_last = False
        while not is_last or self._failures:
            if is_last:
                time.sleep(_FLUSH_PAUSE_SECONDS)
            else:
                self._is_due.wait(_INTERVAL_SECONDS * 2 ** max(0, self._failures - 1))
            self._is_due.clear()
            is_last = self._is_closing
            if spans := [self._queue.popleft() for _ in range(len(self._queue))]:
                self._post(spans)
            if self._dropped and not self._is_failing:
                dropped, self._dropped = self._dropped, 0
                log.warn("Spans were dropped", count=dropped)

    def _post(self, spans: list[str]) -> None:
        is_retried = True
        try:
            payload = Payload(JSON_TYPE, request_body(self._resource, spans))
            reply = exchange(self._url, self._headers, payload, _TIMEOUT_SECONDS, is_repeatable=True)
            is_retried = reply.status in _RETRIED_STATUSES
            if not reply.is_success:
                raise RuntimeError(f"the answer was {reply.status} {excerpt_of(reply.body)}".strip())
            self._is_failing = False
            self._failures = 0
        except Exception as error:
            if not self._is_failing:
                log.warn("The collector did not take spans", url=self._url, reason=str(error))
            self._is_failing = True
            self._failures += 1
            if is_retried and self._failures < _MAX_TRIES:
                self._requeue(spans)
            else:
                self._dropped += len(spans)
                self._failures = 0

    def _requeue(self, spans: list[str]) -> None:
        self._queue.extendleft(reversed(spans))
        while len(self._queue) > _MAX_QUEUED_SPANS:
            self._queue.pop()
            self._dropped += 1


def _headers_in(variable: str) -> list[tuple[str, str]]:
    """What is malformed is not quoted, as it may be a credential."""
    items = [item for item in os.environ.get(variable, "").split(",") if item.strip()]
    headers = [(name.lower(), value) for name, value in _pairs_in(variable) if _HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)]
    if len(headers) < len(items):
        log.warn("A header for the collector is left out, as it is not NAME=VALUE", variable=variable)
    return headers


def _pairs_in(variable: str) -> list[tuple[str, str]]:
    """OpenTelemetry's variables hold `a=1,b=2`, percent-encoded."""
    return [(key.strip(), unquote(value.strip())) for key, value in re.findall(r"([^=,]+)=([^,]*)", os.environ.get(variable, ""))]
