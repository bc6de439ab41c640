import contextlib
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.db import DatabaseError, connection, connections, transaction
from django.db.backends.signals import connection_created
from django.http import HttpResponse
from django.test import AsyncClient, Client, override_settings
from django.urls import path
from library.models import Author, Book
from runs import is_hit, ran, run

from freshet.django import cached, one_position


@cached()
def ann():
    return run(Author.objects.get(id=1).name)


def execute(sql, using="default"):
    with connections[using].cursor() as cursor:
        cursor.execute(sql)


def rename(name="Renamed"):
    Author.objects.filter(id=1).update(name=name)


@pytest.mark.parametrize(
    "write",
    [
        rename,
        lambda: execute("select rename_ann()"),
        lambda: execute("/* why */ UPDATE author SET name = 'Renamed'"),
        lambda: connection.cursor().executemany("update author set name = %s", [["Renamed"]]),
        pytest.param(lambda: connection.cursor().callproc("rename_ann"), marks=pytest.mark.postgres),
        pytest.param(lambda: execute("select 1; update author set name = 'Renamed'"), marks=pytest.mark.postgres),
        pytest.param(
            lambda: execute("with done as (update author set name = 'Renamed') select 1"), marks=pytest.mark.postgres
        ),
    ],
)
def test_a_transaction_hits_until_it_writes_and_its_rollback_leaves_nothing(world, write):
    world.warm(ann)
    with transaction.atomic():
        assert Book.objects.count() == 3
        with transaction.atomic():
            assert is_hit(ann)
        write()
        world.relay.commands.clear()
        assert ann() == ann() == "Renamed"
        assert not world.relay.commands
        transaction.set_rollback(True)
    assert ann() == "Ann"
    with transaction.atomic():
        assert is_hit(ann)


@pytest.mark.postgres
@pytest.mark.parametrize("debug", [False, True])
def test_copy_counts_as_a_write(world, debug):
    count = cached()(lambda: run(Author.objects.count()))
    world.warm(count)
    with override_settings(DEBUG=debug), transaction.atomic(), connection.cursor() as cursor:
        if hasattr(cursor.cursor, "copy"):
            with cursor.copy("copy author from stdin") as copy:
                copy.write_row((3, "Cy"))
        else:
            cursor.copy_expert("copy author from stdin", io.StringIO("3\tCy\n"))
        assert count() == 3


@pytest.mark.postgres
def test_a_write_through_the_bare_driver_is_never_stored(world):
    world.warm(ann)
    world.rename("Anna")
    with transaction.atomic():
        connection.connection.cursor().execute("update author set name = 'Renamed'")
        assert ann() == "Renamed"
        transaction.set_rollback(True)
    assert ann() == "Anna"


def test_a_transaction_of_raw_statements_runs_uncached(world):
    world.warm(ann)
    execute("begin")
    rename()
    assert ann() == "Renamed"
    execute("rollback")
    assert ann() == "Ann"
    assert is_hit(ann)


def test_manual_transactions_are_followed(world):
    world.warm(ann)
    transaction.set_autocommit(False)
    rename()
    assert ann() == "Renamed"
    transaction.rollback()
    assert world.warm(ann) == "Ann"


def test_a_coroutine_sees_its_callers_transaction(world):
    @async_to_sync
    @cached()
    async def name():
        return run((await Author.objects.aget(id=1)).name)

    world.warm(name)
    with transaction.atomic():
        rename()
        assert name() == "Renamed"


def test_a_broken_transaction_still_raises(world):
    world.warm(ann)
    with transaction.atomic():
        transaction.set_rollback(True)
        with pytest.raises(transaction.TransactionManagementError):
            ann()


@pytest.mark.parametrize("act", [rename, lambda: list(Author.objects.select_for_update().filter(id=1))])
def test_a_function_that_writes_or_locks_always_runs(world, act):
    @cached()
    @transaction.atomic
    def function():
        act()
        return run(Book.objects.count())

    world.never_cached(function)
    assert "it writes, or locks rows" in world.warnings()


def test_a_function_with_a_transaction_that_only_reads_is_cached(world):
    @cached()
    @transaction.atomic
    def function():
        return run(Book.objects.count())

    assert world.warm(function) == 3


def test_a_fallback_for_a_failed_query_is_not_cached(world):
    @cached()
    def function():
        run(Author.objects.get(id=1))
        with contextlib.suppress(DatabaseError):
            execute("select (select id from book where author_id = 1) from author where id = 1")

    world.never_cached(function)
    assert "a query of it failed" in world.warnings()


def two_queries(between):
    @cached(using="repeatable", key=lambda: ())
    def function():
        first = Author.objects.using("repeatable").get(id=1).name
        while between:
            between.pop()()
        return run((first, Book.objects.using("repeatable").get(id=1).title))

    return function


def test_repeatable_read_caches_but_never_what_its_snapshot_hid(world):
    between = []
    function = two_queries(between)
    in_transaction = transaction.atomic(using="repeatable")(function)
    assert world.warm(in_transaction) == ("Ann", "One")

    world.rename("Anna")
    between.append(lambda: (world.sql("update book set title = 'Uno' where id = 1"), world.freshet.sync()))
    assert in_transaction() == ("Anna", "One")
    assert in_transaction() == ("Anna", "Uno")


def test_an_older_snapshot_neither_reads_nor_stores(world):
    function = two_queries([])
    world.warm(function)
    with transaction.atomic(using="repeatable"):
        assert is_hit(function)
        Book.objects.using("repeatable").count()
        world.rename("Anna")
        assert function() == function() == ("Ann", "One")
    assert function() == ("Anna", "One")


