import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from typing import Any, Literal

from cdk8s_fn import Event, RunCancelled
from fn_json import encode_json
from fn_ledger import Asked, Ledger, Request
from fn_log import JsonLogger, current_logger
from fn_replay_loop import ReplayLoop
from fn_reporter import reporter_of
from fn_run_errors import Misuse, is_bug, leaves_of, storable, to_run_error
from fn_step import RunLogger, StepSetting, Try
from fn_turn_protocol import HEARTBEAT_MS, LEASE_MS, MAX_CONFIRMATIONS, MAX_VALUE_BYTES, TURN_MS, UNDO_PREFIX, Message, Receipt, Turn, message
from fn_workflow_context import Workflow

WorkflowHandler = Callable[[Event[object], Workflow], Awaitable[object]]

# What is over waits for the next report.
_MAX_REPORT_BYTES = 1024 * 1024
_WAITING = message(outcome="waiting")
_YIELDED = message(outcome="yielded")


class TurnPlayer:
    """Runs the handler once, until it ends or can only wait."""

    def __init__(self, turn: Turn, setting: StepSetting, is_leaving: Callable[[], bool]) -> None:
        """`is_leaving` says whether the pod is stopping, or the dispatcher has hung up."""
        self.id = turn["id"]
        self.version = turn["version"]
        self.log = RunLogger(setting, is_silent=lambda: self._has_ended or self._is_replaying)
        self._own_log = RunLogger(setting)
        self._turn = turn
        self._setting = setting
        self._is_leaving = is_leaving
        self._reporting = turn.get("reporting")
        self._loop = asyncio.get_running_loop()
        self._code_loop = ReplayLoop()
        self._code_context = copy_context()
        self._code_context.run(current_logger.set, self.log)
        self._ledger = Ledger(self._on_dropped)
        # Each with the count of notices that the code had been given when it began.
        self._maps: dict[str, tuple[int, asyncio.Future[Any]]] = {}
        self._running: dict[JsonLogger, Try] = {}
        self._unreported: deque[bytes] = deque()
        # Steps that a broken turn may have run. Only their results let them be undone.
        self._in_doubt: list[Asked] = []
        self._yields_at = time.monotonic() + TURN_MS / 1000
        # When the turn was last known not to be void.
        self._confirmed_at = time.monotonic() - (time.time() - (self._reporting["openedAt"] / 1000 if self._reporting else 0))
        self._needs_confirming = False
        self._confirmations = 0
        # Set when the handler has ended. Undos may follow.
        self._verdict: Message | None = None
        self._undoing: Literal["due", "under way"] | None = None
        # Set when nothing more may start.
        self._halt: Message | None = None
        self._ending: asyncio.Future[Message] = self._loop.create_future()
        self._is_scheduled = self._is_reporting = self._is_quiet = self._is_to_yield = self._has_ended = False

    @property
    def cancelled_by(self) -> RunCancelled | None:
        return self._ledger.cancelled_by

    async def play(self, handler: WorkflowHandler) -> Message:
        self._ledger.take(self._turn["notices"])
        self._code_loop.create_task(self._handle(handler), context=self._code_context)
        self._heartbeat = self._loop.call_later(HEARTBEAT_MS / 1000, self._beat)
        self._schedule()
        try:
            return await self._ending
        finally:
            self.log.flush()
            self._has_ended = True
            self._heartbeat.cancel()
            for attempted in self._running.values():
                attempted.abort()
            self._code_context.run(self._code_loop.drop)

    def guard(self, ask: Callable[[], asyncio.Future[Any]]) -> asyncio.Future[Any]:
        if attempted := self._running.get(current_logger.get()):
            name = attempted.request.name
            misuse = Misuse(f'The step "{name}" uses `workflow`, and a replay does not run it. Move that out.', name)
            self._pause(misuse)
            raise misuse
        try:
            if not (self._has_ended or self._halt or self._verdict):
                return ask()
        except Exception as error:
            self._pause(error)
        return self._code_loop.create_future()

    def start_map(self, name: str, work: Callable[[], Awaitable[Any]]) -> asyncio.Future[Any]:
        self._check_name(name)
        self._maps[name] = (self._ledger.given, task := self._code_loop.create_task(work()))
        return task

    def ask(self, request: Request) -> asyncio.Future[Any]:
        self._check_name(request.name)
        future = self._code_loop.create_future()
        if self._ledger.stored_kind(request.name) in (None, request.kind):
            return self._ledger.ask(request, future)
        self._halt = message(outcome="mismatch", stored=request.name, asked=request.name)
        return future

    @property
    def _is_replaying(self) -> bool:
        """An earlier turn has run this part of the code, and has written its lines."""
        return not self._reporting or self._ledger.last_index < self._turn.get("seen", 0)

    def _check_name(self, name: str) -> None:
        if name in self._ledger.asked or name in self._maps:
            raise Misuse(f'The name "{name}" is used twice in one run. In a loop, add the index to it.', name)

    async def _handle(self, handler: WorkflowHandler) -> None:
        try:
            self._on_return(await handler(self._setting.event, Workflow(self)))
        except BaseException as error:
            if not self._has_ended:
                self._on_raise(leaves_of(error))

    def _on_return(self, value: object) -> None:
        ledger = self._ledger
        effects = {name: (asked.after, asked.future) for name, asked in ledger.unstarted.items() if asked.request.kind in ("step", "invoke")}
        for name, (after, future) in (effects | self._maps).items():
            if after == ledger.given and not future.done():
                raise Misuse(f'The handler returned without awaiting "{name}". Add `await`.', name)
        result = storable(value, "The run's result")
        if result and (size := len(result.encode())) > MAX_VALUE_BYTES:
            raise Misuse(f"The run's result has {size} bytes, and the limit is {MAX_VALUE_BYTES}. Store it elsewhere, and return a reference.")
        self._verdict = message(outcome="returned", result=result)
        ledger.abandon()
        self._in_doubt.clear()

    def _on_raise(self, errors: list[BaseException]) -> None:
        if bugs := [error for error in errors if is_bug(error)]:
            return self._pause(bugs[0])
        failure = to_run_error(errors[0])
        if errors[0] is not self.cancelled_by and "step" not in failure:
            self.log.error("The handler failed", error=errors[0])
        self._verdict = message(outcome="threw", error=failure)
        self._undoing = "due"
        self._ledger.abandon()

    def _on_dropped(self, asked: Asked) -> None:
        # What is asked in the same breath as a raise was never started.
        had_time = asked.after < self._ledger.given
        if self._turn.get("followsBreak") and had_time and not self._is_replaying and asked.request.undo:
            self._in_doubt.append(asked)

    def _pause(self, error: BaseException) -> None:
        if self._halt:
            return
        bug = message(step=self._ledger.last_name) | to_run_error(error)
        if self._reporting:
            self._own_log.error("The workflow has a bug", **message(step=bug.get("step"), error=error))
        self._halt = message(outcome="bug", error=bug)

    def _schedule(self) -> None:
        if not self._is_scheduled:
            self._is_scheduled = True
            self._loop.call_soon(self._advance)

    def _advance(self) -> None:
        self._is_scheduled = False
        if self._ending.done():
            return
        self._code_loop.run_until_idle()
        while not self._halt and self._ledger.settle_next():
            self._code_loop.run_until_idle()
        if not self._halt:
            self._start_asked()
        if self._is_reporting:
            return
        if self._unreported or self._needs_confirming:
            self._report()
        elif not self._running:
            self._on_rest()

    def _start_asked(self) -> None:
        ledger = self._ledger
        if not (ledger.awaited or self._in_doubt):
            return
        # The undos that are stored are asked for later.
        if (stray := ledger.stray) and not (self._undoing == "due" and stray.startswith(UNDO_PREFIX)):
            # An undo is not what the code has asked for.
            asked = None if self._verdict else next(iter(ledger.unstarted), None)
            self._halt = message(outcome="mismatch", stored=stray, asked=asked)
        elif not self._reporting:
            self._halt = _WAITING
        else:
            self._is_to_yield = self._is_to_yield or self._is_leaving() or time.monotonic() > self._yields_at
            may_run = not self._is_to_yield and time.monotonic() - self._confirmed_at < LEASE_MS / 1000
            has_steps = bool(self._in_doubt) or any(asked.request.work for asked in ledger.unstarted.values())
            self._needs_confirming = has_steps and not may_run and not self._is_to_yield
            while self._in_doubt and may_run:
                self._run(self._in_doubt.pop(0))
            for name, asked in list(ledger.unstarted.items()):
                if not asked.request.work:
                    del ledger.unstarted[name]
                    self._unreported.append(encode_json({"kind": asked.request.kind, "name": name} | asked.request.fields))
                elif may_run:
                    self._run(ledger.unstarted.pop(name))

    def _run(self, asked: Asked) -> None:
        attempted = Try(self._setting, asked.request, asked.attempt, self._on_tried)
        self._running[attempted.log] = attempted

    def _on_tried(self, attempted: Try, outcome: Message | Exception) -> None:
        del self._running[attempted.log]
        if isinstance(outcome, Exception):
            self._pause(outcome)
        else:
            self._unreported.append(encode_json(outcome))
        self._schedule()

    def _on_rest(self) -> None:
        """No step runs, and all is reported."""
        ledger = self._ledger
        if self._halt:
            self._end(self._halt)
        elif ledger.unstarted or self._in_doubt:
            self._end(_YIELDED)
        elif ledger.awaited and self._is_quiet:
            self._end(_WAITING)
        elif ledger.awaited:
            self._report(is_idle=True)
        elif self._undoing == "due":
            self._code_loop.create_task(self._undo(), context=self._code_context)
            self._schedule()
        elif self._verdict:
            self._end(message(outcome="mismatch", stored=ledger.stray) if ledger.stray else self._verdict)
        else:
            self._pause(Misuse("The handler waits for something that nothing can settle. Outside a step, await only `workflow`."))
            self._schedule()

    async def _undo(self) -> None:
        self._undoing = "under way"
        try:
            for step, result in self._ledger.undoable():
                fields = message(backoffSeconds=step.fields.get("backoffSeconds"))
                undo = Request("undo", UNDO_PREFIX + step.name, fields, step.undo and partial(step.undo, result))
                await self._ledger.ask(undo, self._code_loop.create_future())
        except Exception as error:
            self._halt = self._halt or message(outcome="bug", error=to_run_error(error))

    def _report(self, is_idle: bool = False) -> None:
        assert self._reporting
        operations: list[bytes] = []
        size = 0
        while self._unreported and size < _MAX_REPORT_BYTES:
            operations.append(self._unreported.popleft())
            size += len(operations[-1])
        fields = encode_json(message(token=self._reporting["token"], cursor=self._reporting["cursor"], isIdle=is_idle or None))
        report = fields[:-1] + b',"operations":[' + b",".join(operations) + b"]}"
        reporter = reporter_of(self._reporting["url"])
        self._confirmations = self._confirmations + 1 if self._needs_confirming else 0
        sent_at = time.monotonic() if self._confirmations < MAX_CONFIRMATIONS else None
        self._needs_confirming = False
        self._is_reporting = True
        (reporter.send_alone if is_idle else reporter.send)(report, partial(self._on_receipt, is_idle, sent_at))

    def _on_receipt(self, was_idle: bool, sent_at: float | None, receipt: Receipt | BaseException) -> None:
        assert self._reporting
        if isinstance(receipt, BaseException):
            self._own_log.warn("The dispatcher took no report, so the turn ends", error=receipt)
            return self._end(_YIELDED)
        if receipt.get("order") == "drop":
            return self._end(_YIELDED)
        self._is_reporting = False
        self._is_to_yield = self._is_to_yield or receipt.get("order") == "yield"
        self._is_quiet = was_idle and not receipt["notices"]
        self._confirmed_at = sent_at or time.monotonic()
        self._reporting["cursor"] = receipt["cursor"]
        self._ledger.take(receipt["notices"])
        self._schedule()

    def _beat(self) -> None:
        self._heartbeat = self._loop.call_later(HEARTBEAT_MS / 1000, self._beat)
        if self._running and not self._is_reporting:
            self._report()

    def _end(self, ending: Message) -> None:
        if not self._ending.done():
            self._ending.set_result(ending)
