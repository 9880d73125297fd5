import asyncio
import heapq
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cdk8s_fn import RunCancelled, StepContext
from fn_run_errors import step_error
from fn_turn_protocol import Message, Notice


@dataclass(slots=True)
class Request:
    """What the code asks for: work that this pod runs, or else an operation for the engine."""

    kind: str
    name: str
    fields: Message
    """Those of its `Operation` that the code has chosen."""
    work: Callable[[StepContext], object] | None = None
    retry_if: Callable[[Exception], bool] | None = None
    undo: Callable[[Any, StepContext], object] | None = None


@dataclass(slots=True)
class Asked:
    request: Request
    future: asyncio.Future[Any]
    after: int
    """How many notices the code had been given when it asked."""
    attempt: int = 1


class Ledger:
    """Matches what the code asks for with the engine's notices, by name, and settles it in the order of those."""

    def __init__(self, on_dropped: Callable[[Asked], None]) -> None:
        """`on_dropped` hears of what was never started, and is no longer awaited."""
        self.asked: dict[str, Asked] = {}
        self.awaited: dict[str, Asked] = {}
        self.unstarted: dict[str, Asked] = {}
        """What no notice has named yet, or is to be tried again."""
        self.cancelled_by: RunCancelled | None = None
        self.last_name: str | None = None
        self.last_index = 0
        self.given = 0
        self._on_dropped = on_dropped
        self._known: dict[str, tuple[int, Notice]] = {}
        self._unclaimed: dict[str, None] = {}
        self._ready: list[tuple[int, Notice]] = []
        self._count = 0
        self._cancel_index = math.inf
        self._is_abandoned = False

    @property
    def stray(self) -> str | None:
        """The first operation that is stored, and that the code has not asked for."""
        return next(iter(self._unclaimed)) if self._unclaimed else None

    def stored_kind(self, name: str) -> str | None:
        return self._known[name][1]["kind"] if name in self._known else None

    def take(self, notices: list[Notice]) -> None:
        for index, notice in enumerate(notices, self._count):
            if notice["type"] == "cancel":
                self._cancel_index = math.inf if self._is_abandoned else index
                continue
            name = notice["name"]
            self._known[name] = (index, notice)
            if name not in self.asked:
                self._unclaimed[name] = None
            elif name in self.awaited:
                self._place(self.awaited[name])
        self._count += len(notices)

    def ask(self, request: Request, future: asyncio.Future[Any]) -> asyncio.Future[Any]:
        self.asked[request.name] = self.awaited[request.name] = asked = Asked(request, future, self.given)
        self._unclaimed.pop(request.name, None)
        self._place(asked)
        # The code may cancel it, as a `TaskGroup` does when another task fails.
        future.add_done_callback(lambda _: self._drop(request.name))
        return future

    def settle_next(self) -> bool:
        """Gives the code one notice, and returns whether there was one."""
        while self._ready and self._ready[0][1]["name"] not in self.awaited:
            heapq.heappop(self._ready)
        if self.awaited and self._cancel_index < (self._ready[0][0] if self._ready else math.inf):
            self.last_index, self._cancel_index = int(self._cancel_index), math.inf
            self.cancelled_by = RunCancelled("The run was cancelled.")
            for asked in self.awaited.values():
                asked.future.set_exception(self.cancelled_by)
        elif self._ready:
            self.last_index, notice = heapq.heappop(self._ready)
            self.last_name = name = notice["name"]
            if "error" in notice:
                self.awaited[name].future.set_exception(step_error(name, notice["error"]))
            else:
                self.awaited[name].future.set_result(_value_of(notice))
        else:
            return False
        self.given += 1
        return True

    def abandon(self) -> None:
        """The handler has ended, so what it has left behind gets no more notices."""
        self._is_abandoned = True
        self._cancel_index = math.inf
        for name in list(self.awaited):
            self._drop(name)

    def undoable(self) -> list[tuple[Request, object]]:
        """The steps that are done and have an `undo`, with their results, the last one first."""
        known = (self._known[name] for name, asked in self.asked.items() if asked.request.undo and name in self._known)
        done = (notice for _, notice in sorted(known, reverse=True) if notice["type"] == "done")
        return [(self.asked[notice["name"]].request, _value_of(notice)) for notice in done]

    def _place(self, asked: Asked) -> None:
        name = asked.request.name
        known = self._known.get(name)
        if not known or (known[1]["type"] == "again" and asked.request.work):
            asked.attempt = known[1].get("attempt", 1) if known else 1
            self.unstarted[name] = asked
            return
        self.unstarted.pop(name, None)
        if known[1]["type"] in ("done", "failed"):
            heapq.heappush(self._ready, known)

    def _drop(self, name: str) -> None:
        self.awaited.pop(name, None)
        if asked := self.unstarted.pop(name, None):
            self._on_dropped(asked)


def _value_of(notice: Notice) -> object:
    if "value" not in notice:
        return None
    value = json.loads(notice["value"])
    # A signal with no data must not pass for a timeout.
    return True if value is None and notice["kind"] == "signal" else value
