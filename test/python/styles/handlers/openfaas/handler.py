from .notes import NOTE


def echo(event, context):
    seen = {"body": event.body.hex(), "method": event.method, "path": event.path, "x": event.query.getlist("x")}
    seen |= {"user": event.headers.get("x-user-name"), "names": list(dict(event.headers)), "hasHost": bool(context.hostname)}
    return {"statusCode": 201, "body": seen, "headers": {"X-Made": "a"}}


ACTIONS = {
    "echo": echo,
    "text": lambda event, context: {"body": NOTE},
    "list": lambda event, context: {"body": ["a"], "headers": [("Content-Type", "text/plain")]},
    "bytes": lambda event, context: {"body": b"\x00\xff", "headers": {"Content-type": "application/octet-stream"}},
    "nothing": lambda event, context: None,
    "tuple": lambda event, context: ("gone", 410),
    "raise": lambda event, context: 1 / 0,
}


def handle(event, context):
    return ACTIONS[event.headers.get("X-Action", "echo")](event, context)
