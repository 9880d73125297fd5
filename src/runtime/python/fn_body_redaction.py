"""The twin of src/rules/body-redaction.ts. A body is scanned and not parsed, as it may have been cut, or be malformed."""

import json
import re
from base64 import b64decode, b64encode

from fn_credentials import MAX_NAME_LENGTH, REDACTED, pattern
from fn_redaction import Found, Redaction


def redact_body(redaction: Redaction, body: bytes, content_type: str, found: Found) -> bytes:
    """`found` gets the names of the fields that the result no longer shows."""
    # Latin-1 gives each byte back, and every pattern is ASCII.
    return _redact_content(redaction, body.decode("latin-1"), content_type, found).encode("latin-1")


def _redact_content(redaction: Redaction, text: str, content_type: str, found: Found) -> str:
    if boundary := pattern("boundary").search(content_type):
        delimiter = f"--{boundary[1]}"
        return delimiter.join(_redact_part(redaction, part, found) for part in text.split(delimiter))
    # Senders often give JSON another type: curl calls it a form.
    if pattern("jsonStart").search(text):
        return pattern("jsonToken").sub(_JsonScanner(redaction, found).redact, text)
    return redaction.of_query(text, found) if "urlencoded" in content_type.lower() else redaction.of_text(text)


def _redact_part(redaction: Redaction, part: str, found: Found) -> str:
    head, name = match.group(0, 1) if (match := pattern("partHead").search(part)) else ("", "")
    content = part[len(head) :].removesuffix("\r\n")
    end = part[len(head) + len(content) :]
    if not content or not redaction.covers(name):
        return head + _redact_content(redaction, content, "", found) + end
    found[name] = None
    return head + REDACTED + end


class _JsonScanner:
    def __init__(self, redaction: Redaction, found: Found) -> None:
        self._redaction = redaction
        self._found = found
        # For each open bracket: the name of the field that it starts, and the credential that it is part of.
        self._open: list[tuple[str, str | None]] = []
        self._name = self._last_value = ""
        # Of the CloudEvent that is being scanned, whose data is searched as the body of a request would be.
        self._data_type: str | None = None

    def redact(self, match: re.Match[str]) -> str:
        token, content, end = match.group(0, 1, 2)
        within = self._open[-1][1] if self._open else None
        if token in ("{", "["):
            self._open.append((self._name, within or (self._name if self._redaction.covers_all(self._name) else None)))
        elif token in ("}", "]"):
            self._name = self._open.pop()[0] if self._open else ""
            self._data_type = None
        elif content is not None and end.endswith(":"):
            is_pair = content == "value" and self._name in ("name", "key")
            self._name = (self._last_value if is_pair else _decode(content))[-MAX_NAME_LENGTH:]
        else:
            self._last_value = value = token if content is None else _decode(content)
            closing = '"' if content is None or end == '"' else ""
            credential = within or (self._name if self._redaction.covers_field(self._name, value) else None)
            if credential and value:
                self._found[credential] = None
                return f'"{REDACTED}{closing}'
            shown = self._redact_value(value)
            if shown != value:
                return json.dumps(shown, ensure_ascii=False)[:-1] + closing
        return token

    def _redact_value(self, value: str) -> str:
        if self._name == "datacontenttype":
            self._data_type = value
        elif self._name == "data_base64":
            return self._redact_encoded(value)
        elif self._name == "data" and self._data_type is not None:
            return _redact_content(self._redaction, value, self._data_type, self._found)
        return self._redaction.of_text(value)

    def _redact_encoded(self, base64: str) -> str:
        """The data of a structured CloudEvent. A cut may have left its last group of four incomplete."""
        if not pattern("base64").fullmatch(base64):
            return self._redaction.of_text(base64)
        data = b64decode(base64[: len(base64) - len(base64) % 4]).decode("latin-1")
        shown = _redact_content(self._redaction, data, self._data_type or "", self._found)
        return base64 if shown == data else b64encode(shown.encode("latin-1")).decode()


def _decode(content: str) -> str:
    """Gives the string's UTF-8 as Latin-1, as the rest of the body is."""
    if "\\" not in content:
        return content
    try:
        return json.loads(f'"{content}"'.encode("latin-1").decode(errors="replace")).encode(errors="replace").decode("latin-1")
    except ValueError:
        return content
