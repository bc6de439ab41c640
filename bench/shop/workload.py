"""Plans the reads and writes. The same data and seed give the same plan, so every contender does the same."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from itertools import accumulate
from random import Random
from typing import Generic, Literal, TypeVar

from servers import Postgres

SKEW = 1.5
READS_PER_WRITE = 20
LISTING_PAGES = 5
PAGES = {"film_page": 50, "category_page": 20, "actor_page": 15, "customer_page": 15}
WRITES = {"rent": 25, "give_back": 15, "reprice": 20, "restock": 15, "recast": 10, "recategorize": 10, "rename": 5}

# Each table that is written, and its key.
KEYS = {
    "actor": "actor_id",
    "film": "film_id",
    "film_actor": "id",
    "film_category": "id",
    "inventory": "inventory_id",
    "rental": "rental_id",
}

Item = TypeVar("Item")


@dataclass(frozen=True)
class Read:
    page: str
    arguments: tuple[int, ...]


@dataclass(frozen=True)
class Change:
    action: Literal["insert", "update", "delete"]
    table: str
    key: int
    values: dict[str, object]


@dataclass(frozen=True)
class Write:
    change: Change
    is_outside_orm: bool


@dataclass(frozen=True)
class Plan:
    # One page of each kind, read before the clock starts.
    warm_up: list[Read]
    steps: list[Read | Write]

    @property
    def reads(self) -> list[Read]:
        return [step for step in self.steps if isinstance(step, Read)]


class Popularity(Generic[Item]):
    """Picks the n-th item in proportion to 1 / n ** skew, which is Zipf's law."""

    def __init__(self, ranked: Iterable[Item], skew: float, random: Random) -> None:
        self.ranked = list(ranked)
        self._random = random
        self._weights = list(accumulate(rank**-skew for rank in range(1, len(self.ranked) + 1)))

    def pick(self) -> Item:
        return self._random.choices(self.ranked, cum_weights=self._weights)[0]


class Planner:
    """Keeps track of the rows, so that every write is valid and changes one."""

    def __init__(self, postgres: Postgres, seed: int, skew: float) -> None:
        def rows(query: str) -> list[tuple[int, ...]]:
            lines = postgres.execute(f"{query} order by 1", "original").splitlines()
            return [tuple(map(int, line.split("|"))) for line in lines]

        def pairs(query: str) -> dict[int, int]:
            return {row[0]: row[1] for row in rows(query)}

        def shuffled(table: str) -> list[int]:
            keys = [key for (key,) in rows(f"select {table}_id from {table}")]
            return self._random.sample(keys, len(keys))

        def links(other: str) -> dict[int, tuple[int, ...]]:
            return {row[0]: row[1:] for row in rows(f"select id, film_id, {other}_id from film_{other}")}

        self._random = Random(seed)
        self._films = Popularity(shuffled("film"), skew, self._random)
        self._actors = Popularity(shuffled("actor"), skew, self._random)
        self._customers = Popularity(shuffled("customer"), skew, self._random)
        self._categories = shuffled("category")
        listings = [(category, page + 1) for page in range(LISTING_PAGES) for category in self._categories]
        self._listings = Popularity(listings, skew, self._random)

        self._links = {other: links(other) for other in ("actor", "category")}
        self._cents = pairs("select film_id, (rental_rate * 100)::int from film")
        self._film_of = pairs("select inventory_id, film_id from inventory")
        out = rows("select rental_id, inventory_id from rental where return_date is null")
        self._out = {copy: rental for rental, copy in out}
        self._last_key = {table: rows(f"select max({key}) from {table}")[0][0] for table, key in KEYS.items()}
        self._clock = datetime(2030, 1, 1, tzinfo=timezone.utc)

    def plan(self, reads: int, outside_share: float) -> Plan:
        writes = reads // READS_PER_WRITE
        outside = self._random.sample([n < writes * outside_share for n in range(writes)], writes)
        steps: list[Read | Write] = []
        for is_outside in outside:
            steps += [self._read(self._choose(PAGES)) for _ in range(READS_PER_WRITE)]
            steps.append(Write(self.change(), is_outside))
        return Plan([self._read(page) for page in PAGES], steps)

    def change(self) -> Change:
        self._clock += timedelta(minutes=1)
        make: Callable[[], Change] = getattr(self, f"_{self._choose(WRITES)}")
        return make()

    def _choose(self, weights: dict[str, int]) -> str:
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _read(self, page: str) -> Read:
        if page == "category_page":
            return Read(page, self._listings.pick())
        subjects = {"film_page": self._films, "actor_page": self._actors, "customer_page": self._customers}
        return Read(page, (subjects[page].pick(),))

    def _edited(self, items: Popularity[int]) -> int:
        """Half of the staff's edits follow popularity, and half fall anywhere in the catalogue."""
        return items.pick() if self._random.random() < 0.5 else self._random.choice(items.ranked)

    def _insert(self, table: str, **values: object) -> Change:
        self._last_key[table] += 1
        return Change("insert", table, self._last_key[table], values)

    def _rent(self) -> Change:
        # A customer whose film has no copy on the shelf takes any other.
        wanted = self._films.pick()
        shelf = [copy for copy in self._film_of if copy not in self._out]
        copy = self._random.choice([copy for copy in shelf if self._film_of[copy] == wanted] or shelf)
        change = self._insert(
            "rental", inventory_id=copy, customer_id=self._customers.pick(), rental_date=self._clock, staff_id=1
        )
        self._out[copy] = change.key
        return change

    def _give_back(self) -> Change:
        if not self._out:
            return self._rent()
        rental = self._out.pop(self._random.choice(list(self._out)))
        return Change("update", "rental", rental, {"return_date": self._clock})

    def _reprice(self) -> Change:
        film = self._edited(self._films)
        self._cents[film] = self._random.choice([cents for cents in range(99, 999, 50) if cents != self._cents[film]])
        return Change("update", "film", film, {"rental_rate": Decimal(self._cents[film]) / 100})

    def _restock(self) -> Change:
        film = self._edited(self._films)
        change = self._insert("inventory", film_id=film, store_id=1)
        self._film_of[change.key] = film
        return change

    def _recast(self) -> Change:
        return self._relink("actor", self._actors.ranked)

    def _recategorize(self) -> Change:
        return self._relink("category", self._categories)

    def _relink(self, other: str, candidates: list[int]) -> Change:
        """Adds a link to a film, or removes one."""
        film, links = self._edited(self._films), self._links[other]
        present = {linked: key for key, (its_film, linked) in links.items() if its_film == film}
        absent = [candidate for candidate in candidates if candidate not in present]
        if not absent or (present and self._random.random() < 0.5):
            key = self._random.choice(list(present.values()))
            del links[key]
            return Change("delete", f"film_{other}", key, {})
        linked = self._random.choice(absent)
        change = self._insert(f"film_{other}", film_id=film, **{f"{other}_id": linked})
        links[change.key] = (film, linked)
        return change

    def _rename(self) -> Change:
        return Change("update", "actor", self._edited(self._actors), {"last_name": f"Renamed {self._clock:%j%H%M}"})
