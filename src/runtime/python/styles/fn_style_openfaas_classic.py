"""Each call is a process, as under the classic watchdog: handlers print their answer, read variables and exit."""

import asyncio
import os
import re
import signal
import sys
from asyncio.subprocess import PIPE, STDOUT, Process
from contextlib import suppress
from urllib.parse import unquote

import fn_classic_call
from cdk8s_fn import HttpRequest, Response
from fn_config import RuntimeConfig
from fn_openfaas_layout import behind_gateway, enter_template
from fn_payload import BINARY_TYPE, TEXT_TYPE
from fn_platform import PlatformAdapter, PlatformCall

# A burst of calls must not fill the node with processes.
_MAX_PROCESSES = 8
_HTML_START = re.compile(r"\s*<(!doctype html|html|head|body|h1|div|p)[ >]", re.IGNORECASE)


def adapt(config: RuntimeConfig) -> PlatformAdapter:
    entry = enter_template(config)
    command = [
        sys.executable,
        "-u",
        "-B",
        "-X",
        "utf8",
        fn_classic_call.__file__,
        entry.module_name,
        entry.function_name,
        *sys.path,
    ]
    turns = asyncio.Semaphore(_MAX_PROCESSES)

    async def platform(call: PlatformCall) -> Response:
        async with turns:
            return await _run_process(command, call)

    return PlatformAdapter(config, platform)


async def _run_process(command: list[str], call: PlatformCall) -> Response:
    http, log = behind_gateway(call.http), call.context.log
    stderr = PIPE if os.environ.get("combine_output") == "false" else STDOUT
    process = await asyncio.create_subprocess_exec(
        *command, env=os.environ | _request_variables(http), stdin=PIPE, stdout=PIPE, stderr=stderr, start_new_session=True
    )
    try:
        output, complaints = await process.communicate(http.raw_body)
    finally:
        _kill_group(process)

    text = output.decode(errors="replace")
    if complaints:
        log.error(complaints.decode(errors="replace").rstrip())
    if status := process.returncode:
        reason = f"exit status {status}" if status > 0 else f"signal: {-status}"
        call.log_failure_with(reason=reason, output=text)
        return Response(f"{reason}\n{text}", status=500)
    if os.environ.get("write_debug") == "true":
        log.info(text.rstrip())
    content_type = os.environ.get("content_type") or http.headers.get("content-type") or _guess_type(output, text)
    return Response(output, headers={"content-type": content_type})


def _kill_group(process: Process) -> None:
    """Ends the process, and whatever it has started."""
    # macOS refuses to signal a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _request_variables(http: HttpRequest) -> dict[str, str]:
    # HTTP clients would take Http_Proxy for their own setting.
    names = {name: "_".join(word.capitalize() for word in name.split("-")) for name in http.headers if name != "proxy"}
    return {
        **{f"Http_{variable}": http.headers[name] for name, variable in names.items() if variable != "Query"},
        **({"Http_Query": http.raw_query} if http.raw_query else {}),
        "Http_Method": http.method,
        "Http_Path": unquote(http.path).replace("\0", ""),
        "Http_ContentLength": str(len(http.raw_body)),
        "Http_Content_Length": str(len(http.raw_body)),
    }


def _guess_type(output: bytes, text: str) -> str:
    if text.encode() != output:
        return BINARY_TYPE
    return "text/html; charset=utf-8" if _HTML_START.match(text) else TEXT_TYPE
