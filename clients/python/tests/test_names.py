import collections
import dataclasses
import datetime
import enum
import functools
import os
import sys
import threading
import uuid
import zoneinfo
from decimal import Decimal
from pathlib import Path

import pytest
import servers

from freshet._gateway import Gateway
from freshet._names import Namer
from freshet._reasons import Refusal
from freshet._source import Settings
from freshet.django._source import DjangoSource

SOURCE = DjangoSource(Gateway("redis://127.0.0.1:1", 1), Settings(prefix="shop:"), "default")


def name(function, /, *args, **kwargs):
    return Namer(function, None).name(SOURCE, args, kwargs, [])


def one(value):
    pass


@dataclasses.dataclass
class Point:
    x: object


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


ALL, NONE = object(), object()


def local_class():
    class Local:
        pass

    return Local


def distinct():
    noon = datetime.datetime(2020, 1, 1, 12)
    cycle = []
    cycle.append(cycle)
    return [
        *(1, True, "1", b"1", 1.0, Decimal(1), Decimal("1.0"), Colour.RED, Colour.BLUE, 0.0, -0.0, None, "None", "0x1"),
        *([1], (1,), {1}, frozenset({1}), [[1], 2], [[1, 2]], ["a", "b"], ["a'\0'b"], {"a", "b", "c"}, cycle, "\ud800"),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, collections.OrderedDict(a=1), collections.OrderedDict(a=2)),
        *(noon, noon.date(), noon.replace(fold=1), noon.replace(tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))),
        *(ALL, NONE, type(None)),
        *(Point(1), Point(True), Point, uuid.UUID(int=1), uuid.UUID(int=2), Path("a"), range(2), 10**5000),
        *(lambda: 1, lambda: 2, functools.partial(one, 1), functools.partial(one, 2), len, abs, "a".upper, "b".upper),
    ]


def test_values_that_may_behave_differently_have_different_names():
    names = [name(one, value) for value in distinct()]
    assert len(set(names)) == len(names)
    assert names == [name(one, value) for value in distinct()]
    assert names[0].startswith("shop:test_names.one:")


def test_the_classes_of_one_factory_differ():
    first, second = local_class(), local_class()
    assert name(one, first) == name(one, first) != name(one, second)
    assert name(one, first()) == name(one, first()) != name(one, second())


def test_names_are_the_same_in_every_process():
    script = (
        "from django.conf import settings; settings.configure(USE_I18N=False); "
        "from test_names import *; print([name(one, value) for value in distinct()])"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    outputs = {servers.run(sys.executable, "-c", script, env=environment | {"PYTHONHASHSEED": seed}) for seed in "12"}
    assert len(outputs) == 1


def test_the_spelling_of_a_call_does_not_matter():
    def function(a, b=2, **rest):
        pass

    def plain(a, b=2):
        pass

    assert name(function, 1, x=1, y=2) == name(function, x=1, b=2, y=2, a=1) != name(function, 1, y=2, x=1)
    assert name(plain, 1) == name(plain, 1, 2) == name(plain, b=2, a=1) != name(plain, 1, 3)


def define(source):
    space = {"__name__": "views", "functools": functools}
    exec(source, space)
    return name(space["page"])


def test_new_code_has_a_new_name_but_moved_code_keeps_its_own():
    wrapped = "def twice(f):\n return functools.wraps(f)(lambda: f() * 2)\n@twice\ndef page(): return "
    assert define("def page(): return 1") == define("\n\n# moved\ndef page():\n\n  return 1")
    assert define("def page(): return 1") != define("def page(): return 2")
    assert define("def page(): return [a.x for a in b]") != define("def page(): return [a.y for a in b]")
    assert define(wrapped + "1") != define(wrapped + "2")


def test_the_variables_of_an_enclosing_function_count():
    shelf, runs = 1, 0

    def function():
        nonlocal runs
        runs += 1
        return shelf, function

    namer = Namer(function, None)
    first = namer.name(SOURCE, (), {}, [])
    function()
    assert namer.name(SOURCE, (), {}, []) == first
    shelf = 2
    assert namer.name(SOURCE, (), {}, []) != first


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (threading.Lock(), "lock cannot be part of a name"),
        (iter([1]), "list_iterator cannot be part of a name"),
        (list(zip(range(100_000))), "too large"),
        (functools.reduce(lambda inner, _: [inner], range(2000), []), "nested too deeply"),
        (object(), "no global of its module"),
        (lambda lock=threading.Lock(): lock, "lock cannot be part of a name"),  # noqa: B008
    ],
    ids=range(6),
)
def test_what_cannot_be_named_is_refused(value, reason):
    with pytest.raises(Refusal, match=reason):
        name(one, value)
