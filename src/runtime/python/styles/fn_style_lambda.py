"""A process of the Node runtime's pool: it loads a handler that was written for AWS Lambda, and runs one call at a time.

node/lambda/frames.ts describes what travels on its socket.
"""

import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO, cast

from cdk8s_fn import Event
from fn_config import RuntimeConfig, RuntimeEnv, json_env
from fn_console import capture_console, set_log_level
from fn_context import AbortSignal, CallContext
from fn_load import enter_code
from fn_output import stderr, stdout
from fn_threads import pool

_FRAMES_FD = 3
_READY = b"ready 0\n"


class _Identity:
    cognito_identity_id: str | None = None
    cognito_identity_pool_id: str | None = None


class LambdaContext:
    """Lambda's context, and those members of our own by which a handler reaches the rest of the app."""

    function_name = os.environ["AWS_LAMBDA_FUNCTION_NAME"]
    function_version = os.environ["AWS_LAMBDA_FUNCTION_VERSION"]
    memory_limit_in_mb = os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"]
    log_group_name = os.environ["AWS_LAMBDA_LOG_GROUP_NAME"]
    log_stream_name = os.environ["AWS_LAMBDA_LOG_STREAM_NAME"]
    identity = _Identity()
    client_context: None = None
    tenant_id: None = None

    def __init__(self, config: RuntimeConfig, call: dict[str, Any]) -> None:
        self.aws_request_id: str = call["requestId"]
        self.invoked_function_arn: str = call["functionArn"]
        self.traceparent: str | None = call.get("traceparent")
        self._deadline_ms: int = call["deadline"]
        self._config = config

    def get_remaining_time_in_millis(self) -> int:
        return max(0, self._deadline_ms - int(time.time() * 1000))

    def publish(self, *arguments: Any, **keywords: Any) -> object:
        return _blocking(lambda: self._own().publish(*arguments, **keywords))

    def invoke(self, *arguments: Any, **keywords: Any) -> object:
        return _blocking(lambda: self._own().invoke(*arguments, **keywords))

    def _own(self) -> CallContext:
        event = Event[object](data=None, extensions={"traceparent": self.traceparent} if self.traceparent else {})
        due_at = time.monotonic() + self.get_remaining_time_in_millis() / 1000
        return CallContext(self._config, self.aws_request_id, event, AbortSignal(), None, due_at)


def _blocking(send: Callable[[], object]) -> object:
    """Blocks under an event loop too, as boto3 does. That loop is the handler's, and may stop before a send has ended."""
    return pool.submit(send).result()


def _frame(kind: str, body: bytes) -> bytes:
    return b"%s %d\n%s" % (kind.encode(), len(body), body)


def _error_frame(error: Exception) -> bytes:
    stack = "".join(traceback.format_exception(error))
    return _frame("error", json.dumps({"errorType": type(error).__name__, "errorMessage": str(error), "stackTrace": [stack]}).encode())


def _to_number(value: Any) -> int | float:
    """Lambda writes a Decimal as a number. Whoever made one has loaded its module."""
    if not isinstance(value, getattr(sys.modules.get("decimal"), "Decimal", ())):
        raise TypeError(f"The handler's result has a {type(value).__name__}, which JSON cannot hold.")
    return int(value) if value == value.to_integral_value() else float(value)


_encoder = json.JSONEncoder(default=_to_number, allow_nan=False)


def _run(handler: Callable[..., object], config: RuntimeConfig, call: dict[str, Any]) -> bytes:
    try:
        result = handler(call["event"], LambdaContext(config, call))
        return _frame("result", result if isinstance(result, bytes) else _encoder.encode(_with_text_body(result)).encode())
    except Exception as error:
        return _error_frame(error)


def _with_text_body(result: object) -> object:
    """Lambda takes bytes for text, and handlers rely on that for the output of `base64.b64encode`."""
    fields = cast(dict[str, object], result) if isinstance(result, dict) else {}
    return fields | {"body": body.decode()} if isinstance(body := fields.get("body"), bytes) else cast(object, result)


def _send(socket: BinaryIO, frames: bytes) -> None:
    sys.stdout.flush()
    socket.write(frames)
    socket.flush()


def main() -> None:
    os.set_inheritable(_FRAMES_FD, False)
    os.set_blocking(_FRAMES_FD, True)
    calls, answers = open(_FRAMES_FD, "rb"), open(_FRAMES_FD, "wb", closefd=False)
    config = cast(RuntimeConfig, json_env(RuntimeEnv.CONFIG))
    stdout.may_block = stderr.may_block = True
    capture_console()
    if "logLevel" in config:
        set_log_level(config["logLevel"])
    try:
        handler = enter_code(config).load("event", "context")
    except Exception as error:
        _send(answers, _error_frame(error))
        # A thread that the code has started must not keep the process alive.
        os._exit(1)
    _send(answers, _READY)
    while head := calls.readline():
        _send(answers, _run(handler, config, json.loads(calls.read(int(head.split()[1])))) + _READY)
    os._exit(0)


if __name__ == "__main__":
    main()
