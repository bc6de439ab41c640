"""Caches a Django function, and changes its row from outside the ORM.

Usage: python books.py postgres://user@host:port/database redis://host:port

The second URL is the gateway of a Freshet that follows that database, with `tables = ["*"]` under `[memo]`. The
database needs this: create table author (id int primary key, name text); insert into author values (1, 'Ann');
"""

import sys
import time
from urllib.parse import urlsplit

import django
import psycopg
from django.conf import settings
from django.db import models

from freshet.django import cached

if len(sys.argv) != 3:
    sys.exit(__doc__)
database = urlsplit(sys.argv[1])
settings.configure(
    INSTALLED_APPS=["freshet.django"],
    FRESHET={"URL": sys.argv[2]},
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "HOST": database.hostname,
            "PORT": database.port,
            "USER": database.username,
            "PASSWORD": database.password,
            "NAME": database.path[1:],
        }
    },
)
django.setup()


class Author(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "books"
        db_table = "author"


runs = 0


@cached()
def author_name(author_id):
    global runs
    runs += 1
    return Author.objects.get(id=author_id).name


def read_until_cached():
    # The first calls run uncached, until Freshet follows the query.
    for _ in range(200):
        before = runs
        name = author_name(1)
        if runs == before:
            return name
        time.sleep(0.05)
    sys.exit("The value was never cached.")


print("From the cache:", read_until_cached())
with psycopg.connect(sys.argv[1]) as console:
    console.execute("update author set name = name || '!' where id = 1")
print("Straight after an UPDATE:", author_name(1))
