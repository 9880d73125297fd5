from dataclasses import replace

from cdk8s_fn import HttpRequest
from fn_config import SCHEDULE_SOURCE, RuntimeConfig
from fn_flask import open_flask
from fn_load import enter_code
from fn_platform import PlatformAdapter, PlatformCall, with_query

# A timer that counts seconds is a PingSource, whose source ends in its name too.
_PING_TYPE = "dev.knative.sources.ping"


def adapt(config: RuntimeConfig) -> PlatformAdapter:
    entry = enter_code(config)
    run_view = open_flask(entry.folder)
    main = entry.load()
    return PlatformAdapter(config, lambda call: run_view(_behind_router(call), lambda _request: main()))


def _behind_router(call: PlatformCall) -> HttpRequest:
    """Fission's router moves the trigger's part of the path into headers."""
    http, source = call.http, call.event.source or ""
    headers = {**http.headers, "x-fission-full-url": with_query(http.path, http.raw_query)}
    headers |= {f"x-fission-params-{name.lower().replace('_', '-')}": value for name, value in http.params.items()}
    if source.startswith(f"{SCHEDULE_SOURCE}/") or call.event.type == _PING_TYPE:
        headers["x-fission-timer-name"] = source.rpartition("/")[2]
    taken = len((call.route["path"] if call.route else "").removesuffix("/").split("/"))
    return replace(http, headers=headers, path="/" + "/".join(http.path.split("/")[taken:]))
