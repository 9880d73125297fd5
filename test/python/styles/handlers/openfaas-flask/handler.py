from flask import request


def handle(req):
    return repr(req), 201, {"X-Method": request.method}
