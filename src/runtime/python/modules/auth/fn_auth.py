import importlib

from fn_api_key import ApiKeyGuard
from fn_config import AuthConfig, RouteConfig, RuntimeConfig
from fn_guard import Guard
from fn_mixed_guards import MixedGuards
from fn_webhook import WebhookGuard


class Guards:
    """The guards of a function's routes."""

    def __init__(self, config: RuntimeConfig) -> None:
        routes, slots = config.get("routes", []), config.get("maxConcurrency")
        self._guards = {id(route): _guard_for(route["auth"], route, slots) for route in routes if "auth" in route}
        guards_differ = any(route.get("auth") != routes[0].get("auth") for route in routes)
        self.mixed = MixedGuards(routes, config.get("style", "")) if guards_differ else None

    def of(self, route: RouteConfig) -> Guard:
        """Raises for a route with no `auth`."""
        return self._guards[id(route)]


def _guard_for(config: AuthConfig, route: RouteConfig, max_concurrency: int | None) -> Guard:
    if config["kind"] == "jwt":
        return importlib.import_module("fn_jwt").JwtGuard(config, route, max_concurrency)
    if config["kind"] == "api-key":
        return ApiKeyGuard(config["secret"])
    if config["kind"] == "webhook":
        return WebhookGuard(config["scheme"], config["secret"])
    raise ValueError("A route has a kind of auth that this runtime does not know. Synthesize the manifests again.")
