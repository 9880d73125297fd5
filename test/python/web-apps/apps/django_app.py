import json

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import path
from gate import caller, gate, pieces

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test")


def cookies(_):
    response = HttpResponse(headers={"Access-Control-Allow-Origin": "*"})
    response.set_cookie("a", "1")
    response.set_cookie("b", "2")
    return response


def form(request):
    photo = request.FILES["photo"]
    return JsonResponse({"title": request.POST["title"], "filename": photo.name, "size": photo.size})


def publish(request):
    request.META["cdk8s_fn.context"].publish("orders", type="placed", data=json.load(request))
    return HttpResponse(status=201)


urlpatterns = [
    path("users/<name>", lambda request, name: JsonResponse({"name": name, "q": request.GET["q"]})),
    path("", lambda request: JsonResponse({"body": json.load(request), "type": request.headers.get("ce-type")})),
    path("bytes", lambda request: HttpResponse(request.body)),
    path("form", form),
    path("cookies", cookies),
    path("client", lambda request: JsonResponse({"address": request.META["REMOTE_ADDR"], "scheme": request.scheme})),
    path("caller", lambda request: JsonResponse(caller(request.META))),
    path("slow/<name>", lambda _, name: HttpResponse(gate(name) or "done")),
    path("fail", lambda _: 1 / 0),
    path("stream/<name>", lambda _, name: StreamingHttpResponse(pieces(name))),
    path("publish", publish),
    path("invoke", lambda request: HttpResponse(request.META["cdk8s_fn.context"].invoke("prices"))),
]

app = get_wsgi_application()
