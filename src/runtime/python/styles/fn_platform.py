from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import cast
from urllib.parse import urlencode

from cdk8s_fn import Context, Event, HttpRequest, Response
from fn_adapter import Adapter
from fn_answer import ACCEPTED, Answer, answer_for, reply_headers
from fn_chunks import Chunks
from fn_config import RouteConfig, RuntimeConfig
from fn_describe_call import describe_call
from fn_json import encode_json
from fn_log import JsonLogger
from fn_mistaken_result import check_acknowledgement
from fn_outgoing_event import event_headers
from fn_payload import FORM_TYPE, JSON_TYPE, encode_payload, is_json_type, media_type


@dataclass(frozen=True, slots=True)
class PlatformCall:
    """A call as an HTTP request, which is all that most platforms know. An event is always in binary mode."""

    http: HttpRequest
    event: Event[object]
    context: Context
    route: RouteConfig | None

    @property
    def is_event(self) -> bool:
        return self.event.type is not None

    def log_failure(self, error: BaseException) -> None:
        """For a failure that the platform answers in its own way, and that the runtime therefore never sees."""
        self.log_failure_with(error=error)

    def log_failure_with(self, **fields: object) -> None:
        log, http = cast(JsonLogger, self.context.log), self.http
        log.has_style_failure = True
        log.write("error", "The handler failed", describe_call(http.method, http.path, http.headers, self.route) | fields)


class PlatformAdapter(Adapter):
    """Gives a plain request the platform's answer, and an event one that Knative understands."""

    def __init__(self, config: RuntimeConfig, platform: Callable[[PlatformCall], Awaitable[Response]]) -> None:
        self._config = config
        self._platform = platform

    async def call(self, event: Event[object], context: Context, route: RouteConfig | None) -> Answer:
        call = PlatformCall(in_binary_mode(event), event, context, route)
        answer = await answer_for(await self._platform(call), event, self._config)
        if not call.is_event:
            return answer
        if answer.status < 300:
            check_acknowledgement(answer.body)
        return await answer_to_event(answer, event, self._config)


async def answer_to_event(answer: Answer, event: Event[object], config: RuntimeConfig) -> Answer:
    is_reply = any(name == "ce-type" or (name == "content-type" and _is_structured(value)) for name, value in answer.headers)
    if answer.status >= 300 or is_reply:
        return answer
    if "replyType" in config and answer.body and answer.status != 204:
        return Answer(200, [*answer.headers, *reply_headers(event, config)], answer.body)
    if isinstance(answer.body, Chunks):
        await answer.body.discard()
    # Behind a broker, a 2xx body that is not an event counts as a failure, and the handler would run again.
    return ACCEPTED


def attributes_of(event: Event[object]) -> dict[str, str]:
    named = {"id": event.id, "type": event.type, "source": event.source, "subject": event.subject, "time": event.time}
    named |= {"specversion": "1.0", "dataschema": event.data_schema}
    return {name: value for name, value in {**named, **event.extensions}.items() if value is not None}


def with_query(path: str, raw_query: str) -> str:
    return f"{path}?{raw_query}" if raw_query else path


def in_binary_mode(event: Event[object]) -> HttpRequest:
    http = event.http
    assert http, "A job has no handler style."
    if event.type is not None and _is_structured(http.headers.get("content-type", "")):
        content_type = event.data_content_type or JSON_TYPE
        http.raw_body = _encode_data(event.data, media_type(content_type))
        described = {"content-type": content_type, "content-length": str(len(http.raw_body))}
        http.headers = {**http.headers, **dict(event_headers(attributes_of(event))), **described}
    return http


def _encode_data(data: object, media: str) -> bytes:
    if isinstance(data, str) and is_json_type(media):
        return encode_json(data)
    if data and media == FORM_TYPE:
        return urlencode(cast(dict[str, str], data)).encode()
    payload = encode_payload(data)
    return payload.body if payload else b""


def _is_structured(content_type: str) -> bool:
    return media_type(content_type).startswith("application/cloudevents")
