import asyncio
import datetime
import json
import subprocess
import uuid
from decimal import Decimal

import pytest
import servers
from asgiref.sync import async_to_sync
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, connections
from django.db.models import Count
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext, override_settings
from django.utils import timezone, translation
from django.utils.functional import SimpleLazyObject
from library.models import Author, Book
from runs import is_hit, ran, run

import freshet
from freshet.django import cached, position
from freshet.django._source import source_for


@cached()
def name_of(author_id):
    return run(Author.objects.get(id=author_id).name)


def test_a_value_is_kept_until_its_row_changes(world):
    assert world.warm(lambda: name_of(1)) == "Ann"
    world.sql("update author set name = 'Bob' where id = 2")
    assert is_hit(lambda: name_of(1))
    world.rename("Anna")
    assert name_of(1) == "Anna"
    assert not world.warnings()


def test_explain_finds_a_call_by_its_name(world):
    def explained(name):
        command = [world.freshet.program, "explain", "--json", "-c", world.freshet.config, name]
        return json.loads(subprocess.check_output(command))

    world.warm(lambda: name_of(1))
    found = explained(freshet.name_of(name_of, author_id=1))
    assert (found["verdict"], found["tables"][0]["table"]) == ("right", "author")
    assert found["function"].endswith("test_django.name_of")
    assert explained(freshet.name_of(name_of, 99))["verdict"] == "absent"
    with pytest.raises(TypeError, match="a cached function"):
        freshet.name_of(explained, 1)


def test_a_page_of_joins_lists_and_counts_follows_each_table(world):
    @cached()
    def page(ids):
        run()
        books = Book.objects.filter(id__in=ids).select_related("author").order_by("id")
        authors = Author.objects.filter(id=1).annotate(written=Count("books")).prefetch_related("books")
        return list(books), list(authors)

    books, (ann,) = world.warm(lambda: page([1, 3]))
    with CaptureQueriesContext(connection) as queries:
        assert [book.author.name for book in books] == ["Ann", "Bo"]
        assert ann.written == len(ann.books.all()) == 2
    assert len(queries) == 0
    world.sql("insert into book values (4, 1, 'Four')")
    assert page([1, 3])[1][0].written == 3
    world.sql("update author set name = 'Bob' where id = 2")
    assert page([1, 3])[0][1].author.name == "Bob"


@pytest.mark.parametrize("title", ["it's 100%", "a\\b ? $1 %s", "123", "żółw", ""])
def test_a_row_that_appears_under_an_awkward_text_drops_the_value(world, title):
    @cached()
    def ids(title):
        return run(list(Book.objects.filter(title=title).values_list("id", flat=True)))

    assert world.warm(lambda: ids(title)) == []
    Book.objects.create(id=9, author_id=1, title=title)
    assert ids(title) == [9]


@pytest.mark.parametrize(
    "value", [-5, 1.5, Decimal("2.50"), True, None, b"\0", datetime.date(2020, 1, 2), uuid.UUID(int=1)], ids=repr
)
def test_raw_queries_take_parameters_of_any_type(world, value):
    @cached()
    def raw(value):
        with connection.cursor() as cursor:
            cursor.execute("select name, %(value)s is null from author where id = %(id)s", {"id": 1, "value": value})
            return run(cursor.fetchone()[0])

    assert world.warm(lambda: raw(value)) == "Ann"
    world.rename("Anna")
    assert raw(value) == "Anna"


def test_none_is_a_value(world):
    @cached()
    def find(author_id):
        return run(Author.objects.filter(id=author_id).first())

    assert world.warm(lambda: find(7)) is None
    world.sql("insert into author values (7, 'Gus')")
    assert find(7).name == "Gus"


def test_a_hit_needs_no_connection_and_a_miss_logs_only_its_own_queries(world):
    world.warm(lambda: name_of(1))
    connection.close()
    assert is_hit(lambda: name_of(1))
    assert connection.connection is None
    with CaptureQueriesContext(connection) as queries:
        name_of(2)
    assert len(queries) == 1


def test_a_function_that_opens_the_connection_is_cached(world):
    def call():
        connection.close()
        del connections["default"]
        return name_of(1)

    assert world.warm(call) == "Ann"


def test_the_gateway_is_told_the_query_as_other_wrappers_leave_it(world):
    def rewrite(execute, sql, params, many, context):
        return execute(sql, [2], many, context)

    with connection.execute_wrapper(rewrite):
        assert world.warm(lambda: name_of(1)) == "Bo"
        world.sql("update author set name = 'Bob' where id = 2")
        assert name_of(1) == "Bob"


