import re
from collections.abc import Mapping
from typing import NamedTuple

from fn_refusal import HeaderList

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


class Trace(NamedTuple):
    """A call's W3C trace context."""

    id: str
    headers: HeaderList


def read_trace(carrier: Mapping[str, str]) -> Trace | None:
    """Request headers and event extensions use the same two names."""
    parent = _TRACEPARENT.fullmatch(carrier.get("traceparent", ""))
    if not parent:
        return None
    state = re.fullmatch(r"[ -~]+", carrier.get("tracestate", ""))
    return Trace(parent[1], [("traceparent", parent[0]), *([("tracestate", state[0])] if state else [])])
