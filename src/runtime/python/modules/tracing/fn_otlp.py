"""OTLP's JSON, written as text: building dicts for json.dumps would cost several times as much.

https://opentelemetry.io/docs/specs/otlp/#json-protobuf-encoding
"""

import json
from collections.abc import Mapping
from json.encoder import encode_basestring

INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER = 1, 2, 3, 4, 5

# A caller chooses some of the values, and the queue must stay small.
_MAX_TEXT_LENGTH = 256


def quote(value: str) -> str:
    return encode_basestring(value[:_MAX_TEXT_LENGTH])


def text(key: str, value: str | None) -> str:
    """An attribute, after a comma. Nothing if it has no value."""
    return "" if value is None else f',{{"key":"{key}","value":{{"stringValue":{quote(value)}}}}}'


def integer(key: str, value: int | None) -> str:
    return "" if value is None else f',{{"key":"{key}","value":{{"intValue":"{value}"}}}}'


def opening(name: str, kind: int, attributes: str) -> str:
    """Fields of a span, with its list of attributes left open for more."""
    return f'"name":{quote(name)},"kind":{kind},"attributes":[{attributes[1:]}'


def request_body(resource: Mapping[str, str], spans: list[str]) -> bytes:
    """For one span or more."""
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in resource.items() if value]
    start = f'{{"resourceSpans":[{{"resource":{json.dumps({"attributes": attributes})},"scopeSpans":[{{"scope":{{"name":"cdk8s-fn"}},"spans":['
    # Half of a surrogate pair would make a collector refuse the whole batch.
    pieces = [span.encode("utf-8", "replace") for span in spans]
    # One join makes the body, as each copy of so large a block costs more than all the spans' encoding.
    pieces[0] = start.encode() + pieces[0]
    pieces[-1] += b"]}]}]}"
    return b",".join(pieces)