def test_levels_and_ttl_reach_the_gateway(world):
    def read(token=None):
        return run(Author.objects.get(id=1).name)

    for options, level in [({"within": 5}, ["WITHIN", "5000"]), ({"eventual": True}, ["EVENTUAL"]), ({}, ["LATEST"])]:
        assert world.warm(cached(ttl=90, **options)(read)) == "Ann"
        assert world.relay.sent("MEMO")[-1][1:-2] == level
    assert world.relay.sent("STORE")[-1][-1] == "90000"

    after = cached(after=lambda token: token, key=lambda token: ())(read)
    world.warm(lambda: after(None))
    world.rename("Anna")
    token = position()
    assert after(token) == "Anna"
    assert world.relay.sent("MEMO")[-1][1:3] == ["AFTER", token]
    assert after("nonsense") == "Anna"
    assert "the gateway answered" in world.warnings()


def test_a_coroutine_and_its_tasks_are_followed(world):
    @cached()
    async def both():
        authors = await asyncio.gather(Author.objects.aget(id=1), asyncio.create_task(Author.objects.aget(id=2)))
        return run([author.name for author in authors])

    assert world.warm(async_to_sync(both)) == ["Ann", "Bo"]
    world.sql("update author set name = 'Bob' where id = 2")
    assert async_to_sync(both)() == ["Ann", "Bob"]


def test_concurrent_coroutines_are_kept_apart(world):
    @cached()
    async def name(author_id):
        await asyncio.sleep(0)
        return run((await Author.objects.aget(id=author_id)).name)

    @async_to_sync
    async def both():
        return await asyncio.gather(name(1), name(2))

    world.warm(both)
    world.rename("Anna")
    ran.clear()
    assert both() == ["Anna", "Bo"]
    assert ran == ["Anna"]


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (lambda: Book.objects.all(), "has not run yet"),
        (lambda: {"books": [Book.objects.all()]}, "has not run yet"),
        (lambda: Book.objects.raw("select * from book"), "has not run yet"),
        (lambda: [(book for book in Book.objects.iterator())], "runs later"),
        (lambda: SimpleLazyObject(Book.objects.count), "lazy object"),
        (lambda: lambda: 1, "cannot be pickled"),
        (lambda: Unloadable(1, 2), "cannot be unpickled"),
    ],
)
def test_what_a_copy_cannot_replace_is_returned_untouched_and_not_cached(world, result, reason):
    @cached()
    def function():
        run(Author.objects.get(id=1))
        return result()

    world.never_cached(function)
    with CaptureQueriesContext(connection) as queries:
        function()
    assert len(queries) == 1
    assert world.warnings().count(reason) == 1


class Unloadable(Exception):
    def __init__(self, first, second):
        super().__init__(first)


def test_a_function_with_no_visible_query_is_not_cached(world):
    world.never_cached(cached()(lambda: run(1)))
    assert "no query of it was seen" in world.warnings()


def test_a_model_argument_counts_with_its_fields_even_under_a_key(world):
    def describe(author):
        return run((author.name, author.books.count()))

    for function in (cached()(describe), cached(key=lambda author: author.pk)(describe)):
        world.rename("Ann")
        old = Author.objects.get(id=1)
        world.rename("Anna")
        assert world.warm(lambda: function(old)) == ("Ann", 2)  # noqa: B023
        assert function(Author.objects.get(id=1)) == ("Anna", 2)
        assert is_hit(lambda: function(Author.objects.get(id=1)))  # noqa: B023


def test_a_related_object_that_an_argument_carries_counts_too(world):
    @cached()
    def by(book):
        return run((book.author.name, Book.objects.count()))

    old = Book.objects.select_related("author").get(id=1)
    world.rename("Anna")
    assert world.warm(lambda: by(old)) == ("Ann", 3)
    assert by(Book.objects.select_related("author").get(id=1)) == ("Anna", 3)


def test_a_queryset_from_outside_is_refused(world):
    books = Book.objects.all()
    assert len(books) == 3
    counted = cached()(lambda books: run(len(books) + Author.objects.count()))
    assert world.never_cached(lambda: counted(books)) == 5
    assert world.never_cached(cached()(lambda: run(len(books) + Author.objects.count()))) == 5
    assert "it uses `books` of an enclosing function, and a queryset" in world.warnings()


def test_a_global_queryset_that_has_already_run_is_not_stored(world):
    global everyone
    everyone = Author.objects.order_by("id")
    function = cached()(lambda: run((everyone[0].name, Book.objects.count())))
    world.warm(function)
    assert len(everyone) == 2
    world.rename("Anna")
    assert world.never_cached(function) == ("Ann", 3)
    assert "a queryset that was loaded before the call" in world.warnings()


