import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

import fn_tracer
from cdk8s_fn import Event, Response
from fn_chunks import Chunks
from fn_config import RuntimeConfig, RuntimeEnv
from fn_http_parser import FIELD_VALUE, TOKEN
from fn_ids import derived_id
from fn_json import encode_json
from fn_mistaken_result import check_dropped_result, check_sent_result
from fn_outgoing_event import event_headers, function_source
from fn_payload import BINARY_TYPE, JSON_TYPE, TEXT_TYPE, encode_payload
from fn_refusal import HeaderList, Refusal
from fn_trace import read_trace


@dataclass(slots=True)
class Answer:
    """A response that is ready to send."""

    status: int
    headers: HeaderList = ()
    body: bytes | Chunks = b""


_NO_CONTENT = Answer(204)
ACCEPTED = Answer(202)

# These describe one connection, so the runtime sets them.
FRAMING_HEADERS = ("connection", "content-length", "keep-alive", "transfer-encoding")
# Telling any other value from a stream takes a slow check of abstract classes.
_NEVER_STREAMS = frozenset([dict, list, str, bytes, type(None)])
_HEADER_NAME = re.compile(TOKEN)
_HEADER_VALUE = re.compile(FIELD_VALUE)


def plain_answer(result: object, event: Event[object]) -> Answer | None:
    """What `answer_for` gives in the usual case, a plain value for a plain request, without a coroutine. Otherwise None."""
    kind = type(result)
    if kind not in _NEVER_STREAMS or event.type is not None:
        return None
    if kind is dict and ("status" in (fields := cast("dict[object, object]", result)) or "statusCode" in fields or "status_code" in fields):
        check_sent_result(fields)
    return _from_whole_value(result)


async def answer_for(result: object, event: Event[object], config: RuntimeConfig) -> Answer:
    """Turns what a handler returned into the response to its call."""
    if isinstance(result, Response):
        return await _from_response(result)
    if event.type is not None and "replyType" not in config:
        check_dropped_result(result)
        if chunks := Chunks.of(result):
            await chunks.discard()
        # Behind a broker, any body that is not an event counts as a failure.
        return ACCEPTED
    check_sent_result(result)
    answer = await _from_value(result)
    if event.type is None:
        return answer
    return ACCEPTED if answer is _NO_CONTENT else Answer(200, [*answer.headers, *reply_headers(event, config)], answer.body)


def reply_headers(event: Event[object], config: RuntimeConfig) -> HeaderList:
    name = config["name"]
    # The same for each delivery of one event to one function.
    reply_id = derived_id([os.environ.get(RuntimeEnv.NAMESPACE, ""), name, event.source, event.id])
    headers = event_headers({"id": reply_id, "source": function_source(name), "type": config.get("replyType")})
    # Under tracing, the request's header names the call's span.
    trace = fn_tracer.tracer and event.http and read_trace(event.http.headers)
    return [*headers, *trace.headers("ce-")] if trace else headers


def refusal_answer(refusal: Refusal, call_id: str | None = None) -> Answer:
    body = {"error": refusal.message} | ({"callId": call_id} if call_id else {})
    return Answer(refusal.status, [*refusal.headers, ("content-type", JSON_TYPE)], encode_json(body))


def text_answer(status: int, body: str, content_type: str = TEXT_TYPE) -> Answer:
    return Answer(status, [("content-type", content_type)], body.encode())


def check_header(name: str, value: str) -> None:
    if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
        raise ValueError(f"The header {name!r} has a character that HTTP does not allow. Percent-encode it.")


def _header_values(name: str, value: object) -> list[str]:
    """A list is one header for each item, and None is no header."""
    if isinstance(value, list | tuple | set):
        return [text for item in cast(Iterable[object], value) for text in _header_values(name, item)]
    if isinstance(value, bytes):
        return [value.decode("latin-1")]
    kind = type(value)
    has_no_text = kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__
    if has_no_text or issubclass(kind, Mapping):
        raise TypeError(f"The header {name!r} has a value of type {kind.__name__}. Use a string, or a list of strings.")
    return [] if value is None else [str(value)]


async def _from_value(value: object) -> Answer:
    if type(value) not in _NEVER_STREAMS and (chunks := Chunks.of(value)):
        # Waits for the first piece, so that a generator that raises at once still gives 500.
        first = await chunks.peek()
        content_type = TEXT_TYPE if isinstance(first, str) else BINARY_TYPE
        return _NO_CONTENT if first is None else Answer(200, [("content-type", content_type)], chunks)
    return _from_whole_value(value)


def _from_whole_value(value: object) -> Answer:
    payload = encode_payload(value)
    return Answer(200, [("content-type", payload.content_type)], payload.body) if payload else _NO_CONTENT


async def _from_response(response: Response) -> Answer:
    if response.status not in range(200, 600):
        raise ValueError(f"A Response's status must be a number from 200 to 599, not {response.status!r}.")
    given = response.headers
    pairs = cast(Mapping[str, str], given).items() if isinstance(given, Mapping) else given
    headers = [
        (name.lower(), text) for name, value in pairs if name.lower() not in FRAMING_HEADERS for text in _header_values(name, value)
    ]
    for name, value in headers:
        check_header(name, value)
    is_typed = any(name == "content-type" for name, _ in headers)
    if is_typed and (chunks := Chunks.of(response.body)):
        return Answer(int(response.status), headers, chunks)
    inferred = await _from_value(response.body)
    return Answer(int(response.status), headers if is_typed else [*headers, *inferred.headers], inferred.body)
