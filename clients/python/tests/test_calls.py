"""Nesting, threads, leases and failures, which are the same for both frameworks."""

import asyncio
import contextlib
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import servers
from asgiref.sync import async_to_sync
from django.db import connection, connections, transaction
from library.models import Author, Book
from runs import is_hit, ran, run

from freshet import _gateway
from freshet._reasons import Bypass
from freshet.django import cached, position


def read_name(author_id=1):
    return Author.objects.get(id=author_id).name


@cached()
def ann():
    return run(read_name())


@cached()
def outer():
    return run((ann(), Book.objects.get(id=1).title))


def closing(work):
    try:
        return work()
    finally:
        connections.close_all()


@pytest.mark.parametrize("inner_is_warm", [False, True])
def test_an_outer_value_depends_on_what_the_inner_one_read(world, inner_is_warm):
    if inner_is_warm:
        world.warm(ann)
    assert world.warm(outer) == ("Ann", "One")
    world.sql("update book set title = 'Uno' where id = 1")
    ran.clear()
    outer()
    assert ran == [("Ann", "Uno")]
    world.rename("Anna")
    assert outer() == ("Anna", "Uno")


def test_an_inner_call_that_runs_uncached_or_raises_still_counts(world):
    @cached()
    def unnameable(lock):
        return read_name()

    @cached()
    def both():
        with contextlib.suppress(Author.DoesNotExist):
            return run(cached()(read_name)(7))
        return run(unnameable(threading.Lock()))

    assert world.warm(both) == "Ann"
    world.rename("Anna")
    assert both() == "Anna"
    world.sql("insert into author values (7, 'Gus')")
    assert both() == "Gus"


def test_an_inner_write_or_another_alias_spoils_the_outer_call(world):
    writes = cached()(lambda: Book.objects.filter(id=99).update(title=""))
    world.never_cached(cached()(lambda: run((read_name(), writes()))))
    aliased = cached(using="repeatable")(lambda: run(Book.objects.using("repeatable").count()))
    world.warm(aliased)
    world.never_cached(cached()(lambda: run((read_name(), aliased()))))


def test_recursion_does_not_wait_for_itself(world):
    again = []

    @cached(key=lambda: ())
    def function():
        return function() if again and again.pop() else run(read_name())

    again.append(True)
    assert function() == "Ann"
    assert len(world.relay.sent("MEMO")) == 1


@pytest.mark.parametrize("how", ["thread", "executor", "loop"])
def test_queries_in_threads_that_the_function_starts_are_followed(world, how):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()

        @cached(key=lambda: how)
        def function():
            run(Book.objects.count())
            if how == "executor":
                return pool.submit(closing, read_name).result()
            if how == "loop":
                return asyncio.run(asyncio.to_thread(closing, read_name))
            found = []
            thread = threading.Thread(target=lambda: found.append(closing(read_name)))
            thread.start()
            thread.join()
            return found[0]

        assert world.warm(function) == "Ann"
        world.rename("Anna")
        assert function() == "Anna"


def test_a_worker_that_a_function_started_does_not_report_others_queries(world):
    with ThreadPoolExecutor(1) as pool:
        cached(key=lambda: ())(lambda: pool.submit(read_name).result())()
        world.relay.commands.clear()
        pool.submit(closing, read_name).result()
    assert not world.relay.commands


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_work_for_another_process_is_refused(world):
    with multiprocessing.pool.ThreadPool(1) as pool:
        world.never_cached(cached(key=lambda: ())(lambda: run((read_name(), pool.map(abs, [1])))))
    assert "another process" in world.warnings()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_uses_its_own_connection(world):
    world.warm(ann)
    connection.close()
    clients = len(world.relay.clients)
    if (child := os.fork()) == 0:
        status = 1
        try:
            status = 0 if is_hit(ann) else 1
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert is_hit(ann)
    assert len(world.relay.clients) == clients + 1


def test_callers_do_not_queue_for_a_value_that_cannot_be_stored(world):
    meeting = threading.Barrier(2)

    @cached(key=lambda meet: ())
    def function(meet):
        Book.objects.filter(id=99).delete()
        return meet and meeting.wait(10)

    function(False)
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(closing, [lambda: function(True)] * 2)) == {0, 1}


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_gives_the_lease_back(world, error):
    @cached()
    def function():
        read_name()
        raise error

    for _ in range(2):
        with pytest.raises(error):
            function()
    assert len(world.relay.sent("ABANDON")) == len(world.relay.sent("MEMO")) == 2


@pytest.mark.parametrize("step", ["FRESHET.MEMO", "FRESHET.READS", "body"])
def test_cancellation_gives_the_lease_back(world, step):
    reached, cancelled = threading.Event(), threading.Event()

    def on_command(command):
        if command[0] == step:
            reached.set()
            cancelled.wait(30)

    @cached(key=lambda: ())
    async def function():
        await Author.objects.aget(id=1)
        reached.set()
        await asyncio.Event().wait()

    @async_to_sync
    async def cancel():
        task = asyncio.create_task(function())
        await asyncio.to_thread(reached.wait, 30)
        task.cancel()
        await asyncio.sleep(0)
        cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    world.relay.on_command = on_command
    cancel()
    servers.until(lambda: world.relay.sent("ABANDON"), "ABANDON")
    assert not world.relay.sent("STORE")


