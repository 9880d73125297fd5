import json
import os
import threading
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

_STDOUT = 1
_write_lock = threading.RLock()


class JsonLogger:
    def __init__(self, call_id: str | None = None, event_id: str | None = None, trace_id: str | None = None) -> None:
        self._ids = (("callId", call_id), ("eventId", event_id), ("traceId", trace_id))
        self._unfinished: dict[tuple[str, int], str] = {}

    def debug(self, message: str, /, **fields: object) -> None:
        self.write("debug", message, fields)

    def info(self, message: str, /, **fields: object) -> None:
        self.write("info", message, fields)

    def warn(self, message: str, /, **fields: object) -> None:
        self.write("warn", message, fields)

    warning = warn

    def error(self, message: str, /, **fields: object) -> None:
        self.write("error", message, fields)

    def write(self, level: str, message: object, fields: dict[str, object]) -> None:
        own = {"time": timestamp(), "level": level, "message": str(message)} | {key: id for key, id in self._ids if id}
        try:
            # `own` comes first for the order of the keys, and last so that no field replaces it.
            line = json.dumps({**own, **fields, **own}, default=_describe, allow_nan=False, separators=(",", ":"))
        except (TypeError, ValueError, RecursionError):
            line = json.dumps({**own, "fields": repr(fields)}, separators=(",", ":"))
        rest = f"{line}\n".encode()
        with _write_lock, suppress(OSError):
            while rest:
                rest = rest[os.write(_STDOUT, rest) :]

    def print(self, level: str, text: str) -> None:
        """Gathers the pieces that `print` writes into one line, apart from those of other threads."""
        key = (level, threading.get_ident())
        text = self._unfinished.pop(key, "") + text
        if text.endswith("\n"):
            self.write(level, text[:-1], {})
        elif text:
            self._unfinished[key] = text

    def flush(self) -> None:
        for key in list(self._unfinished):
            if text := self._unfinished.pop(key, ""):
                self.write(key[0], text, {})


log = JsonLogger()
"""For lines that belong to no call."""

current_logger = ContextVar("current_logger", default=log)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _describe(value: object) -> object:
    if isinstance(value, BaseException):
        return {"name": type(value).__name__, "message": str(value), "stack": "".join(traceback.format_exception(value))}
    return str(value)
