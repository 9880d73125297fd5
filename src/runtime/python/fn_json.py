import dataclasses
import json.encoder
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date, time
from typing import cast

# `JSONEncoder.encode` takes longer to arrive at this than a small value takes to encode. Only CPython has it.
_make_encoder: Callable[..., Callable[[object, int], Iterable[str]]] | None = getattr(json.encoder, "c_make_encoder", None)


def encode_json(value: object) -> bytes:
    try:
        if _make_encoder:
            # The options of `_encoder`, in the order of Lib/json/encoder.py.
            encode = _make_encoder({}, _to_json_value, json.encoder.encode_basestring, None, ":", ",", False, False, False)
            text = "".join(encode(value, 0))
        else:
            text = _encoder.encode(value)
    except (TypeError, ValueError):
        _check(value, "", ())
        raise
    # UTF-8 cannot hold a lone surrogate, and Python's escape for one is also JSON's.
    return text.encode("utf-8", "backslashreplace")


def _to_json_value(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if _is_a(value, "decimal", "Decimal") or _is_a(value, "uuid", "UUID"):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"A {type(value).__name__} cannot be sent.")


def _is_a(value: object, module: str, name: str) -> bool:
    """Spares the start an import: whoever made such a value has loaded its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _check(value: object, path: str, parents: tuple[int, ...]) -> None:
    """Raises for the first part that JSON cannot hold, and says where it is. The encoder does not."""

    def problem(name: str) -> TypeError:
        place = f" at {path.removeprefix('.')}" if path else ""
        return TypeError(f"The {name}{place} cannot be sent. Use a string, bytes or a value that JSON can hold.")

    if isinstance(value, float) and not math.isfinite(value):
        raise problem(str(value)) from None
    if isinstance(value, str | int | float | None):
        return
    if id(value) in parents:
        raise problem("circular reference") from None
    parents = (*parents, id(value))
    if isinstance(value, dict):
        for key, part in cast(Mapping[object, object], value).items():
            if not isinstance(key, str | int | float | None):
                raise problem(f"key {key!r}") from None
            _check(part, f"{path}.{key}", parents)
    elif isinstance(value, list | tuple):
        for index, part in enumerate(cast(Iterable[object], value)):
            _check(part, f"{path}[{index}]", parents)
    else:
        try:
            converted = _to_json_value(value)
        except TypeError:
            raise problem(type(value).__name__) from None
        _check(converted, path, parents)


_encoder = json.JSONEncoder(default=_to_json_value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
