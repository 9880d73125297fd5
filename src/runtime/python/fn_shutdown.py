import inspect
from collections.abc import Callable

from fn_log import log
from fn_sends import all_ended

registered: list[Callable[[], object]] = []


async def run_shutdown_work() -> bool:
    """Runs what the code gave to `on_shutdown`, newest first, and waits for every publish and invoke.

    One failure does not keep the rest from running. Returns whether all the work succeeded.
    It runs on the thread that loaded the code, as some things, such as SQLite's connections, belong to their thread.
    """
    succeeded = True
    await all_ended()
    while registered:
        try:
            if inspect.isawaitable(result := registered.pop()()):
                await result
        except (Exception, SystemExit) as error:
            log.error("Work for shutdown failed", error=error)
            succeeded = False
    await all_ended()
    return succeeded
