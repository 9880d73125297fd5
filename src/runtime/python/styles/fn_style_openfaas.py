import os
import sys
from types import SimpleNamespace
from typing import Any, cast

from fn_config import RuntimeConfig
from fn_flask import open_flask
from fn_headers import Headers
from fn_openfaas_layout import behind_gateway, enter_template
from fn_payload import BINARY_TYPE
from fn_platform import PlatformAdapter


def adapt(config: RuntimeConfig) -> PlatformAdapter:
    entry = enter_template(config)
    run_view = open_flask(entry.folder)
    handle = entry.load("event", "context")

    def view(request: Any) -> object:
        event = SimpleNamespace(
            body=request.get_data(), headers=request.headers, method=request.method, query=request.args, path=request.path
        )
        return _to_flask(handle(event, SimpleNamespace(hostname=os.environ.get("HOSTNAME", "localhost"))))

    return PlatformAdapter(config, lambda call: run_view(behind_gateway(call.http), view))


def _to_flask(result: object) -> object:
    if type(result) is not dict:
        return "" if result is None else result
    given = cast(dict[str, Any], result)
    headers = Headers(given.get("headers"))
    body: object = given.get("body", "")
    if headers.get("content-type") != BINARY_TYPE:
        body = sys.modules["flask"].jsonify(body) if type(body) is dict else str(body)
    return body, given.get("statusCode", 200), headers.items()
