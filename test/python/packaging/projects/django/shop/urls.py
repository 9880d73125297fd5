from django.http import HttpRequest, HttpResponse
from django.templatetags.static import static
from django.urls import path


def home(request: HttpRequest) -> HttpResponse:
    return HttpResponse(static("site.css"))


urlpatterns = [path("", home)]
