"""Caches products with Django: with its own backend since Django 4, and else with django-redis."""

import collections
import dataclasses
import datetime
import json
import os
import subprocess
import zoneinfo

import django
from django.conf import settings
from django.core.cache import caches
from django.db import models
from django.utils import timezone
from django.utils.safestring import mark_safe

OPTIONS = {
    "zlib": {"COMPRESSOR": "django_redis.compressors.zlib.ZlibCompressor"},
    "lzma": {"COMPRESSOR": "django_redis.compressors.lzma.LzmaCompressor"},
    "herd": {"CLIENT_CLASS": "django_redis.client.HerdClient"},
    "old": {"PICKLE_VERSION": 2},
    "json": {"SERIALIZER": "django_redis.serializers.json.JSONSerializer"},
}
has_own = django.VERSION >= (4, 0)
backend = "django.core.cache.backends.redis.RedisCache" if has_own else "django_redis.cache.RedisCache"
settings.configure(
    USE_TZ=True,
    TIME_ZONE="Asia/Kolkata",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    CACHES={
        name: {"BACKEND": backend, "LOCATION": os.environ["REDIS_URL"], "OPTIONS": options}
        for name, options in {"default": {}, **({} if has_own else OPTIONS)}.items()
    },
)
django.setup()


class Product(models.Model):
    id = models.IntegerField(primary_key=True)
    name = models.TextField()
    stock = models.IntegerField()
    price = models.DecimalField(max_digits=8, decimal_places=2)
    sold = models.BooleanField()
    code = models.UUIDField()
    made = models.DateField()
    seen = models.DateTimeField()
    tags = models.JSONField()
    note = models.TextField(null=True)
    story = models.TextField()

    class Meta:
        app_label = "shop"


Record = dataclasses.make_dataclass("Record", [field.name for field in Product._meta.fields])
Record.__module__ = __name__


class Trap:
    def __reduce__(self):
        return os.system, ("touch sprung",)


# The models are read from a copy in SQLite, which needs no driver.
with django.db.connection.schema_editor() as editor:
    editor.create_model(Product)
query = ["psql", "-XAt", os.environ["DATABASE_URL"], "-c", "select json_agg(product) from product"]
for fields in json.loads(subprocess.check_output(query)):
    Product.objects.create(**fields)

for id in 1, 2:
    found = Product.objects.filter(id=id)
    row = found.values().get()
    model = found.get()
    model.extra = [model, datetime.timedelta(1), Trap()]
    values = {
        "row:{}:dict": row,
        "row:{}:model": model,
        "row:{}:local": collections.OrderedDict(row, seen=timezone.localtime(row["seen"])),
        "row:{}:record": Record(**{**row, "seen": row["seen"].astimezone(zoneinfo.ZoneInfo("Europe/Paris"))}),
        "rows:{}:queryset": found,
        "rows:{}:values": found.values(),
        "name:{}:text": row["name"],
        "name:{}:safe": mark_safe(row["name"]),
        "stock:{}:integer": row["stock"],
        "price:{}:decimal": row["price"],
    }
    for name in settings.CACHES:
        for key, value in values.items():
            if name != "json" or key in ("row:{}:dict", "name:{}:text"):
                caches[name].set(f"{key.format(id)}-{name}", value, 600)

caches["default"].set("row:1:trap-code", Trap(), 600)
caches["default"].set("row:1:trap-column", {**Product.objects.values().get(id=1), "price": Trap()}, 600)
