"""Waits for a network plugin that refuses a new pod until it has heard of it. The twin of shared/await-peers.ts."""

import os
import re
import socket
import time
from typing import Literal, NotRequired, TypedDict, cast

from fn_config import json_env
from fn_log import log


class GuardedPeer(TypedDict):
    host: str
    port: int
    openPort: NotRequired[int]


_PEERS_VARIABLE = "CDK8S_FN_PEERS"
_CLUSTER_ADDRESS = r"(?a)(?<![-.\w])((?:[-a-z0-9]{1,63}\.){2,3}svc(?:\.[-.a-z0-9]{1,253})?):(\d{1,5})\b"
_PATIENCE_SECONDS = 10
# Linux may report a refusal only once it has sent its packet again, after a second.
_FIRST_TRY_SECONDS = 2.5
_LATER_TRY_SECONDS = 0.2
_PAUSE_SECONDS = 0.05


def await_network() -> None:
    """Waits for the peers that synth knew of, and for those that the user's variables name, as a Secret's may."""
    # Outside a pod, the same names would mean other hosts.
    if not os.environ.get("KUBERNETES_SERVICE_HOST"):
        return
    known = cast(list[GuardedPeer], json_env(_PEERS_VARIABLE)) if os.environ.get(_PEERS_VARIABLE) else []
    named = [
        GuardedPeer(host=host, port=int(port))
        for name, value in os.environ.items()
        if ".svc" in value and not name.startswith("CDK8S_FN_")
        for host, port in re.findall(_CLUSTER_ADDRESS, value)
        if 0 < int(port) <= 65535
    ]
    if peer := _await_peers(known + named):
        log.warn("A Service refuses this pod. The code starts all the same", host=peer["host"], port=peer["port"])


def _await_peers(peers: list[GuardedPeer]) -> GuardedPeer | None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for peer in peers:
        if time.monotonic() > deadline:
            break
        host, port = peer["host"], peer["port"]
        # A plugin that drops packets does no harm, as TCP sends them again.
        if _knock(host, port, _FIRST_TRY_SECONDS) != "refused":
            continue
        if "openPort" in peer and _knock(host, peer["openPort"], _FIRST_TRY_SECONDS) == "refused":
            continue
        # These tries are short, so silence counts as a refusal.
        while _knock(host, port, _LATER_TRY_SECONDS) != "over":
            if time.monotonic() > deadline:
                return peer
            time.sleep(_PAUSE_SECONDS)
    return None


def _knock(host: str, port: int, seconds: float) -> Literal["refused", "silent", "over"]:
    """`over` is a success, or a failure that no policy causes, such as an unknown name."""
    try:
        socket.create_connection((host, port), seconds).close()
    except ConnectionRefusedError:
        return "refused"
    except TimeoutError:
        return "silent"
    except (OSError, UnicodeError):
        pass
    return "over"
