"""Gives one contender a new copy of the data, an empty Redis and a Python process of its own."""

import inspect
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, TypeVar

import django

import dataset
from cpu import cpu_seconds
from servers import Freshet, Postgres, Redis, start_freshet, start_redis

Contender = Literal["No cache", "django-cacheops", "django-cachalot", "Freshet"]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Rig:
    contender: Contender
    postgres: Postgres
    redis: Redis
    # It runs only in its own turn, so that it costs the others nothing.
    freshet: Freshet | None

    def page(self, name: str) -> Callable[..., object]:
        """One of the shop's pages. Only Freshet's turn keeps the decorator."""
        function: Callable[..., object] = getattr(import_module("shop.pages"), name)
        return function if self.freshet else inspect.unwrap(function)

    def settle(self) -> None:
        if self.freshet:
            self.freshet.sync()

    def database_cpu(self) -> float:
        return cpu_seconds(self.postgres.pid)

    def cache_cpu(self) -> float:
        return cpu_seconds(self.redis.pid) + (cpu_seconds(self.freshet.pid) if self.freshet else 0)


def run_as(contender: Contender, postgres: Postgres, job: Callable[[Rig], Result], rules: str = "") -> Result:
    dataset.restore(postgres)
    with ExitStack() as stack:
        redis = stack.enter_context(start_redis())
        freshet = stack.enter_context(start_freshet(postgres, redis, rules)) if contender == "Freshet" else None
        # Each cache patches Django for good, so no two can share a process.
        pool = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        return pool.submit(_run_in_django, Rig(contender, postgres, redis, freshet), job).result()


def _run_in_django(rig: Rig, job: Callable[[Rig], Result]) -> Result:
    os.environ["DJANGO_SETTINGS_MODULE"] = "contender_settings"
    os.environ["SHOP_CONTENDER"] = rig.contender
    os.environ["SHOP_DATABASE_PORT"] = str(rig.postgres.port)
    os.environ["SHOP_REDIS_URL"] = rig.redis.url
    os.environ["SHOP_FRESHET_URL"] = rig.freshet.url if rig.freshet else ""
    django.setup()
    return job(rig)
