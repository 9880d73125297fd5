from flask import Flask, make_response, request, stream_with_context
from gate import caller, gate, pieces

app = Flask(__name__)


@app.get("/users/<name>")
def user(name):
    return {"name": name, "q": request.args["q"]}


@app.post("/")
def echo():
    return {"body": request.json, "type": request.headers.get("ce-type")}


@app.post("/bytes")
def raw():
    return request.get_data()


@app.post("/form")
def form():
    photo = request.files["photo"]
    return {"title": request.form["title"], "filename": photo.filename, "size": len(photo.read())}


@app.get("/cookies")
def cookies():
    response = make_response("", {"Access-Control-Allow-Origin": "*"})
    response.set_cookie("a", "1")
    response.set_cookie("b", "2")
    return response


@app.get("/client")
def client():
    return {"address": request.remote_addr, "scheme": request.scheme}


@app.get("/caller")
def who():
    return caller(request.environ)


@app.get("/slow/<name>")
def slow(name):
    gate(name)
    return "done"


@app.get("/fail")
def fail():
    raise ValueError("broken")


@app.get("/stream/<name>")
def stream(name):
    return stream_with_context(pieces(name))


@app.post("/publish")
def publish():
    request.environ["cdk8s_fn.context"].publish("orders", type="placed", data=request.json)
    return "", 201


@app.get("/invoke")
def invoke():
    return request.environ["cdk8s_fn.context"].invoke("prices")
