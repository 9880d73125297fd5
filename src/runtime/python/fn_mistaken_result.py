import inspect
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

_STATUS_KEYS = ("statusCode", "status_code", "status")
# What Lambda, Azure Functions and Fission take for a response, and what error bodies usually have.
_RESPONSE_KEYS = frozenset(
    [*_STATUS_KEYS, "body", "jsonBody", "headers", "multiValueHeaders", "cookies", "isBase64Encoded", "statusDescription", "error", "message"]
)
_STATUS = re.compile(r"[1-5][0-9][0-9]")
_MAX_CHECKED_BYTES = 16 * 1024
_SCALARS = frozenset([str, int, float, bool, bytes, type(None)])


def check_sent_result(result: object) -> None:
    """Raises for a result whose author meant it to be a failure, or to set the status. Sent as data, it would get 200."""
    _check_not_error(result)
    status = _intended_status(result)
    if status and (status >= 300 or not isinstance(result, dict) or "body" in result or "headers" in result):
        raise _not_a_response(status)


def check_dropped_result(result: object) -> None:
    """The same for a result that nobody reads, such as a job's, where only a failure or unfinished work matters."""
    _check_not_error(result)
    if _holds_awaitable(result, 2):
        raise TypeError("The handler returned a value with an awaitable in it. Await that first, as with asyncio.gather.")
    if (status := _intended_status(result) or 200) >= 300:
        raise _not_a_response(status)


def check_acknowledgement(body: object) -> None:
    """For the body of another platform's 2xx answer to an event. That platform sent `{"statusCode": 500}` as data too."""
    if isinstance(body, bytes) and len(body) <= _MAX_CHECKED_BYTES and b'"status' in body:
        with suppress(ValueError, RecursionError):
            if (status := _intended_status(json.loads(body)) or 200) >= 300:
                raise TypeError(f"The handler answered an event with the status {status} in the body of a success. Raise instead.")


def _intended_status(result: object) -> int | None:
    """The status of what is shaped like the response of another platform or library. Any other key marks a dict as data."""
    match result:
        case dict():
            fields = cast(dict[object, object], result)
            given = next((fields[key] for key in _STATUS_KEYS if fields.get(key) is not None), None)
            is_response = ("statusCode" in fields and "body" in fields) or _RESPONSE_KEYS.issuperset(fields)
            return int(given) if is_response and isinstance(given, int | str) and _STATUS.fullmatch(str(given)) else None
        case tuple([str() | bytes() | dict() | list() | None, int(status)] | [str() | bytes() | dict() | list() | None, int(status), dict() | list()]):
            return int(status) if 200 <= status <= 599 else None
        case object(status_code=int(status), headers=object()):
            return status
        case _:
            return None


def _holds_awaitable(value: object, depth: int) -> bool:
    if isinstance(value, dict | list | tuple):
        parts = cast(Iterable[object], value.values() if isinstance(value, dict) else value)
        return depth > 0 and any(type(part) not in _SCALARS and _holds_awaitable(part, depth - 1) for part in parts)
    return inspect.isawaitable(value)


def _check_not_error(result: object) -> None:
    if isinstance(result, BaseException):
        raise TypeError("The handler returned an error. Raise it instead.") from result


def _not_a_response(status: int) -> TypeError:
    return TypeError(
        f"The handler returned a value with the status {status}, which is data and does not set the status. "
        'To set it, return Response(body, status=...) from cdk8s_fn. To send it as data, wrap it, as in {"result": value}.'
    )
