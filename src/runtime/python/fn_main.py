"""Serves a function over HTTP or, with the argument `job`, handles one event and exits."""

import asyncio
import os
import signal
import sys
import threading
from typing import cast

import fn_stray_errors
import fn_tracer
from fn_adapter import Adapter, load_adapter
from fn_config import DEFAULT_MEMORY_LIMIT_BYTES, RuntimeConfig, RuntimeEnv, json_env
from fn_console import capture_console, set_log_level
from fn_context import AbortSignal
from fn_job import run_job
from fn_load import Handler, load_handler
from fn_log import log
from fn_network import await_network
from fn_output import stderr, stdout
from fn_server import FunctionServer
from fn_shutdown import run_shutdown_work
from fn_signals import catch_stop_signals, on_stop, tell_code
from fn_threads import stop_workers

_EXIT_GRACE_SECONDS = 1


async def _serve(config: RuntimeConfig, handler: Handler | Adapter) -> bool:
    received: asyncio.Queue[int] = asyncio.Queue()
    on_stop(received.put_nowait)
    server = FunctionServer(handler.with_limits(config) if isinstance(handler, Adapter) else config, handler)
    await server.start()
    if "waker" in config:
        # Only a function under a waker has this module.
        import fn_announce

        fn_announce.announce(config["name"], config["waker"])
    number = await received.get()
    # SIGINT comes from a terminal, which has no proxy to wait for.
    delay_ms = 0 if number == signal.SIGINT else config.get("drainDelayMs", 0)
    try:
        await server.drain(delay_ms)
    except Exception as error:
        log.error("The code could not stop", error=error)
        return False
    # Not sooner, as the code's handler may close what the last calls need.
    tell_code(number)
    return True


async def _job(config: RuntimeConfig, handler: Handler) -> bool:
    abort = AbortSignal()
    job = asyncio.create_task(run_job(config, handler, abort))

    def stop(number: int) -> None:
        tell_code(number)
        abort.abort()
        job.cancel("The job was told to stop.")

    on_stop(stop)
    try:
        succeeded = await job
    finally:
        is_cleaned_up = await run_shutdown_work()
    return succeeded and is_cleaned_up and not fn_stray_errors.has_stray_error


def _run() -> bool:
    catch_stop_signals()
    capture_console()
    # Made before the code loads, so that clients which it creates bind to this loop, and never closed:
    # closing would wait for handlers that have ignored their timeout.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        config = cast(RuntimeConfig, json_env(RuntimeEnv.CONFIG))
        if "logLevel" in config:
            set_log_level(config["logLevel"])
        stdout.memory_limit_bytes = stderr.memory_limit_bytes = config.get("memoryLimitBytes", DEFAULT_MEMORY_LIMIT_BYTES)
        is_job = stdout.may_block = stderr.may_block = sys.argv[1:] == ["job"]
        # The code may parse the arguments, and this one is not meant for it.
        del sys.argv[1:]
        fn_tracer.start_tracing()
        await_network()
        if is_job:
            work = _job(config, load_handler(config))
        else:
            work = _serve(config, load_adapter(config, config["style"]) if "style" in config else load_handler(config))
        # Top-level code may have used the loop, and closed it.
        loop = asyncio.new_event_loop() if loop.is_closed() else loop
        asyncio.set_event_loop(loop)
        fn_stray_errors.watch_for_stray_errors(loop)
        return loop.run_until_complete(work)
    except BaseException as error:
        log.error("The function could not start", error=error)
        return False


def main() -> None:
    code = 0 if _run() else 1
    if fn_tracer.tracer:
        fn_tracer.tracer.close()
    stop_workers()
    stderr.flush()
    stdout.flush()
    # The watchdog ends a write that blocks from here on.
    stdout.may_block = stderr.may_block = True
    # Gives `atexit` hooks their turn, but does not wait for threads that the user's code has left running.
    watchdog = threading.Timer(_EXIT_GRACE_SECONDS, os._exit, [code])
    watchdog.daemon = True
    watchdog.start()
    sys.exit(code)


if __name__ == "__main__":
    main()
