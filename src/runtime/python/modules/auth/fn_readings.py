"""The ways in which a web framework, or its usual middleware, may read one request."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, unquote

from fn_http_parser import Head
from fn_memo import Memo

_METHOD_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_PATH_HEADERS = ("x-original-url", "x-rewrite-url")
_OVERRIDES = (*_METHOD_HEADERS, *_PATH_HEADERS, "forwarded")
# Some routers end a path at one of these. Python's `$` also matches before a last line break.
_PATH_END = re.compile(r"[#;]|%(?:23|3[bf]|[01][0-9a-f])", re.IGNORECASE)
_ORIGIN = re.compile(r"\A[a-z]+://[^/]*", re.IGNORECASE)
_FORWARDED_HOST = re.compile(r'\bhost="?([^";,]*)', re.IGNORECASE)


def has_one_reading(request: Head, routed_by: str) -> bool:
    """True of most requests, and cheap to tell. The others need each of their readings checked."""
    headers = request.headers
    return (
        _is_plain[request.path]
        and request.method.isupper()
        and "method" not in unquote(request.raw_query)
        and headers.keys().isdisjoint(_OVERRIDES)
        and headers.get("host", routed_by) == routed_by == headers.get("x-forwarded-host", routed_by)
    )


def methods_of(request: Head) -> set[str]:
    """Flask and Django take `delete` for `DELETE`."""
    headers = request.headers
    overrides = [method for name in _METHOD_HEADERS if name in headers for method in headers[name].split(",")]
    if "_" in request.raw_query or "%5" in request.raw_query:
        overrides += [value for name, value in parse_qsl(request.raw_query) if name == "_method"]
    return {method.strip().upper() for method in (request.method, *overrides)}


def other_hosts_of(headers: Mapping[str, str], routed_by: str) -> set[str]:
    """The hosts that a request's headers name, beside the one that it was routed by."""
    hosts = [headers.get("host", routed_by), *headers.get("x-forwarded-host", routed_by).split(",")]
    if "forwarded" in headers:
        hosts += _FORWARDED_HOST.findall(headers["forwarded"])
    return {host.strip() for host in hosts} - {routed_by}


def paths_of(request: Head, handler_path: str) -> set[str]:
    """Each in the form that `loosen` gives. `handler_path` is the request's own path, less what a handler style takes off."""
    overrides = [_ORIGIN.sub("", request.headers[name]).partition("?")[0] for name in _PATH_HEADERS if name in request.headers]
    return {path for whole in (request.path, handler_path, *overrides) for path in _loose_paths[whole]}


def loosen(path: str, is_pattern: bool) -> str:
    """Some routers take `/ADMIN` and `/admin/` for `/admin`, or drop the `;a` of a segment."""
    segments = [
        part if is_pattern and part.startswith("{") else quote(unquote(part.partition(";")[0]).upper().lower(), safe="")
        for part in path.split("/")
    ]
    return "/".join(segments).removesuffix("/") or "/"


_loose_paths = Memo(lambda path: {loosen(path, False), loosen(_PATH_END.split(path, 1)[0], False)})
_is_plain = Memo(lambda path: _loose_paths[path] == {path})
