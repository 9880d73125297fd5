import asyncio
import inspect
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Protocol

from cdk8s_fn import Logger, RunCancelled, StepContext
from fn_ledger import Request
from fn_run_errors import Misuse, storable
from fn_turn_protocol import MAX_NAME_LENGTH, UNDO_PREFIX, Message, message


class Asker(Protocol):
    """The turn, as the handler's `workflow` sees it."""

    id: str
    version: int

    @property
    def log(self) -> Logger: ...

    @property
    def cancelled_by(self) -> RunCancelled | None: ...

    def start_map(self, name: str, work: Callable[[], Awaitable[Any]]) -> asyncio.Future[Any]:
        """Its name is that of no operation, and cannot be used again."""
        ...

    def guard(self, ask: Callable[[], asyncio.Future[Any]]) -> asyncio.Future[Any]:
        """If `ask` raises, the run pauses and the future never settles."""
        ...

    def ask(self, request: Request) -> asyncio.Future[Any]: ...


class Workflow:
    """Implements `WorkflowContext`. The engine checks the ranges of numbers."""

    def __init__(self, turn: Asker, prefix: str = "") -> None:
        self.id = turn.id
        self.version = turn.version
        self.log = turn.log
        self._turn = turn
        self._prefix = prefix

    def step(
        self,
        name: str,
        work: Callable[[StepContext], object],
        *,
        retries: int | None = None,
        backoff_seconds: float | None = None,
        retry_if: Callable[[Exception], bool] | None = None,
        undo: Callable[[Any, StepContext], object] | None = None,
    ) -> asyncio.Future[Any]:
        def request(name: str) -> Request:
            _check_function(name, "work", work, "step")
            if retry_if is not None:
                _check_function(name, "retry_if", retry_if, "error")
            if undo is not None:
                _check_function(name, "undo", undo, "result", "step")
            return Request("step", name, _retry_fields(name, retries, backoff_seconds), work, retry_if, undo)

        return self._ask(name, request)

    def sleep(self, name: str, seconds: float) -> asyncio.Future[None]:
        return self._ask(name, lambda name: Request("sleep", name, message(seconds=_number(name, "seconds", seconds))))

    def wait_for(self, name: str, *, timeout_seconds: float | None = None, signal: str | None = None) -> asyncio.Future[Any]:
        def request(name: str) -> Request:
            timeout = None if timeout_seconds is None else _number(name, "timeout_seconds", timeout_seconds)
            return Request("signal", name, message(signal=name if signal is None else _text(name, "signal", signal), timeoutSeconds=timeout))

        return self._ask(name, request)

    def invoke(
        self, name: str, alias: str, data: object = None, *, retries: int | None = None, backoff_seconds: float | None = None
    ) -> asyncio.Future[Any]:
        def request(name: str) -> Request:
            fields = message(alias=_text(name, "alias", alias), data=storable(data, f'The data of "{name}"', name))
            return Request("invoke", name, fields | _retry_fields(name, retries, backoff_seconds))

        return self._ask(name, request)

    def map(
        self, name: str, items: Iterable[Any], work: Callable[[Any, "Workflow"], Awaitable[object]], *, limit: int = 10
    ) -> asyncio.Future[list[object]]:
        def start() -> asyncio.Future[list[object]]:
            whole = self._name_of(name)
            if type(limit) is not int or limit < 1:
                raise Misuse(f'The limit of "{whole}" must be a whole number from 1.', whole)
            # The order of a set of strings differs from one process to the next.
            if issubclass(type(items), str | bytes | set | frozenset | Mapping) or not hasattr(items, "__iter__"):
                raise Misuse(f'The items of "{whole}" must be a list, and not {_describe(items)}.', whole)
            _check_function(whole, "work", work, "item", "workflow")
            return self._turn.start_map(whole, lambda: self._map(whole, list(items), work, limit))

        return self._turn.guard(start)

    async def _map(self, name: str, items: list[object], work: Callable[[Any, "Workflow"], Awaitable[object]], limit: int) -> list[object]:
        turn = self._turn
        results: list[object] = [None] * len(items)
        was_cancelled = turn.cancelled_by is not None
        left = list(reversed(range(len(items))))

        async def lane() -> None:
            try:
                while left:
                    index = left.pop()
                    results[index] = await work(items[index], Workflow(turn, f"{name}/{index}/"))
                    # An item that catches its own errors must not keep a cancelled run going.
                    if turn.cancelled_by and not was_cancelled:
                        raise turn.cancelled_by
            finally:
                left.clear()

        await asyncio.gather(*(lane() for _ in range(min(limit, len(items)))))
        return results

    def _ask(self, name: object, request: Callable[[str], Request]) -> asyncio.Future[Any]:
        return self._turn.guard(lambda: self._turn.ask(request(self._name_of(name))))

    def _name_of(self, given: object) -> str:
        if not isinstance(given, str) or not given:
            raise Misuse(f"The first argument of a workflow's method is a name, and not {_describe(given)}.")
        name = self._prefix + given
        if name.startswith(UNDO_PREFIX):
            raise Misuse(f'"{name}" starts with "{UNDO_PREFIX}". Rename it.', name)
        if len(name) > MAX_NAME_LENGTH:
            raise Misuse(f'The name "{name[:40]}..." has over {MAX_NAME_LENGTH} characters. Shorten it.', name[:40])
        return name


def _retry_fields(name: str, retries: object, backoff_seconds: object) -> Message:
    return message(
        retries=None if retries is None else _number(name, "retries", retries),
        backoffSeconds=None if backoff_seconds is None else _number(name, "backoff_seconds", backoff_seconds),
    )


def _check_function(name: str, what: str, value: object, *parameters: str) -> None:
    """A wrong count of parameters would otherwise pass for a failure of the work, and be retried."""
    if not callable(value):
        if inspect.iscoroutine(value):
            value.close()
        raise Misuse(f'The {what} of "{name}" must be a function, and not {_describe(value)}.', name)
    if inspect.isfunction(value) and value.__code__.co_argcount == len(parameters):
        return
    try:
        inspect.signature(value, follow_wrapped=False).bind(*parameters)
    except TypeError:
        raise Misuse(f'The {what} of "{name}" must take the arguments ({", ".join(parameters)}).', name) from None
    except ValueError:
        pass  # Some built-in functions have no signature.


def _number(name: str, what: str, value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        return value
    raise Misuse(f'The {what} of "{name}" must be a number, and not {_describe(value)}.', name)


def _text(name: str, what: str, value: object) -> str:
    if isinstance(value, str):
        return value
    raise Misuse(f'The {what} of "{name}" must be a string, and not {_describe(value)}.', name)


def _describe(value: object) -> str:
    if isinstance(value, str):
        return "a string" if value else "an empty string"
    return str(value) if isinstance(value, int | float | None) else f"a {type(value).__name__}"
