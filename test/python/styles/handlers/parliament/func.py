from parliament import Context, event


@event(event_type="seen")
def reply(context):
    return {"type": context.cloud_event["type"], "data": context.cloud_event.data}


def main(context: Context):
    if "cloud_event" in context.keys():
        return reply(context)
    return {"share": 1 / int(context.request.args["n"])}, 201
