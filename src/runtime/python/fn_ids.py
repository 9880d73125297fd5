import itertools
import os
import re

from fn_json import encode_json

_PROCESS_ID = os.urandom(6).hex()
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)

_calls = itertools.count(1)


def call_id(request_id: str = "") -> str:
    """The id that a proxy gave the request, if it is fit for a log, so that one search finds the lines of both."""
    return request_id if request_id and _REQUEST_ID.fullmatch(request_id) else f"{_PROCESS_ID}-{next(_calls)}"


def derived_id(parts: list[object]) -> str:
    import hashlib

    return hashlib.sha256(encode_json(parts)).hexdigest()[:32]
