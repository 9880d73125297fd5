import asyncio
import hashlib
import inspect
import time
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass
from typing import cast

import fn_tracer
from cdk8s_fn import Event, StepContext
from fn_context import AbortSignal, CallContext, current_context
from fn_ledger import Request
from fn_log import JsonLogger, current_logger
from fn_run_errors import storable, to_run_error
from fn_threads import run_in_thread
from fn_turn_protocol import MAX_VALUE_BYTES, Message, message

# The event loop holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


@dataclass(slots=True)
class StepSetting:
    """What the steps of one turn share."""

    call: CallContext
    run_id: str
    uid: str
    event: Event[object]
    timeout_ms: int


class RunLogger(JsonLogger):
    """Its lines name the run, and the step if it has one."""

    def __init__(self, setting: StepSetting, step: str | None = None, is_silent: Callable[[], bool] = bool) -> None:
        trace = setting.call.trace
        super().__init__(setting.call.call_id, None, trace.id if trace else None)
        self._ids = message(runId=setting.run_id, step=step)
        self._is_silent = is_silent

    def write(self, level: str, message: object, fields: dict[str, object]) -> None:
        if not self._is_silent():
            super().write(level, message, self._ids | fields | self._ids)


class _StepContext(CallContext):
    key: str
    attempt: int


class Try:
    """One try of a step or an undo. It is to its work what a call is to a function's handler."""

    def __init__(self, setting: StepSetting, request: Request, attempt: int, on_end: Callable[["Try", Message | Exception], None]) -> None:
        """`on_end` gets what to report, or else a bug: a result that cannot be stored, or a `retry_if` that raises."""
        call, loop = setting.call, asyncio.get_running_loop()
        self.request = request
        self.log = RunLogger(setting, request.name)
        self._on_end = on_end
        self._has_ended = False
        self._started_at = time.monotonic()
        self._span = fn_tracer.tracer and fn_tracer.tracer.start_step(setting.run_id, request.name, attempt, call.trace)
        seconds = setting.timeout_ms / 1000
        self._context = context = _StepContext(
            call.runtime_config, call.call_id, setting.event, AbortSignal(), self._span or call.trace, self._started_at + seconds
        )
        context.log = self.log
        context.key = hashlib.sha256(f"{setting.uid}\n{request.name}".encode(errors="replace")).hexdigest()[:32]
        context.attempt = attempt
        self._timer = loop.call_later(seconds, self._time_out, setting.timeout_ms)
        self._task = asyncio.Task(self._run(), loop=loop, context=copy_context())
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)

    def abort(self) -> None:
        self._has_ended = True
        self._timer.cancel()
        self._context.signal.abort()
        self._task.cancel()

    async def _run(self) -> None:
        context = self._context
        current_logger.set(self.log)
        current_context.set(context)
        work = cast(Callable[[StepContext], object], self.request.work)
        step = cast(StepContext, context)
        try:
            result = work(step) if inspect.iscoroutinefunction(work) else await run_in_thread(lambda: work(step))
            # A lambda or a plain decorator hides that the function inside is async.
            result = await result if inspect.isawaitable(result) else result
            await context.settle()
        except BaseException as error:
            self._end(lambda: self._failure(error))
        else:
            self._end(lambda: self._success(result))
        finally:
            context.end()

    def _time_out(self, timeout_ms: int) -> None:
        self._end(lambda: self._failure(TimeoutError(f"The step did not finish within its timeout of {timeout_ms} ms.")))
        self.abort()

    def _end(self, describe: Callable[[], Message]) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        self._timer.cancel()
        ms = round((time.monotonic() - self._started_at) * 1000)
        try:
            outcome = describe() | {"kind": self.request.kind, "name": self.request.name, "attempt": self._context.attempt, "ms": ms}
        except Exception as bug:
            outcome = bug
        self._on_end(self, outcome)

    def _success(self, result: object) -> Message:
        if self._span:
            self._span.end()
        name = self.request.name
        # Nothing reads what an undo gives, which is often a client's whole response.
        value = None if self.request.kind == "undo" else storable(result, f'The result of "{name}"', name)
        size = len(value.encode()) if value else 0
        return message(valueBytes=size) if size > MAX_VALUE_BYTES else message(value=value)

    def _failure(self, error: BaseException) -> Message:
        if self._span:
            self._span.end(None, type(error).__name__)
        self.log.error("A step failed", attempt=self._context.attempt, error=error)
        retry_if = self.request.retry_if
        is_final = retry_if and isinstance(error, Exception) and not retry_if(error)
        return self.request.fields | message(error=to_run_error(error), retries=0 if is_final else None)
