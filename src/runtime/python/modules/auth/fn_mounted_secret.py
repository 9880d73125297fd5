import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from fn_config import AUTH_DIR, RuntimeEnv
from fn_log import log

K = TypeVar("K")
V = TypeVar("V")

_MAX_AGE_SECONDS = 1
# A shorter API key or signing secret could be guessed, or was never meant as one.
_MIN_KEY_LENGTH = 16
_TOO_SHORT = f"has under {_MIN_KEY_LENGTH} characters, so it lets nobody in. Give it a longer value."


class MountedSecret(Generic[K, V]):
    """The values of a Secret. It follows the kubelet's updates, so that a rotation needs no restart."""

    def __init__(self, name: str, index: Callable[[str, bytes], tuple[K, V] | str]) -> None:
        """`index` makes the entry for one key and its value. For a value of no use, it says what is wrong."""
        self._name = name
        self._index = index
        self._folder = Path(os.environ.get(RuntimeEnv.AUTH_DIR) or AUTH_DIR, name)
        self._values: dict[K, V] = {}
        self._read_at = -math.inf
        self._was_empty = False
        self._reported: set[str] = set()
        self.current()

    def current(self) -> dict[K, V]:
        now = time.monotonic()
        if now - self._read_at < _MAX_AGE_SECONDS:
            return self._values
        self._read_at = now
        self._values = dict(self._read())
        if not self._values and not self._was_empty:
            log.error(f'The Secret "{self._name}" is missing or has no usable value, so its routes answer 503. Give it a key.')
        self._was_empty = not self._values
        return self._values

    def _read(self) -> Iterator[tuple[K, V]]:
        """What cannot be read, such as a key that has just been removed, lets nobody in."""
        keys: list[str] = []
        with suppress(OSError):
            # The kubelet's own entries start with two dots.
            keys = sorted(key for key in os.listdir(self._folder) if not key.startswith(".."))
        for key in keys:
            with suppress(OSError):
                # `echo` and editors end a file with a line break.
                value = (self._folder / key).read_bytes().strip(b" \t\r\n")
                entry = _TOO_SHORT if len(value) < _MIN_KEY_LENGTH else self._index(key, value)
                if isinstance(entry, str):
                    self._report(f'The key "{key}" of the Secret "{self._name}" {entry}')
                else:
                    yield entry

    def _report(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            log.warn(problem)
