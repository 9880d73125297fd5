"""What a credential is, by its name and by its form. The twin of src/rules/credentials.ts, whose patterns it reads."""

import json
import os
import re
from functools import cache
from typing import Any, Literal

from fn_memo import Memo

REDACTED = "REDACTED"
MAX_NAME_LENGTH = 200
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE}

Pattern = re.Pattern[str]
Suspicion = Literal["sure", "likely", "request"] | None

# It is read now, as a call may fail because no file can be opened. A pattern is compiled when it is first needed.
with open(os.path.join(os.path.dirname(__file__), "fn_credentials.json"), "rb") as _file:
    _SOURCES: dict[str, Any] = json.load(_file)


def _compile(literal: str) -> Pattern:
    """`literal` is as JavaScript writes it, with its flags after the last slash."""
    source, _, flags = literal[1:].rpartition("/")
    return re.compile(source, re.ASCII + sum(_FLAGS.get(flag, 0) for flag in flags))


@cache
def pattern(name: str) -> Pattern:
    return _compile(_SOURCES[name])


@cache
def _forms() -> list[Pattern]:
    return [_compile(form) for form in _SOURCES["forms"]]


@cache
def _assignments() -> list[tuple[Pattern, Pattern]]:
    return [(_compile(lead), _compile(value)) for lead, value in _SOURCES["quotedAssignments"] + _SOURCES["bareAssignments"]]


def _judge(name: str) -> Suspicion:
    spaced = re.sub("([a-z])([A-Z])", r"\1-\2", name[-MAX_NAME_LENGTH:]).lower()
    words = pattern("qualifiers").sub("", re.sub("[^a-z]+", "-", spaced).strip("-"))
    if pattern("harmlessName").search(words):
        return None
    if pattern("sureName").search(words):
        return "sure"
    if pattern("likelyName").search(words) and not pattern("aboutName").search(words):
        return "likely"
    # A header's case means nothing.
    return "request" if pattern("requestName").search(words) or pattern("requestName").search(name.lower()) else None


suspicions = Memo(_judge)
"""How strongly a name says that its value is a credential. `request` says so only of a header or a parameter."""


def looks_random(value: str) -> bool:
    return pattern("randomValue").search(value) is not None


def _is_named_credential(name: str, value: str) -> bool:
    is_named = suspicions[name] == "sure" or (suspicions[name] == "likely" and looks_random(value))
    return is_named and not (pattern("plainValue").search(value) or pattern("referenceValue").search(value))


def hide_credentials(text: str) -> str:
    """Replaces each credential, whether its form gives it away or the name before it. Every line keeps its number."""
    if not pattern("worthSearching").search(text):
        return text
    for form in _forms():
        text = form.sub(_hide_form, text)
    for lead, value in _assignments():
        text = _hide_assigned(text, lead, value)
    return text


def _hide_form(match: re.Match[str]) -> str:
    return match[1] + re.sub(r"[^\r\n]+", REDACTED, match[0][len(match[1]) :])


def _hide_assigned(text: str, lead: Pattern, value: Pattern) -> str:
    pieces: list[str] = []
    copied = read = 0
    for match in lead.finditer(text):
        if match.start() < read or suspicions[match[1]] is None:
            continue
        found = value.match(text, match.end())
        read = (found or match).end()
        if found and _is_named_credential(match[1], found[0]):
            pieces += (text[copied : match.end()], REDACTED)
            copied = read
    return "".join(pieces) + text[copied:]
