"""func's older Python handlers, `main(context)`, and the package `parliament` that they import."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

from cdk8s_fn import Response
from fn_cloud_event import FIRST_API, MOVED_FIRST_API, AnyEvent, event_maker, incoming_attributes, to_binary
from fn_config import RuntimeConfig
from fn_flask import open_flask
from fn_load import Entry
from fn_platform import PlatformAdapter, PlatformCall
from fn_stand_in import install

Main = Callable[..., object]


class Context(Mapping[str, object]):
    """As a mapping, it has the members that are set."""

    def __init__(self, req: object, cloud_event: object = None) -> None:
        self.request = req
        self.cloud_event = cloud_event

    def __getitem__(self, name: str) -> object:
        return self._members()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members())

    def __len__(self) -> int:
        return len(self._members())

    def _members(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}


def adapt_main(config: RuntimeConfig, entry: Entry) -> PlatformAdapter:
    run_view = open_flask(entry.folder)
    make_event = event_maker(FIRST_API, MOVED_FIRST_API)

    def event(
        main: Main | None = None, *, event_type: str = "parliament.response", event_source: str = "/parliament/function"
    ) -> Main:
        if main is None:
            return functools.partial(event, event_type=event_type, event_source=event_source)

        @functools.wraps(main)
        def replying(context: Context) -> object:
            result = main(context)
            return result if isinstance(result, AnyEvent) else make_event({"type": event_type, "source": event_source}, result)

        return replying

    install("parliament", {"Context": Context, "event": event}, "Remove that import.")
    main = entry.load("context")

    async def platform(call: PlatformCall) -> Response:
        def view(request: Any) -> object:
            incoming = make_event(incoming_attributes(call), call.event.data) if call.is_event else None
            try:
                result = main(Context(request, incoming))
            except Exception as error:
                call.log_failure(error)
                return f"Function raised {error}", 500
            if not isinstance(result, AnyEvent):
                return result
            reply = to_binary(result)
            return sys.modules["flask"].Response(reply.body, headers=cast(object, reply.headers))

        return await run_view(call.http, view)

    return PlatformAdapter(config, platform)