def test_too_many_queries_are_not_cached(world):
    @cached()
    def function():
        with connection.cursor() as cursor:
            for _ in range(1005):
                cursor.execute("select name from author where id = 1")

    function()
    assert len(world.relay.sent("READS")) <= 1001
    assert not world.relay.sent("STORE")
    assert "more than 1000 queries" in world.warnings()


def test_a_query_that_the_gateway_cannot_track_is_named_once(world):
    world.never_cached(cached()(lambda: run(Author.objects.order_by("?").first())))
    assert world.warnings().count("is not cached") == 1


def test_a_user_without_the_right_to_a_name_is_warned_once_for_all_arguments(world):
    with redis.Redis(port=world.redis.port) as admin:
        admin.execute_command("ACL", "SETUSER", "narrow", "on", ">secret", "~other:*", "+@all")
    name_of = cached()(lambda author_id: run(Author.objects.filter(id=author_id).count()))
    with world.configured(URL=world.relay.url.replace("//", "//narrow:secret@")):
        assert [name_of(author_id) for author_id in (1, 98, 99)] == [1, 0, 0]
    assert world.warnings().count("is not cached") == 1
    assert "key" in world.warnings()


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(_gateway, "time", Clock())
    return _gateway.time


@pytest.mark.parametrize("step", ["MEMO", "READS", "STORE"])
def test_a_frozen_gateway_is_waited_for_once_and_tried_again_later(world, clock, step):
    world.warm(ann)
    world.rename("Anna")
    with world.configured(TIMEOUT=1, VERSION="frozen" + step):
        world.relay.on_command = lambda command: command[0] != f"FRESHET.{step}"
        assert ann() == "Anna"
        world.relay.commands.clear()
        assert outer() == ("Anna", "One")
        assert position() is None
        assert not world.relay.commands
        assert world.warnings().count("Functions run uncached") == 1

        world.relay.on_command = lambda command: True
        clock.now += 1
        assert world.warm(lambda: cached()(lambda: run(read_name()))()) == "Anna"


def test_the_pause_doubles_for_each_failed_retry_but_not_for_each_caller(world, clock):
    world.relay.close()
    gateway = _gateway.Gateway(world.relay.url, 1)

    def fail(link):
        with pytest.raises(Bypass):
            link.exchange(("PING",))

    for link in [gateway.borrow() for _ in range(5)]:
        fail(link)
    for pause in (0.5, 1, 2, 4, 8, 8):
        clock.now += pause - 0.25
        with pytest.raises(Bypass):
            gateway.borrow()
        clock.now += 0.25
        fail(gateway.borrow())


def test_without_a_gateway_functions_and_writes_just_run(world):
    world.relay.close()
    with transaction.atomic():
        assert outer() == ("Ann", "One")
        Author.objects.filter(id=1).update(name="Anna")
    assert ann() == "Anna"
    assert "Functions run uncached" in world.warnings()


def test_a_closed_idle_connection_costs_no_hit(world):
    world.warm(ann)
    world.relay.drop_clients()
    assert is_hit(ann)


def test_a_value_that_no_longer_loads_is_computed(world, monkeypatch):
    function = cached()(lambda: run((read_name(), Renamed())))
    world.warm(function)
    monkeypatch.setattr(Renamed, "__setstate__", lambda self, state: 1 / 0, raising=False)
    assert world.never_cached(function)[0] == "Ann"
    assert "cannot be unpickled" in world.warnings()


class Renamed:
    def __init__(self):
        self.field = 1


@pytest.mark.once
def test_tls_passwords_and_acls(world):
    key, certificate = world.folder / "key.pem", world.folder / "certificate.pem"
    servers.run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
        *("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    world.redis.client.execute_command("ACL", "SETUSER", "app", "on", ">p@ss/word", "~shop:*", "+@all")
    secure = servers.Freshet(world.folder / "secure")
    try:
        secure.start(world.database, world.redis, f'tls_certificate = "{certificate}"\ntls_key = "{key}"\n')
        url = f"rediss://app:p%40ss%2Fword@127.0.0.1:{secure.port}/0?ssl_ca_certs={certificate}"
        with world.configured(URL=url, PREFIX="shop:"):
            assert world.warm(ann) == "Ann"
        assert not world.warnings()
        for bad in ({"PREFIX": "bank:"}, {"URL": url.replace("word", "ward")}, {"URL": url.partition("?")[0]}):
            warnings = world.warnings()
            with world.configured(**{"URL": url, "PREFIX": "shop:"} | bad):
                assert world.never_cached(ann) == "Ann"
            assert world.warnings() != warnings
        assert "ss/w" not in world.warnings()
    finally:
        secure.stop()
        with contextlib.suppress(redis.RedisError):
            world.redis.client.execute_command("ACL", "DELUSER", "app")
