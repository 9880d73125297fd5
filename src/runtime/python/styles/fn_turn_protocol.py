"""The protocol of a workflow's turn. The names mirror src/contract/workflow-turn.ts and workflow.ts, which explain them."""

from typing import Literal, NotRequired, TypedDict

TURN_TYPE = "application/vnd.cdk8s-fn.turn+json"
MAX_TURN_BYTES = 24 * 1024 * 1024
TURN_MS = 30_000
HEARTBEAT_MS = 1000
LEASE_MS = 1000
MAX_CONFIRMATIONS = 3
MAX_VALUE_BYTES = 256 * 1024
MAX_NAME_LENGTH = 256
UNDO_PREFIX = "undo:"

Message = dict[str, object]
"""An `Operation`, a `RunError` or a `TurnEnding` that is to be sent. A field that is None is left out."""


class RunError(TypedDict):
    message: str
    type: NotRequired[str]
    status: NotRequired[int]


class Notice(TypedDict):
    type: Literal["open", "again", "done", "failed", "cancel"]
    name: str
    """A `cancel` has neither this nor `kind`."""
    kind: str
    attempt: NotRequired[int]
    value: NotRequired[str]
    error: NotRequired[RunError]


class Reporting(TypedDict):
    url: str
    token: str
    cursor: int
    openedAt: int


class RunEvent(TypedDict):
    attributes: dict[str, str]
    base64: str


class Turn(TypedDict):
    id: str
    version: int
    event: RunEvent
    uid: str
    notices: list[Notice]
    seen: NotRequired[int]
    followsBreak: NotRequired[bool]
    reporting: NotRequired[Reporting]


class Receipt(TypedDict):
    notices: list[Notice]
    cursor: int
    order: NotRequired[Literal["yield", "drop"]]


def turn_timeout_ms(step_timeout_ms: int) -> int:
    return TURN_MS + step_timeout_ms + 15_000


def message(**fields: object) -> Message:
    return {name: value for name, value in fields.items() if value is not None}
