import math
import time
from collections.abc import Callable, Mapping
from typing import cast

import fn_tracer
from cdk8s_fn import InvokeError
from fn_aliases import address_of
from fn_config import MAX_ANSWER_BYTES, TIME_LEFT_HEADER
from fn_context import CallContext
from fn_payload import decode_payload, encode_payload
from fn_post import Reply, excerpt_of, exchange
from fn_refusal import Refusal

# No function has a longer timeout.
_MAX_WAIT_SECONDS = 86_400


def prepare_invoke(context: CallContext, alias: str, data: object, timeout_seconds: object) -> Callable[[], object]:
    """Checks the arguments of `context.invoke`, and returns the blocking work."""
    config = context.runtime_config
    address = address_of(config, "invoke", alias)
    payload = encode_payload(data)
    timeout_ms = math.ceil(1000 * min(context.due_at - time.monotonic(), _limit_of(timeout_seconds), _MAX_WAIT_SECONDS))
    if timeout_ms <= 0:
        raise InvokeError(f'"{alias}" was not invoked, as this call\'s timeout has passed.')
    span = fn_tracer.tracer and fn_tracer.tracer.start_invoke(alias, context.trace)
    trace = span or context.trace
    headers = [("x-request-id", context.call_id), (TIME_LEFT_HEADER, str(timeout_ms)), *(trace.headers() if trace else ())]
    max_bytes = max(MAX_ANSWER_BYTES, config.get("maxBodyBytes", 0))

    def send() -> object:
        try:
            reply = exchange(address, headers, payload, timeout_ms / 1000, max_bytes)
        except Exception as cause:
            if span:
                span.end(None, "no_answer")
            advice = " Return less, or raise the caller's maxBodySize." if isinstance(cause, OverflowError) else ""
            raise InvokeError(f'Invoking "{alias}" failed: {cause}.{advice}') from None
        if span:
            span.end(reply.status)
        return _answer_of(alias, reply)

    return send


def _limit_of(seconds: object) -> float:
    if seconds is None:
        return math.inf
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds > 0:
        raise TypeError('"timeout_seconds" must be a number above 0.')
    return seconds


def _answer_of(alias: str, reply: Reply) -> object:
    data: object = reply.body
    try:
        data = decode_payload(reply.body, reply.content_type)
    except Refusal:
        if reply.is_success:
            raise InvokeError(f'"{alias}" answered with a body that is not valid {reply.content_type}.', reply.status, data) from None
    if reply.is_success:
        return data
    fields = cast(Mapping[str, object], data if isinstance(data, dict) else {})
    texts = (text.encode(errors="replace") for text in (fields.get("message"), fields.get("error")) if isinstance(text, str))
    reason = excerpt_of(next(texts, reply.body))
    raise InvokeError(f'"{alias}" answered {reply.status}{reason and f": {reason}"}', reply.status, cast(object, data))
