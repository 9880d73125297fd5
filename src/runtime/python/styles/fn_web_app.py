"""What the ASGI and WSGI styles share."""

import inspect
import io
from collections.abc import Callable, Iterable, Mapping, Sequence

from cdk8s_fn import Context, Event, HttpRequest
from fn_adapter import Responder, WebApp
from fn_answer import FRAMING_HEADERS, Answer, check_header
from fn_config import RouteConfig, RuntimeConfig
from fn_context import current_context
from fn_load import enter_code, style_of_app, wrong_style
from fn_platform import answer_to_event, in_binary_mode

EVENT_KEY = "cdk8s_fn.event"
CONTEXT_KEY = "cdk8s_fn.context"


def load_app(config: RuntimeConfig, *parameters: str) -> Callable[..., object]:
    entry = enter_code(config)
    app = entry.find()
    if (style := style_of_app(app)) and style != config.get("style"):
        raise wrong_style(entry.file_name, entry.function_name, style)
    try:
        inspect.signature(app, follow_wrapped=False).bind(*parameters)
    except TypeError:
        raise TypeError(
            f"{entry.function_name} in {entry.file_name} must be an app that takes ({', '.join(parameters)}). "
            "If it makes the app, write `app = create_app()`."
        ) from None
    return app


class Origin:
    """Where a request came from. On a route, that is what the proxy in front of the pod says."""

    __slots__ = ("client", "scheme")

    def __init__(self, http: HttpRequest, responder: Responder, route: RouteConfig | None, config: RuntimeConfig) -> None:
        headers: Mapping[str, str] = http.headers if route else {}
        # Knative Serving has a gateway of its own, whatever the cluster's controller is.
        added = 2 if route and "proxyNamesItself" in route and "publicHostHeader" not in config else 1
        # The caller may have written every address but those that the proxy added.
        forwarded = headers.get("x-forwarded-for", "").rsplit(",", added)[-added:][0].strip()
        self.client = (forwarded, 0) if forwarded else responder.peer
        self.scheme = "https" if headers.get("x-forwarded-proto", "").startswith("https") else "http"


def to_head(status: int, given: Iterable[tuple[str, str]]) -> tuple[Answer, int | None]:
    """The head of an app's response, and the length that it declares."""
    if not 200 <= status <= 599:
        raise ValueError(f"A response's status must be a number from 200 to 599, not {status!r}.")
    headers: list[tuple[str, str]] = []
    length = None
    for name, value in given:
        name = name.lower()
        if name == "content-length":
            length = int(value)
        elif name not in FRAMING_HEADERS:
            check_header(name, value)
            headers.append((name, value))
    return Answer(int(status), headers), length


class StandardApp(WebApp):
    def __init__(self, config: RuntimeConfig) -> None:
        self._config = config

    async def serve(self, event: Event[object], context: Context, route: RouteConfig | None, responder: Responder) -> None:
        http = in_binary_mode(event)
        origin = Origin(http, responder, route, self._config)
        own: dict[str, object] = {EVENT_KEY: event, CONTEXT_KEY: context}
        if event.type is None:
            return await self.run(http, origin, own, responder)
        gathered = _Gathered(responder)
        await self.run(http, origin, own, gathered)
        await current_context.get().settle()
        if gathered.answer:
            responder.send(await answer_to_event(gathered.answer, event, self._config))

    async def run(self, http: HttpRequest, origin: Origin, own: dict[str, object], responder: Responder) -> None:
        raise NotImplementedError


class _Gathered(Responder):
    """Holds the answer to an event back until the app has returned, as a sender takes any 2xx for success."""

    def __init__(self, real: Responder) -> None:
        self.answer: Answer | None = None
        self._real = real
        self._body = io.BytesIO()

    @property
    def peer(self) -> tuple[str, int]:
        return self._real.peer

    @property
    def repeated_headers(self) -> Sequence[tuple[str, str]]:
        return self._real.repeated_headers

    def send(self, answer: Answer) -> None:
        self.answer = answer

    def begin(self, head: Answer, length: int | None) -> None:
        self._head = head

    async def write(self, piece: bytes) -> bool:
        self._body.write(piece)
        return True

    def end(self) -> None:
        self.answer = Answer(self._head.status, self._head.headers, self._body.getvalue())

    async def closed(self) -> None:
        if not self.answer:
            await self._real.closed()
