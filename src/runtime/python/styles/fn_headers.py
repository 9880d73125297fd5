from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import cast

HeaderSource = Mapping[str, object] | Iterable[tuple[str, object]]


class Headers:
    """Werkzeug's headers: a list of pairs that is also looked up by name, in any case."""

    def __init__(self, source: HeaderSource | None = None) -> None:
        self._pairs: list[tuple[str, str]] = []
        self.extend(source or ())

    def __getitem__(self, name: str) -> str:
        if values := self.getlist(name):
            return values[0]
        raise KeyError(name)

    def __setitem__(self, name: str, value: object) -> None:
        self.set(name, value)

    def __delitem__(self, name: str) -> None:
        self.remove(name)

    def __contains__(self, name: str) -> bool:
        return bool(self.getlist(name))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def __str__(self) -> str:
        return "".join(f"{name}: {value}\r\n" for name, value in self._pairs) + "\r\n"

    def get(self, key: str, default: object = None, type: Callable[[str], object] = str) -> object:
        try:
            return type(self[key])
        except (KeyError, ValueError):
            return default

    def getlist(self, name: str) -> list[str]:
        # WSGI cannot tell the two apart, so handlers use either.
        wanted = name.lower().replace("_", "-")
        return [value for key, value in self._pairs if key.lower().replace("_", "-") == wanted]

    def keys(self) -> list[str]:
        return [name for name, _ in self._pairs]

    def values(self) -> list[str]:
        return [value for _, value in self._pairs]

    def items(self) -> list[tuple[str, str]]:
        return list(self._pairs)

    to_wsgi_list = items

    def add(self, name: str, value: object) -> None:
        values = cast(Iterable[object], value) if isinstance(value, list | tuple) else [value]
        self._pairs += [(name, str(one)) for one in values]

    def remove(self, name: str) -> None:
        self._pairs = [pair for pair in self._pairs if pair[0].lower() != name.lower()]

    def set(self, name: str, value: object) -> None:
        self.remove(name)
        self.add(name, value)

    def extend(self, source: HeaderSource) -> None:
        for name, value in cast(Mapping[str, object], source).items() if isinstance(source, Mapping) else source:
            self.add(name, value)

    def update(self, source: HeaderSource) -> None:
        newer = Headers(source)
        for name in newer.keys():
            self.remove(name)
        self.extend(newer)


def request_headers(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """With their names as a WSGI framework gives them."""
    return [(name.title(), value) for name, value in headers.items()]
