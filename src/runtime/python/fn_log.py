import json
import threading
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import cast

from fn_credentials import REDACTED
from fn_output import stderr, stdout
from fn_redaction import Redaction

_MAX_UNFINISHED_LENGTH = 1024 * 1024
_MAX_ERROR_FIELD_LENGTH = 256
_MAX_HINTS = 100

_redaction = Redaction()
_given_hints: set[str] = set()


class JsonLogger:
    """For the user's code and its calls. It leaves out what is below the function's `logLevel`."""

    hidden_levels: tuple[str, ...] = ()
    failure_levels: tuple[str, ...] = ("error",)
    """The line of a failure repeats what a client or a server said, so its credentials are redacted."""
    has_style_failure = False
    """Set by a handler style that has logged why its call failed."""

    def __init__(self, call_id: str | None = None, event_id: str | None = None, trace_id: str | None = None) -> None:
        self._call_id = call_id
        self._event_id = event_id
        self._trace_id = trace_id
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
        if level in self.hidden_levels:
            return
        ids = (("callId", self._call_id), ("eventId", self._event_id), ("traceId", self._trace_id))
        own = {"time": timestamp(), "level": level, "message": str(message)} | {key: id for key, id in ids if id}
        try:
            # `own` comes first for the order of the keys, and last so that no field replaces it.
            line = json.dumps({**own, **fields, **own}, default=_describe, allow_nan=False, separators=(",", ":"))
        except (TypeError, ValueError, RecursionError):
            line = json.dumps({**own, "fields": repr(fields)}, separators=(",", ":"))
        if level in self.failure_levels:
            line = _redacted_line(line)
        stdout.write(f"{line}\n".encode())

    def print(self, level: str, text: str) -> None:
        """Gathers the pieces that `print` writes into one line, apart from those of other threads."""
        key = (level, threading.get_ident())
        text = self._unfinished.pop(key, "") + text
        if text.endswith("\n"):
            self.write(level, text[:-1], {})
        elif len(text) > _MAX_UNFINISHED_LENGTH:
            self.write(level, text, {})
        elif text:
            self._unfinished[key] = text

    def flush(self) -> None:
        for key in list(self._unfinished) if self._unfinished else ():
            if text := self._unfinished.pop(key, ""):
                self.write(key[0], text, {})


class RuntimeLogger(JsonLogger):
    """For what the runtime says of itself. It ignores `logLevel`, as `dev` waits for some of these lines."""

    hidden_levels = ()
    failure_levels = ("warn", "error")


log = RuntimeLogger()

current_logger = ContextVar("current_logger", default=JsonLogger())

stdout.on_dropped = stderr.on_dropped = lambda lines: log.warn("Dropped log lines, as the log was not read fast enough", lines=lines)


def hint(message: str) -> None:
    """Warns once of a likely mistake that does not fail the call."""
    if message not in _given_hints and len(_given_hints) < _MAX_HINTS:
        _given_hints.add(message)
        current_logger.get().warn(message)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _redacted_line(line: str) -> str:
    """It starts from the JSON, in which every object has become plain data."""
    try:
        return json.dumps(_redacted("", json.loads(line)), separators=(",", ":"))
    except RecursionError:
        return _redaction.of_text(line)


def _redacted(key: str, value: object) -> object:
    if isinstance(value, str):
        return REDACTED if _redaction.covers_all(key) else _redaction.of_text(value)
    if isinstance(value, dict):
        return {name: _redacted(name, item) for name, item in cast(dict[str, object], value).items()}
    return [_redacted("", item) for item in cast(list[object], value)] if isinstance(value, list) else value


def _describe(value: object) -> object:
    if isinstance(value, BaseException):
        stack = _redaction.of_text("".join(traceback.format_exception(value)))
        return _plain_fields(value) | {"name": type(value).__name__, "message": _redaction.of_text(str(value)), "stack": stack}
    return str(value)


def _plain_fields(error: BaseException) -> dict[str, object]:
    """No objects and no long texts, which is where HTTP clients keep requests and their credentials."""
    fields: dict[str, object] = {}
    for name, value in ({"errno": error.errno} | vars(error) if isinstance(error, OSError) else vars(error)).items():
        if name.startswith("_") or (name != "code" and _redaction.covers(name)):
            continue
        if isinstance(value, int):
            fields[name] = value
        elif isinstance(value, str) and len(value) <= _MAX_ERROR_FIELD_LENGTH:
            fields[name] = _redaction.of_url(value)
    return fields
