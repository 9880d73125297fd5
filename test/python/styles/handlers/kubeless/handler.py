import bottle


def echo(event, context, request):
    seen = {name: repr(value) for name, value in event.items() if name != "extensions"}
    print(seen["event-type"], seen["data"])
    return {"event": seen, "context": context, "query": [request.query.a, request.query.getall("a"), request.query.other]}


def upload(event, context, request):
    file = request.files.get("file")
    return f"{request.forms.get('title')} {file.filename} {file.file.read().hex()}"


ACTIONS = {
    "echo": echo,
    "upload": upload,
    "text": lambda *_: ["hel", "lo"],
    "nothing": lambda *_: None,
    "response": lambda *_: bottle.HTTPResponse({"made": True}, status=201, headers={"X-Made": "a"}),
    "abort": lambda *_: bottle.abort(403, "not yours"),
    "number": lambda *_: 42,
}


def handler(event, context):
    request = event["extensions"]["request"]
    return ACTIONS[request.get_header("x-action", "echo")](event, context, request)


def bare():
    return "no arguments"


def old(context):
    return context.json
