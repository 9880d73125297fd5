"""Calls the real Flask or Bottle."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from urllib.parse import unquote

from cdk8s_fn import HttpRequest, Response

Environ = dict[str, object]
WsgiApp = Callable[[Environ, Callable[..., object]], Iterable[bytes]]

VIEW_KEY = "cdk8s_fn.view"
"""Where in the environ an application finds the function that answers this request."""


def environ_of(http: HttpRequest) -> Environ:
    # With underscores, a caller could pass one header off as another.
    headers = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in http.headers.items() if "_" not in name}
    for framing in ("HTTP_CONTENT_LENGTH", "HTTP_TRANSFER_ENCODING"):
        headers.pop(framing, None)
    return {
        "CONTENT_TYPE": headers.pop("HTTP_CONTENT_TYPE", ""),
        "CONTENT_LENGTH": str(len(http.raw_body) or ""),
        **headers,
        "REQUEST_METHOD": http.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(http.path, "latin-1"),
        "QUERY_STRING": http.raw_query,
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(http.raw_body),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }


def call_wsgi(app: WsgiApp, http: HttpRequest, view: Callable[[], object]) -> Response:
    """Blocks. Both frameworks start the response before they return."""
    response = Response()
    headers: list[tuple[str, str]] = []

    def start_response(status: str, given: list[tuple[str, str]], _error: object = None) -> None:
        response.status = int(status[:3])
        response.headers = headers[:] = given

    # Flask keeps its request in context variables, and a stream's pieces are read by other threads.
    context = copy_context()
    body = context.run(app, {**environ_of(http), VIEW_KEY: view}, start_response)

    def pieces() -> Iterator[bytes]:
        iterator = context.run(iter, body)
        try:
            while (piece := context.run(next, iterator, None)) is not None:
                yield piece
        finally:
            context.run(getattr(body, "close", lambda: None))

    is_whole = any(name.lower() == "content-length" for name, _ in headers)
    response.body = (b"".join(pieces()) or None) if is_whole else pieces()
    return response
