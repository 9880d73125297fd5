import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from fn_config import RouteConfig
from fn_memo import Memo
from fn_refusal import Refusal

# Frameworks build a URL from the host, where anything else could change the path.
_HOST = re.compile(r"(?:(?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]{0,5})?)?", re.IGNORECASE | re.ASCII)
_GATEWAY_PREFIX = re.compile(r"^/function/[^/]+/?")
_NEEDS_CHECK = re.compile(r"[%\\]|/[./]")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_AMBIGUOUS_SEGMENT = re.compile(r"\A\.\.?\Z|[/\\\0]")


@dataclass(slots=True)
class RouteMatch:
    route: RouteConfig
    params: dict[str, str]
    """Shared by the requests to one path."""


class _Segment(NamedTuple):
    text: str
    is_parameter: bool


class Router:
    def __init__(self, routes: Sequence[RouteConfig]) -> None:
        self._patterns = [(route, _parse_pattern(route)) for route in routes]
        self._has_hosts = any("host" in route for route in routes)
        self._matches_of_path = Memo(self._match_path)

    def match(self, host_header: str, path: str) -> Sequence[RouteMatch]:
        """The routes that cover a host and path, whatever their methods, most specific first."""
        host = _host_names[host_header]
        matches = self._matches_of_path[path]
        return _covering_host(matches, host) if self._has_hosts else matches

    def _match_path(self, path: str) -> Sequence[RouteMatch]:
        parts = _split_path(path)
        matches: list[RouteMatch] = []
        for route, segments in self._patterns:
            length_fits = len(parts) == len(segments) if route.get("exact") else len(parts) >= len(segments)
            if length_fits and (params := _bind(segments, parts)) is not None:
                matches.append(RouteMatch(route, params))
        return matches


def host_name(header: str) -> str:
    name, colon, port = header.lower().rpartition(":")
    return (name if colon and not port.strip("0123456789") else name + colon + port).removesuffix(".")


def checked_host_name(header: str) -> str:
    """As `host_name`, and raises a refusal for what is no host."""
    if not _HOST.fullmatch(header):
        raise Refusal(400, "The Host header must be a name or an address, and perhaps a port.")
    return host_name(header)


_host_names = Memo(checked_host_name)


def first_taking(matches: Sequence[RouteMatch], method: str) -> RouteMatch | None:
    for match in matches:
        methods = match.route.get("methods")
        if methods is None or method in methods or (method == "HEAD" and "GET" in methods):
            return match
    return None


def no_route(matches: Sequence[RouteMatch], method: str) -> Refusal:
    """Why a request that none of `matches` takes is turned down."""
    if not matches:
        return Refusal(404, "No route has this host and path.")
    methods = {name for match in matches for name in match.route.get("methods", [])}
    allow = ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))
    return Refusal(405, f"This path does not take {method}. Use {allow}.", [("allow", allow)])


def path_behind_gateway(path: str) -> str:
    """The path that the OpenFaaS styles give a handler: only what follows the function's own address."""
    return _GATEWAY_PREFIX.sub("/", path)


def https_redirect(host: str, path: str, raw_query: str) -> Refusal:
    """Sends a request that reached the proxy over plain HTTP to the same address with TLS. 308 keeps its method and body."""
    message = "This route takes only HTTPS. If TLS ends before the ingress controller, set the Cluster option tlsInFront."
    return Refusal(308, message, [("location", f"https://{host_name(host)}{path}{raw_query and '?'}{raw_query}")])


def is_health_check(method: str, path: str, host: str, forwarded_for: str | None) -> bool:
    """The load balancers of GKE and AWS check a pod with `GET /` on the route's port, and its address as the host.

    What they pass on from a client has `X-Forwarded-For`.
    """
    return method == "GET" and path == "/" and forwarded_for is None and bool(re.search(r"^[0-9.]+$|:", host_name(host)))


def _parse_pattern(route: RouteConfig) -> list[_Segment]:
    path = route["path"] if route.get("exact") else route["path"].removesuffix("/")
    return [
        _Segment(part[1:-1], True) if re.fullmatch(r"\{.+\}", part) else _Segment(_decode_segment(part) or part, False)
        for part in path.split("/")[1:]
    ]


def _split_path(path: str) -> list[str]:
    """A proxy may read `..`, `//` or an encoded slash otherwise than the runtime, and apply another route's protection."""
    if not _NEEDS_CHECK.search(path):
        return path.split("/")[1:]
    segments: list[str] = []
    for part in path.split("/")[1:]:
        segment = _decode_segment(part)
        if segment is None or _AMBIGUOUS_SEGMENT.search(segment) or segments[-1:] == [""]:
            message = 'The path has an empty, "." or ".." segment, an encoded slash or a bad escape. Send it in its plain form.'
            raise Refusal(400, message)
        segments.append(segment)
    return segments


def _decode_segment(part: str) -> str | None:
    try:
        return None if _BAD_ESCAPE.search(part) else unquote(part, errors="strict")
    except UnicodeDecodeError:
        return None


def _covering_host(matches: Sequence[RouteMatch], host: str) -> Sequence[RouteMatch]:
    return [match for match in matches if covers_host(match.route.get("host"), host)]


def covers_host(pattern: str | None, host: str) -> bool:
    if pattern is None:
        return True
    return len(host) >= len(pattern) and host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


def _bind(segments: Sequence[_Segment], parts: Sequence[str]) -> dict[str, str] | None:
    params: dict[str, str] = {}
    for segment, part in zip(segments, parts):
        if segment.is_parameter and part:
            params[segment.text] = part
        elif part != segment.text:
            return None
    return params
