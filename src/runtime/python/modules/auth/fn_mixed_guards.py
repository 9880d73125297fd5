from collections.abc import Sequence
from itertools import product

from fn_config import RouteConfig
from fn_http_parser import Head
from fn_readings import has_one_reading, loosen, methods_of, other_hosts_of, paths_of
from fn_refusal import Refusal
from fn_router import RouteMatch, Router, checked_host_name, covers_host, first_taking, path_behind_gateway

# Bounds the work that one request can ask for.
_MAX_READINGS = 32


class MixedGuards:
    """For a function whose routes differ in their guards. No request may pass one guard, and reach the code behind another."""

    def __init__(self, routes: Sequence[RouteConfig], style: str) -> None:
        self._router = Router(routes)
        self._loose_router = Router([{**route, "path": loosen(route["path"], True)} for route in routes])
        self._are_paths_plain = all(loosen(route["path"], True) == route["path"] for route in routes)
        self._hosts = {route["host"] for route in routes if "host" in route}
        self._is_behind_gateway = style.startswith("openfaas")

    def confirm(self, match: RouteMatch, host: str, request: Head) -> RouteMatch:
        """The route that guards the path that the handler gets. Raises a refusal if the code could take the request for another's."""
        handler_path = request.path
        # Synth has compared a route that names the gateway's prefix with the others.
        if self._is_behind_gateway and path_behind_gateway(match.route["path"]) == match.route["path"]:
            handler_path = path_behind_gateway(request.path)
        if handler_path == request.path and self._are_paths_plain and has_one_reading(request, host):
            return match
        try:
            if handler_path != request.path and "auth" not in match.route:
                inner = first_taking(self._router.match(host, handler_path), request.method)
                match = inner if inner and "auth" in inner.route else match
            if not self._is_ambiguous(match.route, host, request, handler_path):
                return match
        except Refusal:
            pass  # As for `/a/..;/admin`.
        raise Refusal(
            400,
            "The request could be taken for one to a guarded route. "
            "Send its path in plain form, and no header that names another method, path or host.",
        )

    def _is_ambiguous(self, route: RouteConfig, routed_by: str, request: Head, handler_path: str) -> bool:
        others = map(checked_host_name, other_hosts_of(request.headers, routed_by))
        hosts = {routed_by, *(name for name in others if any(covers_host(pattern, name) for pattern in self._hosts))}
        paths, methods = paths_of(request, handler_path), methods_of(request)
        if len(hosts) * len(paths) * len(methods) > _MAX_READINGS:
            return True
        for host, path, method in product(hosts, paths, methods):
            other = first_taking(self._loose_router.match(host, path), method)
            if other and "auth" in other.route and other.route["auth"] != route.get("auth"):
                return True
        return False
