import json
import os
import sys
import time

ACTION = os.getenv("Http_X_Action")


def handle(req):
    if ACTION == "print":
        print("printed")
        print("complained", file=sys.stderr)
        return req.upper()
    if ACTION == "exit":
        sys.exit("leaving")
    if ACTION == "sleep":
        time.sleep(1000)
    return json.dumps([req, *(os.getenv(f"Http_{name}") for name in ("Method", "Path", "Query", "X_User_Name", "Proxy"))])
