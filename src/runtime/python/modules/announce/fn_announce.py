import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fn_config import AnnouncementConfig

_PATH = "/_fn/announce/"
_TIMEOUT_SECONDS = 2


def announce(name: str, config: AnnouncementConfig) -> None:
    """Tells each waker that this pod takes calls. One that does not hear it learns it from Kubernetes, a second later."""
    if not os.path.exists(config["tokenFile"]):
        return
    with open(config["tokenFile"], encoding="ascii") as file:
        head = f"POST {_PATH}{name} HTTP/1.1\r\nhost: {config['host']}\r\nauthorization: Bearer {file.read()}\r\ncontent-length: 0\r\n\r\n"
    _in_thread(partial(_tell_all, config, head.encode()))


def _tell_all(config: AnnouncementConfig, request: bytes) -> None:
    # A name that is text would load the IDNA codec, which takes longer than all the rest.
    for family, _, _, _, address in socket.getaddrinfo(config["host"].encode(), config["port"], type=socket.SOCK_STREAM):
        _in_thread(partial(_tell, family, address, request))


def _tell(family: socket.AddressFamily, address: tuple[object, ...], request: bytes) -> None:
    with socket.socket(family) as connection:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect(address)
        connection.sendall(request)
        connection.recv(4096)


def _in_thread(work: Callable[[], None]) -> None:
    def run() -> None:
        with suppress(OSError):
            work()

    threading.Thread(target=run, daemon=True).start()
