import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

import fn_tracer
from cdk8s_fn import Response
from fn_chunks import Chunks
from fn_config import RuntimeConfig, RuntimeEnv, json_env, required_env
from fn_context import AbortSignal, CallContext, current_context
from fn_ids import call_id
from fn_incoming_batch import IncomingBatch
from fn_incoming_event import read_structured_event
from fn_load import Handler
from fn_log import current_logger, timestamp
from fn_mistaken_result import check_dropped_result
from fn_payload import parse_json

# A Knative JobSink names a folder in this variable, and mounts the event there as the file `event`.
_JOB_SINK_FOLDER = "K_EVENT_PATH"
# A CronJob ends the name of each Job with the minute for which it is scheduled, counted from 1970.
_SCHEDULED_MINUTE = re.compile(r"-(2[89][0-9]{6}|[3-9][0-9]{7})\Z")
# Allows for a node's clock. A later time comes from a name that somebody chose.
_MAX_AHEAD_SECONDS = 86_400


async def run_job(config: RuntimeConfig, handler: Handler, signal: AbortSignal) -> bool:
    """Returns whether the job succeeded."""
    given = _read_job_input()
    batch = IncomingBatch.of_job(cast(list[object], given)) if isinstance(given, list) else None
    event = batch.event if batch else read_structured_event(cast(object, given))
    own_id = call_id()
    span = fn_tracer.tracer and fn_tracer.tracer.start_processing(own_id, time.monotonic(), event)
    context = CallContext(config, own_id, event, signal, span)
    error_type = None
    current_logger.set(context.log)
    current_context.set(context)
    try:
        _check_none_failed(batch)
        try:
            await _finish(await (batch.call(handler, context) if batch else handler(event, context)))
        except SystemExit as error:
            if error.code not in (0, None):
                raise
        await context.settle()
        _check_none_failed(batch)
        if signal.aborted:
            raise RuntimeError("The job was told to stop before its handler had returned.")
    except BaseException as error:
        context.log.error("The handler failed", error=error)
        error_type = type(error).__name__
        return False
    finally:
        if batch:
            batch.end(context.log)
        if span:
            span.end(None, error_type)
        context.end()
    context.log.info("The job succeeded")
    return True


async def _finish(result: object) -> None:
    if isinstance(result, Response) and not 200 <= result.status <= 299:
        raise RuntimeError(f"The handler returned a response with status {result.status}.")
    check_dropped_result(result)
    if chunks := Chunks.of(result.body if isinstance(result, Response) else result):
        await chunks.discard()


def _check_none_failed(batch: IncomingBatch | None) -> None:
    """A Job has no answer in which it could list single events."""
    if batch and (failures := batch.failures):
        raise RuntimeError(f"The event at index {failures[0]['index']} of the batch failed: {failures[0]['reason']}")


def _read_job_input() -> object:
    if folder := os.environ.get(_JOB_SINK_FOLDER):
        return parse_json(Path(folder, "event").read_bytes())
    event_id = required_env(RuntimeEnv.EVENT_ID)
    return {"time": _scheduled_time(event_id)} | json_env(RuntimeEnv.EVENT) | {"id": event_id}


def _scheduled_time(job_name: str) -> str:
    """The same however late the run starts, and on each retry."""
    minute = _SCHEDULED_MINUTE.search(job_name)
    if minute and (seconds := int(minute[1]) * 60) < time.time() + _MAX_AHEAD_SECONDS:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return timestamp()
