import os
from typing import Any

from fn_config import RuntimeConfig
from fn_flask import open_flask
from fn_openfaas_layout import behind_gateway, enter_template
from fn_platform import PlatformAdapter


def adapt(config: RuntimeConfig) -> PlatformAdapter:
    entry = enter_template(config)
    run_view = open_flask(entry.folder)
    handle = entry.load("req")
    is_raw = os.environ.get("RAW_BODY", "").lower() in ("true", "1")

    def view(request: Any) -> object:
        return handle(request.get_data(as_text=not is_raw))

    return PlatformAdapter(config, lambda call: run_view(behind_gateway(call.http), view))
