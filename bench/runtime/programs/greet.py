from cdk8s_fn import Context, Event


def handler(event: Event[dict[str, str]], context: Context) -> object:
    return {"greeting": f"Hello, {event.data['name']}"}


async def async_handler(event: Event[dict[str, str]], context: Context) -> object:
    return handler(event, context)
