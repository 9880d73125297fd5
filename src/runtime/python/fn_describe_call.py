import re
from collections.abc import Mapping

from fn_config import SCHEDULE_SOURCE, TRIGGER_HEADER, RouteConfig
from fn_redaction import Redaction

_MAX_LENGTH = 512


def describe_call(method: str, path: str, headers: Mapping[str, str], route: RouteConfig | None) -> dict[str, object]:
    """What the line of a failed call says of its request. `route` is that of a public request."""
    shown = Redaction(routes=[route["path"]] if route else ()).of_path(re.split("[#;]", path)[0])
    fields: dict[str, object] = {"method": method, "path": shown[:_MAX_LENGTH]}
    if trigger := route["trigger"] if route else _sender_of(headers)[:_MAX_LENGTH]:
        fields["trigger"] = trigger
    return fields


def _sender_of(headers: Mapping[str, str]) -> str:
    source = headers.get("ce-source", "")
    return headers.get(TRIGGER_HEADER, source.rpartition("/")[2] if source.startswith(f"{SCHEDULE_SOURCE}/") else "")
