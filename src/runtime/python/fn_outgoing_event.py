import json
from collections.abc import Mapping
from urllib.parse import quote

from fn_log import timestamp

# The HTTP binding percent-encodes space, `"`, `%` and all but printable ASCII.
_UNESCAPED = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in '"%')


def event_headers(attributes: Mapping[str, object]) -> list[tuple[str, str]]:
    """The `ce-` headers of a binary-mode CloudEvent that happens now."""
    return [
        (f"ce-{name}", quote(value if isinstance(value, str) else json.dumps(value), _UNESCAPED, errors="replace"))
        for name, value in {"specversion": "1.0", "time": timestamp(), **attributes}.items()
        if value is not None
    ]


def function_source(name: str) -> str:
    """The `source` of the events that a function sends."""
    return f"/functions/{name}"
