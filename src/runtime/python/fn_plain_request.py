import re

from fn_memo import Memo
from fn_payload import BINARY_TYPE, JSON_TYPE, media_type

# The headers that only a sender of events may set. Some frameworks read `_` as `-`.
_RESERVED = re.compile(r"^(?:ce|(?:x[-_])?cdk8s[-_]fn|x[-_]fission)[-_]", re.MULTILINE)

_has_reserved = Memo(lambda names: bool(_RESERVED.search(names)))
_is_structured = Memo(lambda content_type: media_type(content_type).startswith("application/cloudevents"))


def as_plain_request(headers: dict[str, str]) -> dict[str, str]:
    """A request's headers, less all by which code or an SDK would take it for an event."""
    if _has_reserved["\n".join(headers)]:
        headers = {name: value for name, value in headers.items() if not _RESERVED.match(name)}
    if "content-type" in headers and _is_structured[headers["content-type"]]:
        return headers | {"content-type": JSON_TYPE if media_type(headers["content-type"]).endswith("+json") else BINARY_TYPE}
    return headers
