import asyncio
import math
import time
from contextlib import suppress
from functools import cache
from typing import cast

from fn_config import JwtConfig
from fn_download import get_json
from fn_jwk import JsonObject, Key
from fn_log import log

_REFRESH_SECONDS = 5 * 60
# How long keys outlast an issuer that is down.
_MAX_AGE_SECONDS = 60 * 60
_RETRY_SECONDS = 1
# Anyone can send a token with an unknown key, and must not be able to flood the issuer that way.
_UNKNOWN_KEY_SECONDS = 5


class _WaitingRoom:
    """A call that waits for an issuer holds a slot. Anyone can cause such a wait, so those calls get a quarter of the slots."""

    def __init__(self, max_concurrency: int | None) -> None:
        self._free = math.inf if max_concurrency is None else math.ceil((max_concurrency - 1) / 4)

    async def wait_for(self, fetching: asyncio.Task[None] | None) -> bool:
        """False, at once, if there is no room to wait."""
        if fetching is None:
            return True
        if self._free <= 0:
            return False
        self._free -= 1
        try:
            await asyncio.shield(fetching)
        finally:
            self._free += 1
        return True


class KeySet:
    """An issuer's public keys, fetched when first needed and kept fresh."""

    def __init__(self, config: JwtConfig, room: _WaitingRoom) -> None:
        self.keys: list[Key] = []
        self._config = config
        self._issuer = config["issuer"]
        self._room = room
        self._is_failing = False
        self._fetched_at = self._tried_at = self._unknown_key_at = -math.inf
        self._fetching: asyncio.Task[None] | None = None

    async def current(self) -> list[Key]:
        """Empty if the keys cannot be had."""
        now = time.monotonic()
        if now - self._fetched_at > _MAX_AGE_SECONDS:
            self.keys = []
        is_due = not self.keys or now - self._fetched_at > _REFRESH_SECONDS
        if is_due and now - self._tried_at > _RETRY_SECONDS:
            self._refresh()
        if not self.keys and self._fetching:
            # A new pod's first calls all wait. Calls for an issuer that is down must not crowd out other routes.
            # The shield keeps one call's timeout from ending the fetch that others wait for.
            await (self._room.wait_for(self._fetching) if self._is_failing else asyncio.shield(self._fetching))
        return self.keys

    async def refresh_for_unknown_key(self) -> bool:
        """The issuer may have begun to sign with a new key. False if the call cannot wait to learn that."""
        if time.monotonic() - self._unknown_key_at > _UNKNOWN_KEY_SECONDS:
            self._unknown_key_at = time.monotonic()
            self._refresh()
        return await self._room.wait_for(self._fetching)

    def _refresh(self) -> None:
        self._fetching = self._fetching or asyncio.create_task(self._fetch())

    async def _fetch(self) -> None:
        try:
            # An issuer that has withdrawn every key is believed.
            self.keys = await self._download()
            if not self.keys:
                raise ValueError("the key set has no keys for signatures")
            self._fetched_at = time.monotonic()
            self._is_failing = False
        except Exception as error:
            self._is_failing = True
            log.error("The issuer's keys could not be fetched", issuer=self._issuer, reason=str(error))
        finally:
            self._tried_at = time.monotonic()
            self._fetching = None

    async def _download(self) -> list[Key]:
        url = self._config.get("jwksUrl") or await self._discover()
        if not isinstance(listed := (await get_json(url, self._config)).get("keys"), list):
            raise ValueError(f"{url} is not a JSON Web Key Set")
        keys: list[Key] = []
        for jwk in cast(list[object], listed):
            # A set may also have keys for encryption.
            with suppress(ValueError):
                if isinstance(jwk, dict):
                    keys.append(Key(cast(JsonObject, jwk)))
        return keys

    async def _discover(self) -> str:
        url = f"{self._issuer.removesuffix('/')}/.well-known/openid-configuration"
        found = await get_json(url, self._config)
        if found.get("issuer") != self._issuer:
            raise ValueError(f'{url} is for the issuer "{found.get("issuer")}"')
        keys_url = str(found.get("jwks_uri"))
        if not keys_url.startswith(("http://", "https://") if url.startswith("http:") else "https://"):
            raise ValueError(f"{url} has no https jwks_uri")
        return keys_url


_room_for = cache(_WaitingRoom)
_key_sets: dict[tuple[str | None, ...], KeySet] = {}


def key_set_of(config: JwtConfig, max_concurrency: int | None) -> KeySet:
    """Routes with one issuer share its keys, and all issuers share one waiting room."""
    source = (config["issuer"], config.get("jwksUrl"), config.get("certificateAuthority"), config.get("proxy"))
    return _key_sets.setdefault(source, KeySet(config, _room_for(max_concurrency)))
