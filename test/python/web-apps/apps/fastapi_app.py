from contextlib import asynccontextmanager

from fastapi import BackgroundTasks, FastAPI, Form, Header, Request, Response, UploadFile
from fastapi.responses import PlainTextResponse, StreamingResponse
from gate import caller, gate, pieces


@asynccontextmanager
async def lifespan(_):
    yield {"alias": "orders"}
    print("closed")


app = FastAPI(lifespan=lifespan)


@app.api_route("/users/{name}", methods=["GET", "HEAD"])
async def user(name: str, q: str):
    return {"name": name, "q": q}


@app.post("/")
def echo(body: dict, ce_type: str | None = Header(None)):
    return {"body": body, "type": ce_type}


@app.post("/bytes")
async def raw(request: Request):
    return Response(await request.body())


@app.post("/form")
def form(photo: UploadFile, title: str = Form()):
    return {"title": title, "filename": photo.filename, "size": photo.size}


@app.get("/cookies")
def cookies(response: Response):
    response.set_cookie("a", "1")
    response.set_cookie("b", "2")
    response.headers["access-control-allow-origin"] = "*"


@app.get("/client")
def client(request: Request):
    return {"address": request.client.host, "scheme": request.url.scheme}


@app.get("/caller")
def who(request: Request):
    return caller(request.scope)


@app.get("/slow/{name}", response_class=PlainTextResponse)
def slow(name: str):
    gate(name)
    return "done"


@app.get("/later/{name}", response_class=PlainTextResponse)
def later(name: str, tasks: BackgroundTasks):
    tasks.add_task(gate, name)
    tasks.add_task(print, "finished later")
    return "accepted"


@app.get("/fail")
def fail():
    raise ValueError("broken")


@app.get("/stream/{name}")
def stream(name: str):
    return StreamingResponse(pieces(name))


@app.post("/publish", status_code=201)
async def publish(request: Request):
    await request.scope["cdk8s_fn.context"].publish(request.state.alias, type="placed", data=await request.json())


@app.get("/invoke")
async def invoke(request: Request):
    return Response(await request.scope["cdk8s_fn.context"].invoke("prices"))


@app.get("/careless/{alias}", response_class=PlainTextResponse)
async def careless(alias: str, request: Request):
    request.scope["cdk8s_fn.context"].publish(alias, type="placed")
    return "sent"
