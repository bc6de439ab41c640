"""Models and querysets that reach a function by other ways than as its arguments."""

import dataclasses
import functools

import pytest
from library.models import Author, Book
from runs import is_hit, run

from freshet.django import cached

MISSING = object()


@dataclasses.dataclass(slots=True)
class Page:
    parts: dict

    @cached(key=lambda self: self.parts["author"].id)
    def text(self):
        author = self.parts["author"]
        return run((author.name, author.books.count()))


def test_a_model_inside_an_argument_counts_despite_key(world):
    def text():
        return Page({"author": Author.objects.get(pk=1)}).text()

    assert world.warm(text)[0] == "Ann"
    world.rename("Anna")
    assert text()[0] == "Anna"


def test_what_a_model_in_a_closure_has_loaded_counts(world):
    def view():
        book = Book.objects.get(pk=1)

        @cached()
        def box():
            return run((book.author.name, Book.objects.count()))

        return box

    world.warm(lambda: view()())
    world.rename("Anne")
    box = view()
    assert box()[0] == "Anne"
    world.rename("Anna")
    box()
    assert view()()[0] == "Anna"


def by_closure(rows):
    return cached(key=lambda: 1)(lambda: run(rows.count()))


def by_decorator(rows):
    def count(given):
        return run(given.count())

    return cached()(functools.wraps(count)(lambda: count(rows)))


def by_default(rows):
    return functools.partial(cached()(lambda count: run(count())), lambda rows=rows: rows.count())


@pytest.mark.parametrize("counter", [by_closure, by_decorator, by_default])
def test_a_queryset_is_never_left_out_of_a_name(world, counter):
    world.warm(cached()(lambda: run(Book.objects.count())))
    for _ in range(3):
        assert not is_hit(counter(Book.objects.all()))
    assert "a queryset" in "".join(world.warnings())


def test_a_sentinel_is_returned_as_itself(world):
    @cached()
    def find(pk, default=MISSING):
        return run(Author.objects.filter(pk=pk).first() or default)

    world.warm(lambda: find(1))
    assert [find(99), find(99)] == [MISSING, MISSING]
