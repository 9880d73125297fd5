import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from uuid import uuid4

import fn_tracer
from fn_aliases import address_of
from fn_config import RuntimeConfig
from fn_context import CallContext
from fn_outgoing_event import event_headers, function_source
from fn_payload import Payload, encode_payload
from fn_post import describe_reply, exchange
from fn_trace import Trace, read_trace

TIMEOUT_SECONDS = 10
DELAY_HEADER = "cdk8s-fn-delay-seconds"
MAX_DELAY_SECONDS = 30 * 86_400
_ATTRIBUTES = ("type", "id", "source", "subject")
_KEYWORDS = (*_ATTRIBUTES, "data", "extensions", "delay_seconds")
_RESERVED = ("specversion", "id", "source", "type", "subject", "time", "data", "datacontenttype", "dataschema")


class Outgoing(NamedTuple):
    """An event that has been checked."""

    attributes: dict[str, str]
    extensions: Mapping[str, object]
    payload: Payload | None
    delay_seconds: float


class Problem(NamedTuple):
    reason: str
    status: int | None = None
    """None if no answer came."""


def prepare_publish(context: CallContext, alias: str, given: Mapping[str, Any]) -> Callable[[], None]:
    """Checks the keywords of `context.publish`, and returns the blocking work."""
    address = address_of(context.runtime_config, "publish", alias)
    event = to_outgoing(context.runtime_config, alias, given)

    def send() -> None:
        if problem := send_one(address, alias, event, context.trace):
            raise RuntimeError(f'"{alias}" did not accept the {event.attributes["type"]} event: {problem.reason}')

    return send


def to_outgoing(config: RuntimeConfig, alias: str, given: Mapping[str, Any]) -> Outgoing:
    """Raises for an event that cannot be sent."""
    if stray := [name for name in given if name not in _KEYWORDS]:
        raise TypeError(f'An event has no "{stray[0]}". Put the payload in "data" and other attributes in "extensions".')
    attributes = {"type": "", "source": function_source(config["name"])}
    attributes |= {name: given[name] for name in _ATTRIBUTES if given.get(name) is not None}
    if "id" not in attributes:
        attributes["id"] = str(uuid4())
    extensions = dict(given.get("extensions") or {})
    _check(attributes, extensions)
    delay_seconds = given.get("delay_seconds", 0)
    _check_delay(delay_seconds, alias, alias in config.get("delays", ()))
    return Outgoing(attributes, extensions, encode_payload(given.get("data")), delay_seconds)


def send_one(address: str, alias: str, event: Outgoing, trace: Trace | None) -> Problem | None:
    """Blocks. Gives what went wrong, if the event was not accepted."""
    headers = event_headers({**event.attributes, **event.extensions})
    if event.delay_seconds > 0:
        headers.append((DELAY_HEADER, str(event.delay_seconds)))
    span = fn_tracer.tracer and fn_tracer.tracer.start_publish(alias, event.attributes, read_trace(event.extensions) or trace)
    if span:
        headers += [*span.headers(), *span.headers("ce-")]
    elif trace:
        headers += trace.headers()
    try:
        reply = exchange(address, headers, event.payload, TIMEOUT_SECONDS, is_repeatable=True)
        problem = None if reply.is_success else Problem(describe_reply(reply.status, reply.body), reply.status)
    except Exception as cause:
        problem = Problem(str(cause))
    if span:
        span.end(None, "not_accepted" if problem else None)
    return problem


def _check(attributes: Mapping[str, object], extensions: Mapping[str, object]) -> None:
    for name, value in attributes.items():
        if not isinstance(value, str) or not value:
            raise TypeError(f'The event\'s "{name}" must be a string that is not empty.')
    for name, value in extensions.items():
        if not re.fullmatch(r"[a-z0-9]+", name) or name in _RESERVED:
            raise ValueError(
                f'"{name}" cannot name an extension. Use lower-case letters and digits, and no standard attribute\'s name.'
            )
        if not isinstance(value, str | int | float | None):
            raise TypeError(f'The extension "{name}" must be a string, a number or a boolean.')


def _check_delay(seconds: object, alias: str, can_delay: bool) -> None:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds <= MAX_DELAY_SECONDS:
        raise TypeError(f'The event\'s "delay_seconds" must be a number from 0 to {MAX_DELAY_SECONDS}, which is 30 days.')
    if seconds > 0 and not can_delay:
        raise RuntimeError(f'"{alias}" cannot delay an event. Give it a JetStream class, or publish with no delay.')
