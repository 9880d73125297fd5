"""The types of the handler contract: `def handler(event, context)`, or `async def`."""

from asyncio import Future
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, Protocol, TypeVar

__all__ = [
    "BatchEvent", "Caller", "Context", "Event", "Form", "FormFile", "HttpRequest", "InvokeError", "Logger", "PublishError",
    "PublishFailure", "Response", "Run", "RunCancelled", "Signal", "StepContext", "StepError", "WorkflowClient", "WorkflowContext",
    "WorkflowError", "on_shutdown",
]

TData = TypeVar("TData")
TItem = TypeVar("TItem")
TResult = TypeVar("TResult")
TWork = TypeVar("TWork", bound=Callable[[], object])


def on_shutdown(work: TWork) -> TWork:
    """Registers a `def` or an `async def` for when the pod stops, or its job ends. It also serves as a decorator.

    The work runs after the last call, newest first, and has what is left of the pod's grace period.
    The same function is registered only once.
    """
    from fn_shutdown import registered

    if work not in registered:
        registered.append(work)
    return work


@dataclass(slots=True)
class FormFile:
    name: str
    """The name of its field."""
    filename: str
    """As the caller gave it, so never use it as a path."""
    content_type: str
    content: bytes


class Form:
    def __init__(self, pairs: Iterable[tuple[str, str]], files: Iterable[FormFile]) -> None:
        self._pairs = list(pairs)
        self.fields = dict(self._pairs)
        """A repeated name has its last value."""
        self.files = list(files)

    def get_all(self, name: str) -> list[str]:
        """Every value of a field."""
        return [value for key, value in self._pairs if key == name]


class _HoldsForm:
    """A slot that is no field, so that `dataclasses.asdict` does not show it."""

    __slots__ = ("_form",)
    _form: Form | None


@dataclass(slots=True)
class Caller:
    subject: str | None
    """A token's `sub`, if it has one. For an API key or a signature, the key of the Secret that has it."""
    claims: Mapping[str, object]
    """A token's claims. Empty for an API key or a signature."""


@dataclass(slots=True, kw_only=True)
class HttpRequest(_HoldsForm):
    method: str
    path: str
    """The whole path as it was sent, without the query."""
    params: Mapping[str, str]
    """The decoded value of each `{parameter}` in the trigger's path."""
    query: Mapping[str, str]
    """A repeated name has its last value; `raw_query` has them all."""
    raw_query: str
    headers: Mapping[str, str]
    """By lower-case name. Repeated headers are joined."""
    raw_body: bytes
    auth: Caller | None = None
    """Who called. Set only when the request came through a route with `auth`, and its credential was verified."""

    @property
    def form(self) -> Form | None:
        """The fields and files of a `multipart/form-data` body. Raises if it is malformed, which gives the caller 400."""
        if not hasattr(self, "_form"):
            from fn_multipart import parse_multipart

            self._form = parse_multipart(self.raw_body, self.headers.get("content-type", ""))
        return self._form


@dataclass(slots=True, kw_only=True)
class Event(Generic[TData]):
    """A payload and, if it came as a CloudEvent, that event's attributes."""

    data: TData
    """Parsed by its content type: JSON, a form's fields, `str` or `bytes`. `None` if there is none."""
    id: str | None = None
    type: str | None = None
    """Set for events only, and never by a request to an HTTP trigger that has not opted in to events."""
    source: str | None = None
    subject: str | None = None
    time: str | None = None
    data_content_type: str | None = None
    data_schema: str | None = None
    extensions: Mapping[str, str] = field(default_factory=lambda: {})
    http: HttpRequest | None = None
    """`None` in a job."""
    attempt: int | None = None
    """Which try of this event this is, from 1. Set only for a function that a trigger on JetStream calls."""
    batch: "Sequence[BatchEvent[TData]] | None" = None
    """The events of a trigger with `delivery.batch`: at least one, oldest first. A loop passes over one that is `skipped`."""


