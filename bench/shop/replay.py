"""Runs the plan as one contender, and judges what it read."""

import time
from dataclasses import dataclass

from django.db import connection

import dataset
from rig import Rig
from shop.queries import QueryCounter
from workload import KEYS, PAGES, Plan, Read
from writers import Outsider, write_with_orm


@dataclass(frozen=True)
class Replay:
    warm_up: list[object]
    pages: list[object]
    hits: int
    seconds: float
    database_cpu: float
    cache_cpu: float
    final_rows: str


def replay(plan: Plan, rig: Rig) -> Replay:
    functions = {name: rig.page(name) for name in PAGES}
    outsider = Outsider(rig.postgres)
    # As in a shop that has been up for a moment, connections are open and Freshet knows the shapes of the queries.
    for _ in range(2):
        warm_up = [functions[read.page](*read.arguments) for read in plan.warm_up]
        rig.settle()

    pages: list[object] = []
    hits = 0
    queries = QueryCounter()
    database_cpu, cache_cpu = rig.database_cpu(), rig.cache_cpu()
    start = time.perf_counter()
    with connection.execute_wrapper(queries):
        for step in plan.steps:
            if isinstance(step, Read):
                before = queries.count
                pages.append(functions[step.page](*step.arguments))
                hits += queries.count == before
            elif step.is_outside_orm:
                outsider.write(step.change)
            else:
                write_with_orm(step.change)
    seconds = time.perf_counter() - start
    database_cpu, cache_cpu = rig.database_cpu() - database_cpu, rig.cache_cpu() - cache_cpu
    return Replay(warm_up, pages, hits, seconds, database_cpu, cache_cpu, dataset.digest(rig.postgres, list(KEYS)))


def stale_reads(run: Replay, uncached: Replay) -> int:
    """Compares each read with the same step of the run without a cache.

    To query for the truth during the run would add to the database's time, and give Freshet's follower a pause in which
    to catch up.
    """
    if run.final_rows != uncached.final_rows:
        raise RuntimeError("Two runs of one plan left different rows, so their reads cannot be compared")
    return sum(page != truth for page, truth in zip(run.pages, uncached.pages, strict=True))


def ideal_hits(plan: Plan, uncached: Replay) -> int:
    """Of a cache that misses only when it has not seen a page, or the page has changed since."""
    last = dict(zip(plan.warm_up, uncached.warm_up, strict=True))
    hits = 0
    for read, page in zip(plan.reads, uncached.pages, strict=True):
        hits += last.get(read) == page
        last[read] = page
    return hits
