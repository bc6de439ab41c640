"""What the follower's lookups for many shapes cost the database, and the deletes that queue behind them."""

import time
from dataclasses import dataclass
from itertools import combinations, islice, permutations, zip_longest

import redis
from django.db import connection
from freshet.django import cached

from rig import Rig
from shop.queries import QueryCounter
from workload import Change
from writers import Outsider, model_of

WRITES_PER_SECOND = 100

# No shape reads the table `language`, so this rule's deletes need no lookup of their own.
PROBE_RULE = """
[[cache]]
key = "language:{language_id}"
on = ["language"]
delete_again = "0s"
"""

COLUMNS = {
    "film": ["title", "rental_rate", "release_year"],
    "actor": ["first_name", "last_name", "actor_id"],
    "category": ["name", "category_id"],
    "inventory": ["store_id", "film_id", "inventory_id"],
    "rental": ["return_date", "rental_date", "rental_id"],
    "customer": ["first_name", "last_name", "customer_id"],
}
# The models on the way from a film to each table.
FROM_FILM = {
    "film": ["film"],
    "actor": ["film", "filmactor", "actor"],
    "category": ["film", "filmcategory", "category"],
    "inventory": ["film", "inventory"],
    "rental": ["film", "inventory", "rental"],
    "customer": ["film", "inventory", "rental", "customer"],
}


@dataclass(frozen=True)
class Lookups:
    # The shapes that gave a hit, and so are known to be tracked.
    shapes: int
    database_cpu_per_write: float
    delete_seconds: list[float]


Shape = tuple[str, str, tuple[str, ...], str]


def all_shapes() -> list[Shape]:
    """Lists rows of each table by the key of each other, with various columns and orders. The pairs take turns."""
    variants = [
        [
            (table, _path(table, anchor), columns, order)
            for order in ("pk", "-pk")
            for size in (1, 2, 3)
            for columns in combinations(COLUMNS[table], size)
        ]
        for table, anchor in permutations(COLUMNS, 2)
    ]
    return [shape for turn in zip_longest(*variants) for shape in turn if shape]


def _path(table: str, anchor: str) -> str:
    up, down = FROM_FILM[table], FROM_FILM[anchor]
    shared = sum(one == other for one, other in zip(up, down, strict=False))
    return "__".join([*reversed(up[shared - 1 : -1]), *down[shared:]])


def listing(table: str, path: str, columns: tuple[str, ...], order: str, key: int) -> list[object]:
    return list(model_of(table)._default_manager.filter(**{path: key}).order_by(order).values_list(*columns)[:20])


def _use_shapes(count: int, rig: Rig) -> int:
    cached_listing = cached()(listing)
    hits = 0
    # The first pass makes a shape known, the second stores its value, and the third hits.
    for _ in range(3):
        hits = 0
        for shape in islice(all_shapes(), count):
            with connection.execute_wrapper(queries := QueryCounter()):
                cached_listing(*shape, 1)
            hits += queries.count == 0
        rig.settle()
    return hits


def measure_lookups(shapes: int, changes: list[Change], rig: Rig) -> Lookups:
    """Follows each change at once with an UPDATE of the probe's row, and waits for Redis to say that its key went."""
    shapes_in_use = _use_shapes(shapes, rig)
    outsider = Outsider(rig.postgres)
    store = redis.Redis.from_url(rig.redis.url)
    store.config_set("notify-keyspace-events", "Kg")
    notices = store.pubsub()
    notices.subscribe("__keyspace@0__:language:1")

    def await_notice() -> None:
        if notices.get_message(timeout=30) is None:
            raise RuntimeError("Redis sent no notice about the probe's key for 30 s")

    # The first one confirms the subscription.
    await_notice()
    delete_seconds = []
    cpu, start = rig.database_cpu(), time.perf_counter()
    for number, change in enumerate(changes):
        store.set("language:1", "old")
        time.sleep(max(0, start + number / WRITES_PER_SECOND - time.perf_counter()))
        outsider.write(change)
        sent = time.perf_counter()
        outsider.execute("update language set name = %s where language_id = 1", str(number))
        await_notice()
        delete_seconds.append(time.perf_counter() - sent)
    rig.settle()
    return Lookups(shapes_in_use, (rig.database_cpu() - cpu) / len(changes), delete_seconds)
