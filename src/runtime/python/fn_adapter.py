import importlib
from typing import Literal

from cdk8s_fn import Context, Event
from fn_answer import Answer
from fn_config import RouteConfig, RuntimeConfig

Probe = Literal["liveness", "readiness"]


class Adapter:
    """Calls a handler in another platform's style."""

    async def call(self, event: Event[object], context: Context, route: RouteConfig | None) -> Answer:
        """Parses the body in its own way, so only a CloudEvent has `data`. `route` is that of a public request."""
        raise NotImplementedError

    def start(self) -> None:
        """Runs on the event loop, before the ports open."""

    def stop(self) -> None:
        """Runs when the last call has ended."""

    def is_healthy(self, probe: Probe) -> bool:
        return True


def load_adapter(config: RuntimeConfig, style: str) -> Adapter:
    """Its module is mounted only for the functions that use it, and loads their code."""
    return importlib.import_module(f"fn_style_{style.replace('-', '_')}").adapt(config)
