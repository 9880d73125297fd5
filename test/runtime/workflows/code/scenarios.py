"""The twin of scenarios.cjs. A run's data names its scenario."""

import asyncio
import gc
import json
import os
import time
import weakref
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

from cdk8s_fn import Context, Event, Run, RunCancelled, StepContext, StepError, WorkflowContext

IS_EDITED = False
SOON = 0.001
EFFECTS = Path(os.environ.get("EFFECTS", ""))
held: list[weakref.ref[Any]] = []

Data = dict[str, Any]


class Declined(Exception):
    status = 402


def effect(w: WorkflowContext, text: str) -> str:
    """Leaves a trace that no replay can take back."""
    with open(EFFECTS / w.id.replace("/", "-"), "a") as file:
        file.write(f"{text}\n")
    return text


def gate(w: WorkflowContext, text: str) -> str:
    effect(w, f"{text} began")
    while not (EFFECTS / f"{w.id}.open").exists():
        time.sleep(0.005)
    return effect(w, text)


def fail(error: Exception) -> NoReturn:
    raise error


def undoing(w: WorkflowContext) -> Data:
    return {"undo": lambda result, _: effect(w, f"undo {result}"), "backoff_seconds": SOON}


def step(w: WorkflowContext, name: str) -> asyncio.Future[str]:
    return w.step(name, lambda _: effect(w, name), **undoing(w))


def gated(w: WorkflowContext, name: str) -> asyncio.Future[str]:
    return w.step(name, lambda _: gate(w, name), **undoing(w))


async def inOrder(w: WorkflowContext, data: Data) -> object:
    first = await step(w, "a")
    await w.sleep("nap", 0.01)
    signal = await w.wait_for("go")
    return {"first": first, "signal": signal, "last": await step(w, "b"), "given": data["given"], "id": w.id, "version": w.version}


async def roundTrip(w: WorkflowContext, _: Data) -> object:
    value = await w.step("a", lambda _: {"at": datetime.now(UTC), "list": (1,), "text": 'é😀"\n'})
    nothing = await w.step("b", lambda _: None)
    return [isinstance(value["at"], str), isinstance(value["list"], list), value["text"], nothing is None]


async def retried(w: WorkflowContext, _: Data) -> object:
    async def flaky(context: StepContext) -> str:
        effect(w, f"{context.attempt} {context.key}")
        if context.attempt < 3:
            raise TypeError("fetch failed")
        return context.key

    return [await w.step("flaky", flaky, backoff_seconds=SOON), await w.step("other", lambda context: context.key)]


async def caught(w: WorkflowContext, data: Data) -> object:
    try:
        return await w.step(
            "charge",
            lambda _: fail(Declined(effect(w, "No funds"))),
            backoff_seconds=SOON,
            retries=1,
            retry_if=lambda error: not (data["isFinal"] and isinstance(error, Declined)),
        )
    except StepError as error:
        await w.wait_for("go")
        return [type(error).__name__, error.step, str(error), error.error_name, error.status]


async def failing(w: WorkflowContext, data: Data) -> None:
    async def two() -> None:
        await step(w, "b")
        await step(w, "c")

    await step(w, "a")
    await asyncio.gather(two(), w.step("plain", lambda _: None))
    await w.wait_for("go")
    if not data["inStep"]:
        raise ValueError("Nobody approved it")
    await w.step("ship", lambda _: fail(Exception("No stock at https://me:hunter2@example.com")), retries=0, **undoing(w))


async def failsBesideStep(w: WorkflowContext, _: Data) -> None:
    async def slow() -> None:
        await gated(w, "slow")
        await step(w, "never")

    async def refuse() -> None:
        await w.wait_for("go")
        raise Exception("No")

    async with asyncio.TaskGroup() as group:
        group.create_task(slow())
        group.create_task(refuse())


