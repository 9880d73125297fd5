import inspect
import os
import sys
from collections.abc import Mapping
from typing import Any

from fn_bottle import Route, open_bottle
from fn_config import RuntimeConfig
from fn_load import enter_code
from fn_payload import JSON_TYPE, decode_payload, parse_json
from fn_platform import PlatformAdapter, PlatformCall


def adapt(config: RuntimeConfig) -> PlatformAdapter:
    entry = enter_code(config)
    context = {
        "function-name": os.environ.setdefault("FUNC_HANDLER", entry.function_name),
        "timeout": float(os.environ.setdefault("FUNC_TIMEOUT", f"{config.get('timeoutMs', 0) / 1000:g}")),
        "runtime": os.environ.setdefault("FUNC_RUNTIME", f"python{sys.version_info.major}.{sys.version_info.minor}"),
        "memory-limit": os.environ.setdefault("FUNC_MEMORY_LIMIT", "0"),
    }
    run_route = open_bottle()
    handler = entry.find()
    parameters = inspect.signature(handler).parameters.values()
    # The older forms take the request, or nothing.
    takes = 2 if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters) else len(parameters)

    def route_of(call: PlatformCall) -> Route:
        return lambda request: handler(*(request,)[:takes]) if takes < 2 else handler(_event_of(call, request), dict(context))

    return PlatformAdapter(config, lambda call: run_route(call.http, route_of(call)))


def _event_of(call: PlatformCall, request: Any) -> dict[str, object]:
    event, headers, body = call.event, call.http.headers, call.http.raw_body
    content_type = headers.get("content-type", "")
    # Kubeless compares the whole header, so a charset leaves a plain request's body as bytes.
    is_json = content_type.startswith(JSON_TYPE) if call.is_event else content_type == JSON_TYPE
    # Kubeless's Kafka and NATS triggers marked a message as JSON if it was. A source's event may come with no type.
    other = decode_payload(body, None) if call.is_event and body and not content_type else body
    # Kubeless's own triggers send these, and a stranger must not pose as one.
    sent: Mapping[str, str] = {} if call.route and not call.route.get("events") else headers
    return {
        "data": (parse_json(body) if body else None) if is_json else other,
        "event-id": event.id or sent.get("event-id"),
        "event-type": event.type or sent.get("event-type"),
        "event-time": event.time or sent.get("event-time"),
        "event-namespace": event.source or sent.get("event-namespace"),
        "extensions": {"request": request},
    }
