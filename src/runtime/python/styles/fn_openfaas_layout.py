import atexit
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from cdk8s_fn import HttpRequest
from fn_code_folder import open_code_folder
from fn_config import RuntimeConfig
from fn_load import Entry, enter_code
from fn_router import path_behind_gateway

_PACKAGE = "function"


def enter_template(config: RuntimeConfig) -> Entry:
    """OpenFaaS's templates put the code in the package `function`, below the working folder."""
    folder = Path(tempfile.mkdtemp(prefix="cdk8s-fn-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / _PACKAGE).symlink_to(open_code_folder(), target_is_directory=True)
    return enter_code(config, folder / _PACKAGE, folder)


def behind_gateway(http: HttpRequest) -> HttpRequest:
    return replace(http, path=path_behind_gateway(http.path))
