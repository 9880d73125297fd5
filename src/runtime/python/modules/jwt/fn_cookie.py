import re
from collections.abc import Mapping

from fn_config import RouteConfig
from fn_guard import INVALID_TOKEN, unauthorized
from fn_refusal import Refusal

_FOREIGN = "The token is in a cookie, and the request comes from another origin. Add that to the route's CORS origins, with credentials."


def cookie_token(name: str, route: RouteConfig, headers: Mapping[str, str]) -> str | None:
    """The token in a cookie, if there is one. A browser also sends cookies with requests that another site has caused."""
    pairs = (pair.strip().partition("=") for pair in headers.get("cookie", "").split(";"))
    if not (values := {re.sub(r'^"(.*)"$', r"\1", value) for key, _, value in pairs if key == name} - {""}):
        return None
    if not (_is_own(route, headers) or _is_invited(route, headers) or _is_link_to_read(route, headers)):
        raise Refusal(403, _FOREIGN)
    if len(values) > 1:
        # A sibling domain can set a cookie of the same name, to make the user act as someone else.
        raise unauthorized("The request has the token's cookie twice, with different values.", INVALID_TOKEN)
    return values.pop()


def _is_own(route: RouteConfig, headers: Mapping[str, str]) -> bool:
    """Whether the route's own origin or the user caused the request. No page can set the headers that tell."""
    if (site := headers.get("sec-fetch-site")) is not None:
        return site in ("same-origin", "none")
    if (page := headers.get("origin", headers.get("referer"))) is None:
        return True
    if not (parts := re.match(r"(https?)://([^/]+)", page)):
        return False
    return (parts[1] == "https" or "https" not in route) and parts[2] in (headers.get("host"), headers.get("x-forwarded-host"))


def _is_invited(route: RouteConfig, headers: Mapping[str, str]) -> bool:
    cors = route.get("cors")
    return cors is not None and cors.get("credentials", False) and headers.get("origin") in cors["origins"]


def _is_link_to_read(route: RouteConfig, headers: Mapping[str, str]) -> bool:
    """A link may lead to a route that only reads. The other site sees nothing of the answer."""
    only_reads = "methods" in route and all(method in ("GET", "HEAD") for method in route["methods"])
    return only_reads and headers.get("sec-fetch-mode") == "navigate" and headers.get("sec-fetch-dest") == "document"
