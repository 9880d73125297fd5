import json
import math
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from cdk8s_fn import Run, WorkflowError
from fn_aliases import address_of
from fn_config import MAX_ANSWER_BYTES
from fn_context import CallContext
from fn_json import encode_json
from fn_payload import JSON_TYPE, Payload
from fn_post import excerpt_of, exchange

T = TypeVar("T")

MAX_GET_WAIT_MS = 20_000
_TIMEOUT_SECONDS = 10


class Runs:
    """What `context.workflow` gives. Each method checks its arguments at once, and then does the blocking work as a send."""

    def __init__(self, context: CallContext, alias: str) -> None:
        self._address = address_of(context.runtime_config, "workflows", alias).removesuffix("/")
        self._context = context
        self._alias = alias

    def start(self, *, id: str | None = None, data: object = None) -> object:
        return self._send(
            lambda: {"id": str(uuid.uuid4()) if id is None else _text("id", id), **_data(data)},
            lambda request: self._post("start", request)["id"],
        )

    def signal(self, id: str, name: str, data: object = None) -> object:
        return self._send(
            lambda: {"id": _text("id", id), "name": _text("signal", name), "key": str(uuid.uuid4()), **_data(data)},
            lambda request: self._tell("signal", request),
        )

    def get(self, id: str, *, wait_seconds: float = 0) -> object:
        return self._send(lambda: {"id": _text("id", id), "waitMs": _wait_ms(wait_seconds)}, self._get)

    def cancel(self, id: str) -> object:
        return self._send(lambda: {"id": _text("id", id)}, lambda request: self._tell("cancel", request))

    def _send(self, check: Callable[[], dict[str, Any]], work: Callable[[dict[str, Any]], T]) -> object:
        def prepare() -> Callable[[], T]:
            request = check()
            return lambda: work(request)

        return self._context.sends.start(prepare)

    def _get(self, request: dict[str, Any]) -> Run | None:
        due_at = time.monotonic() + request["waitMs"] / 1000
        while True:
            left_ms = max(0, (due_at - time.monotonic()) * 1000)
            wait_ms = math.ceil(min(left_ms, MAX_GET_WAIT_MS))
            if not (run := self._post("get", request | {"waitMs": wait_ms}).get("run")):
                return None
            if wait_ms >= left_ms or run["status"] not in ("running", "waiting"):
                return Run(run["id"], run["status"], json.loads(run.get("result", "null")), run.get("error", {}).get("message"))

    def _tell(self, verb: str, request: dict[str, Any]) -> None:
        self._post(verb, request)

    def _post(self, verb: str, request: dict[str, Any]) -> dict[str, Any]:
        failure = f'Cannot {verb} the run "{request["id"]}" of "{self._alias}"'
        headers = self._context.trace.headers() if self._context.trace else ()
        timeout = _TIMEOUT_SECONDS + request.get("waitMs", 0) / 1000
        try:
            reply = exchange(f"{self._address}/{verb}", headers, Payload(JSON_TYPE, encode_json(request)), timeout, MAX_ANSWER_BYTES, True)
        except Exception as cause:
            raise WorkflowError(f"{failure}: {cause}.") from None
        if reply.is_success:
            return json.loads(reply.body)
        raise WorkflowError(f"{failure}: {_reason_in(reply.body)}", reply.status)


def to_run_value(value: object) -> str | None:
    """A value as a run stores it. Raises TypeError for what JSON cannot hold."""
    try:
        return None if value is None else encode_json(value).decode()
    except TypeError as error:
        raise TypeError(str(error).replace("a string, bytes or a value", "a value")) from None


def _data(value: object) -> dict[str, str]:
    return {} if (data := to_run_value(value)) is None else {"data": data}


def _text(what: str, value: object) -> str:
    if isinstance(value, str) and value:
        return value
    raise TypeError(f"A run's {what} must be a string that is not empty.")


def _wait_ms(seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        raise TypeError('"wait_seconds" must be a number, 0 or more.')
    return seconds * 1000


def _reason_in(body: bytes) -> str:
    try:
        return json.loads(body)["error"]
    except (ValueError, LookupError, TypeError):
        return excerpt_of(body)