@pytest.mark.postgres
def test_isolation_that_one_transaction_sets_is_honoured(world):
    world.warm(ann)
    with transaction.atomic():
        execute("set transaction isolation level repeatable read")
        Book.objects.count()
        world.rename("Anna")
        assert ann() == "Ann"
    with transaction.atomic():
        execute("set transaction isolation level serializable")
        assert not is_hit(ann)
    assert world.warm(ann) == "Anna"


@pytest.mark.mysql
def test_isolation_for_the_next_transaction_is_honoured(world):
    world.warm(ann)
    execute("set transaction isolation level repeatable read")
    with transaction.atomic():
        Book.objects.count()
        world.rename("Anna")
        assert ann() == "Ann"
    assert world.warm(ann) == "Anna"


@pytest.mark.mysql
def test_read_uncommitted_stores_nothing(world):
    execute("set session transaction isolation level read uncommitted")
    world.never_cached(ann)
    assert "READ UNCOMMITTED" in world.warnings()


def test_a_temporary_table_hides_the_cache(world):
    world.warm(ann)
    execute("create temporary table author as select 1 as id, 'Temporary' as name")
    assert world.never_cached(ann) == "Temporary"


@pytest.mark.mysql
def test_use_of_another_database_hides_the_cache(world):
    world.rename("Anna")
    world.warm(ann)
    execute("use other")
    assert world.never_cached(ann) == "Ann"


@pytest.mark.postgres
@pytest.mark.parametrize("sql", ["set local search_path = tenant", "select set_config('search_path', 'tenant', true)"])
def test_a_schema_path_has_its_own_values_while_it_lasts(world, sql):
    world.warm(ann)
    with transaction.atomic():
        execute(sql)
        assert ann() == "Tenant"
    assert is_hit(ann)
    with transaction.atomic():
        with contextlib.suppress(KeyError), transaction.atomic():
            execute(sql)
            assert ann() == "Tenant"
            raise KeyError
        assert ann() == "Ann"


@pytest.mark.postgres
def test_a_role_has_its_own_values(world):
    world.warm(ann)
    execute("set role clerk")
    assert not is_hit(ann)
    assert world.warm(ann) == "Ann"


@pytest.mark.postgres
def test_a_function_that_alters_its_session_always_runs(world):
    world.never_cached(cached()(lambda: run((execute("set role clerk"), Author.objects.count()))))
    assert "such as SET" in world.warnings()


@pytest.mark.postgres
def test_a_receiver_that_sets_up_each_connection_is_asked_each_time(world):
    def receiver(connection, **_):
        execute(f"set search_path = {schema}")

    connection_created.connect(receiver)
    try:
        schema = "public"
        world.warm(ann)
        connection.close()
        schema = "tenant"
        assert ann() == "Tenant"
    finally:
        connection_created.disconnect(receiver)


@pytest.mark.postgres
def test_a_backend_that_switches_schema_for_each_cursor_keeps_tenants_apart(world):
    plain = connections["default"]

    class Backend(type(plain)):
        schema = "public"

        def _cursor(self, name=None):
            cursor = super()._cursor(name)
            self.connection.cursor().execute(f"set search_path = {self.schema}")
            return cursor

    connections["default"] = Backend(plain.settings_dict)
    try:
        assert world.warm(ann) == "Ann"
        connection.schema = "tenant"
        assert ann() == "Tenant"
    finally:
        connection.close()
        connections["default"] = plain


@pytest.mark.postgres
@pytest.mark.once
def test_a_pooled_connection_keeps_its_settings_from_one_checkout_to_the_next(world):
    plain = connections["default"]
    options = {"pool": {"min_size": 1, "max_size": 1}, "server_side_binding": True}
    connections["default"] = type(plain)(plain.settings_dict | {"OPTIONS": options})
    try:
        assert world.warm(ann) == "Ann"
        execute("set search_path = tenant")
        connection.close()
        connection.ensure_connection()
        assert ann() == "Tenant"
    finally:
        connection.close()
        connection.close_pool()
        connections["default"] = plain


def view(request):
    names = [ann(), ann()]
    if request.method == "POST":
        rename()
        names.append(ann())
    return HttpResponse(" ".join(names))


async def async_view(request):
    return await sync_to_async(view)(request)


urlpatterns = [path("sync", view), path("async", async_view), path("plain", lambda request: HttpResponse())]
site = override_settings(ROOT_URLCONF=__name__, MIDDLEWARE=["freshet.django.PositionMiddleware"])


@site
@pytest.mark.parametrize("kind", ["sync", "async"])
def test_one_position_serves_a_request_until_it_writes(world, kind):
    def fetch(method, where=kind):
        async def through_asgi():
            return await getattr(AsyncClient(), method)(f"/{where}")

        world.relay.commands.clear()
        response = getattr(Client(), method)(f"/{where}") if kind == "sync" else async_to_sync(through_asgi)()
        return response.content.decode(), len(world.relay.sent("POSITION"))

    world.warm(ann)
    assert fetch("get", "plain") == ("", 0)
    assert fetch("get") == ("Ann Ann", 1)
    world.rename("Anna")
    assert fetch("post") == ("Anna Anna Renamed", 2)


@site
def test_atomic_requests_hit_until_the_first_write(world, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    world.warm(lambda: Client().get("/sync"))
    ran.clear()
    assert Client().post("/sync").content == b"Ann Ann Renamed"
    assert ran == ["Renamed"]


def test_a_commit_or_a_threads_write_renews_the_position(world):
    world.warm(ann)
    seen = []
    with one_position(), ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            rename()
            pool.submit(ann).result()
            transaction.on_commit(lambda: seen.append(ann()))
        assert seen == ["Renamed"]
        pool.submit(rename, "Threaded").result()
        assert ann() == "Threaded"
        pool.submit(connections.close_all)
    assert len(world.relay.sent("POSITION")) == 2
