"""The twin of src/rules/redaction.ts."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote, unquote_plus

from fn_credentials import REDACTED, hide_credentials, looks_random, pattern, suspicions

Found = dict[str, None]
"""Names, each once and in the order in which they were met."""


class Redaction:
    """Takes the credentials out of a request, a response or a message."""

    def __init__(self, names: Sequence[str] = (), routes: Iterable[str] = ()) -> None:
        """`names` are more names to leave out, in lower case. `routes` are patterns such as `/reset/{token}`."""
        self._names = names
        patterns = (route.removesuffix("/").split("/") for route in routes)
        self._patterns = [parts for parts in patterns if any(part.startswith("{") and self.covers(part[1:-1]) for part in parts)]

    def covers(self, name: str) -> bool:
        """Whether a header or a parameter of this name may be a credential."""
        return name.lower() in self._names or suspicions[name] is not None

    def covers_all(self, name: str) -> bool:
        """Whether a field is one whatever it holds."""
        return name.lower() in self._names or suspicions[name] == "sure"

    def covers_field(self, name: str, value: str) -> bool:
        """In data, a name such as `key` or `code` is too common to decide alone."""
        return value != "" and (self.covers_all(name) or (self.covers(name) and looks_random(value)))

    def of_text(self, text: str) -> str:
        if not pattern("worthSearching").search(text):
            return text
        shown = self._of_parameters(text, "textParameter", {})
        return hide_credentials(pattern("oneTimeLink").sub(rf"\1{REDACTED}", shown))

    def of_path(self, path: str) -> str:
        """A path with no query."""
        for parts in self._patterns:
            path = self._of_route(path, parts)
        return self.of_text(self._of_parameters(path, "urlParameter", {}) if ";" in path else path)

    def of_query(self, query: str, found: Found) -> str:
        """A query with no `?`, or a form. `found` gets the names of the parameters that it no longer shows."""
        return hide_credentials(self._of_parameters(f"?{query}", "urlParameter", found))[1:]

    def of_url(self, url: str) -> str:
        """A whole URL, or a path with its query."""
        origin, path, mark, query = pattern("urlParts").findall(url)[0]
        shown = origin + self.of_path(path) + mark + self.of_query(query, {})
        return pattern("urlUser").sub(rf"\1{REDACTED}", hide_credentials(shown))

    def of_headers(self, pairs: Iterable[tuple[str, str]], found: Found) -> dict[str, str]:
        """The names are in lower case. `found` gets those of the headers that were changed."""
        headers: dict[str, str] = {}
        for name, value in pairs:
            is_secret = self.covers(name)
            is_url = pattern("urlHeader").search(name) or "://" in value
            shown = REDACTED if is_secret else self.of_url(value) if is_url else self.of_text(value)
            if shown != value:
                found[name] = None
            headers[name] = f"{headers[name]}, {shown}" if name in headers and not is_secret else shown
        return headers

    def _of_parameters(self, text: str, pattern_name: str, found: Found) -> str:
        def replace(parameter: re.Match[str]) -> str:
            name = unquote_plus(parameter[2])
            if not self.covers(name) and not self._is_held_in(unquote_plus(parameter[3])):
                return parameter[0]
            found[name] = None
            return f"{parameter[1]}{parameter[2]}={REDACTED}"

        return pattern(pattern_name).sub(replace, text)

    def _is_held_in(self, value: str) -> bool:
        """A parameter may hold a URL, as in `?next=/in?token=x`. One level is enough, and keeps the time linear."""
        path = value.partition("?")[0]
        return (
            hide_credentials(value) != value
            or pattern("oneTimeLink").search(value) is not None
            or any(self._of_route(path, parts) != path for parts in self._patterns)
        )

    def _of_route(self, path: str, parts: Sequence[str]) -> str:
        segments = path.split("/")
        if len(segments) < len(parts):
            return path
        for index, part in enumerate(parts):
            if not part.startswith("{"):
                if unquote(segments[index]) != unquote(part):
                    return path
            elif segments[index] and self.covers(part[1:-1]):
                segments[index] = REDACTED
        return "/".join(segments)
