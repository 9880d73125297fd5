from typing import cast

from fn_config import JwtConfig
from fn_jwk import JsonObject
from fn_refusal import Refusal

_INSUFFICIENT = 'Bearer error="insufficient_scope"'


def check_permission(config: JwtConfig, token: JsonObject) -> None:
    """Raises a refusal if the holder of a valid token may not use a route."""
    if "subjects" in config and not any(_covers_subject(subject, token.get("sub")) for subject in config["subjects"]):
        raise _not_allowed("sub")
    for name, allowed in config.get("claims", {}).items():
        if not any(text in allowed for text in _texts_of(token.get(name))):
            raise _not_allowed(name)
    granted: list[object] = []
    for value in (token.get("scope"), token.get("scp")):
        granted += value.split(" ") if isinstance(value, str) else cast(list[object], value) if isinstance(value, list) else []
    needed = config.get("scopes", [])
    if any(scope not in granted for scope in needed):
        challenge = f'{_INSUFFICIENT}, scope="{" ".join(needed)}"'
        raise Refusal(403, f"The token lacks a scope. This route needs: {' '.join(needed)}.", [("www-authenticate", challenge)])


def _covers_subject(pattern: str, subject: object) -> bool:
    return isinstance(subject, str) and (subject.startswith(pattern[:-1]) if pattern.endswith("*") else subject == pattern)


def _texts_of(claim: object) -> list[str]:
    values = cast(list[object], claim) if isinstance(claim, list) else [claim]
    return [value if isinstance(value, str) else str(value).lower() for value in values if isinstance(value, str | bool)]


def _not_allowed(claim: str) -> Refusal:
    """It does not say which values would do, as a stranger may be asking."""
    return Refusal(403, f'The token\'s "{claim}" is not one that this route allows.', [("www-authenticate", _INSUFFICIENT)])
