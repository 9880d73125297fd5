"""The twin of src/runtime/server/incoming-batch.ts and batch-answer.ts."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Self, cast

from cdk8s_fn import BatchEvent, Event
from fn_answer import ACCEPTED, Answer, answer_for
from fn_chunks import Chunks
from fn_config import ATTEMPT_HEADER, MAX_ANSWER_BYTES, ORDER_BY_HEADER, PARTIAL_STATUS, SKIPPED_STATUS
from fn_context import CallContext
from fn_ids import derived_id
from fn_incoming_event import STRUCTURED_TYPE, OnPayload, attempt_of, binary_attributes, read_structured_event
from fn_json import encode_json
from fn_load import Handler
from fn_log import JsonLogger
from fn_outgoing_event import envelope_of
from fn_payload import JSON_TYPE, Payload, media_type, parse_json
from fn_redaction import Redaction
from fn_refusal import Refusal
from fn_trace import read_trace

_TYPE = "cdk8s-fn.batch"
_MAX_REASON_LENGTH = 500
_SKIPPED = {"status": SKIPPED_STATUS, "reason": "An earlier event of its key failed."}


@dataclass(slots=True)
class _Place:
    id: object
    source: object
    attempt: int | None
    event: BatchEvent[object] | None = None
    """None if it could not be read."""
    next_of_key: "_Place | None" = None
    is_skipped: bool = False
    has_failed: bool = False
    cause: object = None


class _Events(list[BatchEvent[object]]):
    """A loop over it leaves out an event that has become skipped by the time that the loop reaches it."""

    def __iter__(self) -> Iterator[BatchEvent[object]]:
        return (event for event in super().__iter__() if not event.skipped)


class _WatchedEvent(Event[object]):
    """Notes which of its members the handler reads."""

    @cached_property
    def read(self) -> set[str]:
        return set()

    def __getattribute__(self, name: str) -> object:
        if name in ("data", "batch"):
            self.read.add(name)
        return super().__getattribute__(name)


class IncomingBatch:
    """The events of one call or job, and which of them the handler has failed."""

    @classmethod
    def of_request(cls, headers: Mapping[str, str], body: bytes, on_payload: OnPayload) -> Self:
        envelopes = parse_json(body)
        if not isinstance(envelopes, list):
            raise Refusal(400, "A batch must be a JSON array of CloudEvents.")
        order_by = headers.get(ORDER_BY_HEADER)
        attempts = headers.get(ATTEMPT_HEADER, "").split(",")
        return cls(cast(list[object], envelopes), lambda members: members.get(order_by) if order_by else None, attempts, on_payload)

    @classmethod
    def of_job(cls, envelopes: Sequence[object]) -> Self:
        """A Job fails as a whole, so nothing is gained by going on after a failure."""
        return cls(envelopes, lambda _: "all", (), None)

    def __init__(
        self, envelopes: Sequence[object], key_of: Callable[[Mapping[str, object]], object], attempts: Sequence[str], on_payload: OnPayload | None
    ) -> None:
        self._places: list[_Place] = []
        self._has_ended = False
        last_of_key: dict[str, _Place] = {}
        for index, envelope in enumerate(envelopes):
            members = cast(dict[str, object], envelope) if isinstance(envelope, dict) else {}
            place = _Place(members.get("id"), members.get("source"), attempt_of(attempts[index]) if index < len(attempts) else None)
            self._places.append(place)
            if isinstance(key := key_of(members), str | int | float):
                text = key if isinstance(key, str) else encode_json(key).decode()
                if earlier := last_of_key.get(text):
                    earlier.next_of_key = place
                    place.is_skipped = earlier.event is None
                last_of_key[text] = place
            if not place.is_skipped:
                self._read(place, envelopes[index], on_payload)
        events = [place.event for place in self._places if place.event]
        self.size = len(self._places)
        self.event: Event[object] = Event(data=None, type=_TYPE, extensions=_shared_trace(events), batch=_Events(events))
        """What the handler gets."""

    @property
    def failures(self) -> list[dict[str, object]]:
        return [
            {"index": index, **(_SKIPPED if place.is_skipped else _describe_failure(place.cause))}
            for index, place in enumerate(self._places)
            if place.is_skipped or place.has_failed
        ]

    async def call(self, handler: Handler, context: CallContext) -> object:
        """Raises if the handler was written for single events or for Lambda. Their events would pass for handled."""
        event = _WatchedEvent(**{field.name: getattr(self.event, field.name) for field in fields(Event)})
        result = await handler(event, context)
        # A generator has not run yet.
        if event.read == {"data"} and not isinstance(result, Iterator | AsyncIterator):
            raise TypeError("The handler read event.data, and its trigger sends batches. Loop over event.batch instead.")
        if isinstance(result, dict) and cast(dict[object, object], result).get("batchItemFailures"):
            raise TypeError("The handler returned batchItemFailures. Call fail() on each of those events instead.")
        return cast(object, result)

    async def answer(self, handler: Handler, context: CallContext) -> Answer:
        """Calls the handler. The answer waits until nothing is left that could fail an event."""
        event, config = self.event, context.runtime_config
        answer = ACCEPTED
        try:
            if event.batch:
                result = await self.call(handler, context)
                # A reply takes its id from that of the event.
                answer = await answer_for(result, replace(event, id=self._identity()) if "replyType" in config else event, config)
                if isinstance(answer.body, Chunks):
                    answer = replace(answer, body=await _gather(answer.body))
                await context.settle()
        finally:
            self.end(context.log)
        if not (failed := self.failures) or answer.status >= 300:
            return answer
        if answer.status == PARTIAL_STATUS:
            raise TypeError(f"The handler answered {PARTIAL_STATUS}, and other events had failed. Use fail() for each event.")
        return Answer(PARTIAL_STATUS, [("content-type", JSON_TYPE)], b'{"failed":%b%b}' % (encode_json(failed), _reply_member(answer)))

    def end(self, log: JsonLogger) -> None:
        """Logs each event that has failed. None can fail after this."""
        self._has_ended = True
        # Breaks the cycles that would keep the data until the next garbage collection.
        del self.event
        for place in self._places:
            place.event = None
            if place.has_failed:
                is_error = isinstance(place.cause, BaseException) and not isinstance(place.cause, Refusal)
                why = {"error": place.cause} if is_error else {"reason": _describe_failure(place.cause)["reason"]}
                line = {"eventId": place.id, "attempt": place.attempt, **why}
                log.write("error", "An event of the batch failed", {name: value for name, value in line.items() if value is not None})

    def _identity(self) -> str:
        """Tells this delivery from one of other events, or with another outcome."""
        return derived_id([[place.source, place.id, place.is_skipped or place.has_failed] for place in self._places])

    def _read(self, place: _Place, envelope: object, on_payload: OnPayload | None) -> None:
        try:
            event = cast(BatchEvent[object], read_structured_event(envelope, on_payload, BatchEvent))
        except Refusal as refusal:
            place.has_failed, place.cause = True, refusal.with_traceback(None)
        else:
            event.attempt, event.skipped, place.event = place.attempt, False, event
            setattr(event, "_on_fail", partial(self._fail, place))

    def _fail(self, place: _Place, cause: object) -> None:
        if self._has_ended:
            raise RuntimeError(f"fail() came too late for the event {place.id}, as its call had ended. Await all of the work.")
        if not place.has_failed:
            place.has_failed, place.cause = True, cause
        later = place.next_of_key
        while later and not later.is_skipped:
            later.is_skipped = True
            if later.event:
                later.event.skipped = True
            later = later.next_of_key


def _describe_failure(cause: object) -> dict[str, object]:
    text = str(cause) if isinstance(cause, str | BaseException) else ""
    # A reason is stored with a dead letter.
    reason = Redaction().of_text(text)[:_MAX_REASON_LENGTH] or "The handler failed the event."
    return {"status": cause.status, "reason": reason} if isinstance(cause, Refusal) else {"reason": reason}


def _shared_trace(events: Sequence[Event[object]]) -> dict[str, str]:
    """A call continues the trace of its events only if they have one in common."""
    trace = read_trace(events[0].extensions) if events else None
    if trace and all(event.extensions.get("traceparent", "").startswith(trace.id, 3) for event in events):
        return dict(trace.headers())
    return {}


def _reply_member(answer: Answer) -> bytes:
    headers, body = dict(answer.headers), cast(bytes, answer.body)
    content_type = headers.get("content-type", "")
    if media_type(content_type) == STRUCTURED_TYPE:
        read_structured_event(parse_json(body))
        return b',"reply":' + body
    if "ce-type" not in headers:
        return b""
    return b',"reply":' + envelope_of(binary_attributes(headers), Payload(content_type, body) if body else None, is_trusted=False)


async def _gather(chunks: Chunks) -> bytes:
    body = bytearray()
    try:
        while (piece := await chunks.next()) is not None:
            body += piece.encode(errors="replace") if isinstance(piece, str) else piece
            if len(body) > MAX_ANSWER_BYTES:
                raise OverflowError(f"The answer to a batch is over {MAX_ANSWER_BYTES} bytes. Reply with a reference to the data.")
    finally:
        await chunks.close()
    return bytes(body)
