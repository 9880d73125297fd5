import asyncio
import json

from cloudevents.core.v1.event import CloudEvent


def new():
    return Function()


class Function:
    is_ready = False

    def start(self, cfg):
        self.is_ready = "PATH" in cfg

    def stop(self):
        print("stopped")

    def ready(self):
        return self.is_ready, "as it says"

    async def handle(self, scope, receive, send):
        await getattr(self, dict(scope["headers"]).get(b"x-action", b"reply").decode())(scope, receive, send)

    async def reply(self, scope, receive, send):
        event = scope["event"]
        data = {"type": event.get_type(), "data": event.get_data(), "tenant": event.get_extension("tenant")}
        reply = CloudEvent(attributes={"type": "seen", "source": "/func", "id": f"re-{event.get_id()}"}, data=data)
        await (send.binary(reply) if scope["query_string"] == b"binary" else send(reply))

    async def echo(self, scope, receive, send):
        seen = [scope["method"], scope["path"], scope["query_string"].decode(), (await receive())["body"].hex()]
        await send({"type": "http.response.start", "status": 201, "headers": [[b"content-type", b"application/json"]]})
        await send({"type": "http.response.body", "body": json.dumps(seen).encode()})

    async def stream(self, scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": [[b"content-type", b"text/plain"]]})
        for piece in (b"a", b"b"):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})

    async def fail(self, scope, receive, send):
        raise RuntimeError("no good")

    async def silent(self, scope, receive, send):
        self.is_ready = False

    async def sleep(self, scope, receive, send):
        try:
            await asyncio.sleep(1000)
        finally:
            print("cancelled")
