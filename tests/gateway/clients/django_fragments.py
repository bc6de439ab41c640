"""Renders two cached fragments for each of two items, and prints the text that each fragment has."""

import sys

import django
from django.conf import settings
from django.template import Context, Engine

port, text = sys.argv[1:]
backend = "django.core.cache.backends.redis.RedisCache" if django.VERSION >= (4, 0) else "django_redis.cache.RedisCache"
settings.configure(CACHES={"default": {"BACKEND": backend, "LOCATION": f"redis://127.0.0.1:{port}/0"}})
django.setup()

page = Engine(libraries={"cache": "django.templatetags.cache"}).from_string(
    "{% load cache %}"
    "{% cache 900 card item.id %}{{ text }}{% endcache %} "
    "{% cache 900 badge item.id item.name %}{{ text }}{% endcache %}"
)
items = [{"id": 1, "name": "tea"}, {"id": 2, "name": "pot"}]
print(*(page.render(Context({"item": item, "text": text})) for item in items))
