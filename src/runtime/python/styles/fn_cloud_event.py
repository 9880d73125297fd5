"""Events as the package `cloudevents` has them: its own if the pod has it, and otherwise a stand-in."""

import base64
import importlib
import json
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any, Protocol, runtime_checkable

from cdk8s_fn import Response
from fn_log import timestamp
from fn_outgoing_event import event_headers
from fn_payload import BINARY_TYPE, JSON_TYPE, is_json_type, media_type
from fn_platform import PlatformCall, attributes_of
from fn_stand_in import install, is_installed

FIRST_API = "cloudevents.http"
MOVED_FIRST_API = "cloudevents.v1.http"
SECOND_API = "cloudevents.core.v1.event"


@runtime_checkable
class AnyEvent(Protocol):
    """What the stand-in and both of the package's APIs have in common."""

    def get_attributes(self) -> Mapping[str, object]: ...
    def get_data(self) -> object: ...


class CloudEvent:
    """Has both APIs: `event["type"]` and `event.data`, and `event.get_type()` and `event.get_data()`."""

    def __init__(self, attributes: Mapping[str, object], data: object = None) -> None:
        if not attributes.get("type") or not attributes.get("source"):
            raise ValueError("A CloudEvent needs a type and a source. Set both.")
        self._attributes: dict[str, object] = {"specversion": "1.0", "id": str(uuid.uuid4()), "time": timestamp(), **attributes}
        self.data = data

    def __getitem__(self, name: str) -> object:
        return self._attributes[name]

    def __setitem__(self, name: str, value: object) -> None:
        self._attributes[name] = value

    def __iter__(self) -> Iterator[str]:
        return iter(self._attributes)

    def __repr__(self) -> str:
        return str({"attributes": self._attributes, "data": self.data})

    def __getattr__(self, name: str) -> Callable[[], object]:
        if name in (
            "get_id",
            "get_type",
            "get_source",
            "get_specversion",
            "get_subject",
            "get_datacontenttype",
            "get_dataschema",
        ):
            return lambda: self.get(name.removeprefix("get_"))
        raise AttributeError(f'The stand-in for CloudEvent has no "{name}". Add cloudevents to requirements.txt.')

    def get(self, key: str, default: object = None) -> object:
        return self._attributes.get(key, default)

    def get_extension(self, extension_name: str) -> object:
        return self.get(extension_name)

    def get_time(self) -> object:
        time = self.get("time")
        return datetime.fromisoformat(time) if isinstance(time, str) else time

    def get_attributes(self) -> Mapping[str, object]:
        return self._attributes

    def get_data(self) -> object:
        return self.data


def open_cloudevents() -> None:
    """Call it when the code's packages are on the path, and before the code is imported."""
    if not is_installed("cloudevents"):
        for name in (FIRST_API, SECOND_API):
            install(name, {"CloudEvent": CloudEvent}, "Add cloudevents to requirements.txt.")


def event_maker(*apis: str) -> Callable[[Mapping[str, object], object], Any]:
    """Makes events with the first of these modules that the installed version has."""
    for api in apis:
        try:
            made = importlib.import_module(api).CloudEvent
        except ModuleNotFoundError:
            continue
        wants_datetime = api == SECOND_API and made is not CloudEvent
        return lambda attributes, data: made(_with_datetime(attributes) if wants_datetime else dict(attributes), data)
    return CloudEvent


def incoming_attributes(call: PlatformCall) -> dict[str, str]:
    content_type = call.event.data_content_type
    return attributes_of(call.event) | ({"datacontenttype": content_type} if content_type else {})


def to_binary(event: AnyEvent, status: int = 200) -> Response:
    attributes, data = _text_attributes(event), event.get_data()
    content_type = str(attributes.pop("datacontenttype", BINARY_TYPE if isinstance(data, bytes) else JSON_TYPE))
    is_ready = data is None or isinstance(data, bytes) or (isinstance(data, str) and not is_json_type(media_type(content_type)))
    return Response(
        data if is_ready else json.dumps(data),
        status=status,
        headers=[("content-type", content_type), *event_headers(attributes)],
    )


def to_structured(event: AnyEvent, status: int = 200) -> Response:
    envelope, data = _text_attributes(event), event.get_data()
    if data is not None:
        envelope |= {"data_base64": base64.b64encode(data).decode()} if isinstance(data, bytes) else {"data": data}
    return Response(json.dumps(envelope), status=status, headers={"content-type": "application/cloudevents+json"})


def _text_attributes(event: AnyEvent) -> dict[str, object]:
    attributes = event.get_attributes().items()
    return {name: value.isoformat() if isinstance(value, datetime) else value for name, value in attributes if value is not None}


def _with_datetime(attributes: Mapping[str, object]) -> dict[str, object]:
    time = attributes.get("time")
    return {**attributes, **({"time": datetime.fromisoformat(time)} if isinstance(time, str) else {})}
