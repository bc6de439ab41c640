"""Fills the Redis at REDIS_URL as a Django shop would, and prints the keys of its sessions."""

import os

import django
from django.conf import settings


def cache_with(**more):
    return {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": os.environ["REDIS_URL"], "TIMEOUT": 3600, **more}


settings.configure(
    SECRET_KEY="only for this test",
    ALLOWED_HOSTS=["*"],
    CACHES={"default": cache_with(), "shop": cache_with(KEY_PREFIX="shop")},
)
django.setup()


def main():
    from django.contrib.sessions.backends.cache import SessionStore
    from django.core.cache import caches
    from django.core.cache.utils import make_template_fragment_key
    from django.http import HttpResponse
    from django.test import RequestFactory
    from django.views.decorators.cache import cache_page

    plain, shop = caches["default"], caches["shop"]
    view = cache_page(3600)(lambda request: HttpResponse("a cached page"))
    for number, title, genre in [(1, "One", "Drama"), (2, "Two", "Comedy"), (3, "Three", "Horror")]:
        shop.set(f"film:{number}", {"title": title, "blurb": "a cached blurb"})
        shop.set(f"film:{number}:actors", ["Ada", "a cached name"])
        shop.set(f"film:{number}:views", 40 + number)
        shop.lock(f"film:{number}:lock", timeout=3600).acquire()
        plain.set(f"film_page:{number}", f"<h1>{title}</h1> a cached page")
        plain.set(f"category:{number}:page:2", [genre, "a cached title"])
        plain.set(make_template_fragment_key("film", [number]), "a cached fragment")
        view(RequestFactory().get(f"/film/{number}"))
        session = SessionStore()
        session.create()
        print(session.session_key)


main()
