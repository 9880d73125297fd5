import json
import os
import time
from urllib.request import Request, urlopen

from cdk8s_fn import Context, Event

DATA = {"name": "Ada", "items": [1, 2, 3]}


def plain() -> dict[str, str]:
    with urlopen(Request(os.environ["GREET_URL"], json.dumps(DATA).encode(), {"content-type": "application/json"})) as response:
        return json.load(response)


def handler(event: Event[dict[str, str]], context: Context) -> object:
    """Calls for a second, and answers with how many calls that was."""
    if "way" not in event.data:
        return {"greeting": f"Hello, {event.data['name']}"}
    ends_at = time.monotonic() + 1
    calls = 0
    while time.monotonic() < ends_at:
        answer = context.invoke("greet", DATA) if event.data["way"] == "invoke" else plain()
        if answer["greeting"] != "Hello, Ada":
            raise ValueError("The answer was wrong.")
        calls += 1
    return calls
