import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import fn_tracer
from fn_adapter import Adapter
from fn_admission import Admission
from fn_config import RuntimeConfig
from fn_deadlines import Deadlines
from fn_exchange import Exchange
from fn_load import Handler
from fn_metrics import Metrics

if TYPE_CHECKING:
    from fn_recording import Recording


class Service:
    """What the calls of one function share."""

    def __init__(self, config: RuntimeConfig, handler: Handler | Adapter) -> None:
        self.config = config
        self.handler = handler
        self.admission = Admission(config)
        self.metrics = Metrics(config["name"])
        self.deadlines = Deadlines(config.get("timeoutMs"))
        self.loop = asyncio.get_running_loop()
        self.tracer = fn_tracer.tracer
        self.sample_recording: Callable[[Exchange], Recording | None] | None = None
        if "recording" in config:
            # A function that records nothing does not load it.
            import fn_recording

            self.sample_recording = partial(fn_recording.Recording.sample, config["recording"], config.get("routes", []))
