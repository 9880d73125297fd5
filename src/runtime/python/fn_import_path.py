"""Decides which module a name leads to, as `python main.py` or `gunicorn shop.wsgi` would."""

import os
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from fn_log import log


def open_import_path(root: Path, entry: Path, packages: Path) -> Path:
    """Makes the code and its packages importable. Gives the folder at which the entry's own module name starts."""
    top = entry.parent
    while top != root and _is_package(top):
        top = top.parent
    sources = _installed_sources(root)
    own = list(dict.fromkeys([root, top, *sources]))
    folders = [str(folder) for folder in (*own, packages)]

    # After the standard library, which the runtime needs unshadowed, and before the image's packages.
    standard = (os.path.dirname(os.__file__), "lib-dynload")
    position = 1 + max((index for index, path in enumerate(sys.path) if path.endswith(standard)), default=len(sys.path))
    sys.path[position:position] = folders
    sys.meta_path.insert(0, _OwnTestPackage(folders))
    # Runs the packages' .pth files.
    site.addsitedir(str(packages))
    # Last, so that shop/celery.py does not hide the library that it imports.
    if entry.parent not in own:
        sys.path.append(str(entry.parent))

    for folder in own:
        _warn_of_hidden_modules(folder, entry)
    return top if top in sources and top != entry.parent else root


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _installed_sources(root: Path) -> list[Path]:
    """uv and Poetry install a project that can be built, so that the packages in its `src` can be imported."""
    project, sources = root / "pyproject.toml", root / "src"
    is_installed = sources.is_dir() and project.is_file() and b"[build-system]" in project.read_bytes()
    return [sources] if is_installed and not _is_package(sources) else []


class _OwnTestPackage:
    """Some installations of Python have its test suite, as `test`. That would hide the code's own, on those alone."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._folders) if name == "test" else None


def _warn_of_hidden_modules(folder: Path, entry: Path) -> None:
    for path in sorted(folder.iterdir()):
        name = path.name.removesuffix(".py")
        if name not in sys.stdlib_module_names or path == entry:
            continue
        if path.suffix == ".py" or any(path.glob("*.py")):
            kind = "file" if path.suffix else "folder"
            log.warn(f'"import {name}" gives the standard library\'s module, not {path.name}. Rename the {kind}.')
