import asyncio
import contextvars
import threading

import pytest
import servers
from mapped import Author, cache_for, drivers, url_of
from runs import ran, run
from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.util import await_only


@pytest.fixture(params=drivers("postgresql+asyncpg", "postgresql+psycopg"))
def asynchronous(world, request):
    loop = asyncio.new_event_loop()
    engine = create_async_engine(url_of(world, request.param))
    yield engine, cache_for(world, engine), loop.run_until_complete
    loop.run_until_complete(engine.dispose())
    loop.close()


def test_coroutines_are_cached_and_kept_apart(world, asynchronous):
    engine, cache, wait = asynchronous

    @cache.cached()
    async def name(session, author_id):
        return run((await session.get(Author, author_id)).name)

    async def request(author_id):
        async with AsyncSession(engine) as session:
            return await name(session, author_id)

    async def both():
        return await asyncio.gather(request(1), request(2))

    async def write():
        async with AsyncSession(engine) as session:
            await asyncio.create_task(session.execute(update(Author).values(name="Renamed")))
            return await name(session, 1), await contextvars.Context().run(asyncio.create_task, request(1))

    assert world.warm(lambda: wait(both())) == ["Ann", "Bo"]
    world.rename("Anna")
    ran.clear()
    assert wait(both()) == ["Anna", "Bo"]
    assert wait(write()) == ("Renamed", "Anna")
    assert ran == ["Anna", "Renamed"]
    assert not world.warnings()


def test_a_coroutines_tasks_and_inner_calls_are_followed(world, asynchronous):
    engine, cache, wait = asynchronous

    @cache.cached()
    async def name(author_id):
        async with engine.connect() as connection:
            return await connection.scalar(select(Author.name).where(Author.id == author_id))

    @cache.cached()
    async def names():
        return run(await asyncio.gather(name(1), name(2)))

    assert world.warm(lambda: wait(names())) == ["Ann", "Bo"]
    world.sql("update author set name = 'Bob' where id = 2")
    assert wait(names()) == ["Ann", "Bob"]


@pytest.mark.parametrize("step", ["FRESHET.MEMO", "FRESHET.READS"])
def test_the_loop_runs_while_the_gateway_is_silent_and_a_cancel_frees_the_lease(world, asynchronous, step):
    engine, cache, wait = asynchronous
    reached, cancelled = threading.Event(), threading.Event()

    def on_command(command):
        if command[0] == step:
            reached.set()
            cancelled.wait(60)

    @cache.cached()
    async def name():
        async with AsyncSession(engine) as session:
            return (await session.get(Author, 1)).name

    async def cancel():
        task = asyncio.create_task(name())
        await asyncio.to_thread(reached.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        cancelled.set()

    world.relay.on_command = on_command
    wait(cancel())
    servers.until(lambda: world.relay.sent("ABANDON"), "ABANDON")
    assert wait(name()) == "Ann"


@pytest.mark.once
@pytest.mark.parametrize("is_coroutine", [True, False])
def test_more_waiters_than_threads_leave_one_for_the_caller_that_computes(world, asynchronous, is_coroutine):
    engine, cache, wait = asynchronous
    go_on = asyncio.Event()
    callers = 40

    def read(session):
        await_only(go_on.wait())
        return run(session.get(Author, 1).name)

    cached_read = cache.cached(key=lambda session: ())(read)

    @cache.cached(key=lambda session: ())
    async def name(session):
        return await session.run_sync(read)

    async def request():
        async with AsyncSession(engine) as session:
            return await (name(session) if is_coroutine else session.run_sync(cached_read))

    async def crowd():
        go_on.clear()
        requests = asyncio.gather(*(request() for _ in range(callers)))
        await asyncio.to_thread(servers.until, lambda: len(world.relay.sent("MEMO")) == callers, "Asking")
        go_on.set()
        return await requests

    go_on.set()
    world.warm(lambda: wait(request()))
    world.rename("Anna")
    world.freshet.sync()
    world.relay.commands.clear()
    ran.clear()
    world.relay.hold("AWAIT", until="STORE")
    assert wait(crowd()) == ["Anna"] * callers
    assert ran == ["Anna"]
