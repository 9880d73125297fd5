import importlib
from collections.abc import Sequence
from typing import Literal, Protocol

from cdk8s_fn import Context, Event
from fn_answer import Answer
from fn_config import RouteConfig, RuntimeConfig

Probe = Literal["liveness", "readiness"]


class Adapter:
    """Calls a handler in another platform's style."""

    is_draining = False
    """Set by the server when its pod is stopping."""

    def with_limits(self, config: RuntimeConfig) -> RuntimeConfig:
        """Replaces the function's own limits, if one call is more than one run of the user's code."""
        return config

    async def call(self, event: Event[object], context: Context, route: RouteConfig | None) -> Answer:
        """Parses the body in its own way, so only a CloudEvent has `data`. `route` is that of a public request."""
        raise NotImplementedError

    async def start(self) -> None:
        """Runs on the event loop, before the ports open."""

    async def stop(self) -> None:
        """Runs when the last call has ended."""

    def is_healthy(self, probe: Probe) -> bool:
        return True


class Responder(Protocol):
    """Sends the response to one call, whole or piece by piece. It does nothing once the call has had another answer."""

    @property
    def peer(self) -> tuple[str, int]:
        """The address and port of the connection's other end."""
        ...

    @property
    def repeated_headers(self) -> Sequence[tuple[str, str]]: ...

    def send(self, answer: Answer) -> None: ...
    def begin(self, head: Answer, length: int | None) -> None: ...

    async def write(self, piece: bytes) -> bool:
        """Waits for the caller to take the piece, and returns whether it can take more."""
        ...

    def end(self) -> None: ...

    async def closed(self) -> None:
        """Waits until the response has ended, or the caller has hung up."""
        ...


class WebApp(Adapter):
    """An adapter that sends the response itself, and may work on after that."""

    async def serve(self, event: Event[object], context: Context, route: RouteConfig | None, responder: Responder) -> None:
        raise NotImplementedError


def load_adapter(config: RuntimeConfig, style: str) -> Adapter:
    """Its module is mounted only for the functions that use it, and loads their code."""
    return importlib.import_module(f"fn_style_{style.replace('-', '_')}").adapt(config)
