"""Names and attributes follow OpenTelemetry's semantic conventions for HTTP, messaging, CloudEvents and FaaS."""

import os
import random
import time
from collections.abc import Sequence
from functools import cache, lru_cache

from cdk8s_fn import Event
from fn_config import SCHEDULE_SOURCE, RouteConfig, TracingConfig
from fn_exchange import Exchange
from fn_exporter import Exporter
from fn_ids import derived_id
from fn_memo import Memo
from fn_otlp import CLIENT, CONSUMER, INTERNAL, PRODUCER, SERVER, integer, opening, text
from fn_redaction import Redaction
from fn_trace import Trace, read_trace

_METHODS = frozenset(["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"])
_BATCH_SIZE = "messaging.batch.message_count"
# The default limit of OpenTelemetry's SDKs.
_MAX_LINKS = 128

_sources = Memo(Redaction().of_text)

# Not the shared generator, which a handler may have seeded.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


class Span(Trace):
    """Work that is under way. Its trace context is the parent of what that work sends."""

    def __init__(self, tracer: "Tracer", kind: int, fields: str, started_at: float, parent: Trace | None, trace_id: str | None) -> None:
        """`fields` is its JSON so far, which ends in the list of attributes. `trace_id` is for a span with no parent."""
        digits = _random.getrandbits(192).to_bytes(24).hex()
        if parent:
            trace_id, is_sampled = parent.id, int(parent.traceparent[-2:], 16) % 2 == 1
            fields = f'"parentSpanId":"{parent.traceparent[36:52]}",{fields}'
        else:
            # The id decides, so that each try of a schedule's run makes the same choice.
            trace_id = trace_id or digits[:32]
            is_sampled = tracer.samples_all or int(trace_id[-8:], 16) < tracer.threshold
        self._span_id = span_id = digits[32:]
        self.id = trace_id
        self.traceparent = f"00-{trace_id}-{span_id}{'-01' if is_sampled else '-00'}"
        self.tracestate = parent.tracestate if parent else None
        self._exporter = tracer.exporter if is_sampled else None
        self._kind = kind
        self._fields = fields
        self._started_at = started_at

    def end(self, status: int | None = None, error_type: str | None = None) -> None:
        """`status` is that of an HTTP response. `error_type` is set for any other failure."""
        if self._exporter:
            now = time.time_ns()
            start = now - int((time.monotonic() - self._started_at) * 1e9)
            self._exporter.add(
                f'{{"traceId":"{self.id}","spanId":"{self._span_id}","startTimeUnixNano":"{start}","endTimeUnixNano":"{now}",'
                f"{self._fields}{_outcome(self._kind, status, error_type)}}}"
            )


