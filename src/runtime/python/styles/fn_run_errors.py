import dis
import json
import traceback
from typing import cast

from cdk8s_fn import RunCancelled, StepError
from fn_redaction import Redaction
from fn_runs import to_run_value
from fn_turn_protocol import Message, RunError, message

_MAX_MESSAGE_LENGTH = 2000
_MAX_STACK_LENGTH = 4000
_BUGS = (
    *(TypeError, NameError, AttributeError, LookupError, ArithmeticError, AssertionError, ImportError, SyntaxError),
    *(RecursionError, NotImplementedError, OSError, UnicodeError, json.JSONDecodeError),
)
_RAISE = dis.opmap["RAISE_VARARGS"]
_STORED = "_cdk8s_fn_stored"

_redaction = Redaction()


class Misuse(TypeError):
    """A mistake in the use of `workflow`. It pauses the run, and no `except` sees it."""

    def __init__(self, text: str, step: str | None = None) -> None:
        super().__init__(text)
        self.step = step


def step_error(step: str, stored: RunError) -> StepError:
    error = StepError(stored["message"], step, stored.get("type", "Error"), stored.get("status"))
    setattr(error, _STORED, {**stored, "step": step})
    return error


def leaves_of(error: BaseException) -> list[BaseException]:
    """A `TaskGroup` wraps what its tasks raise."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in cast(BaseExceptionGroup[BaseException], error).exceptions for leaf in leaves_of(inner)]
    return [error]


def is_bug(error: BaseException) -> bool:
    """Whether the language has raised it, or it is of a class with which nobody says that a run has failed."""
    if isinstance(error, StepError | RunCancelled):
        return False
    if isinstance(error, _BUGS) or not isinstance(error, Exception):
        return True
    origin = error.__traceback__
    while origin and origin.tb_next:
        origin = origin.tb_next
    # This tells `int("x")` from `raise ValueError("Not approved")`.
    return origin is not None and origin.tb_frame.f_code.co_code[origin.tb_lasti] != _RAISE


def to_run_error(error: BaseException) -> Message:
    """It is stored and shown, so its credentials are redacted."""
    if stored := getattr(error, _STORED, None):
        return stored
    statuses = (getattr(error, name, None) for name in ("status", "status_code"))
    return message(
        type="TypeError" if isinstance(error, Misuse) else type(error).__name__,
        message=_redaction.of_text(str(error) or type(error).__name__)[:_MAX_MESSAGE_LENGTH],
        stack=_redaction.of_text("".join(traceback.format_exception(error)))[-_MAX_STACK_LENGTH:],
        step=error.step if isinstance(error, Misuse) else None,
        status=next((status for status in statuses if isinstance(status, int)), None),
    )


def storable(value: object, what: str, step: str | None = None) -> str | None:
    """`what` is such as `The result of "charge"`."""
    try:
        return to_run_value(value)
    except Exception as error:
        raise Misuse(f"{what} cannot be stored. {error}", step) from None
