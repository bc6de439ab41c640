"""Times one call at a time, in the cases where caching gains most and least."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.db import connection
from freshet.django import cached

from rig import Rig
from shop.queries import QueryCounter
from writers import Outsider, model_of

FILM = 1
FIVE_QUERY_HIT = "The film page, of five queries: a hit"


@dataclass(frozen=True)
class Timing:
    median_seconds: float
    hit_share: float


def film_title(film_id: int) -> object:
    return model_of("film")._default_manager.values_list("title", flat=True).get(pk=film_id)


def time_single_calls(calls: int, rig: Rig) -> dict[str, Timing]:
    outsider = Outsider(rig.postgres)
    film_page = rig.page("film_page")
    title = cached()(film_title) if rig.freshet else film_title
    films = list(model_of("film")._default_manager.exclude(pk=FILM).order_by("pk").values_list("pk", flat=True))

    def reprice(number: int) -> None:
        outsider.execute("update film set rental_rate = %s where film_id = %s", 10 + number % 50, FILM)

    for _ in range(2):
        film_page(FILM)
        title(FILM)
        rig.settle()
    return {
        FIVE_QUERY_HIT: _time(calls, lambda _: film_page(FILM)),
        "One primary-key query: a hit": _time(calls, lambda _: title(FILM)),
        "The film page: its first read": _time(calls, lambda number: film_page(films[number])),
        "The film page: changed just before each read": _time(calls, lambda _: film_page(FILM), reprice),
    }


def _time(calls: int, call: Callable[[int], object], prepare: Callable[[int], None] | None = None) -> Timing:
    seconds = []
    hits = 0
    queries = QueryCounter()
    with connection.execute_wrapper(queries):
        for number in range(calls):
            if prepare:
                prepare(number)
            before, start = queries.count, time.perf_counter()
            call(number)
            seconds.append(time.perf_counter() - start)
            hits += queries.count == before
    return Timing(statistics.median(seconds), hits / calls)
