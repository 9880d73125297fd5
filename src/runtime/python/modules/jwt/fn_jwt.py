"""Checks a token by RFC 7519, and gives the verdicts that `jose` gives in the Node runtime."""

import re
import time
from collections.abc import Mapping
from typing import cast

from cdk8s_fn import Caller
from fn_config import JwtConfig, RouteConfig
from fn_cookie import cookie_token
from fn_guard import INVALID_TOKEN, Guard, bearer_token, no_keys, unauthorized
from fn_jwk import ALGORITHMS, JsonObject, Key, from_base64url, parse_object
from fn_key_set import key_set_of
from fn_permissions import check_permission
from fn_refusal import Refusal

_CLOCK_SKEW_SECONDS = 5
_COMPACT = re.compile(r"([\w-]+)\.([\w-]+)\.([\w-]+)", re.ASCII)
_NOTICE_TYPE = re.compile(r"(application/)?(logout|secevent)\+jwt", re.IGNORECASE)


class JwtGuard(Guard):
    def __init__(self, config: JwtConfig, route: RouteConfig, max_concurrency: int | None) -> None:
        self._config = config
        self._route = route
        self._key_set = key_set_of(config, max_concurrency)

    async def check(self, headers: Mapping[str, str], body: bytes) -> Caller:
        cookie = self._config.get("cookie")
        if not (token := bearer_token(headers) or (cookie and cookie_token(cookie, self._route, headers))):
            or_cookie = f", or in the cookie {cookie}" if cookie else ""
            raise unauthorized(f'This route needs a token. Send it as "Authorization: Bearer TOKEN"{or_cookie}.', "Bearer")
        if not (parts := _COMPACT.fullmatch(token)):
            raise _not_signed()
        if not (keys := await self._key_set.current()):
            raise no_keys()
        try:
            header, claims = await self._verify(parts[1], parts[2], from_base64url(parts[3]), keys)
        except (ValueError, RecursionError):
            raise _not_signed() from None
        self._check_claims(claims)
        if _is_notice(header, claims):
            raise unauthorized("The token is a notice, such as that of a logout. Send an access token or an ID token.", INVALID_TOKEN)
        check_permission(self._config, claims)
        subject = claims.get("sub")
        return Caller(subject if isinstance(subject, str) else None, claims)

    async def _verify(self, encoded_header: str, encoded_claims: str, signature: bytes, keys: list[Key]) -> tuple[JsonObject, JsonObject]:
        header = parse_object(from_base64url(encoded_header))
        algorithm = header.get("alg")
        # No extension is understood, so none may be critical.
        if not isinstance(algorithm, str) or algorithm not in ALGORITHMS or "crit" in header:
            raise _not_signed()
        if not any(key.fits(algorithm, header.get("kid")) for key in keys):
            if not await self._key_set.refresh_for_unknown_key():
                message = "The token's key is not known, and the issuer's keys are being fetched. Try again shortly."
                raise Refusal(503, message, [("retry-after", "1")])
            keys = self._key_set.keys
        signed = f"{encoded_header}.{encoded_claims}".encode()
        if not any(key.fits(algorithm, header.get("kid")) and key.verifies(algorithm, signed, signature) for key in keys):
            raise _not_signed()
        return header, parse_object(from_base64url(encoded_claims))

    def _check_claims(self, claims: JsonObject) -> None:
        now = int(time.time())
        audience, expiry, start = claims.get("aud"), claims.get("exp"), claims.get("nbf", now)
        if claims.get("iss") != self._config["issuer"]:
            raise _wrong("iss")
        if not _is_number(claims.get("iat", now)):
            raise _wrong("iat")
        if not _is_number(start) or cast(float, start) > now + _CLOCK_SKEW_SECONDS:
            raise _wrong("nbf")
        if not _is_number(expiry):
            raise _wrong("exp")
        if cast(float, expiry) <= now - _CLOCK_SKEW_SECONDS:
            raise unauthorized("The token has expired.", INVALID_TOKEN)
        audiences = cast(list[object], audience) if isinstance(audience, list) else [audience]
        # Cognito's access tokens have no `aud`, and name their client instead.
        if self._config["audience"] not in (audiences if "aud" in claims else [claims.get("client_id")]):
            raise _wrong("aud")


def _is_notice(header: JsonObject, claims: JsonObject) -> bool:
    """An issuer signs its notices, such as that of a logout, with the same keys and for the same audience (RFC 8417)."""
    events, kind = claims.get("events"), header.get("typ")
    names_events = isinstance(events, dict) and any(":" in name for name in cast(JsonObject, events))
    return names_events or (isinstance(kind, str) and bool(_NOTICE_TYPE.fullmatch(kind)))


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _not_signed() -> Refusal:
    return unauthorized("The token is not a JWT that one of the issuer's keys has signed.", INVALID_TOKEN)


def _wrong(claim: str) -> Refusal:
    return unauthorized(f'The token\'s "{claim}" is missing or wrong.', INVALID_TOKEN)
