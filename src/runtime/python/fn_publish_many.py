"""The twin of src/runtime/server/publish-many.ts."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import fn_tracer
from cdk8s_fn import PublishError, PublishFailure
from fn_aliases import address_of
from fn_config import BATCH_TYPE, MAX_ANSWER_BYTES, PARTIAL_STATUS
from fn_context import CallContext
from fn_log import timestamp
from fn_outgoing_event import attribute_text, envelope_of
from fn_payload import Payload
from fn_post import describe_reply, exchange
from fn_publish import DELAY_HEADER, TIMEOUT_SECONDS, Outgoing, Problem, send_one, to_outgoing
from fn_refusal import HeaderList
from fn_trace import Trace

_MAX_BATCH_EVENTS = 1000
_MAX_BATCH_BYTES = 8 * 1024 * 1024
_RETRY_PAUSES = (0.1, 0.4, 1.5)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_NOT_SENT = Problem("it was not sent, as an earlier event was not stored")
_TOO_LARGE = Problem("the event is too large. Send a reference to its data.", 413)


class _Entry(NamedTuple):
    place: int
    delay_seconds: float
    envelope: bytes


_Found = list[tuple[_Entry, Problem]]


def prepare_publish_many(context: CallContext, alias: str, events: Iterable[Mapping[str, Any]]) -> Callable[[], None]:
    """Checks all events, and returns the blocking work, which sends them in their order."""
    config = context.runtime_config
    address = address_of(config, "publish", alias)
    if isinstance(events, Mapping | str):
        raise TypeError("publish takes a list of events, or one event as keywords, as in publish(alias, **event).")
    given: list[dict[str, Any]] = []
    outgoing: list[Outgoing] = []
    for index, event in enumerate(events):
        try:
            given.append(dict(event))
            outgoing.append(to_outgoing(config, alias, given[-1]))
        except (TypeError, ValueError, RuntimeError) as cause:
            raise TypeError(f"No event was sent, because of the one at index {index}. {cause}") from None

    def send() -> None:
        send_all = _send_batches if alias in config.get("delays", ()) else _send_singly
        if outgoing and (problems := send_all(address, alias, outgoing, context.trace)):
            failed = [
                PublishFailure(index, given[index] | {"id": outgoing[index].attributes["id"]}, *problem)
                for index, problem in sorted(problems.items())
            ]
            count = f"{len(failed)} of {len(given)} events"
            raise PublishError(f'"{alias}" did not accept {count}. The first is at index {failed[0].index}: {failed[0].reason}', failed)

    return send


def _blocks_later(problem: Problem) -> bool:
    """Whether later events must stay back, as they would overtake one that can be sent again."""
    return problem.status is None or problem.status >= 500 or problem.status in _PASSING_STATUSES


def _send_singly(address: str, alias: str, events: Sequence[Outgoing], trace: Trace | None) -> dict[int, Problem]:
    """Nothing is tried again, as only JetStream recognises a repeat."""
    problems: dict[int, Problem] = {}
    is_blocked = False
    for index, event in enumerate(events):
        if problem := _NOT_SENT if is_blocked else send_one(address, alias, event, trace):
            problems[index] = problem
            is_blocked = _blocks_later(problem)
    return problems


def _send_batches(address: str, alias: str, events: Sequence[Outgoing], trace: Trace | None) -> dict[int, Problem]:
    span = fn_tracer.tracer and fn_tracer.tracer.start_publish_many(alias, len(events), trace)
    common = {"specversion": "1.0", "time": timestamp()}
    traced = common | dict(span.headers()) if span else common
    problems: dict[int, Problem] = {}
    entries: list[_Entry] = []
    for index, event in enumerate(events):
        texts = {name: attribute_text(name, value) for name, value in {**event.extensions, **event.attributes}.items() if value is not None}
        envelope = envelope_of((common if "traceparent" in texts else traced) | texts, event.payload)
        if len(envelope) + 2 > _MAX_BATCH_BYTES:
            problems[index] = _TOO_LARGE
        else:
            entries.append(_Entry(index, event.delay_seconds, envelope))
    headers = parent.headers() if (parent := span or trace) else ()
    is_blocked = False
    for request in _in_requests(entries):
        found = [(entry, _NOT_SENT) for entry in request] if is_blocked else _store(address, request, headers)
        problems.update((entry.place, problem) for entry, problem in found)
        is_blocked = any(_blocks_later(problem) for _, problem in found)
    if span:
        span.end(None, "not_accepted" if problems else None)
    return problems


def _in_requests(entries: Sequence[_Entry]) -> Iterator[list[_Entry]]:
    """A request has one delay for all its events."""
    request: list[_Entry] = []
    size = 1
    for entry in entries:
        size += len(entry.envelope) + 1
        if request and (request[0].delay_seconds != entry.delay_seconds or len(request) == _MAX_BATCH_EVENTS or size > _MAX_BATCH_BYTES):
            yield request
            request, size = [], len(entry.envelope) + 2
        request.append(entry)
    if request:
        yield request


def _store(address: str, entries: Sequence[_Entry], headers: HeaderList) -> _Found:
    """Gives the events that were not stored. A hub stores a repeat only once, so what may pass is tried again."""
    gives_up_at = time.monotonic() + TIMEOUT_SECONDS
    found = _post_batch(address, entries, headers)
    for pause in _RETRY_PAUSES:
        first = next((index for index, (_, problem) in enumerate(found) if _blocks_later(problem)), None)
        if first is None or found[first][1].status not in (None, *_PASSING_STATUSES) or time.monotonic() + pause > gives_up_at:
            break
        time.sleep(pause)
        found[first:] = _post_batch(address, [entry for entry, _ in found[first:]], headers)
    return found


def _post_batch(address: str, entries: Sequence[_Entry], headers: HeaderList) -> _Found:
    if (delay_seconds := entries[0].delay_seconds) > 0:
        headers = [*headers, (DELAY_HEADER, str(delay_seconds))]
    payload = Payload(BATCH_TYPE, b"[%b]" % b",".join([entry.envelope for entry in entries]))
    try:
        reply = exchange(address, headers, payload, TIMEOUT_SECONDS, MAX_ANSWER_BYTES, is_repeatable=True)
        if not reply.is_success:
            return [(entry, Problem(describe_reply(reply.status, reply.body), reply.status)) for entry in entries]
        if reply.status != PARTIAL_STATUS:
            return []
        failed = {failure["index"]: failure for failure in cast(list[dict[str, Any]], json.loads(reply.body)["failed"])}
        return [(entry, _problem_of(failed[index])) for index, entry in enumerate(entries) if index in failed]
    except Exception as error:
        return [(entry, Problem(str(error))) for entry in entries]


def _problem_of(failure: Mapping[str, Any]) -> Problem:
    status = failure.get("status", 500)
    return Problem(describe_reply(status, failure.get("reason", "").encode(errors="replace")), status)
