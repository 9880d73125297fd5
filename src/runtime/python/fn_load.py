import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from cdk8s_fn import Context, Event
from fn_code_folder import open_code_folder
from fn_config import PYTHON_PACKAGES_DIR, RuntimeConfig
from fn_import_path import open_import_path
from fn_threads import run_in_thread

Handler = Callable[[Event[object], Context], Awaitable[object]]

_STYLES_BY_PARAMETERS: dict[tuple[str, ...], str] = {("scope", "receive", "send"): "asgi", ("environ", "start_response"): "wsgi"}


class Entry(NamedTuple):
    """Where the handler is."""

    folder: Path
    file_name: str
    module_name: str
    function_name: str

    def find(self) -> Callable[..., object]:
        module = _import(self.folder / self.file_name, self.module_name)
        function: object = getattr(module, self.function_name, None)
        if callable(function):
            return function
        for key in ("app", "application"):
            if style := style_of_app(getattr(module, key, None)):
                raise wrong_style(self.file_name, key, style)
        found = ", ".join(key for key, value in vars(module).items() if inspect.isfunction(value)) or "none"
        raise LookupError(
            f'{self.file_name} has no function named "{self.function_name}". The functions it has: {found}. '
            "Define it, or set the function's handler."
        )

    def load(self, *parameters: str) -> Callable[..., object]:
        """Finds the function, which must take these arguments."""
        return self.taking(self.find(), *parameters)

    def taking(self, function: Callable[..., object], *parameters: str) -> Callable[..., object]:
        name = self.function_name
        try:
            inspect.signature(function, follow_wrapped=False).bind(*parameters)
        except TypeError:
            count = ("no arguments", "one argument", "two arguments", "three arguments")[len(parameters)]
            raise TypeError(
                f"{name} in {self.file_name} must take {count}. Write it as {name}({', '.join(parameters)})."
            ) from None
        return function


def load_handler(config: RuntimeConfig) -> Handler:
    entry = enter_code(config)
    function = entry.find()
    # A WSGI app takes two arguments too, but it would fail on every call.
    if style := style_of_app(function):
        raise wrong_style(entry.file_name, entry.function_name, style)
    return _as_async(entry.taking(function, "event", "context"))


def style_of_app(app: object) -> str | None:
    """The handler style that a web app needs, told by the names that each standard gives the parameters."""
    try:
        names = tuple(inspect.signature(app).parameters) if callable(app) else ()
    except (TypeError, ValueError):
        return None
    return _STYLES_BY_PARAMETERS.get(names)


def wrong_style(file_name: str, name: str, style: str) -> TypeError:
    handler = "" if name == "app" else f" and `handler: '{name}'`"
    return TypeError(f"{name} in {file_name} is a web app. Give the function `handlerStyle: HandlerStyle.{style.upper()}`{handler}.")


def enter_code(config: RuntimeConfig, folder: Path | None = None, root: Path | None = None) -> Entry:
    """Makes the code importable. `root` is the working folder, where module names start, and by default the code's own."""
    folder = folder or open_code_folder()
    root = root or folder
    entry = config["entry"]
    file = folder / entry
    if not file.is_file():
        raise FileNotFoundError(f"The code has no file {entry}. Check the function's entry.")
    os.chdir(root)
    names_start = open_import_path(root, file, folder / PYTHON_PACKAGES_DIR)
    parts = file.relative_to(names_start).with_suffix("").parts
    return Entry(folder, entry, ".".join(parts).removesuffix(".__init__"), config["handler"])


def _import(file: Path, name: str) -> ModuleType:
    """By its own name if that leads to it, so that relative imports work and no other module runs it a second time."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:
        spec = None
    except ModuleNotFoundError as error:
        # Finding a module runs its packages, and an import that fails in one of those is the real cause.
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        spec = None
    if spec and spec.origin == str(file):
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location("fn_entry", file)
    if not spec or not spec.loader:
        raise ImportError(f"{file.name} is not Python source. The function's entry must be a .py file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _as_async(function: Callable[..., object]) -> Handler:
    if inspect.iscoroutinefunction(function):
        return function
    is_async = inspect.isasyncgenfunction(function)

    async def handler(event: Event[object], context: Context) -> object:
        result = function(event, context) if is_async else await run_in_thread(lambda: function(event, context))
        # A plain decorator hides that the function inside is async.
        return await result if inspect.isawaitable(result) else result

    return handler
