import asyncio
import math
import sys
import time
from typing import TYPE_CHECKING

from cdk8s_fn import Caller, Event, HttpRequest, InvokeError
from fn_adapter import Adapter, WebApp
from fn_answer import Answer, answer_for, plain_answer, refusal_answer
from fn_chunks import Chunks
from fn_config import ATTEMPT_HEADER, PARTIAL_STATUS, TIME_LEFT_HEADER
from fn_context import AbortSignal, CallContext, current_context
from fn_describe_call import describe_call
from fn_exchange import Exchange
from fn_ids import call_id
from fn_incoming_event import attempt_of, is_batch, read_event
from fn_log import JsonLogger, current_logger
from fn_metrics import is_from_checker
from fn_payload import decode_payload, parse_fields
from fn_refusal import Refusal
from fn_router import RouteMatch
from fn_service import Service
from fn_trace import read_trace

if TYPE_CHECKING:
    from fn_incoming_batch import IncomingBatch
    from fn_tracing import Span

# nginx's code for a caller that hung up. It is only ever counted, not sent.
_HUNG_UP = 499

# The event loop holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


class Call:
    """One call of the handler over HTTP, from its admission to giving back what that took."""

    _batch: "IncomingBatch | None" = None

    def __init__(self, service: Service, exchange: Exchange, match: RouteMatch | None = None, is_replay: bool = False) -> None:
        """`match` is the route of a public request, or of a replay: an internal request that asks to be routed."""
        self._id = call_id(exchange.headers.get("x-request-id", ""))
        self._service = service
        self._exchange = exchange
        self._match = match
        self._route = match.route if match else None
        self._is_replay = is_replay
        self._started_at = time.monotonic()
        self._span: Span | None = None
        self._recording = exchange.tap = service.sample_recording(exchange) if service.sample_recording else None
        self._signal = AbortSignal()
        self._context: CallContext | None = None
        self._refused_with: int | None = None
        self._is_broken_off = False
        self._is_failure_logged = False
        self._has_deadline = False
        self._limit_ms = service.config.get("timeoutMs", math.inf)
        # Whether the function that invoked this one waits for less than this one's timeout.
        self._is_hurried = False
        self._hurry: asyncio.TimerHandle | None = None
        self._is_timed_out = False
        self._is_working = True
        self._is_responding = True

    @property
    def _log(self) -> JsonLogger:
        if self._context:
            return self._context.log
        trace = read_trace(self._exchange.headers)
        return JsonLogger(self._id, None, trace.id if trace else None)

    @property
    def _due_at(self) -> float:
        return self._started_at + self._limit_ms / 1000

    def start(self) -> None:
        service = self._service
        claim = service.admission.take_slot()
        if isinstance(claim, Refusal):
            self._refuse(claim)
            return self._report(True)
        self._claim = claim
        self._exchange.on_close = self._end_response
        self._exchange.count_unsent = self._count_unsent
        if not self._match and (left := self._exchange.headers.get(TIME_LEFT_HEADER)):
            if left.isdecimal() and len(left) <= 8 and int(left) < self._limit_ms:
                self._limit_ms, self._is_hurried = int(left), True
        if sys.version_info >= (3, 12):
            # The task runs here and now, until the handler first waits. Most calls are over by then.
            self._task = asyncio.Task(self._run(), loop=service.loop, eager_start=True)
        else:
            self._task = asyncio.Task(self._run(), loop=service.loop)
        if self._is_working:
            _tasks.add(self._task)
        if self._is_working or self._is_responding:
            self._has_deadline = True
            service.deadlines.add(self, self._started_at)
            if self._is_hurried:
                self._hurry = service.loop.call_later(self._due_at - time.monotonic(), self._expire)

    async def _run(self) -> None:
        service, exchange, route = self._service, self._exchange, self._route
        handler, admission = service.handler, service.admission
        try:
            if route and "auth" in route and not self._is_replay:
                body, caller = await admission.receive_guarded(exchange, self._claim, route)
            else:
                body, caller = await admission.receive(exchange, self._claim), None
            if self._recording:
                self._recording.on_admitted(body, route is not None and "auth" in route)
            event = self._to_event(body, caller)
            if service.tracer:
                # The span waits for the event, which may name its parent.
                self._span = service.tracer.start_call(self._id, self._started_at, exchange, route, event)
            self._context = context = CallContext(service.config, self._id, event, self._signal, self._span, self._due_at)
            current_logger.set(context.log)
            current_context.set(context)
            if not isinstance(handler, Adapter):
                if self._batch:
                    answer = await self._batch.answer(handler, context)
                else:
                    result = await handler(event, context)
                    answer = plain_answer(result, event) or await answer_for(result, event, service.config)
            elif isinstance(handler, WebApp):
                await handler.serve(event, context, route, exchange)
                answer = None
            else:
                answer = await handler.call(event, context, route)
            if answer and isinstance(answer.body, Chunks):
                # A stream begins at once, and only its end waits.
                answer.body.before_end = context.settle
                await self._stream(answer, answer.body)
            else:
                if context.has_sends:
                    await context.settle()
                if answer:
                    exchange.send(answer, may_wait=True)
            if not exchange.is_finished:
                # A caller that reads slowly keeps the response in memory.
                admission.budget.adjust(self._claim, exchange.unsent_bytes)
        except BaseException as error:  # Even `sys.exit` in a handler must not end the other calls.
            self._fail(error)
        finally:
            if self._context:
                self._context.end()
            if self._has_deadline:
                _tasks.discard(self._task)
            self._is_working = False
            if not self._is_responding:
                self._release()

    def _to_event(self, body: bytes, caller: Caller | None) -> Event[object]:
        exchange, match = self._exchange, self._match
        headers = exchange.headers
        if match:
            # A public request can be no batch, and can name no attempt.
            event = read_event(headers, body, self._admit_payload) if match.route.get("events") else None
        else:
            event = self._read_internal(body)
        event = event or Event(data=None if "style" in self._service.config else decode_payload(body, headers.get("content-type")))
        event.http = HttpRequest(
            method=exchange.method,
            path=exchange.path,
            params=match.params.copy() if match else {},
            query=parse_fields(exchange.raw_query) if exchange.raw_query else {},
            raw_query=exchange.raw_query,
            headers=headers,
            raw_body=body,
            auth=caller,
        )
        return event

    def _read_internal(self, body: bytes) -> Event[object] | None:
        headers = self._exchange.headers
        if not is_batch(headers):
            event = read_event(headers, body, self._admit_payload)
            if event and ATTEMPT_HEADER in headers:
                event.attempt = attempt_of(headers[ATTEMPT_HEADER])
            return event
        if "style" in self._service.config:
            return None
        # A function that gets no batch need not compile this.
        from fn_incoming_batch import IncomingBatch

        self._batch = IncomingBatch.of_request(headers, body, self._admit_payload)
        return self._batch.event

    def _admit_payload(self, payload: bytes, content_type: str | None) -> None:
        self._service.admission.admit_payload(self._claim, payload, content_type)

    def _count_unsent(self, size: int) -> None:
        self._service.admission.budget.adjust(self._claim, size)

    async def _stream(self, answer: Answer, chunks: Chunks) -> None:
        try:
            await self._exchange.stream(answer, chunks)
        finally:
            await chunks.close()

    def _refuse(self, refusal: Refusal) -> None:
        if not self._is_responding:
            return
        self._refused_with = refusal.status
        if self._exchange.is_answered:
            self._is_broken_off = True
            self._exchange.break_off()
        else:
            self._exchange.send(refusal_answer(refusal, self._id))

    def _fail(self, error: BaseException) -> None:
        if not self._context and isinstance(error, ConnectionError):
            return
        # An invoke gives up when this call's time does, and its timer may be the first to fire.
        if isinstance(error, InvokeError) and self._is_responding and time.monotonic() >= self._due_at:
            self._expire()
        if self._signal.aborted:
            if not isinstance(error, asyncio.CancelledError):
                self._log_failure("error", "The handler failed after its call had ended", error=error)
        elif self._exchange.is_complete:
            # Starlette answers 500, and then raises for the server to log.
            self._log_failure("error", "The handler failed", error=error)
        elif isinstance(error, Refusal):
            self._log_failure("warn", "Refused a request", status=error.status, reason=error.message)
            self._refuse(error)
        else:
            self._log_failure("error", "The handler failed", error=error)
            self._refuse(Refusal(500, "The function failed. Its log has the cause, under this call id."))

    def _log_failure(self, level: str, message: str, **fields: object) -> None:
        exchange = self._exchange
        self._is_failure_logged = True
        self._log.write(level, message, describe_call(exchange.method, exchange.path, exchange.headers, self._route) | fields)

    def time_out(self) -> None:
        """Only the function's own timeout makes a call overdue, so that a hurried invoker cannot get the pod restarted."""
        self._service.admission.mark_overdue(self._claim)
        self._expire()

    def _expire(self) -> None:
        if self._is_timed_out:
            return
        self._is_timed_out = True

        def limit(owner: str) -> str:
            return f"the {self._limit_ms} ms that its caller had left" if self._is_hurried else f"{owner} timeout of {self._limit_ms} ms"

        if self._context:
            refusal = Refusal(504, "The function did not finish within " + limit("its") + ".")
        else:
            refusal = Refusal(408, "The body did not arrive within " + limit("the function's") + ".")
        self._log_failure("error", "The call timed out", status=refusal.status, reason=refusal.message)
        self._refuse(refusal)
        self._signal.abort()
        self._task.cancel()
        self._end_response(True)

    def _end_response(self, was_sent: bool) -> None:
        if not self._is_responding:
            return
        self._is_responding = False
        if not was_sent:
            self._signal.abort()
            # A handler is left to finish its work, but a stream has no purpose without its reader.
            if self._exchange.is_streaming:
                self._task.cancel()
        self._report(was_sent and not self._is_broken_off)
        if not self._is_working:
            self._release()

    def _report(self, is_complete: bool) -> None:
        service, route = self._service, self._route
        status = self._refused_with or self._exchange.status or _HUNG_UP
        seconds = time.monotonic() - self._started_at
        # A waker reads these, and a check that the handler answers must not keep the function awake.
        if "waker" not in service.config or not is_from_checker(self._exchange.headers):
            service.metrics.record(route["trigger"] if route else "", status, seconds)
        if batch := self._batch:
            service.metrics.record_batch(batch.size, batch.failures if status < 300 else None)
        if service.tracer:
            span = self._span or service.tracer.start_call(self._id, self._started_at, self._exchange, route, None)
            partial = "events_failed" if batch and status == PARTIAL_STATUS else None
            span.end(status, partial if is_complete else "incomplete")
        if self._recording:
            self._recording.write(
                call_id=self._id,
                function=service.config["name"],
                http_trigger=route["trigger"] if route else None,
                status=status,
                seconds=seconds,
                is_complete=is_complete,
            )

    def _release(self) -> None:
        """When both the handler and the response have ended."""
        # A web framework catches an error itself, so only the status shows it.
        if (self._exchange.status or 0) >= 500 and not (self._is_failure_logged or self._log.has_style_failure):
            self._log_failure("error", "The call failed", status=self._exchange.status)
        if self._has_deadline:
            self._service.deadlines.remove(self)
        if self._hurry:
            self._hurry.cancel()
        self._service.admission.release(self._claim)
        # Breaks a cycle that would keep the body until the next garbage collection.
        self._exchange.on_close = self._exchange.count_unsent = None
