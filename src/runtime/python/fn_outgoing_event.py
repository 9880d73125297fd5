import json
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress

from fn_json import encode_json
from fn_log import timestamp
from fn_payload import JSON_TYPE, TEXT_TYPE, Payload, parse_json
from fn_refusal import Refusal

# The HTTP binding of CloudEvents asks for percent-encoded headers. Knative's SDKs neither encode nor decode them
# (cloudevents/sdk-go, v2/protocol/http/message.go), so its filters and its subscribers would see the escapes.
_URI_ATTRIBUTES = ("source", "dataschema")
_NOT_IN_URI = re.compile(rb"[^\w\-.~:/?#\[\]@!$&'()*+,;=%]|%(?![0-9a-fA-F]{2})")
# Control characters, and a space at either end, which HTTP would trim.
_NOT_IN_HEADER = re.compile(rb"[\x00-\x1f\x7f]|\A | \Z")
# Escapes can make a longer text too large for a hub, and base64 cannot.
_MAX_ESCAPED_BYTES = 256 * 1024


def event_headers(attributes: Mapping[str, object]) -> list[tuple[str, str]]:
    """The `ce-` headers of a binary-mode CloudEvent that happens now."""
    return [
        (f"ce-{name}", _escaped(name, value).decode("latin-1"))
        for name, value in {"specversion": "1.0", "time": timestamp(), **attributes}.items()
        if value is not None
    ]


def function_source(name: str) -> str:
    """The `source` of the events that a function sends."""
    return f"/functions/{name}"


def attribute_text(name: str, value: object) -> str:
    """An attribute as a receiver reads it from its header."""
    return _escaped(name, value).decode()


def envelope_of(attributes: Mapping[str, str], payload: Payload | None, is_trusted: bool = True) -> bytes:
    """An event in the JSON format. `is_trusted` says that the payload is known to be what its type says."""
    if not payload:
        return encode_json(attributes)
    content_type, body = payload.content_type, payload.body
    head = encode_json({**attributes, "datacontenttype": content_type} if content_type else attributes)[:-1]
    with suppress(Refusal, UnicodeError):
        if content_type == JSON_TYPE and not body.startswith(b"\xef\xbb\xbf"):
            if not is_trusted:
                parse_json(body)
            return b'%b,"data":%b}' % (head, body)
        if content_type == TEXT_TYPE and len(body) <= _MAX_ESCAPED_BYTES:
            return b'%b,"data":%b}' % (head, encode_json(body.decode()))
    return b'%b,"data_base64":"%b"}' % (head, b64encode(body))


def _escaped(name: str, value: object) -> bytes:
    """UTF-8. Only what a header or a URI cannot hold is percent-encoded."""
    text = value if isinstance(value, str) else json.dumps(value)
    unsafe = _NOT_IN_URI if name in _URI_ATTRIBUTES else _NOT_IN_HEADER
    return unsafe.sub(lambda found: b"%%%02X" % ord(found[0]), text.encode(errors="replace"))
