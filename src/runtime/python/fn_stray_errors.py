"""Finds the errors that the code's tasks and threads leave uncaught."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from fn_context import current_context
from fn_sends import Sends

has_stray_error = False
"""Whether there has been one that failed no call."""


def watch_for_stray_errors(loop: asyncio.AbstractEventLoop) -> None:
    report_in_loop = loop.get_exception_handler() or type(loop).default_exception_handler
    report_in_thread = threading.excepthook
    make_task = loop.get_task_factory()

    def on_loop_error(_loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
        # The others are about connections, whose users hear of them too.
        is_of_code = "future" in details or "handle" in details
        if not is_of_code or _is_stray(details.get("exception")):
            report_in_loop(loop, details)

    def on_thread_error(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_type is SystemExit or _is_stray(failure.exc_value):
            report_in_thread(failure)

    def create_task(_loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Any], **options: Any) -> asyncio.Future[Any]:
        task = make_task(loop, work, **options) if make_task else asyncio.Task(work, loop=loop, **options)
        if context := current_context.get(None):
            context.sends.watch(task)
        return task

    loop.set_exception_handler(on_loop_error)
    loop.set_task_factory(create_task)  # pyright: ignore[reportArgumentType]
    threading.excepthook = on_thread_error


def _is_stray(error: BaseException | None) -> bool:
    global has_stray_error
    if Sends.claim(error):
        return False
    has_stray_error = True
    return True
