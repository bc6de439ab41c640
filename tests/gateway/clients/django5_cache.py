"""The Redis backend that Django includes, and its page cache, unchanged but for the port."""

import os
import subprocess

import django
from django.conf import settings
from django.core.cache import cache
from django.http import HttpResponse
from django.test import RequestFactory
from django.views.decorators.cache import cache_page

assert django.VERSION >= (5, 0)
settings.configure(
    ALLOWED_HOSTS=["testserver"],
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": f"redis://127.0.0.1:{os.environ['GATEWAY_PORT']}/0",
        }
    },
)
django.setup()


def rename(name):
    update = f"update item set name = '{name}' where id = 1"
    subprocess.run(["psql", "-q", os.environ["DATABASE_URL"], "-c", update], check=True)
    subprocess.run([os.environ["FRESHET"], "sync"], check=True)


cache.set_many({"item:7": [7], "banner": "sale"})
assert cache.get_many(["item:7", "banner"]) == {"item:7": [7], "banner": "sale"}
assert cache.add("item:8", 1, None)
assert not cache.add("item:8", 5)
assert cache.incr("item:8") == 2
assert cache.touch("item:8", 60)
assert cache.delete("item:8")
assert cache.add("item:8", 1)

renders = []


@cache_page(900)
def page(request):
    renders.append(request)
    return HttpResponse(str(len(renders)))


def visit_thrice():
    return [page(RequestFactory().get("/shop")).content for _ in range(3)]


# The page's own key is written with no read before it.
assert visit_thrice() == [b"1"] * 3


def load_slowly():
    rename("new")
    return "tea"


assert cache.get_or_set("item:1", load_slowly) == "tea"
assert not cache.has_key("item:1")

# So soon after a change, that write is not kept. The next one follows a miss.
assert visit_thrice() == [b"2", b"3", b"3"]
