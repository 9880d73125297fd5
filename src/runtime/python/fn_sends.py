import asyncio
import itertools
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from typing import Any, TypeVar, cast
from weakref import WeakSet, WeakValueDictionary

from fn_log import JsonLogger, hint
from fn_threads import pool

T = TypeVar("T")

# The number of the `Sends` that an error comes from. A number, unlike the object, lets the error be pickled.
_OWNER = "_cdk8s_fn_sends"
_MAX_CAUSES = 5
# Enough turns of the loop for a failure to pass through a few tasks and gathers.
_TURNS = 8

_numbers = itertools.count()
_open: WeakValueDictionary[int, "Sends"] = WeakValueDictionary()
_under_way: set[Future[None]] = set()


class Sends:
    """The publishes and invokes of one call. The call waits for them, and fails with one that nothing catches."""

    def __init__(self, log: JsonLogger) -> None:
        self._log = log
        self._number = next(_numbers)
        self._pending: set[Future[None]] = set()
        # Held weakly: asyncio itself reports a failed future that is dropped, and `claim` hears of that.
        self._futures: WeakSet[asyncio.Future[Any]] = WeakSet()
        self._uncaught: list[BaseException] = []
        self._turns_to_wait = 0
        self._is_settling = False
        self._has_ended = False

    @staticmethod
    def claim(error: BaseException | None) -> bool:
        """Returns whether an error that nothing caught comes from a send of a call that can still fail with it."""
        if not (error and (owner := _owner_of(error))):
            return False
        owner._uncaught.append(error)
        return True

    def watch(self, task: asyncio.Future[Any]) -> None:
        """A task of the call may send, even if it has not begun when the handler returns."""
        self._futures.add(task)
        self._turns_to_wait = self._turns_to_wait or 1

    def start(self, prepare: Callable[[], Callable[[], T]]) -> T | Awaitable[T]:
        """Blocks, unless an event loop is running. `prepare` checks the arguments, and returns the blocking work."""
        if self._has_ended:
            hint("A publish or invoke began after its call had ended. It is sent, but a failure can only be logged.")
        else:
            _open[self._number] = self
        loop = _running_loop()
        try:
            work = prepare()
        except Exception as error:
            self._note(error, None)
            raise
        ended: Future[None] = Future()
        self._pending.add(ended)
        _under_way.add(ended)
        # A loop of the handler's own may be closed before the send ends.
        is_on_servers_loop = loop is not None and threading.current_thread() is threading.main_thread()

        def end(_future: object = None) -> None:
            self._pending.discard(ended)
            _under_way.discard(ended)
            ended.set_result(None)

        def run() -> T:
            try:
                return work()
            except Exception as error:
                self._note(error, loop)
                raise
            finally:
                if not is_on_servers_loop:
                    end()

        if not loop:
            return run()
        future = loop.run_in_executor(pool, run)
        self._futures.add(future)
        if is_on_servers_loop:
            future.add_done_callback(end)
        return _Sending(future)

    async def settle(self) -> None:
        """Waits for the sends, and for any that follow from them. Raises the first failure that nothing has caught."""
        self._is_settling = True
        try:
            while self._pending or self._turns_to_wait:
                turns, self._turns_to_wait = self._turns_to_wait, 0
                await _wait_for(self._pending, turns)
        finally:
            self._is_settling = False
        for future in list(self._futures):
            # asyncio sets this until something has looked at a future's exception, and has no public name for it.
            if getattr(future, "_log_traceback", False) and _owner_of(getattr(future, "_exception")) is self:
                self.claim(future.exception())
        if self._uncaught:
            raise self._uncaught.pop(0)

    def end(self) -> None:
        """The call can no longer fail."""
        self._has_ended = True
        _open.pop(self._number, None)
        while self._uncaught:
            self._log.error("Nothing caught an error", error=self._uncaught.pop(0))

    def _note(self, error: Exception, loop: asyncio.AbstractEventLoop | None) -> None:
        setattr(error, _OWNER, self._number)
        self._turns_to_wait = _TURNS
        if self._has_ended:
            self._log.error("A publish or invoke failed after its call had ended", error=error)
        elif (not loop.is_running()) if loop else (self._is_settling and not _running_loop()):
            # The handler has left this behind, in a loop of its own or in a thread.
            self._uncaught.append(error)


async def all_ended() -> None:
    """Waits for the sends of all calls, also those that have ended."""
    while _under_way:
        await _wait_for(_under_way, 0)


async def _wait_for(sends: set[Future[None]], turns: int) -> None:
    """Also gives what awaits the sends time to go on."""
    if waiting := [asyncio.wrap_future(ended) for ended in sends.copy()]:
        await asyncio.wait(waiting)
    for _ in range(_TURNS if waiting else turns):
        await asyncio.sleep(0)


class _Sending(Coroutine[Any, Any, T]):
    """A send that has begun. It is a coroutine for `create_task`, but gives no warning when nothing awaits it."""

    def __init__(self, future: asyncio.Future[T]) -> None:
        self._future = future
        self._steps = future.__await__()

    def __await__(self) -> Generator[Any, None, T]:
        return self._future.__await__()

    def send(self, value: Any, /) -> Any:
        return self._steps.send(value)

    def throw(self, *error: Any) -> Any:
        return self._steps.throw(*error)

    def close(self) -> None:
        self._steps.close()


def _owner_of(error: BaseException | None) -> Sends | None:
    for _ in range(_MAX_CAUSES):
        if not error:
            break
        if hasattr(error, _OWNER):
            return _open.get(getattr(error, _OWNER))
        error = cast(BaseException, error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error.__cause__
    return None


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
