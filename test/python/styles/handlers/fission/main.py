from datetime import datetime

from flask import Response, abort, current_app, g, jsonify, make_response, redirect, request, stream_with_context


def echo():
    router = [request.headers.get(f"X-Fission-{name}") for name in ("Full-Url", "Params-user_id", "Timer-Name")]
    seen = {"method": request.method, "path": request.path, "n": request.args.get("n", 0, type=int), "router": router}
    seen |= {"json": request.get_json(silent=True), "form": request.form.to_dict(flat=False), "cookies": request.cookies}
    current_app.logger.info("%s %s", router[2], seen["json"])
    return seen


def upload():
    file = request.files["file"]
    return [request.form["title"], file.filename, file.content_type, file.read().hex()]


def made():
    g.word = "made"
    response = make_response(g.word, 201)
    response.headers["X-Made"] = "a"
    response.set_cookie("a", "b")
    return response


def stream():
    def pieces():
        yield "a "
        yield request.method

    return Response(stream_with_context(pieces()), mimetype="text/plain")


ACTIONS = {
    "echo": echo,
    "upload": upload,
    "made": made,
    "stream": stream,
    "text": lambda: request.get_data(as_text=True).upper(),
    "jsonify": lambda: (jsonify(b="é", a=datetime(2020, 1, 2)), {"Content-Type": "text/plain"}),
    "json": lambda: request.json,
    "required": lambda: request.args["name"],
    "abort": lambda: abort(403, "not <yours>"),
    "redirect": lambda: redirect("/elsewhere"),
    "nothing": lambda: None,
}


def main():
    return ACTIONS[request.headers.get("x-action", "echo")]()
