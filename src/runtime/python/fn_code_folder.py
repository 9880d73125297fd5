import atexit
import base64
import json
import os
import zlib
from pathlib import Path

from fn_config import CODE_ARCHIVE_FILE, CODE_DIR, RuntimeEnv

_GZIP = 16 + zlib.MAX_WBITS


def open_code_folder() -> Path:
    """The folder that holds the user's files: the mount itself, or a temporary one if the mount holds an archive."""
    mount = Path(os.environ.get(RuntimeEnv.CODE_DIR) or CODE_DIR).absolute()
    archive = mount / CODE_ARCHIVE_FILE
    return _unpack(json.loads(zlib.decompress(archive.read_bytes(), _GZIP))) if archive.exists() else mount


def _unpack(archive: dict[str, dict[str, str]]) -> Path:
    # Most code is no archive, and the stock image compiles each module that is imported.
    import shutil
    import tempfile

    folder = Path(tempfile.mkdtemp(prefix="cdk8s-fn-")).resolve()
    # A pod's /tmp outlives its container, so each restart would add a copy. A forked child must leave it.
    owner = os.getpid()
    atexit.register(lambda: os.getpid() == owner and shutil.rmtree(folder, ignore_errors=True))
    for name, content in archive.items():
        path = (folder / name).resolve()
        if folder not in path.parents:
            raise ValueError(f'The code archive holds "{name}", which is outside the code folder.')
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content["text"].encode() if "text" in content else base64.b64decode(content["base64"]))
    return folder