class BatchEvent(Event[TData]):
    """One event of a batch. It counts as handled when the handler returns, unless it has failed or is skipped."""

    __slots__ = ("skipped", "_on_fail")
    skipped: bool
    """Whether an earlier event of its key has failed. Do not handle it then: it comes again after that one."""
    _on_fail: Callable[[object], None]

    def fail(self, reason: str | BaseException | None = None) -> None:
        """Fails this event, which is then retried or becomes a dead letter. In a job, this fails the whole job."""
        self._on_fail(reason)


@dataclass(slots=True)
class Response:
    """Return one to choose the status and headers. `body` is any other value that a handler may return."""

    body: object = None
    _: KW_ONLY
    status: int = 200
    headers: Mapping[str, str | list[str]] | Iterable[tuple[str, str]] = ()
    """A list gives one header for each item, as `Set-Cookie` needs."""


class Logger(Protocol):
    """Writes JSON lines that carry the call's id. Each keyword becomes a key of the line."""

    def debug(self, message: str, /, **fields: object) -> None: ...
    def info(self, message: str, /, **fields: object) -> None: ...
    def warn(self, message: str, /, **fields: object) -> None: ...
    def warning(self, message: str, /, **fields: object) -> None: ...
    def error(self, message: str, /, **fields: object) -> None: ...


class Signal(Protocol):
    @property
    def aborted(self) -> bool:
        """Whether the call has timed out, its caller has hung up, or its job has been told to stop."""
        ...

    def wait(self, seconds: float | None = None) -> bool:
        """Sleeps, but wakes on an abort, and returns `aborted`. It blocks, so it is for `def` handlers."""
        ...


class InvokeError(RuntimeError):
    """Why `context.invoke` failed. Its message has the callee's own."""

    def __init__(self, message: str, status: int | None = None, data: object = None) -> None:
        super().__init__(message)
        self.status = status
        """The status of the answer. None if no whole answer came, in which case the callee may or may not have run."""
        self.data = data
        """The parsed body of the answer."""


@dataclass(slots=True)
class PublishFailure:
    """An event that is not known to be stored."""

    index: int
    """Its place in the list, from 0."""
    event: dict[str, Any]
    """The event with its `id`, so that a hub recognises it if you publish it again."""
    reason: str
    status: int | None
    """The status that it was refused with. None if it was not sent, or if no answer came."""


class PublishError(RuntimeError):
    """Why `context.publish` failed for a list of events. Every event that it does not list was stored."""

    def __init__(self, message: str, failed: Sequence[PublishFailure] = ()) -> None:
        super().__init__(message)
        self.failed = failed


class Run:
    """A workflow's run, as `get` found it."""

    def __init__(self, id: str, status: str, result: Any = None, error: str | None = None) -> None:
        self.id = id
        self.status = status
        """`running`, `waiting`, `paused`, `succeeded`, `failed` or `cancelled`."""
        self.result = result
        """What the handler returned, once the run has succeeded."""
        self.error = error
        """Why the run has failed or is paused."""

    def __repr__(self) -> str:
        return f"Run({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class WorkflowError(RuntimeError):
    """Why a method of `context.workflow` failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """404 if there is no such run, and 409 for a signal to one that has ended. None if no answer came."""


class WorkflowClient(Protocol):
    """The runs of one workflow. Await each method in `async def`; in `def` it blocks. Each raises `WorkflowError`."""

    def start(self, *, id: str | None = None, data: object = None) -> Any:
        """Starts a run with `data` as its `event.data`, and returns its id. An id starts once, so a repeat does nothing."""
        ...

    def signal(self, id: str, name: str, data: object = None) -> Any:
        """Gives `data` to the run's `wait_for(name)`. It is kept until the run asks for it."""
        ...

    def get(self, id: str, *, wait_seconds: float = 0) -> Any:
        """Returns a `Run`, or None if there is no such run. It waits up to `wait_seconds` for the run to end or pause."""
        ...

    def cancel(self, id: str) -> Any:
        """Asks the run to stop, and to undo its steps. It returns before the run has done so."""
        ...


