import dataclasses
import json
import re
from datetime import date, time
from decimal import Decimal
from encodings.aliases import aliases
from typing import NamedTuple, NoReturn
from urllib.parse import parse_qsl
from uuid import UUID

from fn_refusal import Refusal

TEXT_TYPE = "text/plain; charset=utf-8"
BINARY_TYPE = "application/octet-stream"
JSON_TYPE = "application/json"

# Python's other codecs are not charsets, and it remembers for ever each unknown name that it is asked for.
_CHARSETS = frozenset(aliases.values())


class Payload(NamedTuple):
    content_type: str
    body: bytes


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def is_json_type(media: str) -> bool:
    return media.endswith(("/json", "+json"))


def decode_payload(body: bytes, content_type: str | None) -> object:
    if not body:
        return None
    if not content_type:
        return _parse_untyped(body)
    media = media_type(content_type)
    if is_json_type(media):
        return parse_json(body)
    if media == "application/x-www-form-urlencoded":
        return parse_fields(_decode_utf8(body))
    if media.startswith("text/") or media == "application/xml" or media.endswith("+xml"):
        return _decode_text(body, content_type)
    return body


def encode_payload(value: object) -> Payload | None:
    if value is None:
        return None
    if isinstance(value, str):
        return Payload(TEXT_TYPE, value.encode(errors="replace"))
    if isinstance(value, bytes | bytearray):
        return Payload(BINARY_TYPE, bytes(value))
    return Payload(JSON_TYPE, encode_json(value))


def encode_json(value: object) -> bytes:
    # UTF-8 cannot hold a lone surrogate, and Python's escape for one is also JSON's.
    return _encoder.encode(value).encode(errors="backslashreplace")


def parse_json(body: bytes) -> object:
    try:
        return _decoder.decode(_decode_utf8(body))
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"The body is not valid JSON ({error}). Correct it, or send another Content-Type.") from None


def parse_fields(text: str) -> dict[str, str]:
    """Parses a query or a form."""
    return dict(parse_qsl(text, keep_blank_values=True)) if text else {}


def _parse_untyped(body: bytes) -> object:
    """An event with no `datacontenttype` holds JSON, and a broker passes it on with no Content-Type."""
    try:
        return parse_json(body)
    except Refusal:
        return body


def _decode_utf8(body: bytes) -> str:
    try:
        return body.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise Refusal(400, f"The body is not valid UTF-8. Encode it as UTF-8, or send it as {BINARY_TYPE}.") from None


def _decode_text(body: bytes, content_type: str) -> str:
    named = re.search(r';\s*charset="?([^";\s]+)', content_type.lower())
    charset = named[1] if named else "utf-8"
    if charset == "utf-8":
        return _decode_utf8(body)
    codec = charset.replace("-", "_")
    try:
        if aliases.get(codec, codec) not in _CHARSETS:
            raise LookupError(codec)
        return body.decode(codec).removeprefix("\ufeff")
    except LookupError:
        raise Refusal(415, f'The charset "{charset}" is not supported. Send UTF-8.') from None
    except UnicodeError:
        raise Refusal(400, f"The body is not valid {charset}. Name its real charset in Content-Type.") from None


def _to_json_value(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"A {type(value).__name__} cannot be sent. Use a string, bytes or a value that JSON can hold.")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


_encoder = json.JSONEncoder(default=_to_json_value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_decoder = json.JSONDecoder(parse_constant=_refuse_constant)
