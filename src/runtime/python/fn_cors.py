from collections.abc import Mapping, Sequence

from fn_answer import Answer
from fn_config import CorsConfig
from fn_refusal import HeaderList, Refusal
from fn_router import RouteMatch, first_taking, no_route


def cors_headers(cors: CorsConfig, origin: str | None) -> HeaderList:
    """The headers that let a browser read the response to a request on a route."""
    allowed = _allow_origin(cors, origin)
    exposed = _optional("expose-headers", ", ".join(cors.get("exposeHeaders", []))) if allowed else ()
    return [("vary", "Origin"), *allowed, *exposed]


def preflight(matches: Sequence[RouteMatch], headers: Mapping[str, str]) -> Answer | None:
    """Answers an OPTIONS request if it is a preflight for a route with CORS. Any other is an ordinary request."""
    origin, method = headers.get("origin"), headers.get("access-control-request-method")
    if origin is None or method is None:
        return None
    match = first_taking(matches, method)
    if not match and any("cors" in other.route for other in matches):
        raise no_route(matches, method)
    if not match or not (cors := match.route.get("cors")):
        return None
    if not (allowed := _allow_origin(cors, origin)):
        raise Refusal(403, f"The origin {origin} is not allowed. Add it to the trigger's CORS origins.", [("vary", "Origin")])
    request_headers = ", ".join(cors["headers"]) if "headers" in cors else headers.get("access-control-request-headers", "")
    return Answer(
        204,
        [
            ("vary", "Origin, Access-Control-Request-Method, Access-Control-Request-Headers"),
            *allowed,
            *_optional("allow-methods", method),
            *_optional("allow-headers", request_headers),
            *_optional("max-age", str(cors.get("maxAgeSeconds", ""))),
        ],
    )


def _allow_origin(cors: CorsConfig, origin: str | None) -> HeaderList:
    # Never with credentials: any site could then read a user's private responses.
    if "*" in cors["origins"]:
        return _optional("allow-origin", "*")
    if origin is None or origin not in cors["origins"]:
        return ()
    return [*_optional("allow-origin", origin), *_optional("allow-credentials", "true" if cors.get("credentials") else "")]


def _optional(name: str, value: str) -> HeaderList:
    return [(f"access-control-{name}", value)] if value else ()