async def stubbornUndo(w: WorkflowContext, _: Data) -> None:
    async def undo(result: str, _: StepContext) -> None:
        if not (EFFECTS / f"{w.id}.open").exists():
            raise Exception("The bank is closed")
        effect(w, f"undo {result}")

    await step(w, "a")
    await w.step("b", lambda _: "b", backoff_seconds=SOON, undo=undo)
    raise Exception("No")


async def timesOut(w: WorkflowContext, _: Data) -> object:
    def hang(context: StepContext) -> int:
        if context.attempt == 1 and context.signal.wait():
            effect(w, "aborted")
        return context.attempt

    return await w.step("hang", hang, backoff_seconds=SOON)


async def signals(w: WorkflowContext, _: Data) -> object:
    await w.wait_for("go")
    votes = [await w.wait_for("first", signal="vote"), await w.wait_for("second", signal="vote")]
    return [*votes, await w.wait_for("bare"), await w.wait_for("late", timeout_seconds=0.01) is None]


async def race(w: WorkflowContext, _: Data) -> object:
    async def deep(name: str, depth: int) -> str:
        await (asyncio.create_task(deep(name, depth - 1)) if depth else w.wait_for(name))
        return name

    runners = [asyncio.create_task(deep("near", 0)), asyncio.create_task(deep("far", 20)), w.sleep("timer", 3600)]
    (done,), _losers = await asyncio.wait(runners, return_when=asyncio.FIRST_COMPLETED)
    await step(w, f"after {done.result()}")
    await w.wait_for("go")
    return done.result()


async def parallel(w: WorkflowContext, _: Data) -> object:
    return await asyncio.gather(gated(w, "a"), gated(w, "b"))


async def mapped(w: WorkflowContext, _: Data) -> object:
    async def pack(item: str, inner: WorkflowContext) -> str:
        await inner.step("pack", lambda _: effect(w, item))
        return f"{item} {await inner.wait_for('done')}"

    return await w.map("items", ["x", "y", "z"], pack, limit=2)


async def forgivingMap(w: WorkflowContext, _: Data) -> None:
    async def wait(_: int, inner: WorkflowContext) -> None:
        try:
            await inner.wait_for("go")
        except RunCancelled:
            effect(w, "caught")

    await w.map("items", [1, 2], wait, limit=1)


async def calls(w: WorkflowContext, _: Data) -> object:
    answer = await w.invoke("double", "callee", {"n": 21})
    try:
        refusal = await w.invoke("refused", "callee", {}, retries=0)
    except StepError as error:
        refusal = error.status
    return [answer, refusal, await w.invoke("child", "self", {"scenario": "many", "count": 3})]


async def parent(w: WorkflowContext, _: Data) -> None:
    await step(w, "own")
    await w.invoke("child", "self", {"scenario": "cancelled"})


async def mendable(w: WorkflowContext, _: Data) -> object:
    await w.step("first", lambda _: effect(w, "first"))
    return await w.step("gate", lambda _: "through" if (EFFECTS / f"{w.id}.open").exists() else fail(Exception("Closed")), retries=0)


async def many(w: WorkflowContext, data: Data) -> object:
    total = 0
    for index in range(data["count"]):
        total += await w.step(f"add {index}", lambda _: index)
    await w.sleep("nap", 0)
    return total


async def cancelled(w: WorkflowContext, _: Data) -> None:
    await step(w, "a")
    await step(w, "b")
    try:
        await w.wait_for("go")
    except RunCancelled as error:
        name = type(error).__name__
        await w.step("tidy", lambda _: effect(w, name))
        raise


async def busy(w: WorkflowContext, _: Data) -> object:
    await gated(w, "slow")
    return await step(w, "next")


async def guarded(w: WorkflowContext, _: Data) -> object:
    try:
        async with asyncio.TaskGroup() as group:
            go = group.create_task(w.wait_for("go"))  # pyright: ignore
        return go.result()
    except Exception:
        return effect(w, "caught")
    finally:
        print("finally")
        await step(w, "release")


