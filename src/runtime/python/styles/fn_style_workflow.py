"""The replay client, by the protocol in src/contract/workflow-turn.ts."""

import inspect
import json
from typing import cast

from cdk8s_fn import Context, Event
from fn_adapter import Adapter
from fn_answer import Answer, refusal_answer
from fn_config import RouteConfig, RuntimeConfig
from fn_context import CallContext
from fn_incoming_event import read_structured_event
from fn_json import encode_json
from fn_load import enter_code
from fn_payload import JSON_TYPE
from fn_refusal import Refusal
from fn_step import StepSetting
from fn_turn import TurnPlayer, WorkflowHandler
from fn_turn_protocol import MAX_TURN_BYTES, TURN_TYPE, Message, Turn, message, turn_timeout_ms

_DEFAULT_STEP_TIMEOUT_MS = 30_000
_NO_TURN = Refusal(403, "This is the pod of a workflow. Start a run with a trigger, `context.workflow` or `cdk8s-fn runs`.")


class WorkflowAdapter(Adapter):
    def __init__(self, config: RuntimeConfig, handler: WorkflowHandler) -> None:
        self._handler = handler
        self._timeout_ms = config.get("timeoutMs", _DEFAULT_STEP_TIMEOUT_MS)
        self._version = config["workflow"]["version"] if "workflow" in config else 1

    def with_limits(self, config: RuntimeConfig) -> RuntimeConfig:
        return {**config, "timeoutMs": turn_timeout_ms(self._timeout_ms), "maxBodyBytes": MAX_TURN_BYTES}

    async def call(self, event: Event[object], context: Context, route: RouteConfig | None) -> Answer:
        # An event whose data has the type of a turn is still an event.
        if route or event.type is not None or not event.http or event.http.headers.get("content-type") != TURN_TYPE:
            return refusal_answer(_NO_TURN)
        ending = await self._play(json.loads(event.http.raw_body), cast(CallContext, context))
        return Answer(200, [("content-type", JSON_TYPE)], encode_json(ending))

    async def _play(self, turn: Turn, call: CallContext) -> Message:
        if turn["version"] > self._version:
            return message(outcome="outdated", version=self._version)
        try:
            event = read_structured_event(turn["event"]["attributes"] | {"data_base64": turn["event"]["base64"]})
        except Refusal as refusal:
            return message(outcome="threw", error=message(message=refusal.message))
        setting = StepSetting(call, turn["id"], turn["uid"], event, self._timeout_ms)
        return await TurnPlayer(turn, setting, lambda: self.is_draining or call.signal.aborted).play(self._handler)


def adapt(config: RuntimeConfig) -> WorkflowAdapter:
    entry = enter_code(config)
    handler = entry.load("event", "workflow")
    if not (inspect.iscoroutinefunction(handler) or inspect.iscoroutinefunction(inspect.unwrap(handler))):
        raise TypeError(f"{entry.function_name} in {entry.file_name} is a workflow's handler, so it must be an `async def`.")
    return WorkflowAdapter(config, cast(WorkflowHandler, handler))
