import json
import os
import time


def lambda_handler(event, context):
    time.sleep(0.3)
    seen = {"path": event["rawPath"], "name": context.function_name, "pid": os.getpid()}
    return {"statusCode": 201, "cookies": ["a=1", "b=2"], "body": json.dumps(seen)}
