"""Readers against a writer, in whatever order the threads happen to run."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections, transaction
from library.models import Author, Book
from runs import ran, run

from freshet.django import cached, one_position


@pytest.mark.parametrize("alias", ["default", "repeatable"])
def test_no_reader_sees_less_than_was_committed_before_its_call(world, alias):
    @cached(using=alias)
    def name():
        return int(Author.objects.using(alias).get(id=1).name)

    @cached(using=alias)
    def page():
        return run((name(), int(Book.objects.using(alias).get(id=1).title)))

    def in_request():
        with one_position():
            return page()

    committed = (0, 0)
    calls = threading.Semaphore(0)
    done = threading.Event()

    def read(call):
        seen = []
        while not done.is_set():
            seen.append((committed, call()))
            calls.release()
        connections.close_all()
        return seen

    world.sql("update author set name = '0'", "update book set title = '0'")
    world.warm(page)
    ran.clear()
    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read, call) for call in (page, in_request, transaction.atomic(using=alias)(page))]
        try:
            for step in range(1, 61):
                table, column = ("author", "name") if step % 2 else ("book", "title")
                world.sql(f"update {table} set {column} = '{step}' where id = 1")
                committed = (step, committed[1]) if step % 2 else (committed[0], step)
                # Some writes land on a computation, and others on a stored value.
                for _ in range(step % 5 * 4):
                    assert calls.acquire(timeout=30)
        finally:
            done.set()
    seen = [pair for reader in readers for pair in reader.result()]
    assert [(least, got) for least, got in seen if got[0] < least[0] or got[1] < least[1]] == []
    assert len(ran) < len(seen)
