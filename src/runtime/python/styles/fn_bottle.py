"""Runs a function as a Bottle route: in the real Bottle if the pod has it, and otherwise in a stand-in."""

import html
import importlib
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, NoReturn, cast

from cdk8s_fn import HttpRequest, Response
from fn_bottle_request import Request
from fn_headers import Headers, HeaderSource
from fn_payload import JSON_TYPE
from fn_stand_in import install, is_installed, proxy
from fn_threads import run_in_thread
from fn_wsgi import VIEW_KEY, call_wsgi

Route = Callable[[Any], object]
"""Takes Bottle's request."""

RunRoute = Callable[[HttpRequest, Route], Awaitable[Response]]

_request: ContextVar[Request] = ContextVar("request")
_response: ContextVar["HTTPResponse"] = ContextVar("response")


class HTTPResponse(Exception):
    """A handler may return it or raise it."""

    def __init__(
        self, body: object = "", status: int | str | None = None, headers: HeaderSource | None = None, **more: object
    ) -> None:
        self.body = body
        self.status = status or 200
        self.headers = Headers(headers)
        self.headers.extend({name.replace("_", "-"): value for name, value in more.items()})
        self.set_header = self.headers.set
        self.add_header = self.headers.add
        self.get_header = self.headers.get

    @property
    def status_code(self) -> int:
        return int(self.status.split()[0] if isinstance(self.status, str) else self.status)

    @property
    def content_type(self) -> object:
        return self.headers.get("content-type", "")

    @content_type.setter
    def content_type(self, value: str) -> None:
        self.headers["content-type"] = value


class HTTPError(HTTPResponse):
    def __init__(self, status: int | str = 500, body: object = "", headers: HeaderSource | None = None, **more: object) -> None:
        super().__init__(
            f"<!doctype html>\n<h1>Error: {html.escape(str(status))}</h1>\n<pre>{html.escape(str(body))}</pre>\n",
            status,
            headers,
            **more,
        )


def abort(code: int = 500, text: object = "Unknown Error.") -> NoReturn:
    raise HTTPError(code, text)


def redirect(url: str, code: int = 303) -> NoReturn:
    raise HTTPResponse("", code, {"location": url})


def open_bottle() -> RunRoute:
    """Call it when the code's packages are on the path, and before the code is imported."""
    if is_installed("bottle"):
        return _open_real()
    members = {"HTTPError": HTTPError, "HTTPResponse": HTTPResponse, "abort": abort, "redirect": redirect}
    install("bottle", {**members, "request": proxy(_request), "response": proxy(_response)}, "Add bottle to requirements.txt.")
    return _run_in_stand_in


def _open_real() -> RunRoute:
    bottle = importlib.import_module("bottle")
    # The runtime has limited the body already.
    bottle.BaseRequest.MEMFILE_MAX = 2**31
    app = bottle.Bottle(catchall=False)
    app.route("/<:re:.*>", "ANY", lambda: bottle.request.environ[VIEW_KEY]())
    return lambda http, route: run_in_thread(lambda: call_wsgi(app, http, lambda: route(bottle.request)))


async def _run_in_stand_in(http: HttpRequest, route: Route) -> Response:
    _request.set(request := Request(http))
    _response.set(response := HTTPResponse())
    try:
        body = await run_in_thread(lambda: route(request))
    except HTTPResponse as raised:
        body = raised
    if isinstance(body, HTTPResponse):
        response, body = body, body.body
    if isinstance(body, dict):
        response.content_type, body = JSON_TYPE, json.dumps(body)
    response.content_type = str(response.content_type or "text/html; charset=UTF-8")
    return Response(_to_body(body), status=response.status_code, headers=response.headers.items())


def _to_body(value: object) -> object:
    if not value or isinstance(value, str | bytes | Iterator):
        return cast(object, value) or None
    if isinstance(value, list | tuple):
        pieces = list(cast(Iterable[object], value))
        if all(isinstance(piece, str | bytes) for piece in pieces):
            return b"".join(piece.encode() if isinstance(piece, str) else cast(bytes, piece) for piece in pieces)
    raise TypeError("Bottle takes text, bytes, a dict, a file, or a list or generator of text. Return one of those.")
