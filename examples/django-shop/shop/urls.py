"""Serves each page, and says how many queries it took."""

from collections.abc import Callable

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, re_path
from django.views.generic import RedirectView

from shop import pages
from shop.queries import QueryCounter


def view(page: Callable[..., pages.Page], template: str) -> Callable[..., HttpResponse]:
    def serve(request: HttpRequest, **numbers: str) -> HttpResponse:
        queries = QueryCounter()
        try:
            with connection.execute_wrapper(queries):
                content = page(**{name: int(number) for name, number in numbers.items()})
        except ObjectDoesNotExist as error:
            raise Http404 from error
        return render(request, template, {**content, "queries": queries.count})

    return serve


NUMBER = "[1-9][0-9]{0,8}"

urlpatterns = [
    path("", RedirectView.as_view(url="/film/1")),
    re_path(f"^film/(?P<film_id>{NUMBER})$", view(pages.film_page, "film.html")),
    re_path(f"^category/(?P<category_id>{NUMBER})/(?P<page>{NUMBER})$", view(pages.category_page, "category.html")),
    re_path(f"^actor/(?P<actor_id>{NUMBER})$", view(pages.actor_page, "actor.html")),
    re_path(f"^customer/(?P<customer_id>{NUMBER})$", view(pages.customer_page, "customer.html")),
]
