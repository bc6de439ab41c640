"""Callers that wait while another computes their value."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import servers
from asgiref.sync import async_to_sync
from library.models import Author
from runs import ran, run
from test_calls import ann, closing, read_name

from freshet import _waits
from freshet.django import cached

pytestmark = pytest.mark.postgres


def compute_in_four_threads(world, have_waited):
    world.warm(ann)

    @cached(key=lambda: ())
    def slow():
        servers.until(have_waited, "The others' waiting")
        return run(read_name())

    world.relay.commands.clear()
    ran.clear()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(closing, [slow] * 4)) == ["Ann"] * 4
    assert ran == ["Ann"]


def test_one_caller_computes_a_cold_value_and_the_others_ask_again_only_when_told_to(world):
    compute_in_four_threads(world, lambda: len(world.relay.sent("AWAIT")) >= 3)
    assert len(world.relay.sent("MEMO")) == 4 + len(world.relay.sent("AWAIT"))


def test_waiters_sleep_if_the_gateway_will_not_wake_them(world, monkeypatch):
    monkeypatch.setattr(_waits, "_REST_AFTER_FAILURE", 600)
    world.relay.replacements["FRESHET.AWAIT"] = b"*1\r\n$7\r\nUNKNOWN\r\n"
    compute_in_four_threads(world, lambda: len(world.relay.sent("MEMO")) >= 12)
    assert 1 <= len(world.relay.sent("AWAIT")) <= 3


def test_the_wait_for_another_caller_is_bounded(world):
    holds, release = threading.Event(), threading.Event()

    @cached(key=lambda stall: ())
    def function(stall):
        if stall:
            holds.set()
            release.wait(30)
        return read_name()

    with world.configured(WAIT=0.05), ThreadPoolExecutor(1) as pool:
        first = pool.submit(closing, lambda: function(True))
        holds.wait(30)
        assert function(False) == "Ann"
        assert not first.done()
        release.set()


def test_coroutines_share_a_wait_that_holds_up_neither_a_sibling_nor_a_cancellation(world):
    world.warm(ann)
    stored = world.relay.hold("AWAIT", until="STORE")

    @cached(key=lambda go_on: ())
    async def name(go_on):
        await go_on.wait()
        return run((await Author.objects.aget(id=1)).name)

    @cached(key=lambda: ())
    async def names():
        go_on = asyncio.Event()
        tasks = [asyncio.create_task(name(go_on)) for _ in range(5)]
        await asyncio.to_thread(servers.until, lambda: len(world.relay.sent("MEMO")) == 6, "Asking")
        await asyncio.to_thread(servers.until, lambda: world.relay.sent("AWAIT"), "AWAIT")
        tasks[-1].cancel()
        await asyncio.wait([tasks.pop()])
        assert len(world.relay.sent("AWAIT")) == 1
        assert not stored.is_set()
        go_on.set()
        return await asyncio.gather(*tasks)

    world.relay.commands.clear()
    ran.clear()
    assert async_to_sync(names)() == ["Ann"] * 4
    assert ran == ["Ann"]
    assert not world.warnings()


@pytest.mark.parametrize("most_watches", [16, 0])
def test_a_coroutines_wait_is_bounded_with_or_without_a_thread(world, monkeypatch, most_watches):
    monkeypatch.setattr(_waits, "_MOST_WATCHES", most_watches)
    abandoned = world.relay.hold("AWAIT", until="ABANDON")

    @cached(key=lambda holds: ())
    async def function(holds):
        if holds:
            holds.set()
            await asyncio.Event().wait()
        return "own"

    @async_to_sync
    async def overtake():
        holds = asyncio.Event()
        first = asyncio.create_task(function(holds))
        await holds.wait()
        value = await function(None)
        assert not abandoned.is_set()
        first.cancel()
        return value

    with world.configured(WAIT=0.3, TIMEOUT=600):
        assert overtake() == "own"
    servers.until(lambda: all(each.name != "freshet-wait" for each in threading.enumerate()), "The wait's end")
    assert len(world.relay.sent("AWAIT")) <= min(most_watches, 1)
