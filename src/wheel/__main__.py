"""The command `cdk8s-fn` of the wheel, which becomes Node running the packaged command line.

The script that jsii generates stays its parent, and kills it a moment after Ctrl-C. An apply could then not free its lock.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from importlib import metadata
from pathlib import Path
from typing import NoReturn

# Each has one name in PyPI and npm. `dev` loads the constructs to package an edited handler, and they need the others.
PACKAGES = ("cdk8s-fn", "cdk8s", "cdk8s-plus-27", "constructs")


def main() -> NoReturn:
    node = shutil.which(os.environ.get("JSII_NODE", "node"))
    if node is None:
        _fail("cdk8s-fn needs Node 20.19 or later, as cdk8s does. Install it from https://nodejs.org, and put it on PATH.")
    command = [node, str(_unpacked() / "node_modules/cdk8s-fn/dist/cli/main.js"), *sys.argv[1:]]
    _put_environment_on_path()
    if os.name != "nt":
        os.execv(node, command)
    # Windows cannot replace a process, and sends Ctrl-C to both.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(subprocess.call(command))


def _unpacked() -> Path:
    """The folder with the npm packages that the wheels hold. Each set of versions is unpacked once."""
    tarballs = {name: _tarball_of(name) for name in PACKAGES}
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in tarballs.values())).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "cdk8s-fn" / "command"
    folder = cache / digest[:16]
    try:
        if not folder.is_dir():
            _unpack(tarballs, folder)
    except OSError as error:
        # Another run may have come first.
        if not folder.is_dir():
            _fail(f"Cannot unpack the command into {cache}: {error}. Set XDG_CACHE_HOME to a folder that you can write.")
    return folder


def _tarball_of(name: str) -> Path:
    for file in metadata.files(name) or []:
        if file.name.endswith(".jsii.tgz"):
            return Path(file.locate())
    _fail(f"The package {name} is incomplete. Run: pip install --force-reinstall {name}")


def _unpack(tarballs: dict[str, Path], folder: Path) -> None:
    """The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        modules = Path(scratch, "whole", "node_modules")
        modules.mkdir(parents=True)
        for name, path in tarballs.items():
            with tarfile.open(path) as tarball:
                # Early releases of Python 3.10 and 3.11 have no filters.
                tarball.extraction_filter = getattr(tarfile, "data_filter", None)
                tarball.extractall(scratch)
            Path(scratch, "package").rename(modules / name)
        # `init` and `import` give a new project the package from wherever this copy came.
        shutil.copy(tarballs["cdk8s-fn"], modules.with_name("cdk8s-fn.tgz"))
        modules.with_name("package.json").write_text('{ "dependencies": { "cdk8s-fn": "file:cdk8s-fn.tgz" } }')
        modules.parent.rename(folder)


def _put_environment_on_path() -> None:
    """So that `app: python main.py` finds the constructs when no virtual environment is activated."""
    if sys.prefix != sys.base_prefix and "VIRTUAL_ENV" not in os.environ:
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    # For `diff`, 1 means that there are changes.
    sys.exit(2 if sys.argv[1:2] == ["diff"] else 1)


if __name__ == "__main__":
    main()