async def holds(w: WorkflowContext, _: Data) -> object:
    ballast = Declined()
    held.append(weakref.ref(ballast))
    await step(w, "a")
    await asyncio.gather(w.wait_for("go"), w.map("items", [1], lambda _, inner: inner.sleep("nap", 3600)))
    return ballast


async def countsHeld(w: WorkflowContext, _: Data) -> object:
    return await w.step("count", lambda _: (gc.collect(), [len(held), sum(ref() is not None for ref in held)])[1])


async def logs(w: WorkflowContext, _: Data) -> None:
    w.log.info("begun")
    await w.step("a", lambda context: (context.log.info("in step"), print("printed in step")))
    print("printed")
    await w.wait_for("first")
    w.log.info("between")
    await w.wait_for("second")
    w.log.info("last")


async def edited(w: WorkflowContext, data: Data) -> object:
    made = IS_EDITED and data["edit"]
    if made == "inserted":
        await step(w, "extra")
    if made == "kind":
        await w.sleep("charge", 1)
    elif made != "removed":
        await step(w, "pay" if made == "renamed" else "charge")
    if made == "throws":
        raise Exception("No")
    await w.wait_for("go")
    return await step(w, "post" if made == "ahead" else "ship")


async def buggy(w: WorkflowContext, data: Data) -> object:
    order: Any = await step(w, "load")
    bugs: dict[str, Callable[[], Any]] = {
        "property": lambda: order.missing.field,
        "parse": lambda: json.loads(order),
        "number": lambda: int(order),
        "clock": lambda: asyncio.sleep(1),
        "thread": lambda: asyncio.to_thread(print),
        "deadlock": lambda: asyncio.Event().wait(),
        "parameters": lambda: w.step("bare", lambda: 1),  # pyright: ignore
        "twice": lambda: asyncio.gather(step(w, "load"), return_exceptions=True),
        "nested": lambda: w.step("outer", lambda _: step(w, "inner")),
        "unawaited": lambda: step(w, "forgotten") and None,
        "unawaitedMap": lambda: w.map("forgotten", [1], lambda _, inner: step(inner, "a")) and None,
        "called": lambda: w.step("eager", asyncio.sleep(0)),  # pyright: ignore
        "seconds": lambda: w.sleep("nap", float("nan")),
        "unstorable": lambda: w.step("odd", lambda _: {"total": float("nan")}),
        "bytes": lambda: w.step("file", lambda _: b"a"),
        "largeResult": lambda: "x" * 300_000,
        "largeValue": lambda: w.step("large", lambda _: "x" * 300_000),
        "longSleep": lambda: w.sleep("ages", 400 * 86_400),
        "longName": lambda: w.sleep("n" * 300, 1),
        "alias": lambda: w.invoke("call", "nobody"),
    }
    result = "mended" if IS_EDITED else bugs[data["bug"]]()
    return await result if hasattr(result, "__await__") else result


async def handler(event: Event[Data], workflow: WorkflowContext) -> object:
    return await globals()[event.data["scenario"]](workflow, event.data)


def caller(event: Event[Data], context: Context) -> object:
    """A function or a job that has a grant."""
    field = event.data.get
    try:
        runs = context.workflow(field("alias", "flow"))
        id: Any = field("id")
        methods: dict[str, Callable[[], object]] = {
            "start": lambda: runs.start(id=id, data=field("data")),
            "signal": lambda: runs.signal(id, event.data["name"], field("data")),
            "get": lambda: runs.get(id, wait_seconds=field("waitSeconds", 0)),
            "cancel": lambda: runs.cancel(id),
        }
        answer = methods[event.data["method"]]()
        return {"answer": vars(answer) if isinstance(answer, Run) else answer}
    except Exception as error:
        return {"thrown": type(error).__name__, "message": str(error), "code": getattr(error, "status", None)}
