"""Only root could mount a volume at its path, so `open` and `os` are made to look for it in the container's folder."""

import builtins
import io
import json
import os
from collections.abc import Callable
from pathlib import PurePath

ONE_PATH = "access chmod listdir lstat mkdir open readlink remove rmdir scandir stat truncate unlink utime".split()
TWO_PATHS = ["link", "rename", "replace"]

_redirects = json.loads(os.environ.get("CDK8S_FN_REDIRECTS", '{"root": "", "paths": []}'))
ROOT: str = _redirects["root"]
FOLDERS: tuple[str, ...] = tuple(f"{path}/" for path in _redirects["paths"])


def redirect(value: object) -> object:
    path = f"{value}/" if isinstance(value, str | PurePath) else ""
    return f"{ROOT}{value}" if path.startswith(FOLDERS) and not path.startswith(f"{ROOT}/") else value


class Redirected:
    """An object, since a function would become a method of any class that keeps it, which a built-in does not."""

    def __init__(self, original: Callable[..., object], count: int) -> None:
        self._original = original
        self._count = count

    def __call__(self, *args: object, **options: object) -> object:
        return self._original(*map(redirect, args[: self._count]), *args[self._count :], **options)


for _module, _name in [(builtins, "open"), (io, "open"), *((os, name) for name in ONE_PATH + TWO_PATHS)]:
    setattr(_module, _name, Redirected(getattr(_module, _name), 2 if _name in TWO_PATHS else 1))
