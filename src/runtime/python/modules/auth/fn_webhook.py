"""Each scheme is HMAC-SHA256 of a prefix and the body."""

import base64
import binascii
import hmac
import re
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from cdk8s_fn import Caller
from fn_guard import Guard, no_keys, unauthorized
from fn_mounted_secret import MountedSecret

_MAX_SKEW_SECONDS = 300
_MALFORMED = 'is not "whsec_" and then base64, so it lets nobody in. Store it as the sender shows it.'


class _Signed(NamedTuple):
    """What a request says of its own signature."""

    prefix: str
    time: str | None
    """In seconds. None in a scheme that signs no time."""
    signatures: list[str]


def _values_after(label: str, items: list[str]) -> list[str]:
    return [item.removeprefix(label) for item in items if item.startswith(label)]


def _read_github(value: str, _headers: Mapping[str, str]) -> _Signed:
    return _Signed("", None, _values_after("sha256=", [value]))


def _read_stripe(value: str, _headers: Mapping[str, str]) -> _Signed:
    sent = next(iter(_values_after("t=", value.split(","))), "")
    return _Signed(f"{sent}.", sent, _values_after("v1=", value.split(",")))


def _read_slack(value: str, headers: Mapping[str, str]) -> _Signed:
    sent = headers.get("x-slack-request-timestamp", "")
    return _Signed(f"v0:{sent}:", sent, _values_after("v0=", [value]))


def _read_standard(value: str, headers: Mapping[str, str]) -> _Signed:
    message, sent = (headers.get(f"webhook-{name}", headers.get(f"svix-{name}", "")) for name in ("id", "timestamp"))
    return _Signed(f"{message}.{sent}.", sent, _values_after("v1,", value.split(" ")))


def _standard_key(secret: bytes) -> bytes:
    # Supabase shows a secret with the version of its signatures in front.
    encoded = re.sub(rb"^(v1,)?whsec_", b"", secret).rstrip(b"=")
    try:
        return base64.b64decode(encoded + b"=" * (-len(encoded) % 4), validate=True)
    except binascii.Error:
        return b""


class _Scheme(NamedTuple):
    header: str
    read: Callable[[str, Mapping[str, str]], _Signed]
    encode: Callable[[bytes], bytes] = binascii.hexlify
    key_of: Callable[[bytes], bytes] = bytes
    alias: str | None = None
    """Another name of `header`."""


_SCHEMES = {
    "github": _Scheme("x-hub-signature-256", _read_github),
    "stripe": _Scheme("stripe-signature", _read_stripe),
    "slack": _Scheme("x-slack-signature", _read_slack),
    "standard": _Scheme("webhook-signature", _read_standard, base64.b64encode, _standard_key, "svix-signature"),
}


class WebhookGuard(Guard):
    reads_body = True

    def __init__(self, scheme: str, secret: str) -> None:
        self._scheme = _SCHEMES[scheme]
        self._mounted = MountedSecret(secret, lambda name, value: (name, key) if (key := self._scheme.key_of(value)) else _MALFORMED)

    async def check(self, headers: Mapping[str, str], body: bytes) -> Caller:
        if not (keys := self._mounted.current()):
            raise no_keys()
        if not (value := headers.get(self._scheme.header) or (self._scheme.alias and headers.get(self._scheme.alias))):
            raise unauthorized(f"This route needs a signature in {self._scheme.header}.")
        signed = self._scheme.read(value, headers)
        if signed.time is not None and not _is_recent(signed.time):
            raise unauthorized("The signature's time is missing, or more than 5 minutes from now.")
        for subject, key in keys.items():
            mac = hmac.new(key, signed.prefix.encode("latin-1"), "sha256")
            mac.update(body)
            expected = self._scheme.encode(mac.digest())
            if any(hmac.compare_digest(given.encode("latin-1"), expected) for given in signed.signatures):
                return Caller(subject, {})
        raise unauthorized("The signature does not match the body.")


def _is_recent(sent: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,12}", sent)) and abs(time.time() - int(sent)) <= _MAX_SKEW_SECONDS
