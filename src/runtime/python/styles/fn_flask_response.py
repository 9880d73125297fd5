"""The answering half of the stand-in for Flask."""

import dataclasses
import html
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime
from http import HTTPStatus
from http.cookies import SimpleCookie
from typing import NoReturn, cast
from urllib.parse import quote
from uuid import UUID

from fn_headers import Headers, HeaderSource
from fn_payload import JSON_TYPE, media_type


class Response:
    def __init__(
        self,
        response: str | bytes | Iterable[str | bytes] | None = None,
        status: int | str | None = None,
        headers: HeaderSource | None = None,
        mimetype: str | None = None,
        content_type: str | None = None,
    ) -> None:
        self.headers = Headers(headers)
        self.status = status or 200
        self.response: bytes | Iterator[str | bytes] = b""
        if isinstance(response, str | bytes | bytearray | None):
            self.set_data(response or b"")
        else:
            self.response = iter(response)
        if content_type:
            self.content_type = content_type
        elif mimetype or "content-type" not in self.headers:
            self.mimetype = mimetype or "text/html"

    @property
    def status(self) -> str:
        return f"{self.status_code} {HTTPStatus(self.status_code).phrase.upper()}"

    @status.setter
    def status(self, value: int | str) -> None:
        self.status_code = int(value.split()[0] if isinstance(value, str) else value)

    @property
    def content_type(self) -> str:
        return self.headers["content-type"]

    @content_type.setter
    def content_type(self, value: str) -> None:
        self.headers["Content-Type"] = value

    @property
    def mimetype(self) -> str:
        return media_type(self.content_type)

    @mimetype.setter
    def mimetype(self, value: str) -> None:
        is_text = value.startswith("text/") or value.endswith(("xml", "/javascript"))
        self.content_type = f"{value}; charset=utf-8" if is_text else value

    def get_data(self, as_text: bool = False) -> bytes | str:
        if not isinstance(self.response, bytes):
            self.response = b"".join(piece.encode() if isinstance(piece, str) else piece for piece in self.response)
        return self.response.decode() if as_text else self.response

    def set_data(self, value: str | bytes) -> None:
        self.response = value.encode() if isinstance(value, str) else bytes(value)

    data = property(get_data, set_data)

    def set_cookie(
        self,
        key: str,
        value: str = "",
        max_age: int | timedelta | None = None,
        expires: datetime | float | None = None,
        **options: object,
    ) -> None:
        """`options` are `path`, `domain`, `secure`, `httponly` and `samesite`."""
        cookie = SimpleCookie({key: value})[key]
        cookie.update({name: cast(str, given) for name, given in {"path": "/", **options}.items() if given})
        if max_age is not None:
            cookie["max-age"] = int(max_age.total_seconds()) if isinstance(max_age, timedelta) else max_age
        if expires is not None:
            cookie["expires"] = _http_date(expires if isinstance(expires, datetime) else datetime.fromtimestamp(expires, UTC))
        self.headers.add("Set-Cookie", cookie.OutputString())

    def delete_cookie(self, key: str, **options: object) -> None:
        self.set_cookie(key, "", 0, 0, **options)


class HTTPException(Exception):
    def __init__(self, code: int, description: object = None, response: Response | None = None) -> None:
        super().__init__(code, description)
        self.code = code
        self.description = description
        self._response = response

    def get_response(self) -> Response:
        if self._response:
            return self._response
        status = HTTPStatus(self.code)
        text = html.escape(str(self.description or status.description))
        return Response(
            f"<!doctype html>\n<title>{self.code} {status.phrase}</title>\n<h1>{status.phrase}</h1>\n<p>{text}</p>\n", self.code
        )


def abort(status: int | Response, description: object = None) -> NoReturn:
    raise (
        HTTPException(status.status_code, response=status) if isinstance(status, Response) else HTTPException(status, description)
    )


def redirect(location: str, code: int = 302) -> Response:
    response = HTTPException(code, f"Redirecting to {location}").get_response()
    response.headers["Location"] = quote(location, safe="%/:?#[]@!$&'()*+,;=")
    return response


def jsonify(*values: object, **members: object) -> Response:
    if values and members:
        raise TypeError("jsonify() takes values or keywords, not both.")
    value = values[0] if len(values) == 1 else values or members or None
    return Response(json.dumps(value, default=_to_json_value, sort_keys=True, separators=(",", ":")) + "\n", mimetype=JSON_TYPE)


def make_response(*values: object) -> Response:
    """Takes what a view may return: a body or a response, perhaps with a status, headers or both."""
    if len(values) == 1 and isinstance(values[0], tuple):
        values = cast(tuple[object, ...], values[0])
    body, *rest = values or ("",)
    response = _from_body(body)
    for detail in rest:
        if isinstance(detail, int | str):
            response.status = detail
        elif detail:
            response.headers.update(cast(HeaderSource, detail))
    return response


def _from_body(body: object) -> Response:
    if isinstance(body, Response):
        return body
    if isinstance(body, HTTPException):
        return body.get_response()
    if isinstance(body, dict | list):
        return jsonify(cast(object, body))
    if isinstance(body, str | bytes | bytearray | Iterator):
        return Response(cast(str | bytes | Iterator[bytes], body))
    raise TypeError(
        f"The handler returned {type(body).__name__}. Flask takes text, bytes, a dict, a list, a generator or a Response."
    )


def _to_json_value(value: object) -> object:
    if isinstance(value, date):
        return _http_date(value if isinstance(value, datetime) else datetime(value.year, value.month, value.day))
    if isinstance(value, Decimal | UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _http_date(moment: datetime) -> str:
    return format_datetime(moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC), usegmt=True)