class Tracer:
    def __init__(self, config: TracingConfig) -> None:
        self.exporter = Exporter(config)
        self.threshold = config["samplePercent"] / 100 * 2**32
        self.samples_all = config["samplePercent"] >= 100
        self.close = self.exporter.close

    def start_call(self, call_id: str, started_at: float, request: Exchange, route: RouteConfig | None, event: Event[object] | None) -> Span:
        """Also names the span in the request's headers. `event` is None for a request that was refused before its body was read."""
        headers = request.headers
        parent = read_trace(headers) if "traceparent" in headers else None
        if event and event.type is not None:
            span = self.start_processing(call_id, started_at, event, parent)
        else:
            method = request.method if request.method in _METHODS else "_OTHER"
            pattern = route["path"] if route else None
            common = _serving(method, pattern, headers.get("x-forwarded-proto") == "https")
            # The query is left out, as it may hold credentials. A call's id has nothing to escape.
            fields = f'{common}{_paths_of(pattern)[request.path]},{{"key":"faas.invocation_id","value":{{"stringValue":"{call_id}"}}}}'
            span = Span(self, SERVER, fields, started_at, parent, None)
        # As a proxy would, for the instrumentation of a web framework.
        headers["traceparent"] = span.traceparent
        return span

    def start_processing(self, call_id: str, started_at: float, event: Event[object], of_request: Trace | None = None) -> Span:
        # Each try of a schedule's run is a pod of its own. They share the event's id, and so one trace.
        trace_id = derived_id([event.source, event.id]) if (event.source or "").startswith(f"{SCHEDULE_SOURCE}/") else None
        attributes = _messaging("process", "process", event.id, event.source, event.type)
        attributes += text("faas.trigger", "timer" if trace_id else "pubsub") + text("faas.invocation_id", call_id)
        # A channel stores the event's own context. The request's may be that of a hop which reports no spans.
        parent = read_trace(event.extensions) or of_request
        links = ""
        if event.batch is not None:
            attributes += integer(_BATCH_SIZE, len(event.batch))
            links = _links_of(event.batch)
        return Span(self, CONSUMER, links + opening(f"process {event.type}", CONSUMER, attributes), started_at, parent, trace_id)

    def start_publish(self, alias: str, event: dict[str, str], parent: Trace | None) -> Span:
        attributes = _messaging("publish", "send", event["id"], event["source"], event["type"]) + text("messaging.destination.name", alias)
        return Span(self, PRODUCER, opening(f"publish {alias}", PRODUCER, attributes), time.monotonic(), parent, None)

    def start_publish_many(self, alias: str, count: int, parent: Trace | None) -> Span:
        attributes = _messaging("publish", "send", None, None, None) + text("messaging.destination.name", alias) + integer(_BATCH_SIZE, count)
        return Span(self, PRODUCER, opening(f"publish {alias}", PRODUCER, attributes), time.monotonic(), parent, None)

    def start_invoke(self, alias: str, parent: Trace | None) -> Span:
        attributes = text("http.request.method", "POST") + text("faas.invoked_name", alias)
        return Span(self, CLIENT, opening(f"invoke {alias}", CLIENT, attributes), time.monotonic(), parent, None)

    def start_step(self, run_id: str, step: str, attempt: int, parent: Trace | None) -> Span:
        """One try of a workflow's step."""
        attributes = text("cdk8s_fn.run.id", run_id) + integer("cdk8s_fn.step.attempt", attempt)
        return Span(self, INTERNAL, opening(f"step {step}", INTERNAL, attributes), time.monotonic(), parent, None)


@cache
def _paths_of(route: str | None) -> Memo[str]:
    """The attribute `url.path` of each path of a route, with no credential in it."""
    redaction = Redaction(routes=[route] if route else ())
    return Memo(lambda path: text("url.path", redaction.of_path(path)))


@lru_cache(maxsize=1024)
def _serving(method: str, route: str | None, is_https: bool) -> str:
    """What the span of a request shares with others."""
    verb = method if method in _METHODS else "HTTP"
    attributes = text("http.request.method", method) + text("http.route", route) + text("url.scheme", "https" if is_https else "http")
    return opening(f"{verb} {route}" if route else verb, SERVER, attributes)


@lru_cache(maxsize=256)
def _outcome(kind: int, status: int | None, error_type: str | None) -> str:
    """A span's last attributes, the end of their list, and its status."""
    # A 4xx is the caller's mistake in a request, but for an event it is a failed delivery.
    if status and status >= (500 if kind == SERVER else 400):
        error_type = str(status)
    attributes = integer("http.response.status_code", status)
    return f'{attributes}{text("error.type", error_type)}],"status":{{"code":2}}' if error_type else f"{attributes}]"


def _links_of(events: Sequence[Event[object]]) -> str:
    """The field that names the contexts in which the events of a batch were published, with its comma."""
    parents = dict.fromkeys(trace.traceparent for event in events if (trace := read_trace(event.extensions)))
    links = [f'{{"traceId":"{parent[3:35]}","spanId":"{parent[36:52]}"}}' for parent in list(parents)[:_MAX_LINKS]]
    return f'"links":[{",".join(links)}],' if links else ""


def _messaging(name: str, kind: str, event_id: str | None, source: str | None, event_type: str | None) -> str:
    return (
        text("messaging.system", "cloudevents")
        + text("messaging.operation.name", name)
        + text("messaging.operation.type", kind)
        + text("messaging.message.id", event_id)
        + text("cloudevents.event_id", event_id)
        + text("cloudevents.event_source", source and _sources[source])
        + text("cloudevents.event_type", event_type)
    )
