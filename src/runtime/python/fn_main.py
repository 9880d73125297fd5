"""Serves a function over HTTP or, with the argument `job`, handles one event and exits."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import cast

from fn_adapter import Adapter, load_adapter
from fn_config import RuntimeConfig, RuntimeEnv, json_env
from fn_console import capture_console
from fn_context import AbortSignal
from fn_job import run_job
from fn_load import Handler, load_handler
from fn_log import log
from fn_server import FunctionServer

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_EXIT_GRACE_SECONDS = 1


async def _serve(config: RuntimeConfig, handler: Handler | Adapter) -> bool:
    received: asyncio.Queue[int] = asyncio.Queue()
    _on_stop(received.put_nowait)
    server = FunctionServer(config, handler)
    await server.start()
    # SIGINT comes from a terminal, which has no proxy to wait for.
    delay_ms = 0 if await received.get() == signal.SIGINT else config.get("drainDelayMs", 0)
    try:
        await server.drain(delay_ms)
    except Exception as error:
        log.error("The code could not stop", error=error)
        return False
    return True


async def _job(config: RuntimeConfig, handler: Handler) -> bool:
    abort = AbortSignal()
    job = asyncio.create_task(run_job(config, handler, abort))

    def stop(_number: int) -> None:
        abort.abort()
        job.cancel("The job was told to stop.")

    _on_stop(stop)
    return await job


def _on_stop(listener: Callable[[int], None]) -> None:
    for number in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, listener, number)


def _stop_loading(number: int, _frame: object) -> None:
    raise SystemExit(f"Received {signal.Signals(number).name} while the code was loading")


def _run() -> bool:
    # PID 1 ignores a signal that it does not handle, so there is a handler from the start.
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop_loading)
    capture_console()
    # Made before the code loads, so that clients which it creates bind to this loop, and never closed:
    # closing would wait for handlers that have ignored their timeout.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        config = cast(RuntimeConfig, json_env(RuntimeEnv.CONFIG))
        if sys.argv[1:] == ["job"]:
            return loop.run_until_complete(_job(config, load_handler(config)))
        return loop.run_until_complete(
            _serve(config, load_adapter(config, config["style"]) if "style" in config else load_handler(config))
        )
    except BaseException as error:
        log.error("The function could not start", error=error)
        return False


def main() -> None:
    code = 0 if _run() else 1
    # Gives `atexit` hooks their turn, but does not wait for threads that the user's code has left running.
    watchdog = threading.Timer(_EXIT_GRACE_SECONDS, os._exit, [code])
    watchdog.daemon = True
    watchdog.start()
    sys.exit(code)


if __name__ == "__main__":
    main()
