import base64
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, cast

from cdk8s_fn import Event
from fn_config import BATCH_TYPE
from fn_payload import decode_payload, is_json_type, media_type, parse_json
from fn_refusal import Refusal

STRUCTURED_TYPE = "application/cloudevents+json"
_REQUIRED = ("specversion", "id", "source", "type")
_REQUIRED_HEADERS = frozenset(f"ce-{name}" for name in _REQUIRED)
_ATTEMPT = re.compile(r" *[1-9][0-9]{0,8} *")

OnPayload = Callable[[bytes, str | None], None]
"""Sees the payload of a structured event before it is parsed in its turn. It may raise."""


def read_event(headers: Mapping[str, str], body: bytes, on_payload: OnPayload | None = None) -> Event[object] | None:
    """The CloudEvent that a request carries in either mode, or None for a plain request."""
    content_type = headers.get("content-type", "")
    media = media_type(content_type)
    if media == STRUCTURED_TYPE:
        return read_structured_event(parse_json(body), on_payload)
    if media.startswith("application/cloudevents"):
        raise Refusal(415, f"{media} is not supported. Send one event a request, in binary mode or as {STRUCTURED_TYPE}.")
    if _REQUIRED_HEADERS.isdisjoint(headers):
        return None
    attributes = binary_attributes(headers)
    attributes["datacontenttype"] = content_type
    return _to_event(attributes, decode_payload(body, content_type))


def is_batch(headers: Mapping[str, str]) -> bool:
    """Not so for one event whose data has that type. Whoever published it could otherwise forge any events."""
    return "ce-specversion" not in headers and media_type(headers.get("content-type", "")) == BATCH_TYPE


def attempt_of(text: str) -> int | None:
    """Only for what a request from inside the cluster says."""
    return int(text) if _ATTEMPT.fullmatch(text) else None


def binary_attributes(headers: Mapping[str, str]) -> dict[str, str]:
    return {name[3:]: _decode_header(value) for name, value in headers.items() if name.startswith("ce-")}


def read_structured_event(envelope: object, on_payload: OnPayload | None = None, kind: type[Event[Any]] = Event) -> Event[object]:
    if not isinstance(envelope, dict):
        raise Refusal(400, "A structured CloudEvent must be a JSON object.")
    members = dict(cast(dict[str, object], envelope))
    data, encoded = members.pop("data", None), members.pop("data_base64", None)
    attributes: dict[str, str] = {}
    for name, value in members.items():
        if isinstance(value, dict | list):
            raise Refusal(400, f'The CloudEvent attribute "{name}" must be a string, a number or a boolean.')
        if value is not None:
            attributes[name] = value if isinstance(value, str) else json.dumps(value)
    return _to_event(attributes, _structured_data(data, encoded, attributes.get("datacontenttype"), on_payload), kind)


def _structured_data(data: object, encoded: object, content_type: str | None, on_payload: OnPayload | None) -> object:
    """Gives the data that the same event would have in binary mode."""

    def decode(payload: bytes, payload_type: str | None) -> object:
        if on_payload:
            on_payload(payload, payload_type)
        return decode_payload(payload, payload_type)

    if encoded is not None:
        if data is not None:
            raise Refusal(400, 'A CloudEvent cannot have both "data" and "data_base64". Send one of them.')
        try:
            return decode(base64.b64decode(cast(str, encoded), validate=True), content_type)
        except (TypeError, ValueError):
            message = 'The CloudEvent\'s "data_base64" is not base64. Use the standard alphabet, with padding.'
            raise Refusal(400, message) from None
    if not isinstance(data, str) or not content_type or is_json_type(media_type(content_type)):
        return data
    return decode(data.encode(errors="replace"), media_type(content_type))


def _to_event(attributes: dict[str, str], data: object, kind: type[Event[Any]] = Event) -> Event[object]:
    if missing := [name for name in _REQUIRED if not attributes.get(name)]:
        raise Refusal(400, f"The CloudEvent has no {', '.join(missing)}. Every event needs {', '.join(_REQUIRED)}.")
    if (version := attributes.pop("specversion")) != "1.0":
        raise Refusal(400, f'The CloudEvent has specversion "{version}". Send version 1.0.')
    return kind(
        data=data,
        id=attributes.pop("id"),
        type=attributes.pop("type"),
        source=attributes.pop("source"),
        subject=attributes.pop("subject", None),
        time=attributes.pop("time", None),
        data_content_type=attributes.pop("datacontenttype", None) or None,
        data_schema=attributes.pop("dataschema", None),
        extensions=attributes,
    )


def _decode_header(value: str) -> str:
    """Escapes and quotes stay, as Knative passes a value on as it is.

    The value is UTF-8, except that the Kafka dispatcher writes the attributes of a Kafka record in Latin-1.
    """
    try:
        return value.encode("latin-1").decode()
    except UnicodeDecodeError:
        return value
