import re
from collections.abc import Callable, Mapping
from uuid import uuid4

import fn_tracer
from fn_aliases import address_of
from fn_context import CallContext
from fn_outgoing_event import event_headers, function_source
from fn_payload import encode_payload
from fn_post import post
from fn_trace import read_trace

TIMEOUT_SECONDS = 10
DELAY_HEADER = "cdk8s-fn-delay-seconds"
MAX_DELAY_SECONDS = 30 * 86_400
_RESERVED = ("specversion", "id", "source", "type", "subject", "time", "data", "datacontenttype", "dataschema")


def prepare_publish(
    context: CallContext,
    alias: str,
    given: Mapping[str, str | None],
    data: object,
    extensions: Mapping[str, object],
    delay_seconds: float,
) -> Callable[[], None]:
    """Checks the arguments of `context.publish`, and returns the blocking work.

    `given` has the standard attributes, with None for those left out.
    """
    config, trace = context.runtime_config, context.trace
    address = address_of(config, "publish", alias)
    defaults = {"type": "", "id": str(uuid4()), "source": function_source(config["name"])}
    attributes = defaults | {name: value for name, value in given.items() if value is not None}
    _check(attributes, extensions)
    headers = [*event_headers({**attributes, **extensions})]
    _check_delay(delay_seconds, alias, alias in config.get("delays", ()))
    if delay_seconds > 0:
        headers.append((DELAY_HEADER, str(delay_seconds)))
    payload = encode_payload(data)
    span = fn_tracer.tracer and fn_tracer.tracer.start_publish(alias, attributes, read_trace(extensions) or trace)
    if span:
        headers += [*span.headers(), *span.headers("ce-")]
    elif trace:
        headers += trace.headers()

    def send() -> None:
        try:
            post(address, headers, payload, TIMEOUT_SECONDS)
        except Exception as cause:
            if span:
                span.end(None, "not_accepted")
            raise RuntimeError(f'"{alias}" did not accept the {attributes["type"]} event: {cause}') from None
        if span:
            span.end()

    return send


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