class Context(Protocol):
    @property
    def log(self) -> Logger: ...

    @property
    def signal(self) -> Signal: ...

    @property
    def traceparent(self) -> str | None:
        """The W3C trace context of this call, as the parent for spans of your own. None outside a trace."""
        ...

    def publish(
        self,
        alias: str,
        events: Iterable[Mapping[str, Any]] | None = None,
        *,
        type: str | None = None,
        data: object = None,
        id: str | None = None,
        source: str | None = None,
        subject: str | None = None,
        extensions: Mapping[str, str | int | bool | None] | None = None,
        delay_seconds: float = 0,
    ) -> Awaitable[None]:
        """Sends an event, and raises unless it is accepted. Await it in `async def`; in `def` it blocks.

        In place of the keywords it takes `events`, each a dict of them. These are stored in their order. If some are not
        stored, it raises a `PublishError` that lists those.
        """
        ...

    def invoke(self, alias: str, data: object = None, *, timeout_seconds: float | None = None) -> Any:
        """Calls the function that `grantInvoke` gave this alias, and returns its parsed answer. Await it in `async def`.

        It raises `InvokeError` unless a 2xx answer comes within `timeout_seconds`, and before this call's timeout.
        """
        ...

    def workflow(self, alias: str) -> WorkflowClient:
        """Starts, signals, reads and cancels the runs of the workflow that `grantInvoke` gave this alias."""
        ...


class StepContext(Context, Protocol):
    """What the work of a step gets."""

    @property
    def key(self) -> str:
        """The same for each try of this step in this run, and for no other. Send it as an idempotency key."""
        ...

    @property
    def attempt(self) -> int:
        """Which try this is, from 1."""
        ...


class StepError(RuntimeError):
    """A step or an invoke has failed for the last time. It stands for the original error, which a replay no longer has."""

    def __init__(self, message: str, step: str = "", error_name: str = "", status: int | None = None) -> None:
        super().__init__(message)
        self.step = step
        self.error_name = error_name
        """The class of the original error."""
        self.status = status
        """The HTTP status of the original error, if it had one."""


class RunCancelled(BaseException):
    """The run was cancelled. Like asyncio's own, it passes through `except Exception`."""


class WorkflowContext(Protocol):
    """The second argument of a workflow's `async def handler(event, workflow)`.

    The handler runs again from its start whenever the run goes on, and stored results are found by name. So each name
    may be used once in a run, and whatever has an effect, or may differ the next time, belongs in a step.
    Each method gives a future, for `await`, `asyncio.gather` or `asyncio.wait`.
    """

    @property
    def id(self) -> str:
        """The run's id."""
        ...

    @property
    def version(self) -> int:
        """The `version` that the workflow had when this run started."""
        ...

    @property
    def log(self) -> Logger:
        """Writes lines that carry the run's id. A replay does not repeat them."""
        ...

    def step(
        self,
        name: str,
        work: Callable[[StepContext], object],
        *,
        retries: int | None = None,
        backoff_seconds: float | None = None,
        retry_if: Callable[[Exception], bool] | None = None,
        undo: Callable[[Any, StepContext], object] | None = None,
    ) -> Future[Any]:
        """Runs `work`, a `def` or an `async def`, and stores its result as JSON. Raises `StepError` after the last try.

        If the run fails or is cancelled, `undo` gets that result.
        """
        ...

    def sleep(self, name: str, seconds: float) -> Future[None]:
        """Waits for up to a year, and holds no pod meanwhile."""
        ...

    def wait_for(self, name: str, *, timeout_seconds: float | None = None, signal: str | None = None) -> Future[Any]:
        """Returns the data of the signal `signal`, by default `name`. That is True if it has none, and None on a timeout."""
        ...

    def invoke(
        self, name: str, alias: str, data: object = None, *, retries: int | None = None, backoff_seconds: float | None = None
    ) -> Future[Any]:
        """Calls the function or child workflow that `grantInvoke` gave this alias. Raises `StepError` if that fails."""
        ...

    def map(
        self, name: str, items: Iterable[TItem], work: "Callable[[TItem, WorkflowContext], Awaitable[TResult]]", *, limit: int = 10
    ) -> Future[list[TResult]]:
        """Runs `work` for each item, `limit` at once. Its names get the prefix `NAME/INDEX/`."""
        ...
