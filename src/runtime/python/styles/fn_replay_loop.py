"""The event loop on which a workflow's handler runs. Only stored results move it, so a replay takes the same course."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context, copy_context
from typing import Any, NoReturn

# A `finally` may await again, and each await takes another close.
_MAX_CLOSES = 10
# A loop around a bare `except` would spin for ever.
_MAX_REFUSALS = 100


class ReplayLoop(asyncio.AbstractEventLoop):
    """Has tasks and futures, and so `gather`, `wait`, `TaskGroup` and locks. It has no clock, socket or thread."""

    def __init__(self) -> None:
        self._ready: deque[tuple[Callable[..., object], tuple[object, ...], Context]] = deque()
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._is_dropped = False
        self._refusals = 0

    def run_until_idle(self) -> None:
        """Call it from a callback of the server's loop, and not from a task: a thread runs one task at a time."""
        outer = asyncio.get_running_loop()
        asyncio._set_running_loop(self)  # pyright: ignore[reportPrivateUsage]
        try:
            while self._ready:
                callback, arguments, context = self._ready.popleft()
                # A task keeps these as its result, and raises them too.
                with suppress(SystemExit, KeyboardInterrupt):
                    context.run(callback, *arguments)
        finally:
            asyncio._set_running_loop(outer)  # pyright: ignore[reportPrivateUsage]

    def drop(self) -> None:
        """Frees the tasks that still wait. Python can do so only by raising `GeneratorExit` in them."""
        self._is_dropped = True
        self._ready.clear()
        outer = asyncio.get_running_loop()
        asyncio._set_running_loop(self)  # pyright: ignore[reportPrivateUsage]
        try:
            for task in list(self._tasks):
                self._refusals = 0
                _close(task)
        finally:
            asyncio._set_running_loop(outer)  # pyright: ignore[reportPrivateUsage]
            self._tasks.clear()

    def check_is_kept(self) -> None:
        """Whatever a dropped task would wait for raises again, so that it goes no further. `except Exception` takes none of it."""
        if self._is_dropped:
            self._refusals += 1
            if self._refusals <= _MAX_REFUSALS:
                raise GeneratorExit

    def call_soon(self, callback: Callable[..., object], *arguments: object, context: Context | None = None) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not self._is_dropped:
            self._ready.append((callback, arguments, context or copy_context()))

    def create_future(self) -> asyncio.Future[Any]:
        self.check_is_kept()
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Also takes the futures that `workflow` gives, as `TaskGroup` and `asyncio.create_task` pass those on."""
        self.check_is_kept()
        options.pop("eager_start", None)
        task = asyncio.Task(coro if asyncio.iscoroutine(coro) else _awaiting(coro), loop=self, **options)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop)
        return task

    def get_debug(self) -> bool:
        return False

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """It would report the tasks that a suspended run leaves, and the failures of a race's losers."""

    def _refuse_time(self, *_arguments: object, **_options: object) -> NoReturn:
        raise NotImplementedError("A workflow has no clock outside a step. Use workflow.sleep, or the timeout of workflow.wait_for.")

    def _refuse_effect(self, *_arguments: object, **_options: object) -> NoReturn:
        raise NotImplementedError("A workflow has no network and no threads outside a step. Move this work into workflow.step.")

    time = call_later = call_at = _refuse_time  # pyright: ignore[reportAssignmentType]
    run_in_executor = getaddrinfo = create_connection = sock_connect = subprocess_exec = subprocess_shell = _refuse_effect  # pyright: ignore[reportAssignmentType]


async def _awaiting(work: Awaitable[object]) -> object:
    return await work


def _close(task: asyncio.Task[Any]) -> None:
    coroutine: Any = task.get_coro()
    for _ in range(_MAX_CLOSES):
        with suppress(BaseException):
            return coroutine.close()