def test_prefetched_rows_from_an_inner_hit_may_be_used(world):
    inner = cached()(lambda: run(Author.objects.prefetch_related("books").get(id=1)))
    outer = cached()(lambda: run(len(inner().books.all())))
    world.warm(inner)
    assert world.warm(outer) == 2
    world.sql("delete from book where id = 1")
    assert outer() == 1


def test_a_request_needs_a_key(world):
    def view(request, author_id):
        return run(Author.objects.get(id=author_id).name)

    world.never_cached(lambda: cached()(view)(RequestFactory().get("/"), 1))
    assert "key=" in world.warnings()
    keyed = cached(key=lambda request, author_id: author_id)(view)
    assert world.warm(lambda: keyed(RequestFactory().get("/"), 1)) == "Ann"
    assert keyed(RequestFactory().get("/"), 2) == "Bo"


def test_language_time_zone_version_and_vary_each_have_their_own_value(world):
    world.warm(lambda: name_of(1))
    for other in (
        translation.override("fr"),
        timezone.override("Asia/Tokyo"),
        world.configured(VERSION="next"),
        world.configured(VARY="os.getpid"),
    ):
        with other:
            assert not is_hit(lambda: name_of(1))
            assert is_hit(lambda: name_of(1))
    assert is_hit(lambda: name_of(1))


def test_another_alias_is_not_cached(world):
    def elsewhere():
        return run((Author.objects.get(id=1).name, Author.objects.using("other").get(id=1).name))

    world.never_cached(cached()(elsewhere))
    assert "another database alias" in world.warnings()


def test_a_database_that_freshet_does_not_follow_is_not_cached(world):
    @cached(using="other")
    def elsewhere():
        return run(Author.objects.using("other").get(id=1).name)

    assert world.never_cached(elsewhere) == "Ann"
    assert "elsewhere is not cached" in world.warnings()


@pytest.mark.postgres
@pytest.mark.once
def test_a_replica_neither_reads_nor_stores(world, monkeypatch):
    @cached(using="repeatable")
    def name():
        return run(Author.objects.using("repeatable").get(id=1).name)

    replica = servers.Postgres(world.folder / "replica")
    try:
        replica.start_as_replica_of(world.database)
        world.rename("Anna")
        assert world.warm(name) == "Anna"
        connections["repeatable"].close()
        monkeypatch.setitem(connections["repeatable"].settings_dict, "PORT", replica.port)
        assert world.never_cached(name) == "Ann"
    finally:
        replica.stop()


def test_hits_return_after_the_database_has_restarted(world):
    world.warm(lambda: name_of(1))
    connection.close()
    usual = source_for("default").usual
    usual.text = json.dumps(json.loads(usual.text) | {"server": "an earlier start"})
    assert world.warm(lambda: name_of(1)) == "Ann"
    connection.close()
    assert is_hit(lambda: name_of(1))
    assert connection.connection is None


def test_no_url_turns_caching_off(world):
    with world.configured(URL=None):
        assert world.never_cached(lambda: name_of(1)) == "Ann"
    assert not world.relay.commands


@pytest.mark.once
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Set FRESHET"),
        ({"URL": "127.0.0.1:6380"}, "must be like redis://"),
        ({"URL": "redis://127.0.0.1?colour=red"}, "colour"),
        ({"URL": None, "TIMOUT": 1}, "no setting 'TIMOUT'"),
        ({"URL": None, "TIMEOUT": "1s"}, "number of seconds"),
        ({"URL": None, "VARY": "no.such"}, "No module"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(ImproperlyConfigured, match=message), override_settings(FRESHET=given):
        pass


@pytest.mark.once
def test_routers_need_a_word_on_tenants():
    with override_settings(DATABASE_ROUTERS=[object()]):
        assert "freshet.W001" in [message.id for message in checks.run_checks()]
        with override_settings(FRESHET={"URL": None, "VARY": None}):
            assert "freshet.W001" not in [message.id for message in checks.run_checks()]


@pytest.mark.once
def test_misuse_of_the_decorator_is_named():
    def generator():
        yield 1

    for attempt, message in [
        (lambda: cached()(generator), "yields"),
        (lambda: cached()(property(run)), "below @property"),
        (lambda: cached(within=1, eventual=True), "only one of"),
        (lambda: cached(ttl=0), "at least"),
        (lambda: cached(within="5s"), "number of seconds"),
        (lambda: cached(key="id"), "key must be a function"),
        (lambda: cached(using="none")(run)(), "names no alias"),
    ]:
        with pytest.raises((TypeError, ValueError, ImproperlyConfigured), match=message):
            attempt()
